#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/risk/detail/hull_view.hpp>
#include <span>
#include <string_view>

namespace rlverif {

/// The look-up of a `risk_model` over constant arrays, with the same answers. `rlverif export` writes one.
/// It neither allocates nor throws.
struct risk_table {
  static constexpr guarantee rests_on = guarantee::learned_model;

  std::span<const std::string_view> features;
  std::optional<double> alarm_threshold;
  std::size_t longest_episode = 0;

  // The trees, one after another. Each level asks whether an input is above a threshold, and the step is the last
  // input. Answer k is bit k of a leaf's number.
  std::span<const std::uint8_t> depths;
  std::span<const std::uint16_t> inputs;
  std::span<const double> thresholds;
  std::span<const std::int16_t> leaves;

  std::span<const std::int32_t> edges;         ///< Between the bands of the leaves' sum.
  std::span<const std::uint64_t> first_steps;  ///< Of each phase.
  std::span<const double> risks;               ///< For each phase, of each band.

  // Where the recorded states lie: each feature's range and scale, and some of the states.
  std::span<const double> lower, upper, scale, anchors;
  double radius = 0;

  /// The probability of failing from `x` after `step` steps. It is 1 for a point that has a NaN or the wrong size.
  template <class Point>
  [[nodiscard]] double risk(const Point& x, std::size_t step) const noexcept {
    if (!detail::is_state(x, features.size())) return 1;
    std::int32_t score = 0;
    for (std::size_t question = 0, first_leaf = 0; const std::uint8_t depth : depths) {
      std::size_t leaf = 0;
      for (std::size_t level = 0; level < depth; ++level, ++question) {
        const std::uint32_t input = inputs[question];
        const double value = input < features.size() ? static_cast<double>(x[input]) : static_cast<double>(step);
        leaf |= static_cast<std::size_t>(value > thresholds[question]) << level;
      }
      score += leaves[first_leaf + leaf];
      first_leaf += std::size_t{1} << depth;
    }
    const auto band = static_cast<std::size_t>(std::ranges::lower_bound(edges, score) - edges.begin());
    const auto phase = static_cast<std::size_t>(std::ranges::upper_bound(first_steps, step) - first_steps.begin()) - 1;
    return risks[phase * (edges.size() + 1) + band];
  }

  /// Whether no recorded state was like this one, or no recorded episode lasted so long. Its risk is then a guess.
  template <class Point>
  [[nodiscard]] bool far_from_data(const Point& x, std::size_t step) const noexcept {
    return !detail::is_state(x, features.size()) || step > longest_episode ||
           !detail::hull_view{lower, upper, scale, anchors, radius}.contains(x);
  }
};

}  // namespace rlverif
