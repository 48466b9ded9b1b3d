// Simulating and proving a system file beside the same plant in C++, on one thread. Each pair differs only in its last
// word.
#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <rlverif/falsify/falsify.hpp>
#include <rlverif/io/read_network.hpp>
#include <rlverif/io/read_system.hpp>
#include <rlverif/nn/mlp.hpp>
#include <rlverif/pipeline/system_proofs.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/smc/violations.hpp>
#include <string>

namespace {

using namespace rlverif;

/// A step of two operations, where all else is the cost.
struct timed_walk {
  static constexpr int state_dim = 1;
  static constexpr std::array feature_names{"x"};
  static constexpr const char* file = R"x(
    state = { x = 0 }
    noise = { w = { uniform = [-1, 1] } }
    step = { x = "0.9 * x + w" }
    require = { r = "always[0,100] (x < 50)" })x";

  template <class S>
  [[nodiscard]] static vec<1, S> step(const vec<1, S>& x) {
    return vec<1, S>{0.9 * x[0]};
  }
  [[nodiscard]] static auto twin() { return reach::loop<timed_walk>{}.start("x", 0).push("x", ssmt::uniform{-1, 1}); }
};

/// A flow of sums and products alone, which is the worst for a tape.
struct timed_body {
  static constexpr int state_dim = 3;
  static constexpr std::array feature_names{"p", "q", "r"};
  static constexpr const char* file = R"x(
    period = 0.1
    state = { p = [0, 1], q = [0, 1], r = [0, 1] }
    control = { a = "-p", b = "-q", c = "-r" }
    flow = { p = "(a + q * r) / 4", q = "(b - 3 * p * r) / 2", r = "c + 2 * p * q" }
    require = { r = "always[0,3] (p < 50)" })x";

  template <class S>
  [[nodiscard]] static vec<3, S> flow(const vec<3, S>& x, const vec<3, S>& u) {
    return {(u[0] + x[1] * x[2]) / 4, (u[1] - 3 * x[0] * x[2]) / 2, u[2] + 2 * x[0] * x[1]};
  }
  [[nodiscard]] static auto twin() {
    const auto damp = []<class S>(const vec<3, S>& x) { return vec<3, S>{-x}; };
    return reach::loop{.plant = timed_body{}, .controller = damp, .period = 0.1, .initial = {{0, 1}, {0, 1}, {0, 1}}};
  }
};

/// A network of fixed sizes, and a flow with waves and a quotient.
struct timed_pole {
  static constexpr int state_dim = 4;
  static constexpr std::array feature_names{"x", "v", "angle", "spin"};
  static constexpr const char* file = R"x(
    period = 0.02
    state = { x = [-0.05, 0.05], v = 0, angle = [-0.05, 0.05], spin = 0 }
    policy = { file = "examples/data/cartpole.onnx", inputs = ["x", "v", "angle", "spin"], action = "f", values = [-10, 10] }
    let.drive = "(f + 0.05 * spin ** 2 * sin(angle)) / 1.1"
    let.turn = "(9.8 * sin(angle) - cos(angle) * drive) / (2 / 3 - 0.05 / 1.1 * cos(angle) ** 2)"
    flow = { x = "v", v = "drive - 0.05 / 1.1 * turn * cos(angle)", angle = "spin", spin = "turn" }
    require = { r = "always[0,1] (x < 50)" })x";

  [[nodiscard]] static vec<4> flow(const vec<4>& x, double force) {
    const double drive = (force + 0.05 * square(x[3]) * sin(x[2])) / 1.1;
    const double turn = (9.8 * sin(x[2]) - cos(x[2]) * drive) / (2.0 / 3 - 0.05 / 1.1 * square(cos(x[2])));
    return {x[1], drive - 0.05 / 1.1 * turn * cos(x[2]), x[3], turn};
  }
  [[nodiscard]] static auto twin() {
    const auto push = [net = mlp<float, dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>>{read_network(
                           "examples/data/cartpole.onnx")}](const vec<4>& x) { return net.act(x) == 1 ? 10.0 : -10.0; };
    return reach::loop{.plant = timed_pole{},
                       .controller = push,
                       .period = 0.02,
                       .initial = {{-0.05, 0.05}, {0, 0}, {-0.05, 0.05}, {0, 0}}};
  }
};

constexpr std::size_t timed_runs = 1000;

template <class Plant, bool Searches>
void file(benchmark::State& state) {
  const described_system system = parse_system(Plant::file, "timed");
  thread_pool one{1};  // NOLINT(misc-const-correctness): an estimate uses it
  std::size_t runs = 0;
  for ([[maybe_unused]] auto each : state) {
    if constexpr (Searches) {
      runs += falsify_system(system, {.simulations = timed_runs}).found.simulations;
    } else {
      runs += std::get<smc::rate_result>(estimate_system(system, {.runs = timed_runs}, {}, one).found).runs;
    }
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(runs));
}

template <class Plant, bool Searches>
void cpp(benchmark::State& state) {
  const stl::formula formula = parse_system(Plant::file, "timed").requirements.at(0).formula;
  const auto twin = Plant::twin();
  thread_pool one{1};  // NOLINT(misc-const-correctness): an estimate uses it
  std::size_t runs = 0;
  for ([[maybe_unused]] auto each : state) {
    if constexpr (Searches) {
      runs += falsify(twin, formula, {.simulations = timed_runs}).simulations;
    } else {
      runs += smc::estimate_rate(twin, formula, {.plan = smc::fixed_runs{timed_runs}}, one).runs;
    }
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(runs));
}

template <class Plant, bool FromFile>
void prove(benchmark::State& state) {
  const described_system system = parse_system(Plant::file, "timed");
  const auto twin = Plant::twin();
  thread_pool one{1};
  for ([[maybe_unused]] auto each : state) {
    const reach::result found = FromFile ? verify_system(system, {}, one).found
                                         : reach::verify(twin, system.requirements.at(0).formula, {}, one);
    if (!found.safe()) state.SkipWithError("it was not proved");
  }
}

template <class Plant, bool Proves = true>
void add_pairs(const std::string& name) {
  const auto add = [&](const char* what, void (*timed)(benchmark::State&)) {
    benchmark::RegisterBenchmark((name + what).c_str(), timed)->Unit(benchmark::kMillisecond);
  };
  add("/estimate/file", file<Plant, false>);
  add("/estimate/cpp", cpp<Plant, false>);
  add("/falsify/file", file<Plant, true>);
  add("/falsify/cpp", cpp<Plant, true>);
  if constexpr (Proves) {
    add("/reach/file", prove<Plant, true>);
    add("/reach/cpp", prove<Plant, false>);
  }
}

}  // namespace

int main(int count, char** words) {
  add_pairs<timed_walk>("walk");
  add_pairs<timed_body>("body");
  add_pairs<timed_pole, false>("pole");
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
