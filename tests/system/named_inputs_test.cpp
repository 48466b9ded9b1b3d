#include <array>
#include <cmath>
#include <rlverif/falsify/falsify.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/sim/collect.hpp>
#include <rlverif/smc/violations.hpp>

#include "../support/catch.hpp"

namespace {

/// Its noise multiplies the state, which no added noise could do.
struct scaled_growth {
  static constexpr int state_dim = 1;
  static constexpr std::array feature_names{"x"};
  static constexpr std::array disturbance_names{"gain", "offset"};

  template <class S>
  [[nodiscard]] vec<1, S> step(const vec<1, S>& x, const vec<2, S>& w) const {
    return vec<1, S>{w[0] * x[0] + w[1]};
  }
};

struct dragged_sled {
  static constexpr int state_dim = dynamic;
  std::vector<std::string> feature_names{"speed"};
  std::vector<std::string> disturbance_names{"drag"};
  std::vector<std::string> action_names{"thrust"};

  template <class S>
  [[nodiscard]] vec<dynamic, S> flow(const vec<dynamic, S>& x, const vec<1, S>& u, const vec<dynamic, S>& w) const {
    return vec<1, S>{u[0] - w[0] * x[0]};
  }
};

[[nodiscard]] auto sled_loop() {
  const auto towards_two = []<class S>(const vec<dynamic, S>& seen) { return vec<1, S>{2 - seen[0]}; };
  return reach::loop{.plant = dragged_sled{}, .controller = towards_two, .period = 0.5}.start("speed", 0);
}

[[nodiscard]] double last_number(const auto& system) {
  const auto episode = collect(system, {.episodes = 1});
  return episode.states()[episode.size() - 1][0];
}

}  // namespace

TEST_CASE("a plant is given the disturbances that it names", "[system]") {
  static_assert(plant_over<scaled_growth, double>);
  const auto growing = reach::loop<scaled_growth>{.max_steps = 2}.start("x", 3);

  CHECK(last_number(growing.push("gain", 2)) == 12);
  CHECK(last_number(growing.push("offset", 5)) == 5);
  CHECK_THROWS_AS(growing.push("x", 1), input_error);

  // The product of two uniform numbers is below c with probability c - c log c.
  const auto random_gain = growing.push("gain", ssmt::uniform{0, 1});
  const auto found = smc::estimate_rate(random_gain, stl::parse("always[2,2] (x > 0.75)"), {.confidence = 0.999});
  const double exact = 0.25 - 0.25 * std::log(0.25);
  CHECK(found.lower <= exact);
  CHECK(exact <= found.upper);
  CHECK(falsify(random_gain, stl::parse("always[2,2] (x < 2.5)")).input.space.channels.at(0).name == "push_gain");
}

TEST_CASE("a flow's disturbance enters its equations", "[system]") {
  auto sled = sled_loop().push("drag", 1);
  sled.max_steps = 1;
  CHECK(std::abs(last_number(sled) - 2 * (1 - std::exp(-0.5))) < 1e-7);
}

TEST_CASE("a named action is the one in force from its sample", "[system]") {
  // Without drag the speed is 0, 1 and 1.5 at the periods, so the thrust is 2, 1 and 0.5.
  const auto holds = [](const char* text) {
    return smc::estimate_rate(sled_loop(), stl::parse(text), {.plan = smc::fixed_runs{2}}).failures == 0;
  };
  CHECK(holds("always[0,0.45] (abs(thrust - 2) < 1e-9)"));
  CHECK_FALSE(holds("always[0,0.5] (thrust > 1.5)"));
  CHECK(holds("always[1,1] (abs(thrust - 0.5) < 1e-9)"));

  // The last action has sensor noise of its own: it is below -0.5 if that noise is above 2 deviations and a half.
  auto noisy = sled_loop().sensor("speed", ssmt::normal{0, 1});
  const auto rare = smc::subset_simulation(noisy, stl::parse("always[0,0] (thrust > -0.5)"), {.runs = 20'000});
  CHECK(std::abs(rare.estimate / 0.00620967 - 1) < 0.3);

  noisy.plant.action_names = {"speed"};
  CHECK_THROWS_AS(smc::violations(noisy, stl::parse("always[0,1] (speed > 0)")), input_error);
}
