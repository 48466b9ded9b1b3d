#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/markov/detail/graph.hpp>
#include <rlverif/markov/dtmc.hpp>
#include <vector>

namespace rlverif {

/// Two numbers between which a value lies.
struct bracket {
  double lower = 0;
  double upper = 1;

  [[nodiscard]] constexpr double width() const noexcept { return lower == upper ? 0 : upper - lower; }
  [[nodiscard]] constexpr double middle() const noexcept { return lower + width() / 2; }
};

/// The probability of reaching a set of states: PRISM's `P=? [ F target ]`, or `P=? [ F<=steps target ]`.
struct reachability {
  state_set target;
  std::optional<std::size_t> steps = std::nullopt;
};

struct reachability_result {
  bracket initial;  ///< From the initial distribution.
  std::vector<bracket> from_state;
  guarantee rests_on = guarantee::proved;  ///< The chain's own: the brackets are proved of it.
};

/// Computes probabilities in a chain.
///
/// Law: every bracket contains the exact probability, rounding included, however early the budget ends.
/// Models: `value_iteration`, `elimination`, `default_checker`, which combines them, and `component_checker`.
template <class C>
concept checker = requires(const C& method, const dtmc& chain, const reachability& property, budget time) {
  { method.check(chain, property, time) } -> std::same_as<reachability_result>;
};

/// Whether no path from an initial state ever enters `bad`: `A [ G !bad ]`. Decided on the graph, without arithmetic.
[[nodiscard]] inline bool never_reaches(const dtmc& chain, const state_set& bad) {
  const state_set possible = detail::analyse_graph(chain, bad).possible;
  return std::ranges::none_of(chain.initial(), [&](const weighted_state& start) { return possible[start.state]; });
}

}  // namespace rlverif
