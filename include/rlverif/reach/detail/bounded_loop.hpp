#pragma once

#include <cstddef>
#include <rlverif/bounds/outputs_of.hpp>
#include <rlverif/core/default_arithmetic.hpp>
#include <rlverif/system/loop.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace rlverif::reach::detail {

using rlverif::detail::affine;
using rlverif::detail::check_sides;
using rlverif::detail::lost_bounds;
using rlverif::detail::plus_or_minus;
using rlverif::detail::shortest_text;
using rlverif::detail::symbol_space;

/// A function, or an object with one call that is no template.
template <class Controller>
concept has_one_signature = !std::is_class_v<Controller> || requires { &Controller::operator(); };

/// Whether a simulation rounds the controller's result to the plant's `action_type`, which sets would not be.
template <class Loop>
[[nodiscard]] consteval bool rounds_action() {
  using traits = rlverif::detail::loop_traits<Loop>;
  using action = typename traits::action;
  return !std::same_as<action, typename traits::control> && !std::integral<action> && !std::same_as<action, double> &&
         !rlverif::detail::vector_of<action, double>;
}

/// Whether the loop can be run on sets. If not, it stops the build with the reason.
template <class Loop>
[[nodiscard]] consteval bool runs_on_sets() {
  using namespace rlverif::detail;
  using plant = typename Loop::plant_type;
  constexpr bool generic_controller = !has_one_signature<typename Loop::controller_type>;
  constexpr bool generic_observation =
      !has_observation<plant> || requires(const plant& p, const state_of<plant, affine>& x) {
        { p.observation(x) } -> vector_of<affine>;
      };
  static_assert(!opaque<plant>,
                "a proof needs the plant's equations, which a black box hides. Use falsify or rlverif::smc, or give "
                "the plant a step(x, u) that is a template over the scalar");
  if constexpr (opaque<plant>) {  // NOLINT(bugprone-branch-clone): the next test has messages of its own
    return false;
  } else if constexpr (!has_equations<Loop, true>()) {
    return false;
  } else if constexpr (!generic_controller || !generic_observation) {
    static_assert(generic_controller && generic_observation,
                  "a proof runs the controller and the observation on sets, but one takes only doubles. Make it a "
                  "template over the scalar, as in [](const auto& x)");
    return false;
  } else {
    constexpr bool generic =
        with_action<Loop, affine>([]<class... Action> { return plant_over<plant, affine, Action...>; });
    constexpr bool control_of_doubles =
        vector_of<typename loop_traits<Loop, affine>::control, double> && is_controlled<Loop>;
    static_assert(generic || !control_of_doubles,
                  "a proof runs the plant on sets, but the controller returns a vector of doubles whatever it is "
                  "given. Return a vec<N, S> for a vec<K, S>");
    static_assert(!rounds_action<Loop>(),
                  "a simulation rounds the controller's result to the plant's action_type, which a proof would leave "
                  "out. Make the action_type an integer, a double or a vector of doubles");
    static_assert(generic || control_of_doubles,
                  "a proof runs the plant on sets, but its step or flow takes only doubles. Write it as template "
                  "<class S> vec<N, S> step(const vec<N, S>& x, ...) const, or use falsify or rlverif::smc");
    return generic;
  }
}

/// Side i of a noise that may have none.
[[nodiscard]] inline interval noise_side(const box<>& noise, Eigen::Index i) noexcept {
  return i < noise.lower.size() ? noise[static_cast<std::size_t>(i)] : 0;
}

template <int Dim, class S>
[[nodiscard]] vec<Dim, S> vector_in(std::span<const S> numbers) {
  return Eigen::Map<const vec<Dim, S>>{numbers.data(), std::ssize(numbers)};
}

/// A loop as proofs see it. Its state is the plant's and then the controller's memory, and its noise is two boxes.
struct loop_shape {
  std::vector<std::string> names;  ///< Of the plant's part.
  std::vector<std::string> observed, pushed, actions;
  vec<dynamic> initial_memory;
  box<> sensor_noise;   ///< Without sides there is none.
  box<> process_noise;  ///< The same.
  double period = 0;
  bool has_flow = false;

  [[nodiscard]] std::size_t size() const noexcept {
    return names.size() + static_cast<std::size_t>(initial_memory.size());
  }

  /// A box of the plant's first states, with the first memory after them.
  [[nodiscard]] box<> with_initial_memory(const box<>& initial) const {
    check_sides("the initial set", initial, names.size());
    box<> all(size());
    all.lower << initial.lower, initial_memory;
    all.upper << initial.upper, initial_memory;
    return all;
  }
};

/// That with the user's code.
template <class Loop>
struct bounded_loop : loop_shape {
  using plant = typename Loop::plant_type;
  static constexpr int plant_dim = Loop::state_dim;
  static constexpr int memory_dim = rlverif::detail::memory_dim<typename Loop::controller_type>;
  static constexpr int state_dim = plant_dim == dynamic || memory_dim == dynamic ? dynamic : plant_dim + memory_dim;
  static constexpr bool flows = rlverif::detail::has_flow<Loop>;
  /// If not, the two functions that would run the user's code do nothing, so that no other error follows the reason.
  static constexpr bool usable = runs_on_sets<Loop>();

  const Loop& given;

  /// The boxes are search ranges, which hold all of the noise only after `require_ranges`.
  explicit bounded_loop(const Loop& system) : given{system} {
    static_cast<void>(usable);
    rlverif::detail::require_default_arithmetic();
    rlverif::detail::check_description(given);
    names = rlverif::detail::state_names(given.plant);
    observed = rlverif::detail::observed_names(given.plant);
    pushed = rlverif::detail::pushed_names(given.plant);
    actions = rlverif::detail::action_names(given.plant);
    initial_memory = rlverif::detail::initial_memory_of(given.controller);
    sensor_noise = rlverif::detail::search_box(given.sensor_noise, observed.size());
    process_noise = rlverif::detail::search_box(given.process_noise, pushed.size());
    period = given.period;
    has_flow = flows;
  }

  void require_ranges() const {
    rlverif::detail::require_ranges("the sensor noise", given.sensor_noise, observed);
    rlverif::detail::require_ranges("the process noise", given.process_noise, pushed);
  }

  /// The control under this sensor noise, which may have no entries. It updates the memory in `state`.
  template <class S>
    requires usable
  [[nodiscard]] auto control(vec<state_dim, S>& state, std::span<const S> noise,
                             const random_stream& offered = random_stream{0}) const {
    auto seen = rlverif::detail::observation_of<plant, S>(given.plant, plant_part(state));
    for (Eigen::Index i = 0; const S& error : noise) seen[i++] += error;
    vec<memory_dim, S> memory;
    if constexpr (memory_dim != 0) memory = state.tail(initial_memory.size());
    random_stream unused{offered};
    auto chosen = rlverif::detail::action_of(given, seen, memory, unused);
    if (unused() != random_stream{offered}())
      throw input_error{"the controller draws random numbers, which a proof cannot follow; give it one that does not"};
    if constexpr (memory_dim != 0) state.tail(initial_memory.size()) = memory;
    return chosen;
  }

  /// The next state or, for a flow, the derivative, in which the memory stays as it is. The process noise may have no
  /// entries. An environment gets the stream `offered`, and must not draw from it.
  template <class S, class Control>
    requires usable
  [[nodiscard]] vec<state_dim, S> response(const vec<state_dim, S>& state, const Control& chosen,
                                           std::type_identity_t<std::span<const S>> noise = {},
                                           const random_stream& offered = random_stream{0}) const {
    random_stream unused{offered};
    // NOLINTNEXTLINE(misc-const-correctness): it is moved out where there is no memory
    vec<plant_dim, S> next =
        rlverif::detail::response_of(given, plant_part(state), chosen, vector_in<dynamic>(noise), unused);
    if constexpr (plant_dim == dynamic) rlverif::detail::check_state_size(next.size(), names.size());
    if (unused() != random_stream{offered}())
      throw input_error{"the plant draws random numbers, which a proof cannot follow; bound them by process_noise"};
    if constexpr (memory_dim == 0) {
      return next;
    } else {
      vec<state_dim, S> all = state;
      all.head(next.size()) = next;
      if constexpr (flows) all.tail(initial_memory.size()).fill(S{0});
      return all;
    }
  }

  template <class S>
    requires(!usable)
  [[nodiscard]] vec<dynamic, S> control(vec<state_dim, S>& /*state*/, std::span<const S> /*noise*/,
                                        const auto&... /*offered*/) const {
    return {};
  }
  template <class S>
    requires(!usable)
  [[nodiscard]] vec<state_dim, S> response(const vec<state_dim, S>& state, const auto& /*chosen*/,
                                           std::type_identity_t<std::span<const S>> /*noise*/ = {},
                                           const auto&... /*offered*/) const {
    return state;
  }

  /// The state that these variables begin with.
  [[nodiscard]] vec<state_dim, affine> state_in(std::span<const affine> variables) const {
    return vector_in<state_dim>(variables.first(size()));
  }

  /// For a claim that depends on runs going on, which one that ends on the way does not.
  void check_runs_go_on() const {
    if (!rlverif::detail::has_terminated<plant> || given.ignore_terminated) return;
    throw input_error{
        "the plant has a `terminated`, which a proof cannot follow, so a run might end before it arrives. Prove that "
        "runs avoid the states in which they end, and set the loop's ignore_terminated"};
  }

 private:
  template <class S>
  [[nodiscard]] decltype(auto) plant_part(const vec<state_dim, S>& state) const {
    if constexpr (memory_dim == 0) {
      return state;
    } else {
      return vec<plant_dim, S>{state.head(std::ssize(names))};
    }
  }
};

/// The plant's first states, as the loop gives them.
template <class Loop>
[[nodiscard]] box<> start_of(const Loop& system) {
  const std::vector<std::string> names = rlverif::detail::state_names(system.plant);
  rlverif::detail::check_terms("the start", system.initial, names);
  rlverif::detail::require_whole_start(system.initial, names, "a proof cannot follow a reset");
  rlverif::detail::require_ranges("the start", system.initial, names);
  return rlverif::detail::search_box(system.initial, names.size());
}

}  // namespace rlverif::reach::detail
