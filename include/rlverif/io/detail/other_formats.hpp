#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <string>
#include <string_view>
#include <utility>

// A file of another format is named for what it is, and never read as text.
namespace rlverif::detail {

/// The first bytes of each format.
namespace magic {
inline constexpr std::string_view zip = "PK\x03\x04", empty_zip = "PK\x05\x06", hdf5 = "\x89HDF\r\n\x1a\n";
inline constexpr std::string_view parquet = "PAR1\x15", arrow_file{"ARROW1\0", 7}, arrow_stream = "\xff\xff\xff\xff";
}  // namespace magic

[[nodiscard]] inline bool starts_pickle(std::string_view start) noexcept {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

/// A comment, or the count of its layers and then that of its inputs.
[[nodiscard]] inline bool starts_like_nnet(std::string_view start) noexcept {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const std::string_view line = start.substr(0, start.find('\n'));
  const auto commas = std::ranges::count(line, ',');
  return line.starts_with("//") ||
         ((commas == 3 || commas == 4) && line.find_first_not_of("0123456789, \r") == std::string_view::npos);
}

/// A shell command that runs a line of Python, which has no double quote, with a path as `p`.
[[nodiscard]] inline std::string python_command(std::string_view line, const std::string& path) {
  std::string word;
  for (const char c : printable(path)) word += c == '\'' ? R"('\'')" : std::string{c};
  return fmt::format("\n  python -c \"import sys; p = sys.argv[1]; {}\" '{}'", line, word);
}

/// Refuses a file or a folder of Parquet or Arrow, whose first file starts so, with the way to convert it.
inline void refuse_columnar(std::string_view start, const std::filesystem::path& path) {
  const bool parquet = start.starts_with(magic::parquet);
  const bool stream = start.starts_with(magic::arrow_stream);
  if (!parquet && !stream && !start.starts_with(magic::arrow_file)) return;
  std::error_code absent;
  const bool folder = std::filesystem::is_directory(path, absent);
  const std::string name = (path.has_filename() ? path : path.parent_path()).string();
  const std::string files =
      folder ? fmt::format("sorted(map(str, pathlib.Path(p).rglob('*.{}')))", parquet ? "parquet" : "arrow") : "[p]";
  const char* table = stream ? "pa.ipc.open_stream(f).read_all()" : "pa.ipc.open_file(f).read_all()";
  const std::string line = fmt::format(
      "import json, pathlib, pyarrow as pa, pyarrow.parquet as pq; open(p + '.jsonl', 'x').writelines(json.dumps(row, "
      "default=lambda v: None if isinstance(v, bytes) else str(v)) + chr(10) for f in {} for row in {}.to_pylist())",
      files, parquet ? "pq.read_table(f)" : table);
  throw input_error{
      fmt::format("{0}: this is {1}, which is not read directly. This line of Python converts it to {0}.jsonl:{2}",
                  name, parquet ? "Parquet" : "Arrow", python_command(line, name))};
}

/// Refuses a file whose first bytes are not text.
inline void refuse_binary(std::string_view start, const std::string& name) {
  start = start.substr(0, 512);
  const auto control = [](char c) {
    return static_cast<unsigned char>(c) < ' ' && (c < '\t' || c > '\r') && c != '\x1b';
  };
  using namespace std::string_view_literals;
  constexpr std::array known{
      std::pair{magic::zip, "a zip archive, such as .npz or a spreadsheet"},
      std::pair{magic::hdf5, "HDF5"},
      std::pair{magic::parquet, "Parquet"},
      std::pair{magic::arrow_file, "Arrow"},
      std::pair{"\x93NUMPY"sv, "a single NumPy array; numpy.savez saves several under their names"},
      std::pair{"SQLite format 3"sv, "an SQLite database; export a table as CSV"},
      std::pair{"\xd0\xcf\x11\xe0"sv, "an Excel workbook; save it as CSV"},
      std::pair{"\x28\xb5\x2f\xfd"sv, "compressed with zstd; unpack it, or use gzip"},
      std::pair{"\xfd\x37zXZ"sv, "compressed with xz; unpack it, or use gzip"},
      std::pair{"BZh91AY&SY"sv, "compressed with bzip2; unpack it, or use gzip"},
      std::pair{"\x89MCAP"sv, "an MCAP recording; export its topics as CSV"},
      std::pair{"#ROSBAG"sv, "a ROS bag; export its topics as CSV"}};
  for (const auto& [first, what] : known) {
    if (start.starts_with(first)) throw input_error{fmt::format("{}: this is not text, but {}", name, what)};
  }
  if (start.find("brain.Event:") != std::string_view::npos)
    throw input_error{name + ": this is a TensorBoard file, which holds summaries and no episodes"};
  if (starts_pickle(start)) throw input_error{name + ": this is not text, but a pickle"};
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(start, control));
  // A stray one may be in a label. Random bytes have one in ten.
  if (controls < 2 || 25 * controls < start.size()) return;
  throw input_error{name + ": this is not UTF-8 text, nor any binary format that is read here"};
}

}  // namespace rlverif::detail
