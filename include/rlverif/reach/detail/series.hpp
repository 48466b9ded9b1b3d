#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <rlverif/sets/detail/affine.hpp>
#include <utility>

namespace rlverif::reach::detail {
class series;
}
template <>
inline constexpr bool rlverif::detail::stands_for_a_set<rlverif::reach::detail::series> = true;

namespace rlverif::reach::detail {

using rlverif::detail::affine;
using rlverif::detail::lost_bounds;
using rlverif::detail::symbol_space;

/// A second derivative was asked for where a kink may lie.
struct not_smooth : lost_bounds {
  not_smooth() : lost_bounds{"a flow is not smooth"} {}
};

/// The first Taylor coefficients of a function of time, by the recurrences of automatic differentiation (Griewank and
/// Walther, 2008). One coefficient stands for a constant. All others in a computation must be equally long.
///
/// It has no order, since a flow that jumps has no Taylor series. At a kink, the first derivative encloses those
/// of both sides, which makes it Clarke's.
class series {
 public:
  static constexpr std::size_t capacity = 6;

  series() = default;
  series(double constant) : series{affine{constant}} {}  // NOLINT(*-explicit-*): a number is one
  explicit series(interval constant) : series{affine{constant}} {}
  explicit series(affine constant) { terms_[0] = std::move(constant); }
  series(affine value, affine slope) : series{std::move(value)} { append(std::move(slope)); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Zero from `size()` on.
  [[nodiscard]] const affine& operator[](std::size_t k) const noexcept { return terms_[k]; }
  void append(affine term) noexcept { terms_[size_++] = std::move(term); }

  series& operator+=(const series& other) {
    size_ = std::max(size_, other.size_);
    for (std::size_t k = 0; k < other.size_; ++k) terms_[k] += other[k];
    return *this;
  }
  series& operator-=(const series& other) {
    size_ = std::max(size_, other.size_);
    for (std::size_t k = 0; k < other.size_; ++k) terms_[k] -= other[k];
    return *this;
  }
  series& operator*=(const series& other) { return *this = *this * other; }
  series& operator/=(const series& other) { return *this = *this / other; }

  friend series operator+(series a) { return a; }
  friend series operator-(const series& a) { return series{} - a; }
  friend series operator+(series a, const series& b) { return std::move(a += b); }
  friend series operator-(series a, const series& b) { return std::move(a -= b); }

  friend series operator*(const series& a, const series& b) {
    series product{a[0] * b[0]};
    for (std::size_t k = 1; k < std::max(a.size_, b.size_); ++k) product.append(convolved(a, b, k, 0, k));
    return product;
  }

  friend series operator/(const series& a, const series& b) {
    series quotient{a[0] / b[0]};
    for (std::size_t k = 1; k < std::max(a.size_, b.size_); ++k)
      quotient.append((a[k] - convolved(b, quotient, k, 1, k)) / b[0]);
    return quotient;
  }

  /// Of exact constants only, which Eigen's larger matrix products compare.
  friend bool operator==(const series& a, const series& b) {
    if (a.size_ > 1 || b.size_ > 1 || a[0].range().width() > 0 || b[0].range().width() > 0)
      throw lost_bounds{"a flow cannot branch"};
    return same_ends(a[0].range(), b[0].range());
  }

  friend series square(const series& x) { return x * x; }
  friend series pow(const series& x, std::integral auto n) {
    if (n == 0 || n == 1) return n == 0 ? 1 : x;
    if (n < 0) return 1 / pow(x, 0 - n);
    return n % 2 == 0 ? square(pow(x, n / 2)) : x * pow(x, n - 1);
  }

  friend series sqrt(const series& x) {
    series root{sqrt(x[0])};
    for (std::size_t k = 1; k < x.size_; ++k) root.append((x[k] - convolved(root, root, k, 1, k - 1)) / (2 * root[0]));
    return root;
  }

  friend series exp(const series& x) {
    series power{exp(x[0])};
    for (std::size_t k = 1; k < x.size_; ++k) power.append(chained(x, power, k));
    return power;
  }

  friend series log(const series& x) {
    const series slope = 1 / x;
    series logarithm{log(x[0])};
    for (std::size_t k = 1; k < x.size_; ++k) logarithm.append(chained(x, slope, k));
    return logarithm;
  }

  friend series tanh(const series& x) {
    series value{tanh(x[0])};
    series slope{1 - square(value[0])};
    for (std::size_t k = 1; k < x.size_; ++k) {
      value.append(chained(x, slope, k));
      slope.append(-convolved(value, value, k, 0, k));
    }
    return value;
  }

  friend series sin(const series& x) { return wave(x, true); }
  friend series cos(const series& x) { return wave(x, false); }

  friend series max(const series& a, const series& b) {
    const interval excess = (a[0] - b[0]).range();
    if (excess.lower > 0 || excess.upper < 0) return excess.lower > 0 ? a : b;
    const std::size_t size = std::max(a.size_, b.size_);
    if (size > 2) throw not_smooth{};
    series larger{max(a[0], b[0])};
    if (size == 2) larger.append(affine{hull(a[1].range(), b[1].range())});
    return larger;
  }
  friend series min(const series& a, const series& b) { return -max(-a, -b); }
  friend series abs(const series& x) {
    series size = max(x, -x);
    size.terms_[0].confine(abs(x[0].range()));
    return size;
  }

 private:
  /// The sum of a[j] b[k - j] for j from `first` to `last`.
  static affine convolved(const series& a, const series& b, std::size_t k, std::size_t first, std::size_t last) {
    affine sum;
    for (std::size_t j = first; j <= last && j < a.size_; ++j) {
      if (k - j < b.size_) sum = a[j] * b[k - j] + sum;
    }
    return sum;
  }

  /// Coefficient k of f(x), where `slope` is f'(x).
  static affine chained(const series& x, const series& slope, std::size_t k) {
    affine sum = x[k] * slope[0];
    for (std::size_t j = 1; j < k; ++j)
      sum += x[j] * slope[k - j] * affine{interval{static_cast<double>(j)} / static_cast<double>(k)};
    return sum;
  }

  static series wave(const series& x, bool sine) {
    series value{sine ? sin(x[0]) : cos(x[0])};
    if (x.size_ == 1) return value;
    series slope{sine ? cos(x[0]) : -sin(x[0])};
    for (std::size_t k = 1; k < x.size_; ++k) {
      if (k > 1) slope.append(-chained(x, value, k - 1));
      value.append(chained(x, slope, k));
    }
    return value;
  }

  std::array<affine, capacity> terms_;
  std::size_t size_ = 1;
};

}  // namespace rlverif::reach::detail

// As for `affine`.
template <>
struct std::numeric_limits<rlverif::reach::detail::series> : std::numeric_limits<double> {};
template <>
struct Eigen::NumTraits<rlverif::reach::detail::series> : Eigen::GenericNumTraits<rlverif::reach::detail::series> {
  static double dummy_precision() noexcept { return NumTraits<double>::dummy_precision(); }
};

template <class Operation>
struct Eigen::ScalarBinaryOpTraits<double, rlverif::reach::detail::series, Operation> {
  using ReturnType = rlverif::reach::detail::series;  // NOLINT(*-identifier-naming): Eigen's name
};
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<rlverif::reach::detail::series, double, Operation> {
  using ReturnType = rlverif::reach::detail::series;  // NOLINT(*-identifier-naming): Eigen's name
};
