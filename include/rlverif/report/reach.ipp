#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/listed.hpp>
#include <rlverif/report/members/reach.hpp>
#include <rlverif/report/reach.hpp>
#include <string>
#include <vector>

namespace rlverif {
namespace detail {

template <>
[[nodiscard]] inline json json_of(const box<>& value) {
  return {{"lower", json_of(value.lower)}, {"upper", json_of(value.upper)}};
}

RLVERIF_ENGINE std::string reach_sentence(const reach::result& found) {
  if (found.safe())
    return fmt::format("Proved safe: every run from the initial set meets the requirement, which ends at step {}.",
                       found.horizon);
  if (found.counterexample)
    return fmt::format("Proved violated by step {}, on a run that was replayed.", found.step.value_or(0));
  return fmt::format("Unknown{}: {}.", found.step ? fmt::format(" from step {} on", *found.step) : "", found.reason);
}

}  // namespace detail

RLVERIF_ENGINE std::string to_text(const reach::result& found, const std::vector<std::string>& names) {
  const std::string text = detail::reach_sentence(found) + '\n';
  if (!found.counterexample) return text + detail::counted(found.cells, "cell") + " of the initial set followed.\n";
  const point_matrix<dynamic>& states = found.counterexample->states;
  const std::vector<std::string>& shown = names.empty() ? found.names : names;
  return text + "It starts at\n" + detail::listed(states.leftCols(1), shown, 'x') + "and comes to\n" +
         detail::listed(states.rightCols(1), shown, 'x');
}

RLVERIF_ENGINE std::string to_json(const reach::result& found) {
  return detail::dump_with_version(detail::verdict_json(found));
}

RLVERIF_ENGINE std::string to_text(const reach::certificate_result& found, const std::vector<std::string>& names) {
  std::string text = "Unknown: " + found.reason + ".\n";
  if (found.answer == verdict::violated) text = "A condition is violated (proved).\n";
  if (found.safe()) text = "Safe for all time (proved).\n";
  if (found.depth) text = fmt::format("Safe for all time, by induction of depth {} (proved).\n", *found.depth);
  if (found.level)
    text = fmt::format("Every run from V < {} stays there and reaches the goal (proved).\n", *found.level);
  if (found.probability)
    text = fmt::format("A run fails with probability at most {} (proved).\n", detail::percent(*found.probability, 1));
  if (found.counterexamples.empty()) return text;
  const auto& [state, condition] = found.counterexamples.front();
  return text +
         fmt::format("{}{}; \"{}\" fails at\n", found.level ? "Above that level: " : "",
                     detail::counted(found.counterexamples.size(), "counterexample"), condition) +
         detail::listed(state, names, 'x');
}

RLVERIF_ENGINE std::string to_text(const reach::recurrent_result& found, const std::vector<std::string>& names) {
  if (found.safe()) return "Proved safe, after every history that was asked about.\n";
  if (!found.history) return "Unknown: " + found.reason + ".\n";
  return fmt::format("Violated after {}, which were replayed. The last is\n{}",
                     detail::counted(static_cast<std::size_t>(found.history->cols()), "observation"),
                     detail::listed(found.history->rightCols(1), names, 'X'));
}

RLVERIF_ENGINE std::string to_json(const reach::recurrent_result& found) {
  return detail::dump_with_version(detail::verdict_json(found));
}

RLVERIF_ENGINE std::string to_json(const reach::certificate_result& found) {
  return detail::dump_with_version(detail::verdict_json(found));
}

}  // namespace rlverif
