#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/falsify/hill_climbing.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// Monte Carlo tree search over stages of time, with hill climbing for its playouts (Zhang et al., 2018).
///
/// A node confines each channel to one cell in each of the first stages; parameters have a stage of their own before
/// those. Three quarters of the budget grow the tree, and the rest climb within its best node.
template <minimiser Method = cma_es>
struct staged_tree_search {
  std::size_t stages = 5;
  std::size_t cells = 2;  ///< Of each range.
  std::size_t playout = 20;
  double exploration = 0.2;
  Method method{};

  template <class Search>
  void run(Search& search, random_stream& random) const {
    if (stages == 0 || cells == 0 || playout == 0) throw input_error{"a tree search needs stages, cells and playouts"};
    const std::size_t reserve = search.simulations_left() / 4;
    tree nodes{*this, search.space()};
    minimiser_start best = nodes.box_of({0});
    double least = std::numeric_limits<double>::infinity();
    while (!search.done() && search.simulations_left() > reserve) {
      const std::vector<std::size_t> path = nodes.descend(random);
      const minimiser_start box = nodes.box_of(path);
      const auto keep = [&](const vec<dynamic>& shares, double value) {
        if (value < std::exchange(least, std::min(least, value))) best = {box.lower, box.upper, shares};
      };
      nodes.record(path, detail::climb_from(method, search, box, playout, random, keep));
    }
    detail::climb_from(method, search, best, search.simulations_left(), random, detail::unobserved);
  }

 private:
  class tree {
   public:
    tree(const staged_tree_search& settings, const input_space& space)
        : settings_{&settings},
          space_{&space},
          first_timed_{space.parameters.empty() ? 0U : 1U},
          timed_{space.channels.empty() ? 0 : std::min(settings.stages, space.segments)},
          nodes_(1) {}

    /// From the root to a new node, or to one of the last stage.
    [[nodiscard]] std::vector<std::size_t> descend(random_stream& random) {
      std::vector<std::size_t> path{0};
      while (path.size() <= first_timed_ + timed_) {
        const node& here = nodes_[path.back()];
        const std::size_t sides = path.size() <= first_timed_ ? space_->parameters.size() : space_->channels.size();
        const double most = std::min(std::pow(settings_->cells, sides), 0.7 * std::pow(here.visits + 1, 0.85));
        if (static_cast<double>(here.children.size()) < most) {
          path.push_back(grow(path.back(), sides, random));
          break;
        }
        path.push_back(
            std::ranges::max(here.children, {}, [&](std::size_t child) { return promise(here, nodes_[child]); }));
      }
      return path;
    }

    void record(const std::vector<std::size_t>& path, double value) {
      if (std::isfinite(value)) highest_ = std::max(highest_, std::abs(value));
      for (const std::size_t index : path) {
        ++nodes_[index].visits;
        nodes_[index].least = std::min(nodes_[index].least, value);
      }
    }

    [[nodiscard]] minimiser_start box_of(const std::vector<std::size_t>& path) const {
      minimiser_start box = detail::whole_space(vec<dynamic>::Zero(static_cast<Eigen::Index>(space_->size())));
      const std::size_t channels = space_->channels.size();
      for (std::size_t i = 0; i < space_->size(); ++i) {
        const bool timed = i < space_->first_parameter();
        const std::size_t depth = 1 + (timed ? first_timed_ + i / channels * timed_ / space_->segments : 0);
        if (depth >= path.size()) continue;
        const auto cell =
            static_cast<double>(nodes_[path[depth]].cell[timed ? i % channels : i - space_->first_parameter()]);
        box.lower[static_cast<Eigen::Index>(i)] = cell / static_cast<double>(settings_->cells);
        box.upper[static_cast<Eigen::Index>(i)] = (cell + 1) / static_cast<double>(settings_->cells);
      }
      box.point = (box.lower + box.upper) / 2;
      box.spread = 0.5;
      return box;
    }

   private:
    struct node {
      std::vector<std::uint64_t> cell;
      std::vector<std::size_t> children;
      double visits = 0;
      double least = std::numeric_limits<double>::max();
    };

    [[nodiscard]] double promise(const node& parent, const node& child) const noexcept {
      return 1 - child.least / highest_ +
             settings_->exploration * std::sqrt(2 * std::log(parent.visits) / child.visits);
    }

    std::size_t grow(std::size_t parent, std::size_t sides, random_stream& random) {
      node child;
      const auto used = [&](std::size_t other) { return nodes_[other].cell == child.cell; };
      while (child.cell.empty() || std::ranges::any_of(nodes_[parent].children, used)) {
        child.cell.resize(sides);
        for (std::uint64_t& cell : child.cell) cell = random.below(settings_->cells);
      }
      nodes_[parent].children.push_back(nodes_.size());
      nodes_.push_back(std::move(child));
      return nodes_.size() - 1;
    }

    const staged_tree_search* settings_;
    const input_space* space_;
    std::size_t first_timed_, timed_;
    std::vector<node> nodes_;
    double highest_ = std::numeric_limits<double>::min();
  };
};

}  // namespace rlverif
