#pragma once

#include <cmath>
#include <cstddef>
#include <rlverif/markov/estimator.hpp>
#include <rlverif/markov/model.hpp>
#include <rlverif/stats/binomial.hpp>
#include <vector>

namespace rlverif {

/// An interval chain that contains the true chain with the given confidence, if the states are Markov and a state that
/// was never left is absorbing. The starts are taken as they were counted.
///
/// How often a state is visited depends on the data, so each interval is Robbins' (1970) confidence sequence, which
/// holds at every count at once. The error is split over all pairs of states, so successors never seen get [0, u].
struct interval_estimator {
  static constexpr std::size_t max_states = 4096;  ///< The chain is dense.

  double confidence = 0.95;

  [[nodiscard]] markov_model estimate(const transition_counts& counts) const {
    detail::check_confidence(confidence);
    if (counts.size() > max_states)
      throw input_error{"an interval chain is estimated over at most 4096 states, but there are " +
                        std::to_string(counts.size())};
    const markov_model point{frequency_estimator::estimate(counts)};
    markov_model model;
    model.rests_on = guarantee::statistical;
    model.confidence = confidence;
    model.initial = point.initial;
    model.initial_probability = point.initial_probability;
    const long double log_error =
        std::log((1.0L - confidence) / static_cast<long double>(counts.size() * counts.size()));
    std::vector<bounded_state> row;
    for (state_id from = 0; from < counts.size(); ++from) {
      std::size_t visits = 0;
      for (const counted_state& next : counts.successors(from)) visits += next.count;
      row.assign(visits == 0 ? 1 : counts.size(),
                 visits == 0 ? bounded_state{from, 1, 1} : bounds(0, 0, visits, log_error));
      for (state_id to = 0; visits > 0 && to < counts.size(); ++to) row[to].state = to;
      for (const auto [to, count] : counts.successors(from)) row[to] = bounds(to, count, visits, log_error);
      model.add_interval_choice(row);
      model.end_state();
    }
    return model;
  }

 private:
  /// The p with (n + 1) C(n, k) p^k (1 - p)^(n - k) above the error.
  [[nodiscard]] static bounded_state bounds(state_id to, std::size_t count, std::size_t visits, long double log_error) {
    const auto hits = static_cast<long double>(count);
    const auto misses = static_cast<long double>(visits - count);
    const long double scale =
        detail::log_factorial(hits + misses + 1) - detail::log_factorial(hits) - detail::log_factorial(misses);
    const auto plausible = [&](long double p) {
      return scale + hits * std::log(p) + misses * std::log1p(-p) > log_error;
    };
    const auto share = static_cast<double>(hits / (hits + misses));
    return {to, detail::edge_of(share, 0, plausible), detail::edge_of(share, 1, plausible)};
  }
};

}  // namespace rlverif
