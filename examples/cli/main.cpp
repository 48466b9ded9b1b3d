#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <exception>
#include <filesystem>
#include <iostream>
#include <new>
#include <rlverif/core/error.hpp>
#include <rlverif/core/output_file.hpp>
#include <rlverif/core/version.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/report/shell_word.hpp>
#include <string>

#include "command.hpp"

namespace rlverif::cli {

CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  const auto check = [=](std::string& text) -> std::string {
    const std::string_view digits = wording::trim(text);
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size() || value < least || value > most) {
      return '"' + text + "\" is not a whole number from " + std::to_string(least) + " to " + std::to_string(most);
    }
    text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

void common_flags::add_to(CLI::App& arguments) {
  arguments.add_flag("--json", json, "Print one JSON object instead of a summary");
  arguments.add_flag("--require-safe", require_safe, "Exit with 1 unless safety was shown");
  arguments.add_option("--seed", seed, "The same seed gives the same result, at any number of threads")
      ->transform(whole_number(0, std::numeric_limits<std::uint64_t>::max()));
  arguments.add_option("--threads", threads, "The most threads to use (default: one for each core)")
      ->transform(whole_number(0, 1024));
  arguments.add_option("--timeout", timeout, "Stop after this many seconds with what has been reached")
      ->check(CLI::NonNegativeNumber.description(""));
}

void add_output_option(CLI::App& arguments, std::string& output) {
  arguments
      .add_option("--output", output,
                  "Which output of the graph, by name or from 0 (default: the action, if that is clear)")
      ->type_name("NAME");
}

void add_report_option(CLI::App& arguments, std::string& path) {
  arguments.add_option("--report", path, "Also write the answer as a self-contained page")->type_name("FILE.html");
}

void print(std::string_view text) {
  if (!(std::cout << text << std::flush)) throw input_error{"cannot write to standard output"};
}

void note(std::string_view kind, std::string_view message) { std::cerr << kind << ": " << message << '\n'; }

void check_output(std::string_view flag, const std::string& path, const std::vector<std::string>& inputs,
                  std::optional<file_kind> kind) {
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(path, input, absent))
      throw input_error{std::string{flag} + " would overwrite the input " + path};
  }
  // As in `--csv run/*.onnx`, where the flag takes the first checkpoint.
  if (wording::lower_case(path).ends_with(".onnx"))
    throw input_error{std::string{flag} + " names a file to write, but " + path + " looks like a network"};
  if (kind) check_replaceable(path, *kind);
  const output_file trial{path, ""};
}

void add_reals_option(CLI::App& arguments, bool& reals) {
  arguments.add_flag("--reals", reals, "Ask about the network over the reals alone, and not as it is executed");
}

void add_leaves_option(CLI::App& arguments, std::optional<std::size_t>& leaves) {
  arguments
      .add_option_function<std::size_t>(
          "--max-leaves", [&leaves](std::size_t most) { leaves = most; },
          "The most regions to split into (default: by the network's size, or any number with --timeout)")
      ->transform(whole_number(0, std::uint64_t{1} << 40U));
}

budget until_interrupted(double seconds) {
  static std::atomic<bool> interrupted = false;
  const auto handler = [](int number) {
    interrupted = true;
    static_cast<void>(std::signal(number, SIG_DFL));
  };
  if (!interrupted) static_cast<void>(std::signal(SIGINT, handler));
  return budget::seconds(seconds).or_until(interrupted);
}

namespace {

std::string typed_command;

status run(int count, char** words) {
  for (int i = 0; i < count; ++i) typed_command += (i > 0 ? " " : "") + shell_word(words[i]);
  CLI::App program{"Tells whether a reinforcement-learning policy is safe.", "rlverif"};
  program.set_version_flag("--version", "rlverif " + std::string{version});
  program.require_subcommand(0, 1);
  const std::array commands{add_analyze(program), add_risk(program),       add_compare(program), add_check(program),
                            add_verify(program),  add_robustness(program), add_range(program),   add_rate(program),
                            add_rank(program),    add_preimage(program),   add_eval(program),    add_monitor(program),
                            add_export(program)};
  try {
    program.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? status::answered : status::bad_input;
  }
  for (const command& chosen : commands) {
    if (chosen.arguments->parsed()) return chosen.run();
  }
  std::cerr << program.help();
  return status::bad_input;
}

}  // namespace

const std::string& command_line() { return typed_command; }

}  // namespace rlverif::cli

int main(int count, char** words) {
  using namespace rlverif::cli;
  try {
    return static_cast<int>(run(count, words));
  } catch (const std::bad_alloc&) {
    note("error", "there is not enough memory for this input");
  } catch (const std::exception& error) {
    note("error", error.what());
  }
  return static_cast<int>(status::bad_input);
}
