#pragma once

#include <rlverif/core/thread_pool.hpp>
#include <rlverif/nn/network.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>

namespace rlverif::cli {

/// `verify`, compiled apart from flags and reports.
[[nodiscard]] verify_result run_verifier(const network& net, const property& required, const verify_options& options,
                                         thread_pool& workers);

}  // namespace rlverif::cli
