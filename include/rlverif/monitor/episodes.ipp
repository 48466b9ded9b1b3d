#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/data/detail/endings.hpp>
#include <rlverif/data/detail/final_rows.hpp>
#include <rlverif/data/detail/repeats.hpp>
#include <rlverif/monitor/detail/episode_signals.hpp>
#include <rlverif/monitor/episodes.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::stl::detail {

inline void add_length(rlverif::detail::episode_lengths& lengths, const episode& run, bool may_be_stopped,
                       const trace& samples, const monitor_result& judged) {
  if (!judged.violated()) return lengths.add_other(run.size - 1, may_be_stopped);
  const auto decided = std::ranges::lower_bound(samples.times(), judged.time.value_or(samples.times().front()));
  lengths.add_failure(static_cast<std::size_t>(decided - samples.times().begin()));
}

/// Fills in the counts and the rate, once each episode has its verdict.
inline void tally(episodes_result& result, const std::vector<bool>& copies, double confidence) {
  std::size_t violated = 0;
  std::size_t not_satisfied = 0;
  for (std::size_t index = 0; index < result.episodes.size(); ++index) {
    const monitor_result& each = result.episodes[index];
    result.satisfied += each.satisfied() ? 1U : 0U;
    result.violated += each.violated() ? 1U : 0U;
    result.inconclusive += each.verdict ? 0U : 1U;
    if (copies[index]) {
      ++result.repeats;
      continue;
    }
    violated += each.violated() ? 1U : 0U;
    not_satisfied += each.satisfied() ? 0U : 1U;
  }
  const std::size_t draws = result.episodes.size() - result.repeats;
  result.violation_rate = clopper_pearson(violated, draws, confidence);
  result.violation_rate.upper = clopper_pearson(not_satisfied, draws, confidence).upper;
}

/// Each episode's verdict, without the counts.
[[nodiscard]] inline episodes_result judge_each(const formula_ref& requirement,
                                                const rlverif::detail::rollout_storage& log, episode_signals& signals,
                                                const episode_options& chosen) {
  episodes_result result;
  rlverif::detail::episode_lengths lengths;
  for (std::size_t index = 0; index < log.episodes.size(); ++index) {
    if (chosen.time.spent()) throw reading_timeout{"the time ran out while judging the episodes"};
    const episode& run = log.episodes[index];
    const outcome end = log.outcome_of(run);
    const bool ended = end == outcome::finished ||
                       (end == outcome::failed && (run.ending == ending::terminated || run.has_final_label));
    options each = chosen.each;
    each.complete = each.complete && ended && !signals.miss_final_state(run);
    try {
      const trace& samples = signals.of(run);
      const monitor_result& judged = result.episodes.emplace_back(monitor(requirement, samples, each));
      if (chosen.series) {
        std::vector<double> values = robustness_series(requirement, samples, each);
        result.series.push_back({{samples.times().begin(), samples.times().end()}, std::move(values)});
      }
      if (index == 0) result.untriggered = judged.untriggered;
      std::erase_if(result.untriggered,
                    [&](const std::string& premise) { return std::ranges::count(judged.untriggered, premise) == 0; });
      add_length(lengths, run, log.may_be_stopped(run), samples, judged);
      result.lost_final_states += ended && signals.miss_final_state(run) && !judged.verdict ? 1U : 0U;
      if (judged.satisfied() && index < log.guessed_filler.size() && signals.read_steps() &&
          !monitor(requirement, signals.of(run, &log.guessed_filler[index]), each).satisfied()) {
        throw input_error{
            "every episode's last reward is 0, which may be filler, and the formula holds only if it is. Say which "
            "with --final-reward real or --final-reward filler"};
      }
    } catch (const input_error& error) {
      throw input_error{"episode " + rlverif::detail::quote(run.name) + ": " + error.what()};
    }
  }
  result.near_time_limit = lengths.bunching();
  return result;
}

/// The trace with one more sample, in which each signal repeats its last change.
[[nodiscard]] inline trace continued(trace samples) {
  if (samples.size() < 2) return samples;
  const auto next = [](std::span<const double> values) {
    const double value = rlverif::detail::one_step_on(values[values.size() - 2], values.back());
    return std::isfinite(value) ? value : values.back();
  };
  std::vector<double> values(samples.names().size());
  for (std::size_t signal = 0; signal < values.size(); ++signal) values[signal] = next(samples.values(signal));
  samples.add(next(samples.times()), values);
  return samples;
}

/// What the formula makes of the terminated episodes whose last rows may not be their final states.
[[nodiscard]] inline rlverif::detail::termination_evidence weigh_terminations(
    const formula_ref& requirement, const rlverif::detail::rollout_storage& log, episode_signals& signals,
    const options& complete) {
  options open = complete;
  open.complete = false;
  const auto fails_one_step_on = [&](const trace& samples) {
    try {
      return monitor(requirement, continued(samples), open).violated();
    } catch (const input_error&) {
      return true;  // The signals have left the range in which the formula has a value.
    }
  };
  rlverif::detail::termination_evidence found;
  for (const episode& run : log.episodes) {
    if (!signals.read_state() || !rlverif::detail::ends_unexplained(log, run)) continue;
    const trace& samples = signals.of(run);
    const monitor_result judged = monitor(requirement, samples, open);
    found.explains_some = found.explains_some || judged.violated();
    if (!judged.verdict && monitor(requirement, samples, complete).satisfied())
      found.add_cleared(fails_one_step_on(samples));
  }
  return found;
}

RLVERIF_ENGINE episodes_result judge_episodes(const formula_ref& requirement, const rollouts<>& data,
                                              const episode_options& chosen) {
  if (chosen.clock.value_or(0) >= data.feature_names().size())
    throw input_error{"the clock is not one of the features"};
  const rlverif::detail::rollout_storage& log = data.storage();
  if (chosen.each.complete) rlverif::detail::check_endings(log, rlverif::detail::failure_labels(log.labels));
  episode_signals signals{log, requirement.steps(), chosen.clock, chosen.clock_counts_steps};
  episodes_result result = judge_each(requirement, log, signals, chosen);
  if (chosen.each.complete && weigh_terminations(requirement, log, signals, chosen.each).suggests_loss()) {
    signals.doubt_final_states();
    result = judge_each(requirement, log, signals, chosen);
  }
  tally(result, rlverif::detail::repeat_finder{log, chosen.clock}.copies(), chosen.confidence);
  return result;
}

}  // namespace rlverif::stl::detail
