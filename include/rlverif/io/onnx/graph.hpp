#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>
#include <rlverif/io/onnx/data.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/operators.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::onnx {

/// Translates the nodes that one output depends on, and no others.
class translator {
 public:
  /// The model must outlive it.
  translator(const model& parsed, std::filesystem::path folder, const budget& time = {})
      : model_{&parsed}, graph_{network{1}, parsed.opset, std::move(folder), time}, live_(parsed.nodes.size()) {
    if (parsed.opset == 0) throw input_error{"the file is truncated or malformed: it names no opset"};
    if (parsed.opset < oldest_opset || parsed.opset > newest_opset) {
      throw input_error{
          fmt::format("the model has opset {}, but only {} to {} can be read; export it with one of those",
                      parsed.opset, oldest_opset, newest_opset)};
    }
    for (const initializer& stored : parsed.initializers) define(stored.name).stored = &stored;
    define_inputs();
    for (std::size_t i = 0; i < parsed.nodes.size(); ++i) {
      for (const std::string_view name : parsed.nodes[i].outputs) {
        if (!name.empty()) define(name).producer = i;
      }
    }
  }

  /// The network's outputs are those of each of the `outputs` in turn. The last `states` of them must be as large as
  /// the graph's last inputs.
  [[nodiscard]] network translate(const std::vector<std::string_view>& outputs, std::size_t states = 0) && {
    std::vector<std::string_view> tensors = outputs;
    const bool one_choice = outputs.size() == states + 1;
    if (one_choice) tensors[0] = before_final_reshapes(tensors[0]);
    std::vector<std::size_t> roots;
    for (const std::string_view name : tensors) {
      edge& last = find(name);
      last.value_readers = ++last.readers;
      if (last.producer) live_[roots.emplace_back(*last.producer)] = true;
    }
    const std::vector<std::size_t> order = ancestors(roots);
    count_readers(order);
    for (tensor_port& input : graph_.net.source.inputs) input.unused = find(input.name).value_readers == 0;
    for (const std::size_t i : order) run(i, one_choice && i == find(tensors[0]).producer);
    value_list all;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      tensor result = fetch(tensors[i], true);
      if (!result.variable)
        throw input_error{fmt::format("the output {} does not depend on the inputs", quote(tensors[i]))};
      if (all.size() + result.size() > limits::network_values)
        throw input_error{fmt::format("the network is past the limit of {} outputs", limits::network_values)};
      if (i + states >= tensors.size() && result.size() != input_sizes_.at(input_sizes_.size() - tensors.size() + i))
        throw input_error{
            fmt::format("the output {} is not as large as the state that it continues", quote(tensors[i]))};
      graph_.net.source.outputs.push_back(
          {std::string{outputs[i]}, type_name(static_cast<int>(result.type)), result.dims});
      graph_.close(result);
      all.insert(all.end(), result.values.begin(), result.values.end());
    }
    graph_.net.set_outputs(std::move(all));
    return std::move(graph_.net);
  }

  [[nodiscard]] const std::vector<tensor_port>& inputs() const noexcept { return graph_.net.source.inputs; }

  /// Of each floating-point input.
  [[nodiscard]] const std::vector<std::size_t>& input_sizes() const noexcept { return input_sizes_; }

 private:
  struct edge {
    std::optional<std::size_t> producer;
    const initializer* stored = nullptr;
    const port* input = nullptr;
    std::optional<tensor> value;
    std::size_t readers = 0;
    std::size_t value_readers = 0;  ///< Live nodes that need more than its shape.
  };

  edge& define(std::string_view name) {
    const auto [place, added] = edges_.try_emplace(name);
    if (!added) throw input_error{fmt::format("the graph is malformed: it defines {} twice", quote(name))};
    return place->second;
  }

  edge& find(std::string_view name) {
    const auto found = edges_.find(name);
    if (found == edges_.end())
      throw input_error{fmt::format("the graph is malformed: nothing computes the tensor {}", quote(name))};
    return found->second;
  }

  void define_inputs() {
    std::size_t count = 0;
    precision scalar = precision::float64;
    signature source;
    for (const port& input : model_->inputs) {
      if (edges_.contains(input.name) && find(input.name).stored != nullptr) continue;
      edge& entry = define(input.name);
      entry.input = &input;
      if (input.type != static_cast<int>(element::float32) && input.type != static_cast<int>(element::float64))
        continue;
      if (!input.has_shape) throw input_error{fmt::format("the input {} declares no shape", quote(input.name))};
      step::integers dims = input.dims;
      for (std::int64_t& dim : dims) dim = std::max<std::int64_t>(dim, 1);
      const std::size_t size = size_of(shape_of(dims));
      if (count + size > limits::network_values)
        throw input_error{fmt::format("the network is past the limit of {} inputs", limits::network_values)};
      entry.value = placeholder(shape_of(dims), element_of(input.type));
      std::iota(entry.value->values.begin(), entry.value->values.end(), count);
      source.inputs.push_back({std::string{input.name}, type_name(input.type), entry.value->dims});
      count += input_sizes_.emplace_back(size);
      if (entry.value->type == element::float32) scalar = precision::float32;
    }
    if (count == 0) {
      for (const port& input : model_->inputs) check_type(find(input.name));
    }
    graph_.net = network{count};
    graph_.net.scalar = scalar;
    graph_.net.source = std::move(source);
  }

  static void check_type(const edge& entry) {
    if (entry.input == nullptr || entry.value) return;
    throw input_error{
        fmt::format("the input {} is {}, but must be float32 or float64; export the model with such inputs",
                    quote(entry.input->name), type_name(entry.input->type))};
  }

  /// The result of an ArgMax, if the output is only that in another shape or type; otherwise the output.
  std::string_view before_final_reshapes(std::string_view output) {
    constexpr std::array<std::string_view, 5> reshapes{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity"};
    const auto keeps_an_index = [](const attribute& given) {
      constexpr std::array wide{element::float32, element::float64, element::int32, element::int64};
      return given.name == "saturate" || given.name == "round_mode" ||
             (given.name == "to" && std::ranges::count(wide, given.integer, [](element e) {
                                      return std::int64_t{static_cast<std::uint8_t>(e)};
                                    }) > 0);
    };
    std::string_view name = output;
    for (std::size_t steps = 0; steps < model_->nodes.size() && find(name).producer; ++steps) {
      const node& last = model_->nodes[*find(name).producer];
      if (!is_standard(last.domain) || last.inputs.empty()) break;
      if (last.operation == "ArgMax") return name;
      if (last.operation == "Cast" ? last.attributes.size() > 3 || !std::ranges::all_of(last.attributes, keeps_an_index)
                                   : std::ranges::count(reshapes, last.operation) == 0) {
        break;
      }
      name = last.inputs.front();
    }
    return output;
  }

  /// The nodes and all that they depend on, each after its own inputs. Files need not list them so.
  std::vector<std::size_t> ancestors(std::span<const std::size_t> roots) {
    enum class mark : std::uint8_t { unseen, open, done };
    std::vector<mark> marks(model_->nodes.size(), mark::unseen);
    std::vector<std::size_t> order;
    std::vector<std::pair<std::size_t, std::size_t>> path;
    while (!path.empty() || !roots.empty()) {
      if (path.empty()) {
        if (marks[roots[0]] == mark::unseen) path.emplace_back(roots[0], 0);
        roots = roots.subspan(1);
        continue;
      }
      const auto [at, next] = path.back();
      const auto& inputs = model_->nodes[at].inputs;
      marks[at] = next == inputs.size() ? mark::done : mark::open;
      if (next == inputs.size()) {
        order.push_back(at);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const auto from = inputs[next].empty() ? std::nullopt : find(inputs[next]).producer;
      if (from && marks[*from] == mark::open)
        throw input_error{fmt::format("the graph is malformed: {} depends on itself", quote(inputs[next]))};
      if (from && marks[*from] == mark::unseen) path.emplace_back(*from, 0);
    }
    return order;
  }

  void count_readers(const std::vector<std::size_t>& order) {
    for (std::size_t place = order.size(); place-- > 0;) {
      const node& current = model_->nodes[order[place]];
      for (std::size_t i = 0; i < current.inputs.size(); ++i) {
        if (current.inputs[i].empty()) continue;
        edge& entry = find(current.inputs[i]);
        ++entry.readers;
        if (!live_[order[place]] || ignores_values(current, i)) continue;
        ++entry.value_readers;
        if (entry.producer) live_[*entry.producer] = true;
      }
    }
  }

  /// A reader's own copy of a tensor. The only reader of its values gets the original, open layer included.
  tensor fetch(std::string_view name, bool with_values) {
    edge& entry = find(name);
    check_type(entry);
    if (!entry.value && entry.stored != nullptr)
      entry.value = stored_tensor(name, entry.stored->message, graph_.folder);
    if (!entry.value)
      throw input_error{
          fmt::format("the tensor {} is a further result of a node, which is not supported", quote(name))};
    tensor& x = *entry.value;
    graph_.spend(x.size());
    if (!x.variable) return entry.readers == 1 ? std::move(x) : x;
    if (!with_values) return placeholder(x.dims, x.type);
    if (entry.value_readers == 1) return std::exchange(x, {.dims = x.dims, .type = x.type, .variable = true});
    graph_.close(x);
    return x;
  }

  void run(std::size_t index, bool is_last) {
    const node& current = model_->nodes[index];
    try {
      const node_rule& known = operation_of(current);
      std::vector<std::optional<tensor>> inputs(current.inputs.size());
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!current.inputs[i].empty())
          inputs[i] = fetch(current.inputs[i], live_[index] && !ignores_values(current, i));
      }
      step s{graph_, current, live_[index], std::move(inputs)};
      tensor first = is_last && known.name == "ArgMax" ? op::final_argmax(s) : known.translate(s);
      s.check_attributes();
      if (s.live && first.variable && first.type == element::float32) graph_.net.scalar = precision::float32;
      keep(current.outputs.front(), std::move(first));
      for (std::size_t i = 1; tensor & further : s.further_results) keep(current.outputs[i++], std::move(further));
    } catch (const reading_timeout&) {
      throw;
    } catch (const input_error& error) {
      const std::string name = current.name.empty() ? "" : ' ' + quote(current.name);
      throw input_error{
          fmt::format("node {}{} ({}): {}", index, name, printable(current.operation.substr(0, 60)), error.what())};
    }
  }

  void keep(std::string_view name, tensor result) {
    graph_.spend(result.size());
    if (!name.empty()) find(name).value = std::move(result);
  }

  const model* model_;
  assembly graph_;
  std::vector<bool> live_;
  std::vector<std::size_t> input_sizes_;
  std::map<std::string_view, edge> edges_;
};

}  // namespace rlverif::detail::onnx
