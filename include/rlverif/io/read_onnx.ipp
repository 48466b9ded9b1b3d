#pragma once

#include <filesystem>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/onnx/graph.hpp>
#include <rlverif/io/onnx/inlining.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/outputs.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {
namespace detail::onnx {

RLVERIF_ENGINE network parse(std::string_view bytes, const std::string& name, const std::filesystem::path& folder,
                             const onnx_options& options) {
  return with_model(bytes, name, [&](const model& parsed) {
    translator graph{parsed, folder, options.time};
    std::vector<std::string_view> wanted;
    wanted.reserve(parsed.outputs.size());
    for (const port& output : parsed.outputs) wanted.push_back(output.name);
    if (!options.all_outputs || wanted.empty()) wanted = {chosen_output(parsed, options.output)};
    network net = std::move(graph).translate(wanted);
    net.source.other_outputs = parsed.outputs.size() - wanted.size();
    net.source.output_inferred = net.source.other_outputs > 0 && options.output.empty();
    return net;
  });
}

}  // namespace detail::onnx

RLVERIF_ENGINE network read_onnx(const std::filesystem::path& path, const onnx_options& options) {
  return detail::onnx::parse(detail::file_bytes(path, limits::onnx_bytes), path.string(),
                             path.has_parent_path() ? path.parent_path() : ".", options);
}

}  // namespace rlverif
