#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/detail/result_packer.hpp>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/monitor/detail/members.hpp>
#include <string>
#include <string_view>
#include <utility>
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

[[nodiscard]] constexpr bool is_in_format_1(std::string_view member) noexcept {
  return member != "confirmed" && member != "unconfirmed";
}

[[nodiscard]] inline stop_reason usual_stop(const falsify_result& result) noexcept {
  if (result.falsified()) return stop_reason::none;
  return result.status == falsify_status::simulator_failed ? stop_reason::error : stop_reason::runs;
}

/// The members that format 1 has of a verdict.
template <>
struct packer<stl::monitor_result> {
  static void write(std::string& bytes, const stl::monitor_result& found) {
    bytes += packed(found.robustness, found.verdict, found.time, found.atom, found.capped);
  }

  [[nodiscard]] static stl::monitor_result read(std::string_view& bytes) {
    return {unpack_from<double>(bytes), unpack_from<std::optional<bool>>(bytes),
            unpack_from<std::optional<double>>(bytes), unpack_from<std::string>(bytes), unpack_from<bool>(bytes)};
  }
};

/// What format 1 lacks, if there is any, comes first, after a byte with which no result of that format begins.
template <>
struct packer<falsify_result> {
  static constexpr std::uint8_t mark = 255;
  using format_1 = result_packer<falsify_result, usual_stop, is_in_format_1>;

  static void write(std::string& bytes, const falsify_result& result) {
    const stl::monitor_result judged = result.judged.value_or(stl::monitor_result{});
    if (result.confirmed || result.unconfirmed > 0 || judged.vacuous() || judged.cut_short)
      bytes += packed(mark, result.confirmed, result.unconfirmed, judged.untriggered, judged.cut_short);
    format_1::write(bytes, result);
  }

  [[nodiscard]] static falsify_result read(std::string_view& bytes) {
    if (!bytes.starts_with(static_cast<char>(mark))) return format_1::read(bytes);
    bytes.remove_prefix(1);
    const auto confirmed = unpack_from<std::optional<bool>>(bytes);
    const auto unconfirmed = unpack_from<std::size_t>(bytes);
    auto untriggered = unpack_from<std::vector<std::string>>(bytes);
    const bool cut_short = unpack_from<bool>(bytes);
    falsify_result result = format_1::read(bytes);
    result.confirmed = confirmed;
    result.unconfirmed = unconfirmed;
    if (result.judged) {
      result.judged->untriggered = std::move(untriggered);
      result.judged->cut_short = cut_short;
    }
    return result;
  }
};

}  // namespace rlverif::detail
