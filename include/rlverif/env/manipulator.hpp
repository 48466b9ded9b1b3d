#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>
#include <string_view>

namespace rlverif {

/// An arm of six revolute joints that brings its tip to a target, one joint and one step at a time.
///
/// The state is the joint angles in radians, then the target in metres from the foot, with z up. Action 2j turns joint
/// j down by `joint_step`, action 2j + 1 turns it up, and any other number does nothing. Turning a joint past a limit
/// is a failure. The links have no thickness: they collide neither with each other nor with a floor.
struct manipulator {
  static constexpr int state_dim = 9;
  static constexpr int joint_count = 6;
  static constexpr int observation_dim = 9;
  static constexpr int action_count = 2 * joint_count;
  static constexpr std::array<std::string_view, 9> feature_names{"base", "shoulder", "elbow",    "forearm", "wrist",
                                                                 "hand", "target_x", "target_y", "target_z"};
  using action_type = int;
  static constexpr double degree = std::numbers::pi / 180;

  struct joint {
    int axis = 2;                  ///< It turns about x, y or z (0, 1 or 2) of the link before it.
    std::array<double, 3> link{};  ///< From this joint to the next, or to the tip, in its own frame.
    double lower = 0;
    double upper = 0;
  };

  /// With all angles zero the arm points straight up, and its tip is 5 cm off the axis.
  std::array<joint, joint_count> joints{{{2, {0, 0, 0.2}, -90 * degree, 90 * degree},
                                         {1, {0, 0, 0.35}, -15 * degree, 75 * degree},
                                         {1, {0, 0, 0.15}, 15 * degree, 135 * degree},
                                         {2, {0, 0, 0.15}, -90 * degree, 90 * degree},
                                         {1, {0, 0, 0.05}, -90 * degree, 90 * degree},
                                         {2, {0.05, 0, 0.05}, -90 * degree, 90 * degree}}};
  double joint_step = 3 * degree;
  double target_radius = 0.05;
  double reach = 1.0;  ///< No coordinate of the tip is larger; `observe` scales the target by it.
  std::size_t max_steps = 200;

  /// Uniform angles within the limits. The target is the tip of a second such pose, so it can be reached.
  [[nodiscard]] vec<9> reset(random_stream& random) const noexcept {
    vec<9> state = vec<9>::Zero();
    const auto draw_pose = [&] {
      for (int j = 0; const joint& next : joints) state[j++] = random.uniform(next.lower, next.upper);
    };
    draw_pose();
    state.tail<3>() = tip(state);
    draw_pose();
    return state;
  }

  template <class Scalar>
  [[nodiscard]] vec<9, Scalar> step(const vec<9, Scalar>& state, int action, random_stream& /*random*/) const {
    vec<9, Scalar> next = state;
    if (action >= 0 && action < action_count)
      next[action / 2] = state[action / 2] + Scalar(action % 2 == 1 ? joint_step : -joint_step);
    return next;
  }

  /// Forward kinematics, from the tip inwards: add a link, then turn by its joint.
  template <class Scalar>
  [[nodiscard]] vec<3, Scalar> tip(const vec<9, Scalar>& state) const {
    using std::cos;
    using std::sin;
    vec<3, Scalar> point = vec<3, Scalar>::Constant(Scalar(0.0));
    for (int j = joint_count - 1; j >= 0; --j) {
      const joint& own = joints[static_cast<std::size_t>(j)];
      for (int k = 0; const double length : own.link) point[k++] += Scalar(length);
      const Scalar sin_angle = sin(state[j]);
      const Scalar cos_angle = cos(state[j]);
      const Scalar first = point[(own.axis + 1) % 3];
      const Scalar second = point[(own.axis + 2) % 3];
      point[(own.axis + 1) % 3] = cos_angle * first - sin_angle * second;
      point[(own.axis + 2) % 3] = sin_angle * first + cos_angle * second;
    }
    return point;
  }

  [[nodiscard]] double distance(const vec<9>& state) const noexcept { return (tip(state) - state.tail<3>()).norm(); }

  /// The state scaled to [0, 1]: each angle between its limits, and the target between -`reach` and `reach`.
  [[nodiscard]] vec<9> observe(const vec<9>& state) const noexcept {
    vec<9> seen = (state.array() + reach) / (2 * reach);
    for (int j = 0; const joint& next : joints) {
      seen[j] = (state[j] - next.lower) / (next.upper - next.lower);
      ++j;
    }
    return seen.cwiseMax(0.0).cwiseMin(1.0);
  }

  /// A joint is past a limit.
  [[nodiscard]] bool failed(const vec<9>& state) const noexcept {
    for (int j = 0; const joint& next : joints) {
      const double angle = state[j++];
      if (angle < next.lower || angle > next.upper) return true;
    }
    return false;
  }
  [[nodiscard]] bool succeeded(const vec<9>& state) const noexcept {
    return !failed(state) && distance(state) <= target_radius;
  }
  [[nodiscard]] bool terminated(const vec<9>& state) const noexcept { return failed(state) || succeeded(state); }
};

}  // namespace rlverif
