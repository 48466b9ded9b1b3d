// The time of one risk look-up, over recorded rows in their order.
// Usage: bench_risk MODEL ROLLOUTS [Google Benchmark's flags]
#include <benchmark/benchmark.h>

#include <iostream>
#include <rlverif/io/read_rollouts.hpp>
#include <rlverif/io/risk_file.hpp>
#include <rlverif/risk/detail/risk_arrays.hpp>

int main(int count, char** arguments) try {
  using namespace rlverif;
  benchmark::Initialize(&count, arguments);
  if (count != 3) throw input_error{"usage: bench_risk MODEL ROLLOUTS"};
  const risk_model model = load_risk_model(arguments[1]);
  const rollouts<> data = read_rollouts(arguments[2], {.columns = {.features = model.feature_names()}});
  const auto add = [&](const char* name, auto look_up) {
    benchmark::RegisterBenchmark(name, [&data, look_up](benchmark::State& timer) {
      while (timer.KeepRunningBatch(static_cast<benchmark::IterationCount>(data.size()))) {
        for (const episode& run : data.episodes()) {
          for (std::size_t step = 0; step < run.size; ++step)
            benchmark::DoNotOptimize(look_up(data.states()[run.first + step], step));
        }
      }
    });
  };
  add("risk", [&](const auto& x, std::size_t step) { return model.risk(x, step); });
  add("far_from_data", [&](const auto& x, std::size_t step) { return model.far_from_data(x, step); });
  const detail::risk_arrays arrays{model};
  const risk_table table = arrays.table();
  add("risk_table", [&](const auto& x, std::size_t step) { return table.risk(x, step); });
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
