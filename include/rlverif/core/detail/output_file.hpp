#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <rlverif/core/error.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace rlverif::detail {

/// A file written under a temporary name. Until `commit`, whatever has the real name is untouched.
class output_file {
 public:
  output_file(std::filesystem::path path, std::string_view content) : path_{std::move(path)}, temporary_{path_} {
    if (std::error_code ignored; std::filesystem::is_directory(path_, ignored))
      fail(std::make_error_code(std::errc::is_a_directory));
    temporary_ += '.' + std::to_string(std::random_device{}()) + ".tmp";
    std::ofstream file{temporary_, std::ios::binary};
    file << content;
    file.close();
    if (file) return;
    const std::error_code cause{errno, std::generic_category()};
    discard();
    fail(cause);
  }
  output_file(const output_file&) = delete;
  output_file(output_file&&) = delete;
  output_file& operator=(const output_file&) = delete;
  output_file& operator=(output_file&&) = delete;
  ~output_file() { discard(); }

  void commit() const {
    std::error_code cause;
    std::filesystem::rename(temporary_, path_, cause);
    if (cause) fail(cause);
  }

 private:
  [[noreturn]] void fail(std::error_code cause) const {
    throw input_error{"cannot write " + path_.string() + ": " + cause.message()};
  }

  void discard() const noexcept {
    std::error_code ignored;
    std::filesystem::remove(temporary_, ignored);
  }

  std::filesystem::path path_, temporary_;
};

}  // namespace rlverif::detail
