#pragma once

#include <cstddef>
#include <cstdint>

// Readers refuse a file as soon as it passes one of these.
namespace rlverif::limits {

inline constexpr std::uint64_t file_bytes = std::uint64_t{8} << 30U;  ///< After decompression.
inline constexpr std::size_t vnnlib_bytes = std::size_t{64} << 20U;   ///< After decompression.
inline constexpr std::size_t onnx_bytes = std::size_t{256} << 20U;    ///< After decompression, without external data.
inline constexpr std::size_t line_bytes = std::size_t{16} << 20U;     ///< Of one line of text.
inline constexpr std::size_t columns = 16'384;                        ///< Of a table.
inline constexpr std::size_t log_files = 100'000;                     ///< That are read as one log.
inline constexpr std::size_t pickled_objects = 20'000'000;            ///< An array is a few, whatever its size.
inline constexpr std::size_t model_states = 1'000'000'000;            ///< Of a Markov model.
inline constexpr std::size_t model_deadlocks = 1'000'000;  ///< States without a row, beyond one for each transition.
inline constexpr std::size_t model_labels = 16'384;        ///< Also of reward structures.

inline constexpr std::size_t region_file_bytes = std::size_t{4} << 30U;  ///< For `load_regions`.

}  // namespace rlverif::limits
