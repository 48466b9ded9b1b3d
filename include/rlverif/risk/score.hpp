#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/risk/risk_model.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// An episode's rows before any label shows its outcome.
struct episode_risk {
  std::string name;
  double peak = 0;  ///< The highest risk. 1 if it fails in its first row.
  std::size_t peak_step = 0;
  std::optional<std::size_t> alarm_step{};  ///< Where the model's alarm first sounds.
  std::size_t far_rows = 0;
};

struct risk_scores {
  static constexpr guarantee rests_on = guarantee::learned_model;
  std::vector<double> risk;  ///< For each row, as is the next.
  std::vector<bool> far_from_data;
  std::vector<episode_risk> episodes;
  std::optional<double> alarm_threshold;
  std::vector<std::string> warnings;
};

namespace detail {

/// Where each wanted feature is among the given ones. Names match without regard to case, and in any order.
[[nodiscard]] inline std::vector<Eigen::Index> match_features(const std::vector<std::string>& wanted,
                                                              const std::vector<std::string>& given) {
  std::vector<Eigen::Index> places;
  std::vector<std::string> missing;
  for (const std::string& name : wanted) {
    auto found = std::ranges::find(given, name);
    if (found == given.end())
      found = std::ranges::find_if(given, [&](const std::string& other) { return equal_ignoring_case(name, other); });
    if (found == given.end()) missing.push_back(name);
    places.push_back(found - given.begin());
  }
  if (missing.empty()) return places;
  throw input_error{"the episodes lack the features " + quote_all(missing) + "; they have " + quote_all(given)};
}

}  // namespace detail

/// The risk of each row, from that row and those before it in its episode.
///
/// Features are found by name. The risk is 1 from a failure on, and 0 at a label that only ever ended episodes well.
template <int Dim>
[[nodiscard]] risk_scores score_risk(const risk_model& model, const rollouts<Dim>& data) {
  const std::vector<Eigen::Index> places = detail::match_features(model.features(), data.feature_names());
  std::vector<std::optional<outcome>> shown(data.labels().size());
  for (const detail::end_kind& kind : model.parts().chain.ends) {
    if (const auto label = data.labels().find(kind.label); label && kind.decisive) shown[*label] = kind.end;
  }
  risk_scores scores{.risk = std::vector<double>(data.size()),
                     .far_from_data = std::vector<bool>(data.size()),
                     .episodes = {},
                     .alarm_threshold = model.alarm_threshold,
                     .warnings = data.warnings()};
  std::vector<double> x(places.size());
  for (const episode& run : data.episodes()) {
    bool failed = false;
    episode_risk& summary = scores.episodes.emplace_back(episode_risk{run.name});
    for (std::size_t step = 0, row = run.first; step < run.size; ++step, ++row) {
      const label_set::id label = data.label_of(row);
      failed = failed || data.labels().is_failure(label) || shown[label] == outcome::failed;
      scores.risk[row] = failed ? 1 : 0;
      if (failed && step == 0) summary.peak = 1;
      if (failed || shown[label]) continue;
      for (std::size_t k = 0; k < x.size(); ++k) x[k] = data.states()[row][places[k]];
      scores.risk[row] = model.risk(x, step);
      scores.far_from_data[row] = model.far_from_data(x, step);
      summary.far_rows += scores.far_from_data[row] ? 1U : 0U;
      if (!summary.alarm_step && scores.risk[row] > model.alarm_threshold.value_or(1)) summary.alarm_step = step;
      if (scores.risk[row] <= summary.peak) continue;
      summary.peak = scores.risk[row];
      summary.peak_step = step;
    }
  }
  if (const auto far = static_cast<std::size_t>(std::ranges::count(scores.far_from_data, true));
      20 * far > data.size()) {
    scores.warnings.push_back(std::to_string(far) + " of " + std::to_string(data.size()) +
                              " rows are far from any recorded state; are the policy, environment and units the same?");
  }
  return scores;
}

}  // namespace rlverif
