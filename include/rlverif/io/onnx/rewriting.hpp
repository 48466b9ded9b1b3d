#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/io/onnx/model_index.hpp>
#include <rlverif/io/onnx/recognition.hpp>
#include <string_view>
#include <utility>
#include <vector>

// Puts back together what an exporter took apart, since a function is bounded better whole than step by step.
namespace rlverif::detail::onnx {

/// The axes of a ReduceMean that keeps its dimensions; nothing for any other node.
[[nodiscard]] inline std::optional<std::vector<double>> axes_of_mean(const model_index& graph, const node* mean) {
  if (mean == nullptr || mean->operation != "ReduceMean" || mean->inputs.empty() || mean->inputs.size() > 2)
    return std::nullopt;
  const auto usual = [](const attribute& given) {
    return given.name == "axes" || given.integer == (given.name == "keepdims" ? 1 : 0);
  };
  if (!std::ranges::all_of(mean->attributes, usual)) return std::nullopt;
  if (mean->inputs.size() == 2) {
    const std::optional<tensor> axes = graph.small_constant(mean->inputs[1]);
    return axes ? std::optional{axes->numbers} : std::nullopt;
  }
  const attribute* axes = mean->given("axes", attribute::form::integers);
  if (axes == nullptr) return std::nullopt;
  return std::vector<double>{axes->integers.begin(), axes->integers.end()};
}

/// The ReduceMean, if the tensor is x less a mean of x.
[[nodiscard]] inline const node* mean_taken_off(const model_index& graph, std::string_view name) {
  const node* less = graph.producer(name, "Sub", 2);
  const node* mean = less != nullptr ? graph.producer(less->inputs[1]) : nullptr;
  return axes_of_mean(graph, mean) && mean->inputs[0] == less->inputs[0] ? mean : nullptr;
}

/// Empty unless the tensor is a square.
[[nodiscard]] inline std::string_view what_is_squared(model_index& graph, std::string_view name) {
  if (const node* product = graph.producer(name, "Mul", 2))
    return product->inputs[0] == product->inputs[1] ? product->inputs[0] : "";
  const node* power = graph.producer(name, "Pow", 2);
  const auto exponent = power != nullptr ? graph.number(power->inputs[1]) : std::nullopt;
  return exponent && exponent->first == 2 && exponent->second <= 1 ? power->inputs[0] : "";
}

/// (x - mean) / sqrt(variance + epsilon). Runtimes fuse it into a kernel that rounds in its own way, so it must be read
/// as the operator is. The node gets the inputs x, the axes and epsilon, and the attributes of the mean.
inline void recognise_standardising(model_index& graph, node& last) {
  if (!is_standard(last.domain) || last.operation != "Div" || last.inputs.size() != 2 || !last.attributes.empty())
    return;
  const node* mean = mean_taken_off(graph, last.inputs[0]);
  const node* root = graph.producer(last.inputs[1], "Sqrt", 1);
  const node* sum = root != nullptr ? graph.producer(root->inputs[0], "Add", 2) : nullptr;
  if (mean == nullptr || sum == nullptr || !graph.is_variable(mean->inputs[0])) return;
  const std::size_t constant = graph.number(sum->inputs[0]) ? 0 : 1;
  const auto epsilon = graph.number(sum->inputs[constant]);
  const node* variance = graph.producer(sum->inputs[1 - constant]);
  if (!epsilon || !(epsilon->first >= 0) || epsilon->second > 1 ||
      axes_of_mean(graph, variance) != axes_of_mean(graph, mean))
    return;
  const node* again = mean_taken_off(graph, what_is_squared(graph, variance->inputs[0]));
  if (again == nullptr || again->inputs[0] != mean->inputs[0] ||
      axes_of_mean(graph, again) != axes_of_mean(graph, mean))
    return;
  last.inputs = {mean->inputs[0], mean->inputs.size() == 2 ? mean->inputs[1] : "", sum->inputs[constant]};
  last.attributes = mean->attributes;
  last.joins = compound::standardising;
}

/// A logarithm that is held above a number below any logarithm. The node gets the logarithm's input, and that number.
inline void recognise_masking_log(model_index& graph, node& last) {
  constexpr double beyond = 1000;
  const bool clips = last.operation == "Clip" && last.inputs.size() == 3;
  if (!is_standard(last.domain) || !last.attributes.empty() ||
      (!clips && (last.inputs.size() != 2 || (last.operation != "Clip" && last.operation != "Max"))))
    return;
  const node* logarithm = graph.producer(last.inputs[0], "Log", 1);
  if (logarithm == nullptr || !graph.is_variable(logarithm->inputs[0])) return;
  const auto floor = graph.number(last.inputs[1]);
  const auto ceiling =
      clips && !last.inputs[2].empty() ? graph.number(last.inputs[2]) : std::pair{beyond, std::size_t{0}};
  if (!floor || floor->first > -beyond || (floor->second > 0 && last.operation == "Clip") || !ceiling ||
      ceiling->first < beyond)
    return;
  last.inputs = {logarithm->inputs[0], last.inputs[1]};
  last.joins = compound::masking_log;
}

/// a / sqrt(v) would be a product with the reciprocal of a root, which is two functions where one will do.
inline void multiply_by_reciprocal_roots(const model& parsed, const model_index& graph, std::vector<node>& nodes) {
  std::map<std::string_view, std::size_t> readers;
  for (const port& output : parsed.outputs) ++readers[output.name];
  for (const node& next : nodes) {
    for (const std::string_view name : next.inputs) ++readers[name];
  }
  for (node& next : nodes) {
    if (next.operation != "Div" || !is_standard(next.domain) || next.inputs.size() != 2) continue;
    const node* root = readers[next.inputs[1]] == 1 ? graph.producer(next.inputs[1], "Sqrt", 1) : nullptr;
    if (root == nullptr || !graph.is_variable(root->inputs[0])) continue;
    nodes[static_cast<std::size_t>(root - parsed.nodes.data())].stands_for = {reciprocal_root{}};
    next.operation = "Mul";
  }
}

/// The model's nodes, some of which now stand for several.
[[nodiscard]] inline std::vector<node> rewritten(const model& parsed, const budget& time) {
  std::vector<node> nodes = parsed.nodes;
  model_index graph{parsed};
  if (graph.has_halves()) return nodes;  // Each step may round to float16, which only a layer for each allows for.
  for (node& next : nodes) {
    recognise_standardising(graph, next);
    recognise_masking_log(graph, next);
  }
  recogniser{graph}(nodes, time);
  multiply_by_reciprocal_roots(parsed, graph, nodes);
  return nodes;
}

}  // namespace rlverif::detail::onnx
