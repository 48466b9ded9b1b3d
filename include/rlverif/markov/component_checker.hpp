#pragma once

#include <rlverif/markov/check_result.hpp>
#include <rlverif/markov/checker.hpp>
#include <rlverif/markov/detail/measures.hpp>
#include <rlverif/markov/model.hpp>

namespace rlverif {

/// The solver behind `check` as a `checker`: it takes the strongly connected components in topological order, and
/// chooses between iteration and elimination for each. It is the fastest on large chains, and the slowest to compile.
struct component_checker {
  double precision = 1e-9;  ///< The relative width that each component may add to a bracket.
  solver_method method = solver_method::automatic;

  [[nodiscard]] reachability_result check(const dtmc& chain, const reachability& property, budget time = {}) const {
    if (property.steps) return detail::reach_within(chain, property.target, *property.steps, time);
    detail::check_state_set(chain, property.target);
    const detail::solver_plan plan = detail::plan_for({.precision = precision, .method = method, .time = time});
    return detail::with_initial(
        chain, detail::until_probability(markov_model{chain}.graph(), state_set(chain.size(), true), property.target,
                                         false, false, plan));
  }
};

}  // namespace rlverif
