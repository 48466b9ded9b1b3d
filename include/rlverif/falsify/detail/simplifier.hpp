#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <rlverif/sim/input_signal.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Makes a witness easier to read: at rest where that does as well, with fewer switches, and in rounder numbers.
///
/// `accept(values)` simulates, and says whether those values are still a witness.
template <class Accept>
class simplifier {
 public:
  static void run(const input_space& space, const std::vector<double>& values, const Accept& accept) {
    simplifier work{space, values, accept};
    for (std::size_t i = space.first_parameter(); i < space.size(); ++i) {
      std::vector<double> next = work.values_;
      next[i] = rest(space.range(i));
      work.attempt(next);
    }
    for (const double parts : {4, 20, 1000}) {
      if (work.round_all(parts)) break;
    }
    // Long stretches come first, so that a small budget goes where it removes the most.
    for (std::size_t length = std::bit_ceil(space.segments); length > 0; length /= 2) {
      for (std::size_t first = (space.segments - 1) / length * length; first < space.segments; first -= length) {
        for (std::size_t channel = 0; channel < space.channels.size(); ++channel)
          work.flatten(channel, first, std::min(first + length, space.segments));
      }
    }
  }

 private:
  simplifier(const input_space& space, std::vector<double> values, const Accept& accept)
      : space_{&space}, values_{std::move(values)}, accept_{&accept} {}

  [[nodiscard]] static double rest(const input_range& range) noexcept {
    return std::clamp(0.0, range.lower, range.upper);
  }

  bool attempt(const std::vector<double>& next) {
    if (next != values_ && !(*accept_)(next)) return false;
    values_ = next;
    return true;
  }

  /// To multiples of a power of ten that cuts each range into at least so many parts. Ends of ranges stay.
  bool round_all(double parts) {
    std::vector<double> next = values_;
    for (std::size_t i = 0; i < next.size(); ++i) {
      const auto& [name, lower, upper] = space_->range(i);
      const double scale = std::pow(10, std::ceil(std::log10(parts / (upper - lower))));
      if (lower < next[i] && next[i] < upper && std::isfinite(next[i] * scale))
        next[i] = std::clamp(std::round(next[i] * scale) / scale + 0.0, lower, upper);
    }
    return attempt(next);
  }

  /// Puts a stretch at rest or, where that leaves fewer switches, at the value before or after it.
  void flatten(std::size_t channel, std::size_t first, std::size_t end) {
    const std::size_t stride = space_->channels.size();
    const auto at = [&](std::size_t segment) {
      return values_[std::min(segment, space_->segments - 1) * stride + channel];
    };
    const double resting = rest(space_->channels[channel]);
    for (const double value : {resting, at(first > 0 ? first - 1 : 0), at(end)}) {
      // How many more switches the stretch and its two ends would have.
      int added = 0;
      for (std::size_t k = std::max<std::size_t>(first, 1); k <= end && k < space_->segments; ++k)
        added += ((k > first ? value : at(k - 1)) != (k < end ? value : at(k)) ? 1 : 0) - (at(k - 1) != at(k) ? 1 : 0);
      if (added > 0 || (added == 0 && value != resting)) continue;
      std::vector<double> next = values_;
      for (std::size_t k = first; k < end; ++k) next[k * stride + channel] = value;
      if (attempt(next)) return;
    }
  }

  const input_space* space_;
  std::vector<double> values_;
  const Accept* accept_;
};

}  // namespace rlverif::detail
