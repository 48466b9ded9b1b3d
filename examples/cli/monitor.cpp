#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <rlverif/core/output_file.hpp>
#include <rlverif/io/monitor_file.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/report/monitor.hpp>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "command.hpp"
#include "rollout_flags.hpp"

namespace rlverif::cli {
namespace {

struct monitor_flags {
  rollout_flags input;
  std::string formula;
  common_flags common;
  stl::options options;
  std::string time_column, csv;
  std::size_t time_unit = 0;  // A place in `seconds_in_unit`.
  bool episodes = false, series = false;
};

constexpr std::array<std::optional<double>, 5> seconds_in_unit{std::nullopt, 1, 1e-3, 1e-6, 1e-9};

answer monitor_answer(const std::shared_ptr<const monitored_file>& result, bool require_safe) {
  const bool holds = !result->violated() && !result->inconclusive();
  answer found{.as_text = [result] { return to_text(*result); },
               .as_json = [result] { return to_json(*result); },
               .safe = holds && result->tested()};
  if (holds && !found.safe)
    found.closing.push_back({"warning", "the formula holds whatever the signals are; check its windows"});
  if (!require_safe || found.safe) return found;
  const char* why = result->violated() ? "the formula is violated" : "the verdict is inconclusive";
  found.fail_gate(holds ? "" : why);
  return found;
}

/// A formula with a bare atom does not pass a gate until it says what is meant.
void check_bare_atoms(const stl::formula& requirement, bool gate, context& run) {
  const std::optional<std::string> atom = bare_atom(requirement);
  if (!atom) return;
  const std::string cause = *atom + " is judged at the first sample alone; for every sample, put it in always (...)";
  if (gate) throw input_error{cause + ", and to confirm the first, in always[0,0] (...)"};
  run.note("warning", cause);
}

/// A formula can look like a file's name, so a word is one only if it ends in .stl, or has a dot or a slash and exists.
bool names_file(const std::string& word) {
  if (word.ends_with(".stl") && word.find_first_of("<>=") == std::string::npos) return true;
  std::error_code absent;
  return word.find_first_of("./") != std::string::npos && std::filesystem::exists(word, absent);
}

stl::formula requirement_of(const monitor_flags& flags, context& run) {
  const stl::parse_options options{.time_unit = seconds_in_unit.at(flags.time_unit),
                                   .allow_unused = !flags.common.require_safe};
  stl::formula requirement =
      names_file(flags.formula) ? read_formula(flags.formula, options) : stl::parse(flags.formula, options);
  for (const std::string& name : requirement.unused())
    run.note("warning", "only the last formula is judged, and it does not use " + name);
  check_bare_atoms(requirement, flags.common.require_safe, run);
  return requirement;
}

/// Whether an option was given that only means something for episodes.
bool asks_for_episodes(const CLI::App& arguments) {
  return std::ranges::any_of(arguments.get_options(), [](const CLI::Option* option) {
    const std::string& group = option->get_group();
    if (option->check_lname("final-state")) return false;  // A single trace has one too.
    return option->count() > 0 && (group == "Labels" || group.starts_with("Columns") || group.starts_with("Episode"));
  });
}

monitored_file judge_file(const monitor_flags& flags, const CLI::App& arguments, context& run) {
  const budget time = run.time_limit(flags.common.timeout);
  const auto limit = run.guard(time, "monitoring");
  for (const std::string name : {"--success", "--cut-off", "--label"}) {
    if (arguments.count(name) > 0 && !flags.options.complete)
      throw input_error{name + " says which episodes ended, which only matters with --complete; add that"};
  }
  const stl::robustness_kind kind = flags.options.kind;
  if ((kind == stl::robustness_kind::space_time || kind == stl::robustness_kind::left_space_time) !=
      (arguments.count("--margin") > 0))
    throw input_error{"--margin goes with --robustness space-time or left-space-time, and each needs the other"};
  const stl::formula requirement = requirement_of(flags, run);
  read_options reading = flags.input.options;
  reading.time = run.for_reading(time);
  return monitor_logs(logs_of(run, flags.input.paths), requirement,
                      {.read = reading,
                       .each = flags.options,
                       .time_column = flags.time_column,
                       .time_unit = seconds_in_unit.at(flags.time_unit),
                       .episodes = flags.episodes || asks_for_episodes(arguments),
                       .series = flags.series || !flags.csv.empty()});
}

answer run_monitor(monitor_flags flags, const CLI::App& arguments, context& run) {
  // The list of files has taken every word.
  if (flags.input.paths.size() < 2)
    throw input_error{"monitor takes a file and then a FORMULA, like 'always (gap >= 8)'"};
  if (!flags.csv.empty()) check_output("--csv", flags.csv, flags.input.paths, file_kind::series);
  flags.formula = flags.input.paths.back();
  flags.input.paths.pop_back();
  monitored_file found = judge_file(flags, arguments, run);
  if (!flags.csv.empty()) output_file{flags.csv, to_csv(found)}.commit();
  if (!flags.series) {
    found.series.reset();
    found.of_episodes.series.clear();
  }
  const auto result = shared(std::move(found));
  for (const std::string& warning : result->warnings) run.note("warning", warning);
  return monitor_answer(result, flags.common.require_safe);
}

}  // namespace

command add_monitor(CLI::App& program) {
  CLI::App& arguments =
      *program.add_subcommand("monitor", "Judge a trace, or each episode, by a formula of signal temporal logic");
  const auto flags = std::make_shared<monitor_flags>();
  flags->input.add_to(arguments);
  arguments.get_option("ROLLOUTS")
      ->description("CSV or JSON lines with a row for each sample, or recorded episodes in files or folders");
  arguments.get_option("--fail")->required(false);
  arguments.add_option("FORMULA", flags->formula, "Like 'always[0,65] (gap >= 8)', or a file that holds one");
  flags->common.add_to(arguments);
  for (const char* name : {"--fail", "--allow-empty-cells"})
    refuse_flag(arguments, name, "the formula says what fails");
  const auto words = [](const auto& list) { return std::vector<std::string>{list.begin(), list.end()}; };
  add_words(arguments, "--robustness", flags->options.kind, words(stl::robustness_words),
            "Which kind (default: space)");
  arguments.add_option("--margin", flags->options.margin, "By how much atoms must hold, for the space-time kinds");
  add_words(arguments, "--interpolation", flags->options.interpolation, words(stl::interpolation_words),
            "What lies between samples (default: sampled, which is nothing)");
  arguments.add_flag("--complete", flags->options.complete,
                     "The run ended with the trace; of episodes, those that were not cut off did");
  arguments.add_option("--time-column", flags->time_column, "The time stamps; 'none' counts rows from 0")
      ->type_name("NAME");
  add_words(arguments, "--time-unit", flags->time_unit, {"s", "ms", "us", "ns"},
            "Of the stamps, for windows like [0,200ms]", 1);
  arguments.add_option_function<double>(
      "--time-tolerance", [flags](double value) { flags->options.time_tolerance = value; },
      "Times this close count as one (default: a millionth of the shortest step)");
  arguments.add_flag("--episodes", flags->episodes, "Read the file as episodes, though no column is named for them");
  arguments.add_flag("--series", flags->series, "Put the robustness at every sample in the JSON");
  arguments.add_option("--csv", flags->csv, "Write the robustness at every sample here")->type_name("FILE");
  return make_command(arguments, flags, [&arguments](const monitor_flags& given, context& run) {
    return run_monitor(given, arguments, run);
  });
}

}  // namespace rlverif::cli
