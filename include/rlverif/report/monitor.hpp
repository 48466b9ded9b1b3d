#pragma once

#include <optional>
#include <rlverif/io/monitor_file.hpp>
#include <rlverif/monitor/episodes.hpp>
#include <span>
#include <string>

namespace rlverif {

[[nodiscard]] std::string to_json(const stl::monitor_result& result, const monitor_subject& subject,
                                  const std::optional<stl::averaged_result>& averaged = {});

[[nodiscard]] std::string to_text(const stl::monitor_result& result, const monitor_subject& subject,
                                  const std::optional<stl::averaged_result>& averaged = {});

/// `robustness` is the least of any episode, and `verdict` is true only if it is in every one.
[[nodiscard]] std::string to_json(const stl::episodes_result& result, std::span<const episode> episodes,
                                  const monitor_subject& subject);

/// The counts, the rate, and the ten worst violations.
[[nodiscard]] std::string to_text(const stl::episodes_result& result, std::span<const episode> episodes,
                                  const monitor_subject& subject);

[[nodiscard]] std::string to_json(const monitored_file& found);

[[nodiscard]] std::string to_text(const monitored_file& found);

/// The robustness at every sample, if `monitor_file_options::series` asked for it.
[[nodiscard]] std::string to_csv(const monitored_file& found);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/monitor.ipp>
#endif
