#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/system/detail/tape_program.hpp>
#include <span>

// The programs of a loop on doubles, for one episode or `tape_lanes` of them. Each number has its lanes side by side.
namespace rlverif::detail {

/// Sets the lanes at `to` to `value(lane)`. They go through an array, so the compiler need not fear an overlap.
template <std::size_t Lanes, class Value>
[[gnu::always_inline]] inline void set_lanes(double* to, const Value& value) {
  std::array<double, Lanes> lanes;  // NOLINT(*-member-init): written before it is read
  for (std::size_t i = 0; i < Lanes; ++i) lanes[i] = value(i);
  for (std::size_t i = 0; i < Lanes; ++i) to[i] = lanes[i];
}

/// Copies the outputs of a program that has been run, from number `first` on, until `to` is full.
template <std::size_t Lanes>
void copy_outputs(const tape_program& program, const double* values, std::size_t first, std::span<double> to) noexcept {
  for (std::size_t k = 0; k < to.size() / Lanes; ++k) {
    const double* const from = values + std::size_t{program.outputs()[first + k]} * Lanes;
    set_lanes<Lanes>(&to[k * Lanes], [&](std::size_t i) { return from[i]; });
  }
}

/// The slots that `advance_lanes` needs.
[[nodiscard]] inline std::size_t slots_to_advance(const tape_program& plant) noexcept {
  return plant.slots() + 2 * plant.outputs().size();
}

/// Takes one step or, if `length` is above 0, the classical Runge-Kutta step of order 4. The program's first inputs are
/// the state `x`. Its other inputs and its constants are in `values` already.
template <std::size_t Lanes>
void advance_lanes(const tape_program& plant, double* values, std::span<double> x, double length) {
  std::ranges::copy(x, values);
  plant.run<Lanes>(values);
  if (length == 0) return copy_outputs<Lanes>(plant, values, 0, x);
  double* const sum = values + plant.slots() * Lanes;
  double* const slope = sum + x.size();  // Apart from the outputs' slots, since an output may be an input.
  const auto stage = [&](auto add, double ahead) {
    copy_outputs<Lanes>(plant, values, 0, {slope, x.size()});
    for (std::size_t k = 0; k < x.size(); k += Lanes) {
      set_lanes<Lanes>(sum + k, [&](std::size_t i) { return add(sum[k + i], slope[k + i]); });
      set_lanes<Lanes>(values + k, [&](std::size_t i) { return x[k + i] + ahead * slope[k + i]; });
    }
    plant.run<Lanes>(values);
  };
  const auto twice = [](double before, double next) { return before + 2 * next; };
  stage([](double /*before*/, double next) { return next; }, length / 2);
  stage(twice, length / 2);
  stage(twice, length);
  const double sixth = length / 6;
  for (std::size_t k = 0; const std::size_t output : plant.outputs()) {
    set_lanes<Lanes>(&x[k],
                     [&](std::size_t i) { return x[k + i] + sixth * (sum[k + i] + values[output * Lanes + i]); });
    k += Lanes;
  }
}

}  // namespace rlverif::detail
