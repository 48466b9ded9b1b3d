#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <rlverif/io/systems/terms.hpp>
#include <rlverif/monitor/parse.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What a system file defines, written out in a temporal formula.
namespace rlverif::detail::systems {

/// Prints nodes as terms of a formula.
class term_printer {
 public:
  /// `signals` are the nodes that a formula can read, by name. Both must outlive it.
  term_printer(const terms& all, const std::map<id, std::string>& signals) : all_{&all}, signals_{&signals} {}

  /// The signals that were printed.
  std::vector<id> read;

  /// Empty if it reads a network, or is too long. With `as_formula`, a condition keeps its comparisons, so that a
  /// robustness can tell how nearly it holds.
  [[nodiscard]] std::optional<std::string> operator()(id root, bool as_formula) {
    text_.clear();
    failed_ = false;
    const std::size_t before = read.size();
    as_formula ? formula(root, 0) : term(root, 0);
    if (!failed_) return text_;
    read.resize(before);
    return std::nullopt;
  }

 private:
  /// Half of what a formula may have, which leaves room for the rest of it.
  [[nodiscard]] bool fits(std::size_t depth) {
    failed_ = failed_ || text_.size() > limits::stl_length / 2 || depth > limits::stl_depth / 4;
    return !failed_;
  }

  void formula(id at, std::size_t depth) {
    if (!fits(depth)) return;
    const condition* own = all_->condition_at(at);
    if (own == nullptr) {
      text_ += '(';
      term(at, depth + 1);
      text_ += " > 0)";
      return;
    }
    const std::map<word, std::string_view> spellings{{word::less, " < "},          {word::less_equal, " <= "},
                                                     {word::equal, " == "},        {word::not_equal, " != "},
                                                     {word::logical_and, " and "}, {word::logical_or, " or "}};
    const auto operand = [&](id part) {
      own->code >= word::logical_not ? formula(part, depth + 1) : term(part, depth + 1);
    };
    text_ += own->code == word::logical_not ? "(not " : "(";
    operand(own->first);
    if (own->code != word::logical_not) {
      text_ += spellings.at(own->code);
      operand(own->second);
    }
    text_ += ')';
  }

  [[nodiscard]] bool is_sum(id at) const {
    const tape_op code = all_->node(at).code;
    return (code == tape_op::add || code == tape_op::subtract) && !signals_->contains(at);
  }

  /// A long sum is as deep as it is long, but needs no brackets.
  void sum(id at, std::size_t depth) {
    std::vector<id> links;
    for (; is_sum(at); at = all_->node(at).arguments[0]) links.push_back(at);
    term(at, depth);
    for (; !links.empty() && fits(depth); links.pop_back()) {
      const tape::node& link = all_->node(links.back());
      text_ += link.code == tape_op::add ? " + " : " - ";
      term(link.arguments[1], depth);
    }
  }

  void term(id at, std::size_t depth) {
    if (!fits(depth)) return;
    const auto& [code, arguments, value] = all_->node(at);
    if (const auto signal = signals_->find(at); signal != signals_->end()) {
      read.push_back(at);
      text_ += stl::detail::name_text(signal->second);
    } else if (code == tape_op::constant) {
      text_ += value.lower < 0 ? '(' + shortest_text(value.lower) + ')' : shortest_text(value.lower);
    } else if (code == tape_op::input) {
      failed_ = true;
    } else if (is_sum(at)) {
      text_ += '(';
      sum(at, depth + 1);
      text_ += ')';
    } else {
      operation(code, std::span{arguments}.first(arity(code)), depth + 1);
    }
  }

  void operation(tape_op code, std::span<const id> arguments, std::size_t depth) {
    const auto is_it = [&](const function& each) { return each.code == word::on_tape && each.operation == code; };
    const auto named = std::ranges::find_if(functions, is_it);  // NOLINT(*-qualified-auto): an iterator
    if (named != functions.end()) text_ += named->name;
    if (code == tape_op::square || code == tape_op::power) text_ += "pow";
    text_ += code == tape_op::negate ? "(-" : "(";
    const std::string_view product = code == tape_op::multiply ? " * " : " / ";
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (i > 0) text_ += code == tape_op::multiply || code == tape_op::divide ? product : ", ";
      term(arguments[i], depth);
    }
    text_ += code == tape_op::square ? ", 2)" : ")";
  }

  const terms* all_;
  const std::map<id, std::string>* signals_;
  std::string text_;
  bool failed_ = false;
};

/// The formula as text, with `replace(name, as_formula)` in the place of each signal. A name that stands where a
/// formula belongs, which is read as `name > 0`, is replaced together with that comparison if `is_condition(name)`.
template <class IsCondition, class Replace>
[[nodiscard]] std::string with_names_replaced(const stl::formula& written, const IsCondition& is_condition,
                                              const Replace& replace) {
  using stl::detail::op;
  std::vector<stl::detail::step> steps = written.steps();
  std::vector<std::pair<std::string, bool>> replacements;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].code != op::signal) continue;
    const bool alone = at + 2 < steps.size() && steps[at + 2].code == op::greater &&
                       steps[at + 1].code == op::constant && steps[at + 1].value == 0;
    const bool as_formula = alone && is_condition(steps[at].name);
    if (as_formula) steps[at + 1].value = 0;  // Not -0, which is longer.
    replacements.emplace_back(replace(steps[at].name, as_formula), as_formula);
    steps[at].name = "?";
  }
  constexpr std::string_view mark = "`?`";
  constexpr std::string_view comparison = " > 0";
  const std::string marked = stl::detail::print(steps, steps.size() - 1);
  std::string text;
  std::size_t done = 0;
  for (const auto& [replacement, as_formula] : replacements) {
    const std::size_t at = marked.find(mark, done);
    text.append(marked, done, at - done).append(replacement);
    done = at + mark.size() + (as_formula ? comparison.size() : 0);
  }
  return text.append(marked, done);
}

/// Why a formula is likely to ask less than its writer thinks, or nothing.
[[nodiscard]] inline std::string doubt_about(const stl::formula& written, bool flows) {
  using stl::detail::op;
  const std::span<const stl::detail::step> steps = written.steps();
  const auto part = [&](std::size_t at) { return steps.subspan(at + 1 - steps[at].size, steps[at].size); };
  const auto is_timeless = [&](std::size_t at) {
    return std::ranges::none_of(part(at), [](const auto& each) {
      return stl::detail::has_window(each.code) || stl::detail::counts_samples(each.code);
    });
  };
  const auto steps_by_sample = [](const auto& each) {
    return stl::detail::counts_samples(each.code) && each.code != op::rise && each.code != op::fall;
  };
  if (flows && std::ranges::any_of(steps, steps_by_sample)) {
    return "a flow has no next or previous step. Use a window, or keep the last period's value in a variable with a "
           "[step] equation";
  }
  if (is_timeless(steps.size() - 1))
    return "it speaks of the start alone. Put it within always[0,T] (...), or always[0,0] (...) if that is meant";
  for (std::vector<std::size_t> open{steps.size() - 1}; !open.empty();) {
    const std::size_t at = open.back();
    open.pop_back();
    if (steps[at].code < op::conjunction) continue;
    const std::size_t left = at - 1 - steps[at - 1].size;
    if (!is_timeless(left) && is_timeless(at - 1)) {
      return fmt::format(
          "`{}` stands outside the temporal operator, so it speaks of the start alone. Put brackets around all that "
          "the operator covers, or write always[0,0] (...) if that is meant",
          printable(stl::detail::print(steps, at - 1)));
    }
    open.insert(open.end(), {left, at - 1});
  }
  return {};
}

/// Whether some comparison reads this signal and no other.
[[nodiscard]] inline bool compares_only(const stl::formula& written, std::string_view name) {
  const std::span<const stl::detail::step> steps = written.steps();
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (!stl::detail::is_atom(steps[at].code)) continue;
    std::size_t own = 0;
    std::size_t others = 0;
    for (const stl::detail::step& each : steps.subspan(at + 1 - steps[at].size, steps[at].size)) {
      if (each.code == stl::detail::op::signal) ++(each.name == name ? own : others);
    }
    if (own > 0 && others == 0) return true;
  }
  return false;
}

}  // namespace rlverif::detail::systems
