// Simulates a policy on CartPole and analyses it, with no file in between.
#include <iostream>
#include <rlverif/report/analysis.hpp>
#include <rlverif/rlverif.hpp>

int main() try {
  using namespace rlverif;
  const cartpole world;

  // Push towards the lean, as told by a noisy sensor.
  const auto balance = [](const vec<4>& state, random_stream& random) {
    return state[2] + 0.3 * state[3] + random.uniform(-0.2, 0.2) > 0 ? 1 : 0;
  };
  auto data = collect(world, balance, {.episodes = 300});

  apply_labels(data,
               boost::hana::make_tuple(
                   failure_when("fell", [&](const auto& row) { return std::abs(row.state[2]) > world.max_angle; }),
                   failure_when("off_track", [&](const auto& row) { return std::abs(row.state[0]) > world.max_x; }),
                   success_when("balanced", [](const auto& row) { return row.truncated; })));

  const analysis<4> result = pipeline<4>{.options = {.multipliers = {1, 4, 16}}}.run(data);
  std::cout << to_text(result);
  for (const auto& warning : result.warnings) std::cerr << "warning: " << warning << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
