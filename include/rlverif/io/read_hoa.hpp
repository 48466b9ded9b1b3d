#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/markov/automaton.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

class hoa_parser {
  using formula = pctl::formula;

 public:
  hoa_parser(std::string_view text, std::string name) : text_{text}, name_{std::move(name)} {
    if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
    advance();
  }

  [[nodiscard]] omega_automaton parse() {
    expect("HOA:");
    std::optional<state_id> start;
    std::optional<formula> acceptance;
    while (!take("--BODY--")) {
      if (take("Start:")) {
        if (start) fail("one initial state");
        start = number();
        if (token_ == "&") fail("one initial state");
      } else if (take("AP:")) {
        for (state_id count = number(); count > 0; --count) labels_.push_back(quoted());
      } else if (take("Acceptance:")) {
        sets_ = number();
        acceptance = any(true, 0);
      } else if (token_.empty() || token_ == "Alias:") {
        fail("--BODY--, with no alias before it");
      } else {
        advance();  // Names, tools and properties do not bear on the language.
      }
    }
    if (!start || !acceptance) fail("Start: and Acceptance: before the body");
    omega_automaton result{.start = *start, .acceptance = std::move(*acceptance)};
    while (!take("--END--")) state(result);
    if (!token_.empty()) fail("one automaton in the file");
    return result;
  }

 private:
  [[noreturn]] void fail(const std::string& expected) const {
    throw input_error{fmt::format("{}: line {}: expected {}, but found {}", name_,
                                  1 + std::ranges::count(text_.substr(0, at_), '\n'), expected,
                                  token_.empty() ? "the end" : quote(token_))};
  }

  void advance() {
    while (at_ < text_.size() && (is_blank(text_[at_]) || text_.substr(at_).starts_with("/*")))
      at_ = is_blank(text_[at_]) ? at_ + 1 : std::min(text_.find("*/", at_), text_.size() - 2) + 2;
    const std::size_t first = at_;
    const auto in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
    at_ = std::min(at_ + 1, text_.size());
    if (at_ > first && text_[first] == '"') {
      while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2U : 1U;
      at_ = std::min(at_ + 1, text_.size());
    } else if (at_ > first && in_word(text_[first])) {
      while (at_ < text_.size() && in_word(text_[at_])) ++at_;
      if (text_.substr(at_).starts_with(':')) ++at_;
    }
    token_ = text_.substr(first, at_ - first);
  }

  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) fail(quote(token));
  }

  state_id number(std::size_t end = no_state) {
    state_id value = 0;
    const auto [stop, error] = std::from_chars(token_.data(), token_.data() + token_.size(), value);
    if (error != std::errc{} || stop != token_.data() + token_.size() || value >= end)
      fail(fmt::format("a number below {}", end));
    advance();
    return value;
  }

  std::string quoted() {
    if (token_.size() < 2 || token_[0] != '"') fail("a name in quotes");
    std::string text{token_.substr(1, token_.size() - 2)};
    advance();
    return text;
  }

  formula any(bool acceptance, int depth) {
    const auto all = [&] {
      formula result = atom(acceptance, depth);
      while (take("&")) result = std::move(result) && atom(acceptance, depth);
      return result;
    };
    formula result = all();
    while (take("|")) result = std::move(result) || all();
    return result;
  }

  formula atom(bool acceptance, int depth) {
    if (depth > 200) fail("at most 200 levels of nesting");
    if (take("(")) {
      formula inner = any(acceptance, depth + 1);
      expect(")");
      return inner;
    }
    if (const bool value = take("t"); value || take("f"))
      return acceptance ? F(G(pctl::constant(value))) : pctl::constant(value);
    if (!acceptance) return take("!") ? !atom(false, depth + 1) : pctl::label(labels_[number(labels_.size())]);
    const bool finitely = take("Fin");
    if (!finitely) expect("Inf");
    expect("(");
    const bool outside = take("!");
    const formula mark = pctl::label(std::to_string(number(sets_)));
    expect(")");
    const formula often = G(F(outside ? !mark : mark));
    return finitely ? !often : often;
  }

  std::vector<std::string> marks(std::vector<std::string> found = {}) {
    if (!take("{")) return found;
    while (!take("}")) found.push_back(std::to_string(number(sets_)));
    return found;
  }

  void state(omega_automaton& into) {
    if (!take("State:")) fail("State:, an edge with its [label], or --END--");
    const state_id from = number();
    if (token_.starts_with('"')) advance();
    const std::vector<std::string> shared = marks();
    while (take("[")) {
      formula guard = any(false, 0);
      expect("]");
      const state_id to = number();
      into.edges.push_back({from, to, std::move(guard), marks(shared)});
    }
  }

  std::string_view text_, token_;
  std::string name_;
  std::size_t at_ = 0;
  std::vector<std::string> labels_;
  state_id sets_ = 0;
};

}  // namespace detail

/// Reads a deterministic automaton of up to 16 MiB in the Hanoi format, with a label on each edge and any acceptance.
[[nodiscard]] inline omega_automaton read_hoa(const std::filesystem::path& path) {
  const std::string text = detail::file_bytes(path, std::size_t{16} << 20U);
  return detail::hoa_parser{text, path.string()}.parse();
}

}  // namespace rlverif
