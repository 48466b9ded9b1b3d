#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/monitor/detail/offline.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <vector>

namespace rlverif::stl::detail {

RLVERIF_ENGINE monitor_result judge(const formula_ref& requirement, const trace& run, const options& chosen) {
  const offline bound{requirement, run, chosen};
  monitor_result result{.robustness = bound.robustness()};
  if (bound.measures_time()) {
    const double endless = bound.robustness(reading::endless_duration);
    result.capped =
        endless != result.robustness && !(std::abs(endless - result.robustness) <= 1e-9 * std::abs(result.robustness));
  }
  const bool open_end = !chosen.complete || run.lacks_final_state();
  const auto by_cut_windows = [&] {
    const double cut = bound.evaluate({.open_gaps = true}, reading::evidence)[0];
    result.cut_short = cut > 0;
    return cut;
  };
  std::vector<std::size_t> premises;
  double code = bound.evaluate({.open_end = open_end, .open_gaps = true, .open_waits = true}, reading::evidence,
                               {.untriggered = &premises})[0];
  result.untriggered.reserve(premises.size());
  for (const std::size_t premise : premises) result.untriggered.push_back(print(bound.steps(), premise));
  if (code == 0 && !open_end) code = std::min(0.0, by_cut_windows());
  if (code == 0) return result;
  if (chosen.interpolation == interpolation::linear) {
    // A crossing within the time tolerance of a window's end counts as on it. The margin tells if that changed the
    // answer.
    const double margin =
        chosen.kind == robustness_kind::space ? result.robustness : bound.evaluate({}, reading::margin)[0];
    if (code > 0 ? margin < 0 : margin > 0) return result;
  }
  result.verdict = code > 0;
  if (std::isinf(code)) return result;
  const evidence codes{bound.steps().size()};
  result.time = run.times()[static_cast<std::size_t>(codes.sample(code))];
  result.atom = print(bound.steps(), codes.atom(code));
  return result;
}

RLVERIF_ENGINE double robustness_of(const formula_ref& requirement, const trace& run, const options& chosen) {
  return offline{requirement, run, chosen}.robustness();
}

RLVERIF_ENGINE std::vector<double> series_of(const formula_ref& requirement, const trace& run, const options& chosen) {
  std::vector<double> series;
  series.reserve(run.size());
  static_cast<void>(offline{requirement, run, chosen}.robustness(reading::duration, &series));
  return series;
}

RLVERIF_ENGINE averaged_result averaged_of(const formula_ref& requirement, const trace& run, const options& chosen) {
  const auto [positive, negative] =
      offline{requirement, run, chosen}.evaluate({.lanes = 2, .averages = averaging::marked}, reading::signed_parts);
  return {positive > 0 ? positive : 0, negative < 0 ? negative : 0};
}

RLVERIF_ENGINE std::array<double, 2> robustness_range(const formula_ref& requirement, const trace& prefix,
                                                      const options& chosen) {
  return offline{requirement, prefix, chosen}.evaluate({.lanes = 2, .unseen = {-forever, forever}, .open_end = true},
                                                       reading::margin);
}

RLVERIF_ENGINE void check_fit(const formula_ref& requirement, const trace& run, const options& chosen) {
  static_cast<void>(offline{requirement, run, chosen});
}

}  // namespace rlverif::stl::detail
