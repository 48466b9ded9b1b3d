#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <numbers>
#include <rlverif/env/cartpole.hpp>
#include <rlverif/reach/detail/dual.hpp>
#include <rlverif/reach/team_loop.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/report/reach_html.hpp>
#include <rlverif/verify/team.hpp>

#include "../support/catch.hpp"
#include "../support/loops.hpp"

namespace rlverif::test {
namespace {

constexpr interval anywhere = interval::whole();

/// One line, and a choice of maps on it, so that the engine is compiled once for all of them.
struct line_map {
  static constexpr int state_dim = 1;
  int which = 0;

  template <class S>
  [[nodiscard]] vec<1, S> step(const vec<1, S>& x) const {
    const S& z = x[0];
    if (which == 0) return vec<1, S>{z / 2};
    if (which == 1) return vec<1, S>{0 * (1 / z)};
    if (which == 2) return vec<1, S>{min(exp(z * 1000), S{1})};
    if (which == 3) return vec<1, S>{z > 0 ? z - 0.3 : z + 0.3};
    if (which == 5) return vec<1, S>{1 / z};
    if (which == 6) return vec<1, S>{-0.9 * z};
    return vec<1, S>{z > 0.123456 && z < 0.123457 ? S{9} : z};
  }
};

struct plane_flow {
  static constexpr int state_dim = 2;
  int which = 0;

  template <class S>
  [[nodiscard]] vec<2, S> flow(const vec<2, S>& x, const vec<dynamic, S>& u) const {
    if (which == 0) return {x[1], -x[0]};
    if (which == 1) return {square(x[0]), -x[1] * x[0]};
    if (which == 2) return {x[1], sin(x[0]) + u[0] - 0.2 * x[1]};
    if (which == 3) return {-max(min(3 * x[0], S{1}), S{-1}), abs(x[0]) - x[1]};
    return {exp(-x[0]), sqrt(1 + x[0]) * tanh(x[1]) - log(2 + x[0]) * cos(x[1]) / pow(1 + x[0], 3)};
  }
};

struct small_policy {
  network net = network{2}
                    .then(layer{Eigen::MatrixXd{{2, 1}, {-1, -2}, {1, -1}}, Eigen::Vector3d{0.1, 0, -0.2}, relu{}})
                    .then(layer{Eigen::MatrixXd{{1, -1, 0.2}}, Eigen::VectorXd::Zero(1), tanh_activation{}})
                    .then(layer{Eigen::MatrixXd{{-3}}, Eigen::VectorXd::Zero(1)});

  template <class S>
  vec<dynamic, S> operator()(const vec<2, S>& x) const {
    return outputs_of(net, x);
  }
};

using line_loop = reach::loop<line_map>;
using plane_loop = reach::loop<plane_flow, small_policy>;

vec<dynamic> drawn_from(const box<>& sides, std::size_t size, random_stream& random) {
  vec<dynamic> x = vec<dynamic>::Zero(static_cast<Eigen::Index>(size));
  for (Eigen::Index i = 0; i < sides.lower.size(); ++i)
    x[i] = std::lerp(sides.lower[i], sides.upper[i], std::clamp(random.uniform(-1, 2), 0.0, 1.0));
  return x;
}

bool nearly_holds(const box<>& sides, const vec<dynamic>& x) {
  return (sides.lower - x).maxCoeff() < 1e-6 && (x - sides.upper).maxCoeff() < 1e-6;
}

TEST_CASE("flows stay in their sets and tubes, under noise that changes within a period", "[reach]") {
  const plane_loop system =
      GENERATE(plane_loop{{0}, {}, 0.7, {}, {{-0.01, 0.02}, {-0.05, 0.05}}}, plane_loop{{1}, {}, 0.1},
               plane_loop{{2}, {}, 0.2, {{-0.01, 0.01}, 0}, {0, {-0.02, 0.02}}}, plane_loop{{3}, {}, 0.2},
               plane_loop{{4}, {}, 0.2});
  CAPTURE(system.plant.which);
  const box<> initial{{0.5, 0.6}, {-0.1, 0.1}};
  const reach::result found = reach::verify(system, initial, reach::remain({{-9, 9}, {-9, 9}}, {0, 8}));
  REQUIRE(found.safe());
  REQUIRE(found.sets.size() == 9);
  random_stream random{1};
  bool inside = true;
  for (int run = 0; run < 30; ++run) {
    vec<2> x = drawn_from(initial, 2, random);
    for (std::size_t k = 0; k < 8; ++k) {
      const vec<dynamic> u =
          system.controller(vec<2>{x + drawn_from(detail::search_box(system.sensor_noise, 2), 2, random)});
      vec<2> push = vec<2>::Zero();
      for (int i = 0; i < 400; ++i) {
        if (i % 80 == 0) push = drawn_from(detail::search_box(system.process_noise, 2), 2, random);
        const double h = system.period / 400;
        x += h * (system.plant.flow(vec<2>{x + h / 2 * (system.plant.flow(x, u) + push)}, u) + push);
        inside = inside && nearly_holds(found.tubes[k], x);
      }
      inside = inside && nearly_holds(found.sets[k + 1], x);
    }
  }
  CHECK(inside);
}

TEST_CASE("a flow from a point meets its closed form, and one that escapes is not proved", "[reach]") {
  const std::vector<box<>> sets = reach::enclose(plane_loop{{1}, {}, 0.25}, {{1, 1}, {1, 1}}, 3).sets;
  CHECK(sets.back().contains(vec<2>{4, 0.25}));  // 1 / (1 - t) and 1 - t.
  CHECK((sets.back().upper - sets.back().lower).maxCoeff() < 1e-4);
  const auto escaped =
      reach::verify(plane_loop{{1}, {}, 0.25}, {{1, 1}, {1, 1}}, reach::remain({{0, HUGE_VAL}, anywhere}, {0, 5}));
  CHECK(escaped.answer == verdict::unknown);
  CHECK(escaped.stopped_by == stop_reason::method);
  CHECK(escaped.step == 3);
}

TEST_CASE("a flow may multiply by a matrix of run-time size, but cannot test for equality", "[reach]") {
  const auto turning = [](bool tests) {
    const reach::loop system{flows_by<2>([=]<class S>(const vec<2, S>& x) {
                               const vec<dynamic, S> state = x;
                               const vec<dynamic, S> rate = Eigen::MatrixXd{{0, 1}, {-1, 0}} * state;
                               return tests && x[0] == 1 ? x : vec<2, S>{rate};
                             }),
                             reach::no_controller{}, 1.0};
    return reach::enclose(system, {{1, 1}, {0, 0}}, 1).sets;
  };
  CHECK(turning(false).at(1).contains(vec<2>{std::cos(1.0), -std::sin(1.0)}));
  CHECK(turning(false).at(1)[0].width() < 1e-4);
  CHECK(turning(true).size() == 1);
}

TEST_CASE("Eigen's absolute values and the scalar's limits mean the same on sets as on numbers", "[reach]") {
  const auto near = [](const auto& x) { return x.template lpNorm<1>() - 1; };
  CHECK(reach::verify(line_loop{}, {{-3, -2}}, reach::remain(near, {0, 0})).answer == verdict::violated);

  const auto same = []<class S>(const S& z, const auto& range_of) {
    const vec<2, S> x{z, S{1}};
    CHECK(same_ends(range_of(x.cwiseAbs()[0]), interval{3}));
    CHECK(same_ends(range_of(x.array().abs().sum()), interval{4}));
    CHECK(same_ends(range_of(S{std::numeric_limits<S>::epsilon()}), interval{0x1p-52}));
    CHECK(same_ends(range_of(Eigen::NumTraits<S>::lowest()), interval{std::numeric_limits<double>::lowest()}));
  };
  same(interval{-3}, std::identity{});
  same(detail::affine{-3}, [](const detail::affine& z) { return z.range(); });
  same(reach::detail::dual{-3}, [](const reach::detail::dual& z) { return z.value.range(); });
}

TEST_CASE("resonant noise, which no held noise imitates, is covered", "[reach]") {
  // Over one whole turn a constant push cancels, but one that follows the sign of the sine adds up to 4 times its size.
  const plane_loop system{{0}, {}, 2 * std::numbers::pi, {}, {0, {-0.01, 0.01}}};
  CHECK(reach::enclose(system, {{0, 0}, {0, 0}}, 1, {}).sets.back()[0].upper >= 0.04);
}

TEST_CASE("what happens between two steps counts", "[reach]") {
  // After each period the point is back where it began, but in between it passes (0, -1).
  const plane_loop system{{0}, {}, 2 * std::numbers::pi};
  const box<> initial{{0.99, 1.01}, 0};
  const box<> below{{-0.1, 0.1}, {-1.1, -0.9}};
  const box<> further{{-0.1, 0.1}, {-1.1, -1.02}};
  CHECK(reach::verify(system, initial, reach::avoid(below, {0, 1})).answer == verdict::violated);
  CHECK(reach::verify(system, initial, reach::avoid(below, {1, 1})).safe());
  CHECK(reach::verify(system, initial, reach::avoid(further, {0, 1})).safe());
  CHECK(reach::verify(system, initial, reach::arrive({{-0.2, 0.2}, {-1.2, -0.8}}, 1)).safe());
  CHECK(reach::verify(system, initial, reach::arrive(further, 1)).answer == verdict::violated);
  const auto circle = [](double radius) { return [=](const auto& x) { return x.dot(x) - radius * radius; }; };
  CHECK(reach::verify(system, initial, reach::remain(circle(1.02), {0, 1})).safe());
  CHECK(reach::verify(system, initial, reach::remain(circle(1.009), {0, 1})).answer == verdict::violated);
}

TEST_CASE("each kind of requirement holds up to its exact limit, and fails past it", "[reach]") {
  // From 1, halving with a push of 0.1 reaches at most 0.6, 0.4 and 0.3.
  const line_loop system{{0}, {}, 0, {}, {{-0.1, 0.1}}};
  const box<> initial{{0.9, 1}};
  for (const double slack : {1e-3, -1e-3}) {
    const verdict wanted = slack > 0 ? verdict::safe : verdict::violated;
    CHECK(reach::verify(system, initial, reach::remain({{-1, 0.3 + slack}}, {3, 9})).answer == wanted);
    CHECK(reach::verify(system, initial, reach::avoid({{0.4 + slack, 1}}, {2, 9})).answer == wanted);
    CHECK(reach::verify(system, initial, reach::arrive({{-1, 0.3 + slack}}, 3)).answer == wanted);
  }
  const reach::result found =
      reach::verify(system, initial, reach::avoid({{5, 6}}, {0, 9}) && reach::remain({{-1, 0.299}}, {3, 9}));
  const reach::trajectory& run = found.counterexample.value();
  double x = run.states(0, 0);
  for (const double push : run.process_noise.row(0)) x = x / 2 + std::clamp(push, -0.1, 0.1);
  CHECK((found.step == 3 && initial.contains(run.states.col(0)) && x > 0.299));
}

TEST_CASE("a violation that sampling would miss is found by splitting", "[reach]") {
  const reach::result found = reach::verify(line_loop{{4}}, {{0, 1}}, reach::remain({{-1, 2}}, {0, 1}));
  CHECK(std::abs(found.counterexample.value().states(0, 0) - 0.1234565) < 1e-6);
}

TEST_CASE("a run that cannot be replayed does not hide those that can", "[reach]") {
  const reach::result found = reach::verify(line_loop{{5}}, {{0, 1}}, reach::remain({{-2, 2}}, {0, 1}));
  const double start = found.counterexample.value().states(0, 0);
  CHECK((start > 0 && start < 0.5));
}

TEST_CASE("splitting ends where only the noise keeps the sets wide", "[reach]") {
  // The worst noise alternates, which no simulated run does.
  const reach::result found = reach::verify(line_loop{{6}, {}, 0, {}, {{-0.1, 0.1}}}, {{0, 1}},
                                            reach::remain({{-9, 9}}, {0, 30}), {.tolerance = 0.1, .max_cells = 500});
  CHECK(found.cells < 10);
  CHECK_THAT(found.sets.at(30)[0].upper, near(1, 1e-5));
}

TEST_CASE("merged branches lose no run", "[reach]") {
  const line_loop system{{3}, {}, 0, {}, {{-0.05, 0.05}}};
  const std::size_t branches = GENERATE(1U, 3U, 64U);
  const std::vector<box<>> sets = reach::enclose(system, {{-1, 2}}, 20, {.max_branches = branches}).sets;
  REQUIRE(sets.size() == 21);
  CHECK(sets.back()[0].magnitude() < 0.36);
  random_stream random{2};
  bool inside = true;
  for (int run = 0; run < 200; ++run) {
    vec<1> x = drawn_from({{-1, 2}}, 1, random);
    for (const box<>& each : sets) {
      inside = inside && nearly_holds(each, x);
      x = system.plant.step(x) + drawn_from(detail::search_box(system.process_noise, 1), 1, random);
    }
  }
  CHECK(inside);
}

TEST_CASE("a run that violates only through rounding is no counterexample, however few branches are kept", "[reach]") {
  // In doubles 1 / 49 * 49 is just below 1.
  const auto push = []<class S>(const vec<1, S>& x) { return vec<1, S>{x[0] / 49 * 49 <= 1 - 0x1p-53 ? S{5} : S{0}}; };
  const reach::loop system{flows_by<1>([](const auto&, const auto& u) { return u[0]; }), push, 1.0};
  CHECK(reach::verify(system, {{1, 1}}, reach::remain({{0, 2}}, {0, 1}), {.max_branches = 1}).answer ==
        verdict::unknown);
}

TEST_CASE("every action that a network can take on an environment is followed, on any executor", "[reach]") {
  const network scores =
      network{4}.then(layer{Eigen::MatrixXd{{0, 0, 0, 0}, {0.1, 0.2, 3, 1}}, Eigen::VectorXd::Zero(2)});
  const reach::loop system{cartpole{}, [&](const auto& x) { return best_action(outputs_of(scores, x)); }};
  const box<> initial = ball(vec<4>::Zero(), 0.02);
  const auto upright = [](double angle) {
    return reach::remain({anywhere, anywhere, {-angle, angle}, anywhere}, {0, 12});
  };
  const reach::result found = reach::verify(system, initial, upright(0.05));
  REQUIRE(found.safe());
  serial_executor alone;
  CHECK(to_json(reach::verify(system, initial, upright(0.05), {}, alone)) == to_json(found));
  CHECK(reach::verify(system, initial, upright(0.0201)).answer == verdict::violated);
  CHECK(reach::verify(system, initial, upright(0.05), {.tolerance = 1e-6, .max_cells = 1}).stopped_by ==
        stop_reason::cells);
  random_stream random{3};
  bool inside = true;
  for (int run = 0; run < 200; ++run) {
    vec<4> x = drawn_from(initial, 4, random);
    for (const box<>& each : found.sets) {
      inside = inside && nearly_holds(each, x);
      x = cartpole{}.step(x, x.dot(vec<4>{0.1, 0.2, 3, 1}) > 0 ? 1 : 0, random);
    }
  }
  CHECK(inside);
}

TEST_CASE("a division by zero, an overflow and an empty set never give a proof", "[reach]") {
  const reach::requirement bounded = reach::remain({{-2, 2}}, {0, 1});
  const reach::result divided = reach::verify(line_loop{{1}}, {{-1, 2}}, bounded, {.max_cells = 500});
  CHECK(divided.answer == verdict::unknown);
  CHECK_THAT(divided.reason, says("divisor"));
  CHECK(reach::verify(line_loop{{1}}, {{1, 2}}, bounded).safe());
  CHECK(reach::verify(line_loop{{2}}, {{0, 1}}, bounded).answer == verdict::unknown);
  CHECK(reach::verify(line_loop{}, {{0, 1}}, bounded, {.time = budget::seconds(0)}).answer == verdict::timeout);
  CHECK(reach::verify(line_loop{}, {{0, 1}}, bounded, {.time = budget::seconds(0)}).stopped_by == stop_reason::time);
  CHECK(reach::verify(line_loop{}, {{0, 1}}, reach::remain({{-1, 2}}, {0, 0})).stopped_by == stop_reason::none);

  const auto nowhere = [](const auto& x) { return max(x[0] - 5, 6 - x[0]); };
  const auto far_off = [](const auto& x) { return max(x[0] - 6e4, 5.999e4 - x[0]); };
  CHECK_THAT(reach::verify(line_loop{}, {{0, 1}}, reach::avoid(nowhere, {0, 1})).reason, says("empty"));
  CHECK(reach::verify(line_loop{}, {{0, 1}}, reach::avoid(far_off, {0, 1})).safe());
  CHECK_FALSE(reach::verify(line_loop{}, {{0, 1}}, reach::remain({anywhere}, {0, 1})).safe());
  CHECK_THROWS_WITH(reach::verify(line_loop{}, {{1, 0}}, bounded), says("from 1 to 0, which is empty"));
  CHECK_THROWS_WITH(reach::verify(line_loop{}, {{0, 1}}, reach::avoid({{6, 5}}, {0, 1})), says("unsafe set"));
  CHECK_THROWS_WITH(reach::verify(line_loop{}, {{0, 1}}, reach::avoid({{5, 6}}, {2, 1})), says("2 to 1"));
  CHECK_THROWS_WITH(reach::verify(line_loop{}, {{0, 0}, {1, 1}}, bounded), says("2 sides"));
  CHECK_THROWS_WITH(reach::verify(line_loop{}, {{0, 0}}, {}), says("requirement is empty"));
  CHECK_THROWS_WITH(reach::enclose(plane_loop{}, {{0, 0}, {0, 0}}, 1), says("period"));
}

TEST_CASE("a team is as safe as its worst agent, and separation needs the product", "[reach]") {
  const std::array<box<>, 3> starts{box<>{{0, 1}}, box<>{{3, 5}}, box<>{{1, 2}}};
  const auto below = [&](double limit) {
    return verify_team(3, [&](std::size_t agent, auto& workers) {
      return reach::verify(line_loop{}, starts.at(agent), reach::remain({{-1, limit}}, {1, 4}), {}, workers);
    });
  };
  CHECK(below(2.6).safe());
  CHECK((below(2.4).answer == verdict::violated && below(2.4).worst == 1));

  // Each moves a quarter of the way to the other, so the gap halves.
  const auto towards = []<class S>(std::size_t agent, const vec<2, S>& x) {
    return vec<1, S>{(agent == 0 ? x[1] - x[0] : x[0] - x[1]) / 4};
  };
  const auto pair = reach::team_loop<2>(steps_by<1>([](const auto& x, const auto& u) { return x[0] + u[0]; }), towards);
  const auto near = [](const auto& x) { return abs(x[0] - x[1]) - 0.9; };
  CHECK(reach::verify(pair, {{0, 1}, {9, 10}}, reach::avoid(near, {0, 3})).safe());
  CHECK(reach::verify(pair, {{0, 1}, {9, 10}}, reach::avoid(near, {0, 4})).step == 4);
}

TEST_CASE("reports on a loop give the verdict, and keep names as text", "[reach]") {
  const plane_loop system{{2}, {}, 0.2};
  const box<> initial{{0.5, 0.6}, {-0.1, 0.1}};
  const reach::requirement required = reach::avoid({{-1, 0.3}, anywhere}, {0, 8});
  const reach::result found = reach::verify(system, initial, required);
  CHECK_THAT(to_text(found, {"angle"}), says("violated by step") && says("angle = "));
  CHECK(nlohmann::json::parse(to_json(found))["counterexample"]["states"].size() == found.step.value() + 1);
  const std::string page =
      to_html(found, {required, reach::simulate(system, initial, 8, {.runs = 3}), {"<script>"}}, {});
  CHECK_THAT(page, says("&lt;script&gt;") && !says("<script>") && says("to avoid"));
}

}  // namespace
}  // namespace rlverif::test
