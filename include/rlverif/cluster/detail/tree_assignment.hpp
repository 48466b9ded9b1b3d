#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <rlverif/cluster/detail/centre_filter.hpp>
#include <rlverif/cluster/detail/lanes.hpp>
#include <rlverif/core/point_view.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// The nearest centre of every point of a `point_tree`, through the steps of Lloyd's algorithm.
///
/// The list of candidate centres is filtered on the way down, so that a leaf meets only a few. Subtrees are the tasks
/// of the parallel loop; their results are added in the order of the tree, so any executor gives the same bits.
template <int Dim, class Tree>
class tree_assignment {
  using scalar = typename Tree::scalar;
  using tile = typename Tree::tile;
  using candidate_list = std::span<const std::uint32_t>;
  static constexpr std::size_t fan = Tree::fan;
  static constexpr std::size_t leaf_size = Tree::leaf_size;

 public:
  /// Whether `mean_of` is the metric's centre.
  static constexpr bool tracks_means = Tree::power == 2;

  explicit tree_assignment(const Tree& tree)
      : tree_{&tree},
        cell_(tree.nodes(0) * leaf_size),
        task_level_{tree.nodes(0) > 16 * fan * fan ? 1U : 0U},
        tasks_((tree.nodes(task_level_) + fan - 1) / fan) {}

  /// Gives each point to its nearest centre, and returns the sum of the distances. The number of centres stays fixed.
  template <class Executor>
  double assign(const point_view<Dim>& centres, Executor& workers) {
    centres_.resize(centres.size() * tree_->dimension());
    for (std::size_t cell = 0; cell < centres.size(); ++cell)
      tree_->pack(centres[cell], &centres_[cell * tree_->dimension()]);
    std::vector<std::uint32_t> everything(centres.size());
    std::iota(everything.begin(), everything.end(), 0U);
    plan(tree_->top(), 0, everything);
    workers.for_each(tasks_.size(), [this](std::size_t index) { run_task(index); });

    double cost = 0;
    for (const task& done : tasks_) cost += done.cost;
    if constexpr (tracks_means) update_sums(centres.size());
    return tree_->unpack_distance(cost);
  }

  /// Sets `centre` to the mean of a cell. Returns false if the cell is empty.
  template <class Centre>
  [[nodiscard]] bool mean_of(std::size_t cell, Centre centre) const noexcept {
    if (members_[cell] == 0) return false;
    const double* sum = &sums_[cell * tree_->dimension()];
    for (Eigen::Index axis = 0; axis < centre.size(); ++axis)
      centre[axis] = tree_->unpack(sum[axis] / members_[cell], axis);
    return true;
  }

  /// The cell of each point, in the order in which the points were given.
  [[nodiscard]] std::vector<std::uint32_t> cells() const {
    std::vector<std::uint32_t> result(tree_->size());
    for (std::size_t at = 0; at < result.size(); ++at)
      result[tree_->point_at(at)] = static_cast<std::uint32_t>(cell_[at]);
    return result;
  }

 private:
  struct move {
    std::uint32_t position, from;
  };

  struct task {
    std::vector<std::uint32_t> candidates;
    std::vector<move> moves;
    double cost = 0;
  };

  /// Filters the centres down to the tasks.
  void plan(std::size_t level, std::size_t index, candidate_list candidates) {
    if (level == task_level_) return tasks_[index].candidates.assign(candidates.begin(), candidates.end());
    centre_filter<Tree> filter;
    filter.run(*tree_, level, index, centres_.data(), candidates);
    for (std::size_t lane = 0; lane < tree_->group_size(level, index); ++lane) {
      plan(level - 1, index * fan + lane, filter.survivors(lane));
    }
  }

  void run_task(std::size_t index) {
    task work = std::move(tasks_[index]);  // A local copy shares no cache line with the other tasks.
    work.moves.clear();
    work.cost = 0;
    centre_filter<Tree> lower;
    if (task_level_ == 0) {
      assign_group(index, work.candidates, lower, work);
    } else {
      centre_filter<Tree> upper;
      upper.run(*tree_, 1, index, centres_.data(), work.candidates);
      for (std::size_t lane = 0; lane < tree_->group_size(1, index); ++lane) {
        assign_group(index * fan + lane, upper.survivors(lane), lower, work);
      }
    }
    tasks_[index] = std::move(work);
  }

  void assign_group(std::size_t index, candidate_list candidates, centre_filter<Tree>& filter, task& work) {
    filter.run(*tree_, 0, index, centres_.data(), candidates);
    for (std::size_t lane = 0; lane < tree_->group_size(0, index); ++lane) {
      const candidate_list near = filter.survivors(lane);
      const std::size_t first = (index * fan + lane) * leaf_size;
      const std::size_t last = std::min(first + leaf_size, tree_->size());
      for (std::size_t at = first; at < last; at += Tree::tile_size) assign_tile(at, near, work);
    }
  }

  void assign_tile(std::size_t first, candidate_list candidates, task& work) {
    tile least = tile::all(std::numeric_limits<scalar>::max());
    tile best = tile::all(0);
    for (const std::uint32_t candidate : candidates) {
      const tile distance = tree_->distances(first, &centres_[candidate * tree_->dimension()]);
      best = where_less(distance, least, tile::all(static_cast<scalar>(candidate)), best);
      least = min(distance, least);
    }
    const std::size_t count = std::min(Tree::tile_size, tree_->size() - first);
    if (count == Tree::tile_size) {
      work.cost += least.sum();
    } else {
      const auto distances = least.values();
      work.cost += std::accumulate(distances.data(), distances.data() + count, 0.0);
    }
    if (!members_.empty() && best.differs_from(tile::load(&cell_[first]))) {
      const auto now = best.values();
      std::uint32_t changed = 0;
      for (std::size_t i = 0; i < Tree::tile_size; ++i) changed |= (now[i] != cell_[first + i] ? 1U : 0U) << i;
      for (; changed != 0; changed &= changed - 1) {
        const std::size_t at = first + static_cast<std::size_t>(std::countr_zero(changed));
        if (at < first + count)
          work.moves.push_back({static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(cell_[at])});
      }
    }
    best.store(&cell_[first]);
  }

  /// After the first step, only the points that changed cell touch the sums.
  void update_sums(std::size_t cells) {
    const auto count = [this](std::size_t position, std::size_t cell, double weight) {
      members_[cell] += weight;
      double* sum = &sums_[cell * tree_->dimension()];
      for (std::size_t axis = 0; axis < tree_->dimension(); ++axis)
        sum[axis] += weight * tree_->coordinate(position, axis);
    };
    if (members_.empty()) {
      members_.resize(cells);
      sums_.resize(cells * tree_->dimension());
      for (std::size_t at = 0; at < tree_->size(); ++at) count(at, static_cast<std::uint32_t>(cell_[at]), 1);
    }
    for (const task& done : tasks_) {
      for (const auto [position, from] : done.moves) {
        count(position, from, -1);
        count(position, static_cast<std::uint32_t>(cell_[position]), 1);
      }
    }
  }

  const Tree* tree_;
  aligned_vector<scalar> cell_;  // By position. As scalars, to share the lanes of the distances.
  std::size_t task_level_;       // A task is one group of this level.
  std::vector<task> tasks_;
  std::vector<scalar> centres_;
  std::vector<double> members_, sums_;
};

}  // namespace rlverif::detail
