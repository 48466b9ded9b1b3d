#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/monitor/late_failures.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/stats/binomial.hpp>
#include <string>
#include <vector>

namespace rlverif::stl {

struct episode_options {
  /// `complete` applies to the episodes that reached a final state or a label of success. It never applies to those
  /// that were cut off, or that lack a final state which the formula would read.
  options each{};
  std::optional<std::size_t> clock{};  ///< The feature that holds the time. Without one, see `rollouts::set_period`.
  bool clock_counts_steps = false;     ///< Then a final state may repeat the number of the step that led to it.
  double confidence = 0.95;
  bool series = false;  ///< Also give the robustness at every sample.
  budget time{};        ///< It throws `reading_timeout` once this is spent.
};

/// The robustness at each sample of one trace.
struct timed_robustness {
  std::vector<double> time{}, robustness{};
};

struct episodes_result {
  static constexpr guarantee rests_on = guarantee::statistical;

  std::vector<monitor_result> episodes{};
  std::size_t satisfied = 0, violated = 0, inconclusive = 0;
  /// The probability that an episode violates the formula, by Clopper and Pearson, if episodes are independent.
  /// The estimate and the lower end count the violations that were seen. The upper end also counts every inconclusive
  /// one.
  proportion violation_rate{};
  std::size_t repeats = 0;            ///< Episodes that repeat an earlier one exactly, which the rate leaves out.
  std::size_t lost_final_states = 0;  ///< Inconclusive episodes that ended, but whose final state was not logged.
  std::optional<late_failures> near_time_limit{};  ///< Of the violations.
  std::vector<std::string> untriggered{};          ///< The premises of the implications that triggered in no episode.
  std::vector<timed_robustness> series{};          ///< Of each episode, if asked for.
};

namespace detail {

[[nodiscard]] episodes_result judge_episodes(const formula_ref& requirement, const rollouts<>& data,
                                             const episode_options& chosen);

}  // namespace detail

/// Judges each episode as a trace. Its signals are the features and, if the rollouts kept them, `reward` and either
/// `action` or `action_0`, `action_1` and so on. Read a file with `read_options::as_signals`.
template <specification F>
[[nodiscard]] episodes_result monitor_episodes(const F& requirement, const rollouts<>& data,
                                               const episode_options& chosen = {}) {
  return detail::judge_episodes({requirement, requirement.steps()}, data, chosen);
}

}  // namespace rlverif::stl

#ifndef RLVERIF_COMPILED
#include <rlverif/monitor/episodes.ipp>
#endif
