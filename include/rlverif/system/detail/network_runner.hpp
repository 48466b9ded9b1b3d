#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <rlverif/system/detail/small_buffer.hpp>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Runs a network in `Scalar`. If it has only dense layers and the usual activations, it allocates nothing for sizes
/// that policies have, and one point lies across the SIMD lanes, where an `evaluator` would leave all but one idle.
template <class Scalar>
class typed_runner {
 public:
  explicit typed_runner(const network& net) : net_{&net} {
    for (const layer& next : net.layers()) {
      const auto* dense = std::get_if<dense_sums>(&next.sums);
      if (dense == nullptr || !with_usual(next.function, [](const auto& /*function*/) {})) {
        layers_.clear();
        general_.emplace(net);
        return;
      }
      const auto rows = static_cast<Eigen::Index>(padded<Scalar>(dense->size()));
      padded_layer own{matrix::Zero(rows, dense->weights.cols()), vec<dynamic, Scalar>::Zero(rows), dense};
      own.weights.topRows(dense->weights.rows()) = dense->weights.cast<Scalar>();
      own.bias.head(next.bias.size()) = next.bias.cast<Scalar>();
      layers_.push_back(std::move(own));
    }
  }

  /// Input k of lane i is `values[slots[k] * lanes + i]`, and the outputs are laid out likewise. The lanes are 1 or
  /// fill whole packs.
  void operator()(const double* values, std::span<const std::uint32_t> slots, double* outputs,
                  std::size_t lanes) const {
    if (general_) return run_general(values, slots, outputs, lanes);
    constexpr std::size_t on_stack = 8192;
    small_buffer<Scalar, on_stack> room{net_->value_count() * lanes + pack<Scalar>::size};
    Scalar* to = room.data();
    for (const std::size_t slot : slots)
      to = std::transform(values + slot * lanes, values + (slot + 1) * lanes, to, cast);
    for (std::size_t i = 0; const auto& [weights, bias, dense] : layers_) {
      const dense_view<Scalar> view{weights.data(), bias.data(), dense->size(), dense->columns(),
                                    static_cast<std::size_t>(weights.rows())};
      dense_points(view, room.data() + dense->first_source * lanes, to, lanes);
      with_usual(net_->layers()[i++].function,
                 [&](const auto& function) { activate(function, to, view.neurons * lanes); });
      to += view.neurons * lanes;
    }
    for (const std::size_t value : net_->outputs()) outputs = std::copy_n(room.data() + value * lanes, lanes, outputs);
  }

 private:
  using matrix = typename evaluator<Scalar>::matrix;

  struct padded_layer {
    matrix weights;
    vec<dynamic, Scalar> bias;
    const dense_sums* dense;
  };

  /// The caller sees to a lane that has an input which is not finite.
  static Scalar cast(double number) noexcept {
    return std::abs(number) <= std::numeric_limits<Scalar>::max() ? static_cast<Scalar>(number) : 0;
  }

  template <class Use>
  static bool with_usual(const activation& function, const Use& use) {
    const auto among = [&]<class... Kinds>() {
      return ((std::holds_alternative<Kinds>(function) && (use(std::get<Kinds>(function)), true)) || ...);
    };
    return among.template operator()<identity, relu, tanh_activation, clip>();
  }

  void run_general(const double* values, std::span<const std::uint32_t> slots, double* outputs,
                   std::size_t lanes) const {
    const auto count = static_cast<Eigen::Index>(lanes);
    matrix points{std::ssize(slots), count};
    for (Eigen::Index k = 0; const std::size_t slot : slots) {
      for (Eigen::Index i = 0; i < count; ++i) points(k, i) = cast(values[slot * lanes + static_cast<std::size_t>(i)]);
      ++k;
    }
    const matrix found = general_.value()(points);
    for (Eigen::Index k = 0; k < found.rows(); ++k) {
      for (Eigen::Index i = 0; i < count; ++i) *outputs++ = found(k, i);
    }
  }

  const network* net_;
  std::vector<padded_layer> layers_;
  std::optional<evaluator<Scalar>> general_;
};

/// A network among the equations, on doubles. The network must outlive it.
class network_runner {
 public:
  network_runner(const network& net, bool in_doubles) : outputs_{net.output_size()} {
    if (in_doubles || net.scalar == precision::float64) {
      wide_.emplace(net);
    } else {
      narrow_.emplace(net);
    }
  }

  /// An input that is not a finite number of the network's precision gives NaN, which a ReLU would otherwise hide.
  void operator()(const double* values, std::span<const std::uint32_t> slots, double* outputs,
                  std::size_t lanes) const {
    if (wide_) (*wide_)(values, slots, outputs, lanes);
    if (narrow_) (*narrow_)(values, slots, outputs, lanes);
    const double most = wide_ ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    for (const std::size_t slot : slots) {
      for (std::size_t i = 0; i < lanes; ++i) {
        if (std::abs(values[slot * lanes + i]) <= most) continue;
        for (std::size_t k = 0; k < outputs_; ++k) outputs[k * lanes + i] = std::numeric_limits<double>::quiet_NaN();
      }
    }
  }

 private:
  std::size_t outputs_;
  std::optional<typed_runner<double>> wide_;
  std::optional<typed_runner<float>> narrow_;
};

}  // namespace rlverif::detail
