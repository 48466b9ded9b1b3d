#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/io/onnx/step.hpp>
#include <span>
#include <utility>
#include <vector>

// Operators that choose, repeat and reorder elements.
namespace rlverif::detail::onnx::op {

[[nodiscard]] inline tensor permuted(step& s, tensor x, const step::integers& order) {
  if (axes_in(order, x.rank()).size() != order.size()) throw input_error{"its permutation leaves out an axis"};
  const shape before = strides_of(x.dims);
  shape dims;
  shape strides;
  for (const std::int64_t axis : order) {
    dims.push_back(x.dims[axis_in(axis, x.rank())]);
    strides.push_back(before[axis_in(axis, x.rank())]);
  }
  const positions chosen = strided(dims, strides);
  if (!std::ranges::is_sorted(chosen)) return s.pick(x, chosen, dims);
  x.dims = std::move(dims);
  return x;
}

inline tensor transpose(step& s) {
  step::integers reversed(s.in(0).rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return permuted(s, s.take(0), s.list("perm").value_or(reversed));
}

inline tensor expand(step& s) {
  const shape dims = broadcast(s.in(0).dims, shape_of(s.whole_numbers(1)));
  return s.stretch(s.take(0), dims);
}

/// The elements of the tensors, one after the other.
[[nodiscard]] inline tensor pooled(step& s, const std::vector<tensor*>& parts) {
  tensor pool{.type = parts.front()->type, .variable = std::ranges::any_of(parts, &tensor::variable)};
  for (tensor* const each : parts) {
    tensor& part = *each;
    if (is_real(part.type) != is_real(pool.type)) throw input_error{"its inputs have different types"};
    if (pool.variable) {
      const value_list& values = s.values(part);
      pool.values.insert(pool.values.end(), values.begin(), values.end());
    } else {
      pool.numbers.insert(pool.numbers.end(), part.numbers.begin(), part.numbers.end());
      pool.roundings = std::max(pool.roundings, part.roundings);
    }
  }
  return pool;
}

inline tensor concat(step& s) {
  const attribute* given = s.find("axis", attribute::form::integer);
  if (given == nullptr) throw input_error{"it names no axis"};
  shape dims = s.in(0).dims;
  const std::size_t axis = axis_in(given->integer, dims.size());
  dims[axis] = 0;
  std::size_t length = 0;
  for (std::size_t i = 0; i < s.input_count(); ++i) {
    shape other = s.in(i).dims;
    if (other.size() == dims.size()) length += std::exchange(other[axis], 0);
    if (other != dims) {
      throw input_error{
          fmt::format("the shapes {} and {} do not fit together", to_text(s.in(0).dims), to_text(s.in(i).dims))};
    }
  }
  dims[axis] = length;
  positions chosen(size_of(dims));
  const shape strides = strides_of(dims);
  for (std::size_t i = 0, offset = 0, next = 0; i < s.input_count(); offset += s.in(i++).dims[axis]) {
    for (const std::size_t at : strided(s.in(i).dims, strides, offset * strides[axis])) chosen[at] = next++;
  }
  std::vector<tensor*> parts(s.input_count());
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = &s.in(i);
  tensor pool = pooled(s, parts);
  return s.pick(pool, chosen, dims);
}

inline tensor slice(step& s) {
  tensor& x = s.in(0);
  const auto starts = s.list("starts", 1);
  const auto ends = s.list("ends", 2);
  if (!starts || !ends) throw input_error{"it needs starts and ends"};
  step::integers leading(starts->size());
  std::iota(leading.begin(), leading.end(), 0);
  const step::integers axes = s.list("axes", 3).value_or(leading);
  const step::integers steps = s.has(4) ? s.whole_numbers(4) : step::integers(axes.size(), 1);
  if (starts->size() != axes.size() || ends->size() != axes.size() || steps.size() != axes.size())
    throw input_error{"its starts, ends, axes and steps differ in length"};
  static_cast<void>(axes_in(axes, x.rank()));
  shape dims = x.dims;
  shape strides = strides_of(dims);
  std::size_t first = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(axes[i], x.rank());
    const auto length = static_cast<std::int64_t>(dims[axis]);
    if (steps[i] == 0) throw input_error{"a step is zero"};
    if (length == 0) continue;
    const std::int64_t back = steps[i] < 0 ? 1 : 0;
    if (back == 1 && (*ends)[i] >= std::numeric_limits<std::int32_t>::max())
      throw input_error{"it steps backwards to the largest integer, which runtimes read in different ways"};
    if (back == 1 && (*starts)[i] < -length)
      throw input_error{"it steps backwards from before the first element, which runtimes read in different ways"};
    const auto place = [&](std::int64_t at, std::int64_t least) {
      return std::clamp(at < 0 ? at + length : at, least, length - back);
    };
    const std::int64_t start = place((*starts)[i], 0);
    const std::int64_t distance = (place((*ends)[i], -back) - start) * (1 - 2 * back);
    dims[axis] = distance > 0 ? static_cast<std::size_t>((distance - 1) / std::abs(steps[i]) + 1) : 0;
    first += static_cast<std::size_t>(start) * strides[axis];
    strides[axis] *= static_cast<std::size_t>(steps[i]);
  }
  return s.pick(x, strided(dims, strides, first), dims);
}

inline tensor split(step& s) {
  tensor& x = s.in(0);
  const std::size_t axis = axis_in(s.integer("axis", 0), x.rank());
  const std::size_t length = x.dims[axis];
  const std::size_t count = s.source().outputs.size();
  shape parts;
  if (const auto given = s.list("split", 1); given && !given->empty()) {
    for (const std::int64_t part : *given) parts.push_back(dimension(part));
  } else {
    const std::int64_t uneven = s.integer("num_outputs", 0);
    parts.assign(count, (length + count - 1) / count);
    if (std::cmp_equal(uneven, count)) parts.back() = length - std::min(length, parts[0] * (count - 1));
  }
  if (parts.size() != count || std::accumulate(parts.begin(), parts.end(), std::size_t{0}) != length)
    throw input_error{fmt::format("its {} parts do not make up the length {}", count, length)};
  const shape strides = strides_of(x.dims);
  shape dims = x.dims;
  for (std::size_t offset = 0; const std::size_t part : parts) {
    dims[axis] = part;
    s.further_results.push_back(s.pick(x, strided(dims, strides, offset * strides[axis]), dims));
    offset += part;
  }
  tensor first = std::move(s.further_results.front());
  s.further_results.erase(s.further_results.begin());
  return first;
}

}  // namespace rlverif::detail::onnx::op
