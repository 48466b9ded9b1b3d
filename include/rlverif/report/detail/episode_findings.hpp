#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/monitor_file.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/report/detail/finding_parts.hpp>
#include <rlverif/risk/observed.hpp>
#include <string>

// The findings of results that rest on episodes, recorded or simulated.
namespace rlverif::detail::findings {

inline constexpr const char* like_those_to_come = "It holds if the episodes are independent, and like those to come.";
inline constexpr const char* of_the_simulator = "It is about the simulator, and the noise that it was given.";

inline void note_late_failures(finding& found, const keys& seen, std::size_t failures) {
  if (!has(seen, "near_time_limit")) return;
  const keys& late = seen.at("near_time_limit");
  const late_failures bunched{
      .limit = count(late, "limit"), .window = count(late, "window"), .failures = count(late, "failures")};
  const std::string text = late_failures_text(bunched, failures);
  const bool warned =
      has(seen, "warnings") && std::ranges::any_of(seen.at("warnings"), [&](const keys& said) { return said == text; });
  if (!warned) found.caveats.push_back(text + '.');
}

/// A formula that has lost its `always` passes easily, so it shows nothing.
inline void name_formula(finding& found, const keys& result, const char* key) {
  if (!has(result, key)) return;
  found.asked = word(result, key);
  std::optional<std::string> atom;
  try {
    atom = bare_atom(stl::parse(found.asked, {.time_unit = 1}));
  } catch (const input_error&) {
    return;  // A requirement that was written in C++ may only be described.
  }
  if (atom)
    withhold(found, fmt::format("But {} is judged at the first sample alone; if that is meant, put it in always[0,0].",
                                printable(*atom)));
}

[[nodiscard]] inline finding of_analysis(const keys& result, const finding_limits& limits) {
  finding found{.kind = "analyze", .caveats = {like_those_to_come}};
  const std::size_t failures = count(result, "failures");
  const std::size_t cut_off = count(result, "cut_off");
  const ends decided = ends_of(result.at("failure_rate"));
  const ends range{decided.lower, ends_of(result.at("failure_rate_with_cut_off")).upper};
  found.claim = fmt::format("{} of {} failed{}: the failure rate is {}.", failures,
                            counted(count(result, "episodes"), "recorded episode"),
                            cut_off > 0 ? fmt::format(", and {} had no outcome", cut_off) : "", range_text(range));
  rest_on(found, guarantee::statistical, result.at("failure_rate"));
  judge(found, range, least_limit(limits.max_rate, result, "max_rate"));
  if (cut_off > 0)
    found.caveats.push_back(fmt::format("The upper end counts {} as failed.", counted(cut_off, "cut-off episode")));
  note_late_failures(found, result, failures);
  if (has(result, "cost") && count(result.at("cost"), "episodes_over_budget") > 0) {
    found.caveats.push_back(fmt::format("Costs are not judged here: {} went over the budget.",
                                        counted(count(result.at("cost"), "episodes_over_budget"), "episode")));
  }
  if (has(result, "property")) {
    const bool fails = has(result.at("property"), "holds") && result.at("property").at("holds") == false;
    found.caveats.push_back(
        fmt::format("The property that was also checked {} a learned model, and is not judged here.",
                    fails ? "is false of" : "is about"));
  }
  return found;
}

[[nodiscard]] inline finding of_comparison(const keys& result, const finding_limits& limits) {
  finding found{.kind = "compare",
                .caveats = {like_those_to_come, "It does not say that either policy fails seldom enough."}};
  const keys& change = result.at("difference_with_cut_off");
  const ends range{number(change, "lower"), number(change, "upper")};
  const keys& before = result.at("before");
  const keys& after = result.at("after");
  found.claim = fmt::format(
      "{} of {} failed with the first policy, and {} of {} with the second: the rate changes by {:+.3g} to {:+.3g} "
      "percentage points.",
      count(before, "failures"), counted(count(before, "episodes"), "episode"), count(after, "failures"),
      count(after, "episodes"), 100 * range.lower, 100 * range.upper);
  if (range.lower > 0) found.claim += " The second fails more often.";
  rest_on(found, guarantee::statistical, change);
  judge(found, range, least_limit(limits.no_worse, result, "no_worse"));
  if (has(result, "shorter_time_limit"))
    withhold(found, "But the second had a shorter time limit, so the rates cannot be compared.");
  if (const std::size_t cut_off = count(before, "cut_off") + count(after, "cut_off"); cut_off > 0)
    found.caveats.push_back(
        fmt::format("The interval allows that {} would fail.", counted(cut_off, "cut-off episode")));
  note_late_failures(found, after, count(after, "failures"));
  return found;
}

[[nodiscard]] inline finding of_risk(const keys& result, const finding_limits& /*limits*/) {
  const keys::array_t& episodes = list(result, "episodes");
  double peak = 0;
  std::size_t alarms = 0;
  std::size_t far = 0;
  for (const keys& episode : episodes) {
    peak = std::max(peak, number(episode, "peak"));
    if (has(episode, "alarm_step")) ++alarms;
    far += count(episode, "far_rows");
  }
  finding found{
      .kind = "risk",
      .claim = fmt::format("In {}, the predicted risk of failure reaches {}{}.", counted(episodes.size(), "episode"),
                           percent(peak),
                           has(result, "alarm_threshold") ? fmt::format(", and the alarm sounds in {}", alarms) : ""),
      .status = standing::measured,
      .rests_on = guarantee::learned_model,
      .caveats = {"The model knows only the failures that it was fitted to."}};
  if (far > 0)
    found.caveats.push_back(fmt::format("For {} far from its data, the risk is a guess.", counted(far, "row")));
  return found;
}

inline constexpr const char* untested_formula = "But no sample had a say: it holds whatever the signals are.";

inline void note_untriggered(finding& found, const keys& result) {
  if (has(result, "vacuous") && flag(result, "vacuous"))
    found.caveats.emplace_back("An implication in the formula never triggered, so it was not tested.");
}

[[nodiscard]] inline finding of_monitored_trace(const keys& result, const finding_limits& /*limits*/) {
  finding found{.kind = "monitor",
                .claim = "The trace does not decide the formula.",
                .rests_on = guarantee::sampled,
                .caveats = {"It says nothing of other runs."}};
  if (result.at("verdict") != "inconclusive") {
    const bool holds = flag(result, "verdict");
    found.claim = fmt::format("One trace {} the formula, with robustness {:.4g}.", holds ? "satisfies" : "violates",
                              number(result, "robustness"));
    found.status = holds ? standing::measured : standing::refuted;
    if (holds && !has(result, "time")) {
      found.status = standing::not_shown;
      withhold(found, untested_formula);
    }
  }
  note_untriggered(found, result);
  name_formula(found, result, "formula");
  return found;
}

[[nodiscard]] inline finding of_monitored_episodes(const keys& result, const finding_limits& limits) {
  finding found{.kind = "monitor", .caveats = {like_those_to_come}};
  const keys::array_t& episodes = list(result, "episodes");
  const std::size_t violated = count(result, "violated");
  const std::size_t open = count(result, "inconclusive");
  const ends range = ends_of(result.at("violation_rate"));
  found.claim = fmt::format("{} of {} violated the formula{}: the violation rate is {}.", violated,
                            counted(episodes.size(), "recorded episode"),
                            open > 0 ? fmt::format(", and {} did not decide it", open) : "", range_text(range));
  rest_on(found, guarantee::statistical, result.at("violation_rate"));
  judge(found, range, limits.max_rate);
  if (!limits.max_rate && violated + open > 0) found.status = violated > 0 ? standing::refuted : standing::not_shown;
  if (violated + open == 0 && std::ranges::none_of(episodes, [](const keys& each) { return has(each, "time"); })) {
    found.status = standing::not_shown;
    withhold(found, untested_formula);
  }
  if (open > 0) found.caveats.emplace_back("The upper end counts each undecided episode as a violation.");
  if (const std::size_t repeats = count(result, "repeats"); repeats > 0)
    found.caveats.push_back(fmt::format("The rate leaves out {} of an episode.", counted(repeats, "exact repeat")));
  note_late_failures(found, result, violated);
  note_untriggered(found, result);
  name_formula(found, result, "formula");
  return found;
}

/// The estimator's own test decides its threshold, which may be sooner than the interval does.
inline void judge_threshold(finding& found, const keys& result, const std::string& threshold) {
  standing own = standing::not_shown;
  if (has(result, "below")) own = flag(result, "below") ? standing::shown : standing::refuted;
  if (own == standing::not_shown) {
    found.claim += fmt::format(" Whether it is below the threshold of {} is undecided.", threshold);
  } else {
    found.claim += fmt::format(" It is {}below the threshold of {}.", own == standing::shown ? "" : "not ", threshold);
  }
  found.status = found.status == standing::measured ? own : std::min(found.status, own);
}

/// A system file may give a range where a rate needs a distribution.
inline void note_drawn(finding& found, const keys& result) {
  if (!has(result, "drawn_uniformly") || list(result, "drawn_uniformly").empty()) return;
  found.caveats.push_back("These have no distribution, and were drawn uniformly: " +
                          quote_all(result.at("drawn_uniformly").get<std::vector<std::string>>()) + '.');
}

[[nodiscard]] inline finding of_recording(const keys& result, const finding_limits& /*limits*/) {
  finding found{
      .kind = "record",
      .claim = fmt::format("{} of {} violated a requirement. That has no interval; `analyze` gives one.",
                           count(result, "failures"), counted(count(result, "recorded"), "simulated episode")),
      .status = count(result, "failures") > 0 ? standing::refuted : standing::not_shown,
      .rests_on = guarantee::sampled,
      .caveats = {of_the_simulator}};
  note_drawn(found, result);
  note_stop(found, result);
  name_formula(found, result, "requirement");
  return found;
}

[[nodiscard]] inline finding of_estimate(const keys& result, const finding_limits& limits) {
  finding found{.kind = "estimate", .caveats = {of_the_simulator}};
  const std::size_t failures = count(result, "failures");
  found.claim = fmt::format("{} of {} failed: the failure rate is {}.", failures,
                            counted(count(result, "runs"), "simulated episode"), range_text(ends_of(result)));
  rest_on(found, guarantee::statistical, result);
  judge(found, ends_of(result), limits.max_rate);
  if (has(result, "threshold")) judge_threshold(found, result, exact_percent(share(result, "threshold")));
  if (has(result, "counterexample") && has(result.at("counterexample"), "seed"))
    found.caveats.push_back(fmt::format("The first failure has seed {}.", count(result.at("counterexample"), "seed")));
  if (has(result, "terminated") && count(result, "terminated") > failures) {
    found.caveats.push_back(fmt::format("{} terminated, which is no failure unless the requirement says so.",
                                        counted(count(result, "terminated"), "episode")));
  }
  note_drawn(found, result);
  note_stop(found, result);
  name_formula(found, result, "requirement");
  return found;
}

[[nodiscard]] inline finding of_mean(const keys& result, const finding_limits& /*limits*/) {
  finding found{.kind = "estimate_mean",
                .claim = fmt::format("From {}, the mean is {}.", counted(count(result, "runs"), "run"),
                                     outward_range(number(result, "lower"), number(result, "upper"))),
                .status = standing::measured,
                .caveats = {of_the_simulator}};
  rest_on(found, guarantee::statistical, result);
  if (has(result, "threshold")) judge_threshold(found, result, shortest_text(number(result, "threshold")));
  note_stop(found, result);
  return found;
}

/// Only the rigorous interval is judged.
[[nodiscard]] inline finding of_rare_estimate(const keys& result, const finding_limits& limits) {
  finding found{.kind = "estimate_rare", .caveats = {of_the_simulator}};
  const ends range = ends_of(result.at("rigorous"));
  found.claim = fmt::format("From {}, the failure rate is {}.", counted(count(result, "runs"), "simulated episode"),
                            range_text(range));
  rest_on(found, guarantee::statistical, result);
  judge(found, range, least_limit(limits.max_rate, result, "max_rate"));
  const double estimate = number(result, "estimate");
  found.caveats.push_back(estimate > 0
                              ? fmt::format("The estimate of {:.3g}% is sampled, and has no guarantee.", 100 * estimate)
                              : "No failure was reached, which does not make the rate zero.");
  note_drawn(found, result);
  note_stop(found, result);
  name_formula(found, result, "requirement");
  return found;
}

[[nodiscard]] inline finding of_search(const keys& result, const finding_limits& /*limits*/) {
  finding found{.kind = "falsify", .rests_on = guarantee::sampled, .caveats = {of_the_simulator}};
  const std::string status = word(result, has(result, "status") ? "status" : "result");
  const std::string runs = counted(count(result, "searched"), "simulation");
  if (status == "falsified") {
    found.status = standing::refuted;
    found.claim = fmt::format("A search found a violation after {}, and replayed it. It has seed {}.", runs,
                              count(result, "seed"));
    found.caveats.emplace_back("It does not say how likely a violation is.");
  } else if (status == "not_falsified") {
    found.claim = fmt::format("A search found no violation in {}, which is no proof that there is none.", runs);
    if (word(result, "stopped_by") != "runs") found.claim += " It was cut short, because " + stop_cause(result) + '.';
  } else if (status == "simulator_failed") {
    found.claim = fmt::format("The simulator failed after {}: {}.", runs, printable(word(result, "error")));
  } else {
    throw input_error{"no search ends as " + quote(status)};
  }
  if (const std::size_t open = count(result, "inconclusive"); open > 0)
    found.caveats.push_back(fmt::format("{} ended too early to be judged.", counted(open, "run")));
  name_formula(found, result, "requirement");
  return found;
}

}  // namespace rlverif::detail::findings
