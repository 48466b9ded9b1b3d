#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/pipeline/detail/system_ranges.hpp>
#include <rlverif/pipeline/system_proofs.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/ssmt/worst_case.hpp>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// Every way to take one value of each start that is a list.
[[nodiscard]] inline std::vector<uncertainty> listed_starts(const described_system& system, const uncertainty& start) {
  constexpr std::size_t most = 10'000;
  std::vector<uncertainty> all{start};
  for (const system_quantity& each : system.variables) {
    const auto* list = each.value.as<ssmt::weighted>();
    if (list == nullptr) continue;
    if (all.size() * list->values.size() > most)
      throw input_error{each.place + ": the lists of starts have more than 10000 combinations; make one a range"};
    std::vector<uncertainty> more;
    for (const uncertainty& before : all) {
      for (const double value : list->values) more.emplace_back(before).terms.at(each.term.value()).value = value;
    }
    all = std::move(more);
  }
  return all;
}

/// Makes a result about the runs of two sets of starts.
inline void join_results(reach::result& all, reach::result next) {
  if (next.counterexample || (all.safe() && !next.safe()) || next.answer == verdict::timeout) std::swap(all, next);
  if (all.stopped_by == stop_reason::none && !all.counterexample) all.stopped_by = next.stopped_by;
  all.cells += next.cells;
  for (const auto& [boxes, others] : {std::pair{&all.sets, &next.sets}, std::pair{&all.tubes, &next.tubes}}) {
    boxes->resize(std::min(boxes->size(), others->size()));
    for (std::size_t k = 0; k < boxes->size(); ++k) {
      for (std::size_t i = 0; i < (*boxes)[k].size(); ++i) (*boxes)[k].set(i, hull((*boxes)[k][i], (*others)[k][i]));
    }
  }
}

/// Names the line of a requirement that proofs do not take.
template <class Loop>
void check_provable(const described_system& system, const Loop& loop) {
  for (const named_requirement& each : system.requirements) {
    try {
      static_cast<void>(reach::detail::requirement_of(loop, each.formula));
    } catch (const input_error& error) {
      std::string cause = error.what();
      constexpr std::string_view function = "smc::estimate_rate";
      if (const std::size_t at = cause.rfind(function); at != std::string::npos)
        cause.replace(at, function.size(), "estimate");
      throw input_error{each.place + ": " + cause};
    }
  }
}

template <class Loop>
[[nodiscard]] reach::result enclosed(const Loop& loop, const reach::options& options, thread_pool& workers) {
  const std::size_t steps = loop.max_steps;
  reach::enclosure found =
      reach::enclose(loop, search_box(loop.initial, loop.plant.feature_names.size()), steps, options, workers);
  reach::result result;
  result.answer = found.stopped_by == stop_reason::time ? verdict::timeout : verdict::unknown;
  result.reason = found.complete ? "there is no requirement, so only the sets were computed"
                                 : "there is no requirement, and the sets were lost before the horizon";
  result.sets = std::move(found.sets);
  result.tubes = std::move(found.tubes);
  result.stopped_by = found.stopped_by;
  result.horizon = steps;
  result.names = loop.plant.feature_names;
  return result;
}

/// A matrix that lacks the last decision's noise is continued with its last column.
template <class Loop>
[[nodiscard]] system_run run_of(const described_system& system, const Loop& loop, const reach::trajectory& found) {
  std::vector<double> start;
  start.reserve(loop.initial.terms.size());
  for (const auto& [axis, value] : loop.initial.terms)
    start.push_back(found.states(static_cast<Eigen::Index>(axis), 0));
  point_matrix<dynamic> noise(std::ssize(system.noises), found.states.cols());
  Eigen::Index row = 0;
  for (const auto& [terms, values] : {std::pair{&loop.sensor_noise.terms, &found.sensor_noise},
                                      std::pair{&loop.process_noise.terms, &found.process_noise}}) {
    for (const auto& [axis, law] : *terms) {
      for (Eigen::Index k = 0; k < noise.cols(); ++k) {
        noise(row, k) = values->cols() == 0
                            ? law.search_range().middle()
                            : (*values)(static_cast<Eigen::Index>(axis), std::min(k, values->cols() - 1));
      }
      ++row;
    }
  }
  return replayed(system, start, noise, static_cast<std::size_t>(found.states.cols() - 1));
}

/// Names the requirement that no state seems to violate.
template <class Loop>
[[nodiscard]] std::string unbreakable_text(const described_system& system, const Loop& loop) {
  const box<> initial = search_box(loop.initial, loop.plant.feature_names.size());
  for (const named_requirement& each : system.requirements) {
    const reach::requirement clauses = reach::detail::requirement_of(loop, each.formula);
    if (reach::detail::forbids_nothing(clauses, initial, loop.plant.action_names.size()))
      return each.place + ": no state was found that could violate it, so it may be mistyped. Correct or remove it";
  }
  return reach::detail::nothing_unsafe;
}

template <class Loop>
[[nodiscard]] system_proof proof_of(const described_system& system, Loop loop, const reach::options& options,
                                    thread_pool& workers) {
  for (const system_quantity& each : system.noises) {
    if (each.value.as<ssmt::weighted>() != nullptr) take_range(loop, each);
  }
  const bool encloses = system.requirements.empty() && loop.max_steps > 0 && (loop.period > 0 || !system.flows());
  const std::optional<stl::formula> formula = encloses ? std::nullopt : std::optional{joined_requirement(system)};
  check_provable(system, loop);
  const std::vector<uncertainty> starts = listed_starts(system, loop.initial);
  reach::result all;
  std::size_t done = 0;
  for (; done < starts.size() && !all.counterexample && all.answer != verdict::timeout; ++done) {
    loop.initial = starts[done];
    reach::result found = formula ? reach::verify(loop, *formula, options, workers) : enclosed(loop, options, workers);
    if (done == 0) {
      all = std::move(found);
    } else {
      join_results(all, std::move(found));
    }
  }
  if (all.reason == reach::detail::nothing_unsafe) all.reason = unbreakable_text(system, loop);
  if (done < starts.size()) all.sets = all.tubes = {};
  std::optional<system_run> run =
      all.counterexample ? std::optional{run_of(system, loop, *all.counterexample)} : std::nullopt;
  return {std::move(all), std::move(run)};
}

/// Makes `sensor_a[0]` the file's `a[0]`, with the listed value that the equations take it for.
inline void name_as_in_file(ssmt::chosen_value& chosen, const described_system& system) {
  chosen.name.erase(0, chosen.name.find('_') + 1);
  for (const system_quantity& each : system.noises) {
    if (chosen.name.starts_with(each.name + '[')) chosen.value = each.value.nearest(chosen.value);
  }
}

}  // namespace detail

RLVERIF_ENGINE system_proof verify_system(const described_system& system, const reach::options& options,
                                          thread_pool& workers) {
  detail::refuse_normal(system.variables);
  detail::refuse_normal(system.noises);
  return std::visit([&](const auto& loop) { return detail::proof_of(system, loop, options, workers); }, system.loop);
}

RLVERIF_ENGINE system_estimate worst_case_of_system(const described_system& system, const ssmt::options& options) {
  for (const system_quantity& each : system.variables) {
    if (each.listed_only && each.value.search_range().width() > 0)
      throw input_error{each.place +
                        ": the worst case takes no list of starts. Give it weights, or ask about each value"};
  }
  const stl::formula formula = detail::joined_requirement(system);
  const auto solve = [&](auto loop) {
    for (const system_quantity& each : system.noises) {
      if (each.listed_only) detail::take_range(loop, each);
      if (system.flows() && each.term >= loop.sensor_noise.terms.size() && each.value.as<ssmt::between>() != nullptr) {
        throw input_error{
            each.place +
            ": a bounded noise may vary at every moment of a flow, but the worst case chooses one number a period. "
            "To hold it, read it in [control]; or make it uniform"};
      }
    }
    detail::check_provable(system, loop);
    return ssmt::worst_case(loop, formula, options);
  };
  ssmt::result found = std::visit(solve, system.loop);
  for (ssmt::chosen_value& each : found.choice) detail::name_as_in_file(each, system);
  return {std::move(found)};
}

}  // namespace rlverif
