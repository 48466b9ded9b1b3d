#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <optional>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/read_options.hpp>
#include <string>
#include <vector>

#include "context.hpp"

namespace rlverif::cli {

/// The arguments that say how to read a log.
struct rollout_flags {
  std::vector<std::string> paths;
  read_options options;

  void add_to(CLI::App& arguments);

  /// With each folder replaced by the logs in it.
  [[nodiscard]] std::vector<std::string> files(const context& run) const;

  /// These, with the labels of `record` if it wrote the files and none are given. Otherwise `--fail` is required.
  [[nodiscard]] rollout_flags with_failures(const context& run) const;

  /// Notes each warning about the file.
  [[nodiscard]] rollouts<> read(context& run, const budget& time) const;

  /// The same for a file that must have these features, unless the flags choose or name its features themselves.
  [[nodiscard]] rollouts<> read_features(context& run, const budget& time,
                                         const std::vector<std::string>& features) const;
};

inline constexpr std::size_t max_horizon = 1'000'000;

CLI::Option* add_horizon_option(CLI::App& arguments, std::optional<std::size_t>& horizon, const char* help);

}  // namespace rlverif::cli
