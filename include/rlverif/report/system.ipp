#pragma once

#include <fmt/format.h>

#include <rlverif/core/detail/engine.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/system_figures.hpp>
#include <rlverif/report/falsify.hpp>
#include <rlverif/report/reach.hpp>
#include <rlverif/report/smc.hpp>
#include <rlverif/report/ssmt.hpp>
#include <rlverif/report/system.hpp>
#include <string>
#include <utility>

namespace rlverif {
namespace detail {

[[nodiscard]] inline std::string system_text(const page_verdict& said, const described_system& system,
                                             const system_run* run, std::string_view title) {
  std::string text =
      fmt::format("{} ({})\n{}\n", said.sentence, guarantee_tag(said.rests_on, said.confidence), said.basis);
  for (const named_requirement& each : system.requirements)
    text += fmt::format("  {}{}\n", each.name == each.text ? "" : printable(each.name) + ": ", printable(each.text));
  if (run == nullptr) return text;
  text.append(title).append(":\n");
  for (const std::vector<std::string>& row : run_words(*run, system))
    text += fmt::format("  {} = {}\n", row[0], row[1]);
  return text;
}

[[nodiscard]] inline json run_json(const system_run& run, const described_system& system) {
  json start = json::object();
  json noise = json::object();
  for (std::size_t i = 0; i < system.variables.size(); ++i) start[system.variables[i].name] = run.start[i];
  for (std::size_t i = 0; i < system.noises.size(); ++i) noise[system.noises[i].name] = run.noise[i];
  return {{"start", std::move(start)},
          {"noise", std::move(noise)},
          {"violated", run.violated},
          {"time", json_of(run.time)}};
}

/// Adds what all results say of their system.
[[nodiscard]] inline std::string system_json(json all, const described_system& system, const integration& how = {}) {
  all.erase("version");
  all["system"] = system.name;
  all["requirements"] = json::object();
  std::string joined;
  for (const named_requirement& each : system.requirements) {
    all["requirements"][each.name] = each.text;
    joined +=
        system.requirements.size() == 1 ? each.text : fmt::format("{}({})", joined.empty() ? "" : " and ", each.text);
  }
  all["requirement"] = joined.empty() ? json() : json(joined);
  all["period"] = counts_steps(system) ? json() : json(system.step_time());
  if (how.substeps > 0) all["substeps"] = how.substeps;
  return dump_with_version(std::move(all));
}

[[nodiscard]] inline std::string system_page(const char* title, const page_verdict& said, system_figures figures,
                                             const provenance& made) {
  const described_system& system = *figures.system;
  html_page page{fmt::format("{}: {}", title, system.name), said};
  page.warnings(system.warnings);
  html_table required{.columns = {{"Requirement"}, {"Formula"}}};
  for (const named_requirement& each : system.requirements)
    required.rows.push_back({each.name == each.text ? "" : each.name, each.text});
  if (!required.rows.empty()) page.table(required);
  if (figures.special != nullptr) {
    page.section("The " + figures.special_name);
    page.table({.columns = {{"Start or noise"}, {"Value"}}, .rows = run_words(*figures.special, system)});
  }
  figures.runs = sample_runs(system, made.seed);
  figures.add_to(page);
  return page.finish(made);
}

[[nodiscard]] inline const system_run* run_in(const std::optional<system_run>& run) { return run ? &*run : nullptr; }

}  // namespace detail

RLVERIF_ENGINE std::string to_text(const system_proof& result, const described_system& system) {
  using namespace detail;
  const reach::result& found = result.found;
  std::string text =
      system_text(verdict_of(result, system), system, run_in(result.counterexample), "The run's start and noise");
  if (!decided(found.answer)) text.erase(text.find(" (proved)\n"), std::string_view{" (proved)"}.size());
  if (result.counterexample || found.sets.empty()) return text;
  text += fmt::format("In every run, at {}:\n", step_text(system, found.sets.size() - 1));
  for (const system_quantity& each : system.variables) {
    const auto axis = std::ranges::find(found.names, each.name);
    if (axis == found.names.end()) continue;
    const interval side = found.sets.back()[static_cast<std::size_t>(axis - found.names.begin())];
    text += fmt::format("  {} is {}\n", printable(each.name),
                        side.width() > 0 ? "from " + outward_range(side.lower, side.upper) : shortest_text(side.lower));
  }
  return text;
}

RLVERIF_ENGINE std::string to_text(const system_search& result, const described_system& system) {
  return detail::system_text(detail::verdict_of(result, system), system, &result.run,
                             result.found.falsified() ? "The run's start and noise" : "The least robust run");
}

RLVERIF_ENGINE std::string to_text(const system_estimate& result, const described_system& system) {
  std::string text = detail::system_text(detail::verdict_of(result, system), system,
                                         detail::run_in(result.counterexample), "The first run that did");
  const auto* worst = std::get_if<ssmt::result>(&result.found);
  if (worst == nullptr || worst->choice.empty()) return text;
  text += "The adversary's best first choices:\n";
  for (const ssmt::chosen_value& each : worst->choice)
    text += fmt::format("  {} = {}\n", detail::printable(each.name), each.value);
  return text;
}

RLVERIF_ENGINE std::string to_text(const system_recording& result, const described_system& system) {
  return detail::system_text(detail::verdict_of(result, system), system, nullptr, {});
}

RLVERIF_ENGINE std::string to_json(const system_proof& result, const described_system& system) {
  detail::json all = detail::json::parse(to_json(result.found));
  if (result.counterexample) {
    detail::json run = detail::run_json(*result.counterexample, system);
    run["states"] = std::move(all["counterexample"]["states"]);
    all["counterexample"] = std::move(run);
  }
  if (system.covers) all["arithmetic"] = to_string(*system.covers);
  return detail::system_json(std::move(all), system);
}

RLVERIF_ENGINE std::string to_json(const system_search& result, const described_system& system) {
  detail::json all = detail::json::parse(to_json(result.found));
  all["status"] = std::exchange(all["result"], to_string(result.found.answer()));
  all.erase("input");
  all[result.found.falsified() ? "counterexample" : "least_robust"] = detail::run_json(result.run, system);
  return detail::system_json(std::move(all), system, result.integrated);
}

RLVERIF_ENGINE std::string to_json(const system_estimate& result, const described_system& system) {
  detail::json all = detail::json::parse(std::visit([](const auto& found) { return to_json(found); }, result.found));
  if (const auto* rare = std::get_if<smc::rare_result>(&result.found)) {
    all["lower"] = rare->rigorous.lower;
    all["upper"] = rare->rigorous.upper;
  }
  const auto* worst = std::get_if<ssmt::result>(&result.found);
  if (worst != nullptr) all["estimate"] = worst->lower / 2 + worst->upper / 2;
  if (worst != nullptr && system.covers) all["arithmetic"] = to_string(*system.covers);
  all[worst != nullptr ? "chosen_by_adversary" : "drawn_uniformly"] = detail::choices_of(system);
  if (result.counterexample) all["counterexample"] = detail::run_json(*result.counterexample, system);
  return detail::system_json(std::move(all), system, result.integrated);
}

RLVERIF_ENGINE std::string to_json(const system_recording& result, const described_system& system) {
  detail::json all{{"recorded", result.episodes.episodes().size()},
                   {"rows", result.episodes.size()},
                   {"failures", result.failures},
                   {"features", result.episodes.feature_names()},
                   {"actions", system.controls},
                   {"complete", result.complete},
                   {"drawn_uniformly", detail::choices_of(system)},
                   {"rests_on", to_string(guarantee::sampled)}};
  if (!result.complete) all["stopped_by"] = to_string(stop_reason::time);
  return detail::system_json(std::move(all), system, result.integrated);
}

RLVERIF_ENGINE std::string to_html(const system_proof& result, const described_system& system, const provenance& made) {
  return detail::system_page("Reachability", detail::verdict_of(result, system),
                             {&system, {}, &result.found, detail::run_in(result.counterexample), "counterexample"},
                             made);
}

RLVERIF_ENGINE std::string to_html(const system_search& result, const described_system& system,
                                   const provenance& made) {
  return detail::system_page(
      "Falsification", detail::verdict_of(result, system),
      {&system, {}, nullptr, &result.run, result.found.falsified() ? "counterexample" : "least robust run"}, made);
}

RLVERIF_ENGINE std::string to_html(const system_estimate& result, const described_system& system,
                                   const provenance& made) {
  return detail::system_page("Probability of a violation", detail::verdict_of(result, system),
                             {&system, {}, nullptr, detail::run_in(result.counterexample), "first violating run"},
                             made);
}

RLVERIF_ENGINE std::string to_html(const system_recording& result, const described_system& system,
                                   const provenance& made) {
  return detail::system_page("Recorded episodes", detail::verdict_of(result, system), {&system, {}}, made);
}

}  // namespace rlverif
