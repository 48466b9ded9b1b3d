#include <cmath>
#include <functional>
#include <limits>
#include <rlverif/optim/annealing.hpp>
#include <rlverif/optim/cma_es.hpp>
#include <rlverif/optim/nelder_mead.hpp>

#include "../support/catch.hpp"

namespace {

struct descent {
  vec<dynamic> point;
  double least = std::numeric_limits<double>::infinity();
  std::size_t calls = 0;
  bool inside = true;
};

using landscape = std::function<double(const vec<dynamic>&)>;

template <minimiser Method>
descent descend_with(const landscape& height, const minimiser_start& start, std::size_t most, std::uint64_t seed = 0) {
  descent found;
  const auto cost = [&](const vec<dynamic>& x) -> std::optional<double> {
    if (++found.calls > most) return std::nullopt;
    found.inside = found.inside && (x.array() >= start.lower.array() && x.array() <= start.upper.array()).all();
    const double value = height(x);
    if (value < found.least) found.point = x;
    found.least = std::min(found.least, value);
    return value;
  };
  random_stream random{seed};
  Method{}.minimise(cost, start, random);
  return found;
}

minimiser_start cube_around(Eigen::Index size, double point) {
  const auto all = [&](double value) -> vec<dynamic> { return vec<dynamic>::Constant(size, value); };
  return {all(-2), all(3), all(point)};
}

double bowl_at_one(const vec<dynamic>& x) { return (x.array() - 1).square().sum(); }

}  // namespace

TEMPLATE_TEST_CASE("a minimiser keeps its law", "[optim]", cma_es, nelder_mead, annealing) {
  SECTION("it finds the bottom of a bowl, in any units, and then stops") {
    const Eigen::Index size = GENERATE(1, 4);
    const double unit = GENERATE(1e-9, 1e9);
    CAPTURE(size, unit);
    const descent found = descend_with<TestType>([&](const vec<dynamic>& x) { return unit * bowl_at_one(x); },
                                                 cube_around(size, -1), 20'000);
    CHECK(found.inside);
    CHECK(found.calls < 20'000);
    CHECK(bowl_at_one(found.point) < 1e-8);
  }
  SECTION("it finds the corner of a slope, and leaves alone a side without width") {
    minimiser_start start = cube_around(3, 0.1);
    start.lower[2] = start.upper[2] = 0.1;
    const descent found = descend_with<TestType>([](const vec<dynamic>& x) { return x[0] - x[1]; }, start, 1000);
    CHECK(found.inside);
    CHECK_THAT(found.least, near(-5, 1e-3));
  }
  SECTION("it stops at the first refusal, though the cost is flat or infinite") {
    const double value = GENERATE(0.0, std::numeric_limits<double>::infinity());
    const std::size_t most = GENERATE(0U, 1U, 3U, 6U);
    const descent found = descend_with<TestType>([&](const vec<dynamic>&) { return value; }, cube_around(4, 3), most);
    CHECK(found.inside);
    CHECK(found.calls == most + 1);
  }
  SECTION("one seed gives one path") {
    const auto least = [](std::uint64_t seed) {
      return descend_with<TestType>(bowl_at_one, cube_around(6, 0), 40, seed).least;
    };
    CHECK(least(1) == least(1));
    CHECK(least(1) != least(2));
  }
}

TEMPLATE_TEST_CASE("a minimiser that learns directions follows Rosenbrock's valley", "[optim]", cma_es, nelder_mead) {
  const auto valley = [](const vec<dynamic>& x) {
    return 100 * std::pow(x[1] - x[0] * x[0], 2) + std::pow(1 - x[0], 2);
  };
  CHECK(bowl_at_one(descend_with<TestType>(valley, cube_around(2, -1), 2000).point) < 1e-6);
}

TEST_CASE("the simplex gives up on a plateau after one reflection and one contraction", "[optim]") {
  CHECK(descend_with<nelder_mead>([](const vec<dynamic>&) { return 1.0; }, cube_around(4, 0), 1000).calls == 7);
}
