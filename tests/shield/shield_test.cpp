#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/regions/region_table.hpp>
#include <rlverif/shield/barrier_filter.hpp>
#include <rlverif/shield/guards.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace {

/// Its scores are x, 0 and -x, so it takes action 0 for positive x and action 2 for negative x.
constexpr auto sign_policy = [] {
  mlp<float, dense<1, 3>> policy;
  policy.get<0>().weight(0, 0) = 1;
  policy.get<0>().weight(2, 0) = -1;
  return policy;
}();
constexpr auto stand_still = [](const vec<1>& /*seen*/) { return 1; };
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

struct rising_risk {
  [[nodiscard]] static double risk(const vec<1>& x, std::size_t step) { return x[0] * static_cast<double>(step); }
  [[nodiscard]] static bool far_from_data(const vec<1>& x, std::size_t /*step*/) { return x[0] < 0; }
};

struct generous_guard {
  static constexpr guarantee rests_on = guarantee::proved;
  static void strike(const auto& /*now*/, auto& allowed) { allowed.fill(true); }
};

template <int Dim>
struct integrator_plant {
  static constexpr int state_dim = Dim;

  template <class S>
  [[nodiscard]] vec<Dim, S> step(const vec<Dim, S>& x, const vec<Dim, S>& u) const {
    return x + u;
  }
};

}  // namespace

TEST_CASE("a robust action is the policy's for every true state", "[shield]") {
  const bool constant_time = GENERATE(false, true);
  int passed = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    random_stream random{seed};
    network net{3};
    net.then(random_layer(random, 3, 12, relu{}, 2)).then(random_layer(random, 12, 20, identity{}));
    const mlp<float, dense<3, 12>, relu, dense<12, 20>> policy{net};
    const box<> truth = random_box(random, 3, 0.2);
    shield guarded{policy, box<3>::between(-truth.upper, -truth.lower), [](const vec<3>&) { return -1; },
                   robust_guard{.constant_time = constant_time}};
    const shield_decision chosen = guarded(vec<3>::Zero());
    REQUIRE(chosen.source != action_source::substitute);
    if (chosen.overridden()) continue;
    ++passed;
    REQUIRE(chosen.rests_on == guarantee::proved);
    for (int trial = 0; trial < 50; ++trial) {
      const std::vector<long double> scores = run_in<long double>(net, random_point(random, truth));
      REQUIRE(std::ranges::max_element(scores) - scores.begin() == chosen.action);
    }
  }
  CHECK(passed > 5);
}

TEST_CASE("noise is what is added to the truth", "[shield]") {
  shield guarded{sign_policy, box<1>{{0, 0.5}}, stand_still, robust_guard{}};
  CHECK(guarded(vec<1>{0.51}).action == 0);
  CHECK(guarded(vec<1>{0.5}).action == 1);
  CHECK(guarded(vec<1>{-0.01}).action == 2);
}

TEST_CASE("readings and noise that make no sense go to the fallback", "[shield]") {
  const condition_guard anything{[](const auto& /*x*/, int /*action*/) { return interval{-1}; }};
  for (const double seen : {no_number, detail::infinity, 1e300}) {
    const shield_decision chosen = shield{sign_policy, box<1>{{0, 0}}, stand_still, anything}(vec<1>{seen});
    CHECK(chosen.source == action_source::fallback);
    CHECK_FALSE(chosen.rests_on);
  }
  for (const interval noise : {interval{1, -1}, interval{no_number, 0}}) {
    box<1> wrong;
    wrong.set(0, noise);
    CHECK(shield{sign_policy, wrong, stand_still, robust_guard{}}(vec<1>{5}).overridden());
  }
  const condition_guard undefined{[](const auto& x, int /*action*/) { return sqrt(x[0]) - 10; }};
  CHECK(shield{sign_policy, box<1>{{-1, 1}}, stand_still, undefined}(vec<1>{0}).source == action_source::fallback);
}

TEST_CASE("the best allowed action is substituted", "[shield]") {
  // The actions move by 1, 0 and -1, and the next state must be at most 2.
  const condition_guard fence{[](const auto& x, int action) { return x[0] + (1.0 - action) - 2; }};
  shield guarded{sign_policy, box<1>{{-0.1, 0.1}}, [](const vec<1>&) { return 7; }, fence};
  CHECK(guarded(vec<1>{0.89}).source == action_source::policy);
  CHECK(guarded(vec<1>{0.91}).source == action_source::substitute);
  CHECK(guarded(vec<1>{0.91}).action == 1);
  CHECK(guarded(vec<1>{2.5}).action == 2);
  CHECK(guarded(vec<1>{2.95}).action == 7);
}

TEST_CASE("a region is kept clear of by the noise", "[shield]") {
  const region_set unsafe{.claim = region_claim::outer, .dimension = 1, .regions = {{box<>{{1, 2}}}}};
  shield one{sign_policy, box<1>{{-0.1, 0.1}}, stand_still, region_guard{unsafe, 0}};
  shield all{sign_policy, box<1>{{-0.1, 0.1}}, stand_still, region_guard{unsafe}};
  CHECK_FALSE(one(vec<1>{0.89}).overridden());
  CHECK(one(vec<1>{0.91}).source == action_source::substitute);
  CHECK(all(vec<1>{2.09}).source == action_source::fallback);
}

TEST_CASE("only outer regions that allow for rounding give a proof", "[shield]") {
  const region_claim claim = GENERATE(region_claim::inner, region_claim::outer, region_claim::sampled);
  const arithmetic covers = GENERATE(arithmetic::reals, arithmetic::float32);
  const region_set unsafe{
      .claim = claim, .dimension = 1, .regions = {{box<>{{1, 2}}}}, .domain = {{box<>{{0, 9}}}}, .covers = covers};
  const bool proves = claim == region_claim::outer && covers == arithmetic::float32;
  shield guarded{sign_policy, box<1>{}, stand_still, region_guard{unsafe}};
  CHECK(guarded(vec<1>{5}).rests_on == (proves ? guarantee::proved : guarantee::sampled));
}

TEST_CASE("regions prove nothing outside their domain, without one, or of a substitute", "[shield]") {
  region_set none{
      .claim = region_claim::outer, .dimension = 1, .domain = {{box<>{{0, 9}}}}, .covers = arithmetic::float32};
  const std::array<std::uint32_t, 1> rows{0};
  const std::array ends{0.0, 9.0};
  const region_table table{
      .claim = none.claim, .dimension = 1, .rows = {}, .numbers = {}, .domain_rows = rows, .domain_numbers = ends};
  const box<1> noise{{-0.1, 0.1}};
  shield by_set{sign_policy, noise, stand_still, region_guard{none, 0}};
  shield by_table{sign_policy, noise, stand_still, region_guard{table, 0}};
  for (const double x : {8.8, 8.95, 20.0}) {
    CHECK(by_set(vec<1>{x}).overridden() == (x > 8.9));
    CHECK(by_table(vec<1>{x}).overridden() == (x > 8.9));
  }
  // The policy takes action 0 here, so an empty preimage of action 1 does not show that action 1 is harmless.
  const condition_guard not_first{[](const auto& /*x*/, int action) { return interval{action == 0 ? 1.0 : -1.0}; }};
  CHECK(shield{sign_policy, noise, stand_still, not_first, region_guard{none, 1}}(vec<1>{5}).action == 2);
  none.domain.clear();
  CHECK(region_guard{none}.rests_on == guarantee::sampled);
}

TEST_CASE("an empty excess is an objection, and no later guard undoes one", "[shield]") {
  const condition_guard nowhere{[](const auto& x, int /*action*/) { return intersection(x[0], {-3, 0}); }};
  CHECK(shield{sign_policy, box<1>{}, stand_still, nowhere, generous_guard{}}(vec<1>{5}).source ==
        action_source::fallback);
}

TEST_CASE("a sum that may overflow proves nothing, though a tanh hides it", "[shield]") {
  mlp<float, dense<2, 1>, tanh_activation, dense<1, 2>> policy;
  policy.get<0>().weight(0, 0) = 2;
  policy.get<0>().weight(0, 1) = -2;
  policy.get<2>().weight(0, 0) = 1;
  policy.get<2>().bias(1) = 3;
  const auto passes = [&](double noise) {
    shield guarded{policy, ball(vec<2>::Zero().eval(), noise), [](const vec<2>&) { return 0; }, robust_guard{}};
    return !guarded(vec<2>::Zero()).overridden();
  };
  CHECK(passes(1e3));
  CHECK_FALSE(passes(1e39));
}

TEST_CASE("scores that move together stay apart behind a softmax", "[shield]") {
  const float lead = GENERATE(0.5F, 1e-8F);
  mlp<float, dense<1, 2>, softmax> policy;
  policy.get<0>().weight(0, 0) = policy.get<0>().weight(1, 0) = 10;
  policy.get<0>().bias(0) = lead;
  CHECK(shield{policy, box<1>{{-0.05, 0.05}}, stand_still, robust_guard{}}(vec<1>{0}).overridden() == (lead < 0.5F));
}

TEST_CASE("regions in other units than the policy's allow nothing", "[shield]") {
  const mlp<float, dense<1, 2>> policy;
  const bool scaled = GENERATE(false, true);
  const region_set none{.claim = region_claim::outer, .dimension = 1, .scaled = scaled};
  CHECK(shield{policy, box<1>{}, stand_still, region_guard{none, 1}}(vec<1>{0}).overridden() == scaled);
}

TEST_CASE("a box that holds a point of a polytope may meet it, in a set and in a table", "[shield]") {
  int apart = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    random_stream random{seed};
    const layer faces = random_layer(random, 2, 3, identity{});
    const polytope region{random_box(random, 2, 3), weights_of(faces), faces.bias};
    const vec<13> numbers =
        (vec<13>{} << region.bounds.lower, region.bounds.upper, region.a.reshaped<Eigen::RowMajor>(), region.b)
            .finished();
    const std::array<std::uint32_t, 1> rows{3};
    const region_table table{.dimension = 2, .rows = rows, .numbers = {numbers.data(), 13}};
    const box<> points = random_box(random, 2, 0.3);
    REQUIRE(table.may_meet(points) == region.may_meet(points));
    apart += region.may_meet(points) ? 0 : 1;
    for (int trial = 0; trial < 20; ++trial) {
      const vec<dynamic> x = random_point(random, points);
      const bool inside = region.bounds.contains(x) && (region.a * x - region.b).maxCoeff() <= 0;
      REQUIRE(table.contains(x) == inside);
      REQUIRE((!inside || table.may_meet(points)));
    }
  }
  CHECK(apart > 250);
}

TEST_CASE("a table whose arrays do not fit each other proves nothing", "[shield]") {
  const std::array numbers{1.0, 2.0};
  const std::array<std::uint32_t, 1> plain{0};
  const std::array<std::uint32_t, 1> too_many{1};
  const box<1> far{{5, 6}};
  CHECK_FALSE(region_table{.dimension = 1, .rows = plain, .numbers = numbers}.may_meet(far));
  CHECK(region_table{.dimension = 1, .rows = {}, .numbers = numbers}.may_meet(far));
  CHECK(region_table{.dimension = 1, .rows = too_many, .numbers = numbers}.may_meet(far));
  CHECK_FALSE(region_table{.dimension = 1, .rows = too_many, .numbers = numbers}.contains(vec<1>{1.5}));
}

TEST_CASE("a decision rests on the weakest guard, and steps count from a reset", "[shield]") {
  shield guarded{sign_policy, box<1>{{0, 0}}, stand_still, robust_guard{}, risk_guard{rising_risk{}, 0.5}};
  CHECK(guarded(vec<1>{0.4}).rests_on == guarantee::learned_model);
  CHECK_FALSE(guarded(vec<1>{0.4}).overridden());
  CHECK(guarded(vec<1>{0.4}).overridden());
  guarded.reset();
  CHECK_FALSE(guarded(vec<1>{0.4}).overridden());
  CHECK(guarded(vec<1>{-0.4}).overridden());
}

TEST_CASE("a violated formula holds the policy back until the next episode", "[shield]") {
  constexpr auto low = stl::always(stl::signal("x") <= 3);
  constexpr std::array<std::string_view, 1> names{"x"};
  const stl::online_monitor<decltype(low), stl::online_capacity(low, 1)> watch{low, names, 1};
  shield guarded{sign_policy, box<1>{{0, 0}}, stand_still, monitor_guard{watch}};
  for (const auto& [seen, action] : {std::pair{1.0, 0}, {4.0, 1}, {1.0, 1}})
    CHECK(guarded(vec<1>{seen}).action == action);
  guarded.reset();
  CHECK(guarded(vec<1>{1}).action == 0);
}

TEST_CASE("a barrier filter changes an action as little as it must", "[shield]") {
  // With x + u at most 1 for all the noise, u is at most 0.85 - seen.
  const barrier_filter filter{.plant = integrator_plant<1>{},
                              .barrier = [](const auto& x) { return x[0] - 1; },
                              .limits = box<1>{{-0.5, 0.5}},
                              .sensor_noise = box<1>{{-0.1, 0.3}},
                              .process_noise = box<1>{{0, 0.05}}};
  const auto free = filter(vec<1>{0}, vec<1>{0.3});
  CHECK((free.safe && !free.overridden && free.action[0] == 0.3));
  const auto held = filter(vec<1>{0.7}, vec<1>{0.3});
  CHECK((held.safe && held.overridden));
  CHECK_THAT(held.action[0], near(0.15, 1e-6));
  const auto late = filter(vec<1>{1.5}, vec<1>{0.3});
  CHECK((!late.safe && late.action[0] == -0.5));
  CHECK(filter(vec<1>{0}, vec<1>{no_number}).action[0] == 0);
  CHECK_FALSE(filter(vec<1>{no_number}, vec<1>{0}).safe);

  auto gentle = filter;
  gentle.rate = 0.5;
  CHECK_THAT(gentle(vec<1>{0.7}, vec<1>{0.3}).action[0], near(0.05, 1e-6));
}

TEST_CASE("a barrier filter gives up its rate to stay safe", "[shield]") {
  const auto walls = []<class S>(const vec<1, S>& x) { return vec<2, S>{x[0] - 1, -1 - x[0]}; };
  const barrier_filter filter{integrator_plant<1>{}, walls, box<1>{{-0.5, 0.5}}, 0.05, box<1>{}, box<1>{{-0.1, 0.1}}};
  const auto chosen = filter(vec<1>{0.9}, vec<1>{0.5});
  CHECK(chosen.safe);
  CHECK(0.9 + static_cast<float>(chosen.action[0]) + 0.1 <= 1);
}

TEST_CASE("a filtered point stays out of a disc and behind a wall, whatever it wants", "[shield]") {
  const auto hazards = []<class S>(const vec<2, S>& x) {
    return vec<2, S>{1 - square(x[0]) - square(x[1]), x[1] - 1.2};
  };
  const barrier_filter filter{integrator_plant<2>{}, hazards, box<2>{{-0.2, 0.2}, {-0.2, 0.2}}, 1.0,
                              ball(vec<2>::Zero().eval(), 0.01)};
  random_stream random{0};
  vec<2> x{-2, 0.3};
  double nearest = 2;
  for (int step = 0; step < 2000; ++step) {
    CAPTURE(step);
    const vec<2> seen = x + vec<2>::NullaryExpr([&] { return random.uniform(-0.01, 0.01); });
    const vec<2> aim{2 * std::sin(step / 40.0), 1.5 * std::sin(step / 97.0)};
    const auto chosen = filter(seen, aim - seen);
    REQUIRE(chosen.safe);
    REQUIRE(filter.limits.contains(chosen.action));
    x += chosen.action;
    REQUIRE((x.norm() >= 1 && x[1] <= 1.2));
    nearest = std::min(nearest, x.norm());
  }
  CHECK(nearest < 1.01);
}
