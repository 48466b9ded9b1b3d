#pragma once

#include <cstddef>
#include <rlverif/reach/detail/bounded_loop.hpp>
#include <rlverif/reach/detail/dual.hpp>
#include <span>
#include <utility>
#include <vector>

// A `bounded_loop` as certificates see it: a function of variables that list the state, and then the noise of each
// step.
namespace rlverif::reach::detail {

template <class Loop>
[[nodiscard]] box<> with_noise(const Loop& system, const box<>& states, std::size_t steps = 1) {
  std::vector<interval> sides = rlverif::detail::sides_of(states);
  for (std::size_t step = 0; step < steps; ++step) {
    for (const box<>* noise : {&system.sensor_noise, &system.process_noise}) {
      for (std::size_t i = 0; i < noise->size(); ++i) sides.push_back((*noise)[i]);
    }
  }
  box<> all(sides.size());
  for (std::size_t i = 0; i < sides.size(); ++i) all.set(i, sides[i]);
  return all;
}

/// The next state, or the derivative, under the noise of that step.
template <class Loop>
[[nodiscard]] vec<Loop::state_dim, affine> moved(const Loop& system, vec<Loop::state_dim, affine> state,
                                                 std::span<const affine> variables, std::size_t step = 0) {
  const std::size_t sensors = system.sensor_noise.size();
  const auto noise = variables.subspan(system.size() + step * (sensors + system.process_noise.size()));
  bool& executes = variables[0].space()->executes_networks;
  const bool before = std::exchange(executes, true);
  const auto control = system.control(state, noise.first(sensors));
  vec<Loop::state_dim, affine> next =
      system.response(state, control, noise.subspan(sensors, system.process_noise.size()));
  executes = before;
  return next;
}

/// How fast a function changes along a velocity. At a kink it covers every adjacent piece.
template <class Function, int Dim>
[[nodiscard]] affine derivative_along(const Function& function, const vec<Dim, affine>& state,
                                      const vec<Dim, affine>& velocity) {
  vec<Dim, dual> path;
  path.resize(state.size());
  for (Eigen::Index i = 0; i < state.size(); ++i) path[i] = dual{state[i], velocity[i]};
  return dual{function(std::as_const(path))}.slope;
}

inline void check_within(const std::string& what, const box<>& part, const box<>& domain) {
  check_sides(what, part, domain.size());
  if (!domain.contains(part.lower) || !domain.contains(part.upper)) throw input_error{what + " must lie in the domain"};
}

/// The loop for a certificate on this domain, which has a side for each number of the state and of the memory.
template <class Loop>
[[nodiscard]] bounded_loop<Loop> certified(const Loop& given, const box<>& domain) {
  bounded_loop<Loop> system{given};
  static_assert(!bounded_loop<Loop>::flows || bounded_loop<Loop>::memory_dim == 0,
                "a certificate for a flow is about continuous feedback, which has no steps at which a controller's "
                "memory could change. Give the plant a step, or make the memory a state of the flow");
  system.require_ranges();
  check_sides(system.initial_memory.size() > 0 ? "the domain, which lists the controller's memory last," : "the domain",
              domain, system.size());
  if (system.flows && rlverif::detail::is_controlled<Loop> && given.period != 0) {
    throw input_error{"a certificate for a flow is about continuous feedback, but the control is held for " +
                      shortest_text(given.period) + "; give the loop a period of 0, or give the plant a step"};
  }
  return system;
}

}  // namespace rlverif::reach::detail
