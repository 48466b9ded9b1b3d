#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/logic/formula.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace rlverif::detail {

/// From the loosest: U, W and R; X, F and G; =>; <=>; |; &; !.
class formula_parser {
  using formula = pctl::formula;

 public:
  static constexpr std::size_t max_depth = 200;
  static constexpr std::size_t max_size = 100'000;  ///< Characters; also operators, once W and <=> are written out.

  explicit formula_parser(std::string_view text) : text_{text} {}

  [[nodiscard]] formula whole() {
    if (text_.size() > max_size) fail("at most " + std::to_string(max_size) + " characters");
    if (rest().starts_with('"')) {  // A property may begin with its name and a colon.
      const std::size_t first = at_;
      quoted();
      if (!take(":")) at_ = first;
    }
    formula result = path();
    take(";");
    if (!rest().empty()) fail("an operator or the end");
    return result;
  }

 private:
  [[noreturn]] void fail(const std::string& expected) {
    const std::string found = rest().empty() ? "the end" : quote(rest());
    throw input_error{"the property, at column " + std::to_string(at_ + 1) + ": expected " + expected + ", but found " +
                      found};
  }

  std::string_view rest() noexcept {
    while (at_ < text_.size() && (is_blank(text_[at_]) || text_.substr(at_).starts_with("//")))
      at_ = is_blank(text_[at_]) ? at_ + 1 : std::min(text_.find('\n', at_), text_.size());
    return text_.substr(at_);
  }

  bool take(std::string_view token) noexcept {
    const std::string_view next = rest();
    if (!next.starts_with(token)) return false;
    const char after = next.size() > token.size() ? next[token.size()] : ' ';
    if (is_letter(token.back()) && (is_letter(after) || is_digit(after) || after == '_')) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(quote(token));
  }

  template <class Number>
  Number number(const char* expected) {
    const std::string_view next = rest();
    Number value{};
    const auto [end, error] = std::from_chars(next.data(), next.data() + next.size(), value);
    if (error != std::errc{} || next[0] == '-' || !std::isfinite(static_cast<double>(value))) fail(expected);
    at_ += static_cast<std::size_t>(end - next.data());
    return value;
  }
  std::size_t count() { return number<std::uint32_t>("a number of steps below 2^32"); }

  std::string quoted() {
    expect("\"");
    const std::size_t end = text_.find('"', at_);
    if (end == std::string_view::npos) fail("a name and its closing quote");
    const std::size_t first = std::exchange(at_, end + 1);
    return std::string{text_.substr(first, end - first)};
  }

  pctl::window steps() {
    if (take("<=")) return {0, count()};
    if (take(">=")) return {count()};
    if (take(">")) return {count() + 1};
    pctl::window result;
    if (take("<")) {
      const std::size_t end = count();
      if (end == 0) fail("a bound that leaves a step");
      result.last = end - 1;
    } else if (take("=")) {
      result.last = result.first = count();
    } else if (take("[")) {
      result.first = count();
      expect(",");
      result.last = count();
      if (*result.last < result.first) fail("bounds in ascending order");
      expect("]");
    }
    return result;
  }

  formula nested(formula (formula_parser::*rule)()) {
    if (++depth_ > max_depth) fail("at most " + std::to_string(max_depth) + " levels of nesting");
    formula result = (this->*rule)();
    --depth_;
    return result;
  }

  /// Counts a part that is about to be written twice.
  void copying(const formula& part) {
    if (++copied_ > max_size) fail("fewer nested W and <=>");
    for (const formula& inner : part.parts) copying(inner);
  }

  formula path() {
    formula left = unary();
    for (const std::string_view name : {"U", "W", "R"}) {
      if (!take(name)) continue;
      const pctl::window bound = steps();
      formula right = unary();
      if (name == "U") return U(std::move(left), std::move(right), bound);
      if (name == "R") return R(std::move(left), std::move(right), bound);
      copying(right);
      if (bound.first > 0) copying(left);
      return W(std::move(left), right, bound);
    }
    return left;
  }

  formula unary() {
    if (take("X")) return X(nested(&formula_parser::unary));
    const bool always = take("G");
    if (!always && !take("F")) return implication();
    const pctl::window bound = steps();
    return (always ? pctl::G : pctl::F)(nested(&formula_parser::unary), bound);
  }

  formula implication() {
    formula left = equivalence();
    return take("=>") ? implies(std::move(left), nested(&formula_parser::implication)) : left;
  }

  formula equivalence() {
    formula left = disjunction();
    if (!take("<=>")) return left;
    const formula right = nested(&formula_parser::equivalence);
    copying(left);
    copying(right);
    return (left && right) || (!left && !right);
  }

  formula disjunction() {
    formula result = conjunction();
    while (take("|")) result = std::move(result) || conjunction();
    return result;
  }

  formula conjunction() {
    formula result = primary();
    while (take("&")) result = std::move(result) && primary();
    return result;
  }

  formula bracketed(std::string_view open, std::string_view close) {
    expect(open);
    formula inner = nested(&formula_parser::path);
    expect(close);
    return inner;
  }

  formula primary() {
    using pctl::op;
    using pctl::optimum;
    if (take("!")) return !nested(&formula_parser::primary);
    if (rest().starts_with('"')) return pctl::label(quoted());
    if (rest().starts_with('(')) return bracketed("(", ")");
    if (take("true")) return pctl::constant(true);
    if (take("false")) return pctl::constant(false);
    if (take("A")) return A(bracketed("[", "]"));
    if (take("E")) return E(bracketed("[", "]"));
    if (take("S") || take("LRA")) return measure(op::steady, optimum::none);
    if (take("Smin") || take("LRAmin")) return measure(op::steady, optimum::min);
    if (take("Smax") || take("LRAmax")) return measure(op::steady, optimum::max);
    if (take("P")) return measure(op::probability, optimum::none);
    if (take("Pmin")) return measure(op::probability, optimum::min);
    if (take("Pmax")) return measure(op::probability, optimum::max);
    if (take("R")) return measure(op::reward, optimum::none);
    if (take("Rmin")) return measure(op::reward, optimum::min);
    if (take("Rmax")) return measure(op::reward, optimum::max);
    if (take("filter")) return filtered();
    fail("a label in double quotes, P, R, S, A, E, filter or \"(\" (X, F and G need parentheses after !, &, | and =>)");
  }

  formula measure(pctl::op kind, pctl::optimum goal) {
    using pctl::relation;
    formula result{.kind = kind, .goal = goal};
    if (kind == pctl::op::reward && take("{")) {
      result.name = quoted();
      expect("}");
    }
    if (goal == pctl::optimum::none && take("min")) result.goal = pctl::optimum::min;
    if (result.goal == pctl::optimum::none && take("max")) result.goal = pctl::optimum::max;
    if (take("<")) {
      result.compare = take("=") ? relation::at_most : relation::less;
    } else if (take(">")) {
      result.compare = take("=") ? relation::at_least : relation::greater;
    } else if (!take("=") || !take("?")) {
      fail("=? or a threshold such as <=0.01");
    }
    if (result.compare != relation::query) result.threshold = number<double>("a threshold of 0 or more");
    if (result.threshold > 1 && kind != pctl::op::reward) fail("a threshold of at most 1 before this");
    expect("[");
    result.parts.push_back(nested(kind == pctl::op::reward ? &formula_parser::reward_path : &formula_parser::path));
    expect("]");
    return result;
  }

  formula reward_path() {
    if (take("S")) return pctl::long_run();
    const bool sum = take("C");
    if (!sum && !take("I")) return path();
    expect(sum ? "<=" : "=");
    return sum ? pctl::cumulative(count()) : pctl::instant(count());
  }

  formula filtered() {
    static constexpr std::array<std::string_view, 7> names{"min", "max", "avg", "sum", "count", "forall", "exists"};
    expect("(");
    std::size_t index = 0;
    while (index < names.size() && !take(names[index])) ++index;
    if (index == names.size()) fail("one of " + quote_all(names));
    expect(",");
    formula of = nested(&formula_parser::path);
    formula states = take(",") ? nested(&formula_parser::path) : formula{};
    expect(")");
    return filter(static_cast<pctl::reduction>(index), std::move(of), std::move(states));
  }

  std::string_view text_;
  std::size_t at_ = 0, depth_ = 0, copied_ = 0;
};

}  // namespace rlverif::detail

namespace rlverif::pctl {

/// Reads a property in PRISM's syntax, over labels. A syntax error names its column.
[[nodiscard]] inline formula parse(std::string_view text) { return detail::formula_parser{text}.whole(); }

}  // namespace rlverif::pctl
