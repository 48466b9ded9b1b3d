#include <array>
#include <cmath>
#include <numbers>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/reach/detail/dual.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/system/detail/tape.hpp>
#include <vector>

#include "../support/catch.hpp"
#include "../support/loops.hpp"

namespace rlverif::test {
namespace {

using detail::tape_op;

/// Two equations in x, y, an action u and a disturbance w: a choice of fixed ones, or random operations.
struct test_equations {
  struct operation {
    tape_op code;
    std::array<std::size_t, 3> arguments;
    double gain, shift;
  };
  std::string_view which;
  std::vector<operation> operations{};

  template <class S>
  [[nodiscard]] vec<2, S> operator()(const S& x, const S& y, const S& u, const S& w) const {
    if (which == "oscillator") return {y, w - x - 0.2 * y};
    if (which == "pushed") return {u, S{0}};
    if (which == "scaled noise") return {w * x, S{0}};
    if (which == "friction") return {y, if_positive(y, S{-1}, S{1})};
    if (which == "guarded") return {if_positive(y, 1 / y, S{1}), S{0}};
    if (which == "tank") return {y - if_positive(x, sqrt(x), S{0}), S{0}};
    if (which == "filling") return {1 - sqrt(x), S{0}};
    if (which == "logistic") return {3.2 * x * (1 - x) + w, y};
    if (which == "settling") return {x - 0.1 * tanh(3 * x) + 0.05 * sin(9 * x * y), 0.9 * y};
    std::vector<S> values{x, y, u, w};
    values.reserve(values.size() + operations.size());
    for (const auto& [code, at, gain, shift] : operations) {
      const bool needs_positive = code == tape_op::sqrt || code == tape_op::log || code == tape_op::power;
      const bool needs_small = code == tape_op::asin || code == tape_op::acos || code == tape_op::tan;
      S first = needs_positive ? S{0.5 + square(values[at[0]])} : S{values[at[0]] + shift};
      if (needs_small) first = 0.9 * sin(first);
      const bool divides = code == tape_op::divide || code == tape_op::fmod;
      values.push_back(gain *
                       calculate(code, first, divides ? S{0.3 + square(values[at[1]])} : values[at[1]], values[at[2]]));
    }
    return {values.back() - 0.5 * x, values[values.size() - 2] - 0.5 * y};
  }
};

struct tested_names {
  static constexpr int state_dim = 2;
  static constexpr std::array feature_names{"x", "y"};
  static constexpr std::array disturbance_names{"w"};
  static constexpr std::array action_names{"u"};
  test_equations equations;
};

struct tested_flow : tested_names {
  template <class S>
  [[nodiscard]] vec<2, S> flow(const vec<2, S>& x, const vec<1, S>& u, const vec<1, S>& w) const {
    return equations(x[0], x[1], u[0], w[0]);
  }
};

struct tested_step : tested_names {
  template <class S>
  [[nodiscard]] vec<2, S> step(const vec<2, S>& x, const vec<1, S>& u, const vec<1, S>& w) const {
    return equations(x[0], x[1], u[0], w[0]);
  }
};

struct opposing {
  template <class S>
  [[nodiscard]] vec<1, S> operator()(const vec<2, S>& x) const {
    return vec<1, S>{-x[0]};
  }
};

using tested_flow_loop = reach::loop<tested_flow, opposing>;
using tested_step_loop = reach::loop<tested_step, opposing>;

tested_flow_loop flow_of(std::string_view which, double period) { return {{{{which}}}, {}, period}; }
tested_step_loop step_of(std::string_view which) { return {{{{which}}}}; }

/// It has this operation, and feeds on it.
test_equations random_equations(random_stream& random, tape_op featured) {
  test_equations made{"random"};
  for (std::size_t count = 4; count < 9; ++count) {
    const auto any = static_cast<tape_op>(2 + random.below(static_cast<std::size_t>(tape_op::if_positive) - 1));
    made.operations.push_back({count == 7 ? featured : any,
                               {random.below(count), random.below(count), random.below(count)},
                               random.uniform(-1, 1),
                               random.uniform(-0.5, 0.5)});
  }
  return made;
}

double often_extreme(random_stream& random, interval side) {
  return std::lerp(side.lower, side.upper, std::clamp(random.uniform(-1, 2), 0.0, 1.0));
}

bool lies_near(const box<>& sides, const vec<2>& x, double slack) {
  return (sides.lower - x).maxCoeff() <= slack && (x - sides.upper).maxCoeff() <= slack;
}

/// Under noise that changes ten times in each period of 0.25.
bool flows_inside(const reach::enclosure& flowed, const test_equations& equations, vec<2> x, interval noise,
                  random_stream& random) {
  for (std::size_t k = 0; k < flowed.tubes.size(); ++k) {
    const double u = -x[0];
    double w = 0;
    const auto rate = [&](const vec<2>& at) { return equations(at[0], at[1], u, w); };
    for (int i = 0; i < 200; ++i) {
      if (i % 20 == 0) w = often_extreme(random, noise);
      const vec<2> before = rate(x);
      detail::runge_kutta(x, rate, 0.25 / 200);
      // At a jump the simulation itself is off by a step.
      if ((rate(x) - before).norm() > 0.02) return lies_near(flowed.tubes[k], x, 5e-3);
      if (!lies_near(flowed.tubes[k], x, 1e-7)) return false;
    }
    if (!lies_near(flowed.sets[k + 1], x, 1e-7)) return false;
  }
  return true;
}

TEST_CASE("runs of random equations stay in their sets, with every operation", "[reach]") {
  const auto featured = static_cast<tape_op>(GENERATE(range(2, static_cast<int>(tape_op::if_positive) + 1)));
  random_stream random{static_cast<std::uint64_t>(featured)};
  std::size_t followed = 0;
  for (int trial = 0; trial < 4; ++trial) {
    CAPTURE(featured, trial);
    const test_equations equations = random_equations(random, featured);
    const box<> initial = ball(vec<2>{random.uniform(-1, 1), random.uniform(-1, 1)}, std::exp2(random.uniform(-8, -2)));
    const interval noise = 0.1 + detail::plus_or_minus(trial % 2 == 0 ? 0 : 0.1);
    const tested_flow_loop flows = tested_flow_loop{{{equations}}, {}, 0.25}.push("w", {noise.lower, noise.upper});
    const reach::enclosure flowed = reach::enclose(flows, initial, 3, {.max_cells = 1});
    const tested_step_loop steps = tested_step_loop{{{equations}}}.push("w", {noise.lower, noise.upper});
    const reach::enclosure stepped = reach::enclose(steps, initial, 4, {.max_cells = 1});
    followed += flowed.tubes.size() + stepped.sets.size() - 1;
    bool inside = true;
    for (int run = 0; run < 6; ++run) {
      const vec<2> start{often_extreme(random, initial[0]), often_extreme(random, initial[1])};
      vec<2> x = start;
      for (const box<>& each : stepped.sets) {
        inside = inside && lies_near(each, x, 1e-12 * (1 + x.norm()));
        x = equations(x[0], x[1], -x[0], often_extreme(random, noise));
      }
      inside = inside && flows_inside(flowed, equations, start, noise, random);
    }
    CHECK(inside);
  }
  CHECK(followed >= 14);
}

TEST_CASE("a noisy oscillator is decided within a few per cent of its exact reach", "[reach]") {
  // The worst noise follows the sign of the impulse response, so the reach is the integral of its size.
  double reach = 0;
  for (int i = 0; i < 300'000; ++i) {
    const double t = (i + 0.5) * 1e-4;
    reach += 1e-5 * std::abs(std::exp(-0.1 * t) * std::sin(std::sqrt(0.99) * t)) / std::sqrt(0.99);
  }
  const tested_flow_loop system = flow_of("oscillator", 0.1).push("w", {-0.1, 0.1});
  const auto below = [&](double limit) {
    return reach::verify(system, {{0, 0}, {0, 0}}, reach::remain({{-limit, limit}, {-9, 9}}, {0, 300}));
  };
  const reach::result found = below(1.03 * reach);
  CHECK(found.safe());
  CHECK(found.sets.at(300)[0].upper >= reach);
}

TEST_CASE("noise that multiplies the state is followed", "[reach]") {
  const reach::enclosure found =
      reach::enclose(flow_of("scaled noise", 0.1).push("w", {-0.1, 0.1}), {{1, 1}, {0, 0}}, 10, {});
  const interval last = found.sets.at(10)[0];
  CHECK((last.contains(std::exp(0.1)) && last.contains(std::exp(-0.1)) && last.width() < 0.23));
}

TEST_CASE("a flow may jump, and a branch that it does not take may be undefined", "[reach]") {
  // Dry friction stops the mass at x = 0.5, where it sticks.
  const reach::enclosure stopped = reach::enclose(flow_of("friction", 0.5), {{0, 0}, {1, 1}}, 3, {});
  CHECK(stopped.sets.at(3).contains(vec<2>{0.5, 0}));
  CHECK(stopped.sets.at(1)[0].width() < 1e-6);
  CHECK(stopped.sets.at(3)[1].width() < 0.05);
  CHECK(reach::enclose(flow_of("guarded", 1), {{0, 0}, {0, 0}}, 1, {}).sets.at(1).contains(vec<2>{1, 0}));
  CHECK_FALSE(reach::enclose(flow_of("guarded", 1), {{0, 0}, {0, 1}}, 1, {}).complete);
}

TEST_CASE("a flow may start or end on the edge of a root's domain", "[reach]") {
  // The level is (1 - t / 2)^2, and then 0.
  const reach::enclosure drained = reach::enclose(flow_of("tank", 0.5), {{1, 1}, {0, 0}}, 6, {});
  CHECK((drained.sets.at(2)[0].contains(0.25) && drained.sets.at(6)[0].contains(0)));
  CHECK(drained.sets.at(6)[0].magnitude() < 0.01);
  // With s its root, the time is -2 s - 2 ln(1 - s).
  const interval filled =
      reach::enclose(flow_of("filling", 2 * std::numbers::ln2 - 1), {{0, 0}, {0, 0}}, 1, {}).sets.at(1)[0];
  CHECK((filled.contains(0.25) && filled.width() < 0.01));
}

TEST_CASE("a goal that is passed between two steps of integration is reached", "[reach]") {
  // From -1 the held action is 1, so x rises at that rate.
  const tested_flow_loop system = flow_of("pushed", 1).start("x", -1).start("y", 0);
  CHECK(reach::verify(system, stl::parse("eventually[0,1] (x > -0.33 and x < -0.32)")).safe());
  CHECK(reach::verify(system, stl::parse("eventually[0,1] (x > 0.1)")).answer == verdict::violated);
}

TEST_CASE("a requirement may read the action, up to the one that is chosen last", "[reach]") {
  // Each period halves x, and the action is -x from its start.
  const tested_flow_loop flows = flow_of("pushed", 0.5).start("x", {0.9, 1}).start("y", 0);
  CHECK(reach::verify(flows, stl::parse("always[0.5,2] (u >= -0.501)")).safe());
  CHECK(reach::verify(flows, stl::parse("always[0,2] (u >= -0.999)")).answer == verdict::violated);
  CHECK(reach::verify(flows, stl::parse("always[0,1] (u + x >= -0.501)")).safe());
  CHECK(reach::verify(flows, stl::parse("always[0,1] (u + x >= -0.49)")).answer == verdict::violated);
  CHECK(reach::verify(flows, stl::parse("always[0,1] (u <= -0.23)")).answer == verdict::violated);
  const reach::result found = reach::verify(flows, stl::parse("always[0,1] (u <= -0.22)"));
  CHECK((found.safe() && found.sets.size() == 3 && found.tubes.size() == 2));

  const tested_step_loop steps = step_of("pushed").start("x", {0.9, 1}).start("y", 0).sensor("x", {-0.1, 0.1});
  CHECK(reach::verify(steps, stl::parse("always[0,3] (abs(u + x) <= 0.101)")).safe());
  CHECK(reach::verify(steps, stl::parse("always[3,3] (u <= 1.39)")).answer == verdict::violated);
  CHECK(reach::verify(steps, stl::parse("always[3,3] (u <= 1.41)")).safe());
}

TEST_CASE("sets are split on the way where noise is large beside the curvature", "[reach]") {
  // The map is at most 0.8, and from 0.85 it gives 0.408, so the noise keeps x in [0.358, 0.85].
  const tested_step_loop system = step_of("logistic").push("w", {-0.05, 0.05});
  const auto kept = [&](interval range, std::size_t cells) {
    return reach::verify(system, {{0.5, 0.5}, {0, 0}}, reach::remain({range, {-1, 1}}, {0, 60}), {.max_cells = cells});
  };
  CHECK_FALSE(kept({0.34, 0.86}, 1).safe());
  const reach::result found = kept({0.34, 0.86}, 100);
  REQUIRE(found.safe());
  CHECK((found.sets.at(60)[0].contains(0.3581) && found.sets.at(60)[0].contains(0.85)));
}

TEST_CASE("cells that are joined after they contract lose no run", "[reach]") {
  const tested_step_loop system = step_of("settling");
  const box<> initial{{-2, 2}, {-1, 1}};
  const reach::result found = reach::verify(system, initial, reach::remain({{-1e-3, 1e-3}, {-1, 1}}, {150, 200}));
  REQUIRE(found.safe());
  CHECK(found.cells > 8);
  random_stream random{6};
  bool inside = true;
  for (int run = 0; run < 100; ++run) {
    vec<2> x{often_extreme(random, initial[0]), often_extreme(random, initial[1])};
    for (const box<>& each : found.sets) {
      inside = inside && lies_near(each, x, 1e-15);
      x = system.plant.equations(x[0], x[1], 0.0, 0.0);
    }
  }
  CHECK((inside && found.sets.size() == 201));
}

TEST_CASE("derivatives of the plants' functions hold their difference quotients", "[reach]") {
  using reach::detail::dual;
  random_stream random{7};
  std::size_t judged = 0;
  for (int code = 2; code <= static_cast<int>(tape_op::if_positive); ++code) {
    for (int trial = 0; trial < 8; ++trial) {
      const test_equations equations = random_equations(random, static_cast<tape_op>(code));
      const double x = random.uniform(-1, 1);
      const auto at = [&](double z) { return equations(z, 0.3, 0.5 * z, 0.1)[1]; };
      try {
        const dual z{detail::affine{interval{x - 1e-4, x + 1e-4}}, 1};
        const interval slope = equations(z, dual{0.3}, 0.5 * z, dual{0.1})[1].slope.range();
        CHECK((slope + detail::plus_or_minus(1e-8)).contains((at(x + 1e-4) - at(x - 1e-4)) / 2e-4));
        ++judged;
      } catch (const detail::lost_bounds& error) {
        CHECK_THAT(error.what(), says("may"));
      }
    }
  }
  CHECK(judged > 170);
}

}  // namespace
}  // namespace rlverif::test
