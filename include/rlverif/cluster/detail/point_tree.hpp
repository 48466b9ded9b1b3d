#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/cluster/detail/lanes.hpp>
#include <rlverif/cluster/metric.hpp>
#include <rlverif/core/executor.hpp>
#include <rlverif/core/point_view.hpp>
#include <rlverif/core/random.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Points sorted into a wide k-d tree, laid out so that one centre meets many points or many boxes in SIMD lanes.
///
/// The tree is implicit. Node i of level 0 is a leaf: the `leaf_size` points from position i * leaf_size. Node i of
/// level h + 1 has as children the `fan` nodes of level h from i * fan, which form "group i" of level h. The top level
/// is a single group. Lanes past the end repeat the last point or box.
///
/// Coordinates are stored as `Scalar` offsets from the median, scaled by the metric and by a power of two that keeps
/// distances far from overflow and underflow. Single precision then serves data at any distance from the origin.
template <int Dim, class Scalar, int Power>
class point_tree {
 public:
  static constexpr std::size_t leaf_size = 32;
  static constexpr std::size_t fan = 16;
  /// A leaf is handled in tiles of at most four registers, which leaves room for the running minima.
  static constexpr std::size_t tile_size = std::min(leaf_size, 4 * xsimd::batch<Scalar>::size);
  static constexpr int power = Power;
  using scalar = Scalar;
  using tile = lanes<Scalar, tile_size>;
  using group = lanes<Scalar, fan>;

  template <class Metric, class Executor>
  point_tree(const point_view<Dim>& points, const Metric& measure, Executor& workers)
      : points_{points}, origin_{median(points, 1 + points.size() / 1024)}, scale_{origin_}, order_(points.size()) {
    nodes_.push_back((size() + leaf_size - 1) / leaf_size);
    while (nodes_.back() > fan) nodes_.push_back((nodes_.back() + fan - 1) / fan);
    std::vector<keyed_point> scratch;
    side_by_side(size(), workers, [&](std::size_t side) {
      if (side == 0) return choose_scale(measure);
      std::iota(order_.begin(), order_.end(), 0U);
      coordinates_.resize(nodes_[0] * leaf_size * dimension());
      scratch.resize(size());
    });
    sort(0, size(), scratch, workers);
    scratch = std::vector<keyed_point>{};
    build_boxes();
  }

  [[nodiscard]] const point_view<Dim>& points() const noexcept { return points_; }
  [[nodiscard]] std::size_t size() const noexcept { return points_.size(); }
  [[nodiscard]] std::size_t dimension() const noexcept { return static_cast<std::size_t>(points_.dimension()); }
  [[nodiscard]] std::size_t top() const noexcept { return nodes_.size() - 1; }
  [[nodiscard]] std::size_t nodes(std::size_t level) const noexcept { return nodes_[level]; }
  [[nodiscard]] std::size_t group_size(std::size_t level, std::size_t index) const noexcept {
    return std::min(fan, nodes_[level] - index * fan);
  }

  /// The index, among the given points, of the one stored at `position`.
  [[nodiscard]] std::uint32_t point_at(std::size_t position) const noexcept { return order_[position]; }

  [[nodiscard]] Scalar coordinate(std::size_t position, std::size_t axis) const noexcept {
    return coordinates_[offset(position) + axis * leaf_size];
  }

  /// The sides of the boxes of one group on one axis: `fan` lower ends, then `fan` upper ends.
  [[nodiscard]] const Scalar* sides(std::size_t level, std::size_t index, std::size_t axis) const noexcept {
    return &boxes_[level][(index * dimension() + axis) * 2 * fan];
  }

  /// Stored distances from `centre` to the tile that starts at `position`.
  [[nodiscard, gnu::always_inline]] tile distances(std::size_t position, const Scalar* centre) const noexcept {
    const Scalar* values = &coordinates_[offset(position)];
    tile sum = tile::all(0);
    for (std::size_t axis = 0; axis < dimension(); ++axis) {
      sum = sum.template plus_power<Power>(tile::load(values + axis * leaf_size) - tile::all(centre[axis]));
    }
    return sum;
  }

  /// Converts a point to stored coordinates.
  void pack(const vec_view<Dim>& x, Scalar* to, std::size_t stride = 1) const noexcept {
    for (Eigen::Index axis = 0; axis < x.size(); ++axis, to += stride) {
      *to = static_cast<Scalar>((x[axis] - origin_[axis]) * scale_[axis]);
    }
  }

  /// Converts a stored coordinate back.
  [[nodiscard]] double unpack(double stored, Eigen::Index axis) const noexcept {
    return scale_[axis] > 0 ? origin_[axis] + stored / scale_[axis] : origin_[axis];
  }

  /// Converts a stored distance to the metric's.
  [[nodiscard]] double unpack_distance(double stored) const noexcept { return std::ldexp(stored, -Power * exponent_); }

 private:
  struct keyed_point {
    float key;
    std::uint32_t point;
  };

  /// Calls `work(0)` and `work(1)`, on two threads if so many points are worth it.
  template <class Executor, class Work>
  static void side_by_side(std::size_t count, Executor& workers, const Work& work) {
    count > 8192 ? workers.for_each(2, work) : serial_executor{}.for_each(2, work);
  }

  [[nodiscard]] std::size_t offset(std::size_t position) const noexcept {
    return position / leaf_size * leaf_size * dimension() + position % leaf_size;
  }

  template <class Metric>
  void choose_scale(const Metric& measure) {
    for (Eigen::Index axis = 0; axis < scale_.size(); ++axis) scale_[axis] = measure.axis_scale(axis);
    vec<Dim> extent = vec<Dim>::Zero(scale_.size());
    for (std::size_t i = 0; i < size(); ++i) extent = extent.cwiseMax((points_[i] - origin_).cwiseAbs());
    scale_ = (extent.array() > 0).select(scale_, 0.0);
    const double widest = extent.cwiseProduct(scale_).maxCoeff();
    // With the widest offset near 2^48, squares use the top of a float's range and small differences keep the rest.
    exponent_ = widest > 0 ? std::min(48 - std::ilogb(widest), 400) : 0;
    scale_ *= std::ldexp(1.0, exponent_);
  }

  /// Halves the range along its widest axis, at a boundary between nodes of the highest level possible.
  template <class Executor>
  void sort(std::size_t first, std::size_t last, std::span<keyed_point> scratch, Executor& workers) {
    const std::size_t count = last - first;
    if (count <= leaf_size) {
      for (std::size_t i = first; i < first + leaf_size; ++i) {
        pack(points_[order_[std::min(i, last - 1)]], &coordinates_[offset(i)], leaf_size);
      }
      return;
    }
    std::size_t span = leaf_size;
    while (span * fan < count) span *= fan;
    const std::size_t left = (count + span - 1) / span / 2 * span;

    const Eigen::Index axis = widest_axis(first, count);
    const auto keyed = scratch.subspan(first, count);
    side_by_side(count, workers, [&](std::size_t side) {
      for (std::size_t i = side * count / 2; i < (side + 1) * count / 2; ++i) {
        const std::uint32_t point = order_[first + i];
        keyed[i] = {static_cast<float>((points_[point][axis] - origin_[axis]) * scale_[axis]), point};
      }
    });
    split_at(keyed, left);
    for (std::size_t i = 0; i < count; ++i) order_[first + i] = keyed[i].point;

    side_by_side(count, workers, [&](std::size_t side) {
      side == 0 ? sort(first, first + left, scratch, workers) : sort(first + left, last, scratch, workers);
    });
  }

  /// As std::nth_element, but with no branch on the keys, which a processor cannot predict.
  static void split_at(std::span<keyed_point> points, std::size_t rank) noexcept {
    const auto move_to_front = [&](const auto& chosen) {
      std::size_t count = 0;
      for (keyed_point& point : points) {
        const keyed_point held = std::exchange(point, points[count]);
        points[count] = held;
        count += chosen(held.key) ? 1U : 0U;
      }
      return count;
    };
    random_stream random{points.size()};
    while (rank > 0 && rank < points.size()) {
      const auto draw = [&] { return points[(random() >> 32U) * points.size() >> 32U].key; };
      const std::array<float, 3> keys{draw(), draw(), draw()};
      const float pivot = std::clamp(keys[0], std::min(keys[1], keys[2]), std::max(keys[1], keys[2]));
      std::size_t done = move_to_front([&](float key) { return key < pivot; });
      if (rank <= done) {
        points = points.first(done);
        continue;
      }
      if (done == 0) done = move_to_front([&](float key) { return key == pivot; });
      points = points.subspan(done);
      rank -= std::min(rank, done);
    }
  }

  /// The axis of greatest variance in a sample of the range.
  [[nodiscard]] Eigen::Index widest_axis(std::size_t first, std::size_t count) const {
    const std::size_t samples = std::min<std::size_t>(count / 2, 128);
    const std::size_t stride = count / samples;
    Eigen::Array<double, Dim, 1> sum = vec<Dim>::Zero(scale_.size());
    Eigen::Array<double, Dim, 1> squares = sum;
    const vec_view<Dim> base = points_[order_[first]];
    for (std::size_t i = 1; i < samples; ++i) {
      const vec_view<Dim> x = points_[order_[first + i * stride]];
      sum += (x - base).array() * scale_.array();
      squares += ((x - base).array() * scale_.array()).square();
    }
    Eigen::Index axis = 0;
    (squares - sum.square() / static_cast<double>(samples)).maxCoeff(&axis);
    return axis;
  }

  void build_boxes() {
    for (std::size_t level = 0; level <= top(); ++level) {
      const std::size_t groups = (nodes_[level] + fan - 1) / fan;
      boxes_.emplace_back(groups * dimension() * 2 * fan);
      for (std::size_t lane = 0; lane < groups * fan; ++lane) {
        const std::size_t node = std::min(lane, nodes_[level] - 1);
        for (std::size_t axis = 0; axis < dimension(); ++axis) {
          using block = lanes<Scalar, leaf_size>;
          static_assert(leaf_size == 2 * fan, "a leaf and the sides of a group are both read as one block");
          const block inside = block::load(level == 0 ? &coordinates_[(node * dimension() + axis) * leaf_size]
                                                      : sides(level - 1, node, axis));
          Scalar* side = &boxes_[level][(lane / fan * dimension() + axis) * 2 * fan + lane % fan];
          side[0] = -(block::all(0) - inside).largest();
          side[fan] = inside.largest();
        }
      }
    }
  }

  point_view<Dim> points_;
  vec<Dim> origin_, scale_;
  int exponent_ = 0;
  std::vector<std::uint32_t> order_;
  std::vector<std::size_t> nodes_;
  aligned_vector<Scalar> coordinates_;         // [leaf][axis][point]
  std::vector<aligned_vector<Scalar>> boxes_;  // [level][group][axis][lower, upper][node]
};

}  // namespace rlverif::detail
