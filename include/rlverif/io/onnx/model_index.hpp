#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <rlverif/io/onnx/data.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::onnx {

/// What can be told of a model's tensors without translating it.
class model_index {
 public:
  /// The model must outlive it.
  explicit model_index(const model& parsed) : model_{&parsed} {
    for (const initializer& stored : parsed.initializers) stored_[stored.name] = stored.message;
    for (const node& next : parsed.nodes) {
      if (next.outputs.size() == 1 && is_standard(next.domain)) producers_[next.outputs[0]] = &next;
    }
    find_variables();
  }

  /// Null unless that is a standard operator with one result.
  [[nodiscard]] const node* producer(std::string_view name) const {
    const auto found = producers_.find(name);
    return found == producers_.end() ? nullptr : found->second;
  }

  /// Null unless it is this operator, on so many inputs and with no attributes.
  [[nodiscard]] const node* producer(std::string_view name, std::string_view operation, std::size_t inputs) const {
    const node* from = producer(name);
    const bool fits =
        from != nullptr && from->operation == operation && from->inputs.size() == inputs && from->attributes.empty();
    return fits ? from : nullptr;
  }

  [[nodiscard]] bool is_variable(std::string_view name) const { return variables_.contains(name); }

  /// Whether any tensor may be of float16.
  [[nodiscard]] bool has_halves() const {
    constexpr auto half = static_cast<std::int64_t>(element::float16);
    const auto makes_one = [](const attribute& given) {
      if (given.is == form::tensor) return integer_field(given.bytes, 2) == half;
      return (given.name == "to" || given.name == "output_dtype") && given.integer == half;
    };
    return std::ranges::count(model_->inputs, half, &port::type) > 0 ||
           std::ranges::any_of(stored_, [](const auto& each) { return integer_field(each.second, 2) == half; }) ||
           std::ranges::any_of(model_->nodes,
                               [&](const node& next) { return std::ranges::any_of(next.attributes, makes_one); });
  }

  /// A tensor of a few numbers that is stored, or is a Constant's value.
  [[nodiscard]] std::optional<tensor> small_constant(std::string_view name) const try {
    std::string_view message = stored_.contains(name) ? stored_.at(name) : "";
    if (const node* from = producer(name);
        from != nullptr && from->operation == "Constant" && from->attributes.size() == 1) {
      if (const attribute* real = from->given("value_float", form::real)) return scalar(real->real, element::float32);
      if (const attribute* whole = from->given("value", form::tensor)) message = whole->bytes;
    }
    constexpr std::size_t longest = 1024;  // Bytes, most of which are the name.
    if (message.empty() || message.size() > longest || integer_field(message, 14) == 1) return std::nullopt;
    return stored_tensor(name, message, {});
  } catch (const input_error&) {
    return std::nullopt;  // The node that reads it says what is wrong.
  }

  /// A constant of one element that no cast on its way changes, and its rank.
  [[nodiscard]] std::optional<std::pair<double, std::size_t>> number(std::string_view name) {
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    auto& found = numbers_[name];
    bool cast = false;
    const node* from = producer(name);
    for (int steps = 0; steps < 4 && from != nullptr && !from->inputs.empty(); ++steps, from = producer(name)) {
      const attribute* to = from->given("to", form::integer);
      const bool to_real = from->operation == "Cast" && to != nullptr && (to->integer == 1 || to->integer == 11);
      if (from->operation != "Identity" && from->operation != "CastLike" && !to_real) return found;
      cast = cast || from->operation != "Identity";
      name = from->inputs[0];
    }
    const std::optional<tensor> value = small_constant(name);
    if (value && value->size() == 1 && (!cast || narrow_up<float>(value->numbers[0]) == value->numbers[0]))
      found = {value->numbers[0], value->rank()};
    return found;
  }

 private:
  using form = attribute::form;

  void find_variables() {
    std::multimap<std::string_view, const node*> readers;
    for (const node& next : model_->nodes) {
      for (std::size_t i = 0; i < next.inputs.size(); ++i) {
        if (!next.inputs[i].empty() && !ignores_values(next, i)) readers.emplace(next.inputs[i], &next);
      }
    }
    std::vector<std::string_view> open;
    for (const port& input : model_->inputs) {
      if (!stored_.contains(input.name)) open.push_back(input.name);
    }
    for (std::set<const node*> reached; !open.empty();) {
      const std::string_view name = open.back();
      open.pop_back();
      if (!variables_.insert(name).second) continue;
      for (auto [at, end] = readers.equal_range(name); at != end; ++at) {
        if (reached.insert(at->second).second)
          open.insert(open.end(), at->second->outputs.begin(), at->second->outputs.end());
      }
    }
  }

  const model* model_;
  std::map<std::string_view, std::string_view> stored_;
  std::map<std::string_view, const node*> producers_;
  std::map<std::string_view, std::optional<std::pair<double, std::size_t>>> numbers_;
  std::set<std::string_view> variables_;
};

}  // namespace rlverif::detail::onnx
