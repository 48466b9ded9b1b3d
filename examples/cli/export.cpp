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
#include "load_problem.hpp"
#include "system_flags.hpp"

namespace rlverif::cli {
namespace {

struct export_flags {
  std::string source, header, name, output;
  export_options options;
  bool json = false;
};

/// Nothing for a network.
std::optional<file_kind> kind_of(const std::string& source, const held_inputs& held) {
  if (held.policies.contains(source)) return std::nullopt;
  if (held.risk_models.contains(source)) return file_kind::risk_model;
  return held.regions.contains(source) ? file_kind::regions : saved_kind(source);
}

export_result exported(const export_flags& flags, const std::string& name, context& run) {
  const auto write = [&](const auto& what) { return export_header(what, flags.header, name, flags.options); };
  if (run.held.systems.contains(flags.source) || wording::lower_case(flags.source).ends_with(".toml")) {
    if (!flags.output.empty()) throw input_error{"--output is for ONNX models; a system has the key graph_output"};
    const system_flags input{flags.source, {}};
    const auto system = input.read(run, {});
    input.check_output(*system, "the header", flags.header, file_kind::header);
    return write(*system);
  }
  const std::optional<file_kind> kind = kind_of(flags.source, run.held);
  if (!kind) return write(load_network(run, flags.source, flags.output));
  if (!flags.output.empty()) throw input_error{"--output is for ONNX models, and " + flags.source + " is not one"};
  if (const auto* model = find_held(run.held.risk_models, flags.source)) return write(**model);
  if (const auto* regions = find_held(run.held.regions, flags.source)) return write(**regions);
  return kind == file_kind::risk_model ? write(load_risk_model(flags.source)) : write(load_regions(flags.source));
}

answer run_export(const export_flags& flags, context& run) {
  check_output("the header", flags.header, {flags.source}, file_kind::header);
  std::string name = flags.name;
  if (name.empty()) {
    name = std::filesystem::path{flags.header}.stem().string();
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (name.empty() || std::isalpha(name[0]) == 0) name = "model_" + name;
  }
  const export_result done = exported(flags, name, run);
  for (const std::string& warning : done.warnings) run.note("warning", warning);
  const json summary{
      {"name", "exported::" + name}, {"type", done.type}, {"bytes", done.bytes}, {"warnings", done.warnings}};
  return {.as_text =
              [name, done] {
                return fmt::format("Wrote exported::{}, with {} bytes of numbers: {}\n", name, done.bytes, done.type);
              },
          .as_json = [text = dump(summary)] { return text; }};
}

}  // namespace

command add_export(CLI::App& program) {
  CLI::App& arguments =
      *program.add_subcommand("export", "A policy, a system, a risk model or regions as a C++ header");
  const auto flags = std::make_shared<export_flags>();
  arguments.add_option("FILE", flags->source, "An ONNX model, a system in TOML, or what analyze or preimage saved")
      ->required();
  arguments.add_option("HEADER", flags->header, "The header to write")->required();
  arguments.add_option("--name", flags->name, "Of the constant, in the namespace exported (default: the header's)");
  arguments.add_flag("--c", flags->options.c_entry, "Also write functions for C, in HEADER_c.h and HEADER_c.cpp");
  add_output_option(arguments, flags->output);
  arguments.add_flag("--json", flags->json, "Print one JSON object instead of a summary");
  return make_command(arguments, flags, run_export);
}

}  // namespace rlverif::cli
