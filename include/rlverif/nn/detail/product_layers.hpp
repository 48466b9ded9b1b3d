#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <span>
#include <utility>

namespace rlverif::detail {

/// Adds the product of each pair of values, as ((a + b)^2 - (a - b)^2) / 4, and returns them.
inline network::value_list add_products(network& net, std::span<const std::size_t> left,
                                        std::span<const std::size_t> right) {
  network::value_list sources{left.begin(), left.end()};
  sources.insert(sources.end(), right.begin(), right.end());
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  net.check_room(3 * left.size(), std::max(sources.size(), left.size()));
  const auto count = std::ssize(left);
  layer squares{Eigen::MatrixXd::Zero(2 * count, std::ssize(sources)), Eigen::VectorXd::Zero(2 * count),
                square_activation{}};
  layer products{Eigen::MatrixXd::Zero(count, 2 * count), Eigen::VectorXd::Zero(count)};
  const auto column = [&](std::size_t value) { return std::ranges::lower_bound(sources, value) - sources.begin(); };
  for (Eigen::Index row = 0; row < count; ++row) {
    const auto i = static_cast<std::size_t>(row);
    squares.weights.block<2, 1>(2 * row, column(left[i])) += Eigen::Vector2d{1, 1};
    squares.weights.block<2, 1>(2 * row, column(right[i])) += Eigen::Vector2d{1, -1};
    products.weights.block<1, 2>(row, 2 * row) << 0.25, -0.25;
    products.factors.push_back({left[i], right[i]});
  }
  const network::value_list both = net.add(sources, std::move(squares));
  return net.add(both, std::move(products));
}

[[nodiscard]] inline bool has_products(const network& net) noexcept {
  return std::ranges::any_of(net.layers(), [](const layer& next) { return !next.factors.empty(); });
}

}  // namespace rlverif::detail
