#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <rlverif/reach/detail/attack.hpp>
#include <rlverif/reach/detail/convoy.hpp>
#include <rlverif/reach/detail/halves.hpp>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// Splits the initial set, depth first and a batch at a time, until each cell is proved. Where one is not, simulations
/// look for a violation. Where even its centre is not, it is followed again with more effort.
class search {
 public:
  search(const traced_problem& job, const box<>& initial) : job_{&job}, initial_{&initial}, attack_{job, initial} {}

  [[nodiscard]] result run(executor_ref workers) && {
    const options& asked = job_->asked;
    open_.push_back({*initial_, std::make_shared<const box_sequence>()});
    if (job_->system.has_flow) choose_substeps();
    attack_.consider(attack_.sampled(*initial_, nullptr));
    attack_.run(asked.tolerance ? first_attack : 2);  // These show how wide the sets should be.
    std::size_t attacked_at = 0;
    while (!open_.empty() && !attack_.counterexample && !stuck_ && found_.cells < asked.max_cells &&
           !asked.time.spent()) {
      examine(std::min({open_.size(), batch_size, asked.max_cells - found_.cells}), workers);
      if (!proved() && found_.cells >= 2 * attacked_at) attack_.run(8 + (attacked_at = found_.cells) / 4);
      if (asked.progress) asked.progress({found_.cells, proved_share_});
    }
    if (!proved()) attack_.run(last_attack);
    return std::move(*this).conclusion();
  }

 private:
  static constexpr std::size_t batch_size = 32;     ///< Cells, whatever the executor.
  static constexpr std::size_t first_attack = 32;   ///< Runs that give a tolerance something to compare with.
  static constexpr std::size_t last_attack = 2000;  ///< Runs before giving up.

  struct cell {
    box<> sides;
    std::shared_ptr<const box_sequence> boxes;  ///< Its parent's.
    int depth = 0;
    int effort = 0;
    bool proved = false;
  };

  struct visit {
    cell part;
    cell_outcome outcome;
    std::vector<attack::sample> samples;
    box_sequence from_centre;   ///< Under noise, which no smaller cell makes smaller.
    bool centre_fails = false;  ///< Then no smaller cell will help.
  };

  static box<> centre_of(const box<>& sides) {
    box<> centre(sides.size());
    for (std::size_t i = 0; i < sides.size(); ++i) centre.set(i, sides[i].middle());
    return centre;
  }

  [[nodiscard]] bool is_noisy() const noexcept {
    const any_loop& system = job_->system;
    return system.sensor_noise.lower != system.sensor_noise.upper ||
           system.process_noise.lower != system.process_noise.upper;
  }

  /// Sets that need far shorter steps than a single run have blown up, and are better split.
  void choose_substeps() {
    const cell_outcome pilot = flowpipe{*job_, {most_halvings - 2}, centre_of(*initial_)}.follow();
    for (std::span sides = pilot.boxes.sides(); pilot.holds && !sides.empty(); sides = sides.subspan(initial_->size()))
      attack_.all.include(0, sides.first(initial_->size()));
    const std::size_t each = pilot.substeps / std::max<std::size_t>(pilot.step, 1);
    halvings_ = std::min(static_cast<int>(std::bit_width(each)), most_halvings - 2);
    attack_.substeps = std::max(attack_.substeps, 1 << halvings_);
  }

  [[nodiscard]] manner manner_of(const cell& part) const {
    manner how{std::min(halvings_ + 1 + part.depth / 8, most_halvings), part.effort};
    if (part.effort > 0 || part.proved || part.sides.lower == part.sides.upper) return how;
    // A set that is far wider than all that simulations reach has blown up. Deeper cells try for longer.
    for (std::size_t i = 0; const interval seen : attack_.all.sides()) {
      const double width = hull(seen, (*initial_)[i++]).width();
      how.widest.push_back(width > 0 ? width * std::exp2(2 + part.depth / 8.0) : rlverif::detail::infinity);
    }
    return how;
  }

  void examine(std::size_t count, executor_ref workers) {
    std::vector<visit> batch(count);
    convoy together{*job_};
    for (visit& each : batch) {
      each.part = std::move(open_.back());
      open_.pop_back();
      together.add(manner_of(each.part), each.part.sides);
    }
    std::vector<cell_outcome> outcomes = std::move(together).follow(workers);
    workers.for_each(count, [&](std::size_t i) {
      batch[i].outcome = std::move(outcomes[i]);
      look_closer(batch[i], random_stream{job_->asked.seed}.split(found_.cells + i));
    });
    found_.cells += count;
    for (std::size_t i = count; i-- > 0;) absorb(batch[i]);
  }

  void look_closer(visit& at, random_stream random) const {
    const cell& part = at.part;
    const bool shown = part.proved || at.outcome.holds;
    const bool tightens = job_->asked.tolerance.has_value();
    if (tightens || (!shown && part.depth % 4 == 0))
      at.samples = {attack_.sampled(part.sides, nullptr), attack_.sampled(part.sides, &random)};
    if (tightens && is_noisy()) at.from_centre = flowpipe{*job_, manner_of(part), centre_of(part.sides)}.follow().boxes;
    if (shown) return;
    if (part.sides.lower == part.sides.upper && part.effort > 0) {
      at.centre_fails = true;
    } else if (is_noisy() ? part.depth % 4 == 0 : part.depth % 8 == 4 || part.sides.lower == part.sides.upper) {
      at.centre_fails = !flowpipe{*job_, {most_halvings - 2, part.effort}, centre_of(part.sides)}.follow().holds;
    }
  }

  void absorb(visit& at) {
    for (attack::sample& each : at.samples) attack_.consider(std::move(each));
    if (complete(at.from_centre)) attack_.ends.include(0, at.from_centre.sides().last(initial_->size()));
    const cell& part = at.part;
    cell_outcome& outcome = at.outcome;
    outcome.boxes.intersect(*part.boxes);
    const bool shown = part.proved || outcome.holds;
    if (shown && !part.proved) proved_share_ += std::ldexp(1.0, -part.depth);
    if (!shown && !stuck_) {
      found_.step = outcome.step;
      found_.reason = outcome.obstacle;
    }
    const vec<dynamic> weights = outcome.blame / (outcome.blame.sum() + 1e-6) +
                                 outcome.influence / (outcome.influence.sum() + 1) +
                                 relative_widths(part.sides, *initial_) / (8.0 * static_cast<double>(initial_->size()));
    auto parts = (shown && tight(outcome.boxes)) || at.centre_fails ? std::nullopt : halves(part.sides, weights);
    if (!parts && (shown || part.effort == most_effort)) {
      stuck_ = stuck_ || !shown;
      return include(outcome.boxes);
    }
    const auto boxes = std::make_shared<const box_sequence>(std::move(outcome.boxes));
    if (!parts) return open_.push_back({part.sides, boxes, part.depth, part.effort + 1});
    open_.push_back({std::move(parts->first), boxes, part.depth + 1, part.effort, shown});
    open_.push_back({std::move(parts->second), boxes, part.depth + 1, part.effort, shown});
  }

  [[nodiscard]] bool complete(const box_sequence& boxes) const noexcept {
    return boxes.sides().size() >= initial_->size() * (1 + job_->horizon * (job_->system.has_flow ? 2 : 1));
  }

  [[nodiscard]] bool tight(const box_sequence& boxes) const {
    if (!job_->asked.tolerance) return true;
    if (!complete(boxes) || attack_.ends.sides().empty()) return false;
    return std::ranges::equal(
        boxes.sides().last(initial_->size()), attack_.ends.sides(), [&](interval outer, interval inner) {
          const double slack = *job_->asked.tolerance * inner.width() + 1e-9 * (1 + inner.magnitude());
          return outer.lower >= inner.lower - slack && outer.upper <= inner.upper + slack;
        });
  }

  void include(const box_sequence& boxes) {
    if (!all_) all_ = boxes;
    all_->unite(boxes);
  }

  [[nodiscard]] bool proved() const { return !stuck_ && std::ranges::all_of(open_, &cell::proved); }

  [[nodiscard]] result conclusion() && {
    for (const cell& part : open_) include(*part.boxes);
    const std::span<const interval> sides = all_.value().sides();
    const std::size_t size = initial_->size();
    for (std::size_t k = 0; k < sides.size() / size; ++k) {
      const bool is_tube = job_->system.has_flow && k % 2 == 1;
      box<>& next = (is_tube ? found_.tubes : found_.sets).emplace_back(job_->system.names.size());
      for (std::size_t i = 0; i < next.size(); ++i) next.set(i, sides[k * size + i]);
    }
    found_.counterexample = std::move(attack_.counterexample);
    if (found_.counterexample || proved()) {
      found_.answer = found_.counterexample ? verdict::violated : verdict::safe;
      found_.step.reset();
      if (found_.counterexample) found_.step = static_cast<std::size_t>(found_.counterexample->states.cols() - 1);
      found_.reason.clear();
    } else if (job_->asked.time.spent()) {
      found_.answer = verdict::timeout;
      found_.reason = "time ran out";
    } else {
      found_.reason += stuck_ ? ", even from a single initial state" : ", and the limit on cells was reached";
    }
    found_.stopped_by = stopped_by();
    return std::move(found_);
  }

  [[nodiscard]] stop_reason stopped_by() const noexcept {
    if (found_.counterexample || (open_.empty() && !stuck_)) return stop_reason::none;
    if (found_.answer == verdict::unknown) return stuck_ ? stop_reason::method : stop_reason::cells;
    return job_->asked.time.spent() ? stop_reason::time : stop_reason::cells;
  }

  const traced_problem* job_;
  const box<>* initial_;
  attack attack_;
  int halvings_ = 0;
  std::vector<cell> open_;
  std::optional<box_sequence> all_;  ///< Of the cells that are done.
  double proved_share_ = 0;
  bool stuck_ = false;
  result found_;
};

}  // namespace rlverif::reach::detail
