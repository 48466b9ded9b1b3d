#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/optim/dual_simplex.hpp>
#include <rlverif/verify/detail/search.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

/// Whether the clauses fail whatever the outputs are, as far as a short search can show. Outputs become inputs of a
/// network with no layers, in a range far beyond the property's own numbers.
template <lp_solver Solver>
[[nodiscard]] bool contradicts_itself(query asked, std::size_t outputs, const Solver& solver, const budget& time) {
  const std::size_t inputs = asked.outer.size();
  if (inputs + outputs > limits::network_values) return false;
  double reach = 1;
  for (const comparison& next : asked.comparisons) {
    double others = next.term.constant().magnitude();
    for (const auto& [of, factor] : next.term.multiples()) {
      if (!of.is_output) others += factor.magnitude() * asked.outer[of.index].magnitude();
      if (of.is_output) reach = std::max(reach, others / factor.magnitude());
    }
  }
  for (box<>* sides : {&asked.outer, &asked.inner}) {
    sides->lower.conservativeResizeLike(
        vec<dynamic>::Constant(static_cast<Eigen::Index>(inputs + outputs), -1e4 * reach));
    sides->upper.conservativeResizeLike(
        vec<dynamic>::Constant(static_cast<Eigen::Index>(inputs + outputs), 1e4 * reach));
  }
  network free{inputs + outputs};
  free.scalar = precision::float64;
  free.set_outputs({free.outputs().begin() + static_cast<std::ptrdiff_t>(inputs), free.outputs().end()});
  serial_executor alone;
  search<Solver> glance{free, asked, {.time = time}, solver, branching::neurons};
  return glance.advance(alone, 1) && glance.result().safe();
}

}  // namespace detail

/// Proves that the network never meets the property's unwanted condition, or finds an input where it does.
///
/// `safe` holds over the reals, our own rounding included. The search attacks first, then branches on inputs while they
/// are few and on neurons otherwise, and ends in linear programs, so given time it decides every piecewise-linear
/// network that is safe or unsafe by more than rounding. Throws `input_error` if the property does not fit the network.
template <executor Executor, lp_solver Solver = dual_simplex>
[[nodiscard]] verify_result verify(const network& net, const property& required, const verify_options& options,
                                   Executor& workers, const Solver& solver = {}) {
  const auto queries = detail::normal_form::of(required, net.input_size(), net.output_size(), net.ties);
  verify_result total{.answer = verdict::safe, .covers_float32 = options.float32};
  // A hard box must not hide an easy counterexample in a later one.
  std::vector<const detail::query*> order;
  for (const detail::query& asked : queries) {
    order.push_back(&asked);
    if (queries.size() == 1 || options.time.spent()) continue;
    detail::search<Solver> glance{net, asked, options, solver, detail::branching::neurons};
    if (!glance.advance(workers, 1)) continue;
    verify_result part = glance.result();
    part.regions = total.regions += part.regions;
    part.covers_float32 = options.float32;
    if (part.counterexample) return part;
    if (part.safe()) order.pop_back();
  }
  for (const detail::query* next : order) {
    detail::query asked = *next;
    detail::drop_exact_misses(asked, net, options.float32, options.time);
    if (asked.clauses.empty()) continue;
    verify_result part = detail::decide(net, asked, options, workers, solver);
    total.regions += part.regions;
    total.open_regions += part.open_regions;
    if (part.safe()) continue;
    total.answer = part.answer;
    total.reason = std::move(part.reason);
    total.counterexample = std::move(part.counterexample);
    total.suspect = std::move(part.suspect);
    if (part.answer != verdict::unknown) break;
  }
  total.vacuous = total.safe() && std::ranges::all_of(queries, [&](const detail::query& asked) {
                    return detail::contradicts_itself(asked, net.output_size(), solver, options.time);
                  });
  return total;
}

/// The same on all cores.
[[nodiscard]] inline verify_result verify(const network& net, const property& required,
                                          const verify_options& options = {}) {
  thread_pool workers;
  return verify(net, required, options, workers);
}

}  // namespace rlverif
