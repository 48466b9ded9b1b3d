#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <rlverif/io/detail/cell_text.hpp>
#include <rlverif/io/detail/csv_splitter.hpp>
#include <rlverif/io/detail/line_reader.hpp>
#include <span>
#include <string>
#include <vector>

namespace rlverif {

/// What training measured of each checkpoint, such as its reward or its failure rate. Cells stay as they were written.
struct checkpoint_scores {
  std::vector<std::string> columns{};
  std::vector<std::optional<std::vector<std::string>>> rows{};  ///< For each checkpoint that was asked about.
};

namespace detail {

/// How many trailing parts of a path a cell gives, with or without ".onnx"; zero if it names another file.
[[nodiscard]] inline std::size_t parts_named(std::string_view cell, const std::filesystem::path& file) {
  const auto plain = [](std::string text) {
    std::ranges::replace(text, '\\', '/');
    text = lower_case(std::filesystem::path{text}.lexically_normal().generic_string());
    return '/' + (text.ends_with(".onnx") ? text.substr(0, text.size() - 5) : text);
  };
  const std::string named = plain(std::string{cell});
  const std::string given = plain(file.string());
  if (named.size() < 2 || !(named.ends_with(given) || given.ends_with(named))) return 0;
  return static_cast<std::size_t>(std::ranges::count(named.size() < given.size() ? named : given, '/'));
}

/// The table that a separator gives: its header is the row before the first that names a checkpoint.
[[nodiscard]] inline std::optional<checkpoint_scores> scores_by(char separator, const std::filesystem::path& path,
                                                                std::span<const std::filesystem::path> checkpoints) {
  line_reader lines{path};
  csv_splitter splitter{separator};
  std::vector<std::vector<std::string>> table;
  while (const auto line = lines.next()) {
    if (!splitter.feed(*line) || std::ranges::all_of(splitter.cells(), &std::string_view::empty)) continue;
    if (table.size() > 100'000) throw input_error{lines.name() + ": there are more than the limit of 100000 rows"};
    if (splitter.cells().size() > 1) table.emplace_back(splitter.cells().begin(), splitter.cells().end());
  }
  checkpoint_scores scores;
  scores.rows.resize(checkpoints.size());
  std::optional<std::size_t> key;
  std::size_t first = table.size();
  for (std::size_t i = 0; i < checkpoints.size(); ++i) {
    std::size_t best = 0;
    bool twice = false;
    for (std::size_t row = 0; row < table.size(); ++row) {
      for (std::size_t column = 0; column < table[row].size(); ++column) {
        const std::size_t parts = key && column != *key ? 0 : parts_named(table[row][column], checkpoints[i]);
        if (parts == 0 || parts < best) continue;
        twice = parts == best;
        best = parts;
        key = column;
        first = std::min(first, row);
        scores.rows[i] = table[row];
      }
    }
    if (twice) throw input_error{fmt::format("{}: two rows name {}", lines.name(), checkpoints[i].string())};
  }
  if (!key) return std::nullopt;
  const auto is_header = [&](const std::vector<std::string>& row) {
    const auto numeric = [](const std::string& cell) { return !cell.empty() && (is_digit(cell[0]) || cell[0] == '-'); };
    return row.size() > *key && !row[*key].empty() && std::ranges::none_of(row, numeric);
  };
  while (first > 0 && !is_header(table[first - 1])) --first;
  if (first == 0) throw input_error{lines.name() + ": there is no header, such as checkpoint,reward"};
  std::vector<std::size_t> kept;
  for (std::size_t column = 0; column < table[first - 1].size(); ++column) {
    if (column == *key || table[first - 1][column].empty()) continue;
    kept.push_back(column);
    scores.columns.push_back(table[first - 1][column]);
  }
  for (auto& row : scores.rows) {
    if (!row) continue;
    if (row->size() > table[first - 1].size() && !row->back().empty())
      throw input_error{
          fmt::format("{}: the row of {} has more cells than the header", lines.name(), quote((*row)[*key]))};
    row->resize(table[first - 1].size());
    for (std::size_t i = 0; i < kept.size(); ++i) (*row)[i] = std::string{(*row)[kept[i]]};
    row->resize(kept.size());
  }
  return scores;
}

}  // namespace detail

/// Reads a table with a header, one of whose columns names the checkpoints: by path, by file name, or without ".onnx".
[[nodiscard]] inline checkpoint_scores read_scores(const std::filesystem::path& path,
                                                   std::span<const std::filesystem::path> checkpoints) {
  for (const char separator : {'\t', ';', '|', ','}) {
    if (auto scores = detail::scores_by(separator, path, checkpoints)) return std::move(*scores);
  }
  throw input_error{path.string() + ": no row names one of the checkpoints; give each one's file name in a column"};
}

}  // namespace rlverif
