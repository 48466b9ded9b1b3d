// Any bytes give a property of finite numbers and declared variables, or an input_error with a line.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <rlverif/io/read_vnnlib.hpp>
#include <string>

namespace {

void check(const rlverif::condition& part, const rlverif::property& whole) {
  if (!part.term.constant().finite() || part.term.constant().empty()) std::abort();
  for (const auto& [of, factor] : part.term.multiples()) {
    const std::size_t declared = (of.is_output ? whole.outputs : whole.inputs).value_or(0);
    if (!factor.finite() || factor.empty() || of.index >= declared) std::abort();
  }
  for (const rlverif::condition& next : part.parts) check(next, whole);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const rlverif::property read = rlverif::parse_vnnlib(std::string{data, data + size}, "text");
    check(read.unwanted, read);
  } catch (const rlverif::input_error& error) {
    if (!std::string{error.what()}.starts_with("text: line ")) std::abort();
  }
  return 0;
}
