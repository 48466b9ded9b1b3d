#pragma once

#include <algorithm>
#include <array>
#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <rlverif/monitor/trace.hpp>
#include <rlverif/sim/input_signal.hpp>
#include <span>
#include <string>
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

/// A plant as a simulator from an input to a trace, by Boost.Odeint's Runge-Kutta method of order 4.
/// A guard is seen only between steps, so replay a witness with a shorter step before trusting it.
template <ode_plant Plant>
struct ode_simulator {
  Plant plant{};
  ode_options options{};

  [[nodiscard]] trace operator()(const input_signal& input) const {
    const double period = options.sample_period > 0 ? options.sample_period : options.step;
    const double end = std::max(input.space.duration, options.hold_until);
    if (!(options.step > 0) || !(end / std::min(period, options.step) <= 1e10) || !(period <= input.space.duration))
      throw input_error{"a step must be positive, at most the duration, and at least 1e-10 of it"};
    const auto count = [](double length, double part) {
      return static_cast<std::size_t>(std::ceil(length / part - 1e-9));
    };
    const std::size_t steps = std::max<std::size_t>(1, count(period, options.step));
    const double step = period / static_cast<double>(steps);

    Plant running = plant;
    auto state = running.initial(input.parameters());
    using state_type = decltype(state);
    boost::numeric::odeint::runge_kutta4<state_type> stepper;
    trace run{std::vector<std::string>(std::begin(plant.signal_names), std::end(plant.signal_names))};
    for (std::size_t sample = 0; sample <= count(end, period); ++sample) {
      const double began = static_cast<double>(sample) * period;
      run.add(began, running.observe(state));
      for (std::size_t k = 0; k < steps && sample < count(input.space.duration, period); ++k) {
        const double time = began + static_cast<double>(k) * step;
        const std::span<const double> channels = input.at(time + step / 2);
        if constexpr (requires { running.jump(state, channels, time); }) running.jump(state, channels, time);
        stepper.do_step([&](const state_type& x, state_type& rate, double t) { running.flow(x, rate, channels, t); },
                        state, time, step);
      }
    }
    return run;
  }
};

}  // namespace rlverif
