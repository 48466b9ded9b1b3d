#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <rlverif/core/random.hpp>
#include <rlverif/ssmt/detail/cell_tree.hpp>
#include <rlverif/ssmt/detail/confidence.hpp>
#include <rlverif/ssmt/real.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::ssmt::detail {

/// What the first `draws` draws of a sequence gave on one box.
struct tally {
  std::size_t depth = 0;     ///< Of the box. A leaf that lies deeper has inherited the tally from a larger one.
  std::size_t sequence = 0;  ///< 0 for the shared one, and otherwise the number of the box.
  std::size_t looks = 0;
  std::size_t draws = 0;
  std::size_t holding = 0;
  std::vector<std::uint32_t> unknown;
  variable_set suspects = 0;
  double sampling_error = 1;  ///< The part of the bounds' width that only more draws can remove.
};

/// How many variables, from the first, are cut into cells. The others are sampled.
[[nodiscard]] inline std::size_t variables_in_tree(std::span<const quantifier> variables, noise_method noise) {
  std::size_t kept = variables.size();
  double cells = 1;
  for (; kept > 0 && variables[kept - 1].kind == quantifier_kind::random; --kept) {
    const std::size_t count = variables[kept - 1].axis.count();
    cells *= count > 0 ? static_cast<double>(count) : 64;
  }
  return noise == noise_method::sample || (noise == noise_method::automatic && cells > 4096) ? kept : variables.size();
}

/// Grows the tree until the options are met. Only `run` and what it calls know the matrix's type.
///
/// The error 1 - confidence is divided among all boxes, both sides and all looks, so all bounds hold at once whatever
/// the search picks and whenever it stops. Keeping it whole for each box would be wrong, since the best lower bound is
/// picked by the data. Looks come at fixed numbers of draws, and the j-th has the share 1 / (j (j + 1)).
///
/// A box with draws of its own gets them after it was fixed, so the m-th may have the share 1 / (m (m + 1)). Shared draws
/// also decide which boxes are made, so there every box that could be made has a share fixed beforehand. A draw that is
/// decided on a box is so on its parts: the counts bound those at the best and the worst point of the part.
class search {
 public:
  search(std::span<const quantifier> variables, const options& asked)
      : variables_{variables},
        asked_{asked},
        in_tree_{variables_in_tree(variables, asked.noise)},
        tree_{variables.first(in_tree_)},
        values_(variables.size()) {}

  template <class Matrix>
  [[nodiscard]] result run(const Matrix& matrix) {
    while (!end()) {
      cell_tree::node& leaf = tree_.descend();
      const bool counted = leaf.counts && leaf.counts->depth == tree_.depth();
      load_box();
      const truth whole = counted ? truth{false, false} : evaluate(matrix);
      if (!whole.unknown()) {
        leaf.value = whole.holds() ? 1 : 0;
        leaf.counts.reset();
        leaf.open = false;
      } else if (in_tree_ == variables_.size()) {
        if (!tree_.split(whole.sources())) leaf.open = false;
      } else if (!counted || !too_coarse(*leaf.counts) || !tree_.split(leaf.counts->suspects)) {
        sample(matrix, leaf, counted);
      }
      tree_.ascend();
    }
    return {.rests_on = draws_ > 0 ? guarantee::statistical : guarantee::proved,
            .lower = tree_.root().value.lower,
            .upper = tree_.root().value.upper,
            .confidence = draws_ > 0 ? asked_.confidence : 1,
            .status = *end(),
            .choice = tree_.choice(),
            .draws = draws_,
            .evaluations = evaluations_};
  }

 private:
  [[nodiscard]] std::optional<status> end() const {
    const interval value = tree_.root().value;
    if (asked_.threshold && value.lower > *asked_.threshold) return status::above_threshold;
    if (asked_.threshold && value.upper <= *asked_.threshold) return status::at_most_threshold;
    if (value.width() <= asked_.width) return status::narrow;
    if (!tree_.root().open) return status::unresolvable;
    if (out_of_draws_ || tree_.size() >= asked_.max_nodes || spent()) return status::budget_spent;
    return std::nullopt;
  }

  [[nodiscard]] bool spent() const { return evaluations_ >= asked_.max_evaluations || asked_.time.spent(); }

  [[nodiscard]] static bool too_coarse(const tally& counts) {
    return static_cast<double>(counts.unknown.size()) > counts.sampling_error * static_cast<double>(counts.draws) / 2;
  }

  /// The leaf's cells, and the whole support of what is sampled.
  void load_box() {
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const axis& domain = variables_[i].axis;
      const interval range = domain.range(i < in_tree_ ? tree_.cells()[i] : domain.whole());
      values_[i] = {range, true, range.lower < range.upper ? only_variable(i) : 0};
    }
  }

  /// A draw is a function of its index, so none is stored.
  void load_draw(std::size_t sequence, std::uint32_t index) {
    random_stream stream = random_stream{asked_.seed}.split(sequence).split(index);
    for (std::size_t i = in_tree_; i < variables_.size(); ++i) values_[i] = variables_[i].axis.draw(stream);
  }

  template <class Matrix>
  [[nodiscard]] truth evaluate(const Matrix& matrix) {
    ++evaluations_;
    return matrix(std::span<const real>{values_});
  }

  /// Takes the next look at a leaf that is `counted` already. Otherwise it counts the leaf's box for the first time.
  template <class Matrix>
  void sample(const Matrix& matrix, cell_tree::node& leaf, bool counted) {
    const bool inherits = !counted && leaf.counts && asked_.reuse_draws;
    tally counts = counted || inherits ? *leaf.counts : fresh_tally();
    counts.depth = tree_.depth();
    const auto judge = [&](std::uint32_t index) {
      load_draw(counts.sequence, index);
      const truth found = evaluate(matrix);
      counts.holding += found.holds() ? 1U : 0U;
      counts.suspects |= found.sources();
      if (found.unknown()) counts.unknown.push_back(index);
    };
    // A look that is cut short is dropped, since the bounds hold only at the fixed numbers of draws.
    if (inherits) {
      counts.suspects = 0;
      for (const std::uint32_t index : std::exchange(counts.unknown, {})) {
        if (spent()) return;
        judge(index);
      }
    } else {
      const std::size_t wanted = counts.draws + std::max<std::size_t>(64, counts.draws / 2);
      const std::size_t total = asked_.reuse_draws ? wanted : draws_ + wanted - counts.draws;
      out_of_draws_ = total > asked_.max_draws || wanted > std::numeric_limits<std::uint32_t>::max();
      for (; counts.draws < wanted; ++counts.draws) {
        if (out_of_draws_ || spent()) return;
        draws_ = asked_.reuse_draws ? std::max(draws_, counts.draws + 1) : draws_ + 1;
        judge(static_cast<std::uint32_t>(counts.draws));
      }
      ++counts.looks;
    }
    conclude(leaf, std::move(counts));
  }

  [[nodiscard]] tally fresh_tally() {
    tally counts;
    if (!asked_.reuse_draws) counts.sequence = ++boxes_;
    return counts;
  }

  void conclude(cell_tree::node& leaf, tally counts) const {
    double cost = std::log(2 / (1 - asked_.confidence)) + cost_of_claim(counts.looks);
    if (asked_.reuse_draws) {
      for (std::size_t i = 0; i < in_tree_; ++i) cost += variables_[i].axis.description_length(tree_.cells()[i]);
    } else {
      cost += cost_of_claim(counts.sequence);
    }
    const auto at_most = [&](std::size_t events) { return upper_confidence(asked_.bound, events, counts.draws, cost); };
    const interval found{rlverif::detail::add_down(1, -at_most(counts.draws - counts.holding)),
                         at_most(counts.holding + counts.unknown.size())};
    counts.sampling_error =
        found.width() - static_cast<double>(counts.unknown.size()) / static_cast<double>(counts.draws);
    // The two are disjoint only if one has failed, and the later has seen more.
    const interval both = intersection(leaf.value, found);
    leaf.value = both.empty() ? found : both;
    leaf.counts = std::make_shared<const tally>(std::move(counts));
  }

  std::span<const quantifier> variables_;
  options asked_;
  std::size_t in_tree_;
  cell_tree tree_;
  std::vector<real> values_;
  std::size_t draws_ = 0;
  std::size_t evaluations_ = 0;
  std::size_t boxes_ = 0;
  bool out_of_draws_ = false;
};

}  // namespace rlverif::ssmt::detail
