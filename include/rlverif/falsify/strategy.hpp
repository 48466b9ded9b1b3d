#pragma once

#include <cstddef>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/sets/interval.hpp>
#include <rlverif/sim/input_signal.hpp>

namespace rlverif {

/// What a strategy learns from one simulation. Lower is nearer to a violation.
struct search_score {
  double robustness = 0;  ///< In space.
  double guide = 0;       ///< The robustness that was chosen to guide the search.
};

/// What a strategy may ask of a search. The real one has another type, so take it as a template parameter.
struct search_outline {
  [[nodiscard]] const input_space& space() const;
  /// Simulates the input whose numbers are these shares, from 0 to 1, of their ranges. A repeat costs nothing.
  search_score evaluate(const vec<dynamic>& shares);
  /// The least and most robustness that a run can have if it begins as the last one did, for so many segments.
  [[nodiscard]] interval prefix_robustness(std::size_t segments) const;
  /// Whether a violation was found, the simulator failed or the budget is spent. `evaluate` then simulates no more.
  [[nodiscard]] bool done() const;
  [[nodiscard]] std::size_t simulations() const;
  [[nodiscard]] std::size_t simulations_left() const;
};

namespace detail {

template <class Strategy>
concept prefers_averaged = Strategy::prefers_averaged;

}  // namespace detail

/// Chooses the inputs to simulate.
///
/// Law: `run(search, random)` returns once `search.done()`, and draws only from `random`. If it returns sooner, it is
/// started again. `search_outline` lists what a search offers. The search does the counting and the judging, so
/// no strategy can cause a wrong result. Optional: `prefers_averaged` makes that robustness its default guide.
/// Models: `portfolio_search`, `uniform_search`, `corner_search`, `hill_climbing`, `staged_tree_search`,
/// `las_vegas_search`, `coverage_search`.
template <class S>
concept search_strategy =
    requires(const S& strategy, search_outline& search, random_stream& random) { strategy.run(search, random); };

}  // namespace rlverif
