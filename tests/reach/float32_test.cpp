#include <rlverif/reach/barrier.hpp>
#include <rlverif/reach/detail/hidden_states.hpp>
#include <rlverif/reach/recurrent.hpp>
#include <rlverif/reach/verify.hpp>

#include "../support/catch.hpp"
#include "../support/loops.hpp"
#include "../support/networks.hpp"

namespace {

/// (x + 2^25) - 2^25, which is x over the reals, and in float32 is 0 for all x from -1 to 2.
network forgetful_identity(precision scalar) {
  const auto adding = [](double bias) {
    return layer{Eigen::MatrixXd::Ones(1, 1), Eigen::VectorXd::Constant(1, bias)};
  };
  network net = network{1}.then(adding(0x1p25)).then(adding(-0x1p25));
  net.scalar = scalar;
  return net;
}

}  // namespace

TEST_CASE("a loop that is safe only over the reals is not proved for a float32 controller", "[reach]") {
  const precision scalar = GENERATE(precision::float32, precision::float64);
  const network net = forgetful_identity(scalar);
  const bool exact = scalar == precision::float64;
  REQUIRE(evaluate(net, vec<1>{0.75})(0) == (exact ? 0.75 : 0));
  // The controller should cancel the growth. If it gives 0, the state doubles.
  const reach::loop system{steps_by<1>([](const auto& x, const auto& u) { return 2 * x[0] - 2 * u[0]; }),
                           [&](const auto& x) { return outputs_of(net, x); }};
  const box<> start{{0.6, 0.8}};
  CHECK(reach::verify(system, start, reach::remain({{-1, 1}}, {0, 1}), {.max_cells = 50}).safe() == exact);
  CHECK(reach::k_induction(system, {{-1, 1}}, {{-9, 9}}, start, {.max_cells = 50, .max_depth = 1}).safe() == exact);
}

TEST_CASE("the hidden states of a float32 policy are enclosed as it computes them", "[reach]") {
  const auto adding = [](double bias) {
    return layer{Eigen::MatrixXd::Identity(2, 2), Eigen::VectorXd::Constant(2, bias)};
  };
  // The next hidden state is the last one, which starts at 0.75 and is lost to rounding.
  const recurrent_network policy{.step = network{2}.then(adding(0x1p25)).then(adding(-0x1p25)),
                                 .initial = vec<dynamic>::Constant(1, 0.75)};
  CHECK(reach::detail::hidden_within(policy, {{0, 1}}, 1, {}).value()[0].contains(0));
}

TEST_CASE("no float32 execution is further from the real function than the gap, which is small", "[reach]") {
  random_stream random{5};
  std::vector<double> all;
  for (int trial = 0; trial < 200; ++trial) {
    const network net = random_network(random, 3, 2, true, trial % 4 == 0 ? 4 : 1);
    const box<> inputs = random_box(random, 3, trial % 2 == 0 ? 1 : 1e-3);
    const std::vector<double> gaps = detail::execution_gap(net, inputs);
    all.push_back(gaps[0]);
    for (int point = 0; point < 20; ++point) {
      const vec<dynamic> x = inputs.lower + random.uniform() * (inputs.upper - inputs.lower);
      const std::vector<long double> truth = run_in<long double>(net, x);
      const std::vector<float> backwards = run_in<float>(net, vec<dynamic, float>{x.cast<float>()});
      const Eigen::MatrixXd fused = evaluate(net, x);
      for (std::size_t i = 0; i < gaps.size(); ++i) {
        REQUIRE(std::abs(backwards[i] - truth[i]) <= gaps[i]);
        REQUIRE(std::abs(fused(static_cast<Eigen::Index>(i)) - truth[i]) <= gaps[i]);
      }
    }
  }
  std::ranges::sort(all);
  CHECK(all[all.size() / 2] < 1e-4);
}
