#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <rlverif/core/error.hpp>
#include <rlverif/monitor/detail/evaluator.hpp>
#include <rlverif/monitor/detail/piecewise.hpp>
#include <rlverif/monitor/detail/until_means.hpp>
#include <rlverif/monitor/specification.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::stl::detail {

/// Signals that exist at every time from 0 to `duration`.
class dense_domain {
 public:
  dense_domain(std::size_t signals, double duration, double tolerance)
      : signals_(signals), duration_{duration}, tolerance_{tolerance} {}

  [[nodiscard]] piecewise& data(std::size_t a) noexcept { return signals_[a]; }

  void fill(std::size_t a, double value) { data(a) = crop({smooth_knot(0, value)}, 0, duration_, 0); }
  void copy(std::size_t a, std::size_t b) { data(a) = data(b); }
  void swap(std::size_t a, std::size_t b) noexcept { data(a).swap(data(b)); }
  void negate(std::size_t a) { map_values(data(a), std::negate{}); }
  void meet(std::size_t a, std::size_t b) { data(a) = envelope(data(a), data(b), tolerance_, -1); }
  void join(std::size_t a, std::size_t b) { data(a) = envelope(data(a), data(b), tolerance_, 1); }

  [[noreturn]] static void refuse_counting() {
    throw unfit_formula{"next, prev, rise and fall count samples, so they have no meaning on an interpolated trace"};
  }
  [[noreturn]] static void shift(std::size_t /*a*/, const sweep& /*how*/) { refuse_counting(); }
  [[noreturn]] static void pad(std::size_t /*a*/, const padding& /*how*/) { refuse_counting(); }

  void eventually(std::size_t a, const sweep& how) {
    piecewise& f = data(a);
    if (how.past) mirror(f);
    f = how.averaged ? averaged({smooth_knot(0, forever)}, f, how) : highest(f, how.within, beyond(f, how));
    if (how.past) mirror(f);
  }

  /// a U[l,u] b at t is the least of: a over [t, t+l), and at t+l both eventually[0,u-l] b and a U b.
  void until(std::size_t a, std::size_t b, const sweep& how) {
    piecewise& f = data(a);
    piecewise& g = data(b);
    if (how.averaged) {
      f = averaged(f, g, how);
      return;
    }
    if (how.past) mirror(f);
    if (how.past) mirror(g);
    const auto [lower, upper] = how.within;
    const double outside = beyond(g, how);
    piecewise met = unbounded_until(f, g, outside, tolerance_);
    if (upper < forever) met = envelope(met, highest(g, {0, upper - lower}, outside), tolerance_, -1);
    if (lower > 0) {
      met = envelope(highest(met, {lower, lower}, outside), lowest(f, {0, lower}, open_end::upper), tolerance_, -1);
    }
    f = std::move(met);
    if (how.past) mirror(f);
  }

 private:
  [[nodiscard]] static double beyond(const piecewise& f, const sweep& how) noexcept {
    return how.nearest ? f.back().at : how.beyond;
  }

  /// The supremum over a window, at the times of `f`, which is taken to be `outside` after its end.
  [[nodiscard]] piecewise highest(piecewise f, window w, double outside, open_end open = open_end::neither) const {
    f.front().before = -forever;
    f.back().after = outside;
    // Moving knots by far more than the trace lasts would round them together, and all such windows see the same.
    const double far = 2 * duration_ + 4 * tolerance_ + (duration_ > 0 ? 0 : 1);
    w = {std::min(w.lower, far), w.upper > far ? forever : w.upper};
    return crop(supremum(f, w, tolerance_, open), f.front().time, f.back().time, tolerance_);
  }

  [[nodiscard]] piecewise lowest(piecewise f, window w, open_end open) const {
    map_values(f, std::negate{});
    f = highest(std::move(f), w, -forever, open);
    map_values(f, std::negate{});
    return f;
  }

  /// Exact wherever the present or an end of the window meets a knot, and followed by lines in between.
  [[nodiscard]] piecewise averaged(const piecewise& a, const piecewise& b, const sweep& how) const {
    const double end = std::min(how.reach, duration_);
    std::vector<double> times{0, end};
    for (const piecewise* f : {&a, &b}) {
      for (const knot& k : *f) {
        for (const double time : {k.time, k.time - how.within.lower, k.time - how.within.upper}) {
          if (time > tolerance_ && time < end - tolerance_) times.push_back(time);
        }
      }
    }
    std::ranges::sort(times);
    times.erase(std::ranges::unique(times, [&](double s, double t) { return t - s <= tolerance_; }).begin(),
                times.end());
    double largest = 0;
    for (const knot& k : b) largest = std::isfinite(k.at) ? std::max(largest, std::abs(k.at)) : largest;
    const double horizon = std::min(end + how.within.upper, duration_);
    const until_means means{crop(a, 0, horizon, tolerance_), crop(b, 0, horizon, tolerance_), tolerance_};
    const auto value = [&](double now) {
      return means.mean(now, std::min(now + how.within.lower, duration_), std::min(now + how.within.upper, duration_));
    };
    piecewise out{smooth_knot(0, value(0))};
    for (const double time : std::span{times}.subspan(1))
      follow(out, smooth_knot(time, value(time)), value, 1e-3 * largest, 5);
    return crop(out, 0, duration_, 0);
  }

  /// Extends `f` to the knot `to` along a curve, halving the stretch while its middle is further than `error` from a
  /// line. The line runs through two inner points, since the curve may jump at either end.
  template <class Curve>
  static void follow(piecewise& f, knot to, const Curve& value, double error, int halvings) {
    const double from = f.back().time;
    const double early = value(blend(from, to.time, 1.0 / 16));
    const double late = value(blend(from, to.time, 15.0 / 16));
    const knot middle = smooth_knot(blend(from, to.time, 0.5), value(blend(from, to.time, 0.5)));
    const bool finite = std::isfinite(early) && std::isfinite(late);
    if (finite && halvings > 0 && std::abs(middle.at - blend(early, late, 0.5)) > error) {
      follow(f, middle, value, error, halvings - 1);
      return follow(f, to, value, error, halvings - 1);
    }
    f.back().after = finite ? blend(early, late, -1.0 / 14) : std::min(early, late);
    to.before = finite ? blend(early, late, 15.0 / 14) : std::min(early, late);
    f.push_back(to);
  }

  std::vector<piecewise> signals_;
  double duration_;
  double tolerance_;
};

}  // namespace rlverif::stl::detail
