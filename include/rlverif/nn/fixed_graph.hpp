#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/nn/detail/mlp_parts.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <span>

namespace rlverif {
namespace detail {

/// Applies a matrix to each patch of values, as `shared_sums` does, and adds a bias to each neuron if there are any.
template <class Scalar, std::size_t Depth, std::size_t Maps>
void run_on_patches(const dense_weights<Scalar, Depth, Maps>& kernels, std::span<const value_id> patches,
                    std::size_t plane, const layer_pass<Scalar>& pass) noexcept {
  std::array<Scalar, Depth> patch{};
  std::array<Scalar, padded<Scalar>(Maps)> sums{};
  for (std::size_t position = 0; position < patches.size() / Depth; ++position) {
    for (std::size_t k = 0; const value_id value : patches.subspan(position * Depth, Depth))
      patch[k++] = value == no_value ? 0 : pass.values[value];
    dense_points(view_of(kernels), patch.data(), sums.data(), 1);
    for (std::size_t map = 0; map < Maps; ++map) {
      const std::size_t row = (position / plane * Maps + map) * plane + position % plane;
      pass.sums[row] = sums[map] + (pass.bias != nullptr ? pass.bias[row] : 0);
    }
  }
}

}  // namespace detail

/// A network that is no chain of dense layers, as `rlverif export` writes it: one with skip connections, normalisation,
/// attention or several choices. Running it neither allocates nor throws, and threads may share it. It has no bounds of
/// its own; a proof about the file that it came from covers it.
///
/// `Steps` has the `scalar`, the `inputs`, the `room` that the values take, the places of the `outputs` among those,
/// the number of scores in each of the `choices`, and `run(values)`.
template <class Steps>
struct fixed_graph {
  using scalar = typename Steps::scalar;
  static constexpr int input_dim = Steps::inputs;
  static constexpr int output_dim = static_cast<int>(Steps::outputs.size());
  static constexpr std::size_t choices = Steps::choices.size();
  using input_type = vec<input_dim, scalar>;
  using output_type = vec<output_dim, scalar>;

  tie_rule ties = tie_rule::first;

  template <class Point>
  [[nodiscard]] output_type operator()(const Eigen::MatrixBase<Point>& x) const noexcept {
    alignas(64) std::array<scalar, Steps::room> values{};
    Eigen::Map<input_type>{values.data()} = x.template cast<scalar>();
    Steps::run(values.data());
    output_type outputs;
    std::ranges::transform(Steps::outputs, outputs.begin(), [&](detail::value_id at) { return values[at]; });
    return outputs;
  }

  /// The index of the best output.
  template <class Point>
  [[nodiscard]] std::size_t act(const Eigen::MatrixBase<Point>& x) const noexcept {
    static_assert(choices == 1, "this policy makes several choices at once; call choose(x), which lists them");
    return best_action((*this)(x), ties);
  }

  /// For each choice, the index of the best of its own scores.
  template <class Point>
  [[nodiscard]] std::array<std::size_t, choices> choose(const Eigen::MatrixBase<Point>& x) const noexcept {
    const output_type scores = (*this)(x);
    std::array<std::size_t, choices> chosen{};
    Eigen::Index first = 0;
    for (std::size_t i = 0; i < choices; ++i) {
      const auto count = static_cast<Eigen::Index>(Steps::choices[i]);
      chosen[i] = best_action(scores.segment(first, count), ties);
      first += count;
    }
    return chosen;
  }
};

}  // namespace rlverif
