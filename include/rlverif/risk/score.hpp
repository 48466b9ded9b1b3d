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

/// A number and a flag for each row of some rollouts.
struct risk_scores {
  static constexpr guarantee rests_on = guarantee::learned_model;
  std::vector<double> risk;
  std::vector<bool> far_from_data;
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
  risk_scores scores{.risk = std::vector<double>(data.size()), .far_from_data = std::vector<bool>(data.size())};
  std::vector<double> x(places.size());
  for (const episode& run : data.episodes()) {
    bool failed = false;
    for (std::size_t step = 0, row = run.first; step < run.size; ++step, ++row) {
      const label_set::id label = data.label_of(row);
      failed = failed || data.labels().is_failure(label) || shown[label] == outcome::failed;
      scores.risk[row] = failed ? 1 : 0;
      if (failed || shown[label]) continue;
      for (std::size_t k = 0; k < x.size(); ++k) x[k] = data.states()[row][places[k]];
      scores.risk[row] = model.risk(x, step);
      scores.far_from_data[row] = model.far_from_data(x, step);
    }
  }
  return scores;
}

}  // namespace rlverif
