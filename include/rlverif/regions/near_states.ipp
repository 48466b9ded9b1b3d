#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/detail/sort_stably.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/regions/detail/domain.hpp>
#include <rlverif/regions/detail/point_judge.hpp>
#include <rlverif/regions/near_states.hpp>
#include <rlverif/verify/detail/recorded_states.hpp>
#include <rlverif/verify/detail/replay.hpp>
#include <rlverif/verify/verify.hpp>
#include <utility>
#include <vector>

namespace rlverif {
namespace detail {

class near_search {
 public:
  near_search(const network& net, const property& required, const Eigen::Ref<const Eigen::MatrixXd>& states,
              const near_options& options, executor_ref workers)
      : net_{&net},
        required_{&required},
        states_{&states},
        options_{&options},
        workers_{workers},
        covered_{arithmetic_for(net, required, options.verifying.reals, options.verifying.float32)} {
    check_states(net, states);
    if (options.count == 0) throw input_error{"ask for at least one counterexample"};
    queries_ = normal_form::of(required, net, covered_);
    for (query& asked : queries_) {
      check_unclipped(net, asked.outer, required.names.inputs);
      take_in_rounding(asked, net);
    }
    units_ = deviations_of(states);
    for (std::size_t k = 0; double& unit : units_) {
      const double width = queries_.empty() || is_point(queries_[0].outer[k]) ? 1 : queries_[0].outer[k].width();
      if (unit == 0 || !std::isfinite(unit)) unit = width;
      ++k;
    }
  }

  [[nodiscard]] near_result run() && {
    result_.states = static_cast<std::size_t>(states_->cols());
    rank_states();
    take_violating_states();
    verify_result& verified = result_.verified;
    if (result_.counterexamples.empty()) {
      verified = verify(*net_, *required_, options_->verifying, workers_);
      if (verified.answer == verdict::safe) return std::move(result_);
    }
    if (result_.counterexamples.size() < options_->count) search_around_states();
    if (verified.counterexample) add(*verified.counterexample);
    std::vector<near_counterexample>& all = result_.counterexamples;
    if (all.empty()) return std::move(result_);
    sort_stably(all, std::less{}, &near_counterexample::distance);
    all.resize(std::min(all.size(), options_->count));
    verified = {
        .answer = verdict::violated, .covers = covered_, .regions = verified.regions, .stopped_by = stop_reason::none};
    verified.counterexample = witness{all[0].input, all[0].output};
    return std::move(result_);
  }

 private:
  /// A state, moved into the nearest of the property's boxes.
  struct lead {
    Eigen::Index state = 0;
    std::size_t part = 0;
    double outside = infinity;  ///< How far it had to move.
    double margin = infinity;   ///< At most zero if it then violates.

    [[nodiscard]] std::pair<double, double> rank() const noexcept { return {outside, margin}; }
  };

  [[nodiscard]] double distance(const Eigen::Ref<const vec<dynamic>>& x, Eigen::Index state) const {
    return (x - states_->col(state)).cwiseAbs().cwiseQuotient(units_).maxCoeff();
  }

  /// Sorts the states by how far they are outside the boxes, and then by their margins.
  void rank_states() {
    const point_judge run{*net_, covered_, options_->verifying.time};
    leads_.resize(queries_.empty() ? 0 : result_.states);
    for (std::size_t part = 0; part < queries_.size() && (part == 0 || !options_->verifying.time.spent()); ++part) {
      const query& asked = queries_[part];
      Eigen::MatrixXd moved = *states_;
      for (auto point : moved.colwise()) point = point.cwiseMax(asked.outer.lower).cwiseMin(asked.outer.upper);
      for (Eigen::Index i = 0; const double margin : run.margins(asked, moved)) {
        const lead next{i, part, holds_state(asked, states_->col(i)) ? 0 : distance(moved.col(i), i) + 1e-300, margin};
        lead& own = leads_[static_cast<std::size_t>(i++)];
        if (part == 0 || next.rank() < own.rank()) own = next;
      }
    }
    sort_stably(leads_, std::less{}, &lead::rank);
  }

  /// The worst come first.
  void take_violating_states() {
    std::size_t replays = 4 * options_->count + 64;
    for (const lead& next : leads_) {
      if (next.outside > 0) break;
      ++result_.states_inside;
      if (next.margin > 0) continue;
      ++result_.states_violating;
      if (result_.counterexamples.size() >= options_->count || replays == 0) continue;
      --replays;
      if (auto found = replayer{*net_, queries_[next.part]}(states_->col(next.state)).confirmed;
          found && is_new(*found))
        result_.counterexamples.push_back(
            {std::move(found->input), std::move(found->output), static_cast<std::size_t>(next.state), 0});
    }
  }

  [[nodiscard]] bool is_new(const witness& point) const {
    return std::ranges::none_of(result_.counterexamples,
                                [&](const near_counterexample& known) { return known.input == point.input; });
  }

  [[nodiscard]] Eigen::Index nearest_state(const Eigen::Ref<const vec<dynamic>>& x) const {
    std::pair<double, Eigen::Index> best{infinity, 0};
    for (Eigen::Index i = 0; i < states_->cols(); ++i) best = std::min(best, {distance(x, i), i});
    return best.second;
  }

  /// A state keeps only the counterexample that is nearest to it, so that those which are given differ.
  void add(const witness& point) {
    const Eigen::Index state = nearest_state(point.input);
    near_counterexample found{point.input, point.output, static_cast<std::size_t>(state), distance(point.input, state)};
    const auto known = std::ranges::find(result_.counterexamples, found.state, &near_counterexample::state);
    if (known == result_.counterexamples.end()) {
      if (is_new(point)) result_.counterexamples.push_back(std::move(found));
    } else if (found.distance < known->distance) {
      *known = std::move(found);
    }
  }

  /// The states nearest to violating samples of the boxes, and those that come nearest to violating themselves.
  [[nodiscard]] std::vector<Eigen::Index> promising_states() const {
    std::vector<Eigen::Index> chosen;
    const auto choose = [&](Eigen::Index state, std::size_t most) {
      if (chosen.size() < most && std::ranges::count(chosen, state) == 0) chosen.push_back(state);
    };
    if (result_.verified.counterexample) choose(nearest_state(result_.verified.counterexample->input), 1);
    for (const auto& [far, state] : near_violating_samples()) choose(state, 1 + options_->count);
    for (const lead& next : leads_) {
      if (next.outside > 0 || next.margin > 0) choose(next.state, 3 * options_->count);
    }
    return chosen;
  }

  /// A distance and a state for each, the nearest first.
  [[nodiscard]] std::vector<std::pair<double, Eigen::Index>> near_violating_samples() const {
    constexpr std::size_t samples = 1024;
    constexpr std::size_t most_violating = 128;  // Each costs a pass over the states.
    const budget& time = options_->verifying.time;
    const point_judge run{*net_, covered_, time};
    random_stream random{options_->verifying.seed};
    std::vector<std::pair<double, Eigen::Index>> found;
    for (const query& asked : queries_) {
      if (time.spent() || found.size() >= most_violating) break;
      const Eigen::MatrixXd points =
          draw_points(asked.outer, std::min(samples / queries_.size() + 1, run.portion()), random);
      const vec<dynamic> margins = run.margins(asked, points);
      for (Eigen::Index i = 0; i < margins.size() && found.size() < most_violating && !time.spent(); ++i) {
        if (margins[i] > 0) continue;
        const Eigen::Index state = nearest_state(points.col(i));
        found.emplace_back(distance(points.col(i), state), state);
      }
    }
    std::ranges::sort(found);
    return found;
  }

  void search_around_states() {
    const std::vector<Eigen::Index> centres = promising_states();
    std::vector<std::optional<witness>> found(centres.size());
    workers_.for_each(centres.size(), [&](std::size_t i) { found[i] = nearest_to(centres[i]); });
    for (const std::optional<witness>& point : found) {
      if (point) add(*point);
    }
  }

  /// Bisects the distance. Where a few regions find nothing, it goes on as if nothing were there.
  [[nodiscard]] std::optional<witness> nearest_to(Eigen::Index state) const {
    constexpr int steps = 10;
    constexpr double near_enough = 0.95;
    std::optional<witness> best = result_.verified.counterexample;
    double far = 0;
    for (const query& asked : queries_)
      far = std::max({far, distance(asked.outer.lower, state), distance(asked.outer.upper, state)});
    if (best) far = distance(best->input, state);
    double near = 0;
    for (int step = 0; step < steps && near < near_enough * far && !options_->verifying.time.spent(); ++step) {
      const double radius = near > 0 ? std::sqrt(near * far) : far / 4;
      std::optional<witness> found = within_reach(state, radius);
      if (!found) {
        near = radius;
        continue;
      }
      far = distance(found->input, state);
      best = std::move(found);
    }
    return best;
  }

  [[nodiscard]] std::optional<witness> within_reach(Eigen::Index state, double radius) const {
    constexpr std::size_t regions = 4;
    box<> near = box<>::between(states_->col(state) - radius * units_, states_->col(state) + radius * units_);
    for (const std::size_t k : net_->whole_inputs) near.set(k, {std::ceil(near[k].lower), std::floor(near[k].upper)});
    std::vector<query> parts;
    for (query asked : queries_) {
      for (std::size_t k = 0; k < near.size(); ++k) {
        if (is_point(asked.outer[k]) && !intersection(asked.outer[k], near[k]).empty()) continue;
        asked.outer.set(k, intersection(asked.outer[k], near[k]));
        asked.inner.set(k, intersection(asked.inner[k], near[k]));
      }
      if (!asked.outer.empty() && !asked.inner.empty()) parts.push_back(std::move(asked));
    }
    return decide_queries(*net_, std::move(parts), options_->verifying, workers_, regions).counterexample;
  }

  const network* net_;
  const property* required_;
  const Eigen::Ref<const Eigen::MatrixXd>* states_;
  const near_options* options_;
  executor_ref workers_;
  arithmetic covered_;
  std::vector<query> queries_;
  vec<dynamic> units_;
  std::vector<lead> leads_;
  near_result result_;
};

}  // namespace detail

RLVERIF_ENGINE near_result verify_near(const network& net, const property& required,
                                       const Eigen::Ref<const Eigen::MatrixXd>& states, const near_options& options,
                                       executor_ref workers) {
  return detail::near_search{net, required, states, options, workers}.run();
}

RLVERIF_ENGINE near_result verify_near(const network& net, const property& required,
                                       const Eigen::Ref<const Eigen::MatrixXd>& states, const near_options& options) {
  thread_pool workers;
  return verify_near(net, required, states, options, workers);
}

}  // namespace rlverif
