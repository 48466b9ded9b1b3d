#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/sets/interval.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// `constant` plus the sum of each factor times its symbol. Missing factors are zero.
struct linear_sum {
  std::span<const double> factors;
  double constant = 0;

  [[nodiscard]] double factor(std::size_t symbol) const noexcept {
    return symbol < factors.size() ? factors[symbol] : 0;
  }
};

/// What the branches taken say of symbols that began in [-1, 1]: some sums are at most zero, so their domains shrink.
class path_condition {
 public:
  [[nodiscard]] bool empty() const noexcept { return premises_.empty(); }
  void clear() noexcept {
    premises_.clear();
    domains_.clear();
  }

  [[nodiscard]] interval domain(std::size_t symbol) const noexcept {
    return symbol < domains_.size() ? domains_[symbol] : interval{-1, 1};
  }

  /// Keeps every point at which the sum is at most zero.
  void assume(linear_sum sum) {
    premises_.emplace_back(std::vector<double>{sum.factors.begin(), sum.factors.end()}, sum.constant);
    domains_.resize(std::max(domains_.size(), sum.factors.size()), {-1, 1});
    const double slack = largest_less({}, 1, sum);
    for (std::size_t j = 0; slack >= 0 && j < sum.factors.size(); ++j) {
      interval& own = domains_[j];
      if (std::abs(sum.factors[j]) * own.width() <= slack) continue;
      const double room = divide_up(slack, std::abs(sum.factors[j]));
      own = intersection(
          own, sum.factors[j] > 0 ? interval{-1, add_up(own.lower, room)} : interval{add_down(own.upper, -room), 1});
    }
  }

  /// At least the largest value of the sum, by one premise at a time.
  [[nodiscard]] double largest(linear_sum sum) const {
    double most = largest_less(sum, 0, {});
    for (const auto& [factors, constant] : premises_) most = std::min(most, largest_given(sum, {factors, constant}));
    return most;
  }

  /// The same where `premise` is at most zero. There, sum <= sum - k premise for every k >= 0, and the best k is a
  /// weighted median of the ratios of their factors.
  [[nodiscard]] double largest_given(linear_sum sum, linear_sum premise) const {
    double slope = -premise.constant;
    std::vector<std::pair<double, double>> bends;
    for (std::size_t j = 0; j < premise.factors.size(); ++j) {
      const double own = premise.factors[j];
      if (own == 0) continue;
      const double ratio = sum.factor(j) / own;
      slope -= own * ((ratio > 0) == (own > 0) ? domain(j).upper : domain(j).lower);
      if (ratio > 0) bends.emplace_back(ratio, std::abs(own) * domain(j).width());
    }
    std::ranges::sort(bends);
    double best = 0;
    for (const auto& [ratio, gain] : bends) {
      if (slope >= 0 || ratio > 1e100) break;
      best = ratio;
      slope += gain;
    }
    return largest_less(sum, best, premise);
  }

 private:
  /// Of sum - k other, on the domains.
  [[nodiscard]] double largest_less(linear_sum sum, interval k, linear_sum other) const noexcept {
    interval total = sum.constant - k * other.constant;
    for (std::size_t j = 0; j < std::max(sum.factors.size(), other.factors.size()); ++j) {
      if (sum.factor(j) != 0 || other.factor(j) != 0) total += (sum.factor(j) - k * other.factor(j)) * domain(j);
    }
    return total.upper;
  }

  std::vector<std::pair<std::vector<double>, double>> premises_;
  std::vector<interval> domains_;
};

}  // namespace rlverif::detail
