#include <cmath>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/verify/verify.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

TEST_CASE("an action competes only within its own choice", "[verify]") {
  network net{4};  // The scores are the inputs.
  const within region{{1, 2}, {-1, 0}, {5, 6}, {3, 4}};
  const within parted = region.choosing({2, 2});
  CHECK(verify(net, region.never(action(0))).safe());
  CHECK(verify(net, parted.never(action(0))).answer == verdict::violated);
  CHECK(verify(net, parted.always(action(0) && action(2))).safe());
  CHECK(verify(net, parted.never(action(0) && action(2))).answer == verdict::violated);
  CHECK(verify(net, parted.never(!action(1) && !action(3))).answer == verdict::violated);
  CHECK(verify(net, parted.never(action(2) && action(3))).vacuous);
  CHECK(verify(net, parted.always(action(2) || action(3))).vacuous);
  CHECK_THROWS_WITH(verify(net, region.choosing({2, 3}).never(action(0))), says("4 in all"));
  net.choices = {2, 2};
  CHECK(verify(net, region.never(action(0))).answer == verdict::violated);
  CHECK_THROWS_WITH(verify(net, region.choosing({3, 1}).never(action(0))), says("the model among 2 and 2"));
  net.choices.clear();
  net.ends_in_argmax = true;
  CHECK_THROWS_WITH(verify(net, parted.never(action(0))), says("the model among 4"));
}

TEST_CASE("integer inputs are decided as a loop over their values decides them", "[verify]") {
  random_stream random{3};
  Eigen::MatrixXd all{3, 24};
  for (int i = 0; i < 24; ++i) all.col(i) = Eigen::Vector3i{i % 2, i / 2 % 4 - 1, i / 8}.cast<double>();
  const within region{{0, 1}, {-1.5, 2.5}, {0, 2}};
  for (int trial = 0; trial < 20; ++trial) {
    CAPTURE(trial);
    network net = random_network(random, 3, 1, true, 2);
    net.whole_inputs = {0, 1, 2};
    const double most = evaluate(net, all).maxCoeff();
    CHECK(verify(net, region.always(output(0) <= most + 0.01)).safe());
    const verify_result found = verify(net, region.always(output(0) <= most - 0.01));
    REQUIRE(found.counterexample);
    const vec<dynamic> x = found.counterexample.value_or(witness{}).input;
    CHECK(((all.colwise() - x).cwiseAbs().colwise().sum().array() == 0).any());
  }
}

TEST_CASE("an integer input takes no value between two whole numbers", "[verify]") {
  network net{1};
  net.whole_inputs = {0};
  CHECK(verify(net, within({{0, 5}}).where(input(0) > 1).always(output(0) >= 1.5)).safe());
  CHECK(verify(net, within({{0, 5}}).where(input(0) >= 1).always(output(0) >= 1.5)).answer == verdict::violated);
  CHECK(verify(net, within({{0.2, 0.8}}).never(output(0) >= 0)).vacuous);
  // These are too many to go through.
  const verify_result found = verify(net, within({{0, 1e6}}).never(lies_in(output(0), 777.25, 778.5)));
  REQUIRE(found.counterexample);
  CHECK(found.counterexample.value_or(witness{}).input[0] == 778);
}
