#pragma once

#include <rlverif/data/rollouts.hpp>
#include <sstream>
#include <string>

namespace rlverif::test {

/// Rollouts on a line, from words like "0 1 2:crashed ." A word is a position and perhaps a label; "." ends a
/// terminated episode and "~" a truncated one. "crashed" is the failure.
inline rollouts<> on_a_line(const std::string& script) {
  rollouts<> data{std::vector<std::string>{"x"}};
  data.mark("crashed", outcome::failed);
  std::istringstream words{script};
  for (std::string word; words >> word;) {
    const std::size_t colon = word.find(':');
    if (word == "." || word == "~") {
      data.end_episode(word == "." ? ending::terminated : ending::truncated);
    } else {
      data.add_state(Eigen::VectorXd::Constant(1, std::stod(word)),
                     colon == std::string::npos ? "running" : word.substr(colon + 1));
    }
  }
  return data;
}

/// The reverse, for the first feature, with the outcome in place of the ending: "!" failed, "." finished, "~" cut off.
template <int Dim>
std::string script_of(const rollouts<Dim>& data) {
  std::ostringstream script;
  for (const episode& run : data.episodes()) {
    for (std::size_t row = run.first; row <= run.last_row(); ++row) {
      const std::string& label = data.labels().name(data.label_of(row));
      script << (row > 0 ? " " : "") << data.states()[row][0] << (label == "running" ? "" : ":" + label);
    }
    script << ' ' << std::string{"!.~"}.at(static_cast<std::size_t>(data.outcome_of(run)));
  }
  return script.str();
}

}  // namespace rlverif::test
