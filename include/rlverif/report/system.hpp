#pragma once

#include <rlverif/pipeline/system_results.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/report/provenance.hpp>
#include <rlverif/system/described_system.hpp>
#include <string>

// Results about a system file, in its own names. docs/system-files.md lists the keys of the JSON.
namespace rlverif {

[[nodiscard]] std::string to_text(const system_proof& result, const described_system& system);
[[nodiscard]] std::string to_text(const system_search& result, const described_system& system);
[[nodiscard]] std::string to_text(const system_estimate& result, const described_system& system);
[[nodiscard]] std::string to_text(const system_recording& result, const described_system& system);

[[nodiscard]] std::string to_json(const system_proof& result, const described_system& system);
[[nodiscard]] std::string to_json(const system_search& result, const described_system& system);
[[nodiscard]] std::string to_json(const system_estimate& result, const described_system& system);
[[nodiscard]] std::string to_json(const system_recording& result, const described_system& system);

/// Self-contained pages, which draw the sets and the counterexample over some simulated runs.
[[nodiscard]] std::string to_html(const system_proof& result, const described_system& system, const provenance& made);
[[nodiscard]] std::string to_html(const system_search& result, const described_system& system, const provenance& made);
[[nodiscard]] std::string to_html(const system_estimate& result, const described_system& system,
                                  const provenance& made);
[[nodiscard]] std::string to_html(const system_recording& result, const described_system& system,
                                  const provenance& made);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/system.ipp>
#endif
