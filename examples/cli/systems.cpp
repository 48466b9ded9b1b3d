// The commands that take a system file.
#include <atomic>
#include <memory>
#include <optional>
#include <rlverif/core/output_file.hpp>
#include <rlverif/io/write_episodes.hpp>
#include <rlverif/pipeline/system_proofs.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/report/system.hpp>
#include <string>
#include <variant>

#include "command.hpp"
#include "outcome_flags.hpp"
#include "system_flags.hpp"

namespace rlverif::cli {
namespace {

struct loop_flags {
  system_flags input;
  std::string report;
  common_flags common;

  void add_to(CLI::App& arguments, bool simulates) {
    input.add_to(arguments);
    if (simulates) {
      arguments
          .add_option_function<std::size_t>(
              "--substeps", [this](std::size_t count) { input.options.substeps = count; },
              "Runge-Kutta steps to a period of a flow (default: 10, or more if they matter)")
          ->transform(whole_number(1, 1'000'000));
    }
    add_report_option(arguments, report);
    arguments.add_option("--html", report)->group("");
    common.add_to(arguments);
  }
};

/// One command's work on a system.
class loop_work {
 public:
  loop_work(const loop_flags& flags, context& run)
      : flags_{&flags},
        run_{&run},
        time_{run.until_interrupted(flags.common.timeout)},
        system_{flags.input.read(run, time_)} {
    flags.input.check_output(*system_, "--report", flags.report, file_kind::page);
  }

  [[nodiscard]] const described_system& system() const { return *system_; }
  [[nodiscard]] const budget& time() const { return time_; }

  /// What `simulate(options)` gives, with notes of its progress.
  template <class Simulate>
  [[nodiscard]] auto simulated(const Simulate& simulate) const {
    std::atomic<std::size_t> runs = 0;
    const std::jthread notes =
        progress_notes(*run_, [&] { return runs > 0 ? wording::counted(runs, "run") : "working"; });
    auto result = shared(simulate(run_options{flags_->common.seed, time_, [&](std::size_t more) { runs += more; }}));
    if (!result->integrated.converged) {
      run_->note(
          "warning",
          fmt::format("{} substeps may be too few for this flow: more of them change some period's end by more than "
                      "a thousandth. Set more with --substeps",
                      result->integrated.substeps));
    }
    return result;
  }

  template <class Result>
  [[nodiscard]] answer answered(const std::shared_ptr<const Result>& result) const {
    const provenance origin{run_->command_line, flags_->common.seed};
    answer found{.as_text = [result, system = system_] { return to_text(*result, *system); },
                 .as_json = [result, system = system_] { return to_json(*result, *system); },
                 .as_page = [result, system = system_, origin] { return to_html(*result, *system, origin); }};
    write_page(found, flags_->report);
    return found;
  }

 private:
  const loop_flags* flags_;
  context* run_;
  budget time_;
  std::shared_ptr<const described_system> system_;
};

struct reach_flags : loop_flags {
  reach::options options;
};

answer reach_system(const reach_flags& flags, context& run) {
  const loop_work work{flags, run};
  std::atomic<std::size_t> cells = 0;
  std::atomic<double> proved = 0;
  reach::options options = flags.options;
  options.time = work.time();
  options.seed = flags.common.seed;
  options.progress = [&](const reach::search_progress& so_far) {
    cells = so_far.cells;
    proved = so_far.proved;
  };
  std::jthread notes = progress_notes(run, [&] {
    return fmt::format("{} followed, and {} of the start proved", wording::counted(cells, "cell"),
                       wording::percent(proved.load(), -1));
  });
  thread_pool workers{flags.common.threads};
  const auto result = shared(verify_system(work.system(), options, workers));
  notes = {};
  answer found = work.answered(result);
  found.safe = result->found.safe();
  if (flags.common.require_safe && !found.safe) found.fail_gate();
  return found;
}

struct falsify_flags : loop_flags {
  system_search_options search;
  bool require_none = false;
};

answer falsify_loop(const falsify_flags& flags, context& run) {
  const loop_work work{flags, run};
  const auto result =
      work.simulated([&](const run_options& options) { return falsify_system(work.system(), flags.search, options); });
  answer found = work.answered(result);
  const verdict ending = result->found.answer();
  if ((flags.require_none || flags.common.require_safe) && ending == verdict::violated)
    found.fail_gate("a run violates a requirement");
  if (flags.require_none && ending == verdict::timeout) found.fail_gate("the search was cut short");
  if (flags.common.require_safe)
    found.fail_gate(
        "a search cannot show safety; use `rlverif reach`, or --require-none to ask only that it finds nothing");
  return found;
}

/// Those of `estimate_method`, and then one that is no simulation.
enum class rate_way : std::uint8_t { plain, subset, splitting, worst_case };

struct estimate_flags : loop_flags {
  rate_way method = rate_way::plain;
  system_estimate_options options;
};

std::shared_ptr<const system_estimate> estimated(const estimate_flags& flags, const loop_work& work) {
  system_estimate_options asked = flags.options;
  if (flags.method == rate_way::worst_case) {
    if (flags.input.options.substeps)
      throw input_error{"--substeps has no effect: the worst case bounds a flow, and does not simulate it"};
    return work.simulated([&](const run_options& options) {
      return worst_case_of_system(work.system(), {.width = asked.width,
                                                  .threshold = asked.threshold,
                                                  .confidence = asked.confidence,
                                                  .seed = options.seed,
                                                  .max_draws = asked.runs.value_or(ssmt::options{}.max_draws),
                                                  .time = options.time});
    });
  }
  if (flags.input.options.reals)
    throw input_error{"--reals is for --method worst-case; a simulation runs a network as it is executed"};
  asked.method = static_cast<estimate_method>(flags.method);
  thread_pool workers{flags.common.threads};
  return work.simulated(
      [&](const run_options& options) { return estimate_system(work.system(), asked, options, workers); });
}

answer estimate_loop(const estimate_flags& flags, context& run) {
  const loop_work work{flags, run};
  const auto result = estimated(flags, work);
  answer found = work.answered(result);
  const auto* plain = std::get_if<smc::rate_result>(&result->found);
  const auto* rare = std::get_if<smc::rare_result>(&result->found);
  const auto* worst = std::get_if<ssmt::result>(&result->found);
  double upper = plain != nullptr ? plain->upper : 1;
  if (rare != nullptr) upper = rare->rigorous.upper;
  if (worst != nullptr) upper = worst->upper;
  found.safe = worst != nullptr && upper == 0 && worst->rests_on == guarantee::proved;
  if (plain != nullptr && plain->failures == 0 && !plain->threshold)
    found.closing.push_back({"note", "no run failed; for a rare failure, try --method subset"});
  if (const std::optional<double> limit = flags.options.threshold) {
    add_key(found, "max_rate", *limit);
    if (upper > *limit)
      found.fail_gate(fmt::format("the probability may be up to {}, which is above --max-rate {}",
                                  wording::percent(upper, 1), *limit));
  }
  if (flags.common.require_safe && !found.safe)
    found.fail_gate("the probability is not proved to be 0; for a limit, use --max-rate");
  return found;
}

struct record_flags : loop_flags {
  std::size_t episodes = 1000;
  std::string save;
};

answer record_loop(const record_flags& flags, context& run) {
  const loop_work work{flags, run};
  if (const std::string name = wording::lower_case(flags.save); name.ends_with(".gz") || name.ends_with(".npz"))
    throw input_error{"--save writes plain CSV, so give it a name like runs.csv"};
  if (!flags.save.empty() && flags.save == flags.report) throw input_error{"--save and --report name the same file"};
  flags.input.check_output(work.system(), "--save", flags.save, file_kind::episodes);
  thread_pool workers{flags.common.threads};
  const auto result = work.simulated(
      [&](const run_options& options) { return record_system(work.system(), flags.episodes, options, workers); });
  answer found = work.answered(result);
  const auto table = [result, actions = work.system().controls] { return to_csv(result->episodes, actions); };
  if (flags.save.empty()) {
    found.closing.push_back({"note", found.as_text().substr(0, found.as_text().find('\n'))});
    found.as_text = table;
  } else {
    output_file{flags.save, table()}.commit();
  }
  if (flags.common.require_safe)
    found.fail_gate(result->failures > 0 ? "some episodes violate a requirement"
                                         : "episodes cannot show safety; use `rlverif reach`");
  return found;
}

}  // namespace

command add_reach(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("reach", "Prove that every run of a system meets its requirements");
  const auto flags = std::make_shared<reach_flags>();
  flags->add_to(arguments, false);
  add_reals_option(arguments, flags->input.options.reals);
  arguments
      .add_option_function<double>(
          "--tolerance", [flags](double share) { flags->options.tolerance = share; },
          "Tighten the last set until it passes the simulated runs by at most this share")
      ->check(CLI::PositiveNumber.description(""));
  arguments.add_option("--max-cells", flags->options.max_cells, "The most parts to cut the start into")
      ->transform(whole_number(1, std::uint64_t{1} << 40U))
      ->capture_default_str();
  return make_command(arguments, flags, reach_system);
}

command add_falsify(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("falsify", "Search for a run of a system that violates a requirement");
  const auto flags = std::make_shared<falsify_flags>();
  flags->add_to(arguments, true);
  arguments.add_option("--simulations", flags->search.simulations, "The most runs to try")
      ->transform(whole_number(1, 100'000'000))
      ->capture_default_str();
  arguments.add_option("--segments", flags->search.segments, "Each noise is constant on so many parts of a run")
      ->transform(whole_number(1, 10'000))
      ->capture_default_str();
  arguments.add_flag("--require-none", flags->require_none,
                     "Exit with 1 if a violation is found, or the search is cut short");
  return make_command(arguments, flags, falsify_loop);
}

command add_estimate(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("estimate", "How likely a run of a system is to violate a requirement");
  const auto flags = std::make_shared<estimate_flags>();
  system_estimate_options& options = flags->options;
  flags->add_to(arguments, true);
  add_words(arguments, "--method", flags->method, {"plain", "subset", "splitting", "worst-case"},
            "subset and splitting are for rare failures; in the worst case an adversary chooses each range");
  arguments
      .add_option_function<double>(
          "--width", [&options](double width) { options.width = width; },
          "Stop once the interval is this narrow (default: 0.01)")
      ->check(CLI::PositiveNumber.description(""));
  arguments.add_option("--confidence", options.confidence, "Of the interval")->capture_default_str();
  arguments
      .add_option_function<std::size_t>(
          "--runs", [&options](std::size_t runs) { options.runs = runs; },
          "So many runs; with --width or --max-rate, at most so many")
      ->transform(whole_number(1, std::uint64_t{1} << 50U));
  add_rate_option(arguments, "--max-rate", options.threshold,
                  "Exit with 1 unless the probability is shown to be at most this");
  add_reals_option(arguments, flags->input.options.reals);
  return make_command(arguments, flags, estimate_loop);
}

command add_record(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("record", "Simulate episodes of a system, for analyze");
  const auto flags = std::make_shared<record_flags>();
  flags->add_to(arguments, true);
  arguments.add_option("--episodes", flags->episodes, "How many")
      ->transform(whole_number(1, limits::rollout_rows))
      ->capture_default_str();
  arguments.add_option("--runs", flags->episodes)->transform(whole_number(1, limits::rollout_rows))->group("");
  arguments.add_option("--save,-o", flags->save, "Where to write them (default: standard output)")
      ->type_name("FILE.csv");
  return make_command(arguments, flags, record_loop);
}

}  // namespace rlverif::cli
