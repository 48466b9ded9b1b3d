#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/stats/binomial.hpp>
#include <string>
#include <vector>

namespace rlverif::stl {

struct episode_options {
  /// `complete` applies only to the episodes that reached a final state, never to those that were cut off.
  options each{};
  std::optional<std::size_t> clock{};  ///< The feature that holds the time. Without one, the states count from 0.
  bool clock_counts_steps = false;     ///< Then a final state may repeat the number of the step that led to it.
  double confidence = 0.95;
};

struct episodes_result {
  static constexpr guarantee rests_on = guarantee::statistical;

  std::vector<monitor_result> episodes{};
  std::size_t satisfied = 0, violated = 0, inconclusive = 0;
  /// The probability that an episode violates the formula, by Clopper and Pearson, if episodes are independent.
  /// The estimate and the lower end count the violations that were seen. The upper end also counts every inconclusive
  /// one.
  proportion violation_rate{};
};

/// Judges each episode as a trace. Its signals are the features and, if the rollouts kept them, `reward` and an
/// `action` of one number. Read a file with `read_options::as_signals`.
template <specification F, int Dim>
[[nodiscard]] episodes_result monitor_episodes(const F& requirement, const rollouts<Dim>& data,
                                               const episode_options& chosen = {}) {
  if (chosen.clock.value_or(0) >= data.feature_names().size())
    throw input_error{"the clock is not one of the features"};
  episodes_result result;
  std::vector<std::string> names = data.feature_names();
  const auto& steps = requirement.steps();
  const auto also = [&](const std::string& name) {
    const auto reads = [&](const detail::step& node) { return node.code == detail::op::signal && node.name == name; };
    if (std::ranges::count(names, name) > 0 || std::ranges::none_of(steps, reads)) return false;
    names.push_back(name);
    return true;
  };
  const bool rewards = also("reward");
  const bool actions = also("action");
  if (actions && data.size() > 0 && data.action(0).size() != 1)
    throw input_error{"an action has several numbers, so it is not one signal"};
  const std::size_t features = data.feature_names().size();
  trace states{names};
  std::vector<double> values(states.names().size());
  for (const episode& run : data.episodes()) {
    options each = chosen.each;
    each.complete = each.complete && (run.ending == ending::terminated || run.has_final_label) &&
                    data.outcome_of(run) != outcome::cut_off;
    states.clear();
    try {
      for (std::size_t step = 0; step < run.size; ++step) {
        std::copy_n(data.states()[run.first + step].data(), features, values.begin());
        if (rewards) values[features] = data.reward(run.first + step);
        if (actions) values.back() = data.action(run.first + step)[0];
        double time = chosen.clock ? values[*chosen.clock] : static_cast<double>(step);
        if (chosen.clock_counts_steps && step > 0 && step + 1 == run.size && time == states.times().back()) time += 1;
        states.add(time, values);
      }
      result.episodes.push_back(monitor(requirement, states, each));
    } catch (const input_error& error) {
      throw input_error{"episode " + rlverif::detail::quote(run.name) + ": " + error.what()};
    }
  }
  const auto count = [&](std::optional<bool> verdict) {
    return static_cast<std::size_t>(std::ranges::count(result.episodes, verdict, &monitor_result::verdict));
  };
  result.satisfied = count(true);
  result.violated = count(false);
  result.inconclusive = count(std::nullopt);
  const std::size_t total = result.episodes.size();
  result.violation_rate = clopper_pearson(result.violated, total, chosen.confidence);
  result.violation_rate.upper = clopper_pearson(total - result.satisfied, total, chosen.confidence).upper;
  return result;
}

}  // namespace rlverif::stl
