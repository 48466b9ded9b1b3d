#pragma once

#include <concepts>
#include <limits>
#include <rlverif/sets/functions.hpp>
#include <rlverif/sets/interval.hpp>
#include <rlverif/ssmt/truth.hpp>

namespace rlverif::ssmt {

/// A real number in a formula, known to within an interval. Its comparisons give a `truth`.
///
/// A NaN, an overflow, a divisor that may be zero or an argument that may leave a function's domain makes it undefined.
/// So is all that is computed from it, even `0 * x` or `tanh(x)`, and comparing it gives unknown. A plain `interval`
/// would forget that.
class real {
 public:
  real() = default;
  real(double point) noexcept : real{interval{point}} {}  // NOLINT(*-explicit-*): a number is one

  /// Some number in `range`: what is proved holds whichever it is. It is undefined unless the range is finite.
  explicit real(interval range) noexcept
      : real{range, range.finite(), range.lower == range.upper ? 0 : detail::all_variables} {}

  /// The whole line if it is undefined.
  [[nodiscard]] interval range() const noexcept { return range_; }
  [[nodiscard]] bool defined() const noexcept { return defined_; }

  friend real operator-(const real& a) noexcept { return from(-a.range_, a, a); }
  friend real operator+(const real& a, const real& b) noexcept { return from(a.range_ + b.range_, a, b); }
  friend real operator-(const real& a, const real& b) noexcept { return from(a.range_ - b.range_, a, b); }
  friend real operator*(const real& a, const real& b) noexcept { return from(a.range_ * b.range_, a, b); }
  friend real operator/(const real& a, const real& b) noexcept {
    return from(a.range_ / b.range_, a, b, !b.range_.contains(0));
  }
  real& operator+=(const real& other) noexcept { return *this = *this + other; }
  real& operator-=(const real& other) noexcept { return *this = *this - other; }
  real& operator*=(const real& other) noexcept { return *this = *this * other; }
  real& operator/=(const real& other) noexcept { return *this = *this / other; }

  friend real abs(const real& a) noexcept { return from(rlverif::abs(a.range_), a, a); }
  friend real square(const real& a) noexcept { return from(rlverif::square(a.range_), a, a); }
  friend real pow(const real& a, std::integral auto exponent) noexcept {
    return from(rlverif::pow(a.range_, exponent), a, a, exponent >= 0 || !a.range_.contains(0));
  }
  friend real sqrt(const real& a) noexcept { return from(rlverif::sqrt(a.range_), a, a, a.range_.lower >= 0); }
  friend real exp(const real& a) noexcept { return from(rlverif::exp(a.range_), a, a); }
  friend real log(const real& a) noexcept { return from(rlverif::log(a.range_), a, a, a.range_.lower > 0); }
  friend real tanh(const real& a) noexcept { return from(rlverif::tanh(a.range_), a, a); }
  friend real sin(const real& a) noexcept { return from(rlverif::sin(a.range_), a, a); }
  friend real cos(const real& a) noexcept { return from(rlverif::cos(a.range_), a, a); }
  friend real tan(const real& a) noexcept { return from(rlverif::tan(a.range_), a, a, a.range_.finite()); }
  friend real asin(const real& a) noexcept { return from(rlverif::asin(a.range_), a, a, a.range_.magnitude() <= 1); }
  friend real acos(const real& a) noexcept { return from(rlverif::acos(a.range_), a, a, a.range_.magnitude() <= 1); }
  friend real atan(const real& a) noexcept { return from(rlverif::atan(a.range_), a, a); }
  friend real floor(const real& a) noexcept { return from(rlverif::floor(a.range_), a, a); }
  friend real atan2(const real& y, const real& x) noexcept { return from(rlverif::atan2(y.range_, x.range_), y, x); }
  friend real hypot(const real& a, const real& b) noexcept { return from(rlverif::hypot(a.range_, b.range_), a, b); }
  friend real fmod(const real& a, const real& b) noexcept {
    return from(rlverif::fmod(a.range_, b.range_), a, b, !b.range_.contains(0));
  }
  friend real pow(const real& a, const real& exponent) noexcept {
    const interval base = a.range_;
    const interval n = exponent.range_;
    const bool in_domain = rlverif::detail::is_whole(n) ? n.lower >= 0 || !base.contains(0)
                                                        : base.lower > 0 || (base.lower == 0 && n.lower > 0);
    return from(rlverif::pow(base, n), a, exponent, in_domain);
  }
  /// A branch that is surely not taken may be undefined.
  friend real if_positive(const real& margin, const real& above, const real& otherwise) noexcept {
    if (margin.range_.lower > 0 || margin.range_.upper <= 0) return margin.range_.lower > 0 ? above : otherwise;
    return {hull(above.range_, otherwise.range_), margin.defined_ && above.defined_ && otherwise.defined_,
            margin.sources_ | above.sources_ | otherwise.sources_};
  }
  // By value: with two references, `std::min` would be as good a match.
  friend real min(real a, real b) noexcept { return from(rlverif::min(a.range_, b.range_), a, b); }
  friend real max(real a, real b) noexcept { return from(rlverif::max(a.range_, b.range_), a, b); }

  friend truth operator<=(const real& a, const real& b) noexcept {
    const bool both = a.defined_ && b.defined_;
    return detail::access::make<truth>(both && a.range_.upper <= b.range_.lower,
                                       both && a.range_.lower > b.range_.upper, a.sources_ | b.sources_);
  }
  friend truth operator>=(const real& a, const real& b) noexcept { return b <= a; }
  friend truth operator<(const real& a, const real& b) noexcept { return !(b <= a); }
  friend truth operator>(const real& a, const real& b) noexcept { return !(a <= b); }
  friend truth operator==(const real& a, const real& b) noexcept { return a <= b && b <= a; }
  friend truth operator!=(const real& a, const real& b) noexcept { return !(a == b); }

 private:
  friend detail::access;

  /// Here a defined number may have an unbounded range, as a normal variable does.
  real(interval range, bool is_defined, detail::variable_set variables) noexcept
      : range_{range}, sources_{variables}, defined_{is_defined && range.lower <= range.upper} {
    if (!defined_) range_ = interval::whole();
  }

  /// An infinite end that comes from finite operands is an overflow.
  static real from(interval range, const real& a, const real& b, bool in_domain = true) noexcept {
    const bool overflow = !range.finite() && a.range_.finite() && b.range_.finite();
    return {range, a.defined_ && b.defined_ && in_domain && !overflow, a.sources_ | b.sources_};
  }

  interval range_;
  detail::variable_set sources_ = 0;
  bool defined_ = true;
};

namespace detail {

/// One of the two, and `reasons` are the variables that leave open which.
[[nodiscard]] inline real either(const real& a, const real& b, variable_set reasons = 0) noexcept {
  return access::make<real>(hull(a.range(), b.range()), a.defined() && b.defined(),
                            reasons | access::sources(a) | access::sources(b));
}

}  // namespace detail

/// `condition ? a : b`, which may be either while the condition is unknown.
[[nodiscard]] inline real if_else(truth condition, const real& a, const real& b) noexcept {
  if (!condition.unknown()) return condition.holds() ? a : b;
  return detail::either(a, b, detail::access::sources(condition));
}

}  // namespace rlverif::ssmt

// As for `interval`.
template <>
struct std::numeric_limits<rlverif::ssmt::real> : std::numeric_limits<double> {};
