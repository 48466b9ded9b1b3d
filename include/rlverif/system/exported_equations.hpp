#pragma once

#include <concepts>
#include <rlverif/bounds/outputs_of.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/system/detail/best_index.hpp>
#include <rlverif/system/loop.hpp>

// What the header of an exported system calls.
namespace rlverif {

/// A constant that no double equals: `number` in a simulation, and on sets all that lies in `bounds`.
template <class S>
[[nodiscard]] S inexact_constant([[maybe_unused]] double number, [[maybe_unused]] interval bounds) {
  if constexpr (std::floating_point<S>) {
    return number;
  } else {
    return S{bounds};
  }
}

/// The outputs of an exported network: on doubles as it is executed, without the heap, and otherwise by `outputs_of`.
template <const auto& Net, int Inputs, class S>
[[nodiscard]] auto exported_outputs(const vec<Inputs, S>& inputs) {
  using net_type = std::remove_cvref_t<decltype(Net)>;
  using outputs = vec<net_type::output_dim, S>;
  if constexpr (std::same_as<S, double>) {
    return outputs{Net(inputs).template cast<double>()};
  } else {
    static_assert(std::convertible_to<net_type, network>,
                  "this network is no chain of dense layers, so its exported form can only be simulated. For a proof, "
                  "read the system with rlverif::read_system");
    static const network converted = Net;
    return outputs{outputs_of(converted, inputs)};
  }
}

/// The index of the best score, as a number of the same type.
template <int Count, class S>
[[nodiscard]] S index_of_best(const vec<Count, S>& scores, tie_rule ties) {
  return detail::best_index(scores, ties);
}

}  // namespace rlverif
