#pragma once

#include <rlverif/monitor/specification.hpp>
#include <rlverif/shield/barrier_filter.hpp>
#include <rlverif/shield/guards.hpp>
#include <rlverif/sim/greedy_policy.hpp>
#include <rlverif/system/detail/state_condition.hpp>
#include <rlverif/system/loop.hpp>
#include <type_traits>
#include <utility>

// Shields from a loop and a formula `always p`. They look one step ahead, through the loop's plant and under all of its
// noise, and keep p true in the next state. Making one allocates; using it does not.
namespace rlverif {
namespace detail {

/// Any other controller, even one that holds such a policy, may change the observation or the action.
template <class Controller>
inline constexpr bool is_greedy = false;
template <class Net>
inline constexpr bool is_greedy<greedy_policy<Net>> = true;

/// A loop's plant with the step that shields take. The plant is copied.
template <class Loop>
struct shielded_plant {
  static constexpr int state_dim = Loop::state_dim;
  using plant_type = typename Loop::plant_type;
  static_assert(!opaque<plant_type> && !has_flow<Loop> && !has_observation<plant_type> && state_dim != dynamic,
                "a shield looks ahead from the state that it reads, so it needs a plant with a step(x, u), a fixed "
                "state_dim and no observation");

  plant_type plant;
  box<state_dim> sensor_noise{};
  box<state_dim> process_noise{};
  disturbance_of<plant_type, interval> disturbances;  ///< The process noise instead, if the plant names them.

  explicit shielded_plant(const Loop& system) : plant{system.plant} {
    check_description(system);
    const auto bounds = [&](const char* what, const uncertainty& noise) {
      require_ranges(what, noise, state_names(plant));
      return noise.terms.empty() ? box<state_dim>{} : box<state_dim>{search_box(noise, state_dim)};
    };
    sensor_noise = bounds("the sensor noise", system.sensor_noise);
    if constexpr (has_disturbances<plant_type>) {
      static_assert(disturbance_dim<plant_type> != dynamic, "a shield needs disturbance_names that are a std::array");
      require_ranges("the process noise", system.process_noise, pushed_names(plant));
      if (!system.process_noise.terms.empty())
        disturbances = as_intervals(search_box(system.process_noise, disturbance_dim<plant_type>));
    } else {
      process_noise = bounds("the process noise", system.process_noise);
    }
  }

  /// A plant that draws random numbers might go anywhere.
  template <class S, class Action>
  [[nodiscard]] vec<state_dim, S> step(const vec<state_dim, S>& x, const Action& u) const {
    static_assert(steps_on<const plant_type, S, Action>,
                  "a shield runs the plant on intervals, so its step must be const and a template over the scalar");
    if constexpr (!steps_on<const plant_type, S, Action>) {
      return x;
    } else if constexpr (has_disturbances<plant_type> && std::same_as<S, interval>) {
      return plant.step(x, u, disturbances);
    } else if constexpr (has_disturbances<plant_type>) {
      return plant.step(x, u, disturbances.unaryExpr([](interval side) { return side.middle(); }).eval());
    } else if constexpr ((
                             requires { typename plant_type::action_type; } || !requires { plant.step(x, u); }) &&
                         requires(random_stream& random) { plant.step(x, u, random); }) {
      random_stream random{0};
      vec<state_dim, S> next = plant.step(x, u, random);
      if (random() == random_stream{0}()) return next;
      if constexpr (std::same_as<S, interval>) next.fill(interval::whole());
      return next;
    } else {
      return plant.step(x, u);
    }
  }
};

}  // namespace detail

/// A `shield` for a loop whose controller is a `greedy_policy`. It allows an action if p is proved of the next state.
/// The loop must outlive it, since it holds the network.
template <class Plant, class Controller, stl::specification Formula, class Fallback>
[[nodiscard]] auto shield_for(const reach::loop<Plant, Controller>& system, const Formula& formula, Fallback fallback) {
  static_assert(
      detail::is_greedy<std::remove_cvref_t<Controller>>,
      "shield_for hands the plant the index of a score, so the controller must be a greedy_policy itself. Put any "
      "mapping of actions into the plant's step; for a continuous action see filter_for");
  const detail::shielded_plant model{system};
  const auto excess = [model, condition = detail::invariant_of(formula.steps(), detail::state_names(system.plant))](
                          const vec<Plant::state_dim, interval>& x, int action) {
    return condition((model.step(x, action) + detail::as_intervals(model.process_noise)).eval());
  };
  return shield{system.controller.net, model.sensor_noise, std::move(fallback), condition_guard{excess}};
}

template <class Plant, class Controller, class Formula, class Fallback>
void shield_for(const reach::loop<Plant, Controller>&&, const Formula&, Fallback) = delete;

/// A `barrier_filter` whose barrier is the margin of p, for actions within `limits`. It does not call the controller,
/// so that may have a memory.
template <class Plant, class Controller, stl::specification Formula, int ActionDim>
[[nodiscard]] auto filter_for(const reach::loop<Plant, Controller>& system, const Formula& formula,
                              const box<ActionDim>& limits, double rate = 1) {
  const detail::shielded_plant model{system};
  return barrier_filter{model,
                        detail::invariant_of(formula.steps(), detail::state_names(system.plant)),
                        limits,
                        rate,
                        model.sensor_noise,
                        model.process_noise};
}

}  // namespace rlverif
