#include "load_network.hpp"

#include <rlverif/io/read_onnx.hpp>
#include <rlverif/io/read_property.hpp>
#include <string>

#include "load_problem.hpp"

namespace rlverif::cli {

network load_network(const std::string& path, const std::string& output) { return read_onnx(path, {.output = output}); }

problem load_problem(const std::string& model, const std::string& requirement, const std::string& output) {
  network policy = load_network(model, output);
  auto [net, required] = read_property(requirement).applied_to(std::move(policy));
  return {std::move(net), std::move(required), requirement + ", on " + model};
}

}  // namespace rlverif::cli
