#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <rlverif/cluster/detail/binned_points.hpp>
#include <rlverif/core/error.hpp>
#include <set>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Whether a feature is above a threshold.
struct tree_question {
  std::uint32_t feature = 0;
  double threshold = 0;
};

/// A decision tree that asks the same question throughout each level. Answer k is bit k of a leaf's number.
struct oblivious_tree {
  static constexpr std::size_t max_depth = 8;
  std::vector<tree_question> questions;
  /// Log-odds in units of 1 / `forest::unit`. Whole numbers add up to the same score on every machine.
  std::vector<std::int16_t> leaves;
};

/// A sum of oblivious trees, laid out for speed.
///
/// For each range of each feature, a row of bytes holds that feature's answers in all trees. Joining one row for each
/// feature gives all the leaves' numbers at once, without a branch.
class forest {
 public:
  static constexpr std::size_t max_trees = 128;
  static constexpr double unit = 2048;

  forest() = default;

  explicit forest(std::vector<oblivious_tree> trees) : trees_{std::move(trees)} {
    if (trees_.size() > max_trees) throw input_error{"there are too many trees"};
    std::map<std::uint32_t, std::set<double>> thresholds;
    for (const oblivious_tree& tree : trees_) {
      if (tree.questions.size() > oblivious_tree::max_depth || tree.leaves.size() != std::size_t{1}
                                                                                         << tree.questions.size())
        throw input_error{"a tree's leaves do not match its questions"};
      stride_ = std::max(stride_, tree.leaves.size());
      for (const auto [feature, threshold] : tree.questions) {
        if (!std::isfinite(threshold)) throw input_error{"a tree has a threshold that is not finite"};
        thresholds[feature].insert(threshold);
      }
    }
    blocks_ = (trees_.size() + block_size - 1) / block_size;
    leaves_.resize(blocks_ * block_size * stride_);
    for (std::size_t t = 0; t < trees_.size(); ++t) std::ranges::copy(trees_[t].leaves, &leaves_[t * stride_]);
    for (const auto& [feature, values] : thresholds) add_feature(feature, values);
  }

  [[nodiscard]] const std::vector<oblivious_tree>& trees() const noexcept { return trees_; }

  /// One more than the highest feature that is asked about.
  [[nodiscard]] std::size_t features() const noexcept { return asked_.empty() ? 0 : asked_.back().feature + 1U; }

  /// The sum of the leaves of the point whose coordinates are `value(feature)`.
  template <class Value>
  [[nodiscard]] std::int32_t score(const Value& value) const noexcept {
    std::array<block, max_trees / block_size> leaf{};
    const block* rows = answers_.data();
    for (const asked_feature& asked : asked_) {
      const block* row = rows + asked.cuts.bin_of(value(asked.feature)) * blocks_;
      for (std::size_t b = 0; b < blocks_; ++b) {
        const block answers = row[b];
        for (std::size_t i = 0; i < block_size; ++i) leaf[b][i] |= answers[i];
      }
      rows += feature_cuts::bins * blocks_;
    }
    std::int32_t sum = 0;
    const std::int16_t* leaves = leaves_.data();
    for (std::size_t b = 0; b < blocks_; ++b) {
      for (std::size_t i = 0; i < block_size; i += 4, leaves += 4 * stride_) {
        sum += leaves[leaf[b][i]] + leaves[stride_ + leaf[b][i + 1]] + leaves[2 * stride_ + leaf[b][i + 2]] +
               leaves[3 * stride_ + leaf[b][i + 3]];
      }
    }
    return sum;
  }

 private:
  static constexpr std::size_t block_size = 64;
  using block = std::array<std::uint8_t, block_size>;

  struct asked_feature {
    std::uint32_t feature;
    feature_cuts cuts;
  };

  void add_feature(std::uint32_t feature, const std::set<double>& thresholds) {
    if (thresholds.size() >= feature_cuts::bins) throw input_error{"a feature has too many thresholds"};
    feature_cuts& cuts = asked_.emplace_back(asked_feature{feature, {}}).cuts;
    cuts.at.fill(std::numeric_limits<double>::infinity());
    std::ranges::copy(thresholds, cuts.at.begin());
    const std::size_t first = answers_.size();
    answers_.resize(first + feature_cuts::bins * blocks_);
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      for (std::size_t level = 0; level < trees_[t].questions.size(); ++level) {
        const tree_question& question = trees_[t].questions[level];
        if (question.feature != feature) continue;
        for (std::size_t bin = cuts.bin_of(question.threshold) + 1U; bin < feature_cuts::bins; ++bin)
          answers_[first + bin * blocks_ + t / block_size][t % block_size] |= static_cast<std::uint8_t>(1U << level);
      }
    }
  }

  std::vector<oblivious_tree> trees_;
  std::vector<asked_feature> asked_;
  std::vector<block> answers_;
  std::vector<std::int16_t> leaves_;
  std::size_t blocks_ = 0;
  std::size_t stride_ = 1;
};

}  // namespace rlverif::detail
