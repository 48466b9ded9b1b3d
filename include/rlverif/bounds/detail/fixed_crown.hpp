#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <rlverif/bounds/detail/fixed_lines.hpp>
#include <rlverif/nn/mlp.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rlverif::detail {

/// How the sums of each layer are bounded: by intervals alone, which is quick, or by going back from each too.
/// With `all_refined` no neuron and no rival is ever skipped, so the work is the same for every box.
enum class layer_bounds : std::uint8_t { intervals, refined, all_refined };

template <class Net>
class fixed_crown;

/// CROWN on an `mlp`, in its own precision and on the stack. Bounds hold over the reals and as the `mlp` computes
/// unless a sum overflows.
///
/// A bound is a sum of coefficients times one layer's values, plus a constant. Each step back replaces those values.
/// Whatever it rounds, and whatever an execution rounds, is at most `error` times a coefficient times the absolute
/// terms of that value, so each value carries that much slack. Several bounds lie across the SIMD lanes.
template <class Scalar, class... Layers>
class fixed_crown<mlp<Scalar, Layers...>> {
  using net_type = mlp<Scalar, Layers...>;
  using scalars = pack<Scalar>;
  using limits = std::numeric_limits<Scalar>;
  static constexpr std::size_t parts = sizeof...(Layers);
  static constexpr auto sizes = mlp_sizes<mlp_part<Scalar, Layers>...>();
  static constexpr std::size_t widest = padded<Scalar>(std::ranges::max(sizes));
  static constexpr std::size_t lanes = scalars::size;
  // An execution's sum, the product with the weights, and two terms of the constant for each value.
  static constexpr auto error = static_cast<Scalar>(accumulated_error<Scalar>(5 * widest + parts + 64));

 public:
  /// The network must outlive it.
  fixed_crown(const net_type& net, const box<net_type::input_dim>& inputs,
              layer_bounds how = layer_bounds::refined) noexcept
      : net_{&net}, how_{how} {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      lower_[k] = static_cast<Scalar>(inputs[k].lower);
      upper_[k] = static_cast<Scalar>(inputs[k].upper);
    }
    undo_narrowing<Scalar>(ranges(), sizes[0]);
    note_sizes(sizes[0]);
    inputs_.hold(ranges(), error);
    [&]<std::size_t... I>(std::index_sequence<I...>) { (pass<I>(), ...); }(std::make_index_sequence<parts>{});
  }

  [[nodiscard]] box<net_type::output_dim> outputs() const noexcept {
    box<net_type::output_dim> found;
    for (std::size_t i = 0; i < sizes.back(); ++i) found.set(i, {lower_[i], upper_[i]});
    return found;
  }

  /// Whether this output is proved to be above every other throughout the box.
  [[nodiscard]] bool is_best(std::size_t output) const noexcept {
    // A final softmax keeps the order of its scores, unless they are so near that it rounds them to a tie.
    constexpr bool soft = normalising_layer<layer_at<parts - 1>>;
    constexpr auto margin = static_cast<Scalar>(soft ? accumulated_error<Scalar>(256) : 0);
    bool best = usable_;
    for (std::size_t rival = 0; rival < sizes.back() && usable_ && (best || thorough()); ++rival) {
      const bool settled = rival == output || upper_[rival] < lower_[output];
      if (settled && !thorough()) continue;
      alignas(scalars) values weights{};
      weights[rival] = 1;
      weights[output] = -1;
      const volatile Scalar lead =
          underflow() + highest_alone<parts - (soft ? 1 : 0)>(weights);  // Never optimised away.
      best = (settled || (lead < -margin && lead >= -limits::max())) && best;
    }
    return best;
  }

 private:
  using index = std::conditional_t<(widest <= 0x8000), std::uint16_t, std::uint32_t>;
  using values = std::array<Scalar, widest>;
  using rows = std::array<Scalar, widest * lanes>;

  template <std::size_t Size>
  struct value_list {
    std::array<index, Size + 1> at{};
    std::size_t count = 0;

    void add(std::size_t value, bool wanted = true) noexcept {
      at[count] = static_cast<index>(value);
      count += wanted ? 1 : 0;
    }
  };

  template <std::size_t Inputs, std::size_t Outputs>
  struct dense_notes {
    value_list<Inputs> live;  // The sources that are not always zero.
    alignas(scalars) std::array<Scalar, padded<Scalar>(Outputs)> slack{};
  };

  template <std::size_t I>
  using layer_at = std::tuple_element_t<I, std::tuple<Layers..., void>>;
  template <std::size_t I>
  static constexpr bool is_dense = mlp_part<Scalar, layer_at<I>>::inputs > 0;

  template <std::size_t... I>
  static auto notes_of(std::index_sequence<I...>) -> std::tuple<
      std::conditional_t<is_dense<I>, dense_notes<sizes[I], sizes[I + 1]>, fixed_lines<Scalar, sizes[I]>>...>;

  [[nodiscard]] bool thorough() const noexcept { return how_ == layer_bounds::all_refined; }
  [[nodiscard]] box_lanes<Scalar> ranges() noexcept { return {lower_.data(), upper_.data()}; }

  /// Where a value may overflow, only intervals go on.
  void note_sizes(std::size_t count) noexcept {
    scalars total(Scalar{0});
    std::fill(lower_.begin() + count, lower_.begin() + padded<Scalar>(count), Scalar{0});
    std::fill(upper_.begin() + count, upper_.begin() + padded<Scalar>(count), Scalar{0});
    for (std::size_t i = 0; i < count; i += lanes) total += simd::abs(load(&lower_[i])) + simd::abs(load(&upper_[i]));
    magnitudes_ += total_of(total);
    usable_ = usable_ && magnitudes_ < limits::max() / 8;
  }

  template <std::size_t I>
  void pass() noexcept {
    auto& notes = std::get<I>(notes_);
    const auto& part = net_->template get<I>();
    if constexpr (is_dense<I>) {
      const dense_view<Scalar> dense = view_of(part);
      bound_sums<I>(dense);
      note_sizes(sizes[I + 1]);
      if (I > 0 && usable_ && how_ != layer_bounds::intervals) refine<I>(dense);
    } else if constexpr (joint_layer<layer_at<I>>) {
      run_joint<layer_at<I>, sizes[I], 1>(ranges());
      note_sizes(sizes[I]);
      notes.hold(ranges(), error);
    } else {
      if (usable_) notes.relax(part, ranges(), error);
      activate(part, ranges(), sizes[I]);
      note_sizes(sizes[I]);
    }
  }

  /// Intervals and slack for the sums of a dense layer, in one pass over the weights of the live sources. The slack is
  /// more than the centre's, the radius's and an execution's sums round together, so it widens the intervals too.
  template <std::size_t I>
  void bound_sums(const dense_view<Scalar>& dense) noexcept {
    auto& notes = std::get<I>(notes_);
    constexpr std::size_t sources = sizes[I];
    constexpr Scalar floor = underflow_floor<Scalar>;
    alignas(scalars) std::array<values, 3> source;  // NOLINT(*-member-init): set just below
    auto& [centres, radii, magnitudes] = source;
    for (std::size_t k = 0; k < sources; k += lanes) {
      const scalars lower = load(&lower_[k]);
      const scalars upper = load(&upper_[k]);
      (upper * Scalar{0.5} + lower * Scalar{0.5}).store_unaligned(&centres[k]);
      (upper * Scalar{0.5} - lower * Scalar{0.5} + floor).store_unaligned(&radii[k]);
      simd::max(-lower, upper).store_unaligned(&magnitudes[k]);
    }
    std::array<index, sources + 1> dead;  // NOLINT(*-member-init): set just below
    std::size_t live = 0;
    const Scalar zero = thorough() ? -1 : 0;  // No size is below it.
#pragma GCC unroll 4
    for (std::size_t k = 0; k < sources; ++k) {
      notes.live.at[live] = dead[k - live] = static_cast<index>(k);
      live += std::abs(lower_[k]) + std::abs(upper_[k]) <= zero ? 0U : 1U;  // A NaN is live.
    }
    notes.live.count = live;

    constexpr std::size_t packs = padded<Scalar>(sizes[I + 1]) / lanes;
    constexpr std::size_t tile = lanes == 1 ? 1 : std::gcd(packs, 4);
    for (std::size_t first = 0; first < packs * lanes; first += tile * lanes) {
      // NOLINTNEXTLINE(*-member-init,*-isolate-declaration): set just below
      std::array<scalars, tile> centre, radius, terms, spoilt;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < tile; ++i) {
        centre[i] = load(dense.bias + first + i * lanes);
        radius[i] = spoilt[i] = scalars(Scalar{0});
        terms[i] = simd::abs(centre[i]);
      }
      // A source that is always zero still makes a NaN of a weight that is not finite.
      for (std::size_t j = 0; j < sources - live; ++j) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < tile; ++i)
          spoilt[i] = simd::fma(load(dense.weights + dead[j] * dense.stride + first + i * lanes), scalars(Scalar{0}),
                                spoilt[i]);
      }
      for (std::size_t j = 0; j < live; ++j) {
        const std::size_t k = notes.live.at[j];
#pragma GCC unroll 4
        for (std::size_t i = 0; i < tile; ++i) {
          const scalars weight = in_register(load(dense.weights + k * dense.stride + first + i * lanes));
          centre[i] = simd::fma(weight, scalars(centres[k]), centre[i]);
          radius[i] = simd::fma(simd::abs(weight), scalars(radii[k]), radius[i]);
          terms[i] = simd::fma(simd::abs(weight), scalars(magnitudes[k]), terms[i]);
        }
      }
#pragma GCC unroll 4
      for (std::size_t i = 0, at = first; i < tile; ++i, at += lanes) {
        const scalars slack = terms[i] * error + (spoilt[i] + floor);
        const scalars reach = radius[i] + slack;
        const auto usable = reach < scalars(error * limits::max() / 4);  // Otherwise some partial sum may overflow.
        slack.store_unaligned(&notes.slack[at]);
        simd::select(usable, centre[i] - reach, scalars(-limits::infinity())).store_unaligned(&lower_[at]);
        simd::select(usable, centre[i] + reach, scalars(limits::infinity())).store_unaligned(&upper_[at]);
      }
    }
  }

  /// Tightens the sums of a dense layer, but for those whose sign is known and is all that a ReLU needs.
  template <std::size_t I>
  void refine(const dense_view<Scalar>& dense) noexcept {
    const auto& notes = std::get<I>(notes_);
    value_list<sizes[I + 1]> open;
    for (std::size_t i = 0; i < sizes[I + 1]; ++i)
      open.add(i, thorough() || !std::is_same_v<layer_at<I + 1>, relu> || I + 2 == parts ||
                      std::min(-lower_[i], upper_[i]) > 0);
    // Bound 2 n is from above on the nth of them, and bound 2 n + 1 from above on its negative.
    for (std::size_t first = 0; first < 2 * open.count; first += lanes) {
      const std::size_t used = std::min(lanes, 2 * open.count - first);
      rows weights;
      std::array<Scalar, lanes> constant{};
      if (used < lanes) std::fill_n(weights.begin(), notes.live.count * lanes, Scalar{0});
      for (std::size_t lane = 0; lane < used; ++lane) {
        const std::size_t i = open.at[(first + lane) / 2];
        const Scalar sign = (first + lane) % 2 == 0 ? 1 : -1;
        constant[lane] = sign * dense.bias[i] + notes.slack[i];
        for (std::size_t j = 0; j < notes.live.count; ++j)
          weights[j * lanes + lane] = sign * dense.weights[notes.live.at[j] * dense.stride + i];
      }
      const auto ends = highest<I>(weights, notes.live, load(constant.data()));
      for (std::size_t lane = 0; lane < used; ++lane) {
        const std::size_t i = open.at[(first + lane) / 2];
        if ((first + lane) % 2 == 0) {
          upper_[i] = std::min(upper_[i], ends[lane]);
        } else {
          lower_[i] = std::max(lower_[i], -ends[lane]);
        }
      }
    }
  }

  /// No coefficient loses more than the least normal number to an underflow, and each multiplies one value.
  [[nodiscard]] Scalar underflow() const noexcept {
    return static_cast<Scalar>(4.0 * (widest + 4) * (widest + 4) * (parts + 1) * limits::min()) * (1 + magnitudes_);
  }

  /// But for underflow, at least the weighted sum of the values that enter layer `I`. A bound alone has its weights
  /// across the lanes. They are overwritten.
  template <std::size_t I>
  [[nodiscard]] Scalar highest_alone(values& weights) const noexcept {
    if constexpr (I == 0) {
      return inputs_.substitute(weights.data());
    } else if constexpr (!is_dense<I - 1>) {
      const Scalar offset = std::get<I - 1>(notes_).substitute(weights.data());
      return offset + highest_alone<I - 1>(weights);
    } else {
      const auto& notes = std::get<I - 1>(notes_);
      const dense_view<Scalar> dense = view_of(net_->template get<I - 1>());
      constexpr std::size_t neurons = sizes[I];
      const auto weighted = [&](const Scalar* numbers) {
        scalars sum = load(weights.data()) * load(numbers);
#pragma GCC unroll 4
        for (std::size_t i = lanes; i < neurons; i += lanes) sum = simd::fma(load(&weights[i]), load(numbers + i), sum);
        return sum;
      };
      scalars constant = weighted(dense.bias);
      for (std::size_t i = 0; i < neurons; i += lanes)
        constant = simd::fma(simd::abs(load(&weights[i])), load(&notes.slack[i]), constant);
      alignas(scalars) values before{};
      for (std::size_t j = 0; j < notes.live.count; ++j) {
        const std::size_t k = notes.live.at[j];
        before[k] = total_of(weighted(dense.weights + k * dense.stride));
      }
      return total_of(constant) + highest_alone<I - 1>(before);
    }
  }

  /// In each lane, at least `constant` plus the weighted sum of the `listed` values that enter layer `I`.
  template <std::size_t I, class List>
  [[nodiscard]] std::array<Scalar, lanes> highest(rows& weights, const List& listed, scalars constant) const noexcept {
    rows spare;
    std::array<Scalar, lanes> ends;  // NOLINT(*-member-init): set just below
    step_back<I>(weights.data(), spare.data(), listed, constant + underflow()).store_unaligned(ends.data());
    for (Scalar& end : ends) end = std::abs(end) <= limits::max() ? end : limits::infinity();
    return ends;
  }

  template <std::size_t I, class List>
  [[nodiscard]] scalars step_back(Scalar* weights, Scalar* spare, const List& listed, scalars constant) const noexcept {
    if constexpr (I == 0) {
      return constant + inputs_.substitute(weights, listed);
    } else if constexpr (!is_dense<I - 1>) {
      const scalars offsets = std::get<I - 1>(notes_).substitute(weights, listed);
      return step_back<I - 1>(weights, spare, listed, constant + offsets);
    } else {
      const auto& notes = std::get<I - 1>(notes_);
      const dense_view<Scalar> dense = view_of(net_->template get<I - 1>());
      scalars biases(Scalar{0});
      scalars slack(Scalar{0});
      for (std::size_t j = 0; j < listed.count; ++j) {
        const scalars weight = load(weights + j * lanes);
        biases = simd::fma(weight, scalars(dense.bias[listed.at[j]]), biases);
        slack = simd::fma(simd::abs(weight), scalars(notes.slack[listed.at[j]]), slack);
      }
      multiply(
          notes.live.count, listed.count, lanes, [](std::size_t, std::size_t) { return scalars(Scalar{0}); },
          [&](std::size_t k, std::size_t j) { return dense.weights[notes.live.at[k] * dense.stride + listed.at[j]]; },
          [&](std::size_t j, std::size_t) { return load(weights + j * lanes); },
          [&](std::size_t k, std::size_t, scalars sum) { sum.store_unaligned(spare + k * lanes); });
      // NOLINTNEXTLINE(*-suspicious-call-argument): the two buffers change roles
      return step_back<I - 1>(spare, weights, notes.live, constant + (biases + slack));
    }
  }

  const net_type* net_;
  layer_bounds how_;
  alignas(scalars) values lower_{}, upper_{};  // Of the values after the layers that were passed.
  fixed_lines<Scalar, sizes[0]> inputs_{};
  decltype(notes_of(std::make_index_sequence<parts>{})) notes_{};
  Scalar magnitudes_ = 0;  // At least that of every value so far.
  bool usable_ = true;
};

}  // namespace rlverif::detail
