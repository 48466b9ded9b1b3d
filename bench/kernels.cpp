// An 8-64-64-4 network's kernels, and the multiply-add peak of the core that they are measured against.
#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <rlverif/bounds/crown.hpp>
#include <rlverif/bounds/zonotope_bounds.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/mlp.hpp>
#include <vector>

namespace {

using namespace rlverif;  // NOLINT(google-*-namespace*)
using policy = mlp<float, dense<8, 64>, relu, dense<64, 64>, relu, dense<64, 4>>;
constexpr std::size_t weights = 8 * 64 + 64 * 64 + 64 * 4;
constexpr std::size_t batch = 256;

network random_policy() {
  random_stream random{0};
  network net{8};
  for (const int size : {64, 64, 4}) {
    layer next{Eigen::MatrixXd{size, net.output_size()}, vec<dynamic>::Constant(size, 0.1)};
    for (double& weight : next.weights.reshaped()) weight = static_cast<float>(random.uniform(-0.3, 0.3));
    if (size == 64) next.function = relu{};
    net.then(next);
  }
  return net;
}

std::vector<box<8>> random_boxes() {
  random_stream random{1};
  std::vector<box<8>> boxes;
  while (boxes.size() < batch)
    boxes.push_back(ball(vec<8>::NullaryExpr([&] { return random.uniform(-1, 1); }).eval(), 0.05));
  return boxes;
}

void count_multiply_adds(benchmark::State& state, std::size_t each) {
  state.counters["fma"] = {static_cast<double>(each), benchmark::Counter::kIsIterationInvariantRate};
}

/// Twelve independent chains in registers, with no loads.
void peak(benchmark::State& state) {
  using floats = detail::pack<float>;
  constexpr std::size_t rounds = 10'000;
  std::array<float, 12> seeds{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  for ([[maybe_unused]] auto repeat : state) {
    benchmark::DoNotOptimize(seeds);
    std::array<floats, 12> sums{};
    const floats factor(seeds[0] / 2);
#pragma GCC unroll 12
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = floats(seeds[i]);
    for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (floats& sum : sums) sum = xsimd::fma(sum, factor, factor);
    }
    floats total(0.0F);
#pragma GCC unroll 12
    for (const floats& sum : sums) total += sum;
    benchmark::DoNotOptimize(detail::total_of(total));
  }
  count_multiply_adds(state, rounds * seeds.size() * floats::size);
}

void forward_one(benchmark::State& state) {
  const policy net{random_policy()};
  policy::input_type x = policy::input_type::Constant(0.5F);
  for ([[maybe_unused]] auto repeat : state) {
    benchmark::DoNotOptimize(x);
    benchmark::DoNotOptimize(net(x));
  }
  count_multiply_adds(state, weights);
}

void forward_batch(benchmark::State& state) {
  const policy net{random_policy()};
  std::vector<policy::input_type> points;
  for (const box<8>& around : random_boxes()) points.emplace_back(around.lower.cast<float>());
  std::vector<policy::output_type> outputs(batch);
  for ([[maybe_unused]] auto repeat : state) {
    net(points, outputs);
    benchmark::DoNotOptimize(outputs.data());
    benchmark::ClobberMemory();
  }
  count_multiply_adds(state, weights * batch);
}

void forward_batch_run_time(benchmark::State& state) {
  const network net = random_policy();
  const evaluator<float> run{net};
  const Eigen::MatrixXf points = Eigen::MatrixXf::Constant(8, batch, 0.5F);
  for ([[maybe_unused]] auto repeat : state) benchmark::DoNotOptimize(run(points));
  count_multiply_adds(state, weights * batch);
}

void interval_one(benchmark::State& state) {
  const policy net{random_policy()};
  box<8> inputs = random_boxes()[0];
  for ([[maybe_unused]] auto repeat : state) {
    benchmark::DoNotOptimize(inputs);
    benchmark::DoNotOptimize(net.bound(inputs));
  }
  count_multiply_adds(state, 2 * weights);
}

void interval_batch(benchmark::State& state) {
  const policy net{random_policy()};
  const std::vector<box<8>> boxes = random_boxes();
  std::vector<box<4>> outputs(batch);
  for ([[maybe_unused]] auto repeat : state) {
    net.bound(boxes, outputs);
    benchmark::DoNotOptimize(outputs.data());
    benchmark::ClobberMemory();
  }
  count_multiply_adds(state, 2 * weights * batch);
}

template <class Propagator>
void propagate(benchmark::State& state) {
  const network net = random_policy();
  const box<> inputs = random_boxes()[0];
  for ([[maybe_unused]] auto repeat : state) benchmark::DoNotOptimize(Propagator{}(net, inputs));
}

BENCHMARK(peak);
BENCHMARK(forward_one);
BENCHMARK(forward_batch);
BENCHMARK(forward_batch_run_time);
BENCHMARK(interval_one);
BENCHMARK(interval_batch);
BENCHMARK(propagate<zonotope_bounds>);
BENCHMARK(propagate<crown>);
BENCHMARK(propagate<optimised_crown>);

}  // namespace

BENCHMARK_MAIN();
