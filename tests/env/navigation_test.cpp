#include <numbers>
#include <rlverif/env/environment.hpp>
#include <rlverif/env/navigation.hpp>

#include "../support/catch.hpp"

static_assert(environment<navigation>);

TEMPLATE_TEST_CASE("a turning robot follows a circle of radius speed over turn rate", "[env]", double, float) {
  const navigation world;
  random_stream random{0};
  const double radius = 0.3 / (std::numbers::pi / 2);
  for (const auto& [action, expected] :
       {std::pair{navigation::left, vec<5>{radius, radius, std::numbers::pi / 2, 1, 2}},
        {navigation::right, vec<5>{radius, -radius, -std::numbers::pi / 2, 1, 2}},
        {navigation::straight, vec<5>{0.3, 0, 0, 1, 2}}}) {
    vec<5, TestType> state{0, 0, 0, 1, 2};
    for (int i = 0; i < 4; ++i) state = world.step(state, action, random);  // One second.
    CHECK((state.template cast<double>() - expected).norm() < 10 * std::numeric_limits<TestType>::epsilon());
  }
}

TEST_CASE("rays end at walls, at obstacles and at their greatest range", "[env]") {
  constexpr double degree = std::numbers::pi / 180;
  // Facing north, with a wall 0.5 m to the right, an obstacle 1 m ahead and another behind.
  const navigation world{.obstacles = {{1.5, 1, 0.25}, {1.5, -0.5, 0.25}}};
  const vec<19> ranges = world.ranges({1.5, 0, 90 * degree, 0, 0});

  for (int i = 0; i <= 7; ++i) CHECK_THAT(ranges[i], near(0.5 / std::cos(10 * i * degree)));
  CHECK_THAT(ranges[9], near(0.75));
  for (const int i : {8, 10})  // The law of cosines.
    CHECK_THAT(ranges[i] * ranges[i] + 1 - 2 * ranges[i] * std::cos(10 * degree), near(0.25 * 0.25));
  CHECK(ranges[8] < 1);
  CHECK((ranges.tail<8>().array() == world.max_range).all());
  CHECK(world.ranges({1.5, 1, 0, 0, 0}).isZero());
  CHECK(world.ranges({2.5, 0, 0, 0, 0}).isZero());
}

TEST_CASE("the robot sees its target relative to its heading, however often it has turned", "[env]") {
  const double turns = GENERATE(-3.0, 0.0, 5.0);
  const vec<21> seen = navigation{}.observe({1, 0, std::numbers::pi * (0.5 + 2 * turns), -0.5, 0});
  CHECK_THAT(seen[19], near(0.75));  // To the left.
  CHECK_THAT(seen[20], near(1.5 / 6));
  CHECK_THAT(seen[0], near(1 / 1.5));
}

TEST_CASE("a robot fails when its body touches something, even at the target", "[env]") {
  const navigation world{.obstacles = {{0, 0, 0.3}}};
  CHECK(world.failed({0.39, 0, 0, 1, 1}));
  CHECK(world.failed({0, -1.91, 0, 1, 1}));
  CHECK_FALSE(world.terminated({0.41, 0, 0, 1, 1}));
  CHECK(world.succeeded({0.81, 1, 0, 1, 1}));
  CHECK_FALSE(world.succeeded({0.39, 0, 0, 0.5, 0}));
}

TEST_CASE("navigation starts in the clear, and refuses a room without space", "[env]") {
  const navigation world;
  random_stream random{1};
  for (int i = 0; i < 100; ++i) {
    const vec<5> state = world.reset(random);
    CHECK_FALSE(world.terminated(state));
    CHECK(world.ranges(state).minCoeff() >= 0.4);
    CHECK(world.observe(state).minCoeff() >= 0);
    CHECK(world.observe(state).maxCoeff() <= 1);
  }
  const navigation full{.obstacles = {{0, 0, 3}}};
  CHECK_THROWS_WITH(full.reset(random), says("no place"));
}
