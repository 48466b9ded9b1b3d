#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <rlverif/core/error.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/env/environment.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// What a plant can do decides which analyses take it. docs/concepts/plant.md has a model of each kind.
namespace rlverif {

/// What a `black_box` gives for one step, with the meanings that Gymnasium has for these words.
template <int Dim = dynamic>
struct transition {
  vec<Dim> observation;
  double reward = 0;
  bool terminated = false;
  bool truncated = false;
};

/// A simulator that holds its own state, and shows only observations. `state_dim` is their size, and may be `dynamic`.
///
/// Law: `reset` forgets all earlier episodes, and chance comes from the given streams alone, or from a generator that
/// `reset` seeds from its stream. A copy shares nothing with its original. Put one that cannot be copied in a
/// `plant_pool`.
template <class P>
concept black_box = requires(P& box, const typename P::action_type& action, random_stream& random) {
  { box.reset(random) } -> std::convertible_to<state_of<P>>;
  { box.step(action, random) } -> std::same_as<transition<P::state_dim>>;
  { box.feature_names[0] } -> std::convertible_to<std::string_view>;
};

namespace detail {

/// Eigen converts between any two vectors until it is compiled, so only the type of a result shows what a call can do.
template <class Result, class Scalar>
concept vector_of = std::same_as<typename std::remove_cvref_t<Result>::Scalar, Scalar>;

template <class Plant>
concept has_disturbances = requires(const Plant& p) { p.disturbance_names; };
template <class Plant>
concept has_action_names = requires(const Plant& p) { p.action_names; };

/// The number of `disturbance_names` if they are an array.
template <class Plant>
inline constexpr int disturbance_dim = [] {
  // NOLINTNEXTLINE(modernize-type-traits): for a vector, the other spelling would stop the build
  if constexpr (requires { std::tuple_size<std::remove_cvref_t<decltype(Plant::disturbance_names)>>::value; }) {
    return static_cast<int>(std::tuple_size_v<std::remove_cvref_t<decltype(Plant::disturbance_names)>>);
  } else {
    return dynamic;
  }
}();

/// The process noise of one step: a number for each of `pushed_names`.
template <class Plant, class Scalar = double>
using disturbance_of = vec<has_disturbances<Plant> ? disturbance_dim<Plant> : Plant::state_dim, Scalar>;

// In these, `Plant` is const or not, `Rest` is all that follows the state, and `Action` is absent for a plant that
// takes no control.

template <class Plant, class Scalar, class... Rest>
concept flows_with = requires(Plant& p, const state_of<Plant, Scalar>& x, const Rest&... rest) {
  { p.flow(x, rest...) } -> vector_of<Scalar>;
};

template <class Plant, class Scalar, class... Rest>
concept steps_with = requires(Plant& p, const state_of<Plant, Scalar>& x, Rest&... rest) {
  { p.step(x, rest...) } -> vector_of<Scalar>;
};

template <class Plant, class Scalar, class... Action>
concept flows_on = (!has_disturbances<Plant> && flows_with<Plant, Scalar, Action...>) ||
                   (has_disturbances<Plant> && flows_with<Plant, Scalar, Action..., disturbance_of<Plant, Scalar>>);

template <class Plant, class Scalar, class... Action>
concept steps_without_stream =
    (!has_disturbances<Plant> && steps_with<Plant, Scalar, const Action...>) ||
    (has_disturbances<Plant> && steps_with<Plant, Scalar, const Action..., const disturbance_of<Plant, Scalar>>);

template <class Plant, class Scalar, class... Action>
concept steps_with_stream =
    (!has_disturbances<Plant> && steps_with<Plant, Scalar, const Action..., random_stream>) ||
    (has_disturbances<Plant> &&
     steps_with<Plant, Scalar, const Action..., const disturbance_of<Plant, Scalar>, random_stream>);

/// An environment is always given its stream, so that a proof is about the same step as a simulation.
template <class Plant, class... Action>
concept takes_stream = (requires { typename Plant::action_type; } || !steps_without_stream<Plant, double, Action...>) &&
                       steps_with_stream<Plant, double, Action...>;

template <class Plant, class Scalar, class... Action>
concept steps_on = (takes_stream<Plant, Action...> && steps_with_stream<Plant, Scalar, Action...>) ||
                   (!takes_stream<Plant, Action...> && steps_without_stream<Plant, Scalar, Action...>);

}  // namespace detail

/// A plant whose state is a vector that we hold, with equations that can be run on `Scalar`. It has a `state_dim`, and
/// either `step(x, u)`, the next state, or `flow(x, u)`, its derivative. A `step` may take a `random_stream&` last.
/// Without an `Action` it takes no `u`. With `disturbance_names` it takes their values `w` after `u`.
///
/// Law: it keeps nothing between calls. Write it as a template over the scalar, and the code that simulates is the
/// code that is verified. Models: every `environment`.
template <class P, class Scalar, class... Action>
concept plant_over = detail::steps_on<const P, Scalar, Action...> || detail::flows_on<const P, Scalar, Action...>;

namespace detail {

// The optional members.

template <class Plant>
concept has_reset = requires(Plant& p, random_stream& random) { p.reset(random); };
template <class Plant>
concept has_terminated = requires(Plant& p, const state_of<Plant>& x) { p.terminated(x); };
template <class Plant>
concept has_observation = !black_box<Plant> && requires(Plant& p, const state_of<Plant>& x) { p.observation(x); };

/// What the controller sees, before any noise.
template <class Plant, class Scalar>
[[nodiscard]] auto observation_of(const Plant& plant, const state_of<Plant, Scalar>& state) {
  if constexpr (has_observation<Plant>) {
    using result = std::remove_cvref_t<decltype(plant.observation(state))>;
    vec<result::RowsAtCompileTime, Scalar> seen = plant.observation(state);
    if (seen.size() != std::ssize(plant.observation_names))
      throw input_error{"the plant needs one of its observation_names for each number of its observation"};
    return seen;
  } else {
    return state;
  }
}

/// The plant's `feature_names`, or else x0, x1 and so on.
template <class Plant>
[[nodiscard]] std::vector<std::string> state_names(const Plant& plant) {
  std::vector<std::string> names;
  if constexpr (requires { plant.feature_names; }) {
    for (const auto& name : plant.feature_names) names.emplace_back(name);
    if (Plant::state_dim != dynamic && std::ssize(names) != Plant::state_dim)
      throw input_error{"the plant's feature_names do not fit its state_dim. Give it a name for each number"};
  } else {
    static_assert(Plant::state_dim > 0, "a plant whose state_dim is dynamic needs feature_names, which give its size");
    for (int i = 0; i < Plant::state_dim; ++i) names.push_back("x" + std::to_string(i));
  }
  return names;
}

template <class Plant>
[[nodiscard]] std::vector<std::string> observed_names(const Plant& plant) {
  if constexpr (has_observation<Plant>) {
    static_assert(requires { plant.observation_names; }, "a plant with an observation needs observation_names");
    return {std::begin(plant.observation_names), std::end(plant.observation_names)};
  } else {
    return state_names(plant);
  }
}

/// What the process noise is given for: the plant's `disturbance_names`, or else the variables of its state.
template <class Plant>
[[nodiscard]] std::vector<std::string> pushed_names(const Plant& plant) {
  if constexpr (has_disturbances<Plant>) {
    return {std::begin(plant.disturbance_names), std::end(plant.disturbance_names)};
  } else {
    return state_names(plant);
  }
}

/// The signals that follow the state's in a formula.
template <class Plant>
[[nodiscard]] std::vector<std::string> action_names([[maybe_unused]] const Plant& plant) {
  if constexpr (has_action_names<Plant>) {
    return {std::begin(plant.action_names), std::end(plant.action_names)};
  } else {
    return {};
  }
}

/// At a size that is known only at run time, nothing else ties a state to its names.
inline void check_state_size(Eigen::Index found, std::size_t names) {
  if (std::cmp_equal(found, names)) return;
  throw input_error{"the environment gave a state of " + std::to_string(found) + " numbers, but has " +
                    std::to_string(names) + " feature_names. Give it a name for each number"};
}

}  // namespace detail
}  // namespace rlverif
