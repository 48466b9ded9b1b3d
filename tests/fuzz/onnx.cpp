// Any bytes give a network that can be run, or an input_error.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <rlverif/io/detail/nnet.hpp>
#include <rlverif/io/detail/other_formats.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    namespace detail = rlverif::detail;
    const std::string bytes{data, data + size};
    const rlverif::network net = detail::starts_like_nnet(bytes) ? detail::nnet_parser{bytes, "model"}.parse()
                                                                 : detail::onnx::parse(bytes, "model", {});
    const Eigen::MatrixXd point = Eigen::MatrixXd::Ones(static_cast<Eigen::Index>(net.input_size()), 1);
    if (static_cast<std::size_t>(rlverif::evaluate(net, point).size()) != net.output_size()) std::abort();
  } catch (const rlverif::input_error& error) {
    if (!std::string{error.what()}.starts_with("model")) std::abort();
  }
  return 0;
}
