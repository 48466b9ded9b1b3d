#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/io/csv/quoting.hpp>
#include <rlverif/io/logs/usual_names.hpp>
#include <rlverif/io/write_episodes.hpp>
#include <set>

namespace rlverif {
namespace detail {

/// Whether a reader would take a feature of one of these names for something else.
[[nodiscard]] inline bool names_mislead(const std::vector<std::string>& features) {
  return std::ranges::any_of(features, [](const std::string& name) {
    const std::string key = name_key(name);
    return has_usual_role(name) || next_pairing_key(key) || is_one_of(usual::observation, stem(key));
  });
}

}  // namespace detail

RLVERIF_ENGINE std::string to_csv(const rollouts<>& episodes, const std::vector<std::string>& actions) {
  std::string text = "episode,step,label";
  const std::string prefix = detail::names_mislead(episodes.feature_names()) ? "obs." : "";
  for (const std::string& name : episodes.feature_names()) text += ',' + detail::csv_text(prefix + name);
  for (const std::string& name : actions) text += ',' + detail::csv_text("action." + name);
  text += '\n';
  const auto out = std::back_inserter(text);
  for (std::size_t number = 0; const episode& run : episodes.episodes()) {
    for (std::size_t row = run.first; row < run.first + run.size; ++row) {
      const bool is_last = row + 1 == run.first + run.size;
      const std::string_view own = episodes.labels().name(episodes.label_of(row));
      const std::string_view label = is_last && own == running_label ? detail::ending_label(run.ending) : own;
      const bool plain = std::ranges::all_of(label, detail::is_name_character);
      fmt::format_to(out, "{},{},{}", number, row - run.first, plain ? std::string{label} : detail::csv_text(label));
      for (const double value : episodes.states()[row]) fmt::format_to(out, ",{}", value);
      // A last row with an action would say that the final state is lost.
      if (is_last) text.append(actions.size(), ',');
      if (!is_last && !actions.empty()) {
        for (const double value : episodes.action(row)) fmt::format_to(out, ",{}", value);
      }
      text += '\n';
    }
    ++number;
  }
  return text;
}

}  // namespace rlverif
