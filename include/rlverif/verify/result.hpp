#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/core/types.hpp>
#include <string>

namespace rlverif {

struct verify_options {
  /// Also cover every float32 execution: any order of summation, fused or not, subnormals flushed or not.
  bool float32 = false;
  budget time{};
  std::size_t memory_bytes = std::size_t{2} << 30U;  ///< For the regions that wait. Only wide networks come near it.
  std::uint64_t seed = 0;
};

enum class verdict : std::uint8_t {
  safe,      ///< No input meets the unwanted condition. VNN-LIB calls this unsat.
  violated,  ///< One does: sat.
  unknown,   ///< More time would not help, though more memory might; `reason` says why.
  timeout,
};

/// An input that the network's own type can hold, and the outputs that running the network on it gave.
struct witness {
  vec<dynamic> input;
  vec<dynamic> output;
};

struct verify_result {
  static constexpr guarantee rests_on = guarantee::proved;  ///< Of `safe` and `violated`; the others claim nothing.

  verdict answer = verdict::unknown;
  std::optional<witness> counterexample{};

  /// With `unknown`, where the box holds nothing of the network's type, as when an input is fixed at 0.1: the nearest
  /// input that is of that type, if it meets the rest of the condition.
  std::optional<witness> suspect{};

  /// The condition contradicts itself, so every network would be safe. The property is probably mistyped.
  bool vacuous = false;
  bool covers_float32 = false;
  std::string reason{};
  std::size_t regions = 0;       ///< How many were bounded.
  std::size_t open_regions = 0;  ///< How many were left undecided.

  /// A vacuous proof shows nothing about the network, so it does not count.
  [[nodiscard]] bool safe() const noexcept { return answer == verdict::safe && !vacuous; }
};

}  // namespace rlverif
