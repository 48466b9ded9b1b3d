#include <array>
#include <cmath>
#include <limits>
#include <rlverif/env/cartpole.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/sim/collect.hpp>
#include <rlverif/sim/greedy_policy.hpp>
#include <rlverif/smc/episodes.hpp>
#include <rlverif/smc/estimate.hpp>
#include <rlverif/smc/splitting.hpp>
#include <rlverif/smc/violations.hpp>

#include "../support/catch.hpp"

namespace {

/// Climbs by the action with probability 1/2, and ends at the top.
struct coin_stairs {
  static constexpr int state_dim = 1;
  static constexpr std::array<std::string_view, 1> feature_names{"height"};
  using action_type = double;
  std::size_t max_steps = 8;
  double top = 100;

  static vec<1> reset(random_stream& /*random*/) { return vec<1>::Zero(); }
  static vec<1> step(const vec<1>& x, double rise, random_stream& random) {
    return vec<1>{x[0] + (random.below(2) == 0 ? rise : 0)};
  }
  [[nodiscard]] bool terminated(const vec<1>& x) const { return x[0] >= top; }
};

constexpr auto one_stair = [](const vec<1>& /*x*/) { return 1.0; };

auto stair_violations(coin_stairs world, const std::string& text) {
  return smc::violations(world, one_stair, stl::parse(text));
}

}  // namespace

TEST_CASE("the rate of a formula is that of counting coin flips, whole or step by step", "[smc]") {
  const auto [text, top, of_256] = GENERATE(table<std::string, double, double>({
      {"G[0,8] (height < 5.5)", 100, 37},
      {"G (height < 6)", 100, 37},
      {"G (height <= 6)", 100, 9},
      {"F[0,3] (height > 0.5)", 100, 32},
      {"F (height > 1.5)", 100, 9},
      {"G[0,8] (ended < 0.5)", 6, 37},
      {"F[7,8] (ended > 0.5)", 2, 9},  // A final state is held.
      {"height > 0.5", 100, 256},
      {"G G[0,8] (height < 6)", 100, 37},
  }));
  CAPTURE(text);
  const auto runs = stair_violations({.top = top}, text);
  const smc::rate_result found = smc::estimate_rate(runs, {.plan = smc::fixed_runs{5000}, .confidence = 0.999});
  CHECK((found.lower <= of_256 / 256 && of_256 / 256 <= found.upper));

  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    random_stream whole{seed};
    random_stream stepped{seed};
    auto run = runs.start(stepped);
    while (!decltype(runs)::status(run).ended) runs.advance(run, stepped);
    REQUIRE(decltype(runs)::status(run).failed == runs(whole));
  }
}

TEST_CASE("splitting copies the monitor with the state", "[smc]") {
  // Sixteen heads in sixteen flips.
  const smc::rare_result found =
      smc::splitting(stair_violations({.max_steps = 16}, "G (height < 15.5)"), {.runs = 40'000});
  CHECK_THAT(std::log2(found.estimate), near(-16, 0.7));
}

TEST_CASE("a discounted return has its geometric mean value", "[smc]") {
  const auto rise = [](const vec<1>& from, double /*action*/, const vec<1>& to) { return to[0] - from[0]; };
  const smc::mean_result found = smc::estimate_mean(smc::returns(coin_stairs{}, one_stair, rise, 0.5), {0, 2});
  CHECK((found.lower <= 255.0 / 256 && 255.0 / 256 <= found.upper && found.upper - found.lower <= 0.02));
  CHECK_THROWS_WITH(smc::returns(coin_stairs{}, one_stair, rise, 1.5), says("but is 1.5"));
}

TEST_CASE("episodes across SIMD lanes are those that collect makes one by one", "[smc]") {
  greedy_policy<mlp<float, dense<4, 2>>> policy;
  policy.net.get<0>().weight(1, 2) = 1;  // It pushes towards the lean, and so falls sooner or later.
  const cartpole world{.max_steps = 45};
  const std::size_t episodes = GENERATE(1U, 63U, 500U);
  const rollouts<4> recorded = collect(world, policy, {.episodes = episodes, .seed = 3});
  const auto fell = [&](const vec<4>& x) { return world.terminated(x); };
  std::size_t falls = 0;
  for (const episode& run : recorded.episodes()) falls += run.ending == ending::terminated ? 1U : 0U;

  const smc::options chosen{.plan = smc::fixed_runs{episodes}, .seed = 3};
  CHECK(smc::estimate_rate(smc::visits(world, policy, fell), chosen).failures == falls);
  CHECK(smc::estimate_rate(smc::violations(world, policy, stl::parse("G (ended < 0.5)")), chosen).failures == falls);
  const auto steps = smc::returns(world, policy, [](const auto&... /*step*/) { return 1.0; });
  CHECK_THAT(smc::estimate_mean(steps, {0, 45}, chosen).estimate * static_cast<double>(episodes),
             near(static_cast<double>(recorded.size() - episodes), 1e-6));
  CHECK((episodes < 500 || (falls > 0 && falls < episodes)));
}

TEST_CASE("an episode that cannot be judged is an error, and never a success", "[smc]") {
  const auto broken = [](const vec<1>& /*x*/) { return std::numeric_limits<double>::quiet_NaN(); };
  const auto high = [](const vec<1>& x) { return x[0] > 3; };
  CHECK_THROWS_WITH(smc::estimate_rate(smc::visits(coin_stairs{}, broken, high)), says("NaN at step"));
  CHECK_THROWS_WITH(stair_violations({}, "G[0,9] (height < 3)"), says("looks 9 steps ahead, but episodes end after 8"));
  CHECK_THROWS_WITH(smc::estimate_rate(stair_violations({}, "G (hight < 3)")), says("hight"));
  CHECK_THROWS_WITH(smc::splitting(stair_violations({}, "G (hight < 3)")), says("hight"));
  CHECK_THROWS_WITH(smc::splitting(stair_violations({}, "G F (height < 3)")), says("needs bounded windows"));
}

TEST_CASE("a window that no episode can fill is refused, also beside or within one without an end", "[smc]") {
  for (const char* text : {"G[9,12] (height < 0) and G (height < 99)", "G G[9,12] (height < 0)"})
    CHECK_THROWS_WITH(stair_violations({}, text), says("looks 12 steps ahead"));
  const auto negative = stl::signal("height") < 0;
  CHECK_THROWS_WITH(smc::violations(coin_stairs{}, one_stair, stl::always({.lower = 9}, negative)),
                    says("looks 9 steps ahead"));
  CHECK_THROWS_WITH(stair_violations({}, "G[0.25,0.75] (height < 0)"), says("0.25") && says("holds no step"));
}
