#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/wording.hpp>
#include <rlverif/lang/parser.hpp>
#include <rlverif/system/detail/tape.hpp>
#include <string>
#include <string_view>
#include <vector>

// The expressions of a system file: label rules, with more functions and with conditions.
namespace rlverif::detail::systems {

using lang::form;

// clang-format off
enum class word : std::uint8_t {
  number, name,
  on_tape,  ///< An operation of the tape, folded over any further arguments.
  plus, minus, add, subtract, multiply, divide, power, modulo, floor_divide,
  less, less_equal, greater, greater_equal, equal, not_equal, logical_not, logical_and, logical_or,
  if_else,   ///< a if c else b
  question,  ///< c ? a : b
  choose,    ///< if(c, a, b)
  sinh, cosh, ceil, round, sign, clip, log2, log10, pick,
};
// clang-format on

struct symbol {
  word code{};
  double value = 0;
  std::string_view name{};
  tape_op operation{};
};

struct function {
  std::string_view name;
  word code = word::on_tape;
  tape_op operation{};
  std::size_t arguments = arity(operation);
  bool takes_more = false;
};

// clang-format off
inline constexpr auto functions = std::to_array<function>({
    {"abs", word::on_tape, tape_op::abs}, {"sqrt", word::on_tape, tape_op::sqrt}, {"exp", word::on_tape, tape_op::exp},
    {"log", word::on_tape, tape_op::log}, {"ln", word::on_tape, tape_op::log},
    {"log2", word::log2, {}, 1}, {"log10", word::log10, {}, 1}, {"pow", word::power, {}, 2},
    {"sin", word::on_tape, tape_op::sin}, {"cos", word::on_tape, tape_op::cos}, {"tan", word::on_tape, tape_op::tan},
    {"asin", word::on_tape, tape_op::asin}, {"acos", word::on_tape, tape_op::acos},
    {"atan", word::on_tape, tape_op::atan}, {"atan2", word::on_tape, tape_op::atan2},
    {"sinh", word::sinh, {}, 1}, {"cosh", word::cosh, {}, 1}, {"tanh", word::on_tape, tape_op::tanh},
    {"hypot", word::on_tape, tape_op::hypot, 2, true},
    {"min", word::on_tape, tape_op::min, 2, true}, {"max", word::on_tape, tape_op::max, 2, true},
    {"clip", word::clip, {}, 3}, {"clamp", word::clip, {}, 3}, {"sign", word::sign, {}, 1},
    {"floor", word::on_tape, tape_op::floor}, {"ceil", word::ceil, {}, 1}, {"round", word::round, {}, 1},
    {"fmod", word::on_tape, tape_op::fmod}, {"mod", word::modulo, {}, 2},
    {"if", word::choose, {}, 3}, {"where", word::choose, {}, 3}, {"pick", word::pick, {}, 2, true},
    {"if_positive", word::on_tape, tape_op::if_positive},
    {"arcsin", word::on_tape, tape_op::asin}, {"arccos", word::on_tape, tape_op::acos},
    {"arctan", word::on_tape, tape_op::atan}, {"arctan2", word::on_tape, tape_op::atan2},
});
// clang-format on

/// Words of the language, and of formulas, that would be read as such wherever they stand.
[[nodiscard]] inline bool is_reserved(std::string_view name) {
  constexpr std::array<std::string_view, 7> words{"and", "or", "not", "if", "else", "true", "false"};
  return name == "inf" || name == "ended" ||
         std::ranges::any_of(words, [&](std::string_view each) { return equal_ignoring_case(name, each); });
}

class expression_reader : public lang::parser<expression_reader, symbol> {
 public:
  static constexpr lang::dialect rules{.max_bytes = 100'000, .max_depth = 200, .ignores_case = true, .name_marks = "."};
  static constexpr auto operators = std::to_array<entry>({
      {{"if"}, word::if_else, form::right, 1},
      {{"?"}, word::question, form::right, 1},
      {{"or", "||", "|"}, word::logical_or, form::left, 2},
      {{"and", "&&", "&"}, word::logical_and, form::left, 3},
      {{"not", "!", "~"}, word::logical_not, form::prefix, 4},
      {{"<"}, word::less, form::chain, 5},
      {{"<="}, word::less_equal, form::chain, 5},
      {{">"}, word::greater, form::chain, 5},
      {{">="}, word::greater_equal, form::chain, 5},
      {{"=="}, word::equal, form::chain, 5},  // A lone = would take "v = a" for a number that is 0 or 1.
      {{"!="}, word::not_equal, form::chain, 5},
      {{"+"}, word::add, form::left, 6},
      {{"-"}, word::subtract, form::left, 6},
      {{"*"}, word::multiply, form::left, 7},
      {{"/"}, word::divide, form::left, 7},
      {{"//"}, word::floor_divide, form::left, 7},
      {{"%"}, word::modulo, form::left, 7},
      {{"+"}, word::plus, form::prefix, 8},
      {{"-"}, word::minus, form::prefix, 8},
      {{"**", "^"}, word::power, form::right, 8},
  });

  /// Both must outlive the tree.
  expression_reader(std::string_view text, std::string_view subject) : parser{text, subject} {}

  [[nodiscard]] lang::tree<symbol> read() && {
    // A word processor's space, dash and minus would be taken for letters, and look right in a message.
    for (const std::string_view sign : {"\u00A0", "\u2013", "\u2212"}) {
      if (const std::size_t at = rest().find(sign); at != std::string_view::npos)
        fail(position() + at, "this is a typographic space or dash; type a plain one");
    }
    expression();
    if (sees("=")) fail(position(), R"(give only the right side of an equation, or compare with "==")");
    expect_end();
    return take_tree();
  }

  void leaf() {
    const place from = here();
    if (take("true")) return emit({word::number, 1}, from);
    if (take("false")) return emit({word::number, 0}, from);
    if (next_name().empty()) return emit({word::number, number<double>("a number, a name or \"(\"")}, from);
    const std::string_view name = skip(next_name().size());
    if (!take("(")) return emit({word::name, 0, name}, from);
    const function& called = function_named(name, from.at);
    std::size_t count = 1;
    for (nested(); take(","); ++count) nested();
    if (!take(")")) expected(R"x("," or ")")x");
    if (count < called.arguments || (count > called.arguments && !called.takes_more)) {
      fail(from.at, quote(name) + " takes " + (called.takes_more ? "at least " : "") +
                        counted(called.arguments, "argument") + ", but is given " + std::to_string(count));
    }
    emit({called.code, 0, name, called.operation}, from);
  }

  bool after_operator(const symbol& read) {
    if (read.code != word::if_else && read.code != word::question) return false;
    nested(read.code == word::if_else ? 2 : 1);
    expect(read.code == word::if_else ? "else" : ":");
    return false;
  }

 private:
  [[nodiscard]] const function& function_named(std::string_view name, std::size_t at) const {
    std::string known;
    for (const function& each : functions) {
      if (equal_ignoring_case(each.name, name)) return each;
      if (!each.name.starts_with("arc")) known.append(known.empty() ? "" : ", ").append(each.name);
    }
    fail(at, "there is no function " + quote(name) + "; there are " + known);
  }
};

}  // namespace rlverif::detail::systems
