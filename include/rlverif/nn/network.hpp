#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/core/error.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/nn/arithmetic.hpp>
#include <rlverif/nn/detail/signature.hpp>
#include <rlverif/nn/layer.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// Which of several equal best scores gives the action. With `any`, a proof covers every way of choosing.
enum class tie_rule : std::uint8_t { any, first, last };

namespace limits {
inline constexpr std::size_t network_values = std::size_t{1} << 21U;   ///< Inputs and neurons together.
inline constexpr std::size_t network_weights = std::size_t{1} << 25U;  ///< A shared weight counts once.
inline constexpr std::size_t network_work = std::size_t{1} << 31U;     ///< Multiply-adds for one point.
}  // namespace limits

/// A feed-forward network whose sizes are known at run time.
///
/// Its values are numbered: first the inputs, then the neurons of each layer in turn. A layer may read any earlier
/// values, so branches and skip connections need nothing special, and the outputs are a list of values.
/// One layer stands for one rounded operation of an execution: a sum of products, in any order, then the activation.
class network {
 public:
  using value_list = std::vector<std::size_t>;
  static constexpr int input_dim = dynamic;
  static constexpr int output_dim = dynamic;

  precision scalar = precision::float32;
  tie_rule ties = tie_rule::any;

  /// Whether the model's own output is the index of the best score. The outputs here are the scores.
  bool ends_in_argmax = false;

  /// If the policy makes several choices at once, the number of scores that each has among the outputs, in order.
  std::vector<std::size_t> choices{};

  /// The inputs that the model takes as integers or Booleans, in ascending order. Its first step rounds them.
  std::vector<std::size_t> whole_inputs{};

  /// The tensors of the file that it was read from.
  detail::signature source{};

  /// For each input, the range in which it surely reaches the policy unclipped; empty if there is no doubt. A property
  /// that goes beyond is refused. `with_observation_scaling` sets it when it is not told of a clip.
  std::vector<interval> surely_unclipped{};

  /// The network that returns its inputs.
  explicit network(std::size_t inputs) : inputs_{inputs}, values_{inputs} {
    if (inputs == 0 || inputs > limits::network_values) {
      detail::throw_input_error("a network needs from 1 to " + std::to_string(limits::network_values) +
                                " inputs, but has " + std::to_string(inputs));
    }
    outputs_ = run_of(0, inputs);
  }

  [[nodiscard]] std::size_t input_size() const noexcept { return inputs_; }
  [[nodiscard]] std::size_t output_size() const noexcept { return outputs_.size(); }
  [[nodiscard]] std::size_t value_count() const noexcept { return values_; }
  [[nodiscard]] const std::vector<layer>& layers() const noexcept { return layers_; }
  [[nodiscard]] const value_list& outputs() const noexcept { return outputs_; }

  /// Whether every layer is a weighted sum and an activation: no product of values, maximum, mask or softmax.
  [[nodiscard]] bool is_plain() const { return std::ranges::all_of(layers_, detail::is_linear); }

  /// Appends a layer on the present outputs, and makes its neurons the outputs.
  network& then(layer next) {
    outputs_ = add(outputs_, std::move(next));
    return *this;
  }

  /// Appends a layer whose column j weighs the value `sources[j]`, and returns its values. The outputs stay.
  value_list add(std::span<const std::size_t> sources, layer next);

  /// The same for a layer that names the values which it reads, as one taken from `layers()` does.
  value_list add(layer next);

  void set_outputs(value_list values) {
    check_exist(values);
    if (values.empty()) detail::throw_input_error("a network needs at least one output");
    outputs_ = std::move(values);
  }

  /// Throws unless a layer of this size still fits the limits. Call it before allocating one of an untrusted size.
  void check_room(std::size_t neurons, std::size_t weights_each) const {
    if (neurons > limits::network_values - values_ || weights_each > limits::network_weights ||
        neurons * weights_each > limits::network_weights - weights_) {
      refuse_size();
    }
  }

 private:
  [[noreturn]] static void refuse_size() {
    detail::throw_input_error("the network is past the limit of " + std::to_string(limits::network_values) +
                              " inputs and neurons, of " + std::to_string(limits::network_weights) +
                              " weights, or of " + std::to_string(limits::network_work) +
                              " multiplications for one input");
  }

  static value_list run_of(std::size_t first, std::size_t count) {
    value_list values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  void check_exist(std::span<const std::size_t> values) const {
    for (const std::size_t value : values) {
      if (value >= values_) detail::throw_input_error("the network has no value " + std::to_string(value));
    }
  }

  [[noreturn]] void refuse(const std::string& what) const;
  void check(const layer& next) const;
  void separate_repeats(layer& next);

  std::size_t inputs_;
  std::size_t values_;
  std::size_t weights_ = 0;
  std::size_t work_ = 0;
  std::vector<layer> layers_;
  value_list outputs_;
};

namespace detail {

/// The layer, reading `names[k]` wherever it read value k. The list must have every value that it reads.
[[nodiscard]] layer renamed(layer next, std::span<const std::size_t> names);

/// The layer that computes a value, and the value's row there; no layer for an input.
[[nodiscard]] inline std::pair<const layer*, std::size_t> origin_of(const network& net, std::size_t value) noexcept {
  std::size_t first = net.input_size();
  for (const layer& next : net.layers()) {
    const auto count = static_cast<std::size_t>(next.bias.size());
    if (value >= first && value < first + count) return {&next, value - first};
    first += count;
  }
  return {nullptr, 0};
}

}  // namespace detail
}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/nn/network.ipp>
#endif
