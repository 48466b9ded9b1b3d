#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/budget.hpp>
#include <rlverif/markov/detail/bellman.hpp>
#include <rlverif/markov/detail/components.hpp>
#include <rlverif/markov/detail/eliminator.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

struct solver_plan {
  double precision = 1e-6;
  std::size_t max_sweeps = 0;  ///< Of one component.
  std::size_t max_edges = 0;   ///< For elimination; 0 rules it out.
  budget time{};
  bool exact = false;  ///< Whether to look for steps that need no rounding.
};

/// Solves x = bellman(x) one strongly connected component at a time, by iteration from both sides and by elimination,
/// which take turns with growing allowances of work. Unless the graph is a chain, the solution must be unique.
class component_solver {
 public:
  component_solver(const choice_graph& graph, std::span<const double> rewards, bool maximise, const solver_plan& plan,
                   std::vector<bracket>& values)
      : graph_{&graph},
        step_{graph, rewards, maximise, plan.exact},
        plan_{plan},
        values_{values},
        local_(graph.size(), no_state) {}

  /// Sets the values of the `open` states from those of the others. A component with no way out gets `trapped`.
  void solve(const state_set& open, double trapped) {
    for_each_component(*graph_, open, [&](std::span<const state_id> members) {
      const state_id first = members[0];
      if (members.size() == 1 && std::ranges::none_of(graph_->successors(first), [&](const weighted_state& next) {
            return next.state == first;
          })) {
        values_[first] = step_.of_state(first, values_, false);
        return;
      }
      members_ = members;
      for (state_id i = 0; i < members.size(); ++i) local_[members[i]] = i;
      if (start(trapped)) refine();
      for (const state_id state : members) local_[state] = no_state;
    });
  }

 private:
  /// Gives the members the range of their exits. Returns whether that leaves anything to solve.
  bool start(double trapped) {
    bracket range{infinity, -1};
    bool rewarded = false;
    double endless = 0;
    inherited_ = 0;
    entries_ = widest_ = 0;
    for (const state_id state : members_) {
      for (const state_id choice : graph_->choices(state)) rewarded = rewarded || step_.reward(choice) > 0;
      entries_ += graph_->successors(state).size();
      widest_ = std::max(widest_, graph_->successors(state).size());
      for (const auto& next : graph_->successors(state)) {
        if (local_[next.state] != no_state) continue;
        const bracket value = values_[next.state];
        range = {std::min(range.lower, value.lower), std::max(range.upper, value.upper)};
        if (value.lower == infinity) endless = infinity;
        if (value.upper > 1e-290) inherited_ = std::max(inherited_, value.width() / std::min(value.upper, 1e308));
      }
    }
    if (range.upper < 0) range = {trapped, trapped};
    if (graph_->is_chain()) range.lower = std::max(range.lower, endless);
    const bool solvable = range.upper < infinity && (rewarded || range.lower < range.upper);
    if (rewarded) range.upper = infinity;
    for (const state_id state : members_) values_[state] = range;
    return solvable;
  }

  void refine() {
    const bool small = members_.size() <= 32;
    if (small && plan_.max_edges > 0 && eliminate(1U << 20U) && narrow()) return;
    bool direct = plan_.max_edges > 0;
    std::size_t done = 0;
    for (std::size_t sweeps = 32; !plan_.time.spent(); sweeps *= 4) {
      bool moving = true;
      for (; moving && done < std::min(sweeps, plan_.max_sweeps); ++done) {
        moving = sweep();
        if (narrow() || plan_.time.spent()) return;
      }
      const bool last = !moving || done >= plan_.max_sweeps;
      if (direct && eliminate(last ? std::size_t{1} << 34U : 8 * sweeps * entries_)) direct = false;
      if (last || narrow()) return;
    }
  }

  [[nodiscard]] bool narrow() const {
    return std::ranges::all_of(members_, [&](state_id state) {
      const bracket value = values_[state];
      return value.upper < infinity && value.width() <= (inherited_ + plan_.precision / 8) * value.upper + 1e-300;
    });
  }

  bool tighten(state_id state, bracket next) noexcept {
    bracket& value = values_[state];
    const bool moved = next.lower > value.lower || next.upper < value.upper;
    value = {std::max(value.lower, next.lower), std::min(value.upper, next.upper)};
    return moved;
  }

  /// Returns whether anything moved.
  bool sweep() {
    bool moved = false;
    for (const state_id state : members_) moved = tighten(state, step_.of_state(state, values_, true)) || moved;
    return values_[members_[0]].upper == infinity ? seek_ceiling() : moved;
  }

  /// Rewards have no upper bound to start from. This raises a guess, by a margin each time, until no step exceeds it.
  bool seek_ceiling() {
    if (ceiling_of_ != members_[0]) ceiling_.assign(members_.size(), 0);
    ceiling_of_ = members_[0];
    double margin = std::numeric_limits<double>::min();
    for (const state_id state : members_) {
      margin = std::max(margin, values_[state].lower);
      values_[state].upper = ceiling_[local_[state]];
    }
    bool raised = false;
    for (const state_id state : members_) {
      const double next = step_.of_state(state, values_, true).upper;
      if (next <= values_[state].upper) continue;
      ceiling_[local_[state]] = values_[state].upper = next + margin;
      raised = true;
    }
    for (std::size_t i = 0; raised && i < members_.size(); ++i) values_[members_[i]].upper = infinity;
    return true;
  }

  bool eliminate(std::size_t work) {
    if (!graph_->is_chain()) return certify(&bracket::lower, -1, work) && certify(&bracket::upper, 1, work);
    system_.reset(members_.size());
    for (const state_id state : members_) {
      const double gain = step_.reward(state);
      system_.set_row(
          local_[state], graph_->rows[state], {gain, gain}, [&](state_id next) { return local_[next]; }, values_);
    }
    if (!system_.solve(plan_.max_edges, work, plan_.time)) return false;
    for (const state_id state : members_) tighten(state, system_.value(local_[state]));
    return true;
  }

  [[nodiscard]] double push() const noexcept { return 16 * sum_tolerance(widest_ + 8); }

  /// Policy iteration on equations pushed a little to one `side`. It only guesses: the guess becomes a bound if a
  /// rounded step moves no state past it, which by monotony puts the one solution on its other side.
  bool certify(double bracket::* end, double side, std::size_t work) {
    std::vector<bracket> known;
    for (const state_id state : members_) {
      known.push_back(values_[state]);
      values_[state].upper = values_[state].lower;
    }
    bool proved = false;
    for (int round = 0; round < 64 && !proved && improve(end, side, work); ++round) {
      proved = std::ranges::all_of(members_, [&](state_id state) {
        // Any strategy bounds the optimum from one side, so also ask that no choice does noticeably better.
        const double guess = values_[state].*end;
        return std::abs(step_.of_state(state, values_, false).*end - guess) <= 4 * push() * guess &&
               side * (step_.of_state(state, values_, true).*end) <= side * guess;
      });
    }
    for (const state_id state : members_) {
      bracket found{0, infinity};
      if (proved) found.*end = values_[state].*end;
      values_[state] = known[local_[state]];
      tighten(state, found);
    }
    return proved;
  }

  /// Replaces the guess by the value of the choices that are best for it.
  bool improve(double bracket::* end, double side, std::size_t work) {
    system_.reset(members_.size());
    std::vector<weighted_state> row;
    std::vector<bracket> exits;
    for (const state_id state : members_) {
      state_id best = no_state;
      double best_value = 0;
      for (const state_id choice : graph_->choices(state)) {
        const double value = step_.of_choice(choice, values_, state).*end;
        if (best != no_state && !step_.better(value, best_value)) continue;
        best = choice;
        best_value = value;
      }
      // The first right-hand side gives the value, and the second its response to the push.
      const auto chosen = step_.distribution(best, values_, end);
      row.clear();
      exits.clear();
      for (const auto [next, weight] : chosen) {
        row.push_back({static_cast<state_id>(row.size()), weight});
        exits.push_back({values_[next].*end, 0});
      }
      system_.set_row(
          local_[state], row, {step_.reward(best), values_[state].*end},
          [&](state_id i) { return local_[chosen[i].state]; }, exits);
    }
    if (!system_.solve(plan_.max_edges, work, plan_.time)) return false;
    return std::ranges::all_of(members_, [&](state_id state) {
      const auto [value, response] = system_.estimate(local_[state]);
      const double guess = std::max(0.0, value + side * push() * response);
      values_[state] = {guess, guess};
      return guess < 1e300;
    });
  }

  const choice_graph* graph_;
  bellman step_;
  solver_plan plan_;
  std::span<bracket> values_;
  std::vector<state_id> local_;  // Each member's place in the current component.
  std::span<const state_id> members_;
  std::size_t entries_ = 0, widest_ = 0;
  double inherited_ = 0;  // The relative width of the exits.
  std::vector<double> ceiling_;
  state_id ceiling_of_ = no_state;
  state_eliminator system_;
};

}  // namespace rlverif::detail
