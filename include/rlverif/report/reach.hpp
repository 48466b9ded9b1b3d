#pragma once

#include <rlverif/reach/certificate_result.hpp>
#include <rlverif/reach/recurrent_result.hpp>
#include <rlverif/reach/result.hpp>
#include <rlverif/report/verify.hpp>
#include <string>
#include <vector>

namespace rlverif {
namespace detail {

[[nodiscard]] std::string reach_sentence(const reach::result& found);

}  // namespace detail

/// `names` are those of the state's variables. A `reach::result` has the plant's own.
[[nodiscard]] std::string to_text(const reach::result& found, const std::vector<std::string>& names = {});
[[nodiscard]] std::string to_text(const reach::certificate_result& found, const std::vector<std::string>& names = {});
[[nodiscard]] std::string to_text(const reach::recurrent_result& found, const std::vector<std::string>& names = {});

/// docs/reach.md, docs/certificates.md and docs/recurrent.md list the keys.
[[nodiscard]] std::string to_json(const reach::result& found);
[[nodiscard]] std::string to_json(const reach::certificate_result& found);
[[nodiscard]] std::string to_json(const reach::recurrent_result& found);

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/report/reach.ipp>
#endif
