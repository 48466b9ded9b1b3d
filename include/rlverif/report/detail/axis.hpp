#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

enum class axis_unit : std::uint8_t {
  number,
  whole,    ///< No ticks between whole numbers.
  percent,  ///< The values are shares, so 1 reads as 100%.
};

struct plot_axis {
  std::string name;
  std::optional<double> lower{}, upper{};  ///< An end that is not given is a round number beyond the data.
  axis_unit unit = axis_unit::number;
  bool log = false;                       ///< Values that are not positive lie beyond its lower end.
  std::vector<std::string> categories{};  ///< If any, they name the places 0, 1, ..., from the left or from the top.
};

struct axis_tick {
  double value;
  std::string label;
};

/// The least and the greatest of the values that an axis can show.
struct data_extent {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void include(std::span<const double> values, bool log) noexcept {
    for (const double value : values) {
      if (!std::isfinite(value) || (log && value <= 0)) continue;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
};

/// An axis with its ends settled. They are finite and apart whatever the data, and there are about `wanted` ticks.
class axis_scale {
 public:
  axis_scale(const plot_axis& axis, data_extent data, double wanted) : log_{axis.log && axis.categories.empty()} {
    wanted = std::max(wanted, 3.0);
    if (!axis.categories.empty()) {
      name_places(axis.categories, wanted);
      return;
    }
    const auto usable = [&](const std::optional<double>& end) {
      return end && std::isfinite(*end) && (!log_ || *end > 0);
    };
    const bool fixed_lower = usable(axis.lower);
    bool fixed_upper = usable(axis.upper);
    if (data.least > data.most) data = {log_ ? 1.0 : 0.0, log_ ? 10.0 : 1.0};
    lower_ = std::clamp(fixed_lower ? *axis.lower : data.least, log_ ? tiny : -huge, huge);
    upper_ = std::clamp(fixed_upper ? *axis.upper : data.most, log_ ? tiny : -huge, huge);
    if (upper_ - lower_ <= std::max(1e-12 * std::abs(lower_), tiny)) {
      fixed_upper = fixed_upper && !fixed_lower;
      widen(fixed_lower, fixed_upper, axis.unit);
    }
    if (log_ && upper_ >= 10 * lower_) {
      log_ticks(axis.unit, wanted, fixed_lower, fixed_upper);
    } else {
      linear_ticks(axis.unit, wanted, fixed_lower, fixed_upper);
    }
  }

  [[nodiscard]] double lower() const noexcept { return lower_; }
  [[nodiscard]] double upper() const noexcept { return upper_; }
  [[nodiscard]] const std::vector<axis_tick>& ticks() const noexcept { return ticks_; }

  /// 0 at the lower end and 1 at the upper. It is finite unless the value is a NaN.
  [[nodiscard]] double share(double value) const noexcept {
    if (log_ && value <= 0) return -100;
    const double place = log_ ? (std::log(value) - std::log(lower_)) / (std::log(upper_) - std::log(lower_))
                              : (value - lower_) / (upper_ - lower_);
    return std::clamp(place, -100.0, 100.0);
  }

 private:
  static constexpr double huge = 1e300;
  static constexpr double tiny = 1e-300;

  void name_places(const std::vector<std::string>& names, double wanted) {
    lower_ = -0.5;
    upper_ = static_cast<double>(names.size()) - 0.5;
    const auto stride = static_cast<std::size_t>(std::ceil(static_cast<double>(names.size()) / (3 * wanted)));
    for (std::size_t i = 0; i < names.size(); i += stride) ticks_.push_back({static_cast<double>(i), names[i]});
  }

  void widen(bool fixed_lower, bool fixed_upper, axis_unit unit) noexcept {
    const double centre = fixed_upper ? upper_ : lower_;
    double margin = std::abs(centre) > 100 * tiny ? std::abs(centre) / 10 : 1;
    if (unit == axis_unit::whole) margin = std::max(margin, 1.0);
    lower_ = upper_ = centre;
    if (!fixed_lower) lower_ = log_ ? centre / 10 : centre - margin;
    if (!fixed_upper) upper_ = log_ ? centre * 10 : centre + margin;
  }

  /// With the digits that tell it from a number `step` away.
  [[nodiscard]] static std::string label(double value, double step, axis_unit unit) {
    const bool percent = unit == axis_unit::percent;
    if (value == 0) return percent ? "0%" : "0";
    const double shown = std::abs(value) * (percent ? 100 : 1);
    const int digits = std::clamp(2 + static_cast<int>(std::log10(std::abs(value) / step)), 6, 15);
    return fmt::format("{}{:.{}g}{}", value < 0 ? "\xe2\x88\x92" : "", shown, digits, percent ? "%" : "");
  }

  void linear_ticks(axis_unit unit, double wanted, bool fixed_lower, bool fixed_upper) {
    const double rough = (upper_ - lower_) / wanted;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    double step = power;
    for (const auto& [above, factor] : {std::pair{1.4, 2}, {3.0, 5}, {7.0, 10}}) {
      if (rough > above * power) step = factor * power;
    }
    if (unit == axis_unit::whole) step = std::max(step, 1.0);
    constexpr double slack = 1e-9;
    if (const double round = std::floor(lower_ / step + slack) * step; !fixed_lower && (!log_ || round > 0))
      lower_ = std::min(lower_, round);
    if (!fixed_upper) upper_ = std::max(upper_, std::ceil(upper_ / step - slack) * step);
    const auto last = std::llround(std::floor(upper_ / step + slack));
    for (auto i = std::llround(std::ceil(lower_ / step - slack)); i <= last; ++i) {
      const double value = static_cast<double>(i) * step;
      if (!log_ || value > 0) ticks_.push_back({value, label(value, step, unit)});
    }
  }

  void log_ticks(axis_unit unit, double wanted, bool fixed_lower, bool fixed_upper) {
    const int first = static_cast<int>(std::floor(std::log10(lower_)));
    const int last = static_cast<int>(std::ceil(std::log10(upper_)));
    const bool fine = last - first <= 2 || 2 * (last - first) <= wanted;
    std::vector<double> round;
    const int stride = static_cast<int>(std::ceil((last - first) / (1.5 * wanted)));
    for (int exponent = first; exponent <= last; ++exponent) {
      if (exponent % stride != 0) continue;
      for (const double factor : {1, 2, 5}) {
        if (fine || factor == 1) round.push_back(factor * std::pow(10, exponent));
      }
    }
    const auto above = std::ranges::upper_bound(round, lower_);
    const auto beyond = std::ranges::lower_bound(round, upper_);
    if (!fixed_lower && above != round.begin()) lower_ = *(above - 1);
    if (!fixed_upper && beyond != round.end()) upper_ = *beyond;
    for (const double value : round) {
      if (value >= lower_ * (1 - 1e-9) && value <= upper_ * (1 + 1e-9))
        ticks_.push_back({value, label(value, value, unit)});
    }
  }

  bool log_;
  double lower_ = 0, upper_ = 1;
  std::vector<axis_tick> ticks_;
};

}  // namespace rlverif::detail
