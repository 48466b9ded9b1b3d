#pragma once

#include <cstddef>
#include <map>
#include <rlverif/io/systems/expression.hpp>
#include <rlverif/system/detail/equations.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail::systems {

using id = tape::id;

/// How a node that is 0 or 1 was written, so that a requirement can read it as a formula.
struct condition {
  word code{};  ///< `less`, `less_equal`, `equal`, `not_equal`, or a connective.
  id first = 0, second = 0;
};

/// Reduces the language's operations to the tape's. A condition is 1 or 0, and any number but 0 is true.
class terms : public equations {
 public:
  [[nodiscard]] const condition* condition_at(id at) const {
    const auto found = conditions_.find(at);
    return found == conditions_.end() ? nullptr : &found->second;
  }

  id copy(id of) { return add(tape_call{.arguments = {of}}); }

  /// `lookup(node)` gives the value of a name.
  template <class Lookup>
  id built(const lang::tree<symbol>& text, const Lookup& lookup) {
    struct part {
      id value = 0;
      std::optional<id> shared{};  ///< In a < b < c, the b.
    };
    const auto build = [&](const lang::node<symbol>& next, std::span<const part> parts) -> part {
      if (next.symbol.code == word::number) return {constant(next.symbol.value)};
      if (next.symbol.code == word::name) return {lookup(next)};
      std::vector<id> operands;
      operands.reserve(parts.size());
      for (const part& each : parts) operands.push_back(each.shared.value_or(each.value));
      id value = applied(next.symbol, operands);
      if (parts[0].shared) value = logic(word::logical_and, parts[0].value, value);
      return {value, next.chained ? std::optional{operands[1]} : std::nullopt};
    };
    return lang::fold<part>(text, build).value;
  }

  /// The one of `options` whose number, from 0, is nearest to `index`. Beyond them it is undefined.
  id picked(id index, std::span<const id> options) {
    const id undefined = add(tape_op::sqrt, constant(-1));
    id value = undefined;
    for (std::size_t k = options.size(); k-- > 0;)
      value = add(tape_op::if_positive, past(index, k + 1), value, options[k]);
    return add(tape_op::if_positive, past(index, 0), value, undefined);
  }

  /// 0 unless `picked` takes option k.
  id picks(id index, std::size_t k) {
    const id zero = constant(0);
    return add(tape_op::if_positive, past(index, k), add(tape_op::if_positive, past(index, k + 1), zero, constant(1)),
               zero);
  }

  /// The nearest of some numbers in increasing order, and of two the lower.
  id nearest(id x, std::span<const double> values) {
    id value = constant(values.back());
    for (std::size_t k = values.size() - 1; k-- > 0;)
      value = add(tape_op::if_positive, difference(x, constant(values[k] / 2 + values[k + 1] / 2)), value,
                  constant(values[k]));
    return value;
  }

 private:
  [[nodiscard]] bool is(id at, double number) const {
    const std::optional<tape_constant>& value = constant_at(at);
    return value && same_ends(value->bounds, number);
  }

  id past(id index, std::size_t k) { return difference(index, constant(static_cast<double>(k) - 0.5)); }

  id difference(id a, id b) {
    if (is(b, 0)) return a;
    return is(a, 0) ? add(tape_op::negate, b) : add(tape_op::subtract, a, b);
  }

  id noted(id truth, const condition& written) {
    if (!constant_at(truth)) conditions_.try_emplace(truth, written);
    return truth;
  }

  id compared(word code, id a, id b) {
    if (code == word::greater || code == word::greater_equal)
      return compared(code == word::greater ? word::less : word::less_equal, b, a);
    const bool strict = code == word::less || code == word::not_equal;
    id margin = code == word::less ? difference(b, a) : difference(a, b);
    if (code == word::equal || code == word::not_equal) margin = add(tape_op::abs, margin);
    return noted(add(tape_op::if_positive, margin, constant(strict ? 1 : 0), constant(strict ? 0 : 1)), {code, a, b});
  }

  id truth_of(id x) { return condition_at(x) != nullptr ? x : compared(word::not_equal, x, constant(0)); }

  id chosen(id test, id yes, id no) {
    const id truth = truth_of(test);
    if (constant_at(truth)) return add(tape_op::if_positive, truth, yes, no);
    const auto [margin, above, otherwise] = node(truth).arguments;
    if (is(above, 1) && is(otherwise, 0)) return add(tape_op::if_positive, margin, yes, no);
    if (is(above, 0) && is(otherwise, 1)) return add(tape_op::if_positive, margin, no, yes);
    return add(tape_op::if_positive, truth, yes, no);
  }

  id logic(word code, id a, id b) {
    const condition written{code, truth_of(a), truth_of(b)};
    if (code == word::logical_not) return noted(chosen(a, constant(0), constant(1)), written);
    if (code == word::logical_and) return noted(chosen(a, written.second, constant(0)), written);
    return noted(chosen(a, constant(1), written.second), written);
  }

  id rounded_up(id x) { return add(tape_op::subtract, constant(0), add(tape_op::floor, add(tape_op::negate, x))); }
  id half(id x) { return add(tape_op::multiply, x, constant(0.5)); }

  /// As in Python, a half goes to the even neighbour. Each of the two terms has every other jump.
  id rounded(id x) {
    const id offset = constant(0.5);
    const id below = rounded_up(half(add(tape_op::subtract, x, offset)));
    return add(tape_op::add, below, add(tape_op::floor, half(add(tape_op::add, x, offset))));
  }

  id arithmetic(word code, id a, id b) {
    switch (code) {
      case word::add: return add(tape_op::add, a, b);
      case word::subtract: return add(tape_op::subtract, a, b);
      case word::multiply: return add(tape_op::multiply, a, b);
      case word::divide: return add(tape_op::divide, a, b);
      case word::power: return is(b, 2) ? add(tape_op::square, a) : add(tape_op::power, a, b);
      case word::floor_divide: return add(tape_op::floor, add(tape_op::divide, a, b));
      default: return add(tape_op::subtract, a, add(tape_op::multiply, arithmetic(word::floor_divide, a, b), b));
    }
  }

  id function_of_one(word code, id x) {
    switch (code) {
      case word::ceil: return rounded_up(x);
      case word::round: return rounded(x);
      case word::sign:
        return add(tape_op::if_positive, x, constant(1),
                   add(tape_op::if_positive, add(tape_op::negate, x), constant(-1), constant(0)));
      case word::sinh:
      case word::cosh: {
        const id rising = add(tape_op::exp, x);
        const id falling = add(tape_op::exp, add(tape_op::negate, x));
        return half(add(code == word::sinh ? tape_op::subtract : tape_op::add, rising, falling));
      }
      default: {
        const id base = add(tape_op::log, constant(code == word::log2 ? 2 : 10));
        return add(tape_op::divide, add(tape_op::log, x), base);
      }
    }
  }

  id applied(const symbol& what, std::span<const id> x) {
    const word code = what.code;
    if (code >= word::add && code <= word::floor_divide) return arithmetic(code, x[0], x[1]);
    if (code >= word::less && code <= word::not_equal) return compared(code, x[0], x[1]);
    if (code >= word::logical_not && code <= word::logical_or) return logic(code, x[0], x.back());
    switch (code) {
      case word::plus: return x[0];
      case word::minus: return add(tape_op::negate, x[0]);
      case word::if_else: return chosen(x[1], x[0], x[2]);
      case word::question:
      case word::choose: return chosen(x[0], x[1], x[2]);
      case word::clip: return add(tape_op::min, add(tape_op::max, x[0], x[1]), x[2]);
      case word::pick: return picked(x[0], x.subspan(1));
      case word::on_tape: break;
      default: return function_of_one(code, x[0]);
    }
    if (arity(what.operation) != 2) return add(what.operation, x[0], x[x.size() / 2], x.back());
    id value = x[0];
    for (const id next : x.subspan(1)) value = add(what.operation, value, next);
    return value;
  }

  std::map<id, condition> conditions_;
};

}  // namespace rlverif::detail::systems
