#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/falsify/detail/signal_shapes.hpp>
#include <rlverif/falsify/strategy.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// Adaptive Las Vegas tree search (Ernst et al., 2019), which tries coarse and extreme inputs before fine ones.
///
/// An edge holds the channels constant for a part of the run. The shares 0 and 1 cost nothing and odd / 2^k costs k;
/// level l offers the values whose costs add up to l, and is half as likely as the level before. Parameters are chosen
/// by an edge of no length at the root. An edge is kept for as long as a run that begins with it can still fail.
struct las_vegas_search {
  std::vector<std::size_t> parts{2, 2, 3, 3, 3, 4};  ///< For each level, how many of its edges make a run.

  template <class Search>
  void run(Search& search, random_stream& random) const {
    if (parts.empty() || parts.size() > 30 || std::ranges::count(parts, 0U) > 0)
      throw input_error{"a Las Vegas search needs from 1 to 30 levels, each of at least one part"};
    tree nodes{parts, search.space()};
    vec<dynamic> shares(static_cast<Eigen::Index>(search.space().size()));
    while (!search.done()) {
      const std::vector<std::size_t> path = nodes.descend(random);
      if (path.empty()) return;
      nodes.write(path, shares);
      nodes.record(path, search.evaluate(shares).guide, search);
    }
  }

 private:
  class tree {
   public:
    tree(const std::vector<std::size_t>& parts, const input_space& space) : parts_{&parts}, space_{&space}, nodes_(1) {}

    /// The edges of a whole run, or none if the tree is used up.
    [[nodiscard]] std::vector<std::size_t> descend(random_stream& random) {
      std::vector<std::size_t> path{0};
      while (path.size() == 1 || nodes_[path.back()].end < space_->segments) {
        const std::size_t next = choose(path.back(), random);
        if (next != 0) {
          path.push_back(next);
          continue;
        }
        if (path.size() == 1) return {};
        nodes_[path.back()].live = false;
        path.pop_back();
      }
      path.erase(path.begin());
      return path;
    }

    void write(const std::vector<std::size_t>& path, vec<dynamic>& shares) const {
      std::size_t segment = 0;
      for (const std::size_t index : path) {
        const edge& next = nodes_[index];
        if (index == path[0] && !space_->parameters.empty()) {
          std::ranges::copy(next.values, shares.data() + space_->first_parameter());
          continue;
        }
        for (; segment < next.end; ++segment)
          std::ranges::copy(next.values, shares.data() + segment * next.values.size());
      }
    }

    template <class Search>
    void record(const std::vector<std::size_t>& path, double value, const Search& search) {
      for (const std::size_t index : path) {
        edge& taken = nodes_[index];
        taken.least = std::min(taken.least, value);
        if (std::exchange(taken.simulated, true) || index == path.back()) continue;
        const interval possible = search.prefix_robustness(taken.end);
        taken.live = possible.lower <= 0;
        taken.prefix_upper = possible.upper;
      }
    }

   private:
    struct edge {
      std::vector<double> values;
      std::size_t level = 0;
      std::size_t end = 0;  // In segments.
      std::vector<std::size_t> children;
      bool simulated = false, live = false;
      double prefix_upper = 0;
      double least = std::numeric_limits<double>::infinity();
    };

    /// ways[n][l]: how many lists of n shares cost l.
    [[nodiscard]] const std::vector<std::vector<double>>& ways(std::size_t sides) {
      if (ways_.empty()) ways_.emplace_back(parts_->size()).front() = 1;
      while (ways_.size() <= sides) {
        std::vector<double> row(parts_->size());
        for (std::size_t level = 0; level < row.size(); ++level) {
          for (std::size_t cost = 0; cost <= level; ++cost) row[level] += values_at(cost) * ways_.back()[level - cost];
          row[level] = std::min(row[level], 1e200);
        }
        ways_.push_back(std::move(row));
      }
      return ways_;
    }

    [[nodiscard]] static double values_at(std::size_t cost) noexcept {
      return cost == 0 ? 2 : std::ldexp(1, static_cast<int>(cost) - 1);
    }

    /// Uniform among the lists of a level.
    [[nodiscard]] std::vector<double> draw_values(std::size_t sides, std::size_t level, random_stream& random) {
      std::vector<double> values;
      while (sides-- > 0) {
        std::vector<double> weights(level + 1);
        for (std::size_t cost = 0; cost <= level; ++cost)
          weights[cost] = values_at(cost) * ways(sides)[sides][level - cost];
        const std::size_t cost = detail::pick_weighted(weights, random);
        const auto which = static_cast<double>(random.below(static_cast<std::uint64_t>(values_at(cost))));
        values.push_back(cost == 0 ? which : std::ldexp(2 * which + 1, -static_cast<int>(cost)));
        level -= cost;
      }
      return values;
    }

    /// An edge out of a node, or 0 if none is left.
    [[nodiscard]] std::size_t choose(std::size_t from, random_stream& random) {
      const bool of_parameters = from == 0 && !space_->parameters.empty();
      const std::size_t sides = of_parameters ? space_->parameters.size() : space_->channels.size();
      const std::vector<double> offered = ways(sides)[sides];
      std::vector<double> untried = offered;
      std::vector<std::vector<std::size_t>> live(offered.size());
      for (const std::size_t child : nodes_[from].children) {
        --untried[nodes_[child].level];
        if (nodes_[child].live) live[nodes_[child].level].push_back(child);
      }
      std::vector<double> weights(offered.size());
      for (std::size_t l = 0; l < weights.size(); ++l)
        weights[l] = std::ldexp(untried[l] + static_cast<double>(live[l].size()), -static_cast<int>(l)) / offered[l];
      const std::size_t level = detail::pick_weighted(weights, random);
      if (level == weights.size()) return 0;
      std::vector<std::size_t>& kept = live[level];
      if (kept.empty() || (untried[level] > 0 && random.below(4) == 0)) return grow(from, level, of_parameters, random);
      // The first of equals wins, so a random one is put first.
      std::swap(kept[0], kept[random.below(kept.size())]);
      const std::uint64_t rule = random.below(3);
      return rule == 0 ? kept[0] : std::ranges::min(kept, {}, [&](std::size_t child) {
        return rule == 1 ? nodes_[child].prefix_upper : nodes_[child].least;
      });
    }

    std::size_t grow(std::size_t from, std::size_t level, bool of_parameters, random_stream& random) {
      edge next;
      next.level = level;
      const std::size_t length = (space_->segments + (*parts_)[level] - 1) / (*parts_)[level];
      next.end = of_parameters ? 0 : std::min(space_->segments, nodes_[from].end + length);
      if (space_->channels.empty()) next.end = space_->segments;
      const auto used = [&](std::size_t other) { return nodes_[other].values == next.values; };
      while (next.values.empty() || std::ranges::any_of(nodes_[from].children, used))
        next.values = draw_values(of_parameters ? space_->parameters.size() : space_->channels.size(), level, random);
      nodes_[from].children.push_back(nodes_.size());
      nodes_.push_back(std::move(next));
      return nodes_.size() - 1;
    }

    const std::vector<std::size_t>* parts_;
    const input_space* space_;
    std::vector<edge> nodes_;  // Each is the edge that leads to it.
    std::vector<std::vector<double>> ways_;
  };
};

}  // namespace rlverif
