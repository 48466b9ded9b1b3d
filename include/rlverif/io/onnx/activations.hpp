#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <rlverif/io/onnx/arithmetic.hpp>
#include <rlverif/nn/activation.hpp>
#include <string_view>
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

/// A function with no parameters, which a constant too passes through as a layer.
template <class Function>
tensor by_layer(step& s) {
  return activated(s, s.take(0), Function{});
}

template <class Function, folding OnConstants>
tensor folded_or(step& s) {
  return s.in(0).variable ? by_layer<Function>(s) : folded(s, OnConstants, s.in(0));
}

/// Refuses parameters for which the function has no bounds.
template <class Function>
[[nodiscard]] tensor checked(step& s, const Function& function) {
  if (function.valid()) return activated(s, s.take(0), function);
  return s.unsupported(s.in(0).dims, s.in(0).type,
                       fmt::format("{} with {}", s.source().operation, fmt::join(function.parameters(), " and ")));
}

[[nodiscard]] inline activation raised_to(double exponent) {
  if (exponent == 0) return clip{1, 1};
  if (exponent == 1) return identity{};
  if (exponent == 2) return square_activation{};
  if (exponent == -1) return reciprocal_activation{};
  if (std::abs(exponent) == 0.5) return exponent > 0 ? activation{root_activation{}} : reciprocal_root{};
  return power_activation{exponent};
}

inline tensor power(step& s) {
  allow_old_broadcast(s);
  tensor base = s.take(0);
  tensor exponent = s.take(1);
  if (!base.variable && !exponent.variable)
    return folded(s, is_real(base.type) ? fold::power : fold::whole_power, base, exponent);
  const element type = base.type;
  const auto usable = [&](double p) {
    return is_real(type) ? p == 0 || power_activation{p}.valid() : p == 1 || p == 2;
  };
  if (exponent.exact_constant() && std::ranges::all_of(exponent.numbers, usable))
    return activated(s, std::move(base), std::move(exponent), raised_to);
  if (base.variable || !is_real(type) || !std::ranges::all_of(base.numbers, [](double number) { return number > 0; })) {
    return s.unsupported(
        broadcast(base.dims, exponent.dims), type,
        "a power whose exponent is neither a stored constant of at most 64, nor on a positive constant,");
  }
  exponent.type = type;
  return activated(s, scaled(s, std::move(exponent), folded(s, fold::log, base)), exponential_activation{});
}

inline tensor abs(step& s) {
  return s.in(0).variable ? activated(s, s.take(0), leaky_relu{-1}) : folded(s, fold::absolute, s.in(0));
}

inline tensor leaky(step& s) { return activated(s, s.take(0), leaky_relu{s.real("alpha", 0.01F)}); }

inline tensor exponential_unit(step& s) {
  const double alpha = s.real("alpha", 1.0F);
  return alpha > 0 ? checked(s, elu{alpha}) : checked(s, selu{alpha, 1});
}

inline tensor scaled_unit(step& s) {
  return checked(
      s, selu{s.real("alpha", static_cast<float>(selu{}.alpha)), s.real("gamma", static_cast<float>(selu{}.gamma))});
}

inline tensor continuous_unit(step& s) { return checked(s, celu{s.real("alpha", 1)}); }
inline tensor hard_gate(step& s) { return checked(s, hard_sigmoid{s.real("alpha", 0.2F), s.real("beta", 0.5F)}); }
inline tensor swish(step& s) { return checked(s, silu{s.real("alpha", 1)}); }
inline tensor quick_gelu(step& s) { return checked(s, silu{s.real("alpha", 1.702F)}); }

inline tensor gaussian_unit(step& s) {
  const std::string_view form = s.text("approximate", "none");
  if (form != "none" && form != "tanh") throw input_error{fmt::format("its approximation {} is unknown", quote(form))};
  return form == "tanh" ? by_layer<gelu_tanh>(s) : by_layer<gelu>(s);
}

template <class Function>
tensor after_bias(step& s) {
  return activated(s, s.has(1) ? plus(s, s.take(0), s.take(1)) : s.take(0), Function{});
}

inline tensor recognised(step& s) {
  const auto& [function, gain, rank] = s.source().stands_for.value();
  tensor x = activated(s, s.take(0), function);
  if (x.rank() < rank) x.dims.insert(x.dims.begin(), rank - x.rank(), 1);
  tensor factor = scalar(gain.middle(), x.type);
  constexpr double most_operations = 14;
  factor.roundings = gain.width() == 0 ? 0 : most_operations;
  return scaled(s, std::move(x), factor);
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
