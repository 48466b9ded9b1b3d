#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/monitor/detail/online_plan.hpp>
#include <rlverif/monitor/detail/print.hpp>
#include <rlverif/system/detail/state_condition.hpp>
#include <rlverif/system/detail/windows.hpp>
#include <utility>

namespace rlverif::detail {

/// A formula in postfix order, read as a tree.
struct formula_tree {
  using op = stl::detail::op;
  std::span<const stl::detail::step> steps;

  [[nodiscard]] op code(std::size_t at) const { return steps[at].code; }
  [[nodiscard]] static std::size_t right(std::size_t at) { return at - 1; }  ///< Or the only argument.
  [[nodiscard]] std::size_t left(std::size_t at) const { return at - 1 - steps[at - 1].size; }

  [[nodiscard]] bool is_timeless(std::size_t at) const {
    return std::ranges::none_of(steps.subspan(at + 1 - steps[at].size, steps[at].size), [](const auto& each) {
      return stl::detail::has_window(each.code) || stl::detail::counts_samples(each.code);
    });
  }

  [[noreturn]] void refuse(std::size_t at, const std::string& reason) const {
    throw input_error{"a proof cannot take `" + stl::detail::print(steps, at) + "`: " + reason +
                      ". falsify and smc::estimate_rate take any formula"};
  }
};

/// Pushes negations into the atoms. A conjunction is then the larger of two margins, and a disjunction the smaller.
struct state_condition::builder {
  using op = stl::detail::op;
  /// A condition is computed by recursion, and each `iff` or `xor` doubles its operands.
  static constexpr std::size_t most_nodes = 4096;

  formula_tree tree;
  std::span<const std::string> names;
  std::vector<node> nodes{};

  std::size_t add(node next) {
    if (nodes.size() == most_nodes) throw input_error{"a condition on one state may have at most 4096 operations"};
    nodes.push_back(next);
    return nodes.size() - 1;
  }

  std::size_t signal(std::size_t at) {
    const auto found = std::ranges::find(names, tree.steps[at].name);
    if (found == names.end()) {
      throw input_error{"a proof knows only the plant's state, which has no " + quote(tree.steps[at].name) +
                        "; it has " + quote_all(names)};
    }
    return add(tape_op::input, static_cast<std::size_t>(found - names.begin()));
  }

  std::size_t add(tape_op code, std::size_t first, std::size_t second = 0) { return add({code, {first, second}}); }

  [[nodiscard]] static tape_op operation(op code) {
    using enum tape_op;
    // In the order of `op`.
    constexpr std::array functions{abs,   sqrt,  exp,   log,   sin,          cos,      tan,        asin,
                                   acos,  atan,  tanh,  floor, tape_op::add, subtract, multiply,   divide,
                                   power, atan2, hypot, fmod,  min,          max,      if_positive};
    const auto place = [](op each) { return static_cast<std::size_t>(each) - static_cast<std::size_t>(op::abs); };
    static_assert(functions.size() == place(op::less));
    return code == op::negate ? negate : functions.at(place(code));
  }

  std::size_t term(std::size_t at) {
    const op code = tree.code(at);
    if (code == op::constant) return add({.number = tree.steps[at].value});
    if (code == op::signal) return signal(at);
    if (code == op::call) tree.refuse(at, "a C++ function of doubles cannot be run on sets");
    node made{operation(code)};
    std::size_t count = arity(made.code);
    stl::detail::for_each_argument(tree.steps, at,
                                   [&](std::size_t argument) { made.arguments.at(--count) = term(argument); });
    return add(made);
  }

  std::size_t atom(std::size_t at, bool negated) {
    const op code = tree.code(at);
    const std::size_t left = term(tree.left(at));
    std::size_t margin = add(tape_op::subtract, left, term(at - 1));
    if (code == op::equal || code == op::not_equal) margin = add(tape_op::abs, margin);
    const bool reversed = code == op::greater || code == op::greater_equal || code == op::not_equal;
    if (reversed != negated) margin = add(tape_op::negate, margin);
    nodes[margin].strict = stl::detail::holds(code, 0) == negated;
    return margin;
  }

  std::size_t formula(std::size_t at, bool negated) {
    const op code = tree.code(at);
    if (stl::detail::is_atom(code)) return atom(at, negated);
    if (code == op::truth || code == op::falsity) return add({.number = (code == op::truth) != negated ? -1.0 : 1.0});
    if (code == op::negation) return formula(at - 1, !negated);
    const auto join = [&](tape_op how, bool not_left, bool not_right) {
      return add({how, {formula(tree.left(at), not_left), formula(at - 1, not_right)}});
    };
    if (code == op::iff || code == op::exclusive_or) {
      const bool differ = (code == op::exclusive_or) != negated;
      return add({tape_op::min, {join(tape_op::max, false, differ), join(tape_op::max, true, !differ)}});
    }
    const bool both = (code == op::conjunction) != negated;
    return join(both ? tape_op::max : tape_op::min, (code == op::implies) != negated, negated);
  }
};

RLVERIF_ENGINE state_condition::state_condition(std::span<const stl::detail::step> formula, std::size_t root,
                                                bool negated, std::span<const std::string> names) {
  builder made{{formula}, names};
  if (formula[root].size > builder::most_nodes)
    throw input_error{"a condition on one state may have at most 4096 operations"};
  made.formula(root, negated);
  nodes_ = std::move(made.nodes);
}

/// Reads a formula from the top down, and keeps the steps at which the present part is asked.
struct conjunct_reader {
  using op = stl::detail::op;
  static constexpr std::size_t most_conjuncts = 10'000;

  /// A part must hold at all of these steps or, unless `always`, at one.
  struct scope {
    bool always = true;
    stl::window steps{0, 0};

    [[nodiscard]] bool is_point() const { return steps.lower == steps.upper; }
  };

  formula_tree tree;
  std::span<const std::string> names;
  formula_clock clock;
  std::vector<timed_condition> found{};

  void read(std::size_t at, bool negated, scope when) {
    const op code = tree.code(at);
    if (tree.is_timeless(at)) return keep(at, negated, when);
    if (stl::detail::is_atom(code)) tree.refuse(at, "a condition may read only one state");
    if (code == op::negation) return read(at - 1, !negated, when);
    if (code == op::always || code == op::averaged_always) return nest(at, negated, when, {!negated, window_of(at)});
    if (code == op::eventually || code == op::averaged_eventually)
      return nest(at, negated, when, {negated, window_of(at)});
    if (code != op::conjunction && code != op::disjunction && code != op::implies)
      tree.refuse(at, "of the temporal operators it takes always and eventually, joined by `and`");
    if ((code == op::conjunction) == negated)
      tree.refuse(at, "only `and` may join formulas that have a temporal operator");
    if (!when.always && !when.is_point()) tree.refuse(at, "under eventually, `and` may not join temporal operators");
    read(tree.left(at), (code == op::implies) != negated, when);
    read(at - 1, negated, when);
  }

  [[nodiscard]] stl::window window_of(std::size_t at) const {
    const stl::window time = tree.steps[at].within;
    const stl::window steps = stl::detail::in_periods(time, clock.step_time);
    // The monitor's tolerance for a time that counts as on a step.
    const auto on_step = [&](double end, double step) {
      return std::isinf(end) || std::abs(end / clock.step_time - step) <= 1e-6;
    };
    if (clock.dense && !(on_step(time.lower, steps.lower) && on_step(time.upper, steps.upper)))
      tree.refuse(at, "for a flow, the ends of a window must be multiples of the period");
    return steps;
  }

  void nest(std::size_t at, bool negated, scope outer, scope inner) {
    const stl::window sum{outer.steps.lower + inner.steps.lower, outer.steps.upper + inner.steps.upper};
    if (outer.is_point() || (inner.is_point() && std::isfinite(sum.upper)) || outer.always == inner.always)
      return read(at - 1, negated, {outer.is_point() ? inner.always : outer.always, sum});
    if (!outer.always) tree.refuse(at, "always cannot stand under eventually");
    if (clock.dense || std::isinf(sum.upper))
      tree.refuse(at, "under always, eventually needs a plant with a step, and both need a window");
    for (double step = outer.steps.lower; step <= outer.steps.upper; ++step)
      read(at - 1, negated, {false, {step + inner.steps.lower, step + inner.steps.upper}});
  }

  void keep(std::size_t at, bool negated, scope when) {
    if (found.size() == most_conjuncts) throw input_error{"a proof takes at most 10000 windows"};
    const auto step_at = [&](double end) {
      return std::isinf(end) ? clock.max_steps.value() : static_cast<std::size_t>(end);
    };
    found.push_back(
        {{tree.steps, at, negated, names}, when.always, step_at(when.steps.lower), step_at(when.steps.upper)});
  }
};

RLVERIF_ENGINE std::vector<timed_condition> conjuncts_of(std::span<const stl::detail::step> formula,
                                                         std::span<const std::string> names,
                                                         const formula_clock& clock) {
  static_cast<void>(last_sample_read(formula, clock.step_time, 1, clock.max_steps));  // It checks the windows.
  conjunct_reader reader{{formula}, names, clock};
  reader.read(formula.size() - 1, false, {});
  return std::move(reader.found);
}

RLVERIF_ENGINE state_condition invariant_of(std::span<const stl::detail::step> formula,
                                            std::span<const std::string> names, bool negated) {
  const formula_tree tree{formula};
  const std::size_t root = formula.size() - 1;
  const stl::window time = formula[root].within;
  if (tree.code(root) != stl::detail::op::always || time.lower != 0 || !stl::detail::is_valid(time) ||
      !tree.is_timeless(root - 1))
    tree.refuse(root, "a certificate or a shield needs one always from time 0, around a condition on one state");
  return {formula, root - 1, negated, names};
}

}  // namespace rlverif::detail
