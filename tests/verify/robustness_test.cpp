#include <cmath>
#include <rlverif/nn/compose.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/verify/robustness.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace {

network linear_policy(const Eigen::MatrixXd& weights) {
  network net{static_cast<std::size_t>(weights.cols())};
  return net.then({weights, Eigen::VectorXd::Zero(weights.rows())});
}

Eigen::MatrixXd uniform_states(random_stream& random, Eigen::Index inputs, Eigen::Index count) {
  Eigen::MatrixXd states{inputs, count};
  for (double& number : states.reshaped()) number = random.uniform(-1, 1);
  return states;
}

/// Whether any point of a fine grid within the radius gets another action. The network has two inputs.
bool grid_changes_action(const network& net, const vec<dynamic>& state, double radius,
                         std::optional<double> tolerance) {
  constexpr Eigen::Index side = 41;
  Eigen::MatrixXd points{2, side * side};
  for (Eigen::Index i = 0; i < points.cols(); ++i) {
    const Eigen::Index row = i / side;
    points.col(i) =
        state + radius * (vec<2>{static_cast<double>(i % side), static_cast<double>(row)}.array() / 20 - 1).matrix();
  }
  const vec<dynamic> own = evaluate(net, state);
  const Eigen::MatrixXd outputs = evaluate(net, points);
  if (tolerance) return (outputs.colwise() - own).cwiseAbs().maxCoeff() > *tolerance;
  return std::ranges::any_of(outputs.colwise(),
                             [&](const auto& scores) { return best_action(scores) != best_action(own); });
}

}  // namespace

TEST_CASE("a linear policy's radii, change and sensors are those of its weights", "[verify]") {
  // The first output moves by up to 4 radii, of which the second input makes 3.
  const network net = linear_policy(Eigen::MatrixXd{{1, -3}, {0.5, 0.5}});
  const double tolerance = GENERATE(0.1, 0.39, 0.41, 2.0);
  const robustness_result found =
      robustness(net, Eigen::MatrixXd{{0.3, -2}, {0.1, 1}}, {.radius = 0.1, .tolerance = {tolerance}});
  CHECK(found.safe() == (tolerance > 0.4));
  CHECK(found.stopped_by == stop_reason::none);
  for (const state_robustness& own : found.states) {
    CHECK(own.answer == (tolerance > 0.4 ? verdict::safe : verdict::violated));
    CHECK(own.certified_radius <= tolerance / 4);
    CHECK(own.certified_radius >= 0.95 * tolerance / 4);
    CHECK(own.refuted_radius.value_or(0) >= 0.9999 * tolerance / 4);
    CHECK(own.refuted_radius.value_or(9) <= 1.05 * tolerance / 4);
  }
  CHECK(found.changes[0].bound >= 0.4);
  CHECK_THAT(found.changes[0].bound, near(0.4, 1e-4));
  CHECK_THAT(found.changes[1].found, near(0.1, 1e-4));
  CHECK(found.sensors[0].input == 1);
  CHECK_THAT(found.sensors[0].share, near(0.75, 1e-3));
  CHECK(found.sensors[0].alone == (tolerance < 0.3 ? 2U : 0U));
}

TEST_CASE("no point of a grid contradicts a certified radius, and counterexamples replay", "[verify]") {
  random_stream random{7};
  std::size_t proved = 0;
  std::size_t refuted = 0;
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(trial);
    const network net = random_network(random, 2, 3, trial % 4 < 2, 2);
    const auto tolerance = trial % 2 == 0 ? std::optional{0.15} : std::nullopt;
    const Eigen::MatrixXd states = uniform_states(random, 2, 6);
    robustness_options options{.radius = 0.2, .discrete = !tolerance, .max_leaves = 2000};
    if (tolerance) options.tolerance = {*tolerance};
    const robustness_result found = robustness(net, states, options);
    proved += found.count(verdict::safe);
    refuted += found.count(verdict::violated);
    for (Eigen::Index i = 0; const state_robustness& own : found.states) {
      const vec<dynamic> state = states.col(i++);
      CHECK(!grid_changes_action(net, state, own.certified_radius, tolerance));
      CHECK((own.certified_radius >= 0.2) == (own.answer == verdict::safe));
      CHECK(own.counterexample.has_value() == (own.answer == verdict::violated));
      if (!own.counterexample) continue;
      const vec<dynamic> before = evaluate(net, state);
      const vec<dynamic> after = evaluate(net, own.counterexample->input);
      CHECK((own.counterexample->input - state).cwiseAbs().maxCoeff() <= 0.2);
      CHECK((tolerance ? (after - before).cwiseAbs().maxCoeff() > *tolerance
                       : best_action(after) != best_action(before)));
    }
  }
  CHECK(proved > 60);
  CHECK(refuted > 30);
  CHECK(proved + refuted > 230);
}

TEST_CASE("a spike that no corner shows is found by branch and bound, and never proved", "[verify]") {
  // It rises from 0 to 1 and falls again between 0.3 and 0.3 + 1/64.
  network net{1};
  net.then({Eigen::MatrixXd::Constant(3, 1, 128), Eigen::Vector3d{-38.5, -39.5, -40.5}, relu{}});
  net.then({Eigen::MatrixXd{{1, -2, 1}}, Eigen::VectorXd::Zero(1)});
  const Eigen::MatrixXd state = Eigen::MatrixXd::Zero(1, 1);
  const state_robustness cheap = robustness(net, state, {.radius = 1, .tolerance = {0.5}, .max_leaves = 0}).states[0];
  CHECK((cheap.answer == verdict::unknown && cheap.stopped_by == stop_reason::leaves));
  CHECK(cheap.certified_radius < 39.0 / 128);
  CHECK(robustness(net, state, {.radius = 1, .tolerance = {0.5}}).states[0].answer == verdict::violated);
  CHECK(robustness(net, state, {.radius = 1, .tolerance = {1.1}}).safe());
  CHECK(robustness(net, state, {.radius = 1, .tolerance = {1.1}, .time = budget::seconds(0)}).count(verdict::timeout) ==
        1);
}

TEST_CASE("each of several choices must stay the same, and an index is not off", "[verify]") {
  network net = linear_policy(Eigen::MatrixXd::Identity(4, 4));
  const Eigen::MatrixXd state{{9}, {0}, {1}, {0.5}};
  const robustness_options options{.radius = 0.3, .discrete = true};
  CHECK(robustness(net, state, options).safe());
  net.choices = {2, 2};
  CHECK(robustness(net, state, options).count(verdict::violated) == 1);
  net.whole_inputs = {2};
  const robustness_result found = robustness(net, state, options);
  CHECK(found.safe());
  CHECK(found.sensors.size() == 3);
  CHECK(found.states[0].certified_radius < 0.5);
  net.whole_inputs = {3};
  CHECK_THROWS_WITH(robustness(net, state, options), says("as an integer"));
}

TEST_CASE("a lead that float32 loses is not proved", "[verify]") {
  network net{1};
  net.then({Eigen::MatrixXd{{1}, {1}}, Eigen::Vector2d{0, 0x1p-20}});
  net.ends_in_argmax = true;
  net.ties = tie_rule::first;
  const Eigen::MatrixXd state = Eigen::MatrixXd::Ones(1, 1);
  CHECK(robustness(net, state, {.radius = 100}).count(verdict::violated) == 1);
  net.scalar = precision::float64;
  CHECK(robustness(net, state, {.radius = 100}).safe());
}

TEST_CASE("a radius in deviations or for each input scales each side", "[verify]") {
  const network net = linear_policy(Eigen::MatrixXd{{1, 1, 1}});
  const Eigen::MatrixXd states{{-2, 2}, {0.1, 0.1}, {5, 6}};  // Their deviations are 2, 0 and 0.5.
  const auto change = [&](const vec<dynamic>& scales, bool in_deviations) {
    return robustness(net, states, {0.1, scales, in_deviations, {1}}).changes[0].bound;
  };
  CHECK_THAT(change({}, true), near(0.25, 1e-4));
  CHECK_THAT(change(vec<3>{1, 2, 0}, false), near(0.3, 1e-4));
  CHECK_THAT(change(vec<3>{1, 2, 4}, true), near(0.4, 1e-4));
  CHECK_THROWS_WITH(change(vec<3>{0, 1, 0}, true), says("nothing to check"));
  CHECK_THROWS_WITH(change(vec<2>{1, 1}, false), says("there are 2 radii"));
}

TEST_CASE("robustness never guesses what the outputs are", "[verify]") {
  network net = linear_policy(Eigen::MatrixXd::Identity(2, 2));
  const Eigen::MatrixXd state{{1}, {0}};
  CHECK_THROWS_WITH(robustness(net, state, {.radius = 0.1}), says("--discrete"));
  CHECK_THROWS_WITH(robustness(linear_policy(Eigen::MatrixXd{{1, 1}}), state, {.radius = 0.1, .discrete = true}),
                    says("two scores"));
  net.ends_in_argmax = true;
  CHECK_THROWS_WITH(robustness(net, state, {.radius = 0.1, .tolerance = {1}}), says("leave out --tolerance"));
  const network scaled = with_observation_scaling(net, vec<2>{0, 0}, vec<2>{0.21, 0.21});
  CHECK_THROWS_WITH(robustness(scaled, state, {.radius = 0.1}), says("5 deviations"));
  CHECK(robustness(scaled, state, {.radius = 0.01}).states[0].certified_radius < 0.0501);
}
