#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/io/onnx/operators.hpp>
#include <rlverif/io/onnx/wiring.hpp>
#include <span>
#include <string_view>
#include <utility>

// A mask sets a score to minus infinity, or to the lowest float. Bounds can hold neither, so `masked_score` stands in
// wherever it goes only to a softmax, an ArgMax or the output.
namespace rlverif::detail::onnx {

[[nodiscard]] inline bool takes_masked(const node_rule& rule, std::size_t input) noexcept {
  return rule.does != effect::computes && rule.does != effect::selects && (rule.name != "Sub" || input == 0);
}

inline void mark_where_size_matters(wiring& wires, std::span<const std::size_t> order) {
  for (std::size_t place = order.size(); place-- > 0;) {
    const node& current = wires.nodes[order[place]];
    const node_rule* rule = rule_of(current);
    const auto matters = [&](std::string_view name) { return !name.empty() && wires.find(name).size_matters; };
    const bool passed_on =
        rule == nullptr || (rule->does != effect::compares && std::ranges::any_of(current.outputs, matters));
    for (std::size_t i = 0; wires.live[order[place]] && i < current.inputs.size(); ++i) {
      if (!current.inputs[i].empty() && !ignores_values(current, i) && (passed_on || !takes_masked(*rule, i)))
        wires.find(current.inputs[i]).size_matters = true;
    }
  }
}

/// Puts the stand-in into the constants that mask a variable.
[[nodiscard]] inline mask_marks stand_in_for_masks(const node_rule& rule, std::span<std::optional<tensor>> inputs,
                                                   bool size_matters) {
  const auto is_variable = [](const std::optional<tensor>& x) { return x && x->variable; };
  mask_marks marks;
  if ((rule.name != "Where" && rule.name != "Add") || std::ranges::none_of(inputs, is_variable)) return marks;
  for (std::optional<tensor>& x : inputs) {
    if (!x) continue;
    const double highest = !size_matters && x->type == element::float32 ? -3.39e38 : -infinity;
    for (double& number : x->numbers) {
      if (number <= highest) marks.include({std::exchange(number, masked_score)});
    }
  }
  return marks;
}

/// The marks that pass from the node's input `i`. Minus infinity survives a temperature, as long as its stand-in stays
/// far from real scores and from overflow.
[[nodiscard]] inline mask_marks passed_through(const node_rule& rule, std::span<const std::optional<tensor>> inputs,
                                               std::size_t i, mask_marks marks) {
  if (!marks || takes_masked(rule, i)) return marks;
  if (rule.name == "Mul" || (rule.name == "Div" && i == 0)) {
    const std::optional<tensor>& other = inputs[1 - i];
    const interval factor = other && !other->variable && other->size() == 1 ? other->numbers[0] : 0;
    marks.scale = rule.name == "Mul" ? marks.scale * factor : marks.scale / factor;
    if (marks.scale.lower >= 0x1p-12 && marks.scale.upper <= 0x1p12) return marks;
  }
  throw input_error{"it computes with a mask of minus infinity; mask with a large number instead, such as -1e9"};
}

}  // namespace rlverif::detail::onnx
