#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/indexing.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <span>
#include <utility>
#include <vector>

// ArgMax, ArgMin and TopK, from a comparison of each pair of scores.
namespace rlverif::detail::onnx::op {

/// For each member of each group, minus the number of the others that beat it. The `last` or the first wins a tie.
[[nodiscard]] inline tensor standings(step& s, tensor x, const grouping& by, bool last) {
  const std::size_t n = by.length;
  const std::size_t pairs = n * (n - 1) / 2;
  s.make_room(by.count * pairs, 6);
  // For each j < i, whether i wins.
  positions later;
  positions earlier;
  for (std::size_t at = 0; at < by.members.size(); ++at) {
    later.insert(later.end(), at % n, by.members[at]);
    for (const std::size_t member : std::span{by.members}.subspan(at - at % n, at % n)) earlier.push_back(member);
  }
  s.values(x);
  tensor wins = exceeds(s, s.pick(x, later, {later.size()}), s.pick(x, earlier, {later.size()}), last);
  sparse_sums victories;
  for (std::size_t at = 0; at < by.members.size(); ++at) {
    const std::size_t i = at % n;
    for (std::size_t j = 0; j < n; ++j) {
      const std::size_t high = std::max(i, j);
      if (j != i) victories.add(at / n * pairs + high * (high - 1) / 2 + std::min(i, j), j < i ? 1 : -1);
    }
    victories.end_row();
  }
  open_layer lead = step::begin(std::move(victories), s.values(wins));
  for (std::size_t at = 0; at < by.members.size(); ++at) lead.bias(at) = -static_cast<double>(at % n);
  return result_of(std::move(lead), {by.members.size(), 1}, element::int64);
}

/// The indices of the best `places` of each group in turn, best first, in the shape `dims`.
[[nodiscard]] inline tensor best_indices(step& s, tensor x, const grouping& by, bool last, std::size_t places,
                                         const shape& dims) {
  const std::size_t n = by.length;
  if (!s.live) return placeholder(dims, element::int64);
  if (n == 1) return s.stretch(scalar(0, element::int64), dims);
  tensor worst{.dims = {places}, .type = element::int64, .numbers = std::vector<double>(places)};
  for (std::size_t place = 0; place < places; ++place) worst.numbers[place] = -static_cast<double>(place);
  tensor among = exceeds(s, standings(s, std::move(x), by, last), std::move(worst), true);
  // A member has a place if it is among that many, but not among one fewer.
  s.make_room(by.count * places, 2 * n);
  sparse_sums index;
  for (std::size_t at = 0; at < by.count * places; ++at) {
    for (std::size_t i = 1; i < n; ++i) {
      const std::size_t own = (at / places * n + i) * places + at % places;
      index.add(own, static_cast<double>(i));
      if (at % places > 0) index.add(own - 1, -static_cast<double>(i));
    }
    index.end_row();
  }
  return exactly(s, result_of(step::begin(std::move(index), s.values(among)), dims, element::int64), element::int64);
}

/// If the output is made of choices alone, the network gives their scores instead, and they are noted for that.
template <int Sign>
tensor arg_extreme(step& s) {
  tensor x = s.take(0);
  const grouping by{x.dims, axes_in(std::array{s.integer("axis", 0)}, x.rank()), s.flag("keepdims", true)};
  const bool last = s.flag("select_last_index");
  if (Sign < 0 && !is_real(x.type)) x.type = element::int64;
  if (s.role == choice_role::none)
    return best_indices(s, Sign > 0 ? std::move(x) : negated(s, std::move(x)), by, last, 1, by.dims);
  s.graph->net.ties = last ? tie_rule::last : tie_rule::first;
  const value_list scores = s.values(x);
  tensor index = s.role == choice_role::also_read ? best_indices(s, x, by, last, 1, by.dims)
                                                  : placeholder(by.dims, element::int64);
  s.values(index);
  for (std::size_t i = 0; i < by.count; ++i) {
    // An index that nothing reads needs no neuron, so it gets a number that no value has.
    if (s.role == choice_role::only_output) index.values[i] = limits::network_values + s.graph->scores_of.size();
    value_list& own = s.graph->scores_of[index.values[i]];
    for (const std::size_t at : std::span{by.members}.subspan(i * by.length, by.length)) own.push_back(scores[at]);
  }
  return index;
}

inline tensor top(step& s) {
  s.values(s.in(0));
  tensor x = s.in(0);
  const std::size_t axis = axis_in(s.integer("axis", -1), x.rank());
  const grouping by{x.dims, axes_in(std::array{static_cast<std::int64_t>(axis)}, x.rank()), true};
  const step::integers wanted = s.has(1) ? s.whole_numbers(1) : step::integers{s.integer("k", 0)};
  if (wanted.size() != 1 || wanted[0] < 1 || std::cmp_greater(wanted[0], by.length))
    throw input_error{fmt::format("its k must be one number from 1 to {}", by.length)};
  const std::size_t places = dimension(wanted[0]);
  if (!s.flag("sorted", true) && places > 1) throw input_error{"its order is left to the runtime; export it sorted"};
  shape strides = strides_of(by.dims);
  for (std::size_t& stride : strides) stride *= places;
  strides[axis] = 1;
  shape dims = by.dims;
  dims[axis] = places;
  if (!is_real(x.type)) x.type = element::int64;
  if (!s.flag("largest", true)) x = negated(s, std::move(x));
  tensor index = best_indices(s, std::move(x), by, false, places, dims);
  index = s.pick(index, strided(dims, strides), dims);
  if (s.source().outputs.size() > 1) s.further_results.push_back(index);
  return elements_at(s, std::move(index), axis);
}

}  // namespace rlverif::detail::onnx::op
