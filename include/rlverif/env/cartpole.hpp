#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>
#include <string_view>

namespace rlverif {

/// A pole hinged on a cart (Barto, Sutton and Anderson, 1983), with the constants, Euler steps and limits of
/// Gymnasium's CartPole-v1. Action 1 pushes right, and any other left.
struct cartpole {
  static constexpr int state_dim = 4;
  static constexpr std::array<std::string_view, 4> feature_names{"x", "velocity", "angle", "angular_velocity"};
  using action_type = int;

  double gravity = 9.8;
  double cart_mass = 1.0;
  double pole_mass = 0.1;
  double half_length = 0.5;
  double push = 10.0;
  double time_step = 0.02;
  double max_x = 2.4;
  double max_angle = std::numbers::pi / 15;
  std::size_t max_steps = 500;

  [[nodiscard]] static vec<4> reset(random_stream& random) noexcept {
    vec<4> state;
    for (double& value : state) value = random.uniform(-0.05, 0.05);
    return state;
  }

  template <class Scalar>
  [[nodiscard]] vec<4, Scalar> step(const vec<4, Scalar>& state, int action, random_stream& /*random*/) const {
    using std::cos;
    using std::sin;
    const Scalar sin_angle = sin(state[2]);
    const Scalar cos_angle = cos(state[2]);
    const auto length = Scalar(half_length);
    const Scalar mass = Scalar(cart_mass) + Scalar(pole_mass);
    const Scalar pole_share = Scalar(pole_mass) / mass;
    const Scalar drive =
        Scalar(action == 1 ? push : -push) / mass + pole_share * length * state[3] * state[3] * sin_angle;
    const Scalar turn = (Scalar(gravity) * sin_angle - cos_angle * drive) /
                        (length * (Scalar(4.0) / Scalar(3.0) - pole_share * cos_angle * cos_angle));
    const Scalar slide = drive - pole_share * length * turn * cos_angle;
    const auto dt = Scalar(time_step);
    return {state[0] + dt * state[1], state[1] + dt * slide, state[2] + dt * state[3], state[3] + dt * turn};
  }

  [[nodiscard]] bool terminated(const vec<4>& state) const noexcept {
    return std::abs(state[0]) > max_x || std::abs(state[2]) > max_angle;
  }
};

}  // namespace rlverif
