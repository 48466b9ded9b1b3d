#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/detail/region_text.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/rate_words.hpp>
#include <rlverif/report/regions.hpp>
#include <span>
#include <string>
#include <string_view>

namespace rlverif {

RLVERIF_ENGINE std::string to_json(const rate_result& rate) { return detail::dump(detail::json_of(rate)); }

RLVERIF_ENGINE std::string to_text(const rate_result& rate) {
  constexpr std::size_t most_rows = 20;
  const std::span<const std::size_t> rows = rate.violating_states;
  std::string listed;
  if (!rows.empty()) {
    listed = fmt::format(
        "Violating rows, counted from 0: {}{}.\n", fmt::join(rows.first(std::min(rows.size(), most_rows)), ", "),
        rows.size() > most_rows ? fmt::format(" and {} more, which --json lists", rows.size() - most_rows) : "");
  }
  return fmt::format("Violation rate {}; safe rate {} ({}).\n{}{}", detail::share_text(rate),
                     detail::share_text(detail::complement(rate)), detail::footing_text(rate), listed,
                     detail::shortfall_text(rate));
}

RLVERIF_ENGINE std::string to_json(const preimage_result& result) {
  const detail::json coverage{{"estimate", result.coverage},
                              {"lower", result.coverage_lower},
                              {"rests_on", to_string(result.coverage_rests_on)},
                              {"confidence", result.confidence}};
  const bool finished = result.stopped_by == stop_reason::none;
  // The regions may be millions of numbers, so they do not pass through a JSON tree.
  return fmt::format(
      "{{\n  \"coverage\": {},\n  \"empty\": {},\n  \"complete\": {},\n  \"stopped\": {},\n{}  \"leaves\": "
      "{},\n{}\n}}\n",
      coverage.dump(), result.empty, result.complete, detail::limit_json(result.stopped_by).dump(),
      finished ? "" : fmt::format("  \"stopped_by\": \"{}\",\n", to_string(result.stopped_by)), result.leaves,
      detail::region_members(result.found));
}

RLVERIF_ENGINE std::string to_text(const preimage_result& result) {
  const region_set& found = result.found;
  const std::string_view reals = detail::arithmetic_text(found.covers);
  if (result.empty) return fmt::format("The preimage is empty: no input meets the condition (proved{}).\n", reals);
  std::string claim = fmt::format(
      "{} (proved{})",
      found.claim == region_claim::inner ? "wholly inside the preimage" : "with all of the preimage inside", reals);
  std::string advice = result.complete ? "" : detail::stop_text(result.stopped_by, "coverage");
  if (!result.complete && found.claim == region_claim::inner)
    advice += "`--method sampled` needs no bounds, and so works with more inputs.\n";
  if (!result.complete)
    advice += "`rate --method sample` measures the preimage's size, and `verify` finds a point of it.\n";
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
      advice);
}

}  // namespace rlverif
