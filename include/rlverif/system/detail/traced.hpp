#pragma once

#include <concepts>
#include <rlverif/core/types.hpp>
#include <rlverif/sets/detail/generic_scalar.hpp>
#include <rlverif/sets/detail/symbol_space.hpp>
#include <rlverif/system/detail/tape.hpp>

namespace rlverif::detail {

class traced;
template <>
inline constexpr bool stands_for_a_set<traced> = true;

/// A scalar that writes what is done to it on a tape, so that generic code which cannot branch is run only once. It has
/// no order. A constant is on no tape until it meets a variable.
class traced {
 public:
  traced() = default;
  traced(double constant) noexcept : constant_{constant} {}  // NOLINT(*-explicit-*): a number is one
  explicit traced(interval constant) noexcept : constant_{constant} {}
  traced(tape& on, tape::id node) noexcept : tape_{&on}, node_{node} {}

  [[nodiscard]] tape::id node_on(tape& target) const { return tape_ != nullptr ? node_ : target.constant(constant_); }

  traced& operator+=(const traced& other) { return *this = *this + other; }
  traced& operator-=(const traced& other) { return *this = *this - other; }
  traced& operator*=(const traced& other) { return *this = *this * other; }
  traced& operator/=(const traced& other) { return *this = *this / other; }

  friend traced operator+(const traced& a) { return a; }
  friend traced operator-(const traced& a) { return noted(tape_op::negate, a); }
  friend traced operator+(const traced& a, const traced& b) { return noted(tape_op::add, a, b); }
  friend traced operator-(const traced& a, const traced& b) { return noted(tape_op::subtract, a, b); }
  friend traced operator*(const traced& a, const traced& b) { return noted(tape_op::multiply, a, b); }
  friend traced operator/(const traced& a, const traced& b) { return noted(tape_op::divide, a, b); }

  /// Of exact constants only, which Eigen's larger matrix products compare.
  friend bool operator==(const traced& a, const traced& b) {
    if (a.tape_ != nullptr || b.tape_ != nullptr || a.constant_.width() > 0 || b.constant_.width() > 0)
      throw lost_bounds{"a flow cannot branch"};
    return same_ends(a.constant_, b.constant_);
  }

  friend traced square(const traced& x) { return noted(tape_op::square, x); }
  friend traced sqrt(const traced& x) { return noted(tape_op::sqrt, x); }
  friend traced exp(const traced& x) { return noted(tape_op::exp, x); }
  friend traced log(const traced& x) { return noted(tape_op::log, x); }
  friend traced sin(const traced& x) { return noted(tape_op::sin, x); }
  friend traced cos(const traced& x) { return noted(tape_op::cos, x); }
  friend traced tan(const traced& x) { return noted(tape_op::tan, x); }
  friend traced asin(const traced& x) { return noted(tape_op::asin, x); }
  friend traced acos(const traced& x) { return noted(tape_op::acos, x); }
  friend traced atan(const traced& x) { return noted(tape_op::atan, x); }
  friend traced tanh(const traced& x) { return noted(tape_op::tanh, x); }
  friend traced abs(const traced& x) { return noted(tape_op::abs, x); }
  friend traced floor(const traced& x) { return noted(tape_op::floor, x); }
  friend traced pow(const traced& x, const traced& y) { return noted(tape_op::power, x, y); }
  friend traced pow(const traced& x, std::integral auto n) { return noted(tape_op::power, x, static_cast<double>(n)); }
  friend traced atan2(const traced& y, const traced& x) { return noted(tape_op::atan2, y, x); }
  friend traced hypot(const traced& a, const traced& b) { return noted(tape_op::hypot, a, b); }
  friend traced min(const traced& a, const traced& b) { return noted(tape_op::min, a, b); }
  friend traced max(const traced& a, const traced& b) { return noted(tape_op::max, a, b); }
  friend traced fmod(const traced& x, const traced& y) { return noted(tape_op::fmod, x, y); }
  friend traced if_positive(const traced& margin, const traced& above, const traced& otherwise) {
    return noted(tape_op::if_positive, margin, above, otherwise);
  }

 private:
  static traced noted(tape_op code, const traced& a, const traced& b = 0.0, const traced& c = 0.0) {
    for (tape* const on : {a.tape_, b.tape_, c.tape_}) {
      if (on == nullptr) continue;
      const std::array arguments{a.node_on(*on), b.node_on(*on), c.node_on(*on)};
      return {*on, on->add(code, arguments[0], arguments[1], arguments[2])};
    }
    // What is undefined must stay so, whatever it is multiplied by.
    const bool defined = a.constant_.finite() && b.constant_.finite();
    return traced{defined ? calculate(code, a.constant_, b.constant_, c.constant_) : interval::whole()};
  }

  tape* tape_ = nullptr;
  tape::id node_ = 0;
  interval constant_;
};

}  // namespace rlverif::detail

RLVERIF_GENERIC_SCALAR(rlverif::detail::traced);
