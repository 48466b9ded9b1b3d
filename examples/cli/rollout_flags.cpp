#include "rollout_flags.hpp"

#include <filesystem>
#include <rlverif/io/log_files.hpp>
#include <rlverif/io/read_rollouts.hpp>

#include "command.hpp"

namespace rlverif::cli {
namespace {

constexpr const char* ends_group = "Episodes (detected where the file shows them)";

/// A flag that settles an ambiguity. `words` name the values of `Choice` that follow `detect`.
template <class Choice>
void add_choice(CLI::App& arguments, const char* name, Choice& value, const std::vector<std::string>& words,
                const char* help) {
  add_words(arguments, name, value, words, help, 1)->group(ends_group);
}

}  // namespace

void rollout_flags::add_to(CLI::App& arguments) {
  const auto list = [&](const char* name, std::vector<std::string>& values, const char* help) {
    const auto trim = [](const std::string& text) { return std::string{wording::trim(text)}; };
    return arguments.add_option(name, values, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(trim)
        ->type_name("A,B");
  };
  arguments
      .add_option("ROLLOUTS", paths,
                  "Recorded episodes: CSV, JSON lines, .npz, HDF5 or a replay buffer, in files or folders")
      ->required()
      ->type_name("PATH");
  list("--fail", options.fail, "The labels that fail an episode; needed unless `record` wrote the file")
      ->group("Labels");
  list("--success", options.success, "Labels that end an episode well, even if it was truncated")->group("Labels");
  list("--cut-off", options.cut_off, "Labels that end an episode undecided, besides timeout and truncated")
      ->group("Labels");
  arguments
      .add_option("--label", options.label_rules,
                  "Label states by a rule, like 'crashed=terminated and reward <= -100'; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=CONDITION")
      ->group("Labels");
  arguments
      .add_flag("--allow-empty-cells", options.allow_empty_cells, "A failure rule does not hold where it lacks a value")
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
  column("--first-column", options.columns.first, "True on the first row of an episode");
  column("--reward-column", options.columns.reward, "What `reward` means in a rule");
  column("--cost-column", options.columns.cost, "Each step's cost");
  list("--features", options.columns.features, "The columns of the state (default: all other numeric columns)")
      ->group(group);
  list("--feature-names", options.feature_names, "New names for the features, in order")->group(group);
  arguments
      .add_flag_callback(
          "--no-next-states", [this] { options.columns.next_states = false; }, "Ignore next_obs and the like")
      ->group(group);

  add_choice(arguments, "--autoreset", options.autoreset, {"off", "same-step", "next-step"},
             "How a vectorised environment began its next episode");
  add_choice(arguments, "--double-flag", options.double_flag, {"final-state", "episode"},
             "What a flagged row is that follows another, without ids or steps");
  add_choice(arguments, "--final-reward", options.final_reward, {"real", "filler"},
             "Whether the reward and action on an episode's last row are its own");
  add_choice(arguments, "--final-state", options.final_state, {"logged", "lost"},
             "Whether a last row with an action or a reward holds the final state");
  arguments.add_flag("--keep-repeats", options.keep_repeats, "Episodes that are exactly alike are independent draws")
      ->group(ends_group);
  arguments.add_flag("--episode-rows", options.episode_rows, "Each row is a whole episode, as in monitor.csv")
      ->group(ends_group);
  arguments
      .add_option("--evaluation", options.evaluation,
                  "Of an evaluations.npz: last (the default), best, all or a timestep")
      ->type_name("WHICH")
      ->group(ends_group);
  arguments.add_option("--last-episodes", options.last_episodes, "Count only the last N of each file and environment")
      ->transform(whole_number(1, limits::rollout_rows))
      ->type_name("N")
      ->group(ends_group);
}

std::vector<std::string> rollout_flags::files(const context& run) const {
  std::vector<std::string> names;
  std::vector<std::filesystem::path> on_disk;
  for (const log_source& log : logs_of(run, paths))
    log.held() != nullptr ? names.push_back(log.path().string()) : on_disk.push_back(log.path());
  if (on_disk.empty()) return names;
  for (const std::filesystem::path& file : log_files(on_disk)) names.push_back(file.string());
  return names;
}

rollouts<> rollout_flags::read(context& run, const budget& time) const {
  read_options timed = options;
  timed.time = run.for_reading(time);
  rollouts<> data = read_rollouts(logs_of(run, paths), timed);
  for (const std::string& warning : data.warnings()) run.note("warning", warning);
  return data;
}

rollout_flags rollout_flags::with_failures(const context& run) const {
  if (!options.fail.empty()) return *this;
  const std::vector<log_source> logs = logs_of(run, paths);
  const auto recorded = [](const log_source& log) {
    return log.held() == nullptr && is_of_kind(log.path(), file_kind::episodes);
  };
  if (!std::ranges::all_of(logs, recorded)) throw input_error{"--fail is required: the labels that fail an episode"};
  rollout_flags all = *this;
  all.options.fail = {"violated"};
  all.options.success.emplace_back("satisfied");
  return all;
}

rollouts<> rollout_flags::read_features(context& run, const budget& time,
                                        const std::vector<std::string>& features) const {
  rollout_flags chosen = *this;
  if (options.columns.features.empty() && options.feature_names.empty()) chosen.options.columns.features = features;
  return chosen.read(run, time);
}

CLI::Option* add_horizon_option(CLI::App& arguments, std::optional<std::size_t>& horizon, const char* help) {
  return arguments
      .add_option_function<std::size_t>(
          "--horizon", [&horizon](std::size_t steps) { horizon = steps; }, help)
      ->transform(whole_number(0, max_horizon));
}

}  // namespace rlverif::cli
