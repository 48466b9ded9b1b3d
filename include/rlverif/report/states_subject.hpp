#pragma once

#include <cstddef>
#include <rlverif/verify/property.hpp>
#include <string>
#include <vector>

namespace rlverif {

/// What a report about recorded states is about. It does without whatever is left empty.
struct states_subject {
  std::string policy{};
  std::string states{};
  variable_names names{};
  std::vector<std::size_t> rows{};  ///< Each state's row in its file, as `read_states` gives them.

  [[nodiscard]] std::size_t row_of(std::size_t state) const noexcept {
    return state < rows.size() ? rows[state] : state;
  }
};

}  // namespace rlverif
