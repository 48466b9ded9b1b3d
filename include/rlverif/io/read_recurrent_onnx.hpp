#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/nn/recurrent.hpp>
#include <string>
#include <vector>

namespace rlverif {

struct recurrent_onnx_options {
  std::string output{};  ///< As in `onnx_options`.

  /// The outputs that become the graph's last inputs in the next step, in the order of those. If there are none, every
  /// input but the first is a state, and so many of the last outputs continue them.
  std::vector<std::string> states{};

  /// Without `states`: how many numbers an observation has, if it spans several inputs. The later inputs are states.
  std::optional<std::size_t> observations{};

  /// Nobody has said that the policy has a memory. So it is refused unless an RNN, GRU or LSTM node or the names show
  /// one, since a mask or a goal can have the size of an output too.
  bool guessed = false;
};

/// Reads one step of a recurrent policy, as PyTorch exports `forward(x, h) -> (y, h)` or `forward(x, h, c) -> (y, h,
/// c)`. The hidden state starts from zeros. Throws `input_error`, naming the file and the cause.
[[nodiscard]] recurrent_network read_recurrent_onnx(const std::filesystem::path& path,
                                                    const recurrent_onnx_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/read_recurrent_onnx.ipp>
#endif
