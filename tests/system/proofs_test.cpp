#include <algorithm>
#include <cmath>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/reach/barrier.hpp>
#include <rlverif/reach/stochastic_barrier.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/shield/from_loop.hpp>
#include <rlverif/shield/shielded_policy.hpp>
#include <rlverif/sim/greedy_policy.hpp>
#include <rlverif/smc/violations.hpp>
#include <rlverif/ssmt/worst_case.hpp>
#include <rlverif/stats/normal.hpp>
#include <rlverif/system/recurrent_policy.hpp>

#include "../support/catch.hpp"
#include "../support/latched_walk.hpp"

namespace {

template <class Loop>
reach::result proof_of(const Loop& system, const std::string& text) {
  serial_executor workers;
  return reach::verify(system, stl::parse(text), {}, workers);
}

/// x' = u and y' = 1, at a size that is known only at run time. The controller sees 2 x alone.
struct loaded_flow {
  static constexpr int state_dim = dynamic;
  std::vector<std::string> feature_names{"x", "clock"};
  std::vector<std::string> observation_names{"twice"};

  template <class S>
  [[nodiscard]] vec<dynamic, S> flow(const vec<dynamic, S>& /*x*/, const vec<dynamic, S>& u) const {
    return vec<2, S>{u[0], 1};
  }
  template <class S>
  [[nodiscard]] vec<1, S> observation(const vec<dynamic, S>& x) const {
    return vec<1, S>{2 * x[0]};
  }
};

/// A room, and a flag that is 0 until sensor noise sets it. A step solves T' = (heat - T) / 10.
struct heated_room {
  static constexpr int state_dim = 1;
  static constexpr std::array feature_names{"degrees"};
  static constexpr std::array observation_names{"degrees", "no_reading"};
  double kept = std::exp(-0.1);

  template <class S>
  [[nodiscard]] vec<1, S> step(const vec<1, S>& x, bool heating) const {
    return vec<1, S>{kept * x[0] + (1 - kept) * (heating ? 30 : 0)};
  }
  template <class S>
  [[nodiscard]] vec<2, S> observation(const vec<1, S>& x) const {
    return {x[0], 0};
  }
};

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

/// Action 1 goes up by 1 and action 0 down by 1. It ends above 4.5.
struct ending_stairs {
  static constexpr int state_dim = 1;
  static constexpr std::array feature_names{"x"};
  using action_type = int;
  bool draws = false;

  template <class S>
  [[nodiscard]] vec<1, S> step(const vec<1, S>& x, int up, random_stream& random) const {
    return vec<1, S>{x[0] + (2 * up - 1) + (draws ? 0.01 * random.uniform() : 0)};
  }
  [[nodiscard]] static bool terminated(const vec<1>& x) { return x[0] > 4.5; }
};

auto climbing_loop(bool draws = false) {
  greedy_policy<mlp<double, dense<1, 2>>> policy;
  policy.net.get<0>().bias(1) = 1;
  return reach::loop{ending_stairs{draws}, policy}.start("x", 0);
}

struct landing {
  static constexpr int state_dim = 1;

  template <class S>
  [[nodiscard]] vec<1, S> flow(const vec<1, S>& /*x*/) const {
    return vec<1, S>{S{-1}};
  }
  [[nodiscard]] static bool terminated(const vec<1>& x) { return x[0] <= 0; }
};

/// x' = x / 2 + u.
struct halving_plant {
  static constexpr int state_dim = 1;

  template <class S>
  [[nodiscard]] vec<1, S> step(const vec<1, S>& x, const vec<1, S>& u) const {
    return vec<1, S>{x[0] / 2 + u[0]};
  }
};

/// Gives a quarter of what it saw one step before.
struct delayed_echo {
  vec<1> initial_memory{0};

  template <class S>
  vec<1, S> operator()(const vec<1, S>& seen, vec<1, S>& last) const {
    return std::exchange(last, seen) / 4;
  }
};

}  // namespace

TEST_CASE("reachability follows a latch, and the worst case is that of a list of all runs", "[system]") {
  // Just above 1.5 after one step, and then down by 1 in each of five.
  const latched_loop pushed = latched_loop{}.start("x", 0).push("x", {0, 2});
  CHECK(proof_of(pushed, "always[0,6] (x > -3.6)").safe());
  const reach::result sunk = proof_of(pushed, "always[0,6] (x > -2.9)");
  REQUIRE(sunk.answer == verdict::violated);
  CHECK(sunk.counterexample->states.rows() == 1);
  CHECK(sunk.counterexample->states.minCoeff() <= -2.9);

  for (const int floor : {-1, -3, -6}) {
    const auto found =
        ssmt::worst_case(gusty_walk(), stl::parse("always[0,8] (x > " + std::to_string(floor) + ")"), {.width = 0});
    CHECK(found.rests_on == guarantee::proved);
    CHECK_THAT(found.lower, near(chance_of_sinking(floor, 8)));
    CHECK_THAT(found.upper, near(chance_of_sinking(floor, 8)));
  }
}

TEST_CASE("a set that is a function sees the plant's state, and not the memory", "[system]") {
  const auto large = [](const auto& x) { return 1.5 - x.sum(); };
  serial_executor workers;
  CHECK(reach::verify(latched_loop{}, {{2, 2}}, reach::avoid(large, {1, 3}), {}, workers).safe());
}

TEST_CASE("on a single run, a proof says of each formula what the monitor says", "[system]") {
  const std::string text = GENERATE(
      "x >= 3", "x > 3", "always[0,6] (x >= -3)", "always[0,6] (x > -3)", "eventually[0,3] (x <= 0)",
      "eventually[0,3] (x < 0)", "eventually[4,6] (x == 0)", "eventually[2,6] (x == 0)", "always[1,2] (x != 3)",
      "not eventually[0,6] (x > 2 and x < 3)", "not always[0,2] (x > 1)", "not always[0,2] (x >= 1)",
      "always[0,6] (x < 1 -> x <= 0)", "always[0,6] (x <= 1 -> x <= 0)", "always[0,6] ((x > 0) <-> (x >= 1))",
      "always[0,6] ((x > 0) xor (x < -0.5))", "always[0,6] not ((x > 0) <-> (x < 0.5))",
      "always[0,3] always[1,2] (x > -2)", "always[0,3] always[1,2] (x > -3)",
      "always[0,2] eventually[0,2] (abs(x) < 0.5)", "always[1,3] eventually[0,2] (abs(x) < 0.5)",
      "eventually[1,2] eventually[1,2] (x < -0.5)", "always[0,2] (x > 0) and eventually[0,6] (x < -4)",
      "not (eventually[0,2] (x < 0) or always[0,6] (x > 0))", "not (always[0,2] (x > 0) -> always[0,6] (x > 0))",
      "always (pow(x, 2) < 9.5 + min(x, 0) / 10)", "always (exp(x) < 20)",
      "always[0,2] (sqrt(abs(x)) + ln(x + 4) > 2.6)", "eventually (-x * 2 > 5)", "always[0.5,2.5] (x < 3)");
  CAPTURE(text);
  trace run{{"x"}};
  for (int step = 0; step <= 6; ++step) run.add(step, std::array{3.0 - step});
  latched_loop falling = latched_loop{}.start("x", 3);
  falling.max_steps = 6;
  const bool holds = stl::monitor(stl::parse(text), run, {.complete = true}).satisfied();
  CHECK(proof_of(falling, text).answer == (holds ? verdict::safe : verdict::violated));
}

TEST_CASE("a start on the edge of a strict comparison is not proved safe", "[system]") {
  const latched_loop resting = latched_loop{}.start("x", {0, 1});
  CHECK(proof_of(resting, "always[0,2] (x > 0)").answer == verdict::violated);
  CHECK(proof_of(resting, "always[0,2] (x >= 0)").safe());
}

TEST_CASE("a proof names the formula, the start or the noise that it cannot take", "[system]") {
  const latched_loop walk = latched_loop{}.start("x", 0);
  const auto refused = [&](const char* text, const char* cause) {
    CHECK_THROWS_WITH(proof_of(walk, text), says(cause));
  };
  refused("always[0,2] (x < 1) and ((x < 1) until[0,2] (x > 0))", "`(x < 1) until[0,2] (x > 0)`");
  refused("always[0,2] (x < 1) or always[0,2] (x > 1)", "only `and` may join");
  refused("eventually[0,2] always[0,2] (x < 1)", "always cannot stand under eventually");
  refused("eventually[0,2] (x < 1 and eventually[0,1] (x > 1))", "under eventually");
  refused("always[0,2] (x - prev(x) < 1)", "only one state");
  refused("always[0,2] (ended < 1)", "has no \"ended\"");
  refused("always (x < 1)", "Only a certificate");
  CHECK_THROWS_WITH(proof_of(latched_loop{}, "x < 1"), says("where \"x\" starts"));
  CHECK_THROWS_WITH(proof_of(walk.push("x", ssmt::normal{}), "x < 1"), says("is normal, so it has no bounds"));
  CHECK_THROWS_WITH(proof_of(gusty_walk(), "x < 1"), says("a list of values"));
  serial_executor workers;
  const auto called = stl::atom("low", [](double x) { return x < 1; }, stl::signal("x"));
  CHECK_THROWS_WITH(reach::verify(walk, called, {}, workers), says("a C++ function"));
}

TEST_CASE("a recurrent policy steers a flow of run-time size through its observation", "[system]") {
  // The hidden state sums what is seen, and the output is minus that. So x goes s, 0, -s, -s, 0, s from any s.
  const network step = network{2}.then({Eigen::MatrixXd{{-1, -1}, {1, 1}}, Eigen::VectorXd::Zero(2)});
  const auto swing = reach::loop{loaded_flow{}, recurrent_policy{{step, vec<dynamic>::Zero(1)}}, 0.5}
                         .start("x", {0.9, 1})
                         .start("clock", 0);
  const reach::result found = proof_of(swing, "always[1,1.5] (x < -0.89) and eventually[2,2.5] (x > 0.89)");
  REQUIRE(found.safe());
  REQUIRE(found.sets.back().size() == 2);
  CHECK_THAT(found.sets[5][0].lower, near(0.9, 1e-4));
  CHECK_THAT(found.sets[5][1].upper, near(2.5, 1e-4));
  CHECK(proof_of(swing, "always[0,0.5] (abs(x - 0.5) > 0.01)").answer == verdict::violated);
  // An error e in the first reading leaves -e / 2 after one step.
  CHECK(proof_of(swing.sensor("twice", {-0.2, 0.2}), "always[0.5,0.5] (abs(x) < 0.101)").safe());
  CHECK(proof_of(swing.sensor("twice", {-0.2, 0.2}), "always[0.5,0.5] (abs(x) < 0.099)").answer == verdict::violated);
  CHECK_THROWS_WITH(proof_of(swing, "always[0,0.7] (x < 2)"), says("multiples of the period"));

  // A push w, held for the first period, leaves w / 2.
  const auto centred = stl::parse("always[0.5,0.5] (x < 0.25)");
  const auto chance = ssmt::worst_case(swing.start("x", 1).push("x", ssmt::normal{0, 0.5}), centred);
  CHECK((interval{chance.lower, chance.upper}.contains(normal_cdf(-1)) && chance.status == ssmt::status::narrow));
  CHECK_THROWS_WITH(ssmt::worst_case(swing.push("x", {0, 1}), centred), says("at every moment"));
}

TEST_CASE("a thermostat whose sensor fails agrees with dynamic programming under the worst weather", "[system]") {
  const with_memory hysteresis{vec<1>{0}, [](const auto& seen, auto& on) {
                                 if (seen[1] < 0.5 && seen[0] < 19) on[0] = 1;
                                 if (seen[0] > 21) on[0] = 0;
                                 return on[0] > 0.5;
                               }};
  const double failure = GENERATE(0.02, 0.3);
  const double lost = 1 - heated_room{}.kept;
  const auto room = reach::loop{heated_room{}, hysteresis}
                        .start("degrees", 20)
                        .sensor("no_reading", ssmt::bernoulli(failure))
                        .push("degrees", {5 * lost, 10 * lost});
  for (std::size_t steps = 1; steps <= 6; ++steps) {
    CAPTURE(failure, steps);
    const auto warm = stl::parse("always[0," + std::to_string(steps) + "] (degrees >= 17)");
    const auto found = ssmt::worst_case(room, warm, {.width = 1e-6, .max_evaluations = 10'000});
    CHECK(found.status == ssmt::status::narrow);
    CHECK_THAT(found.lower, near(coldest_on_grid(failure, false, 20, steps), 1e-6));
    CHECK(found.upper >= coldest_on_grid(failure, false, 20, steps) - 1e-12);
  }
}

TEST_CASE("a formula is not decided by what a run would do after it has terminated", "[system]") {
  const auto climb = climbing_loop();
  CHECK(proof_of(climb, "always[0,8] (x < 9)").safe());
  CHECK(proof_of(climb, "always[0,8] (x < 4.9)").answer == verdict::violated);
  CHECK(proof_of(climb, "always[0,8] (x < 7)").answer == verdict::unknown);  // It stays at 5.
  CHECK_THROWS_WITH(proof_of(climb, "always[7,8] (x > 6)"), says("ignore_terminated"));
  CHECK_THROWS_WITH(ssmt::worst_case(climb, stl::parse("always[0,8] (x < 7)")), says("ignore_terminated"));

  // This one lands within a period, a tenth at most below 0, and its equations go on to -0.7 or lower.
  const auto fall = reach::loop{.plant = landing{}, .period = 1}.start("x0", {0.2, 0.3}).push("x0", {-0.01, 0.01});
  CHECK(proof_of(fall, "always[0,2] (x0 > -0.5)").answer == verdict::unknown);
  const reach::result landed = proof_of(fall, "always[0,2] (x0 > 0)");
  CHECK(landed.answer == verdict::violated);
  CHECK(landed.horizon == 2);
  CHECK(landed.names == std::vector<std::string>{"x0"});
}

TEST_CASE("a certificate is about the state and the memory together", "[system]") {
  auto echo = reach::loop<halving_plant, delayed_echo>{}.start("x0", {-0.5, 0.5});
  const auto inside = stl::parse("always[0,10] (abs(x0) < 1.5)");
  const auto fence = [](const auto& x) { return max(abs(x[0]), abs(x[1]) / 1.5) - 1; };
  const box<> domain{{-2, 2}, {-2, 2}};
  serial_executor workers;
  // From the fence x goes to at most 1/2 + 1.5/4, which leaves 0.125 for noise.
  CHECK(reach::barrier(echo.push("x0", {-0.1, 0.1}), fence, domain, inside, {}, workers).safe());
  CHECK(reach::barrier(echo.push("x0", {-0.2, 0.2}), fence, domain, inside, {}, workers).answer == verdict::violated);
  CHECK(reach::k_induction(echo, inside, domain, {}, workers).safe());
  CHECK(!reach::k_induction(echo.push("x0", 0.5), inside, domain, {}, workers).safe());
  CHECK_THROWS_WITH(reach::barrier(echo, fence, {{-2, 2}}, inside, {}, workers), says("memory last"));
  CHECK_THROWS_WITH(reach::barrier(echo, fence, domain, stl::parse("F[0,1] (x0 < 1)"), {}, workers),
                    says("one always"));

  // One step from 0 fails if the noise passes 1.5, at three deviations.
  const auto energy = [](const auto& x) { return square(x[0]) + square(x[1]) / 4; };
  const auto bound = reach::stochastic_barrier(echo.start("x0", 0).push("x0", ssmt::normal{0, 0.5}), energy,
                                               {{-4, 4}, {-4, 4}}, stl::parse("always[0,1] (abs(x0) < 1.5)"),
                                               {.tolerance = 0.2, .max_cells = 300}, workers);
  CHECK((bound.probability.value() >= 0.25 / 2.25 && bound.probability.value() < 0.5));

  echo.controller.initial_memory[0] = 1.8;
  CHECK(reach::barrier(echo, fence, domain, inside, {}, workers).answer == verdict::violated);
}

TEST_CASE("a shield from a loop keeps the formula's condition under all of the loop's noise", "[system]") {
  const auto below = stl::parse("always (x < 3)");
  const auto climb = climbing_loop().sensor("x", {-0.25, 0.25}).push("x", ssmt::uniform{0, 0.5});
  const auto down = [](const vec<1>& /*seen*/) { return 0; };
  auto guarded = shield_for(climb, below, down);
  CHECK(guarded(vec<1>{1.24}).source == action_source::policy);
  CHECK(guarded(vec<1>{1.25}).source == action_source::substitute);
  CHECK(guarded(vec<1>{3.25}).source == action_source::fallback);
  const auto shielded = reach::loop{ending_stairs{}, shielded_policy{guarded}}.start("x", 0);
  const auto failures = [](const auto& system) {
    return smc::estimate_rate(system, stl::parse("always[0,5] (x < 2.5)"), {.plan = smc::fixed_runs{10}}).failures;
  };
  CHECK(failures(climbing_loop()) == 10);
  CHECK(failures(shielded) == 0);
  const auto drawing = climbing_loop(true);
  CHECK(shield_for(drawing, below, down)(vec<1>{0}).source == action_source::fallback);
  const auto unbounded = climb.push("x", ssmt::normal{});
  CHECK_THROWS_WITH(shield_for(unbounded, below, down), says("is normal"));

  const auto echo = reach::loop<halving_plant, delayed_echo>{}.sensor("x0", {-0.2, 0.2}).push("x0", {0, 0.3});
  const auto found = filter_for(echo, stl::parse("always (x0 < 1)"), box<1>{{-1, 1}})(vec<1>{1}, vec<1>{1});
  CHECK(found.safe);
  CHECK_THAT(found.action[0], near(1 - 0.6 - 0.3, 1e-4));
}
