#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/report/detail/plot_marks.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// A chart in SVG, with a legend below it. Marks are copied, and drawn in the order of the calls, with points on top.
/// A NaN is left out and breaks a line, an infinity runs off the edge, and of lists of unequal length the shortest
/// counts.
class plot {
 public:
  using values = std::span<const double>;

  /// The title is for screen readers; others read the caption.
  plot(std::string title, plot_axis x, plot_axis y, plot_size size = {})
      : title_{std::move(title)}, x_{std::move(x)}, y_{std::move(y)}, size_{size} {}

  void line(values x, values y, const plot_style& style = {}) { append(start(form::line, style), x, y); }
  void points(values x, values y, const plot_style& style = {}) { append(start(form::points, style), x, y); }

  /// Each value holds until the next x.
  void steps(values x, values y, const plot_style& style = {}) {
    plot_mark& mark = start(form::line, style);
    for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
      if (i > 0 && y[i] != y[i - 1]) mark.add(x[i], y[i - 1]);
      mark.add(x[i], y[i]);
    }
  }

  void error_bars(values x, values lower, values upper, const plot_style& style = {}) {
    plot_mark& mark = start(form::ranges, style);
    for (std::size_t i = 0; i < std::min({x.size(), lower.size(), upper.size()}); ++i) {
      if (std::isnan(x[i]) || std::isnan(lower[i]) || std::isnan(upper[i]) || lower[i] == upper[i]) continue;
      mark.add(x[i], lower[i]);
      mark.add(x[i], upper[i]);
    }
  }

  void horizontal_error_bars(values y, values lower, values upper, const plot_style& style = {}) {
    error_bars(y, lower, upper, style);
    std::swap(marks_.back().x, marks_.back().y);
  }

  /// A pale fill between two curves.
  void band(values x, values lower, values upper, const plot_style& style = {}) {
    plot_mark& mark = start(form::band, style);
    const std::size_t count = std::min({x.size(), lower.size(), upper.size()});
    for (const values edge : {lower, upper}) {
      for (std::size_t i = 0; i < count; ++i)
        mark.add(x[i], std::isnan(lower[i]) || std::isnan(upper[i]) ? gap : edge[i]);
    }
  }

  void horizontal_line(double y, const plot_style& style = reference_style()) {
    line(std::array{-far, far}, std::array{y, y}, style);
  }
  void vertical_line(double x, const plot_style& style = reference_style()) {
    line(std::array{x, x}, std::array{-far, far}, style);
  }

  void rectangle(double left, double right, double bottom, double top, const plot_style& style = {}) {
    if (left == right || bottom == top) return;
    polygon(std::array{left, right, right, left}, std::array{bottom, bottom, top, top}, style);
  }

  /// Those in a row with one style are filled as their union, if their corners run the same way round.
  void polygon(values x, values y, const plot_style& style = {}) {
    const auto missing = [](double value) { return std::isnan(value); };
    if (std::ranges::any_of(x, missing) || std::ranges::any_of(y, missing)) return;
    const auto continues = [&](const plot_mark& last) {
      return last.is == form::polygons && last.style.label == style.label && last.style.colour == style.colour &&
             last.style.opacity == style.opacity;
    };
    plot_mark& mark = !marks_.empty() && continues(marks_.back()) ? marks_.back() : start(form::polygons, style);
    append(mark, x, y);
    mark.add(gap, gap);
  }

  /// Under every other mark. A plot has at most one, and axes without ends of their own take the grid's.
  void heat_map(heat_grid grid) {
    x_.lower = x_.lower.value_or(grid.left);
    x_.upper = x_.upper.value_or(grid.right);
    y_.lower = y_.lower.value_or(grid.bottom);
    y_.upper = y_.upper.value_or(grid.top);
    heat_ = std::move(grid);
  }

  [[nodiscard]] markup draw() const {
    const plot_frame frame = laid_out();
    markup inside = heat_ ? drawn(*heat_, frame) : markup{};
    markup on_top;
    for (const plot_mark& mark : marks_) (mark.is == form::points ? on_top : inside).add("{}\n", drawn(mark, frame));
    markup all = heat_ ? frame.colour_bar(heat_->colour.name) : frame.grid();
    all.add("{}{}{}", frame.axes(x_, y_), frame.clipped(inside), on_top);
    return svg_image(title_, size_.width, size_.height, all).add("{}", legend());
  }

 private:
  using form = plot_mark::form;
  static constexpr double gap = std::numeric_limits<double>::quiet_NaN();
  static constexpr double far = std::numeric_limits<double>::infinity();

  plot_mark& start(form is, const plot_style& style) { return marks_.emplace_back(plot_mark{is, style}); }

  static void append(plot_mark& mark, values x, values y) {
    for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) mark.add(x[i], y[i]);
  }

  [[nodiscard]] plot_frame laid_out() const {
    data_extent across;
    data_extent up;
    for (const plot_mark& mark : marks_) {
      across.include(mark.x, x_.log);
      up.include(mark.y, y_.log);
    }
    const double rows = (size_.height - 56) / 48;
    std::optional<axis_scale> colour;
    if (heat_) {
      data_extent shades;
      shades.include(heat_->values, heat_->colour.log);
      colour.emplace(heat_->colour, shades, rows);
    }
    return {size_, {x_, across, size_.width / 85}, {y_, up, rows}, colour, !y_.categories.empty()};
  }

  /// Marks that share a label share an entry, such as a line and its band.
  [[nodiscard]] markup legend() const {
    struct entry {
      std::string label;
      markup picture{};
      std::vector<form> shown{};
    };
    std::vector<entry> entries;
    for (const plot_mark& mark : marks_) {
      if (mark.style.label.empty()) continue;
      auto found = std::ranges::find(entries, mark.style.label, &entry::label);
      if (found == entries.end()) found = entries.insert(found, entry{mark.style.label});
      if (std::ranges::find(found->shown, mark.is) != found->shown.end()) continue;
      found->shown.push_back(mark.is);
      found->picture.add("{}", swatch(mark));
    }
    markup items;
    for (const entry& next : entries)
      items.add(R"(<li><svg width="26" height="12" aria-hidden="true">{}</svg>{}</li>)", next.picture, next.label);
    return items.empty() ? items : markup{}.add(R"(<ul class="legend">{}</ul>)", items);
  }

  std::string title_;
  plot_axis x_, y_;
  plot_size size_;
  std::vector<plot_mark> marks_;
  std::optional<heat_grid> heat_;
};

}  // namespace rlverif::detail
