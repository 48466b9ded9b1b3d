#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <rlverif/sim/input_signal.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Makes a witness easier to read: at rest where that does as well, with fewer switches, and in rounder numbers.
///
/// `accept(values)` simulates, and says whether those values are still a witness. It is called at most `most` times.
template <class Accept>
class simplifier {
 public:
  static void run(const input_space& space, const std::vector<double>& values, std::size_t most, const Accept& accept) {
    simplifier work{space, values, most, accept};
    for (std::size_t i = space.first_parameter(); i < space.size() && work.may_flatten(); ++i)
      work.attempt_level({i, i + 1}, rest(space.range(i)));
    for (const double parts : grids) {
      if (work.round_all(parts)) break;
    }
    // Long stretches come first, so that a small budget goes where it removes the most.
    for (std::size_t length = std::bit_ceil(space.segments); length > 0; length /= 2) {
      for (std::size_t first = (space.segments - 1) / length * length; first < space.segments; first -= length) {
        for (std::size_t channel = 0; channel < space.channels.size(); ++channel)
          work.flatten(channel, first, std::min(first + length, space.segments));
      }
    }
    for (const level& places : work.rough_levels()) work.round_level(places);
  }

 private:
  /// Into at least how many parts a power of ten cuts a range.
  static constexpr std::array<double, 3> grids{4, 40, 400};

  /// A parameter, or a stretch of one channel: the places from `first` to before `end`, a segment apart.
  struct level {
    std::size_t first, end;
  };

  simplifier(const input_space& space, std::vector<double> values, std::size_t most, const Accept& accept)
      : space_{&space},
        values_{std::move(values)},
        accept_{&accept},
        stride_{std::max<std::size_t>(1, space.channels.size())},
        most_{most},
        left_{most},
        rough_{rough_levels().size()} {}

  [[nodiscard]] static double rest(const input_range& range) noexcept {
    return std::clamp(0.0, range.lower, range.upper);
  }

  /// The two points of a grid beside a value, the nearer first. Ends of ranges stay.
  [[nodiscard]] std::array<double, 2> rounded(std::size_t i, double parts) const {
    const input_range& range = space_->range(i);
    const double value = values_[i];
    const double digits = std::ceil(std::log10(parts / (range.upper - range.lower)));
    const double power = std::pow(10, std::abs(digits));  // Exact, which its inverse is not.
    const double scaled = digits < 0 ? value / power : value * power;
    if (value == range.lower || value == range.upper || !std::isfinite(scaled)) return {value, value};
    const auto back = [&](double whole) {
      return std::clamp((digits < 0 ? whole * power : whole / power) + 0.0, range.lower, range.upper);
    };
    const double nearest = std::round(scaled);
    return {back(nearest), back(nearest + (nearest < scaled ? 1 : -1))};
  }

  /// The runs of equal values, and the parameters, that are not on the coarsest grid.
  [[nodiscard]] std::vector<level> rough_levels() const {
    const std::size_t timed = space_->first_parameter();
    std::vector<level> found;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if ((i >= stride_ && i < timed && values_[i] == values_[i - stride_]) || rounded(i, grids[0])[0] == values_[i])
        continue;
      std::size_t last = i;
      while (last + stride_ < timed && values_[last + stride_] == values_[i]) last += stride_;
      found.push_back({i, last + 1});
    }
    return found;
  }

  /// Up to half of the budget is kept for rounding, which comes last since flattening leaves it less to do.
  [[nodiscard]] bool may_flatten() const noexcept { return left_ > std::min(most_ / 2, 3 * rough_); }

  bool attempt(const std::vector<double>& next) {
    if (next == values_) return true;
    if (left_ == 0) return false;
    --left_;
    if (!(*accept_)(next)) return false;
    values_ = next;
    rough_ = rough_levels().size();
    return true;
  }

  bool attempt_level(const level& places, double value) {
    bool same = true;
    for (std::size_t i = places.first; i < places.end; i += stride_) same = same && values_[i] == value;
    if (same || left_ == 0) return same;
    std::vector<double> next = values_;
    for (std::size_t i = places.first; i < places.end; i += stride_) next[i] = value;
    return attempt(next);
  }

  bool round_all(double parts) {
    std::vector<double> next(values_.size());
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = rounded(i, parts)[0];
    return attempt(next);
  }

  /// A search stops at the edge of the violations, so the nearer point often lies outside, and then the other inside.
  void round_level(const level& places) {
    for (const double parts : grids) {
      for (const double value : rounded(places.first, parts)) {
        if (attempt_level(places, value)) return;
      }
    }
  }

  /// Puts a stretch at rest or, where that leaves fewer switches, at the value before or after it.
  void flatten(std::size_t channel, std::size_t first, std::size_t end) {
    const auto at = [&](std::size_t segment) {
      return values_[std::min(segment, space_->segments - 1) * stride_ + channel];
    };
    const double resting = rest(space_->channels[channel]);
    const std::array values{resting, at(first > 0 ? first - 1 : 0), at(end)};
    for (auto next = values.begin(); next != values.end() && may_flatten(); ++next) {
      const double value = *next;
      // How many more switches the stretch and its two ends would have.
      int added = 0;
      for (std::size_t k = std::max<std::size_t>(first, 1); k <= end && k < space_->segments; ++k)
        added += ((k > first ? value : at(k - 1)) != (k < end ? value : at(k)) ? 1 : 0) - (at(k - 1) != at(k) ? 1 : 0);
      if (added > 0 || (added == 0 && value != resting) || std::find(values.begin(), next, value) != next) continue;
      if (attempt_level({first * stride_ + channel, end * stride_}, value)) return;
    }
  }

  const input_space* space_;
  std::vector<double> values_;
  const Accept* accept_;
  std::size_t stride_, most_, left_;
  std::size_t rough_;  // How many levels are still to be rounded.
};

}  // namespace rlverif::detail
