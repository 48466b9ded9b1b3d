#pragma once

#include <cstddef>
#include <rlverif/bounds/detail/affine_pass.hpp>
#include <rlverif/bounds/propagator.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// Affine forms carried forwards, with a new symbol for each neuron that is not linear on the box.
struct zonotope_bounds {
  template <network_like Net>
  [[nodiscard]] output_box<Net> operator()(const Net& net, const input_box<Net>& inputs) const {
    return detail::at_run_time_sizes(net, inputs, propagate);
  }

 private:
  static box<> propagate(const network& net, const box<>& inputs) try {
    detail::symbol_space space;
    std::vector<detail::affine> forms(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) forms[i] = detail::affine::variable(inputs[i], space);
    box<> outputs(net.output_size());
    for (std::size_t i = 0; const detail::affine& form : detail::affine_outputs(net, std::move(forms)))
      outputs.set(i++, form.range());
    return outputs;
  } catch (const detail::lost_bounds&) {
    return detail::unbounded_box(net.output_size());
  }
};

}  // namespace rlverif
