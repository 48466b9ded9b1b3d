#pragma once

#include <cstddef>
#include <functional>
#include <rlverif/core/executor.hpp>
#include <rlverif/reach/detail/any_loop.hpp>
#include <rlverif/reach/result.hpp>
#include <vector>

namespace rlverif::reach::detail {

/// What is asked of a loop.
struct problem {
  const any_loop& system;
  const requirement& required;
  const options& asked;
  std::size_t horizon = 0;  ///< The last step that is read.

  /// Whether the requirement reads the plant's state and then the action. The last action takes a step of its own.
  bool reads_action = false;

  [[nodiscard]] std::size_t steps() const noexcept { return horizon + (reads_action ? 1 : 0); }
};

/// The noise of each step, in place of the loop's. It is held for the period.
struct noise_sequence {
  std::vector<box<>> sensor, process;
};

struct replay_outcome {
  bool holds = false;     ///< Every run meets the requirement.
  bool violated = false;  ///< None does.
  std::size_t step = 0;   ///< How far they were followed.
};

/// Proves the requirement from all initial states, or refutes it. The result does not depend on the executor.
[[nodiscard]] result prove(const problem& job, const box<>& initial, executor_ref workers);

/// Follows the runs from boxes of starts and noise, without splitting them. Threads may share it.
[[nodiscard]] std::function<replay_outcome(const box<>& start, const noise_sequence& noise)> replayer(
    const problem& job);

}  // namespace rlverif::reach::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/reach/detail/prove.ipp>
#endif
