#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <memory>
#include <rlverif/io/export_header.hpp>
#include <rlverif/io/region_file.hpp>
#include <rlverif/io/risk_file.hpp>
#include <string>

#include "command.hpp"
#include "load_network.hpp"

namespace rlverif::cli {
namespace {

struct export_flags {
  std::string source, header, name, output;
  export_options options;
  bool json = false;
};

export_result exported(const export_flags& flags, const std::string& name) {
  const std::optional<file_kind> kind = saved_kind(flags.source);
  if (!kind) return export_header(load_network(flags.source, flags.output), flags.header, name, flags.options);
  if (!flags.output.empty()) throw input_error{"--output is for ONNX models, and " + flags.source + " is not one"};
  return kind == file_kind::risk_model ? export_header(load_risk_model(flags.source), flags.header, name, flags.options)
                                       : export_header(load_regions(flags.source), flags.header, name, flags.options);
}

status run_export(const export_flags& flags) {
  check_output("the header", flags.header, {flags.source}, file_kind::header);
  std::string name = flags.name;
  if (name.empty()) {
    name = std::filesystem::path{flags.header}.stem().string();
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (name.empty() || std::isalpha(name[0]) == 0) name = "model_" + name;
  }
  const export_result done = exported(flags, name);
  for (const std::string& warning : done.warnings) note("warning", warning);
  const json summary{
      {"name", "exported::" + name}, {"type", done.type}, {"bytes", done.bytes}, {"warnings", done.warnings}};
  print(flags.json ? dump(summary)
                   : fmt::format("Wrote exported::{}, with {} bytes of numbers: {}\n", name, done.bytes, done.type));
  return status::answered;
}

}  // namespace

command add_export(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("export", "A policy, a risk model or regions as a C++ header");
  const auto flags = std::make_shared<export_flags>();
  arguments.add_option("FILE", flags->source, "An ONNX model, or what analyze or preimage saved")->required();
  arguments.add_option("HEADER", flags->header, "The header to write")->required();
  arguments.add_option("--name", flags->name, "Of the constant, in the namespace exported (default: the header's)");
  arguments.add_flag("--c", flags->options.c_entry, "Also write functions for C, in HEADER_c.h and HEADER_c.cpp");
  add_output_option(arguments, flags->output);
  arguments.add_flag("--json", flags->json, "Print one JSON object instead of a summary");
  return {&arguments, [flags] { return run_export(*flags); }};
}

}  // namespace rlverif::cli
