#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <map>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/output_file.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/csv/quoting.hpp>
#include <rlverif/io/detail/cell_text.hpp>
#include <rlverif/io/export_prism.hpp>
#include <rlverif/io/markov/earlier_exports.hpp>
#include <rlverif/io/markov/prism_identifier.hpp>
#include <rlverif/io/markov/side_files.hpp>
#include <span>
#include <string>
#include <vector>

namespace rlverif {

RLVERIF_ENGINE std::vector<std::string> prism_export_files(const std::filesystem::path& prefix) {
  std::vector<std::string> files{".tra", ".lab", ".states.csv"};
  detail::refuse_stale_files(prefix, files);
  for (const std::string& file : files) detail::check_export_may_replace(prefix.string(), file);
  for (std::string& file : files) file.insert(0, prefix.string());
  return files;
}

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

  [[nodiscard]] std::string text(std::span<const abstract_state> states,
                                 std::span<const weighted_state> initial) const {
    std::string result;
    for (std::size_t i = 0; i < names.size(); ++i)
      result += fmt::format("{}=\"{}\"{}", i, names[i], i + 1 < names.size() ? ' ' : '\n');
    for (std::size_t i = 0; i < states.size(); ++i) {
      std::string held = states[i].end == outcome::failed ? " 2" : "";
      if (states[i].end == outcome::cut_off) held = " 3";
      if (!states[i].label.empty()) held += fmt::format(" {}", number.at(states[i].label));
      if (!held.empty()) result += fmt::format("{}:{}\n", i, held);
    }
    // The added start has the label that all real starts share, so that `"driving" U "fail"` keeps its value.
    const std::string& first = states[initial.front().state].label;
    const bool shared = !first.empty() && std::ranges::all_of(initial, [&](const weighted_state& start) {
      return states[start.state].label == first;
    });
    return result + fmt::format("{}: 0{}\n", states.size(), shared ? fmt::format(" {}", number.at(first)) : "");
  }
};

[[nodiscard]] inline std::string table_of_states(const analysis<>& result, const prism_labels& labels) {
  const abstraction& clusters = result.model.clusters;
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

[[nodiscard]] inline std::vector<abstract_state> named_states(const risk_model& model) {
  const phase_chain& chain = model.parts().chain;
  std::vector<abstract_state> states(model.size());
  for (std::size_t state = 0; state < states.size(); ++state) {
    if (const std::string* label = model.label_of(state)) states[state].label = *label;
    if (state < chain.under_way()) {
      states[state].name =
          chain.stationary ? fmt::format("cell{}", state)
                           : fmt::format("step{}_band{}", chain.first_steps[state / chain.bands], state % chain.bands);
    } else {
      states[state].name = chain.ends[state - chain.under_way()].label;
      states[state].end = chain.ends[state - chain.under_way()].end;
    }
  }
  return states;
}

inline void write_prism(const dtmc& chain, const std::string& labels, const std::string& table,
                        const std::filesystem::path& prefix) {
  const auto named = [&](const char* suffix) { return std::filesystem::path{prefix} += suffix; };
  std::ignore = prism_export_files(prefix);
  const output_file transitions{named(".tra"), prism_transitions(chain)};
  const output_file labelling{named(".lab"), labels};
  const output_file states{named(".states.csv"), table};
  transitions.commit();
  labelling.commit();
  states.commit();
}

}  // namespace detail

RLVERIF_ENGINE void export_prism(const risk_model& model, const std::filesystem::path& prefix) {
  const std::vector<abstract_state> states = detail::named_states(model);
  const detail::prism_labels labels{states};
  std::string table = "state,name,prism_label,risk\n";
  for (state_id state = 0; state < states.size(); ++state) {
    const std::string& label = states[state].label;
    table += fmt::format("{},{},{},{}\n", state, detail::csv_text(states[state].name),
                         label.empty() ? "" : labels.names[labels.number.at(label)], model.risk_of_state(state));
  }
  const dtmc chain = model.chain();
  detail::write_prism(chain, labels.text(states, chain.initial()), table, prefix);
}

RLVERIF_ENGINE void export_prism(const analysis<>& result, const std::filesystem::path& prefix) {
  if (result.risk && result.answers.chain == chain_kind::risk) return export_prism(result.risk->model, prefix);
  const std::vector<abstract_state>& states = result.model.clusters.states;
  const detail::prism_labels labels{states};
  detail::write_prism(result.model.chain, labels.text(states, result.model.chain.initial()),
                      detail::table_of_states(result, labels), prefix);
}

}  // namespace rlverif
