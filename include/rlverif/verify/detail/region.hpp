#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <rlverif/bounds/detail/reducer.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// What a bounded region hands down to its two halves.
struct inheritance {
  reduced_net net;
  std::vector<std::uint32_t> clauses;  ///< Those of the query that may still hold.
  std::vector<std::uint32_t> targets;  ///< The positions of those that they need.
};

/// A part of a query's box that waits to be bounded.
struct region {
  std::shared_ptr<const inheritance> parent;
  std::vector<interval> inputs;
  std::optional<neuron_cut> cut{};
  double priority = 0;  ///< The least goes first.
  std::size_t depth = 0;

  [[nodiscard]] std::size_t bytes() const noexcept {
    return sizeof(*this) + parent->net.bytes() + inputs.size() * sizeof(interval) +
           (parent->clauses.size() + parent->targets.size()) * sizeof(std::uint32_t);
  }
};

/// Shrinks a box to where a plane of a `reducer` or a `dual_ascent` is at most zero. Returns false if that is nowhere.
[[nodiscard]] inline bool clip_box(std::span<interval> inputs, const double* factors, double constant) noexcept {
  double least = constant;
  for (std::size_t k = 0; k < inputs.size(); ++k)
    least += factors[k] * (factors[k] > 0 ? inputs[k].lower : inputs[k].upper);
  if (!std::isfinite(least)) return true;
  if (least > 0) return false;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!(std::abs(factors[k]) * inputs[k].width() > -least)) continue;
    const double reach = -least / std::abs(factors[k]) * (1 + 0x1p-50);
    if (factors[k] > 0) {
      inputs[k].upper = std::min(inputs[k].upper, next_up(inputs[k].lower + reach));
    } else {
      inputs[k].lower = std::max(inputs[k].lower, next_down(inputs[k].upper - reach));
    }
  }
  return true;
}

}  // namespace rlverif::detail
