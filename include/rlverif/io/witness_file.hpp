#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/io/detail/csv_text.hpp>
#include <rlverif/io/detail/output_file.hpp>
#include <rlverif/io/read_points.hpp>
#include <string>
#include <utility>

namespace rlverif {
namespace detail {

/// The seed is in two halves, since a spreadsheet would round a number of twenty digits.
[[nodiscard]] inline std::string input_table_text(const input_signal& input) {
  const input_space& space = input.space;
  std::string text = "time";
  for (const auto* ranges : {&space.channels, &space.parameters}) {
    for (const input_range& range : *ranges) text += ',' + csv_text(range.name);
  }
  text += ",seed_high,seed_low\n";
  for (std::size_t segment = 0; segment < (space.channels.empty() ? 1 : space.segments); ++segment) {
    text += fmt::format("{}", space.start_of(segment));
    for (const auto values : {input.segment(segment), input.parameters()}) {
      for (const double value : values) text += fmt::format(",{}", value);
    }
    text += fmt::format(",{},{}\n", input.seed >> 32U, input.seed & 0xffff'ffffU);
  }
  return text;
}

[[nodiscard]] inline std::string trace_table_text(const trace& run) {
  std::string text = "time";
  for (const std::string& name : run.names()) text += ',' + csv_text(name);
  for (std::size_t k = 0; k < run.size(); ++k) {
    text += fmt::format("\n{}", run.times()[k]);
    for (std::size_t signal = 0; signal < run.names().size(); ++signal)
      text += fmt::format(",{}", run.values(signal)[k]);
  }
  return text + '\n';
}

}  // namespace detail

/// Writes a result's input and seed as PREFIX.input.csv, a row for each segment, and its run as PREFIX.trace.csv, which
/// `rlverif monitor` reads. If the simulator threw, the trace has no rows.
inline void save_witness(const falsify_result& result, const std::filesystem::path& prefix) {
  const auto named = [&](const char* suffix) { return std::filesystem::path{prefix} += suffix; };
  const detail::output_file input{named(".input.csv"), detail::input_table_text(result.input)};
  const detail::output_file run{named(".trace.csv"), result.run ? detail::trace_table_text(*result.run) : "time\n"};
  input.commit();
  run.commit();
}

/// Reads PREFIX.input.csv back exactly, for a simulator to replay. Throws unless it is an input of `space`.
[[nodiscard]] inline input_signal load_witness(const input_space& space, const std::filesystem::path& path) {
  space.check();
  const auto [table, names] = read_points(path);
  const auto refuse = [&](const std::string& cause) { throw input_error{path.string() + ": " + cause}; };
  const std::size_t rows = space.channels.empty() ? 1 : space.segments;
  if (std::cmp_not_equal(table.cols(), rows))
    refuse(fmt::format("it has {} rows, but the input has {} segments", table.cols(), rows));
  const auto cell = [&](const std::string& name, std::size_t row, std::size_t from) {
    const auto found =
        std::find_if(names.begin() + static_cast<std::ptrdiff_t>(std::min(from, names.size())), names.end(),
                     [&](const std::string& other) { return detail::name_key(other) == detail::name_key(name); });
    if (found == names.end())
      refuse("it has no column " + detail::quote(name) + "; it has " + detail::quote_all(names));
    return table(found - names.begin(), static_cast<Eigen::Index>(row));
  };
  input_signal input{space, {}};
  for (std::size_t i = 0; i < space.size(); ++i) {
    // Columns are sought from their own place on, which keeps apart names that differ only in case or punctuation.
    const bool timed = i < space.first_parameter();
    const std::size_t place = timed ? i % space.channels.size() : space.channels.size() + i - space.first_parameter();
    const auto& [name, lower, upper] = space.range(i);
    const double value = input.values.emplace_back(cell(name, timed ? i / space.channels.size() : 0, 1 + place));
    if (value < lower || value > upper)
      refuse(fmt::format("{} is {}, outside its range of {} to {}", detail::quote(name), value, lower, upper));
  }
  for (const char* half : {"seed_high", "seed_low"}) {
    const double value = cell(half, 0, 1 + space.channels.size() + space.parameters.size());
    if (value < 0 || value >= 0x1p32 || value != std::floor(value)) refuse(fmt::format("{} is no seed", value));
    input.seed = (input.seed << 32U) | static_cast<std::uint64_t>(value);
  }
  return input;
}

}  // namespace rlverif
