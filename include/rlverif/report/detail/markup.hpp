#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// HTML and SVG in which a user's text can only be text.
namespace rlverif::detail {

/// The bytes of the character that a non-empty text starts with, or 0 if it is not one that a page may hold: a control
/// character, a noncharacter, an override of the writing direction, or anything that is not UTF-8.
[[nodiscard]] constexpr std::size_t character_size(std::string_view text) noexcept {
  const unsigned lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t size = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  unsigned code = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    const unsigned byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  const auto among = [code](unsigned first, unsigned last) { return first <= code && code <= last; };
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool unassigned =
      among(0xd800, 0xdfff) || among(0xfdd0, 0xfdef) || (code & 0xfffeU) == 0xfffe || code > 0x10ffff;
  return overlong || unassigned || among(0x80, 0x9f) || among(0x202a, 0x202e) || among(0x2066, 0x2069) ? 0 : size;
}

/// Safe between tags and in a quoted attribute. Tabs and line ends become spaces, and other bytes that a page may not
/// hold become U+FFFD.
[[nodiscard]] inline std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    switch (text[0]) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      case '\t':
      case '\r':
      case '\n': result += ' '; break;
      default: result += size == 0 ? "&#xfffd;" : text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

/// About how many pixels the first character takes in a drawing. Those of three bytes and more are mostly wide.
[[nodiscard]] constexpr double character_width(std::string_view text) noexcept {
  if (character_size(text) > 2 || character_size(text) == 0) return 13;
  if (std::string_view{"mwMW%@"}.find(text[0]) != std::string_view::npos) return 12;
  if (std::string_view{" .,:;/()[]fijlrt"}.find(text[0]) != std::string_view::npos) return 5;
  return text[0] >= 'A' && text[0] <= 'Z' ? 9.5 : 8.3;
}

[[nodiscard]] constexpr double text_width(std::string_view text) noexcept {
  double width = 0;
  for (; !text.empty(); text.remove_prefix(std::max<std::size_t>(character_size(text), 1)))
    width += character_width(text);
  return width;
}

/// Cut in the middle to about `width` pixels, since names often differ only at one end.
[[nodiscard]] inline std::string shortened(std::string_view text, double width) {
  const double whole = text_width(text);
  if (whole <= width) return std::string{text};
  const double half = (width - 13) / 2;
  std::string head;
  for (double passed = 0; !text.empty() && whole - passed > half;) {
    const std::size_t size = std::max<std::size_t>(character_size(text), 1);
    passed += character_width(text);
    if (passed <= half) head += text.substr(0, size);
    text.remove_prefix(size);
  }
  return head + "\xe2\x80\xa6" + std::string{text};
}

/// Tags come only from a pattern that is known at compile time. Whatever is put into it is a number, other markup, or
/// text that is escaped.
class markup {
  template <class Value>
  [[nodiscard]] static auto safe(const Value& value) {
    if constexpr (std::is_same_v<Value, markup>) {
      return std::string_view{value.text_};
    } else if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, char>) {
      return value;
    } else {
      return escaped(value);
    }
  }

 public:
  template <class... Values>
  markup& add(fmt::format_string<decltype(safe(std::declval<const Values&>()))...> pattern, const Values&... values) {
    text_ += fmt::format(pattern, safe(values)...);
    return *this;
  }

  [[nodiscard]] const std::string& str() const noexcept { return text_; }
  [[nodiscard]] bool empty() const noexcept { return text_.empty(); }

 private:
  std::string text_;
};

/// The widths in pixels of a drawing across the page, and of one of two side by side.
inline constexpr double full_width = 880;
inline constexpr double half_width = 428;

/// A drawing that scales with the page. Screen readers speak its title.
[[nodiscard]] inline markup svg_image(std::string_view title, double width, double height, const markup& content) {
  return markup{}.add(
      R"(<svg class="drawing" role="img" viewBox="0 0 {0:.0f} {1:.0f}" style="max-width:{0:.0f}px"><title>{2}</title>{3}</svg>)",
      width, height, title, content);
}

}  // namespace rlverif::detail
