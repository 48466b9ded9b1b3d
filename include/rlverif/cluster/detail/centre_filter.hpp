#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/cluster/detail/lanes.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace rlverif::detail {

/// Finds, for all the boxes of a group at once, the centres that may be nearest to some point inside.
///
/// This is the filter of Kanungo et al. (2002). A box's favourite is the centre nearest its middle. On each axis the
/// difference between another centre's distance and the favourite's is monotone, so its minimum over the box lies at
/// a corner. Where that minimum is positive, the other centre wins no point of the box.
template <class Tree>
class centre_filter {
  using scalar = typename Tree::scalar;
  using group = typename Tree::group;
  using word = std::conditional_t<sizeof(scalar) == 4, std::uint32_t, std::uint64_t>;
  static constexpr std::size_t fan = Tree::fan;
  static constexpr std::size_t word_bits = 8 * sizeof(word);

 public:
  /// Filters `candidates`, indices into the packed `centres`, which must stay alive until the last `survivors`.
  void run(const Tree& tree, std::size_t level, std::size_t index, const scalar* centres,
           std::span<const std::uint32_t> candidates) {
    candidates_ = candidates;
    kept_.resize((candidates.size() + word_bits - 1) / word_bits * fan);
    survivors_.resize(candidates.size());
    scratch_.resize(tree.dimension() * 2 * fan);
    if (candidates.size() == 1) {
      std::ranges::fill(kept_, std::bit_cast<scalar>(word{1}));
      return;
    }

    const std::size_t dimension = tree.dimension();
    const scalar* sides = tree.sides(level, index, 0);
    const group margin = measure_favourites(dimension, sides, centres, favourites(dimension, sides, centres));
    const scalar* favourite = scratch_.data();
    for (std::size_t first = 0; first < candidates.size(); first += word_bits) {
      group kept = group::all(0);
      for (std::size_t i = first; i < std::min(first + word_bits, candidates.size()); ++i) {
        const scalar* centre = centres + candidates[i] * dimension;
        group excess = group::all(0);
        for (std::size_t axis = 0; axis < dimension; ++axis) {
          const group x = group::all(centre[axis]);
          const auto at_side = [&](std::size_t at) {
            return group::load(favourite + at).template plus_power<Tree::power>(group::load(sides + at) - x);
          };
          excess = excess + min(at_side(axis * 2 * fan), at_side(axis * 2 * fan + fan));
        }
        kept =
            kept | where_less(margin, excess, group::all(0), group::all(std::bit_cast<scalar>(word{1} << (i - first))));
      }
      kept.store(&kept_[first / word_bits * fan]);
    }
  }

  /// The candidates that remain for one box, in their given order. Valid until the next call.
  [[nodiscard]] std::span<const std::uint32_t> survivors(std::size_t lane) noexcept {
    std::size_t count = 0;
    for (std::size_t first = 0; first < candidates_.size(); first += word_bits) {
      for (auto bits = std::bit_cast<word>(kept_[first / word_bits * fan + lane]); bits != 0; bits &= bits - 1) {
        survivors_[count++] = candidates_[first + static_cast<std::size_t>(std::countr_zero(bits))];
      }
    }
    return {survivors_.data(), count};
  }

 private:
  [[nodiscard]] std::array<scalar, fan> favourites(std::size_t dimension, const scalar* sides,
                                                   const scalar* centres) noexcept {
    scalar* middles = scratch_.data();
    for (std::size_t axis = 0; axis < dimension; ++axis) {
      const scalar* side = sides + axis * 2 * fan;
      ((group::load(side) + group::load(side + fan)) * group::all(0.5)).store(middles + axis * fan);
    }
    group least = group::all(std::numeric_limits<scalar>::max());
    group best = group::all(static_cast<scalar>(candidates_[0]));
    for (const std::uint32_t candidate : candidates_) {
      group distance = group::all(0);
      for (std::size_t axis = 0; axis < dimension; ++axis) {
        distance = distance.template plus_power<Tree::power>(group::load(middles + axis * fan) -
                                                             group::all(centres[candidate * dimension + axis]));
      }
      best = where_less(distance, least, group::all(static_cast<scalar>(candidate)), best);
      least = min(distance, least);
    }
    return best.values();
  }

  /// Leaves in `scratch_` minus the favourite's distance to each side, and returns a margin that covers the rounding
  /// of the comparison. The margin also keeps the favourite itself.
  [[nodiscard]] group measure_favourites(std::size_t dimension, const scalar* sides, const scalar* centres,
                                         const std::array<scalar, fan>& favourite) noexcept {
    for (std::size_t lane = 0; lane < fan; ++lane) {
      const scalar* centre = centres + static_cast<std::uint32_t>(favourite[lane]) * dimension;
      for (std::size_t axis = 0; axis < dimension; ++axis) scratch_[axis * 2 * fan + lane] = centre[axis];
    }
    const group zero = group::all(0);
    group furthest = zero;
    for (std::size_t at = 0; at < dimension * 2 * fan; at += 2 * fan) {
      const group x = group::load(&scratch_[at]);
      const group to_lower = zero.template plus_power<Tree::power>(group::load(sides + at) - x);
      const group to_upper = zero.template plus_power<Tree::power>(group::load(sides + at + fan) - x);
      (zero - to_lower).store(&scratch_[at]);
      (zero - to_upper).store(&scratch_[at + fan]);
      furthest = furthest + max(to_lower, to_upper);
    }
    using limits = std::numeric_limits<scalar>;
    return furthest * group::all(static_cast<scalar>(dimension + 8) * limits::epsilon()) + group::all(limits::min());
  }

  std::span<const std::uint32_t> candidates_;
  aligned_vector<scalar> scratch_;
  aligned_vector<scalar> kept_;  // [word][box]: a bit for each candidate, held in the bits of a scalar.
  std::vector<std::uint32_t> survivors_;
};

}  // namespace rlverif::detail
