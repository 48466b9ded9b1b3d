#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/bounds/propagator.hpp>
#include <rlverif/core/detail/multiply.hpp>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// Two parallel lines around a function: it lies in `slope` * z + `offsets`.
struct band {
  double slope = 0;
  interval offsets;
};

/// The band along the function's chord, which for ReLU is the one of least area (Singh et al., 2018).
template <activation_function F>
[[nodiscard]] band band_of(const F& function, interval z) noexcept {
  if (const auto exact = function.piece(z)) return {exact->slope, exact->offset};
  const double slope = chord_slope({z.lower, function.range(z.lower)}, {z.upper, function.range(z.upper)});
  const auto gap = [&](const std::array<line, 2>& lines) {
    // The mixture of the pair that is nearest to parallel.
    const double wanted = (slope - lines[0].slope) / (lines[1].slope - lines[0].slope);
    const interval mix = wanted > 0 ? std::min(wanted, 1.0) : 0;
    return ((1 - mix) * lines[0].slope + mix * lines[1].slope - slope) * z + (1 - mix) * lines[0].offset +
           mix * lines[1].offset;
  };
  const relaxation lines = function.relax(z);
  return {slope, {gap(lines.below).lower, gap(lines.above).upper}};
}

/// An affine form for each value of a network: a centre, a factor for each symbol in [-1, 1], and rounding noise.
class affine_forms {
 public:
  explicit affine_forms(const box<>& inputs) : symbols_{inputs.size()} {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      form& own = forms_.emplace_back(form{std::vector<double>(padded(symbols_ + 1)), 0, inputs[i]});
      own.numbers[0] = inputs[i].middle();
      own.numbers[i + 1] = inputs[i].radius();
    }
  }

  [[nodiscard]] interval range(std::size_t value) const noexcept { return forms_[value].range; }

  /// False on overflow.
  [[nodiscard]] bool add(const layer& next) {
    const std::size_t first = forms_.size();
    const std::size_t lanes = padded(symbols_ + 1);
    forms_.resize(first + next.size(), {std::vector<double>(lanes), 0, {}});
    const form* from = forms_.data() + next.first_source;
    vec<dynamic> terms = next.bias.cwiseAbs();
    vec<dynamic> noise = vec<dynamic>::Constant(terms.size(), 0x1p-500);
    for (std::size_t k = 0; k < next.sources(); ++k) {
      form& source = forms_[next.first_source + k];
      source.numbers.resize(lanes);
      terms +=
          next.weights.col(static_cast<Eigen::Index>(k)).cwiseAbs() * (source.spread() + std::abs(source.numbers[0]));
      noise += next.weights.col(static_cast<Eigen::Index>(k)).cwiseAbs() * source.noise;
    }
    multiply(
        next.size(), next.sources(), lanes, [](std::size_t, std::size_t) { return pack<double>(0.0); },
        [&](std::size_t i, std::size_t k) { return next.weights.data()[k * next.size() + i]; },
        [&](std::size_t k, std::size_t lane) { return load(from[k].numbers.data() + lane); },
        [&](std::size_t i, std::size_t lane, pack<double> sum) {
          sum.store_unaligned(forms_[first + i].numbers.data() + lane);
        });
    const double error = accumulated_error(2 * (next.sources() + next.roundings + 8));
    for (Eigen::Index i = 0; i < terms.size(); ++i) {
      if (!(terms[i] < 1e100)) return false;
      form& own = forms_[first + static_cast<std::size_t>(i)];
      own.numbers[0] += next.bias[i];
      own.noise = noise[i] + error * terms[i];
      const interval sum = intersection(next.known, own.numbers[0] + plus_or_minus(own.spread()));
      std::visit([&](const auto& function) { activate(own, band_of(function, sum), function.range(sum)); },
                 next.function);
      if (!(own.spread() + std::abs(own.numbers[0]) < 1e100)) return false;
    }
    return true;
  }

 private:
  struct form {
    std::vector<double> numbers;  ///< The centre, then the factors.
    double noise;
    interval range;

    /// At least the distance from the centre to any value.
    [[nodiscard]] double spread() const noexcept {
      double total = noise;
      for (std::size_t i = 1; i < numbers.size(); ++i) total += std::abs(numbers[i]);
      return total * (1 + accumulated_error(numbers.size() + 2));
    }
  };

  void activate(form& own, const band& around, interval range) {
    own.range = range;
    const double gain = std::abs(around.slope);
    const double terms = gain * (own.spread() + std::abs(own.numbers[0])) + around.offsets.magnitude();
    own.noise = gain * own.noise + accumulated_error(8) * terms + 0x1p-500;
    for (double& number : own.numbers) number *= around.slope;
    own.numbers[0] += around.offsets.middle();
    if (around.offsets.width() == 0) return;
    own.numbers.resize(padded(++symbols_ + 1));
    own.numbers[symbols_] = around.offsets.radius();
  }

  std::vector<form> forms_;
  std::size_t symbols_;
};

}  // namespace detail

/// Affine forms carried forwards, with a new symbol for each neuron that is not linear on the box.
struct zonotope_bounds {
  template <network_like Net>
  [[nodiscard]] output_box<Net> operator()(const Net& net, const input_box<Net>& inputs) const {
    return detail::at_run_time_sizes(net, inputs, [](const network& graph, const box<>& region) {
      box<> outputs = detail::unbounded_box(graph.output_size());
      detail::affine_forms forms{region};
      if (!std::ranges::all_of(graph.layers(), [&](const layer& next) { return forms.add(next); })) return outputs;
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs.set(i, forms.range(graph.outputs()[i]));
      return outputs;
    });
  }
};

}  // namespace rlverif
