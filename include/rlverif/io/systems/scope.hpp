#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <rlverif/io/systems/document.hpp>
#include <rlverif/io/systems/terms.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::systems {

/// An expression that has been parsed.
class phrase {
 public:
  phrase(std::string text, std::string place)
      : text_{std::move(text)}, place_{std::move(place)}, tree_{expression_reader{text_, place_}.read()} {}
  phrase(const phrase&) = delete;  // The tree points into the text.
  phrase(phrase&&) = delete;
  phrase& operator=(const phrase&) = delete;
  phrase& operator=(phrase&&) = delete;
  ~phrase() = default;

  [[nodiscard]] const lang::tree<symbol>& tree() const noexcept { return tree_; }

  [[noreturn]] void fail(std::size_t at, const std::string& cause) const {
    lang::lexer{expression_reader::rules, text_, place_}.fail(at, cause);
  }

 private:
  std::string text_, place_;
  lang::tree<symbol> tree_;
};

/// The names of a system file, which may read each other in any order but a circle.
class scope {
 public:
  /// From the values of a definition's expressions to those of its names.
  using maker = std::function<std::vector<id>(std::span<const id>)>;

  terms all;

  [[nodiscard]] const phrase* parse(std::string text, std::string place) {
    return &phrases_.emplace_back(std::move(text), std::move(place));
  }
  [[nodiscard]] const phrase* parse(const entry& written) { return parse(written.expression(), written.place()); }

  [[nodiscard]] bool has(std::string_view name) const { return names_.contains(name); }

  /// Defines some names at once. Each entry is where one is written.
  void define(const std::vector<std::pair<std::string, entry>>& names, std::vector<const phrase*> reads, maker make) {
    for (std::size_t i = 0; const auto& [name, where] : names) {
      check_spelling(name, where);
      const auto [known, fresh] = names_.try_emplace(name, meaning{definitions_.size(), i++, where.line()});
      if (!fresh) {
        where.fail(fmt::format("{} is defined twice, here and on line {}; give one of them another name", quote(name),
                               known->second.line));
      }
    }
    definitions_.push_back({std::move(reads), std::move(make)});
  }

  void define(const entry& where, id value) {
    define({{where.key(), where}}, {}, [value](std::span<const id> /*none*/) { return std::vector{value}; });
  }

  /// For a name that a file may use without defining it, or define as something else.
  void offer(const std::string& name, id value) {
    if (names_.try_emplace(name, meaning{definitions_.size()}).second)
      definitions_.push_back({.values = {value}, .state = progress::done});
  }

  /// Computes every definition, so that a mistake shows even in one that nothing reads.
  void resolve_all() {
    for (const auto& [name, known] : names_) resolve(name);
  }

  [[nodiscard]] id value_of(std::string_view name) {
    resolve(name);
    const meaning& known = names_.find(name)->second;
    return definitions_[known.definition].values[known.number];
  }

  [[nodiscard]] id value_of(const phrase& text) {
    return all.built(text.tree(), [&](const lang::node<symbol>& read) {
      if (!has(read.symbol.name)) text.fail(read.at, unknown(read.symbol.name));
      return value_of(read.symbol.name);
    });
  }

  /// The value of an expression that must read no variable.
  [[nodiscard]] double number(const entry& written) {
    const id at = value_of(*parse(written));
    const std::optional<tape_constant> value = all.constant_at(at);
    if (!value) written.fail("this must be one number, so it can read only names that are one number each");
    if (!std::isfinite(value->number)) written.fail("this is not a finite number");
    return value->number;
  }

  [[nodiscard]] std::string unknown(std::string_view name) const {
    std::vector<std::string_view> known;
    for (const auto& [other, where] : names_) {
      if (equal_ignoring_case(other, name))
        return fmt::format("there is no name {}, but there is {}", quote(name), quote(other));
      known.push_back(other);
    }
    const std::size_t dot = name.rfind('.');
    return fmt::format("there is no name {}{}; there are {}", quote(name),
                       dot == std::string_view::npos ? "" : " (write pi and sin without a module)", quote_all(known));
  }

 private:
  enum class progress : std::uint8_t { waiting, begun, done };

  struct definition {
    std::vector<const phrase*> reads{};
    maker make{};
    std::vector<id> values{};
    progress state = progress::waiting;
  };

  struct meaning {
    std::size_t definition = 0;
    std::size_t number = 0;  ///< Among its names.
    std::size_t line = 0;
  };

  /// A definition under way, and how far its expressions have been searched for names.
  struct visit {
    std::string_view name;
    definition* own;
    std::size_t text = 0, node = 0;
  };

  static void check_spelling(const std::string& name, const entry& where) {
    if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, is_name_character))
      where.fail(quote(name) + " is no name: use letters, digits and _, and begin with no digit");
    if (is_reserved(name)) where.fail(quote(name) + " is a word of the language; choose another name");
  }

  [[noreturn]] static void refuse_cycle(std::span<const visit> path, const definition* again, const phrase& text,
                                        const lang::node<symbol>& read) {
    std::string names;
    for (auto step = std::ranges::find(path, again, &visit::own); step != path.end(); ++step)
      names += quote(step->name) + " reads ";
    text.fail(read.at, "the definitions form a cycle: " + names + quote(read.symbol.name) +
                           ". For a value of the last step, make it a variable of [state] with a [step] equation");
  }

  /// It does not recurse, since a generated file may chain any number of names.
  void resolve(std::string_view name) {
    definition& first = definitions_[names_.find(name)->second.definition];
    if (first.state == progress::done) return;
    for (std::vector<visit> path{{name, &first}}; !path.empty();) {
      visit& top = path.back();
      top.own->state = progress::begun;
      if (top.text == top.own->reads.size()) {
        finish(*top.own);
        path.pop_back();
        continue;
      }
      const phrase& text = *top.own->reads[top.text];
      const lang::node<symbol>& read = text.tree()[top.node];
      top.node = (top.node + 1) % text.tree().size();
      if (top.node == 0) ++top.text;
      if (read.symbol.code != word::name) continue;
      const auto known = names_.find(read.symbol.name);
      if (known == names_.end()) text.fail(read.at, unknown(read.symbol.name));
      definition& next = definitions_[known->second.definition];
      if (next.state == progress::begun) refuse_cycle(path, &next, text, read);
      if (next.state == progress::waiting) path.push_back({read.symbol.name, &next});
    }
  }

  void finish(definition& own) {
    std::vector<id> arguments;
    arguments.reserve(own.reads.size());
    for (const phrase* text : own.reads) arguments.push_back(value_of(*text));
    own.values = own.make(arguments);
    own.state = progress::done;
  }

  std::deque<phrase> phrases_;
  std::vector<definition> definitions_;
  std::map<std::string, meaning, std::less<>> names_;
};

}  // namespace rlverif::detail::systems
