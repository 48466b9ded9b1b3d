// Times a shield with `robust_guard` around a trained 8-64-64-4 policy with ReLU or tanh, on each state of a log.
// Near a change of action the quick bounds fail and the refined ones run, so the time depends on the policy and states.
#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <nlohmann/json.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/io/read_rollouts.hpp>
#include <rlverif/shield/guards.hpp>
#include <string>
#include <variant>
#include <vector>

namespace {

using namespace rlverif;

/// A state's time is its least in several passes, which leaves out interrupts. No state is timed twice in a row.
template <class Net>
nlohmann::ordered_json timed(const Net& net, const rollouts<8>& log, double noise, robust_guard guard) {
  using clock = std::chrono::steady_clock;
  constexpr int passes = 7;
  shield guarded{net, ball(vec<8>::Zero().eval(), noise), [](const vec<8>&) { return 0; }, guard};
  std::vector<double> times(log.size(), detail::infinity);
  std::size_t overridden = 0;
  for (int pass = 0; pass < passes; ++pass) {
    overridden = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      vec<8> seen = log.states()[i];
      const clock::time_point start = clock::now();
      benchmark::DoNotOptimize(seen);
      bool changed = guarded(seen).overridden();
      benchmark::DoNotOptimize(changed);
      times[i] = std::min(times[i], std::chrono::duration<double, std::micro>{clock::now() - start}.count());
      overridden += changed ? 1U : 0U;
    }
  }
  std::ranges::sort(times);
  return {{"overridden", overridden},
          {"least_us", times.front()},
          {"median_us", times[times.size() / 2]},
          {"worst_us", times.back()}};
}

}  // namespace

int main(int count, char** words) try {
  std::string policy_file;
  std::string log_file;
  double noise = 0.005;
  CLI::App program{"Times a shield's step for a trained 8-64-64-4 policy on recorded states."};
  program.add_option("POLICY", policy_file, "Its ONNX file")->required();
  program.add_option("LOG", log_file, "Its episodes")->required();
  program.add_option("--noise", noise, "Of the sensors")->capture_default_str();
  CLI11_PARSE(program, count, words);

  const network whole = read_onnx(policy_file);
  network policy{whole.input_size()};
  for (std::size_t i = 0; i < 3; ++i) policy.then(whole.layers().at(i));  // Without a softmax, which keeps the order.
  const rollouts<8> log = read_rollouts<8>(log_file);
  nlohmann::ordered_json figures{{"states", log.size()}};
  const auto time_both = [&]<class Hidden>() {
    const mlp<float, dense<8, 64>, Hidden, dense<64, 64>, Hidden, dense<64, 4>> net{policy};
    figures["default"] = timed(net, log, noise, {});
    figures["constant_time"] = timed(net, log, noise, {.constant_time = true});
  };
  if (std::holds_alternative<relu>(policy.layers().front().function)) {
    time_both.operator()<relu>();
  } else {
    time_both.operator()<tanh_activation>();
  }
  std::cout << figures << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
