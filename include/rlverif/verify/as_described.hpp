#pragma once

#include <rlverif/verify/detail/choices.hpp>
#include <rlverif/verify/detail/fit.hpp>
#include <rlverif/verify/property.hpp>

namespace rlverif {

/// The network with the `choices` that a property states, for analyses that take no property, such as `robustness`.
/// Throws `input_error` if the property was written for another network.
[[nodiscard]] inline network as_described(network net, const property& stated) {
  detail::check_fit(net, stated);
  static_cast<void>(detail::choice_layout{net, stated.choices, net.output_size()});
  if (!stated.choices.empty()) net.choices = stated.choices;
  return net;
}

}  // namespace rlverif
