#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/reach/detail/flow_program.hpp>
#include <rlverif/sets/detail/form_table.hpp>
#include <span>
#include <vector>

namespace rlverif::reach::detail {

using rlverif::detail::affine;
using rlverif::detail::form_table;
using rlverif::detail::lost_bounds;
using rlverif::detail::plus_or_minus;
using rlverif::detail::symbol_space;

enum class smoothness : std::uint8_t { jumps, kinks, smooth };

/// Runs a `flow_program`: first on a box, which shows the branches that can be taken there, and then to find Taylor
/// coefficients anywhere in that box. Coefficient k of a step is in `slot(step, k)` of a table.
class flow_expansion {
 public:
  using id = flow_program::id;
  static constexpr std::size_t highest_order = 6;

  explicit flow_expansion(const flow_program& program)
      : program_{&program}, values_(program.steps.size()), needed_(program.steps.size()) {}

  [[nodiscard]] std::size_t slots() const noexcept { return values_.size() * (highest_order + 1); }
  [[nodiscard]] std::size_t slot(std::size_t step, std::size_t order) const noexcept {
    return order * values_.size() + step;
  }

  /// A step's range on the last box. It is not finite if the step may be undefined there.
  [[nodiscard]] interval value(std::size_t step) const noexcept { return values_[step]; }

  void evaluate(std::span<const interval> inputs) {
    std::ranges::copy(inputs, values_.begin());
    for (std::size_t at = inputs.size(); at < values_.size(); ++at) {
      const flow_program::step& own = program_->steps[at];
      values_[at] = is_guard(own) ? hull(guarded_side(at, 1), guarded_side(at, 2)) : range_of(own);
    }
  }

  /// Chooses the steps that the rates need on the last box, with their slopes while the `causes` change. Says how
  /// smooth the rates are in those.
  smoothness select(unsigned causes) {
    causes_ = causes;
    smoothness least = smoothness::smooth;
    std::ranges::fill(needed_, 0);
    std::vector<id> open = program_->rates;
    while (!open.empty()) {
      const id at = open.back();
      open.pop_back();
      if (std::exchange(needed_[at], 1) != 0) continue;
      const flow_program::step& own = program_->steps[at];
      least = std::min(least, smoothness_of(at));
      if (is_guard(own)) continue;
      for (const flow_program::term& each : own.terms) open.push_back(each.step);
      if (const std::size_t branch = taken(own); branch > 0) {
        open.push_back(own.arguments[branch]);
        continue;
      }
      open.insert(open.end(), own.arguments.begin(), own.arguments.end());
      for (std::size_t k = 0; k < own.slopes.size(); ++k) {
        if (changes(own.arguments[k])) open.push_back(own.slopes[k]);
      }
    }
    return least;
  }

  /// Coefficient 0 of the chosen steps, as intervals.
  void start(form_table& table) const {
    table.reset(slots(), 0, 0);
    for (std::size_t at = 0; at < values_.size(); ++at) table.set(at, values_[at]);
  }

  /// The same as forms, from those of the inputs in the table.
  void start(form_table& table, symbol_space& space) const {
    for (std::size_t at = program_->inputs(); at < values_.size(); ++at) {
      if (needed_[at] == 0) continue;
      const flow_program::step& own = program_->steps[at];
      if (own.is == kind::sum || own.is == kind::product || taken(own) > 0) {
        add_coefficient(table, own, 0);
        table.close(at);
      } else if (own.is == kind::stair || is_guard(own)) {
        table.set(at, values_[at]);
      } else {
        table.set(at, form_of(own, table, space));
      }
      if (!(table[at].error < values_[at].width() / 2)) table.set(at, values_[at]);
    }
  }

  /// Coefficient `order` of the chosen steps, from that of the inputs and all lower ones.
  void advance(form_table& table, std::size_t order) const {
    for (std::size_t at = program_->inputs(); at < values_.size(); ++at) {
      if (needed_[at] == 0) continue;
      const flow_program::step& own = program_->steps[at];
      if (changes(at) && forks(own) && taken(own) == 0) {
        table.set_either(slot(at, order), slot(own.arguments[1], order), slot(own.arguments[2], order));
        continue;
      }
      if (changes(at)) add_coefficient(table, own, order);
      table.close(slot(at, order));
    }
  }

 private:
  using kind = flow_program::kind;

  static bool forks(const flow_program::step& own) noexcept { return own.is == kind::kink || own.is == kind::jump; }
  [[nodiscard]] bool changes(std::size_t at) const noexcept { return (program_->steps[at].changes & causes_) != 0; }

  /// The argument that a fork takes on all of the box, or else 0.
  [[nodiscard]] std::size_t taken(const flow_program::step& own) const noexcept {
    if (!forks(own)) return 0;
    const interval margin = values_[own.arguments[0]];
    if (!margin.finite()) return 0;
    if (margin.upper <= 0) return 2;
    return margin.lower > 0 || (own.is == kind::kink && margin.lower == 0) ? 1 : 0;
  }

  /// Whether it is a jump that may go either way, and one side is undefined somewhere in the box.
  [[nodiscard]] bool is_guard(const flow_program::step& own) const noexcept {
    return own.is == kind::jump && values_[own.arguments[0]].finite() && taken(own) == 0 &&
           (!values_[own.arguments[1]].finite() || !values_[own.arguments[2]].finite());
  }

  /// The range of one side of a jump where it is taken. That narrows the margin, or the one step that it is made of.
  [[nodiscard]] interval guarded_side(std::size_t at, std::size_t side) {
    const flow_program::step& own = program_->steps[at];
    const flow_program::step& margin = program_->steps[own.arguments[0]];
    id narrowed = own.arguments[0];
    interval known = side == 1 ? interval{0, values_[narrowed].upper} : interval{values_[narrowed].lower, 0};
    if (margin.is == kind::sum && margin.terms.size() == 1) {
      narrowed = margin.terms[0].step;
      known = (known - margin.constant) / margin.terms[0].weight;
    }
    const std::vector<interval> before = values_;
    values_[narrowed] = intersection(values_[narrowed], known);
    for (std::size_t next = std::max<std::size_t>(narrowed + 1, program_->inputs()); next < at; ++next)
      values_[next] = intersection(values_[next], range_of(program_->steps[next]));
    const interval found = values_[own.arguments[side]];
    values_ = before;
    return found.empty() ? before[own.arguments[side]] : found;
  }

  [[nodiscard]] smoothness smoothness_of(id at) const noexcept {
    const flow_program::step& own = program_->steps[at];
    const interval range = values_[at];
    if (!range.finite()) return smoothness::jumps;  // It is a slope, as of a root at 0.
    if (!changes(at)) return smoothness::smooth;
    if (is_guard(own)) return smoothness::jumps;
    if (forks(own) && taken(own) == 0 && changes(own.arguments[0]))
      return own.is == kind::kink ? smoothness::kinks : smoothness::jumps;
    const bool climbs = own.is == kind::stair && range.lower < range.upper;
    const bool turns =
        own.code == tape_op::atan2 && values_[own.arguments[0]].contains(0) && values_[own.arguments[1]].lower <= 0;
    return climbs || turns ? smoothness::jumps : smoothness::smooth;
  }

  [[nodiscard]] interval range_of(const flow_program::step& own) const noexcept {
    if (own.is == kind::sum) {
      interval total = own.constant;
      for (const auto& [step, weight] : own.terms)
        total += values_[step].finite() && weight.finite() ? weight * values_[step] : interval::whole();
      return total;
    }
    if (const std::size_t branch = taken(own); branch > 0) return values_[own.arguments[branch]];
    if (!std::ranges::all_of(own.arguments, [&](id at) { return values_[at].finite(); })) return interval::whole();
    const interval a = values_[own.arguments.front()];
    const interval b = values_[own.arguments.back()];
    switch (own.is) {
      case kind::product: return own.arguments[0] == own.arguments[1] ? square(a) : a * b;
      case kind::stair:
        return own.code == tape_op::floor ? floor(a) : interval{std::trunc(a.lower), std::trunc(a.upper)};
      case kind::kink: return own.code == tape_op::abs ? abs(b) : max(values_[own.arguments[1]], b);
      case kind::jump: return hull(values_[own.arguments[1]], b);
      default: return own.code == tape_op::divide ? 1 / a : calculate(own.code, a, b, b);
    }
  }

  /// Of a function or an open fork. Where forms fail, the step's range is left.
  [[nodiscard]] affine form_of(const flow_program::step& own, const form_table& table, symbol_space& space) const try {
    const auto argument = [&](std::size_t k) {
      return table.as_affine(own.arguments[k], space, values_[own.arguments[k]]);
    };
    if (own.is == kind::kink) return max(argument(1), argument(2));
    if (own.is == kind::jump) return if_positive(argument(0), argument(1), argument(2));
    const affine none;
    if (own.code == tape_op::divide) return 1 / argument(0);
    return calculate(own.code, argument(0), own.arguments.size() > 1 ? argument(1) : none, none);
  } catch (const lost_bounds&) {
    return affine{plus_or_minus(0x1p1000)};
  }

  void add_coefficient(form_table& table, const flow_program::step& own, std::size_t order) const {
    if (own.is == kind::sum) {
      if (order == 0) table.add(own.constant);
      for (const auto& [step, weight] : own.terms)
        table.add_multiple(slot(step, order), weight.middle(), weight.width());
    } else if (own.is == kind::product) {
      const id a = own.arguments[0];
      const id b = own.arguments[1];
      for (std::size_t j = 0; j <= (a == b ? order / 2 : order); ++j)
        table.add_product(slot(a, j), slot(b, order - j), a == b && 2 * j < order ? 2 : 1);
    } else if (forks(own)) {
      table.add_multiple(slot(own.arguments[taken(own)], order), 1);
    }
    for (std::size_t k = 0; k < own.slopes.size(); ++k) {
      for (std::size_t j = 1; j <= order && changes(own.arguments[k]); ++j) {
        table.add_product(slot(own.arguments[k], j), slot(own.slopes[k], order - j),
                          static_cast<double>(j) / static_cast<double>(order));
      }
    }
  }

  const flow_program* program_;
  std::vector<interval> values_;
  std::vector<std::uint8_t> needed_;
  unsigned causes_ = 0;
};

}  // namespace rlverif::reach::detail
