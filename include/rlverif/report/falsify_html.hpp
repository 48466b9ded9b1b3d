#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/report/detail/html.hpp>
#include <rlverif/report/detail/plot.hpp>
#include <rlverif/report/falsify.hpp>
#include <string>
#include <vector>

namespace rlverif {
namespace detail {

inline constexpr std::size_t most_signal_plots = 12;

[[nodiscard]] inline std::vector<html_figure> channel_figures(const input_signal& input) {
  const input_space& space = input.space;
  std::vector<html_figure> figures;
  for (std::size_t channel = 0; channel < std::min(space.channels.size(), most_signal_plots); ++channel) {
    const auto& [name, lower, upper] = space.channels[channel];
    std::vector<double> times;
    std::vector<double> values;
    for (std::size_t k = 0; k <= space.segments; ++k) {
      times.push_back(space.start_of(k));
      values.push_back(input.segment(std::min(k, space.segments - 1))[channel]);
    }
    const double room = (upper - lower) / 20;
    plot drawing{name, {"Time", 0, space.duration}, {name, lower - room, upper + room}, {half_width, 200}};
    drawing.steps(times, values);
    figures.push_back({drawing.draw(), fmt::format("{}, which may be from {:g} to {:g}.", name, lower, upper)});
  }
  return figures;
}

/// The signals that the requirement names come first.
[[nodiscard]] inline std::vector<html_figure> signal_figures(const falsify_result& result, const trace& run) {
  std::vector<html_figure> figures;
  for (const bool named : {true, false}) {
    for (std::size_t signal = 0; signal < run.names().size() && figures.size() < most_signal_plots; ++signal) {
      const std::string& name = run.names()[signal];
      if ((result.requirement.find(name) != std::string::npos) != named) continue;
      plot drawing{name, {"Time"}, {name}, {half_width, 220}};
      drawing.line(run.times(), run.values(signal), series_style(named && result.falsified() ? 1 : 0));
      if (named && result.judged && result.judged->time)
        drawing.vertical_line(*result.judged->time, reference_style("the deciding time"));
      figures.push_back({drawing.draw(), name + (named ? ", which the requirement reads." : ".")});
    }
  }
  return figures;
}

[[nodiscard]] inline html_figure history_figure(const std::vector<double>& history) {
  std::vector<double> numbers;
  std::vector<double> least;
  for (const double robustness : history) {
    numbers.push_back(static_cast<double>(numbers.size() + 1));
    least.push_back(least.empty() ? robustness : std::min(least.back(), robustness));
  }
  plot drawing{"Robustness during the search",
               {.name = "Simulation", .unit = axis_unit::whole},
               {"Robustness"},
               {full_width, 260}};
  drawing.horizontal_line(0);
  if (history.size() <= 2000) drawing.points(numbers, history, {.label = "a run", .colour = colours::grey, .width = 1});
  drawing.steps(numbers, least, series_style(0, "the least so far"));
  return {drawing.draw(), "A run violates the requirement where its robustness is below 0."};
}

}  // namespace detail

/// A self-contained page with the verdict, and plots of the input, its run and the search.
[[nodiscard]] inline std::string to_html(const falsify_result& result, const provenance& made) {
  using namespace detail;
  const bool quiet = result.status == falsify_status::not_falsified;
  html_page page{"Falsification",
                 {falsify_sentence(result), falsify_result::rests_on, 0,
                  quiet ? verdict_tone::neutral : verdict_tone::bad, falsify_basis(result)}};
  page.paragraph("Requirement: " + result.requirement);
  page.section(input_title(result));
  page.table({.columns = {{"Input"}, {"Value"}}, .rows = input_words(result.input)});
  page.figure_pairs(channel_figures(result.input));
  if (result.run) {
    page.section("Its run");
    page.figure_pairs(signal_figures(result, *result.run));
  }
  if (!result.history.empty()) {
    page.section("The search");
    page.figures({history_figure(result.history)});
  }
  return page.finish(made);
}

}  // namespace rlverif
