// Searches for sensor errors and pushes that topple the pole under a trained policy.
// Usage: example_falsify_policy examples/data/cartpole.onnx
#include <iostream>
#include <rlverif/env/cartpole.hpp>
#include <rlverif/falsify/falsify.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/nn/mlp.hpp>
#include <rlverif/report/falsify.hpp>
#include <rlverif/sim/disturbed_loop.hpp>

int main(int count, char** words) try {
  using namespace rlverif;
  if (count != 2) throw input_error{"give the policy's ONNX file"};
  const mlp<float, dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>> net{read_onnx(words[1])};
  const auto policy = [&](const vec<4>& seen) { return static_cast<int>(net.act(seen)); };
  const auto upright = stl::parse("always[0,500] (abs(angle) <= 0.2 and abs(x) <= 2.4)");

  for (const double size : {0.001, 0.03}) {
    const disturbed_loop loop{cartpole{},
                              policy,
                              {.initial = {{"angle", -0.05, 0.05}},
                               .sensor = {{"angle", -size, size}},
                               .push = {{"angular_velocity", -size, size}},
                               .segments = 10}};
    std::cout << to_text(falsify(loop, loop.inputs(), upright)) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
