#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/smc/detail/episode_runner.hpp>
#include <rlverif/smc/estimate.hpp>
#include <rlverif/smc/splitting.hpp>
#include <rlverif/smc/subset_simulation.hpp>
#include <rlverif/system/detail/episode_trace.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::smc {
namespace detail {

using rlverif::detail::signals_of;
using rlverif::detail::span_of;

[[noreturn]] inline void refuse_truncated(std::size_t step) {
  throw input_error{"the plant truncated an episode after " + std::to_string(step) +
                    " steps, before the requirement was decided. Shorten its windows or the loop's max_steps"};
}

/// Records an episode as a trace, as far as the requirement looks, and monitors it.
template <class Requirement>
struct formula_judge {
  Requirement requirement;
  std::vector<std::string> names;
  std::size_t last_sample = 0;
  double sample_time = 0;

  [[nodiscard]] trace notes() const { return trace{names}; }
  void begin(trace& run, const auto& first) const {
    run.clear();
    rlverif::detail::add_sample(run, first, sample_time);
  }
  void step(trace& run, const auto& /*from*/, const auto& /*action*/, const auto& to) const {
    rlverif::detail::add_sample(run, to, sample_time);
  }
  [[nodiscard]] static double measure(const auto&... /*step*/) noexcept { return 0; }
  [[nodiscard]] static bool settled(const trace& /*run*/) noexcept { return false; }
  [[nodiscard]] bool conclude(trace& run, const auto& last) const {
    rlverif::detail::finish_trace(run, last, last_sample, sample_time);
    return !judged(run).satisfied();
  }
  [[nodiscard]] stl::monitor_result judged(const trace& run) const {
    stl::monitor_result found = stl::monitor(requirement, run, {.complete = true});
    if (!found.verdict && run.lacks_final_state()) refuse_truncated(run.size() - 1);
    return found;
  }
  [[nodiscard]] std::string description() const { return stl::to_string(requirement); }
};

/// The same episodes a step at a time too, with the monitor as part of the state, and as a function of their noise.
template <class Loop, class Requirement>
class monitored_episodes : public episode_runner<Loop, formula_judge<Requirement>> {
 public:
  using episode_runner<Loop, formula_judge<Requirement>>::episode_runner;

  struct partial_run {
    typename simulation<Loop>::run now;
    stl::online_monitor<Requirement> monitor;
    run_status status{};
  };

  [[nodiscard]] partial_run start(random_stream& random) const {
    const std::vector<std::string_view> names{this->judge_.names.begin(), this->judge_.names.end()};
    partial_run run{{}, {this->judge_.requirement, names, this->judge_.sample_time}};
    this->simulate_.start(run.now, random);
    observe(run);
    return run;
  }

  void advance(partial_run& run, random_stream& random) const {
    if (run.now.truncated) refuse_truncated(run.now.sample);
    if (run.now.terminated) {
      ++run.now.sample;
    } else {
      this->simulate_.advance(run.now, random);
    }
    observe(run);
  }

  [[nodiscard]] static run_status status(const partial_run& run) noexcept { return run.status; }

  /// How many normal numbers give the loop's start and noise, and how many seeds the draws of its plant and controller.
  [[nodiscard]] std::size_t noises() const noexcept {
    const std::size_t last_sensed = simulation<Loop>::shows_action ? this->simulate_.sensor_terms().size() : 0;
    return start_terms() + steps() * step_terms() + last_sensed;
  }
  [[nodiscard]] std::size_t seeds() const noexcept { return 1 + steps(); }

  /// The robustness of that episode, moved off 0 if the requirement holds.
  [[nodiscard]] double operator()(std::span<const double> normals, std::span<const std::uint64_t> seeds) const {
    std::vector<random_stream> streams;
    streams.reserve(seeds.size());
    for (const std::uint64_t seed : seeds) streams.emplace_back(seed);
    const stl::monitor_result found = this->judge_.judged(rlverif::detail::episode_trace(
        this->simulate_, this->last_sample_, streams[0],
        [&](std::size_t step) -> random_stream& { return streams[1 + step]; },
        normal_noise{normals, start_terms(), step_terms()}));
    return found.satisfied() ? std::max(found.robustness, std::numeric_limits<double>::min()) : 0;
  }
  using episode_runner<Loop, formula_judge<Requirement>>::operator();

 private:
  struct normal_noise {
    std::span<const double> normals;
    std::size_t first = 0, stride = 0;

    [[nodiscard]] double start(std::size_t index, const uncertain_number& term, random_stream& /*random*/) const {
      return term.from_normal(normals[index]);
    }
    [[nodiscard]] double noise(std::size_t step, std::size_t index, const uncertain_number& term,
                               random_stream& /*random*/) const {
      return term.from_normal(normals[first + step * stride + index]);
    }
  };

  [[nodiscard]] std::size_t steps() const noexcept {
    return (this->last_sample_ + this->simulate_.samples_a_step() - 1) / this->simulate_.samples_a_step();
  }
  [[nodiscard]] std::size_t start_terms() const noexcept { return this->simulate_.system().initial.terms.size(); }
  [[nodiscard]] std::size_t step_terms() const noexcept {
    return this->simulate_.sensor_terms().size() + this->simulate_.process_terms().size();
  }

  void observe(partial_run& run) const {
    check_state(run.now);
    if (!run.monitor.add(span_of(signals_of(run.now)))) explain(run);
    const bool last = run.now.sample >= this->last_sample_;
    const stl::online_result seen = last ? run.monitor.final_result() : run.monitor.result();
    run.status = {.robustness = seen.upper,
                  .failed = last ? !seen.satisfied() : seen.violated(),
                  .ended = last || seen.verdict.has_value()};
  }

  [[noreturn]] void explain(const partial_run& run) const {
    trace alone = this->judge_.notes();
    alone.add(static_cast<double>(run.now.sample) * this->judge_.sample_time, span_of(signals_of(run.now)));
    static_cast<void>(stl::robustness(this->judge_.requirement, alone));  // It names an unknown signal or a NaN.
    throw input_error{"splitting needs bounded windows of whole steps, but for an outermost always or eventually"};
  }
};

}  // namespace detail

/// An episode fails if it violates the requirement. The result is an `experiment` and, unless the plant is a
/// `plant_pool`, a `copyable_simulator`.
///
/// The signals are the features, any named actions and `ended`, which is 1 in a terminal state; that state is held
/// until `max_steps`. An operator without a window runs to `max_steps`, and there the run ends, so windows within it
/// are cut. A window that holds no step, or that passes `max_steps` even at its earliest, is an `input_error`.
template <class Plant, class Controller, stl::specification Requirement>
[[nodiscard]] auto violations(reach::loop<Plant, Controller> system, Requirement requirement) {
  detail::simulation simulate{std::move(system)};
  const std::size_t last_sample = rlverif::detail::last_sample_for(simulate, requirement);
  detail::formula_judge<Requirement> judge{std::move(requirement), simulate.signal_names(), last_sample,
                                           simulate.sample_time()};
  return detail::monitored_episodes<reach::loop<Plant, Controller>, Requirement>{std::move(simulate), last_sample,
                                                                                 std::move(judge)};
}

/// The same for the loop of a policy in an environment.
template <environment Env, policy<Env> Policy, stl::specification Requirement>
[[nodiscard]] auto violations(Env world, Policy act, Requirement requirement) {
  return violations(reach::loop<Env, Policy>{std::move(world), std::move(act)}, std::move(requirement));
}

// The probability that an episode of a loop violates a requirement, by each method. An executor may come last.

template <class Plant, class Controller, stl::specification Requirement, executor... Executor>
[[nodiscard]] rate_result estimate_rate(const reach::loop<Plant, Controller>& system, const Requirement& requirement,
                                        const options& chosen = {}, Executor&... workers) {
  return estimate_rate(violations(system, requirement), chosen, workers...);
}

template <class Plant, class Controller, stl::specification Requirement, executor... Executor>
[[nodiscard]] rare_result splitting(const reach::loop<Plant, Controller>& system, const Requirement& requirement,
                                    const rare_options& chosen = {}, Executor&... workers) {
  static_assert(!rlverif::detail::pooled<Plant>,
                "splitting copies a plant in the middle of a run, which a plant_pool cannot do. Use subset_simulation");
  return splitting(violations(system, requirement), chosen, workers...);
}

/// The chains move the loop's start and noise in small steps. What the plant or the controller draws for itself can
/// only be drawn anew, for some steps of the episode at a time.
template <class Plant, class Controller, stl::specification Requirement, executor Executor>
[[nodiscard]] rare_result subset_simulation(const reach::loop<Plant, Controller>& system,
                                            const Requirement& requirement, const rare_options& chosen,
                                            Executor& workers) {
  const auto episodes = violations(system, requirement);
  return detail::subset_sampler{episodes, episodes.noises(), episodes.seeds(), chosen}.run(workers);
}

template <class Plant, class Controller, stl::specification Requirement>
[[nodiscard]] rare_result subset_simulation(const reach::loop<Plant, Controller>& system,
                                            const Requirement& requirement, const rare_options& chosen = {}) {
  thread_pool workers;
  return subset_simulation(system, requirement, chosen, workers);
}

}  // namespace rlverif::smc
