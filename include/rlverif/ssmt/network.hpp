#pragma once

#include <cstddef>
#include <rlverif/bounds/interval_bounds.hpp>
#include <rlverif/bounds/propagator.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/ssmt/real.hpp>

namespace rlverif::ssmt {

/// A network's outputs, for use in a matrix. They are undefined while an input is undefined or unbounded.
template <network_like Net, int Dim, bound_propagator<Net> Propagator = interval_bounds>
[[nodiscard]] vec<Net::output_dim, real> outputs_of(const Net& net, const vec<Dim, real>& inputs,
                                                    const Propagator& bound = {}) {
  static_assert(Net::input_dim == dynamic || Net::input_dim == Dim, "the network takes another number of inputs");
  input_box<Net> region(static_cast<std::size_t>(inputs.size()));
  detail::variable_set sources = 0;
  bool bounded = true;
  for (std::size_t i = 0; const real& input : inputs) {
    const bool finite = input.range().finite();
    region.set(i++, finite ? input.range() : interval{});
    bounded = bounded && finite;
    sources |= detail::access::sources(input);
  }
  const output_box<Net> found = bound(net, region);
  vec<Net::output_dim, real> outputs;
  outputs.resize(found.lower.size());
  for (std::size_t i = 0; real & output : outputs) {
    output = detail::access::make<real>(found[i], bounded && found[i].finite(), sources);
    ++i;
  }
  return outputs;
}

}  // namespace rlverif::ssmt
