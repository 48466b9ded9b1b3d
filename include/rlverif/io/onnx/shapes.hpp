#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/io/onnx/constants.hpp>
#include <rlverif/io/onnx/data.hpp>
#include <rlverif/io/onnx/step.hpp>
#include <span>
#include <utility>

// Operators that make constants, or give a tensor another shape and keep the order of its elements.
namespace rlverif::detail::onnx::op {

template <class List>
[[nodiscard]] tensor constant_list(const List& items, element type) {
  tensor list{.dims = {items.size()}, .type = type};
  for (const auto item : items) list.numbers.push_back(static_cast<double>(item));
  return list;
}

inline tensor constant(step& s) {
  using form = attribute::form;
  const std::string_view name = s.source().outputs.front();
  if (const auto* given = s.find("value", form::tensor)) return stored_tensor(name, given->bytes, s.graph->folder);
  if (const auto* given = s.find("value_int", form::integer))
    return scalar(static_cast<double>(given->integer), element::int64);
  if (const auto* given = s.find("value_ints", form::integers)) return constant_list(given->integers, element::int64);
  tensor reals;
  if (const auto* one = s.find("value_float", form::real)) {
    reals = scalar(one->real, element::float32);
  } else if (const auto* many = s.find("value_floats", form::reals)) {
    reals = constant_list(many->reals, element::float32);
  } else {
    s.check_attributes();
    throw input_error{"it has no value"};
  }
  if (std::ranges::any_of(reals.numbers, [](double number) { return std::isnan(number); }))
    throw input_error{fmt::format("tensor {} holds a NaN, but weights must be finite", quote(name))};
  reals.name = name;
  return reals;
}

inline tensor constant_of_shape(step& s) {
  const attribute* given = s.find("value", attribute::form::tensor);
  tensor filler = given != nullptr ? stored_tensor(s.source().outputs.front(), given->bytes, s.graph->folder)
                                   : scalar(0, element::float32);
  if (filler.size() != 1) throw input_error{"its value must be one number"};
  filler.dims.clear();
  return s.stretch(std::move(filler), shape_of(s.whole_numbers(0)));
}

inline tensor range(step& s) {
  const auto number = [&](std::size_t i) {
    const tensor& given = s.in(i);
    if (!given.exact_constant() || given.size() != 1) throw input_error{"its inputs must be single constants"};
    // Runtimes add up the steps or multiply them, which agree on whole numbers that the type holds exactly.
    const double most = given.type == element::float16 ? 1024 : 0x1p23;
    if (is_real(given.type) && (given.numbers[0] != std::trunc(given.numbers[0]) || std::abs(given.numbers[0]) > most))
      throw input_error{"it counts in numbers that are not whole, or are large; store its result as a constant"};
    check_whole({given.numbers[0], 0}, given.type);
    return static_cast<std::int64_t>(given.numbers[0]);
  };
  s.find("stash_type", attribute::form::integer);
  const std::int64_t start = number(0);
  const std::int64_t limit = number(1);
  const std::int64_t delta = number(2);
  if (delta == 0) throw input_error{"its step is zero"};
  const std::int64_t count = (limit - start + delta - (delta > 0 ? 1 : -1)) / delta;
  tensor run{.dims = {dimension(std::max<std::int64_t>(count, 0))}, .type = s.in(0).type};
  for (std::int64_t i = 0; i < count; ++i) run.numbers.push_back(static_cast<double>(start + i * delta));
  return run;
}

inline tensor shape_list(step& s) {
  const shape& dims = s.in(0).dims;
  const std::int64_t rank = std::ssize(dims);
  const auto place = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = place(s.integer("start", 0));
  const std::int64_t end = std::max(start, place(s.integer("end", rank)));
  return constant_list(std::span{dims.begin() + start, dims.begin() + end}, element::int64);
}

inline tensor size(step& s) { return scalar(static_cast<double>(s.in(0).size()), element::int64); }

inline tensor same(step& s) { return s.take(0); }

inline tensor dropout(step& s) {
  s.find("ratio", attribute::form::real);
  s.find("seed", attribute::form::integer);
  if ((s.graph->opset < 7 && !s.flag("is_test")) || (s.has(2) && !s.in(2).filled_with(0)))
    throw input_error{"it is in training mode, and so is random; export the model in evaluation mode"};
  return s.take(0);
}

[[nodiscard]] inline tensor reshaped(step& s, shape dims) {
  tensor x = s.take(0);
  if (size_of(dims) != x.size())
    throw input_error{fmt::format("the shape {} cannot become {}", to_text(x.dims), to_text(dims))};
  x.dims = std::move(dims);
  return x;
}

inline tensor flatten(step& s) {
  const std::span<const std::size_t> dims = s.in(0).dims;
  const std::int64_t given = s.integer("axis", 1);
  const std::size_t axis = given == std::ssize(dims) ? dims.size() : axis_in(given, dims.size());
  return reshaped(s, {size_of(dims.first(axis)), size_of(dims.subspan(axis))});
}

inline tensor reshape(step& s) {
  const tensor& x = s.in(0);
  step::integers wanted = s.whole_numbers(1);
  const auto inferred = std::ranges::find(wanted, -1);
  if (inferred != wanted.end()) *inferred = 1;
  shape dims = shape_of(wanted);
  if (!s.flag("allowzero")) {
    for (std::size_t i = 0; i < dims.size(); ++i) {
      if (dims[i] == 0) dims[i] = x.dims[axis_in(static_cast<std::int64_t>(i), x.rank())];
    }
  }
  if (const std::size_t rest = size_of(dims); inferred != wanted.end() && rest > 0)
    dims[static_cast<std::size_t>(inferred - wanted.begin())] = x.size() / rest;
  return reshaped(s, std::move(dims));
}

inline tensor squeeze(step& s) {
  const shape& before = s.in(0).dims;
  const auto axes = s.list("axes", 1);
  if (axes && axes->empty() && std::ranges::count(before, 1U) > 0)
    throw input_error{"its list of axes is empty, which runtimes read in different ways"};
  const std::vector<bool> named = axes_in(axes.value_or(step::integers{}), before.size());
  shape dims;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (axes ? !named[i] : before[i] != 1) dims.push_back(before[i]);
  }
  return reshaped(s, std::move(dims));
}

inline tensor unsqueeze(step& s) {
  const auto axes = s.list("axes", 1);
  if (!axes) throw input_error{"it names no axes"};
  shape dims;
  auto next = s.in(0).dims.begin();
  for (const bool added : axes_in(*axes, s.in(0).rank() + axes->size())) dims.push_back(added ? 1 : *next++);
  return reshaped(s, std::move(dims));
}

}  // namespace rlverif::detail::onnx::op
