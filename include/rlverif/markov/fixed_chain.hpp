#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <ranges>
#include <rlverif/markov/checker.hpp>
#include <rlverif/markov/detail/bracket_step.hpp>
#include <span>
#include <type_traits>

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

/// The entries of each row that are not zero. It keeps their places alone, to spare the stack.
template <std::size_t States>
class fixed_successors {
 public:
  explicit fixed_successors(const fixed_chain<States>& chain) noexcept : chain_{&chain} {
    for (std::size_t from = 0; from < States; ++from) {
      for (std::size_t to = 0; to < States; ++to) {
        if (chain.rows[from][to] > 0) places_[from][counts_[from]++] = static_cast<index>(to);
      }
    }
  }

  [[nodiscard]] auto operator()(state_id from) const noexcept {
    const auto entry = [row = chain_->rows[from].data()](index to) { return weighted_state{to, row[to]}; };
    return std::views::transform(std::span{places_[from]}.first(counts_[from]), entry);
  }

 private:
  using index = std::conditional_t<(States < 256), std::uint8_t, std::uint16_t>;
  const fixed_chain<States>* chain_;
  std::array<std::array<index, States>, States> places_{};
  std::array<index, States> counts_{};
};

/// A state's bracket from those of its other successors, with its self-loop solved. A sweep is one long chain of such
/// steps, each waiting for the last, so the divisions are done beforehand. Rounding is as in `weighted_mean`.
template <std::size_t States>
class fixed_step {
 public:
  explicit fixed_step(const fixed_chain<States>& chain) noexcept : successors_{chain} {
    for (state_id from = 0; from < States; ++from) {
      double total = 0;
      for (const auto [to, probability] : successors_(from)) total += to == from ? 0 : probability;
      const double slack = (static_cast<double>(successors_(from).size()) + 8) * limits::epsilon();
      if (total >= 1e-280) scales_[from] = {(1 - slack) / (total + underflow), (1 + slack) / (total - underflow)};
    }
  }

  [[nodiscard]] bracket operator()(state_id from, std::span<const bracket> values) const noexcept {
    if (scales_[from].lower == 0) return weighted_mean(successors_(from), values, from);
    bracket sum{-underflow, underflow};
    for (const auto [to, probability] : successors_(from)) {
      if (to != from) sum = {sum.lower + probability * values[to].lower, sum.upper + probability * values[to].upper};
    }
    return {sum.lower * scales_[from].lower, sum.upper * scales_[from].upper};
  }

 private:
  using limits = std::numeric_limits<double>;
  static constexpr double underflow = 2 * (States + 8) * limits::min();
  fixed_successors<States> successors_;
  std::array<bracket, States> scales_{};
};

/// The states that can reach those `reached` without entering the `avoided`, the nearest first, written to `room`.
template <std::size_t States>
[[nodiscard]] std::span<const state_id> by_distance(const fixed_chain<States>& chain, std::array<bool, States> reached,
                                                    const std::array<bool, States>& avoided,
                                                    std::array<state_id, States>& room) noexcept {
  std::size_t count = 0;
  for (state_id state = 0; state < States; ++state) {
    if (reached[state]) room[count++] = state;
  }
  const std::size_t targets = count;
  for (std::size_t i = 0; i < count; ++i) {
    for (state_id from = 0; from < States; ++from) {
      if (reached[from] || avoided[from] || chain.rows[from][room[i]] == 0) continue;
      reached[from] = true;
      room[count++] = from;
    }
  }
  return std::span{room}.subspan(targets, count - targets);
}

}  // namespace detail
}  // namespace rlverif
