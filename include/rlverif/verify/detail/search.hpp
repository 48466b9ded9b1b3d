#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/core/default_arithmetic.hpp>
#include <rlverif/core/detail/frontier.hpp>
#include <rlverif/core/detail/workspaces.hpp>
#include <rlverif/core/executor.hpp>
#include <rlverif/optim/detail/any_lp_solver.hpp>
#include <rlverif/verify/detail/region_solver.hpp>
#include <rlverif/verify/detail/targets.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Branch and bound on one query, in rounds. A round takes the most suspect regions and dives into each for a while,
/// depth first. What it does depends on the seed alone, until a counterexample is found or time is up.
class search {
 public:
  search(const network& net, const query& asked, const verify_options& options, const any_lp_solver& solver,
         branching way)
      : net_{&net},
        asked_{&asked},
        options_{options},
        solver_{&solver},
        way_{way},
        root_{root_subproblem(net, asked), sides_of(asked.outer)} {
    push(root_);
  }

  /// The search is over once it has bounded about so many regions.
  void limit_regions(std::size_t most) noexcept { most_regions_ = most; }

  /// Goes on until it has done about this much `work` in all. Returns whether the search is over.
  bool advance(executor_ref workers, std::size_t work) {
    while (!over() && seen_.work < work) {
      play(round_++, workers);
      // Once no proof is possible, only a counterexample is worth some more effort.
      if (seen_.undecided > 0 || seen_.violated_over_reals || seen_.within_rounding)
        patience_ = std::min(patience_, 2 * seen_.regions + regions_for_a_counterexample);
    }
    return over();
  }

  [[nodiscard]] verify_result result() const {
    const auto [answer, reason] = judgement();
    return {.answer = answer,
            .counterexample = seen_.counterexample,
            .suspect = answer == verdict::unknown ? seen_.suspect : std::nullopt,
            .reason = reason,
            .regions = seen_.regions,
            .open_regions = answer == verdict::violated ? 0 : open_.size() + seen_.undecided,
            .stopped_by = stopped_by(answer)};
  }

 private:
  static constexpr std::size_t regions_for_a_counterexample = 4000;  ///< Beyond doubling, once no proof is possible.
  static constexpr std::size_t most_regions_on_one_thread = 64;      ///< A smaller round ends before others would wake.
  static constexpr std::size_t roomy_bytes = std::size_t{128} << 20U;  ///< Of waiting regions, to choose the best from.

  struct dive {
    std::vector<region> stack;
    tally seen;
  };

  [[nodiscard]] bool over() const noexcept {
    return open_.empty() || seen_.counterexample || (seen_.suspect && seen_.violated_over_reals) ||
           seen_.regions >= std::min(patience_, most_regions_) || bytes_ > options_.memory_bytes ||
           options_.time.spent();
  }

  /// More regions might have given a proof.
  [[nodiscard]] bool cut_short() const noexcept {
    return seen_.regions >= most_regions_ && patience_ == std::numeric_limits<std::size_t>::max();
  }

  [[nodiscard]] std::pair<verdict, const char*> judgement() const noexcept {
    if (seen_.counterexample) return {verdict::violated, ""};
    if (seen_.violated_over_reals && seen_.suspect) {
      return {verdict::unknown,
              "the property seems violated, but some input is held to a range with no number of the "
              "network's type; widen it slightly to get a counterexample"};
    }
    if (!open_.empty() && options_.time.spent()) return {verdict::timeout, "time ran out"};
    if (seen_.violated_over_reals) {
      return {verdict::unknown,
              "the property seems violated over the reals, but at no input that was found to violate "
              "it as the network runs; that happens where outputs tie, or a strict bound is only just met"};
    }
    if (open_.empty() && seen_.undecided == 0) return {verdict::safe, ""};
    if (cut_short()) return {verdict::unknown, "the limit on regions was met"};
    if (seen_.overflowed) return {verdict::unknown, "the network's values may overflow"};
    if (bytes_ > options_.memory_bytes)
      return {verdict::unknown, "the regions that wait passed the memory limit, which can be raised"};
    return {verdict::unknown, "the property holds or fails by less than the rounding error"};
  }

  [[nodiscard]] stop_reason stopped_by(verdict answer) const noexcept {
    if (answer != verdict::unknown) return decided(answer) ? stop_reason::none : stop_reason::time;
    if (cut_short()) return stop_reason::leaves;
    if (seen_.violated_over_reals || seen_.overflowed) return stop_reason::method;
    return bytes_ > options_.memory_bytes ? stop_reason::memory : stop_reason::rounding;
  }

  void push(region next) {
    // Short of memory, the deepest go first, and then few more wait.
    if (bytes_ > std::min(options_.memory_bytes / 2, roomy_bytes))
      next.priority = -1e100 * static_cast<double>(next.depth);
    if (next.depth > 0) bytes_ += next.bytes();
    open_.push(std::move(next));
  }

  [[nodiscard]] region pop() {
    region next = open_.pop();
    if (next.depth > 0) bytes_ -= next.bytes();
    return next;
  }

  void play(std::uint64_t round, executor_ref workers) {
    // Rounds grow with the work done, so an easy query stays on one thread and a hard one fills many.
    const std::size_t length =
        round == 0 ? 1 : std::min(most_regions_ - seen_.regions, std::clamp<std::size_t>(seen_.regions / 16, 8, 64));
    const std::size_t room = std::min(options_.memory_bytes / 4, roomy_bytes);
    const std::size_t wanted = std::min(seen_.regions / (8 * length), room / (16 * open_.next().bytes()));
    std::vector<dive> dives(std::clamp<std::size_t>(wanted, 1, std::min<std::size_t>(open_.size(), 256)));
    for (dive& next : dives) next.stack.push_back(pop());
    const random_stream random = random_stream{options_.seed}.split(round);
    std::atomic<bool> found = false;
    // A counterexample on a face of the box, amid outputs that are flat, shows in no bound. So each time the work has
    // doubled, a share of it goes to sampling the whole box again.
    const bool resample = seen_.regions >= 2 * sampled_at_;
    if (resample) {
      sampled_at_ = seen_.regions;
      dives.emplace(dives.begin());
    }
    const auto body = [&](std::size_t i) {
      require_default_arithmetic();
      const auto solver = solvers_.borrow(*net_, *asked_, options_, *solver_, way_);
      auto& [stack, seen] = dives[i];
      if (resample && i == 0) {
        solver->attack(root_, {std::min<std::size_t>(seen_.regions / 16, 4096), 10}, random.split(i), seen);
        if (seen.counterexample) found = true;
      }
      attacker::effort attack;
      if ((round + i) % 4 == 0) attack = {.batches = round == 0 ? 8U : 2U, .steps = 10};
      while (!stack.empty() && seen.regions < length && !found.load(std::memory_order_relaxed) &&
             !options_.time.spent()) {
        region next = std::move(stack.back());
        stack.pop_back();
        solver->solve(std::move(next), std::exchange(attack, {}), random.split(i), stack, seen);
        if (seen.counterexample) found = true;
        if (!stack.empty() && stack.size() * stack.front().bytes() > room / dives.size()) break;
      }
    };
    if (length * dives.size() <= most_regions_on_one_thread) {
      serial_executor{}.for_each(dives.size(), body);
    } else {
      workers.for_each(dives.size(), body);
    }
    for (auto& [stack, seen] : dives) {
      seen_.add(std::move(seen));
      for (region& next : stack) push(std::move(next));
    }
  }

  const network* net_;
  const query* asked_;
  verify_options options_;
  const any_lp_solver* solver_;
  branching way_;
  region root_;
  workspaces<region_solver> solvers_;
  frontier<region, &region::priority> open_;
  std::uint64_t round_ = 0;
  std::size_t patience_ = std::numeric_limits<std::size_t>::max();
  std::size_t most_regions_ = std::numeric_limits<std::size_t>::max();
  std::size_t bytes_ = 0;
  std::size_t sampled_at_ = 128;
  tally seen_;
};

/// Decides a query. Which way of branching is better can differ by orders of magnitude, and the number of inputs is
/// only a guide, so on a hard query the other way runs beside the favourite with an eighth of the effort.
[[nodiscard]] inline verify_result decide(const network& net, const query& asked, verify_options options,
                                          executor_ref workers, const any_lp_solver& solver,
                                          std::size_t most_regions = std::numeric_limits<std::size_t>::max()) {
  const auto free = static_cast<std::size_t>((asked.inner.lower.array() < asked.inner.upper.array()).count());
  constexpr std::size_t most_inputs_to_halve = 10;  // With more, halving neurons usually needs fewer regions.
  const bool few = free <= most_inputs_to_halve;
  const bool race = free <= reducer::most_shared_inputs;
  if (race) options.memory_bytes /= 2;
  search favourite{net, asked, options, solver, few ? branching::inputs : branching::neurons};
  favourite.limit_regions(most_regions);
  std::size_t work = 200'000;
  if (favourite.advance(workers, race ? work : std::numeric_limits<std::size_t>::max())) return favourite.result();
  search other{net, asked, options, solver, few ? branching::neurons : branching::inputs};
  other.limit_regions(most_regions / 8 + 1);
  const auto settled = [&] { return other.result().safe() || other.result().counterexample; };
  do {
    other.advance(workers, work / 8);
    work += work / 2;
  } while (!settled() && !favourite.advance(workers, work));
  verify_result result = settled() ? other.result() : favourite.result();
  result.regions = favourite.result().regions + other.result().regions;
  return result;
}

}  // namespace rlverif::detail
