#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "context.hpp"

namespace rlverif::cli {

/// One command, for use inside another program. Making it takes far longer than parsing, so keep it for the next call.
/// It serves one call at a time.
class runner {
 public:
  /// `name` is one of the program's commands, or "episodes", "columns" or "system", which only read their input.
  explicit runner(std::string_view name);

  /// `words` are those that follow the command's name. Throws `input_error`.
  [[nodiscard]] answer operator()(std::vector<std::string> words, context& run);

 private:
  struct parser;
  std::shared_ptr<parser> parser_;
};

}  // namespace rlverif::cli
