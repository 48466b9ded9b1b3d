#pragma once

#include <cstddef>
#include <rlverif/abstraction/abstraction.hpp>
#include <rlverif/markov/model.hpp>

namespace rlverif {

/// A chain over the states of an abstraction, with the user's labels and a reward of 1 a step, "steps". The labels
/// "fail", "finished" and "cut_off" mark how episodes end; "fail" always does, the others unless the user has them.
template <int Dim>
[[nodiscard]] markov_model labelled_model(const abstraction<Dim>& clusters, markov_model chain) {
  if (chain.rests_on == guarantee::proved) chain.rests_on = guarantee::learned_model;
  for (std::size_t state = 0; state < clusters.clusters(); ++state)
    chain.labels.try_emplace(clusters.states[state].label, clusters.states.size()).first->second[state] = true;
  chain.labels["fail"] = clusters.states_with(outcome::failed);
  chain.labels.try_emplace("finished", clusters.states_with(outcome::finished));
  chain.labels.try_emplace("cut_off", clusters.states_with(outcome::cut_off));
  chain.rewards.push_back({.name = "steps", .of_state = std::vector<double>(clusters.states.size(), 1)});
  return chain;
}

}  // namespace rlverif
