#pragma once

#include <cstddef>
#include <rlverif/core/detail/result_packer.hpp>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/monitor/detail/members.hpp>
#include <string>
#include <string_view>
#include <vector>

BOOST_HANA_ADAPT_STRUCT(rlverif::input_range, name, lower, upper);
BOOST_HANA_ADAPT_STRUCT(rlverif::input_space, channels, segments, duration, parameters);
BOOST_HANA_ADAPT_STRUCT(rlverif::input_signal, space, values, seed);
BOOST_HANA_ADAPT_STRUCT(rlverif::falsify_result, status, requirement, input, run, judged, error, simulations, searched,
                        inconclusive, confirmed, unconfirmed, coverage, history, stopped_by);

namespace rlverif::detail {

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

[[nodiscard]] inline stop_reason usual_stop(const falsify_result& result) noexcept {
  if (result.falsified()) return stop_reason::none;
  return result.status == falsify_status::simulator_failed ? stop_reason::error : stop_reason::runs;
}

template <>
struct packer<falsify_result> : result_packer<falsify_result, usual_stop> {};

}  // namespace rlverif::detail
