#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/nn/activation.hpp>
#include <utility>

// Functions of each element. They finish the open layer of their input, if it has one.
namespace rlverif::detail::onnx::op {

/// A layer has one activation, so each distinct value of the exact constant `parameter` gets its own.
[[nodiscard]] inline tensor activated(step& s, tensor x, tensor parameter, activation (*function)(double)) {
  const shape dims = broadcast(x.dims, parameter.dims);
  if (!parameter.numbers.empty() && parameter.filled_with(parameter.numbers[0]))
    return s.stretch(activated(s, std::move(x), function(parameter.numbers[0])), dims);
  if (!s.live) return placeholder(dims, x.type);
  s.graph->net.check_room(size_of(dims), 1);
  x = s.stretch(std::move(x), dims);
  parameter = s.stretch(std::move(parameter), dims);
  std::map<double, positions> groups;
  for (std::size_t i = 0; const double number : parameter.numbers) groups[number].push_back(i++);
  tensor result = placeholder(dims, x.type);
  for (const auto& [number, members] : groups) {
    const tensor part = activated(s, s.pick(x, members, {members.size()}), function(number));
    for (std::size_t i = 0; i < members.size(); ++i) result.values[members[i]] = part.values[i];
  }
  return result;
}

[[nodiscard]] inline activation held_between(double lower, double upper) {
  if (lower == 0 && upper == infinity) return relu{};
  return clip{std::min(lower, upper), upper};
}

template <class Function>
tensor apply(step& s) {
  if (!s.in(0).variable) return folded(s, fold::activate<Function>, s.in(0));
  return activated(s, s.take(0), Function{});
}

inline tensor exp(step& s) {
  return s.in(0).variable ? activated(s, s.take(0), exponential_activation{}) : folded(s, fold::exp, s.in(0));
}

inline tensor inverse(step& s) {
  return s.in(0).variable ? activated(s, s.take(0), reciprocal_activation{}) : folded(s, fold::reciprocal, s.in(0));
}

/// A constant goes through a layer too, since no count of roundings bounds a wave near its zeros.
template <class Wave>
tensor wave(step& s) {
  return activated(s, s.take(0), Wave{});
}

inline tensor power(step& s) {
  if (!s.in(0).variable || !s.in(1).filled_with(2)) return on_constants<fold::power>(s);
  allow_old_broadcast(s);
  const shape dims = broadcast(s.in(0).dims, s.in(1).dims);
  return s.stretch(activated(s, s.take(0), square_activation{}), dims);
}

inline tensor abs(step& s) {
  return s.in(0).variable ? activated(s, s.take(0), leaky_relu{-1}) : folded(s, fold::absolute, s.in(0));
}

inline tensor leaky(step& s) { return activated(s, s.take(0), leaky_relu{s.real("alpha", 0.01F)}); }

inline tensor exponential_unit(step& s) {
  const double scale = s.real("alpha", 1.0F);
  if (scale > 0 && scale <= 1) return activated(s, s.take(0), elu{scale});
  return s.unsupported(s.in(0).dims, s.in(0).type, "an alpha that is not above 0 and at most 1");
}

inline tensor prelu(step& s) {
  tensor x = s.take(0);
  tensor slope = s.take(1);
  if (!slope.exact_constant()) return s.unsupported(x.dims, x.type, "a slope that is computed");
  if (s.graph->opset < 7 && slope.rank() == 1 && x.rank() > 2) slope.dims.resize(x.rank() - 1, 1);  // By channel.
  return activated(s, std::move(x), std::move(slope), [](double given) -> activation { return leaky_relu{given}; });
}

/// The larger of two tensors if `sign` is 1, and the smaller if it is -1.
[[nodiscard]] inline tensor extreme(step& s, tensor a, tensor b, double sign) {
  if (!a.variable && !b.variable) return folded(s, sign > 0 ? fold::larger : fold::smaller, a, b);
  if (!a.variable) std::swap(a, b);
  if (b.exact_constant()) {
    const auto at_least = [](double limit) { return held_between(limit, infinity); };
    const auto at_most = [](double limit) { return held_between(-infinity, limit); };
    return activated(s, std::move(a), std::move(b), sign > 0 ? +at_least : +at_most);
  }
  const shape dims = broadcast(a.dims, b.dims);
  s.make_room(size_of(dims), 2);
  value_list sources = s.values(a);
  const positions others = stretched(b.dims, dims);
  extremes best{.sign = sign};
  for (const std::size_t at : stretched(a.dims, dims))
    best.sources.insert(best.sources.end(), {id_of(at), id_of(sources.size() + others[best.size()])});
  const value_list& rivals = s.values(b);
  sources.insert(sources.end(), rivals.begin(), rivals.end());
  return s.finished(std::move(best), sources, dims, a.type);
}

template <int Sign>
tensor extreme_of_all(step& s) {
  tensor best = s.take(0);
  for (std::size_t i = 1; i < s.input_count(); ++i) best = extreme(s, std::move(best), s.take(i), Sign);
  return best;
}

inline tensor clipped(step& s) {
  tensor x = s.take(0);
  const auto limit = [&](std::size_t i, std::string_view name, float none) {
    tensor given = s.has(i) ? s.take(i) : scalar(s.real(name, none), element::float64);
    if (given.size() != 1) throw input_error{"its limits must be single numbers"};
    given.dims.clear();
    return given;
  };
  tensor lower = limit(1, "min", -std::numeric_limits<float>::infinity());
  tensor upper = limit(2, "max", std::numeric_limits<float>::infinity());
  if (x.variable && lower.exact_constant() && upper.exact_constant())
    return activated(s, std::move(x), held_between(lower.numbers[0], upper.numbers[0]));
  if (!lower.filled_with(-infinity)) x = extreme(s, std::move(x), std::move(lower), 1);
  if (!upper.filled_with(infinity)) x = extreme(s, std::move(x), std::move(upper), -1);
  return x;
}

}  // namespace rlverif::detail::onnx::op
