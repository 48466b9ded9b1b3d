#pragma once

#include <filesystem>
#include <rlverif/io/export_result.hpp>
#include <rlverif/regions/region_set.hpp>
#include <rlverif/risk/risk_model.hpp>
#include <rlverif/system/described_system.hpp>
#include <string_view>

namespace rlverif {

/// Writes a C++ header that holds the network as the constant `exported::NAME`: an `mlp` if it is a chain of dense
/// layers, or can cheaply be made one, and otherwise a `fixed_graph`. Throws `input_error` past the limit.
export_result export_header(const network& net, const std::filesystem::path& path, std::string_view name,
                            const export_options& options = {});

/// Writes a system as the namespace `exported::NAME`, with a `plant` and a `controller` that are templates over the
/// scalar, `loop()` and `requirement()`; see docs/on-board.md.
export_result export_header(const described_system& system, const std::filesystem::path& path, std::string_view name,
                            const export_options& options = {});

/// Writes a risk model as a `risk_table`.
export_result export_header(const risk_model& model, const std::filesystem::path& path, std::string_view name,
                            const export_options& options = {});

/// The same for regions, as a `region_table`.
export_result export_header(const region_set& set, const std::filesystem::path& path, std::string_view name,
                            const export_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/export_header.ipp>
#endif
