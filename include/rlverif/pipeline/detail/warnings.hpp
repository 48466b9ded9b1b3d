#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/pipeline/analysis.hpp>
#include <string>
#include <vector>

namespace rlverif::detail {

/// What a user should know before trusting an analysis.
template <int Dim>
[[nodiscard]] std::vector<std::string> warnings_for(const analysis<Dim>& result, const rollouts<Dim>& data,
                                                    const analysis_options& options) {
  const label_set& labels = data.labels();
  std::vector<bool> occurs(labels.size());
  for (std::size_t row = 0; row < data.size(); ++row) occurs[data.label_of(row)] = true;
  std::vector<std::string> seen;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    if (occurs[label]) seen.push_back(labels.name(label));
  }

  std::vector<std::string> warnings = data.warnings();
  const std::string absent = " never occurs; the labels seen are " + quote_all(seen);
  for (std::size_t label = 0; label < labels.size(); ++label) {
    if (!labels.is_failure(label)) continue;
    if (!occurs[label]) warnings.push_back("the failure label " + quote(labels.name(label)) + absent);
    const std::string name = lower_case(labels.name(label));
    for (std::size_t other = 0; other < labels.size(); ++other) {
      if (!occurs[other] || labels.meaning(other) || name.size() < 3 ||
          lower_case(labels.name(other)).find(name) == std::string::npos)
        continue;
      warnings.push_back("the label " + quote(labels.name(other)) +
                         " is not counted as a failure, although it resembles " + quote(labels.name(label)));
    }
  }
  for (const label_clusters& given : options.clusters) {
    const auto label = labels.find(given.label);
    if (!label || !occurs[*label])
      warnings.push_back("the label " + quote(given.label) + ", given a number of clusters," + absent);
  }
  if (!result.complete)
    warnings.emplace_back("time ran out: the sweep may lack rows, and the model may be coarser than asked");
  if (result.model.p_fail.width() > 1e-6)
    warnings.emplace_back("the checker stopped early, so the model's failure probability is known only as a range");
  return warnings;
}

}  // namespace rlverif::detail
