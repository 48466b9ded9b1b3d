#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/logic/detail/expression.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Reads conditions with Python's precedence, such as `terminated and (reward <= -100 or abs(x) > 1)`.
/// From the loosest: or, and, not, comparisons (which chain), + and -, * and /, signs, powers.
class expression_parser {
 public:
  static constexpr std::size_t max_depth = 200;
  static constexpr std::size_t max_length = 20'000;

  [[nodiscard]] static expression parse(std::string_view text) {
    expression_parser parser{text};
    if (text.size() > max_length) parser.fail("at most " + std::to_string(max_length) + " characters");
    parser.disjunction();
    if (!parser.rest().empty()) parser.fail("an operator or the end");
    return std::move(parser.result_);
  }

 private:
  using spellings = std::initializer_list<std::pair<std::string_view, opcode>>;

  explicit expression_parser(std::string_view text) : text_{text} {}

  [[noreturn]] void fail(const std::string& expected) {
    const std::string found = rest().empty() ? "the end" : quote(rest());
    throw input_error{"in " + quote(text_) + ", at character " + std::to_string(at_ + 1) + ": expected " + expected +
                      ", but found " + found};
  }

  std::string_view rest() noexcept {
    while (at_ < text_.size() && is_blank(text_[at_])) ++at_;
    return text_.substr(at_);
  }

  static bool in_name(char c) noexcept {
    return is_letter(c) || is_digit(c) || !is_ascii(c) || c == '_' || c == '.' || c == '[' || c == ']';
  }

  bool take(std::string_view token) noexcept {
    const std::string_view next = rest();
    if (!equal_ignoring_case(next.substr(0, token.size()), token)) return false;
    if (is_letter(token.back()) && next.size() > token.size() && in_name(next[token.size()])) return false;
    at_ += token.size();
    return true;
  }

  std::optional<opcode> take(spellings choices) noexcept {
    for (const auto& [token, code] : choices) {
      if (take(token)) return code;
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(quote(token));
  }

  void emit(opcode code, double value = 0) { result_.program.push_back({.code = code, .value = value}); }

  void chain(void (expression_parser::*part)(), spellings operators) {
    (this->*part)();
    while (const auto code = take(operators)) {
      (this->*part)();
      emit(*code);
    }
  }

  void nested(void (expression_parser::*part)()) {
    if (++depth_ > max_depth) fail("at most " + std::to_string(max_depth) + " levels of nesting");
    (this->*part)();
    --depth_;
  }

  void disjunction() {
    chain(&expression_parser::conjunction,
          {{"or", opcode::logical_or}, {"||", opcode::logical_or}, {"|", opcode::logical_or}});
  }
  void conjunction() {
    chain(&expression_parser::negation,
          {{"and", opcode::logical_and}, {"&&", opcode::logical_and}, {"&", opcode::logical_and}});
  }
  void sum() { chain(&expression_parser::product, {{"+", opcode::add}, {"-", opcode::subtract}}); }
  void product() { chain(&expression_parser::signed_power, {{"*", opcode::multiply}, {"/", opcode::divide}}); }

  void negation() {
    if (!take("not") && !take("!") && !take("~")) return comparison();
    nested(&expression_parser::negation);
    emit(opcode::logical_not);
  }

  std::optional<opcode> take_comparison() noexcept {
    return take({{"<=", opcode::less_equal},
                 {">=", opcode::greater_equal},
                 {"==", opcode::equal},
                 {"!=", opcode::not_equal},
                 {"<", opcode::less},
                 {">", opcode::greater},
                 {"=", opcode::equal}});
  }

  void comparison() {
    auto& program = result_.program;
    const std::size_t left = program.size();
    sum();
    auto code = take_comparison();
    if (code && (rest().starts_with('"') || rest().starts_with('\''))) return compare_text(left, *code);
    for (bool first = true; code; first = false) {
      const auto right = std::ssize(program);
      sum();
      const std::vector<instruction> shared(program.begin() + right, program.end());
      emit(*code);
      if (!first) emit(opcode::logical_and);
      code = take_comparison();
      if (code) program.insert(program.end(), shared.begin(), shared.end());  // a < b < c is a < b and b < c.
      if (program.size() > 2 * max_length) fail("a simpler chain of comparisons");
    }
  }

  void compare_text(std::size_t left, opcode code) {
    const bool one_name = result_.program.size() == left + 1 && result_.program.back().code == opcode::load;
    if (!one_name || (code != opcode::equal && code != opcode::not_equal))
      fail("a number, as text needs the form column == \"text\"");
    result_.operands.back().text = delimited();
    if (code == opcode::not_equal) emit(opcode::logical_not);
  }

  void signed_power() {
    if (const auto sign = take({{"-", opcode::negate}, {"+", opcode::add}})) {
      nested(&expression_parser::signed_power);
      if (sign == opcode::negate) emit(opcode::negate);
      return;
    }
    atom();
    if (!take("**") && !take("^")) return;
    nested(&expression_parser::signed_power);
    emit(opcode::power);
  }

  void atom() {
    const std::string_view next = rest();
    if (take("(")) {
      nested(&expression_parser::disjunction);
      return expect(")");
    }
    if (take("true")) return emit(opcode::constant, 1);
    if (take("false")) return emit(opcode::constant, 0);
    if (next.starts_with('`')) return load(delimited());
    if (next.empty() || !in_name(next[0])) fail("a number, a column or \"(\"");
    if (is_digit(next[0]) || next[0] == '.') return number();
    const std::size_t start = at_;
    const auto function =
        take({{"abs", opcode::abs}, {"sqrt", opcode::sqrt}, {"min", opcode::min}, {"max", opcode::max}});
    if (function && take("(")) return call(*function);
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(next, in_name) - next.begin());
    at_ = start + length;
    if (rest().starts_with('(')) fail("an operator; the functions are abs, sqrt, min and max");
    load(std::string{next.substr(0, length)});
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc{}) fail("a number");
    at_ = static_cast<std::size_t>(end - text_.data());
    emit(opcode::constant, value);
  }

  void call(opcode function) {
    nested(&expression_parser::disjunction);
    if (function == opcode::abs || function == opcode::sqrt) {
      emit(function);
    } else {
      expect(",");
      do {  // NOLINT(*-avoid-do-while): at least one more argument
        nested(&expression_parser::disjunction);
        emit(function);
      } while (take(","));
    }
    expect(")");
  }

  void load(std::string name) {
    result_.program.push_back({.code = opcode::load, .operand = result_.operands.size()});
    result_.operands.push_back({std::move(name), std::nullopt});
  }

  /// The text between the next character and its next occurrence.
  std::string delimited() {
    const std::string_view next = rest();
    const std::size_t end = next.find(next[0], 1);
    if (end == std::string_view::npos) fail("a closing quote");
    at_ += end + 1;
    return std::string{next.substr(1, end - 1)};
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  expression result_;
};

}  // namespace rlverif::detail
