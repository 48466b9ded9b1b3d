#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/random.hpp>
#include <rlverif/core/types.hpp>
#include <vector>

namespace rlverif::detail {

/// Which quarters of their ranges two numbers of an input have been in together. A grid over all numbers at once would
/// have far more cells than any search has runs. Of very many pairs, a fixed sample stands for all.
class pair_coverage {
 public:
  explicit pair_coverage(std::size_t size) {
    constexpr std::size_t most = 2048;
    const auto add = [&](std::size_t a, std::size_t b) {
      pairs_.push_back({static_cast<Eigen::Index>(a), static_cast<Eigen::Index>(b), 0});
    };
    if (size == 1) add(0, 0);
    const bool all = size * (size - 1) / 2 <= most;
    for (std::size_t a = 0; all && a < size; ++a) {
      for (std::size_t b = 0; b < a; ++b) add(a, b);
    }
    for (random_stream random{0}; !all && pairs_.size() < most;) {
      const std::size_t a = random.below(size);
      add(a, (a + 1 + random.below(size - 1)) % size);
    }
  }

  void add(const vec<dynamic>& shares) noexcept {
    const auto quarter = [&](Eigen::Index i) { return std::min(static_cast<unsigned>(4 * shares[i]), 3U); };
    for (pair& two : pairs_) two.seen |= 1U << (4 * quarter(two.a) + quarter(two.b));
  }

  [[nodiscard]] double share() const noexcept {
    double sum = 0;
    for (const pair& two : pairs_) sum += std::popcount(two.seen) / (two.a == two.b ? 4.0 : 16.0);
    return sum / static_cast<double>(pairs_.size());
  }

 private:
  struct pair {
    Eigen::Index a, b;
    std::uint32_t seen;
  };
  std::vector<pair> pairs_;
};

}  // namespace rlverif::detail
