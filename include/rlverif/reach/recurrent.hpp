#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/detail/memory_check.hpp>
#include <rlverif/nn/compose.hpp>
#include <rlverif/nn/recurrent.hpp>
#include <rlverif/reach/recurrent_result.hpp>
#include <rlverif/stats/binomial.hpp>
#include <rlverif/verify/detail/choices.hpp>
#include <rlverif/verify/verify.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::reach {

namespace detail {

/// Whether the condition holds at a point, to within rounding.
[[nodiscard]] inline bool meets(const condition& part, const vec<dynamic>& x, const vec<dynamic>& y, tie_rule ties,
                                const rlverif::detail::choice_layout& choices) {
  using enum condition::form;
  const auto holds = [&](const condition& inner) { return meets(inner, x, y, ties, choices); };
  if (part.is == all) return std::ranges::all_of(part.parts, holds);
  if (part.is == any) return std::ranges::any_of(part.parts, holds);
  if (part.is == action || part.is == other_action) {
    const std::size_t best = rlverif::detail::choice_layout::winner(choices.around(part.action_index), y, ties);
    return (best == part.action_index) == (part.is == action);
  }
  double sum = part.term.constant().middle();
  for (const auto& [of, factor] : part.term.multiples())
    sum += factor.middle() * (of.is_output ? y : x)[static_cast<Eigen::Index>(of.index)];
  return part.is == at_most_zero ? sum <= 0 : sum < 0;
}

[[nodiscard]] inline bool violates(const recurrent_network& policy, const property& required, const vec<dynamic>& x,
                                   const vec<dynamic>& y) {
  return meets(required.unwanted, x, y, policy.step.ties, {policy.step, required.choices, policy.output_size()});
}

inline void check_fit(const condition& part, const recurrent_network& policy) {
  const bool of_action = part.is == condition::form::action || part.is == condition::form::other_action;
  bool fits = !of_action || part.action_index < policy.output_size();
  for (const auto& [of, factor] : part.term.multiples())
    fits = fits && of.index < (of.is_output ? policy.output_size() : policy.input_size());
  if (!fits) throw input_error{"the property names an input or an output that the policy does not have"};
  for (const condition& inner : part.parts) check_fit(inner, policy);
}

inline void check_fit(const property& required, const recurrent_network& policy) {
  rlverif::detail::check_recurrent(policy);
  rlverif::detail::check_size("the property's input", required.inputs.value_or(policy.input_size()),
                              policy.input_size());
  rlverif::detail::check_size("the property's output", required.outputs.value_or(policy.output_size()),
                              policy.output_size());
  check_fit(required.unwanted, policy);
  static_cast<void>(rlverif::detail::choice_layout{policy.step, required.choices, policy.output_size()});
}

}  // namespace detail

/// Proves that the policy keeps to a property of one observation and its outputs, whatever came before from the box
/// `observations`, or finds a history after which it does not.
///
/// The hidden states are enclosed in a box. That holds states which no history reaches, so a violation from it is only
/// an alarm: the last steps are then unrolled, until it goes or a real history shows it.
[[nodiscard]] recurrent_result verify_recurrent(const recurrent_network& policy, const box<>& observations,
                                                const property& required, const recurrent_options& asked,
                                                executor_ref workers);

/// The same on all cores.
[[nodiscard]] inline recurrent_result verify_recurrent(const recurrent_network& policy, const box<>& observations,
                                                       const property& required, const recurrent_options& asked = {}) {
  thread_pool workers;
  return verify_recurrent(policy, observations, required, asked, workers);
}

/// The share of histories in which the policy violates the property at some step, with a Clopper-Pearson interval.
/// `draw(random)` gives a feasible history, such as a simulated episode's observations, with a column for each step.
template <class Draw, executor Executor>
[[nodiscard]] proportion rate_on_histories(const recurrent_network& policy, const Draw& draw, const property& required,
                                           const history_options& asked, Executor& workers) {
  detail::check_fit(required, policy);
  rlverif::detail::check_confidence(asked.confidence);
  constexpr std::size_t repeated = 8;  // Histories that are drawn again, to see that `draw` has no memory.
  rlverif::detail::memory_check calls{"the function that draws histories"};
  calls.watch(draw);
  for (std::size_t i = 0; i < std::min(repeated, asked.histories); ++i) {
    calls.note(
        [&draw](random_stream& random) {
          const point_matrix<dynamic> history = draw(random);
          return std::vector<double>(history.data(), history.data() + history.size());
        },
        random_stream{asked.seed}.split(i));
  }
  std::vector<std::uint8_t> violated(asked.histories);
  workers.for_each(asked.histories, [&](std::size_t i) {
    random_stream random = random_stream{asked.seed}.split(i);
    const point_matrix<dynamic> history = draw(random);
    const Eigen::MatrixXd outputs = evaluate(policy, history);
    if (history.cols() == 0 || !history.allFinite() || !outputs.allFinite())
      throw input_error{"history " + std::to_string(i) + " is empty, or it or the policy's outputs are not finite"};
    for (Eigen::Index k = 0; k < history.cols() && violated[i] == 0; ++k)
      violated[i] = detail::violates(policy, required, history.col(k), outputs.col(k)) ? 1 : 0;
  });
  calls.repeat();
  return clopper_pearson(static_cast<std::size_t>(std::ranges::count(violated, 1)), asked.histories, asked.confidence);
}

/// The same on all cores.
template <class Draw>
[[nodiscard]] proportion rate_on_histories(const recurrent_network& policy, const Draw& draw, const property& required,
                                           const history_options& asked = {}) {
  thread_pool workers;
  return rate_on_histories(policy, draw, required, asked, workers);
}

}  // namespace rlverif::reach

#ifndef RLVERIF_COMPILED
#include <rlverif/reach/recurrent.ipp>
#endif
