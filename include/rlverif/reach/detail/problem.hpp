#pragma once

#include <cstddef>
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

}  // namespace rlverif::reach::detail
