#include <array>
#include <cmath>
#include <rlverif/io/read_system.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/sim/collect.hpp>
#include <string>
#include <variant>

#include "../support/catch.hpp"

namespace {

constexpr const char* swing_file = R"toml(
period = 0.1
horizon = 2
[state]
angle = [0.5, 1]
rate = 0
[noise]
error = { normal = [0, 0.1] }
drag = { uniform = [0, 0.5] }
[control]
torque = "-2 * (angle + error)"
[flow]
angle = "rate"
rate = "torque - sin(angle) * cos(angle) - drag * rate ** 3"
)toml";

struct swing_twin {
  static constexpr int state_dim = 2;
  static constexpr std::array feature_names{"angle", "rate"};
  static constexpr std::array disturbance_names{"drag"};

  [[nodiscard]] static vec<2> flow(const vec<2>& x, double torque, const vec<1>& w) {
    return {x[1], torque - std::sin(2 * x[0]) / 2 - w[0] * std::pow(x[1], 3)};
  }
};

[[nodiscard]] std::string random_expression(random_stream& random, int depth) {
  constexpr std::array leaves{"x", "y", "x", "y", "0.5", "3", "pi"};
  constexpr std::array forms{"(# + #)",   "(# - # * #)",   "(# * # - #)",  "(# / (2 + sin(#)))", "(cos(#) * sin(#))",
                             "min(#, #)", "abs(#) ** 3",   "(# % 1.5)",    "if(# < #, #, #)",    "(# >= # or # == #)",
                             "sign(#)",   "clip(#, 0, 1)", "round(2 * #)", "pick(# > 0, #, #)",  "(-#)"};
  if (depth == 0) return leaves.at(random.below(leaves.size()));
  std::string text;
  for (const char c : std::string_view{forms.at(random.below(forms.size()))})
    text += c == '#' ? random_expression(random, static_cast<int>(random.below(static_cast<std::size_t>(depth))))
                     : std::string(1, c);
  return text;
}

[[nodiscard]] equation_function function_of_two(const std::string& text) {
  return parse_system("[state]\nx = 0\ny = 0\n[step]\nx = 0\ny = 0", "test", {.certificate = {.barrier = text}})
      .certificate.value()
      .candidate;
}

}  // namespace

TEST_CASE("a system file runs as its twin in C++ does, alone and across lanes", "[io]") {
  const described_system system = parse_system(swing_file, "swing");
  const auto twin = reach::loop{.plant = swing_twin{},
                                .controller = [](const vec<2>& seen) { return -2 * seen[0]; },
                                .period = 0.1,
                                .max_steps = 20}
                        .start("angle", {0.5, 1})
                        .start("rate", 0)
                        .sensor("angle", ssmt::normal{0, 0.1})
                        .push("drag", ssmt::uniform{0, 0.5});
  const auto expected = collect(twin, {.episodes = 20, .seed = 7});
  const auto alone = collect(std::get<flow_loop>(system.loop), {.episodes = 20, .seed = 7});
  thread_pool workers{2};
  const rollouts<> lanes = record_system(system, 20, {.seed = 7}, workers).episodes;

  REQUIRE(alone.size() == expected.size());
  REQUIRE(lanes.size() == expected.size());
  double worst = 0;
  for (std::size_t row = 0; row < expected.size(); ++row)
    worst = std::max({worst, (alone.states()[row] - expected.states()[row]).norm(),
                      (lanes.states()[row] - expected.states()[row]).norm()});
  CHECK(worst < 1e-12);
}

TEST_CASE("on forms and on intervals, an expression holds its value at every point", "[io]") {
  using detail::affine;
  random_stream random{0};
  std::size_t followed = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = random_expression(random, 3);
    CAPTURE(text);
    const equation_function f = function_of_two(text);
    const interval across = random.uniform(-1, 1) + interval{0, random.uniform()};
    const interval up = random.uniform(-1, 1) + interval{0, random.uniform()};
    const interval whole = f(vec<dynamic, interval>{vec<2, interval>{across, up}});
    detail::symbol_space space;
    const vec<dynamic, affine> forms = vec<2, affine>{affine::variable(across, space), affine::variable(up, space)};
    std::vector<interval> paths;
    try {
      space.for_each_path([&] { paths.push_back(f(forms).range()); });
      ++followed;
    } catch (const detail::lost_bounds&) {
      paths = {interval::whole()};
    }
    bool held = true;
    for (int point = 0; point < 50; ++point) {
      const double value =
          f(vec<dynamic>{vec<2>{random.uniform(across.lower, across.upper), random.uniform(up.lower, up.upper)}});
      const auto holds = [&](interval range) { return (range + detail::plus_or_minus(1e-9)).contains(value); };
      held = held && holds(whole) && std::ranges::any_of(paths, holds);
    }
    CHECK(held);
  }
  CHECK(followed > 280);
}

TEST_CASE("one condition forks once, however often it is read", "[io]") {
  const equation_function f =
      function_of_two("if(x < y, 1, 2) + 10 * (x >= y) + (100 if y > x else 1 / (x - y + 1e-3) * 0)");
  detail::symbol_space space;
  const vec<dynamic, detail::affine> forms = vec<2, detail::affine>{detail::affine::variable({-1, 1}, space), 0.0};
  std::vector<double> values;
  space.for_each_path([&] { values.push_back(std::round(f(forms).range().middle())); });
  CHECK(values == std::vector<double>{12, 101});
}

TEST_CASE("a long chain of names and a long sum need no deep stack", "[io]") {
  std::string text = "[state]\nx = 0\n[step]\nx = 0\n[let]\na0 = \"x\"\n";
  constexpr int count = 20'000;
  for (int i = 1; i <= count; ++i) text += "a" + std::to_string(i) + " = \"a" + std::to_string(i - 1) + " + 1\"\n";
  const equation_function f =
      parse_system(text, "chain", {.certificate = {.barrier = "a20000"}}).certificate.value().candidate;
  CHECK(f(vec<dynamic>{vec<1>{1.0}}) == count + 1);
  CHECK(f(vec<dynamic, interval>{vec<1, interval>{interval{1}}}).contains(count + 1));
}
