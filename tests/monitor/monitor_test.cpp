#include <array>
#include <cmath>
#include <optional>
#include <rlverif/monitor/episodes.hpp>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/monitor/stl.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../support/catch.hpp"
#include "../support/stl_definition.hpp"

namespace monitor_test {
namespace {

using stl_definition::endless;
using stl_definition::generator;
using between = stl::interpolation;
using measure = stl::robustness_kind;

constexpr std::array<std::string_view, 2> x_and_y{"x", "y"};

trace through(std::initializer_list<std::pair<double, double>> points) {
  trace run{{"x"}};
  for (const auto& [time, x] : points) run.add(time, std::array{x});
  return run;
}

stl::monitor_result judged(std::string_view text, const trace& run, const stl::options& options = {}) {
  return stl::monitor(stl::parse(text), run, options);
}

/// 1, -1, or 0 for inconclusive.
int sign_of(std::optional<bool> verdict) { return verdict ? 2 * static_cast<int>(*verdict) - 1 : 0; }
int sign_of(const stl_definition::meaning& truth) {
  return static_cast<int>(truth.lower[0] > 0) - static_cast<int>(truth.upper[0] < 0);
}

/// The verdict if every window stops at the end of the run.
int sign_as_cut(const stl::monitor_result& found) { return found.cut_short ? 1 : sign_of(found.verdict); }

bool close(double a, double b, double margin = 1e-9) { return a == b || std::abs(a - b) <= margin; }

std::array<double, 2> sample_of(const trace& run, std::size_t i) { return {run.values(0)[i], run.values(1)[i]}; }

/// The same signals with `parts` samples in each unit of time.
trace refined(const trace& run, int parts, bool linear) {
  trace fine{run.names()};
  for (std::size_t i = 0; i + 1 < run.size(); ++i) {
    const double count = (run.times()[i + 1] - run.times()[i]) * parts;
    for (int k = 0; k < count; ++k) {
      std::array values = sample_of(run, i);
      for (std::size_t j = 0; linear && j < 2; ++j) values[j] += (run.values(j)[i + 1] - values[j]) * k / count;
      fine.add(run.times()[i] + static_cast<double>(k) / parts, values);
    }
  }
  fine.add(run.times().back(), sample_of(run, run.size() - 1));
  return fine;
}

}  // namespace

TEST_CASE("a triangle has the robustness that is worked out by hand", "[monitor]") {
  const trace triangle = through({{0, -1}, {2, 3}, {4, -1}});
  const auto value = [&](const char* text, measure kind = measure::space, double margin = 0) {
    return judged(text, triangle, {.kind = kind, .interpolation = between::linear, .margin = margin}).robustness;
  };
  CHECK_THAT(value("F[0,4] x>0"), near(3));
  CHECK_THAT(value("G[1,3] x>0"), near(1));
  CHECK_THAT(value("G[0,2] F[0,1] x>0"), near(1));
  CHECK_THAT(value("x<2 U[0,4] x>1"), near(0.5));
  CHECK_THAT(value("x>0", measure::right_time), near(-0.5));
  CHECK_THAT(value("F[1,1] x>0", measure::left_time), near(0.5));
  CHECK_THAT(value("F[1,1] x>0", measure::right_time), near(2.5));
  CHECK_THAT(value("G[1,2] x>0", measure::left_time), near(0.5));
  CHECK_THAT(value("G[1,2] x>0", measure::right_time), near(1.5));
  CHECK_THAT(value("F[1.5,1.5] x>0", measure::left_space_time, 1), near(0.5));
  CHECK_THAT(value("F[1.5,1.5] x>0", measure::space_time, 1), near(1.5));
  CHECK_THAT(value("F[1.5,1.5] not x<=0", measure::space_time, 1), near(1.5));
  CHECK_THAT(value("F[0,4] x>0", measure::averaged), near(2));

  const auto parts = [&](const auto& formula, double positive, double negative) {
    const auto found = stl::averaged_robustness(formula, triangle, {.interpolation = between::linear});
    CAPTURE(stl::to_string(formula));
    CHECK_THAT(found.positive, near(positive));
    CHECK_THAT(found.negative, near(negative));
  };
  const stl::signal x{"x"};
  parts(stl::expeditiously(4, x > 0), 33. / 16, -1. / 16);
  parts(stl::parse("not avg_eventually[0,4] x>0"), 1. / 16, -33. / 16);
  parts(stl::parse("avg_always[1,4] x>0"), 3. / 4, -1. / 12);
  parts(stl::parse("x<2 avg_until[0,4] x>1"), 23. / 64, -1. / 4);
  parts(stl::parse("x>=2 avg_release[0,4] x<=1"), 1. / 4, -23. / 64);
  parts(stl::deadline(1, 3, x > 0), 2.5, 0);
  parts(stl::persistently(1, 2, x < 2), 0.25, -0.25);
}

TEST_CASE("random formulas on uneven samples mean what their definition says", "[monitor]") {
  generator draw{1};
  for (int trial = 0; trial < 3000; ++trial) {
    const int longest_step = 1 + trial % 3;
    const trace run = draw.samples(1 + draw.below(30), longest_step);
    const auto wanted = draw.formula(run, 1 + draw.below(4));
    CAPTURE(trial, wanted.text);
    const stl::formula formula = stl::parse(wanted.text);
    const stl::monitor_result open = stl::monitor(formula, run);
    const int complete = sign_as_cut(stl::monitor(formula, run, {.complete = true}));

    REQUIRE(open.robustness == wanted.margin.value[0]);
    REQUIRE(stl::robustness(stl::parse(stl::to_string(formula)), run) == open.robustness);
    REQUIRE_THAT(stl::robustness(formula, run, {.kind = measure::averaged}), near(wanted.averaged[0]));
    // With uneven steps a window may fall between samples, which leaves the verdict open.
    if (longest_step == 1 || open.verdict) REQUIRE(sign_of(open.verdict) == sign_of(wanted.truth));
    if (longest_step == 1 || complete != 0) REQUIRE(complete * wanted.truth.value[0] > 0);
  }
}

TEST_CASE("dense time agrees with the definition on a fine grid", "[monitor]") {
  generator draw{2};
  for (int trial = 0; trial < 1000; ++trial) {
    const bool linear = trial % 2 == 0;
    const trace run = draw.samples(1 + draw.below(10), 3);
    const int depth = 1 + draw.below(3);
    const std::string text = draw.formula(run, depth, {.counts_samples = false}).text;
    CAPTURE(trial, text);
    const stl::options dense{.interpolation = linear ? between::linear : between::constant};
    const stl::monitor_result found = judged(text, run, dense);
    const stl::monitor_result fine = judged(text, refined(run, 128, linear));
    // Slopes are at most 6, and each operator can miss an extreme by a step of the grid.
    REQUIRE(close(found.robustness, fine.robustness, linear ? depth * 6.0 / 128 : 0));
    REQUIRE(close(found.robustness, judged(text, refined(run, 4, linear), dense).robustness));
    REQUIRE((found.verdict ? sign_of(found.verdict) * found.robustness >= 0 : true));
    if (!linear) REQUIRE(sign_of(found.verdict) == sign_of(fine.verdict));
    const auto complete = judged(text, run, {.interpolation = dense.interpolation, .complete = true});
    if (std::abs(found.robustness) > 1e-9) REQUIRE(sign_as_cut(complete) * found.robustness > 0);
  }
}

TEST_CASE("averages in dense time are the limit of those over samples", "[monitor]") {
  generator draw{3};
  for (unsigned trial = 0; trial < 60; ++trial) {
    const trace run = draw.samples(12, 2);
    const char* text =
        std::array{"G[0,3] F[1,4] x>0", "F[1,3] (x>-2 U[0,4] y>0)", "G[1,5] (y>0 or G[0,2] x<1)"}[trial % 3U];
    const bool linear = trial % 2 == 0;
    CAPTURE(trial, text);
    const stl::options dense{.kind = measure::averaged, .interpolation = linear ? between::linear : between::constant};
    CHECK_THAT(judged(text, run, dense).robustness,
               near(judged(text, refined(run, 256, linear), {.kind = measure::averaged}).robustness, 0.05));
  }
}

TEST_CASE("scaling and moving the stamps with the windows changes nothing", "[monitor]") {
  for (unsigned trial = 0; trial < 900; ++trial) {
    const double scale = std::array{0.1, 0.003, 7000.0}[trial / 3 % 3];
    const stl::options options{.interpolation = static_cast<between>(trial % 3)};
    generator draw{trial};
    const trace run = draw.samples(25, 2);
    generator again = draw;
    trace scaled{run.names()};
    double time = trial % 2 == 0 ? 0 : 1000.7;
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (i > 0) time += scale * (run.times()[i] - run.times()[i - 1]);  // The rounding errors add up.
      scaled.add(time, sample_of(run, i));
    }
    const std::string text = draw.formula(run, 3, {.counts_samples = trial % 3 == 0}).text;
    CAPTURE(trial, text);
    const auto wanted = judged(text, run, options);
    const auto found =
        judged(again.formula(run, 3, {.counts_samples = trial % 3 == 0, .scale = scale}).text, scaled, options);
    REQUIRE(close(found.robustness, wanted.robustness, 1e-7));
    REQUIRE(sign_of(found.verdict) == sign_of(wanted.verdict));
  }
}

TEST_CASE("the verdict is apart from the robustness, and names what decided it", "[monitor]") {
  const trace run = through({{0, 1}, {1, 2}, {2, 3}, {3, 4}});
  CHECK(judged("G[0,3] x>=1", run).verdict == true);
  CHECK(judged("G[0,3] x>1", run).verdict == false);
  CHECK_FALSE(judged("G[0,9] x>0", run).verdict);
  CHECK_FALSE(judged("G x>0", run).verdict);
  CHECK_FALSE(judged("F x>9", run).verdict);
  CHECK(judged("G x>0", run, {.complete = true}).verdict == true);
  CHECK_FALSE(judged("G[0.2,0.4] x>9", run, {.complete = true}).verdict);

  const auto first = judged("G[0,9] (x>0 and x<2.5)", run);
  CHECK(first.time == 2.0);
  CHECK(first.atom == "x < 2.5");
  CHECK(judged("G (x==1 -> F[0,2] x>3)", run).time == 2.0);
  CHECK_FALSE(judged("true", run).time);
}

TEST_CASE("linear interpolation finds a violation that lies between samples", "[monitor]") {
  const trace run = through({{0, -2}, {1, 2}});
  const stl::options linear{.interpolation = between::linear};
  CHECK(judged("G[0,1] abs(x)>1", run).verdict == true);
  CHECK(judged("G[0,1] abs(x)>1", run, linear).robustness == -1);
  CHECK(judged("G[0,1] x!==0.3", run, linear).verdict == false);
  CHECK(judged("G[0,1] (x<0.3 or x>0.3)", run, linear).verdict == false);
  CHECK(judged("G[0,1] (x<0.3 or x>=0.3)", run, linear).verdict == true);
  CHECK(judged("G[0,0.5] x<=-1e-8", run, linear).verdict != true);
  CHECK_THROWS_WITH(judged("G[0,1] x*x>1", run, linear), says("curved"));
  CHECK_THROWS_WITH(judged("next x>1", run, linear), says("count samples"));
}

TEST_CASE("time robustness lasts to the last sample that agrees, and says if the trace cut it short", "[monitor]") {
  const trace run = through({{0, 3}, {1, 1}, {3, 2}, {4, -1}, {6, -1}});
  const auto right = judged("x>0", run, {.kind = measure::right_time});
  CHECK(right.robustness == 3);
  CHECK_FALSE(right.capped);
  CHECK(judged("x>0", run, {.kind = measure::right_time, .interpolation = between::constant}).robustness == 4);
  CHECK(judged("x>0", run, {.kind = measure::space_time, .margin = 1.5}).robustness == 0);
  CHECK(judged("F[6,6] x>0", run, {.kind = measure::left_time}).robustness == -2);
  const auto capped = judged("x>-5", run, {.kind = measure::right_time});
  CHECK(capped.robustness == 6);
  CHECK(capped.capped);
}

TEST_CASE("a huge value outside its window does not disturb an average", "[monitor]") {
  const trace run = through({{0, 1}, {1, 2}, {2, 3}, {3, 1e30}, {4, endless}});
  CHECK(judged("G[0,4] F[0,2] x>0", run, {.kind = measure::averaged}).robustness == 2);
}

TEST_CASE("an averaged until that is met late takes linear time under always", "[monitor]") {
  // Only the last sample meets the goal, by 3, so the mean from the first is the least. Visiting windows takes minutes.
  constexpr int count = 400'000;
  trace run{{"x", "y"}};
  for (int i = 0; i < count; ++i) run.add(i, std::array{5.0, i + 1 < count ? -1.0 : 3.0});
  CHECK_THAT(judged("G (x>0 U y>0)", run, {.kind = measure::averaged}).robustness, near(-1 + 4.0 / count));
}

TEST_CASE("the online monitor gives the definition's interval after every sample", "[monitor]") {
  generator draw{4};
  for (int trial = 0; trial < 120; ++trial) {
    const trace run = draw.samples(70, 1);
    const generator before = draw;
    const int depth = 1 + trial % 2;
    const std::string outer = std::array{"", "G", "F[3,50]"}[static_cast<std::size_t>(trial % 3)];
    const std::string text = outer + draw.formula(run, depth, {.unbounded = false}).text;
    const stl::formula formula = stl::parse(text);
    stl::online_monitor watch{formula, x_and_y};
    trace prefix{run.names()};
    for (std::size_t i = 0; i < run.size(); ++i) {
      CAPTURE(text, i);
      prefix.add(run.times()[i], sample_of(run, i));
      REQUIRE(watch.add(sample_of(run, i)));
      const stl::online_result found = watch.result();
      const stl::monitor_result whole = stl::monitor(formula, prefix);
      REQUIRE(sign_of(found.verdict) == sign_of(whole.verdict));
      REQUIRE(watch.final_result().lower == whole.robustness);
      if (found.sample)
        REQUIRE((static_cast<double>(*found.sample) == whole.time && watch.atom_text(found.atom) == whole.atom));
      REQUIRE((found.lower <= stl::robustness(formula, run) && stl::robustness(formula, run) <= found.upper));
      if (!outer.empty() || i > 15) continue;
      const auto wanted = generator{before}.formula(prefix, depth, {.unbounded = false}).margin;
      REQUIRE((found.lower == wanted.lower[0] && found.upper == wanted.upper[0]));
    }
  }
}

TEST_CASE("an atom that reads neighbouring samples equals one that reads shifted copies", "[monitor]") {
  const trace run = generator{6}.samples(40, 1);
  trace copies{{"x", "y", "x_before", "y_after"}};
  for (std::size_t i = 2; i + 1 < run.size(); ++i)
    copies.add(run.times()[i],
               std::array{run.values(0)[i], run.values(1)[i], run.values(0)[i - 2], run.values(1)[i + 1]});
  const stl::signal x{"x"};
  const stl::signal y{"y"};
  const auto formula = stl::always(stl::eventually({0, 1}, abs(x - previous(previous(x))) + y > next(y) - 3));
  const stl::formula parsed = stl::parse(stl::to_string(formula));
  const std::vector<double> wanted = stl::robustness_series(stl::parse("abs(x - x_before) + y > y_after - 3"), copies);
  const std::vector<double> found = stl::robustness_series(formula.first.first, run);
  CHECK(std::vector(found.begin() + 2, found.end() - 1) == wanted);
  CHECK(stl::robustness_series(formula, run) == stl::robustness_series(parsed, run));

  for (const char* text : {"G (x - prev(prev(x)) < next(y) + 7)", "F (x - prev(x) > 4 and G[0,2] next(y) > y - 2)",
                           "G[3,30] F[0,3] (next(next(x)) > prev(y))", "F G[0,3] x > -2"}) {
    stl::online_monitor watch{stl::parse(text), x_and_y};
    trace prefix{run.names()};
    for (std::size_t i = 0; i < run.size(); ++i) {
      CAPTURE(text, i);
      prefix.add(run.times()[i], sample_of(run, i));
      REQUIRE(watch.add(sample_of(run, i)));
      const stl::monitor_result whole = judged(text, prefix);
      REQUIRE(watch.result().verdict == whole.verdict);
      REQUIRE(watch.final_result().verdict == judged(text, prefix, {.complete = true}).verdict);
      REQUIRE(watch.final_result().lower == whole.robustness);
      if (whole.time) REQUIRE(static_cast<double>(watch.result().sample.value()) == whole.time);
    }
  }
}

TEST_CASE("a change that the run does not show neither breaks an always nor meets an eventually", "[monitor]") {
  const trace ramp = through({{0, 0}, {1, 1}, {2, 2}});
  const stl::options ended{.complete = true};
  for (const char* text : {"G abs(x - prev(x)) < 2", "G not (next(x) - x > 2)", "G (x - prev(x) > 2 -> x > 9)"}) {
    CHECK(judged(text, ramp, ended).satisfied());
    CHECK(judged(text, ramp, ended).robustness == 1);
  }
  for (const char* text : {"F abs(x - prev(x)) < 0.5", "F next(x) - x > 2", "x > -1 U not (next(x) > x)"})
    CHECK(judged(text, ramp, ended).violated());
  CHECK(!judged("G[0,2] next(x) > x", ramp).verdict);
  CHECK(judged("G[0,1] next(x) > x", ramp).time == 2);
  CHECK_THROWS_WITH(judged("G x > prev(x)", ramp, {.interpolation = between::linear}), says("count samples"));
}

TEST_CASE("a window that the end of the run cuts does not end a wait", "[monitor]") {
  const trace late = through({{0, 0}, {1, 0}, {2, 0}, {3, 1}, {4, 1}});
  for (const between how : {between::sampled, between::constant}) {
    const stl::options ended{.interpolation = how, .complete = true};
    for (const char* text : {"F G[0,2] x>0", "F[0,9] G[0,2] x>0", "x<5 U G[0,2] x>0", "not G F[0,2] x<=0"}) {
      const stl::monitor_result found = judged(text, late, ended);
      CHECK((!found.verdict && found.cut_short));
    }
    for (const char* text : {"F G[0,1] x>0", "F G x>0", "G (x>0 -> G[0,2] x>0)", "G F[0,3] G[0,1] x>0"})
      CHECK(judged(text, late, ended).satisfied());
    CHECK(judged("F G[0,2] x>1", late, ended).violated());
  }
}

TEST_CASE("an implication is named if its left side is never true when the formula asks", "[monitor]") {
  const trace run = through({{0, 0}, {1, 0}, {2, 4}, {3, 0}});
  using names = std::vector<std::string>;
  CHECK(judged("G (x>5 -> x>6) and G (x>3 -> x>2)", run).untriggered == names{"x > 5"});
  CHECK(judged("G[0,1] (x>3 -> x>9)", run).vacuous());
  CHECK(judged("G[3,3] (x>3 -> x>9)", run).vacuous());
  CHECK(!judged("G[3,3] once[0,1] (x>3 -> x>9)", run).vacuous());
  CHECK(judged("G[0,1.9] (x>3 -> x>9)", run, {.interpolation = between::constant}).vacuous());
  CHECK(!judged("G[0,1.9] (x>3 -> x>9)", run, {.interpolation = between::linear}).vacuous());
}

TEST_CASE("the robustness at every sample is that of the definition", "[monitor]") {
  generator draw{7};
  for (int trial = 0; trial < 300; ++trial) {
    const trace run = draw.samples(1 + draw.below(20), 1);
    const auto wanted = draw.formula(run, 1 + draw.below(3), {.counts_samples = false});
    CAPTURE(wanted.text);
    REQUIRE(stl::robustness_series(stl::parse(wanted.text), run) == wanted.margin.value);
  }
  const std::vector<double> peaks = stl::robustness_series(
      stl::parse("F[0,0.5] x>0"), through({{0, 0}, {1, 4}, {2, 0}}), {.interpolation = between::linear});
  CHECK(peaks == std::vector<double>{2, 4, 0});
}

TEST_CASE("averages over long windows in dense time are the limit of those over samples", "[monitor]") {
  generator draw{8};
  for (unsigned trial = 0; trial < 24; ++trial) {
    // A drift, so that running extremes keep changing.
    const trace noise = draw.samples(60, 2);
    trace run{noise.names()};
    for (std::size_t i = 0; i < noise.size(); ++i) {
      const double time = noise.times()[i];
      run.add(time, std::array{noise.values(0)[i] - time / 5, noise.values(1)[i] + time / 4});
    }
    const stl::formula formula =
        stl::parse(std::array{"F[2,40] y>0", "G x>0", "x>-25 U[0,50] y>0", "x>-30 U[3,45] y>0"}.at(trial % 4U));
    const bool linear = trial % 8 < 4;
    constexpr int parts = 128;
    const trace fine = refined(run, parts, linear);
    const auto wanted = stl::robustness_series(formula, fine, {.kind = measure::averaged});
    const auto found = stl::robustness_series(
        formula, run, {.kind = measure::averaged, .interpolation = linear ? between::linear : between::constant});
    for (std::size_t i = 0; i < run.size(); ++i) {
      CAPTURE(trial, i);
      REQUIRE_THAT(found[i], near(wanted[static_cast<std::size_t>(run.times()[i]) * parts], 0.06));
    }
  }
}

TEST_CASE("an online monitor of fixed size is plain memory, and claims nothing after an error", "[monitor]") {
  static constexpr auto formula = stl::always(stl::eventually({0, 0.3}, stl::signal("y") > 0));
  using fixed = stl::online_monitor<decltype(formula), stl::online_capacity(formula, 0.1)>;
  static_assert(std::is_trivially_copyable_v<fixed>);
  fixed watch{formula, x_and_y, 0.1};
  for (int i = 0; i < 1000; ++i) watch.add(std::array{0.0, i % 4 == 0 ? 2.0 : -1.0});
  CHECK((watch.result().upper == 2 && !watch.result().verdict));
  watch.add(std::array{0.0, -0.5});
  CHECK((watch.result().upper == -0.5 && watch.result().sample == 1000U));
  CHECK_FALSE(watch.add(std::array{0.0, std::nan("")}));
  CHECK((watch.error() == stl::online_error::bad_sample && !watch.final_result().verdict));
  watch.reset();
  CHECK(watch.add(std::array{0.0, 1.0}));
  CHECK(fixed{formula, x_and_y, 0.01}.error() == stl::online_error::out_of_memory);

  const auto error = [](const char* text, double period = 1) {
    return stl::online_monitor{stl::parse(text), x_and_y, period}.error();
  };
  CHECK(error("G F x>0") == stl::online_error::unbounded);
  CHECK(error("G z>0") == stl::online_error::unknown_signal);
  CHECK(error("G[0.2,0.4] x>0") == stl::online_error::bad_window);
  CHECK(error("G F[0,1e15] x>0") == stl::online_error::out_of_memory);
  CHECK(error("x>0", 0) == stl::online_error::bad_period);
}

TEST_CASE("an episode that was cut off is never counted as safe", "[monitor]") {
  rollouts<1> data{{"x"}};
  for (const auto& [x, end] :
       {std::pair{1.0, ending::terminated}, {1.0, ending::truncated}, {-1.0, ending::truncated}}) {
    data.add_state(vec<1>{x});
    data.end_episode(end);
  }
  const auto result = stl::monitor_episodes(stl::parse("G x>0"), data, {.each = {.complete = true}});
  CHECK((result.satisfied == 1 && result.violated == 1 && result.inconclusive == 1));
  CHECK_THAT(result.violation_rate.lower, near(1 - std::cbrt(0.975)));
  CHECK_THAT(result.violation_rate.upper, near(std::cbrt(0.975)));
  CHECK_THROWS_AS(stl::monitor_episodes(stl::parse("G x>0"), data, {.time = budget::seconds(0)}), reading_timeout);
}

}  // namespace monitor_test
