#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <rlverif/markov/checker.hpp>
#include <span>

namespace rlverif {

/// A small Markov chain that holds its matrix in itself, for `value_iteration` without a heap.
template <std::size_t States>
struct fixed_chain {
  std::array<std::array<double, States>, States> rows{};

  /// Whether no entry is negative and each row sums to 1 within 1e-9. A row stands for itself divided by its sum.
  [[nodiscard]] bool valid() const noexcept {
    return std::ranges::all_of(rows, [](const auto& row) {
      return std::ranges::all_of(row, [](double entry) { return entry >= 0; }) &&
             std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) <= 1e-9;
    });
  }
};

template <std::size_t States>
struct fixed_reachability_result {
  static constexpr guarantee rests_on = guarantee::proved;  ///< Of the chain that was given.
  std::array<bracket, States> from_state{};
};

namespace detail {

/// The entries of a row that are not zero, written to `room`.
template <std::size_t States>
[[nodiscard]] std::span<const weighted_state> successors(const fixed_chain<States>& chain, state_id state,
                                                         std::array<weighted_state, States>& room) noexcept {
  std::size_t count = 0;
  for (state_id next = 0; next < States; ++next) {
    if (chain.rows[state][next] > 0) room[count++] = {next, chain.rows[state][next]};
  }
  return std::span{room}.first(count);
}

/// The states outside the target that can reach it, the nearest first, written to `room`.
template <std::size_t States>
[[nodiscard]] std::span<const state_id> by_distance(const fixed_chain<States>& chain, std::array<bool, States> reached,
                                                    std::array<state_id, States>& room) noexcept {
  std::size_t count = 0;
  for (state_id state = 0; state < States; ++state) {
    if (reached[state]) room[count++] = state;
  }
  const std::size_t targets = count;
  for (std::size_t i = 0; i < count; ++i) {
    for (state_id from = 0; from < States; ++from) {
      if (reached[from] || chain.rows[from][room[i]] == 0) continue;
      reached[from] = true;
      room[count++] = from;
    }
  }
  return std::span{room}.subspan(targets, count - targets);
}

}  // namespace detail
}  // namespace rlverif
