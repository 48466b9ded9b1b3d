#pragma once

#include <rlverif/bounds/detail/interval_pass.hpp>
#include <span>
#include <vector>

// How far a float32 execution of a network may be from the real function, for analyses that bound the latter.
//
// Each neuron rounds by a little, which is known from the size of its terms. By the mean value theorem an output is off
// by the sum of those errors, each times a derivative that lies in the product of the layers' ranges of slopes. Going
// backwards from the output lets that product cancel, where a forward bound would grow by |W| in each layer.
namespace rlverif::detail {

/// For each form, at least the distance between its real value and that in any float32 execution, on the box: inputs
/// rounded, sums in any order, fused or not. It is infinite if a sum may overflow. `sums`, if there are any, hold each
/// neuron's real sum; they are of use only if the network has no more than weighted sums and products.
[[nodiscard]] std::vector<double> float32_gaps(const network& net, const box<>& inputs,
                                               std::span<const value_form> forms, std::span<const interval> sums = {});

/// The same for each output, in the network's own precision. It is 0 for float64.
[[nodiscard]] std::vector<double> execution_gap(const network& net, const box<>& inputs,
                                                std::span<const interval> sums = {});

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/bounds/detail/execution_gap.ipp>
#endif
