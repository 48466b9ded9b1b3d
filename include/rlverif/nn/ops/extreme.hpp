#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/activation.hpp>
#include <rlverif/nn/ops/sparse.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Joins the values of each list, two at a time and all lists in step, as b + `sign` `excess`(`sign` (a - b)). The base
/// b is the likelier winner, so that a value which a mask has pushed far away drops out of the bounds instead of
/// cancelling in them. Returns a value for each list.
template <class Expansion>
[[nodiscard]] std::vector<std::size_t> join_in_pairs(Expansion& to, std::vector<std::vector<std::size_t>> lists,
                                                     double sign, const activation& excess, execution runs) {
  for (auto& list : lists)
    std::ranges::sort(list, {}, [&](std::size_t value) { return std::pair{sign * to.centre(value), value}; });
  const auto each_pair = [&](const auto& visit) {
    for (auto& list : lists) {
      const std::size_t rest = list.size() - list.size() / 2;
      for (std::size_t i = 0; i < list.size() / 2; ++i) visit(list[i], list[rest + i]);
    }
  };
  while (std::ranges::any_of(lists, [](const auto& list) { return list.size() > 1; })) {
    sparse_sums gaps;
    each_pair([&](std::size_t other, std::size_t base) { gaps.add(other, sign).add(base, -sign).end_row(); });
    const std::vector<std::size_t> ahead = to.add(std::move(gaps), excess, runs);
    sparse_sums joined;
    each_pair([&](std::size_t, std::size_t base) { joined.add(base, 1).add(ahead[joined.size()], sign).end_row(); });
    std::size_t next = to.add(std::move(joined), identity{}, runs).front();
    each_pair([&](std::size_t, std::size_t& base) { base = next++; });
    for (auto& list : lists) list.erase(list.begin(), list.begin() + std::ssize(list) / 2);
  }
  std::vector<std::size_t> results;
  results.reserve(lists.size());
  for (const auto& list : lists) results.push_back(list.front());
  return results;
}

/// For each neuron, the largest or the smallest of `length` values: Max, Min, or max pooling. It never rounds.
struct extremes {
  std::vector<value_id> sources{};  ///< Window after window. A shorter one repeats a member.
  std::size_t length = 2;
  double sign = 1;  ///< -1 for the smallest.

  [[nodiscard]] std::size_t size() const noexcept { return length == 0 ? 0 : sources.size() / length; }
  [[nodiscard]] std::size_t work() const noexcept { return sources.size(); }
  [[nodiscard]] bool whole() const noexcept { return sources.size() == length * size() && std::abs(sign) == 1; }
  [[nodiscard]] std::span<const value_id> window(std::size_t row) const noexcept {
    return std::span{sources}.subspan(row * length, length);
  }

  template <class Scalar>
  static void run(std::span<const value_id> read, std::size_t rivals, double direction,
                  const layer_pass<Scalar>& pass) noexcept {
    const auto better = [larger = direction > 0](Scalar a, Scalar b) {
      return std::isnan(a) || (larger ? a > b : a < b) ? a : b;
    };
    for (std::size_t i = 0; i < read.size() / rivals; ++i) {
      Scalar* best = pass.sums + i * pass.lanes;
      std::copy_n(pass.of(read[i * rivals]), pass.lanes, best);
      for (const value_id rival : read.subspan(i * rivals + 1, rivals - 1))
        std::transform(best, best + pass.lanes, pass.of(rival), best, better);
    }
  }
  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    run(sources, length, sign, pass);
  }

  [[nodiscard]] std::vector<interval> ranges(std::span<const interval> values, arithmetic covered) const {
    std::vector<interval> found(size());
    for (std::size_t i = 0; i < size(); ++i) {
      interval best{-infinity, -infinity};
      for (const value_id rival : window(i)) {
        const interval own = sign > 0 ? values[rival] : -values[rival];
        best = {std::max(best.lower, own.lower), std::max(best.upper, own.upper)};
      }
      found[i] = rounded_in(covered, sign > 0 ? best : -best);
    }
    return found;
  }

  /// max(a, b) = b + relu(a - b).
  template <class Expansion>
  [[nodiscard]] std::vector<std::size_t> expand(Expansion& to, execution /*runs*/) const {
    std::vector<std::vector<std::size_t>> lists(size());
    for (std::size_t i = 0; auto& list : lists) {
      list.assign(window(i).begin(), window(i).end());
      std::ranges::sort(list);
      list.erase(std::ranges::unique(list).begin(), list.end());
      // The result must be a neuron of its own, even where there is nothing to choose from.
      if (list.size() == 1) list.push_back(list.front());
      ++i;
    }
    return join_in_pairs(to, std::move(lists), sign, relu{}, execution::exact);
  }
};

}  // namespace rlverif::detail
