#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/monitor/detail/print.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t stl_length = 20'000;  ///< Bytes of a formula's text.
inline constexpr std::size_t stl_depth = 200;      ///< Brackets and operators that are open at one time.
}  // namespace rlverif::limits

namespace rlverif::stl::detail {

/// Precedence climbing, straight into postfix form. The steps' names point into the text.
class parser {
 public:
  parser(std::string_view text, std::optional<double> seconds) : text_{text}, seconds_{seconds} {}

  [[nodiscard]] std::vector<step> read() && {
    if (text_.size() > limits::stl_length)
      fail(limits::stl_length, "the text is longer than the limit of " + std::to_string(limits::stl_length) + " bytes");
    advance();
    // RTAMT lets a formula be named, as in `out = always(...)`. `x = 1` is a mistaken comparison instead.
    const bool named = is_name() && peek() == "=";
    if (named) advance();
    const std::size_t equals = at_;
    if (named) advance();
    climb(0);
    if (named && steps_.back().code < op::eventually && steps_.back().code != op::negation)
      fail(equals, R"("=" can only name a formula with a connective or a temporal operator; compare with "==")");
    make_formula();
    accept(";");
    if (!token_.empty()) expected("an operator or the end");
    return std::move(steps_);
  }

 private:
  static constexpr int comparison_level = 9;
  static constexpr int tightest_level = 12;

  /// As in RTAMT, except that + and - share a level, as do * and /. Zero if the operator is not infix.
  [[nodiscard]] static int level(op code) noexcept {
    switch (code) {
      case op::exclusive_or: return 1;
      case op::iff: return 2;
      case op::implies: return 3;
      case op::disjunction: return 4;
      case op::conjunction: return 5;
      case op::since: return 6;
      case op::unless: return 7;
      case op::add:
      case op::subtract: return 10;
      case op::multiply:
      case op::divide: return 11;
      default: break;
    }
    if (is_atom(code)) return comparison_level;
    return code >= op::until ? 8 : 0;
  }

  [[nodiscard]] static std::optional<op> meaning(std::string_view token) noexcept {
    const auto* found = std::ranges::find(spellings, token, &spelling::text);
    return found == spellings.end() ? std::nullopt : std::optional{found->code};
  }

  [[noreturn]] void fail(std::size_t at, const std::string& cause) const {
    const std::string_view before = text_.substr(0, at);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    const auto column = std::ranges::count_if(line, [](char c) { return (static_cast<unsigned char>(c) >> 6U) != 2; });
    const auto lines = std::ranges::count(before, '\n');
    throw input_error{"formula: " + (lines > 0 ? "line " + std::to_string(lines + 1) + ", " : "") + "column " +
                      std::to_string(column + 1) + ": " + cause};
  }

  [[noreturn]] void expected(const std::string& what) const {
    fail(at_, "expected " + what + ", but found " + (token_.empty() ? "the end" : rlverif::detail::quote(token_)) +
                  (token_ == "=" ? R"(; compare with "==")" : ""));
  }

  [[nodiscard]] std::size_t skip_blanks(std::size_t at) const {
    while (true) {
      at = std::min(text_.find_first_not_of(" \t\r\n", at), text_.size());
      const bool block = text_.substr(at, 2) == "/*";
      if (!block && text_.substr(at, 2) != "//") return at;
      const std::size_t end = text_.find(block ? "*/" : "\n", at + 2);
      if (end == std::string_view::npos && block) fail(at, "a comment opens here and never closes");
      at = end == std::string_view::npos ? text_.size() : end + (block ? 2 : 1);
    }
  }

  [[nodiscard]] static bool starts_number(std::string_view text) noexcept {
    return !text.empty() && (rlverif::detail::is_digit(text[0]) ||
                             (text.size() > 1 && text[0] == '.' && rlverif::detail::is_digit(text[1])));
  }

  [[nodiscard]] std::string_view token_at(std::size_t at) const {
    const std::string_view rest = text_.substr(at);
    if (rest.empty()) return rest;
    if (starts_name(rest[0])) return {rest.begin(), std::ranges::find_if_not(rest, continues_name)};
    if (double value = 0; starts_number(rest)) {
      const char* const first = &rest.front();
      return {first, std::from_chars(first, first + rest.size(), value).ptr};
    }
    if (rest[0] == '`') {
      const std::size_t end = rest.find('`', 1);
      if (end == std::string_view::npos) fail(at, "a backquote opens here and never closes");
      return rest.substr(0, end + 1);
    }
    for (const std::size_t size : {3U, 2U}) {
      if (meaning(rest.substr(0, size))) return rest.substr(0, size);
    }
    return rest.substr(0, 1);
  }

  [[nodiscard]] std::string_view peek() const { return token_at(skip_blanks(at_ + token_.size())); }
  [[nodiscard]] bool is_name() const noexcept { return !token_.empty() && starts_name(token_[0]); }

  void advance() {
    at_ = skip_blanks(at_ + token_.size());
    token_ = token_at(at_);
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void require(std::string_view token) {
    if (!accept(token)) expected('"' + std::string{token} + '"');
  }

  void emit(op code, int arguments, window within = {}) {
    std::size_t size = 1;
    for (int i = 0; i < arguments; ++i) size += steps_[steps_.size() - size].size;
    steps_.push_back({.code = code, .size = size, .within = within});
  }

  /// A term where a formula belongs, such as a column of 0 and 1, means `term > 0`.
  void make_formula() {
    if (!is_term(steps_.back().code)) return;
    steps_.push_back({.code = op::constant});
    emit(op::greater, 2);
  }

  /// Checks the argument that was just read against the operator at `at`.
  void fit(op code, std::size_t at) {
    if (code > op::not_equal) return make_formula();
    if (is_term(steps_.back().code)) return;
    fail(at, '"' + operator_text(code) + "\" needs numbers, but is given a formula" +
                 (is_atom(code) ? "; write a < x < b as a < x and x < b, and a == true as a > 0" : ""));
  }

  double number() {
    double value = forever;
    if (token_ != "inf") {
      if (!starts_number(token_)) expected("a number");
      if (std::from_chars(token_.data(), token_.data() + token_.size(), value).ec != std::errc{})
        fail(at_, "the number " + rlverif::detail::quote(token_) + " is out of range");
    }
    advance();
    return value;
  }

  /// How many of the unit that follows make a second, if one does.
  std::optional<double> unit() {
    static constexpr std::array<std::pair<std::string_view, double>, 4> units{
        {{"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"ns", 1e9}}};
    for (const auto& [name, per_second] : units) {
      if (token_ != name) continue;
      if (!seconds_)
        fail(at_, "the window has a unit, but that of the time stamps is not known; state it (--time-unit)");
      advance();
      return per_second;
    }
    return std::nullopt;
  }

  window read_window(op code) {
    const std::size_t start = at_;
    if (!has_window(code) || !accept("[")) return {};
    window w{.lower = number()};
    const auto first = unit();
    if (!accept(":") && !accept(",")) expected(R"("," or ":")");
    w.upper = number();
    const auto second = unit();
    require("]");
    // A unit on one end alone serves both.
    if (first || second) {
      w.lower /= first.value_or(second.value_or(1)) * seconds_.value_or(1);
      w.upper /= second.value_or(first.value_or(1)) * seconds_.value_or(1);
    }
    if (!is_valid(w)) fail(start, "the window " + window_text(w) + " is reversed or never begins");
    return w;
  }

  /// A word such as `F` or `max` names a signal where the operator could not stand.
  [[nodiscard]] bool names_signal(std::optional<op> code) const {
    if (!is_name()) return false;
    if (!code) return true;
    const std::string_view after = peek();
    if (is_function(*code)) return after != "(";
    if (*code == op::truth || *code == op::falsity) return false;
    if (level(*code) > 0) return token_.size() == 1;
    // In `always -1 < x` a sign follows. A word that is a likely name, such as `F` or `prev`, is subtracted from
    // instead.
    const bool unlikely = token_ == "not" || (has_window(*code) && token_.size() > 4);
    if (unlikely && (after == "-" || after == "+")) return false;
    const op following = meaning(after).value_or(op::constant);
    return after == ")" || after == "," || level(following) >= comparison_level;
  }

  void read_call(op code) {
    const std::size_t at = at_;
    const int arguments = code >= op::power && code <= op::max ? 2 : 1;
    advance();
    for (int i = 0; i < arguments; ++i) {
      require(i == 0 ? "(" : ",");
      climb(0);
      fit(code, at);
    }
    require(")");
    emit(code, arguments);
  }

  void read_operand() {
    const std::size_t at = at_;
    const std::optional<op> code = meaning(token_);
    if (accept("(")) {
      climb(0);
      require(")");
    } else if (code == op::subtract || code == op::add) {
      advance();
      climb(tightest_level);
      fit(*code, at);
      if (code == op::add) return;
      if (steps_.back().code != op::constant) return emit(op::negate, 1);
      steps_.back().value = -steps_.back().value;
    } else if (starts_number(token_) || token_ == "inf") {
      steps_.push_back({.code = op::constant, .value = number()});
    } else if (token_.starts_with('`') || names_signal(code)) {
      if (peek() == "(") fail(at, "there is no operator or function " + rlverif::detail::quote(token_));
      steps_.push_back({.code = op::signal, .name = is_name() ? token_ : token_.substr(1, token_.size() - 2)});
      advance();
    } else if (!code || level(*code) > 0) {
      expected("a signal, a number or a formula");
    } else if (is_function(*code) || code == op::rise || code == op::fall) {
      read_call(*code);
    } else {
      advance();
      if (*code <= op::falsity) return emit(*code, 0);
      const window within = read_window(*code);
      climb(comparison_level);
      make_formula();
      emit(*code, 1, within);
    }
  }

  void climb(int least) {
    if (++depth_ > limits::stl_depth)
      fail(at_, "the formula nests deeper than the limit of " + std::to_string(limits::stl_depth));
    read_operand();
    for (auto code = meaning(token_); code && level(*code) >= std::max(least, 1); code = meaning(token_)) {
      const std::size_t at = at_;
      fit(*code, at);
      advance();
      const window within = read_window(*code);
      climb(level(*code) + 1);
      fit(*code, at);
      emit(*code, 2, within);
    }
    --depth_;
  }

  std::string_view text_;
  std::optional<double> seconds_;
  std::string_view token_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::vector<step> steps_;
};

}  // namespace rlverif::stl::detail
