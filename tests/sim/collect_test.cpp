#include <rlverif/env/cartpole.hpp>
#include <rlverif/sim/collect.hpp>
#include <rlverif/stats/binomial.hpp>

#include "../support/catch.hpp"
#include "../support/episodes.hpp"

namespace {

/// A walk from 1 that ends at 0 or 4. With fair steps it ends at 4 with probability 1/4.
struct ruin {
  static constexpr int state_dim = 1;
  static constexpr std::array<const char*, 1> feature_names{"fortune"};
  using action_type = double;
  std::size_t max_steps = 1000;

  static vec<1> reset(random_stream& /*random*/) { return vec<1>{1.0}; }
  static vec<1> step(const vec<1>& state, double up, random_stream& random) {
    return vec<1>{state[0] + (random.uniform() < up ? 1 : -1)};
  }
  static bool terminated(const vec<1>& state) { return state[0] <= 0 || state[0] >= 4; }
};

}  // namespace

static_assert(!policy<int, cartpole> && !policy<void (*)(const vec<4>&), cartpole>);

TEST_CASE("collected episodes have the gambler's ruin probability", "[sim]") {
  const auto data = collect(ruin{}, [](const vec<1>&) { return 0.5; }, {.episodes = 4000});
  const auto rich =
      std::ranges::count_if(data.episodes(), [&](const episode& run) { return data.states()[run.last_row()][0] == 4; });
  const proportion rate = clopper_pearson(static_cast<std::size_t>(rich), 4000, 0.9999);
  CHECK((rate.lower < 0.25 && 0.25 < rate.upper));
}

TEST_CASE("ending on the last allowed step is termination, and one step later is not", "[sim]") {
  const auto climb = [](const vec<1>&) { return 1.0; };
  CHECK(script_of(collect(ruin{.max_steps = 3}, climb, {.episodes = 1})) == "1 2 3 4:terminated .");
  CHECK(script_of(collect(ruin{.max_steps = 2}, climb, {.episodes = 1})) == "1 2 3:truncated ~");
}

TEST_CASE("collection depends on the seed and not on the threads", "[sim]") {
  const auto coin = [](const vec<4>&, random_stream& random) { return static_cast<int>(random.below(2)); };
  const auto run = [&](std::size_t threads, std::uint64_t seed) {
    thread_pool workers{threads};
    return script_of(collect(cartpole{}, coin, {.episodes = 300, .seed = seed}, workers));
  };
  CHECK((run(1, 0) == run(3, 0)));
  CHECK((run(1, 0) != run(1, 1)));
}
