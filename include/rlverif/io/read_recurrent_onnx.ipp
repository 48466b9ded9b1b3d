#pragma once

#include <algorithm>
#include <array>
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
namespace detail::onnx {

/// How many of the inputs, of these sizes, come after the observation.
[[nodiscard]] inline std::size_t state_count(const std::vector<std::size_t>& sizes,
                                             const recurrent_onnx_options& options) {
  if (!options.states.empty()) return options.states.size();
  for (std::size_t i = 0, numbers = 0; i < sizes.size(); ++i) {
    numbers += sizes[i];
    if (numbers == options.observations) return sizes.size() - 1 - i;
  }
  return sizes.size() - 1;
}

/// Whether a name has a word like those in `h_in`, `hx` or `recurrent_out`.
[[nodiscard]] inline bool names_memory(std::string_view name) {
  constexpr std::array words{"h",      "c",         "hx",  "cx",   "hn",  "cn",   "hidden",
                             "memory", "recurrent", "rnn", "lstm", "gru", "cell", "state"};
  std::string spaced = ' ' + lower_case(name) + ' ';
  std::ranges::replace_if(spaced, [](char c) { return !is_letter(c); }, ' ');
  return std::ranges::any_of(
      words, [&](const char* word) { return spaced.find(fmt::format(" {} ", word)) != std::string::npos; });
}

inline void check_shows_memory(const model& parsed, std::string_view input, std::string_view output) {
  const auto recurs = [](const node& next) {
    return next.operation == "RNN" || next.operation == "GRU" || next.operation == "LSTM";
  };
  if (std::ranges::any_of(parsed.nodes, recurs) || (names_memory(input) && names_memory(output))) return;
  throw input_error{
      fmt::format("the property leaves out the input {}. If that is a memory, which the output {} continues, say so "
                  "with --recurrent; otherwise give it a range",
                  quote(input), quote(output))};
}

}  // namespace detail::onnx

RLVERIF_ENGINE recurrent_network read_recurrent_onnx(const std::filesystem::path& path,
                                                     const recurrent_onnx_options& options) {
  using namespace detail::onnx;
  return with_model(detail::file_bytes(path, limits::onnx_bytes), path.string(), [&](const model& parsed) {
    translator graph{parsed, path.has_parent_path() ? path.parent_path() : "."};
    const std::vector<std::size_t> sizes = graph.input_sizes();
    const std::size_t count = state_count(sizes, options);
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
      if (options.guessed) check_shows_memory(parsed, input, states[i]);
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
