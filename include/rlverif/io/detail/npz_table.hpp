#pragma once

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <rlverif/core/error.hpp>
#include <rlverif/io/detail/cell_text.hpp>
#include <rlverif/io/detail/npy_header.hpp>
#include <rlverif/io/detail/table_column.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::detail {

/// The arrays of a NumPy .npz file side by side; see table_column.hpp. An array of several items a row, like
/// "observations", gives the columns "observations_0" and so on. Only arrays that are used are read.
class npz_table {
 public:
  explicit npz_table(const std::filesystem::path& path) : name_{path.string()} {
    int code = 0;
    archive_.reset(zip_open(name_.c_str(), ZIP_RDONLY, &code));
    if (!archive_) {
      zip_error_t error;
      zip_error_init_with_code(&error, code);
      const std::string cause =
          code == ZIP_ER_NOZIP ? "it is truncated, or not an .npz archive" : zip_error_strerror(&error);
      zip_error_fini(&error);
      throw input_error{fmt::format("{}: {}", name_, cause)};
    }
    const auto entries = static_cast<std::uint64_t>(zip_get_num_entries(archive_.get(), 0));
    for (std::uint64_t entry = 0; entry < entries; ++entry) add_array(entry);
    if (columns_.empty()) throw input_error{fmt::format("{}: the archive holds no arrays with rows", name_)};
  }

  [[nodiscard]] const std::vector<table_column>& columns() const noexcept { return columns_; }
  [[nodiscard]] std::size_t position() const noexcept { return consumed_ - 1; }
  [[nodiscard]] std::string where(std::size_t row) const {
    return consumed_ == 0 ? name_ : fmt::format("{}: row {}", name_, row);
  }
  [[nodiscard]] static bool ends_abruptly() noexcept { return false; }

  /// Says which columns will be read. The first decides the number of rows.
  void use(const std::vector<std::size_t>& columns) {
    const array& first = arrays_[places_[columns.front()].array];
    rows_ = first.header.rows();
    std::uint64_t bytes = 0;
    for (const std::size_t column : columns) {
      array& used = arrays_[places_[column].array];
      if (!used.header.numeric() && !used.header.textual()) {
        fail(used.name, "it holds pickled objects or records; save plain arrays of numbers or strings");
      }
      if (used.header.rows() != rows_) {
        fail(used.name, fmt::format("it has {} rows, but {} has {}; every array needs one row for each step",
                                    used.header.rows(), quote(first.name), rows_));
      }
      if (!used.bytes.empty()) continue;
      bytes += used.header.data_bytes();
      if (bytes > limits::file_bytes)
        fail(used.name, fmt::format("the arrays are larger than the limit of {} bytes", limits::file_bytes));
      used.bytes = read(used.entry, used.name, used.start + used.header.data_bytes(), true);
    }
  }

  bool next() noexcept { return consumed_ < rows_ && ++consumed_ > 0; }

  [[nodiscard]] std::string text(std::size_t column) const {
    return arrays_[places_[column].array].header.text(item(column));
  }

  [[nodiscard]] double number(std::size_t column) const {
    const npy_header& header = arrays_[places_[column].array].header;
    if (header.numeric()) return header.number(item(column));
    if (const auto value = parse_number(text(column))) return *value;
    throw input_error{fmt::format("{}: {} holds {}, which is not a number", where(position()),
                                  quote(columns_[column].name), quote(text(column)))};
  }

 private:
  struct array {
    std::string name;
    std::uint64_t entry;
    std::size_t start;  // Of the data, after the header.
    npy_header header;
    std::string bytes;
  };

  struct place {
    std::size_t array, item;
  };

  [[noreturn]] void fail(std::string_view array_name, std::string_view cause) const {
    throw input_error{fmt::format("{}: array {}: {}", name_, quote(array_name), cause)};
  }

  [[nodiscard]] const char* item(std::size_t column) const noexcept {
    const array& source = arrays_[places_[column].array];
    return source.bytes.data() + source.start + source.header.offset(position(), places_[column].item);
  }

  /// The first `size` bytes of an entry. Memory follows the data that is there, not the size that is claimed.
  [[nodiscard]] std::string read(std::uint64_t entry, std::string_view array_name, std::size_t size,
                                 bool whole = false) const {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file{zip_fopen_index(archive_.get(), entry, 0), zip_fclose};
    if (!file) fail(array_name, zip_strerror(archive_.get()));
    std::string bytes;
    const std::size_t wanted = size + (whole ? 1 : 0);  // Reading past the end makes libzip test the checksum.
    while (bytes.size() < wanted) {
      const std::size_t have = bytes.size();
      bytes.resize(std::min<std::size_t>(wanted, have + (1U << 20U)));
      const zip_int64_t count = zip_fread(file.get(), &bytes[have], bytes.size() - have);
      if (count < 0) fail(array_name, fmt::format("it is damaged ({})", zip_file_strerror(file.get())));
      bytes.resize(have + static_cast<std::size_t>(count));
      if (count == 0) break;
    }
    if (bytes.size() != size)
      fail(array_name, bytes.size() < size ? "it is truncated" : "it has more data than its shape says");
    return bytes;
  }

  void add_array(std::uint64_t entry) {
    const char* entry_name = zip_get_name(archive_.get(), entry, 0);
    std::string name = entry_name != nullptr ? entry_name : "";
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) return;
    name.resize(name.size() - 4);
    const auto in_context = [&](const auto& parse, const std::string& bytes) {
      try {
        return parse(bytes);
      } catch (const input_error& error) {
        fail(name, error.what());
      }
    };
    const std::size_t start = in_context(npy_header::size_from, read(entry, name, npy_header::prefix_bytes));
    const npy_header header =
        in_context([](std::string_view text) { return npy_header{text}; }, read(entry, name, start));
    if (header.shape().empty()) return;
    if (header.width() > limits::columns - columns_.size()) {
      fail(name, fmt::format("with its {} items a row, there are more than the limit of {} columns", header.width(),
                             limits::columns));
    }
    for (std::size_t item = 0; item < header.width(); ++item) {
      columns_.push_back({header.width() == 1 ? name : fmt::format("{}_{}", name, item), !header.textual()});
      places_.push_back({arrays_.size(), item});
    }
    arrays_.push_back({name, entry, start, header, {}});
  }

  std::string name_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
  std::vector<array> arrays_;
  std::vector<table_column> columns_;
  std::vector<place> places_;
  std::size_t rows_ = 0;
  std::size_t consumed_ = 0;
};

}  // namespace rlverif::detail
