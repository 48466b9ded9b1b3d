#include <numbers>
#include <rlverif/env/environment.hpp>
#include <rlverif/env/manipulator.hpp>

#include "../support/catch.hpp"

static_assert(environment<manipulator>);

TEMPLATE_TEST_CASE("an arm bent in one plane has the tip of a planar chain", "[env]", double, float) {
  const double base = 0.7;
  const double shoulder = 0.3;
  const double elbow = shoulder + 1.1;  // Each from the vertical.
  const double wrist = elbow - 0.6;
  const double out = 0.35 * std::sin(shoulder) + 0.3 * std::sin(elbow) + 0.1 * std::sin(wrist) + 0.05 * std::cos(wrist);
  const double up = 0.35 * std::cos(shoulder) + 0.3 * std::cos(elbow) + 0.1 * std::cos(wrist) - 0.05 * std::sin(wrist);

  const vec<9, TestType> state = vec<9>{base, shoulder, 1.1, 0, -0.6, 0, 0, 0, 0}.cast<TestType>();
  const vec<3> tip = manipulator{}.tip(state).template cast<double>();

  const vec<3> expected{out * std::cos(base), out * std::sin(base), 0.2 + up};
  CHECK((tip - expected).norm() < 10 * std::numeric_limits<TestType>::epsilon());
}

TEST_CASE("the forearm and the hand turn the tip out of the arm's plane", "[env]") {
  constexpr double quarter = std::numbers::pi / 2;
  const manipulator arm;
  CHECK(arm.tip(vec<9>{0, 0, 0, 0, 0, quarter, 0, 0, 0}).isApprox(vec<3>{0, 0.05, 0.95}));
  CHECK(arm.tip(vec<9>{0, 0, 0, quarter, quarter, 0, 0, 0, 0}).isApprox(vec<3>{0, 0.1, 0.8}));
}

TEST_CASE("each action turns one joint one way, until it fails at the limit", "[env]") {
  const int action = GENERATE(range(0, 12));
  const manipulator arm;
  random_stream random{0};
  const vec<9> start = manipulator::degree * vec<9>{1, 31, 76, 1, 1, 1, 0, 0, 0};
  vec<9> state = start;
  int steps = 0;
  for (; !arm.terminated(state) && steps < 100; ++steps) state = arm.step(state, action, random);

  constexpr std::array steps_of_3_degrees{31, 30, 16, 15, 21, 20, 31, 30, 31, 30, 31, 30};
  CHECK(steps == steps_of_3_degrees.at(static_cast<std::size_t>(action)));
  CHECK(arm.failed(state));
  CHECK(((state - start).array() != 0).count() == 1);
  CHECK(arm.observe(state)[action / 2] == action % 2);
  CHECK(arm.step(start, action + 12, random) == start);
}

TEST_CASE("an arm succeeds near its target, but not past a limit", "[env]") {
  const manipulator arm;
  random_stream random{2};
  for (int i = 0; i < 50; ++i) {
    vec<9> state = arm.reset(random);
    CHECK_FALSE(arm.failed(state));
    CHECK_THAT(arm.observe(state)[8], near((state[8] + 1) / 2));
    state.tail<3>() = arm.tip(state) + vec<3>{0, 0.051, 0};
    CHECK_FALSE(arm.terminated(state));
    state[7] -= 0.002;
    CHECK(arm.succeeded(state));
    state[5] += 2 * std::numbers::pi;
    CHECK_FALSE(arm.succeeded(state));
  }
}
