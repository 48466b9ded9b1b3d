#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/detail/journal.hpp>
#include <rlverif/core/detail/spread.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace rlverif {

struct batch_options {
  budget time{};                       ///< For the whole batch.
  std::filesystem::path checkpoint{};  ///< If set, each result is added to this file, and none in it is redone.
};

/// Runs `task(i)` for each i below `count`, on threads or machines, and returns the results in order.
///
/// A result is missing if the time was spent before its task ended. `describe(i)` returns a string that differs
/// whenever the task's result might: a checkpoint's results are found by it. A result is a number, a struct of numbers,
/// a `verify_result` or a `falsify_result`, or strings, vectors, pairs and optionals of those.
template <class Task, class Describe, executor Executor, class Result = std::invoke_result_t<const Task&, std::size_t>>
[[nodiscard]] std::vector<std::optional<Result>> run_batch(std::size_t count, const Task& task,
                                                           const Describe& describe, const batch_options& options,
                                                           Executor& workers) {
  const bool saves = !options.checkpoint.empty();
  const detail::journal file{options.checkpoint, "batch"};
  std::vector<std::uint64_t> keys;  // In the leading process only.
  std::vector<std::optional<Result>> results(count);
  if (saves) {
    results = detail::on_leader(workers, [&] {
      const std::vector<detail::journal::record> records = file.open();
      const std::map<std::uint64_t, std::string> saved{records.begin(), records.end()};
      std::vector<std::optional<Result>> known(count);
      for (std::optional<Result>& result : known) {
        const auto found = saved.find(keys.emplace_back(detail::digest(describe(keys.size()))));
        if (found != saved.end()) result = detail::unpacked<Result>(found->second);
      }
      return known;
    });
  }
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < count; ++i) {
    if (!results[i]) open.push_back(i);
  }
  const auto attempt = [&](std::size_t k) -> std::optional<Result> {
    if (options.time.spent()) return std::nullopt;
    Result result = task(open[k]);
    if (options.time.spent()) return std::nullopt;  // The task may have been cut short.
    return result;
  };
  const auto save = [&](std::size_t k, const std::optional<Result>& result) {
    if (saves && result) file.append({keys[open[k]], detail::packed(*result)});
  };
  std::vector<std::optional<Result>> fresh = detail::spread(workers, open.size(), attempt, save);
  for (std::size_t k = 0; k < open.size(); ++k) results[open[k]] = std::move(fresh[k]);
  return results;
}

}  // namespace rlverif
