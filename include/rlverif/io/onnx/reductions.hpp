#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/activations.hpp>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/nn/detail/normalisation.hpp>
#include <span>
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

/// For whole numbers, whose result does not depend on the order.
[[nodiscard]] inline tensor reduced_constant(step& s, const grouping& by, folding function) {
  s.graph->spend(64 * by.length);
  tensor result = s.pick(s.in(0), by.across(0), by.dims);
  for (std::size_t i = 1; i < by.length; ++i)
    result = folded(s, function, result, s.pick(s.in(0), by.across(i), by.dims));
  return result;
}

[[nodiscard]] inline tensor weighted_sums(step& s, const grouping& by, const tensor& weight) {
  sparse_sums sums{by.sources(), std::vector(by.members.size(), weight.numbers[0])};
  while (sums.size() < by.count) sums.starts.push_back(sums.starts.back() + by.length);
  open_layer sum = step::begin(std::move(sums), s.values(s.in(0)));
  s.admit(sum, weight);
  return result_of(std::move(sum), by.dims, s.in(0).type);
}

inline tensor reduce_sum(step& s) {
  const grouping by = reduction_of(s);
  const tensor& x = s.in(0);
  return x.variable || is_real(x.type) ? weighted_sums(s, by, scalar(1, x.type)) : reduced_constant(s, by, fold::add);
}

inline tensor reduce_mean(step& s) {
  const grouping by = reduction_of(s);
  return weighted_sums(s, by, folded(s, fold::reciprocal, scalar(static_cast<double>(by.length), element::float32)));
}

inline tensor reduce_prod(step& s) {
  const grouping by = reduction_of(s);
  const tensor& x = s.in(0);
  if (x.variable || is_real(x.type)) return s.unsupported(by.dims, x.type, "ReduceProd of anything but sizes");
  return reduced_constant(s, by, fold::multiply);
}

template <int Sign>
tensor reduce_extreme(step& s) {
  const grouping by = reduction_of(s);
  tensor& x = s.in(0);
  if (!x.variable) return reduced_constant(s, by, Sign > 0 ? fold::larger : fold::smaller);
  if (by.length == 1) return s.pick(x, by.members, by.dims);
  return s.finished(extremes{by.sources(), by.length, Sign}, s.values(x), by.dims, x.type);
}

inline tensor reduce_log_sum_exp(step& s) {
  const grouping by = reduction_of(s);
  tensor& x = s.in(0);
  return s.finished(softmaxes{by.sources(), by.length, softmaxes::result::log_sum_exp}, s.values(x), by.dims, x.type);
}

/// Before opset 13, the scores are everything from the axis on.
template <bool Logarithm>
tensor softmax_of(step& s) {
  tensor& x = s.in(0);
  const bool old = s.graph->opset < 13;
  const std::size_t axis = axis_in(s.integer("axis", old ? 1 : -1), x.rank());
  std::vector<bool> chosen(x.rank());
  for (std::size_t i = axis; i < (old ? x.rank() : axis + 1); ++i) chosen[i] = true;
  const grouping by{x.dims, chosen, true};
  constexpr auto gives = Logarithm ? softmaxes::result::logarithms : softmaxes::result::probabilities;
  const tensor shares = s.finished(softmaxes{by.sources(), by.length, gives}, s.values(x), x.dims, x.type);
  tensor result = shares;
  for (std::size_t i = 0; i < by.members.size(); ++i) result.values[by.members[i]] = shares.values[i];
  return result;
}

[[nodiscard]] inline grouping choices_of(step& s) {
  const shape& dims = s.in(0).dims;
  return {dims, axes_in(std::array{s.integer("axis", 0)}, dims.size()), s.flag("keepdims", true)};
}

inline tensor inner_argmax(step& s) {
  s.find("select_last_index", attribute::form::integer);
  return s.unsupported(choices_of(s).dims, element::int64, "an ArgMax that is not the graph's last step");
}

/// Returns the scores, and leaves the choice among them to the network's `ties`.
inline tensor final_argmax(step& s) {
  if (const std::size_t count = choices_of(s).count; count != 1)
    throw input_error{fmt::format("it makes {} choices, but only one is supported; export the scores instead", count)};
  s.graph->net.ends_in_argmax = true;
  s.graph->net.ties = s.flag("select_last_index") ? tie_rule::last : tie_rule::first;
  return s.take(0);
}

}  // namespace rlverif::detail::onnx::op
