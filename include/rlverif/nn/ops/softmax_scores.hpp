#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/nn/activation.hpp>
#include <rlverif/nn/ops/extreme.hpp>
#include <rlverif/nn/ops/sparse.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// The softmax of each group of `length` scores. With L = log(sum of exp(z)) it is exp(z - L).
struct softmaxes {
  enum class result : std::uint8_t { probabilities, logarithms, log_sum_exp };

  std::vector<value_id> sources{};  ///< Group after group.
  std::size_t length = 1;
  result gives = result::probabilities;

  [[nodiscard]] std::size_t groups() const noexcept { return length == 0 ? 0 : sources.size() / length; }
  [[nodiscard]] std::size_t size() const noexcept { return gives == result::log_sum_exp ? groups() : sources.size(); }
  [[nodiscard]] std::size_t work() const noexcept { return 16 * sources.size(); }
  [[nodiscard]] bool whole() const noexcept { return sources.size() == length * groups(); }
  [[nodiscard]] std::span<const value_id> group(std::size_t i) const noexcept {
    return std::span{sources}.subspan(i * length, length);
  }

  /// The greatest score is taken off first, so that nothing overflows or cancels.
  template <class Scalar>
  static void run(std::span<const value_id> read, std::size_t count, result wanted,
                  const layer_pass<Scalar>& pass) noexcept {
    for (std::size_t at = 0; at < read.size() / count * pass.lanes; ++at) {
      const std::size_t first = at / pass.lanes * count;
      const std::size_t lane = at % pass.lanes;
      const auto score = [&](std::size_t k) { return pass.of(read[first + k])[lane]; };
      Scalar most = score(0);
      Scalar total = 0;
      for (std::size_t k = 1; k < count; ++k) most = std::max(most, score(k));
      for (std::size_t k = 0; k < count; ++k) total += std::exp(score(k) - most);
      if (wanted == result::log_sum_exp) {
        pass.sums[at] = most + std::log(total);
        continue;
      }
      for (std::size_t k = 0; k < count; ++k) {
        pass.sums[(first + k) * pass.lanes + lane] =
            wanted == result::logarithms ? score(k) - most - std::log(total) : std::exp(score(k) - most) / total;
      }
    }
  }
  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    run(sources, length, gives, pass);
  }

  /// A score's share is least when it is low and all the others are high.
  [[nodiscard]] std::vector<interval> ranges(std::span<const interval> values, arithmetic covered) const {
    std::vector<interval> found;
    found.reserve(size());
    std::vector<interval> after(length);  // The log-sum-exp of the scores from each on.
    for (std::size_t i = 0; i < groups(); ++i) {
      const auto score = [&](std::size_t k) { return rounded_in(covered, values[group(i)[k]]); };
      after.back() = score(length - 1);
      for (std::size_t k = length - 1; k-- > 0;) after[k] = joined(score(k), after[k + 1]);
      const auto error = [&](interval shifted) {
        return plus_or_minus(rounding_in(covered, length + 64, 1, 1) +
                             rounding_in(covered, 4, shifted.magnitude() + after[0].magnitude(), 1));
      };
      if (gives == result::log_sum_exp) found.push_back(after[0] + error(0));
      interval before;
      for (std::size_t k = 0; gives != result::log_sum_exp && k < length; ++k) {
        interval others = k + 1 < length ? after[k + 1] : before;
        if (k > 0 && k + 1 < length) others = joined(before, others);
        const interval exact = length == 1 ? interval{0} : -softplus::range(others - score(k));
        const interval share = intersection(exact + error(exact), {-infinity, 0});
        found.push_back(gives == result::logarithms
                            ? share
                            : exponential_activation::range(share) + plus_or_minus(rounding_in(covered, 32, 1, 1)));
        before = k == 0 ? score(0) : joined(before, score(k));
      }
    }
    return found;
  }

  /// L is built pair by pair from log(e^a + e^b) = b + softplus(a - b), which is convex and never overflows.
  template <class Expansion>
  [[nodiscard]] std::vector<std::size_t> expand(Expansion& to, execution runs) const {
    std::vector<std::vector<std::size_t>> lists(groups());
    for (std::size_t i = 0; i < groups(); ++i) lists[i].assign(group(i).begin(), group(i).end());
    std::vector<std::size_t> totals = join_in_pairs(to, std::move(lists), 1, softplus{}, runs);
    // Up to here, the error allowed for the softplus of each round covers that of an ordinary softmax's sum. Past it,
    // L gets the difference of two ones, of which the first may be off by a rounding for each score.
    constexpr std::size_t most_covered = 128;
    if (length > most_covered || length == 1) {
      const std::size_t rough = length == 1 ? no_value : to.ones(groups(), length).front();
      const std::size_t plain = length == 1 ? no_value : to.ones(1, 0).front();
      sparse_sums widened;
      for (std::size_t i = 0; i < groups(); ++i) {
        if (length > 1) widened.add(rough + i, 1).add(plain, -1);
        widened.add(totals[i], 1).end_row();
      }
      totals = to.add(std::move(widened), identity{}, runs);
    }
    if (gives == result::log_sum_exp) return totals;
    sparse_sums shifted;
    for (std::size_t k = 0; k < sources.size(); ++k) shifted.add(sources[k], 1).add(totals[k / length], -1).end_row();
    return to.add(std::move(shifted), gives == result::logarithms ? activation{} : exponential_activation{}, runs,
                  {-infinity, 0});
  }

  /// log(e^a + e^b), which rises with both.
  [[nodiscard]] static interval joined(interval a, interval b) noexcept {
    const auto at = [](double x, double y) {
      return std::max(x, y) + softplus::range(interval{std::min(x, y)} - std::max(x, y));
    };
    return a.finite() && b.finite() ? interval{at(a.lower, b.lower).lower, at(a.upper, b.upper).upper}
                                    : interval::whole();
  }
};

}  // namespace rlverif::detail
