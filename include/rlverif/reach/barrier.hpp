#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/reach/detail/formula.hpp>
#include <rlverif/reach/detail/loop_check.hpp>
#include <rlverif/reach/detail/one_step.hpp>
#include <rlverif/reach/detail/open_faces.hpp>
#include <rlverif/reach/detail/prover.hpp>
#include <rlverif/reach/requirement.hpp>
#include <span>
#include <string>
#include <utility>

namespace rlverif::reach {

/// Proves that no run from `initial` ever enters `avoided` or leaves `domain`, because B <= 0 is invariant there.
///
/// B is at most 0 on the initial set and above 0 on the unsafe one. From B <= 0, a step leads to B <= 0 in the domain.
/// Along a flow B falls wherever it is 0, and it is above 0 on the domain's edge. `candidate` is B, generic in the
/// scalar. It and the domain take the state and then the controller's memory, and the two sets the state alone.
template <class Plant, class Controller, class Candidate, executor Executor>
[[nodiscard]] certificate_result barrier(const loop<Plant, Controller>& closed, const Candidate& candidate,
                                         const box<>& domain, const box<>& initial, const state_region& avoided,
                                         const certificate_options& asked, Executor& workers) {
  using namespace detail;
  using loop_type = bounded_loop<loop<Plant, Controller>>;
  using variables = std::span<const affine>;
  const auto system = certified(closed, domain);
  const box<> first = system.with_initial_memory(initial);
  check_within("the initial set", first, domain);
  check_region(avoided, true, initial.size());
  const state_region unsafe = avoided.of_first(initial.size());
  const memory_check calls = noted_candidate(system, domain, first, candidate, unsafe);
  if (!has_unsafe_states(unsafe, true, domain)) return {.reason = nothing_unsafe};
  const auto value_at = [&](variables all) -> affine { return candidate(system.state_in(all)); };

  prover work{asked, domain.size(), workers};
  work.prove({first},
             [&](obligations& stated, variables all) { stated.require("B <= 0 at the start", value_at(all)); });
  work.prove({domain}, [&](obligations& stated, variables all) {
    if (stated.given(unsafe.margins(system.state_in(all)))) stated.require("B > 0 where unsafe", -value_at(all), true);
  });
  work.prove({with_noise(system, domain)}, [&, inside = state_region{domain}](obligations& stated, variables all) {
    const auto x = system.state_in(all);
    if constexpr (loop_type::flows) {
      // Without forks, a B that jumps over 0 has 0 in its range, and then no derivative.
      const std::optional value = all[0].space()->without_forks([&]() -> affine { return candidate(x); });
      if (!value) throw lost_bounds{"B may jump, or be undefined"};
      if (stated.given_zero(*value))
        stated.require("B falls where it is 0", derivative_along(candidate, x, moved(system, x, all)), true);
    } else if (stated.given(candidate(x))) {
      const auto next = moved(system, x, all);
      stated.require("B <= 0 after a step", candidate(next));
      stated.require("the next state is in the domain", inside.margins(next));
    }
  });
  if constexpr (loop_type::flows) {
    work.prove(open_faces(system, domain, asked.time, workers), [&](obligations& stated, variables all) {
      stated.require("B > 0 on the domain's edge", -value_at(all), true);
    });
  }
  calls.repeat();
  return std::move(work.result);
}

/// The same on all cores.
template <class Plant, class Controller, class Candidate>
[[nodiscard]] certificate_result barrier(const loop<Plant, Controller>& system, const Candidate& candidate,
                                         const box<>& domain, const box<>& initial, const state_region& unsafe,
                                         const certificate_options& asked = {}) {
  thread_pool workers;
  return barrier(system, candidate, domain, initial, unsafe, asked, workers);
}

/// The same from the loop's own start, for a formula `always p`. It proves p for all time, wherever the window ends.
/// An executor may come last.
template <class Plant, class Controller, class Candidate, stl::specification Formula, executor... Executor>
[[nodiscard]] certificate_result barrier(const loop<Plant, Controller>& system, const Candidate& candidate,
                                         const box<>& domain, const Formula& formula,
                                         const certificate_options& asked = {}, Executor&... workers) {
  return barrier(system, candidate, domain, detail::start_of(system), detail::invariant_region(system, formula, true),
                 asked, workers...);
}

/// Proves that no run from `initial` ever leaves `kept` or `domain`: the first k states do not, and any k in a row that
/// do not are followed by another. It tries each k up to `max_depth` (Sheeran, Singh and Stålmarck, 2000).
///
/// `violated` means that a run from the initial set leaves. If no k suffices the answer is unknown, and the
/// counterexamples are states, perhaps never reached, from which the last induction step fails.
template <class Plant, class Controller, executor Executor>
[[nodiscard]] certificate_result k_induction(const loop<Plant, Controller>& closed, const state_region& kept,
                                             const box<>& domain, const box<>& initial,
                                             const certificate_options& asked, Executor& workers) {
  using namespace detail;
  using loop_type = bounded_loop<loop<Plant, Controller>>;
  static_assert(!loop_type::flows, "k-induction needs a plant with a step");
  const auto system = certified(closed, domain);
  const box<> first = system.with_initial_memory(initial);
  check_within("the initial set", first, domain);
  const std::size_t max_depth = asked.max_depth;
  if (max_depth == 0 || max_depth > 1000)
    throw input_error{"a depth must be from 1 to 1000, but is " + std::to_string(max_depth)};
  check_region(kept, false, initial.size());
  const state_region safe = kept.of_first(initial.size());
  const memory_check calls = noted_steps(system, domain, first, [&](const auto& x) { return safe.margins(x); });
  if (!has_unsafe_states(safe, false, domain)) return {.reason = nothing_unsafe};
  const state_region inside{domain};
  const auto after = [&](std::size_t steps) {
    return [&, steps](obligations& stated, std::span<const affine> variables) {
      auto x = system.state_in(variables);
      for (std::size_t step = 0; step < steps; ++step) {
        if (!stated.given(inside.margins(x)) || !stated.given(safe.margins(x))) return;
        x = moved(system, x, variables, step);
      }
      stated.require("the state is safe", safe.margins(x));
      stated.require("the state is in the domain", inside.margins(x));
    };
  };

  prover work{asked, domain.size(), workers};
  for (std::size_t k = 1; work.result.safe(); ++k) {
    work.prove({with_noise(system, first, k - 1)}, after(k - 1));
    if (!work.result.safe()) break;
    search_finding found = work.search({with_noise(system, domain, k)}, after(k), std::nullopt);
    if (found.proved()) {
      work.result.depth = k;
      work.result.stopped_by = stop_reason::none;  // A smaller depth may have met a limit.
      break;
    }
    if (k < max_depth) continue;
    work.fail({.failures = {}, .doubt = "no depth up to " + std::to_string(k) + " could be proved inductive"});
    if (work.result.stopped_by == stop_reason::method) work.result.stopped_by = stop_reason::depth;
    work.result.counterexamples = std::move(found.failures);
  }
  calls.repeat();
  return std::move(work.result);
}

/// The same on all cores.
template <class Plant, class Controller>
[[nodiscard]] certificate_result k_induction(const loop<Plant, Controller>& system, const state_region& safe,
                                             const box<>& domain, const box<>& initial,
                                             const certificate_options& asked = {}) {
  thread_pool workers;
  return k_induction(system, safe, domain, initial, asked, workers);
}

/// The same from the loop's own start, for a formula `always p`. It proves p for all time, wherever the window ends.
/// A run that fails may only have left the domain or the window, so that is unknown. An executor may come last.
template <class Plant, class Controller, stl::specification Formula, executor... Executor>
[[nodiscard]] certificate_result k_induction(const loop<Plant, Controller>& system, const Formula& formula,
                                             const box<>& domain, const certificate_options& asked = {},
                                             Executor&... workers) {
  certificate_result found = k_induction(system, detail::invariant_region(system, formula, false), domain,
                                         detail::start_of(system), asked, workers...);
  if (found.answer == verdict::violated) {
    found.answer = verdict::unknown;
    found.stopped_by = stop_reason::method;
    found.reason = "a run leaves the domain or fails the condition, so it does not hold there for all time";
  }
  return found;
}

}  // namespace rlverif::reach
