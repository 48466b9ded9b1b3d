#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/bounds/detail/stage_draft.hpp>
#include <rlverif/core/budget.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Whether an input's range is one number, but for the rounding of a few operations that gave its ends.
[[nodiscard]] inline bool is_point(interval side) noexcept { return side.width() <= 0x1p-48 * side.magnitude(); }

/// The part of a region where a neuron's sum is on one side of a number.
struct neuron_cut {
  std::size_t variable;
  double at;
  bool above;
};

/// A part of the region of a reduced net.
struct subregion {
  std::span<const interval> inputs;
  std::span<const std::uint32_t> targets;  ///< The positions of those that still matter.
  std::optional<neuron_cut> cut{};
};

/// Bounds every neuron of a reduced net on a part of its region, layer by layer, and builds the smaller net of that
/// part as it goes. It is a workspace for one thread; what it knows stays valid until the next `run`.
class reducer {
 public:
  enum class outcome : std::uint8_t { bounded, empty, overflow, out_of_time };

  /// Up to this many inputs, `share` is kept.
  static constexpr std::size_t most_shared_inputs = 32;

  [[nodiscard]] outcome run(const reduced_net& parent, const subregion& part, const budget& time = {});

  [[nodiscard]] const reduced_net& net() const noexcept { return net_; }
  [[nodiscard]] std::span<const envelope> variables() const noexcept { return variables_; }

  /// The hidden variables that are not linear here. In a net that substitutes, that is all of them.
  [[nodiscard]] std::size_t unstable() const noexcept { return unstable_; }
  /// About the microseconds that a run which left this net took. It is counted from sizes, so that it repeats.
  [[nodiscard]] std::size_t work() const noexcept {
    const std::size_t hidden = variables_.size() - net_.inputs;
    if (net_.has_sparse) return 4 + hidden * (net_.weights.size() + 4 * net_.terms.entries()) / 20'000;
    return 4 + hidden * hidden * (hidden + 3 * net_.inputs) / 20'000;
  }

  void set_hint(std::size_t index, double hint) noexcept { net_.neurons[index].hint = hint; }

  /// A target is within this of its bias plus its weighted sources, and stays so after a pass over the envelopes.
  [[nodiscard]] double target_slack(std::size_t target) const noexcept { return slack_[target]; }

  /// A linear function below a target, or below its negative: a factor for each input, then a constant. Any evaluation
  /// of it in doubles on the box is still below.
  [[nodiscard]] std::span<const double> plane_below(std::size_t target, bool negated = false) const noexcept {
    return {planes_.data() + (2 * target + (negated ? 1 : 0)) * (net_.inputs + 1), net_.inputs + 1};
  }

  /// How much of the spread of a hidden variable's sum is due to each input.
  [[nodiscard]] std::span<const double> share(std::size_t variable) const noexcept {
    return {shares_.data() + (variable - net_.inputs) * net_.inputs, net_.inputs};
  }

 private:
  static constexpr std::size_t chunk = 64;  // Neurons bounded at a time: their factors stay in the cache.

  void start(const reduced_net& parent, std::span<const interval> inputs);
  void add_variable(const envelope& known);

  /// Bounds some of the draft's sums both ways: by intervals, which also gives their absolute terms, and backwards.
  void bound(std::size_t lane, std::size_t size);

  /// Updates a neuron from the draft, and returns how far its true sum may be from a computed one; NaN on overflow.
  double settle(neuron& own, std::size_t lane, std::size_t in_chunk, std::size_t chunk_size) const noexcept;

  /// Settles and classifies the chunk that starts at `lane`, once it is bounded.
  template <class F>
  outcome activate(const F& function, const reduced_net& parent, const stage& of, std::size_t lane,
                   const std::optional<neuron_cut>& cut);

  outcome reduce(const reduced_net& parent, const stage& of, const std::optional<neuron_cut>& cut, const budget& time);

  /// Drops the neuron if it is zero here, or substitutes it if it is linear and the net allows. Otherwise keeps it and
  /// returns true.
  template <class F>
  bool classify(const F& function, const neuron& own, std::size_t lane, double slack);

  void record_share(std::size_t in_chunk, std::size_t chunk_size);

  /// Narrows the neuron, and remembers the cut as a target, since the neuron itself may now be substituted.
  void apply_cut(const neuron_cut& cut, neuron& own, std::size_t lane, double slack);

  void commit(const activation* function);

  /// Puts the wanted targets and any new guard into the draft, over all the variables.
  void draft_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted);

  outcome bound_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted, const budget& time);

  reduced_net net_;
  std::vector<envelope> variables_;
  substitution rewrite_;
  back_substitution backward_;
  stage_draft draft_, all_targets_;
  std::vector<neuron> kept_;
  std::vector<std::size_t> lanes_;
  std::vector<std::size_t> fixed_;  // In float32, the inputs that this run substitutes.
  std::optional<neuron> guard_;
  std::vector<double> guard_weights_, slack_, planes_, shares_;
  std::size_t unstable_ = 0;
  arithmetic rounding_ = arithmetic::reals;  // Of the activation at hand.
  bool went_backwards_ = true;
  double error_ = 0;
  double largest_ = 0;
};

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/bounds/detail/reducer.ipp>
#endif
