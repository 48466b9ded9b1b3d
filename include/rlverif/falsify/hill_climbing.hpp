#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/falsify/detail/signal_shapes.hpp>
#include <rlverif/falsify/strategy.hpp>
#include <rlverif/optim/cma_es.hpp>

namespace rlverif {
namespace detail {

[[nodiscard]] inline minimiser_start whole_space(const vec<dynamic>& point, double spread = 0.3) {
  return {vec<dynamic>::Zero(point.size()), vec<dynamic>::Ones(point.size()), point, spread};
}

/// Lowers the guide for at most so many evaluations, and tells `seen` of each point and its value. Returns the least.
template <minimiser Method, class Search, class Seen>
double climb_from(const Method& method, Search& search, const minimiser_start& start, std::size_t evaluations,
                  random_stream& random, const Seen& seen) {
  double least = std::numeric_limits<double>::infinity();
  const auto cost = [&](const vec<dynamic>& shares) -> std::optional<double> {
    if (evaluations == 0 || search.done()) return std::nullopt;
    --evaluations;
    const double value = search.evaluate(shares).guide;
    seen(shares, value);
    least = std::min(least, value);
    return value;
  };
  method.minimise(cost, start, random);
  return least;
}

inline constexpr auto unobserved = [](const vec<dynamic>& /*shares*/, double /*value*/) {};

}  // namespace detail

/// Minimises the guide from a uniform input, and again from another whenever it converges.
template <minimiser Method = cma_es>
struct hill_climbing {
  Method method{};

  template <class Search>
  void run(Search& search, random_stream& random) const {
    detail::climb_from(method, search, detail::whole_space(detail::uniform_shares(search.space().size(), random)),
                       search.simulations_left(), random, detail::unobserved);
  }
};

}  // namespace rlverif
