#pragma once

#include <algorithm>
#include <array>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <rlverif/monitor/trace.hpp>
#include <rlverif/sim/input_signal.hpp>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace rlverif {

/// A system of ordinary differential equations that is driven by an input.
///
/// `initial(parameters)` is a `std::array` of doubles, `flow(state, rate, channels, time)` writes its derivative, and
/// `observe(state)` has a value for each of `signal_names`. Optional: `jump(state, channels, time)` is called before
/// every step, and may change the state and the plant, to switch a mode or to hold a controller's output.
/// Each run has its own copy of the plant.
template <class P>
concept ode_plant =
    std::copyable<P> && requires(P& plant, std::span<const double> numbers, decltype(plant.initial(numbers)) state) {
      plant.flow(state, state, numbers, 0.0);
      std::span<const double>{plant.observe(state)};
      std::string{plant.signal_names[0]};
    };

struct ode_options {
  double step = 0.01;        ///< Shortened so that a whole number of them makes a sample period.
  double sample_period = 0;  ///< 0 for every step. Make it divide the input's segments, as a step holds its input.
  double hold_until = 0;     ///< If later than the input's end, the last sample is repeated up to this time.
};

namespace detail {

/// An algebra for Odeint that has no loops, so that a small state stays in registers.
struct unrolled_algebra {
  template <class Combine, class State, class... States>
  static void each(Combine combine, State& out, const States&... in) {
    const auto at = [&](std::size_t i) { combine(out[i], in[i]...); };
    if constexpr (constexpr std::size_t size = std::tuple_size_v<State>; size <= 32) {
      [&]<std::size_t... Index>(std::index_sequence<Index...>) { (at(Index), ...); }(std::make_index_sequence<size>{});
    } else {
      for (std::size_t i = 0; i < size; ++i) at(i);
    }
  }
  static void for_each3(auto& out, const auto& a, const auto& b, auto combine) { each(combine, out, a, b); }
  static void for_each6(auto& out, const auto& a, const auto& b, const auto& c, const auto& d, const auto& e,
                        auto combine) {
    each(combine, out, a, b, c, d, e);
  }
};

/// Takes so many steps under one input. All calls are inlined, and nothing can alias its copy of the state.
template <class Plant, class State>
[[gnu::flatten]] void integrate(Plant& plant, State& state, std::span<const double> channels, double from, double step,
                                std::size_t steps) {
  boost::numeric::odeint::runge_kutta4_classic<State, double, State, double, unrolled_algebra> stepper;
  State now = state;
  for (std::size_t k = 0; k < steps; ++k) {
    const double time = from + static_cast<double>(k) * step;
    // A jump that takes other arguments must fail to compile, and not be skipped.
    if constexpr (requires { &Plant::jump; } || requires { plant.jump(now, channels, time); })
      plant.jump(now, channels, time);
    stepper.do_step([&](const State& x, State& rate, double t) { plant.flow(x, rate, channels, t); }, now, time, step);
  }
  state = now;
}

}  // namespace detail

/// A plant as a simulator from an input to a trace, by Boost.Odeint's Runge-Kutta method of order 4.
/// A guard is seen only between steps, so `falsify` checks a witness with a shorter step.
template <ode_plant Plant>
struct ode_simulator {
  Plant plant{};
  ode_options options{};

  /// The same samples, with a fifth of the step.
  [[nodiscard]] ode_simulator refined() const {
    ode_simulator finer = *this;
    if (options.sample_period == 0) finer.options.sample_period = options.step;
    finer.options.step = std::min(options.step, finer.options.sample_period) / 5;
    return finer;
  }

  [[nodiscard]] trace operator()(const input_signal& input) const {
    if (!(options.sample_period >= 0)) throw input_error{"the sample period must be positive, or 0 for every step"};
    const double period = options.sample_period > 0 ? options.sample_period : options.step;
    const double end = std::max(input.space.duration, options.hold_until);
    if (!(options.step > 0) || !(end / std::min(period, options.step) <= 1e10) || !(period <= input.space.duration))
      throw input_error{"a step must be positive, at most the duration, and at least 1e-10 of it"};
    if (!(end / period <= 1e8)) throw input_error{"a run may have at most 1e8 samples; lengthen the sample period"};
    const auto count = [](double length, double part) {
      return static_cast<std::size_t>(std::ceil(length / part - 1e-9));
    };
    const std::size_t steps = std::max<std::size_t>(1, count(period, options.step));
    const double step = period / static_cast<double>(steps);

    Plant running = plant;
    auto state = running.initial(input.parameters());
    trace run{std::vector<std::string>(std::begin(plant.signal_names), std::end(plant.signal_names))};
    for (std::size_t sample = 0; sample <= count(end, period); ++sample) {
      const double began = static_cast<double>(sample) * period;
      run.add(began, running.observe(state));
      if (sample >= count(input.space.duration, period)) continue;
      const auto channels = [&](std::size_t k) { return input.at(began + (static_cast<double>(k) + 0.5) * step); };
      // The input is looked up for each step only if it changes within the period.
      const std::size_t held = channels(0).data() == channels(steps - 1).data() ? steps : 1;
      for (std::size_t k = 0; k < steps; k += held)
        detail::integrate(running, state, channels(k), began + static_cast<double>(k) * step, step, held);
    }
    return run;
  }
};

}  // namespace rlverif
