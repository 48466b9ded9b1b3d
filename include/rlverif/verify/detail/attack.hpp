#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <rlverif/verify/detail/live_clauses.hpp>
#include <span>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Looks for a point of a region where a clause holds, on the region's reduced net. It proves nothing.
class attacker {
 public:
  /// Points that move together. It is the same on every processor, so that a seed is too.
  static constexpr std::size_t lanes = 16;

  struct effort {
    std::size_t batches = 0;  ///< Of random points. The best in each lane starts a descent.
    std::size_t steps = 0;
    double first_step = 0.25;  ///< As a share of the box.
  };

  /// How far the clauses are from holding at one point.
  [[nodiscard]] double loss_at(const reduced_net& net, const live_clauses& clauses, std::span<const double> point) {
    double* values = room_for(single_, net.neurons.size() + pack<double>::size);
    std::ranges::copy(point, values);
    for (const stage& next : net.stages) {
      weighted_sums(net, next, values, values + next.first_neuron);
      if (next.function == nullptr) break;
      std::visit(
          [&](const auto& function) {
            for (std::size_t j = next.first_neuron; j < next.first_neuron + next.size; ++j)
              values[j] = function(values[j] + net.neurons[j].bias);
          },
          *next.function);
    }
    const std::size_t first = net.variables();
    return clauses
        .nearest([&](std::size_t target) { return values[first + target] + net.neurons[first + target].bias; })
        .loss;
  }

  /// Samples, then projected descent by the sign of the gradient, with momentum. Returns the least loss, which `point`
  /// reaches. One lane starts from `point`.
  double descend(const reduced_net& net, const live_clauses& clauses, std::span<const interval> inputs,
                 std::span<double> point, const effort& spend, random_stream random, const budget& time) {
    for (auto* numbers : {&values_, &sums_, &gradients_})
      static_cast<void>(room_for(*numbers, net.neurons.size() * lanes));
    sample(net, clauses, inputs, point, spend.batches, random, time);
    momentum_.assign(net.inputs * lanes, 0.0);
    double least = infinity;
    constexpr double clearly_violated = -1e-3;  // A loss that survives the rounding of a replay.
    double length = spend.first_step;
    const double decay = std::pow(0.01, 1 / static_cast<double>(spend.steps + 1));
    for (std::size_t step = 0;; ++step, length *= decay) {
      forward(net, clauses);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (!(nearest_[lane].loss < least)) continue;
        least = nearest_[lane].loss;
        for (std::size_t k = 0; k < net.inputs; ++k) point[k] = values_[k * lanes + lane];
      }
      if (step == spend.steps || least < clearly_violated || time.spent()) return least;
      backward(net, clauses);
      for (std::size_t lane = 0; lane < lanes; ++lane) move(lane, inputs, length);
    }
  }

 private:
  using doubles = pack<double>;

  /// Half of the lanes lean towards faces and corners, where extremes tend to be.
  void sample(const reduced_net& net, const live_clauses& clauses, std::span<const interval> inputs,
              std::span<const double> start, std::size_t batches, random_stream& random, const budget& time) {
    std::array<double, lanes> least{};
    least.fill(infinity);
    momentum_.resize(net.inputs * lanes);
    for (std::size_t i = 0; i < momentum_.size(); ++i) momentum_[i] = start[i / lanes];
    for (std::size_t batch = 0; batch < batches && !time.spent(); ++batch) {
      for (std::size_t i = 0; i < momentum_.size(); ++i) {
        const interval side = inputs[i / lanes];
        const double share = i % 2 == 0 ? random.uniform() : random.uniform(-0.5, 1.5);
        values_[i] = std::clamp(side.lower + share * side.width(), side.lower, side.upper);
      }
      forward(net, clauses);
      for (std::size_t lane = 1; lane < lanes; ++lane) {
        if (!(nearest_[lane].loss < least[lane])) continue;
        least[lane] = nearest_[lane].loss;
        for (std::size_t i = lane; i < momentum_.size(); i += lanes) momentum_[i] = values_[i];
      }
      if (std::ranges::min(least) < 0) break;
    }
    std::ranges::copy(momentum_, values_.begin());
  }

  static void add_multiple(double weight, const double* from, double* to) noexcept {
    for (std::size_t lane = 0; lane < lanes; lane += doubles::size)
      simd::fma(doubles(weight), load(from + lane), load(to + lane)).store_unaligned(to + lane);
  }

  void add_up_sources(const reduced_net& net, const stage& of, double* to) const noexcept {
    const neuron* neurons = net.neurons.data() + of.first_neuron;
    if (of.sparse) {
      for (std::size_t i = 0; i < of.size; ++i, to += lanes) {
        std::fill_n(to, lanes, neurons[i].bias);
        for (const auto [source, weight] : net.terms_of(of, i)) add_multiple(weight, &values_[source * lanes], to);
      }
      return;
    }
    const double* weights = net.weights_of(of);
    const double* from = values_.data() + of.first_source * lanes;
    multiply(
        of.size, of.sources, lanes, [=](std::size_t i, std::size_t) { return doubles(neurons[i].bias); },
        [=, stride = of.stride](std::size_t i, std::size_t k) { return weights[k * stride + i]; },
        [=](std::size_t k, std::size_t lane) { return load(from + k * lanes + lane); },
        [=](std::size_t i, std::size_t lane, doubles sum) { sum.store_unaligned(to + i * lanes + lane); });
  }

  void forward(const reduced_net& net, const live_clauses& clauses) {
    for (const stage& next : net.stages) {
      double* to = values_.data() + next.first_neuron * lanes;
      add_up_sources(net, next, to);
      if (next.function == nullptr) break;
      std::copy_n(to, next.size * lanes, sums_.data() + next.first_neuron * lanes);
      std::visit([&](const auto& function) { activate(function, to, next.size * lanes); }, *next.function);
    }
    const double* targets = values_.data() + net.variables() * lanes;
    for (std::size_t lane = 0; lane < lanes; ++lane)
      nearest_[lane] = clauses.nearest([&](std::size_t target) { return targets[target * lanes + lane]; });
  }

  /// The gradient of the targets that keep each lane's nearest clause from holding, the worst counting most.
  void backward(const reduced_net& net, const live_clauses& clauses) {
    std::fill_n(gradients_.begin(), net.neurons.size() * lanes, 0.0);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double loss = nearest_[lane].loss;
      for (const weighted_target& part : clauses[nearest_[lane].clause]) {
        const std::size_t at = (net.variables() + part.target) * lanes + lane;
        gradients_[at] = part.scale * std::max(0.0, part.scale * values_[at] - loss + std::abs(loss) + 1e-12);
      }
    }
    for (std::size_t s = net.stages.size(); s-- > 0;) {
      const stage& next = net.stages[s];
      double* own = gradients_.data() + next.first_neuron * lanes;
      const double* sums = sums_.data() + next.first_neuron * lanes;
      if (next.function != nullptr) {
        std::visit(
            [&](const auto& function) {
              for (std::size_t i = 0; i < next.size * lanes; ++i) own[i] *= function.derivative(sums[i]);
            },
            *next.function);
      }
      if (next.sparse) {
        for (std::size_t i = 0; i < next.size; ++i) {
          for (const auto [source, weight] : net.terms_of(next, i))
            add_multiple(weight, own + i * lanes, &gradients_[source * lanes]);
        }
        continue;
      }
      const double* weights = net.weights_of(next);
      double* to = gradients_.data() + next.first_source * lanes;
      multiply(
          next.sources, next.size, lanes, [=](std::size_t k, std::size_t lane) { return load(to + k * lanes + lane); },
          [=, stride = next.stride](std::size_t k, std::size_t i) { return weights[k * stride + i]; },
          [=](std::size_t i, std::size_t lane) { return load(own + i * lanes + lane); },
          [=](std::size_t k, std::size_t lane, doubles sum) { sum.store_unaligned(to + k * lanes + lane); });
    }
  }

  void move(std::size_t lane, std::span<const interval> inputs, double length) noexcept {
    double total = 0;
    for (std::size_t k = 0; k < inputs.size(); ++k) total += std::abs(gradients_[k * lanes + lane]) * inputs[k].width();
    if (!(total > 0) || !std::isfinite(total)) return;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const std::size_t at = k * lanes + lane;
      momentum_[at] = 0.5 * momentum_[at] + gradients_[at] * inputs[k].width() / total;
      if (momentum_[at] == 0) continue;
      values_[at] = std::clamp(values_[at] - std::copysign(length * inputs[k].width(), momentum_[at]), inputs[k].lower,
                               inputs[k].upper);
    }
  }

  pack_vector<double> single_, values_, sums_, gradients_;
  std::vector<double> momentum_;
  std::array<live_clauses::nearness, lanes> nearest_{};
};

}  // namespace rlverif::detail
