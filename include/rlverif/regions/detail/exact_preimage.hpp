#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/optim/dual_simplex.hpp>
#include <rlverif/regions/detail/margin_net.hpp>
#include <rlverif/regions/detail/planes.hpp>
#include <rlverif/regions/detail/subarea_tree.hpp>
#include <rlverif/regions/preimage_result.hpp>
#include <rlverif/verify/detail/relaxed_program.hpp>
#include <rlverif/verify/detail/targets.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Lists a polytope for each clause and each feasible activation pattern (Matoba and Fleuret, 2020). Neurons are cut in
/// order, so each cut is a plane in the inputs that depends only on the cuts before it. The polytopes are proved inner;
/// what they leave out is as thin as the rounding error, unless outputs tie on a whole region. The patterns
/// are those over the reals, and each comparison gives way by the most that an execution can round it.
class pattern_lister {
 public:
  pattern_lister(const network& net, const query& asked) : asked_{asked} {
    open_.push_back({with_margins(net, asked), sides_of(asked.outer)});
    const reduced_net& whole = open_.back().parent->net;
    for (const stage& next : whole.hidden_stages()) {
      if (!std::visit([](const auto& function) { return function.piecewise_linear; }, *next.function))
        throw input_error{"an exact preimage needs piecewise-linear activations, such as ReLU; use the formal method"};
    }
    if (!whole.substitutes())
      throw input_error{"the network is too large for an exact preimage; use the formal method"};
  }

  /// Returns whether every pattern was listed.
  bool run(const preimage_options& options, preimage_result& result) {
    while (!open_.empty()) {
      if (result.leaves >= options.max_leaves) result.stopped_by = stop_reason::leaves;
      if (bytes_ > options.memory_bytes / 2) result.stopped_by = stop_reason::memory;
      if (options.time.spent()) result.stopped_by = stop_reason::time;
      if (result.stopped_by != stop_reason::none) return false;
      const region next = std::move(open_.back());
      open_.pop_back();
      const auto outcome = bounds_.run(next.parent->net, {next.inputs, next.parent->targets, next.cut}, options.time);
      if (outcome == reducer::outcome::empty) continue;
      if (outcome != reducer::outcome::bounded) return false;
      clauses_.gather(asked_, bounds_.net(), next.parent->clauses);
      if (!prune(options.time)) continue;
      if (bounds_.net().hidden() > 0) {
        cut_first_neuron();
        continue;
      }
      ++result.leaves;
      box<> sides = asked_.outer;
      for (std::size_t k = 0; k < inputs_.size(); ++k) sides.set(bounds_.net().neurons[k].id, inputs_[k]);
      for (std::size_t i = 0; i < clauses_.size(); ++i) {
        result.found.regions.push_back(polytope_of(bounds_, clauses_[i], asked_, sides, true));
        missed_ += sliver(clauses_[i]);
        bytes_ += 2 * bytes_of(result.found.regions.back());
      }
      if (options.progress) options.progress({result.leaves});
    }
    return true;
  }

  /// At least the share of the box that is in the preimage and not in the list.
  [[nodiscard]] double missed() const noexcept { return missed_; }

 private:
  /// At most the share of the whole box that lies between the planes below and above a clause's targets.
  [[nodiscard]] double sliver(std::span<const weighted_target> clause) const noexcept {
    double share = 0;
    for (const weighted_target& part : clause) {
      double spread = 0;
      for (std::size_t k = 0; k < inputs_.size(); ++k)
        spread = std::max(spread, std::abs(bounds_.plane_below(part.target)[k]) * inputs_[k].width());
      share += std::min(1.0, 4 * bounds_.target_slack(part.target) / spread);
    }
    for (std::size_t k = 0; k < inputs_.size(); ++k)
      share *= inputs_[k].width() / asked_.outer[bounds_.net().neurons[k].id].width();
    return share;
  }

  bool prune(const budget& time) {
    return clip_to_clauses(bounds_, clauses_, inputs_, narrowed_,
                           [&](auto clause) { return !program_.refutes(solver_, bounds_, clause, narrowed_, time); });
  }

  void cut_first_neuron() {
    const reduced_net& net = bounds_.net();
    const double at = std::visit([&](const auto& function) { return function.split(net.neurons[net.inputs].sum); },
                                 *net.stages[0].function);
    const auto left = subproblem_of(net, clauses_, 0, clauses_.size());
    for (const bool above : {false, true}) open_.push_back({left, inputs_, neuron_cut{net.inputs, at, above}});
  }

  query asked_;
  std::vector<region> open_;
  double missed_ = 0;
  std::size_t bytes_ = 0;
  reducer bounds_;
  live_clauses clauses_;
  relaxed_program program_;
  any_lp_solver solver_ = any_lp_solver::of(dual_simplex{});
  std::vector<interval> inputs_, narrowed_;
};

}  // namespace rlverif::detail
