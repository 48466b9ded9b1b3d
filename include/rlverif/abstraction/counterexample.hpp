#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/abstraction/abstraction.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/markov/paths.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// How one feature differs between two centres.
struct feature_change {
  std::size_t feature = 0;
  double from = 0;
  double to = 0;
};

template <int Dim>
struct counterexample_state {
  state_id state = 0;
  std::string name;
  double probability = 0;  ///< Of the step into this state, or of starting in it.
  vec<Dim> centre;
  /// Up to three features that changed since the state before, the largest first. Size is measured in the feature's
  /// standard deviations, so units do not matter.
  std::vector<feature_change> changes;
};

/// The recorded failure that is most like a path.
struct closest_episode {
  std::string name;
  std::size_t steps = 0;    ///< Until it failed.
  std::size_t matched = 0;  ///< How many of the path's states it visits, in their order.
  bool follows = false;     ///< It visits these clusters and no others, staying in each for any time.
};

/// A path to failure in the learned chain. It joins steps from different episodes, so it may be impossible in reality.
template <int Dim>
struct counterexample {
  static constexpr guarantee rests_on = guarantee::learned_model;
  std::vector<counterexample_state<Dim>> states;
  double probability = 0;
  closest_episode closest;
};

namespace detail {

[[nodiscard]] inline std::size_t longest_common_subsequence(std::span<const state_id> a, std::span<const state_id> b) {
  std::vector<std::size_t> length(b.size() + 1);
  for (const state_id state : a) {
    std::size_t diagonal = 0;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(length[j], state == b[j - 1] ? diagonal + 1 : std::max(length[j], length[j - 1]));
    }
  }
  return length.back();
}

template <int Dim>
[[nodiscard]] closest_episode find_closest_episode(const abstraction<Dim>& model, const rollouts<Dim>& data,
                                                   const std::vector<state_id>& path) {
  closest_episode best;
  std::size_t best_visits = 0;
  std::vector<state_id> visited;
  for (const episode& run : data.episodes()) {
    if (data.outcome_of(run) != outcome::failed) continue;
    const std::size_t rows = data.counted_end(run) - run.first;
    visited.clear();
    for (const state_id state : std::span{model.state_of_row}.subspan(run.first, rows)) {
      if (visited.empty() || visited.back() != state) visited.push_back(state);
    }
    const std::size_t matched = longest_common_subsequence(visited, path);
    if (best_visits != 0 && std::pair{matched, best_visits} <= std::pair{best.matched, visited.size()}) continue;
    best = {.name = run.name, .steps = rows - 1, .matched = matched, .follows = visited == path};
    best_visits = visited.size();
  }
  return best;
}

/// `per_deviation` holds the reciprocal of each feature's standard deviation, or 0 if it is constant.
template <int Dim>
[[nodiscard]] std::vector<feature_change> largest_changes(const vec<Dim>& from, const vec<Dim>& to,
                                                          const vec<Dim>& per_deviation) {
  vec<Dim> size = (to - from).cwiseAbs().cwiseProduct(per_deviation);
  std::vector<feature_change> changes;
  for (Eigen::Index axis = 0; changes.size() < 3 && size.maxCoeff(&axis) > 1e-9; size[axis] = 0) {
    changes.push_back({static_cast<std::size_t>(axis), from[axis], to[axis]});
  }
  return changes;
}

/// Describes a path through clusters in the user's terms.
template <int Dim>
[[nodiscard]] counterexample<Dim> explain(const chain_path& path, const dtmc& chain, const abstraction<Dim>& model,
                                          const rollouts<Dim>& data, const vec<Dim>& per_deviation) {
  counterexample<Dim> result{
      .states = {}, .probability = path.probability, .closest = find_closest_episode(model, data, path.states)};
  for (const state_id state : path.states) {
    counterexample_state<Dim> next{
        .state = state, .name = model.states[state].name, .centre = model.centres.col(state), .changes = {}};
    if (result.states.empty()) {
      next.probability = std::ranges::find(chain.initial(), state, &weighted_state::state)->probability;
    } else {
      next.probability = chain.probability(result.states.back().state, state);
      next.changes = largest_changes(result.states.back().centre, next.centre, per_deviation);
    }
    result.states.push_back(std::move(next));
  }
  return result;
}

}  // namespace detail
}  // namespace rlverif
