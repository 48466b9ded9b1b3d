#include <cmath>
#include <rlverif/falsify/sampling_search.hpp>
#include <stdexcept>

#include "../support/catch.hpp"
#include "../support/searches.hpp"

namespace {

/// Simplifies `values` while `holds` is true of them.
std::vector<double> simplified(const input_space& space, std::vector<double> values,
                               const std::function<bool(const std::vector<double>&)>& holds, std::size_t most = 100) {
  std::size_t calls = 0;
  const auto accept = [&](const std::vector<double>& next) {
    ++calls;
    if (holds(next)) values = next;
    return values == next;
  };
  detail::simplifier<decltype(accept)>::run(space, std::vector{values}, most, accept);
  CHECK(calls <= most);
  return values;
}

}  // namespace

TEST_CASE("the verdict decides what is a violation, and not the sign of the robustness", "[falsify]") {
  const auto search = [](const char* requirement, bool complete = false) {
    return search_with(running_sum, pushes_over(4), requirement,
                       {.simulations = 20, .reading = {.complete = complete}});
  };
  CHECK(search("always[0,4] y < 4").falsified());
  CHECK(search("always[0,4] y < 4").stopped_by == stop_reason::none);
  CHECK(!search("always[0,4] y <= 4").falsified());
  CHECK(search("always[0,4] y <= 4").judged->robustness == 0);

  const falsify_result early = search("eventually[0,9] y > 5");
  CHECK(early.status == falsify_status::not_falsified);
  CHECK((early.answer() == verdict::unknown && early.stopped_by == stop_reason::runs));
  CHECK(early.judged->robustness < 0);
  CHECK(early.inconclusive == 20);
  CHECK(search("eventually[0,9] y > 5", true).falsified());
}

TEST_CASE("any robustness can guide a search, and none changes what it reports", "[falsify]") {
  using enum stl::robustness_kind;
  const stl::options guide{.kind = GENERATE(space, left_time, right_time, space_time, left_space_time, averaged),
                           .margin = 9};
  const auto search = [&](const char* requirement) {
    return search_with(running_sum, pushes_over(4), requirement, {.simulations = 50, .guide = guide});
  };
  CHECK(search("always[0,4] y < 3").falsified());
  const falsify_result safe = search("always[0,4] y < 5");
  CHECK(safe.status == falsify_status::not_falsified);
  CHECK(safe.judged->robustness == 1);
}

TEST_CASE("a caller's mistake is thrown, and not blamed on the simulator", "[falsify]") {
  const auto search = [](const char* requirement, const falsify_options& options) {
    return search_with(running_sum, pushes_over(4), requirement, options);
  };
  CHECK_THROWS_WITH(search("always z < 1", {}), says("signal \"z\""));
  CHECK_THROWS_WITH(search("y < 1", {.simulations = 0}), says("at least 1 simulation"));
  CHECK_THROWS_WITH(search("y < 1", {.reading = {.time_tolerance = -1}}), says("tolerance"));
  CHECK_THROWS_WITH(search("always y * y < 99", {.reading = {.interpolation = stl::interpolation::linear}}),
                    says("linear"));
  CHECK_THROWS_WITH(search("next y < 9", {.reading = {.interpolation = stl::interpolation::constant}}),
                    says("count samples"));
}

TEST_CASE("an atom that is NaN is reported with the input", "[falsify]") {
  const falsify_result result =
      search_with(running_sum, pushes_over(4), "always[0,4] sqrt(y) < 9", {.seed = GENERATE(0U, 1U, 2U, 3U)});
  CHECK(result.status == falsify_status::simulator_failed);
  CHECK((result.answer() == verdict::unknown && result.stopped_by == stop_reason::error));
  CHECK(std::ranges::min(running_sum(result.input).values(0)) < 0);
}

TEST_CASE("a search out of time still has one run to show", "[falsify]") {
  const falsify_result result = search_with(running_sum, pushes_over(4), "y < 5", {.time = budget::seconds(0)});
  CHECK((result.answer() == verdict::timeout && result.stopped_by == stop_reason::time));
  CHECK(result.simulations == 1);
  CHECK(result.judged->robustness == 5);
}

TEST_CASE("the bounds of a prefix hold for every run that begins with it", "[falsify]") {
  const stl::formula requirement = stl::parse(
      GENERATE("always[0,4] y < 9", "eventually[1,4] y > -9", "always[0,2] eventually[0,2] y > -9",
               "(y > -9) until[1,3] (y < 9)", "not eventually[0,4] (y > 9 and once[0,1] y > 0)", "next next y < 9"));
  CAPTURE(stl::to_string(requirement));
  const input_space space = pushes_over(4);
  const any_simulator simulate = running_sum;
  const falsify_options options{.simulations = 1000};
  detail::counted_search search{simulate, space, requirement, options, false};
  random_stream random{0};
  bool contained = true;
  for (Eigen::Index known = 0; known <= 4; ++known) {
    vec<dynamic> shares = detail::uniform_shares(4, random);
    search.evaluate(shares);
    const interval bounds = search.prefix_robustness(static_cast<std::size_t>(known));
    for (int other = 0; other < 20; ++other) {
      for (double& share : shares.tail(4 - known)) share = random.uniform();
      contained = contained && bounds.contains(search.evaluate(shares).robustness);
    }
  }
  CHECK(contained);
  CHECK(!search.done());
}

TEST_CASE("a violation at the very edge of a plateau is found by bisection", "[falsify]") {
  // Below a third nothing happens. Only the thousandth of the range just above it violates, and a slope leads away.
  const auto simulate = [](const input_signal& input) {
    const double excess = input.values[0] - 1.0 / 3;
    trace run{{"y"}};
    run.add(0, std::array{excess < 0 ? 2 : std::min(20 * excess - 0.02, 1.9 - excess / 10)});
    return run;
  };
  const input_space inputs{.parameters = {{"p", 0, 1}}};
  for (std::uint64_t seed = 0; seed < 10; ++seed)
    CHECK(falsify(simulate, inputs, stl::signal("y") > 0, {.simulations = 150, .seed = seed}).falsified());
}

namespace {

/// Its coarse form violates `y > 0` wherever u is above 0.5, and its fine one above `truly`.
struct overshooting {
  double truly = 0.9;
  double threshold = 0.5;

  [[nodiscard]] overshooting refined() const { return {truly, truly}; }
  trace operator()(const input_signal& input) const {
    trace run{{"y"}};
    run.add(0, std::array{input.values[0] == 1 ? 1 : threshold - input.values[0]});
    return run;
  }
};

}  // namespace

TEST_CASE("a violation that a finer simulation repeats is preferred, and no other is hidden", "[falsify]") {
  const input_space inputs{.parameters = {{"u", 0, 1}}};
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const falsify_result firm = falsify(overshooting{}, inputs, stl::signal("y") > 0, {.seed = seed});
    CHECK((firm.falsified() && firm.confirmed == true && firm.input.values[0] >= 0.9));
    const falsify_result doubtful = falsify(overshooting{2}, inputs, stl::signal("y") > 0, {.seed = seed});
    CHECK((doubtful.falsified() && doubtful.confirmed == false && doubtful.unconfirmed > 0));
    CHECK(doubtful.judged->violated());
  }
}

TEST_CASE("a prefix is bounded by its own samples alone", "[falsify]") {
  const stl::formula requirement = stl::parse("always[0,4] y < 9");
  const any_simulator simulate = running_sum;
  detail::counted_search search{simulate, pushes_over(4), requirement, falsify_options{}, false};
  search.evaluate(vec<dynamic>::Ones(4));
  CHECK(same_ends(search.prefix_robustness(0), interval::whole()));
  CHECK(same_ends(search.prefix_robustness(3), interval{-detail::infinity, 7}));  // y is 0, 1 and 2 before time 3.
  CHECK_THROWS_WITH(search.evaluate(vec<dynamic>::Constant(4, 1.5)), says("outside the space"));
  CHECK_THROWS_WITH(search.evaluate(vec<dynamic>::Ones(3)), says("outside the space"));
}

TEST_CASE("a witness comes to rest where it does not matter, and is rounded where it does", "[falsify]") {
  // Rounding to nearest breaks the second and third conditions on every grid.
  const auto holds = [](const std::vector<double>& x) {
    return x[1] > 0.50001 && x[2] < -0.30001 && x[5] > 1230 && x[5] < 1290;
  };
  const input_space space{{{"u", -1, 1}}, 4, 4, {{"idle", 2, 3}, {"mass", 0, 5000}}};
  CHECK(simplified(space, {0.123, 0.50002, -0.30002, 0.987, 2.345, 1234.5678}, holds) ==
        std::vector<double>{0, 0.6, -0.4, 0, 2, 1240});
}

TEST_CASE("a long witness leaves budget for rounding, and a spent budget ends the work", "[falsify]") {
  std::vector<double> values(100'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == 0 ? 1 : -1;
  values[0] = 0.50002;
  const auto holds = [&](const std::vector<double>& x) {
    return x[0] > 0.50001 && std::equal(x.begin() + 1, x.end(), values.begin() + 1);
  };
  CHECK(simplified(pushes_over(values.size()), values, holds, 12)[0] == 0.6);
}

TEST_CASE("simplifying keeps half of the margin, and a witness outlives a simulator that fails on the way",
          "[falsify]") {
  const auto brittle = [](const input_signal& input) {
    if (input.values[3] == 0) throw std::runtime_error{"stalled"};
    return running_sum(input);
  };
  const falsify_result result =
      search_with(brittle, pushes_over(4), "always[0,4] y < 1", {.seed = GENERATE(0U, 1U, 2U)}, uniform_search{});
  REQUIRE(result.falsified());
  CHECK(result.judged->robustness <= result.history.back() / 2);
  for (const double value : result.input.values) CHECK(value == std::round(value * 10) / 10);
}
