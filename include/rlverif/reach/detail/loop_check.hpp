#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/memory_check.hpp>
#include <rlverif/reach/detail/one_step.hpp>
#include <rlverif/reach/detail/sampled_run.hpp>
#include <span>
#include <vector>

// Sets, branches and sampled runs all call one plant and one controller, so any memory in those would be shared by runs
// that have nothing in common. These note the calls by which `memory_check` finds that out.
namespace rlverif::reach::detail {

using rlverif::detail::memory_check;

/// The upper ends of what the loop and `measure` make of a box, on each way through their branches.
template <class Loop, class Measure>
[[nodiscard]] memory_check::answer answers_on(const Loop& system, const box<>& states, const Measure& measure,
                                              random_stream& random) {
  memory_check::answer numbers;
  symbol_space space;
  vec<Loop::state_dim, affine> x;
  x.resize(states.lower.size());
  for (std::size_t i = 0; affine & coordinate : x) coordinate = affine::variable(states[i++], space);
  try {
    space.for_each_path([&] {
      vec<Loop::state_dim, affine> now = x;
      const auto control = system.template control<affine>(now, {}, random);
      for (const affine& value : system.response(now, control, {}, random)) numbers.push_back(value.range().upper);
      for (const affine& value : measure(std::as_const(x))) numbers.push_back(value.range().upper);
    });
  } catch (const lost_bounds&) {
    numbers.clear();
  }
  return numbers;
}

/// One step of the whole initial set, whose first way through sets no latch, where any single start might. Then runs
/// from the centre and from random corners, under extreme noise. They advance side by side, so that each is seen
/// before another has tripped a latch. All arguments must outlive the result.
template <class Loop>
[[nodiscard]] memory_check noted_runs(const Loop& system, const box<>& initial, const requirement& required,
                                      std::size_t steps, const budget& time) {
  using state = vec<Loop::state_dim>;
  constexpr std::size_t runs = 4;
  constexpr int substeps = 4;  // Accuracy does not matter here.
  memory_check check{"the controller, the plant or the function of a set"};
  check.watch(system.given.plant);
  check.watch(system.given.controller);
  check.note([&system, &initial](random_stream& own) {
    return answers_on(system, initial, [](const auto& /*x*/) { return std::vector<affine>{}; }, own);
  });
  random_stream random{0};
  const auto corner = [&](const box<>& sides, std::size_t size) -> vec<dynamic> {
    return vec<dynamic>::NullaryExpr(static_cast<Eigen::Index>(size), [&](Eigen::Index i) {
      return point_at(noise_side(sides, i), static_cast<double>(random.below(2)));
    });
  };
  std::vector<state> states{initial.lower / 2 + initial.upper / 2};
  while (states.size() < runs) states.emplace_back(corner(initial, system.size()));
  for (std::size_t step = 0; step < steps && !time.spent(); ++step) {
    std::erase_if(states, [](const state& x) { return !x.allFinite(); });
    for (state& x : states) {
      const vec<dynamic> drawn = corner(system.sensor_noise, system.observed.size());
      const std::vector<double> sensor{drawn.begin(), drawn.end()};
      check.note([&system, &required, x, sensor](random_stream& own) {
        state now = x;
        const auto control = system.template control<double>(now, sensor, own);
        const state next = system.response(now, control, {}, own);
        memory_check::answer numbers{next.begin(), next.end()};
        numbers.insert(numbers.end(), now.begin(), now.end());
        for (const requirement::clause& each : required.clauses) numbers.push_back(each.states.margin(x));
        return numbers;
      });
      const vec<dynamic> process = corner(system.process_noise, system.process_noise.size());
      const auto control = system.template control<double>(x, sensor);
      x = after_period(system, x, control, {process.data(), system.process_noise.size()}, substeps,
                       [](const state& /*passed*/) {});
    }
  }
  return check;
}

/// Single steps from points of the domain. They lie ever further from the set `near`, since a latch is likelier to trip
/// far out. `measure(x)` gives the forms that a certificate makes of a state. `system` and the other
/// `watched` objects must outlive the result.
template <class Loop, class Measure, class... Others>
[[nodiscard]] memory_check noted_steps(const Loop& system, const box<>& domain, const box<>& near,
                                       const Measure& measure, const Others&... watched) {
  constexpr int points = 64;
  memory_check check{"the controller, the plant, the candidate or the function of a set"};
  check.watch(system.given.plant);
  check.watch(system.given.controller);
  (check.watch(watched), ...);
  random_stream random{0};
  for (int k = 1; k <= points; ++k) {
    box<> at(domain.size());
    for (std::size_t i = 0; i < at.size(); ++i)
      at.set(i,
             std::lerp(point_at(near[i], random.uniform()), point_at(domain[i], random.uniform()), 1.0 * k / points));
    // On forms, since a certificate's functions need not compile for doubles.
    check.note([&system, measure, at](random_stream& own) { return answers_on(system, at, measure, own); });
  }
  return check;
}

/// The same for a candidate and a set.
template <class Loop, class Candidate>
[[nodiscard]] memory_check noted_candidate(const Loop& system, const box<>& domain, const box<>& near,
                                           const Candidate& candidate, const state_region& states) {
  const auto measure = [&candidate, &states](const vec<Loop::state_dim, affine>& x) {
    std::vector<affine> values = states.margins(x);
    values.emplace_back(candidate(x));
    return values;
  };
  return noted_steps(system, domain, near, measure, candidate);
}

}  // namespace rlverif::reach::detail
