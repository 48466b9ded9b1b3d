#include "run_verifier.hpp"

#include <rlverif/verify/verify.hpp>

namespace rlverif::cli {

verify_result run_verifier(const network& net, const property& required, const verify_options& options,
                           thread_pool& workers) {
  return verify(net, required, options, workers);
}

}  // namespace rlverif::cli
