#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <filesystem>
#include <rlverif/core/detail/packing.hpp>
#include <rlverif/core/output_file.hpp>
#include <rlverif/io/export/cpp_text.hpp>
#include <rlverif/io/export_result.hpp>
#include <rlverif/io/file_kind.hpp>
#include <rlverif/nn/activation.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

namespace rlverif::detail {

/// One constant in the namespace `exported`, the arrays that it points to, and its functions for C.
class header_writer {
 public:
  explicit header_writer(std::string_view name) : name_{name} { check_cpp_name(name); }

  /// Adds a line to the constant's initialiser.
  void add(std::string_view initialiser) { members_ += fmt::format("\n  {},", initialiser); }

  template <class Value>
  void member(std::string_view name, const Value& value) {
    add(fmt::format(".{} = {}", name, cpp_literal(value)));
  }

  /// Adds to what the constant's initialiser or its type can name, with `scope()` in front.
  void declare(std::string_view text) { arrays_ += text; }
  [[nodiscard]] std::string scope() const { return fmt::format("::rlverif::detail::arrays_of_{}::", name_); }

  /// Throws past the limit. Call it before writing the numbers of a network.
  void count(std::size_t numbers, std::size_t bytes_each) {
    numbers_ += numbers;
    result.bytes += numbers * bytes_each;
    if (numbers_ > limits::exported_weights) {
      throw input_error{
          fmt::format("the network is past the limit of {} weights and indices in a header; read it at run time",
                      limits::exported_weights)};
    }
  }

  template <class Value>
  void array(std::string_view name, std::string_view type, std::span<const Value> values) {
    declare(fmt::format("inline constexpr std::array<{}, {}> {}{};\n", type, values.size(), name, cpp_list(values)));
    add(fmt::format(".{0} = {1}{0}", name, scope()));
    if constexpr (std::is_arithmetic_v<Value>) result.bytes += values.size() * sizeof(Value);
  }

  /// The function's name gets the constant's in front.
  void c_function(std::string_view meaning, std::string_view returns, std::string_view signature,
                  std::string_view body) {
    c_declarations_ += fmt::format("// {}\n{} {}_{};\n\n", meaning, returns, name_, signature);
    c_definitions_ += fmt::format("\n{} {}_{} {{\n  constexpr auto& model = exported::{};\n  {}\n}}\n", returns, name_,
                                  signature, name_, body);
  }

  /// The constant and its arrays, in namespaces of their own.
  [[nodiscard]] std::string definitions() const {
    const std::string unique = unique_namespace(result.type + arrays_ + members_);
    std::string text;
    if (!arrays_.empty())
      text += fmt::format("namespace rlverif::detail::arrays_of_{} {{\n{} {{\n{}}}\n}}\n\n", name_, unique, arrays_);
    return text + fmt::format("namespace exported {{\n{} {{\ninline constexpr {} {}{{{}\n}};\n}}\n}}\n", unique,
                              result.type, name_, members_);
  }

  /// Otherwise a linker would take two exports of one name for the same.
  [[nodiscard]] static std::string unique_namespace(const std::string& content) {
    return fmt::format("inline namespace content_{:016x}", digest(content));
  }

  /// The first lines of a file that includes these headers of the library.
  [[nodiscard]] static std::string preamble(const std::set<std::string_view>& headers) {
    return fmt::format(
        "{}#pragma once\n\n#include <array>\n#include <cstdint>\n#include <limits>\n"
        "#include <rlverif/{}>\n#include <string_view>\n\n",
        mark, fmt::join(headers, ">\n#include <rlverif/"));
  }

  /// Nothing is written unless every file may be replaced.
  [[nodiscard]] export_result write(const std::filesystem::path& path, std::string_view header,
                                    const export_options& options) const {
    check_replaceable(path, file_kind::header);
    const std::string text = preamble({header}) + definitions();
    const output_file whole{path, text};
    if (options.c_entry) write_c(path);
    whole.commit();
    return result;
  }

  export_result result;
  std::string c_includes;

 private:
  static constexpr std::string_view mark = "// Written by `rlverif export`.\n";

  void write_c(const std::filesystem::path& header) const {
    const std::string stem = header.stem().string();
    if (header.filename().string().find_first_of("\"\\\n\r") != std::string::npos)
      throw input_error{"a file for C cannot include a header with a quote, a backslash or a line break in its name"};
    const std::filesystem::path declarations = header.parent_path() / (stem + "_c.h");
    const std::filesystem::path definitions = header.parent_path() / (stem + "_c.cpp");
    check_replaceable(declarations, file_kind::header);
    check_replaceable(definitions, file_kind::header);
    const output_file first{
        declarations,
        fmt::format("{}#pragma once\n\n#include <stddef.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{}"
                    "#ifdef __cplusplus\n}}\n#endif\n",
                    mark, c_declarations_)};
    const output_file second{definitions, fmt::format("{}#include \"{}_c.h\"\n\n{}#include \"{}\"\n{}", mark, stem,
                                                      c_includes, header.filename().string(), c_definitions_)};
    first.commit();
    second.commit();
  }

  std::string name_, arrays_, members_, c_declarations_, c_definitions_;
  std::size_t numbers_ = 0;
};

[[nodiscard]] inline std::string cpp_parameters(const activation& function) {
  std::string text;
  const auto list = [&](const auto& known) {
    for (const double number : known.parameters()) text += (text.empty() ? "" : ", ") + cpp_literal(number);
  };
  std::visit(list, function);
  return text;
}

/// A vector's numbers in the network's own type.
template <class Scalar, class Numbers>
[[nodiscard]] vec<dynamic, Scalar> narrowed(const Numbers& given) {
  vec<dynamic, Scalar> all = given.template cast<Scalar>();
  if (!all.allFinite()) throw input_error{"the network has a weight too large for a float"};
  return all;
}

}  // namespace rlverif::detail
