#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <rlverif/core/error.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>
#include <string_view>
#include <vector>

namespace rlverif {

/// Mapless navigation: a round robot drives at constant speed to a target, in a square room with round obstacles.
///
/// Lengths are in metres from the middle of the room, and angles in radians, counterclockwise. The state holds the pose
/// and the target, but a policy is meant to see only `observe`. The heading is not wrapped, so `step` has no branch on
/// the state. Collisions are looked for at the states, not between them: keep a step shorter than `robot_radius`.
struct navigation {
  static constexpr int state_dim = 5;
  static constexpr int rays = 19;
  static constexpr int observation_dim = rays + 2;
  static constexpr int action_count = 3;
  static constexpr std::array<std::string_view, 5> feature_names{"x", "y", "heading", "target_x", "target_y"};
  using action_type = int;
  static constexpr int right = 0;
  static constexpr int straight = 1;
  static constexpr int left = 2;

  struct obstacle {
    double x = 0;
    double y = 0;
    double radius = 0;
  };

  std::vector<obstacle> obstacles{{-1.0, 1.0, 0.35}, {0.9, 1.1, 0.25}, {0.0, 0.0, 0.3},
                                  {-1.1, -0.8, 0.2}, {1.1, -0.7, 0.4}, {-0.1, -1.7, 0.3}};
  double half_side = 2.0;
  double robot_radius = 0.1;
  double speed = 0.3;
  double turn_rate = std::numbers::pi / 2;
  double time_step = 0.25;
  double max_range = 1.5;     ///< What a ray reads when it meets nothing nearer.
  double max_distance = 6.0;  ///< To the target, as far as `observe` tells.
  double target_radius = 0.2;
  double start_clearance = 0.3;  ///< Of the robot at its start and at the target; by default enough to turn away.
  std::size_t max_steps = 200;

  /// A uniform pose and target, both in the clear, and apart. Throws `input_error` if the room has no such places.
  [[nodiscard]] vec<5> reset(random_stream& random) const {
    for (int attempt = 0; attempt < 100'000; ++attempt) {
      vec<5> state;
      for (const int i : {0, 1, 3, 4}) state[i] = random.uniform(-half_side, half_side);
      state[2] = random.uniform(-std::numbers::pi, std::numbers::pi);
      if (std::min(clearance(state[0], state[1]), clearance(state[3], state[4])) >= start_clearance &&
          distance(state) > 2 * target_radius)
        return state;
    }
    throw input_error{"the room has no place for a start and a target; remove obstacles or lower start_clearance"};
  }

  /// Follows the exact arc. An action that is neither `left` nor `right` goes straight.
  template <class Scalar>
  [[nodiscard]] vec<5, Scalar> step(const vec<5, Scalar>& state, int action, random_stream& /*random*/) const {
    using std::cos;
    using std::sin;
    vec<5, Scalar> next = state;
    Scalar chord = Scalar(speed) * Scalar(time_step);
    Scalar direction = state[2];
    if ((action == left || action == right) && turn_rate != 0) {
      const auto rate = Scalar(action == left ? turn_rate : -turn_rate);
      const Scalar half_turn = rate * Scalar(time_step / 2);
      chord = Scalar(2 * speed) / rate * sin(half_turn);
      direction = state[2] + half_turn;
      next[2] = direction + half_turn;
    }
    next[0] = state[0] + chord * cos(direction);
    next[1] = state[1] + chord * sin(direction);
    return next;
  }

  /// The gap between a robot at this place and the nearest wall or obstacle; negative if they overlap.
  [[nodiscard]] double clearance(double x, double y) const noexcept {
    double nearest = half_side - std::max(std::abs(x), std::abs(y));
    for (const obstacle& next : obstacles)
      nearest = std::min(nearest, vec<2>{next.x - x, next.y - y}.norm() - next.radius);
    return nearest - robot_radius;
  }

  [[nodiscard]] static double distance(const vec<5>& state) noexcept {
    return (state.tail<2>() - state.head<2>()).norm();
  }

  /// Where the target lies, from -pi to pi: 0 is ahead, and positive is to the left.
  [[nodiscard]] static double bearing(const vec<5>& state) noexcept {
    return std::remainder(std::atan2(state[4] - state[1], state[3] - state[0]) - state[2], 2 * std::numbers::pi);
  }

  /// From the robot's centre, every 10 degrees: ray 0 looks to the right, 9 ahead and 18 to the left.
  [[nodiscard]] vec<rays> ranges(const vec<5>& state) const noexcept {
    vec<rays> found;
    for (int i = 0; i < rays; ++i) {
      const double angle = state[2] + std::numbers::pi * (i / (rays - 1.0) - 0.5);
      found[i] = cast(state.head<2>(), {std::cos(angle), std::sin(angle)});
    }
    return found;
  }

  /// The ranges, the bearing and the distance, each scaled to [0, 1].
  [[nodiscard]] vec<observation_dim> observe(const vec<5>& state) const noexcept {
    vec<observation_dim> seen;
    seen.head<rays>() = ranges(state) / max_range;
    seen[rays] = 0.5 + bearing(state) / (2 * std::numbers::pi);
    seen[rays + 1] = std::min(distance(state) / max_distance, 1.0);
    return seen;
  }

  /// The robot touches a wall or an obstacle.
  [[nodiscard]] bool failed(const vec<5>& state) const noexcept { return clearance(state[0], state[1]) <= 0; }
  [[nodiscard]] bool succeeded(const vec<5>& state) const noexcept {
    return distance(state) <= target_radius && !failed(state);
  }
  [[nodiscard]] bool terminated(const vec<5>& state) const noexcept { return failed(state) || succeeded(state); }

 private:
  /// How far a ray with a unit direction gets: 0 from inside an obstacle or outside the room.
  [[nodiscard]] double cast(const vec<2>& from, const vec<2>& direction) const noexcept {
    double range = max_range;
    for (const int k : {0, 1}) {
      if (std::abs(from[k]) >= half_side) return 0;
      if (direction[k] != 0) range = std::min(range, (std::copysign(half_side, direction[k]) - from[k]) / direction[k]);
    }
    for (const obstacle& next : obstacles) {
      const vec<2> centre = vec<2>{next.x, next.y} - from;
      const double outside = centre.squaredNorm() - next.radius * next.radius;
      if (outside <= 0) return 0;
      const double along = centre.dot(direction);
      if (along > 0 && along * along >= outside) range = std::min(range, along - std::sqrt(along * along - outside));
    }
    return range;
  }
};

}  // namespace rlverif
