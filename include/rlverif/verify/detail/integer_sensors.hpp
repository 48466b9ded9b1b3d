#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/nn/network.hpp>
#include <rlverif/verify/detail/recorded_states.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// What the layers and the states show of the inputs that are whole numbers. One layer rounds each such tensor.
class integer_sensors {
 public:
  integer_sensors(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& states)
      : inputs_(net.input_size()), origins_(net.value_count(), none), tensors_(net.layers().size()) {
    if (net.whole_inputs.empty()) return;
    for (const std::size_t k : net.whole_inputs) inputs_[origins_[k] = k].whole = true;
    for (std::size_t i = 0, first = net.input_size(); i < net.layers().size(); first += net.layers()[i++].size())
      follow(net.layers()[i], i, first);
    for (const std::size_t value : net.outputs()) note_arithmetic(value);
    for (const std::size_t k : net.whole_inputs) {
      if (inputs_[k].tensor != none && !is_flag(states, static_cast<Eigen::Index>(k)))
        tensors_[inputs_[k].tensor].only_flags = false;
    }
  }

  [[nodiscard]] bool whole(Eigen::Index k) const noexcept { return input_at(k).whole; }

  /// The numbers of its type.
  [[nodiscard]] interval range(Eigen::Index k) const noexcept {
    return input_at(k).tensor == none ? interval::whole() : tensors_[input_at(k).tensor].range;
  }

  /// Whether it is like a pixel: of 8 or 16 bits, in a tensor that is neither a mask nor only compared or looked up.
  [[nodiscard]] bool measures(Eigen::Index k) const noexcept {
    if (!(range(k).width() < 0x1p17)) return false;
    const tensor& own = tensors_[input_at(k).tensor];
    return own.computed_with && !own.only_flags;
  }

 private:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  struct input {
    bool whole = false;
    std::size_t tensor = none;  ///< The layer that rounds it.
  };
  struct tensor {
    interval range = interval::whole();
    bool only_flags = true;
    bool computed_with = false;
  };

  [[nodiscard]] const input& input_at(Eigen::Index k) const noexcept { return inputs_[static_cast<std::size_t>(k)]; }

  void note_arithmetic(std::size_t value) {
    if (origins_[value] != none && inputs_[origins_[value]].tensor != none)
      tensors_[inputs_[origins_[value]].tensor].computed_with = true;
  }

  /// `first` is the layer's first value.
  void follow(const layer& next, std::size_t number, std::size_t first) {
    if (std::holds_alternative<step_activation>(next.function)) return;
    const auto* rounds = std::get_if<round_activation>(&next.function);
    std::vector<std::size_t> sources;
    for (std::size_t row = 0; row < next.size(); ++row) {
      if (!list_sources(next, row, sources)) return note_all_arithmetic();
      if (sources.size() != 1) {
        for (const std::size_t value : sources) note_arithmetic(value);
        continue;
      }
      const std::size_t k = origins_[first + row] = origins_[sources[0]];
      if (k == none || rounds == nullptr || inputs_[k].tensor != none) continue;
      inputs_[k].tensor = number;
      tensors_[number].range = {(*rounds)(-0x1p53), (*rounds)(0x1p53)};
    }
  }

  /// An operator that is no weighted sum may read any of them.
  void note_all_arithmetic() noexcept {
    for (tensor& each : tensors_) each.computed_with = true;
  }

  [[nodiscard]] static bool list_sources(const layer& next, std::size_t row, std::vector<std::size_t>& sources) {
    sources.clear();
    return std::visit(
        [&]<class Op>(const Op& op) {
          if constexpr (linear_operator<Op>) op.each_term(row, [&](std::size_t k, double) { sources.push_back(k); });
          return linear_operator<Op>;
        },
        next.sums);
  }

  std::vector<input> inputs_;
  std::vector<std::size_t> origins_;  // For each value, the whole input that it is a function of, if it has no other.
  std::vector<tensor> tensors_;
};

/// The same network on whole numbers, with a clip where it rounds inputs of 8 or 16 bits. Bounds lose half a step of
/// each input to a rounding, and nothing to a clip. Empty if there is no such layer.
[[nodiscard]] inline std::optional<network> without_input_rounding(const network& net) {
  const auto range_of = [](const layer& next) {
    const auto* rounds = std::get_if<round_activation>(&next.function);
    return rounds == nullptr ? interval::whole() : interval{(*rounds)(-0x1p53), (*rounds)(0x1p53)};
  };
  const auto only_rounds = [&](const layer& next) {
    const auto* copies = std::get_if<sparse_sums>(&next.sums);
    return copies != nullptr && range_of(next).width() < 0x1p17 && next.roundings == 0 && next.bias.isZero(0) &&
           std::ranges::all_of(
               copies->weights, [](double weight) { return weight == 1; }) &&
           std::ranges::all_of(
               copies->sources, [&](std::size_t k) { return std::ranges::binary_search(net.whole_inputs, k); });
  };
  if (std::ranges::none_of(net.layers(), only_rounds)) return std::nullopt;
  network same{net.input_size()};
  for (layer next : net.layers()) {
    if (only_rounds(next)) next.function = clip{range_of(next).lower, range_of(next).upper};
    same.add(std::move(next));
  }
  same.set_outputs(net.outputs());
  same.scalar = net.scalar;
  same.ties = net.ties;
  same.source = net.source;
  return same;
}

}  // namespace rlverif::detail
