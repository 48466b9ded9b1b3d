#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <rlverif/core/random.hpp>
#include <rlverif/ssmt/detail/cell_tree.hpp>
#include <rlverif/ssmt/detail/work.hpp>
#include <rlverif/stats/binomial.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::ssmt::detail {

/// An upper bound on a probability, from `events` in a fixed number of `trials`, that is wrong with probability at most
/// exp(-cost). It rises with `events`. This is Hoeffding's inequality in its relative-entropy form, which is never
/// wider than mean + sqrt(cost / (2 n)), and far narrower near 0 and 1.
[[nodiscard]] inline double upper_confidence(std::size_t events, std::size_t trials, double cost) {
  if (events == trials) return 1;
  const double mean = static_cast<double>(events) / static_cast<double>(trials);
  const double allowed = cost / static_cast<double>(trials) + 1e-14;  // The excess covers the rounding below.
  return rlverif::detail::edge_of(mean, 1, [&](double p) {
    return (events == 0 ? 0 : mean * std::log(mean / p)) + (1 - mean) * std::log((1 - mean) / (1 - p)) <= allowed;
  });
}

/// Bounds a leaf by drawing the noise after the last choice. All boxes read one sequence of draws.
///
/// The error 1 - confidence is divided among all boxes, both sides and all looks, so all bounds hold at once whatever
/// the search picks and whenever it stops. Keeping it whole for each box, as the published lemma does, is wrong, since
/// the best lower bound is picked by the data. Looks come at fixed numbers of draws, and the j-th has the share
/// 1 / (j (j + 1)). The draws also decide which boxes are made, so boxes cannot be numbered as they come: every box
/// that could be made has a share fixed beforehand.
///
/// A draw that is decided on a box is so on its parts. Inherited counts therefore bound those at the best and the worst
/// point of a part, which do not depend on the draws.
template <class Matrix>
class sampler {
 public:
  struct tally {
    std::size_t depth = 0;  ///< Of the box. A leaf that lies deeper has inherited the tally from a larger one.
    std::size_t looks = 0;
    std::size_t draws = 0;
    std::size_t holding = 0;
    std::vector<std::uint32_t> unknown;
    variable_set suspects = 0;
    double sampling_error = 1;  ///< The part of the bounds' width that only more draws can remove.
    charge memory;
  };

  using tree_type = cell_tree<tally>;

  explicit sampler(work<Matrix>& job) : job_{job} {}

  /// Brings the leaf up to date with its box; or else halves the box or draws more, whichever keeps its bounds apart.
  void improve(tree_type& tree, typename tree_type::node& leaf) {
    const bool current = leaf.tally && leaf.tally->depth == tree.depth();
    if (!current) {
      for (std::size_t i = job_.first_noise; i < job_.variables.size(); ++i)
        job_.load(i, job_.variables[i].axis.whole());
      if (const truth always = job_.evaluate(); !always.unknown()) {
        leaf.value = always.holds() ? 1 : 0;
        leaf.tally.reset();
        leaf.open = false;
        return;
      }
    } else if (unknown_share(*leaf.tally) > leaf.tally->sampling_error / 2) {
      const std::vector<std::uint32_t>& unknown = leaf.tally->unknown;
      const auto load = [&](std::size_t k) { load_draw(unknown[k]); };
      if (tree.split(job_.culprit(tree.cells(), leaf.tally->suspects, std::min<std::size_t>(8, unknown.size()), load)))
        return;
      // Nothing will decide these draws, so more of them help only while the sampling error counts.
      leaf.open = leaf.tally->sampling_error > std::max(job_.width() / 2, unknown_share(*leaf.tally) / 64);
      if (!leaf.open) return;
    }
    tally next = leaf.tally ? *leaf.tally : tally{};
    next.depth = tree.depth();
    // A look that is cut short is dropped, since the bounds hold only at the fixed numbers of draws.
    if (current || !leaf.tally ? draw_more(next) : judge_again(next)) conclude(leaf, tree.cells(), std::move(next));
  }

 private:
  [[nodiscard]] static double unknown_share(const tally& counts) {
    return static_cast<double>(counts.unknown.size()) / static_cast<double>(counts.draws);
  }

  /// A draw is a function of its index, so none is stored.
  void load_draw(std::uint32_t index) {
    random_stream stream = random_stream{job_.asked.seed}.split(index);
    for (std::size_t i = job_.first_noise; i < job_.variables.size(); ++i)
      job_.values[i] = job_.variables[i].axis.draw(stream);
    job_.draws = std::max(job_.draws, std::size_t{index} + 1);
  }

  void judge(tally& counts, std::uint32_t index) {
    load_draw(index);
    const truth found = job_.evaluate();
    counts.holding += found.holds() ? 1U : 0U;
    counts.suspects |= access::sources(found);
    if (found.unknown()) counts.unknown.push_back(index);
  }

  [[nodiscard]] bool judge_again(tally& counts) {
    counts.suspects = 0;
    for (const std::uint32_t index : std::exchange(counts.unknown, {})) {
      if (job_.spent()) return false;
      judge(counts, index);
    }
    return true;
  }

  [[nodiscard]] bool draw_more(tally& counts) {
    const std::size_t wanted = std::min({counts.draws + std::max<std::size_t>(64, counts.draws / 2),
                                         job_.asked.max_draws, std::size_t{std::numeric_limits<std::uint32_t>::max()}});
    job_.out_of_draws = wanted == counts.draws;
    for (; counts.draws < wanted; ++counts.draws) {
      if (job_.spent()) return false;
      judge(counts, static_cast<std::uint32_t>(counts.draws));
    }
    ++counts.looks;
    return !job_.out_of_draws;
  }

  void conclude(typename tree_type::node& leaf, std::span<const cell> box, tally counts) {
    const auto look = static_cast<double>(counts.looks);
    double cost = std::log(2 * look * (look + 1) / (1 - job_.asked.confidence));
    for (std::size_t i = 0; i < box.size(); ++i) cost += job_.variables[i].axis.description_length(box[i]);
    const interval found{
        rlverif::detail::add_down(1, -upper_confidence(counts.draws - counts.holding, counts.draws, cost)),
        upper_confidence(counts.holding + counts.unknown.size(), counts.draws, cost)};
    counts.sampling_error = found.width() - unknown_share(counts);
    // The two are disjoint only if one has failed, and the later has seen more.
    const interval both = intersection(leaf.value, found);
    leaf.value = both.empty() ? found : both;
    counts.memory = charge{job_.bytes, sizeof(tally) + counts.unknown.capacity() * sizeof(std::uint32_t)};
    leaf.tally = std::make_shared<const tally>(std::move(counts));
  }

  work<Matrix>& job_;
};

}  // namespace rlverif::ssmt::detail
