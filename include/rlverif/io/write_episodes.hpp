#pragma once

#include <rlverif/data/rollouts.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// Episodes as a CSV file that `read_rollouts` reads back: a row for each state, the final one included. If there are
/// `actions`, they name the numbers of the episodes' actions.
[[nodiscard]] std::string to_csv(const rollouts<>& episodes, const std::vector<std::string>& actions = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/write_episodes.ipp>
#endif
