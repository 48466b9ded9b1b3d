// Any bytes give an input_error that names the file, or a system whose first step can be taken on doubles and on sets.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <rlverif/io/read_system.hpp>
#include <string>
#include <string_view>
#include <variant>

namespace {

template <class S, class Loop>
rlverif::vec<rlverif::dynamic, S> first_response(const Loop& loop) {
  using numbers = rlverif::vec<rlverif::dynamic, S>;
  numbers x(std::ssize(loop.plant.feature_names));
  for (const auto& [axis, value] : loop.initial.terms) x[static_cast<Eigen::Index>(axis)] = value.search_range().lower;
  numbers memory = loop.controller.initial_memory.template cast<S>();
  const numbers action = loop.controller(loop.plant.observation(x), memory);
  if (action.size() != std::ssize(loop.plant.action_names)) std::abort();
  rlverif::random_stream unused{0};
  return rlverif::detail::response_of(loop, x, action, numbers{}, unused);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text{data, data + size};
  if (text.find("file") != std::string::npos) return 0;  // It would read whatever path it names.
  try {
    std::visit(
        [](const auto& loop) {
          rlverif::detail::check_description(loop);
          if (first_response<double>(loop).size() != first_response<rlverif::detail::affine>(loop).size()) std::abort();
        },
        rlverif::parse_system(text, "fuzzed").loop);
  } catch (const rlverif::input_error& error) {
    if (!std::string_view{error.what()}.starts_with("fuzzed: ")) std::abort();
  } catch (const rlverif::detail::lost_bounds&) {  // NOLINT(bugprone-empty-catch): an undefined value is an answer
  }
  return 0;
}
