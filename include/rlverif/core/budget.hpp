#pragma once

#include <algorithm>
#include <atomic>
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
    return stopped() || deadline_ < least.deadline_ ? least : *this;
  }

  /// This budget, shortened if it ends later than `limit` seconds from now.
  [[nodiscard]] budget at_most(double limit) const noexcept {
    budget result = *this;
    result.deadline_ = std::min(deadline_, seconds(limit).deadline_);
    return result;
  }

  /// This budget, but also spent once `stop` is set, as a handler of Ctrl-C may do. The flag must outlive it.
  [[nodiscard]] budget or_until(const std::atomic<bool>& stop) const noexcept {
    budget result = *this;
    result.stop_ = &stop;
    return result;
  }
  void or_until(const std::atomic<bool>&&) const = delete;

  /// Whether it has a deadline.
  [[nodiscard]] bool limited() const noexcept { return deadline_ != clock::time_point::max(); }
  [[nodiscard]] bool spent() const noexcept { return stopped() || (limited() && clock::now() >= deadline_); }

  /// Zero once spent, and centuries without a limit.
  [[nodiscard]] double seconds_left() const noexcept {
    return stopped() ? 0 : std::max(0.0, std::chrono::duration<double>{deadline_ - clock::now()}.count());
  }

 private:
  [[nodiscard]] bool stopped() const noexcept { return stop_ != nullptr && stop_->load(std::memory_order_relaxed); }

  using clock = std::chrono::steady_clock;
  static constexpr double longest = 1e9;  // Thirty years; much more would overflow the clock.
  clock::time_point deadline_ = clock::time_point::max();
  const std::atomic<bool>* stop_ = nullptr;
};

}  // namespace rlverif
