#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/pipeline/detail/system_episodes.hpp>
#include <rlverif/pipeline/system_results.hpp>
#include <rlverif/system/detail/windows.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// The last sample that one requirement reads.
[[nodiscard]] inline std::size_t last_sample_of(const system_plan& plan, const named_requirement& wanted) {
  const auto is_endless = [](const stl::detail::step& node) {
    return stl::detail::has_window(node.code) && !stl::detail::looks_back(node.code) && std::isinf(node.within.upper);
  };
  if (!plan.max_steps && std::ranges::any_of(wanted.formula.steps(), is_endless)) {
    throw input_error{wanted.place +
                      ": it has no end. Give each operator a window, as in always[0,10], or set a horizon, in the file "
                      "or with --horizon"};
  }
  try {
    return last_sample_read(wanted.formula.steps(), plan.sample_time(), plan.samples_a_step, plan.max_steps);
  } catch (const input_error& error) {
    throw input_error{wanted.place + ": " + error.what()};
  }
}

/// The last sample that any requirement reads or, if there is none, that of the horizon.
[[nodiscard]] inline std::size_t last_sample_of(const system_plan& plan) {
  if (plan.system->requirements.empty() && !plan.max_steps)
    throw input_error{plan.system->name +
                      ": nothing says how long a run is. Add a requirement under [require], or a horizon"};
  std::size_t last = plan.system->requirements.empty() ? plan.max_steps.value() * plan.samples_a_step : 0;
  for (const named_requirement& each : plan.system->requirements) last = std::max(last, last_sample_of(plan, each));
  return last;
}

/// Whether the flow can have an event that falls between substeps: it jumps, or reads the time.
[[nodiscard]] inline bool has_events(const described_system& system) {
  const equation_plant& plant = system.plant();
  return plant.feature_names.size() > system.variables.size() ||
         std::ranges::any_of(plant.program->steps(), [](const tape_program::step& each) {
           return each.code == tape_op::if_positive || each.code == tape_op::floor || each.code == tape_op::fmod;
         });
}

/// Whether more substeps would leave the end of each period as it is, on some runs and to a share of the values. It
/// tries twice as many or, to meet a brief event, far more.
[[nodiscard]] inline bool has_converged(const system_plan& plan, std::size_t steps) {
  constexpr std::size_t runs = 3;
  const bool probes = has_events(*plan.system) && plan.system->plant().program->calls().empty();
  const std::size_t finer = std::max<std::size_t>(2 * plan.samples_a_step, probes ? 1280 : 0);
  const std::size_t most_periods = probes ? 128 : 32;  // Of a run. They are spread over it.
  constexpr double share = 1e-3;
  constexpr double negligible = 1e-9;
  const equation_plant& plant = plan.system->plant();
  const Eigen::Index size = std::ssize(plant.feature_names);
  vec<dynamic> error = vec<dynamic>::Zero(size);
  vec<dynamic> scale = error;
  vec<dynamic> pushed = vec<dynamic>::Zero(std::ssize(plant.disturbance_names));
  vec<dynamic> sample(std::ssize(plan.signals));
  random_stream random{0};
  const auto after = [&](std::size_t substeps) {
    vec<dynamic> x = sample.head(size);
    const vec<dynamic> action = sample.tail(sample.size() - size);
    for (std::size_t k = 0; k < substeps; ++k)
      plant.advance(x, action, pushed, plan.system->step_time() / static_cast<double>(substeps));
    return x;
  };
  system_episodes<1> episodes{plan, plan.signals};
  for (std::size_t i = 0; i < runs; ++i) {
    episodes.run(steps * plan.samples_a_step, drawn_lanes<1>{plan, random, i});
    const trace& run = episodes.episode(0);
    const std::size_t stride = (run.size() / plan.samples_a_step / most_periods + 1) * plan.samples_a_step;
    for (std::size_t at = 0; at < run.size(); at += stride) {
      for (std::size_t k = 0; k < plan.signals.size(); ++k) sample[static_cast<Eigen::Index>(k)] = run.values(k)[at];
      for (const auto& [axis, value] : plan.process) pushed[static_cast<Eigen::Index>(axis)] = value.draw(random);
      const vec<dynamic> coarse = after(plan.samples_a_step);
      const vec<dynamic> fine = after(finer);
      if (!coarse.allFinite() || !fine.allFinite()) return false;
      error = error.cwiseMax((coarse - fine).cwiseAbs());
      scale = scale.cwiseMax(fine.cwiseAbs()).cwiseMax(sample.head(size).cwiseAbs());
    }
  }
  return (error.array() <= share * scale.array() + negligible * scale.maxCoeff()).all();
}

/// How a system is simulated, and how far.
struct system_question {
  system_plan plan;
  integration integrated{};
  std::size_t last_sample = 0;

  /// Too few substeps make a stiff flow explode, so they are doubled until more change nothing.
  explicit system_question(const described_system& system) : plan{system}, last_sample{last_sample_of(plan)} {
    if (!system.flows()) return;
    constexpr std::size_t most_substeps = 640;
    constexpr std::size_t most_samples = 2'000'000;
    constexpr std::size_t most_checked = 1000;  // Periods.
    const std::size_t whole = steps();
    const auto may_double = [&] {
      return !system.substeps_given && plan.samples_a_step < most_substeps &&
             whole * plan.samples_a_step <= most_samples;
    };
    integrated.converged = has_converged(plan, std::min(whole, most_checked));
    while (!integrated.converged && may_double()) {
      plan.samples_a_step *= 2;
      integrated.converged = has_converged(plan, std::min(whole, most_checked));
    }
    refine(1);
  }

  /// Takes so many times the substeps.
  void refine(std::size_t times) {
    integrated.substeps = plan.samples_a_step *= times;
    last_sample = last_sample_of(plan);
  }

  [[nodiscard]] std::size_t steps() const noexcept {
    return (last_sample + plan.samples_a_step - 1) / plan.samples_a_step;
  }
};

/// Simulates one run, and notes its numbers and what it violates. Unless it is `whole`, it may be the start of a run.
template <class Source>
[[nodiscard]] system_run noted_run(const system_plan& plan, std::size_t last_sample, bool whole, Source source) {
  std::vector<double> start(plan.start.size());
  std::vector<std::vector<double>> noise(plan.noise_terms());
  system_episodes<1> episodes{plan, plan.signals};
  episodes.run(last_sample, given_lanes{[&](std::size_t term) { return start[term] = source.start(0, term); },
                                        [&](std::size_t step, std::size_t term) {
                                          return noise[term].emplace_back(source.noise(0, step, term));
                                        }});
  system_run run{episodes.episode(0)};
  for (const system_quantity& each : plan.system->variables)
    run.start.push_back(each.term ? start[*each.term] : each.value.search_range().lower);
  for (const system_quantity& each : plan.system->noises) run.noise.push_back(noise[each.term.value()]);
  if (run.signals.size() == 0) return run;
  for (const named_requirement& each : plan.system->requirements) {
    const stl::monitor_result found = stl::monitor(each.formula, run.signals, {.complete = whole});
    if (!found.violated()) continue;
    run.violated.push_back(each.name);
    if (found.time) run.time = std::min(*found.time, run.time.value_or(*found.time));
  }
  return run;
}

}  // namespace rlverif::detail
