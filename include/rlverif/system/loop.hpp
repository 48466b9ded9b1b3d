#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/const_call.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/sets/functions.hpp>
#include <rlverif/system/controller.hpp>
#include <rlverif/system/detail/has_step.hpp>
#include <rlverif/system/plant.hpp>
#include <rlverif/system/uncertainty.hpp>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace rlverif::reach {

/// For a plant that takes no control.
struct no_controller {
  template <int Dim, class S>
  [[nodiscard]] vec<dynamic, S> operator()(const vec<Dim, S>& /*seen*/) const {
    return {};
  }
};

/// A closed loop: a plant, a controller, a start and noise. Every analysis takes one; see docs/systems.md.
///
///     const auto car = reach::loop{braking_car{}, policy}.start("gap", {8, 9}).sensor("gap", {-0.05, 0.05});
///
/// The plant is a `black_box`, a `plant_pool`, or a `plant_over` doubles and, for proofs, over any scalar. In each step
/// the controller is given the plant's observation plus the sensor noise, and the plant is given its action.
///
/// Law: the controller keeps nothing between calls, unless it `has_memory`, and threads may call it at once.
template <class Plant, class Controller = no_controller>
struct loop {
  using plant_type = std::remove_cvref_t<Plant>;
  using controller_type = std::remove_cvref_t<Controller>;
  static constexpr int state_dim = plant_type::state_dim;

  Plant plant{};
  Controller controller{};

  /// The time of one step, for which a `flow` has its control held. At 0 a formula's time counts steps, and a flow has
  /// continuous feedback, which only certificates take.
  double period = 0;

  uncertainty sensor_noise{};  ///< Added to the observation, anew in each step.

  /// Added to the result of each `step`, or to a `flow`. There a range may vary at every moment, and a random number is
  /// held for the period. A plant with `disturbance_names` is given it instead.
  uncertainty process_noise{};

  /// An environment's `terminated` cannot be run on sets, so a proof that depends on runs going on is refused, unless
  /// this says that they do.
  bool ignore_terminated = false;

  uncertainty initial{};      ///< The first state. What it leaves out comes from the plant's `reset`.
  std::size_t max_steps = 0;  ///< Of an episode. At 0 it is the plant's `max_steps`, or as far as the formula looks.
  std::size_t substeps = 10;  ///< Runge-Kutta steps to a period when a flow is simulated. A formula sees each.

  /// A copy in which this variable of the state starts there.
  [[nodiscard]] loop start(std::string_view name, const uncertain_number& value) const {
    const std::size_t axis = rlverif::detail::axis_named(rlverif::detail::state_names(plant), name);
    loop next = *this;
    std::erase_if(next.initial.terms, [&](const uncertainty::term& each) { return each.axis == axis; });
    next.initial.terms.push_back({axis, value});
    return next;
  }

  /// A copy with this added to the sensor noise of one variable of the observation.
  [[nodiscard]] loop sensor(std::string_view name, const uncertain_number& noise) const {
    loop next = *this;
    next.sensor_noise.terms.push_back(
        {rlverif::detail::axis_named(rlverif::detail::observed_names(plant), name), noise});
    return next;
  }

  /// A copy with this added to the process noise of one variable of the state, or of one disturbance.
  [[nodiscard]] loop push(std::string_view name, const uncertain_number& noise) const {
    loop next = *this;
    next.process_noise.terms.push_back(
        {rlverif::detail::axis_named(rlverif::detail::pushed_names(plant), name), noise});
    return next;
  }

 private:
  using observation_type = decltype(rlverif::detail::observation_of<plant_type, double>(
      std::declval<const plant_type&>(), std::declval<const vec<state_dim>&>()));
  static_assert(rlverif::detail::has_const_call<controller_type, const observation_type&>);
};

}  // namespace rlverif::reach

namespace rlverif::detail {

template <class Plant>
concept pooled = requires { typename Plant::lease; };

/// Only observations can be seen of it, and nothing can be set.
template <class Plant>
concept opaque = black_box<Plant> || pooled<Plant>;

/// The types of one step of a loop, and what the plant does with them.
template <class Loop, class S = double>
struct loop_traits {
  using plant = typename Loop::plant_type;
  using controller = typename Loop::controller_type;
  using state = state_of<plant, S>;
  using memory = vec<memory_dim<controller>, S>;
  using observation = decltype(observation_of<plant, S>(std::declval<const plant&>(), std::declval<const state&>()));
  using control = decltype(decide(std::declval<const controller&>(), std::declval<const observation&>(),
                                  std::declval<memory&>(), std::declval<random_stream&>()));

  /// The control as the plant takes it. On sets, only a discrete action can be the plant's own `action_type`.
  static auto action_kind() {
    if constexpr (!requires { typename plant::action_type; }) {
      return std::type_identity<control>{};
    } else if constexpr (std::same_as<S, double> || std::integral<typename plant::action_type>) {
      return std::type_identity<typename plant::action_type>{};
    } else {
      return std::type_identity<control>{};
    }
  }
  using action = typename decltype(action_kind())::type;
};

template <class Loop>
inline constexpr bool is_controlled = !std::same_as<typename Loop::controller_type, reach::no_controller>;

/// `ask.operator()<Action>()`, or for a loop without a controller `ask.operator()<>()`.
template <class Loop, class S = double, class Ask>
[[nodiscard]] consteval bool with_action(Ask ask) {
  if constexpr (is_controlled<Loop>) {
    return ask.template operator()<typename loop_traits<Loop, S>::action>();
  } else {
    return ask.template operator()<>();
  }
}

template <class Loop>
inline constexpr bool names_flow =
    with_action<Loop>([]<class... Action> { return flows_on<typename Loop::plant_type, double, Action...>; });

/// An environment's `step` is what is simulated, even if that calls a `flow`.
template <class Loop>
inline constexpr bool has_flow = names_flow<Loop> && !has_step<typename Loop::plant_type>;

/// Whether the plant's equations can be run. If not, it stops the build with the reason.
template <class Loop, bool Proving>
[[nodiscard]] consteval bool has_equations() {
  using plant = typename Loop::plant_type;
  constexpr bool fits = with_action<Loop>([]<class... Action> { return plant_over<plant, double, Action...>; });
  constexpr bool changes_itself = !fits && with_action<Loop>([]<class... Action> {
    return steps_on<plant, double, Action...> || flows_on<plant, double, Action...>;
  });
  constexpr bool has_both = names_flow<Loop> && has_step<plant> && (Proving || !environment<plant>);
  static_assert(!has_both,
                "the plant has both a step and a flow, and a proof about one says nothing of the other. To verify the "
                "step, rename the flow or make it private; to verify the flow, rename the step");
  static_assert(!changes_itself,
                "the plant's step or flow is not const, so it could keep a state that all runs would share. Make it "
                "const, or make the plant an rlverif::black_box, whose step(action, random) holds the state");
  static_assert(fits || changes_itself,
                "the plant needs a step(x, u) or a flow(x, u) that takes the controller's action and gives a vector, "
                "with a vector w after u if it has disturbance_names, or else the reset, step and feature_names of an "
                "rlverif::black_box");
  static_assert(
      has_terminated<const plant> || !requires { &plant::terminated; },
      "the plant's terminated must take the state alone, and be const or static, or no run would end");
  static_assert(
      has_observation<const plant> || !requires(const plant& p) { p.observation_names; },
      "the plant has observation_names, but no const observation(x) that takes its state");
  return fits && !has_both;
}

/// The plant's action for an observation. It updates the controller's memory.
template <class Loop, int Dim, class S>
[[nodiscard]] typename loop_traits<Loop, S>::action action_of(const Loop& system, const vec<Dim, S>& seen,
                                                              typename loop_traits<Loop, S>::memory& memory,
                                                              random_stream& random) {
  using action = typename loop_traits<Loop, S>::action;
  if constexpr (requires { typename action::PlainObject; }) {
    static_assert(std::same_as<action, typename action::PlainObject>,
                  "a controller must return a vector, and not an Eigen expression, whose operands would be gone");
  }
  [[maybe_unused]] const Eigen::Index remembered = memory.size();
  auto chosen = static_cast<action>(decide(system.controller, seen, memory, random));
  if (memory.size() != remembered) throw input_error{"the controller changed the size of its memory"};
  if constexpr (has_action_names<typename Loop::plant_type>) {
    static_assert(vector_of<action, S>, "a plant with action_names needs an action that is a vector of numbers");
    if (chosen.size() != std::ssize(system.plant.action_names))
      throw input_error{"the plant needs one of its action_names for each number of the controller's action"};
  }
  return chosen;
}

/// Calls the plant's `step` or `flow`, with `w` after the action if there is one.
template <class Loop, class S, class Action, class... Disturbance>
[[nodiscard]] vec<Loop::state_dim, S> call_plant(const Loop& system, const vec<Loop::state_dim, S>& state,
                                                 [[maybe_unused]] const Action& action,
                                                 [[maybe_unused]] random_stream& random, const Disturbance&... w) {
  constexpr bool draws =
      with_action<Loop>([]<class... Taken> { return takes_stream<typename Loop::plant_type, Taken...>; });
  const auto call = [&](const auto&... rest) -> vec<Loop::state_dim, S> {
    if constexpr (has_flow<Loop>) {
      return system.plant.flow(state, rest...);
    } else if constexpr (draws) {
      return system.plant.step(state, rest..., random);
    } else {
      return system.plant.step(state, rest...);
    }
  };
  if constexpr (is_controlled<Loop>) {
    return call(action, w...);
  } else {
    return call(w...);
  }
}

/// The next state or, for a flow, the derivative. Neither has the process noise yet.
template <class Loop, class S, class Action>
[[nodiscard]] vec<Loop::state_dim, S> response_of(const Loop& system, const vec<Loop::state_dim, S>& state,
                                                  const Action& action, random_stream& random) {
  static_assert(!has_disturbances<typename Loop::plant_type>,
                "this analysis adds the process noise to the state, so it takes no plant with disturbance_names");
  return call_plant(system, state, action, random);
}

/// The same under the process noise `w`, which has a number for each of `pushed_names`, or none if they are all 0.
template <class Loop, class S, class Action, int Pushed>
[[nodiscard]] vec<Loop::state_dim, S> response_of(const Loop& system, const vec<Loop::state_dim, S>& state,
                                                  const Action& action, const vec<Pushed, S>& w,
                                                  random_stream& random) {
  using plant = typename Loop::plant_type;
  if constexpr (has_disturbances<plant>) {
    using taken = disturbance_of<plant, S>;
    if (w.size() > 0) return call_plant(system, state, action, random, static_cast<const taken&>(w));
    return call_plant(system, state, action, random,
                      taken{taken::Constant(std::ssize(system.plant.disturbance_names), S{0.0})});
  } else {
    vec<Loop::state_dim, S> next = call_plant(system, state, action, random);
    if (w.size() == 0) return next;
    if constexpr (Loop::state_dim == dynamic) check_state_size(next.size(), static_cast<std::size_t>(w.size()));
    next += w;
    return next;
  }
}

/// Takes the classical Runge-Kutta step of order 4.
template <class State, class Derivative>
void runge_kutta(State& x, const Derivative& f, double length) {
  const State a = f(x);
  const State b = f(x + length / 2 * a);
  const State c = f(x + length / 2 * b);
  x += length / 6 * (a + 2 * b + 2 * c + f(x + length * c));
}

/// The most steps of an episode, if the loop or its plant says.
template <class Loop>
[[nodiscard]] std::optional<std::size_t> step_limit(const Loop& system) {
  if (system.max_steps > 0) return system.max_steps;
  if constexpr (requires { std::optional<std::size_t>{system.plant.max_steps}; }) {
    if (const std::optional<std::size_t> steps{system.plant.max_steps}; steps > 0U) return steps;
  }
  return std::nullopt;
}

/// Throws `input_error` for a start, a noise or a period that cannot be used.
template <class Loop>
void check_description(const Loop& system) {
  const std::vector<std::string> names = state_names(system.plant);
  check_terms("the start", system.initial, names);
  check_terms("the sensor noise", system.sensor_noise, observed_names(system.plant));
  check_terms("the process noise", system.process_noise, pushed_names(system.plant));
  const std::vector<std::string> actions = action_names(system.plant);
  for (const std::string& name : actions) {
    if (std::ranges::count(names, name) + std::ranges::count(actions, name) > 1)
      throw input_error{"the plant has two signals named " + quote(name) + ". Give each action a name of its own"};
  }
  if (!(system.period >= 0) || !std::isfinite(system.period))
    throw input_error{"a period must be finite and not negative, but is " + shortest_text(system.period)};
  if (!initial_memory_of(system.controller).allFinite()) throw input_error{"the initial_memory must be finite"};
}

/// For an analysis that follows runs through time.
template <class Loop>
void require_period(const Loop& system) {
  constexpr double shortest = 0x1p-900;  // Halving it for a step of integration stays exact.
  if (has_flow<Loop> && system.period < shortest)
    throw input_error{"a flow needs a period above 0, for which each control is held"};
}

}  // namespace rlverif::detail
