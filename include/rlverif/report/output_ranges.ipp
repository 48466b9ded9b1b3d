#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/listed.hpp>
#include <rlverif/report/members/regions.hpp>
#include <rlverif/report/output_ranges.hpp>
#include <string>
#include <utility>

namespace rlverif {

RLVERIF_ENGINE std::string to_text(const range_result& result, const variable_names& names) {
  using namespace detail;
  std::string text = fmt::format("Ranges of the outputs, proved over the reals and for every {} execution:\n",
                                 to_string(result.covers));
  for (std::size_t i = 0; const output_range& range : result.outputs) {
    const interval proved = range.proved;
    const int digits =
        proved.finite() && proved.width() > 0 ? std::min(17, 2 + digits_to_tell(proved.lower, proved.upper)) : 9;
    text += fmt::format("  {}: {} to {}", name_of(names.outputs, i++, 'Y'), bound_text(proved.lower, -1, digits),
                        bound_text(proved.upper, 1, digits));
    text += range.attained ? fmt::format(" (attained: {} to {})\n", significant_text(range.attained->lower, digits),
                                         significant_text(range.attained->upper, digits))
                           : " (no input was found that the network's type can hold)\n";
  }
  if (result.stopped_by == stop_reason::none) return text;
  const char* cause = "the rest is rounding, or lost bounds";
  if (result.stopped_by == stop_reason::time) cause = "the time ran out";
  if (result.stopped_by == stop_reason::leaves) cause = "the work was used up; with --timeout it goes on";
  return text + fmt::format("Some are wider than was asked for: {}.\n", cause);
}

RLVERIF_ENGINE std::string to_json(const range_result& result, const variable_names& names) {
  using namespace detail;
  const auto ends = [](interval range) {
    return json{{"lower", json_of(range.lower)}, {"upper", json_of(range.upper)}};
  };
  json outputs = json::array();
  for (const output_range& range : result.outputs) {
    json own{
        {"name", name_of(names.outputs, outputs.size(), 'Y')}, {"proved", ends(range.proved)}, {"attained", nullptr}};
    if (range.attained) {
      own["attained"] = ends(*range.attained);
      own["least_at"] = json_of(range.least_at);
      own["greatest_at"] = json_of(range.greatest_at);
    }
    outputs.push_back(std::move(own));
  }
  json all = members_json<"outputs">(result);
  all["outputs"] = std::move(outputs);
  return dump(all);
}

}  // namespace rlverif
