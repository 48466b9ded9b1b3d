#pragma once

#include <filesystem>
#include <rlverif/io/detail/drn_reader.hpp>
#include <rlverif/io/detail/prism_reader.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

struct model_file {
  markov_model model;
  std::vector<std::string> warnings{};
  std::vector<std::string> sources{};  ///< The files that were read.
};

/// Reads a DRN file, a .pexp file, or NAME.tra with NAME.lab, NAME.srew, NAME.trew, NAME1.trew and so on beside it.
/// Any of them may be gzipped.
[[nodiscard]] inline model_file read_model(const std::filesystem::path& path) {
  detail::model_lines in{path};
  std::vector<std::string> sources{path.string()};
  if (in.rest().starts_with("//") || in.rest().starts_with('@')) return {detail::drn_reader{in}.read(), {}, sources};
  detail::prism_reader reader;
  reader.read(in, "tra");
  if (reader.model.size() == 0) in.fail("there are no transitions");
  std::filesystem::path stem = path.extension() == ".gz" ? std::filesystem::path{path}.replace_extension() : path;
  const bool whole = stem.extension() == ".pexp" || !reader.model.labels.empty();
  stem.replace_extension();
  const auto beside = [&](const std::string& number, const std::string& kind) {
    for (const char* packing : {"", ".gz"}) {
      const std::string name = fmt::format("{}{}.{}{}", stem.string(), number, kind, packing);
      if (!std::filesystem::exists(name)) continue;
      detail::model_lines part{name};
      reader.read(part, kind, number);
      sources.push_back(name);
      return true;
    }
    return false;
  };
  const auto rewards = [&](const std::string& number) {
    const std::string other = stem.string() + number + ".tra";  // Then those rewards are another model's.
    if (!number.empty() && (std::filesystem::exists(other) || std::filesystem::exists(other + ".gz"))) return false;
    const bool of_states = beside(number, "srew");
    return beside(number, "trew") || of_states;
  };
  if (!whole) {
    if (!beside("", "lab"))
      reader.warnings.push_back(fmt::format("there is no {}.lab, so the only label is \"init\"", stem.string()));
    rewards("");
    for (int number = 1; rewards(std::to_string(number));) ++number;
  }
  return {std::move(reader.model), std::move(reader.warnings), std::move(sources)};
}

}  // namespace rlverif
