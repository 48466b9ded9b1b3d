#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace rlverif::ssmt {
namespace detail {

/// The variables whose width reaches a value: variable i is bit i mod 64. It steers the search, and no bound rests on
/// it.
using variable_set = std::uint64_t;
inline constexpr variable_set all_variables = ~variable_set{0};
[[nodiscard]] constexpr variable_set only_variable(std::size_t index) noexcept {
  return variable_set{1} << (index % 64);
}

/// The solver's way into `truth` and `real`.
struct access {
  template <class Value, class... Parts>
  [[nodiscard]] static constexpr Value make(Parts... parts) noexcept {
    return Value{parts...};
  }
  template <class Value>
  [[nodiscard]] static constexpr variable_set sources(const Value& value) noexcept {
    return value.sources_;
  }
};

}  // namespace detail

/// Whether a condition holds on a whole box, fails on the whole box, or is unknown, in Kleene's logic.
///
/// It does not convert to `bool`, so that no `if` can follow one branch where the box needs both. Use `if_else`.
class truth {
 public:
  template <std::same_as<bool> Bool>
  constexpr truth(Bool value) noexcept : holds_{value}, fails_{!value} {}  // NOLINT(*-explicit-*): it is one

  [[nodiscard]] constexpr bool holds() const noexcept { return holds_; }
  [[nodiscard]] constexpr bool fails() const noexcept { return fails_; }
  [[nodiscard]] constexpr bool unknown() const noexcept { return !holds_ && !fails_; }

  friend constexpr truth operator!(truth a) noexcept { return {a.fails_, a.holds_, a.sources_}; }
  friend constexpr truth operator&&(truth a, truth b) noexcept {
    return {a.holds_ && b.holds_, a.fails_ || b.fails_, a.sources_ | b.sources_};
  }
  friend constexpr truth operator||(truth a, truth b) noexcept { return !(!a && !b); }

 private:
  friend detail::access;

  constexpr truth(bool always, bool never, detail::variable_set sources) noexcept
      : sources_{always != never ? 0 : sources}, holds_{always && !never}, fails_{never && !always} {}

  detail::variable_set sources_ = 0;
  bool holds_;
  bool fails_;
};

[[nodiscard]] constexpr truth implies(truth a, truth b) noexcept { return !a || b; }

}  // namespace rlverif::ssmt
