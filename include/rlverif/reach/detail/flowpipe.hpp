#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <rlverif/reach/detail/splitting.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// What following one cell showed.
struct cell_outcome {
  bool holds = false;     ///< Every run meets the requirement.
  bool violated = false;  ///< None does. Only a replay can show it.
  std::size_t step = 0;   ///< How far it got.
  std::string obstacle;
  box_sequence boxes;
  vec<dynamic> influence;    ///< Of each side of the cell on the sets, summed over the steps.
  vec<dynamic> blame;        ///< The same on the errors of linearising.
  std::size_t substeps = 0;  ///< Of integration, in all.
};

/// Follows all runs from one cell of the initial set. Its sides are the first symbols of every zonotope.
class flowpipe {
 public:
  flowpipe(const traced_problem& job, const manner& how, const box<>& cell) : job_{&job}, how_{how}, steps_{job, how} {
    symbol_space& space = steps_.space;
    for (std::size_t i = 0; i < cell.size(); ++i) {
      if (cell[i].lower < cell[i].upper) sides_.push_back(i);
    }
    space.paired = std::min(sides_.size(), symbol_space::most_paired);
    steps_.pinned = symbol_of(sides_.size());
    found_.influence = found_.blame = vec<dynamic>::Zero(cell.lower.size());
    space.blame.resize(steps_.pinned);
    // A normal start has a tail without end.
    going_ = std::ranges::all_of(sides_, [&](std::size_t i) { return cell[i].magnitude() < 0x1p1023; });
    if (!going_) return;
    std::vector<affine> rows(cell.size());
    for (std::size_t i = 0; i < cell.size(); ++i) rows[i] = affine{cell[i], &space};
    for (std::size_t k = 0; k < sides_.size(); ++k) {
      space.count = symbol_of(k);
      rows[sides_[k]] = affine::variable(cell[sides_[k]], space);
    }
    live_.push_back({std::move(rows), steps_.pinned, steps_.referee.blank()});
    if (!job.reads_action) steps_.judge_state(live_[0], 0, live_[0].rows);
    observe();
  }

  /// All runs of others as one set, from the step that they have reached. Its boxes before that step are theirs.
  flowpipe(const traced_problem& job, const manner& how, std::span<const flowpipe* const> others)
      : job_{&job}, how_{how}, steps_{job, how}, found_{others[0]->found_} {
    std::vector<branch> all;
    for (const flowpipe* other : others) {
      all.insert(all.end(), other->live_.begin(), other->live_.end());
      found_.boxes.unite(other->found_.boxes);
      found_.holds = found_.holds && other->found_.holds;
      steps_.space.paired = std::max(steps_.space.paired, other->steps_.space.paired);
      steps_.pinned = std::max(steps_.pinned, other->steps_.pinned);
    }
    live_ = std::move(all);
    merge(1);
  }

  /// Goes on up to a step, or to the end.
  cell_outcome& follow(std::size_t until = std::numeric_limits<std::size_t>::max()) {
    while (going_ && found_.step < until) {
      const std::size_t complete = found_.boxes.sides().size();
      try {
        advance();
        ++found_.step;
        observe();
      } catch (const lost_bounds& error) {
        found_.obstacle = error.what();
        found_.boxes.cut(complete);
        going_ = false;
      }
    }
    found_.substeps = steps_.substeps;
    for (std::size_t k = 0; k < sides_.size(); ++k)
      found_.blame[static_cast<Eigen::Index>(sides_[k])] = steps_.space.blame[symbol_of(k)];
    return found_;
  }

  [[nodiscard]] bool going() const noexcept { return going_; }
  [[nodiscard]] const cell_outcome& outcome() const noexcept { return found_; }

  /// Whether another has the same pairs, so that both can be joined.
  [[nodiscard]] bool fits(const flowpipe& other) const noexcept { return steps_.pinned == other.steps_.pinned; }

 private:
  [[nodiscard]] std::size_t symbol_of(std::size_t side) const noexcept {
    const std::size_t paired = steps_.space.paired;
    return side < paired ? side : symbol_space::with_pairs(paired) + side - paired;
  }

  /// Notes the sets of the present step, and whether to go on.
  void observe() {
    std::vector<interval> sides(job_->system.size());
    const std::size_t place = found_.boxes.sides().size();
    for (const branch& each : live_) {
      for (std::size_t i = 0; i < sides.size(); ++i) {
        const affine& row = each.rows[i];
        sides[i] = row.range();
        for (std::size_t k = 0; k < sides_.size() && row.spread() > 0; ++k)
          found_.influence[static_cast<Eigen::Index>(sides_[k])] += std::abs(row.factor(symbol_of(k))) / row.spread();
      }
      if (found_.step <= job_->horizon) found_.boxes.include(place, sides);
      for (std::size_t i = 0; i < how_.widest.size() && !found_.holds; ++i) {
        if (sides[i].width() > how_.widest[i]) throw lost_bounds{crossing};
      }
    }
    if (job_->reads_action && found_.step == 0) return;
    going_ = judged(found_.step - (job_->reads_action ? 1 : 0)) && found_.step < job_->steps();
  }

  /// Whether to go on. A requirement that is settled stays shown, even if the sets are lost later.
  [[nodiscard]] bool judged(std::size_t step) {
    const auto doubted = [](const branch& each) { return each.seen.doubted; };
    const auto settled = [&](const branch& each) { return steps_.referee.settled(each.seen, step); };
    if (how_.replayed != nullptr) {
      if (std::erase_if(live_, [](const branch& each) { return each.seen.violated; }) > 0) some_violated_ = true;
      found_.violated = live_.empty();
      if (!std::ranges::all_of(live_, settled)) return true;
      found_.holds = !some_violated_ && std::ranges::none_of(live_, doubted);
      return false;
    }
    if (found_.holds) return true;
    if (std::ranges::any_of(live_, doubted)) {
      found_.obstacle = crossing;
      return false;
    }
    found_.holds = std::ranges::all_of(live_, settled);
    return true;
  }

  /// With more effort there are more, as far as the horizon leaves time for them.
  [[nodiscard]] std::size_t most_branches() const noexcept {
    constexpr std::size_t most_moves = std::size_t{1} << 18U;
    const std::size_t asked = job_->asked.max_branches;
    if (how_.effort == 0 || asked >= most_moves) return asked;
    return std::max(asked, std::min(asked << static_cast<unsigned>(2 * how_.effort - 2), most_moves / job_->steps()));
  }

  void advance() {
    std::vector<move> moves;
    moves.reserve(live_.size());
    for (branch& each : live_) {
      moves.push_back(steps_.take(steps_.with_noise(std::move(each), found_.step), found_.step));
      if (how_.effort == 0 && moves.back().obstacle) break;
    }
    if (how_.effort > 0) moves = step_splitter{steps_, found_.step, how_.effort}(std::move(moves), most_branches());
    live_.clear();
    const std::size_t place = found_.boxes.sides().size();
    for (move& each : moves) {
      if (each.obstacle) throw lost_bounds{*each.obstacle};
      blame_plant(each);
      if (!each.tube.empty()) found_.boxes.include(place, each.tube);
      std::ranges::move(each.to, std::back_inserter(live_));
    }
    if (how_.effort == 0) return merge(most_branches());
    // Sets that have contracted are nearly linear, and need fewer branches. The next step may split each many times.
    const double width = relative_width();
    const bool contracted = width < peak_ / 2;
    peak_ = contracted ? width : std::max(peak_, width);
    if (contracted) merge((live_.size() + 1) / 2);
    if (live_.size() > most_branches() / 4) merge(most_branches() / 16 + 1);
  }

  /// The plant's errors are laid on the symbols by their shares of the state that had them.
  void blame_plant(const move& taken) {
    for (const branch& each : taken.to) {
      for (std::size_t i = 0; i < each.rows.size(); ++i) {
        const double width = each.rows[i].spread() + affine::negligible;
        const double share = std::min(taken.error[i] / width, 1.0) / width;
        for (std::size_t j = 0; j < steps_.space.blame.size(); ++j)
          steps_.space.blame[j] += share * std::abs(each.rows[i].factor(j));
      }
    }
  }

  /// The largest share that a variable's width has of its greatest so far.
  [[nodiscard]] double relative_width() {
    const std::vector<double> widths = widths_of(live_);
    greatest_.resize(widths.size());
    double share = 0;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      greatest_[i] = std::max(greatest_[i], widths[i]);
      share = std::max(share, widths[i] / greatest_[i]);
    }
    return share;
  }

  void merge(std::size_t most) {
    if (live_.size() <= most) return;
    std::vector<branch> merged;
    for (const std::span<const branch> group : grouped(live_, most)) {
      merged.push_back(joined(group, steps_.space));
      if (group.size() > 1) steps_.simplify(merged.back());
    }
    live_ = std::move(merged);
  }

  const traced_problem* job_;
  manner how_;
  stepper steps_;
  std::vector<std::size_t> sides_;  ///< Of the cell, but for those that are points.
  std::vector<branch> live_;
  std::vector<double> greatest_;
  double peak_ = 0;
  bool going_ = true;
  bool some_violated_ = false;
  cell_outcome found_;
};

}  // namespace rlverif::reach::detail
