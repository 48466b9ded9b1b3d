#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/ssmt/solve.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::ssmt {

/// If `guard` holds, go to `mode` and `state`.
template <int Dim>
struct jump {
  truth guard;
  std::size_t mode;
  vec<Dim, real> state;
};

/// A system with `mode_count` modes and `state_dim` continuous variables, in discrete time.
///
/// It starts in mode 0 at `initial(start)`, where `start` holds the values of `start_variables()`. Each step has its own
/// copy of `step_variables()`: inputs, noise, and the coins of random jumps. In a step the state moves to
/// `flow(mode, state, step)`, and then takes the first of `jumps(mode, state, step)` whose guard holds, if there is one.
/// `jumps` gives a range of `jump<state_dim>`, and a system with one mode may do without it.
///
/// Law: `flow` is the state at the end of the step, so for a differential equation it is the solution, or encloses it as `state_after` does.
/// Guards and targets are read at the ends of steps and not in between.
template <class System>
concept hybrid_system =
    requires(const System& system, const vec<System::state_dim, real>& state, std::span<const real> values) {
      requires System::state_dim > 0 && System::mode_count > 0;
      { system.start_variables() } -> std::convertible_to<std::vector<quantifier>>;
      { system.step_variables() } -> std::convertible_to<std::vector<quantifier>>;
      { system.initial(values) } -> std::convertible_to<vec<System::state_dim, real>>;
      { system.flow(std::size_t{}, state, values) } -> std::convertible_to<vec<System::state_dim, real>>;
      requires System::mode_count == 1 || requires { system.jumps(std::size_t{}, state, values); };
    };

namespace detail {

/// All runs of a system from one box of its variables, as a box of states for each mode that they may be in.
template <hybrid_system System>
class possible_runs {
 public:
  using state_type = vec<System::state_dim, real>;

  possible_runs(const System& system, std::span<const real> start) : system_{system} {
    states_[0] = system.initial(start);
  }

  [[nodiscard]] bool all_arrived() const {
    return std::ranges::none_of(states_, [](const auto& state) { return state.has_value(); });
  }
  [[nodiscard]] truth arrived() const { return access::make<truth>(all_arrived(), !some_arrived_, doubts_); }

  /// Runs that are surely in the target need not be followed further.
  template <class Target>
  void look_for(const Target& target) {
    for (std::size_t mode = 0; mode < states_.size(); ++mode) {
      if (!states_[mode]) continue;
      const truth inside = target(mode, std::as_const(*states_[mode]));
      some_arrived_ = some_arrived_ || !inside.fails();
      doubts_ |= access::sources(inside);
      if (inside.holds()) states_[mode].reset();
    }
  }

  void advance(std::span<const real> step) {
    const auto before = std::exchange(states_, {});
    for (std::size_t mode = 0; mode < before.size(); ++mode) {
      if (before[mode]) branch(mode, system_.flow(mode, *before[mode], step), step);
    }
  }

 private:
  void branch(std::size_t mode, const state_type& state, [[maybe_unused]] std::span<const real> step) {
    if constexpr (requires { system_.jumps(mode, state, step); }) {
      for (const jump<System::state_dim>& next : system_.jumps(mode, state, step)) {
        doubts_ |= access::sources(next.guard);
        if (!next.guard.fails()) add(next.mode, next.state);
        if (next.guard.holds()) return;
      }
    }
    add(mode, state);
  }

  void add(std::size_t mode, const state_type& state) {
    if (mode >= states_.size()) {
      throw input_error{"a jump leads to mode " + std::to_string(mode) + ", but the modes are 0 to " +
                        std::to_string(states_.size() - 1)};
    }
    std::optional<state_type>& known = states_[mode];
    if (!known) known = state;
    for (Eigen::Index i = 0; i < state.size(); ++i) (*known)[i] = either((*known)[i], state[i]);
  }

  const System& system_;
  std::array<std::optional<state_type>, System::mode_count> states_{};
  bool some_arrived_ = false;
  variable_set doubts_ = 0;
};

}  // namespace detail

/// Bounds the probability that `target(mode, state)` holds at the start or after one of the first `steps` steps.
///
/// The system is unrolled into one formula, in which the variable `x` of step 0 is named `x[0]`. An `exists` makes the
/// target as likely as it can, so with failure as the target it is the adversary, and `for_all` the controller. Each sees
/// all earlier variables.
template <hybrid_system System, class Target>
[[nodiscard]] result reach_probability(const System& system, const Target& target, std::size_t steps,
                                       const options& asked = {}) {
  constexpr std::size_t most_steps = 100'000;
  if (steps > most_steps)
    throw input_error{std::to_string(steps) + " steps cannot be unrolled; the limit is " + std::to_string(most_steps)};
  std::vector<quantifier> prefix = system.start_variables();
  const std::size_t first = prefix.size();
  const std::vector<quantifier> block = system.step_variables();
  for (std::size_t step = 0; step < steps; ++step) {
    for (const quantifier& variable : block) prefix.emplace_back(variable).name += "[" + std::to_string(step) + "]";
  }
  const auto matrix = [&](std::span<const real> values) {
    detail::possible_runs<System> runs{system, values.first(first)};
    runs.look_for(target);
    for (std::size_t step = 0; step < steps && !runs.all_arrived(); ++step) {
      runs.advance(values.subspan(first + step * block.size(), block.size()));
      runs.look_for(target);
    }
    return runs.arrived();
  };
  return solve(prefix, matrix, asked);
}

}  // namespace rlverif::ssmt
