#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/io/onnx/late_quantising.hpp>
#include <rlverif/io/onnx/operators.hpp>
#include <rlverif/io/onnx/wiring.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// A mask sets a score to minus infinity, or to the lowest float. Bounds can hold neither, so `masked_score` stands in.
//
// In a tensor with marks, each element is either exactly the stand-in, which means the same number throughout, or a
// real score within the marks' reach, or has no value. So the elements are ordered, and tie, as the model's own do.
namespace rlverif::detail::onnx {

/// Whether the result is the same for the stand-in as for what it stands for.
[[nodiscard]] inline bool ends_masks(const node_rule& rule) noexcept {
  return is_one_of(rule, {"ArgMax", "Softmax", "Exp"});
}

[[nodiscard]] inline bool takes_masked(const node_rule& rule) noexcept {
  return (rule.does != effect::computes && rule.does != effect::selects) || is_one_of(rule, {"Exp", "ReduceMax"});
}

inline void mark_where_size_matters(wiring& wires, std::span<const std::size_t> order) {
  for (std::size_t place = order.size(); place-- > 0;) {
    const node& current = wires.nodes[order[place]];
    const node_rule* rule = rule_of(current);
    const auto matters = [&](std::string_view name) { return !name.empty() && wires.find(name).size_matters; };
    const bool passed_on = rule == nullptr || !takes_masked(*rule) ||
                           (!ends_masks(*rule) && std::ranges::any_of(current.outputs, matters));
    for (std::size_t i = 0; passed_on && wires.live[order[place]] && i < current.inputs.size(); ++i) {
      if (!current.inputs[i].empty() && !ignores_values(current, i)) wires.find(current.inputs[i]).size_matters = true;
    }
  }
}

/// Translates one node so that the rule above holds of its results.
class masking {
 public:
  /// Puts stand-ins into the node's constants, and limits the scores that meet them. All three must outlive it.
  masking(step& s, const node_rule& rule, wiring& wires) : s_{&s}, rule_{&rule}, wires_{&wires} {
    const std::vector<std::size_t> read = inputs_read();
    if (!s.live || std::ranges::none_of(read, [&](std::size_t i) { return s.in(i).variable; })) return;
    binary_ = gives_binary();
    if (find_switch()) return;
    std::vector<std::size_t> plain;
    for (const std::size_t i : read) {
      if (!is_real(s.in(i).type)) continue;
      const mask_marks own = s.in(i).variable ? input(i).masked : stand_in(s.in(i));
      if (own) check_taken(i, own);
      if (own && i == 1) clashes_ = marks_ || rule.name == "Sub";
      if (!own && s.in(i).variable) plain.push_back(i);
      marks_.include(own);
    }
    s.masked = marks_.stands_for == -infinity;  // A softmax of nothing but the lowest float is uniform.
    if (!marks_ || rule.name == "Attention" || &rule == &masking_log_operation) return;
    for (const std::size_t i : plain) limit(i, plus_or_minus(largest_score));
    if (s.masked && clashes_ && rule.name == "Sub") limit(1, {-between, infinity});
  }

  /// Of the inputs together.
  [[nodiscard]] const mask_marks& marks() const noexcept { return marks_; }

  /// The node's first result. All of its results get their marks.
  [[nodiscard]] tensor translate() {
    tensor result = switch_ ? switched() : late_quantising::translate(*s_, rule_->translate);
    if (ends_masks(*rule_) || rule_->name == "Attention" || (rule_->name == "ReduceLogSumExp" && s_->masked))
      marks_ = {};
    if (marks_ && !switch_) result = restored(std::move(result));
    if (!takes_masked(*rule_) && rule_->name != "Mul") marks_.huge = 0;
    for (const std::string_view name : s_->source().outputs) {
      if (name.empty()) continue;
      wires_->find(name).masked = marks_;
      wires_->find(name).binary = binary_;
    }
    return result;
  }

 private:
  static constexpr double lowest_floats = -3.39e38;
  static constexpr double most_scaling = 0x1p12;
  static constexpr double between = 0x1p51;  ///< In size: above any real score, and below a stand-in once it is scaled.

  [[nodiscard]] wiring::edge& input(std::size_t i) const { return wires_->find(s_->source().inputs[i]); }

  /// Those whose values can reach the result.
  [[nodiscard]] std::vector<std::size_t> inputs_read() const {
    const bool chooses = rule_->translate == op::where && s_->has(0);
    std::vector<std::size_t> read;
    for (std::size_t i = 0; i < s_->input_count(); ++i) {
      const bool passed_over = chooses && i > 0 && s_->in(0).filled_with(i == 1 ? 0 : 1);
      if (s_->has(i) && !passed_over && !ignores_values(s_->source(), i)) read.push_back(i);
    }
    return read;
  }

  [[nodiscard]] bool is_binary(std::size_t i) const {
    return s_->has(i) && s_->in(i).variable && (s_->in(i).type == element::boolean || input(i).binary);
  }

  [[nodiscard]] bool gives_binary() const {
    if (rule_->name == "Sub") return s_->in(0).filled_with(1) && is_binary(1);
    return is_one_of(*rule_,
                     {"Cast", "CastLike", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand"}) &&
           is_binary(0);
  }

  /// Whether the number, in that tensor, gets the stand-in.
  [[nodiscard]] bool is_mask(double number, const tensor& in) const {
    const std::string_view result = s_->source().outputs[0];
    return number == -infinity || (number <= lowest_floats && in.type == element::float32 && in.roundings == 0 &&
                                   !result.empty() && !wires_->find(result).size_matters);
  }

  /// log(b), or b times the lowest float, is a choice between 0 and a mask if b is 0 or 1.
  bool find_switch() {
    if (rule_->name == "Log" && is_binary(0)) {
      switch_ = 0;
      marks_ = {-infinity, largest_score};
    }
    for (std::size_t i = 0; rule_->name == "Mul" && i < 2; ++i) {
      const tensor& factor = s_->in(1 - i);
      if (!is_binary(i) || factor.variable || factor.size() != 1 || factor.rank() > s_->in(i).rank()) continue;
      if (std::isinf(factor.numbers[0]) || !is_mask(factor.numbers[0], factor)) continue;
      op::allow_old_broadcast(*s_);
      switch_ = i;
      marks_ = {factor.numbers[0], largest_score};
    }
    return switch_.has_value();
  }

  [[nodiscard]] tensor switched() const {
    tensor bit = s_->take(switch_.value_or(0));
    const element type = bit.type;
    const bool at_zero = rule_->name == "Log";
    return op::chosen_by(*s_, op::exceeds(*s_, std::move(bit), scalar(0.5, type), false),
                         scalar(at_zero ? 0 : masked_score, type), scalar(at_zero ? masked_score : 0, type));
  }

  [[nodiscard]] mask_marks stand_in(tensor& constant) const {
    const bool masks = rule_->name == "Add" || rule_->does == effect::moves;
    mask_marks found;
    for (double& number : constant.numbers) {
      if (std::abs(number) <= largest_score) continue;
      if (masks && is_mask(number, constant)) {
        found.include({std::exchange(number, masked_score), largest_score});
      } else if (std::isfinite(number)) {
        found.include({.huge = number});
      }
    }
    return found;
  }

  /// Minus infinity also survives a temperature, as long as the stand-in stays far from real scores.
  void check_taken(std::size_t i, const mask_marks& own) {
    if (takes_masked(*rule_)) return;
    const bool infinite = own.stands_for == -infinity;
    if (infinite && rule_->name == "Attention" && i == 3) return;
    if (!infinite || (rule_->name != "Mul" && (rule_->name != "Div" || i != 0))) refuse(own);
    const tensor& factors = s_->in(1 - i);
    if (factors.variable) refuse(own);
    for (const double factor : factors.numbers) {
      if (!interval{1 / most_scaling, most_scaling}.contains(factor)) refuse(own);
      growth_ = std::max(growth_, rule_->name == "Mul" ? factor : 1 / factor);
    }
  }

  [[noreturn]] static void refuse(const mask_marks& marks) {
    throw input_error{fmt::format("it computes with a mask of {}; mask with a large number instead, such as -1e9",
                                  marks.stands_for == -infinity ? "minus infinity" : "the lowest float")};
  }

  void limit(std::size_t i, interval allowed) const { s_->in(i) = op::defined_within(*s_, s_->take(i), allowed); }

  /// A mask absorbs what is added to it and the stand-in does not, so it is put back after any arithmetic.
  [[nodiscard]] tensor restored(tensor x) {
    const element type = x.type;
    if (!is_real(type) || (type == element::float16 && !s_->masked)) refuse(marks_);
    if (rule_->does == effect::moves || rule_->name == "ReduceMax") return x;
    marks_.reach *= fold::margin * (is_one_of(*rule_, {"Mul", "Div"}) ? growth_ : 2);
    if (marks_.reach > -least_real_score) refuse(marks_);
    // The sum of two lowest floats overflows, and a score less one is nearly the largest.
    if (clashes_ && !s_->masked) x = op::defined_within(*s_, std::move(x), {1.5 * masked_score, between});
    s_->values(x);
    tensor hidden = op::exceeds(*s_, scalar(-between, type), x, false);
    // Unlike a Where, this needs no product of huge numbers if the box leaves the mask free. It is exact either way.
    tensor held = op::activated(*s_, std::move(x), clip{-between, infinity});
    return op::exactly(*s_, op::summed(*s_, {{&held, 1}, {&hidden, masked_score + between}}), type);
  }

  step* s_;
  const node_rule* rule_;
  wiring* wires_;
  mask_marks marks_;
  std::optional<std::size_t> switch_;  ///< The input that switches a mask on or off; see `find_switch`.
  double growth_ = 1;                  ///< The largest factor of a temperature.
  bool clashes_ = false;               ///< A mask may be added to another, or be subtracted.
  bool binary_ = false;
};

}  // namespace rlverif::detail::onnx
