#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <rlverif/stats/binomial.hpp>
#include <string>

namespace rlverif::detail {

using json = nlohmann::ordered_json;

/// Bytes in a user's names that are not UTF-8 become U+FFFD.
[[nodiscard]] inline std::string dump(const json& value) {
  return value.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

template <class Numbers>
[[nodiscard]] json json_array(const Numbers& numbers) {
  json list = json::array();
  for (const double number : numbers)
    list.push_back(std::isinf(number) ? json(number > 0 ? "Infinity" : "-Infinity") : json(number));
  return list;
}

[[nodiscard]] inline json json_of(const proportion& rate) {
  return {{"estimate", rate.estimate},
          {"lower", rate.lower},
          {"upper", rate.upper},
          {"confidence", rate.confidence},
          {"rests_on", to_string(proportion::rests_on)}};
}

}  // namespace rlverif::detail
