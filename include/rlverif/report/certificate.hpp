#pragma once

#include <rlverif/pipeline/system_certificates.hpp>
#include <rlverif/report/provenance.hpp>
#include <string>

// A certificate of a system file, in its own names. docs/certificates.md lists the keys of the JSON.
namespace rlverif {

[[nodiscard]] std::string to_text(const system_certificate& result, const described_system& system);
[[nodiscard]] std::string to_json(const system_certificate& result, const described_system& system);

/// A self-contained page, which draws the level set under some simulated runs.
[[nodiscard]] std::string to_html(const system_certificate& result, const described_system& system,
                                  const provenance& made);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/certificate.ipp>
#endif
