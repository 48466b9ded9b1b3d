#pragma once

#include <cstdint>
#include <string>

namespace rlverif {

/// What made a report, so that a reader can make it again. A page ends with this and the library's version.
struct provenance {
  std::string command{};  ///< As it would be typed. May be empty.
  std::uint64_t seed = 0;
};

}  // namespace rlverif
