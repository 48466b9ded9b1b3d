#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/reach/detail/integrator.hpp>
#include <rlverif/reach/requirement.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// What the runs of one branch have done so far.
struct record {
  std::vector<bool> arrived;  ///< For each clause: all of them have been in its set.
  std::vector<bool> touched;  ///< Some may have been.
  bool doubted = false;       ///< Some may have violated the requirement.
  bool violated = false;      ///< All have.

  void merge(const record& other) {
    doubted = doubted || other.doubted;
    violated = violated && other.violated;
    for (std::size_t c = 0; c < arrived.size(); ++c) {
      arrived[c] = arrived[c] && other.arrived[c];
      touched[c] = touched[c] || other.touched[c];
    }
  }
};

/// A step of integration, as a requirement reads it.
struct flow_piece {
  integrator& flow;
  std::span<const affine> end;          ///< The state.
  std::span<const std::size_t> places;  ///< Of the signals among the integrator's rows.

  /// The signals, with `state(i)` for those that are no held control.
  template <class State>
  [[nodiscard]] vec<dynamic, affine> signals(const State& state) const {
    vec<dynamic, affine> all(places.size());
    std::ranges::transform(places, all.begin(),
                           [&](std::size_t i) { return i < end.size() ? state(i) : flow.rows()[i]; });
    return all;
  }
};

/// Holds sets against a requirement. To prove it, one doubt is enough to stop; to refute it, all times are examined.
class judge {
 public:
  judge(const requirement& required, symbol_space& space, bool refuting)
      : clauses_{&required.clauses}, space_{&space}, refuting_{refuting} {}

  [[nodiscard]] record blank() const {
    return {std::vector<bool>(clauses_->size()), std::vector<bool>(clauses_->size())};
  }

  void at_step(record& seen, std::size_t step, const vec<dynamic, affine>& state) const {
    for (std::size_t c = 0; const auto& [is, states, when] : *clauses_) {
      if (when.first <= step && step <= when.last) note(seen, c, margin(states, state));
      if (is == kind::arrive && step == when.last) {
        seen.doubted = seen.doubted || !seen.arrived[c];
        seen.violated = seen.violated || !seen.touched[c];
      }
      ++c;
    }
  }

  /// For a piece of the time after `step`.
  void after_step(record& seen, std::size_t step, const flow_piece& piece) const {
    const auto tube = [&](std::size_t i) { return affine{piece.flow.tube()[i], space_}; };
    for (std::size_t c = 0; c < clauses_->size(); ++c) {
      const auto& [is, states, when] = (*clauses_)[c];
      if (step < when.first || step >= when.last || seen.arrived[c]) continue;
      if (is == kind::arrive && !refuting_) {
        note(seen, c, margin(states, piece.signals([&](std::size_t i) { return piece.end[i]; })));
        if (!seen.arrived[c] && margin(states, piece.signals(tube)).lower <= 0) seek(seen, c, piece);
      } else if (const interval rough = margin(states, piece.signals(tube)); decided(rough)) {
        note(seen, c, rough);
      } else {
        scan(seen, c, piece, {0, piece.flow.length()}, refuting_ ? 8 : 6);
      }
    }
  }

  /// Whether nothing after `step` matters any more.
  [[nodiscard]] bool settled(const record& seen, std::size_t step) const {
    for (std::size_t c = 0; c < clauses_->size(); ++c) {
      if (step < (*clauses_)[c].when.last && !seen.arrived[c]) return false;
    }
    return true;
  }

 private:
  using kind = requirement::kind;

  static bool decided(interval margin) noexcept { return margin.upper <= 0 || margin.lower > 0; }

  [[nodiscard]] interval margin(const state_region& states, const vec<dynamic, affine>& state) const {
    constexpr double far = rlverif::detail::infinity;
    interval all{far, -far};
    const std::size_t symbols = space_->count;
    try {
      space_->for_each_path([&] {
        interval most{-far};
        for (const affine& side : states.margins(state)) most = max(most, side.range_on_path());
        all = hull(all, most);
      });
    } catch (const lost_bounds&) {
      all = interval::whole();
    }
    space_->count = symbols;
    return all;
  }

  void note(record& seen, std::size_t c, interval margin) const {
    const bool inside = margin.upper <= 0;
    const bool outside = margin.lower > 0;
    const kind is = (*clauses_)[c].is;
    if (is == kind::arrive) {
      seen.arrived[c] = seen.arrived[c] || inside;
      seen.touched[c] = seen.touched[c] || !outside;
    } else {
      seen.doubted = seen.doubted || !(is == kind::avoid ? outside : inside);
      seen.violated = seen.violated || (is == kind::avoid ? inside : outside);
    }
  }

  /// Looks for a moment within the piece at which all runs are in the set: on a grid, and then around the best.
  void seek(record& seen, std::size_t c, const flow_piece& piece) const {
    constexpr int grid = 8;
    constexpr int refinements = 6;
    std::pair best{rlverif::detail::infinity, 0.5};  // A margin, and its share of the time.
    const auto look = [&](double share) {
      const affine time{share * piece.flow.length()};
      const auto signals = piece.signals([&](std::size_t i) { return piece.flow.at(i, time); });
      best = std::min(best, {margin((*clauses_)[c].states, signals).upper, share});
    };
    for (int k = 1; k < grid; ++k) look(static_cast<double>(k) / grid);
    for (int k = 1; k <= refinements && best.first > 0; ++k) {
      const double around = best.second;
      for (const double side : {-1.0, 1.0}) look(around + std::ldexp(side, -k) / grid);
    }
    seen.arrived[c] = best.first <= 0;
  }

  void scan(record& seen, std::size_t c, const flow_piece& piece, interval times, int halvings) const {
    if (refuting_ ? seen.violated : seen.doubted) return;
    const std::size_t symbols = space_->count;
    const affine time = affine::variable(times, *space_);
    const interval found =
        margin((*clauses_)[c].states, piece.signals([&](std::size_t i) { return piece.flow.at(i, time); }));
    space_->count = symbols;
    if (decided(found) || halvings == 0) return note(seen, c, found);
    scan(seen, c, piece, {times.lower, times.middle()}, halvings - 1);
    scan(seen, c, piece, {times.middle(), times.upper}, halvings - 1);
  }

  const std::vector<requirement::clause>* clauses_;
  symbol_space* space_;
  bool refuting_;
};

}  // namespace rlverif::reach::detail
