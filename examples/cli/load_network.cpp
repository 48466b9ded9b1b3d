#include "load_network.hpp"

#include <rlverif/io/read_onnx.hpp>
#include <string>

namespace rlverif::cli {

network load_network(const std::string& path, const std::string& output) { return read_onnx(path, {.output = output}); }

}  // namespace rlverif::cli
