#pragma once

#include <cstddef>
#include <rlverif/core/executor.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <vector>

namespace rlverif {

struct near_options {
  verify_options verifying{};
  std::size_t count = 5;  ///< The most counterexamples to give. At least 1.
};

/// A replayed counterexample, and the recorded state that is nearest to it.
struct near_counterexample {
  vec<dynamic> input;
  vec<dynamic> output;
  std::size_t state = 0;

  /// The most that any input differs from that state, in standard deviations of that input over the states. An input
  /// that never varies there is measured in the width of its range instead. It is 0 if the state itself violates.
  double distance = 0;
};

/// What `verify_near` returns.
struct near_result {
  verify_result verified{};                            ///< Its counterexample is the first of those below.
  std::vector<near_counterexample> counterexamples{};  ///< The nearest first. Nearer ones may exist.
  std::size_t states = 0;
  std::size_t states_inside = 0;     ///< Those that lie in the property's boxes.
  std::size_t states_violating = 0;  ///< Those of them that violate it.
};

/// `verify`, with counterexamples that could happen. The verdict is about the whole of the property's box, as always.
///
/// Columns of `states` that violate the property come first. If there are too few, boxes around the most promising
/// states are shrunk for as long as they hold a counterexample.
[[nodiscard]] near_result verify_near(const network& net, const property& required,
                                      const Eigen::Ref<const Eigen::MatrixXd>& states, const near_options& options,
                                      executor_ref workers);

/// The same on all cores.
[[nodiscard]] near_result verify_near(const network& net, const property& required,
                                      const Eigen::Ref<const Eigen::MatrixXd>& states,
                                      const near_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/regions/near_states.ipp>
#endif
