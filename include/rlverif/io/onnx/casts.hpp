#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/comparisons.hpp>
#include <utility>

// Changes of type, and rounding to whole numbers.
namespace rlverif::detail::onnx::op {

[[nodiscard]] inline value_facts::fact facts_of(step& s, tensor& x) {
  const value_list& values = s.values(x);
  return s.graph->facts.of(s.graph->net, values);
}

/// Towards zero, as floor(max(x, 0)) - floor(max(-x, 0)).
[[nodiscard]] inline tensor truncated(step& s, tensor x, bool may_be_negative) {
  constexpr floor_activation above_zero{0, infinity};
  tensor positive = activated(s, x, above_zero);
  if (!may_be_negative) return positive;
  return minus(s, std::move(positive), activated(s, negated(s, std::move(x)), above_zero));
}

/// Integers of 32 bits and more are taken not to overflow. A narrower type must be seen to hold the numbers.
[[nodiscard]] inline tensor cast_to_whole(step& s, tensor x, element to) {
  if (to == element::boolean) {
    const tensor zero = scalar(0, x.type);
    return negation(s, equals(s, std::move(x), zero));
  }
  const value_facts::fact known = facts_of(s, x);
  const interval held = intersection(known.range, range_of(x.type));
  if (may_wrap(to) && (held.lower <= range_of(to).lower - 1 || held.upper >= range_of(to).upper + 1)) {
    return s.unsupported(x.dims, to,
                         fmt::format("a cast to {} of what has not been clipped to its range", type_name(to)));
  }
  if (is_real(x.type) && !known.whole) x = truncated(s, std::move(x), held.lower < 0);
  x.type = to;
  return x;
}

[[nodiscard]] inline tensor converted(step& s, element to) {
  s.find("saturate", attribute::form::integer);  // Both concern 8-bit floats alone.
  s.find("round_mode", attribute::form::text);
  tensor x = s.take(0);
  if (!x.variable && (x.roundings == 0 || to == element::float32 || to == element::float64))
    return cast_constant(std::move(x), to);
  if (!s.live) return placeholder(x.dims, to);
  if (x.type != to && s.role == choice_role::none) {
    if (!is_real(to)) return cast_to_whole(s, std::move(x), to);
    if (to == element::float16 && x.type != element::boolean) x = activated(s, std::move(x), half_rounding{1});
    if (x.type == element::float64 && to == element::float32)  // It rounds, so it is a layer.
      return result_of(step::begin(sparse_sums::diagonal(x.size()), s.values(x)), x.dims, to);
  }
  x.type = to;
  return x;
}

inline tensor cast(step& s) { return converted(s, element_of(s.integer("to", 0))); }
inline tensor cast_like(step& s) { return converted(s, s.in(1).type); }

inline tensor round(step& s) {
  return s.in(0).exact_constant() ? folded(s, fold::round, s.in(0)) : activated(s, s.take(0), round_activation{});
}

inline tensor floor(step& s) {
  return s.in(0).variable ? activated(s, s.take(0), floor_activation{}) : folded(s, fold::floor, s.in(0));
}

inline tensor ceil(step& s) {
  if (!s.in(0).variable) return folded(s, fold::ceil, s.in(0));
  return negated(s, activated(s, negated(s, s.take(0)), floor_activation{}));
}

inline tensor remainder(step& s) {
  return s.flag("fmod") ? on_constants<fold::remainder>(s) : on_constants<fold::modulo>(s);
}

}  // namespace rlverif::detail::onnx::op
