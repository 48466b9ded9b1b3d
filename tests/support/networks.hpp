#pragma once

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <cstddef>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/network.hpp>
#include <rlverif/sets/box.hpp>
#include <variant>
#include <vector>

namespace rlverif::test {

using rational =
    boost::multiprecision::number<boost::multiprecision::cpp_rational_backend, boost::multiprecision::et_off>;

inline bool holds(interval range, const rational& x) {
  return (range.lower == -detail::infinity || rational{range.lower} <= x) &&
         (range.upper == detail::infinity || x <= rational{range.upper});
}

/// Exact for the piecewise-linear ones, and in long double for the others.
template <class Number>
Number apply_exactly(const activation& function, const Number& z) {
  if (std::holds_alternative<identity>(function)) return z;
  if (std::holds_alternative<relu>(function)) return z > 0 ? z : Number{0};
  if (const auto* leaky = std::get_if<leaky_relu>(&function)) return z > 0 ? z : Number{leaky->slope} * z;
  if (const auto* held = std::get_if<clip>(&function)) return std::clamp(z, Number{held->lower}, Number{held->upper});
  if (std::holds_alternative<cancellation>(function)) return Number{0};
  if (const auto* jump = std::get_if<step_activation>(&function)) return Number{(*jump)(static_cast<double>(z))};
  const auto x = static_cast<long double>(z);
  if (std::holds_alternative<reciprocal_root>(function)) return Number{1 / std::sqrt(x)};
  if (std::holds_alternative<silu>(function)) return Number{x / (1 + std::exp(-x))};
  if (std::holds_alternative<tanh_activation>(function)) return Number{std::tanh(x)};
  if (const auto* curved = std::get_if<elu>(&function)) return z > 0 ? z : Number{curved->scale * std::expm1(x)};
  if (std::holds_alternative<square_activation>(function)) return z * z;
  if (std::holds_alternative<reciprocal_activation>(function)) return 1 / z;
  if (std::holds_alternative<sine_activation>(function)) return Number{std::sin(x)};
  if (std::holds_alternative<cosine_activation>(function)) return Number{std::cos(x)};
  if (std::holds_alternative<sigmoid>(function)) return Number{1 / (1 + std::exp(-x))};
  return Number{std::holds_alternative<softplus>(function) ? std::log1p(std::exp(x)) : std::exp(x)};
}

/// The matrix of a dense layer.
template <class Layer>
auto& weights_of(Layer& of) {
  return std::get<detail::dense_sums>(of.sums).weights;
}

/// A softmax by its definition, in long double.
template <class Number>
Number softmax_in(const detail::softmaxes& soft, std::size_t row, const std::vector<Number>& values) {
  using result = detail::softmaxes::result;
  const auto scores = soft.group(soft.gives == result::log_sum_exp ? row : row / soft.length);
  auto most = static_cast<long double>(values[scores[0]]);
  for (const std::size_t value : scores) most = std::max(most, static_cast<long double>(values[value]));
  long double total = 0;
  for (const std::size_t value : scores) total += std::exp(static_cast<long double>(values[value]) - most);
  if (soft.gives == result::log_sum_exp) return static_cast<Number>(most + std::log(total));
  const long double share = static_cast<long double>(values[soft.sources[row]]) - most - std::log(total);
  return static_cast<Number>(soft.gives == result::logarithms ? share : std::exp(share));
}

/// A neuron's sum. Terms are added from the last to the first, which is not the order of our own forward pass.
template <class Number>
Number sum_in(const layer& next, std::size_t row, const std::vector<Number>& values) {
  auto sum = static_cast<Number>(next.bias[static_cast<Eigen::Index>(row)]);
  if (const auto* soft = std::get_if<detail::softmaxes>(&next.sums)) return softmax_in(*soft, row, values);
  if (const auto* chosen = std::get_if<detail::selections>(&next.sums))
    return values[chosen->sources[3 * row + (values[chosen->sources[3 * row]] == 1 ? 1 : 2)]];
  if (const auto* divided = std::get_if<detail::quotients>(&next.sums))
    return sum + values[divided->sources[row]] / static_cast<Number>(divided->divisors[row]);
  if (const auto* best = std::get_if<detail::extremes>(&next.sums)) {
    const auto [least, most] = std::ranges::minmax(best->window(row), {}, [&](std::size_t k) { return values[k]; });
    return values[best->sign > 0 ? most : least];
  }
  std::vector<Number> terms;
  if (const auto* products = std::get_if<detail::product_sums>(&next.sums))
    products->each_pair(row, [&](std::size_t a, std::size_t b) { terms.push_back(values[a] * values[b]); });
  detail::each_term(next, row,
                    [&](std::size_t k, double weight) { terms.push_back(static_cast<Number>(weight) * values[k]); });
  for (std::size_t k = terms.size(); k-- > 0;) sum += terms[k];
  return sum;
}

/// The outputs, by plain loops in another number type.
template <class Number, class Point>
std::vector<Number> run_in(const network& net, const Point& x) {
  std::vector<Number> values(x.begin(), x.end());
  for (const layer& next : net.layers()) {
    for (std::size_t i = 0; i < next.size(); ++i) {
      const Number sum = sum_in(next, i, values);
      if constexpr (std::is_same_v<Number, float>) {
        values.push_back(std::visit([&](const auto& function) { return function(sum); }, next.function));
      } else {
        values.push_back(apply_exactly(next.function, sum));
      }
    }
  }
  std::vector<Number> outputs;
  outputs.reserve(net.output_size());
  for (const std::size_t value : net.outputs()) outputs.push_back(values[value]);
  return outputs;
}

/// Its numbers are floats.
inline layer random_layer(random_stream& random, std::size_t inputs, std::size_t outputs, activation function,
                          double scale = 1) {
  layer made{Eigen::MatrixXd{outputs, inputs}, Eigen::VectorXd{outputs}, function};
  for (double& weight : weights_of(made).reshaped()) weight = static_cast<float>(scale * random.uniform(-1, 1));
  for (double& bias : made.bias) bias = static_cast<float>(random.uniform(-0.5, 0.5));
  return made;
}

inline activation random_activation(random_stream& random, bool smooth) {
  const std::vector<activation> all{
      relu{},        relu{},           identity{},        leaky_relu{0.25}, leaky_relu{-1},
      leaky_relu{2}, clip{-0.25, 0.5}, tanh_activation{}, sigmoid{},        softplus{},
      elu{}};
  return all[random.below(smooth ? all.size() : 7)];
}

/// Up to four layers with any activations, some of which also read the inputs.
inline network random_network(random_stream& random, std::size_t inputs, std::size_t outputs, bool smooth,
                              double scale = 1) {
  network net{inputs};
  for (std::size_t left = 1 + random.below(3); left-- > 0;) {
    network::value_list sources = net.outputs();
    if (random.below(3) == 0) sources.push_back(random.below(inputs));
    const activation function = random_activation(random, smooth);  // Compilers differ in the order of arguments.
    net.set_outputs(net.add(sources, random_layer(random, sources.size(), 1 + random.below(11), function, scale)));
  }
  return net.then(random_layer(random, net.output_size(), outputs, identity{}));
}

inline box<> random_box(random_stream& random, std::size_t size, double radius) {
  box<> made(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double centre = random.uniform(-1, 1);
    made.set(i, {static_cast<float>(centre - radius * random.uniform()),
                 static_cast<float>(centre + radius * random.uniform())});
  }
  return made;
}

/// A point of floats, most of whose coordinates are at an end, where bounds are tight.
inline vec<dynamic> random_point(random_stream& random, const box<>& inside) {
  vec<dynamic> x = inside.lower;
  for (Eigen::Index k = 0; k < x.size(); ++k)
    x[k] = static_cast<float>(x[k] + std::clamp(random.uniform(-1, 2), 0.0, 1.0) * (inside.upper[k] - x[k]));
  return x;
}

}  // namespace rlverif::test
