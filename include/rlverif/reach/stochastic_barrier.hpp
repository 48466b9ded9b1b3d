#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <rlverif/reach/detail/formula.hpp>
#include <rlverif/reach/detail/loop_check.hpp>
#include <rlverif/reach/detail/one_step.hpp>
#include <rlverif/reach/detail/prover.hpp>
#include <rlverif/reach/requirement.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::reach {

/// Added to the result of each step, independently for each variable and step, and with mean 0.
struct random_noise {
  enum class shape : std::uint8_t { normal, uniform };

  shape is = shape::normal;
  std::vector<double> scales;  ///< For each variable: the standard deviation, or half the width.
  std::size_t pieces = 256;    ///< About how many the expectation is summed over. More are tighter and slower.
};

namespace detail {

/// A part of the noise's range, with its probability and its mean.
struct noise_piece {
  interval probability;
  std::vector<interval> sides;
  std::vector<interval> means;
};

/// Part k of `count` of a noise of scale 1. A normal one is cut off at six deviations.
[[nodiscard]] inline noise_piece part_of(random_noise::shape is, std::size_t k, std::size_t count) {
  const auto edge = [&](std::size_t i) { return 2 * static_cast<double>(i) / static_cast<double>(count) - 1; };
  if (is == random_noise::shape::uniform) {
    const interval low = edge(k);
    return {(edge(k + 1) - low) / 2, {{edge(k), edge(k + 1)}}, {(low + edge(k + 1)) / 2}};
  }
  const interval side{6 * edge(k), 6 * edge(k + 1)};
  const auto tail = [](double z) {
    return rlverif::detail::between_ends(z / sqrt(interval{2}), [](double at) { return std::erfc(at); }) / 2;
  };
  const interval pi{std::numbers::pi, rlverif::detail::next_up(std::numbers::pi)};
  const auto density = [&](interval z) { return exp(square(z) / -2) / sqrt(2 * pi); };
  const interval mass = side.upper <= 0 ? tail(-side.upper) - tail(-side.lower) : tail(side.lower) - tail(side.upper);
  return {mass, {side}, {intersection(side, (density(side.lower) - density(side.upper)) / mass)}};
}

[[nodiscard]] inline std::vector<noise_piece> pieces_of(random_noise noise, std::size_t dimension,
                                                        std::size_t with_memory) {
  if (noise.scales.size() != dimension || noise.pieces == 0 || noise.pieces > 1'000'000) {
    throw input_error{"the noise has " + std::to_string(noise.scales.size()) + " scales and " +
                      std::to_string(noise.pieces) + " pieces, but needs " + std::to_string(dimension) +
                      " and from 1 to a million"};
  }
  noise.scales.resize(with_memory);
  const auto noisy = std::ranges::count_if(noise.scales, [](double scale) { return scale != 0; });
  const double each = std::pow(static_cast<double>(noise.pieces), 1 / std::max(1.0, static_cast<double>(noisy)));
  std::vector<noise_piece> all{{1, {}, {}}};
  for (const double scale : noise.scales) {
    if (!(scale >= 0) || !std::isfinite(scale))
      throw input_error{"a scale of noise must be finite and not negative, but is " + shortest_text(scale)};
    const std::size_t count = scale == 0 ? 1 : static_cast<std::size_t>(each + 1e-6);
    for (const noise_piece& before : std::exchange(all, {})) {
      for (std::size_t k = 0; k < count; ++k) {
        const noise_piece part = part_of(scale == 0 ? random_noise::shape::uniform : noise.is, k, count);
        noise_piece& next = all.emplace_back(before);
        next.probability *= part.probability;
        next.sides.push_back(scale * part.sides[0]);
        next.means.push_back(scale * part.means[0]);
      }
    }
  }
  return all;
}

/// A form above the mean of min(B, 1) after the noise, where B counts as 1 outside the domain.
///
/// On each piece B is affine in the noise's symbols, but for errors whose means are in range too. So its mean there is
/// the same form with those symbols at their means.
template <class Candidate, int Dim>
[[nodiscard]] affine expected(const Candidate& candidate, const vec<Dim, affine>& centre, const box<>& domain,
                              std::span<const noise_piece> pieces, symbol_space& space) {
  const std::size_t shared = space.count;
  affine total = 1;
  for (const noise_piece& piece : pieces) {
    space.count = shared;
    vec<Dim, affine> next = centre;
    bool inside = true;
    for (std::size_t i = 0; affine & coordinate : next) {
      coordinate += affine::variable(piece.sides[i], space);
      inside = inside && same_ends(hull(coordinate.range(), domain[i]), domain[i]);
      ++i;
    }
    // A fork on the noise would bound each side's value, and not their mixture.
    const auto found =
        inside ? space.without_forks([&]() -> affine { return candidate(std::as_const(next)); }) : std::nullopt;
    if (!found) continue;
    const affine& value = *found;
    interval offset = value.offset();
    for (std::size_t j = shared; j < value.factors().size(); ++j) {
      const bool is_noise = j - shared < piece.sides.size() && piece.sides[j - shared].width() > 0;
      const interval side = is_noise ? piece.sides[j - shared] : interval{-1, 1};
      offset += value.factor(j) * ((is_noise ? piece.means[j - shared] : side) - side.middle()) / side.radius();
    }
    const auto own = value.factors().first(std::min(shared, value.factors().size()));
    if (offset.upper < 1)
      total += (affine{&space, {own.begin(), own.end()}, offset.upper} - 1) * affine{piece.probability};
  }
  space.count = shared;
  return total;
}

/// Moves the process noise whose mean can be summed over out of `pushes`: the first normal number of each variable,
/// whose mean stays behind, or if there are none the first uniform one around 0.
[[nodiscard]] inline random_noise take_random_noise(uncertainty& pushes, std::size_t dimension) {
  const bool normal = std::ranges::any_of(
      pushes.terms, [](const uncertainty::term& each) { return each.value.as<ssmt::normal>() != nullptr; });
  random_noise taken{normal ? random_noise::shape::normal : random_noise::shape::uniform,
                     std::vector<double>(dimension)};
  for (auto& [axis, value] : pushes.terms) {
    if (taken.scales[axis] != 0) continue;
    if (const auto* bell = value.as<ssmt::normal>()) {
      taken.scales[axis] = bell->deviation;
      value = bell->mean;
    } else if (const auto* flat = value.as<ssmt::uniform>();
               !normal && flat != nullptr && flat->lower == -flat->upper) {
      taken.scales[axis] = flat->upper;
      value = 0.0;
    }
  }
  return taken;
}

}  // namespace detail

/// Bounds the probability that a run from `initial` enters `avoided` or leaves `domain` within `steps` (Kushner, 1967).
///
/// B is `given`, generic in the scalar. It must be at least 0 on the domain and above 0 on the unsafe set, and is
/// scaled to be at least 1 there. The `probability` is then the largest B at the start, plus `steps` times the most by
/// which the mean of B can rise in a step. The loop's own bounded noise is chosen against it, before the random noise
/// is drawn. It is `safe` only if that bound is at most `max_probability`.
template <class Plant, class Controller, class Candidate, executor Executor>
[[nodiscard]] certificate_result stochastic_barrier(const loop<Plant, Controller>& closed, const Candidate& given,
                                                    const box<>& domain, const box<>& initial,
                                                    const state_region& avoided, const random_noise& noise,
                                                    std::size_t steps, const certificate_options& asked,
                                                    Executor& workers) {
  static_assert(!rlverif::detail::has_disturbances<Plant>,
                "a stochastic barrier adds its noise to the next state, so it takes no plant with disturbance_names");
  using namespace detail;
  using loop_type = bounded_loop<loop<Plant, Controller>>;
  using variables = std::span<const affine>;
  static_assert(!loop_type::flows, "a stochastic barrier needs a plant with a step");
  const auto system = certified(closed, domain);
  const box<> first = system.with_initial_memory(initial);
  check_within("the initial set", first, domain);
  const std::vector<noise_piece> pieces = pieces_of(noise, initial.size(), domain.size());
  check_region(avoided, true, initial.size());
  const state_region unsafe = avoided.of_first(initial.size());
  const memory_check calls = noted_candidate(system, domain, first, given, unsafe);
  if (!has_unsafe_states(unsafe, true, domain)) return {.reason = nothing_unsafe};

  prover work{asked, domain.size(), workers};
  work.prove({domain}, [&](obligations& stated, variables all) {
    const auto x = system.state_in(all);
    const affine value = given(x);
    stated.require("B >= 0", -value);
    if (stated.given(unsafe.margins(x))) stated.require("B > 0 where unsafe", -value, true);
  });
  if (!work.result.safe()) return std::move(work.result);
  const auto where_unsafe = [&](obligations& stated, variables all) {
    if (!stated.given(unsafe.margins(system.state_in(all)))) return;
    stated.rank_by(given(system.state_in(all)));
    stated.require("the least unsafe B", 1);
  };
  const search_finding lowest = work.search({domain}, where_unsafe, 0.0);
  if (lowest.least_rank <= 0) {
    work.fail({.failures = {}, .doubt = lowest.doubt});
    return std::move(work.result);
  }
  const double unit = lowest.proved() ? 1 : lowest.least_rank;
  const auto candidate = [&](const auto& x) { return affine{given(x)} / unit; };

  const auto start = [&](obligations& stated, variables all) {
    stated.rank_by(-affine{candidate(system.state_in(all))});
    stated.require("the largest B", 1);
  };
  const auto rise = [&](obligations& stated, variables all) {
    const auto x = system.state_in(all);
    const affine value = candidate(x);
    if (!stated.given(value - 1)) return;
    const affine gain = expected(candidate, moved(system, x, all), domain, pieces, *all[0].space()) - value;
    stated.rank_by(-gain);
    stated.require("the largest rise", gain);
  };
  const double at_start = -work.search({first}, start, 1e-12).least_rank;
  const interval count = interval{static_cast<double>(steps)} * (1 + plus_or_minus(0x1p-52));
  const double slack = asked.tolerance * std::max(at_start, 1e-9) / std::max(1.0, count.upper);
  const double each = std::max(0.0, -work.search({with_noise(system, domain)}, rise, slack).least_rank);
  if (const double bound = (at_start + count * each).upper; bound < 1) {
    work.result.probability = bound;
    if (!(bound <= asked.max_probability))
      work.fail({.failures = {}, .doubt = "the bound " + shortest_text(bound) + " is above `max_probability`"});
  } else {
    work.fail({.failures = {}, .doubt = "no probability below 1 could be proved"});
  }
  calls.repeat();
  return std::move(work.result);
}

/// The same on all cores.
template <class Plant, class Controller, class Candidate>
[[nodiscard]] certificate_result stochastic_barrier(const loop<Plant, Controller>& system, const Candidate& given,
                                                    const box<>& domain, const box<>& initial,
                                                    const state_region& unsafe, const random_noise& noise,
                                                    std::size_t steps, const certificate_options& asked = {}) {
  thread_pool workers;
  return stochastic_barrier(system, given, domain, initial, unsafe, noise, steps, asked, workers);
}

/// The same from the loop's own start and under its own noise, for a formula `always[0,T] p`. Normal process noise is
/// random, or else uniform process noise around 0. All other noise is chosen against the loop. An executor may come
/// last.
template <class Plant, class Controller, class Candidate, stl::specification Formula, executor... Executor>
[[nodiscard]] certificate_result stochastic_barrier(loop<Plant, Controller> system, const Candidate& given,
                                                    const box<>& domain, const Formula& formula,
                                                    const certificate_options& asked = {}, Executor&... workers) {
  const state_region unsafe = detail::invariant_region(system, formula, true);
  const std::size_t steps = detail::requirement_of(system, formula).last_step();
  const box<> initial = detail::start_of(system);
  const random_noise noise = detail::take_random_noise(system.process_noise, initial.size());
  return stochastic_barrier(system, given, domain, initial, unsafe, noise, steps, asked, workers...);
}

}  // namespace rlverif::reach
