#pragma once

#include <cmath>
#include <cstddef>
#include <map>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/lang/parser.hpp>
#include <rlverif/monitor/detail/print.hpp>
#include <rlverif/monitor/parse.hpp>
#include <set>

namespace rlverif::stl {
namespace detail {

/// The steps' names point into the text. In the tree, a `call` stands for a named part.
class reader : public lang::parser<reader, step> {
 public:
  static constexpr lang::dialect rules{.max_bytes = limits::stl_length,
                                       .max_depth = limits::stl_depth,
                                       .every_operator_nests = true,
                                       .line_comments = true,
                                       .block_comments = true,
                                       .name_marks = ".",
                                       .slip = "=",
                                       .advice = R"(compare with "==")"};
  static constexpr const auto& operators = operator_table;

  reader(std::string_view text, const parse_options& options) : parser{text, "formula"}, options_{options} {}

  /// Declarations, named parts, and last the formula, which may have a name too.
  [[nodiscard]] std::vector<step> read() {
    for (bool alone = true;; alone = false) {
      while (declaration()) alone = false;
      const place from = here();
      const std::string_view name = names_a_part() ? skip(next_name().size()) : std::string_view{};
      const std::size_t equals = position();
      if (!name.empty()) skip(1);
      steps part = statement();
      if (name.empty()) expect_end();
      if (!rest().empty()) {
        define(name, from.at, std::move(part));
        continue;
      }
      // `x = 1` is a mistaken comparison.
      const op root = part.back().code;
      if (!name.empty() && (alone ? root < op::eventually && root != op::negation : is_term(root)))
        fail(equals, R"("=" can only name a formula with a connective or a temporal operator; compare with "==")");
      make_formula(part);
      check_height(part, from.at);
      return part;
    }
  }

  /// The named formulas that nothing has read.
  [[nodiscard]] std::vector<std::string> unused() const {
    std::vector<std::string> names;
    for (const auto& [name, part] : named_) {
      if (part.used || is_term(part.body.back().code)) continue;
      if (!options_.allow_unused) {
        fail(part.at, "only the last formula is judged, and it does not use " + rlverif::detail::quote(name) +
                          "; join the two with \"and\", or remove one");
      }
      names.emplace_back(name);
    }
    return names;
  }

  [[nodiscard]] std::vector<std::string> used() const {
    std::vector<std::string> names;
    for (const auto& [name, part] : named_) {
      if (part.used) names.emplace_back(name);
    }
    return names;
  }

  void leaf() {
    const place from = here();
    const std::string_view name = next_name();
    const char* const wanted = "a signal, a number or \"(\"";
    if (!sees("`") && (name.empty() || name == "inf"))
      return emit({.code = op::constant, .value = amount(wanted)}, from);
    const entry* word = operator_spelt(name);
    if (word != nullptr && shifts_brackets(*word)) {
      skip(name.size());
      between("(", ")");
      return emit({word->code == op::next ? op::later : op::earlier}, from);
    }
    if (word != nullptr && !is_name(*word)) expected(wanted);
    const std::string_view signal = name.empty() ? quoted('`') : skip(name.size());
    const bool is_part = named_.contains(name);
    if (sees("(") && !is_part) fail(from.at, "there is no operator or function " + rlverif::detail::quote(signal));
    if (!is_part) signals_.insert(name);
    emit({.code = is_part ? op::call : op::signal, .name = signal}, from);
  }

  /// A word such as `F` or `max` names a signal where the operator could not stand.
  [[nodiscard]] bool is_name(const entry& word) const {
    const std::string_view name = next_name();
    if (name.empty() || word.infix()) return name.size() == 1;
    if (is_function(word.code) || shifts_brackets(word) || named_.contains(name)) return true;
    const lexer ahead = after(name.size());
    const entry* following = next_operator(ahead, true).first;
    if (following == nullptr) return ahead.sees(")") || ahead.sees(",");
    // In `always -1 < x` a sign follows. A likely name, such as `F` or `prev`, is subtracted from instead.
    const bool unlikely = name == "not" || (has_window(word.code) && name.size() > 4);
    if (following->code == op::add || following->code == op::subtract) return !unlikely;
    return following->code <= op::not_equal;
  }

  bool after_operator(step& read) {
    const std::size_t at = position();
    if (!has_window(read.code) || !take("[")) return false;
    window& w = read.within;
    w.lower = window_end();
    const auto first = unit();
    expect(",", ":");
    w.upper = window_end();
    const auto second = unit();
    expect("]");
    if (first || second) {  // A unit on one end alone serves both.
      w.lower /= first.value_or(second.value_or(1)) * options_.time_unit.value_or(1);
      w.upper /= second.value_or(first.value_or(1)) * options_.time_unit.value_or(1);
    }
    if (!is_valid(w)) fail(at, "the window " + window_text(w) + " is reversed or never begins");
    return false;
  }

 private:
  using steps = std::vector<step>;

  struct named_part {
    steps body;
    std::size_t at = 0;
    bool used = false;
  };

  [[nodiscard]] bool names_a_part() const {
    const lexer equals = after(next_name().size());
    return !next_name().empty() && equals.sees("=") && !equals.sees("==");
  }

  /// `next(x) - x` takes the next value of x alone.
  [[nodiscard]] bool shifts_brackets(const entry& word) const {
    return (word.code == op::next || word.code == op::previous) && after(next_name().size()).sees("(");
  }

  /// Takes one of these words if a name follows that is no infix operator, so that signals may still be called so.
  bool take_keyword(std::initializer_list<std::string_view> words) {
    const lexer ahead = after(next_name().size());
    return !ahead.next_name().empty() && next_operator(ahead, true).first == nullptr && take_any(words);
  }

  /// RTAMT's `specification NAME`, `input float x` and `const float c = 3`. Only a constant has an effect.
  bool declaration() {
    const bool constant = take_keyword({"const"});
    const bool marked = constant || take_keyword({"specification", "input", "output"});
    if (!take_keyword({"float", "int", "long", "real", "bool"}) && !marked) return false;
    const std::size_t at = position();
    const std::string_view name = skip(next_name().size());
    if (constant) expect("=");
    if (constant || take("=")) {
      steps value = statement();
      if (constant && !number_in(value)) fail(at, "the constant " + rlverif::detail::quote(name) + " must be a number");
      // RTAMT ignores the first value of a variable.
      if (constant) define(name, at, std::move(value));
    }
    take(";");
    return true;
  }

  steps statement() {
    nested();
    take(";");
    return lang::fold<steps>(take_tree(), [this](const auto& node, auto parts) { return build(node, parts); });
  }

  void define(std::string_view name, std::size_t at, steps body) {
    const std::string quoted_name = rlverif::detail::quote(name);
    const entry* word = operator_spelt(name);
    if (name == "inf" || (word != nullptr && !is_function(word->code)))
      fail(at, quoted_name + " is a word of the language, and cannot name a part");
    if (signals_.contains(name)) fail(at, quoted_name + " is read as a signal before it is defined");
    if (!named_.try_emplace(name, named_part{std::move(body), at}).second) fail(at, quoted_name + " is defined twice");
  }

  /// The value of a term without signals.
  [[nodiscard]] static std::optional<double> number_in(const steps& part) {
    std::vector<double> stack;
    for (const step& node : part) {
      if (node.code == op::signal || !is_term(node.code)) return std::nullopt;
      if (node.code == op::constant) {
        stack.push_back(node.value);
        continue;
      }
      const std::size_t first = stack.size() - arity(node.code);
      calculate(node.code, &stack[first], 1);
      stack.resize(first + 1);
    }
    return stack.back();
  }

  double window_end() {
    const auto part = named_.find(next_name());
    const std::optional<double> value = part == named_.end() ? std::nullopt : number_in(part->second.body);
    if (!value) return amount("a number");
    skip(next_name().size());
    return *value;
  }

  /// Named parts can nest deeper than their text does.
  void check_height(const steps& all, std::size_t at) const {
    std::size_t height = 0;
    for (std::size_t position = 0; position < all.size(); ++position) {
      for_each_argument(all, position, [&](std::size_t) { --height; });
      if (++height > limits::stl_depth + 1)
        fail(at, "the formula is nested past the limit of " + std::to_string(limits::stl_depth) + " levels");
    }
  }

  double amount(const char* wanted) { return take("inf") ? forever : number<double>(wanted); }

  /// How many of the unit that follows make a second, if one does.
  std::optional<double> unit() {
    const std::size_t at = position();
    for (const auto& [name, per_second] : {std::pair{"s", 1.0}, {"ms", 1e3}, {"us", 1e6}, {"ns", 1e9}}) {
      if (!take(name)) continue;
      if (!options_.time_unit)
        fail(at, "the window has a unit, but that of the time stamps is not known; state it (--time-unit)");
      return per_second;
    }
    return std::nullopt;
  }

  [[nodiscard]] static op of_formulas(op shift) { return shift == op::later ? op::next : op::previous; }

  /// A term where a formula belongs, such as a column of 0 and 1, means `term > 0`.
  static void make_formula(steps& part) {
    if (!is_term(part.back().code)) return;
    steps shifts;  // These stay outside, as operators on the formula.
    for (; is_shift(part.back().code); part.pop_back()) {
      shifts.push_back({of_formulas(part.back().code)});
      part.back().code = part.back().code == op::later ? op::earlier : op::later;
      shift_signals(part);
    }
    part.push_back({.code = op::constant});
    part.push_back({.code = op::greater, .size = part.size() + 1});
    for (; !shifts.empty(); shifts.pop_back()) part.push_back({.code = shifts.back().code, .size = part.size() + 1});
  }

  /// `prev` and `next` give a number if they are given one. Without brackets that must be a single signal, since a
  /// reader could take `prev x - x` either way.
  [[nodiscard]] static op fitted(op code, std::span<const steps> parts) {
    if (is_shift(code)) return is_term(parts[0].back().code) ? code : of_formulas(code);
    if ((code != op::next && code != op::previous) || parts[0].back().code != op::signal) return code;
    return code == op::next ? op::later : op::earlier;
  }

  [[nodiscard]] steps build(const lang::node<step>& node, std::span<steps> parts) {
    if (node.symbol.code == op::call) {
      named_part& part = named_.at(node.symbol.name);
      part.used = true;
      count_steps(part.body.size(), node.at);
      return part.body;
    }
    const op code = fitted(node.symbol.code, parts);
    for (steps& part : parts) {
      if (code > op::not_equal) {
        make_formula(part);
      } else if (!is_term(part.back().code)) {
        fail(node.at, '"' + operator_text(code) + "\" needs numbers, but is given a formula" +
                          (is_atom(code) ? "; write a < x < b as a < x and x < b, and a == true as a > 0" : ""));
      }
    }
    steps all = parts.empty() ? steps{} : std::move(parts[0]);
    for (std::size_t i = 1; i < parts.size(); ++i) all.insert(all.end(), parts[i].begin(), parts[i].end());
    if (code == op::negate && all.back().code == op::constant) {
      all.back().value = -all.back().value;
    } else if (code != op::add || parts.size() == 2) {
      all.push_back(node.symbol);
      all.back().code = code;
      all.back().size = all.size();
      if (is_shift(code)) shift_signals(all);
    }
    return all;
  }

  /// A part that is used twice is written out twice, so a few lines could double the formula again and again.
  void count_steps(std::size_t more, std::size_t at) {
    copied_ += more;
    if (copied_ > limits::stl_length)
      fail(at, "written out, the named parts pass the limit of " + std::to_string(limits::stl_length) + " operations");
  }

  parse_options options_;
  std::map<std::string_view, named_part> named_;
  std::set<std::string_view> signals_;
  std::size_t copied_ = 0;
};

}  // namespace detail

RLVERIF_ENGINE formula parse(std::string_view text, const parse_options& options) {
  if (options.time_unit && (*options.time_unit <= 0 || !std::isfinite(*options.time_unit)))
    throw input_error{"the time unit " + detail::shortest_text(*options.time_unit) + " is not a positive number"};
  formula made{text};
  detail::reader words{*made.text_, options};
  made.steps_ = words.read();
  made.unused_ = words.unused();
  made.defined_ = words.used();
  return made;
}

}  // namespace rlverif::stl
