#pragma once

#include <algorithm>
#include <chrono>

namespace rlverif {

/// A limit on wall-clock time. An algorithm that finds it spent returns what it has reached so far.
class budget {
 public:
  /// No limit.
  budget() = default;

  /// Ends `limit` seconds from now.
  [[nodiscard]] static budget seconds(double limit) noexcept {
    budget result;
    if (limit < longest) {
      const std::chrono::duration<double> span{limit > 0 ? limit : 0};
      result.deadline_ = clock::now() + std::chrono::duration_cast<clock::duration>(span);
    }
    return result;
  }

  /// This budget, extended if it ends sooner than `limit` seconds from now.
  [[nodiscard]] budget at_least(double limit) const noexcept {
    const budget least = seconds(limit);
    return deadline_ < least.deadline_ ? least : *this;
  }

  [[nodiscard]] bool limited() const noexcept { return deadline_ != clock::time_point::max(); }
  [[nodiscard]] bool spent() const noexcept { return limited() && clock::now() >= deadline_; }

  /// Zero once spent, and centuries without a limit.
  [[nodiscard]] double seconds_left() const noexcept {
    return std::max(0.0, std::chrono::duration<double>{deadline_ - clock::now()}.count());
  }

 private:
  using clock = std::chrono::steady_clock;
  static constexpr double longest = 1e9;  // Thirty years; much more would overflow the clock.
  clock::time_point deadline_ = clock::time_point::max();
};

}  // namespace rlverif
