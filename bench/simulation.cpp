// Steps a second of CartPole under a 64x64 policy, on one thread of each rank, and what the ranks exchange.
// Usage: [mpirun] bench_simulation POLICY EPISODES lanes|single|formula
#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <rlverif/env/cartpole.hpp>
#include <rlverif/external/mpi.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/sim/greedy_policy.hpp>
#include <rlverif/smc/episodes.hpp>
#include <rlverif/smc/estimate.hpp>
#include <rlverif/smc/violations.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace {

template <class Act>
double seconds_taken_by(const Act& act) {
  const auto start = std::chrono::steady_clock::now();
  act();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

struct metered_executor : rlverif::mpi_executor {
  std::size_t rounds = 0, tasks = 0, bytes = 0;

  std::vector<std::string> distribute(std::size_t count, const auto& task, const auto& arrived) {
    std::vector<std::string> results = mpi_executor::distribute(count, task, arrived);
    ++rounds;
    tasks += count;
    for (const std::string& result : results) bytes += result.size();
    return results;
  }
};

}  // namespace

int main(int count, char** words) try {
  using namespace rlverif;
  if (count != 4) throw input_error{"usage: bench_simulation POLICY EPISODES lanes|single|formula"};
  metered_executor workers;
  const greedy_policy policy{mlp<float, dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>>{read_onnx(words[1])}};
  const smc::options chosen{.plan = smc::fixed_runs{std::stoull(words[2])}};
  const auto steps_under = [&](const auto& act, auto& on) {
    const smc::mean_result length =
        smc::estimate_mean(smc::returns(cartpole{}, act, [](const auto&...) { return 1.0; }), {0, 500}, chosen, on);
    return length.estimate * static_cast<double>(length.runs);
  };

  const std::string_view form = words[3];
  double steps = form == "formula" ? steps_under(policy, static_cast<mpi_executor&>(workers)) : 0;
  const double seconds = seconds_taken_by([&] {
    if (form == "lanes") {
      steps = steps_under(policy, workers);
    } else if (form == "single") {
      steps = steps_under([&](const vec<4>& state) { return policy(state); }, workers);
    } else {
      const auto upright = stl::always({0, 500}, abs(stl::signal("angle")) <= 0.2);
      static_cast<void>(smc::estimate_rate(smc::violations(cartpole{}, policy, upright), chosen, workers));
    }
  });
  nlohmann::ordered_json line{{"steps", steps},
                              {"seconds", seconds},
                              {"rounds", workers.rounds},
                              {"tasks", workers.tasks},
                              {"bytes", workers.bytes}};

  // With no rank working, this is the leader's own cost for a message.
  constexpr int exchanges = 10'000;
  const std::string message(workers.bytes / workers.tasks, ' ');
  line["seconds_an_exchange"] = seconds_taken_by([&] {
                                  for (int i = 0; i < exchanges; ++i) static_cast<void>(workers.agree(message));
                                }) /
                                exchanges;
  if (workers.leads()) std::cout << line << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
