#pragma once

#include <array>
#include <cstddef>
#include <rlverif/ssmt/hybrid.hpp>
#include <span>
#include <vector>

namespace rlverif::plants {

/// A room whose heater comes on below 19 degrees and goes off above 21. The sensor may fail while the heater is off,
/// which leaves it off until the sensor recovers. The weather is chosen anew in each step, knowing all that has
/// happened.
struct thermostat {
  static constexpr int state_dim = 1;
  static constexpr std::size_t mode_count = 3;
  static constexpr std::size_t idle = 0, heating = 1, blind = 2;
  using state = vec<1, ssmt::real>;

  double failure = 0.1;  ///< The probability, in each step, that the sensor gives no reading.

  [[nodiscard]] static std::vector<ssmt::quantifier> start_variables() { return {}; }
  [[nodiscard]] static state initial(std::span<const ssmt::real> /*start*/) { return state{ssmt::real{20}}; }

  [[nodiscard]] std::vector<ssmt::quantifier> step_variables() const {
    return {ssmt::exists("outside", ssmt::between{5, 10}), ssmt::random("no_reading", ssmt::bernoulli(failure))};
  }

  /// The solution of T' = (outside + heat - T) / 10 after one unit of time.
  [[nodiscard]] state flow(std::size_t mode, const state& now, std::span<const ssmt::real> step) const {
    return state{kept * now[0] + (1 - kept) * (step[0] + (mode == heating ? 30 : 0))};
  }

  [[nodiscard]] static std::array<ssmt::jump<1>, 3> jumps(std::size_t mode, const state& now,
                                                          std::span<const ssmt::real> step) {
    return {{{mode != heating && step[1] == 1, blind, now},
             {now[0] < 19, heating, now},
             {mode == blind || now[0] > 21, idle, now}}};
  }

  [[nodiscard]] static ssmt::truth too_cold(std::size_t /*mode*/, const state& now) { return now[0] < 17; }

  ssmt::real kept = exp(ssmt::real{-1} / 10);
};

}  // namespace rlverif::plants
