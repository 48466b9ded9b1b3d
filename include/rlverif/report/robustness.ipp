#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/robustness_words.hpp>
#include <rlverif/report/members/states.hpp>
#include <rlverif/report/robustness.hpp>
#include <rlverif/report/verify.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

RLVERIF_ENGINE std::string to_text(const robustness_result& result, const states_subject& subject) {
  using namespace detail;
  constexpr std::size_t most_listed = 5;
  if (result.states.empty()) return "There are no states.\n";
  const std::size_t refuted = result.count(verdict::violated);
  std::string text =
      fmt::format("At {} of {} ({}), {} (proved, for every {} execution).\n", result.count(verdict::safe),
                  counted(result.states.size(), "state"), percent(result.proved_share(), -1), robustness_claim(result),
                  to_string(result.covers));
  text += fmt::format("Refuted by a replayed input: {} ({}). Open: {}.\n", refuted, percent(share_of(result, refuted)),
                      open_states(result));
  const std::vector<double> radii = sorted_certified_radii(result);
  text += fmt::format("Certified radius (proved): at least {} at every state, and {}{} at half of them.\n",
                      bound_text(radii.front(), -1), bound_text(radii[radii.size() / 2], -1), radius_unit(result));
  if (!result.changes.empty()) {
    const action_change worst = worst_change(result);
    text += fmt::format("Worst change of an action: at most {} (proved), and {} was found.\n",
                        bound_text(worst.bound, 1), bound_text(worst.found, -1));
  }
  std::vector<std::string> items;
  for (const std::size_t i : weakest_states(result, most_listed)) {
    if (result.states[i].answer != verdict::violated) continue;
    items.push_back(
        fmt::format("{} at {}", subject.row_of(i), bound_text(result.states[i].refuted_radius.value_or(0), 1)));
  }
  if (!items.empty())
    text +=
        fmt::format("Weakest rows, counted from 0, and the radius that refutes each: {}.\n", fmt::join(items, ", "));
  items.clear();
  for (const sensor_influence& own : result.sensors) {
    if (items.size() < most_listed && own.share > 0)
      items.push_back(name_of(subject.names.inputs, own.input, 'X') + ' ' + percent(own.share));
  }
  if (!items.empty())
    text += fmt::format("Inputs with the greatest part in the change (sampled): {}.\n", fmt::join(items, ", "));
  const std::string shortfall = robustness_shortfall(result);
  return shortfall.empty() ? text : text + shortfall + '\n';
}

RLVERIF_ENGINE std::string to_json(const robustness_result& result, const states_subject& subject) {
  using namespace detail;
  json all{{"rests_on", to_string(state_robustness::rests_on)},
           {"proved", result.count(verdict::safe)},
           {"refuted", result.count(verdict::violated)},
           {"open", open_states(result)},
           {"proved_share", result.proved_share()},
           {"refuted_share", share_of(result, result.count(verdict::violated))}};
  if (!result.changes.empty()) all["change"] = json_of(worst_change(result));
  all.update(members_json<"states">(result));
  for (std::size_t i = 0; i < result.sensors.size(); ++i)
    all["sensors"][i]["name"] = name_of(subject.names.inputs, result.sensors[i].input, 'X');
  json states = json::array();
  for (const state_robustness& own : result.states) {
    json row{{"row", subject.row_of(states.size())}, {"result", to_vnnlib(own.answer)}};
    row.update(members_json<"answer", "counterexample", "rests_on">(own));
    if (!own.change) row.erase("change");
    if (own.counterexample) row.update(json_of(*own.counterexample));
    states.push_back(std::move(row));
  }
  all["states"] = std::move(states);
  return dump(all);
}

}  // namespace rlverif
