#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/bounds/detail/reducer.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// A target, and how much of it goes into a sum.
struct weighted_target {
  std::uint32_t target = 0;
  double weight = 0;
  double scale = 1;  ///< A weight of this size gives the target a range of about one.
};

/// Bounds a weighted sum of targets from below, and raises the bound by varying each neuron's line (Xu et al., 2021)
/// and the weights. The weight of a guard is the multiplier of a split (Wang et al., 2021). Every iterate is a proved
/// bound.
class dual_ascent {
 public:
  /// Starts on the net that `bounds` has just built, from the slopes that its neurons inherited.
  void attach(const reducer& bounds) {
    bounds_ = &bounds;
    const reduced_net& net = bounds.net();
    const std::size_t room = net.neurons.size() + 2 * width;
    for (auto* numbers : {&factors_, &through_, &values_, &sums_, &mix_, &slope_, &offset_})
      static_cast<void>(room_for(*numbers, room));
    for (std::size_t j = net.inputs; j < net.variables(); ++j) {
      const auto& [first, second] = bounds.variables()[j].lines.below;
      const double mix = (net.neurons[j].hint - first.slope) / (second.slope - first.slope);
      mix_[j] = mix > 0 && first.slope != second.slope ? std::min(mix, 1.0) : 0;
    }
  }

  /// The slope to hand down to smaller boxes.
  [[nodiscard]] double hint(std::size_t variable) const noexcept {
    return mixed(bounds_->variables()[variable].lines.below, mix_[variable]).slope;
  }

  /// One backward pass: the least that the sum can be on `inputs`, which must lie in the net's box.
  double bound(std::span<const weighted_target> sum, std::span<const interval> inputs) noexcept {
    const reduced_net& net = bounds_->net();
    const stage& last = net.target_stage();
    std::fill_n(factors_.begin(), net.variables(), 0.0);
    double constant = 0;
    for (const weighted_target& part : sum) {
      if (part.weight == 0) continue;
      const double* weights = net.weights_of(last) + part.target;
      for (std::size_t k = 0; k < last.sources; ++k) factors_[k] += part.weight * weights[k * last.stride];
      constant +=
          part.weight * net.targets()[part.target].bias - std::abs(part.weight) * bounds_->target_slack(part.target);
    }
    for (std::size_t s = net.stages.size() - 1; s-- > 0;) constant += pass_through(net.stages[s]);
    constant_ = constant;
    for (std::size_t k = 0; k < net.inputs; ++k) {
      values_[k] = factors_[k] > 0 ? inputs[k].lower : inputs[k].upper;
      constant += factors_[k] * values_[k];
    }
    return std::abs(constant) < substitution::largest ? constant : -infinity;
  }

  /// Moves the slopes, and with `vary_weights` the weights, along the gradient at the last `bound`, as far as should
  /// gain `wanted` (Polyak's step). Returns false if nothing can move.
  bool step(std::span<weighted_target> sum, double wanted, bool vary_weights) noexcept {
    const reduced_net& net = bounds_->net();
    forward();
    double norm = 0;
    for (std::size_t j = net.inputs; j < net.variables(); ++j) {
      const auto& lines = factors_[j] > 0 ? bounds_->variables()[j].lines.below : bounds_->variables()[j].lines.above;
      const double gradient = factors_[j] * (lines[1](sums_[j]) - lines[0](sums_[j]));
      const bool movable = gradient > 0 ? mix_[j] < 1 : mix_[j] > 0;
      through_[j] = movable ? gradient : 0;
      norm += through_[j] * through_[j];
    }
    const auto pull = [&](const weighted_target& part) {
      return part.scale * (sums_[net.variables() + part.target] + net.targets()[part.target].bias);
    };
    double mean = 0;
    if (vary_weights) {
      for (const weighted_target& part : sum) mean += part.weight / part.scale * pull(part);
      for (const weighted_target& part : sum) {
        if (const double gradient = pull(part) - mean; gradient > 0 || part.weight > 0)
          norm += weight_pace * gradient * gradient;
      }
    }
    const double length = wanted / norm;
    if (!(length > 0) || !(length < substitution::largest)) return false;
    for (std::size_t j = net.inputs; j < net.variables(); ++j)
      mix_[j] = std::clamp(mix_[j] + length * through_[j], 0.0, 1.0);
    if (!vary_weights) return true;
    for (weighted_target& part : sum)
      part.weight = std::max(0.0, part.weight + length * weight_pace * (pull(part) - mean) * part.scale);
    normalise(sum);
    return true;
  }

  /// Makes the weights, in units of their scales, add up to one.
  static void normalise(std::span<weighted_target> sum) noexcept {
    double total = 0;
    for (const weighted_target& part : sum) total += part.weight / part.scale;
    const bool usable = total > 1e-100 && total < 1e100;
    for (weighted_target& part : sum)
      part.weight = usable ? part.weight / total : part.scale / static_cast<double>(sum.size());
  }

  /// After `bound`: each variable's factor, of which the inputs' and `constant` make a plane below the sum, and the
  /// corner where that plane is least.
  [[nodiscard]] std::span<const double> factors() const noexcept {
    return {factors_.data(), bounds_->net().variables()};
  }
  [[nodiscard]] double constant() const noexcept { return constant_; }
  [[nodiscard]] std::span<const double> corner() const noexcept { return {values_.data(), bounds_->net().inputs}; }

 private:
  /// A weight moves the bound far more than a slope does, so it takes shorter steps.
  static constexpr double weight_pace = 0.1;

  using doubles = pack<double>;
  static constexpr std::size_t width = doubles::size;

  static linear_bound mixed(const std::array<linear_bound, 2>& lines, double mix) noexcept {
    return {(1 - mix) * lines[0].slope + mix * lines[1].slope, (1 - mix) * lines[0].offset + mix * lines[1].offset};
  }

  double pass_through(const stage& through) noexcept {
    double constant = 0;
    for (std::size_t i = 0; i < through.size; ++i) {
      const std::size_t j = through.first_neuron + i;
      const relaxation& lines = bounds_->variables()[j].lines;
      const linear_bound chosen = mixed(*(factors_[j] > 0 ? &lines.below : &lines.above), mix_[j]);
      slope_[j] = chosen.slope;
      offset_[j] = chosen.offset;
      through_[i] = factors_[j] * chosen.slope;
      constant += factors_[j] * chosen.offset;
    }
    if (through.sparse) {
      for (std::size_t i = 0; i < through.size; ++i) {
        if (through_[i] == 0) continue;
        for (const auto [source, weight] : bounds_->net().terms_of(through, i))
          factors_[source] += weight * through_[i];
      }
      return constant;
    }
    for (std::size_t i = through.size; i < through.stride; ++i) through_[i] = 0;
    const double* weights = bounds_->net().weights_of(through);
    for (std::size_t k = 0; k < through.sources; ++k, weights += through.stride) {
      doubles sum = load(weights) * load(through_.data());
      for (std::size_t i = width; i < through.stride; i += width)
        sum = simd::fma(load(weights + i), load(&through_[i]), sum);
      factors_[through.first_source + k] += total_of(sum);
    }
    return constant;
  }

  /// Runs the chosen lines at the corner.
  void forward() noexcept {
    const reduced_net& net = bounds_->net();
    for (const stage& next : net.stages) {
      weighted_sums(net, next, values_.data(), &sums_[next.first_neuron]);
      if (next.function == nullptr) break;
      for (std::size_t j = next.first_neuron; j < next.first_neuron + next.size; ++j)
        values_[j] = slope_[j] * sums_[j] + offset_[j];
    }
  }

  const reducer* bounds_ = nullptr;
  pack_vector<double> factors_, through_, values_, sums_, mix_, slope_, offset_;
  double constant_ = 0;
};

}  // namespace rlverif::detail
