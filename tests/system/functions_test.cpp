#include <array>
#include <cmath>
#include <numbers>
#include <rlverif/bounds/outputs_of.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/ssmt/real.hpp>
#include <rlverif/system/detail/state_condition.hpp>
#include <string>
#include <vector>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace functions_test {
namespace {

using detail::affine;
using detail::tape_op;

constexpr std::array plant_functions{tape_op::sin,   tape_op::cos,  tape_op::tan,        tape_op::asin,
                                     tape_op::acos,  tape_op::atan, tape_op::tanh,       tape_op::floor,
                                     tape_op::sqrt,  tape_op::log,  tape_op::power,      tape_op::atan2,
                                     tape_op::hypot, tape_op::fmod, tape_op::if_positive};

/// Poles, branch cuts, jumps and the ends of domains.
constexpr std::array special{0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, std::numbers::pi / 2, -std::numbers::pi, 1e-300};

interval tricky_range(random_stream& random) {
  const double end = random.below(2) == 0 ? special.at(random.below(special.size())) : random.uniform(-3, 3);
  const double width = random.below(5) == 0 ? 0 : std::exp2(random.uniform(-12, 2));
  return std::array{interval{end, end + width}, interval{end - width, end}, interval{end - width, end + width}}.at(
      random.below(3));
}

/// Its ends, the special points in it, and a grid.
std::vector<double> points_in(interval range) {
  std::vector<double> points;
  for (int i = 0; i <= 8; ++i) points.push_back(std::lerp(range.lower, range.upper, i / 8.0));
  std::ranges::copy_if(special, std::back_inserter(points), [&](double x) { return range.contains(x); });
  return points;
}

/// By the C library, with eleven more bits.
long double precisely(tape_op code, long double a, long double b) {
  // clang-format off
  switch (code) {
    case tape_op::sin: return std::sin(a);
    case tape_op::cos: return std::cos(a);
    case tape_op::tan: return std::tan(a);
    case tape_op::asin: return std::asin(a);
    case tape_op::acos: return std::acos(a);
    case tape_op::atan: return std::atan(a);
    case tape_op::tanh: return std::tanh(a);
    case tape_op::floor: return std::floor(a);
    case tape_op::sqrt: return std::sqrt(a);
    case tape_op::log: return std::log(a);
    case tape_op::power: return std::pow(a, b);
    case tape_op::atan2: return std::atan2(a, b);
    case tape_op::hypot: return std::hypot(a, b);
    case tape_op::fmod: return std::fmod(a, b);
    default: return a > 0 ? b : -a;
  }
  // clang-format on
}

template <class S>
S applied(tape_op code, const S& a, const S& b) {
  return detail::calculate(code, a, b, S{-a});
}

bool inside(interval range, long double x) { return range.lower <= x && x <= range.upper; }

/// Whether the form can have this value where its first two symbols are `e`, and their products what follows from that.
bool form_holds(const affine& form, std::array<long double, 2> e, bool paired, long double value) {
  const std::array known{e[0], e[1], 2 * e[0] * e[0] - 1, e[0] * e[1], 2 * e[1] * e[1] - 1};
  long double rest = 1e-18L * (std::abs(value) + form.spread());
  const bool in_range = inside(form.range(), value);
  for (std::size_t j = 0; j < form.factors().size(); ++j) {
    if (j < (paired ? known.size() : 2)) {
      value -= form.factor(j) * known.at(j);
    } else {
      rest += std::abs(form.factor(j));
    }
  }
  return in_range && form.offset().lower - rest <= value && value <= form.offset().upper + rest;
}

/// Whether, at each of many points, some form holds the function of `a`, or of `a` times `b`, and `b`.
bool some_form_holds(const std::vector<affine>& forms, tape_op code, const affine& a, const affine& b, bool paired,
                     bool product) {
  const auto symbol = [](const affine& input, std::size_t j, long double at) {
    return input.factor(j) == 0 ? 0 : (at - input.offset().lower) / input.factor(j);
  };
  for (const long double x : points_in(a.range())) {
    for (const long double y : points_in(b.range())) {
      const auto holds_there = [&](const affine& form) {
        return form_holds(form, {symbol(a, 0, x), symbol(b, 1, y)}, paired, precisely(code, product ? x * y : x, y));
      };
      if (std::ranges::none_of(forms, holds_there)) return false;
    }
  }
  return true;
}

/// The function's form on each path, or none if its bounds are lost.
std::vector<affine> forms_of(tape_op code, const affine& x, const affine& y, detail::symbol_space& space, bool forks) {
  std::vector<affine> forms;
  const auto run = [&] { forms.push_back(applied(code, x, y)); };
  try {
    forks ? space.for_each_path(run) : run();
  } catch (const detail::lost_bounds&) {
    forms.clear();
  }
  return forms;
}

detail::state_condition condition_of(const std::string& text) {
  const std::array<std::string, 2> names{"x", "y"};
  return detail::invariant_of(stl::parse("always (" + text + ")").steps(), names);
}

}  // namespace

TEST_CASE("intervals and reals hold the functions of plants, or say that they may be undefined", "[system]") {
  random_stream random{1};
  for (const tape_op code : plant_functions) {
    int bounded = 0;
    for (int trial = 0; trial < 300; ++trial) {
      const interval a = tricky_range(random);
      const interval b = tricky_range(random);
      CAPTURE(code, a.lower, a.upper, b.lower, b.upper);
      const interval range = applied(code, a, b);
      const ssmt::real number = applied(code, ssmt::real{a}, ssmt::real{b});
      bounded += number.defined() ? 1 : 0;
      bool held = true;
      for (const double x : points_in(a)) {
        for (const double y : points_in(b)) {
          const long double value = precisely(code, x, y);
          held = held && (std::isfinite(value) ? inside(range, value) && inside(number.range(), value)
                                               : !range.finite() && !number.defined());
        }
      }
      REQUIRE(held);
    }
    CHECK(bounded > 60);
  }
}

TEST_CASE("a form holds a function's value at every assignment of its symbols, on some path", "[system]") {
  random_stream random{2};
  for (const tape_op code : plant_functions) {
    int bounded = 0;
    for (int trial = 0; trial < 400; ++trial) {
      const bool paired = trial % 2 == 0;
      detail::symbol_space space;
      space.names_errors = trial % 3 != 0;
      const affine a = affine::variable(tricky_range(random), space);
      const affine b = affine::variable(tricky_range(random), space);
      space.paired = paired ? 2 : 0;
      if (paired) space.count = detail::symbol_space::with_pairs(2);
      // A product has terms in the pairs already. It is not used at jumps, where its rounding here would matter.
      const bool product = trial % 5 == 0 && code != tape_op::floor && code < tape_op::power;
      const std::vector<affine> forms = forms_of(code, product ? a * b : a, b, space, trial % 4 < 2);
      if (forms.empty()) continue;
      ++bounded;
      CAPTURE(code, trial, a.range().lower, a.range().upper, b.range().lower, b.range().upper);
      REQUIRE(some_form_holds(forms, code, a, b, paired, product));
    }
    CHECK(bounded > 80);
  }
}

TEST_CASE("a condition has the margin of its formula, on numbers and on sets", "[system]") {
  const stl::signal x{"x"};
  const stl::signal y{"y"};
  const auto formula = sin(x) + cos(y) * tan(x) - asin(x) / acos(y) + atan(x) * tanh(y) + floor(3 * x) <=
                       atan2(y, x) + hypot(x, 2) * fmod(y, 0.25) + pow(y, x) + if_positive(x, log(x), y);
  const auto by_hand = [](double a, double b) {
    return std::sin(a) + std::cos(b) * std::tan(a) - std::asin(a) / std::acos(b) + std::atan(a) * std::tanh(b) +
           std::floor(3 * a) - std::atan2(b, a) - std::hypot(a, 2) * std::fmod(b, 0.25) - std::pow(b, a) -
           (a > 0 ? std::log(a) : b);
  };
  const std::string text = stl::to_string(formula);
  const detail::state_condition margin = condition_of(text);
  random_stream random{3};
  for (int trial = 0; trial < 100; ++trial) {
    const vec<2> at{random.uniform(-0.9, 0.9), random.uniform(0.1, 0.9)};
    const double wanted = by_hand(at[0], at[1]);
    trace run{{"x", "y"}};
    run.add(0, std::array{at[0], at[1]});
    CHECK_THAT(stl::robustness(formula, run), near(-wanted));
    CHECK_THAT(stl::robustness(stl::parse(text), run), near(-wanted));
    CHECK_THAT(margin(at), near(wanted));
    const vec<2, interval> around{interval{at[0] - 1e-7, at[0] + 1e-7}, interval{at[1] - 1e-7, at[1] + 1e-7}};
    detail::symbol_space space;
    const vec<2, affine> forms{affine::variable(around[0], space), affine::variable(around[1], space)};
    for (const interval range : {margin(around), margin(forms).range()})
      CHECK((range.contains(wanted) && range.width() < 1e-3));
  }
}

TEST_CASE("a condition that may be undefined never holds", "[system]") {
  for (const char* text : {"tanh(sqrt(x)) < 2", "0 * ln(x) <= 1", "abs(asin(2 * x)) >= 0", "y > 0 or sqrt(x) > 1",
                           "atan(pow(x, 0.5)) < 2", "pow(sqrt(x), 0) > 0", "if_positive(sqrt(x), 1, 2) > 0",
                           "not (cos(fmod(y, x + 1)) > 2)", "if_positive(-x, sqrt(x), 1) >= 0"}) {
    CAPTURE(text);
    const detail::state_condition margin = condition_of(text);
    CHECK(std::isnan(margin(vec<2>{-1, 1})));
    CHECK(same_ends(margin(vec<2, interval>{interval{-1, 1}, interval{1}}), interval::whole()));
    detail::symbol_space space;
    CHECK_THROWS_AS(margin(vec<2, affine>{affine::variable({-1, 1}, space), affine{1}}), detail::lost_bounds);
  }
  CHECK(condition_of("if_positive(x, sqrt(x), 1) > 0")(vec<2, interval>{interval{-2, 0}, interval{0}}).upper < 0);
  CHECK(condition_of("x > 0 and x < inf")(vec<2, interval>{interval{1, 2}, interval::whole()}).upper < 0);
  CHECK_THROWS_WITH(condition_of("x > prev(x)"), says("a condition on one state"));
}

TEST_CASE("a network's outputs on intervals hold the real function and its execution", "[system]") {
  // Over the reals it is the identity, and in float32 it gives 0.
  const auto adding = [](double bias) {
    return layer{Eigen::MatrixXd::Ones(1, 1), Eigen::VectorXd::Constant(1, bias)};
  };
  const network cancelling = network{1}.then(adding(0x1p25)).then(adding(-0x1p25));
  const interval found = outputs_of(cancelling, vec<1, interval>{interval{0.75}})[0];
  CHECK((found.contains(0) && found.contains(0.75)));
  CHECK(same_ends(outputs_of(cancelling, vec<1, interval>{interval{std::nan("")}})[0], interval::whole()));

  random_stream random{4};
  for (int trial = 0; trial < 40; ++trial) {
    const network net = random_network(random, 2, 1, trial % 2 == 0);
    const box<> inputs = random_box(random, 2, 0.1);
    const interval range = outputs_of(net, vec<2, interval>{inputs[0], inputs[1]})[0];
    REQUIRE(range.finite());
    for (int i = 0; i < 20; ++i) {
      const vec<dynamic> at = random_point(random, inputs);
      REQUIRE((range.contains(evaluate(net, at)(0)) && range.contains(outputs_of(net, at)[0])));
    }
  }
}

}  // namespace functions_test
