#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <rlverif/core/error.hpp>
#include <rlverif/markov/dtmc.hpp>
#include <rlverif/risk/detail/course_table.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// A chain that passes through phases of an episode in order.
///
/// State `phase * bands + band` is under way, and the states of `ends` follow those. A row is a lagged transition: it
/// says where an episode is at the start of the next phase, or how it has ended by then. A phase of L steps takes its
/// row with probability 1 / L at each step, so a step of the chain is a step of the episode.
struct phase_chain {
  std::size_t bands = 1;
  std::vector<std::size_t> first_steps{0};  ///< Of each phase, ascending from 0.
  double last_length = 1;                   ///< The mean number of steps in the last phase, which has no bound.
  std::vector<end_kind> ends;
  std::vector<std::vector<weighted_state>> rows;
  std::vector<weighted_state> initial;

  [[nodiscard]] std::size_t phases() const noexcept { return first_steps.size(); }
  [[nodiscard]] std::size_t under_way() const noexcept { return phases() * bands; }
  [[nodiscard]] std::size_t size() const noexcept { return under_way() + ends.size(); }
  [[nodiscard]] bool fails(std::size_t state) const noexcept {
    return state >= under_way() && ends[state - under_way()].end == outcome::failed;
  }

  [[nodiscard]] double length(std::size_t phase) const noexcept {
    return phase + 1 < phases() ? static_cast<double>(first_steps[phase + 1] - first_steps[phase]) : last_length;
  }

  [[nodiscard]] std::size_t phase_of(std::size_t step) const noexcept {
    if (step < phases() && first_steps[step] == step) return step;
    return static_cast<std::size_t>(std::ranges::upper_bound(first_steps, step) - first_steps.begin()) - 1;
  }

  /// Throws unless it is such a chain.
  void check() {
    if (bands == 0 || first_steps.empty() || first_steps[0] != 0 || rows.size() != under_way() || !(last_length >= 1) ||
        !std::isfinite(last_length) ||
        std::ranges::adjacent_find(first_steps, std::greater_equal{}) != first_steps.end())
      throw input_error{"the chain's phases do not match its states"};
    const auto check_row = [&](std::vector<weighted_state>& row, std::size_t phase, const auto& name) {
      tidy_distribution(row, size(), name);
      for (const weighted_state& next : row) {
        if (next.state < under_way() && next.state / bands != phase) throw input_error{name() + " skips a phase"};
      }
    };
    check_row(initial, 0, [] { return std::string{"the initial distribution"}; });
    for (std::size_t state = 0; state < rows.size(); ++state)
      check_row(rows[state], state / bands + 1, [&] { return "the row of state " + std::to_string(state); });
  }

  /// Each state's probability of reaching a failure. No phase comes back, so one pass from the end finds it.
  [[nodiscard]] std::vector<double> risks() const {
    std::vector<double> risk(size());
    for (std::size_t state = size(); state-- > 0;)
      risk[state] = state < under_way() ? mean(rows[state], risk) : static_cast<double>(fails(state));
    return risk;
  }

  [[nodiscard]] static double mean(std::span<const weighted_state> row, std::span<const double> values) noexcept {
    double sum = 0;
    for (const auto [state, probability] : row) sum += probability * values[state];
    return std::min(sum, 1.0);
  }

  /// P(fail within t steps) for t = 0 .. horizon. The bands of a phase all leave it alike, so phases are enough.
  [[nodiscard]] std::vector<double> curve(std::size_t horizon) const {
    std::vector<double> visits(size());

    std::vector<double> fail(phases());
    double failed = 0;
    for (const auto [state, probability] : initial) (fails(state) ? failed : visits[state]) += probability;
    for (std::size_t state = 0; state < under_way(); ++state) {
      for (const auto [next, probability] : rows[state])
        (fails(next) ? fail[state / bands] : visits[next]) += visits[state] * probability;
    }
    std::vector<double> curve{failed};
    std::vector<double> inside(phases() + 1);  // Of the episodes that reach each phase, the share now in it.
    inside[0] = 1;
    for (std::size_t low = 0, high = 0; curve.size() <= horizon; curve.push_back(std::min(failed, 1.0))) {
      for (std::size_t phase = high + 1; phase-- > low;) {
        const double leaving = inside[phase] / length(phase);
        inside[phase] -= leaving;
        inside[phase + 1] += leaving;
        failed += leaving * fail[phase];
      }
      if (high + 1 < phases() && inside[high + 1] > 1e-20) ++high;
      while (low <= high && low < phases() && inside[low] < 1e-20) ++low;
    }
    return curve;
  }

  /// The same chain with its waiting written out.
  [[nodiscard]] dtmc stepwise() const {
    std::vector<chain_transition> steps;
    for (state_id from = 0; from < size(); ++from) {
      const double leave = from < under_way() ? 1 / length(from / bands) : 0;
      if (leave < 1) steps.push_back({from, from, 1 - leave});
      if (from >= under_way()) continue;
      for (const auto [to, probability] : rows[from]) steps.push_back({from, to, leave * probability});
    }
    dtmc chain{size(), steps, initial};
    chain.rests_on = guarantee::learned_model;
    return chain;
  }
};

}  // namespace rlverif::detail
