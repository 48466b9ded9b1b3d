#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/falsify/detail/members.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/falsify.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

RLVERIF_ENGINE std::string falsify_sentence(const falsify_result& result) {
  const std::string runs = counted(result.searched, "simulation");
  if (!result.judged) return fmt::format("The simulator failed after {}: {}.", runs, printable(result.error));
  if (!result.falsified())
    return fmt::format("Not falsified in {}; the least robustness was {:.4g}.", runs, result.judged->robustness);
  const auto& time = result.judged->time;
  return fmt::format("Falsified after {}, with robustness {:.4g}{}.", runs, result.judged->robustness,
                     time ? fmt::format("; {} decides it at time {:.6g}", printable(result.judged->atom), *time) : "");
}

RLVERIF_ENGINE std::string falsify_basis(const falsify_result& result) {
  if (result.falsified())
    return fmt::format("The run was replayed{}. With replays and simplifying, that took {}.",
                       result.confirmed == false ? ", but a finer simulation does not violate the requirement" : "",
                       counted(result.simulations, "simulation"));
  std::string text =
      fmt::format("That is no proof of safety. Pairs of inputs were tried in {} of their combinations of quarters.",
                  percent(result.coverage));
  if (result.inconclusive > 0)
    text += fmt::format(" {} ended too early to be judged.", counted(result.inconclusive, "run"));
  return text;
}

RLVERIF_ENGINE std::vector<std::vector<std::string>> input_words(const input_signal& input) {
  const input_space& space = input.space;
  std::vector<std::vector<std::string>> rows;
  for (std::size_t channel = 0; channel < space.channels.size(); ++channel) {
    std::string text = fmt::format("{:.6g} from time 0", input.segment(0)[channel]);
    for (std::size_t k = 1, shown = 0; k < space.segments && shown <= 12; ++k) {
      const double value = input.segment(k)[channel];
      if (value == input.segment(k - 1)[channel]) continue;
      text += ++shown > 12 ? ", ..." : fmt::format(", {:.6g} from {:.6g}", value, space.start_of(k));
    }
    rows.push_back({printable(space.channels[channel].name), text});
  }
  for (std::size_t k = 0; k < space.parameters.size(); ++k)
    rows.push_back({printable(space.parameters[k].name), fmt::format("{:.6g}", input.parameters()[k])});
  return rows;
}

RLVERIF_ENGINE const char* input_title(const falsify_result& result) noexcept {
  if (result.status == falsify_status::simulator_failed) return "The input that caused it";
  return result.status == falsify_status::falsified ? "The witness" : "The least robust input";
}

}  // namespace detail

RLVERIF_ENGINE std::string to_text(const falsify_result& result) {
  std::string text = fmt::format("{}\n{} (sampled)\nRequirement: {}\n{}, with seed {}:\n",
                                 detail::falsify_sentence(result), detail::falsify_basis(result),
                                 detail::printable(result.requirement), detail::input_title(result), result.input.seed);
  for (const std::vector<std::string>& row : detail::input_words(result.input))
    text += fmt::format("  {}: {}\n", row[0], row[1]);
  return text;
}

RLVERIF_ENGINE std::string to_json(const falsify_result& result) {
  using namespace detail;
  const auto& judged = result.judged;
  json all{{"result", to_string(result.status)},
           {"robustness", judged ? json_of(judged->robustness) : json()},
           {"time", judged ? json_of(judged->time) : json()},
           {"atom", judged && judged->time ? json(judged->atom) : json()},
           {"input", result.input.values},
           {"seed", result.input.seed}};
  all.update(members_json<"status", "input", "run", "judged", "history">(result));
  return dump_with_version(std::move(all));
}

}  // namespace rlverif
