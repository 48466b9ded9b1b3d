#pragma once

#include <rlverif/report/states_subject.hpp>
#include <rlverif/verify/robustness_result.hpp>
#include <string>

namespace rlverif {

[[nodiscard]] std::string to_text(const robustness_result& result, const states_subject& subject = {});

/// docs/robustness.md lists the keys.
[[nodiscard]] std::string to_json(const robustness_result& result, const states_subject& subject = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/robustness.ipp>
#endif
