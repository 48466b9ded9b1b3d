#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/monitor/detail/program.hpp>
#include <utility>
#include <vector>

// Functions of dense time that are linear between knots and may jump at them. That covers held and interpolated
// signals, their truth values with open and closed ends, and time robustness, and every plain operator keeps the form.
// Two times count as one if they differ by at most a `tolerance`.
namespace rlverif::stl::detail {

struct knot {
  double time;
  double before, at, after;  ///< The limit from the left, the value, and the limit from the right.
};

/// Never empty. It is constant before its first knot and after its last, and wherever it is infinite.
using piecewise = std::vector<knot>;

[[nodiscard]] inline knot smooth_knot(double time, double value) noexcept { return {time, value, value, value}; }

[[nodiscard]] inline double blend(double a, double b, double share) noexcept {
  return a == b ? a : a + (b - a) * share;
}

/// The function at a time that lies just before its knot `next`.
[[nodiscard]] inline knot lies_in(const piecewise& f, std::size_t next, double time) noexcept {
  if (next == 0) return smooth_knot(time, f.front().before);
  if (next == f.size()) return smooth_knot(time, f.back().after);
  const knot& from = f[next - 1];
  const knot& to = f[next];
  return smooth_knot(time,
                     blend(from.after, to.before, std::clamp((time - from.time) / (to.time - from.time), 0.0, 1.0)));
}

template <class Function>
void map_values(piecewise& f, const Function& function) {
  for (knot& k : f) k = {k.time, function(k.before), function(k.at), function(k.after)};
}

/// t -> f(-t).
inline void mirror(piecewise& f) {
  std::ranges::reverse(f);
  for (knot& k : f) k = {-k.time, k.after, k.at, k.before};
}

/// A function at one time.
struct cut {
  knot there;
  std::size_t earlier, later;  ///< The knots before `earlier` and from `later` on are not part of it.
};

[[nodiscard]] inline cut cut_at(const piecewise& f, double time, double tolerance) {
  const auto next = static_cast<std::size_t>(std::ranges::lower_bound(f, time, {}, &knot::time) - f.begin());
  const bool back = next == f.size() || (next > 0 && time - f[next - 1].time < f[next].time - time);
  const std::size_t i = back ? next - 1 : next;
  if (std::abs(f[i].time - time) > tolerance) return {lies_in(f, next, time), next, next};
  return {{time, f[i].before, f[i].at, f[i].after}, i, i + 1};
}

/// The part from `from` to `to`, with knots at both.
[[nodiscard]] inline piecewise crop(const piecewise& f, double from, double to, double tolerance) {
  const cut first = cut_at(f, from, tolerance);
  const cut last = cut_at(f, to, tolerance);
  piecewise part{first.there};
  for (std::size_t i = first.later; i < last.earlier; ++i) part.push_back(f[i]);
  if (to > from) part.push_back(last.there);
  return part;
}

/// Calls `visit(a, b)` with both functions at each knot of either and wherever they cross, in order of time.
template <class Visit>
void align(const piecewise& f, const piecewise& g, double tolerance, const Visit& visit) {
  const auto time_of = [](const piecewise& h, std::size_t i) { return i < h.size() ? h[i].time : forever; };
  knot p{};
  knot q{};
  for (std::size_t i = 0, j = 0; i < f.size() || j < g.size();) {
    const bool started = i + j > 0;
    const double s = time_of(f, i);
    const double t = time_of(g, j);
    const double apart = std::abs(s - t);
    const bool same =
        apart <= tolerance && std::abs(time_of(f, i + 1) - t) >= apart && std::abs(time_of(g, j + 1) - s) >= apart;
    const double time = std::min(s, t);
    knot a = same || s <= t ? f[i++] : lies_in(f, i, time);
    knot b = same || t < s ? g[j++] : lies_in(g, j, time);
    a.time = b.time = time;
    const double from = p.after - q.after;
    const double to = a.before - b.before;
    if (started && ((from < 0 && to > 0) || (from > 0 && to < 0))) {
      const double share = from / (from - to);
      // The flatter line gives the value, so a crossing with a constant is exact.
      const bool first_flatter = std::abs(a.before - p.after) < std::abs(b.before - q.after);
      const double value = first_flatter ? blend(p.after, a.before, share) : blend(q.after, b.before, share);
      double when = blend(p.time, time, share);
      if (when <= p.time) when = std::nextafter(p.time, time);
      if (when >= time) when = std::nextafter(time, p.time);
      visit(smooth_knot(when, value), smooth_knot(when, value));
    }
    visit(p = a, q = b);
  }
}

/// Appends a knot, and drops the one before if the function only runs straight through it.
inline void extend(piecewise& f, const knot& next) {
  if (f.size() >= 2 && f.back().before == f.back().at && f.back().at == f.back().after) {
    const knot& from = f[f.size() - 2];
    const double value = f.back().at;
    const double straight = blend(from.after, next.before, (f.back().time - from.time) / (next.time - from.time));
    if (straight == value || (std::isfinite(value) && std::abs(straight - value) <= 0x1p-51 * std::abs(value)))
      f.pop_back();
  }
  f.push_back(next);
}

/// t -> function(f(t), g(t)), for a function that is linear on either side of f = g.
template <class Function>
[[nodiscard]] piecewise pointwise(const piecewise& f, const piecewise& g, double tolerance, const Function& function) {
  piecewise out;
  out.reserve(std::max(f.size(), g.size()));
  align(f, g, tolerance, [&](const knot& a, const knot& b) {
    extend(out, {a.time, function(a.before, b.before), function(a.at, b.at), function(a.after, b.after)});
  });
  return out;
}

/// The maximum if `sign` is 1, and the minimum if it is -1.
[[nodiscard]] inline piecewise envelope(const piecewise& f, const piecewise& g, double tolerance, int sign) {
  return pointwise(f, g, tolerance, [sign](double a, double b) { return sign > 0 ? std::max(a, b) : std::min(a, b); });
}

/// t -> the highest value or limit at the knots strictly between t + lower and t + upper, by a monotone queue.
[[nodiscard]] inline piecewise highest_knot(const piecewise& f, window w, double tolerance) {
  const auto peak = [&](std::size_t k) { return std::max({f[k].before, f[k].at, f[k].after}); };
  std::vector<std::size_t> queue;
  std::size_t head = 0;
  std::size_t entered = 0;
  const auto highest = [&] { return head < queue.size() ? peak(queue[head]) : -forever; };
  const auto enter = [&] {
    while (queue.size() > head && peak(queue.back()) <= peak(entered)) queue.pop_back();
    queue.push_back(entered++);
  };
  while (w.upper == forever && entered < f.size()) enter();
  piecewise out;
  for (std::size_t left = 0; left < f.size();) {
    const double enters = entered < f.size() ? f[entered].time - w.upper : forever;
    const double leaves = left < entered ? f[left].time - w.lower : forever;
    knot event = smooth_knot(std::min(enters, leaves), highest());
    if (leaves <= enters + tolerance) {
      if (queue[head] == left) ++head;
      ++left;
      event.at = highest();
    }
    if (enters <= leaves + tolerance) enter();
    event.after = highest();
    extend(out, event);
  }
  return out;
}

/// Which end of a window does not count.
enum class open_end : std::uint8_t { neither, lower, upper };

/// t -> the supremum of f over t + w. A line is highest at an end, so that is at a knot or at an end of the window.
[[nodiscard]] inline piecewise supremum(const piecewise& f, window w, double tolerance,
                                        open_end open = open_end::neither) {
  piecewise end = f;
  const bool point = w.upper - w.lower <= tolerance;
  for (knot& k : end) {
    k.time -= w.lower;
    if (!point) k.at = open == open_end::lower ? k.after : std::max(k.at, k.after);
  }
  if (point) return open == open_end::neither ? end : piecewise{smooth_knot(f[0].time, -forever)};
  piecewise out = envelope(end, highest_knot(f, w, tolerance), tolerance, 1);
  if (w.upper == forever) return envelope(out, {smooth_knot(out[0].time, f.back().after)}, tolerance, 1);
  end = f;
  for (knot& k : end) {
    k.time -= w.upper;
    k.at = open == open_end::upper ? k.before : std::max(k.at, k.before);
  }
  return envelope(out, end, tolerance, 1);
}

/// `a until b` with no window, where `beyond` is its value after the last knot.
///
/// On a stretch where both are linear and do not cross, it is max(b(t), min(a(t), c)), and the constant c, the best
/// that can be had by keeping `a` to the stretch's end, follows from the next stretch.
[[nodiscard]] inline piecewise unbounded_until(const piecewise& a, const piecewise& b, double beyond,
                                               double tolerance) {
  std::vector<std::pair<knot, knot>> both;
  align(a, b, tolerance, [&](const knot& p, const knot& q) { both.emplace_back(p, q); });
  piecewise later(both.size());
  double c = beyond;
  for (std::size_t i = both.size(); i-- > 0;) {
    const auto& [p, q] = both[i];
    const double strictly_later = i + 1 == both.size() ? beyond : std::min(p.after, std::max(q.after, c));
    const double here = std::max(q.at, std::min(p.at, strictly_later));
    later[i] = {p.time, std::min(p.before, std::max(q.before, here)), strictly_later, c};
    c = later[i].before;
  }
  return envelope(b, envelope(a, later, tolerance, -1), tolerance, 1);
}

}  // namespace rlverif::stl::detail
