#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <numeric>
#include <optional>
#include <rlverif/io/onnx/data.hpp>
#include <rlverif/io/onnx/masks.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/operators.hpp>
#include <rlverif/io/onnx/rewriting.hpp>
#include <rlverif/io/onnx/wiring.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::onnx {

/// Translates the nodes that some outputs depend on, and no others.
class translator {
 public:
  /// The model must outlive it.
  translator(const model& parsed, std::filesystem::path folder, const budget& time = {})
      : wires_{parsed, rewritten(parsed, time)}, graph_{network{1}, parsed.opset, std::move(folder), time} {
    if (parsed.opset == 0) throw input_error{"the file is truncated or malformed: it names no opset"};
    if (parsed.opset < oldest_opset || parsed.opset > newest_opset) {
      throw input_error{
          fmt::format("the model has opset {}, but only {} to {} can be read; export it with one of those",
                      parsed.opset, oldest_opset, newest_opset)};
    }
    define_inputs(parsed);
  }

  /// The network's outputs are those of each of the `outputs` in turn. The last `states` of them must be as large as
  /// the graph's last inputs.
  [[nodiscard]] network translate(const std::vector<std::string_view>& outputs, std::size_t states = 0) && {
    const std::vector<std::size_t> order = wires_.schedule(outputs);
    for (tensor_port& input : graph_.net.source.inputs) input.unused = wires_.find(input.name).value_readers == 0;
    const std::set choosing = outputs.size() == states + 1 ? wires_.choosing(outputs[0]) : std::set<std::size_t>{};
    const choice_role role = wires_.read_elsewhere(choosing) ? choice_role::also_read : choice_role::only_output;
    mark_where_size_matters(wires_, order);
    for (const std::size_t i : order) run(i, choosing.contains(i) ? role : choice_role::none);
    value_list all;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const tensor result = output(outputs[i], i == 0 && !choosing.empty());
      if (i + states >= outputs.size() && wires_.find(outputs[i]).masked) {
        throw input_error{fmt::format("the state {} holds a mask of minus infinity or the lowest float; use -1e9",
                                      quote(outputs[i]))};
      }
      if (all.size() + result.size() > limits::network_values)
        throw input_error{fmt::format("the network is past the limit of {} outputs", limits::network_values)};
      if (i + states >= outputs.size() && result.size() != input_sizes_.at(input_sizes_.size() - outputs.size() + i))
        throw input_error{
            fmt::format("the output {} is not as large as the state that it continues", quote(outputs[i]))};
      graph_.net.source.outputs.push_back({std::string{outputs[i]}, type_name(result.type), result.dims});
      all.insert(all.end(), result.values.begin(), result.values.end());
    }
    if (output_marks_) graph_.net.source.masks = {least_real_score, output_marks_.stands_for};
    graph_.net.set_outputs(std::move(all));
    if (!has_doubles_) graph_.net.scalar = precision::float32;
    return std::move(graph_.net);
  }

  [[nodiscard]] const std::vector<tensor_port>& inputs() const noexcept { return graph_.net.source.inputs; }
  [[nodiscard]] const std::vector<std::size_t>& input_sizes() const noexcept { return input_sizes_; }

 private:
  using edge = wiring::edge;

  void define_inputs(const model& parsed) {
    std::size_t count = 0;
    value_list whole;
    signature source;
    for (const port& input : parsed.inputs) {
      edge& entry = wires_.find(input.name);
      if (entry.input == nullptr || !is_element(input.type)) continue;
      if (!input.has_shape) throw input_error{fmt::format("the input {} declares no shape", quote(input.name))};
      step::integers dims = input.dims;
      for (std::int64_t& dim : dims) dim = std::max<std::int64_t>(dim, 1);
      const std::size_t size = size_of(shape_of(dims));
      if (count + size > limits::network_values)
        throw input_error{fmt::format("the network is past the limit of {} inputs", limits::network_values)};
      tensor& x = entry.value.emplace(placeholder(shape_of(dims), element_of(input.type)));
      entry.untouched = true;
      std::iota(x.values.begin(), x.values.end(), count);
      if (!is_real(x.type)) whole.insert(whole.end(), x.values.begin(), x.values.end());
      source.inputs.push_back({std::string{input.name}, type_name(x.type), x.dims});
      count += input_sizes_.emplace_back(size);
    }
    if (count == 0) {
      for (const port& input : parsed.inputs) check_type(wires_.find(input.name));
    }
    graph_.net = network{count};
    graph_.net.scalar = precision::float64;
    graph_.net.source = std::move(source);
    graph_.net.whole_inputs = std::move(whole);
    for (const tensor_port& input : inputs()) note_type(element_of(wires_.find(input.name).input->type));
  }

  static void check_type(const edge& entry) {
    if (entry.input == nullptr || entry.value) return;
    throw input_error{fmt::format("the input {} is {}, which is not supported; export the model with inputs of float32",
                                  quote(entry.input->name), type_name(entry.input->type))};
  }

  void note_type(element type) noexcept {
    if (type == element::float64) has_doubles_ = true;
    if (type == element::float32 || type == element::float16) graph_.net.scalar = precision::float32;
  }

  /// Passes a variable through a layer of its own.
  void pass_through(tensor& x, const activation& function) {
    graph_.close(x);
    if (x.size() > 0) x.values = graph_.net.add(x.values, layer_of(sparse_sums::diagonal(x.size()), function));
  }

  /// With `chooses`, the scores of the choices that it holds.
  [[nodiscard]] tensor output(std::string_view name, bool chooses) {
    tensor result = fetch(name, true);
    if (!result.variable) throw input_error{fmt::format("the output {} does not depend on the inputs", quote(name))};
    graph_.close(result);
    output_marks_.include(wires_.find(name).masked);
    if (result.type == element::float16) pass_through(result, half_rounding{1});
    if (!chooses) return result;
    network& net = graph_.net;
    for (const std::size_t index : std::exchange(result.values, {})) {
      const value_list& scores = graph_.scores_of.at(index);
      graph_.spend(scores.size());
      result.values.insert(result.values.end(), scores.begin(), scores.end());
      net.choices.push_back(scores.size());
    }
    net.ends_in_argmax = true;
    if (net.choices.size() == 1) net.choices.clear();
    result.dims = {result.values.size()};
    result.type = score_type_;
    return result;
  }

  /// A reader's own copy of a tensor. The only reader of its values gets the original, open layer included.
  tensor fetch(std::string_view name, bool with_values) {
    edge& entry = wires_.find(name);
    check_type(entry);
    if (!entry.failure.empty()) throw input_error{entry.failure};
    if (!entry.value && entry.stored != nullptr)
      entry.value = stored_tensor(name, entry.stored->message, graph_.folder);
    if (!entry.value)
      throw input_error{
          fmt::format("the tensor {} is a further result of a node, which is not supported", quote(name))};
    tensor& x = *entry.value;
    graph_.spend(x.size());
    if (!x.variable) return entry.readers == 1 ? std::move(x) : x;
    if (!with_values) return placeholder(x.dims, x.type);
    // A box of reals must stand for the numbers of the input's type.
    if (std::exchange(entry.untouched, false)) {
      if (x.type == element::float16) pass_through(x, half_rounding{1});
      if (!is_real(x.type)) pass_through(x, round_activation{range_of(x.type).lower, range_of(x.type).upper});
    }
    if (entry.value_readers == 1) return std::exchange(x, {.dims = x.dims, .type = x.type, .variable = true});
    graph_.close(x);
    return x;
  }

  [[nodiscard]] step prepare(std::size_t index) {
    const node& current = wires_.nodes[index];
    const bool live = wires_.live[index];
    std::vector<std::optional<tensor>> given(current.inputs.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      const bool decided = current.operation == "If" && given[0] && given[0]->size() == 1 && !given[0]->variable;
      if (current.inputs[i].empty() || (decided && given[0]->filled_with(0) == (i == 1))) continue;
      given[i] = fetch(current.inputs[i], live && !ignores_values(current, i));
    }
    return {graph_, current, live, std::move(given)};
  }

  void run(std::size_t index, choice_role role) {
    const node& current = wires_.nodes[index];
    try {
      const node_rule& rule = operation_of(current);
      step s = prepare(index);
      s.role = role;
      check_whole_operands(s, rule);
      masking masks{s, rule, wires_};
      if (role != choice_role::none && rule.name == "ArgMax") {
        score_type_ = s.in(0).type;
        output_marks_.include(masks.marks());
      }
      tensor first = masks.translate();
      s.check_attributes();
      keep(s, rule, current.outputs.front(), std::move(first));
      for (std::size_t i = 1; tensor & further : s.further_results)
        keep(s, rule, current.outputs[i++], std::move(further));
    } catch (const reading_timeout&) {
      throw;
    } catch (const input_error& error) {
      const std::string name = current.name.empty() ? "" : ' ' + quote(current.name);
      const std::string_view cause = error.what();
      const std::string message = cause.starts_with("node ")
                                      ? std::string{cause}
                                      : fmt::format("node {}{} ({}): {}", current.place, name,
                                                    printable(current.operation.substr(0, 60)), cause);
      if (!current.conditional) throw input_error{message};
      for (const std::string_view result : current.outputs) {
        if (!result.empty()) wires_.find(result).failure = message;
      }
    }
  }

  /// Integers are held in floats, which skip some of them from 2^24 on. The sums of a quantised product are left alone,
  /// since they go on to be floats.
  [[nodiscard]] bool may_outgrow_floats(const node_rule& rule, element type) {
    has_integer_products_ = has_integer_products_ || is_one_of(rule, {"MatMulInteger", "ConvInteger"});
    return (type == element::int64 || (type == element::int32 && !has_integer_products_)) &&
           is_one_of(rule, {"Add", "CumSum", "Einsum", "Gemm", "MatMul", "Mul", "Pow", "PRelu", "ReduceL1", "ReduceSum",
                            "ReduceSumSquare", "Sub", "Sum"});
  }

  void keep(step& s, const node_rule& rule, std::string_view name, tensor result) {
    graph_.spend(result.size());
    if (name.empty()) return;
    const bool rounds = s.live && rule.does != effect::selects && rule.does != effect::moves;
    if (rounds && result.variable && may_wrap(result.type) && rule.name != "Resize" && rule.name != "Upsample")
      throw input_error{fmt::format("arithmetic in {} may overflow; cast to float32 first", type_name(result.type))};
    if (rounds && result.variable && may_outgrow_floats(rule, result.type))
      result = op::defined_within(s, std::move(result), plus_or_minus(0x1p24 - 1));
    // A runtime may round after each operator, or go on in float32, as ONNX Runtime does on a processor.
    if (rounds && result.type == element::float16 && !result.exact_constant())
      result = op::activated(s, std::move(result), half_rounding{0});
    if (s.live && result.variable && s.role == choice_role::none) note_type(result.type);
    wires_.find(name).value = std::move(result);
  }

  wiring wires_;
  assembly graph_;
  std::vector<std::size_t> input_sizes_;
  element score_type_ = element::float32;
  mask_marks output_marks_;
  bool has_doubles_ = false;
  bool has_integer_products_ = false;
};

}  // namespace rlverif::detail::onnx
