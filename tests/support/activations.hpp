#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <rlverif/nn/activation.hpp>
#include <string_view>
#include <variant>

// Each activation by its textbook definition, in any number type.
namespace rlverif::test {

/// By the series of Abramowitz and Stegun 7.1.6, whose terms all have one sign.
template <class N>
N erf_by_series(const N& x) {
  using std::abs, std::acos, std::exp, std::sqrt;
  if (abs(x) > 11) return x > 0 ? 1 : -1;
  N term = x;
  N sum = x;
  for (int n = 3; abs(term) > abs(sum) * 1e-45; n += 2) sum += term *= 2 * x * x / n;
  static const N root_of_pi = sqrt(acos(N{-1}));
  return 2 * sum * exp(-x * x) / root_of_pi;
}

template <class N>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): a table, with a row for each
N by_definition(const activation& function, const N& z) {
  using std::abs, std::atan, std::cos, std::exp, std::floor, std::log, std::pow, std::sin, std::sqrt, std::tanh;
  std::array<N, 2> p{};
  const std::string_view name = std::visit(
      [&](const auto& f) {
        std::ranges::copy(f.parameters(), p.begin());
        return f.name;
      },
      function);
  const auto exp_less_one = [](const N& x) -> N { return 2 * tanh(x / 2) / (1 - tanh(x / 2)); };
  const auto log_one_plus = [](const N& x) -> N { return 1 + x == 1 ? x : N{log(1 + x) * x / ((1 + x) - 1)}; };
  const auto unit = [](const N& x) -> N { return std::clamp(x, N{0}, N{1}); };
  if (name == "identity" || name == "half_rounding") return z;
  if (name == "cancellation") return 0;
  if (name == "relu") return std::max(z, N{0});
  if (name == "leaky_relu") return z > 0 ? z : p[0] * z;
  if (name == "clip") return std::clamp(z, p[0], p[1]);
  if (name == "tanh_activation") return tanh(z);
  if (name == "sigmoid") return 1 / (1 + exp(-z));
  if (name == "softplus") return log_one_plus(exp(z));
  if (name == "exponential_activation") return exp(z);
  if (name == "elu") return z > 0 ? z : p[0] * exp_less_one(z);
  if (name == "square_activation") return z * z;
  if (name == "reciprocal_activation") return 1 / z;
  if (name == "sine_activation") return sin(z);
  if (name == "cosine_activation") return cos(z);
  if (name == "silu") return z / (1 + exp(-p[0] * z));
  if (name == "gelu") return z * unit((1 + erf_by_series<N>(p[0] * z)) / 2);
  if (name == "gelu_tanh") return z * (1 + tanh(p[0] * z + p[1] * z * z * z)) / 2;
  if (name == "mish") return z * tanh(log_one_plus(exp(z)));
  if (name == "selu") return p[1] * (z > 0 ? z : p[0] * exp_less_one(z));
  if (name == "celu") return z > 0 ? z : p[0] * exp_less_one(z / p[0]);
  if (name == "hard_swish") return z * unit(p[0] * z + 0.5);
  if (name == "hard_sigmoid") return unit(p[0] * z + p[1]);
  if (name == "softsign") return z / (1 + abs(z));
  if (name == "erf_activation") return std::clamp(erf_by_series(z), N{-1}, N{1});
  if (name == "arc_tangent") return atan(z);
  if (name == "logarithm_activation") return log(z);
  if (name == "root_activation") return sqrt(z);
  if (name == "reciprocal_root") return 1 / sqrt(z);
  if (name == "power_activation") return pow(z, p[0]);
  if (name == "floor_activation") return std::clamp<N>(floor(z), p[0], p[1]);
  if (name == "step_activation") return z == p[0] ? p[1] : N{z > p[0] ? 1.0 : 0.0};
  const N up = floor(z + 0.5);
  return std::clamp<N>(up - z == 0.5 && floor(up / 2) != up / 2 ? up - 1 : up, p[0], p[1]);
}

}  // namespace rlverif::test
