#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/monitor/detail/piecewise.hpp>
#include <span>
#include <vector>

// From an atom's margins to the signal that an evaluation starts from.
namespace rlverif::stl::detail {

/// In place of margins, for how long each sample's truth value lasts, signed. The longest stretch is measured to the
/// last sample that agrees. One that meets the end of the trace stops there if `capped`, and is endless otherwise.
inline void sampled_durations(op atom, std::span<const double> times, double* values, bool backwards, bool capped) {
  const std::size_t size = times.size();
  bool truth = false;
  double until = 0;
  for (std::size_t k = 0; k < size; ++k) {
    const std::size_t i = backwards ? k : size - 1 - k;
    const bool now = holds(atom, values[i]);
    if (k == 0 || now != truth) until = k == 0 && !capped ? forever : times[i];
    truth = now;
    values[i] = (truth ? 1 : -1) * std::abs(until - times[i]);
  }
}

/// Samples as a function of the time since the first.
[[nodiscard]] inline piecewise interpolate(std::span<const double> times, const double* values, bool linear) {
  piecewise f(times.size());
  for (std::size_t i = 0; i < f.size(); ++i)
    f[i] = {times[i] - times[0], values[linear || i == 0 ? i : i - 1], values[i], values[i]};
  return f;
}

/// 1 where the atom holds and -1 elsewhere, with a knot at each sample and each change.
[[nodiscard]] inline piecewise truth_values(op atom, const piecewise& margin, std::span<const double> times) {
  const std::vector<double> zeros(times.size());
  const auto sign = [atom](double value) { return holds(atom, value) ? 1.0 : -1.0; };
  piecewise out;
  double after = 0;
  align(margin, interpolate(times, zeros.data(), true), 0, [&](const knot& k, const knot&) {
    out.push_back(smooth_knot(k.time, sign(k.at)));
    if (out.size() > 1) out[out.size() - 2].after = out.back().before = sign(after + k.before);
    after = k.after;
  });
  return out;
}

/// The same as `sampled_durations`, in place of truth values in dense time.
inline void dense_durations(piecewise& f, bool backwards, bool capped) {
  if (backwards) mirror(f);
  double until = capped ? f.back().time : forever;
  f.back().after = f.back().at;
  for (std::size_t i = f.size(); i-- > 0;) {
    knot& k = f[i];
    const knot truth = k;
    k.after *= until - k.time;
    if (truth.at != truth.after) until = k.time;
    k.at *= until - k.time;
    if (truth.before != truth.at) until = k.time;
    k.before *= until - k.time;
  }
  if (backwards) mirror(f);
}

/// In place of truth values, their evidence. A time between samples is known from the next one if the trace is linear.
inline void dense_evidence(piecewise& f, std::span<const double> times, bool linear, evidence codes, std::size_t atom) {
  std::size_t sample = 0;  // The last one that is not later.
  for (std::size_t i = 0; i < f.size(); ++i) {
    knot& k = f[i];
    while (sample + 1 < times.size() && times[sample + 1] - times[0] <= k.time) ++sample;
    const std::size_t known = linear ? std::min(sample + 1, times.size() - 1) : sample;
    k.at = codes.encode(k.at > 0, times[sample] - times[0] == k.time ? sample : known, atom);
    k.after = codes.encode(k.after > 0, known, atom);
    k.before = i > 0 ? f[i - 1].after : k.at;
  }
}

/// Applies an operator to linear signals in place of `a`, with knots at the corners that it makes.
/// Returns false if the result would be curved. A constant has a single knot.
[[nodiscard]] inline bool linear_step(op code, piecewise& a, const piecewise& b) {
  const auto operation = [](op which) {
    return [which](double x, double y) {
      std::array<double, 3> arguments{x, y};
      calculate(which, arguments.data(), 1);
      return arguments[0];
    };
  };
  const bool constant = a.size() == 1 && b.size() == 1;
  const bool curved = (code >= op::sqrt && code < op::add) || (code >= op::power && code < op::min) ||
                      (code == op::multiply && a.size() > 1 && b.size() > 1) || (code == op::divide && b.size() > 1);
  if (curved && !constant) return false;
  a = pointwise(a, b, 0, operation(code));
  return true;
}

}  // namespace rlverif::stl::detail
