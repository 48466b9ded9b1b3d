#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <rlverif/system/detail/tape.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

using rlverif::detail::tape;
using rlverif::detail::tape_op;

/// A flow as the few kinds of step whose Taylor coefficients have simple recurrences (Griewank and Walther, 2008).
/// Its first steps are the inputs: the state, the control, and the noise.
struct flow_program {
  using id = tape::id;

  enum class kind : std::uint8_t {
    input,
    sum,       ///< `constant` plus the `terms`.
    product,   ///< Of two arguments.
    function,  ///< `code` of its arguments. Its derivative is the sum of that of each argument times its `slopes`.
    stair,     ///< A floor or, if `code` is fmod, the whole number towards 0.
    kink,      ///< The larger of arguments 1 and 2, whose difference is argument 0.
    jump,      ///< Argument 1 where argument 0 is positive, and otherwise argument 2.
  };

  /// What a step changes with while the control is held.
  enum cause : std::uint8_t { by_state = 1, by_noise = 2 };

  struct term {
    id step = 0;
    interval weight;
  };

  struct step {
    kind is = kind::input;
    tape_op code = tape_op::constant;
    std::vector<id> arguments{};
    std::vector<id> slopes{};  ///< They may come later, since only their lower coefficients are read.
    std::vector<term> terms{};
    interval constant{};
    unsigned changes = 0;
  };

  std::size_t states = 0, controls = 0, noises = 0;
  std::vector<step> steps;
  std::vector<id> rates;  ///< The derivative of each variable of the state.

  [[nodiscard]] std::size_t inputs() const noexcept { return states + controls + noises; }
};

/// Translates a tape. Sums and constant factors are gathered until something else reads them.
class flow_compiler {
 public:
  using id = tape::id;

  flow_compiler(std::size_t states, std::size_t controls, std::size_t noises)
      : program_{states, controls, noises, std::vector<flow_program::step>(states + controls + noises), {}} {}

  [[nodiscard]] flow_program operator()(const tape& equations, std::span<const id> rates) && {
    const std::span nodes = equations.nodes();
    std::vector<std::size_t> readers(nodes.size());
    for (const id rate : rates) ++readers[rate];
    for (std::size_t at = nodes.size(); at-- > 0;) {
      for (std::size_t k = 0; readers[at] > 0 && k < arity(nodes[at].code); ++k) ++readers[nodes[at].arguments[k]];
    }
    std::vector<sum> values(nodes.size());
    const auto read = [&](id node) { return --readers[node] == 0 ? std::move(values[node]) : values[node]; };
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (readers[at] == 0) continue;
      std::array<sum, 3> arguments;
      for (std::size_t k = 0; k < arity(nodes[at].code); ++k) arguments[k] = read(nodes[at].arguments[k]);
      values[at] = translated(nodes[at], std::move(arguments));
      if (readers[at] > 1 && values[at].terms.size() > 1) values[at] = alone(step_of(values[at]));
    }
    for (const id rate : rates) program_.rates.push_back(step_of(values[rate]));
    mark_changes();
    return std::move(program_);
  }

 private:
  using kind = flow_program::kind;

  struct sum {
    interval constant{};
    std::vector<flow_program::term> terms{};
  };

  static sum alone(id step) { return {0, {{step, 1}}}; }

  static sum scaled(sum all, interval by) {
    all.constant = all.constant.finite() && by.finite() ? all.constant * by : interval::whole();
    for (flow_program::term& each : all.terms) each.weight = each.weight.finite() ? each.weight * by : each.weight;
    return all;
  }

  static sum added(sum a, const sum& b) {
    a.constant += b.constant;
    a.terms.insert(a.terms.end(), b.terms.begin(), b.terms.end());
    return a;
  }

  id emit(flow_program::step next) {
    program_.steps.push_back(std::move(next));
    return static_cast<id>(program_.steps.size() - 1);
  }

  id step_of(const sum& all) {
    if (all.terms.size() == 1 && same_ends(all.constant, 0) && same_ends(all.terms[0].weight, 1))
      return all.terms[0].step;
    std::map<id, interval> weights;
    for (const auto& [step, weight] : all.terms) weights[step] += weight;
    flow_program::step next{.is = kind::sum, .constant = all.constant};
    next.terms.reserve(weights.size());
    for (const auto& [step, weight] : weights) next.terms.push_back({step, weight});
    return emit(std::move(next));
  }

  /// A step and a constant whose product is the sum.
  flow_program::term factored(const sum& all) {
    return all.terms.size() == 1 && same_ends(all.constant, 0) ? all.terms[0] : flow_program::term{step_of(all), 1};
  }

  sum product(const sum& a, const sum& b) {
    if (a.terms.empty() || b.terms.empty()) return a.terms.empty() ? scaled(b, a.constant) : scaled(a, b.constant);
    const flow_program::term left = factored(a);
    const flow_program::term right = factored(b);
    const sum plain = alone(emit({.is = kind::product, .arguments = {left.step, right.step}}));
    return scaled(scaled(plain, left.weight), right.weight);
  }

  sum squared(const sum& x) {
    const flow_program::term root = factored(x);
    return product({0, {root}}, {0, {root}});
  }

  /// A function of one argument; `divide` is the reciprocal. Each is made once, so a sine and a cosine share theirs.
  sum function(tape_op code, const sum& argument) {
    const id x = step_of(argument);
    const auto [known, fresh] = functions_.try_emplace({code, x}, static_cast<id>(program_.steps.size()));
    if (!fresh) return alone(known->second);
    const id y = emit({.is = kind::function, .code = code, .arguments = {x}});
    const id slope = step_of(slope_of(code, alone(x), alone(y)));
    program_.steps[y].slopes = {slope};
    return alone(y);
  }

  sum slope_of(tape_op code, const sum& x, const sum& y) {
    const auto one_plus = [&](double sign, const sum& z) { return added({1}, scaled(squared(z), sign)); };
    const auto inverse = [&](const sum& z) { return function(tape_op::divide, z); };
    switch (code) {
      case tape_op::divide: return scaled(squared(y), -1);
      case tape_op::sqrt: return scaled(inverse(y), 0.5);
      case tape_op::log: return inverse(x);
      case tape_op::sin: return function(tape_op::cos, x);
      case tape_op::cos: return scaled(function(tape_op::sin, x), -1);
      case tape_op::tan: return one_plus(1, y);
      case tape_op::tanh: return one_plus(-1, y);
      case tape_op::atan: return inverse(one_plus(1, x));
      case tape_op::asin: return inverse(function(tape_op::sqrt, one_plus(-1, x)));
      case tape_op::acos: return scaled(slope_of(tape_op::asin, x, y), -1);
      default: return y;  // Of exp.
    }
  }

  sum whole_power(const sum& x, int n) {
    if (n < 0) return function(tape_op::divide, whole_power(x, -n));
    if (n <= 1) return n == 1 ? x : added({1}, scaled(x, 0));  // It is undefined if x is.
    return n % 2 == 0 ? squared(whole_power(x, n / 2)) : product(x, whole_power(x, n - 1));
  }

  /// A real power, or the angle of (b, a).
  sum of_two(tape_op code, const sum& a, const sum& b) {
    const id y = emit({.is = kind::function, .code = code, .arguments = {step_of(a), step_of(b)}});
    const sum first = alone(program_.steps[y].arguments[0]);
    const sum second = alone(program_.steps[y].arguments[1]);
    std::array<sum, 2> slopes;
    if (code == tape_op::power) {
      slopes[0] = product(product(alone(y), b), function(tape_op::divide, first));
      if (!b.terms.empty()) slopes[1] = product(alone(y), function(tape_op::log, first));
    } else {
      const sum inverse = function(tape_op::divide, added(squared(first), squared(second)));
      slopes = {product(second, inverse), scaled(product(first, inverse), -1)};
    }
    std::vector steps{step_of(slopes[0]), step_of(slopes[1])};
    program_.steps[y].slopes = std::move(steps);
    return alone(y);
  }

  sum larger(const sum& a, const sum& b) {
    const id first = step_of(a);
    const id second = step_of(b);
    const id excess = step_of(added(alone(first), scaled(alone(second), -1)));
    return alone(emit({.is = kind::kink, .arguments = {excess, first, second}}));
  }

  sum absolute(const sum& x) {
    if (x.terms.empty()) return {abs(x.constant)};
    const sum own = alone(step_of(x));
    sum size = larger(own, scaled(own, -1));
    program_.steps.back().code = tape_op::abs;
    return size;
  }

  sum quotient(const sum& a, const sum& b) {
    return b.terms.empty() ? scaled(a, 1 / b.constant) : product(a, function(tape_op::divide, b));
  }

  sum stair(tape_op code, const sum& x) {
    return alone(emit({.is = kind::stair, .code = code, .arguments = {step_of(x)}}));
  }

  sum translated(const tape::node& node, std::array<sum, 3> arguments) {
    auto& [a, b, c] = arguments;
    if (node.code == tape_op::constant) return {node.value};
    if (node.code == tape_op::input) return alone(node.arguments[0]);
    if (std::ranges::all_of(arguments, [](const sum& each) { return each.terms.empty() && each.constant.finite(); }))
      return {calculate(node.code, a.constant, b.constant, c.constant)};
    switch (node.code) {
      case tape_op::negate: return scaled(std::move(a), -1);
      case tape_op::add: return added(std::move(a), b);
      case tape_op::subtract: return added(std::move(a), scaled(std::move(b), -1));
      case tape_op::multiply: return product(a, b);
      case tape_op::square: return squared(a);
      case tape_op::divide: return quotient(a, b);
      case tape_op::power:
        if (!b.terms.empty() || !rlverif::detail::is_whole(b.constant)) return of_two(node.code, a, b);
        return whole_power(alone(step_of(a)), static_cast<int>(b.constant.lower));
      case tape_op::atan2: return of_two(node.code, a, b);
      case tape_op::hypot: return function(tape_op::sqrt, added(squared(a), squared(b)));
      case tape_op::abs: return absolute(a);
      case tape_op::max: return larger(a, b);
      case tape_op::min: return scaled(larger(scaled(a, -1), scaled(b, -1)), -1);
      case tape_op::floor: return stair(node.code, a);
      case tape_op::fmod: {
        const sum size = absolute(b);
        return added(a, scaled(product(stair(node.code, quotient(a, size)), size), -1));
      }
      case tape_op::if_positive:
        return alone(emit({.is = kind::jump, .arguments = {step_of(a), step_of(b), step_of(c)}}));
      default: return function(node.code, a);
    }
  }

  void mark_changes() {
    std::vector<flow_program::step>& steps = program_.steps;
    for (std::size_t i = 0; i < program_.states; ++i) {
      const flow_program::step& rate = steps[program_.rates[i]];
      const bool rests = rate.is == kind::sum && rate.terms.empty() && same_ends(rate.constant, 0);
      steps[i].changes = rests ? 0U : unsigned{flow_program::by_state};
    }
    for (std::size_t i = program_.states + program_.controls; i < program_.inputs(); ++i)
      steps[i].changes = flow_program::by_noise;
    for (flow_program::step& each : steps) {
      for (const id argument : each.arguments) each.changes |= steps[argument].changes;
      for (const flow_program::term& part : each.terms) each.changes |= steps[part.step].changes;
    }
  }

  flow_program program_;
  std::map<std::pair<tape_op, id>, id> functions_;
};

}  // namespace rlverif::reach::detail
