#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/report/detail/html.hpp>
#include <rlverif/report/detail/plot.hpp>
#include <rlverif/report/detail/robustness_words.hpp>
#include <rlverif/report/robustness_html.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

/// Each step is drawn on the side that claims less.
[[nodiscard]] inline markup robustness_curve(const robustness_result& result) {
  constexpr std::size_t steps = 400;
  const std::vector<double> certified = sorted_certified_radii(result);
  std::vector<double> refuted;
  for (const state_robustness& own : result.states) {
    if (own.refuted_radius) refuted.push_back(*own.refuted_radius);
  }
  std::ranges::sort(refuted);
  const auto nearly_last = [](const std::vector<double>& sorted) {
    return sorted.empty() ? 0 : sorted[sorted.size() * 49 / 50];
  };
  const double end = 1.1 * std::max({result.radius, nearly_last(certified), nearly_last(refuted)});
  std::vector<double> radii(steps + 1);
  std::vector<double> proved(steps + 1);
  std::vector<double> broken(steps + 1);
  for (std::size_t i = 0; i <= steps; ++i) {
    radii[i] = end * static_cast<double>(i) / steps;
    const auto first_proved = std::ranges::lower_bound(certified, radii[i] + end / steps);
    proved[i] = share_of(result, static_cast<std::size_t>(certified.end() - first_proved));
    broken[i] =
        share_of(result, static_cast<std::size_t>(std::ranges::upper_bound(refuted, radii[i]) - refuted.begin()));
  }
  const std::string unit{trim(radius_unit(result))};
  plot chart{"The shares of the states that are proved and refuted, over the radius",
             {unit.empty() ? "Radius" : "Radius of each input (" + unit + ')', 0, end},
             {"Share of the states", 0, 1, axis_unit::percent},
             {full_width, 340}};
  chart.steps(radii, proved, {.label = "proved", .colour = colours::blue});
  chart.steps(radii, broken, {.label = "refuted", .colour = colours::vermilion, .pattern = 1});
  chart.vertical_line(result.radius, reference_style("the radius that was asked about"));
  return chart.draw();
}

inline void add_sensor_section(html_page& page, const robustness_result& result, const states_subject& subject) {
  constexpr std::size_t most_rows = 12;
  page.section("The inputs that matter most");
  page.claim(
      "Each input was moved alone, to both ends of its error. Its part is of the worst change, to first order, "
      "averaged over the states.",
      sensor_influence::rests_on);
  html_table table{{{"Input"}, {"Error", true}, {"Part", true}, {"States that it changes alone", true}}};
  for (const sensor_influence& own : result.sensors) {
    if (table.rows.size() == most_rows) break;
    table.rows.push_back({name_of(subject.names.inputs, own.input, 'X'), significant_text(own.radius, 3),
                          percent(own.share), std::to_string(own.alone)});
  }
  page.table(table);
  if (result.sensors.size() > most_rows)
    page.paragraph(fmt::format("Not shown: {}.", counted(result.sensors.size() - most_rows, "more input")));
}

inline void add_change_section(html_page& page, const robustness_result& result, const states_subject& subject) {
  constexpr std::size_t most_rows = 64;
  if (result.changes.empty()) return;
  page.section("How far the actions move");
  page.claim("The worst change at any state lies between the one that was found and the bound.", guarantee::proved);
  html_table table{{{"Output"}, {"Tolerance", true}, {"Found", true}, {"At most", true}}};
  for (std::size_t i = 0; i < std::min({result.changes.size(), result.tolerance.size(), most_rows}); ++i) {
    table.rows.push_back({name_of(subject.names.outputs, i, 'Y'), shortest_text(result.tolerance[i]),
                          bound_text(result.changes[i].found, -1), bound_text(result.changes[i].bound, 1)});
  }
  page.table(table);
  if (result.changes.size() > most_rows)
    page.paragraph(fmt::format("Not shown: {}.", counted(result.changes.size() - most_rows, "more output")));
}

inline void add_weakest_section(html_page& page, const robustness_result& result, const states_subject& subject) {
  html_table table{{{"Row, from 0", true}, {"Proved up to", true}, {"Refuted at", true}}, {}, subject.states};
  for (const std::size_t i : weakest_states(result, 10)) {
    table.rows.push_back({std::to_string(subject.row_of(i)), bound_text(result.states[i].certified_radius, -1),
                          bound_text(result.states[i].refuted_radius.value_or(0), 1)});
  }
  if (table.rows.empty()) return;
  page.section("The weakest states");
  page.table(table);
}

}  // namespace detail

RLVERIF_ENGINE std::string to_html(const robustness_result& result, const states_subject& subject,
                                   const provenance& made) {
  using namespace detail;
  if (result.states.empty()) throw input_error{"a page about robustness needs at least one state"};
  const std::size_t refuted = result.count(verdict::violated);
  page_verdict said{
      fmt::format("At {} of {}, {}.", result.count(verdict::safe), counted(result.states.size(), "state"),
                  robustness_claim(result)),
      guarantee::proved, 0, result.safe() ? verdict_tone::good : verdict_tone::neutral,
      fmt::format("For every {} execution. Nothing is claimed of other states.", to_string(result.covers))};
  if (refuted > 0) said.tone = verdict_tone::bad;
  const std::string file = subject.policy.substr(subject.policy.rfind('/') + 1);
  html_page page{file.empty() ? "Robustness" : "Robustness of " + file, said};
  if (result.stopped_by != stop_reason::none) page.warnings({robustness_shortfall(result)});
  const std::vector<double> radii = sorted_certified_radii(result);
  page.key_figures({{"Proved", percent(result.proved_share(), -1), counted(result.count(verdict::safe), "state")},
                    {"Refuted", percent(share_of(result, refuted)), counted(refuted, "state") + ", replayed"},
                    {"Open", percent(share_of(result, open_states(result))), counted(open_states(result), "state")},
                    {"Median certified radius", bound_text(radii[radii.size() / 2], -1),
                     "the least is " + bound_text(radii.front(), -1)}});
  page.section("Over the radius");
  page.figures({{robustness_curve(result),
                 "At each radius, the states that are neither proved nor refuted may be either. Branch and bound runs "
                 "only at the radius that was asked about, so the curves may step there."}});
  add_change_section(page, result, subject);
  add_sensor_section(page, result, subject);
  add_weakest_section(page, result, subject);
  return page.finish(made);
}

}  // namespace rlverif
