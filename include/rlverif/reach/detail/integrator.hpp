#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <rlverif/reach/detail/flow_expansion.hpp>
#include <span>
#include <vector>

namespace rlverif::reach::detail {

/// Validated integration of a plant under a held control, for one short time (Moore, 1966; Lohner, 1987).
///
/// Picard's operator gives a box that no solution leaves. The Taylor series is then taken on the forms, and its
/// remainder on that box. Noise that may vary at every moment enters the series by its mean over the time, and what the
/// rest of it can do is bounded apart (Živanović and Collins, 2010).
class integrator {
 public:
  /// Over a period, an error of `tolerance` times the set's width is accepted.
  integrator(const flow_program& program, symbol_space& space, double period, double tolerance)
      : program_{&program},
        space_{&space},
        period_{period},
        tolerance_{tolerance},
        flow_{program},
        speeds_(program.states),
        passing_(program.states),
        lasting_(program.states) {}

  /// Encloses every solution from `rows`: the state, the control and the noise. If the noise `varies`, its rows have
  /// symbols of their own. It fails if no box holds the solutions for that long, or if it is not accurate and a
  /// shorter step is allowed. The rows must stay as they are while the results are read.
  [[nodiscard]] bool step(std::span<const affine> rows, bool varies, double length, bool shortest) {
    rows_ = rows;
    length_ = length;
    terms_.clear();
    std::ranges::fill(passing_, 0);
    std::ranges::fill(lasting_, 0);
    ends_.assign(states(), interval::whole());
    if (!find_tube()) return false;
    const bool has_slopes =
        !varies || flow_.select(flow_program::by_state | flow_program::by_noise) != smoothness::jumps;
    if (varies && has_slopes && !bound_wobble()) return false;
    const smoothness kind = flow_.select(flow_program::by_state);
    if (!(has_slopes && kind != smoothness::jumps ? expand(kind, shortest) : take_mean_rate(varies, shortest)))
      return false;
    for (std::size_t i = 0; i < states(); ++i) {
      interval sum;
      for (std::size_t k = order_ + 1; k-- > 0;) sum = sum * interval{0, length} + forms_[flow_.slot(i, k)].range();
      tube_[i] = intersection(tube_[i], sum + plus_or_minus(passing_[i]));
    }
    return true;
  }

  [[nodiscard]] double length() const noexcept { return length_; }
  [[nodiscard]] std::span<const affine> rows() const noexcept { return rows_; }

  /// Holds all solutions throughout, and then the control and the noise.
  [[nodiscard]] std::span<const interval> tube() const noexcept { return tube_; }

  /// Whether a step twice as long is likely to succeed.
  [[nodiscard]] bool has_room() const noexcept { return room_; }

  /// The state at the end.
  [[nodiscard]] std::vector<affine> end() {
    std::vector<affine> state;
    state.reserve(states());
    const std::size_t spare = flow_.slots();
    for (std::size_t i = 0; i < states(); ++i) {
      double power = 1;
      for (std::size_t k = 0; !rests(i) && k <= order_; ++k, power *= length_)
        forms_.add_multiple(flow_.slot(i, k), power, power * 0x1p-49 + 0x1p-1000);
      forms_.add(0, lasting_[i]);
      forms_.close(spare);
      const interval known = intersection(tube_[i], ends_[i]);
      // A form that is much wider than its range would go on growing.
      if (known.width() < forms_[spare].error + forms_[spare].spread) forms_.set(spare, known);
      state.push_back(rests(i) ? rows_[i] : forms_.as_affine(spare, *space_, known));
    }
    return state;
  }

  /// A variable of the state at `time`, which lies from 0 to the length.
  [[nodiscard]] affine at(std::size_t i, const affine& time) {
    if (rests(i)) return rows_[i];
    for (std::size_t slot = terms_.size(); slot < states() * (order_ + 1); ++slot)
      terms_.push_back(forms_.as_affine(flow_.slot(slot % states(), slot / states()), *space_));
    affine sum;
    for (std::size_t k = order_ + 1; k-- > 0;) sum = sum * time + terms_[k * states() + i];
    if (passing_[i] > 0) sum += affine{plus_or_minus(passing_[i])};
    sum.confine(tube_[i]);
    return sum;
  }

 private:
  [[nodiscard]] std::size_t states() const noexcept { return program_->states; }
  [[nodiscard]] bool rests(std::size_t i) const noexcept { return program_->steps[i].changes == 0; }
  [[nodiscard]] std::size_t rate_slot(std::size_t i, std::size_t order) const noexcept {
    return flow_.slot(program_->rates[i], order);
  }

  /// A box whose image lies strictly inside it holds all solutions, and so does that image. A side needs no room if the
  /// flow points inwards, so a run can start on the edge of a root's domain.
  [[nodiscard]] bool find_tube() {
    const interval times{0, length_};
    tube_.resize(rows_.size());
    std::ranges::transform(rows_, tube_.begin(), &affine::range);
    std::vector<interval> trial = tube_;
    const auto widen = [&](std::size_t i, interval reached) {
      const double room = (reached.width() - rows_[i].range().width()) / 4 + reached.magnitude() * 0x1p-40 + 0x1p-400;
      trial[i] = hull(trial[i], reached + interval{speeds_[i].lower > 0 ? 0 : -room, speeds_[i].upper < 0 ? 0 : room});
    };
    // The speeds of the last step are a good guess.
    for (std::size_t i = 0; i < states(); ++i) {
      if (!same_ends(speeds_[i], 0)) widen(i, tube_[i] + times * speeds_[i]);
    }
    for (std::size_t attempt = 0; attempt < 8 + states(); ++attempt) {
      flow_.evaluate(trial);
      bool inside = true;
      for (std::size_t i = 0; i < states(); ++i) {
        speeds_[i] = flow_.value(program_->rates[i]);
        tube_[i] = rows_[i].range() + times * speeds_[i];
        const bool stays_above = tube_[i].lower > trial[i].lower || speeds_[i].lower > 0;
        const bool stays_below = tube_[i].upper < trial[i].upper || speeds_[i].upper < 0;
        if (rests(i) || (stays_above && stays_below)) continue;
        inside = false;
        widen(i, tube_[i]);
      }
      if (inside) return true;
      if (!std::ranges::all_of(speeds_, &interval::finite)) break;
    }
    std::ranges::fill(speeds_, interval{});
    return false;
  }

  /// The derivatives of the rates along a direction, in coefficient 1 of `boxes_`.
  template <class Direction>
  void differentiate(const Direction& direction) {
    for (std::size_t i = 0; i < program_->inputs(); ++i) boxes_.set(flow_.slot(i, 1), direction(i));
    flow_.advance(boxes_, 1);
  }

  /// The distance e from the solution with the mean noise m obeys e' = J e + B (w - m), where J and B are derivatives
  /// somewhere in the tube. If w has the radius W, the integral of w - m up to t is at most 2 W t (h - t) / h, and that
  /// of its size at most W h. So at the end, only the doubt in B and the integral E of |e| are left.
  [[nodiscard]] bool bound_wobble() {
    constexpr double rounding = 1 + 0x1p-40;
    flow_.start(boxes_);
    std::vector<double> direct(states());
    std::vector<double> doubted(states());
    for (std::size_t j = states() + program_->controls; j < program_->inputs(); ++j) {
      const double pushed = rows_[j].range().radius() * length_;
      if (pushed == 0) continue;
      differentiate([j](std::size_t i) { return interval{i == j ? 1.0 : 0.0}; });
      for (std::size_t i = 0; i < states(); ++i) {
        direct[i] += std::abs(boxes_[rate_slot(i, 1)].centre) * pushed;
        doubted[i] += boxes_[rate_slot(i, 1)].error * pushed;
      }
    }
    std::vector<double> integral(states());
    for (std::size_t attempt = 0; attempt < 8 + states(); ++attempt) {
      differentiate([&](std::size_t i) { return plus_or_minus(i < states() ? integral[i] : 0); });
      bool inside = true;
      for (std::size_t i = 0; i < states(); ++i) {
        lasting_[i] = (doubted[i] + boxes_[rate_slot(i, 1)].size()) * rounding;
        passing_[i] = (direct[i] / 2 + lasting_[i]) * rounding;
        const double reached = length_ * (direct[i] / 3 + lasting_[i]) * rounding;
        if (rests(i) || reached < integral[i]) continue;
        inside = false;
        integral[i] = reached * (1 + static_cast<double>(attempt + 1) / 32) + 0x1p-400;
      }
      if (inside) return true;
    }
    return false;
  }

  /// Coefficient 0 of all steps as forms, where `input(i)` gives those of the inputs.
  template <class Input>
  void start_forms(const Input& input) {
    forms_.reset(flow_.slots() + 1, space_->count, space_->paired);
    for (std::size_t i = 0; i < program_->inputs(); ++i) forms_.set(i, input(i));
    flow_.start(forms_, *space_);
  }

  /// The inputs' coefficient `order`, from the rates' one before it.
  void integrate(form_table& table, std::size_t order) const {
    for (std::size_t i = 0; i < program_->inputs(); ++i) {
      if (i < states() && !rests(i)) table.add_multiple(rate_slot(i, order - 1), 1 / static_cast<double>(order));
      table.close(flow_.slot(i, order));
    }
  }

  /// The remainder of this order over what is tolerated, which is a share of the set's width and of the error that its
  /// rate has anyway, and a far smaller one of the distance covered.
  [[nodiscard]] double inaccuracy() const {
    const double power = std::pow(length_, static_cast<double>(order_ - 1));
    double worst = 0;
    for (std::size_t i = 0; i < states(); ++i) {
      const double share = rows_[i].range().width() / period_ + 1e-3 * speeds_[i].magnitude() +
                           1e-7 * (1e-3 + tube_[i].magnitude()) / period_;
      const double allowed = tolerance_ * share + forms_[rate_slot(i, 0)].error / 2;
      worst = max(worst, 2 * boxes_[flow_.slot(i, order_)].error * power / allowed);
    }
    return worst;
  }

  /// Takes the lowest order that is accurate. A kink leaves only the second, with the slopes of both its sides.
  [[nodiscard]] bool expand(smoothness kind, bool shortest) {
    const std::size_t highest = kind == smoothness::kinks ? 2 : flow_expansion::highest_order;
    start_forms([&](std::size_t i) -> const affine& { return rows_[i]; });
    flow_.start(boxes_);
    integrate(boxes_, 1);
    double found = rlverif::detail::infinity;
    for (order_ = 1; order_ < highest && !(found <= 1); found = inaccuracy()) {
      flow_.advance(boxes_, order_);
      integrate(boxes_, ++order_);
    }
    if (!std::isfinite(found) || (found > 1 && !shortest)) return false;
    room_ = order_ + 2 <= highest || found * static_cast<double>(2 << order_) < (order_ < highest ? 16 : 2);
    for (std::size_t k = 1; k < order_; ++k) {
      if (k > 1) flow_.advance(forms_, k - 1);
      integrate(forms_, k);
    }
    for (std::size_t i = 0; i < states(); ++i) forms_.set(flow_.slot(i, order_), boxes_[flow_.slot(i, order_)].range());
    return std::ranges::all_of(std::views::iota(std::size_t{0}, states() * order_), [&](std::size_t at) {
      return std::isfinite(forms_[flow_.slot(at % states(), at / states())].size());
    });
  }

  /// Across a jump or the edge of a root's domain, only the mean value theorem is left. It holds for solutions that
  /// slide along the jump too. It is accurate if the set moves by little of its width.
  [[nodiscard]] bool take_mean_rate(bool varies, bool shortest) {
    double moved = 0;
    for (std::size_t i = 0; i < states(); ++i)
      moved = std::max(moved, length_ * speeds_[i].magnitude() / (rows_[i].range().width() + affine::negligible));
    if (moved > 16 * tolerance_ && !shortest) return false;
    room_ = moved < 4 * tolerance_;
    static_cast<void>(flow_.select(0));
    start_forms([&](std::size_t i) {
      if (i < states()) return rows_[i] + affine{interval{0, length_} * speeds_[i]};
      return varies && i >= states() + program_->controls ? affine{rows_[i].range()} : rows_[i];
    });
    integrate(forms_, order_ = 1);
    for (std::size_t i = 0; i < states(); ++i) forms_.set(i, rows_[i]);
    for (std::size_t i = 0; i < states(); ++i) {
      if (!rests(i)) ends_[i] = {-furthest(i, -1), furthest(i, 1)};
    }
    return true;
  }

  /// The most that `sign` times a variable can be at the end. Only the rates near that face of the set can move it
  /// (Dang and Maler, 1998), so a set that slides along a jump stays thin.
  [[nodiscard]] double furthest(std::size_t i, double sign) {
    const double face = (sign * rows_[i].range()).upper;
    const double behind = face - length_ * speeds_[i].magnitude();
    std::vector<interval> near = tube_;
    near[i] = intersection(near[i], sign * interval{behind, rlverif::detail::infinity});
    flow_.evaluate(near);
    const interval moved = length_ * interval{(sign * flow_.value(program_->rates[i])).upper};
    return std::max((face + moved).upper, behind);
  }

  const flow_program* program_;
  symbol_space* space_;
  double period_, tolerance_;
  flow_expansion flow_;
  form_table boxes_, forms_;

  // Of the last step.
  std::span<const affine> rows_;
  double length_ = 0;
  std::size_t order_ = 0;  ///< Its last coefficient, which is the remainder.
  bool room_ = false;
  std::vector<interval> tube_, speeds_, ends_;
  std::vector<double> passing_, lasting_;  ///< What varying noise adds at any time, and at the end.
  std::vector<affine> terms_;              ///< The coefficients of the state, once `at` has needed them.
};

}  // namespace rlverif::reach::detail
