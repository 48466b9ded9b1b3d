#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/nn/network.hpp>
#include <rlverif/verify/property.hpp>
#include <string>
#include <vector>

// Whether a property was written for a network, and in which arithmetic it is to be answered.
namespace rlverif::detail {

/// Like "[1,5]".
[[nodiscard]] inline std::string shape_text(const std::vector<std::size_t>& shape) {
  std::string text;
  for (const std::size_t dim : shape) text += (text.empty() ? "" : ",") + std::to_string(dim);
  return '[' + text + ']';
}

[[nodiscard]] inline std::size_t element_count(const tensor_port& port) noexcept {
  return std::accumulate(port.shape.begin(), port.shape.end(), std::size_t{1}, std::multiplies{});
}

/// Axes of length 1 do not count, since they move no element.
[[nodiscard]] inline bool stands_for(const tensor_port& declared, const tensor_port& actual) {
  const auto squeezed = [](std::vector<std::size_t> shape) {
    std::erase(shape, 1);
    return shape;
  };
  const bool flat = declared.shape.size() == 1 && declared.shape[0] == element_count(actual);
  return (flat || squeezed(declared.shape) == squeezed(actual.shape)) &&
         (equal_ignoring_case(declared.type, "real") || equal_ignoring_case(declared.type, actual.type));
}

inline void check_ports(const std::string& what, const std::vector<tensor_port>& declared,
                        const std::vector<tensor_port>& actual) {
  if (declared.empty() || actual.empty() || std::ranges::equal(declared, actual, stands_for)) return;
  const auto listed = [](const std::vector<tensor_port>& ports) {
    std::string text;
    for (const tensor_port& port : ports)
      text += (text.empty() ? "" : ", ") + quote(port.name) + ' ' + port.type + ' ' + shape_text(port.shape);
    return text;
  };
  throw input_error{"the query declares the " + what + ' ' + listed(declared) + ", but the model has " +
                    listed(actual) +
                    "; they are matched in order, and must agree in shape, and in type unless that is real"};
}

inline void check_count(const std::string& what, std::optional<std::size_t> declared, std::size_t actual) {
  if (!declared || *declared == actual) return;
  throw input_error{"the property has " + std::to_string(*declared) + ' ' + what + (*declared == 1 ? "" : "s") +
                    ", but the network has " + std::to_string(actual)};
}

inline void check_fit(const network& net, const property& given) {
  const signature& declared = given.declared;
  if (!declared.outputs.empty() && net.source.other_outputs > 0 &&
      (net.source.output_inferred || declared.outputs.size() > 1)) {
    throw input_error{"the query declares " + std::to_string(declared.outputs.size()) + " of the model's " +
                      std::to_string(net.source.other_outputs + 1) +
                      " outputs, and one was read; declare all in order (in C++, also read `all_outputs`), or declare "
                      "one and name it with --output"};
  }
  check_ports("inputs", declared.inputs, net.source.inputs);
  check_ports("outputs", declared.outputs, net.source.outputs);
  check_count("input", given.inputs, net.input_size());
  check_count("output", given.outputs, net.output_size());
}

/// Throws if the inputs go where a trainer may have clipped them, and nobody said whether it did.
inline void check_unclipped(const network& net, const box<>& inputs, const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < net.surely_unclipped.size() && i < inputs.size(); ++i) {
    const interval sure = net.surely_unclipped[i];
    const double rounding = 1e-9 * sure.width();
    if (inputs[i].lower >= sure.lower - rounding && inputs[i].upper <= sure.upper + rounding) continue;
    throw input_error{
        "the input " + (i < names.size() ? quote(names[i]) : "X_" + std::to_string(i)) +
        " goes more than 5 deviations from its mean, where trainers commonly clip, so say whether the policy does: end "
        "its line with `clipped to -10 to 10` (Stable-Baselines3's clip_obs) or with `unclipped`. In C++, give "
        "with_observation_scaling a limit, which may be infinite"};
  }
}

/// The network's own, unless the options say otherwise. A query that declares a floating-point type is about that.
[[nodiscard]] inline arithmetic arithmetic_for(const network& net, const property& given, bool reals,
                                               bool float32 = false) {
  if (reals && float32) throw input_error{"a proof cannot both cover float32 and be over the reals alone; ask for one"};
  const auto declares = [&](const char* type) {
    const auto typed = [&](const tensor_port& port) { return equal_ignoring_case(port.type, type); };
    return std::ranges::any_of(given.declared.inputs, typed) || std::ranges::any_of(given.declared.outputs, typed);
  };
  if (float32 || declares("float32")) return arithmetic::float32;
  if (reals && !declares("float64")) return arithmetic::reals;
  return net.scalar == precision::float32 ? arithmetic::float32 : arithmetic::float64;
}

}  // namespace rlverif::detail
