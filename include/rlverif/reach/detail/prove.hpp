#pragma once

#include <cstddef>
#include <functional>
#include <rlverif/core/executor.hpp>
#include <rlverif/reach/detail/problem.hpp>

namespace rlverif::reach::detail {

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
