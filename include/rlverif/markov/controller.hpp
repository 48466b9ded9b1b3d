#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/markov/check.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace rlverif {

/// What a finite-state controller does in a state: a choice, counted from 0 there, and its memory for the next step.
struct controller_step {
  std::size_t choice = 0;
  state_id memory = 0;
};

struct induced_chain {
  markov_model model;            ///< With the MDP's labels, rewards and intervals.
  std::vector<state_id> origin;  ///< The MDP's state for each of these.
};

/// The chain that a policy makes of an MDP. The policy is asked only about states that it reaches. It is either
/// `act(state)`, giving a choice, or `act(state, memory)`, giving a `controller_step`; the memory starts at 0.
template <class Policy>
[[nodiscard]] induced_chain induce(const markov_model& mdp, const Policy& act) {
  mdp.validate();
  const detail::choice_graph& graph = mdp.graph();
  detail::numbering<std::pair<state_id, state_id>> pairs;
  induced_chain result;
  markov_model& chain = result.model;
  chain.rests_on = mdp.rests_on;
  chain.initial_probability = mdp.initial_probability;
  chain.initial.clear();
  for (const state_id state : mdp.initial) chain.initial.push_back(pairs({state, 0}));
  for (const reward_structure& given : mdp.rewards) chain.rewards.push_back({given.name});
  while (chain.size() < pairs.keys.size()) {
    const auto [state, memory] = pairs.keys[chain.size()];
    controller_step step;
    if constexpr (std::is_invocable_v<const Policy&, state_id, state_id>) {
      step = act(state, memory);
    } else {
      step.choice = static_cast<std::size_t>(act(state));
    }
    if (step.choice >= graph.choices(state).size()) {
      throw input_error{"the policy takes choice " + std::to_string(step.choice) + " in state " +
                        std::to_string(state) + ", which has " + std::to_string(graph.choices(state).size())};
    }
    const std::size_t choice = graph.first[state] + step.choice;
    const auto high = graph.upper(choice);
    std::vector<bounded_state> row;
    for (const auto [next, low] : graph.rows[choice])
      row.push_back({pairs({next, step.memory}), low, high.empty() ? low : high[row.size()]});
    chain.add_interval_choice(row);
    chain.end_state();
    result.origin.push_back(state);
    for (const auto& [name, states] : mdp.labels) chain.labels[name].push_back(states[state]);
    for (std::size_t i = 0; i < mdp.rewards.size(); ++i) {
      if (!mdp.rewards[i].of_state.empty()) chain.rewards[i].of_state.push_back(mdp.rewards[i].of_state[state]);
      if (!mdp.rewards[i].of_choice.empty()) chain.rewards[i].of_choice.push_back(mdp.rewards[i].of_choice[choice]);
    }
  }
  return result;
}

namespace detail {

inline void choose_to_stay(const choice_graph& graph, const state_set& inside, std::vector<std::size_t>& choices) {
  for (state_id state = 0; state < graph.size(); ++state) {
    for (const state_id choice : graph.choices(state)) {
      if (inside[state] && graph.can_stay(choice, [&](state_id next) { return inside[next]; }))
        choices[state] = choice - graph.first[state];
    }
  }
}

}  // namespace detail

struct strategy {
  std::vector<std::size_t> choices;  ///< For each state, counted from 0 there.
  check_result attains;              ///< The query on the chain that these choices induce.
};

/// A memoryless strategy for Pmin or Pmax of one unbounded F, G, U, W or R, or for Rmin or Rmax of F. It takes choices
/// that tight brackets cannot tell from the best; `attains` is what it is proved to be worth.
[[nodiscard]] inline strategy optimal_strategy(const markov_model& mdp, const pctl::formula& asked,
                                               check_options options = {}) {
  using pctl::op;
  mdp.validate();
  const detail::choice_graph& graph = mdp.graph();
  const bool paid = asked.kind == op::reward;
  const detail::signed_formula path{asked.parts.empty() ? asked : asked.parts[0]};
  const auto plain = [](const auto& self, const pctl::formula& of) -> bool {
    return of.kind < op::next &&
           std::ranges::all_of(of.parts, [&](const pctl::formula& part) { return self(self, part); });
  };
  if ((!paid && asked.kind != op::probability) || !asked.numeric() || path.body->kind != op::until ||
      !path.body->steps.unbounded() || !plain(plain, path.body->parts[0]) || !plain(plain, path.body->parts[1]) ||
      graph.has_intervals()) {
    throw input_error{
        "a strategy needs a model without intervals, and Pmin, Pmax, Rmin or Rmax of one unbounded operator over "
        "labels"};
  }
  detail::solver_plan plan = detail::plan_for(options);
  plan.precision = std::min(plan.precision, 1e-11);
  detail::formula_evaluator evaluator{mdp, plan};
  const detail::brackets values = evaluator.values(asked);
  const bool maximise = evaluator.maximises(asked);
  const std::vector<double> gains = paid ? evaluator.gains(asked) : std::vector<double>{};
  detail::bellman step{graph, gains, maximise};

  strategy result{.choices = std::vector<std::size_t>(graph.size()), .attains = {}};
  state_set good(graph.rows.size());
  const auto end = maximise ? &bracket::lower : &bracket::upper;
  for (state_id state = 0; state < graph.size(); ++state) {
    double best = maximise ? -1 : detail::infinity;
    for (const state_id choice : graph.choices(state)) {
      const bracket value = step.of_choice(choice, values);
      good[choice] = maximise ? value.upper >= values[state].lower : value.lower <= values[state].upper;
      if (!step.better(value.*end, best)) continue;
      best = value.*end;
      result.choices[state] = choice - graph.first[state];
    }
  }
  // Choices of equal value may go round in circles, so each must also make progress: to the target if that is wanted,
  // and for an infinite Rmax to where it can be avoided for good.
  state_set goal = evaluator.truth(path.body->parts[1]).surely;
  const state_set open = detail::both(detail::complement_of(goal), evaluator.truth(path.body->parts[0]).surely);
  const detail::backward_search search{graph, open};
  if (paid && maximise) {
    goal = detail::complement_of(search.unavoidable(goal));
    detail::choose_to_stay(graph, goal, result.choices);
  }
  if (paid || maximise != path.negated) {
    std::ignore = search.grow(goal, [&](state_id state, state_id choice, const state_set&) {
      if (good[choice]) result.choices[state] = choice - graph.first[state];
      return static_cast<bool>(good[choice]);
    });
  }
  result.attains = check(induce(mdp, [&](state_id state) { return result.choices[state]; }).model, asked, options);
  result.attains.from_state.clear();  // They are of the chain's states.
  return result;
}

}  // namespace rlverif
