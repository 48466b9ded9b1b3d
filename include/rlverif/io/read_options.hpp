#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {

/// The columns that have a role. An empty name means the usual ones, and "none" that there is no such column.
struct column_names {
  std::string episode{}, environment{}, step{}, label{}, terminated{}, truncated{}, reward{};
  std::vector<std::string> features{};  ///< Empty means every numeric column that has no other role.
};

struct read_options {
  std::vector<std::string> fail{};         ///< Labels that fail an episode, wherever they occur.
  std::vector<std::string> success{};      ///< Labels that end an episode well, even if it was truncated.
  std::vector<std::string> cut_off{};      ///< Labels that end it undecided, besides "timeout" and the like.
  std::vector<std::string> label_rules{};  ///< Like "crashed=terminated and reward <= -100".
  column_names columns{};
  std::vector<std::string> feature_names{};  ///< New names for the features, for files that only number them.
  std::function<void(std::string_view)>
      warn{};  ///< If set, it is told of each assumption that was made about the file.
};

}  // namespace rlverif
