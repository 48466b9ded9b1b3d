#pragma once

#include <cstddef>
#include <rlverif/data/rollouts.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#if __has_include(<xtensor/core/xexpression.hpp>)
#include <xtensor/core/xexpression.hpp>
#else
#include <xtensor/xexpression.hpp>
#endif

namespace rlverif {

/// How much of a padded batch one episode fills, and how it ended.
struct batch_episode {
  std::size_t size = 0;
  rlverif::ending ending = rlverif::ending::truncated;
};

/// Rollouts from an episode x time x feature tensor, as vectorised simulators produce. Padding is never read.
/// States are labelled "running", and an episode's last one "terminated" or "truncated".
template <int Dim = dynamic, class Tensor>
[[nodiscard]] rollouts<Dim> rollouts_from_batch(const xt::xexpression<Tensor>& batch,
                                                std::span<const batch_episode> episodes,
                                                std::vector<std::string> feature_names) {
  const Tensor& values = batch.derived_cast();
  if (values.dimension() != 3 || values.shape()[0] != episodes.size() || values.shape()[2] != feature_names.size()) {
    throw input_error{"a batch must have the shape " + std::to_string(episodes.size()) + " episodes x time x " +
                      std::to_string(feature_names.size()) + " features"};
  }
  rollouts<Dim> data{std::move(feature_names)};
  vec<Dim> state = vec<Dim>::Zero(data.dimension());
  for (std::size_t index = 0; index < episodes.size(); ++index) {
    const auto [states, end] = episodes[index];
    if (states > values.shape()[1]) {
      throw input_error{"episode " + std::to_string(index) + " has " + std::to_string(states) +
                        " states, but the batch has room for " + std::to_string(values.shape()[1])};
    }
    for (std::size_t step = 0; step < states; ++step) {
      for (Eigen::Index axis = 0; axis < state.size(); ++axis)
        state[axis] = static_cast<double>(values(index, step, axis));
      data.add_state(state, step + 1 < states ? running_label : detail::ending_label(end));
    }
    data.end_episode(end);
  }
  return data;
}

}  // namespace rlverif
