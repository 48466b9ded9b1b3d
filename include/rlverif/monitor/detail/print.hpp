#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/core/wording.hpp>
#include <rlverif/lang/table.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::stl::detail {

namespace lang = rlverif::detail::lang;
using lang::form;

/// The levels are RTAMT's, except that + and - share one, as do * and /.
// clang-format off
inline constexpr auto operator_table = std::to_array<lang::row<op>>({
    {{"xor"}, op::exclusive_or, form::left, 1},
    {{"iff", "<->"}, op::iff, form::left, 2},
    {{"implies", "->"}, op::implies, form::left, 3},
    {{"or", "|", "||"}, op::disjunction, form::left, 4},
    {{"and", "&", "&&"}, op::conjunction, form::left, 5},
    {{"since", "S"}, op::since, form::left, 6},
    {{"unless", "W"}, op::unless, form::left, 7},
    {{"until", "U"}, op::until, form::left, 8}, {{"avg_until"}, op::averaged_until, form::left, 8},
    {{"release", "R"}, op::release, form::left, 8}, {{"avg_release"}, op::averaged_release, form::left, 8},
    {{"not", "!"}, op::negation, form::prefix, 9},
    {{"next", "X"}, op::next, form::prefix, 9}, {{"s_next", "sX"}, op::strong_next, form::prefix, 9},
    {{"prev", "Y"}, op::previous, form::prefix, 9}, {{"s_prev", "sY"}, op::strong_previous, form::prefix, 9},
    {{"eventually", "F"}, op::eventually, form::prefix, 9}, {{"always", "G"}, op::always, form::prefix, 9},
    {{"once", "O"}, op::once, form::prefix, 9}, {{"historically", "H"}, op::historically, form::prefix, 9},
    {{"avg_eventually"}, op::averaged_eventually, form::prefix, 9},
    {{"avg_always"}, op::averaged_always, form::prefix, 9},
    {{"<"}, op::less, form::left, 9}, {{"<="}, op::less_equal, form::left, 9},
    {{">"}, op::greater, form::left, 9}, {{">="}, op::greater_equal, form::left, 9},
    {{"=="}, op::equal, form::left, 9}, {{"!==", "!="}, op::not_equal, form::left, 9},
    {{"+"}, op::add, form::left, 10}, {{"-"}, op::subtract, form::left, 10},
    {{"*"}, op::multiply, form::left, 11}, {{"/"}, op::divide, form::left, 11},
    {{"+"}, op::add, form::prefix, 12}, {{"-"}, op::negate, form::prefix, 12},
    {{"true", "TRUE"}, op::truth, form::constant}, {{"false", "FALSE"}, op::falsity, form::constant},
    {{"abs"}, op::abs, form::unary_call}, {{"sqrt"}, op::sqrt, form::unary_call},
    {{"exp"}, op::exp, form::unary_call}, {{"ln", "log"}, op::ln, form::unary_call},
    {{"sin"}, op::sin, form::unary_call}, {{"cos"}, op::cos, form::unary_call}, {{"tan"}, op::tan, form::unary_call},
    {{"asin"}, op::asin, form::unary_call}, {{"acos"}, op::acos, form::unary_call},
    {{"atan"}, op::atan, form::unary_call}, {{"tanh"}, op::tanh, form::unary_call},
    {{"floor"}, op::floor, form::unary_call}, {{"fmod"}, op::fmod, form::binary_call},
    {{"atan2"}, op::atan2, form::binary_call}, {{"hypot"}, op::hypot, form::binary_call},
    {{"if_positive"}, op::if_positive, form::ternary_call},
    {{"rise"}, op::rise, form::unary_call}, {{"fall"}, op::fall, form::unary_call},
    {{"pow"}, op::power, form::binary_call}, {{"min"}, op::min, form::binary_call},
    {{"**", "^"}, op::power, form::right, 12}, {{"max"}, op::max, form::binary_call}});
// clang-format on

[[nodiscard]] inline std::string operator_text(op code) {
  if (is_shift(code)) return code == op::later ? "next" : "prev";
  return std::string{std::ranges::find(operator_table, code, &lang::row<op>::code)->spellings[0]};
}

/// Null if the word is no operator.
[[nodiscard]] inline const lang::row<op>* operator_spelt(std::string_view word) noexcept {
  for (const auto& row : operator_table) {
    if (!word.empty() && std::ranges::count(row.spellings, word) > 0) return &row;
  }
  return nullptr;
}

/// The shortest text that reads back as the same number.
using rlverif::detail::shortest_text;

[[nodiscard]] inline std::string window_text(window w) {
  return '[' + shortest_text(w.lower) + ',' + shortest_text(w.upper) + ']';
}

[[nodiscard]] constexpr bool is_function(op code) noexcept {
  return code == op::call || (code > op::negate && code < op::add) || (code >= op::power && is_term(code));
}

[[nodiscard]] inline std::string name_text(std::string_view name) {
  const lang::row<op>* word = operator_spelt(name);
  const auto allowed = [](char c) { return rlverif::detail::is_name_character(c) || c == '.'; };
  const bool plain = !name.empty() && !rlverif::detail::is_digit(name[0]) && name[0] != '.' &&
                     std::ranges::all_of(name, allowed) && name != "inf" &&
                     (word == nullptr || is_function(word->code));
  return plain ? std::string{name} : '`' + std::string{name} + '`';
}

/// Whether an argument is printed in brackets. Chains to the left are not, so a long one reads back as flat.
[[nodiscard]] constexpr bool needs_brackets(op outer, op inner, bool first) noexcept {
  if (is_function(outer) || is_function(inner) || inner <= op::signal) return false;
  if (is_atom(outer) || inner == op::truth || inner == op::falsity) return false;
  const bool sums = outer == op::add || outer == op::subtract;
  if (sums && (inner == op::multiply || inner == op::divide)) return false;
  if (sums && first && (inner == op::add || inner == op::subtract)) return false;
  return !first || outer != inner || (outer != op::multiply && outer != op::conjunction && outer != op::disjunction);
}

/// The text of the subtree that ends at `root`.
[[nodiscard]] inline std::string print(std::span<const step> steps, std::size_t root) {
  std::vector<std::string> stack;
  for (std::size_t position = root + 1 - steps[root].size; position <= root; ++position) {
    const step& node = steps[position];
    std::vector<std::string> parts;
    for_each_argument(steps, position, [&](std::size_t argument) {
      const bool first = argument + node.size == position + steps[argument].size;
      const std::string& part = stack.back();
      parts.insert(parts.begin(), needs_brackets(node.code, steps[argument].code, first) ? '(' + part + ')' : part);
      stack.pop_back();
    });
    if (node.code <= op::signal) {
      stack.push_back(node.code == op::signal ? name_text(node.name) : shortest_text(node.value));
      continue;
    }
    std::string text = node.code == op::call ? std::string{node.name} : operator_text(node.code);
    if (node.within.lower != 0 || node.within.upper != forever) text += window_text(node.within);
    if (is_function(node.code)) {
      for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "(" : ", ").append(parts[i]);
      text += ')';
    } else if (parts.size() == 2) {
      text = parts[0].append(" ").append(text).append(" ").append(parts[1]);
    } else if (parts.size() == 1) {
      text.append(node.code == op::negate ? "" : " ").append(parts[0]);
    }
    stack.push_back(text);
  }
  return stack.back();
}

}  // namespace rlverif::stl::detail
