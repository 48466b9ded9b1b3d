#pragma once

#include <concepts>
#include <rlverif/sets/detail/affine.hpp>
#include <utility>

namespace rlverif::reach::detail {
class dual;
}
template <>
inline constexpr bool rlverif::detail::stands_for_a_set<rlverif::reach::detail::dual> = true;

namespace rlverif::reach::detail {

using rlverif::detail::affine;
using rlverif::detail::lost_bounds;

/// A form and its derivative by time, for automatic differentiation.
///
/// It has no order, since a function that jumps has no derivative. At a kink, the derivative encloses those of both
/// sides, which makes it Clarke's.
class dual {
 public:
  affine value, slope;

  dual() = default;
  dual(double constant) : value{constant} {}  // NOLINT(*-explicit-*): a number is one
  explicit dual(interval constant) : value{constant} {}
  dual(affine at, affine rate) : value{std::move(at)}, slope{std::move(rate)} {}

  dual& operator+=(const dual& other) { return *this = *this + other; }
  dual& operator-=(const dual& other) { return *this = *this - other; }
  dual& operator*=(const dual& other) { return *this = *this * other; }
  dual& operator/=(const dual& other) { return *this = *this / other; }

  friend dual operator+(dual a) { return a; }
  friend dual operator-(const dual& a) { return {-a.value, -a.slope}; }
  friend dual operator+(const dual& a, const dual& b) { return {a.value + b.value, a.slope + b.slope}; }
  friend dual operator-(const dual& a, const dual& b) { return {a.value - b.value, a.slope - b.slope}; }
  friend dual operator*(const dual& a, const dual& b) {
    return {a.value * b.value, a.value * b.slope + a.slope * b.value};
  }
  friend dual operator/(const dual& a, const dual& b) {
    const affine quotient = a.value / b.value;
    return {quotient, (a.slope - b.slope * quotient) / b.value};
  }

  /// Of exact constants only, which Eigen's larger matrix products compare.
  friend bool operator==(const dual& a, const dual& b) {
    if (a.moves() || b.moves() || a.value.range().width() > 0 || b.value.range().width() > 0)
      throw lost_bounds{"a function that is differentiated cannot branch"};
    return same_ends(a.value.range(), b.value.range());
  }

  friend dual square(const dual& x) { return {square(x.value), 2 * (x.value * x.slope)}; }
  friend dual pow(const dual& x, std::integral auto n) { return pow(x, dual{static_cast<double>(n)}); }
  friend dual pow(const dual& x, const dual& y) {
    if (y.moves()) return exp(y * log(x));
    if (same_ends(y.value.range(), 0)) return 1;
    return x.chained(pow(x.value, y.value), [&](const affine&) { return y.value * pow(x.value, y.value - 1); });
  }
  friend dual sqrt(const dual& x) {
    return x.chained(sqrt(x.value), [](const affine& root) { return 0.5 / root; });
  }
  friend dual exp(const dual& x) {
    return x.chained(exp(x.value), [](const affine& power) { return power; });
  }
  friend dual log(const dual& x) {
    return x.chained(log(x.value), [&](const affine&) { return 1 / x.value; });
  }
  friend dual sin(const dual& x) {
    return x.chained(sin(x.value), [&](const affine&) { return cos(x.value); });
  }
  friend dual cos(const dual& x) {
    return x.chained(cos(x.value), [&](const affine&) { return -sin(x.value); });
  }
  friend dual tan(const dual& x) {
    return x.chained(tan(x.value), [](const affine& y) { return 1 + square(y); });
  }
  friend dual tanh(const dual& x) {
    return x.chained(tanh(x.value), [](const affine& y) { return 1 - square(y); });
  }
  friend dual atan(const dual& x) {
    return x.chained(atan(x.value), [&](const affine&) { return 1 / (1 + square(x.value)); });
  }
  friend dual asin(const dual& x) {
    return x.chained(asin(x.value), [&](const affine&) { return 1 / sqrt(1 - square(x.value)); });
  }
  friend dual acos(const dual& x) { return {acos(x.value), -asin(x).slope}; }
  friend dual hypot(const dual& a, const dual& b) { return sqrt(square(a) + square(b)); }
  friend dual atan2(const dual& y, const dual& x) {
    refuse_jump((x.moves() || y.moves()) && y.value.range().contains(0) && x.value.range().lower <= 0);
    if (!x.moves() && !y.moves()) return {atan2(y.value, x.value), 0};
    return {atan2(y.value, x.value), (x.value * y.slope - y.value * x.slope) / (square(x.value) + square(y.value))};
  }

  friend dual max(const dual& a, const dual& b) {
    const interval excess = (a.value - b.value).range();
    if (excess.lower > 0 || excess.upper < 0) return excess.lower > 0 ? a : b;
    return {max(a.value, b.value), affine{hull(a.slope.range(), b.slope.range())}};
  }
  friend dual min(const dual& a, const dual& b) { return -max(-a, -b); }
  friend dual abs(const dual& x) {
    dual size = max(x, -x);
    size.value.confine(abs(x.value.range()));
    return size;
  }

  // A jump at the very end of a range counts, since it is one for the states beyond.
  friend dual floor(const dual& x) {
    const interval range = x.value.range();
    refuse_jump(x.moves() && std::ceil(range.lower) <= range.upper);
    return {floor(x.value), 0};
  }
  friend dual fmod(const dual& x, const dual& divisor) {
    const dual turns = x / abs(divisor);
    if (turns.value.range().magnitude() < 1) return x;
    return x - (turns.value.range().lower > 0 ? floor(turns) : -floor(-turns)) * abs(divisor);
  }
  friend dual if_positive(const dual& margin, const dual& above, const dual& otherwise) {
    const interval sign = margin.value.range();
    refuse_jump(sign.contains(0) && (margin.moves() || sign.upper > 0));
    return sign.lower > 0 ? above : otherwise;
  }

 private:
  [[nodiscard]] bool moves() const noexcept { return !same_ends(slope.range(), 0); }

  static void refuse_jump(bool may_jump) {
    if (may_jump) throw lost_bounds{"a function that is differentiated may jump"};
  }

  /// f of this, where `derivative(result)` is f'.
  template <class Derivative>
  [[nodiscard]] dual chained(const affine& result, const Derivative& derivative) const {
    return {result, moves() ? slope * derivative(result) : affine{}};
  }
};

}  // namespace rlverif::reach::detail

RLVERIF_GENERIC_SCALAR(rlverif::reach::detail::dual);
