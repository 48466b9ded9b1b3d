#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <rlverif/core/detail/packing.hpp>
#include <rlverif/core/executor.hpp>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

// Work that may be spread over processes. Each function returns the same in all of them, so code that branches on
// these results alone keeps them in step. With any other executor nothing is packed.
namespace rlverif::detail {

/// The words of the exception that is being handled, whatever its type. One that stayed in its process would leave the
/// others waiting.
[[nodiscard]] inline std::string current_error() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "a task threw something that is not a std::exception";
  }
}

/// How many tasks can run at once.
template <executor Executor>
[[nodiscard]] std::size_t width_of(const Executor& workers) {
  if constexpr (requires { workers.size(); }) {
    return workers.size();
  } else {
    return std::max(1U, std::thread::hardware_concurrency());
  }
}

/// The results of `task(0)` to `task(count - 1)`. The leading process sees each as it comes, one at a time.
template <executor Executor, class Task, class Arrived, class Result = std::invoke_result_t<const Task&, std::size_t>>
[[nodiscard]] std::vector<Result> spread(Executor& workers, std::size_t count, const Task& task,
                                         const Arrived& arrived) {
  std::vector<Result> results;
  results.reserve(count);
  if constexpr (distributed_executor<Executor>) {
    const auto pack = [&](std::size_t i) { return packed(task(i)); };
    const auto look = [&](std::size_t i, const std::string& bytes) { arrived(i, unpacked<Result>(bytes)); };
    for (const std::string& bytes : workers.distribute(count, pack, look)) results.push_back(unpacked<Result>(bytes));
  } else {
    std::vector<std::optional<Result>> slots(count);
    std::mutex guard;
    workers.for_each(count, [&](std::size_t i) {
      const Result& result = slots[i].emplace(task(i));
      const std::scoped_lock lock{guard};
      arrived(i, result);
    });
    for (std::optional<Result>& slot : slots) results.push_back(std::move(*slot));
  }
  return results;
}

template <executor Executor, class Task>
[[nodiscard]] auto spread(Executor& workers, std::size_t count, const Task& task) {
  return spread(workers, count, task, [](std::size_t /*index*/, const auto& /*result*/) {});
}

/// The value of the first process that has one. Some process must.
template <executor Executor, class Value>
[[nodiscard]] Value agreed([[maybe_unused]] Executor& workers, std::optional<Value> own) {
  if constexpr (distributed_executor<Executor>) {
    return unpacked<Value>(workers.agree(own ? std::optional{packed(*own)} : std::nullopt).value());
  } else {
    return std::move(own).value();
  }
}

/// Whether it is true in any process. Each has its own clock and its own signals, so a budget may be spent in just one.
template <executor Executor>
[[nodiscard]] bool in_any([[maybe_unused]] Executor& workers, bool own) {
  if constexpr (distributed_executor<Executor>) {
    return workers.agree(own ? std::optional{std::string{}} : std::nullopt).has_value();
  } else {
    return own;
  }
}

/// Runs `act` in the leading process alone. What it returns or throws reaches all.
template <executor Executor, class Act, class Result = std::invoke_result_t<const Act&>>
Result on_leader([[maybe_unused]] Executor& workers, const Act& act) {
  if constexpr (distributed_executor<Executor>) {
    std::optional<std::pair<std::optional<Result>, std::string>> own;
    try {
      if (workers.leads()) own.emplace(act(), "");
    } catch (...) {
      own.emplace(std::nullopt, current_error());
    }
    auto [result, error] = agreed(workers, std::move(own));
    if (!result) throw input_error{error};
    return std::move(*result);
  } else {
    return act();
  }
}

}  // namespace rlverif::detail
