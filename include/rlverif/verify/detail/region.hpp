#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <rlverif/verify/detail/live_clauses.hpp>
#include <rlverif/verify/detail/targets.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// What is left to decide in a region once it is bounded. Its two halves start from it.
struct subproblem {
  reduced_net net;
  std::vector<std::uint32_t> clauses;  ///< Those of the query that may still hold.
  std::vector<std::uint32_t> targets;  ///< The positions of those that they need.
};

/// With the clauses from `first` to before `end`.
[[nodiscard]] inline std::shared_ptr<const subproblem> subproblem_of(const reduced_net& net,
                                                                     const live_clauses& clauses, std::size_t first,
                                                                     std::size_t end) {
  auto left = std::make_shared<subproblem>(subproblem{net, {}, std::vector<std::uint32_t>(net.targets().size())});
  left->clauses.reserve(end - first);
  for (std::size_t i = first; i < end; ++i) {
    left->clauses.push_back(clauses.id(i));
    for (const weighted_target& part : clauses[i]) left->targets[part.target] = part.target + 1;
  }
  std::erase(left->targets, 0);
  for (std::uint32_t& target : left->targets) --target;
  return left;
}

/// What the whole of a query's box starts from. The net has a target for each comparison.
[[nodiscard]] inline std::shared_ptr<const subproblem> root_subproblem(reduced_net net, const query& asked) {
  auto whole = std::make_shared<subproblem>(subproblem{std::move(net), std::vector<std::uint32_t>(asked.clauses.size()),
                                                       std::vector<std::uint32_t>(asked.comparisons.size())});
  std::iota(whole->clauses.begin(), whole->clauses.end(), 0U);
  std::iota(whole->targets.begin(), whole->targets.end(), 0U);
  return whole;
}

[[nodiscard]] inline std::shared_ptr<const subproblem> root_subproblem(const network& net, const query& asked) {
  return root_subproblem(reduced_net{net, targets_of(net, asked), asked.covered, asked.outer}, asked);
}

/// A part of a query's box that waits to be bounded.
struct region {
  std::shared_ptr<const subproblem> parent;
  std::vector<interval> inputs;
  std::optional<neuron_cut> cut{};
  double priority = 0;  ///< The least goes first.
  std::size_t depth = 0;

  [[nodiscard]] std::size_t bytes() const noexcept {
    return sizeof(*this) + parent->net.bytes() + inputs.size() * sizeof(interval) +
           (parent->clauses.size() + parent->targets.size()) * sizeof(std::uint32_t);
  }
};

/// Shrinks a box to where a plane of a `reducer` or a `dual_ascent` is at most zero. Returns false if that is nowhere.
[[nodiscard]] inline bool clip_box(std::span<interval> inputs, const double* factors, double constant) noexcept {
  double least = constant;
  for (std::size_t k = 0; k < inputs.size(); ++k)
    least += factors[k] * (factors[k] > 0 ? inputs[k].lower : inputs[k].upper);
  if (!std::isfinite(least)) return true;
  if (least > 0) return false;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!(std::abs(factors[k]) * inputs[k].width() > -least)) continue;
    const double reach = -least / std::abs(factors[k]) * (1 + 0x1p-50);
    if (factors[k] > 0) {
      inputs[k].upper = std::min(inputs[k].upper, next_up(inputs[k].lower + reach));
    } else {
      inputs[k].lower = std::max(inputs[k].lower, next_down(inputs[k].upper - reach));
    }
  }
  return true;
}

/// The part of the net's box where the planes below a clause's targets allow it. Returns false if there is none.
[[nodiscard]] inline bool clip_by_planes(const reducer& bounds, std::span<const weighted_target> clause,
                                         std::vector<interval>& inputs) {
  inputs.clear();
  for (const envelope& side : bounds.variables().first(bounds.net().inputs)) inputs.push_back(side.range);
  for (int round = 0; round < (clause.size() > 1 ? 2 : 1); ++round) {
    for (const weighted_target& part : clause) {
      const std::span plane = bounds.plane_below(part.target);
      if (!clip_box(inputs, plane.data(), plane.back())) return false;
    }
  }
  return true;
}

/// Drops the clauses that their planes or `survives(clause)` refute, and sets `inputs` to the box around what the
/// others allow. `survives` may clip `narrowed` further. Returns whether any is left.
template <class Survives>
bool clip_to_clauses(const reducer& bounds, live_clauses& clauses, std::vector<interval>& inputs,
                     std::vector<interval>& narrowed, const Survives& survives) {
  inputs.clear();
  for (std::size_t i = clauses.size(); i-- > 0;) {
    if (!clip_by_planes(bounds, clauses[i], narrowed) || !survives(clauses[i])) {
      clauses.remove(i);
    } else if (inputs.empty()) {
      inputs = narrowed;
    } else {
      std::ranges::transform(inputs, narrowed, inputs.begin(), hull);
    }
  }
  return clauses.size() > 0;
}

}  // namespace rlverif::detail
