#pragma once

#include <fmt/format.h>

#include <rlverif/core/wording.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/members/regions.hpp>
#include <string>
#include <string_view>

namespace rlverif::detail {

[[nodiscard]] inline json share_json(const rate_result& rate) {
  if (rate.rests_on == guarantee::sampled) return {{"estimate", rate.estimate}};
  return {{"estimate", rate.estimate}, {"lower", rate.lower}, {"upper", rate.upper}};
}

/// The key `stopped` is `stopped_by` where that is a limit, and otherwise null.
[[nodiscard]] inline json limit_json(stop_reason cause) { return cause < stop_reason::time ? json() : json_of(cause); }

template <>
[[nodiscard]] inline json json_of(const rate_result& value) {
  json all{{"violation", share_json(value)}, {"safe", share_json(detail::complement(value))}};
  all.update(members_json<"estimate", "lower", "upper">(value));
  if (value.rests_on != guarantee::statistical) all.erase("confidence");
  if (value.violating_states.empty()) all.erase("violating_states");
  all["stopped"] = limit_json(value.stopped_by);
  return all;
}

[[nodiscard]] inline std::string share_text(const rate_result& rate) {
  if (rate.rests_on == guarantee::sampled) return "about " + percent(rate.estimate);
  return rate.lower == rate.upper ? percent(rate.lower) : percent_range(rate.lower, rate.upper);
}

/// `goal` is what was not reached.
[[nodiscard]] inline std::string stop_text(stop_reason stopped, std::string_view goal) {
  const char* cause = "";
  if (stopped == stop_reason::time) cause = ": it ran out of time, or was interrupted";
  if (stopped == stop_reason::leaves) cause = ": it reached --max-leaves";
  if (stopped == stop_reason::memory) cause = ": it reached --memory";
  if (stopped == stop_reason::stalled) cause = ": more work hardly narrowed it (with --timeout it goes on)";
  return fmt::format("It stopped before reaching the {} that was asked for{}.\n", goal, cause);
}

[[nodiscard]] inline std::string shortfall_text(const rate_result& rate) {
  if (rate.complete) return "";
  std::string text = rate.stopped_by == stop_reason::rounding
                         ? "On " + percent(rate.tied) +
                               " of the box a comparison is a tie to within rounding, which bounds cannot decide.\n"
                         : stop_text(rate.stopped_by, "width");
  if (rate.rests_on != guarantee::proved) return text;
  return text + "The estimate is " + percent(rate.estimate) +
         " (sampled). `--method sample` gives a statistical interval for any network, and `verify` decides whether "
         "the rate is zero.\n";
}

/// Whatever is not said covers the network as it is executed.
[[nodiscard]] inline std::string_view arithmetic_text(arithmetic covered) noexcept {
  return covered == arithmetic::reals ? ", over the reals alone" : "";
}

[[nodiscard]] inline std::string footing_text(const rate_result& rate) {
  const std::string_view reals = arithmetic_text(rate.covers);
  if (rate.rests_on == guarantee::statistical)
    return fmt::format("statistical, with {:.4g}% confidence{}", 100 * rate.confidence, reals);
  return fmt::format("{}{}", rate.rests_on == guarantee::proved ? "proved" : "sampled, with no guarantee", reals);
}

}  // namespace rlverif::detail
