#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iterator>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/monitor/options.hpp>
#include <rlverif/monitor/trace.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// One signal, sampled at increasing times of its own.
struct timed_signal {
  std::string name;
  std::vector<double> times{}, values{};
};

namespace detail {

inline void check_signal(const timed_signal& signal, double start) {
  const auto refusal = [&](const std::string& fault) {
    return input_error{"the signal " + quote(signal.name) + fault};
  };
  if (signal.times.empty()) throw refusal(" has no values");
  if (signal.times.size() != signal.values.size()) throw refusal(" needs one value for each of its times");
  if (std::ranges::adjacent_find(signal.times, std::not_fn(std::less{})) != signal.times.end())
    throw refusal(" has times that do not increase");
  if (!(signal.times.front() <= start)) {
    throw refusal(" has no value before time " + shortest_text(signal.times.front()) + ", but the trace begins at " +
                  shortest_text(start) + "; give it a first value, or remove the earlier samples");
  }
}

/// A signal that falls silent may have kept its value, or its sensor may have failed.
inline void check_lasts(const timed_signal& signal, double end) {
  double longest = 0;
  for (std::size_t k = 1; k < signal.times.size(); ++k)
    longest = std::max(longest, signal.times[k] - signal.times[k - 1]);
  if (end - signal.times.back() <= 2 * longest) return;
  throw input_error{"the signal " + quote(signal.name) + " has no value after time " +
                    shortest_text(signal.times.back()) + ", but the trace goes on to " + shortest_text(end) +
                    "; if it holds, repeat it at the end, and otherwise remove the later samples"};
}

}  // namespace detail

/// Signals at different rates, as one trace with a sample wherever any has one. Between its own samples a signal holds
/// its value or, with `linear`, follows a line. All must begin at the same time. After its last it holds, for at most
/// twice its longest gap.
[[nodiscard]] inline trace merge_signals(std::span<const timed_signal> signals,
                                         stl::interpolation between = stl::interpolation::constant) {
  std::vector<std::string> names(signals.size());
  std::ranges::transform(signals, names.begin(), &timed_signal::name);
  std::vector<double> times;
  for (const timed_signal& signal : signals) {
    detail::check_signal(signal, HUGE_VAL);
    std::vector<double> both;
    std::ranges::set_union(times, signal.times, std::back_inserter(both));
    times = std::move(both);
  }
  for (const timed_signal& signal : signals) detail::check_signal(signal, times.front());
  for (const timed_signal& signal : signals) detail::check_lasts(signal, times.back());

  trace merged{std::move(names)};
  std::vector<std::size_t> latest(signals.size());
  std::vector<double> sample(signals.size());
  for (const double now : times) {
    for (std::size_t i = 0; i < signals.size(); ++i) {
      const auto& [name, own, values] = signals[i];
      std::size_t& k = latest[i];
      if (k + 1 < own.size() && own[k + 1] <= now) ++k;
      const bool on_line = between == stl::interpolation::linear && k + 1 < own.size() && own[k] < now;
      sample[i] = on_line ? std::lerp(values[k], values[k + 1], (now - own[k]) / (own[k + 1] - own[k])) : values[k];
    }
    merged.add(now, sample);
  }
  return merged;
}

}  // namespace rlverif
