#include <array>
#include <cmath>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/monitor/stl.hpp>
#include <string>
#include <utility>

#include "../support/catch.hpp"
#include "../support/stl_definition.hpp"

TEST_CASE("STL text groups as it does in RTAMT, and arithmetic as usual", "[monitor]") {
  for (const auto& [text, grouped] : std::initializer_list<std::pair<const char*, const char*>>{
           {"always x>0 and y>0", "(always (x > 0)) and (y > 0)"},
           {"!x>0 U[1:2] y>0", "(not (x > 0)) until[1,2] (y > 0)"},
           {"a | b & c", "(a > 0) or ((b > 0) and (c > 0))"},
           {"a -> b -> c", "((a > 0) implies (b > 0)) implies (c > 0)"},
           {"a xor b <-> c", "(a > 0) xor ((b > 0) iff (c > 0))"},
           {"a S b U c", "(a > 0) since ((b > 0) until (c > 0))"},
           {"x-y+1 >= -x/y*2", "x - y + 1 >= ((-x) / y) * 2"},
           {"x<-1", "x < -1"},
           {"always -1 < x and not -x > 0", "(always (-1 < x)) and (not (-x > 0))"},
           {"F - 1 < prev - x", "`F` - 1 < `prev` - x"},
           {"out = G[0:200ms](F >= max) // why", "always[0,0.2] (`F` >= max)"},
           {"F[1s,1500ms] `ego speed` != .5;", "eventually[1,1.5] (`ego speed` !== 0.5)"}}) {
    CHECK(stl::to_string(stl::parse(text, {.time_unit = 1})) == grouped);
  }
}

TEST_CASE("a mistake in STL text is refused with its place", "[monitor]") {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "column 1: expected a signal"},
           {"G[5,2] x>0", "column 2: the window [5,2] is reversed"},
           {"G[-1,2] x>0", "column 3: expected a number"},
           {"G[0,2s] x>0", "column 6: the window has a unit"},
           {"(x>0", "column 5: expected \")\""},
           {"x>0 and\n y>", "line 2, column 4"},
           {"0<x<1", "column 4: \"<\" needs numbers"},
           {"x = 1", "compare with \"==\""},
           {"x = y > 1", "compare with \"==\""},
           {"alwys(x>0)", "no operator or function \"alwys\""},
           {"x>1e999", "out of range"},
           {"x>0 y>0", "column 5: expected an operator"},
           {std::string(300, '('), "limit of 200"},
           {std::string(20'001, ' '), "limit of 20000"}}) {
    CHECK_THROWS_WITH(stl::parse(text), says(message));
  }
}

TEST_CASE("a formula in C++ equals its text", "[monitor]") {
  const trace run = stl_definition::generator{5}.samples(3000, 2);
  const stl::signal x{"x"};
  const stl::signal y{"y"};
  const auto formula = stl::always(
      {0, 4000},
      stl::implies(abs(x - 2 * y) <= 4 && !(x == y),
                   stl::until({1, 5}, sqrt(exp(-x)) > 0.5, pow(y, 2) / 4 + min(x, 1) >= 0) || stl::once(y != 3)));
  const std::string text =
      "always[0,4000] (((abs(x - 2 * y) <= 4) and (not (x == y))) implies "
      "(((sqrt(exp(-x)) > 0.5) until[1,5] (pow(y, 2) / 4 + min(x, 1) >= 0)) or (once (y !== 3))))";
  CHECK(stl::to_string(formula) == text);
  CHECK_THAT(stl::robustness(formula, run, {.kind = stl::robustness_kind::averaged}),
             near(stl::robustness(stl::parse(text), run, {.kind = stl::robustness_kind::averaged})));

  const auto lambda = stl::always(stl::atom("apart", [](double a, double b) { return a - 3 * b; }, x + 1, y));
  CHECK(stl::to_string(lambda) == "always (apart(x + 1, y) > 0)");
  CHECK(stl::robustness(lambda, run) == stl::robustness(stl::parse("G x+1 > 3*y"), run));
}

TEST_CASE("a trace or a formula that cannot be judged is refused", "[monitor]") {
  trace run{{"x"}};
  const stl::signal x{"x"};
  CHECK_THROWS_WITH(stl::robustness(x > 0, run), says("no samples"));
  run.add(1, std::array{-1.0});
  CHECK_THROWS_WITH(run.add(1, std::array{0.0}), says("1 follows 1"));
  CHECK_THROWS_WITH(run.add(2, std::array{std::nan("")}), says("NaN at time 2"));
  CHECK_THROWS_WITH(run.add(2, {}), says("0 values"));
  CHECK(run.size() == 1);
  CHECK_THROWS_WITH(stl::robustness(stl::signal("gap") > 0, run), says("\"gap\", but the trace has \"x\""));
  CHECK_THROWS_WITH(stl::robustness(stl::always({2, 1}, x > 0), run), says("[2,1] is reversed"));
  CHECK_THROWS_WITH(stl::robustness(stl::parse("max(1, sqrt(x)) > 0"), run), says("not a number at time 1"));
}

TEST_CASE("the name of a function is free for a signal", "[monitor]") {
  CHECK(stl::to_string(stl::parse("floor(floor) > sin + log * tan(int) and input")) ==
        "(floor(floor) > sin + log * tan(int)) and (input > 0)");
  CHECK(stl::to_string(stl::parse("input and const until float")) == "(input > 0) and ((const > 0) until (float > 0))");
}

TEST_CASE("constants and named parts are written out where they are used", "[monitor]") {
  const char* text = R"(specification grants
      input float req
      output float out
      const float T = 2 * 250  // Milliseconds.
      const int level = 3
      excess = req - level; high = excess >= 0
      answer = eventually[0:T ms] (gnt >= level)
      out = always (high implies answer and `high`))";
  CHECK(stl::to_string(stl::parse(text, {.time_unit = 1})) ==
        "always ((req - 3 >= 0) implies ((eventually[0,0.5] (gnt >= 3)) and (high > 0)))");
  CHECK(stl::parse("a = G x>0; b = G y>0", {.allow_unused = true}).unused() == std::vector<std::string>{"a"});

  std::string doubling = "a0 = x > 0\n";
  std::string deepening = "a0 = x\n";
  for (int i = 0; i < 250; ++i) {
    const std::string before = 'a' + std::to_string(i);
    doubling.append("a").append(std::to_string(i + 1)).append(" = ").append(before).append(" or ").append(before) +=
        ';';
  }
  for (int i = 0; i < 3; ++i) {
    deepening.append("a").append(std::to_string(i + 1)).append(" = ");
    for (int k = 0; k < 90; ++k) deepening += "min(x,";
    deepening.append("a").append(std::to_string(i)).append(90, ')') += ';';
  }
  for (const auto& [wrong, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"a = G x>0\nb = G y>0", "does not use \"a\""},
           {"a = x>0\na = y>0\nG a", "line 2, column 1: \"a\" is defined twice"},
           {"a = b or x>0; b = y>0; G a", "\"b\" is read as a signal before it is defined"},
           {"const float c = x; G c", "must be a number"},
           {"const float c = 1", "expected a signal"},
           {"until = x>0; G x", "is a word of the language"},
           {"a = x; G[0,a] x", "expected a number"},
           {"G x>0; G y>0", "expected an operator or the end"},
           {"abs(prev x - x) < 1", "needs numbers"},
           {doubling + "G a250", "limit of 20000 operations"},
           {deepening + "G a3 > 0", "limit of 200"}}) {
    CHECK_THROWS_WITH(stl::parse(wrong), says(message));
  }
}

TEST_CASE("next and prev take a number in brackets", "[monitor]") {
  for (const auto& [text, grouped] : std::initializer_list<std::pair<const char*, const char*>>{
           {"abs(next(u) - u) <= 1", "abs(next(u) - u) <= 1"},
           {"u - Y(Y(u + v)) > (prev u)", "u - prev(prev(u + v)) > prev(u)"},
           {"next u - v > 0", "next (u - v > 0)"},
           {"next(u > 0) and X(prev(v))", "(next (u > 0)) and (next (prev (v > 0)))"}}) {
    CHECK(stl::to_string(stl::parse(text)) == grouped);
  }
}
