#include "run_verifier.hpp"

#include <rlverif/regions/preimage.hpp>
#include <rlverif/verify/verify.hpp>
#include <string>

#include "print.hpp"

namespace rlverif::cli {

verify_result run_verifier(const network& net, const property& required, const verify_options& options,
                           thread_pool& workers) {
  return verify(net, required, options, workers);
}

rate_result run_rate(const network& net, const property& required, const rate_options& options, thread_pool& workers) {
  return rate(net, required, options, workers);
}

rate_result run_rate(const network& net, const property& required, const Eigen::MatrixXd& states) {
  return rate_on_states(net, required, states);
}

preimage_result run_preimage(const network& net, const property& required, const preimage_options& options,
                             thread_pool& workers) {
  return preimage(net, required, options, workers);
}

void warn_of_idle_requirements(const problem& loaded, const budget& time) {
  const property& whole = loaded.required;
  if (!whole.domain || whole.unwanted.parts.empty()) return;
  const std::vector<condition>& lines = whole.unwanted.parts.back().parts;
  for (std::size_t i = 0; i < lines.size() && lines.size() > 1; ++i) {
    if (!is_vacuous(loaded.net, {*whole.domain && lines[i]}, time)) continue;
    note("warning", loaded.files + ": requirement " + std::to_string(i + 1) +
                        " holds of every network, because no input is as it says; check its units");
  }
}

bool warn_of_vacuity(const problem& loaded, const budget& time) {
  const bool vacuous =
      loaded.solve([&](const network& net, const property& required) { return is_vacuous(net, required, time); });
  if (vacuous) {
    note("warning", loaded.files + ": the property contradicts itself, so every network is safe");
  } else {
    warn_of_idle_requirements(loaded, time);
  }
  return vacuous;
}

}  // namespace rlverif::cli
