#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <queue>
#include <rlverif/markov/checker.hpp>
#include <rlverif/markov/detail/bracket_step.hpp>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

/// Removes states one at a time and routes their weight on, with no subtraction (Grassmann, Taksar and Heyman, 1985).
///
/// By the matrix-tree theorem, a reachability probability is a ratio of sums of products that take one weight from each
/// row. A relative error e in the weights of r rows therefore moves it by at most about 2 r e, however slowly the chain
/// mixes. `error_` adds that up over all roundings. The argument fails if a weight underflows, so then we give up.
class state_eliminator {
  using real = long double;
  using limits = std::numeric_limits<real>;

  struct edge {
    state_id to;
    real weight;
  };

  struct node {
    std::vector<edge> edges;        // To the other undecided states, ascending.
    std::vector<state_id> sources;  // States that have had an edge to this one.
    std::size_t live_sources = 0;
    real hit = 0, miss = 0;  // Weight into the states of probability 1, and 0.
    bool removed = false;
  };

 public:
  state_eliminator(const dtmc& chain, const reach_graph& graph) : nodes_(chain.size()) {
    for (const state_id state : graph.by_distance) {
      if (graph.certain[state]) continue;
      open_.push_back(state);
      node& here = nodes_[state];
      for (const auto [next, weight] : chain.successors(state)) {
        if (graph.certain[next]) {
          here.hit += weight;
        } else if (!graph.possible[next]) {
          here.miss += weight;
        } else if (next != state) {
          here.edges.push_back({next, weight});
          link(state, next);
        }
        usable_ = usable_ && weight >= std::numeric_limits<double>::min();
      }
      error_ += 2 * (std::numeric_limits<double>::epsilon() + roundings(chain.successors(state).size()));
    }
  }

  /// Narrows `values` to the solution, or leaves them alone if time, memory or the range of numbers runs out.
  void solve(std::vector<bracket>& values, std::size_t max_edges, budget time) {
    using entry = std::pair<std::size_t, state_id>;
    std::priority_queue<entry, std::vector<entry>, std::greater<>> cheapest;
    for (const state_id state : open_) cheapest.emplace(fill_in(state), state);
    std::vector<state_id> order;
    while (!cheapest.empty()) {
      if (!usable_ || edges_ > max_edges || time.spent()) return;
      const auto [cost, state] = cheapest.top();
      cheapest.pop();
      if (fill_in(state) > cost) {
        cheapest.emplace(fill_in(state), state);
        continue;
      }
      remove(state);
      order.push_back(state);
    }
    if (usable_) substitute(order, values);
  }

 private:
  [[nodiscard]] static real roundings(std::size_t count) noexcept {
    return static_cast<real>(count + 4) * limits::epsilon();
  }

  [[nodiscard]] std::size_t fill_in(state_id state) const noexcept {
    return nodes_[state].live_sources * nodes_[state].edges.size();
  }

  void link(state_id from, state_id to) {
    nodes_[to].sources.push_back(from);
    ++nodes_[to].live_sources;
    ++edges_;
  }

  /// `value * factor`, noting an underflow.
  [[nodiscard]] real scaled(real value, real factor) noexcept {
    const real product = value * factor;
    usable_ = usable_ && (value == 0 || product >= limits::min() / limits::epsilon());
    return product;
  }

  void remove(state_id state) {
    node& here = nodes_[state];
    here.removed = true;
    real total = here.hit + here.miss;
    for (const edge& out : here.edges) total += out.weight;
    for (edge& out : here.edges) {
      out.weight = scaled(out.weight, 1 / total);
      --nodes_[out.to].live_sources;
    }
    here.hit = scaled(here.hit, 1 / total);
    here.miss = scaled(here.miss, 1 / total);
    for (const state_id source : here.sources) {
      if (!nodes_[source].removed) bypass(source, state);
    }
    // The rows that changed, and this one's share of the substitution.
    error_ += 2 * static_cast<real>(here.live_sources + 1) * roundings(here.edges.size());
  }

  /// Replaces the edge from `source` to `state` by edges to the successors of `state`. A self-loop is dropped.
  void bypass(state_id source, state_id state) {
    node& from = nodes_[source];
    const node& via = nodes_[state];
    const auto into = std::ranges::lower_bound(from.edges, state, {}, &edge::to);
    const real share = into->weight;
    from.edges.erase(into);
    from.hit += scaled(via.hit, share);
    from.miss += scaled(via.miss, share);
    merged_.clear();
    auto old = from.edges.begin();
    for (const edge& out : via.edges) {
      if (out.to == source) continue;
      while (old != from.edges.end() && old->to < out.to) merged_.push_back(*old++);
      const bool known = old != from.edges.end() && old->to == out.to;
      merged_.push_back({out.to, scaled(out.weight, share) + (known ? (old++)->weight : 0)});
      if (!known) link(source, out.to);
    }
    merged_.insert(merged_.end(), old, from.edges.end());
    from.edges.assign(merged_.begin(), merged_.end());
  }

  void substitute(const std::vector<state_id>& order, std::vector<bracket>& values) const {
    if (error_ > 0.1L) return;
    // Twice the first-order bound covers the higher orders and the conversion to double. Underflow here is absolute.
    const real slack = 2 * error_ + 2 * std::numeric_limits<double>::epsilon();
    const real underflow = static_cast<real>(edges_ + 1) * std::numeric_limits<double>::min();
    std::vector<real> solution(nodes_.size());
    for (std::size_t i = order.size(); i-- > 0;) {
      const node& here = nodes_[order[i]];
      real value = here.hit;
      for (const edge& out : here.edges) value += out.weight * solution[out.to];
      solution[order[i]] = value;
      values[order[i]] = {static_cast<double>(std::max<real>(0, value * (1 - slack) - underflow)),
                          static_cast<double>(std::min<real>(1, value * (1 + slack) + underflow))};
    }
  }

  std::vector<node> nodes_;
  std::vector<state_id> open_;
  std::vector<edge> merged_;
  std::size_t edges_ = 0;
  real error_ = 0;
  bool usable_ = true;
};

}  // namespace detail

/// A direct `checker`, whose accuracy does not depend on how long the chain takes to settle. Its time and memory grow
/// with the edges that elimination adds, up to cubic and quadratic in the states. Step bounds are simply stepped.
struct elimination {
  std::size_t max_edges = 8'000'000;  ///< At 36 bytes each. Past it, the brackets are those of the graph alone.

  [[nodiscard]] reachability_result check(const dtmc& chain, const reachability& property, budget time = {}) const {
    if (property.steps) return detail::reach_within(chain, property.target, *property.steps, time);
    const detail::reach_graph graph = detail::analyse_graph(chain, property.target);
    std::vector<bracket> values = detail::graph_brackets(graph);
    detail::state_eliminator{chain, graph}.solve(values, max_edges, time);
    return detail::with_initial(chain, std::move(values));
  }
};

}  // namespace rlverif
