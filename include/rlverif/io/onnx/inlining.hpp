#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <protozero/exception.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t onnx_nesting = 32;  ///< Of functions and branches.
}

namespace rlverif::detail::onnx {

/// Parses a model into one flat list of nodes. A call of a local function becomes the function's nodes. An If becomes
/// the nodes of both branches, and for each result an If whose inputs are the condition and the two candidates.
class inliner {
 public:
  [[nodiscard]] model operator()(std::string_view bytes) && {
    flat_ = parser_.parse(bytes);
    for (const local_function& function : flat_.functions) {
      if (!functions_.try_emplace({function.domain, function.name, function.overload}, &function).second)
        throw input_error{
            fmt::format("the model is malformed: it defines the function {} twice", quote(function.name))};
    }
    for (const node& next : std::exchange(flat_.nodes, {})) {
      add(next, {});
      ++place_;
    }
    flat_.made_names = names_;
    return std::move(flat_);
  }

 private:
  struct scope {
    std::map<std::string_view, std::string_view> names{};
    const scope* outer = nullptr;  ///< Whose names a branch sees too.
    const node* call = nullptr;    ///< With its attributes resolved.
    const local_function* function = nullptr;
    std::size_t depth = 0;
    bool conditional = false;

    [[nodiscard]] std::string_view operator[](std::string_view name) const {
      if (const auto found = names.find(name); found != names.end()) return found->second;
      if (outer != nullptr) return (*outer)[name];
      if (function == nullptr || name.empty()) return name;
      throw input_error{fmt::format("the function {} is malformed: nothing computes the tensor {}",
                                    quote(function->name), quote(name))};
    }
  };

  void declare(scope& within, std::string_view name) {
    parser_.count(1);
    constexpr std::size_t shown = 60;
    if (!name.empty())
      within.names[name] = names_->emplace_back(fmt::format("{}#{}", name.substr(0, shown), names_->size()));
  }

  void add_all(const std::vector<node>& nodes, scope& within) {
    if (within.depth > limits::onnx_nesting) {
      throw input_error{
          fmt::format("its functions and branches call themselves, or nest more than {} deep", limits::onnx_nesting)};
    }
    for (const node& next : nodes) {
      for (const std::string_view name : next.outputs) declare(within, name);
    }
    for (const node& next : nodes) add(next, within);
  }

  /// The node in the names of the flat graph. A reference to an attribute that was not given is left out.
  [[nodiscard]] node resolved(node next, const scope& within) {
    for (std::string_view& name : next.inputs) name = within[name];
    for (std::string_view& name : next.outputs) name = within[name];
    std::size_t entries = 1 + next.inputs.size() + next.outputs.size();
    for (attribute& own : next.attributes) {
      if (!own.refers_to.empty() && within.call != nullptr) {
        for (const auto* list : {&within.call->attributes, &within.function->defaults}) {
          parser_.count(list->size());
          const auto found = std::ranges::find(*list, own.refers_to, &attribute::name);
          if (found == list->end()) continue;
          const std::string_view name = own.name;
          own = *found;
          own.name = name;
          break;
        }
      }
      entries += 1 + own.reals.size() + own.integers.size() + own.texts.size();
    }
    if (within.depth > 0) parser_.count(entries);
    if (within.call != nullptr)
      std::erase_if(next.attributes, [](const attribute& own) { return !own.refers_to.empty(); });
    next.place = place_;
    next.conditional = within.conditional;
    return next;
  }

  void add(const node& written, const scope& within) {
    node next = resolved(written, within);
    if (const auto found = functions_.find({next.domain, next.operation, next.overload}); found != functions_.end()) {
      add_call(next, *found->second, within);
    } else if (next.operation == "If" && is_standard(next.domain)) {
      add_branches(next, within);
    } else {
      flat_.nodes.push_back(std::move(next));
    }
  }

  /// A node in the place of `of` that gives its result `i`.
  void add_result(const node& of, std::size_t i, std::string_view operation, std::vector<std::string_view> inputs) {
    parser_.count(1);
    node& result = flat_.nodes.emplace_back();
    result.name = of.name;
    result.operation = operation;
    result.inputs = std::move(inputs);
    result.outputs = {of.outputs[i]};
    result.place = of.place;
    result.conditional = of.conditional;
  }

  void add_call(const node& call, const local_function& function, const scope& within) {
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      throw input_error{fmt::format("node {} does not fit the function {}", place_, quote(function.name))};
    scope body{.call = &call, .function = &function, .depth = within.depth + 1, .conditional = within.conditional};
    parser_.count(function.inputs.size());
    for (std::size_t i = 0; i < function.inputs.size(); ++i)
      body.names[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    add_all(function.nodes, body);
    for (std::size_t i = 0; i < call.outputs.size(); ++i) add_result(call, i, "Identity", {body[function.outputs[i]]});
  }

  void add_branches(const node& choice, const scope& within) {
    std::vector<std::string_view> results;
    for (const std::string_view side : {"then_branch", "else_branch"}) {
      const attribute* graph = choice.given(side, attribute::form::graph);
      if (graph != nullptr) parser_.count(graph->bytes.size() >> 16U);
      const model branch = graph != nullptr ? parser_.parse_graph(graph->bytes) : model{};
      if (choice.inputs.size() != 1 || branch.outputs.size() != choice.outputs.size())
        throw input_error{fmt::format("node {} (If) is malformed: it needs a condition and two like branches", place_)};
      scope body{{}, &within, within.call, within.function, within.depth + 1, true};
      for (const auto& [name, message] : branch.initializers) {
        declare(body, name);
        flat_.initializers.push_back({body[name], message});
      }
      add_all(branch.nodes, body);
      for (const port& output : branch.outputs) results.push_back(body[output.name]);
    }
    const std::size_t count = choice.outputs.size();
    for (std::size_t i = 0; i < count; ++i)
      add_result(choice, i, "If", {choice.inputs[0], results[i], results[count + i]});
  }

  model_parser parser_;
  model flat_;
  std::map<std::array<std::string_view, 3>, const local_function*> functions_;
  std::shared_ptr<std::deque<std::string>> names_ = std::make_shared<std::deque<std::string>>();
  std::size_t place_ = 0;
};

/// Runs `read` on the parsed model. `name` is for messages.
template <class Read>
[[nodiscard]] auto with_model(std::string_view bytes, const std::string& name, const Read& read) try {
  return read(inliner{}(bytes));
} catch (const protozero::exception&) {
  const bool pointer = bytes.starts_with("version https://git-lfs");
  throw input_error{name + (pointer ? ": the file is a Git LFS pointer; fetch the model with `git lfs pull`"
                                    : ": the file is truncated or malformed, or is not an ONNX model")};
} catch (const reading_timeout& error) {
  throw reading_timeout{name + ": " + error.what()};
} catch (const input_error& error) {
  throw input_error{name + ": " + error.what()};
}

}  // namespace rlverif::detail::onnx
