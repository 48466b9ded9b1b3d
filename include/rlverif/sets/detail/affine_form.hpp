#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <rlverif/core/detail/multiply.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/sets/detail/derivatives.hpp>
#include <rlverif/sets/detail/generic_scalar.hpp>
#include <rlverif/sets/detail/symbol_space.hpp>
#include <rlverif/sets/functions.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

class affine;
template <>
inline constexpr bool stands_for_a_set<affine> = true;

/// A real number that depends on symbols in [-1, 1]: it lies in `offset()` plus the sum of each factor times its
/// symbol, and also in `range()` (Comba and Stolfi, 1993). Forms that share symbols are the rows of a zonotope.
/// Where the space has symbols for the products of others, a form keeps its second-order terms in those.
///
/// All rounding goes into the offset. A result that may be undefined or not finite throws `lost_bounds`, so no later
/// operation can hide it. Without factors this is interval arithmetic, in which exact results stay exact.
class affine {
 public:
  affine() = default;
  affine(double point) : affine{interval{point}} {}  // NOLINT(*-explicit-*): a number is one
  explicit affine(interval range, symbol_space* space = nullptr) : offset_{range}, range_{range}, space_{space} {
    settle();
  }

  affine(symbol_space* space, std::vector<double> factors, interval offset, interval range = interval::whole())
      : factors_{std::move(factors)}, offset_{offset}, range_{range}, space_{space} {
    factors_.resize(padded(factors_.size()));
    measure();
    settle();
  }

  /// Any number in `range`, with a symbol of its own even if that is a point.
  [[nodiscard]] static affine variable(interval range, symbol_space& space) {
    std::vector<double> factors(range.lower == range.upper ? 0 : space.count + 1);
    if (!factors.empty()) factors.back() = range.radius();
    ++space.count;
    return {&space, std::move(factors), range.middle(), range};
  }

  [[nodiscard]] interval range() const noexcept { return range_; }
  [[nodiscard]] interval offset() const noexcept { return offset_; }
  [[nodiscard]] symbol_space* space() const noexcept { return space_; }

  /// Whole SIMD packs of them. Later ones are zero.
  [[nodiscard]] std::span<const double> factors() const noexcept { return factors_; }
  [[nodiscard]] double factor(std::size_t symbol) const noexcept {
    return symbol < factors_.size() ? factors_[symbol] : 0;
  }

  /// At least the sum of the factors' absolute values.
  [[nodiscard]] double spread() const noexcept { return spread_; }

  /// Adds the knowledge that the number lies in `known`.
  void confine(interval known) {
    range_ = intersection(range_, known);
    settle();
  }

  /// Moves the offset's width to a new symbol, if the space allows.
  void name_error() {
    if (space_ == nullptr || !space_->names_errors || offset_.lower == offset_.upper) return;
    const double radius = offset_.radius();
    factors_.resize(padded(space_->count + 1));
    factors_[space_->count++] = radius;
    spread_ = add_up(spread_, radius);
    offset_ = offset_.middle();
  }

  /// The range where the branches taken so far apply.
  [[nodiscard]] interval range_on_path() const {
    if (factors_.empty() || space_->path.empty()) return range_;
    std::vector<double> negated(factors_.size());
    std::ranges::transform(factors_, negated.begin(), std::negate{});
    const interval both =
        intersection(range_, {-space_->path.largest({negated, -offset_.lower}), space_->path.largest(from_above())});
    return both.empty() ? range_ : both;  // If it is empty, nothing takes this path.
  }

  [[nodiscard]] linear_sum from_below() const noexcept { return {factors_, offset_.lower}; }
  [[nodiscard]] linear_sum from_above() const noexcept { return {factors_, offset_.upper}; }

  void assume_not_positive() const {
    if (!factors_.empty()) space_->path.assume(from_below());
  }

  affine& operator+=(const affine& other) { return add(other, 1); }
  affine& operator-=(const affine& other) { return add(other, -1); }
  affine& operator*=(const affine& other) { return *this = *this * other; }
  affine& operator/=(const affine& other) { return *this = *this / other; }

  friend affine operator+(affine a) { return a; }
  friend affine operator-(affine a) { return std::move(a.scale(-1)); }
  friend affine operator+(affine a, const affine& b) { return std::move(a += b); }
  friend affine operator-(affine a, const affine& b) { return std::move(a -= b); }

  /// For any p and q, a b = q a + p (b - q) + (a - p) (b - q).
  friend affine operator*(const affine& a, const affine& b) {
    if (&a == &b) return square(a);
    if (b.factors_.empty()) return a.scaled(b);
    if (a.factors_.empty()) return b.scaled(a);

    const double p = a.range_.middle();
    const double q = b.range_.middle();
    affine product;
    product.space_ = a.space_;
    product.factors_.reserve(std::max(a.factors_.size(), b.factors_.size()));
    product.add_factors(q, a);
    product.add_factors(p, b);
    product.offset_ += q * a.offset_ + p * (b.offset_ - q);
    const interval plain = plus_or_minus(multiply_up(a.range_.radius(), b.range_.radius()));
    const auto [a_paired, a_rest] = a.parts_around(p);
    const auto [b_paired, b_rest] = b.parts_around(q);
    const interval beyond_pairs = a_rest * (b_paired + b_rest) + a_paired * b_rest;
    const bool pairs = beyond_pairs.width() < worth_pairing * plain.width();
    if (pairs) product.add_pairs(a, b);
    product.offset_ += pairs ? beyond_pairs : plain;
    product.range_ = a.range_ * b.range_;
    product.settle();
    product.name_error();
    return product;
  }
  friend affine operator/(const affine& a, const affine& b);

  friend affine square(const affine& x) { return x.power(2); }
  friend affine pow(const affine& x, std::integral auto n) { return x.power(static_cast<double>(n)); }
  friend affine pow(const affine& x, const affine& y) {
    return y.factors_.empty() || x.range_.lower <= 0 ? x.power(y.range_) : exp(y * log(x));
  }
  friend affine sqrt(const affine& x) { return x.bent(derivatives_of_sqrt); }
  friend affine exp(const affine& x) { return x.bent(derivatives_of_exp); }
  friend affine log(const affine& x) { return x.bent(derivatives_of_log); }
  friend affine sin(const affine& x) { return x.bent(derivatives_of_sin); }
  friend affine cos(const affine& x) { return x.bent(derivatives_of_cos); }
  friend affine tan(const affine& x) { return x.bent(derivatives_of_tan); }
  friend affine tanh(const affine& x) { return x.bent(derivatives_of_tanh); }
  friend affine atan(const affine& x) { return x.bent(derivatives_of_atan); }
  friend affine asin(const affine& x) { return x.bent(derivatives_of_asin); }
  friend affine acos(const affine& x) { return (affine{pi_range * 0.5} - asin(x)).within(rlverif::acos(x.range_)); }
  friend affine atan2(const affine& y, const affine& x) { return angle(y, x); }
  friend affine hypot(const affine& a, const affine& b) { return sqrt(square(a) + square(b)); }
  friend affine max(const affine& a, const affine& b) { return larger(a, b); }
  friend affine min(const affine& a, const affine& b) { return -larger(-a, -b); }
  friend affine abs(const affine& x) { return larger(x, -x).within(rlverif::abs(x.range_)); }
  friend affine floor(const affine& x) { return x.rounded_down(); }
  friend affine fmod(const affine& x, const affine& divisor) { return remainder(x, divisor); }
  friend affine if_positive(const affine& margin, const affine& above, const affine& otherwise) {
    return chosen(margin, above, otherwise);
  }

  /// f of this, given that f(z) lies in `slope` * z + `offsets` and in `image` for every z of the range.
  [[nodiscard]] affine banded(double slope, interval offsets, interval image) const {
    const bool useful = slope != 0 && offsets.width() < image.width();
    affine result =
        useful ? scaled(slope) + affine{offsets} : affine{slope == 0 ? intersection(image, offsets) : image, space_};
    result.confine(image);
    if (!factors_.empty() && offsets.lower != offsets.upper) result.name_error();
    return result;
  }

  // A comparison that holds for some symbols only is a fork, of which `symbol_space::for_each_path` takes both sides.
  // The side on which it is false comes first, so a latch that it would set is seen unset.
  friend bool operator<=(const affine& a, const affine& b) { return at_most(a, b, false); }
  friend bool operator>=(const affine& a, const affine& b) { return at_most(b, a, false); }
  friend bool operator<(const affine& a, const affine& b) { return !at_most(b, a, true); }
  friend bool operator>(const affine& a, const affine& b) { return !at_most(a, b, true); }
  friend bool operator==(const affine& a, const affine& b) { return a <= b && b <= a; }

  /// More than all the underflow of one operation.
  static constexpr double negligible = 0x1p-500;

 private:
  /// At a fork, the answer is `first` on the first path.
  static bool at_most(const affine& a, const affine& b, bool first) {
    const affine excess = a - b;
    const interval range = excess.range_on_path();
    if (range.upper <= 0 || range.lower > 0) return range.upper <= 0;
    if (excess.space_ == nullptr) throw lost_bounds{"a comparison of constants depends on their rounding"};
    const bool holds = (excess.space_->choose(2) == 0) == first;
    (holds ? excess : -excess).assume_not_positive();
    return holds;
  }

  /// Pairs are used where they leave at most this share of the error, since their own range is up to twice as wide.
  static constexpr double worth_pairing = 0.75;

  // These are in affine.hpp, which is the header to include.
  template <class Derive>
  [[nodiscard]] affine bent(const Derive& derive) const;
  [[nodiscard]] affine power(interval exponent) const;
  [[nodiscard]] affine rounded_down() const;
  [[nodiscard]] static affine angle(const affine& y, const affine& x);
  [[nodiscard]] static affine larger(const affine& a, const affine& b);
  [[nodiscard]] static affine remainder(const affine& x, const affine& divisor);
  [[nodiscard]] static affine chosen(const affine& margin, const affine& above, const affine& otherwise);

  [[nodiscard]] affine within(interval known) && {
    confine(known);
    return std::move(*this);
  }

  [[nodiscard]] symbol_space* space_or(const affine& other) const noexcept {
    return space_ != nullptr ? space_ : other.space_;
  }

  void measure() noexcept {
    pack<double> total(0.0);
    for (std::size_t j = 0; j < factors_.size(); j += pack<double>::size) total += xsimd::abs(load(&factors_[j]));
    spread_ = total_of(total) * (1 + static_cast<double>(factors_.size() + 8) * 0x1p-52);
    if (spread_ == 0) factors_.clear();
  }

  void settle() {
    const interval linear = factors_.empty() ? offset_ : offset_ + plus_or_minus(spread_);
    range_ = intersection(linear, range_);
    if (!linear.finite() || range_.empty())
      throw lost_bounds{"a value may overflow, or leave the domain of a function"};
    if (factors_.empty()) offset_ = range_;
  }

  /// Adds `weight` times the other's factors, and their rounding to the offset.
  void add_factors(double weight, const affine& other) {
    if (other.factors_.empty()) return;
    const double terms = spread_ + std::abs(weight) * other.spread_;
    if (factors_.size() < other.factors_.size()) factors_.resize(other.factors_.size());
    for (std::size_t j = 0; j < other.factors_.size(); j += pack<double>::size)
      xsimd::fma(pack<double>(weight), load(&other.factors_[j]), load(&factors_[j])).store_unaligned(&factors_[j]);
    offset_ += plus_or_minus(terms * 0x1p-51 + negligible);
    measure();
  }

  affine& add(const affine& other, double sign) {
    range_ += sign > 0 ? other.range_ : -other.range_;
    offset_ += sign > 0 ? other.offset_ : -other.offset_;
    space_ = space_or(other);
    add_factors(sign, other);
    settle();
    return *this;
  }

  affine& scale(interval by) {
    range_ *= by;
    if (factors_.empty()) {
      offset_ = range_;
    } else {
      const double middle = by.middle();
      const double doubt = by.radius() + std::abs(middle) * 0x1p-52;
      offset_ = offset_ * by + plus_or_minus(spread_ * doubt * (1 + 0x1p-50) + negligible);
      for (std::size_t j = 0; j < factors_.size(); j += pack<double>::size)
        (load(&factors_[j]) * middle).store_unaligned(&factors_[j]);
      measure();
    }
    settle();
    return *this;
  }

  [[nodiscard]] affine scaled(const affine& constant) const {
    affine result = *this;
    result.space_ = space_or(constant);
    return std::move(result.scale(constant.range_));
  }

  /// The ranges of two parts whose sum is this less `middle`: the terms of the paired symbols, and all else.
  [[nodiscard]] std::pair<interval, interval> parts_around(double middle) const noexcept {
    double paired = 0;
    for (std::size_t j = 0; j < space_->paired; ++j) paired += std::abs(factor(j));
    constexpr double slack = 0x1p-48;  // More than that sum is off by.
    return {plus_or_minus(paired * (1 + slack)),
            offset_ - middle + plus_or_minus(add_up(spread_, -paired * (1 - slack)))};
  }

  /// Adds the product of the terms that a and b have in the paired symbols.
  void add_pairs(const affine& a, const affine& b) {
    const std::size_t paired = space_->paired;
    factors_.resize(std::max(factors_.size(), padded(symbol_space::with_pairs(paired))));
    double constant = 0;
    for (std::size_t j = 0, pair = paired; j < paired; ++j) {
      for (std::size_t i = 0; i < j; ++i) factors_[pair++] += a.factor(i) * b.factor(j) + a.factor(j) * b.factor(i);
      factors_[pair++] += a.factor(j) * b.factor(j) / 2;
      constant += a.factor(j) * b.factor(j) / 2;
    }
    offset_ += constant + plus_or_minus((spread_ + a.spread_ * b.spread_) * 0x1p-48 + negligible);
    measure();
  }

  /// The square of this less `middle`, with no new symbol.
  [[nodiscard]] affine squared_around(double middle) const {
    const interval plain = rlverif::square(range_ - middle);
    const auto [paired, rest] = parts_around(middle);
    const interval beyond_pairs = rlverif::square(rest) + 2 * paired * rest;
    affine result{plain, space_};
    if (beyond_pairs.width() >= worth_pairing * plain.width()) return result;
    result.offset_ = beyond_pairs;
    result.add_pairs(*this, *this);
    result.settle();
    return result;
  }

  std::vector<double> factors_;
  interval offset_;
  interval range_;
  double spread_ = 0;
  symbol_space* space_ = nullptr;
};

}  // namespace rlverif::detail

RLVERIF_GENERIC_SCALAR(rlverif::detail::affine);
