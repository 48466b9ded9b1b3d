#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/io/csv/trace_file.hpp>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/detail/utf8.hpp>
#include <rlverif/io/logs/open_table.hpp>
#include <rlverif/io/monitor_file.hpp>
#include <rlverif/io/read_rollouts.hpp>
#include <rlverif/monitor/detail/episode_signals.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

/// The signals that have a column for their next value, unless that is itself among them.
[[nodiscard]] inline std::vector<std::string> with_next_values(const trace_file& file,
                                                               const std::vector<std::string>& signals) {
  const auto column = [&](const std::string& signal) { return file.name_of(signal); };
  std::vector<std::string> found;
  for (const std::string& signal : signals) {
    const auto next = file.next_of(column(signal));
    if (next && std::ranges::count(signals, file.name(*next), column) == 0) found.push_back(signal);
  }
  return found;
}

/// Whether the reader will take each row for a step from one state to the next.
[[nodiscard]] inline bool reads_transitions(const trace_file& file, const column_names& columns) {
  if (!columns.next_states) return false;
  if (columns.features.empty()) return file.has_next_states();
  const std::vector<std::string> paired = with_next_values(file, columns.features);
  for (const std::string& feature : columns.features) {
    if (paired.empty() || std::ranges::count(paired, feature) > 0) continue;
    throw input_error{fmt::format(
        "the rows are transitions, and {} has no value in the last next state of an episode. Leave that state out "
        "with --no-next-states",
        quote(feature))};
  }
  return !paired.empty();
}

[[nodiscard]] inline monitored_file monitor_trace(const monitor_file_options& asked, const stl::formula& requirement,
                                                  trace_file& file) {
  const auto clock = file.clock();
  const trace run = file.read(asked.each.interpolation);
  if (file.has_clock_times() && asked.time_unit.value_or(1) != 1)
    throw input_error{"dates and times of day are read as seconds, so --time-unit can only be s"};
  monitored_file found;
  found.subject = {stl::to_string(requirement), clock ? file.name(*clock) : "", asked.each, file.has_clock_times()};
  found.of_trace = stl::monitor(requirement, run, asked.each);
  if (asked.series) {
    std::vector<double> values = stl::robustness_series(requirement, run, asked.each);
    found.series = {{run.times().begin(), run.times().end()}, std::move(values)};
  }
  if (file.filled() > 0) {
    found.warnings.push_back(
        fmt::format("{} taken for times at which a signal was not sampled, and interpolated",
                    file.filled() == 1 ? "1 empty cell was" : fmt::format("{} empty cells were", file.filled())));
  }
  if (asked.each.complete && run.lacks_final_state() && found.inconclusive()) {
    found.warnings.emplace_back(
        "a step was taken in the last row, and the state after it is not in the trace. If each row holds the state "
        "after its step, pass --final-state logged");
  }
  if (std::ranges::any_of(requirement.steps(), stl::detail::is_averaged, &stl::detail::step::code))
    found.averaged = stl::averaged_robustness(requirement, run, asked.each);
  return found;
}

/// The column that an episode's times come from: a time, or else the step. Without one, states are counted.
[[nodiscard]] inline std::string episode_clock(const monitor_file_options& asked, const trace_file* file,
                                               const column_names& columns, bool& counts_steps,
                                               std::vector<std::string>& warnings) {
  const bool transitions = file != nullptr && reads_transitions(*file, columns);
  if (asked.time_column == "none") return "";
  if (file == nullptr) return asked.time_column;
  const std::string& given = columns.step;
  const auto step = file->step_column();
  if (const auto time = file->time_column()) {
    if (transitions && !file->next_of(file->name(*time))) {
      throw input_error{fmt::format(
          "the rows are transitions, and {} gives no time for the last next state of an episode. Count steps with "
          "--time-column none, or leave that state out with --no-next-states",
          quote(file->name(*time)))};
    }
    if (step) {
      warnings.push_back(fmt::format("windows are in the units of {}; for those of {}, name it with --time-column",
                                     quote(file->name(*time)), quote(file->name(*step))));
    }
    counts_steps = is_one_of(usual::step, name_key(file->name(*time)));
    return file->name(*time);
  }
  // A transition's next state has no step of its own.
  if (given == "none" || transitions) return "";
  counts_steps = true;
  return given.empty() && step ? file->name(*step) : given;
}

[[nodiscard]] inline monitored_file monitor_rollouts(const std::vector<log_source>& logs,
                                                     const monitor_file_options& asked, const stl::formula& requirement,
                                                     const trace_file* file) {
  stl::episode_options chosen{.each = asked.each, .series = asked.series, .time = asked.read.time};
  read_options reading = asked.read;
  reading.as_signals = true;
  reading.allow_one_episode = file != nullptr && (file->has_next_states() || without_folders(logs).size() > 1);
  column_names& columns = reading.columns;
  std::vector<std::string>& renamed = reading.feature_names;
  std::vector<std::string> signals = requirement.signals();
  // These two belong to steps, not states, so the reader knows what a final state has for them.
  const auto take = [&](bool (*names)(std::string_view)) {
    return std::erase_if(signals, [&](const std::string& signal) {
             return names(signal) && std::ranges::count(renamed.empty() ? columns.features : renamed, signal) == 0;
           }) > 0;
  };
  reading.keep_rewards = take(stl::detail::names_reward);
  reading.keep_actions = take(stl::detail::names_action);
  // The formula's names may differ from the file's, and match as they do in a single trace.
  if (renamed.empty()) renamed = columns.features = columns.features.empty() ? signals : columns.features;
  if (file != nullptr)
    std::ranges::transform(columns.features, columns.features.begin(),
                           [&](const std::string& signal) { return file->name_of(signal); });
  monitored_file found;
  const std::string clock = episode_clock(asked, file, columns, chosen.clock_counts_steps, found.warnings);
  if (!clock.empty() && std::ranges::count(renamed, clock) == 0) {
    if (columns.features.empty() && !renamed.empty())
      throw input_error{"with --feature-names, also list the columns with --features, or pass --time-column none"};
    columns.features.push_back(clock);
    renamed.push_back(clock);
  }
  if (!clock.empty()) chosen.clock = static_cast<std::size_t>(std::ranges::find(renamed, clock) - renamed.begin());
  // A column that is taken as a feature loses its usual role, unless it is named for it.
  for (const std::string& feature : columns.features) {
    const auto keep = [key = name_key(feature), &feature](std::string& role, std::string_view words) {
      if (role.empty() && is_one_of(words, key)) role = feature;
    };
    if (feature != "T" && (feature != "t" || file == nullptr || file->is_whole(feature)))
      keep(columns.step, usual::step);
    keep(columns.episode, usual::episode);
    keep(columns.terminated, usual::terminated);
    keep(columns.terminated, usual::done);
    keep(columns.truncated, usual::truncated);
    keep(columns.first, usual::first);
  }
  const rollouts<> data = read_rollouts(logs, reading);
  found.warnings.insert(found.warnings.end(), data.warnings().begin(), data.warnings().end());
  found.subject = {stl::to_string(requirement), clock, asked.each};
  found.of_episodes = stl::monitor_episodes(requirement, data, chosen);
  found.episodes.assign(data.episodes().begin(), data.episodes().end());
  return found;
}

/// Nothing for a log of arrays, which holds episodes.
[[nodiscard]] inline std::optional<trace_file> open_trace(const log_source& log, const trace_options& options,
                                                          const column_names& columns) {
  if (const memory_log* held = log.held()) {
    if (!memory_table::fits(*held, columns)) return std::nullopt;
    return trace_file{std::make_unique<memory_table>(*held), options};
  }
  line_reader lines{log.path()};
  if (holds_arrays(lines.ahead())) return std::nullopt;
  return trace_file{std::move(lines), options};
}

}  // namespace detail

RLVERIF_ENGINE stl::formula read_formula(const std::filesystem::path& path, const stl::parse_options& options) {
  const std::string bytes = detail::file_bytes(path, limits::stl_length);
  const std::string_view text = detail::text_of(bytes, path.string());
  try {
    return stl::parse(text, options);
  } catch (const input_error& error) {
    throw input_error{path.string() + ": " + error.what()};
  }
}

RLVERIF_ENGINE monitored_file monitor_file(const std::filesystem::path& path, const stl::formula& requirement,
                                           const monitor_file_options& options) {
  return monitor_files({path}, requirement, options);
}

RLVERIF_ENGINE monitored_file monitor_files(const std::vector<std::filesystem::path>& paths,
                                            const stl::formula& requirement, const monitor_file_options& options) {
  return monitor_logs(std::vector<log_source>(paths.begin(), paths.end()), requirement, options);
}

RLVERIF_ENGINE monitored_file monitor_logs(const std::vector<log_source>& logs, const stl::formula& requirement,
                                           const monitor_file_options& options) {
  const std::vector<log_source> files = detail::without_folders(logs);
  std::optional<detail::trace_file> file = detail::open_trace(
      files[0],
      {.signals = requirement.signals(), .time_column = options.time_column, .final_state = options.read.final_state},
      options.read.columns);
  if (!file) return detail::monitor_rollouts(logs, options, requirement, nullptr);
  for (const std::string& name : requirement.defined()) file->check_not_hidden(name);
  const bool transitions = !detail::with_next_values(*file, requirement.signals()).empty();
  if (files.size() == 1 && !options.episodes && !file->has_episodes() && !transitions)
    return detail::monitor_trace(options, requirement, *file);
  if (files[0].held() == nullptr && !std::filesystem::is_regular_file(files[0].path()))
    throw input_error{detail::printable(files[0].path().string()) +
                      ": episodes are read twice, so they must be in a file, not a pipe"};
  return detail::monitor_rollouts(logs, options, requirement, &*file);
}

RLVERIF_ENGINE std::optional<std::string> bare_atom(const stl::formula& requirement) {
  using namespace stl::detail;
  const auto& steps = requirement.steps();
  for (std::size_t end = steps.size(); end > 0;) {
    const step& last = steps[end - 1];
    if (is_atom(last.code)) return print(steps, end - 1);
    end -= has_window(last.code) || counts_samples(last.code) ? last.size : 1;
  }
  return std::nullopt;
}

}  // namespace rlverif
