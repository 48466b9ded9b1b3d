#pragma once

#include <stdexcept>

namespace rlverif {

/// A file, a value or an option cannot be used. The message says where, what was found and what was expected.
/// A violated property or a spent budget is a result, never an error.
class input_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace rlverif
