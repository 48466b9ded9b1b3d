#pragma once

#include <cstddef>
#include <cstdint>
#include <rlverif/nn/network.hpp>
#include <span>
#include <utility>

namespace rlverif::detail {

enum class normalising : std::uint8_t {
  by_deviation,    ///< (x - mean) / sqrt(variance + epsilon): layer, group and instance normalisation.
  by_mean_square,  ///< x / sqrt(mean square + epsilon).
  by_length        ///< x / sqrt(sum of squares + epsilon).
};

/// Normalises each run of `length` values, and returns the results in the same order. A gain and an offset come after.
///
/// The rounding allowed covers the usual ways to compute a variance. The worst of them takes the squared mean m^2 off
/// the mean square, and is off by at most a rounding for each value, times twice the variance and three times m^2.
inline network::value_list add_normalisation(network& net, std::span<const std::size_t> values, std::size_t length,
                                             double epsilon, normalising way) {
  const std::size_t groups = values.size() / length;
  const auto total = [&](std::span<const std::size_t> terms, double weight, std::span<const std::size_t> extra) {
    sparse_sums sums;
    for (std::size_t i = 0; i < groups; ++i) {
      for (const std::size_t value : terms.subspan(i * length, length)) sums.add(value, weight);
      if (!extra.empty()) sums.add(extra[i], 1);
      sums.end_row();
    }
    layer made = layer_of(std::move(sums));
    made.roundings = 2;
    return made;
  };
  const double weight = way == normalising::by_length ? 1 : 1 / static_cast<double>(length);
  network::value_list centred{values.begin(), values.end()};
  network::value_list lost;
  if (way == normalising::by_deviation) {
    const network::value_list means = net.add(total(values, weight, {}));
    sparse_sums less;
    for (std::size_t k = 0; k < values.size(); ++k) less.add(values[k], 1).add(means[k / length], -1).end_row();
    centred = net.add(layer_of(std::move(less)));
    const cancellation worst{4 * accumulated_error<float>(length + 4)};
    lost = net.add(means, layer_of(sparse_sums::diagonal(groups), worst));
  }
  const auto squares = net.add(centred, layer_of(sparse_sums::diagonal(values.size()), square_activation{}));
  layer inverse = total(squares, weight, lost);
  inverse.bias.setConstant(epsilon);
  inverse.function = reciprocal_root{};
  if (way == normalising::by_deviation) inverse.roundings += length + 4;
  const network::value_list scales = net.add(std::move(inverse));
  network::value_list each(values.size());
  for (std::size_t k = 0; k < each.size(); ++k) each[k] = scales[k / length];
  return net.add(layer_of(product_sums::of(centred, each)));
}

}  // namespace rlverif::detail
