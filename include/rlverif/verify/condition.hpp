#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <rlverif/sets/box.hpp>
#include <rlverif/sets/interval.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// An input or an output of a network. Inputs sort first.
struct variable {
  bool is_output = false;
  std::size_t index = 0;

  friend constexpr auto operator<=>(const variable&, const variable&) = default;
};

/// A constant plus multiples of a network's inputs and outputs. Numbers are intervals, so that a decimal like 0.1,
/// which no double equals, keeps its exact meaning.
class linear_term {
 public:
  struct multiple {
    variable of;
    interval factor;
    friend bool operator==(const multiple& a, const multiple& b) {
      return a.of == b.of && same_ends(a.factor, b.factor);
    }
  };

  linear_term() = default;
  linear_term(interval constant) noexcept : constant_{constant} {}  // NOLINT(*-explicit-*): a number is a term
  linear_term(double constant) noexcept : constant_{constant} {}    // NOLINT(*-explicit-*)
  explicit linear_term(variable of) : multiples_{{of, 1}} {}

  /// In the order of their variables, none twice and none zero.
  [[nodiscard]] const std::vector<multiple>& multiples() const noexcept { return multiples_; }
  [[nodiscard]] interval constant() const noexcept { return constant_; }

  linear_term& operator+=(const linear_term& other) {
    if (&other == this) return *this *= 2;
    constant_ += other.constant_;
    for (const multiple& next : other.multiples_) {
      const auto place = std::ranges::lower_bound(multiples_, next.of, {}, &multiple::of);
      if (place == multiples_.end() || place->of != next.of) {
        multiples_.insert(place, next);
      } else if (place->factor += next.factor; same_ends(place->factor, 0)) {
        multiples_.erase(place);
      }
    }
    return *this;
  }

  linear_term& operator*=(interval factor) noexcept {
    constant_ *= factor;
    if (same_ends(factor, 0)) multiples_.clear();
    for (multiple& each : multiples_) each.factor *= factor;
    return *this;
  }

  friend linear_term operator+(linear_term a, const linear_term& b) { return std::move(a += b); }
  friend linear_term operator-(linear_term a) { return std::move(a *= -1); }
  friend linear_term operator-(linear_term a, const linear_term& b) { return std::move(a += -b); }
  friend linear_term operator*(interval factor, linear_term a) { return std::move(a *= factor); }
  friend linear_term operator*(linear_term a, interval factor) { return std::move(a *= factor); }
  friend linear_term operator/(linear_term a, interval divisor) { return std::move(a *= 1 / divisor); }

 private:
  std::vector<multiple> multiples_;
  interval constant_;
};

/// The network's input `index`, counted row by row through its input tensor.
[[nodiscard]] inline linear_term input(std::size_t index) { return linear_term{variable{false, index}}; }
[[nodiscard]] inline linear_term output(std::size_t index) { return linear_term{variable{true, index}}; }

/// A statement about a network's inputs and outputs. Build one by comparing terms, or with `action` and `inside`, and
/// join them with `&&`, `||` and `!`.
struct condition {
  enum class form : std::uint8_t {
    all,           ///< Of the `parts`; true if there are none.
    any,           ///< Of the `parts`; false if there are none.
    at_most_zero,  ///< The `term`.
    below_zero,    ///< The `term`.
    action,        ///< `action_index` is chosen.
    other_action,  ///< Another is.
  };

  form is = form::all;
  std::vector<condition> parts{};
  linear_term term{};
  std::size_t action_index = 0;

  friend condition operator&&(condition a, condition b) { return join(form::all, std::move(a), std::move(b)); }
  friend condition operator||(condition a, condition b) { return join(form::any, std::move(a), std::move(b)); }

  friend condition operator!(condition a) {
    switch (a.is) {
      case form::all: a.is = form::any; break;
      case form::any: a.is = form::all; break;
      case form::at_most_zero: a.is = form::below_zero; break;
      case form::below_zero: a.is = form::at_most_zero; break;
      case form::action: a.is = form::other_action; break;
      case form::other_action: a.is = form::action; break;
    }
    a.term *= -1;
    for (condition& part : a.parts) part = !std::move(part);
    return a;
  }

 private:
  static condition join(form by, condition a, condition b) {
    condition joined{.is = by};
    if (a.is == by) {
      joined = std::move(a);
    } else {
      joined.parts.push_back(std::move(a));
    }
    joined.parts.push_back(std::move(b));
    return joined;
  }
};

[[nodiscard]] inline condition operator<=(const linear_term& a, const linear_term& b) {
  return {.is = condition::form::at_most_zero, .term = a - b};
}
[[nodiscard]] inline condition operator<(const linear_term& a, const linear_term& b) {
  return {.is = condition::form::below_zero, .term = a - b};
}
[[nodiscard]] inline condition operator>=(const linear_term& a, const linear_term& b) { return b <= a; }
[[nodiscard]] inline condition operator>(const linear_term& a, const linear_term& b) { return b < a; }

/// `lower <= term <= upper`.
[[nodiscard]] inline condition lies_in(const linear_term& term, double lower, double upper) {
  return term >= lower && term <= upper;
}

/// Output `index` has the best score, with ties settled by the network's `tie_rule`. If the policy makes several
/// choices, the index still counts through all outputs, and its rivals are those of its own choice.
[[nodiscard]] inline condition action(std::size_t index) {
  return {.is = condition::form::action, .action_index = index};
}

/// The inputs lie in the box.
[[nodiscard]] inline condition inside(const box<>& region) {
  condition sides;
  for (std::size_t i = 0; i < region.size(); ++i) {
    if (region[i].lower != -detail::infinity) sides.parts.push_back(input(i) >= region[i].lower);
    if (region[i].upper != detail::infinity) sides.parts.push_back(input(i) <= region[i].upper);
  }
  return sides;
}

}  // namespace rlverif
