#pragma once

#include <cstdint>
#include <string_view>

namespace rlverif {

/// What a result rests on. A result, or each of its parts where they differ, names one as `rests_on`.
enum class guarantee : std::uint8_t {
  proved,         ///< True of the object that was given, our own rounding included.
  statistical,    ///< True with a stated confidence, if the samples are independent.
  learned_model,  ///< True of a model fitted to data, which may differ from the real system.
  sampled,        ///< Seen in samples, with no claim beyond them.
};

/// What a claim rests on that needs both.
[[nodiscard]] constexpr guarantee weakest(guarantee a, guarantee b) noexcept { return a < b ? b : a; }

[[nodiscard]] constexpr std::string_view to_string(guarantee basis) noexcept {
  switch (basis) {
    case guarantee::proved: return "proved";
    case guarantee::statistical: return "statistical";
    case guarantee::learned_model: return "learned_model";
    case guarantee::sampled: break;
  }
  return "sampled";
}

}  // namespace rlverif
