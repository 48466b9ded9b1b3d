#pragma once

#include <array>
#include <optional>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/monitor/options.hpp>
#include <rlverif/monitor/specification.hpp>
#include <rlverif/monitor/trace.hpp>
#include <string>
#include <vector>

// A formula on a whole trace, at its first sample. Each function throws `input_error` for an empty trace, an unknown
// signal, a reversed window or an atom that is NaN. They keep no state, so threads may share formulas and traces.
namespace rlverif::stl {

struct monitor_result {
  static constexpr guarantee rests_on = guarantee::sampled;  ///< It is about this trace, and no other run.

  double robustness = 0;  ///< Of the chosen kind, with windows cut at the ends of the trace.
  /// The Boolean meaning, which is exact where the robustness is 0. Empty if it depends on what the trace does not
  /// show.
  std::optional<bool> verdict{};
  std::optional<double> time{};  ///< Of the sample that settled the verdict; empty if no atom did.
  std::string atom{};            ///< The atom that settled it at that sample.
  bool capped = false;           ///< A time robustness was cut short by an end of the trace.
  /// The left side of each implication that never triggered: at no time at which the formula asks was it true.
  std::vector<std::string> untriggered{};
  bool cut_short = false;  ///< The run ended, and would be satisfied only by a window that its end cuts.

  /// Whether an implication never triggered, so that the trace did not test it.
  [[nodiscard]] bool vacuous() const noexcept { return !untriggered.empty(); }
  [[nodiscard]] bool satisfied() const noexcept { return verdict == true; }
  [[nodiscard]] bool violated() const noexcept { return verdict == false; }
};

/// AvSTL's pair. Both parts can be non-zero, so a negative part is no counterexample.
struct averaged_result {
  static constexpr guarantee rests_on = guarantee::sampled;

  double positive = 0;  ///< At least 0.
  double negative = 0;  ///< At most 0.
};

namespace detail {

[[nodiscard]] monitor_result judge(const formula_ref& requirement, const trace& run, const options& chosen);

[[nodiscard]] double robustness_of(const formula_ref& requirement, const trace& run, const options& chosen);

[[nodiscard]] std::vector<double> series_of(const formula_ref& requirement, const trace& run, const options& chosen);

[[nodiscard]] averaged_result averaged_of(const formula_ref& requirement, const trace& run, const options& chosen);

/// The least and the most robustness that any continuation of the trace can have.
[[nodiscard]] std::array<double, 2> robustness_range(const formula_ref& requirement, const trace& prefix,
                                                     const options& chosen);

/// Throws if the formula or the options do not fit the trace, without evaluating it.
void check_fit(const formula_ref& requirement, const trace& run, const options& chosen);

}  // namespace detail

/// The robustness alone. Windows are cut at the ends of the trace; over an empty one always is infinite, and eventually
/// is minus infinity. So a positive value on a trace that ends early shows nothing: `monitor` gives the verdict.
template <specification F>
[[nodiscard]] double robustness(const F& requirement, const trace& run, const options& chosen = {}) {
  return detail::robustness_of({requirement, requirement.steps()}, run, chosen);
}

/// The same at the time of each sample.
template <specification F>
[[nodiscard]] std::vector<double> robustness_series(const F& requirement, const trace& run,
                                                    const options& chosen = {}) {
  return detail::series_of({requirement, requirement.steps()}, run, chosen);
}

/// The robustness, the three-valued verdict, and what decided it.
template <specification F>
[[nodiscard]] monitor_result monitor(const F& requirement, const trace& run, const options& chosen = {}) {
  return detail::judge({requirement, requirement.steps()}, run, chosen);
}

/// AvSTL (Akazaki and Hasuo, 2015): only the operators that are written as averaged are averaged. `kind` plays no part.
template <specification F>
[[nodiscard]] averaged_result averaged_robustness(const F& requirement, const trace& run, const options& chosen = {}) {
  return detail::averaged_of({requirement, requirement.steps()}, run, chosen);
}

}  // namespace rlverif::stl

#ifndef RLVERIF_COMPILED
#include <rlverif/monitor/robustness.ipp>
#endif
