#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <rlverif/reach/verify.hpp>
#include <rlverif/ssmt/solve.hpp>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace rlverif::ssmt {
namespace detail {

/// A loop's start and noise as the variables of one formula, in the order of time.
class unrolled_noise {
 public:
  /// A cell of the variables, as `reach` takes it.
  struct boxes {
    box<> start;
    reach::detail::noise_sequence noise;
  };

  template <class Loop>
  unrolled_noise(const reach::detail::bounded_loop<Loop>& system, std::size_t steps)
      : fixed_{system.with_initial_memory(box<>(system.names.size())),
               {std::vector(steps, box<>(system.sensor_noise.size())),
                std::vector(steps, box<>(system.process_noise.size()))}} {
    add(site::start, 0, system.given.initial.terms, system.names);
    for (std::size_t step = 0; step < steps; ++step) {
      add(site::sensor, step, system.given.sensor_noise.terms, system.observed);
      add(site::process, step, system.given.process_noise.terms, system.pushed);
    }
  }

  [[nodiscard]] const std::vector<quantifier>& prefix() const noexcept { return prefix_; }

  [[nodiscard]] boxes boxes_of(std::span<const real> values) const {
    boxes cell = fixed_;
    for (std::size_t i = 0; i < places_.size(); ++i) widen(cell, places_[i], values[i].range());
    return cell;
  }

  /// The variables that are not single numbers, and that reach the state of that step.
  [[nodiscard]] variable_set wide_before(std::size_t step, std::span<const real> values) const {
    variable_set wide = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].where == site::start || places_[i].step < step) wide |= access::sources(values[i]);
    }
    return wide;
  }

 private:
  enum class site : std::uint8_t { start, sensor, process };

  struct place {
    site where;
    std::size_t step, axis;
  };

  static void widen(boxes& cell, place at, interval by) {
    box<>* sides = &cell.start;
    if (at.where != site::start) sides = &(at.where == site::sensor ? cell.noise.sensor : cell.noise.process)[at.step];
    sides->set(at.axis, (*sides)[at.axis] + by);
  }

  /// Ranges come first, so that they are chosen before the random numbers beside them are drawn.
  void add(site where, std::size_t step, std::span<const uncertainty::term> terms, std::span<const std::string> names) {
    for (const bool ranges : {true, false}) {
      for (const uncertainty::term& each : terms) {
        if ((each.value.as<between>() != nullptr) == ranges)
          add({where, step, each.axis}, each.value, names[each.axis]);
      }
    }
  }

  void add(place at, const uncertain_number& value, const std::string& feature) {
    if (value.as<between>() != nullptr && value.search_range().width() == 0)
      return widen(fixed_, at, value.search_range());
    std::string name = "initial_" + feature;
    if (at.where != site::start)
      name = (at.where == site::sensor ? "sensor_" : "push_") + feature + "[" + std::to_string(at.step) + "]";
    const auto bind = [&]<class Law>(const Law& law) {
      if constexpr (std::same_as<Law, between>) {
        return exists(name, law);
      } else {
        return random(name, law);
      }
    };
    prefix_.push_back(std::visit(bind, value.law));
    places_.push_back(at);
  }

  boxes fixed_;
  std::vector<quantifier> prefix_;
  std::vector<place> places_;
};

/// A flow's range of process noise stands for any function of time, which no variable for each step could.
inline void require_held_noise(const uncertainty& process_noise) {
  for (const auto& [axis, value] : process_noise.terms) {
    if (value.as<between>() == nullptr || value.search_range().width() == 0) continue;
    throw input_error{
        "a range of process noise may vary at every moment of a flow, and worst_case has one variable for each step. "
        "Make the noise random, or give the plant a step"};
  }
}

}  // namespace detail

/// Bounds the probability that a run of a loop violates a formula, when an adversary chooses each range of its start
/// and noise. Each choice knows all that was drawn before it, and nothing that is drawn later.
///
/// It takes the loops and the formulas that `reach::verify` takes, with random numbers of any kind, and judges each
/// cell of the variables by the same sets. They are named like `initial_x`, `sensor_x[0]` and `push_x[0]`.
template <class Plant, class Controller, stl::specification Formula>
[[nodiscard]] result worst_case(const reach::loop<Plant, Controller>& given, const Formula& formula,
                                const options& asked = {}) {
  using loop_type = reach::detail::bounded_loop<reach::loop<Plant, Controller>>;
  const loop_type system{given};
  const bool reads_action = reach::detail::reads_action(given, formula);
  const auto required = reach::detail::requirement_of(given, formula);
  const std::size_t steps = required.last_step();
  reach::detail::check_runs(system, steps);
  system.check_runs_go_on();
  rlverif::detail::require_whole_start(given.initial, system.names, "a proof cannot follow a reset");
  if (loop_type::flows) detail::require_held_noise(given.process_noise);

  const reach::options limits{.time = asked.time};
  const reach::detail::erased_loop erased{system};
  const reach::detail::problem job{erased, required, limits, steps, reads_action};
  const detail::unrolled_noise variables{system, job.steps()};
  const auto replay = reach::detail::replayer(job);
  const auto violates = [&](std::span<const real> values) -> truth {
    const auto [start, noise] = variables.boxes_of(values);
    const reach::detail::replay_outcome seen = replay(start, noise);
    return detail::access::make<truth>(seen.violated, seen.holds, variables.wide_before(seen.step + 1, values));
  };
  const box<> likely = system.with_initial_memory(rlverif::detail::search_box(given.initial, system.names.size()));
  const reach::requirement nothing;  // A formula has no memory.
  const auto calls = reach::detail::noted_runs(system, likely, nothing, steps, asked.time);
  detail::check(asked);
  result found = detail::search(variables.prefix(), violates, asked);
  calls.repeat();
  return found;
}

}  // namespace rlverif::ssmt
