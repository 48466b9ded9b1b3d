#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/pack.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/system/described_system.hpp>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// A system as its simulations need it, whichever kind of loop it has. The system must outlive it.
struct system_plan {
  const described_system* system;
  const equation_controller* controller = nullptr;
  std::vector<uncertainty::term> start{}, sensor{}, process{};
  std::optional<std::size_t> max_steps{};
  std::size_t samples_a_step = 1;
  std::vector<std::string> signals{};  ///< The state, and then the action.

  explicit system_plan(const described_system& given) : system{&given} {
    std::visit(
        [this](const auto& loop) {
          check_description(loop);
          controller = &loop.controller;
          start = loop.initial.terms;
          sensor = loop.sensor_noise.terms;
          process = loop.process_noise.terms;
          max_steps = step_limit(loop);
          if (!system->flows()) return;
          if (loop.period == 0 || loop.substeps == 0) {
            throw input_error{
                system->name +
                ": a [flow] is followed period by period. Put a line like `period = 0.1` above the first table"};
          }
          require_period(loop);
          samples_a_step = loop.substeps;
        },
        given.loop);
    signals = given.plant().feature_names;
    signals.insert(signals.end(), given.plant().action_names.begin(), given.plant().action_names.end());
  }

  [[nodiscard]] double sample_time() const { return system->step_time() / static_cast<double>(samples_a_step); }
  [[nodiscard]] std::size_t noise_terms() const noexcept { return sensor.size() + process.size(); }
  [[nodiscard]] const uncertain_number& noise(std::size_t term) const {
    return (term < sensor.size() ? sensor[term] : process[term - sensor.size()]).value;
  }
};

/// Runs so many episodes side by side, in the order of draws that `simulation` has. One thread may use it again and
/// again, and it allocates only while its traces grow. The plan must outlive it.
template <std::size_t Lanes>
class system_episodes {
 public:
  /// The traces have the signals that are `shown`.
  system_episodes(const system_plan& plan, const std::vector<std::string>& shown)
      : plan_{&plan},
        plant_{&plan.system->plant()},
        size_{plant_->feature_names.size() * Lanes},
        signals_(plan.signals.size() * Lanes),
        memory_(static_cast<std::size_t>(plan.controller->initial_memory.size()) * Lanes),
        moving_(slots_to_advance(*plant_->program) * Lanes),
        deciding_(plan.controller->program->slots() * Lanes),
        sample_(shown.size()),
        traces_(Lanes, trace{shown}) {
    columns_.reserve(shown.size());
    for (const std::string& name : shown) columns_.push_back(axis_named(plan.signals, name));
    plant_->program->load_constants<Lanes>(moving_.data());
    plan.controller->program->load_constants<Lanes>(deciding_.data());
  }

  /// `source.start(lane, term)` and `source.noise(lane, step, term)` give the numbers.
  template <class Source>
  void run(std::size_t last_sample, Source&& source) {  // NOLINT(*-missing-std-forward): it is only called
    begin(source);
    const double length = plan_->sample_time();
    const std::span<double> x{signals_.data(), size_};
    for (std::size_t sample = 0, step = 0, left = 0;; ++sample, --left) {
      if (left == 0) decide(step, source);
      if (!keep(static_cast<double>(sample) * length) || sample == last_sample) return;
      if (left == 0) {
        disturb(step++, source);
        left = plan_->samples_a_step;
      }
      advance_lanes<Lanes>(*plant_->program, moving_.data(), x, plan_->system->flows() ? length : 0);
    }
  }

  /// It is marked as lacking its end if a signal stopped being finite.
  [[nodiscard]] const trace& episode(std::size_t lane) const { return traces_[lane]; }

  /// Its verdict is never empty. A run may leave all bounds after it has violated the formula, but not before.
  [[nodiscard]] stl::monitor_result judged(std::size_t lane, const stl::formula& formula) const {
    const trace& run = traces_[lane];
    if (!run.lacks_final_state()) return stl::monitor(formula, run, {.complete = true});
    stl::monitor_result found = run.size() > 0 ? stl::monitor(formula, run) : stl::monitor_result{};
    if (!found.violated()) refuse_lost(lane);
    return found;
  }

  [[noreturn]] void refuse_lost(std::size_t lane) const {
    std::string start;
    for (std::size_t term = 0; term < plan_->start.size(); ++term) {
      start += (term > 0 ? ", " : "") + printable(plan_->signals[plan_->start[term].axis]) + " = " +
               shortest_text(starts_[term * Lanes + lane]);
    }
    throw input_error{plan_->system->name + ": " + quote(plan_->signals[lost_[lane]]) +
                      " is not a finite number at time " +
                      significant_text(static_cast<double>(traces_[lane].size()) * plan_->sample_time(), 6) +
                      ", on a run from " + start +
                      ". Look for a division by 0, a root or logarithm of a negative number, an index beyond its list, "
                      "or growth without bound"};
  }

 private:
  template <class Source>
  void begin(Source& source) {
    starts_.resize(plan_->start.size() * Lanes);
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      traces_[lane].clear();
      for (std::size_t term = 0; term < plan_->start.size(); ++term)
        signals_[plan_->start[term].axis * Lanes + lane] = starts_[term * Lanes + lane] = source.start(lane, term);
    }
    for (auto to = memory_.begin(); const double initial : plan_->controller->initial_memory)
      to = std::fill_n(to, Lanes, initial);
  }

  template <class Source>
  void add_noise(double* to, std::span<const uncertainty::term> terms, std::size_t first, std::size_t step,
                 Source& source) const {
    for (std::size_t k = 0; k < terms.size(); ++k) {
      for (std::size_t lane = 0; lane < Lanes; ++lane)
        to[terms[k].axis * Lanes + lane] += source.noise(lane, step, first + k);
    }
  }

  template <class Source>
  void decide(std::size_t step, Source& source) {
    const tape_program& program = *plan_->controller->program;
    double* const seen = deciding_.data();
    double* const end = seen + plant_->observation_names.size() * Lanes;
    std::fill(std::copy_n(signals_.data(), size_, seen), end, 0.0);
    add_noise(seen, plan_->sensor, 0, step, source);
    std::ranges::copy(memory_, end);
    program.run<Lanes>(seen);
    const std::span<double> action = std::span{signals_}.subspan(size_);
    copy_outputs<Lanes>(program, seen, 0, action);
    copy_outputs<Lanes>(program, seen, action.size() / Lanes, memory_);
  }

  template <class Source>
  void disturb(std::size_t step, Source& source) {
    double* const pushed = std::ranges::copy(std::span{signals_}.subspan(size_), moving_.data() + size_).out;
    std::fill_n(pushed, plant_->disturbance_names.size() * Lanes, 0.0);
    add_noise(pushed, plan_->process, plan_->sensor.size(), step, source);
  }

  /// Adds a sample to each trace. Says whether any goes on.
  bool keep(double time) {
    std::array<double, Lanes> doubt{};  // NaN unless all are finite.
    for (std::size_t first = 0; first < signals_.size(); first += Lanes) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) doubt[lane] += signals_[first + lane] * 0;
    }
    bool any = false;
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      trace& run = traces_[lane];
      if (doubt[lane] != 0 && !run.lacks_final_state()) {
        run.mark_final_state_lost();
        for (lost_[lane] = 0; std::isfinite(signals_[lost_[lane] * Lanes + lane]);) ++lost_[lane];
      }
      if (run.lacks_final_state()) continue;
      for (std::size_t k = 0; k < columns_.size(); ++k) sample_[k] = signals_[columns_[k] * Lanes + lane];
      run.add(time, sample_);
      any = true;
    }
    return any;
  }

  const system_plan* plan_;
  const equation_plant* plant_;
  std::size_t size_;  ///< Of the state, in all lanes.
  pack_vector<double> signals_, memory_, moving_, deciding_;
  std::vector<double> sample_, starts_;
  std::vector<std::size_t> columns_;
  std::vector<trace> traces_;
  std::array<std::size_t, Lanes> lost_{};  ///< The signal that first was not finite.
};

/// Draws the numbers of each lane from a stream of its own.
template <std::size_t Lanes>
class drawn_lanes {
 public:
  /// For the runs from `first` on.
  drawn_lanes(const system_plan& plan, const random_stream& root, std::size_t first) : plan_{&plan} {
    for (std::size_t lane = 0; lane < Lanes; ++lane) streams_[lane].own = root.split(first + lane);
  }
  drawn_lanes(const system_plan& plan, const random_stream& own) : plan_{&plan}, streams_{{{own}}} {}

  [[nodiscard]] double start(std::size_t lane, std::size_t term) {
    return plan_->start[term].value.draw(streams_[lane].own);
  }
  [[nodiscard]] double noise(std::size_t lane, std::size_t /*step*/, std::size_t term) {
    return plan_->noise(term).draw(streams_[lane].own);
  }

 private:
  struct stream {
    random_stream own{0};
  };
  const system_plan* plan_;
  std::array<stream, Lanes> streams_{};
};

/// Gives every lane the numbers `start(term)` and `noise(step, term)`.
template <class Start, class Noise>
struct given_lanes {
  Start start_of;
  Noise noise_of;

  [[nodiscard]] double start(std::size_t /*lane*/, std::size_t term) const { return start_of(term); }
  [[nodiscard]] double noise(std::size_t /*lane*/, std::size_t step, std::size_t term) const {
    return noise_of(step, term);
  }
};

template <class Start, class Noise>
given_lanes(Start, Noise) -> given_lanes<Start, Noise>;

}  // namespace rlverif::detail
