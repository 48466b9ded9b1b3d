#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

namespace rlverif::test {

/// A folder that lasts as long as the object.
class scratch {
 public:
  scratch() { std::filesystem::create_directories(root_); }
  scratch(const scratch&) = delete;
  scratch(scratch&&) = delete;
  scratch& operator=(const scratch&) = delete;
  scratch& operator=(scratch&&) = delete;
  ~scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] std::filesystem::path path(std::string_view name) const { return root_ / name; }

  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view content) const {
    std::ofstream{path(name), std::ios::binary} << content;
    return path(name);
  }

  [[nodiscard]] std::string read(std::string_view name) const {
    std::ostringstream content;
    content << std::ifstream{path(name), std::ios::binary}.rdbuf();
    return content.str();
  }

 private:
  std::filesystem::path root_ =
      std::filesystem::temp_directory_path() / ("rlverif-" + std::to_string(std::random_device{}()));
};

}  // namespace rlverif::test
