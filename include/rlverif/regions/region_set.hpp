#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/sets/box.hpp>
#include <vector>

namespace rlverif {

/// The points x of a box with a x <= b.
struct polytope {
  box<> bounds;
  Eigen::Matrix<double, dynamic, dynamic, Eigen::RowMajor> a{};
  vec<dynamic> b{};

  /// Neither allocates nor throws. A point of another size, or with a NaN, is not contained.
  template <class Point>
  [[nodiscard]] bool contains(const Eigen::MatrixBase<Point>& x) const noexcept {
    if (x.size() != bounds.lower.size()) return false;
    for (Eigen::Index k = 0; k < x.size(); ++k) {
      if (!(bounds.lower[k] <= x(k) && x(k) <= bounds.upper[k])) return false;
    }
    for (Eigen::Index row = 0; row < b.size(); ++row) {
      double sum = 0;
      for (Eigen::Index k = 0; k < x.size(); ++k) sum += a(row, k) * static_cast<double>(x(k));
      if (!(sum <= b[row])) return false;
    }
    return true;
  }
};

/// How a set of regions stands to the preimage: the inputs that meet a property's condition.
enum class region_claim : std::uint8_t {
  inner,    ///< Proved: each of their points is in the preimage.
  outer,    ///< Proved: each point of the preimage is in one of them.
  sampled,  ///< With the `confidence`, at least the share `purity` of every one of them is in the preimage.
};

/// A union of polytopes, which may overlap.
struct region_set {
  region_claim claim = region_claim::inner;
  std::size_t dimension = 0;
  std::vector<polytope> regions{};
  double purity = 1;
  double confidence = 1;

  [[nodiscard]] guarantee rests_on() const noexcept {
    return claim == region_claim::sampled ? guarantee::statistical : guarantee::proved;
  }

  /// Neither allocates nor throws. The proved claims allow for its rounding. It looks at each region in turn.
  template <class Point>
  [[nodiscard]] bool contains(const Eigen::MatrixBase<Point>& x) const noexcept {
    return std::ranges::any_of(regions, [&](const polytope& region) { return region.contains(x); });
  }
};

}  // namespace rlverif
