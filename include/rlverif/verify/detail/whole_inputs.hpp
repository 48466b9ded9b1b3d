#pragma once

#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <rlverif/verify/detail/query.hpp>
#include <utility>
#include <vector>

// Integer and Boolean inputs, whose sides in a query run from one whole number to another.
namespace rlverif::detail {

/// In how many ways the query's whole inputs can be set.
[[nodiscard]] inline double combinations_of(const network& net, const query& asked) noexcept {
  double count = 1;
  for (const std::size_t i : net.whole_inputs) count *= asked.outer[i].upper - asked.outer[i].lower + 1;
  return count;
}

/// A query for each of those ways, which must be few.
[[nodiscard]] inline std::vector<query> each_combination(const network& net, const query& asked) {
  std::vector<query> all(static_cast<std::size_t>(combinations_of(net, asked)), asked);
  for (std::size_t number = 0; number < all.size(); ++number) {
    std::size_t rest = number;
    for (const std::size_t i : net.whole_inputs) {
      const auto values = static_cast<std::size_t>(asked.outer[i].upper - asked.outer[i].lower) + 1;
      const std::size_t step = rest % values;
      rest /= values;
      // Beyond 2^53 the sum may round, and the interval then holds the number that was meant.
      const interval value = interval{asked.outer[i].lower} + static_cast<double>(step);
      all[number].outer.set(i, value);
      all[number].inner.set(i, intersection(asked.inner[i], value));
    }
  }
  return all;
}

}  // namespace rlverif::detail
