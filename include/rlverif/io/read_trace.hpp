#pragma once

#include <cstddef>
#include <filesystem>
#include <rlverif/io/read_options.hpp>
#include <rlverif/monitor/options.hpp>
#include <rlverif/monitor/trace.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// Reads a CSV file, gzipped or not, with a row for each sample. docs/monitor.md has the forms.
/// Unless `between` is `sampled`, empty cells are filled as `merge_signals` does.
/// Throws `input_error` with the file, the line and the cause.
[[nodiscard]] trace read_trace(const std::filesystem::path& path, const trace_options& options = {},
                               stl::interpolation between = stl::interpolation::sampled);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/read_trace.ipp>
#endif
