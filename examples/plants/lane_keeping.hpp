#pragma once

#include <array>
#include <cstddef>
#include <rlverif/nn/mlp.hpp>
#include <rlverif/ssmt/hybrid.hpp>
#include <rlverif/ssmt/network.hpp>
#include <span>
#include <vector>

namespace rlverif::plants {

/// A car that a network steers towards the middle of its lane, in gusts of wind. An adversary fixes a bias of the
/// position sensor before the run. The state is the offset, the sideways speed and that bias, and a step is a
/// discrete-time map.
template <class Propagator = interval_bounds>
struct lane_keeping {
  static constexpr int state_dim = 3;
  static constexpr std::size_t mode_count = 1;
  using state = vec<3, ssmt::real>;
  using policy_type = mlp<double, dense<2, 2>, relu, dense<2, 1>>;

  /// The steering -(offset + 1.2 speed), held between -1 and 1.
  [[nodiscard]] static policy_type saturated_feedback() {
    policy_type net;
    for (std::size_t i = 0; i < 2; ++i) {
      const double sign = i == 0 ? 1 : -1;
      net.get<0>().weight(i, 0) = 1;
      net.get<0>().weight(i, 1) = 1.2;
      net.get<0>().bias(i) = sign;
      net.get<2>().weight(0, i) = -sign;
    }
    net.get<2>().bias(0) = 1;
    return net;
  }

  double max_bias = 0.3;
  policy_type policy = saturated_feedback();

  [[nodiscard]] std::vector<ssmt::quantifier> start_variables() const {
    return {ssmt::exists("bias", ssmt::between{-max_bias, max_bias})};
  }
  [[nodiscard]] static state initial(std::span<const ssmt::real> start) { return {0.2, 0, start[0]}; }

  [[nodiscard]] static std::vector<ssmt::quantifier> step_variables() {
    return {ssmt::random("gust", ssmt::normal{0, 0.3})};
  }

  [[nodiscard]] state flow(std::size_t /*mode*/, const state& now, std::span<const ssmt::real> step) const {
    const vec<2, ssmt::real> seen{now[0] + now[2], now[1]};
    const ssmt::real steering = ssmt::outputs_of(policy, seen, Propagator{})[0];
    return {now[0] + 0.5 * now[1], now[1] + 0.5 * steering + step[0], now[2]};
  }

  [[nodiscard]] static ssmt::truth off_lane(std::size_t /*mode*/, const state& now) { return abs(now[0]) > 1; }
};

}  // namespace rlverif::plants
