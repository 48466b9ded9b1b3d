#pragma once

#include <map>
#include <memory>
#include <rlverif/core/budget.hpp>
#include <rlverif/io/log_source.hpp>
#include <rlverif/io/read_recurrent_onnx.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "answer.hpp"

namespace rlverif::cli {

/// A policy that has been read already.
struct held_policy {
  std::shared_ptr<const network> net;
  std::shared_ptr<const wired_policy> memory;  ///< Null unless it has one.
  std::shared_ptr<const std::string> bytes;    ///< For reading it again with other options.
  std::string output;                          ///< What `--output` was when it was read.
};

/// The text of a system file.
struct held_system {
  std::string text;
  std::string folder;  ///< Where its paths begin.
  std::string policy;  ///< The word of a held policy that takes the place of its own, if any.
};

/// Inputs in memory, each under the word that stands for it where a command takes a path.
struct held_inputs {
  std::map<std::string, held_policy> policies;
  std::map<std::string, std::string> properties;
  std::map<std::string, held_system> systems;
  std::map<std::string, std::vector<log_source>> logs;
  std::map<std::string, std::shared_ptr<const risk_model>> risk_models;
  std::map<std::string, std::shared_ptr<const region_set>> regions;
};

/// All that one run of a command knows of the world around it, files apart. The program has one kind, and Python
/// another.
class context {
 public:
  held_inputs held;
  std::string command_line;  ///< What was asked, for a page to end with.

  context() = default;
  context(const context&) = delete;
  context(context&&) = delete;
  context& operator=(const context&) = delete;
  context& operator=(context&&) = delete;
  virtual ~context() = default;

  /// `kind` is "warning", "note", "error" or "progress". Progress may come from any thread.
  void note(std::string_view kind, std::string_view message) {
    if (kind == "warning") warnings_.emplace_back(message);
    tell(kind, message);
  }

  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept { return warnings_; }

  /// Text that comes before the answer's own, and should not wait for it.
  virtual void print_early(std::string_view text) = 0;

  /// A budget of so many seconds that Ctrl-C also ends.
  [[nodiscard]] virtual budget until_interrupted(double seconds) = 0;

  /// The same for a command that the program lets Ctrl-C end outright.
  [[nodiscard]] virtual budget time_limit(double seconds) = 0;

  /// For work that has no partial answer, such as reading a file. If the time runs out while the result lives, the
  /// process may be ended with an error, so nothing may be written meanwhile. `work` completes "the time ran out
  /// while".
  [[nodiscard]] virtual std::shared_ptr<void> guard(const budget& time, std::string_view work) = 0;

  /// The budget for reading and scoring logs in that time. Where `guard` ends the process, none is needed.
  [[nodiscard]] virtual budget for_reading(const budget& time) const = 0;

  /// Passes a note on to the user. Commands call `note`, which also keeps the warnings.
  virtual void tell(std::string_view kind, std::string_view message) = 0;

 protected:
  /// So that `--timeout 0` still gives the quickest answer on a small file.
  static constexpr double least_reading_seconds = 1;

 private:
  std::vector<std::string> warnings_;
};

/// What is held under a word, or null.
template <class Input>
[[nodiscard]] const Input* find_held(const std::map<std::string, Input>& inputs, const std::string& word) {
  const auto found = inputs.find(word);
  return found == inputs.end() ? nullptr : &found->second;
}

/// The logs that these words stand for.
[[nodiscard]] inline std::vector<log_source> logs_of(const context& run, const std::vector<std::string>& words) {
  std::vector<log_source> logs;
  for (const std::string& word : words) {
    const auto* held = find_held(run.held.logs, word);
    const std::vector<log_source> own = held != nullptr ? *held : std::vector{log_source{word}};
    logs.insert(logs.end(), own.begin(), own.end());
  }
  return logs;
}

}  // namespace rlverif::cli
