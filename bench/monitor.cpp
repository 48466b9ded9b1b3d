// Monitoring a trace that is in memory; bench/monitor.py writes it and compares. Its signals are x and y.
#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <exception>
#include <iostream>
#include <rlverif/io/read_trace.hpp>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/monitor/stl.hpp>
#include <string>
#include <string_view>

namespace {

namespace stl = rlverif::stl;

template <class Work>
void measure(const std::string& name, const Work& work) {
  benchmark::RegisterBenchmark(name.c_str(), [work](benchmark::State& state) {
    double robustness = 0;
    for ([[maybe_unused]] const auto turn : state) {
      robustness = work();
      benchmark::ClobberMemory();
    }
    state.counters["robustness"] = robustness;
  })->Unit(benchmark::kMillisecond);
}

void measure_response(const rlverif::trace& run) {
  const auto formula =
      stl::always(stl::implies(stl::signal("x") >= 0.5, stl::eventually({0, 100}, stl::signal("y") >= 0.2)));
  measure("compiled", [&run, formula] { return stl::robustness(formula, run); });
  measure("with verdict", [&run, formula] { return stl::monitor(formula, run).robustness; });
  measure("averaged",
          [&run, formula] { return stl::robustness(formula, run, {.kind = stl::robustness_kind::averaged}); });
  measure("constant",
          [&run, formula] { return stl::robustness(formula, run, {.interpolation = stl::interpolation::constant}); });
  measure("linear",
          [&run, formula] { return stl::robustness(formula, run, {.interpolation = stl::interpolation::linear}); });
  measure("averaged linear", [&run, formula] {
    return stl::robustness(formula, run,
                           {.kind = stl::robustness_kind::averaged, .interpolation = stl::interpolation::linear});
  });
  measure("online", [&run, formula] {
    stl::online_monitor watch{formula, std::array<std::string_view, 2>{"x", "y"}};
    for (std::size_t i = 0; i < run.size(); ++i) watch.add(std::array{run.values(0)[i], run.values(1)[i]});
    return watch.final_result().lower;
  });
}

}  // namespace

int main(int count, char** words) try {
  benchmark::Initialize(&count, words);
  if (count < 2) throw rlverif::input_error{"usage: bench_monitor TRACE.csv [FORMULA...]"};
  const rlverif::trace run = rlverif::read_trace(words[1], {.signals = {"x", "y"}});
  for (int i = 2; i < count; ++i)
    measure("text " + std::to_string(i - 2),
            [&run, formula = stl::parse(words[i])] { return stl::robustness(formula, run); });
  measure_response(run);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
