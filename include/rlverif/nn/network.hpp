#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <rlverif/core/error.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/nn/activation.hpp>
#include <rlverif/nn/detail/signature.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif {

/// The floating-point type in which a network runs, and in which its counterexamples must be representable.
enum class precision : std::uint8_t { float32, float64 };

/// What an answer about a network holds for. With a floating-point type that is the network over the reals, and also
/// every execution in that type: any order of summation, fused or not, with subnormals flushed or not.
enum class arithmetic : std::uint8_t { reals, float32, float64 };

[[nodiscard]] constexpr std::string_view to_string(arithmetic covered) noexcept {
  constexpr std::array<std::string_view, 3> names{"reals", "float32", "float64"};
  return names[static_cast<std::size_t>(covered)];
}

/// Which of several equal best scores gives the action. With `any`, a proof covers every way of choosing.
enum class tie_rule : std::uint8_t { any, first, last };

namespace limits {
inline constexpr std::size_t network_values = std::size_t{1} << 16U;   ///< Inputs and neurons together.
inline constexpr std::size_t network_weights = std::size_t{1} << 25U;  ///< Zeros between a layer's sources included.
}  // namespace limits

namespace detail {

/// A layer's part in max(a, b) = b + relu(a - b). That serves bounds, but an execution only selects, and never rounds.
enum class selection : std::uint8_t { none, gap, larger, smaller };

}  // namespace detail

/// function(weights * sources + bias), a row for each neuron.
///
/// Give the first three members. The others are claims about those, which readers make and bounds trust, so after
/// changing weights build a new layer from the three.
struct layer {
  Eigen::MatrixXd weights;
  Eigen::VectorXd bias;
  activation function = identity{};

  /// Zero if the weights and biases are exactly the model's. If they were computed, as 1 / c is for a division, the
  /// number of roundings that bounds their relative error: both ours in double, and an execution's in float32.
  std::size_t roundings = 0;

  /// Its sources are the `weights.cols()` values from this one on. `network::add` sets it.
  std::size_t first_source = 0;

  /// What the weighted sum is known to lie in, whatever the input; a log-probability is never positive, for instance.
  interval known = interval::whole();

  /// If it ends a softmax, its sums equal those of a formula in these values that no large score makes cancel, and
  /// running it uses that: the log of the sum of their exponentials, or with a neuron for each, each less that.
  std::vector<std::size_t> scores{};

  /// Likewise, if each of its sums equals the product of two values: those two.
  std::vector<std::array<std::size_t, 2>> factors{};

  /// Likewise, if each of its sums equals the `larger` or the `smaller` of two values: those two.
  detail::selection selects = detail::selection::none;
  std::vector<std::array<std::size_t, 2>> rivals{};

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(weights.rows()); }
  [[nodiscard]] std::size_t sources() const noexcept { return static_cast<std::size_t>(weights.cols()); }
};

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

  /// Appends a layer on the present outputs, and makes its neurons the outputs.
  network& then(layer next) {
    outputs_ = add(outputs_, std::move(next));
    return *this;
  }

  /// Appends a layer whose column j weighs the value `sources[j]`, and returns its values. The outputs stay.
  value_list add(std::span<const std::size_t> sources, layer next);

  void set_outputs(value_list values) {
    check_exist(values);
    if (values.empty()) detail::throw_input_error("a network needs at least one output");
    outputs_ = std::move(values);
  }

  /// Throws unless a layer of this size still fits the limits. Call it before allocating one of an untrusted size.
  void check_room(std::size_t neurons, std::size_t sources) const {
    if (neurons > limits::network_values - values_ || sources > limits::network_values ||
        neurons * sources > limits::network_weights - weights_) {
      detail::throw_input_error("the network is past the limit of " + std::to_string(limits::network_values) +
                                " inputs and neurons, or of " + std::to_string(limits::network_weights) + " weights");
    }
  }

 private:
  static Eigen::Index index(std::size_t i) noexcept { return static_cast<Eigen::Index>(i); }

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

  void check(std::span<const std::size_t> sources, const layer& next) const;

  value_list copy(std::span<const std::size_t> wanted, const value_list& distinct);

  std::size_t inputs_;
  std::size_t values_;
  std::size_t weights_ = 0;
  std::vector<layer> layers_;
  value_list outputs_;
};

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/nn/network.ipp>
#endif
