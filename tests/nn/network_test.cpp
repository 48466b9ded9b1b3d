#include <rlverif/nn/mlp.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace {

template <class Scalar>
using mixed_mlp =
    mlp<Scalar, dense<3, 70>, relu, dense<70, 5>, tanh_activation, leaky_relu, dense<5, 3>, softmax, clip>;

network mixed_network(random_stream& random) {
  network net{3};
  net.then(random_layer(random, 3, 70, relu{})).then(random_layer(random, 70, 5, tanh_activation{}, 0.3));
  net.then(detail::activation_alone(5, leaky_relu{0.5})).then(random_layer(random, 5, 3, identity{}));
  return with_softmax(net).then(detail::activation_alone(3, clip{0.25, 0.5}));
}

}  // namespace

TEMPLATE_TEST_CASE("an mlp computes and bounds its network, alone or in batches", "[nn]", float, double) {
  using fixed = mixed_mlp<TestType>;
  random_stream random{2};
  const network net = mixed_network(random);
  const fixed policy{net};
  std::vector<box<3>> boxes;
  std::vector<typename fixed::input_type> points;
  for (int i = 0; i < 37; ++i) {
    boxes.emplace_back(random_box(random, 3, i % 2 == 0 ? 0.01 : 0));
    points.emplace_back(random_point(random, boxes.back()).cast<TestType>());
  }
  std::vector<typename fixed::output_type> outputs(points.size());
  std::vector<box<3>> ranges(points.size());
  policy(points, outputs);
  policy.bound(boxes, ranges);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto exact = run_in<long double>(net, points[i]);
    const vec<3> wanted = Eigen::Map<const vec<3, long double>>{exact.data()}.cast<double>();
    CHECK(outputs[i] == policy(points[i]));
    CHECK((outputs[i].template cast<double>() - wanted).norm() < 100 * std::numeric_limits<TestType>::epsilon());
    CHECK((evaluate(policy, points[i].template cast<double>()) - wanted).norm() < 1e-5);
    for (const box<3>& range : {ranges[i], policy.bound(boxes[i])}) {
      CHECK(range.contains(wanted));
      CHECK(range.contains(outputs[i]));
      CHECK((range.upper - range.lower).maxCoeff() < (i % 2 == 0 ? 0.2 : 0.002));
    }
  }
}

TEST_CASE("an mlp refuses a network of another shape, and says which", "[nn]") {
  random_stream random{3};
  network net{2};
  net.then(random_layer(random, 2, 3, relu{})).then(random_layer(random, 3, 2, identity{}));
  CHECK_NOTHROW(mlp<float, dense<2, 3>, relu, dense<3, 2>>{net});
  CHECK_THROWS_WITH((mlp<float, dense<2, 4>, relu, dense<4, 2>>{net}), says("are dense<2, 3>, relu, dense<3, 2>, but"));
  CHECK_THROWS_AS((mlp<float, dense<2, 3>, sigmoid, dense<3, 2>>{net}), input_error);
  CHECK_THROWS_AS((mlp<float, dense<2, 3>, relu>{net}), input_error);
  net.set_outputs({6, 5});
  CHECK_THROWS_AS((mlp<float, dense<2, 3>, relu, dense<3, 2>>{net}), input_error);
}

TEST_CASE("an overflow gives infinite bounds, which ReLU does not hide", "[nn]") {
  mlp<float, dense<2, 1>, relu, dense<1, 1>> policy;
  policy.get<0>().weight(0, 0) = 1e30F;
  policy.get<0>().weight(0, 1) = -1e30F;
  policy.get<2>().weight(0, 0) = 1;
  CHECK(same_ends(policy.bound({{1e20, 1e20}, {1e20, 1e20}})[0], interval::whole()));
}

TEST_CASE("a network refuses layers that make no sense", "[nn]") {
  network net{2};
  CHECK_THROWS_WITH(net.then({Eigen::MatrixXd::Ones(1, 3), vec<1>{0}}), says("1 x 3 weights"));
  CHECK_THROWS_WITH(net.then({Eigen::MatrixXd::Ones(1, 2), vec<1>{std::nan("")}}), says("not finite"));
  CHECK_THROWS_WITH(net.then(detail::activation_alone(2, clip{1, 0})),
                    says("clip with parameters that it cannot have"));
  CHECK_THROWS_WITH(net.set_outputs({2}), says("no value 2"));
  CHECK_THROWS_WITH(net.check_room(60'000, 60'000), says("past the limit"));
}

TEST_CASE("scaling and clipping wrap a policy as their formulas say", "[nn]") {
  network policy = with_observation_scaling(network{2}, vec<2>{1, -2}, vec<2>{4, 0.5}, 1);
  policy = with_action_clipping(with_action_scaling(policy, {{0, 10}, {-2, 2}}), {{0, 100}, {-3, 1.5}});
  CHECK(evaluate(policy, vec<2>{3, 7}) == vec<2>{7.5, 1.5});
  CHECK(evaluate(policy, vec<2>{-9, -2.25}) == vec<2>{0, -1});
}
