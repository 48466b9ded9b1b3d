#pragma once

#include <rlverif/report/provenance.hpp>
#include <rlverif/report/robustness.hpp>
#include <string>

namespace rlverif {

/// A self-contained page with the shares of proved and refuted states over the radius. Throws if there are no states.
[[nodiscard]] std::string to_html(const robustness_result& result, const states_subject& subject,
                                  const provenance& made);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/robustness_html.ipp>
#endif
