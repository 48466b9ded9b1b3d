#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <string>
#include <string_view>
#include <type_traits>

// Values as C++ source that means exactly them.
namespace rlverif::detail {

template <class Number>
  requires std::is_arithmetic_v<Number>
[[nodiscard]] std::string cpp_literal(Number number) {
  if constexpr (std::is_integral_v<Number>) {
    return fmt::format("{}{}", +number, std::is_signed_v<Number> ? "" : "U");
  } else {
    if (std::isinf(number)) return fmt::format("{}std::numeric_limits<double>::infinity()", number < 0 ? "-" : "");
    return fmt::format("{:a}{}", static_cast<double>(number), std::is_same_v<Number, float> ? "F" : "");
  }
}

/// Any byte that could mean something to a compiler is written in octal.
[[nodiscard]] inline std::string cpp_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    escaped += plain ? std::string{c} : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return fmt::format("std::string_view{{\"{}\", {}}}", escaped, text.size());
}

template <class Range>
[[nodiscard]] std::string cpp_list(const Range& values) {
  std::string text = "{";
  for (std::size_t i = 0; const auto& value : values)
    fmt::format_to(std::back_inserter(text), "{}{},", i++ % 5 == 0 ? "\n    " : " ", cpp_literal(value));
  return text + '}';
}

inline void check_cpp_name(std::string_view name) {
  constexpr std::string_view keywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
      " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
      " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
      " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template"
      " this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t"
      " while xor xor_eq ";
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, allowed))
    throw input_error{quote(name) + " cannot be a name in C++; use a letter, then letters, digits and underscores"};
  if (keywords.find(fmt::format(" {} ", name)) != std::string_view::npos)
    throw input_error{quote(name) + " is a keyword of C++; choose another name"};
}

}  // namespace rlverif::detail
