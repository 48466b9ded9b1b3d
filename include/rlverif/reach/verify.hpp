#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/reach/detail/early_end.hpp>
#include <rlverif/reach/detail/formula.hpp>
#include <rlverif/reach/detail/loop_check.hpp>
#include <rlverif/reach/detail/prove.hpp>
#include <rlverif/reach/requirement.hpp>
#include <rlverif/reach/result.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::reach {
namespace detail {

template <class Loop>
void check_runs(const bounded_loop<Loop>& system, std::size_t steps) {
  rlverif::detail::require_period(system.given);
  if (steps > limits::reach_steps)
    throw input_error{std::to_string(steps) + " steps are past the limit of " + std::to_string(limits::reach_steps)};
}

inline void check_options(const options& asked) {
  if (!(asked.tolerance.value_or(1) > 0))
    throw input_error{"a tolerance must be above 0, but is " + shortest_text(asked.tolerance.value_or(1))};
  if (asked.max_cells == 0 || asked.max_branches == 0) throw input_error{"at least one cell and one branch are needed"};
}

/// Whether a clause seems to have no unsafe state. Its sets are of the state and then of so many actions.
[[nodiscard]] inline bool forbids_nothing(const requirement& wanted, const box<>& initial, std::size_t actions) {
  box<> near(initial.size() + actions);
  for (std::size_t i = 0; i < initial.size(); ++i) near.set(i, initial[i]);
  return std::ranges::any_of(wanted.clauses, [&](const requirement::clause& each) {
    return !has_unsafe_states(each.states, each.is == requirement::kind::avoid, near);
  });
}

/// Checks all that was given, and then searches. For `reads_action`, see `problem`.
template <class Loop>
[[nodiscard]] result searched(const Loop& given, const box<>& initial, const requirement& wanted, std::size_t steps,
                              const options& asked, executor_ref workers, bool reads_action = false) {
  const bounded_loop system{given};
  system.require_ranges();
  const box<> first = system.with_initial_memory(initial);
  check_runs(system, steps);
  check_options(asked);
  for (const auto& [is, states, when] : wanted.clauses) {
    if (when.first > when.last)
      throw input_error{"steps " + std::to_string(when.first) + " to " + std::to_string(when.last) + " are none"};
    if (is == requirement::kind::arrive) system.check_runs_go_on();
    check_region(states, is == requirement::kind::avoid, initial.size());
  }
  const requirement required = reads_action ? wanted : wanted.of_first(initial.size());
  const requirement nothing;  // One that reads the action is a formula, which has no memory.
  const memory_check calls = noted_runs(system, first, reads_action ? nothing : required, steps, asked.time);
  const erased_loop erased{system};
  result found = prove({erased, required, asked, steps, reads_action}, first, workers);
  calls.repeat();
  if (found.safe() && forbids_nothing(wanted, initial, reads_action ? system.actions.size() : 0)) {
    found.answer = verdict::unknown;
    found.stopped_by = stop_reason::method;
    found.reason = nothing_unsafe;
  }
  found.names = system.names;
  found.horizon = steps;
  return found;
}

}  // namespace detail

/// Proves that every run from the initial set meets the requirement, under all noise, or finds one that does not.
///
/// `safe` holds for the plant over the reals and for networks as they are executed, with our rounding and the error of
/// integration included. Zonotopes keep the dependence
/// on the initial state through the plant and the network, and the initial set is split where they grow too large.
/// Throws `input_error` for a set that is empty or does not fit the plant, and for a memory that is not declared.
template <class Plant, class Controller, executor Executor>
[[nodiscard]] result verify(const loop<Plant, Controller>& system, const box<>& initial, const requirement& required,
                            const options& asked, Executor& workers) {
  if (required.clauses.empty()) throw input_error{"the requirement is empty"};
  return detail::searched(system, initial, required, required.last_step(), asked, workers);
}

/// The same on all cores.
template <class Plant, class Controller>
[[nodiscard]] result verify(const loop<Plant, Controller>& system, const box<>& initial, const requirement& required,
                            const options& asked = {}) {
  thread_pool workers;
  return verify(system, initial, required, asked, workers);
}

/// The same from the loop's own start, for a temporal formula.
///
/// It takes `always` and `eventually` around conditions on one state, joined by `and`; docs/reach.md has the details.
/// For any other formula it throws `input_error`, which quotes the part that it cannot take.
template <class Plant, class Controller, stl::specification Formula, executor Executor>
[[nodiscard]] result verify(const loop<Plant, Controller>& system, const Formula& formula, const options& asked,
                            Executor& workers) {
  const requirement required = detail::requirement_of(system, formula);
  // A run that has ended stays where it is, which only a window from the start has seen already.
  if (std::ranges::any_of(required.clauses, [](const requirement::clause& each) { return each.when.first > 0; }))
    detail::bounded_loop{system}.check_runs_go_on();
  if (required.clauses.empty()) throw input_error{"the requirement is empty"};
  result found = detail::searched(system, detail::start_of(system), required, required.last_step(), asked, workers,
                                  detail::reads_action(system, formula));
  if (found.counterexample && detail::ends_unviolated(system, formula, *found.counterexample)) {
    found.answer = verdict::unknown;
    found.stopped_by = stop_reason::method;
    found.counterexample.reset();
    found.reason = "a run violates the formula only after it has terminated, which a proof cannot follow";
  }
  return found;
}

/// The same on all cores.
template <class Plant, class Controller, stl::specification Formula>
[[nodiscard]] result verify(const loop<Plant, Controller>& system, const Formula& formula, const options& asked = {}) {
  thread_pool workers;
  return verify(system, formula, asked, workers);
}

/// Boxes that hold every state at steps 0 to `steps`. Set a `tolerance` for tight ones.
template <class Plant, class Controller, executor Executor>
[[nodiscard]] enclosure enclose(const loop<Plant, Controller>& system, const box<>& initial, std::size_t steps,
                                const options& asked, Executor& workers) {
  result found = detail::searched(system, initial, {}, steps, asked, workers);
  const bool complete = found.sets.size() == steps + 1;
  if (!complete && found.stopped_by == stop_reason::none) found.stopped_by = stop_reason::method;
  return {std::move(found.sets), std::move(found.tubes), complete, found.stopped_by};
}

/// The same on all cores.
template <class Plant, class Controller>
[[nodiscard]] enclosure enclose(const loop<Plant, Controller>& system, const box<>& initial, std::size_t steps,
                                const options& asked = {.tolerance = 0.1}) {
  thread_pool workers;
  return enclose(system, initial, steps, asked, workers);
}

/// Runs from uniform starts under uniform noise, in plain doubles, with 32 Runge-Kutta steps to a period.
template <class Plant, class Controller>
[[nodiscard]] std::vector<trajectory> simulate(const loop<Plant, Controller>& given, const box<>& initial,
                                               std::size_t steps, const simulation_options& asked = {}) {
  std::vector<trajectory> runs;
  constexpr int substeps = 32;
  const detail::bounded_loop system{given};
  system.require_ranges();
  const box<> first = system.with_initial_memory(initial);
  detail::check_runs(system, steps);
  const requirement nothing;
  const detail::memory_check calls = detail::noted_runs(system, first, nothing, steps, {});
  for (std::size_t i = 0; i < asked.runs; ++i) {
    random_stream random = random_stream{asked.seed}.split(i);
    trajectory run = detail::planned(system, first, steps, [&](Eigen::Index) { return random.uniform(); });
    detail::clearance unused{nothing};
    detail::play(system, unused, run, substeps);
    runs.push_back(detail::plant_part(system, run, static_cast<Eigen::Index>(steps)));
  }
  calls.repeat();
  return runs;
}

}  // namespace rlverif::reach
