#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <rlverif/core/executor.hpp>
#include <rlverif/reach/detail/flowpipe.hpp>
#include <span>
#include <vector>

namespace rlverif::reach::detail {

/// Follows several cells side by side. Where their runs have contracted it tries them as one set, which saves all but
/// one of them the rest of the way.
class convoy {
 public:
  explicit convoy(const traced_problem& job) : job_{&job} {}

  void add(const manner& how, const box<>& cell) {
    pipes_.emplace_back(*job_, how, cell);
    if (pipes_.size() == 1 || std::pair{how.effort, how.halvings} > std::pair{most_.effort, most_.halvings})
      most_ = how;
  }

  /// An outcome for each cell.
  [[nodiscard]] std::vector<cell_outcome> follow(executor_ref workers) && {
    const std::size_t steps = job_->horizon;
    const std::size_t legs = std::clamp<std::size_t>(steps / shortest_leg, 1, most_legs);
    const bool may_join = !job_->asked.tolerance;
    std::vector<cell_outcome> outcomes(pipes_.size());
    for (std::size_t leg = may_join ? 1 : legs; leg <= legs; ++leg) {
      workers.for_each(pipes_.size(), [&](std::size_t i) {
        pipes_[i].follow(leg == legs ? job_->steps() : steps * leg / legs);
        rlverif::detail::require_default_arithmetic();
      });
      if (leg < legs && finish_as_one()) break;
    }
    for (std::size_t i = 0; i < pipes_.size(); ++i) outcomes[i] = pipes_[i].going() ? together_ : pipes_[i].outcome();
    return outcomes;
  }

 private:
  static constexpr std::size_t most_legs = 16;  ///< It looks for contraction after each.
  static constexpr std::size_t shortest_leg = 16;
  static constexpr std::size_t fewest_cells = 4;  ///< For which a try that may fail is worth its cost.

  /// Whether most variables' ranges, over these cells, are now less than half as wide as they have been.
  [[nodiscard]] bool have_contracted(std::span<const flowpipe* const> going) const {
    box_sequence all = going[0]->outcome().boxes;
    for (const flowpipe* each : going) all.unite(each->outcome().boxes);
    const std::size_t size = job_->system.size();
    std::vector<double> widest(size);
    for (std::size_t k = 0; k < all.sides().size(); ++k)
      widest[k % size] = std::max(widest[k % size], all.sides()[k].width());
    std::size_t shrunk = 0;
    std::size_t wide = 0;
    for (std::size_t i = 0; const interval side : all.sides().last(size)) {
      wide += widest[i] > 0 ? 1U : 0U;
      shrunk += side.width() < widest[i++] / 2 ? 1U : 0U;
    }
    return 2 * shrunk > wide;
  }

  [[nodiscard]] bool finish_as_one() {
    std::vector<const flowpipe*> going;
    for (const flowpipe& each : pipes_) {
      if (each.going()) going.push_back(&each);
    }
    const auto fits = [&](const flowpipe* each) { return each->fits(*going[0]); };
    if (going.size() < fewest_cells || !std::ranges::all_of(going, fits) || !have_contracted(going)) return false;
    together_ = flowpipe{*job_, most_, going}.follow();
    return together_.holds && together_.obstacle.empty();
  }

  const traced_problem* job_;
  std::deque<flowpipe> pipes_;
  manner most_;
  cell_outcome together_;
};

}  // namespace rlverif::reach::detail
