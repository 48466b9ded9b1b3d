#pragma once

#include <filesystem>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/nn/network.hpp>

namespace rlverif {

/// Reads a network in the .nnet format of ACAS Xu (Julian et al., 2016), gzipped or not.
///
/// It is what the format's own evaluator runs, in float64: each input is clipped to its limits and normalised, and the
/// outputs are scaled back. So inputs and outputs are in the user's units. Throws `input_error`, naming the line.
[[nodiscard]] network read_nnet(const std::filesystem::path& path);

/// Reads an ONNX model or a .nnet file, whichever the file holds. A .nnet file has one output, called "output".
[[nodiscard]] network read_network(const std::filesystem::path& path, const onnx_options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/io/read_network.ipp>
#endif
