#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/core/wording.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/report/detail/html.hpp>
#include <string>
#include <variant>
#include <vector>

// What is said of a result about a system file, in its text and on its page alike.
namespace rlverif::detail {

[[nodiscard]] inline bool counts_steps(const described_system& system) {
  return std::visit([](const auto& loop) { return loop.period == 0; }, system.loop);
}

/// Like "time 0.5" or "step 3".
[[nodiscard]] inline std::string moment_text(const described_system& system, double time) {
  return fmt::format("{} {:.6g}", counts_steps(system) ? "step" : "time", time);
}

[[nodiscard]] inline std::string step_text(const described_system& system, std::size_t step) {
  return moment_text(system, static_cast<double>(step) * system.step_time());
}

[[nodiscard]] inline std::string violated_text(const described_system& system, const system_run& run) {
  if (!run.violated.empty()) return quote_all(run.violated);
  return system.requirements.size() == 1 ? quote(system.requirements[0].name) : "a requirement";
}

/// The names of the starts and noises that are of some kind.
template <class Kind>
[[nodiscard]] std::vector<std::string> quantities_of(const described_system& system, const Kind& is_of_kind) {
  std::vector<std::string> names;
  for (const auto* list : {&system.variables, &system.noises}) {
    for (const system_quantity& each : *list) {
      if (each.value.search_range().width() > 0 && is_of_kind(each)) names.push_back(each.name);
    }
  }
  return names;
}

[[nodiscard]] inline std::vector<std::string> choices_of(const described_system& system) {
  return quantities_of(system, [](const system_quantity& each) {
    return each.listed_only || each.value.as<ssmt::between>() != nullptr;
  });
}

[[nodiscard]] inline std::string proof_basis(const described_system& system) {
  std::string text = system.flows() ? "It is about the file's equations at every moment, over the reals"
                                    : "It is about the file's equations over the reals";
  if (system.covers == arithmetic::reals) return text + ". The networks' own rounding is not covered.";
  if (system.covers == arithmetic::float32) text += ", with its networks as they are executed in float32";
  return text + '.';
}

[[nodiscard]] inline std::string simulation_basis(const integration& how) {
  if (how.substeps == 0) return {};
  return fmt::format(" The flow was simulated, and judged, at {} a period.", counted(how.substeps, "Runge-Kutta step"));
}

[[nodiscard]] inline std::string drawing_basis(const described_system& system, const integration& how) {
  const std::vector<std::string> ranges = choices_of(system);
  const std::string drawn =
      ranges.empty() ? ""
                     : fmt::format(" These have no distribution, and were drawn uniformly: {}.", quote_all(ranges));
  return "It is about the file's equations." + drawn + simulation_basis(how);
}

[[nodiscard]] inline page_verdict verdict_of(const system_proof& result, const described_system& system) {
  const reach::result& found = result.found;
  page_verdict said{{}, guarantee::proved, 0, verdict_tone::neutral, proof_basis(system)};
  if (found.safe()) {
    said.sentence = fmt::format("Safe: every run meets {}, up to {}.",
                                system.requirements.size() == 1 ? "the requirement" : "the requirements",
                                step_text(system, found.horizon));
    said.tone = verdict_tone::good;
  } else if (result.counterexample) {
    said.sentence = fmt::format("Violated: a run breaks {} by {}.", violated_text(system, *result.counterexample),
                                result.counterexample->time ? moment_text(system, *result.counterexample->time)
                                                            : step_text(system, found.step.value_or(0)));
    said.tone = verdict_tone::bad;
  } else {
    said.sentence =
        found.answer == verdict::timeout
            ? "Not decided before the time limit."
            : fmt::format("Unknown{}: {}.", found.step ? " from " + step_text(system, *found.step) + " on" : "",
                          printable(found.reason));
    said.basis = "Only the sets are proved, as far as they go. Nothing is claimed of a requirement.";
  }
  return said;
}

[[nodiscard]] inline page_verdict verdict_of(const system_search& result, const described_system& system) {
  const falsify_result& found = result.found;
  const std::string runs = counted(found.searched, "simulation");
  const double robustness = found.judged ? found.judged->robustness : 0;
  if (found.falsified()) {
    return {fmt::format("Violated: a run breaks {}{}, with robustness {:.4g}.", violated_text(system, result.run),
                        result.run.time ? (result.run.violated.size() > 1 ? ", first at " : " at ") +
                                              moment_text(system, *result.run.time)
                                        : "",
                        robustness),
            guarantee::sampled, 0, verdict_tone::bad,
            fmt::format("It was found in {}, and replayed{}.{}", runs,
                        system.flows() ? " at a fifth of the step of integration" : "",
                        simulation_basis(result.integrated))};
  }
  const std::vector<std::string> normal =
      quantities_of(system, [](const system_quantity& each) { return each.value.as<ssmt::normal>() != nullptr; });
  return {fmt::format("No violation was found in {}{}; the least robustness was {:.4g}.", runs,
                      found.stopped_by == stop_reason::time ? " before the time ran out" : "", robustness),
          guarantee::sampled, 0, verdict_tone::neutral,
          fmt::format("That is no proof of safety.{}{}",
                      normal.empty() ? "" : " These were searched within 3 deviations only: " + quote_all(normal) + '.',
                      simulation_basis(result.integrated))};
}

[[nodiscard]] inline page_verdict verdict_of(const system_estimate& result, const described_system& system) {
  if (const auto* plain = std::get_if<smc::rate_result>(&result.found)) {
    page_verdict said{fmt::format("{} of {} violated a requirement: the probability is {}.", plain->failures,
                                  counted(plain->runs, "run"), outward_range(plain->lower, plain->upper)),
                      guarantee::statistical, plain->confidence, verdict_tone::neutral,
                      drawing_basis(system, result.integrated)};
    if (plain->below) said.tone = *plain->below ? verdict_tone::good : verdict_tone::bad;
    if (plain->below)
      said.sentence += fmt::format(" That is {}below {}.", *plain->below ? "" : "not ", plain->threshold.value());
    if (!plain->complete) said.sentence += " It stopped early, when the time or the runs were spent.";
    return said;
  }
  if (const auto* rare = std::get_if<smc::rare_result>(&result.found)) {
    const std::string found =
        rare->estimate > 0
            ? fmt::format("The probability of a violation is about {:.3g}, and roughly {}.", rare->estimate,
                          outward_range(rare->approximate.lower, rare->approximate.upper))
            : "No violation was reached, so its probability is unknown.";
    return {found + (rare->complete ? "" : " It stopped early, when the time was spent."), guarantee::sampled, 0,
            verdict_tone::neutral,
            fmt::format("That is from {}. With {:.10g}% confidence and no assumption, it is {}. {}",
                        counted(rare->runs, "run"), 100 * rare->confidence,
                        outward_range(rare->rigorous.lower, rare->rigorous.upper),
                        drawing_basis(system, result.integrated))};
  }
  const auto& worst = std::get<ssmt::result>(result.found);
  const std::vector<std::string> ranges = choices_of(system);
  const bool cut_short = worst.status == ssmt::status::budget_spent || worst.status == ssmt::status::unresolvable;
  return {
      fmt::format("In the worst case, the probability of a violation is {}.{}",
                  worst.lower < worst.upper ? outward_range(worst.lower, worst.upper) : shortest_text(worst.upper),
                  cut_short ? " The bounds could not be brought closer." : ""),
      worst.rests_on, worst.confidence, verdict_tone::neutral,
      (ranges.empty() ? "" : fmt::format("An adversary who knows all earlier draws chooses {}. ", quote_all(ranges))) +
          proof_basis(system)};
}

[[nodiscard]] inline page_verdict verdict_of(const system_recording& result, const described_system& system) {
  return {fmt::format(
              "Recorded {} in {}{}.{}", counted(result.episodes.episodes().size(), "episode"),
              counted(result.episodes.size(), "row"),
              system.requirements.empty() ? "" : fmt::format(", of which {} violate a requirement", result.failures),
              result.complete ? "" : " It stopped early, when the time was spent."),
          guarantee::sampled, 0, verdict_tone::neutral, drawing_basis(system, result.integrated)};
}

/// A name and its value for each start, and then each noise with its first few changes.
[[nodiscard]] inline std::vector<std::vector<std::string>> run_words(const system_run& run,
                                                                     const described_system& system) {
  constexpr std::size_t most_changes = 12;
  std::vector<std::vector<std::string>> rows;
  rows.reserve(system.variables.size() + system.noises.size());
  for (std::size_t i = 0; i < system.variables.size(); ++i)
    rows.push_back({printable(system.variables[i].name), shortest_text(run.start[i])});
  for (std::size_t i = 0; i < system.noises.size(); ++i) {
    std::string text;
    for (std::size_t k = 0, shown = 0; k < run.noise[i].size() && shown <= most_changes; ++k) {
      if (k > 0 && run.noise[i][k] == run.noise[i][k - 1]) continue;
      text += ++shown > most_changes
                  ? ", ..."
                  : fmt::format("{}{:.6g} from {}", k > 0 ? ", " : "", run.noise[i][k], step_text(system, k));
    }
    if (!text.empty()) rows.push_back({printable(system.noises[i].name), text});
  }
  return rows;
}

}  // namespace rlverif::detail
