#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/monitor/trace.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/sim/input_signal.hpp>
#include <span>
#include <string_view>

// The small falsification benchmarks. docs/falsify.md defines them.
namespace rlverif::plants {

[[nodiscard]] inline trace sign_integrator(const input_signal& input) {
  trace run{{"y"}};
  std::array<double, 1> y{};
  run.add(0, y);
  for (const double u : input.values) {
    y[0] += (u > 0 ? 1 : 0) - (u < 0 ? 1 : 0);
    run.add(static_cast<double>(run.size()), y);
  }
  return run;
}

[[nodiscard]] inline trace mountain_car(const input_signal& input) {
  trace run{{"p", "v"}};
  double p = -0.5;
  double v = 0;
  for (int step = 0; step <= 160; ++step) {
    run.add(step, std::array{p, v});
    v = std::clamp(v + 0.0015 * ((v >= 0 ? 1 : -1) + input.at(step)[0]) - 0.0025 * std::cos(3 * p), -0.07, 0.07);
    p = std::clamp(p + v, -1.2, 0.6);
    if (p == -1.2 && v < 0) v = 0;
  }
  return run;
}

struct oscillator {
  static constexpr std::array<std::string_view, 2> signal_names{"x", "v"};
  using state = std::array<double, 2>;

  [[nodiscard]] static state initial(std::span<const double> /*parameters*/) { return {}; }
  static void flow(const state& x, state& rate, std::span<const double> u, double /*time*/) {
    rate = {x[1], u[0] - x[0] - 0.1 * x[1]};
  }
  [[nodiscard]] static state observe(const state& x) { return x; }
};

/// The controller's output is held over each step.
struct pendulum {
  static constexpr std::array<std::string_view, 2> signal_names{"theta", "omega"};
  using state = std::array<double, 2>;

  const network* controller = nullptr;
  double torque = 0;

  [[nodiscard]] static state initial(std::span<const double> /*parameters*/) { return {}; }
  void jump(const state& x, std::span<const double> /*push*/, double /*time*/) {
    torque = evaluator<double>{*controller}(Eigen::Vector2d{x[0], x[1]})(0);
  }
  void flow(const state& x, state& rate, std::span<const double> push, double /*time*/) const {
    rate = {x[1], 2 * std::sin(x[0]) + 8 * (torque + push[0])};
  }
  [[nodiscard]] static state observe(const state& x) { return x; }
};

/// Position, speed and acceleration of the lead car, and then of ours.
struct cruise_control {
  static constexpr std::array<std::string_view, 2> signal_names{"distance", "speed"};
  using state = std::array<double, 6>;

  const network* controller = nullptr;
  double command = 0;

  [[nodiscard]] static state initial(std::span<const double> /*parameters*/) { return {70, 30, 0, 10, 30, 0}; }
  void jump(const state& x, std::span<const double> /*lead*/, double /*time*/) {
    command = evaluator<double>{*controller}(vec<5>{30, 1.4, x[4], x[0] - x[3], x[1] - x[4]})(0);
  }
  void flow(const state& x, state& rate, std::span<const double> lead, double /*time*/) const {
    rate = {x[1], x[2], 2 * (lead[0] - x[2]) - 1e-4 * x[1] * x[1],
            x[4], x[5], 2 * (command - x[5]) - 1e-4 * x[4] * x[4]};
  }
  [[nodiscard]] static std::array<double, 2> observe(const state& x) { return {x[0] - x[3], x[4]}; }
};

}  // namespace rlverif::plants
