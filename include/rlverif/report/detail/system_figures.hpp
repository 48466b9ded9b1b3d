#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <rlverif/report/detail/plot.hpp>
#include <rlverif/report/detail/system_words.hpp>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Draws a system's signals: proved sets, simulated runs, and one run that stands out.
struct system_figures {
  const described_system* system;
  std::vector<trace> runs;
  const reach::result* proof = nullptr;
  const system_run* special = nullptr;
  std::string special_name{};

  /// The signals that a requirement reads come first.
  void add_to(html_page& page) const {
    constexpr std::size_t most_plots = 12;
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    };
    for (const named_requirement& each : system->requirements) std::ranges::for_each(each.formula.signals(), add);
    for (const system_quantity& each : system->variables) add(each.name);
    std::ranges::for_each(system->controls, add);
    std::vector<std::string> moving = names;
    std::erase_if(moving,
                  [this](const std::string& name) { return name == "t" || !axis_of(name) || stands_still(name); });
    page.section(proof != nullptr ? "Reachable states" : "Runs");
    if (moving.size() > 1) page.figures({in_plane(moving[0], moving[1])});
    std::vector<html_figure> figures(std::min(names.size(), most_plots));
    for (std::size_t i = 0; i < figures.size(); ++i) figures[i] = over_time(names[i]);
    page.figure_pairs(figures);
    if (names.size() > most_plots)
      page.paragraph(fmt::format("Of {} signals, {} are drawn.", names.size(), most_plots));
  }

 private:
  static inline const plot_style sets_style{.label = "reachable (proved)", .colour = colours::blue, .opacity = 0.35};

  [[nodiscard]] std::optional<std::size_t> axis_of(const std::string& name) const {
    const std::vector<std::string>& state = system->plant().feature_names;
    const auto found = std::ranges::find(state, name);
    return found == state.end() ? std::nullopt : std::optional{static_cast<std::size_t>(found - state.begin())};
  }

  /// As a parameter does, in every run.
  [[nodiscard]] bool stands_still(const std::string& name) const {
    return !runs.empty() && std::ranges::all_of(runs, [&](const trace& run) {
      const std::span<const double> values = run.values(axis_named(run.names(), name));
      return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
    });
  }

  [[nodiscard]] std::span<const box<>> boxes() const {
    if (proof == nullptr) return {};
    return proof->tubes.empty() ? proof->sets : proof->tubes;
  }

  /// At most some hundred samples, evenly spread, with the last.
  [[nodiscard]] static std::vector<double> thinned(std::span<const double> values, bool whole) {
    constexpr std::size_t most = 400;
    const std::size_t stride = whole ? 1 : values.size() / most + 1;
    std::vector<double> kept;
    for (std::size_t k = 0; k + 1 < values.size(); k += stride) kept.push_back(values[k]);
    if (!values.empty()) kept.push_back(values.back());
    return kept;
  }

  /// `across` is a signal, or empty for the time.
  void draw_runs(plot& drawing, const std::string& across, const std::string& up) const {
    const auto draw = [&](const trace& run, const plot_style& style, bool whole) {
      const auto column = [&](const std::string& name) {
        return thinned(name.empty() ? run.times() : run.values(axis_named(run.names(), name)), whole);
      };
      if (across.empty() && !axis_of(up)) return drawing.steps(column(across), column(up), style);
      drawing.line(column(across), column(up), style);
    };
    for (const trace& run : runs)
      draw(run, {.label = "simulated (sampled)", .colour = colours::black, .width = 0.6, .opacity = 0.45}, false);
    if (special != nullptr)
      draw(special->signals, {.label = special_name, .colour = colours::vermilion, .width = 2.5}, true);
  }

  /// The numbers that a requirement compares the signal, or its absolute value, with.
  [[nodiscard]] std::set<double> limits_of(const std::string& name) const {
    using stl::detail::op;
    std::set<double> limits;
    for (const named_requirement& each : system->requirements) {
      const std::span<const stl::detail::step> steps = each.formula.steps();
      for (std::size_t at = 0; at < steps.size(); ++at) {
        if (!stl::detail::is_atom(steps[at].code) || steps[at - 1].code != op::constant) continue;
        const stl::detail::step& first = steps[at + 1 - steps[at].size];
        const bool absolute = steps[at].size == 4 && steps[at - 2].code == op::abs;
        if (first.name != name || (steps[at].size != 3 && !absolute)) continue;
        limits.insert({steps[at - 1].value, absolute ? -steps[at - 1].value : steps[at - 1].value});
      }
    }
    return limits;
  }

  [[nodiscard]] html_figure over_time(const std::string& name) const {
    const plot_axis time =
        counts_steps(*system) ? plot_axis{.name = "Step", .unit = axis_unit::whole} : plot_axis{.name = "Time"};
    plot drawing{name, time, {.name = name}, {half_width, 240}};
    if (const std::optional<std::size_t> axis = axis_of(name)) {
      for (std::size_t k = 0; const box<>& each : boxes()) {
        const interval when =
            (static_cast<double>(k++) + (proof->tubes.empty() ? plus_or_minus(0.35) : interval{0, 1})) *
            system->step_time();
        drawing.rectangle(when.lower, when.upper, each[*axis].lower, each[*axis].upper, sets_style);
      }
    }
    for (const double limit : limits_of(name))
      drawing.horizontal_line(limit, {"in a requirement", colours::orange, 1, 1.5});
    draw_runs(drawing, {}, name);
    return {drawing.draw(), name + " over time."};
  }

  [[nodiscard]] html_figure in_plane(const std::string& across, const std::string& up) const {
    plot drawing{up + " against " + across, {.name = across}, {.name = up}, {full_width, 420}};
    const std::size_t i = axis_of(across).value();
    const std::size_t j = axis_of(up).value();
    for (const box<>& each : boxes())
      drawing.rectangle(each[i].lower, each[i].upper, each[j].lower, each[j].upper, sets_style);
    draw_runs(drawing, across, up);
    return {drawing.draw(),
            up + " against " + across +
                (boxes().empty() ? "." : ". Each box encloses many finer sets, so it may touch what they avoid.")};
  }
};

}  // namespace rlverif::detail
