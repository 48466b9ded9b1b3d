#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <set>
#include <span>
#include <utility>
#include <vector>

// Fewer points that look the same, so that a page stays small.
namespace rlverif::detail {

struct pixel {
  double x = 0, y = 0;
  std::size_t piece = 0;  ///< A line is broken where this changes.
};

/// Appends a stretch's ends and its extremes in both directions, in their order.
inline void keep_extremes(std::span<const pixel> stretch, std::vector<pixel>& kept) {
  const auto [left, right] = std::ranges::minmax_element(stretch, {}, &pixel::x);
  const auto [top, bottom] = std::ranges::minmax_element(stretch, {}, &pixel::y);
  for (const auto& place : std::set{stretch.begin(), left, right, top, bottom, stretch.end() - 1})
    kept.push_back(*place);
}

/// At most `most` points of a line, or six, with its ends and its extremes among them. Stretches within one column of
/// pixels are reduced first, which cannot be seen.
[[nodiscard]] inline std::vector<pixel> thinned_line(std::span<const pixel> line, std::size_t most) {
  if (line.size() <= most) return {line.begin(), line.end()};
  std::vector<pixel> columns;
  for (std::size_t first = 0, end = 1; end <= line.size(); ++end) {
    if (end < line.size() && std::floor(line[end].x) == std::floor(line[first].x)) continue;
    keep_extremes(line.subspan(first, end - first), columns);
    first = end;
  }
  if (columns.size() <= most) return columns;
  std::vector<pixel> kept;
  const std::size_t stretches = std::max<std::size_t>(most / 6, 1);
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::size_t first = i * columns.size() / stretches;
    keep_extremes(std::span{columns}.subspan(first, (i + 1) * columns.size() / stretches - first), kept);
  }
  return kept;
}

/// One point for each cell of the finest grid that leaves at most `most`, so outliers stay.
[[nodiscard]] inline std::vector<pixel> thinned_points(std::vector<pixel> points, std::size_t most) {
  for (double cell = 1; points.size() > std::max<std::size_t>(most, 4); cell *= 1.5) {
    std::set<std::pair<double, double>> taken;
    std::erase_if(points, [&](const pixel& next) {
      return !taken.emplace(std::floor(next.x / cell), std::floor(next.y / cell)).second;
    });
  }
  return points;
}

}  // namespace rlverif::detail
