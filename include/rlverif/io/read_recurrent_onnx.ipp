#pragma once

#include <cstddef>
#include <filesystem>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/limits.hpp>
#include <rlverif/io/onnx/graph.hpp>
#include <rlverif/io/onnx/inlining.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/outputs.hpp>
#include <rlverif/io/read_recurrent_onnx.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif {

RLVERIF_ENGINE recurrent_network read_recurrent_onnx(const std::filesystem::path& path,
                                                     const recurrent_onnx_options& options) {
  using namespace detail::onnx;
  return with_model(detail::file_bytes(path, limits::onnx_bytes), path.string(), [&](const model& parsed) {
    translator graph{parsed, path.has_parent_path() ? path.parent_path() : "."};
    const std::vector<std::size_t> sizes = graph.input_sizes();
    const std::size_t count = options.states.empty() ? sizes.size() - 1 : options.states.size();
    if (count == 0 || count >= sizes.size() || count > parsed.outputs.size()) {
      throw input_error{
          fmt::format("the graph has {} inputs and {} outputs, but needs an observation, and an input and an output "
                      "for each state; "
                      "export a single step, like forward(x, h) -> (y, h)",
                      sizes.size(), parsed.outputs.size())};
    }
    std::vector<std::string_view> states(count);
    std::size_t hidden = 0;
    for (std::size_t i = 0; i < count; ++i) {
      states[i] = options.states.empty() ? parsed.outputs[parsed.outputs.size() - count + i].name
                                         : chosen_output(parsed, options.states[i]);
      hidden += sizes[sizes.size() - count + i];
    }
    const output_roles roles{parsed};
    const std::vector<detail::tensor_port> inputs = graph.inputs();
    for (std::size_t i = 0; i < count; ++i) {
      const std::string& input = inputs[inputs.size() - count + i].name;
      if (roles.may_continue(states[i], input)) continue;
      throw input_error{
          fmt::format("the output {} does not continue the input {}; list the `states` in the order of the inputs",
                      detail::quote(states[i]), detail::quote(input))};
    }
    states.insert(states.begin(), chosen_output(parsed, options.output, states));
    network step = std::move(graph).translate(states, count);
    if (!step.choices.empty())
      throw input_error{"a recurrent policy may make only one choice; export its scores instead of their ArgMax"};
    step.source = {};
    return recurrent_network{std::move(step), vec<dynamic>::Zero(static_cast<Eigen::Index>(hidden))};
  });
}

}  // namespace rlverif
