#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/stats/binomial.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// How many episodes had one outcome with one label, on their first failure or else their last state.
struct ending_count {
  std::string label;
  outcome end = outcome::cut_off;
  std::size_t episodes = 0;
};

/// What the episodes themselves show. The intervals assume that episodes are independent, and nothing else.
struct observed_outcomes {
  static constexpr guarantee rests_on = guarantee::statistical;
  std::size_t episodes = 0;
  std::size_t failures = 0;
  std::size_t cut_off = 0;
  std::size_t rows_after_failure = 0;  ///< Rows that follow their episode's first failure, which no model uses.
  proportion failure_rate;             ///< Of failing before the recording stops.
  /// The same, with the upper end computed as if every cut-off episode had gone on to fail.
  proportion failure_rate_with_cut_off;
  std::vector<ending_count> endings;  ///< In order of appearance.
};

namespace detail {

template <int Dim>
[[nodiscard]] std::vector<std::string> labels_seen(const rollouts<Dim>& data) {
  std::vector<bool> occurs(data.labels().size());
  for (std::size_t row = 0; row < data.size(); ++row) occurs[data.label_of(row)] = true;
  std::vector<std::string> seen;
  for (std::size_t label = 0; label < occurs.size(); ++label) {
    if (occurs[label]) seen.push_back(data.labels().name(label));
  }
  return seen;
}

[[nodiscard]] inline std::string never_occurs(const std::vector<std::string>& seen) {
  return " never occurs; the labels seen are " + quote_all(seen);
}

/// Signs that the failure labels were misspelled, which would count failures as successes.
template <int Dim>
[[nodiscard]] std::vector<std::string> label_warnings(const rollouts<Dim>& data) {
  const label_set& labels = data.labels();
  const std::vector<std::string> seen = labels_seen(data);
  const auto occurs = [&](std::size_t label) { return std::ranges::count(seen, labels.name(label)) > 0; };
  std::vector<std::string> warnings;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    if (!labels.is_failure(label)) continue;
    if (!occurs(label)) warnings.push_back("the failure label " + quote(labels.name(label)) + never_occurs(seen));
    const std::string name = lower_case(labels.name(label));
    for (std::size_t other = 0; other < labels.size(); ++other) {
      if (labels.meaning(other) || name.size() < 3 || lower_case(labels.name(other)).find(name) == std::string::npos ||
          !occurs(other))
        continue;
      warnings.push_back("the label " + quote(labels.name(other)) +
                         " is not counted as a failure, although it resembles " + quote(labels.name(label)));
    }
  }
  return warnings;
}

}  // namespace detail

template <int Dim>
[[nodiscard]] observed_outcomes observe(const rollouts<Dim>& data, double confidence = 0.95) {
  bool defined = false;
  for (std::size_t label = 0; label < data.labels().size(); ++label)
    defined = defined || data.labels().is_failure(label);
  if (!defined)
    throw input_error{"no label is marked as a failure; call mark(\"crashed\", outcome::failed) or use failure_when"};

  observed_outcomes seen;
  seen.episodes = data.episodes().size();
  for (const episode& run : data.episodes()) {
    const outcome end = data.outcome_of(run);
    seen.failures += end == outcome::failed ? 1 : 0;
    seen.cut_off += end == outcome::cut_off ? 1 : 0;
    const std::size_t counted_end = data.counted_end(run);
    seen.rows_after_failure += run.first + run.size - counted_end;
    const std::string& label = data.labels().name(data.label_of(counted_end - 1));
    const auto same =
        std::ranges::find_if(seen.endings, [&](const auto& kind) { return kind.end == end && kind.label == label; });
    ++(same != seen.endings.end() ? *same : seen.endings.emplace_back(ending_count{label, end})).episodes;
  }
  seen.failure_rate = clopper_pearson(seen.failures, seen.episodes, confidence);
  seen.failure_rate_with_cut_off = seen.failure_rate;
  seen.failure_rate_with_cut_off.upper = clopper_pearson(seen.failures + seen.cut_off, seen.episodes, confidence).upper;
  return seen;
}

}  // namespace rlverif
