#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/markov/detail/component_solver.hpp>
#include <span>
#include <utility>
#include <vector>

// Probabilities and expected rewards from every state, for sets of states.
namespace rlverif::detail {

using brackets = std::vector<bracket>;

[[nodiscard]] inline brackets indicator(const state_set& states, double inside = 1, double outside = 0) {
  brackets values(states.size(), {outside, outside});
  for_each_member(states, [&](state_id state) { values[state] = {inside, inside}; });
  return values;
}

/// A graph in which each end component, given by `part`, has its ways out gathered in one member, to which the others
/// lead. States that are not `allowed` are never entered.
struct quotient {
  choice_graph graph;
  std::vector<double> rewards;

  quotient(const choice_graph& from, std::span<const double> gains, const state_set& open,
           const std::vector<state_id>& part, const state_set& allowed) {
    const auto leader = [&](state_id state) { return part[state] == no_state ? state : part[state]; };
    const auto members = sparse_rows<state_id>::gather(from.size(), [&](const auto& add) {
      for (state_id state = 0; state < from.size(); ++state) {
        if (open[state]) add(leader(state), state);
      }
    });
    const auto add = [&](state_id state, state_id choice) {
      const double gain = gains.empty() ? 0 : gains[choice];
      if (gain == 0 && from.can_stay(choice, [&](state_id next) { return leader(next) == state; })) {
        // With intervals, a choice that can stay may also leak into any one successor until it gets there.
        add_leaks(from.rows[choice], state, leader, allowed);
      } else if (from.can_stay(choice, [&](state_id next) { return allowed[next]; })) {
        graph.copy_choice(from, choice, [&](state_id next) { return allowed[next] ? leader(next) : no_state; });
      }
      rewards.resize(graph.rows.size(), gain);
    };
    for (state_id state = 0; state < from.size(); ++state) {
      for (const state_id member : members[state]) {
        for (const state_id choice : from.choices(member)) add(state, choice);
      }
      if (graph.rows.size() == graph.first.back()) graph.add_sure_choice(leader(state));
      rewards.resize(graph.rows.size());
      graph.end_state();
    }
  }

 private:
  template <class Leader>
  void add_leaks(std::span<const weighted_state> row, state_id state, const Leader& leader, const state_set& allowed) {
    for (const auto& next : row) {
      if (leader(next.state) != state && allowed[next.state]) graph.add_sure_choice(leader(next.state));
    }
  }
};

/// The probability of reaching `target` through `through`, or with `negated` of not doing so; `maximise` is about the
/// one that is asked for. Neither is got by subtraction. A bracket is [0, 0] or [1, 1] whenever that is the value.
[[nodiscard]] inline brackets until_probability(const choice_graph& graph, const state_set& through,
                                                const state_set& target, bool negated, bool maximise,
                                                const solver_plan& plan) {
  const double hit = negated ? 0 : 1;
  state_set open = both(complement_of(target), through);
  if (graph.is_chain()) {
    brackets values = indicator(target, hit, 1 - hit);
    component_solver{graph, {}, maximise, plan, values}.solve(open, 1 - hit);
    return values;
  }
  const backward_search search{graph, open};
  const std::vector<bool> every(graph.rows.size(), true);
  const bool seek = maximise != negated;
  const state_set possible = seek ? search.possible(target) : search.unavoidable(target);
  const state_set certain =
      seek ? search.attainable(target, every) : complement_of(search.possible(complement_of(possible)));
  open = both(complement_of(certain), possible);
  brackets values = indicator(certain, hit, 1 - hit);
  if (seek) {
    const quotient merged{graph, {}, open, end_components(graph, open, every), state_set(graph.size(), true)};
    component_solver{merged.graph, {}, maximise, plan, values}.solve(open, 1 - hit);
  } else {
    component_solver{graph, {}, maximise, plan, values}.solve(open, 1 - hit);
  }
  return values;
}

/// The expected reward until `target`, which is infinite if the target may be missed.
[[nodiscard]] inline brackets reward_until(const choice_graph& graph, std::span<const double> rewards,
                                           const state_set& target, bool maximise, const solver_plan& plan) {
  state_set open = complement_of(target);
  if (graph.is_chain()) {
    brackets values = indicator(target, 0, infinity);
    component_solver{graph, rewards, maximise, plan, values}.solve(open, infinity);
    return values;
  }
  const backward_search search{graph, open};
  const state_set finite = maximise ? complement_of(search.possible(complement_of(search.unavoidable(target))))
                                    : search.attainable(target, std::vector<bool>(graph.rows.size(), true));
  brackets values = indicator(finite, 0, infinity);
  open = both(std::move(open), finite);
  if (maximise) {
    component_solver{graph, rewards, true, plan, values}.solve(open, infinity);
    return values;
  }
  std::vector<bool> unpaid(rewards.size());
  for (std::size_t choice = 0; choice < rewards.size(); ++choice) unpaid[choice] = rewards[choice] == 0;
  open = both(std::move(open), complement_of(search.attainable(target, unpaid)));
  const quotient merged{graph, rewards, open, end_components(graph, open, unpaid), finite};
  component_solver{merged.graph, merged.rewards, false, plan, values}.solve(open, infinity);
  return values;
}

/// Sets `due` to the sources of the changed states, each once. `queued` is empty before and after.
inline void list_sources(const sparse_rows<state_id>& sources, std::span<const std::pair<state_id, bracket>> changes,
                         state_set& queued, std::vector<state_id>& due) {
  due.clear();
  for (const auto& change : changes) {
    for (const state_id source : sources[change.first]) {
      if (!queued[source]) due.push_back(source);
      queued[source] = true;
    }
  }
  for (const state_id state : due) queued[state] = false;
}

/// Takes `steps` steps backwards in the `open` states, revisiting only those with a successor that changed. If time
/// runs out, their brackets become 0 to `ceiling`.
inline void step_back(const choice_graph& graph, bellman step, const state_set& open, std::size_t steps, double ceiling,
                      budget time, brackets& values) {
  std::vector<state_id> all;
  for (state_id state = 0; state < graph.size(); ++state) {
    if (open[state]) all.push_back(state);
  }
  const auto sources = sparse_rows<state_id>::gather(graph.size(), [&](const auto& add) {
    for (std::size_t i = 0; steps > 1 && i < all.size(); ++i) {
      for (const auto& next : graph.successors(all[i])) add(next.state, all[i]);
    }
  });
  std::vector<state_id> due = all;
  state_set queued(graph.size());
  std::vector<std::pair<state_id, bracket>> changes;
  for (; steps > 0 && !due.empty(); --steps) {
    if (time.spent()) {
      for (const state_id state : all) values[state] = {0, ceiling};
      return;
    }
    changes.clear();
    for (const state_id state : due) {
      const bracket next = step.of_state(state, values, false);
      if (next.lower != values[state].lower || next.upper != values[state].upper) changes.emplace_back(state, next);
    }
    for (const auto& [state, value] : changes) values[state] = value;
    if (4 * changes.size() > all.size()) {
      due = all;
      continue;
    }
    list_sources(sources, changes, queued, due);
  }
}

/// The long-run reward of a step in a chain. In a bottom component it is the reward of a round trip from one of its
/// states, divided by the trip's length.
[[nodiscard]] inline brackets long_run_reward(const choice_graph& graph, std::span<const double> rewards,
                                              solver_plan plan) {
  plan.precision /= 4;
  std::vector<state_id> home(graph.size(), no_state);
  state_set stops(graph.size(), true);
  for_each_component(graph, state_set(graph.size(), true), [&](std::span<const state_id> members) {
    for (const state_id state : members) home[state] = members[0];
    const bool bottom = std::ranges::all_of(members, [&](state_id state) {
      return graph.can_stay(state, [&](state_id next) { return home[next] == members[0]; });
    });
    for (const state_id state : members) {
      stops[state] = !bottom || state == members[0];
      if (!bottom) home[state] = no_state;
    }
  });
  const std::vector<double> ones(graph.size(), 1);
  const brackets gained = reward_until(graph, rewards, stops, false, plan);
  const brackets taken = reward_until(graph, ones, stops, false, plan);
  bellman gain{graph, rewards, false, plan.exact};
  bellman take{graph, ones, false, plan.exact};
  brackets range(graph.size(), {infinity, 0});
  state_set open(graph.size());
  for (state_id state = 0; state < graph.size(); ++state) {
    open[state] = home[state] == no_state;
    if (open[state]) continue;
    bracket& seen = range[home[state]];
    seen = {std::min(seen.lower, rewards[state]), std::max(seen.upper, rewards[state])};
  }
  brackets values(graph.size());
  for (state_id state = 0; state < graph.size(); ++state) {
    if (home[state] != state) continue;
    const bracket sum = gain.of_choice(state, gained);
    const bracket length = take.of_choice(state, taken);
    const auto [least, most] = range[state];
    const double slack =
        most == 1 && least == std::floor(least) ? 0 : 2 * sum_tolerance(graph.successors(state).size() + 4);
    values[state] = {std::max(least * (1 - slack), divide_down(sum.lower, length.upper)),
                     std::min(most * (1 + slack), divide_up(sum.upper, length.lower))};
  }
  for (state_id state = 0; state < graph.size(); ++state) {
    if (!open[state]) values[state] = values[home[state]];
  }
  component_solver{graph, {}, false, plan, values}.solve(open, 0);
  return values;
}

/// A way to win an endless run: from some point on stay within `keep`, and visit each of `visit` again and again.
struct recurrence {
  state_set keep;
  std::vector<state_set> visit{};
};

/// The ways to win both conditions if `all`, and otherwise either.
[[nodiscard]] inline std::vector<recurrence> combine(std::vector<recurrence> a, const std::vector<recurrence>& b,
                                                     bool all) {
  if ((all ? a.size() * b.size() : a.size() + b.size()) > 1024)
    throw input_error{"the acceptance condition passes the limit of 1024 terms"};
  if (!all) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  }
  std::vector<recurrence> result;
  for (const recurrence& x : a) {
    for (const recurrence& y : b) {
      auto& visit = result.emplace_back(recurrence{both(x.keep, y.keep), x.visit}).visit;
      visit.insert(visit.end(), y.visit.begin(), y.visit.end());
    }
  }
  return result;
}

/// The greatest probability of winning in one of these ways, or with `negated` the least of winning in none.
[[nodiscard]] inline brackets recurrence_probability(const choice_graph& graph, const std::vector<recurrence>& ways,
                                                     bool negated, const solver_plan& plan) {
  state_set won(graph.size());
  for (const auto& [keep, visit] : ways) {
    const std::vector<state_id> part = end_components(graph, keep, std::vector<bool>(graph.rows.size(), true));
    state_set good(graph.size(), true);
    for (const state_set& wanted : visit) {
      state_set met(graph.size());
      for (state_id state = 0; state < graph.size(); ++state) {
        if (wanted[state] && part[state] != no_state) met[part[state]] = true;
      }
      good = both(std::move(good), met);
    }
    for (state_id state = 0; state < graph.size(); ++state)
      won[state] = won[state] || (part[state] != no_state && good[part[state]]);
  }
  return until_probability(graph, state_set(graph.size(), true), won, negated, !negated, plan);
}

}  // namespace rlverif::detail
