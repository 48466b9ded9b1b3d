// What a shield does to the failure rate of two trained policies with noisy sensors.
// Usage: example_shield examples/data/cartpole.onnx examples/data/navigation.onnx
#include <fmt/format.h>

#include <cstddef>
#include <iostream>
#include <rlverif/env/navigation.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/shield/guards.hpp>
#include <rlverif/stats/binomial.hpp>

#include "plants/windy_cartpole.hpp"

namespace {

using namespace rlverif;  // NOLINT(google-*-namespace*)

/// Runs the same episodes without the shield and with it.
template <class World, class Net, class Shield>
void compare_shielded(const char* name, const World& world, const Net& net, Shield& guarded, double noise,
                      const auto& observe, const auto& failed) {
  constexpr std::size_t episodes = 20'000;
  for (const bool shielded : {false, true}) {
    std::size_t failures = 0;
    std::size_t steps = 0;
    std::size_t overridden = 0;
    for (std::size_t episode = 0; episode < episodes; ++episode) {
      random_stream random = random_stream{1}.split(episode);
      auto state = world.reset(random);
      guarded.reset();
      for (std::size_t step = 0; step < world.max_steps && !world.terminated(state); ++step, ++steps) {
        vec<Net::input_dim> seen = observe(state);
        for (double& value : seen) value += random.uniform(-noise, noise);
        const int own = static_cast<int>(net.act(seen));
        const int action = shielded ? guarded(seen).action : own;
        overridden += action != own ? 1 : 0;
        state = world.step(state, action, random);
      }
      failures += failed(state) ? 1U : 0U;
    }
    const proportion rate = clopper_pearson(failures, episodes);
    fmt::print("{} {}: {} of {} failed, {:.2f}% to {:.2f}% (statistical, 95% confidence); {:.2f}% of steps changed\n",
               name, shielded ? "shielded" : "alone", failures, episodes, 100 * rate.lower, 100 * rate.upper,
               100.0 * static_cast<double>(overridden) / static_cast<double>(steps));
  }
}

void shield_the_pole(const char* file) {
  const mlp<float, dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>> net{read_onnx(file)};
  const plants::windy_cartpole world{{.max_steps = 200}, 0.05};
  constexpr double noise = 0.005;
  // Where the pole is heading, and a little of where the cart is. An action must keep that within 0.07, gusts aside.
  const auto lean = [](const auto& x) { return x[2] + 0.2 * x[3] + 0.02 * x[0] + 0.04 * x[1]; };
  const condition_guard upright{[&](const vec<4, interval>& x, int action) {
    random_stream unused{0};
    return abs(lean(world.cartpole::step(x, action, unused))) - 0.07;
  }};
  const auto push_under = [&](const vec<4>& seen) { return lean(seen) > 0 ? 1 : 0; };
  shield guarded{net, ball(vec<4>::Zero().eval(), noise), push_under, upright};
  compare_shielded("CartPole", world, net, guarded, noise, std::identity{},
                   [&](const vec<4>& x) { return world.terminated(x); });
}

void shield_the_robot(const char* file) {
  constexpr int inputs = navigation::observation_dim;
  const mlp<float, dense<inputs, 64>, relu, dense<64, 64>, relu, dense<64, 3>> net{read_onnx(file)};
  const navigation world;
  constexpr double noise = 0.02;
  // The seven rays around the way that an action leads must all read 0.35 m or more.
  const condition_guard clear{[&](const vec<inputs, interval>& x, int action) {
    interval nearest = 1;
    for (const interval ray : x.segment<7>(3 + 3 * action)) nearest = min(nearest, ray);
    return 0.35 - nearest * world.max_range;
  }};
  const auto turn_away = [](const vec<inputs>& seen) {
    return seen.head<9>().sum() > seen.segment<9>(10).sum() ? navigation::right : navigation::left;
  };
  shield guarded{net, ball(vec<inputs>::Zero().eval(), noise), turn_away, clear};
  compare_shielded(
      "Navigation", world, net, guarded, noise, [&](const vec<5>& x) { return world.observe(x); },
      [&](const vec<5>& x) { return world.failed(x); });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw input_error{"give the ONNX files of a CartPole policy and of a navigation policy"};
  shield_the_pole(words[1]);
  shield_the_robot(words[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
