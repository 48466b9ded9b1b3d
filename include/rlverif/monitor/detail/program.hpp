#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/core/detail/strict_math.hpp>
#include <span>
#include <string_view>

// The postfix form that formulas in C++ and in text share. Nothing here throws or allocates.
namespace rlverif::stl {

/// The times from `lower` to `upper` after the present, or before it for a past operator. Both ends count.
struct window {
  double lower = 0;
  double upper = std::numeric_limits<double>::infinity();
};

namespace detail {

inline constexpr double forever = std::numeric_limits<double>::infinity();

// clang-format off
enum class op : std::uint8_t {
  constant, signal, call,                                           // Terms,
  negate, earlier, later,                                           // of one argument,
  abs, sqrt, exp, ln, sin, cos, tan, asin, acos, atan, tanh, floor,
  add, subtract, multiply, divide, power, atan2, hypot, fmod, min, max,  // of two,
  if_positive,                                                      // and of three.
  less, less_equal, greater, greater_equal, equal, not_equal,       // Atoms.
  truth, falsity,
  negation, next, strong_next, previous, strong_previous, rise, fall,  // Formulas of one argument,
  eventually, always, once, historically, averaged_eventually, averaged_always,
  until, release, unless, since, averaged_until, averaged_release,  // and of two.
  conjunction, disjunction, implies, iff, exclusive_or,
};
// clang-format on

[[nodiscard]] constexpr bool is_term(op code) noexcept { return code < op::less; }
[[nodiscard]] constexpr bool is_atom(op code) noexcept { return code >= op::less && code <= op::not_equal; }
/// `prev` and `next` of a number. They move the `shift` of the signals below them, and compute nothing.
[[nodiscard]] constexpr bool is_shift(op code) noexcept { return code == op::earlier || code == op::later; }
[[nodiscard]] constexpr bool counts_samples(op code) noexcept {
  return is_shift(code) || (code >= op::next && code <= op::fall);
}
[[nodiscard]] constexpr bool has_window(op code) noexcept { return code >= op::eventually && code < op::conjunction; }
[[nodiscard]] constexpr bool looks_back(op code) noexcept {
  return code == op::once || code == op::historically || code == op::since;
}
[[nodiscard]] constexpr bool is_averaged(op code) noexcept {
  return code == op::averaged_eventually || code == op::averaged_always || code == op::averaged_until ||
         code == op::averaged_release;
}
[[nodiscard]] constexpr bool is_valid(window w) noexcept {
  return w.lower >= 0 && w.lower <= w.upper && w.lower < forever;
}

/// Whether an atom holds, given its margin. Only at 0 does the kind of comparison matter.
[[nodiscard]] constexpr bool holds(op atom, double margin) noexcept {
  return margin > 0 || (margin == 0 && atom != op::less && atom != op::greater && atom != op::not_equal);
}

/// A node of a formula. Its arguments stand directly before it.
struct step {
  op code = op::truth;
  int shift = 0;         ///< Of a signal: how many samples after the present it is read.
  std::size_t size = 1;  ///< Of its subtree, itself included.
  window within{};
  double value = 0;         ///< Of a constant.
  std::string_view name{};  ///< Of a signal or a call; the formula owns the text.
};

/// Makes the term that ends with `prev` or `next` read its signals there.
constexpr void shift_signals(std::span<step> term) noexcept {
  for (step& node : term) {
    if (node.code == op::signal) node.shift += term.back().code == op::later ? 1 : -1;
  }
}

/// For each step that is a signal, where its samples begin.
using columns = const double* const*;

template <op Code>
[[nodiscard]] inline double function_of_one(double a) noexcept {
  if constexpr (Code == op::negate) return -a;
  if constexpr (Code == op::abs) return std::abs(a);
  if constexpr (Code == op::sqrt) return std::sqrt(a);
  if constexpr (Code == op::exp) return std::exp(a);
  if constexpr (Code == op::ln) return std::log(a);
  if constexpr (Code == op::sin) return std::sin(a);
  if constexpr (Code == op::cos) return std::cos(a);
  if constexpr (Code == op::tan) return std::tan(a);
  if constexpr (Code == op::asin) return std::asin(a);
  if constexpr (Code == op::acos) return std::acos(a);
  if constexpr (Code == op::atan) return std::atan(a);
  if constexpr (Code == op::tanh) return std::tanh(a);
  if constexpr (Code == op::floor) return std::floor(a);
  return a;
}

/// The value of a term, or the margin of an atom. NaN always spreads, so that it can be reported, except from the
/// branch that `if_positive` does not take.
template <op Code>
[[nodiscard]] inline double calculate(double a, [[maybe_unused]] double b, [[maybe_unused]] double c) noexcept {
  if constexpr (Code < op::add) return function_of_one<Code>(a);
  if constexpr (Code == op::add) return a + b;
  if constexpr (Code == op::multiply) return a * b;
  if constexpr (Code == op::divide) return a / b;
  if constexpr (Code == op::power) return std::isunordered(a, b) ? a + b : std::pow(a, b);
  if constexpr (Code == op::atan2) return std::atan2(a, b);
  if constexpr (Code == op::hypot) return std::isunordered(a, b) ? a + b : std::hypot(a, b);
  if constexpr (Code == op::fmod) return std::fmod(a, b);
  if constexpr (Code == op::min) return std::isnan(b) ? b : std::min(a, b);
  if constexpr (Code == op::max) return std::isnan(b) ? b : std::max(a, b);
  if constexpr (Code == op::if_positive) {
    if (std::isnan(a)) return a;
    return a > 0 ? b : c;
  }
  if constexpr (Code == op::less || Code == op::less_equal) return b - a;
  if constexpr (Code == op::equal) return -std::abs(a - b);
  if constexpr (Code == op::not_equal) return std::abs(a - b);
  return a - b;
}

/// How many numbers an operation of terms or a comparison takes.
[[nodiscard]] constexpr std::size_t arity(op code) noexcept {
  if (code == op::if_positive) return 3;
  return code >= op::add ? 2 : 1;
}

/// The same for `count` values of each argument, which follow one another, in place of the first.
inline void calculate(op code, double* arguments, std::size_t count) noexcept {
  const auto among = [&]<op... Codes>() {
    const auto loop = [&]<op Code>() {
      const double* second = arguments + (arity(Code) > 1 ? count : 0);
      const double* third = arguments + (arity(Code) > 2 ? 2 * count : 0);
      for (std::size_t i = 0; i < count; ++i) arguments[i] = calculate<Code>(arguments[i], second[i], third[i]);
    };
    static_cast<void>(((code == Codes && (loop.template operator()<Codes>(), true)) || ...));
  };
  using enum op;
  among.operator()<less, less_equal, greater, greater_equal, equal, not_equal, add, subtract, multiply, divide, negate,
                   abs, min, max, sqrt, exp, ln, sin, cos, tan, asin, acos, atan, tanh, floor, power, atan2, hypot,
                   fmod, if_positive>();
}

/// Calls `visit(position)` for each argument of a step, the last one first.
template <class Visit>
constexpr void for_each_argument(std::span<const step> steps, std::size_t position, const Visit& visit) {
  for (std::size_t end = position; end + steps[position].size > position + 1; end -= steps[end - 1].size)
    visit(end - 1);
}

/// The most signals that an evaluation holds at one time.
[[nodiscard]] constexpr std::size_t stack_height(std::span<const step> steps) noexcept {
  std::size_t height = 0;
  std::size_t most = 0;
  for (const step& node : steps) {
    if (is_term(node.code)) continue;
    if (node.code <= op::falsity) ++height;
    const bool copies =
        node.code == op::rise || node.code == op::fall || node.code == op::unless || node.code >= op::iff;
    most = std::max(most, height + (copies ? 1 : 0));
    if (node.code >= op::until) --height;
  }
  return most;
}

/// Truth values that remember what decided them. They are ordered as
///   false early < false late < unknown (0) < true late < true early,
/// so minimum and maximum are Kleene's "and" and "or", and keep the sample from which on the answer was known.
struct evidence {
  static constexpr double scale = 0x1p52;
  std::size_t steps;

  [[nodiscard]] double encode(bool truth, std::uint64_t sample, std::size_t atom) const noexcept {
    const double rank = scale - static_cast<double>(sample) * static_cast<double>(steps) - static_cast<double>(atom);
    return truth ? rank : -rank;
  }
  [[nodiscard]] std::uint64_t sample(double code) const noexcept { return index(code) / steps; }
  [[nodiscard]] std::size_t atom(double code) const noexcept { return static_cast<std::size_t>(index(code) % steps); }

 private:
  [[nodiscard]] static std::uint64_t index(double code) noexcept {
    return static_cast<std::uint64_t>(scale - std::abs(code));
  }
};

}  // namespace detail
}  // namespace rlverif::stl
