#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <rlverif/bounds/detail/substitution.hpp>
#include <rlverif/core/budget.hpp>
#include <span>
#include <type_traits>
#include <variant>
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

  [[nodiscard]] outcome run(const reduced_net& parent, const subregion& part, const budget& time = {}) {
    start(parent, part.inputs);
    if (!(largest_ < substitution::largest)) return outcome::overflow;
    for (const stage& next : parent.hidden_stages()) {
      if (const outcome result = reduce(parent, next, part.cut, time); result != outcome::bounded) return result;
    }
    return bound_targets(parent, part.targets, time);
  }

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
  using doubles = pack<double>;
  static constexpr std::size_t width = doubles::size;
  static constexpr std::size_t chunk = 64;  // Neurons bounded at a time: their factors stay in the cache.

  /// The weights and the numbers by lane of the stage at hand.
  struct draft {
    pack_vector<double> weights, bias, noise, terms, middle, radius;
    sparse_rows<sparse_term> rows;  ///< In place of the weights, if it is sparse.
    std::size_t first_source = 0, sources = 0, stride = 0;
    bool sparse = false;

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
  };

  void start(const reduced_net& parent, std::span<const interval> inputs) {
    net_.neurons.clear();
    net_.stages.clear();
    net_.weights.clear();
    net_.terms.clear();
    net_.covered = parent.covered;
    net_.has_sparse = parent.has_sparse;
    if (net_.expanded != parent.expanded) net_.expanded = parent.expanded;
    variables_.clear();
    rewrite_.clear();
    fixed_.clear();
    guard_.reset();
    largest_ = 0;
    unstable_ = 0;
    // A pass rounds a term in at most three sums, each with a term for every variable and target.
    error_ = accumulated_error(4 * (parent.neurons.size() + 8));
    for (std::size_t k = 0; k < parent.inputs; ++k) {
      const interval side = inputs[k];
      if (parent.whole && is_point(side)) {
        if (parent.float32()) fixed_.push_back(k);
        rewrite_.replace(0, 0, side.lower, side.width(), side.magnitude());
        largest_ = std::max(largest_, side.magnitude());
      } else {
        net_.neurons.push_back({.sum = side, .id = parent.neurons[k].id});
        add_variable({side, {}});
      }
    }
    net_.inputs = net_.neurons.size();
    rewrite_.end_stage({});
  }

  void add_variable(const envelope& known) {
    variables_.push_back(known);
    rewrite_.keep(known.range.magnitude());
    largest_ = std::max(largest_, known.range.magnitude());
  }

  void begin_draft(const reduced_net& parent, const stage& of, draft& into) {
    const auto [first, count] = rewrite_.reach(of);
    into.reset(of.size, first, count);
    for (std::size_t i = 0; i < of.size; ++i) {
      into.bias[i] = parent.neurons[of.first_neuron + i].bias;
      into.noise[i] = parent.neurons[of.first_neuron + i].noise;
    }
    for (std::size_t i = of.size; i < into.stride; ++i) into.bias[i] = into.noise[i] = 0;
    into.sparse = of.sparse;
    into.rows.clear();
    if (!fixed_.empty()) add_fixed_terms(parent, of, into);
  }

  /// A fixed input's term joins the bias, but a float32 execution still rounds it. It counts twice, since it may also
  /// cancel some of the bias. A term that might help to overflow spoils the bounds.
  void add_fixed_terms(const reduced_net& parent, const stage& of, draft& into) const noexcept {
    const auto add = [&](std::size_t i, std::size_t input, double weight) {
      const double term = (std::abs(weight) + 0x1p-100) * (rewrite_.magnitude(input) + 0x1p-100);
      const std::uint32_t roundings = parent.neurons[of.first_neuron + i].terms;
      if (roundings > 0) into.noise[i] += term < 0x1p80 ? 2 * accumulated_error<float>(roundings) * term : infinity;
    };
    for (std::size_t i = 0; of.sparse && i < of.size; ++i) {
      for (const auto [source, weight] : parent.terms_of(of, i)) {
        if (source < parent.inputs && std::ranges::binary_search(fixed_, source)) add(i, source, weight);
      }
    }
    for (const std::size_t input : fixed_) {
      if (input - of.first_source >= of.sources) continue;
      const double* weights = parent.weights_of(of) + (input - of.first_source) * of.stride;
      for (std::size_t i = 0; i < of.size; ++i) add(i, input, weights[i]);
    }
  }

  void substitute(const reduced_net& parent, const stage& of, std::size_t lane, std::size_t size, draft& into) {
    if (of.sparse) {
      for (std::size_t i = lane; i < lane + size; ++i)
        rewrite_.apply(parent, of, i, into.rows, into.bias[i], into.noise[i]);
      return;
    }
    rewrite_.apply(parent, of, lane, padded(size), into.first_source, into.sources, into.weights.data() + lane,
                   into.stride, into.bias.data() + lane, into.noise.data() + lane);
  }

  /// As `bound`. A sum of one term is bounded as well by its source's range as by going backwards.
  void bound_sparsely(std::size_t lane, std::size_t size) {
    for (std::size_t i = lane; i < lane + size; ++i) {
      double ends = 0;
      double spread = 0;
      double terms = std::abs(draft_.bias[i]);
      for (const auto [source, weight] : draft_.rows[i]) {
        const interval range = variables_[source].range;
        ends += weight * (range.upper + range.lower);
        spread += std::abs(weight) * range.width();
        terms += std::abs(weight) * (range.magnitude() + flushed());
      }
      draft_.middle[i] = ends / 2;
      draft_.radius[i] = spread / 2;
      draft_.terms[i] = terms;
    }
    went_backwards_ = net_.inputs <= most_shared_inputs || draft_.rows.joined(lane, lane + size).size() > size;
    if (went_backwards_) backward_.run(net_, variables_, term_block{&draft_.rows, lane, size});
  }

  /// Added to a magnitude, its error is more than flushing a subnormal source makes.
  [[nodiscard]] double flushed() const noexcept { return net_.float32() ? 0x1p-100 : 0; }

  /// Bounds some of the draft's sums both ways: by intervals, which also gives their absolute terms, and backwards.
  void bound(std::size_t lane, std::size_t size) {
    if (draft_.sparse) return bound_sparsely(lane, size);
    went_backwards_ = true;
    const double least = flushed();
    for (std::size_t i = lane; i < lane + size; i += width) {
      doubles middle(0.0);
      doubles radius(0.0);
      doubles terms = simd::abs(load(&draft_.bias[i]));
      for (std::size_t k = 0; k < draft_.sources; ++k) {
        const interval range = variables_[draft_.first_source + k].range;
        const doubles weight = load(&draft_.weights[k * draft_.stride + i]);
        middle = simd::fma(weight, doubles(range.upper + range.lower), middle);
        radius = simd::fma(simd::abs(weight), doubles(range.width()), radius);
        terms = simd::fma(simd::abs(weight), doubles(range.magnitude() + least), terms);
      }
      (middle * 0.5).store_unaligned(&draft_.middle[i]);
      (radius * 0.5).store_unaligned(&draft_.radius[i]);
      terms.store_unaligned(&draft_.terms[i]);
    }
    backward_.run(net_, variables_, draft_.block(lane, size));
  }

  /// Updates a neuron from the draft, and returns how far its true sum may be from a computed one; NaN on overflow.
  double settle(neuron& own, std::size_t lane, std::size_t in_chunk, std::size_t chunk_size) const noexcept {
    const double terms = draft_.terms[lane];
    own.bias = draft_.bias[lane];
    own.noise = draft_.noise[lane];
    double slack = own.noise;
    if (own.terms > 0) {
      slack += accumulated_error<float>(own.terms) * (terms + own.noise) + own.terms * 0x1p-124 * (1 + largest_);
      if (!(terms + slack < std::numeric_limits<float>::max())) slack = infinity;
    }
    slack += (slack + terms) * error_ + substitution::negligible;
    const double middle = draft_.middle[lane];
    const double radius = draft_.radius[lane];
    const double below = went_backwards_ ? backward_.least(in_chunk) : middle - radius;
    const double above = went_backwards_ ? -backward_.least(chunk_size + in_chunk) : middle + radius;
    if (!(terms + slack + std::abs(below) + std::abs(above) < substitution::largest))
      return std::numeric_limits<double>::quiet_NaN();
    own.sum = intersection(own.sum, {std::max(below, middle - radius) + (own.bias - slack),
                                     std::min(above, middle + radius) + (own.bias + slack)});
    if (draft_.sparse && own.terms > 0) own.sum.lower = std::max(own.sum.lower, least_executed(own, lane, slack));
    return slack;
  }

  /// Where a sum is least, its rounding is only a share of the terms there. That keeps a variance above zero.
  [[nodiscard]] double least_executed(const neuron& own, std::size_t lane, double slack) const noexcept {
    double saved = 0;
    for (const auto [source, weight] : draft_.rows[lane]) {
      const interval range = variables_[source].range;
      saved += std::abs(weight) * (range.magnitude() - std::abs(weight > 0 ? range.lower : range.upper));
    }
    const double rounding = accumulated_error<float>(own.terms);
    constexpr double doubt = 0x1p-20;  // Far more than the share by which that sum of doubles is off.
    if (!(rounding < 1)) return -infinity;
    return draft_.middle[lane] - draft_.radius[lane] + (own.bias - slack) + rounding * saved * (1 - doubt);
  }

  outcome reduce(const reduced_net& parent, const stage& of, const std::optional<neuron_cut>& cut, const budget& time) {
    begin_draft(parent, of, draft_);
    rounding_ = of.runs == execution::exact ? arithmetic::reals : net_.covered;
    kept_.clear();
    lanes_.clear();
    for (std::size_t lane = 0; lane < of.size; lane += chunk) {
      const std::size_t size = std::min(chunk, of.size - lane);
      constexpr std::size_t slower_than_clock = 4096;  // Factors, with which a pass costs more than asking the time.
      if (size * variables_.size() > slower_than_clock && time.spent()) return outcome::out_of_time;
      substitute(parent, of, lane, size, draft_);
      bound(lane, size);
      const outcome result = std::visit(
          [&](const auto& function) {
            for (std::size_t i = 0; i < size; ++i) {
              neuron own = parent.neurons[of.first_neuron + lane + i];
              const double slack = settle(own, lane + i, i, size);
              if (std::isnan(slack)) return outcome::overflow;
              if (cut && cut->variable == of.first_neuron + lane + i) apply_cut(*cut, own, lane + i, slack);
              if (own.sum.empty()) return outcome::empty;
              if (!is_defined(function, own.sum)) return outcome::overflow;
              if (classify(function, own, lane + i, slack)) record_share(i, size);
            }
            return largest_ < substitution::largest ? outcome::bounded : outcome::overflow;
          },
          *of.function);
      if (result != outcome::bounded) return result;
    }
    rewrite_.end_stage(draft_.block(0, of.size));
    if (kept_.empty()) return outcome::bounded;
    commit(of.function);
    net_.stages.back().runs = of.runs;
    return outcome::bounded;
  }

  /// Drops the neuron if it is zero here, or substitutes it if it is linear and the net allows. Otherwise keeps it and
  /// returns true.
  template <class F>
  bool classify(const F& function, const neuron& own, std::size_t lane, double slack) {
    const double terms = draft_.terms[lane];
    const double executed = activation_error(function, own.sum, rounding_);
    if (const std::optional<linear_bound> exact = function.piece(own.sum)) {
      if (executed == 0 && exact->offset == 0 && (exact->slope == 0 || own.sum.magnitude() == 0)) {
        rewrite_.drop();
        return false;
      }
      if (net_.substitutes()) {
        const double gain = std::abs(exact->slope);
        rewrite_.replace(lane, exact->slope, (*exact)(own.bias), gain * own.noise + executed,
                         gain * terms + std::abs(exact->offset));
        largest_ = std::max(largest_, gain * (terms + slack) + std::abs(exact->offset));
        return false;
      }
    }
    unstable_ += function.piece(own.sum) ? 0 : 1;
    envelope known{function.range(own.sum), function.relax(own.sum)};
    if (executed > 0) known.range += plus_or_minus(executed);
    if constexpr (std::is_same_v<F, square_activation>) known.range.lower = std::max(known.range.lower, 0.0);
    const double shared = executed + (known.range.magnitude() + executed) * error_;
    const auto shift = [&](linear_bound& bound, double direction) {
      const double pad = std::abs(bound.slope) * slack + std::abs(bound.offset) * error_ + shared;
      bound.offset = bound(own.bias) + direction * pad;
    };
    for (linear_bound& bound : known.lines.below) shift(bound, -1);
    for (linear_bound& bound : known.lines.above) shift(bound, 1);
    add_variable(known);
    kept_.push_back(own);
    lanes_.push_back(lane);
    return true;
  }

  void record_share(std::size_t in_chunk, std::size_t chunk_size) {
    const std::size_t inputs = net_.inputs;
    if (inputs > most_shared_inputs) return;
    const std::size_t at = (variables_.size() - 1 - inputs) * inputs;
    double* to = room_for(shares_, at + inputs) + at;
    for (std::size_t k = 0; k < inputs; ++k) {
      to[k] = (std::abs(backward_.factor(k, in_chunk)) + std::abs(backward_.factor(k, chunk_size + in_chunk))) *
              variables_[k].range.width();
    }
  }

  /// Narrows the neuron, and remembers the cut as a target, since the neuron itself may now be substituted.
  void apply_cut(const neuron_cut& cut, neuron& own, std::size_t lane, double slack) {
    own.sum = intersection(own.sum, cut.above ? interval{cut.at, infinity} : interval{-infinity, cut.at});
    const double sign = cut.above ? -1 : 1;
    const interval bias = sign * (interval{own.bias} - cut.at);
    guard_ = neuron{.sum = interval::whole(),
                    .bias = bias.middle(),
                    .noise = add_up(own.terms > 0 ? slack : own.noise, bias.radius()),
                    .id = reduced_net::guard};
    guard_weights_.assign(draft_.sparse ? variables_.size() : draft_.first_source + draft_.sources, 0.0);
    if (draft_.sparse) {
      for (const auto [source, weight] : draft_.rows[lane]) guard_weights_[source] = sign * weight;
    }
    for (std::size_t k = 0; k < draft_.sources; ++k)
      guard_weights_[draft_.first_source + k] = sign * draft_.weights[k * draft_.stride + lane];
  }

  void commit(const activation* function) {
    if (draft_.sparse) {
      net_.add_sparse_stage(function, kept_.size());
      for (const std::size_t lane : lanes_) {
        for (const sparse_term& term : draft_.rows[lane]) net_.terms.add(term);
        net_.terms.end_row();
      }
    } else {
      commit_densely(function);
    }
    net_.neurons.insert(net_.neurons.end(), kept_.begin(), kept_.end());
  }

  void commit_densely(const activation* function) {
    double* to = net_.add_stage(function, kept_.size(), draft_.first_source, draft_.sources);
    const std::size_t stride = padded(kept_.size());
    if (kept_.empty() || lanes_.back() + 1 == kept_.size()) {
      for (std::size_t k = 0; k < draft_.sources; ++k) {
        for (std::size_t i = 0; i < stride; i += width)
          load(&draft_.weights[k * draft_.stride + i]).store_unaligned(to + k * stride + i);
      }
    } else {
      for (std::size_t k = 0; k < draft_.sources; ++k) {
        for (std::size_t i = 0; i < kept_.size(); ++i)
          to[k * stride + i] = draft_.weights[k * draft_.stride + lanes_[i]];
      }
    }
  }

  /// Puts the wanted targets and any new guard into the draft, over all the variables.
  void draft_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted) {
    const stage& of = parent.target_stage();
    begin_draft(parent, of, all_targets_);
    substitute(parent, of, 0, of.size, all_targets_);
    for (const auto& [target, source, radius] : parent.loose)
      all_targets_.noise[target] = add_up(all_targets_.noise[target], 2 * radius * rewrite_.magnitude(source));
    draft_.reset(wanted.size() + (guard_ ? 1 : 0), 0, variables_.size());
    std::fill_n(draft_.weights.begin(), draft_.stride * draft_.sources, 0.0);
    kept_.clear();
    lanes_.clear();
    const auto add = [&](const neuron& own, double bias, double noise) {
      draft_.bias[kept_.size()] = bias;
      draft_.noise[kept_.size()] = noise;
      lanes_.push_back(kept_.size());
      kept_.push_back(own);
    };
    for (const std::uint32_t target : wanted) {
      double* to = &draft_.weights[all_targets_.first_source * draft_.stride + kept_.size()];
      for (std::size_t k = 0; k < all_targets_.sources; ++k)
        to[k * draft_.stride] = all_targets_.weights[k * all_targets_.stride + target];
      add(parent.targets()[target], all_targets_.bias[target], all_targets_.noise[target]);
    }
    if (!guard_) return;
    for (std::size_t k = 0; k < guard_weights_.size(); ++k)
      draft_.weights[k * draft_.stride + kept_.size()] = guard_weights_[k];
    add(*guard_, guard_->bias, guard_->noise);
  }

  outcome bound_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted, const budget& time) {
    draft_targets(parent, wanted);
    slack_.clear();
    double* plane = room_for(planes_, 2 * kept_.size() * (net_.inputs + 1));
    for (std::size_t lane = 0; lane < kept_.size(); lane += chunk) {
      const std::size_t size = std::min(chunk, kept_.size() - lane);
      if (lane > 0 && time.spent()) return outcome::out_of_time;
      bound(lane, size);
      for (std::size_t i = 0; i < size; ++i) {
        neuron& own = kept_[lane + i];
        const double slack = slack_.emplace_back(settle(own, lane + i, i, size));
        if (std::isnan(slack)) return outcome::overflow;
        if (own.sum.empty()) return outcome::empty;
        for (const std::size_t side : {i, size + i}) {
          for (std::size_t k = 0; k < net_.inputs; ++k) *plane++ = backward_.factor(k, side);
          *plane++ = backward_.constant(side) + ((side == i ? own.bias : -own.bias) - slack);
        }
      }
    }
    commit(nullptr);
    return outcome::bounded;
  }

  reduced_net net_;
  std::vector<envelope> variables_;
  substitution rewrite_;
  back_substitution backward_;
  draft draft_, all_targets_;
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
