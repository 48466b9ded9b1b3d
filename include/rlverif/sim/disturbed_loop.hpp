#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/monitor/specification.hpp>
#include <rlverif/sim/input_signal.hpp>
#include <rlverif/system/detail/episode_check.hpp>
#include <rlverif/system/detail/episode_trace.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// A loop's `start`, `sensor` and `push` as lists of ranges. Each has the name of a feature of the environment.
struct loop_disturbances {
  std::vector<input_range> initial{};  ///< Replaces that feature of the state that `reset` draws.
  std::vector<input_range> sensor{};   ///< Added to what the policy sees.
  std::vector<input_range> push{};     ///< Added to the state after every step.
  std::size_t segments = 20;           ///< Sensor errors and pushes are constant on so many parts of `max_steps`.
};

/// A loop as a simulator from an input, which holds its start and its noise, to a trace.
///
/// The signals are the features, any named actions and `ended`, which is 1 in a final state and else 0. A final state
/// is held to the end, so that a requirement over the whole episode is decided.
template <class Plant, class Controller>
class disturbed_loop {
  using loop_type = reach::loop<Plant, Controller>;

 public:
  /// Runs go as far as the requirement looks, and noise is constant on so many parts of them. If the plant or
  /// the controller takes a stream, the input `episode` chooses it.
  template <stl::specification Requirement>
  disturbed_loop(reach::loop<Plant, Controller> system, const Requirement& requirement, std::size_t segments = 20)
      : simulate_{std::move(system)},
        last_sample_{detail::last_sample_for(simulate_, requirement)},
        picks_episode_{may_draw()} {
    list_inputs(std::min(segments, steps()));
  }

  /// Whole episodes of a policy in an environment, which draws from the input's seed.
  disturbed_loop(Plant world, Controller act, const loop_disturbances& allowed)
      : simulate_{with({std::move(world), std::move(act)}, allowed)}, last_sample_{simulate_.last_sample()} {
    list_inputs(allowed.segments);
  }

  /// Its inputs are named like `initial_x`, `sensor_x` and `push_x`.
  [[nodiscard]] const input_space& inputs() const noexcept { return space_; }

  /// The stream that the plant and the controller draw from under an input, beginning with the plant's `reset`.
  [[nodiscard]] random_stream stream_of(const input_signal& input) const {
    const random_stream root{input.seed};
    if (!picks_episode_) return root;
    const double episode = input.parameters().back();
    if (!(episode >= 0) || episode > episodes) throw input_error{"the input's episode is not in its range"};
    return root.split(static_cast<std::uint64_t>(episode));
  }

  /// For `falsify`, which repeats them after its search.
  [[nodiscard]] detail::memory_check noted_calls(std::uint64_t seed, const budget& time) const {
    return detail::noted_episodes(simulate_, last_sample_, seed, time);
  }

  [[nodiscard]] trace operator()(const input_signal& input) const {
    if (input.space.channels.size() != space_.channels.size() ||
        input.space.parameters.size() != space_.parameters.size() || input.values.size() != input.space.size())
      throw input_error{"the input is not one of this loop's `inputs()`"};
    random_stream random = stream_of(input);
    return detail::episode_trace(
        simulate_, last_sample_, random, [&](std::size_t /*step*/) -> random_stream& { return random; },
        given_noise{&input, simulate_.step_time()});
  }

 private:
  static constexpr double episodes = 1e6;  ///< Far more than a search can try.

  struct given_noise {
    const input_signal* input;
    double step_time;

    [[nodiscard]] double start(std::size_t index, const uncertain_number& term, random_stream& /*random*/) const {
      return term.nearest(input->parameters()[index]);
    }
    [[nodiscard]] double noise(std::size_t step, std::size_t index, const uncertain_number& term,
                               random_stream& /*random*/) const {
      return term.nearest(input->at(static_cast<double>(step) * step_time)[index]);
    }
  };

  [[nodiscard]] static consteval bool may_draw() {
    if constexpr (detail::opaque<Plant> || detail::has_reset<Plant>) {
      return true;
    } else {
      return detail::takes_random<Controller, typename detail::loop_traits<loop_type>::observation> ||
             detail::with_action<loop_type>([]<class... Action> { return detail::takes_stream<Plant, Action...>; });
    }
  }

  [[nodiscard]] static loop_type with(loop_type system, const loop_disturbances& allowed) {
    const auto add = [](uncertainty& to, const std::vector<input_range>& ranges, std::span<const std::string> names) {
      for (const auto& [name, lower, upper] : ranges)
        to.terms.push_back({detail::axis_named(names, name), {lower, upper}});
    };
    add(system.initial, allowed.initial, detail::state_names(system.plant));
    add(system.sensor_noise, allowed.sensor, detail::observed_names(system.plant));
    add(system.process_noise, allowed.push, detail::pushed_names(system.plant));
    return system;
  }

  [[nodiscard]] std::size_t steps() const noexcept {
    return std::max<std::size_t>(1, (last_sample_ + simulate_.samples_a_step() - 1) / simulate_.samples_a_step());
  }

  void list_inputs(std::size_t segments) {
    const auto add = [](std::vector<input_range>& to, const char* prefix, std::span<const uncertainty::term> terms,
                        std::span<const std::string> names) {
      for (const auto& [axis, value] : terms) {
        std::string name = prefix + names[axis];
        while (std::ranges::find(to, name, &input_range::name) != to.end()) name += "_more";
        to.push_back({name, value.search_range().lower, value.search_range().upper});
      }
    };
    space_.segments = segments;
    space_.duration = static_cast<double>(steps()) * simulate_.step_time();
    add(space_.parameters, "initial_", simulate_.system().initial.terms, simulate_.names());
    add(space_.channels, "sensor_", simulate_.sensor_terms(), detail::observed_names(simulate_.system().plant));
    add(space_.channels, "push_", simulate_.process_terms(), detail::pushed_names(simulate_.system().plant));
    if (picks_episode_) space_.parameters.push_back({"episode", 0, episodes});
    space_.check();
  }

  detail::simulation<loop_type> simulate_;
  std::size_t last_sample_;
  bool picks_episode_ = false;
  input_space space_;
};

}  // namespace rlverif
