#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/io/onnx/selections.hpp>
#include <string_view>
#include <utility>
#include <vector>

// Comparisons, Booleans and choices. A Boolean is a value that is exactly 0 or 1.
namespace rlverif::detail::onnx::op {

/// Ends a layer that no execution rounds, such as a sum of Booleans.
[[nodiscard]] inline tensor exactly(step& s, tensor x, element type) {
  if (x.open) x.open->sum.runs = execution::exact;
  if (x.variable) s.values(x);
  x.type = type;
  return x;
}

[[nodiscard]] inline tensor negation(step& s, tensor x) {
  if (x.variable) s.values(x);
  const element type = x.type = element::int32;
  return exactly(s, minus(s, scalar(1, type), std::move(x)), element::boolean);
}

[[nodiscard]] inline tensor compared(step& s, folding test, tensor a, tensor b) {
  a.type = b.type = element::float64;
  tensor result = folded(s, test, a, b);
  result.type = element::boolean;
  return result;
}

/// Whether a > b or, if `or_equal`, a >= b. Between whole numbers the step lies halfway, where rounding cannot matter.
[[nodiscard]] inline tensor exceeds(step& s, tensor a, tensor b, bool or_equal) {
  const bool whole = !is_real(a.type);
  if (a.exact_constant() && b.exact_constant()) return compared(s, or_equal ? fold::at_least : fold::above, a, b);
  const shape dims = broadcast(a.dims, b.dims);
  if (whole) a.type = b.type = element::int64;  // So that they can be negated and subtracted.
  if (!a.variable && b.variable) return exceeds(s, negated(s, std::move(b)), negated(s, std::move(a)), or_equal);
  if (!a.variable) s.values(a);
  double threshold = 0;
  if (b.size() > 0 && b.exact_constant() && b.filled_with(b.numbers[0])) {
    threshold = b.numbers[0];
    if (std::isinf(threshold)) return s.stretch(scalar(threshold < 0 ? 1 : 0, element::boolean), dims);
  } else {
    s.values(a);
    a = minus(s, std::move(a), std::move(b));
  }
  const auto jump =
      whole ? step_activation{threshold + (or_equal ? -0.5 : 0.5)} : step_activation{threshold, or_equal ? 1.0 : 0.0};
  a = activated(s, std::move(a), jump);
  a.type = element::boolean;
  return s.stretch(std::move(a), dims);
}

[[nodiscard]] inline tensor equals(step& s, tensor a, tensor b) {
  if (a.exact_constant() && b.exact_constant()) return compared(s, fold::equal, a, b);
  for (tensor* each : {&a, &b}) {
    if (!each->exact_constant()) s.values(*each);
  }
  tensor reaches = exceeds(s, a, b, true);
  tensor passes = exceeds(s, std::move(a), std::move(b), false);
  reaches.type = passes.type = element::int32;
  return exactly(s, minus(s, std::move(reaches), std::move(passes)), element::boolean);
}

template <bool Swapped, bool OrEqual>
tensor greater(step& s) {
  allow_old_broadcast(s);
  return exceeds(s, s.take(Swapped ? 1 : 0), s.take(Swapped ? 0 : 1), OrEqual);
}

inline tensor equal(step& s) {
  allow_old_broadcast(s);
  return equals(s, s.take(0), s.take(1));
}

inline tensor& boolean_input(step& s, std::size_t i) {
  if (s.in(i).type != element::boolean) throw input_error{fmt::format("its input {} is not of type bool", i + 1)};
  return s.in(i);
}

inline tensor logical_not(step& s) { return negation(s, std::move(boolean_input(s, 0))); }

/// How many of the two inputs hold.
[[nodiscard]] inline tensor truths(step& s) {
  allow_old_broadcast(s);
  boolean_input(s, 0).type = element::int32;
  boolean_input(s, 1).type = element::int32;
  return plus(s, s.take(0), s.take(1));
}

template <int Count>
tensor at_least_true(step& s) {
  const bool settled = s.in(0).filled_with(2 - Count) || s.in(1).filled_with(2 - Count);
  const shape dims = broadcast(s.in(0).dims, s.in(1).dims);
  tensor count = truths(s);
  if (settled) return s.stretch(scalar(2 - Count, element::boolean), dims);
  return exceeds(s, std::move(count), scalar(Count, element::int32), true);
}

inline tensor exclusive_or(step& s) { return equals(s, truths(s), scalar(1, element::int32)); }

/// Every comparison with a NaN fails. Nothing is proved where a value may be one, so in a proof the answer is no.
inline tensor is_nan(step& s) {
  constexpr step_activation any_number{-0x1p100, 1};
  tensor x = s.take(0);
  s.values(x);
  tensor size = activated(s, std::move(x), leaky_relu{-1});
  return negation(s, activated(s, std::move(size), any_number));
}

/// Nothing is proved where a variable may overflow, so the answer for one is no. Then the largest float, which would
/// take an infinity's place and which bounds cannot hold, stays out of the network.
inline tensor is_infinite(step& s) {
  tensor x = s.take(0);
  const bool negative = s.flag("detect_negative", true);
  const bool positive = s.flag("detect_positive", true);
  if (x.variable || x.roundings > 0) {
    s.values(x);
    return s.stretch(scalar(0, element::boolean), x.dims);
  }
  for (double& number : x.numbers)
    number = (positive && number == infinity) || (negative && number == -infinity) ? 1 : 0;
  x.type = element::boolean;
  return x;
}

inline tensor sign(step& s) {
  tensor x = s.take(0);
  if (x.variable) s.values(x);
  const tensor zero = scalar(0, x.type);
  tensor positive = exceeds(s, x, zero, false);
  tensor negative = exceeds(s, zero, x, false);
  positive.type = negative.type = element::int32;
  return exactly(s, minus(s, std::move(positive), std::move(negative)), x.type);
}

/// `a` where the condition holds, and `b` elsewhere, all broadcast.
[[nodiscard]] inline tensor chosen_by(step& s, tensor condition, tensor a, tensor b) {
  const shape dims = broadcast(condition.dims, broadcast(a.dims, b.dims));
  s.graph->spend(4 * size_of(dims));
  if (condition.filled_with(0)) return s.stretch(std::move(b), dims);
  if (condition.filled_with(1)) return s.stretch(std::move(a), dims);
  const positions tests = stretched(condition.dims, dims);
  positions first = stretched(a.dims, dims);
  const positions second = stretched(b.dims, dims);
  const std::size_t offset = a.size();
  if (!condition.variable) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (condition.numbers[tests[i]] == 0) first[i] = offset + second[i];
    }
    tensor pool = pooled(s, {&a, &b});
    return s.pick(pool, first, dims);
  }
  s.values(a);
  value_list sources = pooled(s, {&a, &b}).values;
  selections choice;
  choice.sources.reserve(3 * first.size());
  for (std::size_t i = 0; i < first.size(); ++i)
    choice.sources.insert(choice.sources.end(),
                          {id_of(sources.size() + tests[i]), id_of(first[i]), id_of(offset + second[i])});
  const value_list& conditions = s.values(condition);
  sources.insert(sources.end(), conditions.begin(), conditions.end());
  return s.finished(std::move(choice), sources, dims, a.type);
}

/// x where it is within the limits, and no value elsewhere, so that nothing is proved there. It gets a tiny multiple of
/// log(1) or of log(-1) added.
[[nodiscard]] inline tensor defined_within(step& s, tensor x, interval allowed) {
  if (!s.live || x.size() == 0) return x;
  const element type = x.type;
  s.values(x);
  tensor outside = exceeds(s, scalar(allowed.lower, type), x, false);
  if (allowed.upper < infinity)
    outside = plus(s, std::move(outside), exceeds(s, x, scalar(allowed.upper, type), false));
  outside.type = type;
  tensor sign = shifted(s, scaled(s, std::move(outside), scalar(-2, type)), scalar(1, type));
  tensor zero = activated(s, std::move(sign), logarithm_activation{});
  return exactly(s, summed(s, {{&x, 1}, {&zero, 0x1p-40}}), type);
}

inline tensor where(step& s) { return chosen_by(s, std::move(boolean_input(s, 0)), s.take(1), s.take(2)); }

/// max(log(m), floor), as RLlib turns a mask m into scores; see `recognise_masking_log`. The logarithm never sees a
/// zero.
inline tensor masking_log(step& s) {
  tensor mask = s.take(0);
  const element type = mask.type;
  s.values(mask);
  const tensor zero = equals(s, mask, scalar(0, type));
  tensor logarithm = activated(s, chosen_by(s, zero, scalar(1, type), std::move(mask)), logarithm_activation{});
  return chosen_by(s, zero, s.take(1), std::move(logarithm));
}

/// One result of an If, whose branches have been inlined. Of a constant condition, only the branch taken is given.
inline tensor branch(step& s) {
  if (boolean_input(s, 0).size() != 1) throw input_error{"its condition must be one Boolean"};
  if (!s.in(0).variable) return s.take(s.has(1) ? 1 : 2);
  if (s.in(1).dims != s.in(2).dims)
    throw input_error{"the shape of its result depends on the inputs; export one branch"};
  s.in(0).dims.clear();
  return where(s);
}

inline tensor thresholded_relu(step& s) {
  tensor x = s.take(0);
  s.values(x);
  return chosen_by(s, exceeds(s, x, scalar(s.real("alpha", 1), x.type), false), x, scalar(0, x.type));
}

inline tensor triangle(step& s) {
  tensor x = s.take(0);
  const step::integers given = s.has(1) ? s.whole_numbers(1) : step::integers{0};
  if (x.rank() < 2 || given.size() != 1) throw input_error{"it needs matrices and one diagonal"};
  const bool upper = s.flag("upper", true);
  tensor kept{.dims = {x.dims[x.rank() - 2], x.dims.back()}, .type = element::boolean};
  kept.numbers.reserve(kept.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const auto diagonal = static_cast<std::int64_t>(i % kept.dims[1]) - static_cast<std::int64_t>(i / kept.dims[1]);
    const bool inside = upper ? diagonal >= given[0] : diagonal <= given[0];
    kept.numbers.push_back(inside ? 1 : 0);
  }
  const tensor zero = scalar(0, x.type);
  return chosen_by(s, std::move(kept), std::move(x), zero);
}

}  // namespace rlverif::detail::onnx::op
