#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/bounds/crown.hpp>
#include <rlverif/core/draw_normal.hpp>
#include <rlverif/ssmt/hybrid.hpp>
#include <rlverif/ssmt/network.hpp>
#include <rlverif/ssmt/ode.hpp>
#include <span>
#include <vector>

#include "../../examples/plants/lane_keeping.hpp"
#include "../../examples/plants/thermostat.hpp"
#include "../support/catch.hpp"

namespace rlverif::ssmt {
namespace {

/// The thermostat by dynamic programming in doubles, with the weather on a grid.
double coldest_on_grid(double failure, bool heating, double degrees, std::size_t steps) {
  if (degrees < 17 || steps == 0) return degrees < 17 ? 1 : 0;
  double worst = 0;
  for (const double outside : {5.0, 7.5, 10.0}) {
    const double goal = outside + (heating ? 30 : 0);
    const double next = goal + (degrees - goal) * std::exp(-0.1);
    const double read = coldest_on_grid(failure, next < 19 || (heating && next <= 21), next, steps - 1);
    const double unread = heating ? read : coldest_on_grid(failure, false, next, steps - 1);
    worst = std::max(worst, (1 - failure) * read + failure * unread);
  }
  return worst;
}

/// The share of simulated cars that leave the lane.
double share_off_lane(double bias, std::size_t steps) {
  constexpr int runs = 20'000;
  random_stream stream{9};
  int off = 0;
  for (int run = 0; run < runs; ++run) {
    double offset = 0.2;
    double speed = 0;
    for (std::size_t step = 0; step < steps && std::abs(offset) <= 1; ++step) {
      const double steering = -std::clamp(offset + bias + 1.2 * speed, -1.0, 1.0);
      offset += 0.5 * speed;
      speed += 0.5 * steering + 0.3 * draw_normal(stream);
    }
    off += std::abs(offset) > 1 ? 1 : 0;
  }
  return static_cast<double>(off) / runs;
}

/// Wears by 1 in each step, and breaks for good with probability 1/4 in each step after the first.
struct wearing_part {
  static constexpr int state_dim = 1;
  static constexpr std::size_t mode_count = 2;
  using state = vec<1, real>;
  std::size_t broken = 1;

  static std::vector<quantifier> start_variables() { return {}; }
  static std::vector<quantifier> step_variables() { return {random("shock", bernoulli(0.25))}; }
  static state initial(std::span<const real> /*start*/) { return state{real{0}}; }
  static state flow(std::size_t /*mode*/, const state& now, std::span<const real> /*step*/) {
    return state{now[0] + 1};
  }
  [[nodiscard]] std::array<jump<1>, 1> jumps(std::size_t mode, const state& now, std::span<const real> step) const {
    return {{{mode == 0 && now[0] >= 2 && step[0] == 1, broken, state{real{-100}}}}};
  }
};

/// Doubles its state and adds 1 if a guard on an input holds, so that runs fork in every step.
struct forking_walk {
  static constexpr int state_dim = 1;
  static constexpr std::size_t mode_count = 1;
  using state = vec<1, real>;

  static std::vector<quantifier> start_variables() { return {}; }
  static std::vector<quantifier> step_variables() { return {exists("push", between{-1, 1})}; }
  static state initial(std::span<const real> /*start*/) { return state{real{0}}; }
  static state flow(std::size_t /*mode*/, const state& now, std::span<const real> /*step*/) {
    return state{2 * now[0]};
  }
  static std::array<jump<1>, 1> jumps(std::size_t /*mode*/, const state& now, std::span<const real> step) {
    return {{{step[0] > 0.3, 0, state{now[0] + 1}}}};
  }
};

TEST_CASE("a random jump waits for its guard and resets the state", "[ssmt]") {
  const auto is_broken = [](std::size_t mode, const auto& /*now*/) { return mode == 1; };
  const auto was_reset = [](std::size_t /*mode*/, const auto& now) { return now[0] == -100; };
  for (const std::size_t steps : {0U, 1U, 2U, 7U}) {
    const double exact = steps < 2 ? 0 : 1 - std::pow(0.75, steps - 1);
    for (const result& found : {reach_probability(wearing_part{}, is_broken, steps, {.width = 0}),
                                reach_probability(wearing_part{}, was_reset, steps, {.width = 0})}) {
      CHECK((found.lower == exact && found.upper == exact));
      CHECK(found.rests_on == guarantee::proved);
    }
  }
  const result sampled = reach_probability(wearing_part{}, is_broken, 14, {.width = 0.05});
  CHECK(interval{sampled.lower, sampled.upper}.contains(1 - std::pow(0.75, 13)));
  CHECK(sampled.rests_on == guarantee::statistical);
  CHECK(reach_probability(wearing_part{}, [](std::size_t, const auto& now) { return now[0] == 0; }, 3).lower == 1);
  CHECK_THROWS_WITH(reach_probability(wearing_part{.broken = 2}, is_broken, 3), says("leads to mode 2"));
  CHECK_THROWS_WITH(reach_probability(wearing_part{}, is_broken, 1'000'000), says("1000000 steps"));
}

TEST_CASE("no run is lost when there are too many forks to keep apart", "[ssmt]") {
  // The pushes spell the state in binary, so six steps reach each of 0 to 63.
  for (const double wanted : {21.0, 42.0, 62.0, 63.0, 64.0}) {
    const result found =
        reach_probability(forking_walk{}, [&](std::size_t, const auto& now) { return now[0] == wanted; }, 6);
    CHECK(found.lower == (wanted < 64 ? 1 : 0));
    CHECK(found.upper == found.lower);
    if (wanted == 42) CHECK((found.choice.at(5).name == "push[5]" && found.choice[4].value > 0.3));
  }
}

TEST_CASE("the thermostat agrees with dynamic programming", "[ssmt]") {
  const double failure = GENERATE(0.02, 0.3);
  for (std::size_t steps = 1; steps <= 7; ++steps) {
    CAPTURE(failure, steps);
    const double on_grid = coldest_on_grid(failure, false, 20, steps);
    const result found = reach_probability(plants::thermostat{.failure = failure}, plants::thermostat::too_cold, steps,
                                           {.width = 1e-6, .max_evaluations = 10'000});
    CHECK(found.upper >= on_grid - 1e-12);
    if (steps == 7) continue;
    CHECK(found.status == status::narrow);
    CHECK_THAT(found.lower, near(on_grid, 1e-6));
  }
}

TEST_CASE("the worst bias of a network's sensor agrees with simulation", "[ssmt]") {
  using car = plants::lane_keeping<>;
  const result found = reach_probability(car{.max_bias = 0.6}, car::off_lane, 5, {.width = 0.1});
  CHECK(found.status == status::narrow);
  CHECK(share_off_lane(found.choice.at(0).value, 5) >= found.lower);
  CHECK(share_off_lane(-0.6, 5) <= found.upper);
  CHECK(share_off_lane(0, 5) < found.lower);
}

TEST_CASE("a network's outputs are enclosed by any propagator, and undefined with their inputs", "[ssmt]") {
  const auto policy = plants::lane_keeping<>::saturated_feedback();
  const vec<2, real> inputs{real{interval{0.25, 2}}, 0};
  const network graph = policy;
  for (const real& steering : {outputs_of(policy, inputs)[0], outputs_of(graph, inputs, crown{})[0]}) {
    CHECK((steering.range().contains(-0.25) && steering.range().contains(-1)));
    CHECK((steering < 2).holds());
  }
  CHECK(!outputs_of(policy, vec<2, real>{std::nan(""), 0})[0].defined());
  CHECK_THROWS_WITH(outputs_of(graph, vec<3, real>{0, 0, 0}), says("3 sides"));
}

TEST_CASE("a flow's enclosure holds the solution, and is undefined where there is none", "[ssmt]") {
  const auto spring = [](const vec<2, real>& x) { return vec<2, real>{x[1], -x[0]}; };
  for (const std::size_t substeps : {4U, 200U}) {
    const vec<2, real> end = state_after(spring, vec<2, real>{1, 0}, 1, substeps);
    CHECK(end[0].range().contains(std::cos(1.0)));
    CHECK(end[1].range().contains(-std::sin(1.0)));
    CHECK(end[0].range().width() < 3.0 / static_cast<double>(substeps));
  }
  // From 1, x' = x^2 gives 1 / (1 - t).
  const auto explosive = [](const vec<1, real>& x) { return vec<1, real>{square(x[0])}; };
  const vec<1, real> one{real{1}};
  CHECK(state_after(explosive, one, 0.5, 50)[0].range().contains(2));
  CHECK(state_after(explosive, one, 0.5, 50)[0].defined());
  CHECK(!state_after(explosive, one, 1.5, 50)[0].defined());
  CHECK_THROWS_WITH(state_after(explosive, one, -1, 50), says("has -1"));

  // It ends below 1 if it starts below 2/3.
  const result found = solve({random("start", uniform{})},
                             [&](real start) { return state_after(explosive, vec<1, real>{start}, 0.5, 100)[0] < 1; });
  CHECK(interval{found.lower, found.upper}.contains(2.0 / 3));
  CHECK(found.status == status::narrow);
}

}  // namespace
}  // namespace rlverif::ssmt
