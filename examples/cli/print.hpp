#pragma once

#include <string_view>

namespace rlverif::cli {

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

/// Writes a line to standard error.
void note(std::string_view kind, std::string_view message);

}  // namespace rlverif::cli
