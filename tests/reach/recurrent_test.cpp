#include <cmath>
#include <fstream>
#include <rlverif/io/read_recurrent_onnx.hpp>
#include <rlverif/reach/recurrent.hpp>
#include <rlverif/report/reach.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace rlverif::test {
namespace {

cell_weights random_cell(random_stream& random, std::size_t gates, double scale) {
  const layer input = random_layer(random, 2, 3 * gates, identity{});
  const layer recurrent = random_layer(random, 3, 3 * gates, identity{}, scale);
  return {weights_of(input), weights_of(recurrent), input.bias, recurrent.bias};
}

/// The next state, from PyTorch's formulas.
Eigen::ArrayXd by_formula(const cell_weights& cell, const vec<dynamic>& x, const Eigen::ArrayXd& state) {
  const Eigen::ArrayXd h = state.head(3);
  const Eigen::ArrayXd a = cell.input * x + cell.input_bias;
  const Eigen::ArrayXd b = cell.recurrent * h.matrix() + cell.recurrent_bias;
  if (a.size() == 3) return (a + b).tanh();
  const Eigen::ArrayXd gates = 1 / (1 + (-a - b).exp());
  if (a.size() == 9)
    return (1 - gates.segment(3, 3)) * (a.tail(3) + gates.head(3) * b.tail(3)).tanh() + gates.segment(3, 3) * h;
  Eigen::ArrayXd next(6);
  next.tail(3) = gates.segment(3, 3) * state.tail(3) + gates.head(3) * (a + b).segment(6, 3).tanh();
  next.head(3) = gates.tail(3) * next.tail(3).tanh();
  return next;
}

/// A leaky sum of the observations, h' = relu(x + leak h), that is also the output.
recurrent_network leaky_sum(double leak) {
  const Eigen::VectorXd zero = Eigen::VectorXd::Zero(1);
  return elman_policy({Eigen::MatrixXd{{1}}, Eigen::MatrixXd{{leak}}, zero, zero}, network{1}, relu{});
}

TEST_CASE("each cell follows its formulas, and no history leaves its enclosure", "[reach]") {
  const std::size_t gates = GENERATE(1U, 3U, 4U);
  const bool bounded = GENERATE(true, false);
  CAPTURE(gates, bounded);
  random_stream random{gates};
  const cell_weights cell = random_cell(random, gates, 1.5);
  network head{3};
  head.scalar = precision::float64;
  const recurrent_network policy =
      gates == 1 ? elman_policy(cell, head) : (gates == 3 ? gru_policy : lstm_policy)(cell, head);
  const box<> seen{{-1, 1}, {0, 2}};
  const auto found = reach::verify_recurrent(policy, seen, within(seen).never(output(0) >= 1.5),
                                             {.horizon = bounded ? std::optional<std::size_t>{7} : std::nullopt});
  REQUIRE(found.safe());
  for (int run = 0; run < 20; ++run) {
    Eigen::MatrixXd history(2, bounded ? 7 : 60);
    Eigen::ArrayXd state = policy.initial;
    vec<dynamic> x = random_point(random, seen);
    for (auto observation : history.colwise()) {
      observation = x = run % 2 == 0 ? x : random_point(random, seen);
      state = by_formula(cell, x, state);
    }
    REQUIRE(found.hidden.value().contains(state.matrix()));
    REQUIRE((evaluate(policy, history).rightCols(1) - state.head(3).matrix()).norm() < 1e-12);
  }
}

TEST_CASE("a box of hidden states gives a false alarm, which one unrolled step removes", "[reach]") {
  // Two units keep the same number, so a third that takes their difference stays at 0.
  const Eigen::VectorXd zero = Eigen::VectorXd::Zero(3);
  const cell_weights twins{Eigen::Vector3d{1, 1, 0}, Eigen::MatrixXd{{0, 0, 0}, {0, 0, 0}, {1, -1, 0}}, zero, zero};
  const recurrent_network policy = elman_policy(twins, network{3});
  const property quiet = within({{-1, 1}}).never(output(2) >= 0.1);
  const auto by_box = reach::verify_recurrent(policy, {{-1, 1}}, quiet, {.max_depth = 0});
  CHECK((by_box.answer == verdict::unknown && !by_box.history));
  CHECK(by_box.stopped_by == stop_reason::depth);
  const auto unrolled = reach::verify_recurrent(policy, {{-1, 1}}, quiet);
  CHECK((unrolled.safe() && unrolled.depth == 1));
}

TEST_CASE("a violation that needs a long history is refuted by one, and not within a shorter horizon", "[reach]") {
  // After n observations of 1 the sum is 8 (1 - (7/8)^n), which passes 7 at n = 16.
  const recurrent_network policy = leaky_sum(0.875);
  const auto below = [&](double limit, std::optional<std::size_t> horizon) {
    return reach::verify_recurrent(policy, {{0, 1}}, within({{0, 1}}).never(output(0) >= limit), {.horizon = horizon});
  };
  CHECK(below(7, 14).safe());
  CHECK(below(8.1, {}).safe());
  const auto late = below(7, 15);
  double sum = 0;
  for (const double x : late.history.value().row(0)) sum = x + 0.875 * sum;
  CHECK((late.answer == verdict::violated && late.history->cols() == 16 && sum >= 7));
  CHECK(late.stopped_by == stop_reason::none);
  CHECK_THAT(to_text(late), says("after 16 observations"));

  const property bounded = within({{0, 1}}).never(output(0) >= 1e6);
  CHECK_FALSE(reach::verify_recurrent(leaky_sum(1), {{0, 1}}, bounded).safe());
  CHECK_THROWS_WITH(reach::verify_recurrent(policy, {{1, 0}}, bounded), says("empty"));
  CHECK_THROWS_WITH(reach::verify_recurrent(policy, {{0, 1}}, within({{0, 1}}).never(output(1) >= 0)),
                    says("does not have"));
  CHECK_FALSE(reach::verify_recurrent(policy, {{0, 1}}, within({{0, 1}}).never(input(0) >= 2)).safe());
}

TEST_CASE("the violation rate over histories holds the exact one", "[reach]") {
  // Three uniform numbers add up to 2 or more with probability 1/6.
  const auto three = [](random_stream& random) {
    return Eigen::MatrixXd{{random.uniform(), random.uniform(), random.uniform()}};
  };
  const proportion rate =
      reach::rate_on_histories(leaky_sum(1), three, within({{0, 1}}).never(output(0) >= 2), {.confidence = 0.999});
  CHECK((rate.lower < 1.0 / 6 && 1.0 / 6 < rate.upper && rate.upper - rate.lower < 0.03));
}

TEST_CASE("recurrent policies that PyTorch exported give its outputs", "[reach]") {
  const std::string name = GENERATE("rnn", "gru", "lstm", "gru_cell", "lstm_cell");
  CAPTURE(name);
  const std::filesystem::path folder{RLVERIF_TEST_FILES};
  const recurrent_network policy = read_recurrent_onnx(folder / ("recurrent_" + name + ".onnx"));
  Eigen::MatrixXd steps(4, 6);  // Two inputs and two outputs.
  std::ifstream recorded{folder / ("recurrent_" + name + ".io.txt")};
  for (double& number : steps.reshaped()) REQUIRE(recorded >> number);
  CHECK((evaluate(policy, steps.topRows(2)) - steps.bottomRows(2)).norm() < 1e-5);
  const box<> seen{{-1, 1}, {-1, 1}};
  CHECK(reach::verify_recurrent(policy, seen, within(seen).never(output(0) >= 3)).safe());
  CHECK_THROWS_WITH(read_recurrent_onnx(folder / "pendulum_sac_actor.onnx"), says("export a single step"));
}

}  // namespace
}  // namespace rlverif::test
