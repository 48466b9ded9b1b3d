#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace rlverif {

namespace limits {
/// With the biases and the indices. A compiler needs about a gigabyte for each million.
inline constexpr std::size_t exported_weights = std::size_t{1} << 21U;
inline constexpr std::size_t exported_numbers = std::size_t{1} << 22U;  ///< Of a set of regions.
}  // namespace limits

/// What `export_header` writes beside the header.
struct export_options {
  /// Functions for firmware in C. Beside `policy.hpp`, `policy_c.h` declares them and `policy_c.cpp` defines them.
  bool c_entry = false;
};

/// What `export_header` wrote.
struct export_result {
  std::string type;                     ///< Of the constant, as C++.
  std::size_t bytes = 0;                ///< Of its numbers.
  std::vector<std::string> warnings{};  ///< How it differs from what was given.
};

}  // namespace rlverif
