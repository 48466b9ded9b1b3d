#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <rlverif/report/detail/plot_frame.hpp>
#include <rlverif/report/detail/thinning.hpp>
#include <span>
#include <vector>

// How each kind of mark in a plot becomes SVG.
namespace rlverif::detail {

struct plot_mark {
  enum class form : std::uint8_t {
    line,
    points,
    ranges,    ///< Capped segments, each between two points in a row.
    band,      ///< The lower edge, then the upper.
    polygons,  ///< With a NaN between one and the next.
  };
  form is;
  plot_style style;
  std::vector<double> x{}, y{};

  void add(double across, double up) {
    x.push_back(across);
    y.push_back(up);
  }
};

/// Equal cells over a rectangle of a plot with linear axes.
struct heat_grid {
  double left = 0, right = 1, bottom = 0, top = 1;
  std::size_t columns = 1;
  std::vector<double> values{};  ///< Row by row from the bottom. A NaN leaves its cell empty.
  plot_axis colour{};            ///< The colour bar.
};

[[nodiscard]] inline std::vector<pixel> pixels_of(const plot_mark& mark, const plot_frame& frame, std::size_t first,
                                                  std::size_t end) {
  std::vector<pixel> all;
  for (std::size_t i = first, piece = 0; i < end; ++i) {
    if (std::isnan(mark.x[i]) || std::isnan(mark.y[i])) {
      ++piece;
    } else {
      all.push_back({frame.across(mark.x[i]), frame.up(mark.y[i]), piece});
    }
  }
  return all;
}

[[nodiscard]] inline markup path_through(std::span<const pixel> points, bool closed) {
  markup path;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool starts = i == 0 || points[i].piece != points[i - 1].piece;
    path.add("{}{:.1f} {:.1f}", starts ? "M" : " ", points[i].x, points[i].y);
    if (closed && (i + 1 == points.size() || points[i].piece != points[i + 1].piece)) path.add("z");
  }
  return path;
}

/// A disc, a square, a triangle or a diamond.
[[nodiscard]] inline markup point_path(pixel at, const plot_style& style) {
  const double r = 1.5 + style.width;
  markup path;
  path.add("M{:.1f} {:.1f}", at.x, at.y);
  switch (style.pattern % 4) {
    case 0: return path.add("m-{0:g} 0a{0:g} {0:g} 0 0 1 {1:g} 0a{0:g} {0:g} 0 0 1 -{1:g} 0", r, 2 * r);
    case 1: return path.add("m-{0:g} -{0:g}h{1:g}v{1:g}h-{1:g}z", r - 0.5, 2 * r - 1);
    case 2: return path.add("m0 -{0:g}l{0:g} {1:g}h-{2:g}z", r + 1, 2 * r + 1, 2 * r + 2);
    default: return path.add("m0 -{0:g}l{0:g} {0:g} -{0:g} {0:g} -{0:g} -{0:g}z", r + 1);
  }
}

[[nodiscard]] inline markup range_path(pixel from, pixel to, bool upright) {
  if (upright) return markup{}.add("M{0:.1f} {1:.1f}m-4 0h8m-4 0V{2:.1f}m-4 0h8", from.x, from.y, to.y);
  return markup{}.add("M{0:.1f} {1:.1f}m0 -4v8m0 -4H{2:.1f}m0 -4v8", from.x, from.y, to.x);
}

[[nodiscard]] inline markup painted(const markup& path, plot_mark::form is, const plot_style& style) {
  if (path.empty()) return {};
  markup all;
  all.add(R"(<path d="{}" opacity="{:g}" )", path, style.opacity * (is == plot_mark::form::band ? 0.22 : 1));
  if (is == plot_mark::form::polygons)  // The hairline closes the seams between neighbours.
    return all.add(R"(fill="{0}" stroke="{0}" stroke-width=".5" stroke-linejoin="round"/>)", style.colour);
  if (is == plot_mark::form::points || is == plot_mark::form::band) return all.add(R"(fill="{}"/>)", style.colour);
  return all.add(R"(fill="none" stroke="{}" stroke-width="{:g}" stroke-dasharray="{}" stroke-linejoin="round"/>)",
                 style.colour, style.width, dashes(is == plot_mark::form::line ? style.pattern : 0));
}

[[nodiscard]] inline markup band_path(const plot_mark& mark, const plot_frame& frame) {
  const std::size_t half = mark.x.size() / 2;
  const std::vector<pixel> lower = thinned_line(pixels_of(mark, frame, 0, half), 1200);
  const std::vector<pixel> upper = thinned_line(pixels_of(mark, frame, half, 2 * half), 1200);
  std::vector<pixel> around;
  for (std::size_t i = 0; i < lower.size(); ++i) {
    around.push_back(lower[i]);
    if (i + 1 < lower.size() && lower[i + 1].piece == lower[i].piece) continue;
    const auto back = std::ranges::equal_range(upper, lower[i].piece, {}, &pixel::piece);
    std::ranges::reverse_copy(back, std::back_inserter(around));
  }
  return path_through(around, true);
}

[[nodiscard]] inline markup drawn(const plot_mark& mark, const plot_frame& frame) {
  if (mark.is == plot_mark::form::band) return painted(band_path(mark, frame), mark.is, mark.style);
  std::vector<pixel> points = pixels_of(mark, frame, 0, mark.x.size());
  markup path;
  if (mark.is == plot_mark::form::line) {
    path = path_through(thinned_line(points, mark.style.opacity < 0.5 ? 180 : 2400), false);
  } else if (mark.is == plot_mark::form::polygons) {
    path = path_through(points, true);
  } else if (mark.is == plot_mark::form::ranges) {
    for (std::size_t i = 0; i + 1 < points.size(); i += 2)
      path.add("{}", range_path(points[i], points[i + 1], points[i].y != points[i + 1].y));
  } else {
    std::erase_if(points, [&](const pixel& at) {
      return at.x < frame.left - 1 || at.x > frame.right + 1 || at.y < frame.top - 1 || at.y > frame.bottom + 1;
    });
    for (const pixel& at : thinned_points(points, 2000)) path.add("{}", point_path(at, mark.style));
  }
  return painted(path, mark.is, mark.style);
}

/// The mark as a legend shows it, in 26 by 12 pixels.
[[nodiscard]] inline markup swatch(const plot_mark& mark) {
  plot_style style = mark.style;
  markup path;
  if (mark.is == plot_mark::form::line) {
    style.opacity = std::max(style.opacity, 0.5);
    path.add("M0 6h26");
  } else if (mark.is == plot_mark::form::points) {
    path = point_path({13, 6}, style);
  } else if (mark.is == plot_mark::form::ranges) {
    path = range_path({2, 6}, {24, 6}, false);
  } else {
    path.add("M4 1h20v10h-20z");
  }
  return painted(path, mark.is, style);
}

/// One path for each of 64 shades.
[[nodiscard]] inline markup drawn(const heat_grid& grid, const plot_frame& frame) {
  std::array<markup, 64> shades;
  const std::size_t rows = grid.columns == 0 ? 0 : grid.values.size() / grid.columns;
  const auto part = [](std::size_t i, std::size_t of) { return static_cast<double>(i) / static_cast<double>(of); };
  const auto x = [&](std::size_t i) { return frame.across(std::lerp(grid.left, grid.right, part(i, grid.columns))); };
  const auto y = [&](std::size_t i) { return frame.up(std::lerp(grid.bottom, grid.top, part(i, rows))); };
  for (std::size_t i = 0; i < rows * grid.columns; ++i) {
    if (std::isnan(grid.values[i])) continue;
    const double share = std::clamp(frame.colour->share(grid.values[i]), 0.0, 1.0);
    const std::size_t row = i / grid.columns;
    const std::size_t column = i % grid.columns;
    shades[static_cast<std::size_t>(std::lround(share * 63))].add("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z",
                                                                  x(column), y(row), x(column + 1), y(row + 1));
  }
  markup all;
  for (std::size_t i = 0; i < shades.size(); ++i) {
    const std::string colour = ramp_colour(part(i, 63));
    all.add("{}", painted(shades[i], plot_mark::form::polygons, {.colour = colour}));
  }
  return all;
}

}  // namespace rlverif::detail
