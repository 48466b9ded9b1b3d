#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::stl::detail {

struct spelling {
  std::string_view text;
  op code;
};

/// Every way to write an operator. The first is the one that is printed.
// clang-format off
inline constexpr auto spellings = std::to_array<spelling>({
    {"abs", op::abs}, {"sqrt", op::sqrt}, {"exp", op::exp}, {"ln", op::ln}, {"pow", op::power}, {"min", op::min},
    {"max", op::max}, {"+", op::add}, {"-", op::subtract}, {"*", op::multiply}, {"/", op::divide},
    {"<", op::less}, {"<=", op::less_equal}, {">", op::greater}, {">=", op::greater_equal}, {"==", op::equal},
    {"!==", op::not_equal}, {"!=", op::not_equal},
    {"true", op::truth}, {"TRUE", op::truth}, {"false", op::falsity}, {"FALSE", op::falsity},
    {"not", op::negation}, {"!", op::negation}, {"next", op::next}, {"X", op::next},
    {"s_next", op::strong_next}, {"sX", op::strong_next}, {"prev", op::previous}, {"Y", op::previous},
    {"s_prev", op::strong_previous}, {"sY", op::strong_previous}, {"rise", op::rise}, {"fall", op::fall},
    {"eventually", op::eventually}, {"F", op::eventually}, {"always", op::always}, {"G", op::always},
    {"once", op::once}, {"O", op::once}, {"historically", op::historically}, {"H", op::historically},
    {"avg_eventually", op::averaged_eventually}, {"avg_always", op::averaged_always},
    {"until", op::until}, {"U", op::until}, {"release", op::release}, {"R", op::release},
    {"unless", op::unless}, {"W", op::unless}, {"since", op::since}, {"S", op::since},
    {"avg_until", op::averaged_until}, {"avg_release", op::averaged_release},
    {"and", op::conjunction}, {"&", op::conjunction}, {"&&", op::conjunction},
    {"or", op::disjunction}, {"|", op::disjunction}, {"||", op::disjunction},
    {"implies", op::implies}, {"->", op::implies}, {"iff", op::iff}, {"<->", op::iff}, {"xor", op::exclusive_or}});
// clang-format on

[[nodiscard]] inline std::string operator_text(op code) {
  return code == op::negate ? "-" : std::string{std::ranges::find(spellings, code, &spelling::code)->text};
}

[[nodiscard]] constexpr bool starts_name(char c) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
[[nodiscard]] constexpr bool continues_name(char c) noexcept {
  return starts_name(c) || (c >= '0' && c <= '9') || c == '.';
}

/// The shortest text that reads back as the same number.
using rlverif::detail::shortest_text;

[[nodiscard]] inline std::string window_text(window w) {
  return '[' + shortest_text(w.lower) + ',' + shortest_text(w.upper) + ']';
}

[[nodiscard]] inline std::string name_text(std::string_view name) {
  const bool plain = !name.empty() && starts_name(name[0]) && std::ranges::all_of(name, continues_name) &&
                     name != "inf" && std::ranges::find(spellings, name, &spelling::text) == spellings.end();
  return plain ? std::string{name} : '`' + std::string{name} + '`';
}

[[nodiscard]] constexpr bool is_function(op code) noexcept {
  return code == op::call || (code >= op::abs && code <= op::ln) || (code >= op::power && code <= op::max);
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
