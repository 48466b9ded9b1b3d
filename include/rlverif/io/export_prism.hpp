#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <map>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/io/detail/cell_text.hpp>
#include <rlverif/io/detail/csv_text.hpp>
#include <rlverif/io/detail/output_file.hpp>
#include <rlverif/io/detail/prism_identifier.hpp>
#include <rlverif/pipeline/analysis.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {
namespace detail {

/// The chain with one more state, the last, whose row is the initial distribution.
[[nodiscard]] inline std::string prism_transitions(const dtmc& chain) {
  std::string text = fmt::format("{} {}\n", chain.size() + 1, chain.transitions() + chain.initial().size());
  for (std::size_t from = 0; from <= chain.size(); ++from) {
    for (const auto [to, probability] : from < chain.size() ? chain.successors(from) : chain.initial()) {
      fmt::format_to(std::back_inserter(text), "{} {} {}\n", from, to, probability);
    }
  }
  return text;
}

/// The built-in labels, then the user's; and the number of each of the user's.
struct prism_labels {
  std::vector<std::string> names{"init", "deadlock", "fail", "cut_off"};
  std::map<std::string, std::size_t> number;

  explicit prism_labels(std::span<const abstract_state> states) {
    for (const abstract_state& state : states) {
      if (state.label.empty() || !number.try_emplace(state.label, names.size()).second) continue;
      names.push_back(prism_identifier(state.label, names));
    }
  }

  [[nodiscard]] std::string text(std::span<const abstract_state> states) const {
    std::string result;
    for (std::size_t i = 0; i < names.size(); ++i)
      result += fmt::format("{}=\"{}\"{}", i, names[i], i + 1 < names.size() ? ' ' : '\n');
    for (std::size_t i = 0; i < states.size(); ++i) {
      std::string held = states[i].end == outcome::failed ? " 2" : "";
      if (states[i].end == outcome::cut_off) held = " 3";
      if (!states[i].label.empty()) held += fmt::format(" {}", number.at(states[i].label));
      if (!held.empty()) result += fmt::format("{}:{}\n", i, held);
    }
    return result + fmt::format("{}: 0\n", states.size());
  }
};

template <int Dim>
[[nodiscard]] std::string state_table(const analysis<Dim>& result, const prism_labels& labels) {
  const abstraction<Dim>& clusters = result.model.clusters;
  std::string text = "state,name,prism_label,members";
  for (const std::string& name : result.feature_names) text += ',' + csv_text(name);
  for (std::size_t state = 0; state < clusters.states.size(); ++state) {
    const abstract_state& about = clusters.states[state];
    const bool sink = state >= clusters.clusters();
    text += fmt::format("\n{},{},{},{}", state, csv_text(about.name),
                        sink ? "" : labels.names[labels.number.at(about.label)], about.members);
    for (Eigen::Index axis = 0; axis < clusters.centres.rows(); ++axis) {
      text += sink ? "," : fmt::format(",{}", clusters.centres(axis, static_cast<Eigen::Index>(state)));
    }
  }
  return text + '\n';
}

}  // namespace detail

/// Writes the reported chain in PRISM's explicit format as PREFIX.tra and PREFIX.lab, and its states' names and centres
/// as PREFIX.states.csv. `P=? [ F "fail" ]` there is `p_fail`. PRISM has no initial distribution, so an added state
/// steps into ours, and a step bound there is one more than here.
template <int Dim>
void export_prism(const analysis<Dim>& result, const std::filesystem::path& prefix) {
  const auto named = [&](const char* suffix) { return std::filesystem::path{prefix} += suffix; };
  const detail::prism_labels labels{result.model.clusters.states};
  const detail::output_file transitions{named(".tra"), detail::prism_transitions(result.model.chain)};
  const detail::output_file labelling{named(".lab"), labels.text(result.model.clusters.states)};
  const detail::output_file states{named(".states.csv"), detail::state_table(result, labels)};
  transitions.commit();
  labelling.commit();
  states.commit();
}

}  // namespace rlverif
