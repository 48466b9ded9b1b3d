#pragma once

#include <rlverif/nn/network.hpp>
#include <string>

namespace rlverif::cli {

/// Reads an ONNX model or a .nnet file. `output` is the name of one of its outputs or, if none has that name, its
/// position from 0. Empty means the action. If the graph has several, a note says which was read.
[[nodiscard]] network load_network(const std::string& path, const std::string& output = {});

}  // namespace rlverif::cli
