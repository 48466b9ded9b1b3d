#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rlverif::detail::lang {

/// Where an operator stands among its operands. The infix forms come first.
enum class form : std::uint8_t {
  left,         ///< a - b - c is (a - b) - c.
  right,        ///< a ^ b ^ c is a ^ (b ^ c).
  alone,        ///< a U b U c needs brackets.
  chain,        ///< a < b < c is a < b and b < c; see `node::chained`.
  prefix,       ///< Its operand reaches as far as operators of its own level do.
  prefix_once,  ///< Its operand has only tighter operators.
  constant,
  unary_call,
  binary_call,
  ternary_call,
  folded_call,  ///< min(a, b, c) is min(min(a, b), c).
};

/// A row of a language's table of operators.
template <class Code>
struct row {
  std::array<std::string_view, 3> spellings;  ///< The first is the one to print.
  Code code{};
  form is = form::left;
  int level = 0;  ///< Of an infix or prefix operator, from 1. Higher binds tighter.

  [[nodiscard]] constexpr bool infix() const noexcept { return is <= form::chain; }
  [[nodiscard]] constexpr bool prefix() const noexcept { return is == form::prefix || is == form::prefix_once; }
};

}  // namespace rlverif::detail::lang
