#include <array>
#include <cmath>
#include <limits>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <set>

#include "../support/executor_laws.hpp"

TEST_CASE("executors run each index once, nest, and pass exceptions on", "[core]") {
  serial_executor serial;
  check_executor_laws(serial);
  thread_pool pool{GENERATE(std::size_t{1}, std::size_t{2}, std::size_t{7})};
  check_executor_laws(pool);
}

TEST_CASE("a thread pool keeps no more outer tasks alive than it has threads", "[core]") {
  thread_pool pool{3};
  std::atomic<int> alive = 0;
  std::atomic<bool> exceeded = false;
  pool.for_each(60, [&](std::size_t) {
    if (++alive > 3) exceeded = true;
    pool.for_each(8, [](std::size_t) { std::this_thread::yield(); });
    --alive;
  });
  CHECK_FALSE(exceeded);
}

TEST_CASE("split random streams are distinct, and draws are uniform", "[core]") {
  std::set<std::uint64_t> firsts;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    for (std::uint64_t index = 0; index < 50; ++index) firsts.insert(random_stream{seed}.split(index)());
  }
  CHECK(firsts.size() == 2500);

  random_stream random{1};
  std::array<double, 100> counts{};
  for (int i = 0; i < 100'000; ++i)
    ++counts.at(random.below(10) * 10 + static_cast<std::size_t>(random.uniform(0, 10)));
  double chi_square = 0;
  for (const double count : counts) chi_square += std::pow(count - 1000, 2) / 1000;
  CHECK(chi_square > 55);  // The 0.01% and 99.99% points for 99 degrees of freedom.
  CHECK(chi_square < 161);
}

TEST_CASE("a budget is spent only when it has a limit that has passed", "[core]") {
  CHECK_FALSE(budget{}.spent());
  CHECK_FALSE(budget::seconds(std::numeric_limits<double>::infinity()).limited());
  CHECK(budget::seconds(0).spent());
  CHECK(budget::seconds(-1e300).spent());
  CHECK_FALSE(budget::seconds(0).at_least(3600).spent());
}
