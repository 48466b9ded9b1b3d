#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/core/types.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <rlverif/sets/functions.hpp>
#include <rlverif/system/detail/tape.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace rlverif::detail {

/// A part of a formula that speaks of one state, as a margin that can be computed on numbers, intervals and forms.
class state_condition {
 public:
  /// The subformula at `root`, or its negation. Throws `input_error` for a signal that is not among `names`, and for
  /// what cannot be computed on sets.
  state_condition(std::span<const stl::detail::step> formula, std::size_t root, bool negated,
                  std::span<const std::string> names);

  /// Where it is at most 0 the condition holds, and where it is above 0 the condition fails. Where it may be undefined,
  /// a number is NaN, an interval is the whole line, and a form throws. It does not allocate, unless the scalar does.
  template <class State>
  [[nodiscard]] typename State::Scalar operator()(const State& x) const {
    return value(nodes_.size() - 1, x);
  }

 private:
  struct node {
    tape_op code{};
    std::array<std::size_t, 3> arguments{};  ///< Of an input, the first is its place in the state.
    double number = 0;                       ///< Of a constant.
    bool strict = false;                     ///< It is the margin of `value < 0`.
  };

  struct builder;

  /// A margin of 0 counts as holding, so for `m < 0` it is raised a little wherever m may be 0.
  template <class S>
  [[nodiscard]] static S strictly(const S& margin) {
    constexpr double little = 0x1p-500;
    if constexpr (std::is_floating_point_v<S>) {
      return margin == 0 ? little : margin;
    } else {
      return margin + S{interval{range_of(margin).lower >= 0 ? little : 0, little}};
    }
  }

  /// Whether an operation could hide that its argument is undefined, as `tanh` does with the whole line. Forms throw
  /// instead. Sums and extremes can take one infinite end.
  template <class S>
  [[nodiscard]] static bool may_be_undefined(const S& argument, [[maybe_unused]] tape_op code) noexcept {
    if constexpr (std::is_floating_point_v<S>) {
      return std::isnan(argument);
    } else if constexpr (std::is_same_v<S, interval>) {
      using enum tape_op;
      const bool plain = code == negate || code == abs || code == add || code == subtract || code == min || code == max;
      return !ordered(argument) || (plain ? same_ends(argument, interval::whole()) : !argument.finite());
    } else {
      return false;
    }
  }

  template <class S>
  [[nodiscard]] static S undefined() {
    if constexpr (std::is_floating_point_v<S>) {
      return std::numeric_limits<S>::quiet_NaN();
    } else {
      return S{interval::whole()};
    }
  }

  template <class S>
  [[nodiscard]] static interval range_of(const S& number) {
    if constexpr (std::is_convertible_v<S, interval>) {
      return number;
    } else {
      return number.range();
    }
  }

  template <class State, class S = typename State::Scalar>
  [[nodiscard]] S value(std::size_t at, const State& x) const {
    S result = unraised(nodes_[at], x);
    return nodes_[at].strict ? strictly(result) : result;
  }

  template <class State, class S = typename State::Scalar>
  [[nodiscard]] S unraised(const node& own, const State& x) const {
    if (own.code == tape_op::constant) return static_cast<S>(own.number);
    if (own.code == tape_op::input) return x[static_cast<Eigen::Index>(own.arguments[0])];
    std::array<S, 3> arguments{};
    for (std::size_t i = 0; i < arity(own.code); ++i) {
      arguments[i] = value(own.arguments[i], x);
      if (may_be_undefined(arguments[i], own.code)) return undefined<S>();
      if (own.code != tape_op::if_positive || i > 0) continue;
      // A branch that is not taken may be undefined.
      const interval sign = range_of(arguments[0]);
      if (sign.lower > 0 || sign.upper <= 0) return value(own.arguments[sign.lower > 0 ? 1 : 2], x);
    }
    return calculate(own.code, arguments[0], arguments[1], arguments[2]);
  }

  std::vector<node> nodes_;
};

/// Each state from step `first` to step `last` meets the condition or, unless `always`, some state does.
struct timed_condition {
  state_condition condition;
  bool always = false;
  std::size_t first = 0, last = 0;
};

/// How the time of a formula is counted.
struct formula_clock {
  double step_time = 1;
  bool dense = false;                      ///< The times between steps count too.
  std::optional<std::size_t> max_steps{};  ///< Where an operator without a window ends.
};

/// A formula as a conjunction. Throws `input_error`, which quotes the part, if it is not one of these.
[[nodiscard]] std::vector<timed_condition> conjuncts_of(std::span<const stl::detail::step> formula,
                                                        std::span<const std::string> names, const formula_clock& clock);

/// The p of `always p`, or its negation. The window must begin at 0, and its end is not read. Throws `input_error` for
/// any other formula.
[[nodiscard]] state_condition invariant_of(std::span<const stl::detail::step> formula,
                                           std::span<const std::string> names, bool negated = false);

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/system/detail/state_condition.ipp>
#endif
