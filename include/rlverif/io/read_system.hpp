#pragma once

#include <cstddef>
#include <filesystem>
#include <rlverif/io/system_options.hpp>
#include <rlverif/system/described_system.hpp>
#include <string>
#include <string_view>

namespace rlverif {
namespace limits {
inline constexpr std::size_t system_bytes = std::size_t{4} << 20U;  ///< Of a system file.
}

/// Reads a closed loop and its requirements from a TOML file; see docs/system-files.md. Throws `input_error`, with the
/// line and the cause, for a mistake and for what could be read in two ways.
[[nodiscard]] described_system read_system(const std::filesystem::path& path, system_options options = {});

/// The same for its text. Messages call it `name`.
[[nodiscard]] described_system parse_system(std::string_view text, const std::string& name,
                                            const system_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/read_system.ipp>
#endif
