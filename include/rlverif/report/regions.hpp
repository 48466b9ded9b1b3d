#pragma once

#include <fmt/format.h>

#include <rlverif/io/detail/region_text.hpp>
#include <rlverif/regions/preimage_result.hpp>
#include <rlverif/regions/rate_result.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/numbers.hpp>
#include <string>

namespace rlverif {

namespace detail {

[[nodiscard]] inline json share_json(const rate_result& rate) {
  if (rate.rests_on == guarantee::sampled) return {{"estimate", rate.estimate}};
  return {{"estimate", rate.estimate}, {"lower", rate.lower}, {"upper", rate.upper}};
}

[[nodiscard]] inline json json_of(const rate_result& rate) {
  json all{{"violation", share_json(rate)},
           {"safe", share_json(detail::complement(rate))},
           {"rests_on", to_string(rate.rests_on)}};
  if (rate.rests_on == guarantee::statistical) all["confidence"] = rate.confidence;
  all.update({{"complete", rate.complete}, {"tied", rate.tied}, {"leaves", rate.leaves}, {"samples", rate.samples}});
  return all;
}

[[nodiscard]] inline std::string share_text(const rate_result& rate) {
  if (rate.rests_on == guarantee::sampled) return "about " + percent(rate.estimate);
  return rate.lower == rate.upper ? percent(rate.lower) : percent_range(rate.lower, rate.upper);
}

[[nodiscard]] inline std::string shortfall_text(const rate_result& rate) {
  if (rate.complete) return "";
  if (rate.tied > 1e-6)
    return "On " + percent(rate.tied) +
           " of the box a comparison is a tie to within rounding, which bounds cannot decide.\n";
  return "It stopped before reaching the width that was asked for.\n";
}

[[nodiscard]] inline std::string footing_text(const rate_result& rate) {
  if (rate.rests_on == guarantee::statistical)
    return fmt::format("statistical, with {:.4g}% confidence", 100 * rate.confidence);
  return rate.rests_on == guarantee::proved ? "proved" : "sampled, with no guarantee";
}

}  // namespace detail

[[nodiscard]] inline std::string to_json(const rate_result& rate) { return detail::dump(detail::json_of(rate)); }

[[nodiscard]] inline std::string to_text(const rate_result& rate) {
  return fmt::format("Violation rate {}; safe rate {} ({}).\n{}", detail::share_text(rate),
                     detail::share_text(detail::complement(rate)), detail::footing_text(rate),
                     detail::shortfall_text(rate));
}

/// `load_regions` reads this too.
[[nodiscard]] inline std::string to_json(const preimage_result& result) {
  const detail::json coverage{{"estimate", result.coverage},
                              {"lower", result.coverage_lower},
                              {"rests_on", to_string(result.coverage_rests_on)},
                              {"confidence", result.confidence}};
  return fmt::format("{{\n  \"coverage\": {},\n  \"empty\": {},\n  \"complete\": {},\n  \"leaves\": {},\n{}\n}}\n",
                     coverage.dump(), result.empty, result.complete, result.leaves,
                     detail::region_members(result.found));
}

[[nodiscard]] inline std::string to_text(const preimage_result& result) {
  if (result.empty) return "The preimage is empty: no input meets the condition (proved).\n";
  const region_set& found = result.found;
  std::string claim = found.claim == region_claim::inner ? "wholly inside the preimage (proved)"
                                                         : "with all of the preimage inside (proved)";
  if (found.claim == region_claim::sampled)
    claim = fmt::format("each at least {:.6g}% inside the preimage (statistical, with {:.4g}% confidence)",
                        100 * found.purity, 100 * found.confidence);
  return fmt::format(
      "{}, {}.\n{} {}, and at least {} ({}).\n{}", detail::counted(found.regions.size(), "region"), claim,
      found.claim == region_claim::outer ? "The preimage fills about" : "The share of it that is covered is about",
      detail::percent(result.coverage), detail::percent(result.coverage_lower, -1),
      result.coverage_rests_on == guarantee::proved
          ? "proved"
          : fmt::format("statistical, with {:.4g}% confidence", 100 * result.confidence),
      result.complete ? "" : "It stopped before reaching the coverage that was asked for.\n");
}

}  // namespace rlverif
