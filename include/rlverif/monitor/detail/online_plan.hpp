#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/monitor/detail/program.hpp>
#include <rlverif/monitor/detail/sampled_domain.hpp>
#include <span>

namespace rlverif::limits {
inline constexpr std::size_t online_numbers = std::size_t{1} << 28U;  ///< The memory of one online monitor.
}  // namespace rlverif::limits

namespace rlverif::stl {

/// Why an `online_monitor` claims nothing.
enum class online_error : std::uint8_t {
  none,
  bad_period,      ///< It is not a positive number.
  bad_window,      ///< One is reversed or negative, or holds no multiple of the period.
  unbounded,       ///< An operator has no end, other than an outermost always or eventually.
  out_of_memory,   ///< The windows need more than the monitor's capacity, or than `limits::online_numbers`.
  unknown_signal,  ///< The formula reads a signal that was not named.
  bad_sample,      ///< A sample had the wrong number of values, or made an atom NaN.
};

namespace detail {

/// A window in whole periods. An end within a millionth of a period of a sample counts as on it.
[[nodiscard]] constexpr window in_periods(window w, double period) noexcept {
  const auto floor = [](double x) { return x < 0x1p53 ? static_cast<double>(static_cast<std::uint64_t>(x)) : x; };
  const double lower = w.lower / period;
  const double upper = w.upper / period;
  const double near = floor(lower + 1e-6);
  return {lower - near <= 1e-6 ? near : near + 1, floor(upper + 1e-6)};
}

/// What an online monitor must keep. It evaluates the `body`, and folds its values over the samples in `over`.
struct online_plan {
  online_error error = online_error::none;
  std::size_t body = 0;  ///< How many of the steps.
  bool least = true;     ///< The fold is a minimum, and otherwise a maximum.
  window over{0, 0};
  std::size_t behind = 0;  ///< The body at one sample reads this many before it,
  std::size_t ahead = 0;   ///< and this many after.
  std::size_t atoms = 0;
  std::size_t lag = 0;      ///< How many earlier values of a signal an atom needs.
  std::size_t samples = 0;  ///< Twice what one value needs, so that each evaluation settles half of them.
  std::size_t numbers = 0;
};

/// How many samples each step reads on one side, at the most.
[[nodiscard]] constexpr double extent(std::span<const step> steps, std::size_t root, double period,
                                      bool past) noexcept {
  double most = 0;
  // A chain of operators deepens to the left, so only the other arguments recurse.
  double own = 0;
  while (steps[root].code > op::falsity) {
    const step& node = steps[root];
    if (has_window(node.code) && looks_back(node.code) == past) own += in_periods(node.within, period).upper;
    if (counts_samples(node.code) && (node.code >= op::previous) == past) own += 1;
    most = std::max(most, own);
    --root;
    if (node.code < op::until) continue;
    most = std::max(most, own + extent(steps, root, period, past));
    root -= steps[root].size;
  }
  const neighbours read = neighbours_of(steps, root);
  return std::max(most, own + static_cast<double>(past ? read.behind : read.ahead));
}

[[nodiscard]] constexpr online_plan plan_online(std::span<const step> steps, double period) noexcept {
  if (!is_valid({period, period}) || period == 0) return {.error = online_error::bad_period};
  online_plan plan{.body = steps.size()};
  for (std::size_t position = 0; position < steps.size(); ++position) {
    const step& node = steps[position];
    if (!is_valid(node.within) || !is_valid(in_periods(node.within, period)))
      return {.error = online_error::bad_window};
    if (!is_atom(node.code)) continue;
    ++plan.atoms;
    plan.lag = std::max(plan.lag, neighbours_of(steps, position).lag());
  }
  if (const step& root = steps.back(); root.code == op::always || root.code == op::eventually) {
    --plan.body;
    plan.least = root.code == op::always;
    plan.over = in_periods(root.within, period);
  }
  const double behind = extent(steps, plan.body - 1, period, true);
  const double ahead = extent(steps, plan.body - 1, period, false);
  if (behind + ahead == forever) return {.error = online_error::unbounded};
  // For each sample: its time, each atom, and the evaluator's two lanes.
  const std::size_t each = 1 + plan.atoms + sampled_domain::scratch + 2 * stack_height(steps);
  if (2 * (behind + ahead + 1) * static_cast<double>(each) > limits::online_numbers)
    return {.error = online_error::out_of_memory};
  plan.behind = static_cast<std::size_t>(behind);
  plan.ahead = static_cast<std::size_t>(ahead);
  plan.samples = 2 * (plan.behind + plan.ahead + 1);
  plan.numbers = plan.samples * each + (plan.lag > 0 ? (plan.lag + 1) * steps.size() : 0);
  return plan;
}

}  // namespace detail
}  // namespace rlverif::stl
