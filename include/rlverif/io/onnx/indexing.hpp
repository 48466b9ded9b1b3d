#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/casts.hpp>
#include <rlverif/io/onnx/comparisons.hpp>
#include <span>
#include <utility>
#include <vector>

// Operators that find elements by their indices. A variable index becomes indicators.
namespace rlverif::detail::onnx::op {

[[nodiscard]] inline std::size_t checked_index(std::int64_t index, std::size_t length) {
  const auto count = static_cast<std::int64_t>(length);
  if (index < -count || index >= count)
    throw input_error{fmt::format("the index {} is outside an axis of length {}", index, length)};
  return static_cast<std::size_t>(index < 0 ? index + count : index);
}

/// For each index in turn, `length` Booleans of which the one at the index holds; a negative index counts from the
/// end. Beyond that none holds or, if `nearest`, the first or the last.
[[nodiscard]] inline tensor indicators(step& s, tensor index, std::size_t length, bool nearest) {
  const std::size_t count = index.size();
  if (!s.live || count == 0 || length == 0) return placeholder({count, length}, element::boolean);
  const std::size_t below = facts_of(s, index).range.lower < 0 ? length : 0;
  // Whether the index has reached each number from -below to length. Each indicator is the difference of two of these.
  tensor ladder{.dims = {below + length + 1}, .type = element::int64};
  ladder.numbers.reserve(ladder.size());
  for (std::size_t k = 0; k < ladder.size(); ++k)
    ladder.numbers.push_back(static_cast<double>(k) - static_cast<double>(below));
  const std::size_t rungs = ladder.size();
  index.dims = {count, 1};
  tensor reached = exceeds(s, std::move(index), std::move(ladder), true);
  s.make_room(count * length, 4);
  sparse_sums differences;
  for (std::size_t i = 0; i < count * length; ++i) {
    for (std::size_t k = i % length; k + 1 < rungs; k += length) {
      if (!nearest || k > 0) differences.add(i / length * rungs + k, 1);
      if (!nearest || k + 2 < rungs) differences.add(i / length * rungs + k + 1, -1);
    }
    differences.end_row();
  }
  open_layer sums = step::begin(std::move(differences), s.values(reached));
  for (std::size_t i = 0; nearest && i < count; ++i) sums.bias(i * length) = 1;
  return exactly(s, result_of(std::move(sums), {count, length}, element::boolean), element::boolean);
}

/// Element i of the result is the one of the node's first input at `firsts[i]`, moved along `axis` by the index at
/// `places[i]`. A runtime stops at a variable index that is out of range. Here it acts as a valid one, and so adds no
/// behaviour.
[[nodiscard]] inline tensor looked_up(step& s, tensor index, std::size_t axis, positions firsts,
                                      const positions& places, const shape& dims) {
  tensor& x = s.in(0);
  const std::size_t length = x.dims[axis];
  const std::size_t stride = strides_of(x.dims)[axis];
  if (is_real(index.type)) throw input_error{"its indices must be whole numbers"};
  if (!index.variable) {
    for (std::size_t i = 0; i < firsts.size(); ++i)
      firsts[i] += stride * checked_index(step::whole_number(index.numbers[places[i]]), length);
    return s.pick(x, firsts, dims);
  }
  if (length == 0) throw input_error{"it has an index into an empty axis"};
  if (!s.live) return placeholder(dims, x.type);
  tensor hot = indicators(s, std::move(index), length, true);
  s.make_room(firsts.size(), 2 * length);
  positions candidates(firsts.size() * length);
  positions tests(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    candidates[i] = firsts[i / length] + i % length * stride;
    tests[i] = places[i / length] * length + i % length;
  }
  tensor table = s.pick(x, candidates, {candidates.size()});
  if (x.variable) return summed_products(s, std::move(table), s.pick(hot, tests, {tests.size()}), dims, length);
  sparse_sums sums;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    sums.add(tests[i], table.numbers[i]);
    if (i % length + 1 == length) sums.end_row();
  }
  open_layer row = step::begin(std::move(sums), s.values(hot));
  s.admit(row, table);
  tensor result = result_of(std::move(row), dims, x.type);
  const bool copies = table.roundings == 0 && is_real(x.type);  // All terms but one are zero.
  return copies ? exactly(s, std::move(result), x.type) : result;
}

inline tensor gather(step& s) {
  const shape& from = s.in(0).dims;
  const std::size_t axis = axis_in(s.integer("axis", 0), from.size());
  const std::size_t inner = strides_of(from)[axis];
  shape dims{from.begin(), from.begin() + static_cast<std::ptrdiff_t>(axis)};
  const shape parts{size_of(dims), s.in(1).size(), inner};
  dims.insert(dims.end(), s.in(1).dims.begin(), s.in(1).dims.end());
  dims.insert(dims.end(), from.begin() + static_cast<std::ptrdiff_t>(axis) + 1, from.end());
  s.graph->spend(2 * size_of(dims));
  return looked_up(s, s.take(1), axis, strided(parts, {from[axis] * inner, 0, 1}), strided(parts, {0, 1, 0}), dims);
}

/// For each element of a tensor of `dims`, the place in `from` that is the same but for being 0 along the axis.
[[nodiscard]] inline positions across_axis(const shape& from, const shape& dims, std::size_t axis) {
  bool fits = dims.size() == from.size();
  for (std::size_t i = 0; fits && i < dims.size(); ++i) fits = i == axis || dims[i] <= from[i];
  if (!fits) throw input_error{fmt::format("the indices {} do not fit the input {}", to_text(dims), to_text(from))};
  shape strides = strides_of(from);
  strides[axis] = 0;
  return strided(dims, strides);
}

[[nodiscard]] inline tensor elements_at(step& s, tensor index, std::size_t axis) {
  const shape dims = index.dims;
  return looked_up(s, std::move(index), axis, across_axis(s.in(0).dims, dims, axis), strided(dims, strides_of(dims)),
                   dims);
}

inline tensor gather_elements(step& s) {
  return elements_at(s, s.take(1), axis_in(s.integer("axis", 0), s.in(0).rank()));
}

/// The node's first input, with the elements at `targets` taken from its third.
[[nodiscard]] inline tensor updated(step& s, const positions& targets) {
  const std::size_t count = s.in(0).size();
  positions chosen = strided({count}, {1});
  for (std::size_t next = count; const std::size_t target : targets) {
    if (std::exchange(chosen[target], next++) >= count)
      throw input_error{"it updates an element twice, which runtimes do in different orders"};
  }
  tensor pool = pooled(s, {&s.in(0), &s.in(2)});
  return s.pick(pool, chosen, s.in(0).dims);
}

inline tensor scatter_elements(step& s) {
  const shape dims = s.in(0).dims;
  const std::size_t axis = axis_in(s.integer("axis", 0), dims.size());
  if (s.text("reduction", "none") != "none") return s.unsupported(dims, s.in(0).type, "a reduction");
  if (s.in(1).dims != s.in(2).dims) throw input_error{"its indices and its updates differ in shape"};
  positions targets = across_axis(dims, s.in(1).dims, axis);
  if (!s.in(1).variable) {
    const step::integers indices = s.whole_numbers(1);
    const std::size_t stride = strides_of(dims)[axis];
    for (std::size_t i = 0; i < targets.size(); ++i) targets[i] += stride * checked_index(indices[i], dims[axis]);
    return updated(s, targets);
  }
  shape row = dims;
  row[axis] = 1;
  if (s.in(1).dims != row || is_real(s.in(1).type))
    return s.unsupported(dims, s.in(0).type, "a variable index other than one for each row");
  shape strides = strides_of(row);
  for (std::size_t& stride : strides) stride *= dims[axis];
  strides[axis] = 1;
  tensor hot = indicators(s, s.take(1), dims[axis], true);
  return chosen_by(s, s.pick(hot, strided(dims, strides), dims), s.take(2), s.take(0));
}

/// The elements of the slices that the tuples in input 1 name, after `batch` shared axes. Sets their shape.
[[nodiscard]] inline positions slices_named(step& s, std::size_t batch, shape& dims) {
  const std::span<const std::size_t> from = s.in(0).dims;
  const std::span<const std::size_t> tuples = s.in(1).dims;
  const step::integers indices = s.whole_numbers(1);
  if (batch >= tuples.size() || tuples.back() == 0 || batch + tuples.back() > from.size() ||
      !std::ranges::equal(from.first(batch), tuples.first(batch))) {
    throw input_error{
        fmt::format("the indices {} do not fit the input {}", to_text(s.in(1).dims), to_text(s.in(0).dims))};
  }
  const std::size_t depth = tuples.back();
  const auto rest = from.subspan(batch + depth);
  dims.assign(tuples.begin(), tuples.end() - 1);
  dims.insert(dims.end(), rest.begin(), rest.end());
  const shape strides = strides_of(s.in(0).dims);
  const std::size_t block = size_of(rest);
  s.graph->spend(size_of(dims));
  positions chosen;
  chosen.reserve(size_of(dims));
  for (std::size_t at = 0; at < indices.size(); at += depth) {
    std::size_t first = at / size_of(tuples.subspan(batch)) * size_of(from.subspan(batch));
    for (std::size_t k = 0; k < depth; ++k)
      first += strides[batch + k] * checked_index(indices[at + k], from[batch + k]);
    for (std::size_t k = 0; k < block; ++k) chosen.push_back(first + k);
  }
  return chosen;
}

inline tensor gather_slices(step& s) {
  shape dims;
  const positions chosen = slices_named(s, dimension(s.integer("batch_dims", 0)), dims);
  return s.pick(s.in(0), chosen, dims);
}

inline tensor scatter_slices(step& s) {
  if (s.text("reduction", "none") != "none") return s.unsupported(s.in(0).dims, s.in(0).type, "a reduction");
  shape dims;
  const positions targets = slices_named(s, 0, dims);
  if (dims != s.in(2).dims) throw input_error{fmt::format("its updates must have the shape {}", to_text(dims))};
  return updated(s, targets);
}

inline tensor one_hot(step& s) {
  tensor index = s.take(0);
  if (!s.in(1).exact_constant() || s.in(1).size() != 1 || s.in(2).size() != 2)
    throw input_error{"it needs a constant depth, and two values"};
  const std::size_t depth = dimension(static_cast<std::int64_t>(std::clamp(s.in(1).numbers[0], -1.0, 0x1p62)));
  shape dims = index.dims;
  const std::size_t axis = axis_in(s.integer("axis", -1), dims.size() + 1);
  shape strides = strides_of(dims);
  for (std::size_t& stride : strides) stride *= depth;
  dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(axis), depth);
  strides.insert(strides.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  s.graph->spend(size_of(dims));
  tensor hot{.type = element::boolean};
  if (index.exact_constant()) {
    const auto count = static_cast<double>(depth);
    hot.numbers.resize(size_of(dims));
    for (std::size_t i = 0; i < hot.numbers.size(); ++i) {
      const double at = std::trunc(index.numbers[i / depth]);
      hot.numbers[i] = (at < 0 ? at + count : at) == static_cast<double>(i % depth) ? 1 : 0;
    }
  } else {
    hot = indicators(s, s.live ? cast_to_whole(s, std::move(index), element::int64) : std::move(index), depth, false);
  }
  hot = s.pick(hot, strided(dims, strides), dims);
  tensor off = s.pick(s.in(2), {0}, {});
  tensor on = s.pick(s.in(2), {1}, {});
  if (!off.filled_with(0) || !on.filled_with(1)) return chosen_by(s, std::move(hot), std::move(on), std::move(off));
  hot.type = on.type;
  return hot;
}

}  // namespace rlverif::detail::onnx::op
