#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/sim/input_signal.hpp>
#include <span>
#include <string_view>

namespace rlverif::plants {

/// Five cars in a line, after Hu, Lygeros and Sastry (2000) as ARCH-COMP poses it. The input drives the first, and each
/// of the others keeps, chases or brakes by its gap to the one before. The signs are the benchmark's own.
struct chasing_cars {
  static constexpr std::array<std::string_view, 4> signal_names{"gap2", "gap3", "gap4", "gap5"};
  enum class mode : std::uint8_t { keep, chase, brake };
  using state = std::array<double, 10>;  // The positions, and then the speeds.

  std::array<mode, 5> modes{};

  [[nodiscard]] static input_space inputs() {
    return {.channels = {{"throttle", 0, 1}, {"brake", 0, 1}}, .segments = 20, .duration = 100};
  }

  [[nodiscard]] static state initial(std::span<const double> /*parameters*/) { return {0, 10, 20, 30, 40}; }

  void flow(const state& x, state& rate, std::span<const double> input, double /*time*/) const {
    rate[0] = x[5];
    rate[5] = -input[0] - input[1] * x[5];
#pragma GCC unroll 4
    for (std::size_t car = 1; car < 5; ++car) {
      const double speed = x[5 + car];
      rate[car] = modes[car] == mode::keep ? speed : -speed;
      rate[5 + car] = modes[car] == mode::chase ? 1 : 0;
      if (modes[car] == mode::brake) rate[5 + car] = -speed;
    }
  }

  void jump(const state& x, std::span<const double> /*input*/, double /*time*/) {
#pragma GCC unroll 4
    for (std::size_t car = 1; car < 5; ++car) {
      const double gap = x[car] - x[car - 1];
      mode& now = modes[car];
      if ((now == mode::keep && gap >= 15) || (now == mode::brake && gap >= 20)) {
        now = mode::chase;
      } else if (now == mode::keep && gap <= 5) {
        now = mode::brake;
      } else if (now == mode::chase && gap <= 10) {
        now = mode::keep;
      }
    }
  }

  [[nodiscard]] static std::array<double, 4> observe(const state& x) {
    return {x[1] - x[0], x[2] - x[1], x[3] - x[2], x[4] - x[3]};
  }
};

}  // namespace rlverif::plants
