#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::limits {
/// Up to here, the error allowed for the float32 softplus of each round covers that of an ordinary softmax's sum.
inline constexpr std::size_t softmax_size = 128;
}  // namespace rlverif::limits

namespace rlverif::detail {

/// Adds log(sum of exp(scores)), in rounds that halve the list, and returns its value.
inline std::size_t add_log_sum_exp(network& net, std::span<const std::size_t> scores) {
  if (scores.empty() || scores.size() > limits::softmax_size) {
    throw_input_error("a softmax may have from 1 to " + std::to_string(limits::softmax_size) + " scores, but has " +
                      std::to_string(scores.size()));
  }
  network::value_list left{scores.begin(), scores.end()};
  // The second of a pair is the base, and must not be a score that a mask has pushed far down.
  std::vector<double> biases(net.input_size());
  for (const layer& next : net.layers()) biases.insert(biases.end(), next.bias.begin(), next.bias.end());
  std::ranges::sort(left, {}, [&](std::size_t value) { return std::pair{biases[value], value}; });
  while (left.size() > 1) {
    const std::size_t half = left.size() / 2;
    const auto pairs = static_cast<Eigen::Index>(half);
    const auto unit = Eigen::MatrixXd::Identity(pairs, pairs);
    layer both{Eigen::MatrixXd{pairs, 2 * pairs}, Eigen::VectorXd::Zero(pairs), softplus{}};
    both.weights << unit, -unit;
    const std::span paired = std::span{left}.first(2 * half);
    const network::value_list excess = net.add(paired, both);
    std::ranges::copy(excess, left.begin());
    both.weights << unit, unit;
    both.function = identity{};
    if (left.size() == 2) both.scores.assign(scores.begin(), scores.end());
    network::value_list joined = net.add(paired, std::move(both));
    if (left.size() % 2 == 1) joined.push_back(left.back());
    left = std::move(joined);
  }
  return left.front();
}

/// Adds the softmax of the scores, or with `logarithm` the log-softmax, and returns its values.
inline network::value_list add_softmax(network& net, network::value_list scores, bool logarithm = false) {
  const auto count = static_cast<Eigen::Index>(scores.size());
  layer shifted{.weights{count, count + 1}, .bias = Eigen::VectorXd::Zero(count), .known{-infinity, 0}};
  if (count > 1) shifted.scores = scores;
  scores.push_back(add_log_sum_exp(net, scores));
  shifted.weights << Eigen::MatrixXd::Identity(count, count), -Eigen::VectorXd::Ones(count);
  if (!logarithm) shifted.function = exponential_activation{};
  return net.add(scores, std::move(shifted));
}

}  // namespace rlverif::detail
