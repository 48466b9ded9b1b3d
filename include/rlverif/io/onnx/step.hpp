#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/tensor.hpp>
#include <rlverif/io/onnx/value_facts.hpp>
#include <rlverif/nn/network.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::limits {
/// Elements that the nodes of a graph read and make, together. It bounds the time and the memory of loading.
inline constexpr std::size_t onnx_work = std::size_t{1} << 26U;
inline constexpr double constant_roundings = 4096;  ///< In a constant that the graph computes.
}  // namespace rlverif::limits

namespace rlverif::detail::onnx {

/// Stands in for the minus infinity of a mask. Its exponential is 0 beside that of any real score.
inline constexpr double masked_score = -0x1p64;
inline constexpr double least_real_score = -0x1p50;
inline constexpr double largest_score = 0x1p36;  ///< In size, where it meets a mask.

/// The part of a node in an output that holds nothing but choices: the results of ArgMax, in some shape and type.
enum class choice_role : std::uint8_t { none, only_output, also_read };

/// What the nodes of one graph share.
struct assembly {
  network net;
  std::int64_t opset = 0;
  std::filesystem::path folder{};  ///< For external data.
  budget time{};
  std::size_t work = 0;
  value_facts facts{};
  std::map<std::size_t, value_list> scores_of{};  ///< Of each choice in the output, by the value that is its index.

  void spend(std::size_t elements) {
    if (elements > limits::onnx_work - work)
      throw input_error{fmt::format("the graph is past the limit of {} elements in all", limits::onnx_work)};
    work += elements;
    if (time.spent()) throw reading_timeout{"time ran out while it was being read"};
  }

  /// Puts the tensor's open layer, if it has one, into the network.
  void close(tensor& x) {
    if (!x.open) return;
    x.values = x.size() == 0 ? value_list{} : net.add(x.open->sources, std::move(x.open->sum));
    x.open.reset();
  }
};

/// One node while it is translated: its attributes, its own copies of its inputs, and the way to add layers.
///
/// A node that is not `live` matters only for the shape of its result. It adds nothing to the network, and may
/// compute what no layer can. An input has an open layer only if no other node reads its values.
class step {
 public:
  using integers = std::vector<std::int64_t>;

  assembly* graph;
  bool live;
  choice_role role = choice_role::none;
  bool masked = false;                    ///< An input may hold the stand-in for minus infinity.
  std::vector<tensor> further_results{};  ///< After the first, which the operator returns.

  step(assembly& shared, const node& current, bool is_live, std::vector<std::optional<tensor>> inputs)
      : graph{&shared}, live{is_live}, node_{&current}, inputs_{std::move(inputs)}, read_(current.attributes.size()) {}

  [[nodiscard]] const node& source() const noexcept { return *node_; }
  [[nodiscard]] std::size_t input_count() const noexcept { return inputs_.size(); }
  [[nodiscard]] bool has(std::size_t i) const noexcept { return i < inputs_.size() && inputs_[i]; }

  [[nodiscard]] tensor& in(std::size_t i) {
    if (!has(i)) throw input_error{fmt::format("its input {} is missing", i + 1)};
    return *inputs_[i];
  }
  [[nodiscard]] tensor take(std::size_t i) { return std::move(in(i)); }

  /// An input that holds sizes, axes or indices.
  [[nodiscard]] integers whole_numbers(std::size_t i) {
    const tensor& given = in(i);
    if (given.variable || is_real(given.type)) {
      throw input_error{
          fmt::format("its input {} must hold whole numbers that do not depend on the network's inputs", i + 1)};
    }
    integers numbers;
    for (const double number : given.numbers) numbers.push_back(whole_number(number));
    return numbers;
  }

  [[nodiscard]] static std::int64_t whole_number(double number) noexcept {
    return static_cast<std::int64_t>(std::clamp(number, -0x1p60, 0x1p60));
  }

  /// Null if it is absent. An attribute that no operator asks for is refused by `check_attributes`.
  const attribute* find(std::string_view name, attribute::form wanted) {
    const auto found = std::ranges::find(node_->attributes, name, &attribute::name);
    if (found == node_->attributes.end()) return nullptr;
    if (found->is != wanted) throw input_error{fmt::format("its attribute {} has the wrong type", quote(name))};
    read_[static_cast<std::size_t>(found - node_->attributes.begin())] = true;
    return &*found;
  }

  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) {
    const attribute* found = find(name, attribute::form::integer);
    return found != nullptr ? found->integer : otherwise;
  }

  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) {
    const std::int64_t value = integer(name, otherwise ? 1 : 0);
    if (value != 0 && value != 1) throw input_error{fmt::format("its attribute {} must be 0 or 1", quote(name))};
    return value == 1;
  }

  [[nodiscard]] double real(std::string_view name, float otherwise) {
    const attribute* found = find(name, attribute::form::real);
    if (found != nullptr && std::isnan(found->real))
      throw input_error{fmt::format("its attribute {} is NaN", quote(name))};
    return found != nullptr ? found->real : otherwise;
  }

  [[nodiscard]] std::string_view text(std::string_view name, std::string_view otherwise) {
    const attribute* found = find(name, attribute::form::text);
    return found != nullptr ? found->bytes : otherwise;
  }

  /// A list that is an attribute or, in later versions of some operators, the input `i`.
  [[nodiscard]] std::optional<integers> list(std::string_view name,
                                             std::size_t i = std::numeric_limits<std::size_t>::max()) {
    if (has(i)) return whole_numbers(i);
    const attribute* found = find(name, attribute::form::integers);
    return found != nullptr ? std::optional{found->integers} : std::nullopt;
  }

  void check_attributes() const {
    for (std::size_t i = 0; i < read_.size(); ++i) {
      if (!read_[i])
        throw input_error{fmt::format("its attribute {} is not supported", quote(node_->attributes[i].name))};
    }
  }

  /// The result of what no layer can compute: a refusal, unless only its shape matters.
  [[nodiscard]] tensor unsupported(const shape& dims, element type, std::string_view what) const {
    if (live) {
      throw input_error{fmt::format(
          "{} is not supported; export the part of the network without it, or choose another output", what)};
    }
    return placeholder(dims, type);
  }

  /// Throws unless a layer of this size fits the limits. Call it before building one.
  void make_room(std::size_t neurons, std::size_t entries_each) const {
    if (live) graph->net.check_room(neurons, entries_each);
    graph->spend(neurons * (entries_each + 1));
  }

  /// A layer with no bias yet.
  [[nodiscard]] static open_layer begin(operation sums, value_list sources) {
    return {std::move(sources), layer_of(std::move(sums))};
  }

  /// Adds a layer whose operator is no weighted sum, and gives its neurons as a tensor.
  [[nodiscard]] tensor finished(operation sums, const value_list& sources, const shape& dims, element type) const {
    tensor result = placeholder(dims, type);
    if (live && result.size() > 0) result.values = graph->net.add(sources, layer_of(std::move(sums)));
    return result;
  }

  /// Declares that `constant` supplies weights or biases of the layer, which then allows for its error.
  void admit(open_layer& to, const tensor& constant) const {
    if (!live) return;
    const auto refusal = [&](std::string_view cause) {
      return input_error{
          (constant.name.empty() ? "a constant " : "tensor " + quote(constant.name) + ' ').append(cause)};
    };
    if (!std::ranges::all_of(constant.numbers, [](double number) { return std::isfinite(number); }))
      throw refusal("gives a weight or a bias that is not finite");
    if (!(constant.roundings <= limits::constant_roundings))
      throw refusal("is computed with so much cancellation, or so far out of range, that its value is uncertain");
    to.sum.roundings = std::max(to.sum.roundings, static_cast<std::size_t>(std::ceil(constant.roundings)));
  }

  /// The network's values for the tensor's elements. A constant gets neurons that have only a bias.
  const value_list& values(tensor& x) const {
    if (!x.variable) {
      if (!x.numbers.empty()) {
        x.open = begin(sparse_sums{.starts = positions(x.size() + 1)}, {});
        admit(*x.open, x);
        std::ranges::copy(x.numbers, x.open->sum.bias.begin());
      }
      x.variable = true;
    }
    if (!live && x.open) x = placeholder(x.dims, x.type);
    graph->close(x);
    return x.values;
  }

  /// The elements at `chosen`, in a new shape. It costs no layer.
  [[nodiscard]] tensor pick(tensor& from, const positions& chosen, shape dims) const {
    graph->spend(chosen.size());
    tensor picked{.dims = std::move(dims), .type = from.type, .variable = from.variable};
    if (from.variable) {
      const value_list& all = values(from);
      picked.values.reserve(chosen.size());
      for (const std::size_t at : chosen) picked.values.push_back(all[at]);
      return picked;
    }
    picked.roundings = from.roundings;
    picked.name = from.name;
    picked.numbers.reserve(chosen.size());
    for (const std::size_t at : chosen) picked.numbers.push_back(from.numbers[at]);
    return picked;
  }

  /// The tensor, broadcast. An open layer stays open unless elements repeat.
  [[nodiscard]] tensor stretch(tensor x, const shape& dims) const {
    const positions from = stretched(x.dims, dims);
    if (from.size() != x.size()) return pick(x, from, dims);
    x.dims = dims;
    return x;
  }

 private:
  const node* node_;
  std::vector<std::optional<tensor>> inputs_;
  std::vector<bool> read_;
};

[[nodiscard]] inline tensor result_of(open_layer sum, shape dims, element type) {
  return {.dims = std::move(dims), .type = type, .variable = true, .open = std::move(sum)};
}

}  // namespace rlverif::detail::onnx
