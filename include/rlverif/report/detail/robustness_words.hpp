#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/core/wording.hpp>
#include <rlverif/report/detail/listed.hpp>
#include <rlverif/report/states_subject.hpp>
#include <rlverif/verify/robustness_result.hpp>
#include <string>
#include <vector>

// What the text and the page of `robustness` both say.
namespace rlverif::detail {

/// What follows a radius, with a space before it.
[[nodiscard]] inline std::string radius_unit(const robustness_result& result) {
  if (result.scaled) return " times its own radius";
  return result.in_deviations ? " deviations" : "";
}

/// Like "each action stays within 0.1 when every input is off by at most 0.05 deviations".
[[nodiscard]] inline std::string robustness_claim(const robustness_result& result) {
  std::string kept = "the choice stays the same";
  if (!result.tolerance.empty()) {
    const auto [least, most] = std::ranges::minmax(result.tolerance);
    kept = "each action stays within " + (least == most ? shortest_text(most) : "its tolerance");
  }
  const bool as_given = result.scaled && result.radius == 1;
  const std::string error = as_given ? "its own radius" : shortest_text(result.radius) + radius_unit(result);
  return fmt::format("{} when every input is off by at most {}", kept, error);
}

[[nodiscard]] inline double share_of(const robustness_result& result, std::size_t count) noexcept {
  return static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(result.states.size(), 1));
}

[[nodiscard]] inline std::size_t open_states(const robustness_result& result) noexcept {
  return result.count(verdict::unknown) + result.count(verdict::timeout);
}

[[nodiscard]] inline std::vector<double> sorted_certified_radii(const robustness_result& result) {
  std::vector<double> radii(result.states.size());
  std::ranges::transform(result.states, radii.begin(), &state_robustness::certified_radius);
  std::ranges::sort(radii);
  return radii;
}

[[nodiscard]] inline action_change worst_change(const robustness_result& result) noexcept {
  action_change worst{0, 0};
  for (const action_change& own : result.changes)
    worst = {std::max(worst.found, own.found), std::max(worst.bound, own.bound)};
  return worst;
}

/// The states that the least error was found to change, from the weakest on.
[[nodiscard]] inline std::vector<std::size_t> weakest_states(const robustness_result& result, std::size_t most) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < result.states.size(); ++i) {
    if (result.states[i].refuted_radius) order.push_back(i);
  }
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair{result.states[i].refuted_radius.value_or(0), i}; });
  order.resize(std::min(order.size(), most));
  return order;
}

/// Empty if nothing was left.
[[nodiscard]] inline std::string robustness_shortfall(const robustness_result& result) {
  if (result.stopped_by == stop_reason::none) return {};
  if (result.stopped_by == stop_reason::time)
    return "The time ran out, so more time may decide more states and certify greater radii.";
  if (result.stopped_by == stop_reason::leaves)
    return "The open states used up their share of the work; with --timeout it goes on.";
  return "At the open states the margin is within the rounding error, or the bounds were lost.";
}

}  // namespace rlverif::detail
