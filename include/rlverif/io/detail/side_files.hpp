#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/error.hpp>
#include <string>
#include <vector>

// The files that belong to STEM.tra by their names alone.
namespace rlverif::detail {

/// The name, or the name with .gz, if there is such a file; otherwise nothing.
[[nodiscard]] inline std::string plain_or_gzipped(const std::string& name) {
  if (std::filesystem::exists(name)) return name;
  return std::filesystem::exists(name + ".gz") ? name + ".gz" : "";
}

struct reward_file {
  std::string name;
  std::string kind;    ///< "srew" or "trew".
  std::string number;  ///< Of the structure, as in the name; may be empty.
};

/// STEM.srew and STEM.trew, then STEM1.srew and so on until a number has no file or belongs to a model of its own.
/// The endings in `planned`, such as "1.srew", count as if they were there.
[[nodiscard]] inline std::vector<reward_file> reward_files(const std::string& stem,
                                                           const std::vector<std::string>& planned = {}) {
  std::vector<reward_file> found;
  for (int count = 0;; ++count) {
    const std::string number = count == 0 ? "" : std::to_string(count);
    if (count > 0 && !plain_or_gzipped(stem + number + ".tra").empty()) return found;
    const std::size_t before = found.size();
    for (const char* kind : {"srew", "trew"}) {
      const std::string ending = number + '.' + kind;
      const bool written = std::ranges::find(planned, ending) != planned.end();
      const std::string name = written ? stem + ending : plain_or_gzipped(stem + ending);
      if (!name.empty()) found.push_back({name, kind, number});
    }
    if (count > 0 && found.size() == before) return found;
  }
}

/// Call before writing STEM.tra, with the endings of the reward files that go with it. Throws if reading it back would
/// pick up any other reward file, or if one of ours has the name of another model's. Nothing is deleted.
inline void refuse_stale_rewards(const std::filesystem::path& stem, const std::vector<std::string>& endings = {}) {
  const std::string name = stem.string();
  // NAME1.srew without NAME1.tra belongs to NAME.tra.
  for (std::string base = name; !base.empty() && is_digit(base.back());) {
    base.pop_back();
    if (plain_or_gzipped(base + ".tra").empty()) continue;
    for (const reward_file& file : reward_files(base)) {
      if (base + file.number == name)
        throw input_error{
            fmt::format("cannot write {}.tra: {} holds rewards of {}.tra; choose another name", name, file.name, base)};
    }
  }
  for (const std::string& ending : endings) {
    const std::string number = ending.substr(0, ending.find('.'));
    if (const std::string other = plain_or_gzipped(name + number + ".tra"); !number.empty() && !other.empty()) {
      throw input_error{
          fmt::format("cannot write {0}.tra: its rewards {0}{1} would be taken for those of {2}; choose another name",
                      name, ending, other)};
    }
  }
  for (const reward_file& file : reward_files(name, endings)) {
    if (std::ranges::find(endings, file.name.substr(name.size())) != endings.end()) continue;
    throw input_error{
        fmt::format("cannot write {}.tra: {} is already there and would be read as its rewards; remove that file or "
                    "choose another name",
                    name, file.name)};
  }
}

}  // namespace rlverif::detail
