#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/system/loop.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Gives each term of a start or a noise its value by drawing it. Any other source is called in the same way: `index`
/// counts the terms of the start, or those of one step, where the sensors' come first.
struct drawn_noise {
  [[nodiscard]] static double start(std::size_t /*index*/, const uncertain_number& term, random_stream& random) {
    return term.draw(random);
  }
  [[nodiscard]] static double noise(std::size_t /*step*/, std::size_t /*index*/, const uncertain_number& term,
                                    random_stream& random) {
    return term.draw(random);
  }
};

/// Whether a loop can be run on doubles. If not, it stops the build with the reason.
template <class Loop, class Plant = typename Loop::plant_type>
[[nodiscard]] consteval bool can_simulate() {
  if constexpr (opaque<Plant>) {
    static_assert(std::copy_constructible<Plant>,
                  "a black box that cannot be copied goes into a loop as plant_pool{std::move(box)} or, to run in "
                  "parallel, as plant_pool{factory}");
    return std::copy_constructible<Plant>;
  } else {
    return has_equations<Loop, false>();
  }
}

/// At run-time sizes each vector that is returned is allocated, which a plant and a controller may spare each other.
template <class Loop>
concept works_in_place = requires(const Loop& system, vec<dynamic>& numbers) {
  system.plant.observe(numbers, numbers);
  system.plant.advance(numbers, numbers, numbers, 1.0);
  system.controller.decide(numbers, numbers, numbers);
} && has_action_names<typename Loop::plant_type> && has_disturbances<typename Loop::plant_type>;

/// Runs a loop on doubles, for recording, falsification and statistical checks alike.
///
/// A run moves from sample to sample: by one step or, for a flow, by one Runge-Kutta step. Threads may share it.
template <class Loop>
class simulation {
  using traits = loop_traits<Loop>;
  using plant = typename Loop::plant_type;
  using nothing = std::tuple<>;
  struct no_room {};

  static constexpr bool usable = can_simulate<Loop>();
  static auto instance_kind() {
    if constexpr (!usable || !opaque<plant>) {
      return std::type_identity<nothing>{};
    } else if constexpr (pooled<plant>) {
      return std::type_identity<typename plant::lease>{};
    } else {
      return std::type_identity<std::optional<plant>>{};
    }
  }
  using instance_type = typename decltype(instance_kind())::type;

 public:
  using state = typename traits::state;
  using observation = typename traits::observation;
  using action = typename traits::action;

  using disturbance = disturbance_of<plant>;

  static constexpr bool flows = has_flow<Loop>;
  /// Then each action is chosen on arriving at its state, so that a sample has both.
  static constexpr bool shows_action = has_action_names<plant>;

  /// All that the future of an episode depends on. It can be copied unless the plant is pooled.
  struct run {
    state x{};
    [[no_unique_address]] typename traits::memory memory{};
    [[no_unique_address]] instance_type instance{};
    [[no_unique_address]] std::conditional_t<flows, std::pair<action, disturbance>, nothing> held{};
    [[no_unique_address]] std::conditional_t<shows_action, action, std::monostate> shown{};
    /// The observation and the disturbance.
    [[no_unique_address]] std::conditional_t<works_in_place<Loop>, std::pair<observation, disturbance>, no_room> room{};
    std::size_t sample = 0;
    double reward = 0;  ///< Of a black box's last step.
    bool terminated = false;
    bool truncated = false;  ///< By a black box itself.
  };

  explicit simulation(Loop system)
      : system_{std::move(system)},
        names_{state_names(system_.plant)},
        pushed_{std::ssize(pushed_names(system_.plant))} {
    check_description(system_);
    require_period(system_);
    sensor_ = noise_terms(system_.sensor_noise);
    process_ = noise_terms(system_.process_noise);
    if (flows && system_.substeps == 0) throw input_error{"a flow needs at least 1 substep"};
    if (opaque<plant> && !(process_.empty() && system_.initial.terms.empty()))
      throw input_error{"the state of a black box cannot be set, so its loop can have no start and no process noise"};
    if (!opaque<plant> && !has_reset<plant>) require_whole_start(system_.initial, names_, "the plant has no reset");
  }

  [[nodiscard]] const Loop& system() const noexcept { return system_; }
  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }
  [[nodiscard]] const std::vector<uncertainty::term>& sensor_terms() const noexcept { return sensor_; }
  [[nodiscard]] const std::vector<uncertainty::term>& process_terms() const noexcept { return process_; }

  /// What a formula may read: the state, the action if it has names, and `ended`.
  [[nodiscard]] std::vector<std::string> signal_names() const {
    std::vector<std::string> all = names_;
    for (std::string& name : action_names(system_.plant)) all.push_back(std::move(name));
    all.emplace_back("ended");  // A saved trace with a column "terminated" would be read as episodes.
    return all;
  }

  [[nodiscard]] std::size_t samples_a_step() const noexcept { return flows ? system_.substeps : 1; }
  [[nodiscard]] double step_time() const noexcept { return system_.period > 0 ? system_.period : 1; }
  [[nodiscard]] double sample_time() const noexcept { return step_time() / static_cast<double>(samples_a_step()); }

  /// The last sample of a whole episode, for an analysis that has no formula to say how far to go.
  [[nodiscard]] std::size_t last_sample() const {
    if (const auto steps = step_limit(system_)) return *steps * samples_a_step();
    throw input_error{"nothing says how long an episode is. Set the loop's max_steps"};
  }

  /// Begins an episode. A run that has borrowed a plant keeps it.
  template <class Source = drawn_noise>
  void start(run& now, random_stream& random, const Source& source = {}) const {
    if constexpr (opaque<plant>) {
      if constexpr (!pooled<plant>) {
        now.instance.emplace(system_.plant);
      } else if (!now.instance) {
        now.instance = system_.plant.borrow();
      }
      now.x = sized(now.instance->reset(random));
    } else if constexpr (has_reset<plant>) {
      now.x = sized(system_.plant.reset(random));
    } else {
      now.x = state::Zero(std::ssize(names_));
    }
    for (std::size_t index = 0; const auto& [axis, value] : system_.initial.terms)
      now.x[static_cast<Eigen::Index>(axis)] = source.start(index++, value, random);
    now.memory = initial_memory_of(system_.controller);
    now.sample = 0;
    now.truncated = false;
    now.terminated = is_final(now.x);
    if constexpr (shows_action) show(now, random, source);
  }

  /// What the controller is given.
  template <class Source = drawn_noise>
  [[nodiscard]] observation sense(const run& now, random_stream& random, const Source& source = {}) const {
    observation seen = observation_of<plant, double>(system_.plant, now.x);
    blur(seen, now.sample, random, source);
    return seen;
  }

  /// The action up to the next sample.
  template <class Source = drawn_noise>
  [[nodiscard]] action choose(run& now, random_stream& random, const Source& source = {}) const {
    if constexpr (shows_action) {
      return now.shown;
    } else {
      if constexpr (flows) {
        if (now.sample % system_.substeps != 0) return now.held.first;
      }
      return decision(now, random, source);
    }
  }

  /// Moves to the next sample under that action.
  template <class Source = drawn_noise>
  void apply(run& now, const action& chosen, random_stream& random, const Source& source = {}) const {
    if constexpr (opaque<plant>) {
      auto next = now.instance->step(chosen, random);
      now.x = sized(std::move(next.observation));
      now.reward = next.reward;
      now.terminated = next.terminated;
      now.truncated = next.truncated && !next.terminated;
    } else if constexpr (works_in_place<Loop>) {
      if (now.sample % samples_a_step() == 0)
        disturb(now.room.second.setZero(pushed_), now.sample / samples_a_step(), random, source);
      system_.plant.advance(now.x, chosen, now.room.second, flows ? sample_time() : 0);
      now.terminated = is_final(now.x);
    } else if constexpr (flows) {
      if (now.sample % system_.substeps == 0) {
        now.held = {chosen, disturbance::Zero(pushed_)};
        disturb(now.held.second, now.sample / system_.substeps, random, source);
      }
      const auto derivative = [&](const state& x) -> state {
        return sized(response_of(system_, x, chosen, now.held.second, random));
      };
      runge_kutta(now.x, derivative, sample_time());
      now.terminated = is_final(now.x);
    } else if constexpr (usable && has_disturbances<plant>) {
      disturbance w = disturbance::Zero(pushed_);
      disturb(w, now.sample, random, source);
      now.x = sized(response_of(system_, now.x, chosen, w, random));
      now.terminated = is_final(now.x);
    } else if constexpr (usable) {
      take_step(now.x, chosen, random);
      if (!process_.empty()) disturb(now.x, now.sample, random, source);
      now.terminated = is_final(now.x);
    }
    ++now.sample;
    if constexpr (shows_action) {
      if (now.sample % samples_a_step() == 0) show(now, random, source);
    }
  }

  template <class Source = drawn_noise>
  void advance(run& now, random_stream& random, const Source& source = {}) const {
    if constexpr (shows_action) {
      apply(now, now.shown, random, source);
    } else {
      apply(now, choose(now, random, source), random, source);
    }
  }

 private:
  template <class Source>
  void blur(observation& seen, std::size_t sample, random_stream& random, const Source& source) const {
    for (std::size_t index = 0; const auto& [axis, value] : sensor_)
      seen[static_cast<Eigen::Index>(axis)] += source.noise(sample / samples_a_step(), index++, value, random);
  }

  template <class Source>
  void show(run& now, random_stream& random, const Source& source) const {
    if constexpr (works_in_place<Loop>) {
      system_.plant.observe(now.x, now.room.first);
      blur(now.room.first, now.sample, random, source);
      system_.controller.decide(now.room.first, now.memory, now.shown);
    } else {
      now.shown = decision(now, random, source);
    }
  }

  template <class Source>
  [[nodiscard]] action decision(run& now, random_stream& random, const Source& source) const {
    if constexpr (!has_observation<plant>) {
      if (sensor_.empty()) return action_of(system_, now.x, now.memory, random);  // It saves a copy.
    }
    return action_of(system_, sense(now, random, source), now.memory, random);
  }

  [[nodiscard]] state sized(state x) const {
    if constexpr (Loop::state_dim == dynamic) check_state_size(x.size(), names_.size());
    return x;
  }

  /// The plant is inlined, since copying a small state that it has just written stalls the processor.
  [[gnu::flatten]] void take_step(state& x, const action& chosen, random_stream& random) const {
    x = sized(response_of(system_, x, chosen, random));
  }

  [[nodiscard]] bool is_final([[maybe_unused]] const state& x) const {
    if constexpr (!opaque<plant> && has_terminated<plant>) {
      return system_.plant.terminated(x);
    } else {
      return false;
    }
  }

  template <class Source>
  void disturb(disturbance& x, std::size_t step, random_stream& random, const Source& source) const {
    for (std::size_t index = sensor_.size(); const auto& [axis, value] : process_)
      x[static_cast<Eigen::Index>(axis)] += source.noise(step, index++, value, random);
  }

  Loop system_;
  std::vector<std::string> names_;
  Eigen::Index pushed_;  ///< The size of a `disturbance`.
  std::vector<uncertainty::term> sensor_, process_;
};

}  // namespace rlverif::detail
