#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/sets/box.hpp>
#include <utility>

namespace rlverif::reach::detail {

/// The halves of a box, across the side with the most weight that can be halved.
[[nodiscard]] inline std::optional<std::pair<box<>, box<>>> halves(const box<>& whole, const vec<dynamic>& weights) {
  std::optional<Eigen::Index> best;
  for (Eigen::Index i = 0; i < weights.size(); ++i) {
    const interval side = whole[static_cast<std::size_t>(i)];
    if (side.lower < side.middle() && side.middle() < side.upper && (!best || weights[i] > weights[*best])) best = i;
  }
  if (!best) return std::nullopt;
  std::pair parts{whole, whole};
  parts.first.upper[*best] = parts.second.lower[*best] = whole[static_cast<std::size_t>(*best)].middle();
  return parts;
}

/// Each side's width as a share of the same side of `all`, scaled so that the largest is 1.
[[nodiscard]] inline vec<dynamic> relative_widths(const box<>& part, const box<>& all) {
  const vec<dynamic> shares = (part.upper - part.lower).array() / ((all.upper - all.lower).array() + 0x1p-500);
  return shares / (shares.maxCoeff() + 0x1p-500);
}

}  // namespace rlverif::reach::detail
