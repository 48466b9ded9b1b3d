#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numbers>
#include <rlverif/io/detail/decimal.hpp>
#include <rlverif/lang/parser.hpp>
#include <rlverif/verify/condition.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail::typed {

using lang::form;

/// The variables that a name stands for: `count` of them, from `first` on.
struct named_run {
  variable first;
  std::size_t count = 1;

  friend auto operator<=>(const named_run&, const named_run&) = default;
};

/// What the lines of a property share.
struct scope {
  std::map<std::string, named_run> runs;  ///< By their names in lower case.
  bool several_choices = false;
  std::size_t terms = 0;  ///< Built so far. A short line can make many, since a name may stand for a long run.
};

/// After `when`, `always` or `never`. In `when flag = 0 or flag = 1`, each member of the run may meet either side.
enum class mood : std::uint8_t { assumed, required, denied };

// clang-format off
enum class word : std::uint8_t {
  number, run, action,
  disjunction, conjunction, negation, double_negation, any, all,
  in, less, at_most, equal, at_least, greater,
  add, subtract, multiply, divide,
};
// clang-format on

struct symbol {
  word code{};
  interval value{};
  named_run run{};                   ///< Or an action, as its output.
  bool denied = false;               ///< It stands under `never` or `not`.
  std::optional<word> quantifier{};  ///< The `any` or `all` directly before a comparison.
};

/// Terms, several for a run such as ray[0..4], or else a condition.
struct phrase {
  std::vector<linear_term> terms{};
  condition holds{};
  bool bare_outputs = false;      ///< Then as a condition it means that one of those actions is chosen.
  std::set<named_run> runs{};     ///< Those in the terms, or that the condition compares with no `any` or `all`.
  std::vector<condition> each{};  ///< What that comparison, or a chain that goes on, says of each member.

  [[nodiscard]] bool is_constant() const noexcept { return terms.size() == 1 && terms[0].multiples().empty(); }
};

/// One line of a typed property.
class statement : public lang::parser<statement, symbol> {
 public:
  static constexpr lang::dialect rules{.max_bytes = std::string_view::npos,  // The file has a limit.
                                       .max_depth = 200,
                                       .ignores_case = true,
                                       .slip = ",",
                                       .advice = "write decimals with a point, and join conditions with `and`"};
  static constexpr int sum_level = 6;
  // clang-format off
  static constexpr auto operators = std::to_array<entry>({
      {{"or", "||"}, word::disjunction, form::left, 1},
      {{"and", "&&"}, word::conjunction, form::left, 2},
      {{"not"}, word::negation, form::prefix_once, 3},
      {{"any"}, word::any, form::prefix_once, 4}, {{"all"}, word::all, form::prefix_once, 4},
      {{"in"}, word::in, form::chain, 5}, {{"=", "=="}, word::equal, form::chain, 5},
      {{"<"}, word::less, form::chain, 5}, {{"<="}, word::at_most, form::chain, 5},
      {{">"}, word::greater, form::chain, 5}, {{">="}, word::at_least, form::chain, 5},
      {{"+"}, word::add, form::left, sum_level}, {{"-"}, word::subtract, form::left, sum_level},
      {{"*"}, word::multiply, form::left, 7}, {{"/"}, word::divide, form::left, 7},
      {{"+"}, word::add, form::prefix_once, 8}, {{"-"}, word::subtract, form::prefix_once, 8}});
  // clang-format on

  statement(std::string_view text, std::string_view file, std::size_t line, scope& shared)
      : parser{text, file, line}, shared_{&shared}, names_{&shared.runs} {}

  [[nodiscard]] std::size_t whole_number() { return number<std::size_t>("a whole number"); }

  [[nodiscard]] interval constant() {
    const std::size_t at = position();
    const phrase found = evaluate(sum_level, mood::required);
    if (!found.is_constant() || !found.terms[0].constant().finite()) fail(at, "expected a finite number");
    return found.terms[0].constant();
  }

  [[nodiscard]] condition read(mood stated) {
    phrase found = evaluate(0, stated);
    if (!found.terms.empty() && !found.bare_outputs) expected("a comparison");
    return as_condition(std::move(found)).holds;
  }

  void leaf() {
    const place from = here();
    if (const auto value = enclose_decimal(skip(next_numeral().size()))) return emit({word::number, *value}, from);
    const std::string_view name = skip(next_name().size());
    if (name.empty()) expected("a number or a name");
    const std::string key = lower_case(name);
    if (names_->contains(key)) return emit({word::run, {}, members(name, names_->at(key), from.at)}, from);
    if (key == "pi") return emit({word::number, {std::numbers::pi, next_up(std::numbers::pi)}}, from);
    if (key == "action" && shared_->several_choices)
      fail(from.at, "the policy makes several choices, so a number does not say which is meant; use the action's name");
    if (key == "action") return emit({word::action, {}, {{true, whole_number()}}}, from);
    if (key == "abs") fail(from.at, "there is no abs; write `-1 <= x <= 1`, or `x < -1 or x > 1`");
    std::vector<std::string> declared;
    for (const auto& known : *names_) declared.push_back(known.first);
    fail(from.at,
         quote(name) + " is not declared; the names so far are " + (declared.empty() ? "none" : quote_all(declared)));
  }

  bool after_operator(symbol& found) {
    while ((found.code == word::negation || found.code == word::double_negation) && take("not"))
      found.code = found.code == word::negation ? word::double_negation : word::negation;
    if (found.code != word::in) return false;
    expect("[");
    expression(sum_level);
    expect(",", ";", "..");
    expression(sum_level);
    expect("]");
    return true;
  }

 private:
  static constexpr double most_combinations = 1 << 22U;  // No property could be multiplied out with more.

  static constexpr std::size_t most_terms = std::size_t{1} << 22U;

  void count_terms(std::size_t more) const {
    shared_->terms += more;
    if (shared_->terms > most_terms)
      refuse("with its runs written out, the property is past the limit of " + std::to_string(most_terms) + " terms");
  }

  named_run members(std::string_view name, const named_run& whole, std::size_t at) {
    if (!take("[")) return whole;
    const std::size_t first = whole_number();
    const std::size_t last = take("..") ? whole_number() : first;
    expect("]");
    if (first > last || last >= whole.count)
      fail(at, quote(name) + " is numbered from 0 to " + std::to_string(whole.count - 1));
    return {{whole.first.is_output, whole.first.index + first}, last + 1 - first};
  }

  phrase evaluate(int least, mood stated) {
    expression(least);
    lang::tree<symbol> nodes = take_tree();
    std::size_t denied_from = stated == mood::denied ? 0 : nodes.size();
    for (std::size_t i = nodes.size(); i-- > 0;) {  // From the root down.
      const word code = nodes[i].symbol.code;
      if (code == word::negation || code == word::double_negation)
        denied_from = std::min(denied_from, i + 1 - nodes[i].size);
      nodes[i].symbol.denied = i >= denied_from;
      if (code != word::any && code != word::all) continue;
      const word within = nodes[i - 1].symbol.code;
      if (code == word::any && within >= word::disjunction && within < word::in)
        fail(nodes[i].at, "`any` takes one comparison, such as `any 0 < v < 1`; put it before each that needs it");
      nodes[i - 1].symbol.quantifier = code;
    }
    return lang::fold<phrase>(nodes, [&](const lang::node<symbol>& node, std::span<phrase> parts) {
      building_ = node.at;
      const word code = node.symbol.code;
      if (code >= word::add) return calculated(code, parts);
      return code >= word::in ? compared(node, parts, stated) : built(node.symbol, parts);
    });
  }

  [[noreturn]] void refuse(const std::string& cause) const { fail(building_, cause); }

  [[nodiscard]] phrase built(const symbol& node, std::span<phrase> parts) const {
    const auto truth = [&](std::size_t i) { return as_condition(std::move(parts[i])); };
    switch (node.code) {
      case word::number: return {{node.value}};
      case word::action: return {.holds = action(node.run.first.index)};
      case word::disjunction:
      case word::conjunction: return joined(truth(0), truth(1), node.code == word::disjunction);
      case word::negation: return {.holds = !truth(0).holds};
      case word::double_negation: return {.holds = truth(0).holds};
      case word::run: break;
      default: return std::move(parts[0]);  // Its comparison has taken `any` or `all` into account.
    }
    const auto [first, count] = node.run;
    count_terms(count);
    phrase run{.bare_outputs = first.is_output};
    if (count > 1) run.runs.insert(node.run);
    for (std::size_t i = 0; i < count; ++i) run.terms.emplace_back(variable{first.is_output, first.index + i});
    return run;
  }

  [[nodiscard]] phrase as_condition(phrase part) const {
    if (part.terms.empty()) return part;
    if (!part.bare_outputs) refuse("expected a comparison beside this word, but found a number");
    condition chosen{.is = condition::form::any};
    for (const linear_term& term : part.terms) chosen.parts.push_back(action(term.multiples()[0].of.index));
    return {.holds = std::move(chosen)};
  }

  /// Both of two conditions, or `either`.
  [[nodiscard]] phrase joined(phrase a, phrase b, bool either) const {
    const auto join = [&](condition x, condition y) {
      return either ? std::move(x) || std::move(y) : std::move(x) && std::move(y);
    };
    phrase both{.runs = a.runs};
    both.runs.insert(b.runs.begin(), b.runs.end());
    const bool alike = a.runs == b.runs && !a.each.empty() && !b.each.empty();
    for (std::size_t i = 0; alike && i < a.each.size(); ++i)
      both.each.push_back(join(std::move(a.each[i]), std::move(b.each[i])));
    if (!either || both.runs.size() == a.runs.size() + b.runs.size()) {
      both.holds = join(std::move(a.holds), std::move(b.holds));
    } else if (alike) {
      if (std::pow(both.each[0].parts.size(), both.each.size()) > most_combinations)
        refuse("the members of the run can meet the sides of `or` in too many ways; use a range instead");
      both.holds = {.parts = both.each};
    } else {
      refuse(
          "a run is compared on both sides of `or`, among other things, so it is unclear whether its members may meet "
          "different sides. Put `all` before each comparison if they may not, or else give the run a `when` of its "
          "own");
    }
    return both;
  }

  /// How many pairs of terms two phrases make, of which one may be single.
  [[nodiscard]] std::size_t pairs(const phrase& a, const phrase& b) const {
    if (a.terms.empty() || b.terms.empty()) refuse("a condition is used as a number");
    if (a.terms.size() != b.terms.size() && a.terms.size() > 1 && b.terms.size() > 1)
      refuse("a run of " + std::to_string(a.terms.size()) + " meets one of " + std::to_string(b.terms.size()));
    return std::max(a.terms.size(), b.terms.size());
  }

  [[nodiscard]] phrase calculated(word code, std::span<phrase> parts) const {
    if (parts.size() == 1 && code == word::add) return std::move(parts[0]);
    phrase a = parts.size() == 1 ? phrase{{0.0}} : std::move(parts[0]);
    phrase& b = parts.back();
    if (code == word::multiply && a.is_constant()) std::swap(a, b);
    if (code >= word::multiply && !b.is_constant()) refuse("only a number can multiply or divide a variable");
    phrase result{.runs = std::move(a.runs)};
    result.runs.merge(b.runs);
    for (std::size_t i = 0, size = pairs(a, b); i < size; ++i) {
      const bool own = a.terms.size() == size;  // Then a long sum is not copied for each of its terms.
      linear_term x = own ? std::move(a.terms[i]) : a.terms[0];
      const linear_term& y = b.terms[i % b.terms.size()];
      count_terms(1 + y.multiples().size() + (own && code < word::multiply ? 0 : x.multiples().size()));
      if (code < word::multiply) {
        x += code == word::add ? y : -y;
      } else {
        x *= code == word::divide ? 1 / y.constant() : y.constant();
      }
      result.terms.push_back(std::move(x));
    }
    return result;
  }

  /// Adds a <= b, or a < b, to what is said of each member of a run.
  void order(std::vector<condition>& each, const phrase& a, const phrase& b, bool strict) const {
    const std::size_t size = pairs(a, b);
    if (each.size() > 1 && size > 1 && size != each.size()) refuse("runs of different lengths are compared");
    if (size > each.size()) each.resize(size, each.empty() ? condition{} : condition{each[0]});
    for (std::size_t i = 0; i < each.size(); ++i) {
      const linear_term& x = a.terms[i % a.terms.size()];
      const linear_term& y = b.terms[i % b.terms.size()];
      count_terms(1 + x.multiples().size() + y.multiples().size());
      each[i].parts.push_back(strict ? x < y : x <= y);
    }
  }

  /// Where it is denied, "never torque > 1" could mean any or all of a run, and one of those is a far weaker demand.
  [[nodiscard]] phrase compared(const lang::node<symbol>& node, std::span<phrase> parts, mood stated) const {
    const word code = node.symbol.code;
    phrase& left = parts[0];
    std::vector<condition> each = std::move(left.each);
    if (code == word::equal && node.symbol.denied && left.bare_outputs && parts[1].is_constant()) {
      refuse(
          "this says that a score equals a number, which is all but never so. To say that an action is chosen, "
          "write its name alone; for the score, write `1 <= name <= 1`");
    }
    if (code == word::in && !each.empty()) refuse("`in` cannot follow a comparison; join the two with `and`");
    if (code == word::in) order(each, parts[1], left, false);
    if (code <= word::equal) order(each, left, parts.back(), code == word::less);
    if (code >= word::equal) order(each, parts[1], left, code == word::greater);
    std::set<named_run> runs;
    for (phrase& part : parts) runs.merge(part.runs);
    if (node.chained) {
      phrase& shared = code == word::in ? left : parts[1];
      return {std::move(shared.terms), {}, shared.bare_outputs, std::move(runs), std::move(each)};
    }
    const std::optional<word> quantifier = node.symbol.quantifier;
    if (each.size() > 1 && !quantifier) {
      if (node.symbol.denied) refuse("after `never` or `not`, say `any` or `all` before comparing a run");
      if (stated == mood::assumed) return {.holds{.parts = each}, .runs = std::move(runs), .each = each};
    }
    return {
        .holds{.is = quantifier == word::any ? condition::form::any : condition::form::all, .parts = std::move(each)}};
  }

  scope* shared_;
  const std::map<std::string, named_run>* names_;
  std::size_t building_ = 0;  // The position of the node at hand.
};

}  // namespace rlverif::detail::typed
