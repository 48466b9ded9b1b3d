#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/core/version.hpp>
#include <rlverif/pipeline/analysis.hpp>
#include <rlverif/report/detail/json.hpp>
#include <string>
#include <vector>

namespace rlverif {
namespace detail {

[[nodiscard]] inline json json_of(const bracket& value) { return {{"lower", value.lower}, {"upper", value.upper}}; }

/// A missing path has no states and probability 0, so that the keys are always there.
template <int Dim>
[[nodiscard]] json json_of(const std::optional<counterexample<Dim>>& path, const std::vector<std::string>& features) {
  json result{{"states", json::array()},
              {"probability", path ? path->probability : 0.0},
              {"details", json::array()},
              {"closest_episode", nullptr},
              {"rests_on", to_string(counterexample<Dim>::rests_on)}};
  if (!path) return result;
  for (const auto& state : path->states) {
    json changes = json::array();
    for (const auto& [feature, from, to] : state.changes)
      changes.push_back({{"feature", features[feature]}, {"from", from}, {"to", to}});
    result["states"].push_back(state.name);
    result["details"].push_back({{"state", state.state},
                                 {"probability", state.probability},
                                 {"centre", std::vector<double>(state.centre.begin(), state.centre.end())},
                                 {"changes", changes}});
  }
  const closest_episode& closest = path->closest;
  result["closest_episode"] = {
      {"name", closest.name}, {"steps", closest.steps}, {"matched", closest.matched}, {"follows", closest.follows}};
  return result;
}

template <int Dim>
[[nodiscard]] json sweep_json(const analysis<Dim>& result) {
  json rows = json::array();
  for (const sweep_row& row : result.sweep) {
    rows.push_back({{"multiplier", row.multiplier},
                    {"states", row.states},
                    {"sse", row.sse},
                    {"p_fail", row.p_fail.middle()},
                    {"p_fail_bracket", json_of(row.p_fail)},
                    {"counterexample_length", row.counterexample_length}});
  }
  if (result.select == selection::largest) return rows;
  std::size_t row = 0;
  for (const auto& [weighted, penalised, fitted] : evaluate_objectives(result.sweep, result.weights)) {
    rows[row++]["objectives"] = {{"weighted", weighted}, {"penalised", penalised}, {"fitted", fitted}};
  }
  return rows;
}

}  // namespace detail

/// The analysis as one JSON object. docs/analyze.md lists the keys.
template <int Dim>
[[nodiscard]] std::string to_json(const analysis<Dim>& result) {
  using detail::json;
  using detail::json_of;
  const failure_model<Dim>& model = result.model;
  json bases = json::object();
  for (const auto& [label, clusters] : result.base_clusters) bases[label] = clusters;
  json endings = json::array();
  for (const auto& [label, end, episodes] : result.observed.endings)
    endings.push_back({{"label", label}, {"outcome", to_string(end)}, {"episodes", episodes}});
  json within = nullptr;
  if (model.horizon) {
    within = {{"steps", *model.horizon}, {"value", model.p_fail_within_horizon.middle()}};
    within.update(json_of(model.p_fail_within_horizon));
  }
  return detail::dump({
      {"episodes", result.observed.episodes},
      {"failures", result.observed.failures},
      {"cut_off", result.observed.cut_off},
      {"endings", endings},
      {"rows_after_failure", result.observed.rows_after_failure},
      {"failure_rate", json_of(result.observed.failure_rate)},
      {"failure_rate_with_cut_off", json_of(result.observed.failure_rate_with_cut_off)},
      {"model",
       {{"rests_on", to_string(failure_model<Dim>::rests_on)},
        {"multiplier", model.multiplier},
        {"states", model.chain.size()},
        {"transitions", model.chain.transitions()},
        {"start", result.start == start_from::uniform ? "uniform" : "recorded"},
        {"selection", to_string(result.select)}}},
      {"p_fail", model.p_fail.middle()},
      {"p_fail_bracket", json_of(model.p_fail)},
      {"p_fail_with_cut_off", json_of(bracket{model.p_fail.lower, model.p_fail_or_cut_off.upper})},
      {"p_fail_within", within},
      {"invariant_holds", model.invariant_holds},
      {"counterexample", json_of(model.likeliest, result.feature_names)},
      {"shortest_counterexample", json_of(model.shortest, result.feature_names)},
      {"features", result.feature_names},
      {"base_clusters", bases},
      {"sweep", detail::sweep_json(result)},
      {"complete", result.complete},
      {"warnings", result.warnings},
      {"version", version},
  });
}

}  // namespace rlverif
