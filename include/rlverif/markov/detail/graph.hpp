#pragma once

#include <cstddef>
#include <rlverif/markov/dtmc.hpp>
#include <string>
#include <vector>

namespace rlverif::detail {

inline void check_state_set(const dtmc& chain, const state_set& states) {
  if (states.size() == chain.size()) return;
  throw_input_error("a set over " + std::to_string(states.size()) + " states was given for a chain of " +
                    std::to_string(chain.size()));
}

/// What the graph alone says about reaching a target.
struct reach_graph {
  state_set possible;                 ///< The probability is above 0.
  state_set certain;                  ///< It is 1.
  std::vector<state_id> by_distance;  ///< The possible states outside the target, nearest to it first.
};

[[nodiscard]] inline reach_graph analyse_graph(const dtmc& chain, const state_set& target) {
  check_state_set(chain, target);
  const auto predecessors = sparse_rows<state_id>::gather(chain.size(), [&](const auto& add) {
    for (state_id from = 0; from < chain.size(); ++from) {
      if (target[from]) continue;  // What follows the target does not matter.
      for (const auto& next : chain.successors(from)) add(next.state, from);
    }
  });
  // Adds every state with a path into `found`, and lists the added ones breadth first.
  const auto extend_backwards = [&](state_set& found) {
    std::vector<state_id> queue;
    for (state_id state = 0; state < chain.size(); ++state) {
      if (found[state]) queue.push_back(state);
    }
    const auto given = std::ssize(queue);
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const state_id from : predecessors[queue[next]]) {
        if (!found[from]) queue.push_back(from);
        found[from] = true;
      }
    }
    queue.erase(queue.begin(), queue.begin() + given);
    return queue;
  };
  reach_graph graph{.possible = target, .certain = {}, .by_distance = {}};
  graph.by_distance = extend_backwards(graph.possible);
  graph.certain = graph.possible;
  graph.certain.flip();
  extend_backwards(graph.certain);  // Now the states that may miss the target.
  graph.certain.flip();
  return graph;
}

}  // namespace rlverif::detail
