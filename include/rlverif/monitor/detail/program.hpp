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
  negate, abs, sqrt, exp, ln,                                       // of one argument,
  add, subtract, multiply, divide, power, min, max,                 // and of two.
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
[[nodiscard]] constexpr bool counts_samples(op code) noexcept { return code >= op::next && code <= op::fall; }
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
  std::size_t size = 1;  ///< Of its subtree, itself included.
  window within{};
  double value = 0;         ///< Of a constant.
  std::string_view name{};  ///< Of a signal or a call; the formula owns the text.
};

/// For each step that is a signal, where its samples begin.
using columns = const double* const*;

/// The value of a term, or the margin of an atom. NaN always spreads, so that it can be reported.
template <op Code>
[[nodiscard]] inline double calculate(double a, [[maybe_unused]] double b) noexcept {
  if constexpr (Code == op::negate) return -a;
  if constexpr (Code == op::abs) return std::abs(a);
  if constexpr (Code == op::sqrt) return std::sqrt(a);
  if constexpr (Code == op::exp) return std::exp(a);
  if constexpr (Code == op::ln) return std::log(a);
  if constexpr (Code == op::add) return a + b;
  if constexpr (Code == op::multiply) return a * b;
  if constexpr (Code == op::divide) return a / b;
  if constexpr (Code == op::power) return std::isnan(a) || std::isnan(b) ? a + b : std::pow(a, b);
  if constexpr (Code == op::min) return std::isnan(b) ? b : std::min(a, b);
  if constexpr (Code == op::max) return std::isnan(b) ? b : std::max(a, b);
  if constexpr (Code == op::less || Code == op::less_equal) return b - a;
  if constexpr (Code == op::equal) return -std::abs(a - b);
  if constexpr (Code == op::not_equal) return std::abs(a - b);
  return a - b;
}

/// The same for `count` values, in place of `a`.
inline void calculate(op code, double* a, const double* b, std::size_t count) noexcept {
  const auto among = [&]<op... Codes>() {
    const auto loop = [&]<op Code>() {
      for (std::size_t i = 0; i < count; ++i) a[i] = calculate<Code>(a[i], b[i]);
    };
    return ((code == Codes && (loop.template operator()<Codes>(), true)) || ...);
  };
  using enum op;
  if (!among.operator()<less, less_equal, negate, abs, sqrt, exp, ln, add, multiply, divide, power, min, max, equal,
                        not_equal>()) {
    for (std::size_t i = 0; i < count; ++i) a[i] -= b[i];
  }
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
