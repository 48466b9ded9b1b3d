#pragma once

#include <CLI/CLI.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/read_options.hpp>
#include <string>

namespace rlverif::cli {

/// The arguments that say how to read a rollout file.
struct rollout_flags {
  std::string path;
  read_options options;

  void add_to(CLI::App& arguments);

  /// Prints each warning about the file.
  [[nodiscard]] rollouts<> read() const;
};

}  // namespace rlverif::cli
