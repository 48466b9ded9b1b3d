#pragma once

#include <concepts>
#include <rlverif/bounds/outputs_of.hpp>

namespace rlverif::detail {

/// The index of the best score. Forms follow each one that it can be, and other scalars need not branch.
template <int Count, class S>
[[nodiscard]] S best_index(const vec<Count, S>& scores, tie_rule ties) {
  if constexpr (std::same_as<S, affine>) {
    return static_cast<double>(best_action(scores, ties));
  } else {
    S index{0.0};
    S best = scores[0];
    for (Eigen::Index i = 1; i < scores.size(); ++i) {
      const S own{static_cast<double>(i)};
      index = ties == tie_rule::last ? if_positive(best - scores[i], index, own)
                                     : if_positive(scores[i] - best, own, index);
      best = max(best, scores[i]);
    }
    return index;
  }
}

}  // namespace rlverif::detail
