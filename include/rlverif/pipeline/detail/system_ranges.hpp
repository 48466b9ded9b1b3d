#pragma once

#include <cstddef>
#include <rlverif/core/error.hpp>
#include <rlverif/system/described_system.hpp>
#include <vector>

// The starts and noises of a system as the ranges that a proof takes.
namespace rlverif::detail {

inline void refuse_normal(const std::vector<system_quantity>& quantities) {
  for (const system_quantity& each : quantities) {
    if (each.value.as<ssmt::normal>() == nullptr) continue;
    throw input_error{each.place +
                      ": a normal number has no bounds, so no proof covers all of it. Give it bounds, as in { bounded "
                      "= [lower, upper] }, "
                      "or ask how likely a violation is, with `rlverif estimate`"};
  }
}

/// The equations take the nearest of a noise's listed values, so its range stands for the list.
template <class Loop>
void take_range(Loop& loop, const system_quantity& noise) {
  const std::size_t term = noise.term.value();
  const std::size_t sensors = loop.sensor_noise.terms.size();
  const interval range = noise.value.search_range();
  (term < sensors ? loop.sensor_noise.terms.at(term) : loop.process_noise.terms.at(term - sensors)).value = {
      range.lower, range.upper};
}

}  // namespace rlverif::detail
