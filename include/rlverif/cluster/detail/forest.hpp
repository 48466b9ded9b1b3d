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

      for (const auto [feature, threshold] : tree.questions) {
        if (!std::isfinite(threshold)) throw input_error{"a tree has a threshold that is not finite"};
        thresholds[feature].insert(threshold);
      }
    }
    leaves_.resize((trees_.size() + 7) / 8 * 8 * stride);
    for (std::size_t t = 0; t < trees_.size(); ++t) std::ranges::copy(trees_[t].leaves, &leaves_[t * stride]);
    for (const auto& [feature, values] : thresholds) add_feature(feature, values);
    while (asked_.size() % abreast != 0) add_feature(asked_.back().feature, {});
  }

  [[nodiscard]] const std::vector<oblivious_tree>& trees() const noexcept { return trees_; }

  /// One more than the highest feature that is asked about.
  [[nodiscard]] std::size_t features() const noexcept { return asked_.empty() ? 0 : asked_.back().feature + 1U; }

  /// The sum of the leaves of the point whose coordinates are `value(feature)`.
  template <class Value>
  [[nodiscard]] std::int32_t score(const Value& value) const noexcept {
    answer_row joined{};
    // The searches of several features go on side by side, since each step of one waits for the last.
    for (std::size_t first = 0; first < asked_.size(); first += abreast) {
      const asked_feature* asked = &asked_[first];
      std::array<double, abreast> x;  // NOLINT(*-member-init): set just below
      std::array<std::size_t, abreast> bin{};
#pragma GCC unroll 4
      for (std::size_t i = 0; i < abreast; ++i) x[i] = value(asked[i].feature);
#pragma GCC unroll 6
      for (std::size_t half = feature_cuts::bins / 2; half > 0; half /= 2) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < abreast; ++i)
          bin[i] += half * static_cast<std::size_t>(asked[i].cuts.at[bin[i] + half - 1] < x[i]);
      }
#pragma GCC unroll 4
      for (std::size_t i = 0; i < abreast; ++i) {
#pragma GCC unroll 16
        for (std::size_t k = 0; k < joined.size(); ++k) joined[k] |= asked[i].answers[bin[i]][k];
      }
    }
    std::int32_t sum = 0;
    const std::int16_t* leaves = leaves_.data();
    for (std::size_t k = 0; 8 * k < trees_.size(); ++k, leaves += 8 * stride) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i) sum += leaves[i * stride + (joined[k] >> 8 * i & 0xFFU)];
    }
    return sum;
  }

 private:
  static constexpr std::size_t abreast = 4;
  static constexpr std::size_t stride = std::size_t{1} << oblivious_tree::max_depth;
  using answer_row = std::array<std::uint64_t, max_trees / 8>;  // A byte for each tree.

  struct asked_feature {
    alignas(64) std::array<answer_row, feature_cuts::bins> answers{};
    feature_cuts cuts{};
    std::uint32_t feature = 0;
  };

  void add_feature(std::uint32_t feature, const std::set<double>& thresholds) {
    if (thresholds.size() >= feature_cuts::bins) throw input_error{"a feature has too many thresholds"};
    auto& [answers, cuts, own] = asked_.emplace_back();
    own = feature;
    cuts.at.fill(std::numeric_limits<double>::infinity());
    std::ranges::copy(thresholds, cuts.at.begin());

    for (std::size_t t = 0; t < trees_.size(); ++t) {
      for (std::size_t level = 0; level < trees_[t].questions.size(); ++level) {
        const tree_question& question = trees_[t].questions[level];
        if (question.feature != feature) continue;
        for (std::size_t bin = cuts.bin_of(question.threshold) + 1U; bin < feature_cuts::bins; ++bin)
          answers[bin][t / 8] |= std::uint64_t{1} << (t % 8 * 8 + level);
      }
    }
  }

  std::vector<oblivious_tree> trees_;
  std::vector<asked_feature> asked_;

  std::vector<std::int16_t> leaves_;
};

}  // namespace rlverif::detail
