#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

namespace rlverif::detail {

/// An input or an output tensor, as a model's graph or a query declares it.
struct tensor_port {
  std::string name;
  std::string type;  ///< Such as float32.
  std::vector<std::size_t> shape;
  bool unused = false;  ///< It is an input on which the outputs that were read do not depend.
};

/// An output that is below `least_real` is a stand-in for the `value` that a mask gave it, such as minus infinity.
struct output_masks {
  double least_real = -std::numeric_limits<double>::infinity();
  double value = 0;
};

/// The tensors whose elements, in order and row by row, are a network's inputs and outputs. Empty if it is not known.
struct signature {
  std::vector<tensor_port> inputs{};
  std::vector<tensor_port> outputs{};
  std::size_t other_outputs = 0;  ///< Of the graph, which were not read.
  bool output_inferred = false;   ///< The reader chose among several, and not the user.

  output_masks masks{};
};

}  // namespace rlverif::detail
