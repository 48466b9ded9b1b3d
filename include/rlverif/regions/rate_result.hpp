#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/core/stop_reason.hpp>
#include <rlverif/nn/network.hpp>
#include <rlverif/sets/interval.hpp>
#include <span>
#include <vector>

namespace rlverif {

/// How `rate` measures, and so what its answer rests on.
enum class rate_method : std::uint8_t {
  formal,    ///< A proved bracket.
  sfv,       ///< Semi-formal verification: the same tree, its leaves decided by samples. No guarantee.
  sample,    ///< Uniform samples, with a Clopper-Pearson interval.
  counting,  ///< CountingProVe: a lower bound with confidence, from a few random leaves counted formally.
};

/// Which input a leaf of the tree is halved along.
enum class split_rule : std::uint8_t { sensitivity, widest, random };

/// How far a rate or a preimage has come.
struct tree_progress {
  std::size_t leaves = 0;
  double lower = 0;  ///< The proved bracket on the violating share, or for a preimage the coverage in both.
  double upper = 1;
};

struct rate_options {
  rate_method method = rate_method::formal;
  double width = 0.01;  ///< Of the bracket or the interval. SFV aims at a standard error of a quarter of it.
  double confidence = 0.95;
  split_rule split = split_rule::sensitivity;
  std::size_t leaf_samples = 20;       ///< For SFV.
  std::size_t max_leaves = 1'000'000;  ///< Running out, like running out of time, only leaves a wider bracket.
  std::size_t memory_bytes = std::size_t{1} << 30U;  ///< For the leaves, and the reduced networks kept to save time.
  budget time{};
  std::uint64_t seed = 0;
  bool reals = false;  ///< Ask about the network over the reals alone, and not as it is executed in its own type.
  std::function<void(const tree_progress&)> progress{};  ///< Called between rounds of the formal method.
};

/// The share of a property's inputs at which it is violated. The safe rate is one minus that.
struct rate_result {
  /// `proved`: the share is between `lower` and `upper`. `statistical`: it is, with the `confidence`.
  /// `sampled`: there is only the `estimate`, and the ends are 0 and 1.
  guarantee rests_on = guarantee::sampled;
  double estimate = 0;
  double lower = 0;
  double upper = 1;
  double confidence = 0;
  bool complete = false;  ///< The width that was asked for was reached.
  std::size_t leaves = 0;
  std::size_t samples = 0;
  double tied = 0;  ///< The part of a proved bracket where outputs tie to within rounding, which no effort can decide.
  stop_reason stopped_by = stop_reason::method;
  arithmetic covers = arithmetic::reals;
  std::vector<std::size_t> violating_states{};  ///< From `rate_on_states`: which they are, from 0, in order.
};

namespace detail {

/// The methods note only the limit that they met, if any. This makes that `none` exactly when the result is complete.
template <class Result>
void settle_stop(Result& result, stop_reason without_limit = stop_reason::method) noexcept {
  if (result.stopped_by == stop_reason::none) result.stopped_by = without_limit;
  if (result.complete) result.stopped_by = stop_reason::none;
}

/// The share of the inputs that keep the property, on the same footing.
[[nodiscard]] inline rate_result complement(rate_result rate) noexcept {
  const interval kept = 1 - interval{rate.lower, rate.upper};
  rate.estimate = 1 - rate.estimate;
  rate.lower = std::abs(kept.lower);  // Never a negative zero.
  rate.upper = kept.upper;
  return rate;
}

}  // namespace detail

/// The mean over several properties. It rests on the weakest of their guarantees, and holds if all of theirs do, so
/// the chances of error add up.
[[nodiscard]] inline rate_result mean_rate(std::span<const rate_result> rates) {
  if (rates.empty()) throw input_error{"an average needs at least one property"};
  rate_result mean{.rests_on = guarantee::proved,
                   .confidence = 1,
                   .complete = true,
                   .stopped_by = stop_reason::none,
                   .covers = rates[0].covers};
  interval total;
  for (const rate_result& next : rates) {
    mean.rests_on = weakest(mean.rests_on, next.rests_on);
    mean.estimate += next.estimate / static_cast<double>(rates.size());
    total += interval{next.lower, next.upper};
    mean.confidence = std::max(0.0, mean.confidence - (1 - next.confidence));
    mean.complete = mean.complete && next.complete;
    mean.tied += next.tied / static_cast<double>(rates.size());
    mean.stopped_by = std::max(mean.stopped_by, next.stopped_by);
    mean.covers = std::min(mean.covers, next.covers);
    mean.leaves += next.leaves;
    mean.samples += next.samples;
  }
  total = mean.rests_on == guarantee::sampled ? interval{0, 1} : total / static_cast<double>(rates.size());
  if (rates.size() == 1) mean.violating_states = rates[0].violating_states;
  mean.lower = total.lower;
  mean.upper = total.upper;
  return mean;
}

}  // namespace rlverif
