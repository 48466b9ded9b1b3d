#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::detail {

/// Columns count by position, which cannot be meant if they run obs_0, obs_10, obs_2.
inline void check_column_order(const std::vector<std::string>& names, std::string_view file, std::string_view advice) {
  const auto word = [](const std::string& name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); };
  const auto reversed = [&](const std::string& a, const std::string& b) {
    return word(a) == word(b) && (a.size() == b.size() ? a > b : a.size() > b.size());
  };
  const auto pair = std::ranges::adjacent_find(names, reversed);
  if (pair == names.end()) return;
  throw input_error{fmt::format("{}: column {} comes before {}, but inputs are taken by position; {}", file,
                                quote(pair[0]), quote(pair[1]), advice)};
}

}  // namespace rlverif::detail
