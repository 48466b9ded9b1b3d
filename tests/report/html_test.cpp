#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <rlverif/report/detail/graph_drawing.hpp>
#include <rlverif/report/detail/html.hpp>
#include <rlverif/report/detail/plot.hpp>
#include <rlverif/report/detail/region_slice.hpp>
#include <rlverif/report/detail/region_survey.hpp>
#include <string>
#include <vector>

#include "../support/catch.hpp"

namespace {

std::string tick_labels(const detail::plot_axis& axis, double least, double most) {
  const detail::axis_scale scale{axis, {least, most}, 5};
  std::string all;
  for (const detail::axis_tick& tick : scale.ticks()) all += (all.empty() ? "" : " ") + tick.label;
  return all;
}

detail::markup plot_of_every_mark(const std::string& text, const std::vector<double>& values, bool log) {
  detail::plot chart{text, {.name = text, .log = log}, {.name = text, .log = log}};
  const detail::plot_style style = detail::series_style(1, text);
  chart.line(values, values, style);
  chart.steps(values, values, style);
  chart.points(values, values, style);
  chart.band(values, values, values, style);
  chart.error_bars(values, std::array{0.0, 1.0}, values, style);
  for (const double value : values) chart.rectangle(value - 0.5, value + 0.5, 0, value, style);
  chart.polygon(values, values, style);
  chart.horizontal_line(1);
  detail::markup both = chart.draw();
  chart.heat_map({.values = values, .colour = {.name = text, .log = log}});
  return both.add("{}", chart.draw());
}

}  // namespace

TEST_CASE("text is escaped, and what is not UTF-8 is replaced", "[report]") {
  CHECK(detail::escaped("<a b='c'>\"&\n") == "&lt;a b=&#39;c&#39;&gt;&quot;&amp; ");
  CHECK(detail::escaped("θ 速 🚀") == "θ 速 🚀");
  CHECK(detail::escaped("\xe2<") == "&#xfffd;&lt;");
  for (const std::string_view bad :
       {"\x1b", "\xc0\xbc", "\xe0\x80\xbc", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xc2\x85"})
    CHECK(detail::escaped(bad).size() == bad.size() * std::string_view{"&#xfffd;"}.size());
  CHECK(detail::shortened("速速速速速速速速度", 70) == "速速…速度");
}

TEST_CASE("no part of a page takes a user's text for markup", "[report]") {
  const std::string text = "<script>{}";
  detail::html_page page{text, {text, guarantee::statistical, 0.99, detail::verdict_tone::bad, text}};
  page.section(text);
  page.subsection(text);
  page.paragraph(text);
  page.warnings({text});
  page.key_figures({{text, text, text}});
  page.table({{{text}, {text, true}}, {{text}, {text, text, text}}, text});
  const std::vector<detail::path_node> path(3, {text, text, text});
  page.figures({{plot_of_every_mark(text, {1, 2}, false), text}, {detail::path_graph(text, path), text}});
  page.figures(
      {{detail::plot{text, {.name = text, .categories = {text}}, {.name = text, .categories = {text}}}.draw(), text}});
  const std::string html = page.finish({text, 7});
  CHECK_THAT(html,
             !says("<script") && says("&lt;script&gt;{}") && says("statistical, 99% confidence") && says("seed 7"));
}

TEST_CASE("ticks are round, and their labels differ", "[report]") {
  CHECK(tick_labels({}, 0.03, 0.97) == "0 0.2 0.4 0.6 0.8 1");
  CHECK(tick_labels({}, -0.3, 0.2) == "−0.3 −0.2 −0.1 0 0.1 0.2");
  CHECK(tick_labels({}, 1e7, 1e7 + 0.9) == "10000000 10000000.2 10000000.4 10000000.6 10000000.8 10000001");
  CHECK(tick_labels({.name = "", .unit = detail::axis_unit::whole}, 0, 2) == "0 1 2");
  CHECK(tick_labels({"", 0, 0.25, detail::axis_unit::percent}, 0, 9) == "0% 5% 10% 15% 20% 25%");
  CHECK(tick_labels({.name = "", .log = true}, 0.02, 700) == "0.01 0.1 1 10 100 1000");
  CHECK(tick_labels({.name = "", .log = true}, 3, 40) == "2 5 10 20 50");
}

TEST_CASE("any data give a small drawing with finite coordinates", "[report]") {
  using limits = std::numeric_limits<double>;
  const std::array odd{0.0,
                       -3.0,
                       1.0,
                       1 + limits::epsilon(),
                       limits::denorm_min(),
                       limits::max(),
                       limits::lowest(),
                       limits::infinity(),
                       limits::quiet_NaN()};
  const bool log = GENERATE(false, true);
  CHECK_THAT(plot_of_every_mark("", {}, log).str(), says("<title>"));
  for (const double a : odd) {
    for (const double b : odd) {
      CAPTURE(a, b, log);
      const std::string svg = plot_of_every_mark("", {a, b}, log).str();
      CHECK((svg.find("nan") == std::string::npos && svg.find("inf") == std::string::npos && svg.size() < 20'000));
      const detail::axis_scale fixed{{.name = "", .lower = a, .upper = b, .log = log}, {}, 5};
      CHECK((fixed.lower() < fixed.upper() && std::isfinite(fixed.upper() - fixed.lower())));
    }
  }
}

TEST_CASE("thinning keeps a line's ends and spikes, and a cloud's outlier", "[report]") {
  std::vector<detail::pixel> line;
  line.reserve(20'000);
  for (int i = 0; i < 20'000; ++i) line.push_back({i / 50.0, std::sin(i)});
  line[777].y = 90;
  line[12'345].y = -90;
  const auto kept = detail::thinned_line(line, 120);
  CHECK(kept.size() <= 120);
  CHECK(std::ranges::is_sorted(kept, {}, &detail::pixel::x));
  CHECK((kept.front().x == line.front().x && kept.back().x == line.back().x));
  for (const auto& points : {kept, detail::thinned_points(line, 120)})
    CHECK(std::ranges::count(points, 90.0, [](const detail::pixel& at) { return std::abs(at.y); }) == 2);
}

TEST_CASE("the colour ramp only darkens", "[report]") {
  double before = 256;
  for (int i = 0; i <= 32; ++i) {
    const std::string colour = detail::ramp_colour(i / 32.0);
    const auto channel = [&](std::size_t at) { return std::stoi(colour.substr(at, 2), nullptr, 16); };
    const double luma = 0.2126 * channel(1) + 0.7152 * channel(3) + 0.0722 * channel(5);
    CHECK(luma < before);
    before = luma;
  }
}

TEST_CASE("a long path keeps its ends, and the mark of an arrow that is left out", "[report]") {
  std::vector<detail::path_node> path(1000, {"cruise"});
  path[500].dashed = true;
  path.back().name = "crash";
  CHECK_THAT(detail::path_graph("", path).str(), says(">crash<") && says("not shown") && says(R"(dasharray="5 4")"));
  CHECK_THAT(detail::path_graph("", {}).str(), !says("<rect"));
}

TEST_CASE("regions that overlap count once, and a slice is what geometry gives", "[report]") {
  const box<> cube{{0, 1}, {0, 1}, {0, 1}};
  polytope corner{cube};  // x + y + z <= 1
  corner.a.setOnes(1, 3);
  corner.b.setOnes(1);
  CHECK_THAT(detail::slice_of(corner, 0, 2, vec<dynamic>::Constant(3, 0.5)).area(), near(0.125));

  const region_set found{.dimension = 3, .regions = {corner, {box<>{{0, 1}, {0, 0.5}, {0, 1}}}}};
  const detail::region_survey survey{found, cube, 0};
  CHECK_THAT(survey.share(), near(0.5 + 1.0 / 48, 0.003));
  CHECK(survey.informative()[0] == 1);
  CHECK(survey.largest()[0].index == 1);
  CHECK_THAT(survey.largest()[1].share, near(1.0 / 6, 0.01));
}
