#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <rlverif/nn/compose.hpp>
#include <rlverif/verify/detail/fit.hpp>
#include <utility>
#include <vector>

namespace rlverif {

/// The inputs, in order, but for those of any tensor of the model's file on which the outputs do not depend.
[[nodiscard]] inline std::vector<std::size_t> used_inputs(const network& net) {
  std::vector<std::size_t> used;
  std::size_t next = 0;
  for (const detail::tensor_port& port : net.source.inputs) {
    for (std::size_t i = detail::element_count(port); i > 0; --i, ++next) {
      if (!port.unused) used.push_back(next);
    }
  }
  if (next == net.input_size() && !used.empty()) return used;
  used.resize(net.input_size());
  std::iota(used.begin(), used.end(), std::size_t{0});
  return used;
}

/// The same function, of the `used_inputs` alone.
[[nodiscard]] inline network without_unused_inputs(const network& net) {
  const std::vector<std::size_t> used = used_inputs(net);
  if (used.size() == net.input_size()) return net;
  network front{used.size()};
  network::value_list given(net.input_size());  // What is not used may as well get the first input.
  for (std::size_t i = 0; i < used.size(); ++i) {
    given[used[i]] = i;
    if (std::ranges::binary_search(net.whole_inputs, used[i])) front.whole_inputs.push_back(i);
    if (!net.surely_unclipped.empty()) front.surely_unclipped.push_back(net.surely_unclipped[used[i]]);
  }
  front.set_outputs(std::move(given));
  network narrower = compose(std::move(front), net);
  narrower.source = net.source;
  std::erase_if(narrower.source.inputs, [](const detail::tensor_port& port) { return port.unused; });
  return narrower;
}

}  // namespace rlverif
