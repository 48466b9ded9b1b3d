#pragma once

#include <cstddef>
#include <rlverif/bounds/detail/value_form.hpp>
#include <rlverif/core/budget.hpp>
#include <rlverif/sets/box.hpp>
#include <span>
#include <type_traits>
#include <vector>

// Plain interval arithmetic. It is slow, but widens nothing that is exact, so it can show that a clipped action never
// passes its limit, or that a mask is exactly zero.
namespace rlverif::detail {

/// How far an execution's activation may be from the function. A library is as many roundings off in either type, and
/// a clip's limits are doubles already.
template <class Function>
[[nodiscard]] double activation_error(const Function& function, interval sum, arithmetic covered) noexcept {
  if (covered == arithmetic::float32) return function.execution_error(sum);
  if (covered == arithmetic::reals || std::is_same_v<Function, clip>) return 0;
  const double error = function.execution_error(sum) * (unit_roundoff<double> / unit_roundoff<float>);
  return error < infinity ? error : 32 * unit_roundoff<double> * function.range(sum).magnitude();
}

/// The sum of a linear layer's neuron, for sources in their `ranges`. It is not finite if an execution may overflow.
[[nodiscard]] interval sum_range(const layer& of, std::size_t row, std::span<const interval> ranges,
                                 arithmetic covered);

/// Appends the ranges of a layer's values to those of all the earlier ones. Returns false, and appends nothing, if one
/// may overflow or be undefined.
[[nodiscard]] bool append_ranges(const layer& next, std::vector<interval>& ranges, arithmetic covered);

/// The ranges of the inputs, and of each layer up to the first that cannot be bounded in time or at all.
[[nodiscard]] std::vector<interval> leading_ranges(const network& net, const box<>& inputs, arithmetic covered,
                                                   const budget& time = {});

/// The range of every value. All are the whole line if one cannot be bounded.
[[nodiscard]] std::vector<interval> exact_ranges(const network& net, const box<>& inputs, arithmetic covered,
                                                 const budget& time = {});

/// The range of a form, given those of the values. With `unfold`, neurons without an activation are first replaced by
/// their sums, so that what two outputs share cancels.
[[nodiscard]] interval range_of(value_form form, const network& net, const std::vector<interval>& ranges, bool unfold);

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/bounds/detail/interval_pass.ipp>
#endif
