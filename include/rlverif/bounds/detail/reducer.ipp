#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/bounds/detail/reducer.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <span>
#include <type_traits>
#include <variant>

namespace rlverif::detail {

RLVERIF_ENGINE reducer::outcome reducer::run(const reduced_net& parent, const subregion& part, const budget& time) {
  start(parent, part.inputs);
  if (!(largest_ < substitution::largest)) return outcome::overflow;
  for (const stage& next : parent.hidden_stages()) {
    if (const outcome result = reduce(parent, next, part.cut, time); result != outcome::bounded) return result;
  }
  return bound_targets(parent, part.targets, time);
}

inline void reducer::start(const reduced_net& parent, std::span<const interval> inputs) {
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

inline void reducer::add_variable(const envelope& known) {
  variables_.push_back(known);
  rewrite_.keep(known.range.magnitude());
  largest_ = std::max(largest_, known.range.magnitude());
}

inline void reducer::bound(std::size_t lane, std::size_t size) {
  // Its error is more than flushing a subnormal source makes.
  draft_.bound_by_intervals(variables_, lane, size, net_.float32() ? 0x1p-100 : 0);
  // A sum of one term is bounded as well by its source's range, but gets no `share` that way.
  went_backwards_ =
      !draft_.sparse || net_.inputs <= most_shared_inputs || draft_.rows.joined(lane, lane + size).size() > size;
  if (!draft_.sparse) {
    backward_.run(net_, variables_, draft_.block(lane, size));
  } else if (went_backwards_) {
    backward_.run(net_, variables_, term_block{&draft_.rows, lane, size});
  }
}

inline double reducer::settle(neuron& own, std::size_t lane, std::size_t in_chunk,
                              std::size_t chunk_size) const noexcept {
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
  // Where a sum is least, its rounding is only a share of the terms there. That keeps a variance above zero.
  if (const double share = draft_.sparse ? accumulated_error<float>(own.terms) : 0; share > 0 && share < 1) {
    const double spared = share * draft_.terms_spared_at_least(variables_, lane);
    own.sum.lower = std::max(own.sum.lower, middle - radius + (own.bias - slack) + spared);
  }
  return slack;
}

template <class F>
reducer::outcome reducer::activate(const F& function, const reduced_net& parent, const stage& of, std::size_t lane,
                                   const std::optional<neuron_cut>& cut) {
  const std::size_t size = std::min(chunk, of.size - lane);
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
}

inline reducer::outcome reducer::reduce(const reduced_net& parent, const stage& of,
                                        const std::optional<neuron_cut>& cut, const budget& time) {
  draft_.begin(parent, of, rewrite_, fixed_);
  rounding_ = of.runs == execution::exact ? arithmetic::reals : net_.covered;
  kept_.clear();
  lanes_.clear();
  for (std::size_t lane = 0; lane < of.size; lane += chunk) {
    const std::size_t size = std::min(chunk, of.size - lane);
    constexpr std::size_t slower_than_clock = 4096;  // Factors, with which a pass costs more than asking the time.
    if (size * variables_.size() > slower_than_clock && time.spent()) return outcome::out_of_time;
    draft_.substitute(parent, of, rewrite_, lane, size);
    bound(lane, size);
    const outcome result =
        std::visit([&](const auto& function) { return activate(function, parent, of, lane, cut); }, *of.function);
    if (result != outcome::bounded) return result;
  }
  rewrite_.end_stage(draft_.block(0, of.size));
  if (kept_.empty()) return outcome::bounded;
  commit(of.function);
  net_.stages.back().runs = of.runs;
  return outcome::bounded;
}

template <class F>
bool reducer::classify(const F& function, const neuron& own, std::size_t lane, double slack) {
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

inline void reducer::record_share(std::size_t in_chunk, std::size_t chunk_size) {
  const std::size_t inputs = net_.inputs;
  if (inputs > most_shared_inputs) return;
  const std::size_t at = (variables_.size() - 1 - inputs) * inputs;
  double* to = room_for(shares_, at + inputs) + at;
  for (std::size_t k = 0; k < inputs; ++k) {
    to[k] = (std::abs(backward_.factor(k, in_chunk)) + std::abs(backward_.factor(k, chunk_size + in_chunk))) *
            variables_[k].range.width();
  }
}

inline void reducer::apply_cut(const neuron_cut& cut, neuron& own, std::size_t lane, double slack) {
  own.sum = intersection(own.sum, cut.above ? interval{cut.at, infinity} : interval{-infinity, cut.at});
  const double sign = cut.above ? -1 : 1;
  const interval bias = sign * (interval{own.bias} - cut.at);
  guard_ = neuron{.sum = interval::whole(),
                  .bias = bias.middle(),
                  .noise = add_up(own.terms > 0 ? slack : own.noise, bias.radius()),
                  .id = reduced_net::guard};
  guard_weights_.assign(variables_.size(), 0.0);
  draft_.each_term(lane, [&](std::size_t variable, double weight) { guard_weights_[variable] = sign * weight; });
}

inline void reducer::commit(const activation* function) {
  draft_.append_to(net_, function, lanes_);
  net_.neurons.insert(net_.neurons.end(), kept_.begin(), kept_.end());
}

inline void reducer::draft_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted) {
  const stage& of = parent.target_stage();
  all_targets_.begin(parent, of, rewrite_, fixed_);
  all_targets_.substitute(parent, of, rewrite_, 0, of.size);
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

inline reducer::outcome reducer::bound_targets(const reduced_net& parent, std::span<const std::uint32_t> wanted,
                                               const budget& time) {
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

}  // namespace rlverif::detail
