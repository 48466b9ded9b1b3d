#pragma once

#include <cstddef>
#include <cstdint>
#include <rlverif/regions/region_set.hpp>
#include <span>

namespace rlverif {

/// A `region_set` over constant arrays, with the same answers. `rlverif export` writes one.
/// It neither allocates nor throws.
struct region_table {
  region_claim claim = region_claim::inner;
  std::size_t dimension = 0;
  std::span<const std::uint32_t> rows;  ///< How many inequalities each region has.
  std::span<const double> numbers;      ///< For each region: `lower`, `upper`, `a` row by row, and `b`.
  double purity = 1;
  double confidence = 1;
  bool scaled = false;

  [[nodiscard]] constexpr guarantee rests_on() const noexcept {
    return claim == region_claim::sampled ? guarantee::statistical : guarantee::proved;
  }

  template <class Point>
  [[nodiscard]] bool contains(const Eigen::MatrixBase<Point>& x) const noexcept {
    return is_whole() && any([&](const detail::polytope_view& region) { return region.contains(x); });
  }

  /// False only if no region holds a point of the box, which is then proved.
  template <int Dim>
  [[nodiscard]] bool may_meet(const box<Dim>& points) const noexcept {
    return !is_whole() || detail::is_misfit(points, dimension) ||
           any([&](const detail::polytope_view& region) { return region.may_meet(points); });
  }

 private:
  /// Whether `numbers` has the length that `rows` calls for. If not, the table proves nothing either way.
  [[nodiscard]] constexpr bool is_whole() const noexcept {
    std::size_t inequalities = 0;
    for (const std::uint32_t count : rows) inequalities += count;
    return numbers.size() == 2 * dimension * rows.size() + (dimension + 1) * inequalities;
  }

  template <class Test>
  [[nodiscard]] bool any(const Test& test) const noexcept {
    const auto size = static_cast<Eigen::Index>(dimension);
    for (const double* at = numbers.data(); const std::uint32_t listed : rows) {
      const auto count = static_cast<Eigen::Index>(listed);
      if (test({at, at + size, at + 2 * size, at + (2 + count) * size, size, count})) return true;
      at += (2 + count) * size + count;
    }
    return false;
  }
};

}  // namespace rlverif
