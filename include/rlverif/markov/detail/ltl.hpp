#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <map>
#include <rlverif/markov/detail/measures.hpp>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

// LTL by products that keep the model's own probabilities, so that no rounding enters before the last step.
namespace rlverif::detail {

inline constexpr std::size_t max_product_states = 20'000'000;

inline void check_product_size(std::size_t size, std::size_t limit = max_product_states) {
  if (size > limit)
    throw input_error{"the formula is too large for this model: it passes the limit of " + std::to_string(limit) +
                      " states or terms"};
}

/// Abandons a construction, of which no part is of any use.
struct out_of_time : std::exception {};

inline void check_time(budget time) {
  if (time.spent()) throw out_of_time{};
}

/// Numbers values in the order in which they are first seen.
template <class Key>
struct numbering {
  std::map<Key, state_id> numbers;
  std::vector<Key> keys;

  state_id operator()(const Key& key) {
    const auto [place, added] = numbers.try_emplace(key, static_cast<state_id>(keys.size()));
    if (added) keys.push_back(key);
    check_product_size(keys.size());
    return place->second;
  }
};

/// The reachable pairs of a state and a memory. The pair at which a run from state s begins has the number s.
struct product {
  choice_graph graph;
  std::vector<std::pair<state_id, state_id>> pairs;
  state_set settled;  ///< The pairs that were not expanded, and only loop.

  /// The final memories of a product that decides a formula.
  static constexpr state_id lost = 0, won = 1;
  static bool decided(state_id memory) noexcept { return memory <= won; }

  /// `start(s)` and `advance(s, memory, next)` give memories. Pairs whose memory is `final` are not expanded.
  product(const choice_graph& model, const std::function<state_id(state_id)>& start,
          const std::function<state_id(state_id, state_id, state_id)>& advance,
          const std::function<bool(state_id)>& final, budget time = {}) {
    std::unordered_map<std::uint64_t, state_id> numbers;
    const auto number = [&](state_id state, state_id memory) {
      const auto [place, added] =
          numbers.try_emplace(std::uint64_t{memory} << 32U | state, static_cast<state_id>(pairs.size()));
      if (added) pairs.emplace_back(state, memory);
      check_product_size(pairs.size());
      return place->second;
    };
    for (state_id state = 0; state < model.size(); ++state) number(state, start(state));
    while (graph.size() < pairs.size()) {
      if (graph.size() % 64 == 63) check_time(time);
      const std::pair<state_id, state_id> here = pairs[graph.size()];
      settled.push_back(final(here.second));
      if (settled.back()) {
        graph.add_sure_choice(graph.size());
      } else {
        for (const state_id choice : model.choices(here.first))
          graph.copy_choice(model, choice,
                            [&](state_id next) { return number(next, advance(here.first, here.second, next)); });
      }
      graph.end_state();
    }
  }

  [[nodiscard]] state_set with(state_id memory) const {
    state_set result(pairs.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) result[i] = pairs[i].second == memory;
    return result;
  }

  /// From each of the model's `states`, the probability of coming to `won`, or with `negated` of never doing so.
  [[nodiscard]] brackets win(state_id states, bool negated, bool maximise, const solver_plan& plan) const {
    brackets values = until_probability(graph, state_set(pairs.size(), true), with(won), negated, maximise, plan);
    values.resize(states);
    return values;
  }
};

/// A node of a formula in negation normal form. Its parts come before it in the list, and the whole is last.
struct ltl_node {
  enum class op : std::uint8_t { atom, conjunction, disjunction, next, until, release };
  op kind = op::atom;
  state_id left = 0, right = 0;  ///< Equal for `next`.
  state_set atom{};
  state_id weaker = no_state;  ///< A node that this one implies: the same operator with the next step bound.
};
using ltl_nodes = std::vector<ltl_node>;

/// Courcoubetis and Yannakakis' (1995) refinement of a chain, on its graph alone: each state is split by the truth
/// values that the subformulas have there with positive probability.
class ltl_refinement {
  using op = ltl_node::op;

 public:
  ltl_refinement(const choice_graph& chain, const ltl_nodes& nodes, budget time)
      : chain_{&chain}, split_{chain}, origin_(chain.size()) {
    std::iota(origin_.begin(), origin_.end(), state_id{0});
    for (const ltl_node& node : nodes) {
      check_time(time);
      if (node.kind == op::atom) {
        state_set holds(origin_.size());
        for (std::size_t i = 0; i < holds.size(); ++i) holds[i] = node.atom[origin_[i]];
        truth_.push_back(std::move(holds));
      } else if (node.kind == op::conjunction || node.kind == op::disjunction) {
        truth_.push_back((node.kind == op::conjunction ? both : either)(truth_[node.left], truth_[node.right]));
      } else if (node.kind == op::release) {
        split_until(complement_of(truth_[node.left]), complement_of(truth_[node.right]));
        truth_.back().flip();
      } else {
        node.kind == op::next ? split_next(truth_[node.left]) : split_until(truth_[node.left], truth_[node.right]);
      }
    }
  }

  /// A part of a state determines the part of the state before. So a run's past leaves a set of parts that would make
  /// the formula true, and by Levy's zero-one law that set almost surely becomes all of them or none.
  [[nodiscard]] brackets probability(const solver_plan& plan) const {
    const auto parts = sparse_rows<state_id>::gather(chain_->size(), [&](const auto& add) {
      for (state_id part = 0; part < origin_.size(); ++part) add(origin_[part], part);
    });
    numbering<std::vector<state_id>> sets;  // The memories 0 and 1 are none and all.
    std::vector<state_id> good;
    const auto memory = [&](state_id state) -> state_id {
      std::ranges::sort(good);
      good.erase(std::ranges::unique(good).begin(), good.end());
      if (good.empty()) return 0;
      return good.size() == parts[state].size() ? 1 : 2 + sets(good);
    };
    const auto start = [&](state_id state) {
      good.clear();
      std::ranges::copy_if(parts[state], std::back_inserter(good), [&](state_id part) { return truth_.back()[part]; });
      return memory(state);
    };
    const auto advance = [&](state_id, state_id before, state_id state) {
      good.clear();
      for (const state_id part : sets.keys[before - 2]) {
        for (const auto& next : split_.rows[part]) {
          if (origin_[next.state] == state) good.push_back(next.state);
        }
      }
      return memory(state);
    };
    return product{*chain_, start, advance, product::decided, plan.time}.win(chain_->size(), false, false, plan);
  }

 private:
  void split_next(const state_set& then) {
    split(
        [&](state_id part, bool value) {
          return std::ranges::any_of(split_.rows[part],
                                     [&](const weighted_state& next) { return then[next.state] == value; });
        },
        [&](state_id, bool value, state_id next, bool) { return then[next] == value; });
  }

  void split_until(const state_set& through, const state_set& target) {
    const state_set open = both(complement_of(target), through);
    const backward_search search{split_, open};
    const state_set may_hold = search.possible(target);
    const state_set may_fail = search.possible(complement_of(may_hold));
    split([&](state_id part, bool value) { return value ? may_hold[part] : may_fail[part]; },
          [&](state_id part, bool value, state_id, bool later) { return !open[part] || value == later; });
  }

  template <class Occurs, class Follows>
  void split(const Occurs& occurs, const Follows& follows) {
    std::vector<std::array<state_id, 2>> halves(origin_.size(), {no_state, no_state});
    std::vector<state_id> parent;
    state_set holds;
    for (state_id part = 0; part < halves.size(); ++part) {
      for (const bool value : {false, true}) {
        if (!occurs(part, value)) continue;
        halves[part][value ? 1 : 0] = static_cast<state_id>(parent.size());
        parent.push_back(part);
        holds.push_back(value);
      }
    }
    check_product_size(parent.size());
    choice_graph finer;
    std::vector<state_id> origin;
    for (std::size_t half = 0; half < parent.size(); ++half) {
      for (const auto& next : split_.rows[parent[half]]) {
        for (const state_id to : halves[next.state]) {
          if (to != no_state && follows(parent[half], holds[half], next.state, holds[to])) finer.add(to, 1);
        }
      }
      finer.end_choice();
      finer.end_state();
      origin.push_back(origin_[parent[half]]);
    }
    for (state_set& earlier : truth_) {
      state_set copied(parent.size());
      for (std::size_t half = 0; half < parent.size(); ++half) copied[half] = earlier[parent[half]];
      earlier = std::move(copied);
    }
    truth_.push_back(std::move(holds));
    split_ = std::move(finer);
    origin_ = std::move(origin);
  }

  const choice_graph* chain_;
  choice_graph split_;
  std::vector<state_id> origin_;
  std::vector<state_set> truth_;  // By node, then by part.
};

}  // namespace rlverif::detail
