// How often a trained policy drops the pole in a strong wind, and in a light one.
// Usage: example_failure_rate examples/data/cartpole.onnx
#include <iostream>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/report/smc.hpp>
#include <rlverif/sim/greedy_policy.hpp>
#include <rlverif/smc/episodes.hpp>
#include <rlverif/smc/estimate.hpp>
#include <rlverif/smc/splitting.hpp>
#include <rlverif/smc/violations.hpp>

#include "plants/windy_cartpole.hpp"

int main(int count, char** words) try {
  using namespace rlverif;
  if (count != 2) throw input_error{"give the policy's ONNX file"};
  const greedy_policy policy{mlp<float, dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>>{read_onnx(words[1])}};
  const plants::windy_cartpole strong{{.max_steps = 200}, 0.15};
  const plants::windy_cartpole light{{.max_steps = 200}, 0.06};
  const auto upright = stl::always({0, 200}, abs(stl::signal("angle")) <= 0.2);

  std::cout << to_text(smc::estimate_rate(smc::violations(strong, policy, upright), {.threshold = 0.01}));

  const auto steps = smc::returns(strong, policy, [](const auto&...) { return 1.0; });
  std::cout << to_text(smc::estimate_mean(steps, {0, 200}, {.plan = smc::anytime{.width = 1}}));

  std::cout << to_text(smc::splitting(smc::violations(light, policy, upright), {.runs = 50'000}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
