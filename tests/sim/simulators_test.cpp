#include <cmath>
#include <limits>
#include <rlverif/sim/disturbed_loop.hpp>
#include <rlverif/sim/ode_plant.hpp>

#include "../../examples/plants/chasing_cars.hpp"
#include "../support/catch.hpp"

namespace {

/// x' = u - x from the parameter, y' = cos t, and z' = a sample of x that is held over each step.
struct lagging_plant {
  static constexpr std::array<const char*, 3> signal_names{"x", "y", "z"};
  using state = std::array<double, 3>;
  double held = 0;

  static state initial(std::span<const double> parameters) { return {parameters[0], 0, 0}; }
  void jump(const state& x, std::span<const double> /*u*/, double /*time*/) { held = x[0]; }
  void flow(const state& x, state& rate, std::span<const double> u, double time) const {
    rate = {u[0] - x[0], std::cos(time), held};
  }
  static state observe(const state& x) { return x; }
};

/// The action is added to the position. The other feature is drawn once.
struct number_line {
  static constexpr int state_dim = 2;
  static constexpr std::array<const char*, 2> feature_names{"at", "drawn"};
  using action_type = double;
  std::size_t max_steps = 4;

  static vec<2> reset(random_stream& random) { return {0, random.uniform()}; }
  static vec<2> step(const vec<2>& state, double move, random_stream& /*random*/) {
    return {state[0] + move, state[1]};
  }
  static bool terminated(const vec<2>& state) { return state[0] > 10; }
};

double go_halfway_home(const vec<2>& seen) { return -seen[0] / 2; }

std::vector<double> signal_of(const trace& run, std::size_t signal) {
  return {run.values(signal).begin(), run.values(signal).end()};
}

}  // namespace

TEST_CASE("an input's segment begins at its start, whatever the rounding, and the last one holds on", "[sim]") {
  const input_signal input{{{{"u", 0, 9}}, 10, 0.7, {{"p", 0, 99}}}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 42}};
  for (int k = 0; k < 10; ++k) {
    CHECK(input.at(k * 0.07)[0] == k);
    CHECK(input.at(k * 0.07 + 0.0699)[0] == k);
  }
  CHECK(input.at(-1)[0] == 0);
  CHECK(input.at(1e300)[0] == 9);
  CHECK(input.parameters()[0] == 42);
}

TEST_CASE("a space that cannot be searched is refused", "[sim]") {
  const auto refused = [](const input_space& space, const char* cause) {
    CHECK_THROWS_WITH(space.check(), says(cause));
  };
  refused({}, "from 1 to 100000");
  refused({{{"u", 0, 1}}, 0}, "0 segments");
  refused({{{"u", 0, 1}, {"v", 0, 1}}, 50'001}, "from 1 to 100000");
  refused({{{"u", 0, 1}}, 2, 0}, "duration");
  refused({{{"u", 1, 0}}}, "bounds in order");
  refused({{{"u", 0, std::numeric_limits<double>::quiet_NaN()}}}, "bounds in order");
  refused({{{"u", -1e308, 1e308}}}, "finite bounds");
  refused({{{"u", 0, 1}}, 2, 1, {{"u", 0, 1}}}, "two inputs are named \"u\"");
}

TEST_CASE("a plant follows its closed form, also where the input switches between samples", "[sim]") {
  const input_signal input{{{{"u", -9, 9}}, 2, 3, {{"start", 0, 9}}}, {1, -1, 3}};
  const double period = GENERATE(0.0, 0.5, 1.0);
  CAPTURE(period);
  const trace run = ode_simulator<lagging_plant>{{}, {.step = 0.01, .sample_period = period, .hold_until = 5}}(input);
  const auto exact = [](double t) {
    return t <= 1.5 ? 1 + 2 * std::exp(-t) : -1 + (2 + 2 * std::exp(-1.5)) * std::exp(1.5 - t);
  };
  double error = 0;
  for (std::size_t k = 0; k < run.size(); ++k) {
    const double t = std::min(run.times()[k], 3.0);
    error = std::max({error, std::abs(run.values(0)[k] - exact(t)), std::abs(run.values(1)[k] - std::sin(t))});
  }
  double held = 0;
  for (int k = 0; k < 300; ++k) held += 0.01 * exact(0.01 * k);
  CHECK(error < 1e-9);
  CHECK_THAT(run.values(2).back(), near(held));
  CHECK_THAT(run.times().back(), near(5));
}

TEST_CASE("a plant refuses a step that would never end, and a state that is NaN", "[sim]") {
  input_signal input{{{{"u", 0, 1}}, 1, 1, {{"start", 0, 1}}}, {0, 0}};
  const auto run = [&](const ode_options& options) { return ode_simulator<lagging_plant>{{}, options}(input); };
  for (const double step : {0.0, -1.0, 2.0, 1e-11, std::nan("")})
    CHECK_THROWS_WITH(run({.step = step}), says("a step must"));
  CHECK_THROWS_WITH(run({.step = 1e-9}), says("at most 1e8 samples"));
  CHECK_THROWS_WITH(run({.sample_period = -1}), says("sample period"));
  input.values[0] = std::nan("");
  CHECK_THROWS_WITH(run({}), says("\"x\" is NaN at time 0.01"));
}

TEST_CASE("the chasing cars agree with a run of the Simulink model", "[sim]") {
  // FalStar logs a robustness of -44.13 for `always gap5 <= 40` under this input.
  const input_signal input{{plants::chasing_cars::inputs().channels, 2, 100}, {0.5, 0, 1, 1}};
  const trace run = ode_simulator<plants::chasing_cars>{{}, {.step = 0.001, .sample_period = 0.1}}(input);
  CHECK_THAT(40 - std::ranges::max(run.values(3)), near(-44.13, 0.1));
}

TEST_CASE("a sensor error reaches only the policy, and a push only the state", "[sim]") {
  const disturbed_loop loop{
      number_line{},
      &go_halfway_home,
      {.initial = {{"at", 0, 8}}, .sensor = {{"at", -2, 2}}, .push = {{"at", 0, 20}}, .segments = 2}};
  REQUIRE(loop.inputs().size() == 5);
  CHECK(loop.inputs().range(0).name + loop.inputs().range(1).name + loop.inputs().range(4).name ==
        "sensor_atpush_atinitial_at");
  CHECK(signal_of(loop({loop.inputs(), {2, 0, 0, 1, 8}}), 0) == std::vector<double>{8, 3, 0.5, 1.25, 1.625});

  const trace fallen = loop({loop.inputs(), {0, 7, 0, 0, 8}});
  CHECK(fallen.names() == std::vector<std::string>{"at", "drawn", "ended"});
  CHECK(signal_of(fallen, 0) == std::vector<double>{8, 11, 11, 11, 11});
  CHECK(signal_of(fallen, 2) == std::vector<double>{0, 1, 1, 1, 1});

  const auto drawn = [&](std::uint64_t seed) { return loop({loop.inputs(), {0, 0, 0, 0, 0}, seed}).values(1)[0]; };
  CHECK(drawn(1) == drawn(1));
  CHECK(drawn(1) != drawn(2));
  CHECK_THROWS_WITH(loop({loop.inputs(), {0, 0}}), says("not one of this loop's"));
  CHECK_THROWS_WITH((disturbed_loop{number_line{}, &go_halfway_home, {.push = {{"speed", 0, 1}}}}),
                    says("no feature \"speed\""));
}
