#pragma once

#include <rlverif/core/detail/engine.hpp>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/detail/utf8.hpp>
#include <rlverif/io/read_system.hpp>
#include <rlverif/io/systems/wiring.hpp>

namespace rlverif {

RLVERIF_ENGINE described_system parse_system(std::string_view text, const std::string& name,
                                             const system_options& options) {
  using namespace detail::systems;
  if (text.size() > limits::system_bytes)
    throw input_error{fmt::format("{}: the text is larger than the limit of {} bytes", name, limits::system_bytes)};
  const std::string_view body = detail::text_of(text, name);
  if (body.find('\0') != std::string_view::npos) throw input_error{name + ": this is no text; a system is a TOML file"};
  const toml::table table = parsed_toml(body, name);
  declarations file{entry{name, table}, options};
  return wiring{file, options}.system(name);
}

RLVERIF_ENGINE described_system read_system(const std::filesystem::path& path, system_options options) {
  options.folder = path.parent_path();
  return parse_system(detail::file_bytes(path, limits::system_bytes), path.string(), options);
}

}  // namespace rlverif
