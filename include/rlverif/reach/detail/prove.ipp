#pragma once

#include <memory>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/reach/detail/prove.hpp>
#include <rlverif/reach/detail/search.hpp>

namespace rlverif::reach::detail {

RLVERIF_ENGINE result prove(const problem& job, const box<>& initial, executor_ref workers) {
  const traced_problem traced{job};
  return search{traced, initial}.run(workers);
}

RLVERIF_ENGINE std::function<replay_outcome(const box<>& start, const noise_sequence& noise)> replayer(
    const problem& job) {
  return [traced = std::make_shared<const traced_problem>(job)](const box<>& start, const noise_sequence& noise) {
    const cell_outcome seen = flowpipe{*traced, {.halvings = most_halvings / 2, .replayed = &noise}, start}.follow();
    return replay_outcome{seen.holds, seen.violated, seen.step};
  };
}

}  // namespace rlverif::reach::detail
