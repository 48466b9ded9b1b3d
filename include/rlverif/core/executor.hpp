#pragma once

#include <cstddef>

namespace rlverif {

/// Runs an indexed loop, possibly in parallel.
///
/// Law: `for_each(count, body)` calls `body(i)` once for each i below `count`, in any order, and returns when all have
/// ended. A body may call `for_each` again. If a body throws, the rest may be skipped and the caller gets the
/// exception. Algorithms cut their work and their random streams by index, never by thread, so results do not depend on
/// the model. Models: `serial_executor`, `thread_pool`, `tbb_executor`.
template <class E>
concept executor =
    requires(E& workers, std::size_t count, void (*body)(std::size_t)) { workers.for_each(count, body); };

/// Runs everything on the calling thread, in order.
struct serial_executor {
  template <class Body>
  void for_each(std::size_t count, const Body& body) const {
    for (std::size_t i = 0; i < count; ++i) body(i);
  }
};

}  // namespace rlverif
