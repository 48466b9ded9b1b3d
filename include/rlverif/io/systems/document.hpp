#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::systems {

/// A value of a TOML file that knows where it stands. The file's name and its table must outlive it.
class entry {
 public:
  entry(const std::string& file, const toml::node& value) : file_{&file}, value_{&value} {}

  [[nodiscard]] const std::string& key() const noexcept { return key_; }
  [[nodiscard]] std::size_t line() const noexcept { return line_; }
  [[nodiscard]] bool is_table() const noexcept { return value_->is_table(); }
  [[nodiscard]] bool is_list() const noexcept { return value_->is_array(); }
  [[nodiscard]] std::optional<bool> flag() const { return value_->value_exact<bool>(); }

  /// Like "car.toml: line 4: state.gap".
  [[nodiscard]] std::string place() const {
    return path_.empty() ? *file_ : fmt::format("{}: line {}: {}", *file_, line_, printable(path_));
  }

  [[noreturn]] void fail(std::string_view cause) const { throw input_error{fmt::format("{}: {}", place(), cause)}; }

  /// The entries of a table, in the file's order.
  [[nodiscard]] std::vector<entry> members() const {
    const toml::table* table = value_->as_table();
    if (table == nullptr) fail(fmt::format("this must be a table, as under a line [{}]", printable(path_)));
    std::vector<std::pair<toml::source_position, entry>> found;
    found.reserve(table->size());
    for (const auto& [key, value] : *table) {
      entry member{*file_, value};
      member.key_ = key.str();
      member.path_ = path_.empty() ? member.key_ : path_ + '.' + member.key_;
      member.line_ = key.source().begin.line;
      found.emplace_back(key.source().begin, std::move(member));
    }
    std::ranges::sort(found, [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<entry> all;
    all.reserve(found.size());
    for (auto& each : found) all.push_back(std::move(each.second));
    return all;
  }

  [[nodiscard]] std::optional<entry> find(std::string_view key) const {
    for (entry& member : members()) {
      if (member.key_ == key) return std::move(member);
    }
    return std::nullopt;
  }

  /// None if there is no such table.
  [[nodiscard]] std::vector<entry> members_of(std::string_view key) const {
    const std::optional<entry> table = find(key);
    return table ? table->members() : std::vector<entry>{};
  }

  /// A key that is ignored would leave an answer about another system.
  void allow_only(std::initializer_list<std::string_view> keys) const {
    for (const entry& member : members()) {
      if (std::ranges::find(keys, member.key_) == keys.end())
        member.fail("there is no such key or table; here there may be " + quote_all(keys));
    }
  }

  /// The items of a list. Anything else counts as a list of one.
  [[nodiscard]] std::vector<entry> items() const {
    const toml::array* list = value_->as_array();
    if (list == nullptr) return {*this};
    std::vector<entry> all(list->size(), *this);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].value_ = list->get(i);
      all[i].line_ = all[i].value_->source().begin.line;
    }
    return all;
  }

  [[nodiscard]] std::string text() const {
    if (const auto* written = value_->as_string()) return written->get();
    fail("this must be text in quotes");
  }

  /// A number or a truth value is an expression too.
  [[nodiscard]] std::string expression() const {
    if (const auto* whole = value_->as_integer()) return std::to_string(whole->get());
    if (const auto* truth = value_->as_boolean()) return truth->get() ? "1" : "0";
    if (const auto* real = value_->as_floating_point()) {
      if (!std::isfinite(real->get())) fail("a number must be finite");
      return shortest_text(real->get());
    }
    if (!value_->is_string()) fail("this must be a number, or an expression in quotes");
    return text();
  }

 private:
  const std::string* file_;
  const toml::node* value_;
  std::string key_, path_;
  std::size_t line_ = 0;
};

[[nodiscard]] inline toml::table parsed_toml(std::string_view text, const std::string& name) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::string_view cause = error.description();
    const bool unquoted =
        cause.find("redefine") == std::string_view::npos && cause.find("header") == std::string_view::npos &&
        cause.find("string") == std::string_view::npos && cause.find("utf-8") == std::string_view::npos;
    throw input_error{fmt::format(
        "{}: line {}, column {}: this is not TOML. {}{}", name, error.source().begin.line, error.source().begin.column,
        printable(cause), unquoted ? R"(. A line reads name = 0.5, name = [0, 1] or name = "expression")" : "")};
  }
}

}  // namespace rlverif::detail::systems
