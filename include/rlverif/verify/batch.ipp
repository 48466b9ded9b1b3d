#pragma once

#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/verify/batch.hpp>
#include <rlverif/verify/detail/fit.hpp>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif::detail {

inline void describe_into(std::string& text, const condition& part) {
  const auto& [is, parts, term, action_index] = part;
  text += packed(is, parts.size(), term.constant(), term.multiples().size(), action_index);
  for (const auto& [of, factor] : term.multiples()) text += packed(of.is_output, of.index, factor);
  for (const condition& inner : parts) describe_into(text, inner);
}

/// All that tells an operator from another of its kind.
template <class Op>
[[nodiscard]] std::string packed_operator(const Op& op) {
  std::string text;
  if constexpr (linear_operator<Op>) {
    for (std::size_t row = 0; row < op.size(); ++row)
      op.each_term(row, [&](std::size_t value, double weight) { text += packed(row, value, weight); });
  } else {
    text = packed(op.sources);
    if constexpr (requires { op.sign; }) text += packed(op.sign);
    if constexpr (requires { op.gives; }) text += packed(op.gives, op.length);
  }
  return text;
}

inline void describe_into(std::string& text, const layer& next) {
  const auto& [sums, bias, function, roundings, known, runs] = next;
  const auto* matrix = std::get_if<dense_sums>(&sums);
  const dense_sums none;
  const dense_sums& own = matrix != nullptr ? *matrix : none;
  text += packed(own.weights, bias, function.index(), roundings, own.first_source, known, std::vector<std::size_t>{});
  if (matrix == nullptr)
    text += packed(sums.index()) + std::visit([](const auto& op) { return packed_operator(op); }, sums);
  if (runs != execution::rounded) text += packed(runs);
  std::visit([&]<class F>(const F& chosen) { text += std::is_empty_v<F> ? "" : packed(chosen); }, function);
}

RLVERIF_ENGINE std::string description_of(const verify_instance& instance, const verify_options& options) {
  const network& net = instance.net;
  const arithmetic covered = arithmetic_for(net, instance.required, options.reals, options.float32);
  std::string text = packed(instance.seconds, covered, options.memory_bytes, options.seed, net.scalar, net.ties,
                            net.input_size(), net.outputs(), net.layers().size());
  for (const layer& next : net.layers()) describe_into(text, next);
  text += packed(instance.required.inputs, instance.required.outputs);
  describe_into(text, instance.required.unwanted);
  for (const condition& requirement : instance.required.requirements) describe_into(text, requirement);
  if (!net.surely_unclipped.empty()) text += packed(net.surely_unclipped);
  if (!net.choices.empty() || !net.whole_inputs.empty() || !instance.required.choices.empty())
    text += packed(net.choices, net.whole_inputs, instance.required.choices);
  return text;
}

}  // namespace rlverif::detail
