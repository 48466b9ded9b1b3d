#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

// Operators that combine the elements along some axes.
namespace rlverif::detail::onnx::op {

/// A tensor's elements in `count` groups of `length`, whose members differ only along the chosen axes.
struct grouping {
  positions members;  ///< Group after group.
  std::size_t count = 0, length = 0;
  shape dims;  ///< Of a result with one element for each group.

  grouping(const shape& of, const std::vector<bool>& chosen, bool keep_dims) {
    if (size_of(of) == 0) throw input_error{"its input is empty"};
    const shape before = strides_of(of);
    shape order;
    shape strides;
    for (const bool within : {false, true}) {
      if (within) count = size_of(order);
      for (std::size_t axis = 0; axis < of.size(); ++axis) {
        if (!within && (keep_dims || !chosen[axis])) dims.push_back(chosen[axis] ? 1 : of[axis]);
        if (chosen[axis] != within) continue;
        order.push_back(of[axis]);
        strides.push_back(before[axis]);
      }
    }
    members = strided(order, strides);
    length = members.size() / count;
  }

  /// The members, as an operator lists them.
  [[nodiscard]] std::vector<value_id> sources() const {
    std::vector<value_id> all(members.size());
    std::ranges::transform(members, all.begin(), id_of);
    return all;
  }

  /// Member `i` of each group.
  [[nodiscard]] positions across(std::size_t i) const {
    positions each(count);
    for (std::size_t j = 0; j < count; ++j) each[j] = members[j * length + i];
    return each;
  }
};

[[nodiscard]] inline grouping reduction_of(step& s) {
  const shape& dims = s.in(0).dims;
  const step::integers axes = s.list("axes", 1).value_or(step::integers{});
  const bool all = !s.flag("noop_with_empty_axes") && axes.empty();
  return {dims, all ? std::vector<bool>(dims.size(), true) : axes_in(axes, dims.size()), s.flag("keepdims", true)};
}

/// For what does not depend on the order, or does so by no more than its count of roundings.
[[nodiscard]] inline tensor reduced_constant(step& s, const grouping& by, tensor& x, folding function) {
  s.graph->spend(64 * by.length);
  tensor result = s.pick(x, by.across(0), by.dims);
  for (std::size_t i = 1; i < by.length; ++i) result = folded(s, function, result, s.pick(x, by.across(i), by.dims));
  return result;
}

[[nodiscard]] inline tensor weighted_sums(step& s, const grouping& by, tensor x, const tensor& weight) {
  sparse_sums sums{by.sources(), std::vector(by.members.size(), weight.numbers[0])};
  while (sums.size() < by.count) sums.starts.push_back(sums.starts.back() + by.length);
  open_layer sum = step::begin(std::move(sums), s.values(x));
  s.admit(sum, weight);
  return result_of(std::move(sum), by.dims, x.type);
}

[[nodiscard]] inline tensor summed_over(step& s, const grouping& by, tensor x) {
  if (!x.variable && !is_real(x.type)) return reduced_constant(s, by, x, fold::add);
  return weighted_sums(s, by, std::move(x), scalar(1, element::float32));
}

[[nodiscard]] inline tensor mean_over(step& s, const grouping& by, tensor x) {
  if (!is_real(x.type)) return s.unsupported(by.dims, x.type, "a mean of whole numbers");
  const tensor length = scalar(static_cast<double>(by.length), element::float32);
  return weighted_sums(s, by, std::move(x), folded(s, fold::reciprocal, length));
}

/// The largest of each group if `sign` is 1, and the smallest if it is -1.
[[nodiscard]] inline tensor extreme_over(step& s, const grouping& by, tensor x, double sign) {
  if (!x.variable) return reduced_constant(s, by, x, sign > 0 ? fold::larger : fold::smaller);
  if (by.length == 1) return s.pick(x, by.members, by.dims);
  return s.finished(extremes{by.sources(), by.length, sign}, s.values(x), by.dims, x.type);
}

/// `After` of the sum of `Before` of each element.
template <class Before = identity, class After = identity>
tensor reduce_sum(step& s) {
  const grouping by = reduction_of(s);
  tensor x = s.take(0);
  if constexpr (std::is_same_v<Before, leaky_relu>) x = activated(s, std::move(x), leaky_relu{-1});
  if constexpr (std::is_same_v<Before, square_activation>) x = activated(s, std::move(x), Before{});
  x = summed_over(s, by, std::move(x));
  if (std::is_same_v<After, identity>) return x;
  return is_real(x.type) ? activated(s, std::move(x), After{})
                         : s.unsupported(by.dims, x.type, "this of whole numbers");
}

inline tensor reduce_mean(step& s) {
  const grouping by = reduction_of(s);
  return mean_over(s, by, s.take(0));
}

inline tensor cumulative_sum(step& s) {
  tensor& x = s.in(0);
  const step::integers given = s.whole_numbers(1);
  if (given.size() != 1) throw input_error{"it needs one axis"};
  const grouping by{x.dims, axes_in(given, x.rank()), true};
  const std::size_t own = s.flag("exclusive") ? 0 : 1;
  const bool reverse = s.flag("reverse");
  s.make_room(x.size(), by.length);
  positions place(x.size());
  for (std::size_t at = 0; at < place.size(); ++at) place[by.members[at]] = at;
  sparse_sums sums;
  for (const std::size_t at : place) {
    const std::size_t first = at - at % by.length;
    const auto [from, to] = reverse ? std::pair{at + 1 - own, first + by.length} : std::pair{first, at + own};
    for (std::size_t k = from; k < to; ++k) sums.add(by.members[k], 1);
    sums.end_row();
  }
  return result_of(step::begin(std::move(sums), s.values(x)), x.dims, x.type);
}

inline tensor reduce_prod(step& s) {
  const grouping by = reduction_of(s);
  const tensor& x = s.in(0);
  if (x.variable) return s.unsupported(by.dims, x.type, "ReduceProd of a variable");
  return reduced_constant(s, by, s.in(0), fold::multiply);
}

template <int Sign>
tensor reduce_extreme(step& s) {
  const grouping by = reduction_of(s);
  return extreme_over(s, by, s.take(0), Sign);
}

/// A softmax of nothing but minus infinity is NaN, which the stand-in would hide. So log(1) is added to a group that
/// has a real score, and log(-1) to any other.
[[nodiscard]] inline tensor unless_all_masked(step& s, const grouping& by, tensor x) {
  s.values(x);
  tensor any = activated(s, extreme_over(s, by, x, 1), step_activation{least_real_score});
  any = shifted(s, scaled(s, std::move(any), scalar(2, x.type)), scalar(-1, x.type));
  any = activated(s, std::move(any), logarithm_activation{});
  positions group(x.size());
  for (std::size_t at = 0; at < group.size(); ++at) group[by.members[at]] = at / by.length;
  tensor added = s.pick(any, group, x.dims);
  return plus(s, std::move(x), std::move(added));
}

[[nodiscard]] inline tensor softmax_over(step& s, const grouping& by, tensor x, softmaxes::result gives) {
  if (s.masked) x = unless_all_masked(s, by, std::move(x));
  const bool joined = gives == softmaxes::result::log_sum_exp;
  tensor result = s.finished(softmaxes{by.sources(), by.length, gives}, s.values(x), joined ? by.dims : x.dims, x.type);
  const value_list shares = result.values;
  for (std::size_t i = 0; !joined && i < by.members.size(); ++i) result.values[by.members[i]] = shares[i];
  return result;
}

inline tensor reduce_log_sum_exp(step& s) {
  const grouping by = reduction_of(s);
  return softmax_over(s, by, s.take(0), softmaxes::result::log_sum_exp);
}

/// Before opset 13, the scores are everything from the axis on.
template <bool Logarithm>
tensor softmax_of(step& s) {
  const tensor& x = s.in(0);
  const bool old = s.graph->opset < 13;
  const std::size_t axis = axis_in(s.integer("axis", old ? 1 : -1), x.rank());
  std::vector<bool> chosen(x.rank());
  for (std::size_t i = axis; i < (old ? x.rank() : axis + 1); ++i) chosen[i] = true;
  const grouping by{x.dims, chosen, true};
  return softmax_over(s, by, s.take(0), Logarithm ? softmaxes::result::logarithms : softmaxes::result::probabilities);
}

}  // namespace rlverif::detail::onnx::op
