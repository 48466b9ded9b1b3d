#pragma once

#include <cstddef>
#include <rlverif/core/executor.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/optim/detail/any_lp_solver.hpp>
#include <rlverif/optim/dual_simplex.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <vector>

namespace rlverif {
namespace detail {

[[nodiscard]] verify_result verify_with(const network& net, const property& required, const verify_options& options,
                                        executor_ref workers, const any_lp_solver& solver);

struct query;

/// The verifier without its front end, for analyses that ask it many questions. Each query gets about `most_regions`
/// regions, and is then left open with `stop_reason::leaves`. Nothing is checked for vacuity.
[[nodiscard]] verify_result decide_queries(const network& net, std::vector<query> queries,
                                           const verify_options& options, executor_ref workers,
                                           std::size_t most_regions);

}  // namespace detail

/// Proves that the network never meets the property's unwanted condition, or finds an input where it does.
///
/// `safe` holds over the reals and for every execution in the network's own type, our own rounding included. The search
/// attacks first, then branches on inputs while they are few and on neurons otherwise, and ends in linear programs, so
/// given time it decides every piecewise-linear network that is safe or unsafe by more than rounding.
/// Throws `input_error` if the property does not fit the network.
[[nodiscard]] verify_result verify(const network& net, const property& required, const verify_options& options,
                                   executor_ref workers);

/// The same with another solver of linear programs.
template <lp_solver Solver>
[[nodiscard]] verify_result verify(const network& net, const property& required, const verify_options& options,
                                   executor_ref workers, const Solver& solver) {
  return detail::verify_with(net, required, options, workers, detail::any_lp_solver::of(solver));
}

/// Whether one round of bounds shows that the property, or one of its requirements, contradicts itself. Every network
/// then keeps it.
[[nodiscard]] bool is_vacuous(const network& net, const property& required, const budget& time = {});

/// `verify` on all cores.
[[nodiscard]] verify_result verify(const network& net, const property& required, const verify_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/verify/verify.ipp>
#endif
