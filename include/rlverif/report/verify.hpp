#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <string>
#include <string_view>

namespace rlverif {

/// The word of VNN-LIB and of the verification competition, for which a property describes what must not happen.
[[nodiscard]] constexpr std::string_view to_vnnlib(verdict answer) noexcept {
  switch (answer) {
    case verdict::safe: return "unsat";
    case verdict::violated: return "sat";
    case verdict::timeout: return "timeout";
    case verdict::unknown: break;
  }
  return "unknown";
}

namespace detail {

[[nodiscard]] inline std::string listed(const vec<dynamic>& numbers, const std::vector<std::string>& names,
                                        char letter) {
  std::string text;
  for (std::size_t i = 0; const double number : numbers) {
    text +=
        fmt::format("  {} = {}\n", i < names.size() ? printable(names[i]) : fmt::format("{}_{}", letter, i), number);
    ++i;
  }
  return text;
}

[[nodiscard]] inline std::string listed(const witness& point, const variable_names& names) {
  return listed(point.input, names.inputs, 'X') + "where the network gives\n" +
         listed(point.output, names.outputs, 'Y');
}

[[nodiscard]] inline json json_of(const verify_result& result) {
  const bool decided = result.answer == verdict::safe || result.counterexample;
  json all{{"result", to_vnnlib(result.answer)},
           {"rests_on", decided ? json(to_string(verify_result::rests_on)) : json()}};
  if (result.counterexample) {
    all["input"] = json_array(result.counterexample->input);
    all["output"] = json_array(result.counterexample->output);
  }
  if (result.suspect)
    all["suspect"] = {{"input", json_array(result.suspect->input)}, {"output", json_array(result.suspect->output)}};
  if (!decided) all["reason"] = result.reason;
  all["vacuous"] = result.vacuous;
  all["float32"] = result.covers_float32;
  all["regions"] = result.regions;
  all["open_regions"] = result.open_regions;
  return all;
}

}  // namespace detail

[[nodiscard]] inline std::string to_json(const verify_result& result) { return detail::dump(detail::json_of(result)); }

[[nodiscard]] inline std::string to_text(const verify_result& result, const variable_names& names = {}) {
  if (result.counterexample)
    return "Violated (sat), by this replayed input:\n" + detail::listed(*result.counterexample, names);
  if (result.answer == verdict::safe) {
    return fmt::format(
        "Safe (unsat): proved over the reals{}.\n{}", result.covers_float32 ? " and for every float32 execution" : "",
        result.vacuous ? "The proof is vacuous: the property contradicts itself, whatever the network.\n" : "");
  }
  return fmt::format(
      "Not decided ({}): {}. {} of the regions stayed open after {} were bounded.\n{}", to_vnnlib(result.answer),
      result.reason, result.open_regions, result.regions,
      result.suspect ? "The nearest input of that type is\n" + detail::listed(*result.suspect, names) : "");
}

/// The result file of the verification competition, VNN-COMP: the word, then any counterexample.
[[nodiscard]] inline std::string to_competition_result(const verify_result& result) {
  std::string text = fmt::format("{}\n", to_vnnlib(result.answer));
  if (!result.counterexample) return text;
  const auto& [input, output] = *result.counterexample;
  for (Eigen::Index i = 0; i < input.size(); ++i) text += fmt::format("{}(X_{} {})\n", i == 0 ? '(' : ' ', i, input[i]);
  for (Eigen::Index i = 0; i < output.size(); ++i)
    text += fmt::format(" (Y_{} {}){}\n", i, output[i], i + 1 == output.size() ? ")" : "");
  return text;
}

}  // namespace rlverif
