#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/report/detail/axis.hpp>
#include <rlverif/report/detail/colours.hpp>
#include <rlverif/report/detail/markup.hpp>
#include <string>
#include <vector>

// What surrounds a plot's marks: the axes, the grid and a colour bar.
namespace rlverif::detail {

struct plot_size {
  double width = half_width;
  double height = 300;
};

[[nodiscard]] inline double widest_label(const axis_scale& scale) noexcept {
  double widest = 0;
  for (const axis_tick& tick : scale.ticks()) widest = std::max(widest, text_width(tick.label));
  return widest;
}

/// Lays a plot out, and maps its values to pixels.
struct plot_frame {
  plot_size size;
  axis_scale x, y;
  std::optional<axis_scale> colour;
  bool downwards = false;  ///< Categories read from the top.
  double label_room = std::min(widest_label(y), 0.35 * size.width);
  double left = 30 + label_room;
  double right = size.width - (colour ? 58 + widest_label(*colour) : std::clamp(widest_label(x) / 2, 10.0, 50.0));
  double top = 10;
  double bottom = size.height - 46;

  [[nodiscard]] double across(double value) const noexcept { return std::lerp(left, right, x.share(value)); }
  [[nodiscard]] double up(double value) const noexcept {
    return downwards ? std::lerp(top, bottom, y.share(value)) : std::lerp(bottom, top, y.share(value));
  }

  [[nodiscard]] markup grid() const {
    markup lines;
    for (const axis_tick& tick : x.ticks()) lines.add("M{:.1f} {:.1f}V{:.1f}", across(tick.value), top, bottom);
    for (const axis_tick& tick : y.ticks()) lines.add("M{:.1f} {:.1f}H{:.1f}", left, up(tick.value), right);
    return markup{}.add(R"(<path d="{}" stroke="#e7eaee"/>)", lines);
  }

  /// Hides what lies outside the axes, but not half of a line that runs along one.
  [[nodiscard]] markup clipped(const markup& marks) const {
    return markup{}.add(
        R"(<svg x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{3:.1f}" viewBox="{0:.1f} {1:.1f} {2:.1f} {3:.1f}">{4}</svg>)",
        left - 1, top - 1, right - left + 2, bottom - top + 2, marks);
  }

  [[nodiscard]] markup axes(const plot_axis& horizontal, const plot_axis& vertical) const {
    markup all;
    markup lines;
    lines.add("M{:.1f} {:.1f}V{:.1f}H{:.1f}", left, top, bottom, right);
    const double room = (right - left) / static_cast<double>(std::max<std::size_t>(x.ticks().size(), 1));
    double taken = -size.width;
    for (const auto& [value, whole] : x.ticks()) {
      lines.add("M{:.1f} {:.1f}v4", across(value), bottom);
      const std::string label = horizontal.categories.empty() ? whole : shortened(whole, std::max(room - 6, 50.0));
      const double half = text_width(label) / 2;
      const double centre = std::min(across(value), size.width - half);
      if (centre - half < taken + 4) continue;
      taken = centre + half;
      all.add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", centre, bottom + 19, label);
    }
    for (const auto& [value, label] : y.ticks()) {
      lines.add("M{:.1f} {:.1f}h-4", left, up(value));
      all.add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="end">{}</text>)", left - 7, up(value) + 4.5,
              shortened(label, label_room));
    }
    all.add(R"(<path d="{}" fill="none" stroke="#6b7684"/>)", lines);
    all.add(R"(<text class="name" x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", (left + right) / 2,
            size.height - 6, shortened(horizontal.name, right - left));
    return all.add("{}", upright_name(vertical.name, 13));
  }

  [[nodiscard]] markup colour_bar(const std::string& name) const {
    constexpr int steps = 48;
    markup bar;
    for (int i = 0; i < steps; ++i) {  // Each covers the rest of the one before, which leaves no seams.
      bar.add(R"(<rect x="{:.1f}" y="{:.1f}" width="14" height="{:.1f}" fill="{}" shape-rendering="crispEdges"/>)",
              right + 14, top, (bottom - top) * (steps - i) / steps, ramp_colour((i + 0.5) / steps));
    }
    for (const auto& [value, label] : colour->ticks()) {
      const double height = std::lerp(bottom, top, colour->share(value));
      bar.add(R"(<path d="M{:.1f} {:.1f}h4" stroke="#6b7684"/><text x="{:.1f}" y="{:.1f}">{}</text>)", right + 28,
              height, right + 35, height + 4.5, label);
    }
    return bar.add("{}", upright_name(name, size.width - 5));
  }

  [[nodiscard]] markup upright_name(const std::string& name, double place) const {
    return markup{}.add(
        R"svg(<text class="name" transform="translate({:.1f} {:.1f})rotate(-90)" text-anchor="middle">{}</text>)svg",
        place, (top + bottom) / 2, shortened(name, bottom + top));
  }
};

}  // namespace rlverif::detail
