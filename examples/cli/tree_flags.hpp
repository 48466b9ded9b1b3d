#pragma once

#include <cstddef>
#include <filesystem>
#include <rlverif/core/detail/output_file.hpp>
#include <rlverif/report/rate_html.hpp>
#include <string>
#include <vector>

#include "command.hpp"

// What the commands share that grow a tree of boxes.
namespace rlverif::cli {

/// Shows the present value as the default.
template <class Choice>
void add_method(CLI::App& arguments, const char* name, Choice& value, const std::vector<std::string>& words,
                const char* help) {
  add_words(arguments, name, value, words, help)->default_str(words[static_cast<std::size_t>(value)]);
}

template <class Options>
struct tree_flags {
  common_flags common;
  Options options;
  std::string output, report;

  void add_to(CLI::App& arguments) {
    arguments.add_option("--confidence", options.confidence, "Of statistical claims")->capture_default_str();
    add_method(arguments, "--split", options.split, {"sensitivity", "widest", "random"},
               "Which input a box is halved along");
    arguments.add_option("--max-leaves", options.max_leaves, "Stop at this many boxes")
        ->transform(whole_number(1, 1'000'000'000))
        ->capture_default_str();
    add_output_option(arguments, output);
    add_report_option(arguments, report);
    common.add_to(arguments);
  }

  /// Checks the page's file, and that of the command's other output if there is one.
  void check_outputs(const std::vector<std::string>& inputs, const std::string& flag, const std::string& path) const {
    if (!path.empty()) check_output(flag, path, inputs);
    if (report.empty()) return;
    check_output("--report", report, inputs);
    const auto place = [](const std::string& file) { return weakly_canonical(std::filesystem::absolute(file)); };
    if (!path.empty() && place(path) == place(report)) throw input_error{"--report and " + flag + " both name " + path};
  }

  template <class Result>
  void write_page(const Result& result, const report_subject& subject) const {
    if (!report.empty()) detail::output_file{report, to_html(result, subject, {command_line(), common.seed})}.commit();
  }

  /// The options of a run that starts now, and has a share of the time limit.
  [[nodiscard]] Options started(double seconds) const {
    Options own = options;
    own.seed = common.seed;
    own.time = budget::seconds(seconds);
    return own;
  }
};

}  // namespace rlverif::cli
