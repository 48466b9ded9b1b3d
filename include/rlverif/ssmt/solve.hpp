#pragma once

#include <array>
#include <cstddef>
#include <rlverif/core/error.hpp>
#include <rlverif/ssmt/detail/search.hpp>
#include <rlverif/ssmt/quantifier.hpp>
#include <rlverif/ssmt/real.hpp>
#include <rlverif/ssmt/result.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace rlverif::ssmt {
namespace detail {

inline void check(const options& asked) {
  if (!(asked.confidence > 0) || !(asked.confidence < 1))
    throw input_error{"a confidence must be above 0 and below 1, like 0.95, but is " + shortest_text(asked.confidence)};
  if (!(asked.width >= 0)) throw input_error{"a width must be at least 0, but is " + shortest_text(asked.width)};
  if (const double threshold = asked.threshold.value_or(0); !(threshold >= 0) || !(threshold <= 1))
    throw input_error{"a threshold must be a probability from 0 to 1, but is " + shortest_text(threshold)};
}

}  // namespace detail

/// Bounds the value of a formula of stochastic satisfiability: the probability that `matrix` holds, when each `exists`
/// raises it and each `for_all` lowers it as far as it can, knowing the variables to its left and none to its right.
///
/// `matrix` takes a `std::span<const real>`, in the order of `prefix`, and gives a `truth`. It must depend on nothing
/// else. The bounds hold however early the search stops. They meet if the matrix's boundary has probability 0.
template <class Matrix>
[[nodiscard]] result solve(const std::vector<quantifier>& prefix, const Matrix& matrix, const options& asked = {}) {
  static_assert(std::is_invocable_r_v<truth, const Matrix&, std::span<const real>>,
                "with a vector of quantifiers, the matrix must take a std::span<const ssmt::real> and give a truth");
  detail::check(asked);
  return detail::search{prefix, asked}.run(matrix);
}

/// The same for a matrix that takes a `real` for each variable.
template <std::size_t Count, class Matrix>
[[nodiscard]] result solve(const std::array<quantifier, Count>& prefix, const Matrix& matrix,
                           const options& asked = {}) {
  detail::check(asked);
  return detail::search{prefix, asked}.run([&](std::span<const real> values) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> truth {
      return matrix(values[I]...);
    }(std::make_index_sequence<Count>{});
  });
}

}  // namespace rlverif::ssmt
