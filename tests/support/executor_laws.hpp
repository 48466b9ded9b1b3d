#pragma once

#include <algorithm>
#include <atomic>
#include <rlverif/core/executor.hpp>
#include <stdexcept>
#include <vector>

#include "catch.hpp"

namespace rlverif::test {

template <executor Executor>
void check_executor_laws(Executor& workers) {
  std::vector<std::atomic<int>> calls(std::size_t{20} * 20 * 20);
  workers.for_each(20, [&](std::size_t i) {
    workers.for_each(
        20, [&](std::size_t j) { workers.for_each(20, [&](std::size_t k) { ++calls[(i * 20 + j) * 20 + k]; }); });
  });
  workers.for_each(0, [&](std::size_t) { ++calls[0]; });
  CHECK(std::ranges::all_of(calls, [](const auto& count) { return count == 1; }));

  const auto throw_at_seven = [](std::size_t i) {
    if (i == 7) throw std::runtime_error{"seven"};
  };
  CHECK_THROWS_WITH(workers.for_each(4, [&](std::size_t) { workers.for_each(50, throw_at_seven); }), "seven");
  std::atomic<std::size_t> sum = 0;
  workers.for_each(100, [&](std::size_t i) { sum += i; });
  CHECK(sum == 4950);
}

}  // namespace rlverif::test
