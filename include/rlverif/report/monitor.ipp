#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/csv/quoting.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/members/monitor.hpp>
#include <rlverif/report/monitor.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {
namespace detail {

[[nodiscard]] inline json truth_json(std::optional<bool> truth) { return truth ? json(*truth) : json("inconclusive"); }

template <>
[[nodiscard]] inline json json_of(const stl::monitor_result& value) {
  json answer = members_json<"rests_on">(value);
  answer["verdict"] = truth_json(value.verdict);
  if (!value.time) answer["atom"] = nullptr;
  answer["vacuous"] = value.vacuous();
  return answer;
}

inline void describe_monitoring(json& answer, const monitor_subject& subject) {
  answer["formula"] = subject.formula;
  answer["robustness_kind"] = stl::robustness_words.at(static_cast<std::size_t>(subject.options.kind));
  answer["interpolation"] = stl::interpolation_words.at(static_cast<std::size_t>(subject.options.interpolation));
  answer["run_ended"] = subject.options.complete;
  answer["time_column"] = subject.time_column.empty() ? json() : json(subject.time_column);
  answer["rests_on"] = to_string(stl::monitor_result::rests_on);
}

[[nodiscard]] inline std::string monitoring_heading(const monitor_subject& subject) {
  constexpr std::array between{"only the samples count", "values hold between samples",
                               "values are linear between samples"};
  const char* units = subject.clock_times ? "are in seconds, times count from the first " : "are in the units of ";
  return fmt::format("Formula: {}\nWindows {}, and {}.\n\n", printable(subject.formula),
                     subject.time_column.empty() ? "count rows" : units + quote(subject.time_column),
                     between.at(static_cast<std::size_t>(subject.options.interpolation)));
}

[[nodiscard]] inline std::string deciding_text(const stl::monitor_result& result) {
  return result.time ? fmt::format("decided at time {} by {}", *result.time, printable(result.atom))
                     : "whatever the signals are";
}

[[nodiscard]] inline std::string_view inconclusive_hint(const monitor_subject& subject) {
  return subject.options.complete
             ? "The verdict depends on times that were not recorded: a run was cut off, or a window falls between "
               "samples.\n"
             : "The verdict depends on times that were not recorded. If a run really ends there, pass --complete.\n";
}

inline constexpr std::string_view cut_short_hint =
    "The formula waits for something to hold throughout a window, and a run ended before it had held for that long.\n";

[[nodiscard]] inline std::string untriggered_text(const std::vector<std::string>& premises) {
  std::string text;
  for (const std::string& premise : premises)
    text +=
        fmt::format("An implication never triggered, so it was not tested: {} was never true.\n", printable(premise));
  return text;
}

[[nodiscard]] inline json trace_json(const stl::monitor_result& result, const monitor_subject& subject,
                                     const std::optional<stl::averaged_result>& averaged) {
  json answer = json_of(result);
  if (averaged) answer["averaged"] = members_json<"rests_on">(*averaged);
  describe_monitoring(answer, subject);
  return answer;
}

}  // namespace detail

RLVERIF_ENGINE std::string to_json(const stl::monitor_result& result, const monitor_subject& subject,
                                   const std::optional<stl::averaged_result>& averaged) {
  return detail::dump(detail::trace_json(result, subject, averaged));
}

RLVERIF_ENGINE std::string to_text(const stl::monitor_result& result, const monitor_subject& subject,
                                   const std::optional<stl::averaged_result>& averaged) {
  std::string text = detail::monitoring_heading(subject);
  if (result.verdict) {
    text += fmt::format("{} on this trace, {} (sampled: it says nothing of other runs).\n",
                        *result.verdict ? "Satisfied" : "Violated", detail::deciding_text(result));
  } else {
    text.append("Inconclusive on this trace (sampled). ")
        .append(result.cut_short ? detail::cut_short_hint : detail::inconclusive_hint(subject));
  }
  text += fmt::format("Robustness ({}){}: {:.6g}{}\n",
                      stl::robustness_words.at(static_cast<std::size_t>(subject.options.kind)),
                      result.verdict ? "" : " of the recorded part", result.robustness,
                      result.capped ? ", cut short by an end of the trace" : "");
  if (averaged) text += fmt::format("Averaged robustness: {:.6g} and {:.6g}\n", averaged->positive, averaged->negative);
  return text + detail::untriggered_text(result.untriggered);
}

RLVERIF_ENGINE std::string to_json(const stl::episodes_result& result, std::span<const episode> episodes,
                                   const monitor_subject& subject) {
  detail::json each = detail::json::array();
  double least = stl::detail::forever;
  for (std::size_t i = 0; i < result.episodes.size(); ++i) {
    each.push_back(detail::json_of(result.episodes[i]));
    each.back()["name"] = episodes[i].name;
    if (i < result.series.size()) each.back()["series"] = detail::members_json<"rests_on">(result.series[i]);
    least = std::min(least, result.episodes[i].robustness);
  }
  const bool open = result.violated == 0 && (result.inconclusive > 0 || result.satisfied == 0);
  detail::json answer{{"robustness", detail::json_of(least)},
                      {"verdict", detail::truth_json(open ? std::nullopt : std::optional{result.violated == 0})}};
  answer.update(detail::members_json<"episodes", "series", "rests_on">(result));
  detail::describe_monitoring(answer, subject);
  answer["vacuous"] = !result.untriggered.empty();
  answer["episodes"] = std::move(each);
  return detail::dump(answer);
}

RLVERIF_ENGINE std::string to_text(const stl::episodes_result& result, std::span<const episode> episodes,
                                   const monitor_subject& subject) {
  const proportion& rate = result.violation_rate;
  std::string text = detail::monitoring_heading(subject);
  text += fmt::format("{}: {} satisfied, {} violated, {} inconclusive.\n",
                      detail::counted(result.episodes.size(), "episode"), result.satisfied, result.violated,
                      result.inconclusive);
  text +=
      fmt::format("Violation rate {}, {} (statistical, {:.12g}% confidence, if episodes are independent).\n",
                  detail::percent(rate.estimate), detail::percent_range(rate.lower, rate.upper), 100 * rate.confidence);
  if (result.near_time_limit) text += detail::late_failures_text(*result.near_time_limit, result.violated) + ".\n";
  if (result.repeats > 0) {
    text += fmt::format(
        "The rate leaves out {} of an earlier episode. If those are independent draws, pass --keep-repeats.\n",
        detail::counted(result.repeats, "exact repeat"));
  }
  if (result.inconclusive > 0) text += "The upper end counts each inconclusive episode as a violation.\n";
  if (result.lost_final_states > 0) {
    text += fmt::format(
        "Nothing shows that the state after the last step is in the log for {}. If each row holds the state after its "
        "step, pass --final-state logged.\n",
        detail::counted(result.lost_final_states, "episode"));
  }
  const auto cut_short =
      static_cast<std::size_t>(std::ranges::count_if(result.episodes, &stl::monitor_result::cut_short));
  if (cut_short > 0) text += detail::cut_short_hint;
  if (result.inconclusive > cut_short + (subject.options.complete ? result.lost_final_states : 0))
    text += detail::inconclusive_hint(subject);
  text += detail::untriggered_text(result.untriggered);
  std::vector<std::pair<double, std::size_t>> worst;
  for (std::size_t i = 0; i < result.episodes.size(); ++i) {
    if (result.episodes[i].verdict == false) worst.emplace_back(result.episodes[i].robustness, i);
  }
  std::ranges::sort(worst);
  if (worst.size() > 10) worst.resize(10);
  if (!worst.empty()) text += "\n  robustness  episode\n";
  for (const auto& [robustness, i] : worst)
    text += fmt::format("  {:>10.4g}  {}, {}\n", robustness, detail::printable(episodes[i].name),
                        detail::deciding_text(result.episodes[i]));
  return text;
}

RLVERIF_ENGINE std::string to_json(const monitored_file& found) {
  if (!found.of_trace) return to_json(found.of_episodes, found.episodes, found.subject);
  detail::json answer = detail::trace_json(*found.of_trace, found.subject, found.averaged);
  if (found.series) answer["series"] = detail::members_json<"rests_on">(*found.series);
  return detail::dump(answer);
}

RLVERIF_ENGINE std::string to_csv(const monitored_file& found) {
  std::string text = found.of_trace ? "time,robustness\n" : "episode,time,robustness\n";
  const auto add = [&](const std::string& before, const stl::timed_robustness& series) {
    for (std::size_t i = 0; i < series.time.size(); ++i)
      fmt::format_to(std::back_inserter(text), "{}{},{}\n", before, series.time[i], series.robustness[i]);
  };
  if (found.series) add("", *found.series);
  for (std::size_t i = 0; i < found.of_episodes.series.size(); ++i)
    add(detail::csv_text(found.episodes[i].name) + ',', found.of_episodes.series[i]);
  return text;
}

RLVERIF_ENGINE std::string to_text(const monitored_file& found) {
  return found.of_trace ? to_text(*found.of_trace, found.subject, found.averaged)
                        : to_text(found.of_episodes, found.episodes, found.subject);
}

}  // namespace rlverif
