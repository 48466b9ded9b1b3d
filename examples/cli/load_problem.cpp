#include "load_problem.hpp"

#include <filesystem>
#include <rlverif/io/read_property.hpp>
#include <rlverif/io/read_recurrent_onnx.hpp>
#include <string>
#include <utility>

namespace rlverif::cli {

problem load_inputs(const std::string& model, const std::string& inputs, const std::string& output) {
  stated_property stated = read_property(inputs, {.needs_requirement = false});
  const bool all = stated.needs_all_outputs() && output.empty();
  auto [net, required] =
      std::move(stated).applied_to(all ? read_onnx(model, {.all_outputs = true}) : load_network(model, output));
  return {std::move(net), std::move(required), inputs + ", on " + model, {}};
}

bool fit_with_memory(const std::string& model, const std::string& requirement, const std::string& output) try {
  // A pipe cannot be read again.
  if (!std::filesystem::is_regular_file(model) || !std::filesystem::is_regular_file(requirement)) return false;
  const auto observations = read_property(requirement).inputs();
  return read_recurrent_onnx(model, {.output = output, .observations = observations}).input_size() == observations;
} catch (const unclear_memory&) {
  return true;  // Reading it as one says what is missing.
} catch (const input_error&) {
  return false;
}

}  // namespace rlverif::cli
