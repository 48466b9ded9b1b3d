#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/detail/packing.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/system/detail/episode_check.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::smc::detail {

using rlverif::detail::packed;
using rlverif::detail::simulation;

/// A state that is not a number meets no condition, so it would otherwise pass as safe.
template <class Run>
void check_state(const Run& now) {
  if (now.x.hasNaN())
    throw input_error{"the environment gave a state with a NaN at step " + std::to_string(now.sample)};
}

/// Episodes of a loop as an `experiment`. A `Judge` gives `notes()` for an episode, `begin`s and extends them with
/// each `step`, may know the outcome early (`settled`), and `concludes`. `measure` is what the user's own function
/// makes of a step.
template <class Loop, class Judge>
class episode_runner {
  using run_type = typename simulation<Loop>::run;
  using state = typename simulation<Loop>::state;
  using observation = typename simulation<Loop>::observation;
  using action = typename simulation<Loop>::action;
  static constexpr bool acts_on_many =
      !rlverif::detail::opaque<typename Loop::plant_type> && !simulation<Loop>::flows &&
      !simulation<Loop>::shows_action && !has_memory<typename Loop::controller_type> &&
      requires(const Loop& system, std::span<const observation> seen, std::span<action> chosen) {
        system.controller.act_on_many(seen, chosen);
      };

 public:
  static constexpr std::size_t lanes = acts_on_many ? 64 : 1;

  episode_runner(simulation<Loop> simulate, std::size_t last_sample, Judge judge)
      : simulate_{std::move(simulate)}, last_sample_{last_sample}, judge_{std::move(judge)} {}

  [[nodiscard]] auto operator()(random_stream& random) const {
    return follow(random, [](const state& /*seen*/) {});
  }

  /// The runs from `first` on, side by side. A lane whose episode ends takes the next.
  template <class Outcome>
  void run_many(const random_stream& root, std::size_t first, std::span<Outcome> outcomes) const {
    std::vector<lane> running;
    std::size_t next = 0;
    for (; next < std::min(lanes, outcomes.size()); ++next)
      begin(running.emplace_back(lane{judge_.notes()}), root.split(first + next), next);
    while (true) {
      for (std::size_t i = 0; i < running.size();) {
        if (!ended(running[i])) {
          ++i;
          continue;
        }
        outcomes[running[i].number] = judge_.conclude(running[i].notes, running[i].now);
        if (next < outcomes.size()) {
          begin(running[i], root.split(first + next), next);
          ++next;
        } else {
          if constexpr (acts_on_many) std::swap(running[i], running.back());
          running.pop_back();
        }
      }
      if (running.empty()) return;
      move_all(running);
    }
  }

  /// An episode and its outcome, by which a checkpoint knows the experiment.
  [[nodiscard]] std::string describe(random_stream& random) const {
    std::string seen = judge_.description();
    const auto outcome = follow(random, [&](const state& x) { seen += packed(x.template cast<float>().eval()); });
    return seen + packed(static_cast<float>(outcome), rlverif::detail::step_limit(simulate_.system()).value_or(0));
  }

  /// Calls to repeat after a check, to see that nothing has a memory.
  [[nodiscard]] rlverif::detail::memory_check noted_calls(std::uint64_t seed, const budget& time) const {
    const auto measure = [this](const state& from, const action& chosen, const run_type& to) -> double {
      return judge_.measure(from, chosen, to);
    };
    return rlverif::detail::noted_episodes(simulate_, last_sample_, measure, seed, time, judge_);
  }

 protected:
  simulation<Loop> simulate_;
  std::size_t last_sample_;
  Judge judge_;

 private:
  struct lane {
    decltype(std::declval<const Judge&>().notes()) notes;
    run_type now{};
    random_stream random{0};
    std::size_t number = 0;
  };

  void begin(lane& run, const random_stream& random, std::size_t number) const {
    run.random = random;
    run.number = number;
    simulate_.start(run.now, run.random);
    check_state(run.now);
    judge_.begin(run.notes, run.now);
  }

  [[nodiscard]] bool ended(const lane& run) const {
    return run.now.sample >= last_sample_ || run.now.terminated || run.now.truncated || judge_.settled(run.notes);
  }

  void move(lane& run, const action& chosen) const {
    const state from = run.now.x;
    simulate_.apply(run.now, chosen, run.random);
    check_state(run.now);
    judge_.step(run.notes, from, chosen, run.now);
  }

  void move_all(std::span<lane> running) const {
    if constexpr (acts_on_many) {
      std::array<observation, lanes> seen;
      std::array<action, lanes> actions{};
      for (std::size_t i = 0; i < running.size(); ++i) seen[i] = simulate_.sense(running[i].now, running[i].random);
      simulate_.system().controller.act_on_many(std::span<const observation>{seen}.first(running.size()),
                                                std::span{actions}.first(running.size()));
      for (std::size_t i = 0; i < running.size(); ++i) move(running[i], actions[i]);
    } else {
      move(running[0], simulate_.choose(running[0].now, running[0].random));
    }
  }

  template <class Watch>
  [[nodiscard]] auto follow(random_stream& random, const Watch& watch) const {
    lane run{judge_.notes()};
    for (begin(run, random, 0); watch(run.now.x), !ended(run);) move(run, simulate_.choose(run.now, run.random));
    random = run.random;
    return judge_.conclude(run.notes, run.now);
  }
};

}  // namespace rlverif::smc::detail
