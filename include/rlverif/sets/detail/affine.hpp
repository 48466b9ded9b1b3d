#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <rlverif/sets/detail/affine_form.hpp>
#include <rlverif/sets/detail/derivatives.hpp>

// Affine forms with their nonlinear functions.
namespace rlverif::detail {

/// By Taylor's theorem at the middle of the range, to the second or the third derivative, whichever leaves less.
template <class Derive>
affine affine::bent(const Derive& derive) const {
  const derivatives all = derive(range_);
  if (factors_.empty() || !all.value.finite()) return affine{all.value, space_};
  const double middle = range_.middle();
  const derivatives at = derive(interval{middle});
  if (!at.slope.finite() || !all.curvature.finite()) return banded(0, all.value, all.value);
  const interval step = range_ - middle;
  const interval squared = square(interval{step.magnitude()});

  // On [-r, r], t^3 is within r^3 / 4 of 3 r^2 t / 4.
  const interval cubic = all.third / 6;
  const interval beyond = (cubic - cubic.middle() + plus_or_minus(0.25) * cubic.middle()) * squared * step.magnitude();
  const interval plain = all.curvature * square(step) * 0.5;
  const affine bow = squared_around(middle);
  const interval half = at.curvature * 0.5;
  const bool third_order = cubic.finite() && beyond.width() + half.magnitude() * bow.offset_.width() <= plain.width();

  const interval lean = third_order ? at.slope + 0.75 * squared * cubic.middle() : at.slope;
  const double slope = lean.middle();
  const interval offsets = at.value - interval{slope} * middle + (lean - slope) * step;
  if (!third_order) return banded(slope, offsets + plain, all.value);
  if (bow.factors_.empty()) return banded(slope, offsets + beyond + half * bow.range_, all.value);
  affine result = scaled(slope) + bow.scaled(affine{half}) + affine{offsets + beyond};
  if (result.offset_.width() >= all.value.width()) return banded(0, all.value, all.value);
  result.confine(all.value);
  result.name_error();
  return result;
}

inline affine operator/(const affine& a, const affine& b) {
  if (b.range_.contains(0)) throw lost_bounds{"a divisor may be zero"};
  const interval quotient = a.range_ / b.range_;
  if (a.factors_.empty() && b.factors_.empty()) return affine{quotient, a.space_or(b)};
  affine result = a * (b.factors_.empty() ? affine{1 / b.range_, b.space_} : b.bent(derivatives_of_reciprocal));
  result.confine(quotient);
  return result;
}

inline affine affine::power(interval exponent) const {
  if (same_ends(exponent, 0) || same_ends(exponent, 1)) return exponent.lower == 0 ? 1 : *this;
  if (same_ends(exponent, 2)) return bent(derivatives_of_square);
  return bent([=](interval z) { return derivatives_of_power(z, exponent); });
}

inline affine affine::angle(const affine& y, const affine& x) {
  const interval image = rlverif::atan2(y.range_, x.range_);
  const double height = rlverif::abs(y.range_).lower;
  if (height == 0 && x.range_.lower <= 0) return affine{image, y.space_or(x)};
  // The divisor is the one that is further from 0.
  const double width = rlverif::abs(x.range_).lower;
  const interval half_turn = y.range_.lower > 0 ? pi_range : -pi_range;
  affine result = height >= width ? affine{half_turn * 0.5} - atan(x / y)
                                  : atan(y / x) + affine{x.range_.lower > 0 ? interval{0} : half_turn};
  result.confine(image);
  return result;
}

/// b + relu(a - b), with the band along the chord.
inline affine affine::larger(const affine& a, const affine& b) {
  const affine excess = a - b;
  const auto [low, high] = excess.range_;
  if (low >= 0 || high <= 0) return low >= 0 ? a : b;
  const double slope = std::clamp(high / (high - low), 0.0, 1.0);
  const interval gap{0, std::max(((1 - interval{slope}) * high).upper, multiply_up(slope, -low))};
  affine result = b + excess.banded(slope, gap, {0, high});
  result.confine(rlverif::max(a.range_, b.range_));
  return result;
}

/// One jump is a fork, where that is allowed. More are a band.
inline affine affine::rounded_down() const {
  const interval image = rlverif::floor(range_on_path());
  if (image.lower == image.upper) return affine{image, space_};
  if (image.width() > 1 || image.magnitude() > 0x1p52 || factors_.empty() || !space_->may_fork())
    return banded(1, {-1, 0}, image);
  return affine{interval{*this >= image.upper ? image.upper : image.lower}, space_};
}

inline affine affine::remainder(const affine& x, const affine& divisor) {
  const interval image = rlverif::fmod(x.range_, divisor.range_);
  if (!image.finite() || (x.factors_.empty() && divisor.factors_.empty())) return affine{image, x.space_or(divisor)};
  const affine size = abs(divisor);
  const affine turns = x / size;
  affine result = x - (floor(max(turns, 0)) - floor(max(-turns, 0))) * size;
  if (!intersection(image, result.range_).empty()) result.confine(image);  // Otherwise nothing takes this path.
  return result;
}

/// A fork where that is allowed, and otherwise a form that holds both.
inline affine affine::chosen(const affine& margin, const affine& above, const affine& otherwise) {
  const interval sign = margin.range_on_path();
  if (sign.lower > 0 || sign.upper <= 0) return sign.lower > 0 ? above : otherwise;
  if (margin.space_ != nullptr && margin.space_->may_fork()) return margin > 0 ? above : otherwise;
  const interval gap = plus_or_minus((above - otherwise).range_.magnitude()) * 0.5;
  affine either = (above + otherwise) * 0.5 + affine{gap, margin.space_};
  either.confine(hull(above.range_, otherwise.range_));
  return either;
}

}  // namespace rlverif::detail
