#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/core/draw_normal.hpp>
#include <rlverif/reach/detail/bounded_loop.hpp>
#include <rlverif/reach/requirement.hpp>
#include <rlverif/reach/result.hpp>
#include <span>
#include <vector>

// Runs in plain doubles. They steer the search and fill the page, and nothing that is claimed rests on them.
namespace rlverif::reach::detail {

/// How far a run is from violating a requirement.
class clearance {
 public:
  bool reads_action = false;  ///< See `problem`.

  explicit clearance(const requirement& required)
      : required_{&required}, least_(required.clauses.size(), rlverif::detail::infinity) {}

  /// For a state at `step` or, if `later`, between it and the next.
  void note(std::size_t step, bool later, const vec<dynamic>& state) {
    for (std::size_t c = 0; const auto& [is, states, when] : required_->clauses) {
      if (when.first <= step && step + (later ? 1 : 0) <= when.last)
        least_[c] = std::min(least_[c], (is == requirement::kind::remain ? -1 : 1) * states.margin(state));
      ++c;
    }
  }

  [[nodiscard]] double value() const noexcept {
    double least = rlverif::detail::infinity;
    for (std::size_t c = 0; const requirement::clause& each : required_->clauses)
      least = std::min(least, each.is == requirement::kind::arrive ? -least_[c++] : least_[c++]);
    return least;
  }

 private:
  const requirement* required_;
  std::vector<double> least_;
};

/// The next state under this control and noise. A flow takes Runge-Kutta steps, and `passes` the end of each.
template <class Loop, class State, class Control, class Passes>
[[nodiscard]] State after_period(const Loop& system, const State& start, const Control& control,
                                 std::span<const double> process, [[maybe_unused]] int substeps,
                                 [[maybe_unused]] const Passes& passes) {
  const auto f = [&](const State& at) -> State { return system.response(at, control, process); };
  if constexpr (Loop::flows) {
    State x = start;
    for (int i = 0; i < substeps; ++i) {
      rlverif::detail::runge_kutta(x, f, system.period / substeps);
      passes(x);
    }
    return x;
  } else {
    return f(start);
  }
}

/// Fills in the states after the first, and shows them to `seen`.
template <class Loop>
void play(const Loop& system, clearance& seen, trajectory& run, int substeps) {
  using state = vec<Loop::state_dim>;
  const Eigen::Index variables = std::ssize(system.names);
  vec<dynamic> signals = vec<dynamic>::Zero(variables + (seen.reads_action ? std::ssize(system.actions) : 0));
  const auto note = [&](Eigen::Index step, bool later, const state& at) {
    std::copy_n(at.begin(), variables, signals.begin());
    seen.note(static_cast<std::size_t>(step), later, signals);
  };
  state x = run.states.col(0);
  for (Eigen::Index k = 0; k + 1 < run.states.cols(); ++k) {
    const auto control = system.template control<double>(x, {run.sensor_noise.col(k).data(), system.observed.size()});
    if constexpr (rlverif::detail::has_action_names<typename Loop::plant>) {
      if (seen.reads_action) signals.tail(control.size()) = control;
    }
    note(k, false, x);
    x = after_period(system, x, control, {run.process_noise.col(k).data(), system.process_noise.size()}, substeps,
                     [&](const state& passed) { note(k, true, passed); });
    run.states.col(k + 1) = x;
  }
  note(run.states.cols() - 1, false, x);
}

[[nodiscard]] inline double point_at(interval side, double share) noexcept {
  return std::clamp(side.lower * (1 - share) + side.upper * share, side.lower, side.upper);
}

/// The most sides that the start or a noise has.
[[nodiscard]] inline Eigen::Index most_sides(const loop_shape& system) noexcept {
  return static_cast<Eigen::Index>(std::max({system.size(), system.observed.size(), system.pushed.size()}));
}

/// A run's start and noise, with `share(i)` saying where to lie on each side. Noise has the numbers after the start's.
template <class Share>
[[nodiscard]] trajectory planned(const loop_shape& system, const box<>& starts, std::size_t steps, const Share& share) {
  const Eigen::Index dim = starts.lower.size();
  const Eigen::Index observed = std::ssize(system.observed);
  const Eigen::Index pushed = std::ssize(system.pushed);
  const Eigen::Index sides = most_sides(system);
  const auto count = static_cast<Eigen::Index>(steps);
  trajectory run{point_matrix<dynamic>(dim, count + 1), point_matrix<dynamic>(observed, count),
                 point_matrix<dynamic>(pushed, count)};
  for (Eigen::Index i = 0; i < sides; ++i) {
    if (i < dim) run.states(i, 0) = point_at(noise_side(starts, i), share(i));
    for (Eigen::Index k = 0; k < count; ++k) {
      if (i < observed) run.sensor_noise(i, k) = point_at(noise_side(system.sensor_noise, i), share(sides + i));
      if (i < pushed) run.process_noise(i, k) = point_at(noise_side(system.process_noise, i), share(2 * sides + i));
    }
  }
  return run;
}

/// The first steps of a run, without the controller's memory.
[[nodiscard]] inline trajectory plant_part(const loop_shape& system, const trajectory& run, Eigen::Index steps) {
  const Eigen::Index rows = std::ssize(system.names);
  return {run.states.topLeftCorner(rows, steps + 1), run.sensor_noise.leftCols(steps),
          run.process_noise.leftCols(steps)};
}

/// Changes one side of the start by a step of any size, or one noise to an extreme over a stretch of steps.
inline void mutate(trajectory& run, const loop_shape& system, const box<>& starts, random_stream& random) {
  const auto below = [&](Eigen::Index count) {
    return static_cast<Eigen::Index>(random.below(static_cast<std::size_t>(count)));
  };
  constexpr Eigen::Index attempts_a_side = 32;  // Many sides may be single numbers, which cannot change.
  for (Eigen::Index attempt = 0; attempt < attempts_a_side * most_sides(system); ++attempt) {
    const Eigen::Index i = below(most_sides(system));
    const Eigen::Index part = run.sensor_noise.cols() > 0 ? below(3) : 0;
    const interval side = noise_side(
        *std::array{&starts, &system.sensor_noise, &system.process_noise}.at(static_cast<std::size_t>(part)), i);
    if (side.lower == side.upper) continue;
    if (part == 0) {
      const double step = side.width() * std::exp2(-random.uniform(0, 8)) * draw_normal(random);
      run.states(i, 0) = std::clamp(run.states(i, 0) + step, side.lower, side.upper);
    } else {
      point_matrix<dynamic>& noise = part == 1 ? run.sensor_noise : run.process_noise;
      const Eigen::Index first = below(noise.cols());
      noise.row(i)
          .segment(first, 1 + below(1 + below(noise.cols() - first)))
          .fill(below(2) == 0 ? side.lower : side.upper);
    }
    if (below(2) == 0) return;
  }
}

/// Whether a search from `start`, at every scale, finds a state inside the set, or outside if `inside` is false.
[[nodiscard]] inline bool finds_state(const state_region& states, bool inside, vec<dynamic> start) {
  random_stream random{0};
  const auto cost = [&](const vec<dynamic>& x) { return (inside ? 1 : -1) * states.margin(x); };
  double least = rlverif::detail::infinity;
  double scale = 1;
  vec<dynamic> trial = start;
  for (Eigen::Index attempt = 0; attempt < 4000 * start.size(); ++attempt) {
    const double found = cost(trial);
    if (inside ? found <= 0 : found < 0) return true;
    scale *= found < least ? 1.5 : 0.9;
    if (found <= least) {
      least = found;
      start = trial;
    }
    if (scale < 1e-12) scale = std::pow(10.0, random.uniform(-3, 9));
    for (Eigen::Index i = 0; i < start.size(); ++i)
      trial[i] = start[i] + (attempt % 2 == 0 || random.below(2) == 0 ? scale * draw_normal(random) : 0);
  }
  return false;
}

inline void check_region(const state_region& states, bool unsafe_inside, std::size_t dimension) {
  if (const box<>* sides = states.as_box())
    check_sides(unsafe_inside ? "the unsafe set" : "the required set", *sides, dimension, false);
}

/// False if the unsafe states seem to be none, so that any loop would be safe.
[[nodiscard]] inline bool has_unsafe_states(const state_region& states, bool unsafe_inside, const box<>& near) {
  const box<>* sides = states.as_box();
  if (sides == nullptr) return finds_state(states, unsafe_inside, near.lower / 2 + near.upper / 2);
  return unsafe_inside || sides->lower.array().isFinite().any() || sides->upper.array().isFinite().any();
}

inline constexpr const char* nothing_unsafe = "no unsafe state could be found, so the unsafe set may be empty";

}  // namespace rlverif::reach::detail
