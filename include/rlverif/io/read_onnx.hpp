#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <protozero/exception.hpp>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/detail/onnx_graph.hpp>
#include <rlverif/io/detail/onnx_model.hpp>
#include <rlverif/nn/network.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {

struct onnx_options {
  /// Which of the graph's outputs to read: its name or, if none has that name, its position, like "1".
  /// Empty means the first.
  std::string output{};
};

namespace detail::onnx {

[[nodiscard]] inline std::string_view chosen_output(const model& parsed, const std::string& wanted) {
  std::vector<std::string_view> names;
  names.reserve(parsed.outputs.size());
  for (const port& output : parsed.outputs) names.push_back(output.name);
  if (names.empty()) throw input_error{"the graph is malformed: it has no output"};
  if (wanted.empty()) return names.front();
  if (const auto named = std::ranges::find(names, wanted); named != names.end()) return *named;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (wanted == std::to_string(i)) return names[i];
  }
  throw input_error{fmt::format("there is no output {}; the outputs are {}", quote(wanted), quote_all(names))};
}

/// Runs `read` on the parsed model. `name` is for messages.
template <class Read>
[[nodiscard]] auto with_model(std::string_view bytes, const std::string& name, const Read& read) try {
  return read(model_parser{}.parse(bytes));
} catch (const protozero::exception&) {
  const bool pointer = bytes.starts_with("version https://git-lfs");
  throw input_error{name + (pointer ? ": the file is a Git LFS pointer; fetch the model with `git lfs pull`"
                                    : ": the file is truncated or malformed, or is not an ONNX model")};
} catch (const input_error& error) {
  throw input_error{name + ": " + error.what()};
}

/// With an empty `folder`, external data is refused.
[[nodiscard]] inline network parse(std::string_view bytes, const std::string& name, const std::filesystem::path& folder,
                                   const onnx_options& options = {}) {
  return with_model(bytes, name, [&](const model& parsed) {
    return translator{parsed, folder}.translate(chosen_output(parsed, options.output));
  });
}

}  // namespace detail::onnx

/// Reads one output of a feed-forward ONNX model, gzipped or not; docs/network-files.md lists the operators.
///
/// The inputs are the elements of the graph's floating-point inputs, in order and row by row, with every symbolic
/// dimension taken as 1. A final ArgMax is seen through: the outputs are its scores. `scalar` is float64 only if
/// the inputs and all that is computed from them are. Throws `input_error`, naming the file and the cause.
[[nodiscard]] inline network read_onnx(const std::filesystem::path& path, const onnx_options& options = {}) {
  return detail::onnx::parse(detail::file_bytes(path, limits::onnx_bytes), path.string(),
                             path.has_parent_path() ? path.parent_path() : ".", options);
}

}  // namespace rlverif
