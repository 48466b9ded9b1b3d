#pragma once

#include <rlverif/core/detail/engine.hpp>
#include <rlverif/io/csv/trace_file.hpp>
#include <rlverif/io/read_trace.hpp>

namespace rlverif {
RLVERIF_ENGINE trace read_trace(const std::filesystem::path& path, const trace_options& options,
                                stl::interpolation between) {
  return detail::trace_file{detail::line_reader{path}, options}.read(between);
}

}  // namespace rlverif
