#pragma once

#include <CLI/CLI.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/read_options.hpp>
#include <string>
#include <vector>

namespace rlverif::cli {

/// The arguments that say how to read a rollout file.
struct rollout_flags {
  std::string path;
  read_options options;

  void add_to(CLI::App& arguments);

  /// Prints each warning and adds it to `warnings`.
  [[nodiscard]] rollouts<> read(std::vector<std::string>& warnings) const;
};

}  // namespace rlverif::cli
