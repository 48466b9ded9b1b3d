#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <map>
#include <rlverif/nn/compose.hpp>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace rlverif {

/// A fully connected layer of an `mlp`.
template <std::size_t Inputs, std::size_t Outputs>
struct dense {};

/// A layer of an `mlp` that replaces each of the first `Pairs` values by the larger of itself and the value `Pairs`
/// after it. It is exact, so it serves for ONNX's Max and Min, and for a Clip between variables.
template <std::size_t Pairs>
struct larger_of {};

/// The numbers of a `dense` layer, all zero at first.
template <class Scalar, std::size_t Inputs, std::size_t Outputs>
class dense_weights {
 public:
  constexpr dense_weights() = default;

  /// The weights come input by input, each with its weight in every output.
  // NOLINTNEXTLINE(*-c-arrays): a braced list binds to these without a copy
  constexpr dense_weights(const Scalar (&weights)[Inputs * Outputs], const Scalar (&bias)[Outputs]) noexcept
      : weights_{with_padding(std::bit_cast<std::array<std::array<Scalar, Outputs>, Inputs>>(weights))} {
    std::copy_n(bias, Outputs, bias_.begin());
  }

  [[nodiscard]] constexpr Scalar& weight(std::size_t output, std::size_t input) noexcept {
    return weights_[input * stride + output];
  }
  [[nodiscard]] constexpr Scalar weight(std::size_t output, std::size_t input) const noexcept {
    return weights_[input * stride + output];
  }
  [[nodiscard]] constexpr Scalar& bias(std::size_t output) noexcept { return bias_[output]; }
  [[nodiscard]] constexpr Scalar bias(std::size_t output) const noexcept { return bias_[output]; }

 private:
  [[nodiscard]] friend detail::dense_view<Scalar> view_of(const dense_weights& part) noexcept {
    return {part.weights_.data(), part.bias_.data(), Outputs, Inputs, stride};
  }

  static constexpr std::size_t stride = detail::padded<Scalar>(Outputs);

  /// Compilers limit the steps of a constant expression, so this copies whole rows.
  [[nodiscard]] static constexpr auto with_padding(
      const std::array<std::array<Scalar, Outputs>, Inputs>& given) noexcept {
    if constexpr (stride == Outputs) {
      return std::bit_cast<std::array<Scalar, Inputs * stride>>(given);
    } else {
      struct row {
        std::array<Scalar, Outputs> weights;
        std::array<Scalar, stride - Outputs> zeros;
      };
      std::array<row, Inputs> rows{};
      for (std::size_t k = 0; k < Inputs; ++k) rows[k].weights = given[k];
      return std::bit_cast<std::array<Scalar, Inputs * stride>>(rows);
    }
  }

  alignas(detail::pack<Scalar>) std::array<Scalar, Inputs * stride> weights_{};
  std::array<Scalar, stride> bias_{};
};

namespace detail {

template <class Layer>
inline constexpr std::size_t pairs_in = 0;
template <std::size_t Pairs>
inline constexpr std::size_t pairs_in<larger_of<Pairs>> = Pairs;

template <class Layer>
concept normalising_layer = std::is_same_v<Layer, softmax> || std::is_same_v<Layer, log_softmax>;

/// A layer that keeps the size that it is given, but mixes the values.
template <class Layer>
concept joint_layer = normalising_layer<Layer> || (pairs_in<Layer> > 0);

/// Runs one on `Size` points or boxes in each of `Lanes` lanes.
template <joint_layer Layer, std::size_t Size, std::size_t Lanes, class Values>
void run_joint(Values values) noexcept {
  static_assert(2 * pairs_in<Layer> <= Size, "an rlverif::larger_of needs two values for each of its pairs");
  if constexpr (std::is_same_v<Layer, softmax>) {
    for (std::size_t lane = 0; lane < Lanes; ++lane) soften<Size>(values + lane, Lanes);
  } else if constexpr (std::is_same_v<Layer, log_softmax>) {
    for (std::size_t lane = 0; lane < Lanes; ++lane) normalise<Size>(values + lane, Lanes);
  } else {
    keep_larger(values, pairs_in<Layer> * Lanes);
  }
}

/// The network, followed by one.
template <joint_layer Layer>
[[nodiscard]] network with_joint(network net) {
  if constexpr (normalising_layer<Layer>) {
    using result = softmaxes::result;
    net.then(
        softmax_layer(net.output_size(), std::is_same_v<Layer, softmax> ? result::probabilities : result::logarithms));
  } else {
    network::value_list outputs = net.outputs();
    extremes larger;
    for (std::size_t i = 0; i < pairs_in<Layer>; ++i)
      larger.sources.insert(larger.sources.end(), {id_of(outputs[i]), id_of(outputs[pairs_in<Layer> + i])});
    std::ranges::copy(net.add(layer_of(std::move(larger))), outputs.begin());
    net.set_outputs(std::move(outputs));
  }
  return net;
}

/// What an `mlp` stores for a layer, and the layer's sizes: zero for an activation, which keeps the size it is given.
template <class Scalar, class Layer>
struct mlp_part {
  static_assert(activation_function<Layer> || joint_layer<Layer>,
                "a layer of an rlverif::mlp must be dense<Inputs, Outputs>, an activation, softmax, log_softmax or "
                "larger_of<Pairs>");
  using type = Layer;
  static constexpr std::size_t inputs = 0, outputs = 0;
};

template <class Scalar, std::size_t Inputs, std::size_t Outputs>
struct mlp_part<Scalar, dense<Inputs, Outputs>> {
  using type = dense_weights<Scalar, Inputs, Outputs>;
  static constexpr std::size_t inputs = Inputs, outputs = Outputs;
};

/// The size before each layer, and after the last; all zero if two dense layers do not fit.
template <class... Parts>
[[nodiscard]] consteval auto mlp_sizes() {
  constexpr std::array inputs{Parts::inputs...};
  constexpr std::array outputs{Parts::outputs...};
  std::array<std::size_t, sizeof...(Parts) + 1> sizes{};
  for (std::size_t i = inputs.size(); i-- > 0;) sizes[0] = inputs[i] > 0 ? inputs[i] : sizes[0];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] > 0 && (inputs[i] != sizes[i] || outputs[i] == 0)) return decltype(sizes){};
    sizes[i + 1] = inputs[i] > 0 ? outputs[i] : sizes[i];
  }
  return sizes;
}

[[nodiscard]] inline std::string_view name_of(const activation& function) {
  return std::visit([](const auto& known) { return known.name; }, function);
}

/// A network's layers, as the arguments of an `mlp` would list them.
[[nodiscard]] inline std::string layout_of(const network& net) {
  std::string text;
  for (const layer& next : net.layers()) {
    if (!text.empty()) text += ", ";
    const bool linear = if_linear(next, [&](const auto& op) {
      text += "dense<" + std::to_string(reach_of(op).second) + ", " + std::to_string(op.size()) + '>';
    });
    if (!linear) text += std::holds_alternative<softmaxes>(next.sums) ? "softmax" : "a product or a selection";
    if (!std::holds_alternative<identity>(next.function)) text.append(", ").append(name_of(next.function));
  }
  return text;
}

template <class Scalar>
[[nodiscard]] std::map<std::size_t, Scalar> narrowed_terms(const layer& of, std::size_t row) {
  std::map<std::size_t, Scalar> terms;
  each_term(of, row, [&](std::size_t value, double weight) {
    if (static_cast<Scalar>(weight) != 0) terms[value] = static_cast<Scalar>(weight);
  });
  return terms;
}

/// Whether two networks have the same layers, wired alike, with the same numbers but for narrowing to `Scalar`.
template <class Scalar>
[[nodiscard]] bool same_but_for_rounding(const network& a, const network& b) {
  const auto same = [](const layer& x, const layer& y) {
    if (x.size() != y.size() || x.function.index() != y.function.index()) return false;
    if (const auto* soft = std::get_if<softmaxes>(&x.sums)) {
      const auto* other = std::get_if<softmaxes>(&y.sums);
      return other != nullptr && soft->sources == other->sources && soft->length == other->length &&
             soft->gives == other->gives;
    }
    if (const auto* larger = std::get_if<extremes>(&x.sums)) {
      const auto* other = std::get_if<extremes>(&y.sums);
      return other != nullptr && larger->sources == other->sources && larger->sign == other->sign;
    }
    bool alike = is_linear(x) && is_linear(y) && x.bias.cast<Scalar>() == y.bias.cast<Scalar>();
    for (std::size_t row = 0; alike && row < x.size(); ++row)
      alike = narrowed_terms<Scalar>(x, row) == narrowed_terms<Scalar>(y, row);
    return alike;
  };
  return a.input_size() == b.input_size() && a.outputs() == b.outputs() &&
         std::ranges::equal(a.layers(), b.layers(), same);
}

}  // namespace detail
}  // namespace rlverif
