#pragma once

#include <rlverif/regions/output_ranges.hpp>
#include <string>

namespace rlverif {

[[nodiscard]] std::string to_text(const range_result& result, const variable_names& names = {});

/// docs/verify.md lists the keys.
[[nodiscard]] std::string to_json(const range_result& result, const variable_names& names = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/output_ranges.ipp>
#endif
