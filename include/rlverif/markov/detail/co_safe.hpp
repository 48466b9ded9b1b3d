#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <rlverif/markov/detail/ltl.hpp>
#include <utility>
#include <vector>

// Deterministic automata for co-safe formulas, by progression.
namespace rlverif::detail {

/// A disjunction of conjunctions of numbers, sorted, with no term that includes another.
using term_list = std::vector<std::vector<state_id>>;

[[nodiscard]] inline term_list any_term(term_list a, const term_list& b) {
  a.insert(a.end(), b.begin(), b.end());
  check_product_size(a.size(), 4096);
  std::ranges::sort(a, [](const auto& x, const auto& y) { return x.size() != y.size() ? x.size() < y.size() : x < y; });
  term_list kept;
  for (auto& term : a) {
    if (std::ranges::none_of(kept, [&](const auto& shorter) { return std::ranges::includes(term, shorter); }))
      kept.push_back(std::move(term));
  }
  return kept;
}

[[nodiscard]] inline term_list all_terms(const term_list& a, const term_list& b) {
  check_product_size(a.size() * b.size(), 4096);
  term_list result;
  for (const auto& x : a) {
    for (const auto& y : b) std::ranges::set_union(x, y, std::back_inserter(result.emplace_back()));
  }
  return any_term(std::move(result), {});
}

/// What a formula without `release` still asks of the future once a state is seen, for each node.
[[nodiscard]] inline std::vector<term_list> progress(const ltl_nodes& nodes, state_id state) {
  using op = ltl_node::op;
  std::vector<term_list> rest;
  for (const auto& [kind, left, right, atom, weaker] : nodes) {
    // A term lists all that it implies, so inclusion drops the deadlines that another makes idle.
    term_list later(1);
    state_id due = kind == op::next ? left : static_cast<state_id>(rest.size());
    for (; kind >= op::next && due < nodes.size(); due = nodes[due].weaker) later[0].push_back(due);
    std::ranges::sort(later[0]);
    switch (kind) {
      case op::atom: rest.emplace_back(atom[state] ? 1 : 0); break;
      case op::conjunction: rest.push_back(all_terms(rest[left], rest[right])); break;
      case op::disjunction: rest.push_back(any_term(rest[left], rest[right])); break;
      case op::next: rest.push_back(later); break;
      default: rest.push_back(any_term(all_terms(rest[left], later), rest[right]));
    }
  }
  return rest;
}

/// Reads a run's states and remembers what remains to be shown, until that is `product::lost` or `product::won`.
class co_safe_monitor {
 public:
  co_safe_monitor(state_id states, const ltl_nodes& nodes, budget time) : time_{time} {
    numbering<state_set> letters;
    for (state_id state = 0; state < states; ++state) {
      state_set letter;
      for (const ltl_node& node : nodes) {
        if (node.kind == ltl_node::op::atom) letter.push_back(node.atom[state]);
      }
      letter_of_.push_back(letters(letter));
      if (letter_of_.back() < rests_.size()) continue;
      check_time(time_);
      rests_.push_back(progress(nodes, state));
    }
    memories_(term_list{});
    memories_(term_list(1));
  }

  [[nodiscard]] state_id start(state_id state) { return memories_(rests_[letter_of_[state]].back()); }

  [[nodiscard]] state_id advance(state_id memory, state_id state) {
    const auto [move, added] = moves_.try_emplace({memory, letter_of_[state]}, 0);
    if (!added) return move->second;
    term_list after;
    for (const auto& term : memories_.keys[memory]) {
      check_time(time_);
      term_list all(1);
      for (const state_id node : term) all = all_terms(all, rests_[letter_of_[state]][node]);
      after = any_term(std::move(after), all);
    }
    return move->second = memories_(after);
  }

 private:
  budget time_;
  std::vector<state_id> letter_of_;
  std::vector<std::vector<term_list>> rests_;  // By letter, then by node.
  numbering<term_list> memories_;
  std::map<std::pair<state_id, state_id>, state_id> moves_;
};

[[nodiscard]] inline product co_safe_product(const choice_graph& graph, const ltl_nodes& nodes, budget time) {
  co_safe_monitor monitor{graph.size(), nodes, time};
  return {graph, [&](state_id state) { return monitor.start(state); },
          [&](state_id, state_id memory, state_id state) { return monitor.advance(memory, state); }, product::decided,
          time};
}

}  // namespace rlverif::detail
