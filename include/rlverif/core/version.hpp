#pragma once

#include <string_view>

namespace rlverif {

/// The library's version. The build system reads it from this line.
inline constexpr std::string_view version = "0.1.0";

}  // namespace rlverif
