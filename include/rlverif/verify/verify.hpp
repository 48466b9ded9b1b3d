#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/bounds/detail/balance.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/optim/dual_simplex.hpp>
#include <rlverif/verify/detail/search.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

/// Whether a glance shows that no input meets the comparisons of inputs alone, in any clause.
template <lp_solver Solver>
[[nodiscard]] bool contradicts_itself(const query& given, const Solver& solver, const budget& time) {
  query asked{given.outer, given.inner, {}, given.clauses};
  for (const comparison& next : given.comparisons)
    asked.comparisons.push_back(next.on_inputs_alone() ? next : comparison{-1.0, false});
  const auto on_inputs = [&](std::uint32_t id) { return given.comparisons[id].on_inputs_alone(); };
  if (std::ranges::any_of(given.clauses,
                          [&](const conjunction& next) { return std::ranges::none_of(next, on_inputs); }))
    return false;
  network free{asked.outer.size()};
  free.scalar = precision::float64;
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
  auto normal = detail::normal_form::of(required, net.input_size(), net.output_size(), net.ties, options.time);
  if (!normal)
    return {.answer = verdict::timeout, .covers_float32 = options.float32, .reason = "time ran out", .open_regions = 1};
  const std::vector<detail::query> queries = detail::in_portions(std::move(*normal));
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
    const std::optional<network> tuned =
        detail::has_products(net) ? std::optional{detail::balanced(net, asked.outer)} : std::nullopt;
    verify_result part = detail::decide(tuned ? *tuned : net, asked, options, workers, solver);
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
                    return detail::contradicts_itself(asked, solver, options.time);
                  });
  return total;
}

/// Whether a glance shows that no input meets what the property says of inputs alone. Every network then keeps it.
[[nodiscard]] inline bool is_vacuous(const network& net, const property& required, const budget& time = {}) {
  const auto normal = detail::normal_form::of(required, net.input_size(), net.output_size(), net.ties, time);
  return normal && std::ranges::all_of(*normal, [&](const detail::query& asked) {
           return detail::contradicts_itself(asked, dual_simplex{}, time);
         });
}

/// `verify` on all cores.
[[nodiscard]] inline verify_result verify(const network& net, const property& required,
                                          const verify_options& options = {}) {
  thread_pool workers;
  return verify(net, required, options, workers);
}

}  // namespace rlverif
