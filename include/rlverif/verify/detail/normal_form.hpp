#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/default_arithmetic.hpp>
#include <rlverif/nn/network.hpp>
#include <rlverif/verify/detail/choices.hpp>
#include <rlverif/verify/detail/fit.hpp>
#include <rlverif/verify/detail/query.hpp>
#include <rlverif/verify/property.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::limits {
/// Comparisons in a property once its `and`s have been multiplied out over its `or`s.
inline constexpr std::size_t normal_form_size = std::size_t{1} << 22U;

/// The different comparisons that are bounded together, times the network's inputs and neurons.
inline constexpr std::size_t target_numbers = std::size_t{1} << 23U;
}  // namespace rlverif::limits

namespace rlverif::detail {

/// Turns a property into queries: disjunctive normal form, with bounds on single inputs gathered into boxes.
class normal_form {
 public:
  /// Throws `input_error` if the property does not fit the network.
  [[nodiscard]] static std::vector<query> of(const property& given, const network& net, arithmetic covered) {
    return *of(given, net, covered, {});
  }

  /// Nothing if time runs out.
  [[nodiscard]] static std::optional<std::vector<query>> of(const property& given, const network& net,
                                                            arithmetic covered, const budget& time) {
    require_default_arithmetic();
    check_fit(net, given);
    normal_form builder{net, given, covered};
    builder.names_ = given.names.inputs;
    for (std::size_t count = 0; conjunction & next : builder.expand(given.unwanted)) {
      if (++count % 256 == 0 && time.spent()) return std::nullopt;
      builder.file(std::move(next));
    }
    return std::move(builder.queries_);
  }

 private:
  using clauses = std::vector<conjunction>;

  /// Until it is filed, a clause also lists the actions that it says are chosen or not, as an index plus one of these.
  static constexpr std::uint32_t chosen_mark = 1U << 30U;
  static constexpr std::uint32_t rejected_mark = 1U << 31U;

  normal_form(const network& net, const property& given, arithmetic covered)
      : inputs_{net.input_size()},
        outputs_{net.output_size()},
        choices_{net, given.choices, outputs_},
        whole_{net.whole_inputs},
        least_real_{net.source.masks.least_real},
        largest_whole_{covered == arithmetic::float32 || net.scalar == precision::float32 ? 0x1p24 : 0x1p53 - 1},
        ties_{net.ties},
        covered_{covered} {}

  static void check_size(std::size_t size) {
    if (size <= limits::normal_form_size) return;
    throw input_error{"multiplied out, the property has more than the limit of " +
                      std::to_string(limits::normal_form_size) + " comparisons; split it into several"};
  }

  static std::size_t size_of(const clauses& all) noexcept {
    std::size_t size = all.size();
    for (const conjunction& next : all) size += next.size();
    return size;
  }

  void check_variable(variable used) const {
    const std::size_t count = used.is_output ? outputs_ : inputs_;
    if (used.index < count) return;
    throw input_error{std::string{"the property uses "} + (used.is_output ? "output " : "input ") +
                      std::to_string(used.index) + ", but the network has " + std::to_string(count) +
                      ", counted from 0"};
  }

  /// A masked output with this weight must outweigh the rest of the term, as the value that it stands for does.
  void check_masked(const linear_term& term, double weight) const {
    const std::string cause = "a masked output of this network stands for minus infinity or the lowest float, so ";
    if (weight == 0) return;
    if (term.constant().magnitude() > -least_real_ * weight) {
      throw input_error{cause + "an output cannot be compared with a number beyond " + shortest_text(least_real_) +
                        "; use -1e9"};
    }
    double weights = 0;
    for (const auto& [of, factor] : term.multiples()) weights += factor.magnitude();
    if (weights > 0x1p13 * weight)
      throw input_error{cause + "an output cannot have less than 1/8192 of a comparison's weights; leave it out"};
  }

  void check_whole_inputs(const box<>& outer) const {
    for (const std::size_t i : whole_) {
      if (outer[i].magnitude() <= largest_whole_) continue;
      throw input_error{"input " + name_of(i) + " is an integer that may be beyond " + shortest_text(largest_whole_) +
                        ", where the network's floats skip whole numbers; narrow its range, or take an offset off it "
                        "outside the network"};
    }
  }

  [[nodiscard]] std::string name_of(std::size_t input) const {
    return input < names_.size() ? names_[input] : "X_" + std::to_string(input);
  }

  /// The same comparison always gets the same number.
  std::uint32_t number(const linear_term& term, bool strict, bool of_actions = false) {
    std::vector<double> key{strict ? 1.0 : 0.0, of_actions ? 1.0 : 0.0, term.constant().lower, term.constant().upper};
    for (const auto& [of, factor] : term.multiples()) {
      check_variable(of);
      key.insert(key.end(), {place_of(of), factor.lower, factor.upper});
      if (of.is_output && least_real_ > -infinity) check_masked(term, factor.magnitude());
    }
    if (!std::ranges::all_of(key, [](double x) { return std::isfinite(x); }))
      throw input_error{"the property has a number that is not finite"};
    const auto [place, added] = numbers_.try_emplace(std::move(key), static_cast<std::uint32_t>(comparisons_.size()));
    if (added) comparisons_.push_back({term, strict, of_actions});
    return place->second;
  }

  clauses expand(const condition& given) {
    switch (given.is) {
      case condition::form::at_most_zero: return {{number(given.term, false)}};
      case condition::form::below_zero: return {{number(given.term, true)}};
      case condition::form::action: return expand_action(given.action_index, true);
      case condition::form::other_action: return expand_action(given.action_index, false);
      case condition::form::all: return expand_all(given.parts);
      case condition::form::any: break;
    }
    clauses all;
    std::size_t size = 0;
    for (const condition& part : given.parts) {
      clauses more = expand(part);
      check_size(size += size_of(more));
      std::ranges::move(more, std::back_inserter(all));
    }
    return all;
  }

  clauses expand_all(const std::vector<condition>& parts) {
    clauses all(1);
    for (const condition& part : parts) {
      const clauses more = expand(part);
      check_size(size_of(all) * more.size() + size_of(more) * all.size() - all.size() * more.size());
      if (more.size() == 1) {
        for (conjunction& next : all) next.insert(next.end(), more[0].begin(), more[0].end());
        continue;
      }
      clauses product;
      for (const conjunction& left : all) {
        for (const conjunction& right : more) {
          product.push_back(left);
          product.back().insert(product.back().end(), right.begin(), right.end());
        }
      }
      all = std::move(product);
    }
    return all;
  }

  /// When ties may go any way, a tie counts both as choosing the action and as choosing another.
  clauses expand_action(std::size_t index, bool chosen) {
    check_variable({true, index});
    const std::uint32_t mark = (chosen ? chosen_mark : rejected_mark) + static_cast<std::uint32_t>(index);
    clauses all(chosen ? 1 : 0, {mark});
    const auto [first, end] = choices_.around(index);
    for (std::size_t other = first; other < end; ++other) {
      if (other == index) continue;
      const bool wins_tie = (ties_ == tie_rule::first) == (index < other);
      const bool strict = ties_ != tie_rule::any && wins_tie != chosen;
      if (chosen) {
        all[0].push_back(number(output(other) - output(index), strict, choices_.are_the_models()));
      } else {
        all.push_back({number(output(index) - output(other), strict, choices_.are_the_models()), mark});
      }
    }
    return all;
  }

  /// Removes the marks from a sorted clause, and says whether each choice can have exactly one action as they say.
  /// Scores may tie, but the policy still takes a single action.
  [[nodiscard]] bool take_marks(conjunction& clause) const {
    const auto marks = [&](std::uint32_t kind, choice_layout::run among) {
      return std::ranges::subrange{std::ranges::lower_bound(clause, kind + static_cast<std::uint32_t>(among.first)),
                                   std::ranges::lower_bound(clause, kind + static_cast<std::uint32_t>(among.end))};
    };
    const bool possible = std::ranges::all_of(choices_.runs(), [&](choice_layout::run among) {
      const auto chosen = marks(chosen_mark, among);
      const auto rejected = marks(rejected_mark, among);
      if (chosen.empty()) return rejected.size() < among.end - among.first;
      return chosen.size() == 1 && !std::ranges::binary_search(rejected, chosen[0] - chosen_mark + rejected_mark);
    });
    clause.erase(std::ranges::lower_bound(clause, chosen_mark), clause.end());
    return possible;
  }

  /// Narrows the boxes if the comparison bounds one input, and says whether it did.
  static bool narrow(const comparison& by, box<>& outer, box<>& inner, std::vector<bool>& open) {
    if (!by.on_inputs_alone() || by.term.multiples().size() != 1) return false;
    const auto [of, factor] = by.term.multiples()[0];
    const interval end = -by.term.constant() / factor;
    if (!end.finite()) return false;
    const bool exact = by.strict && end.lower == end.upper;
    const bool above = factor.lower > 0;
    const interval loose = above ? interval{-infinity, end.upper} : interval{end.lower, infinity};
    // Doubles next to an inexact end are left out too when the comparison is strict; that loses only a witness.
    const interval tight = above ? interval{-infinity, by.strict ? next_down(end.lower) : end.lower}
                                 : interval{by.strict ? next_up(end.upper) : end.upper, infinity};
    const interval before = outer[of.index];
    outer.set(of.index, intersection(before, loose));
    inner.set(of.index, intersection(inner[of.index], tight));
    const double now = above ? outer[of.index].upper : outer[of.index].lower;
    const std::size_t side = 2 * of.index + (above ? 1 : 0);
    if (now != (above ? before.upper : before.lower)) open[side] = false;
    if (exact && now == end.lower) open[side] = true;
    return true;
  }

  /// Bounds an input that has none of its own through a comparison with bounded ones, as in 0 <= X_1 <= X_0.
  void infer_bounds(const conjunction& rest, box<>& outer) const {
    for (std::size_t round = 0; round < 16 && !(outer.lower.allFinite() && outer.upper.allFinite()); ++round) {
      for (const std::uint32_t id : rest) {
        const linear_term& term = comparisons_[id].term;
        if (!comparisons_[id].on_inputs_alone()) continue;
        for (const auto& [of, factor] : term.multiples()) {
          if (outer[of.index].finite() || factor.contains(0)) continue;
          interval others = term.constant();
          for (const auto& other : term.multiples())
            others += other.of == of ? 0 : other.factor * outer[other.of.index];
          outer.set(of.index, intersection(outer[of.index], interval{-infinity, -others.lower} / factor));
        }
      }
    }
  }

  /// Whether two comparisons bound the same term from both sides and leave it no room, like Y_0 < Y_1 and Y_1 <= Y_0.
  [[nodiscard]] bool has_opposites(const conjunction& clause) const {
    if (clause.size() < 2) return false;
    using limit = std::pair<double, bool>;  // A constant and whether it is strict; the greatest is the tightest.
    std::map<std::vector<double>, limit> tightest;
    for (const std::uint32_t id : clause) {
      const linear_term& term = comparisons_[id].term;
      const bool strict = comparisons_[id].strict;
      const auto key = [&](double sign) {
        std::vector<double> numbers;
        for (const auto& [of, factor] : comparisons_[id].term.multiples())
          numbers.insert(numbers.end(), {place_of(of), sign * factor.lower});
        return numbers;
      };
      if (std::ranges::any_of(term.multiples(), [](const auto& next) { return next.factor.width() > 0; })) continue;
      const limit own{term.constant().lower, strict};
      if (const auto other = tightest.find(key(-1)); other != tightest.end()) {
        if (own.first > -other->second.first || (own.first == -other->second.first && (strict || other->second.second)))
          return true;
      }
      limit& stored = tightest.try_emplace(key(1), own).first->second;
      stored = std::max(stored, own);
    }
    return false;
  }

  [[nodiscard]] double place_of(variable used) const noexcept {
    return static_cast<double>(used.index + (used.is_output ? inputs_ : 0));
  }

  /// From the least whole number of a range to the greatest.
  [[nodiscard]] static interval whole_part_of(interval side) noexcept {
    return {std::ceil(side.lower) + 0.0, std::floor(side.upper) + 0.0};
  }

  void file(conjunction given) {
    std::ranges::sort(given);
    given.erase(std::ranges::unique(given).begin(), given.end());
    if (!take_marks(given)) return;
    box<> outer(inputs_);
    outer.lower.fill(-infinity);
    outer.upper.fill(infinity);
    box<> inner = outer;
    std::vector<bool> open(2 * inputs_);
    conjunction bounds;
    conjunction rest;
    for (const std::uint32_t id : given) (narrow(comparisons_[id], outer, inner, open) ? bounds : rest).push_back(id);
    for (std::size_t i = 0; i < inputs_; ++i) {
      if (outer[i].width() == 0 && (open[2 * i] || open[2 * i + 1])) return;
    }
    for (const std::size_t i : whole_) {
      if (open[2 * i]) outer.set(i, {next_up(outer[i].lower), outer[i].upper});
      if (open[2 * i + 1]) outer.set(i, {outer[i].lower, next_down(outer[i].upper)});
    }
    if (!outer.empty()) infer_bounds(rest, outer);
    for (const std::size_t i : whole_) {
      outer.set(i, whole_part_of(outer[i]));
      inner.set(i, whole_part_of(inner[i]));
    }
    if (outer.empty() || has_opposites(rest)) return;
    for (std::size_t i = 0; i < inputs_; ++i) {
      inner.set(i, intersection(inner[i], outer[i]));
      if (outer[i].finite()) continue;
      throw input_error{"input " + name_of(i) + " has no " + (std::isfinite(outer[i].lower) ? "upper" : "lower") +
                        " bound; every input needs both"};
    }
    check_whole_inputs(outer);
    std::vector<double> key;
    for (std::size_t i = 0; i < inputs_; ++i)
      key.insert(key.end(), {outer[i].lower, outer[i].upper, inner[i].lower, inner[i].upper});
    const auto [place, added] = places_.try_emplace(std::move(key), queries_.size());
    if (added) {
      queries_.push_back({covered_, std::move(outer), std::move(inner), {}, {}});
      local_numbers_.emplace_back();
    }
    query& into = queries_[place->second];
    for (std::uint32_t& id : rest) {
      const auto [local, fresh] =
          local_numbers_[place->second].try_emplace(id, static_cast<std::uint32_t>(into.comparisons.size()));
      if (fresh) into.comparisons.push_back(comparisons_[id]);
      id = local->second;
    }
    into.clauses.push_back(std::move(rest));
  }

  std::size_t inputs_, outputs_;
  choice_layout choices_;
  std::vector<std::size_t> whole_;
  double least_real_;
  double largest_whole_;  ///< Up to it, the network's type holds every whole number.
  tie_rule ties_;
  arithmetic covered_;
  std::vector<std::string> names_;
  std::vector<comparison> comparisons_;
  std::map<std::vector<double>, std::uint32_t> numbers_;
  std::vector<query> queries_;
  std::map<std::vector<double>, std::size_t> places_;
  std::vector<std::map<std::uint32_t, std::uint32_t>> local_numbers_;
};

}  // namespace rlverif::detail
