#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/bounds/detail/substitution.hpp>
#include <span>

namespace rlverif::detail {

/// A stage of a parent net while it is rewritten in a child's variables and bounded: its weights, and numbers by lane.
struct stage_draft {
  using doubles = pack<double>;
  static constexpr std::size_t width = doubles::size;

  pack_vector<double> weights, bias, noise;
  pack_vector<double> terms, middle, radius;  ///< From `bound_by_intervals`. The last two leave out the bias.
  sparse_rows<sparse_term> rows;              ///< In place of the weights, if it is sparse.
  std::size_t first_source = 0, sources = 0, stride = 0;
  bool sparse = false;

  /// Makes it dense, with room for these sizes.
  void reset(std::size_t size, std::size_t first, std::size_t count) {
    first_source = first;
    sources = count;
    stride = padded(size);
    sparse = false;
    static_cast<void>(room_for(weights, stride * (count + 1) + width));
    if (bias.size() >= stride) return;
    for (auto* numbers : {&bias, &noise, &terms, &middle, &radius}) numbers->resize(stride);
  }

  [[nodiscard]] weight_block block(std::size_t lane, std::size_t size) const noexcept {
    return {weights.data() + lane, stride, first_source, sources, size};
  }

  /// `fixed` lists the inputs that a float32 run substitutes.
  void begin(const reduced_net& parent, const stage& of, const substitution& rewrite,
             std::span<const std::size_t> fixed) {
    const auto [first, count] = rewrite.reach(of);
    reset(of.size, first, count);
    for (std::size_t i = 0; i < of.size; ++i) {
      bias[i] = parent.neurons[of.first_neuron + i].bias;
      noise[i] = parent.neurons[of.first_neuron + i].noise;
    }
    for (std::size_t i = of.size; i < stride; ++i) bias[i] = noise[i] = 0;
    sparse = of.sparse;
    rows.clear();
    if (!fixed.empty()) add_fixed_terms(parent, of, rewrite, fixed);
  }

  /// Rewrites the next neurons, which must come in order.
  void substitute(const reduced_net& parent, const stage& of, const substitution& rewrite, std::size_t lane,
                  std::size_t size) {
    if (sparse) {
      for (std::size_t i = lane; i < lane + size; ++i) rewrite.apply(parent, of, i, rows, bias[i], noise[i]);
      return;
    }
    rewrite.apply(parent, of, lane, padded(size), first_source, sources, weights.data() + lane, stride,
                  bias.data() + lane, noise.data() + lane);
  }

  /// Every source's magnitude counts as `flushed` more in the absolute terms.
  void bound_by_intervals(std::span<const envelope> variables, std::size_t lane, std::size_t size,
                          double flushed) noexcept {
    for (std::size_t i = lane; sparse && i < lane + size; ++i) {
      middle[i] = radius[i] = 0;
      terms[i] = std::abs(bias[i]);
      for (const auto [source, weight] : rows[i]) {
        const interval range = variables[source].range;
        middle[i] += weight * (range.upper + range.lower) / 2;
        radius[i] += std::abs(weight) * range.width() / 2;
        terms[i] += std::abs(weight) * (range.magnitude() + flushed);
      }
    }
    for (std::size_t i = lane; !sparse && i < lane + size; i += width) {
      doubles ends(0.0);
      doubles spread(0.0);
      doubles total = simd::abs(load(&bias[i]));
      for (std::size_t k = 0; k < sources; ++k) {
        const interval range = variables[first_source + k].range;
        const doubles weight = load(&weights[k * stride + i]);
        ends = simd::fma(weight, doubles(range.upper + range.lower), ends);
        spread = simd::fma(simd::abs(weight), doubles(range.width()), spread);
        total = simd::fma(simd::abs(weight), doubles(range.magnitude() + flushed), total);
      }
      (ends * 0.5).store_unaligned(&middle[i]);
      (spread * 0.5).store_unaligned(&radius[i]);
      total.store_unaligned(&terms[i]);
    }
  }

  /// Where a sparse neuron's sum is least, its absolute terms are smaller than `terms` by this much or more.
  [[nodiscard]] double terms_spared_at_least(std::span<const envelope> variables, std::size_t lane) const noexcept {
    double spared = 0;
    for (const auto [source, weight] : rows[lane]) {
      const interval range = variables[source].range;
      spared += std::abs(weight) * (range.magnitude() - std::abs(weight > 0 ? range.lower : range.upper));
    }
    constexpr double doubt = 0x1p-20;  // Far more than the share by which that sum of doubles is off.
    return spared * (1 - doubt);
  }

  /// Calls `visit(variable, weight)` for each term of a neuron.
  template <class Visit>
  void each_term(std::size_t lane, const Visit& visit) const {
    if (sparse) {
      for (const auto [source, weight] : rows[lane]) visit(std::size_t{source}, weight);
    }
    for (std::size_t k = 0; k < sources; ++k) visit(first_source + k, weights[k * stride + lane]);
  }

  /// Appends a stage with these lanes, which are in ascending order. Its neurons must be added next.
  void append_to(reduced_net& net, const activation* function, std::span<const std::size_t> lanes) const {
    if (sparse) {
      net.add_sparse_stage(function, lanes.size());
      for (const std::size_t lane : lanes) {
        for (const sparse_term& term : rows[lane]) net.terms.add(term);
        net.terms.end_row();
      }
      return;
    }
    double* to = net.add_stage(function, lanes.size(), first_source, sources);
    const std::size_t step = padded(lanes.size());
    if (lanes.empty() || lanes.back() + 1 == lanes.size()) {
      for (std::size_t k = 0; k < sources; ++k) {
        for (std::size_t i = 0; i < step; i += width) load(&weights[k * stride + i]).store_unaligned(to + k * step + i);
      }
    } else {
      for (std::size_t k = 0; k < sources; ++k) {
        for (std::size_t i = 0; i < lanes.size(); ++i) to[k * step + i] = weights[k * stride + lanes[i]];
      }
    }
  }

 private:
  /// A fixed input's term joins the bias, but a float32 execution still rounds it. It counts twice, since it may also
  /// cancel some of the bias. A term that might help to overflow spoils the bounds.
  void add_fixed_terms(const reduced_net& parent, const stage& of, const substitution& rewrite,
                       std::span<const std::size_t> fixed) noexcept {
    const auto add = [&](std::size_t i, std::size_t input, double weight) {
      const double term = (std::abs(weight) + 0x1p-100) * (rewrite.magnitude(input) + 0x1p-100);
      const std::uint32_t roundings = parent.neurons[of.first_neuron + i].terms;
      if (roundings > 0) noise[i] += term < 0x1p80 ? 2 * accumulated_error<float>(roundings) * term : infinity;
    };
    for (std::size_t i = 0; of.sparse && i < of.size; ++i) {
      for (const auto [source, weight] : parent.terms_of(of, i)) {
        if (source < parent.inputs && std::ranges::binary_search(fixed, source)) add(i, source, weight);
      }
    }
    for (const std::size_t input : fixed) {
      if (input - of.first_source >= of.sources) continue;
      const double* column = parent.weights_of(of) + (input - of.first_source) * of.stride;
      for (std::size_t i = 0; i < of.size; ++i) add(i, input, column[i]);
    }
  }
};

}  // namespace rlverif::detail
