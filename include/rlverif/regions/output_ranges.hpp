#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/executor.hpp>
#include <rlverif/verify/property.hpp>
#include <rlverif/verify/result.hpp>
#include <vector>

namespace rlverif {

struct range_options {
  double width = 0.01;  ///< A proved end is tight once it is this share of the attained range from the attained end.

  /// The regions of branch and bound for all the ends together. Without it that is a few seconds' worth, by the
  /// network's size; or, if `time` has a limit, any number.
  std::optional<std::size_t> max_leaves{};
  budget time{};
  std::uint64_t seed = 0;
};

/// An output's true range lies between the two.
struct output_range {
  interval proved = interval::whole();  ///< No input gives a value outside it.
  std::optional<interval> attained{};   ///< From the least to the greatest value that running the network gave.
  vec<dynamic> least_at{};              ///< The inputs that gave those two.
  vec<dynamic> greatest_at{};
};

/// What `output_ranges` returns.
struct range_result {
  static constexpr guarantee rests_on = guarantee::proved;

  std::vector<output_range> outputs{};
  arithmetic covers = arithmetic::reals;
  std::size_t leaves = 0;  ///< How many regions were bounded.
  stop_reason stopped_by = stop_reason::method;
};

/// Proved ranges of the outputs over the inputs that a property is about. Its requirement does not matter.
/// They hold over the reals and for every execution in the network's own type.
///
/// Intervals and one round of bounds give a first range, which keeps a clip's limits exactly. Then each end is moved by
/// bisection: the verifier proves that a level is never passed, or finds an input that passes it.
[[nodiscard]] range_result output_ranges(const network& net, const property& about, const range_options& options,
                                         executor_ref workers);

/// The same on all cores.
[[nodiscard]] range_result output_ranges(const network& net, const property& about, const range_options& options = {});

/// The same over a box.
[[nodiscard]] inline range_result output_ranges(const network& net, const box<>& inputs,
                                                const range_options& options = {}) {
  return output_ranges(net, within(inputs).always({}), options);
}

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/regions/output_ranges.ipp>
#endif
