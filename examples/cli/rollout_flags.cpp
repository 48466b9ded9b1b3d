#include "rollout_flags.hpp"

#include <rlverif/io/read_rollouts.hpp>

#include "command.hpp"

namespace rlverif::cli {

void rollout_flags::add_to(CLI::App& arguments) {
  const auto list = [&](const char* name, std::vector<std::string>& values, const char* help) {
    const auto trim = [](const std::string& text) { return std::string{detail::trim(text)}; };
    return arguments.add_option(name, values, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(trim)
        ->type_name("A,B");
  };
  arguments.add_option("ROLLOUTS", path, "Recorded episodes: CSV, gzipped CSV or .npz")->required()->type_name("FILE");
  list("--fail", options.fail, "The labels that fail an episode")->required()->group("Labels");
  list("--success", options.success, "Labels that end an episode well, even if it was truncated")->group("Labels");
  list("--cut-off", options.cut_off, "Labels that end an episode undecided, besides timeout and truncated")
      ->group("Labels");
  arguments
      .add_option("--label", options.label_rules,
                  "Label states by a rule, like 'crashed=terminated and reward <= -100'; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=CONDITION")
      ->group("Labels");

  const char* group = "Columns (found by their usual names; 'none' ignores one)";
  const auto column = [&](const char* name, std::string& value, const char* help) {
    arguments.add_option(name, value, help)->type_name("NAME")->group(group);
  };
  column("--episode-column", options.columns.episode, "The episode's id");
  column("--env-column", options.columns.environment, "Which of several interleaved environments a row is from");
  column("--step-column", options.columns.step, "The step within the episode");
  column("--label-column", options.columns.label, "The state's label");
  column("--terminated-column", options.columns.terminated, "True where an episode reached a final state");
  column("--truncated-column", options.columns.truncated, "True where a time limit stopped an episode");
  column("--reward-column", options.columns.reward, "What `reward` means in a rule");
  list("--features", options.columns.features, "The columns of the state (default: all other numeric columns)")
      ->group(group);
  list("--feature-names", options.feature_names, "New names for the features, in order")->group(group);
}

rollouts<> rollout_flags::read(std::vector<std::string>& warnings) const {
  read_options with_warnings = options;
  with_warnings.warn = [&](std::string_view warning) {
    note("warning", warning);
    warnings.emplace_back(warning);
  };
  return read_rollouts(path, with_warnings);
}

}  // namespace rlverif::cli
