#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <rlverif/core/random.hpp>
#include <rlverif/ssmt/detail/cell_tree.hpp>
#include <rlverif/ssmt/detail/work.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::ssmt::detail {

/// Bounds a leaf by cutting the noise after the last choice into pieces of known probability. A piece that is decided
/// on a box is so on its parts, so only the unknown ones are kept.
template <class Matrix>
class integrator {
 public:
  struct piece {
    interval mass;
    variable_set suspects = 0;
    double running = 0;  ///< The mass of this piece and of those before it.
  };

  struct tally {
    std::size_t depth = 0;  ///< Of the box. A leaf that lies deeper has inherited the tally from a larger one.
    interval holding;
    std::vector<piece> unknown;
    std::vector<cell> cells;  ///< Those of each unknown piece in turn.
    charge memory;
  };

  using tree_type = cell_tree<tally>;

  explicit integrator(work<Matrix>& job) : job_{job}, count_{job.variables.size() - job.first_noise} {}

  /// Brings the leaf up to date with its box; or else halves the box or the pieces, whichever keeps its bounds apart.
  void improve(tree_type& tree, typename tree_type::node& leaf) {
    tally next;
    next.depth = tree.depth();
    if (!leaf.tally) {
      scratch_.clear();
      for (const quantifier& noise : job_.variables.last(count_)) scratch_.push_back(noise.axis.whole());
      judge(next, scratch_, 1);
      return conclude(leaf, std::move(next));
    }
    const tally& known = *leaf.tally;
    next.holding = known.holding;
    if (known.depth != next.depth) {
      for (std::size_t k = 0; k < known.unknown.size(); ++k) judge(next, cells_of(known, k), known.unknown[k].mass);
      return conclude(leaf, std::move(next));
    }

    const outlook ahead = survey(known);
    // The box gets the blame only for most of the gap, since halving it copies all that lies inside.
    const bool hopeless = ahead.divisible == 0 || (known.unknown.size() >= 256 && stays_unknown(known, 256, 0));
    if (hopeless || (job_.first_noise > 0 && stays_unknown(known, 8, 2))) {
      const std::size_t cases = ahead.divisible == 0 ? std::min<std::size_t>(4, known.unknown.size()) : 4;
      const auto load = [&](std::size_t k) { load_probe(known, k, cases); };
      if (tree.split(job_.culprit(tree.cells(), ahead.suspects, cases, load))) return;
      leaf.open = !hopeless;
      if (hopeless) return;
    }
    halve_pieces(known, next, ahead.divisible_mass / static_cast<double>(2 * ahead.divisible));
    conclude(leaf, std::move(next));
  }

 private:
  struct outlook {
    std::size_t divisible = 0;
    double divisible_mass = 0;
    variable_set suspects = 0;
  };

  [[nodiscard]] std::span<const cell> cells_of(const tally& known, std::size_t k) const {
    return std::span{known.cells}.subspan(k * count_, count_);
  }

  /// The noise variable to halve in a piece, or `count_`.
  [[nodiscard]] std::size_t side_of(const tally& known, std::size_t k) const {
    return coarsest(job_.variables, job_.first_noise, cells_of(known, k), known.unknown[k].suspects);
  }

  [[nodiscard]] outlook survey(const tally& known) const {
    outlook found;
    for (std::size_t k = 0; k < known.unknown.size(); ++k) {
      found.suspects |= known.unknown[k].suspects;
      if (side_of(known, k) == count_) continue;
      ++found.divisible;
      found.divisible_mass += known.unknown[k].mass.upper;
    }
    return found;
  }

  /// Loads a point from the k-th of `parts` equal parts of the unknown mass. No bound rests on these points.
  void load_probe(const tally& known, std::size_t k, std::size_t parts) {
    const double place =
        known.unknown.back().running * (static_cast<double>(k) + stream_.uniform()) / static_cast<double>(parts);
    const auto found =
        std::ranges::upper_bound(known.unknown.begin(), known.unknown.end() - 1, place, {}, &piece::running);
    const std::span<const cell> cells = cells_of(known, static_cast<std::size_t>(found - known.unknown.begin()));
    for (std::size_t i = 0; i < count_; ++i)
      job_.values[job_.first_noise + i] = job_.variables[job_.first_noise + i].axis.probe(cells[i], stream_);
  }

  /// Whether all but `exceptions` of some points of noise leave the matrix unknown, as they will in any finer piece.
  [[nodiscard]] bool stays_unknown(const tally& known, std::size_t probes, std::size_t exceptions) {
    for (std::size_t k = 0, decided = 0; k < probes; ++k) {
      if (job_.spent()) return false;
      load_probe(known, k, probes);
      if (!job_.evaluate().unknown() && ++decided > exceptions) return false;
    }
    return true;
  }

  void halve_pieces(const tally& known, tally& next, double least_mass) {
    for (std::size_t k = 0; k < known.unknown.size(); ++k) {
      const std::span<const cell> cells = cells_of(known, k);
      const interval mass = known.unknown[k].mass;
      const std::size_t side = mass.upper >= least_mass && !job_.spent() ? side_of(known, k) : count_;
      if (side == count_) {
        keep(next, cells, known.unknown[k]);
        continue;
      }
      const axis& domain = job_.variables[job_.first_noise + side].axis;
      const interval share = domain.lower_share(cells[side]);
      scratch_.assign(cells.begin(), cells.end());
      for (const bool upper : {false, true}) {
        scratch_[side] = domain.half(cells[side], upper);
        judge(next, scratch_, mass * (upper ? 1 - share : share));
      }
    }
  }

  void judge(tally& next, std::span<const cell> cells, interval mass) {
    if (job_.spent()) return keep(next, cells, {mass, all_variables});
    for (std::size_t i = 0; i < count_; ++i) job_.load(job_.first_noise + i, cells[i]);
    const truth found = job_.evaluate();
    if (found.holds()) next.holding += mass;
    if (found.unknown()) keep(next, cells, {mass, access::sources(found)});
  }

  static void keep(tally& next, std::span<const cell> cells, const piece& kept) {
    const double before = next.unknown.empty() ? 0 : next.unknown.back().running;
    next.unknown.push_back({kept.mass, kept.suspects, before + kept.mass.upper});
    next.cells.insert(next.cells.end(), cells.begin(), cells.end());
  }

  void conclude(typename tree_type::node& leaf, tally next) {
    interval possible = next.holding;
    for (const piece& each : next.unknown) possible += each.mass;
    leaf.value = intersection(leaf.value, {next.holding.lower, possible.upper});
    leaf.open = !next.unknown.empty();
    next.memory = charge{
        job_.bytes, sizeof(tally) + next.unknown.capacity() * sizeof(piece) + next.cells.capacity() * sizeof(cell)};
    leaf.tally = leaf.open ? std::make_shared<const tally>(std::move(next)) : nullptr;
  }

  work<Matrix>& job_;
  std::size_t count_;
  std::vector<cell> scratch_;
  random_stream stream_{0};
};

}  // namespace rlverif::ssmt::detail
