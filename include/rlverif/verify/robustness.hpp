#pragma once

#include <rlverif/core/executor.hpp>
#include <rlverif/verify/robustness_result.hpp>

namespace rlverif {

/// For each column of `states`, proves that errors of the inputs cannot change the action, or finds one that does.
///
/// The action is the one that `evaluate` gives at the state. A proof covers every execution in the network's own type
/// on every input within the radius, and a counterexample is replayed. Every state gets an attack and one round of
/// bounds first, and only those that are left get branch and bound. Throws `input_error` if the states or the options
/// do not fit the network.
[[nodiscard]] robustness_result robustness(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& states,
                                           const robustness_options& options, executor_ref workers);

/// The same on all cores.
[[nodiscard]] robustness_result robustness(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& states,
                                           const robustness_options& options);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/verify/robustness.ipp>
#endif
