// Any bytes give an input_error with a column, or a formula that prints, reads back and evaluates consistently.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <string>
#include <string_view>

namespace {

namespace stl = rlverif::stl;

constexpr std::array<std::array<double, 2>, 6> samples{{{1, -1}, {3, 0}, {-2, 2}, {0, 0.5}, {4, 4}, {1, -3}}};

void check_evaluation(const stl::formula& formula, const stl::options& options) {
  rlverif::trace run{{"x", "y"}};
  for (const auto& sample : samples) run.add(static_cast<double>(run.size()), sample);
  try {
    const stl::monitor_result result = stl::monitor(formula, run, options);
    if (std::isnan(result.robustness)) std::abort();
    const bool opposed = result.verdict && (*result.verdict ? result.robustness < 0 : result.robustness > 0);
    if (options.kind == stl::robustness_kind::space && opposed) std::abort();
    static_cast<void>(stl::averaged_robustness(formula, run, options));
  } catch (const rlverif::input_error&) {  // NOLINT(bugprone-empty-catch): an unknown signal or a NaN is an answer
  }
}

void check_online(const stl::formula& formula) {
  if (stl::online_capacity(formula, 1) > 100'000) return;
  stl::online_monitor watch{formula, std::array<std::string_view, 2>{"x", "y"}};
  for (const auto& sample : samples) watch.add(sample);
  if (const stl::online_result result = watch.result(); result.lower > result.upper) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const stl::formula formula = stl::parse(std::string{data, data + size}, {.time_unit = 1});
    for (const auto between : {stl::interpolation::sampled, stl::interpolation::constant, stl::interpolation::linear}) {
      check_evaluation(formula, {.interpolation = between});
      check_evaluation(
          formula, {.kind = static_cast<stl::robustness_kind>(1 + size % 5), .interpolation = between, .margin = 1});
    }
    check_online(formula);
    const std::string text = stl::to_string(formula);
    try {
      if (stl::to_string(stl::parse(text)) != text) std::abort();
    } catch (const rlverif::input_error& error) {
      // Printing adds brackets and long names, which may pass a limit.
      if (std::string_view{error.what()}.find("the limit") == std::string_view::npos) std::abort();
    }
  } catch (const rlverif::input_error& error) {
    if (!std::string_view{error.what()}.starts_with("formula: ")) std::abort();
  }
  return 0;
}
