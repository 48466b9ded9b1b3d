#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/markov/checker.hpp>
#include <rlverif/markov/detail/bracket_step.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// A `checker` that iterates from below and from above (Haddad and Monmege, 2014), because a small step from below does
/// not mean a small error. It updates in place, nearest to the target first, and solves self-loops in closed form.
struct value_iteration {
  double tolerance = 1e-9;           ///< Stop once no state's bracket is wider than this times its upper end.
  std::size_t max_sweeps = 100'000;  ///< Running out is not an error: the brackets are only wider.

  [[nodiscard]] reachability_result check(const dtmc& chain, const reachability& property, budget time = {}) const {
    if (property.steps) return detail::reach_within(chain, property.target, *property.steps, time);
    detail::reach_graph graph = detail::analyse_graph(chain, property.target);
    std::vector<bracket> values = detail::graph_brackets(graph);
    std::erase_if(graph.by_distance, [&](state_id state) { return graph.certain[state]; });
    for (std::size_t sweep = 0; sweep < max_sweeps && !time.spent(); ++sweep) {
      bool narrow = true;
      bool moved = false;
      for (const state_id state : graph.by_distance) {
        const bracket next = detail::weighted_mean(chain.successors(state), values, state);
        bracket& value = values[state];
        moved = moved || next.lower > value.lower || next.upper < value.upper;
        value = {std::max(value.lower, next.lower), std::min(value.upper, next.upper)};
        narrow = narrow && value.width() <= tolerance * value.upper;
      }
      if (narrow || !moved) break;
    }
    return detail::with_initial(chain, std::move(values));
  }
};

}  // namespace rlverif
