#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "perceptron.hpp"

// The numbers are those of the fields in onnx.proto.
namespace rlverif::training {
namespace onnx {

constexpr std::int32_t float32 = 1;

inline void add_node(protozero::pbf_writer& graph, const std::string& type, std::initializer_list<std::string> inputs,
                     const std::string& output) {
  protozero::pbf_writer node{graph, 1};
  for (const std::string& name : inputs) node.add_string(1, name);
  node.add_string(2, output);
  node.add_string(4, type);
}

template <class Numbers>
void add_tensor(protozero::pbf_writer& graph, const std::string& name, std::initializer_list<std::int64_t> shape,
                const Numbers& numbers) {
  protozero::pbf_writer tensor{graph, 5};
  for (const std::int64_t size : shape) tensor.add_int64(1, size);
  tensor.add_int32(2, float32);
  tensor.add_packed_float(4, numbers.data(), numbers.data() + numbers.size());
  tensor.add_string(8, name);
}

/// An input (field 11) or an output (field 12) of the shape [batch, size].
inline void add_port(protozero::pbf_writer& graph, protozero::pbf_tag_type field, const std::string& name,
                     std::int64_t size) {
  protozero::pbf_writer port{graph, field};
  port.add_string(1, name);
  protozero::pbf_writer type{port, 2};
  protozero::pbf_writer tensor{type, 1};
  tensor.add_int32(1, float32);
  protozero::pbf_writer shape{tensor, 2};
  protozero::pbf_writer{shape, 1}.add_string(2, "batch");
  protozero::pbf_writer{shape, 1}.add_int64(1, size);
}

inline void add_graph(protozero::pbf_writer& model, const perceptron::layer_list& layers) {
  protozero::pbf_writer graph{model, 7};
  graph.add_string(2, "policy");
  std::string from = "observation";
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto& [weights, bias] = layers[i];
    const std::string number = std::to_string(i);
    const bool last = i + 1 == layers.size();
    // Eigen stores columns together and ONNX rows, so these are the transposed weights, which Gemm wants.
    add_tensor(graph, "weights" + number, {weights.cols(), weights.rows()}, weights);
    add_tensor(graph, "bias" + number, {bias.size()}, bias);
    add_node(graph, "Gemm", {from, "weights" + number, "bias" + number}, last ? "scores" : "sum" + number);
    from = "hidden" + number;
    if (!last) add_node(graph, "Relu", {"sum" + number}, from);
  }
  add_port(graph, 11, "observation", layers.front().weights.cols());
  add_port(graph, 12, "scores", layers.back().weights.rows());
}

}  // namespace onnx

/// The bytes of an ONNX model, of IR version 8 and operator set 13.
[[nodiscard]] inline std::string to_onnx(const perceptron::layer_list& layers) {
  std::string bytes;
  protozero::pbf_writer model{bytes};
  model.add_int64(1, 8);
  onnx::add_graph(model, layers);
  protozero::pbf_writer{model, 8}.add_int64(2, 13);
  return bytes;
}

}  // namespace rlverif::training
