#pragma once

#include <rlverif/regions/near_states.hpp>
#include <rlverif/report/states_subject.hpp>
#include <string>

namespace rlverif {

[[nodiscard]] std::string to_text(const near_result& result, const states_subject& subject = {});

/// The keys of `verify`, and those that docs/verify.md adds for recorded states.
[[nodiscard]] std::string to_json(const near_result& result, const states_subject& subject = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/near_states.ipp>
#endif
