#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/ops/relaxation.hpp>

// Lines below and above a curve that is convex or concave between known points.
//
// A slope is chosen by a heuristic, and then the least of f(z) - slope z is bounded from below on each part. On a
// concave part it lies at an end. On a convex part any mixture of two tangents is below the curve, so we take the
// mixture that has the slope. All this is plain double arithmetic, and each offset is lowered by a bound on its error.
namespace rlverif::detail {

struct curve_point {
  double z = 0;
  double value = 0;
  double slope = 0;  ///< At a kink, that of the part that was asked for.
};

/// Where a curve is convex. Part i ends at `bends[i]`.
struct curvature {
  std::array<double, 2> bends{infinity, infinity};
  std::array<bool, 3> convex{};

  /// Values and slopes are computed to within `curve_error` of their size, and also of this times z, or of this.
  double scale = 0;

  /// What a slope may be off by besides. It covers a bend that is known only to within d, which costs |f'''| d^2.
  double doubt = 0;

  [[nodiscard]] constexpr std::size_t part_at(double z) const noexcept {
    return (z < bends[0] ? 0U : 1U) + (z < bends[1] ? 0U : 1U);
  }
};

/// 512 roundings: far more than a short formula of the C library's functions and the few operations here make.
inline constexpr double curve_error = 0x1p-44;

/// A curve without its type, so that the search for lines is compiled once.
struct any_curve {
  const void* shape = nullptr;
  curve_point (*point)(const void* shape, double z, std::size_t part) = nullptr;
  curvature form;
};

/// The lines below a curve on an interval or, with a `sign` of -1, below its negative.
class curve_lines {
 public:
  /// The ends of each part that the interval meets, and the interval's middle.
  struct outline {
    std::array<std::array<curve_point, 2>, 3> ends{};
    std::size_t first = 0;
    std::size_t last = 0;
    curve_point middle{};
  };

  [[nodiscard]] static outline outline_of(const any_curve& curve, interval z) noexcept {
    const auto& [bends, convex, scale, doubt] = curve.form;
    outline found{.first = curve.form.part_at(z.lower)};
    for (found.last = found.first;; ++found.last) {
      const std::size_t part = found.last;
      const bool ends_here = part == bends.size() || z.upper <= bends[part];
      found.ends[part] = {curve.point(curve.shape, part == found.first ? z.lower : bends[part - 1], part),
                          curve.point(curve.shape, ends_here ? z.upper : bends[part], part)};
      if (ends_here) break;
    }
    found.middle = curve.point(curve.shape, z.middle(), std::min(curve.form.part_at(z.middle()), found.last));
    return found;
  }

  curve_lines(const any_curve& curve, const outline& known, interval z, double sign) noexcept
      : curve_{&curve}, known_{&known}, z_{z}, sign_{sign} {}

  /// First the line that is highest at the middle, which leaves the least area. They are given the curve's own sign.
  [[nodiscard]] std::array<linear_bound, 2> operator()() noexcept {
    const curve_point from = signed_point(known_->ends[known_->first][0]);
    const curve_point to = signed_point(known_->ends[known_->last][1]);
    const double across = to.z > from.z ? rise(from, to) : 0;
    if (known_->first == known_->last) {
      if (is_convex(known_->first)) {
        return {tangent(signed_point(known_->middle)), tangent(std::abs(from.slope) < std::abs(to.slope) ? from : to)};
      }
      const linear_bound chord = line(across, std::min(through(from, across), through(to, across)));
      return {chord, chord};
    }
    gather();
    refine(across);
    for (int round = 0; round < refinements; ++round) refine(slope_of_hull());
    const double best = slope_of_hull();
    return {line(best, least(best)), line(across, least(across))};
  }

 private:
  static constexpr int refinements = 3;
  static constexpr std::size_t most_points = 3 + 1 + refinements;

  /// In ascending order.
  struct part_points {
    std::array<curve_point, most_points> at{};
    std::size_t count = 0;
  };

  [[nodiscard]] bool is_convex(std::size_t part) const noexcept { return curve_->form.convex[part] == (sign_ > 0); }
  [[nodiscard]] curve_point signed_point(curve_point p) const noexcept {
    return {p.z, sign_ * p.value, sign_ * p.slope};
  }
  [[nodiscard]] linear_bound line(double slope, double offset) const noexcept {
    return {sign_ * slope, sign_ * offset};
  }
  [[nodiscard]] static double rise(const curve_point& a, const curve_point& b) noexcept {
    return (b.value - a.value) / (b.z - a.z);
  }

  /// At most the offset of the line of this slope through the point.
  [[nodiscard]] double through(const curve_point& p, double slope) const noexcept {
    const double size = std::abs(p.value) + (std::abs(slope) + curve_->form.scale) * z_.magnitude();
    return p.value - slope * p.z - (curve_error * size + curve_->form.doubt * z_.width() + 0x1p-1000);
  }

  [[nodiscard]] linear_bound tangent(const curve_point& p) const noexcept {
    return line(p.slope, through(p, p.slope) - slope_error(p.slope));
  }

  /// What an error in a slope of this size can do over the interval.
  [[nodiscard]] double slope_error(double slope) const noexcept {
    return curve_error * (std::abs(slope) + curve_->form.scale) * 2 * z_.magnitude();
  }

  void gather() noexcept {
    const curve_point middle = signed_point(known_->middle);
    for (std::size_t part = known_->first; part <= known_->last; ++part) {
      auto& [at, count] = parts_[part];
      const auto& [from, to] = known_->ends[part];
      at[count++] = signed_point(from);
      if (from.z < middle.z && middle.z < to.z) at[count++] = middle;
      at[count++] = signed_point(to);
    }
  }

  /// The first point of a convex part that is steeper than `slope`; `count` if there is none.
  [[nodiscard]] static std::size_t first_steeper(const part_points& points, double slope) noexcept {
    std::size_t i = 0;
    while (i < points.count && points.at[i].slope <= slope) ++i;
    return i;
  }

  /// Adds a point to each convex part near where it has this slope: where the tangents on either side meet, moved
  /// halfway to where a parabola would have the slope. The former suits a flat tail, and the latter a short arc.
  void refine(double slope) noexcept {
    for (std::size_t part = known_->first; part <= known_->last; ++part) {
      auto& [at, count] = parts_[part];
      const std::size_t i = first_steeper(parts_[part], slope);
      if (!is_convex(part) || i == 0 || i == count) continue;
      const curve_point a = at[i - 1];
      const curve_point b = at[i];
      const double z = a.z + (b.z - a.z) * (b.slope - rise(a, b) + slope - a.slope) / (2 * (b.slope - a.slope));
      if (!(a.z < z) || !(z < b.z)) continue;
      for (std::size_t k = count++; k > i; --k) at[k] = at[k - 1];
      at[i] = signed_point(curve_->point(curve_->shape, z, part));
    }
  }

  /// Of the points on one side of the middle, the one that a line from `pivot` touches from below.
  [[nodiscard]] curve_point touched(const curve_point& pivot, double side) const noexcept {
    curve_point best = signed_point(side < 0 ? known_->ends[known_->first][0] : known_->ends[known_->last][1]);
    double lowest = side * rise(pivot, best);
    for (std::size_t part = known_->first; part <= known_->last; ++part) {
      for (std::size_t i = 0; i < parts_[part].count; ++i) {
        const curve_point& p = parts_[part].at[i];
        if (side * (p.z - known_->middle.z) <= 0 || !(side * rise(pivot, p) < lowest)) continue;
        best = p;
        lowest = side * rise(pivot, p);
      }
    }
    return best;
  }

  /// The slope of the points' lower convex hull at the middle.
  [[nodiscard]] double slope_of_hull() const noexcept {
    const curve_point middle = signed_point(known_->middle);
    const curve_point left = touched(middle, -1);
    curve_point right = touched(middle, 1);
    if (rise(left, middle) <= rise(middle, right))
      return std::clamp(middle.slope, rise(left, middle), rise(middle, right));
    right = touched(touched(right, -1), 1);
    return rise(touched(right, -1), right);
  }

  /// At most the least of f(z) - slope z; NaN if that cannot be told.
  [[nodiscard]] double least(double slope) const noexcept {
    double offset = infinity;
    const auto lower_to = [&](double other) { offset = rlverif::min(offset, other); };
    for (std::size_t part = known_->first; part <= known_->last; ++part) {
      const auto& [at, count] = parts_[part];
      const std::size_t i = first_steeper(parts_[part], slope);
      if (!is_convex(part) || i == 0 || i == count) {
        lower_to(through(at[0], slope) - slope_error(slope));
        lower_to(through(at[count - 1], slope) - slope_error(slope));
        continue;
      }
      const curve_point& a = at[i - 1];
      const curve_point& b = at[i];
      const double share = (slope - a.slope) / (b.slope - a.slope);
      lower_to((1 - share) * through(a, a.slope) + share * through(b, b.slope) -
               slope_error(std::abs(a.slope) + std::abs(b.slope)));
    }
    return offset;
  }

  const any_curve* curve_;
  const outline* known_;
  interval z_;
  double sign_;
  std::array<part_points, 3> parts_{};
};

/// A line that cannot be found, as where a slope is infinite, has an offset that is not finite.
[[nodiscard]] inline relaxation relax_curve(const any_curve& curve, interval z) noexcept {
  const curve_lines::outline known = curve_lines::outline_of(curve, z);
  return {curve_lines{curve, known, z, 1}(), curve_lines{curve, known, z, -1}()};
}

/// The slope is monotone on each part, so its ends decide.
[[nodiscard]] inline interval slopes_of_curve(const any_curve& curve, interval z) noexcept {
  const curve_lines::outline known = curve_lines::outline_of(curve, z);
  interval slopes = known.middle.slope;
  for (std::size_t part = known.first; part <= known.last; ++part) {
    for (const curve_point& end : known.ends[part]) {
      if (!std::isfinite(end.slope)) return interval::whole();
      slopes = hull(slopes, end.slope);
    }
  }
  return slopes + plus_or_minus(curve_error * (slopes.magnitude() + curve.form.scale) + curve.form.doubt + 0x1p-1000);
}

}  // namespace rlverif::detail
