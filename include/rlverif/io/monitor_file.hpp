#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <rlverif/io/log_source.hpp>
#include <rlverif/io/read_options.hpp>
#include <rlverif/monitor/episodes.hpp>
#include <rlverif/monitor/parse.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// What a monitor was asked.
struct monitor_subject {
  std::string formula;
  std::string time_column{};  ///< Empty if rows were counted.
  stl::options options{};
  bool clock_times = false;  ///< The column holds dates or times of day, which were taken as seconds since the first.
};

struct monitor_file_options {
  read_options read{};
  stl::options each{};
  std::string time_column{};          ///< Found by its name if empty; "none" counts rows from 0.
  std::optional<double> time_unit{};  ///< The seconds in one unit of the stamps, as the formula was parsed with.
  bool episodes = false;              ///< Read the file as episodes, though no column is named for them.
  bool series = false;                ///< Also give the robustness at every sample.
};

/// A formula's verdict on a file, which held one trace or else episodes.
struct monitored_file {
  monitor_subject subject;
  std::optional<stl::monitor_result> of_trace{};
  std::optional<stl::averaged_result> averaged{};  ///< Of the trace, if the formula has an averaged operator.
  std::optional<stl::timed_robustness> series{};   ///< Of the trace, if asked for.
  stl::episodes_result of_episodes{};
  std::vector<episode> episodes{};
  std::vector<std::string> warnings{};

  [[nodiscard]] bool violated() const noexcept { return of_trace ? of_trace->violated() : of_episodes.violated > 0; }
  [[nodiscard]] bool inconclusive() const noexcept {
    return of_trace ? !of_trace->verdict : of_episodes.inconclusive > 0 || of_episodes.satisfied == 0;
  }
  /// Whether some sample had a say in a verdict. If none had, the formula holds or fails whatever the signals are.
  [[nodiscard]] bool tested() const noexcept {
    const auto timed = [](const stl::monitor_result& each) { return each.time.has_value(); };
    return of_trace ? timed(*of_trace) : std::ranges::any_of(of_episodes.episodes, timed);
  }
};

/// `stl::parse` of a file's text. Errors name the file.
[[nodiscard]] stl::formula read_formula(const std::filesystem::path& path, const stl::parse_options& options = {});

/// What `rlverif monitor` does: finds the formula's signals and the clock among the columns of a log, or a folder of
/// logs, and judges the trace or each episode.
[[nodiscard]] monitored_file monitor_file(const std::filesystem::path& path, const stl::formula& requirement,
                                          const monitor_file_options& options = {});

/// The same for the episodes of several files or folders. A file that does not say where episodes end is one.
[[nodiscard]] monitored_file monitor_files(const std::vector<std::filesystem::path>& paths,
                                           const stl::formula& requirement, const monitor_file_options& options = {});

/// The same for logs of which some may be in memory.
[[nodiscard]] monitored_file monitor_logs(const std::vector<log_source>& logs, const stl::formula& requirement,
                                          const monitor_file_options& options = {});

/// A comparison that stands under no temporal operator, as text, if the formula has one. It is judged at the first
/// sample alone, and is most often a forgotten `always`, or forgotten brackets after one.
[[nodiscard]] std::optional<std::string> bare_atom(const stl::formula& requirement);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/monitor_file.ipp>
#endif
