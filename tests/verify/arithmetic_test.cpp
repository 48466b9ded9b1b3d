// What a proof covers by default: the network as it is executed.
#include <rlverif/bounds/crown.hpp>
#include <rlverif/bounds/interval_bounds.hpp>
#include <rlverif/regions/preimage.hpp>
#include <rlverif/regions/rate.hpp>
#include <rlverif/verify/verify.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace {

/// The second score leads by x times `lead`, which adding it to 100 rounds away.
network absorbing(precision scalar) {
  network net{1};
  net.scalar = scalar;
  net.ties = tie_rule::first;
  return net.then({vec<2>{0, scalar == precision::float32 ? 0x1p-20 : 0x1p-50}, vec<2>{100, 100}});
}

/// The larger or the smaller of the inputs, after the masks are added.
network masked_selection(const vec<2>& masks, double sign) {
  network net{2};
  return net.then({Eigen::Matrix2d::Identity(), masks}).then(detail::layer_of(detail::extremes{{0, 1}, 2, sign}));
}

}  // namespace

TEST_CASE("a lead that the network's own type rounds away proves nothing", "[verify]") {
  const network net = absorbing(GENERATE(precision::float32, precision::float64));
  const property right = within({{1, 2}}).never(action(0));
  REQUIRE(best_action(evaluate(net, vec<1>{1.5}).col(0)) == 0);

  const verify_result found = verify(net, right);
  CHECK(found.answer == verdict::violated);
  CHECK(found.covers == (net.scalar == precision::float32 ? arithmetic::float32 : arithmetic::float64));
  CHECK(rate(net, right).upper == 1);
  CHECK(rate(net, right, {.method = rate_method::sample}).estimate == 1);
  CHECK(rate_on_states(net, right, vec<1>{1.5}).estimate == 1);
  CHECK(preimage(net, right, {.method = preimage_method::outer}).found.contains(vec<1>{1.5}));
  CHECK_FALSE(preimage(net, right, {.method = preimage_method::exact}).empty);
}

TEST_CASE("over the reals alone that lead is proved, on request", "[verify]") {
  const network net = absorbing(precision::float32);
  const property right = within({{1, 2}}).never(action(0));
  CHECK(verify(net, right, {.reals = true}).safe());
  CHECK(rate(net, right, {.reals = true}).upper == 0);
  CHECK(preimage(net, right, {.reals = true}).empty);
  CHECK_THROWS_WITH(verify(net, right, {.float32 = true, .reals = true}), says("ask for one"));
}

TEST_CASE("a margin that only the reals can prove is said to be that", "[verify]") {
  const network net = network{2}.then({vec<2>{1, 1}.transpose(), vec<1>{0}});
  const verify_result found = verify(net, within({{0, 1}, {0, 1}}).never(output(0) >= 2 + 1e-9));
  CHECK(found.answer == verdict::unknown);
  CHECK_THAT(found.reason, says("proved over the reals alone"));
}

TEST_CASE("no level that some order of summation reaches is proved out of reach", "[verify]") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    random_stream random{seed};
    network net{3};
    layer first = random_layer(random, 3, 3, identity{}, 1e3);  // With inputs near 1e3, much of it cancels.
    const vec<3> x = (1e3 * random_point(random, random_box(random, 3, 1))).cast<float>().cast<double>();
    first.bias = (-weights_of(first) * x).cast<float>().cast<double>();
    net = compose(net.then(first), random_network(random, 3, 1, seed % 2 == 0));
    box<> inputs = ball(x, 0);  // Fixed inputs join the bias, and must still count as rounded.
    if (seed % 3 == 0) inputs.set(0, {x[0], x[0] + 1e-4});
    const double reached = run_in<float>(net, x)[0];
    REQUIRE_FALSE(verify(net, within(inputs).never(output(0) >= reached)).safe());
    REQUIRE_FALSE(verify(net, within(inputs).never(output(0) <= reached)).safe());
    REQUIRE(rate(net, within(inputs).never(output(0) >= reached), {.max_leaves = 8}).upper > 0);
  }
}

TEST_CASE("an input fixed at a decimal is the number that the network receives", "[verify]") {
  const property fixed = within({{0.1, 0.1}, {0, 1}}).never(output(1) >= 0.5);
  CHECK(verify(network{2}, fixed).counterexample.value().input[0] == 0.1F);
  CHECK_THAT(rate(network{2}, fixed, {.width = 1e-4}).estimate, near(0.5, 1e-4));
  network wide{1};
  wide.scalar = precision::float64;
  const interval tenth{std::nextafter(0.1, 0), 0.1};
  CHECK(verify(wide, {input(0) >= tenth && input(0) <= tenth}).counterexample.value().input[0] == 0.1);
  // 0.1F is above 0.1, and a caller who passes the bound gets that back.
  CHECK_FALSE(verify(network{1}, within({{0, 0.1}}).never(output(0) >= 0.1 + 1e-10)).safe());
}

TEST_CASE("the action behind a softmax is decided by its scores, but for ties that rounding makes", "[verify]") {
  const auto behind_softmax = [](double lead) {
    network net = with_softmax(network{1}.then({vec<2>{0, 0}, vec<2>{0, lead}}));
    net.ties = tie_rule::first;
    return verify(net, within({{-1, 1}}).never(action(0)));
  };
  CHECK(behind_softmax(1e-3).safe());
  CHECK(behind_softmax(1e-9).answer == verdict::violated);
}

TEST_CASE("a maximum or a minimum beside a mask is exact", "[verify]") {
  const double mask = GENERATE(1e9, 1e30);
  const Eigen::Index kept = GENERATE(0, 1);
  const bool larger = GENERATE(true, false);
  vec<2> masks = vec<2>::Constant(larger ? -mask : mask);
  masks[kept] = 0;
  const network net = masked_selection(masks, larger ? 1 : -1);
  const within square{{{-6, -4}, {-6, -4}}};

  CHECK(evaluate(net, vec<2>{-5, -5})(0) == -5);
  CHECK(verify(net, square.always(lies_in(output(0), -6.001, -3.999))).safe());
  CHECK(verify(net, square.never(output(0) <= -5.9)).answer == verdict::violated);
  CHECK(interval_bounds{}(net, box<>{{-6, -4}, {-6, -4}})[0].width() < 2.001);
}

TEST_CASE("one action is chosen, so a requirement about two at once is vacuous", "[verify]") {
  const network net{3};  // Its scores may tie.
  const within cube{ball(vec<3>::Zero(), 1)};
  for (const condition& absurd :
       {action(0) && action(1), action(0) && !action(0), !action(0) && !action(1) && !action(2)}) {
    CHECK(verify(net, cube.never(absurd)).vacuous);
    CHECK_THROWS_WITH(rate(net, cube.never(absurd)), says("contradicts itself"));
  }
  CHECK(verify(net, cube.never(action(0) && action(0) && !action(1))).answer == verdict::violated);
}

TEST_CASE("a normalised input that goes where trainers clip must say whether it is clipped", "[verify]") {
  const vec<1> mean{3};
  const vec<1> deviation{2};
  const property far = within({{3, 29}}).never(output(0) >= 11);
  const network unstated = with_observation_scaling(network{1}, mean, deviation);
  CHECK_THROWS_WITH(verify(unstated, far), says("5 deviations"));
  CHECK_THROWS_WITH(rate(unstated, far), says("5 deviations"));
  CHECK(verify(unstated, within({{-7, 13}}).never(output(0) >= 11)).safe());
  CHECK(verify(with_observation_scaling(network{1}, mean, deviation, 10), far).safe());
  CHECK(verify(with_observation_scaling(network{1}, mean, deviation, detail::infinity), far).counterexample);
}
