#pragma once

#include <cstddef>
#include <rlverif/core/detail/spread.hpp>
#include <rlverif/falsify/falsify.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {
namespace detail {

template <>
inline constexpr std::size_t member_count<input_range> = 3;
template <>
inline constexpr std::size_t member_count<input_space> = 4;
template <>
inline constexpr std::size_t member_count<input_signal> = 3;
template <>
inline constexpr std::size_t member_count<stl::monitor_result> = 5;
template <>
inline constexpr std::size_t member_count<falsify_result> = 11;

template <>
struct packer<trace> {
  static void write(std::string& bytes, const trace& run) {
    bytes += packed(run.names(), std::vector(run.times().begin(), run.times().end()));
    for (std::size_t i = 0; i < run.size(); ++i) {
      for (std::size_t signal = 0; signal < run.names().size(); ++signal) pack_into(bytes, run.values(signal)[i]);
    }
  }

  [[nodiscard]] static trace read(std::string_view& bytes) {
    trace run{unpack_from<std::vector<std::string>>(bytes)};
    std::vector<double> sample(run.names().size());
    for (const double time : unpack_from<std::vector<double>>(bytes)) {
      for (double& value : sample) value = unpack_from<double>(bytes);
      run.add(time, sample);
    }
    return run;
  }
};

}  // namespace detail

/// Independent searches, on threads or machines, each with a seed of its own that follows from `options.seed`.
/// Threads call the simulator at the same time.
template <simulator Simulator, stl::specification Requirement, executor Executor,
          search_strategy Strategy = portfolio_search>
[[nodiscard]] std::vector<falsify_result> falsify_trials(std::size_t trials, const Simulator& simulate,
                                                         const input_space& inputs, const Requirement& requirement,
                                                         const falsify_options& options, Executor& workers,
                                                         const Strategy& strategy = {}) {
  return detail::spread(workers, trials, [&](std::size_t trial) {
    falsify_options own = options;
    own.seed = random_stream{options.seed}.split(trial)();
    return falsify(simulate, inputs, requirement, own, strategy);
  });
}

}  // namespace rlverif
