#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <rlverif/stats/binomial.hpp>

#include "../support/catch.hpp"

TEST_CASE("Clopper-Pearson has the closed form when nothing or everything fails", "[stats]") {
  const std::size_t trials = GENERATE(1U, 2U, 300U, 1'000'000U);
  const double edge = std::pow(0.025, 1 / static_cast<double>(trials));
  CHECK(clopper_pearson(0, trials).lower == 0);
  CHECK_THAT(clopper_pearson(0, trials).upper, near(1 - edge, 1e-14));
  CHECK_THAT(clopper_pearson(trials, trials).lower, near(edge, 1e-14));
  CHECK(clopper_pearson(trials, trials).upper == 1);
}

TEST_CASE("each Clopper-Pearson end leaves its tail, by Boost's beta function", "[stats]") {
  const auto [events, trials] =
      GENERATE(table<std::size_t, std::size_t>({{1, 2}, {3, 31}, {586, 1000}, {1, 5'000'000}, {400'000, 1'000'000}}));
  const double confidence = GENERATE(0.5, 0.95, 0.999999);
  const proportion rate = clopper_pearson(events, trials, confidence);
  const auto hits = static_cast<double>(events);
  const auto misses = static_cast<double>(trials - events);
  const double tail = (1 - confidence) / 2;
  CHECK_THAT(boost::math::ibeta(hits, misses + 1, rate.lower) / tail, near(1, 1e-7));
  CHECK_THAT(boost::math::ibetac(hits + 1, misses, rate.upper) / tail, near(1, 1e-7));
}

TEST_CASE("Clopper-Pearson knows nothing without trials, and refuses nonsense", "[stats]") {
  CHECK(clopper_pearson(0, 0).upper == 1);
  CHECK_THROWS_WITH(clopper_pearson(3, 2), says("3 events"));
  CHECK_THROWS_WITH(clopper_pearson(1, 2, 95), says("like 0.95"));
  CHECK_THROWS_AS(clopper_pearson(1, 2, std::nan("")), input_error);
}
