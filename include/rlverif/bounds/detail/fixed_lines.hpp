#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <type_traits>

namespace rlverif::detail {

/// A line below and a line above each of `Size` values, for `fixed_crown`. The offsets include the slack for `error`.
template <class Scalar, std::size_t Size>
class fixed_lines {
  using scalars = pack<Scalar>;

 public:
  /// Flat lines at the ends of the ranges.
  void hold(box_lanes<Scalar> ranges, Scalar error) noexcept {
    for (std::size_t i = 0; i < Size; ++i) {
      below_offset_[i] = ranges.lower[i] - std::abs(ranges.lower[i]) * error;
      above_offset_[i] = ranges.upper[i] + std::abs(ranges.upper[i]) * error;
    }
  }

  /// The triangle of `relu::relax`, a pack at a time. Lines of slope 0 or 1 through the origin round nothing.
  void relax(relu /*function*/, box_lanes<Scalar> sums, Scalar error) noexcept {
    const scalars zero(Scalar{0});
    const scalars one(Scalar{1});
    for (std::size_t i = 0; i < Size; i += scalars::size) {
      const scalars depth = simd::max(-load(sums.lower + i), zero);
      const scalars height = simd::max(load(sums.upper + i), zero);
      const scalars width = height + depth;
      const scalars slope = height / simd::select(width > zero, width, one);
      const scalars offset = slope * depth + (width * (3 * error) + underflow_floor<Scalar>);
      slope.store_unaligned(&above_slope_[i]);
      simd::select(simd::min(depth, height) > zero, offset, zero).store_unaligned(&above_offset_[i]);
      simd::select(height > depth, one, zero).store_unaligned(&below_slope_[i]);
    }
  }

  template <activation_function F>
  void relax(const F& function, box_lanes<Scalar> sums, Scalar error) noexcept {
    using limits = std::numeric_limits<Scalar>;
    for (std::size_t i = 0; i < Size; ++i) {
      const interval sum{sums.lower[i], sums.upper[i]};
      const relaxation lines = function.relax(sum);
      const double executed = std::is_same_v<Scalar, float> ? function.execution_error(sum) : 0;
      const double common = executed + error * (executed + function.range(sum).magnitude()) + underflow_floor<Scalar>;
      const auto store = [&](linear_bound bound, double side, Scalar& slope, Scalar& offset) {
        const double steep = std::abs(bound.slope) * error + limits::min();
        const double moved = side * bound.offset + common + error * std::abs(bound.offset) + steep * sum.magnitude();
        const bool fits = std::abs(bound.slope) < limits::max() && std::abs(moved) < limits::max();
        slope = fits ? static_cast<Scalar>(bound.slope) : 0;
        offset = static_cast<Scalar>(side * (fits ? moved : infinity));
      };
      store(lines.below[0], -1, below_slope_[i], below_offset_[i]);
      store(lines.above[0], 1, above_slope_[i], above_offset_[i]);
    }
  }

  /// Replaces each listed value by the line that raises the weighted sum, and returns the weighted offsets.
  template <class List>
  [[nodiscard]] scalars substitute(Scalar* weights, const List& listed) const noexcept {
    scalars total(Scalar{0});
    for (std::size_t j = 0; j < listed.count; ++j, weights += scalars::size) {
      const std::size_t i = listed.at[j];
      const scalars weight = load(weights);
      const auto rising = weight > scalars(Scalar{0});
      total += weight * simd::select(rising, scalars(above_offset_[i]), scalars(below_offset_[i]));
      (weight * simd::select(rising, scalars(above_slope_[i]), scalars(below_slope_[i]))).store_unaligned(weights);
    }
    return total;
  }

  /// The same for one sum, whose weights are padded with zeros.
  [[nodiscard]] Scalar substitute(Scalar* weights) const noexcept {
    scalars total(Scalar{0});
    for (std::size_t i = 0; i < Size; i += scalars::size) {
      const scalars weight = load(weights + i);
      const auto rising = weight > scalars(Scalar{0});
      total += weight * simd::select(rising, load(&above_offset_[i]), load(&below_offset_[i]));
      (weight * simd::select(rising, load(&above_slope_[i]), load(&below_slope_[i]))).store_unaligned(weights + i);
    }
    return total_of(total);
  }

 private:
  alignas(scalars) std::array<Scalar, padded<Scalar>(Size)> below_slope_{}, below_offset_{}, above_slope_{},
      above_offset_{};
};

}  // namespace rlverif::detail
