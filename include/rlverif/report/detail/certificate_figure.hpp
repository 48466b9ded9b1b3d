#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/random.hpp>
#include <rlverif/pipeline/system_certificates.hpp>
#include <rlverif/report/detail/html.hpp>
#include <rlverif/report/detail/plot.hpp>
#include <string>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Draws a candidate's level set, and runs of the loop that the certificate is about, without noise.
class certificate_figure {
 public:
  certificate_figure(const system_certificate& result, const described_system& system)
      : result_{&result},
        system_{&system},
        stated_{&system.certificate.value()},
        level_{stated_->is_barrier ? 0 : result.found.level.value_or(-infinity)} {
    const box<>& around = result.goal ? *result.goal : result.start;
    centre_ = around.lower / 2 + around.upper / 2;
  }

  /// The first two variables or, if there is only one, the candidate over it.
  [[nodiscard]] html_figure draw(std::uint64_t seed) const {
    if (stated_->state_size == 1) return over_line();
    plot drawing{"The level set", axis(0), axis(1), {full_width, 460}};
    draw_level_set(drawing);
    const auto draw_box = [&](const box<>& sides, const plot_style& style) {
      const interval x = sides[0];
      const interval y = sides[1];
      drawing.line(std::array{x.lower, x.upper, x.upper, x.lower, x.lower},
                   std::array{y.lower, y.lower, y.upper, y.upper, y.lower}, style);
    };
    random_stream random{seed};
    for (int run = 0; run < runs; ++run) draw_run(drawing, drawn_start(random));
    draw_box(result_->start, {.label = "start", .colour = colours::orange, .width = 2});
    if (result_->goal) draw_box(*result_->goal, {.label = "goal", .colour = colours::green, .width = 2});
    for (const reach::failing_state& each : result_->found.counterexamples) {
      drawing.points(std::array{each.state[0]}, std::array{each.state[1]},
                     {.label = "a condition fails", .colour = colours::vermilion});
    }
    std::string caption = "The set is drawn from a grid of samples, and the runs are simulated without noise.";
    if (centre_.size() > 2) {
      caption += result_->goal ? " The other variables are at the goal's centre"
                               : " The other variables are at the start's centre";
      caption += ", so runs and points, which leave that plane, may seem to lie outside.";
    }
    return {drawing.draw(), caption};
  }

 private:
  static constexpr int cells = 160;  // To a side.
  static constexpr int runs = 14;

  [[nodiscard]] plot_axis axis(std::size_t i) const {
    return {system_->variables[i].name, result_->domain[i].lower, result_->domain[i].upper};
  }
  [[nodiscard]] double place(std::size_t i, double share) const {
    return std::lerp(result_->domain[i].lower, result_->domain[i].upper, share);
  }
  [[nodiscard]] bool inside(const vec<dynamic>& x) const {
    return stated_->is_barrier ? stated_->candidate(x) <= 0 : stated_->candidate(x) < level_;
  }

  void draw_level_set(plot& drawing) const {
    const plot_style style{.label = stated_->is_barrier ? "B is at most 0" : "V is below the level",
                           .colour = colours::blue,
                           .opacity = 0.3};
    constexpr double width = 1.0 / cells;
    vec<dynamic> x = centre_;
    for (int row = 0; row < cells; ++row) {
      x[1] = place(1, (row + 0.5) * width);
      for (int column = 0, first = 0; column <= cells; ++column) {
        x[0] = place(0, (column + 0.5) * width);
        if (column < cells && inside(x)) continue;
        drawing.rectangle(place(0, first * width), place(0, column * width), place(1, row * width),
                          place(1, (row + 1) * width), style);
        first = column + 1;
      }
    }
  }

  /// In the set if a few tries find it, and otherwise anywhere in the plane.
  [[nodiscard]] vec<dynamic> drawn_start(random_stream& random) const {
    constexpr int tries = 200;
    vec<dynamic> x = centre_;
    for (int attempt = 0; attempt == 0 || (attempt < tries && !inside(x)); ++attempt) {
      x[0] = place(0, random.uniform());
      x[1] = place(1, random.uniform());
    }
    return x;
  }

  /// The next state or the derivative, with each noise in the middle of its range.
  template <class Loop>
  [[nodiscard]] static vec<dynamic> response(const Loop& loop, const vec<dynamic>& x) {
    vec<dynamic> seen = loop.plant.observation(x);
    for (const auto& [at, law] : loop.sensor_noise.terms)
      seen[static_cast<Eigen::Index>(at)] += law.search_range().middle();
    vec<dynamic> pushed = vec<dynamic>::Zero(std::ssize(loop.plant.disturbance_names));
    for (const auto& [at, law] : loop.process_noise.terms)
      pushed[static_cast<Eigen::Index>(at)] = law.search_range().middle();
    return outputs_from<double>(*loop.plant.program, x, outputs_from<double>(*loop.controller.program, seen), pushed);
  }

  void draw_run(plot& drawing, vec<dynamic> x) const {
    constexpr std::size_t most_steps = 400;
    constexpr double stride = 0.005;  // Of the domain, for a flow. Its path does not depend on its speed.
    const vec<dynamic> sizes = (result_->domain.upper - result_->domain.lower).cwiseMax(1e-300);
    const auto moved = [&](const vec<dynamic>& from) {
      return std::visit([&](const auto& loop) { return response(loop, from); }, system_->loop);
    };
    const auto heading = [&](const vec<dynamic>& from) -> vec<dynamic> {
      const vec<dynamic> velocity = moved(from);
      return velocity / velocity.cwiseQuotient(sizes).norm();
    };
    std::vector<double> across;
    std::vector<double> up;
    while (across.size() < most_steps && x.allFinite()) {
      across.push_back(x[0]);
      up.push_back(x[1]);
      if (!result_->domain.contains(x)) break;
      if (system_->flows()) {
        runge_kutta(x, heading, stride);
      } else {
        x = moved(x);
      }
    }
    drawing.line(across, up, {.label = "simulated (sampled)", .colour = colours::black, .width = 0.7, .opacity = 0.6});
  }

  [[nodiscard]] html_figure over_line() const {
    const std::string name = stated_->is_barrier ? "B" : "V";
    plot drawing{"The candidate", axis(0), {.name = name}, {full_width, 320}};
    std::vector<double> across(cells + 1);
    std::vector<double> up(cells + 1);
    vec<dynamic> x = centre_;
    for (std::size_t k = 0; k < across.size(); ++k) {
      across[k] = x[0] = place(0, static_cast<double>(k) / cells);
      up[k] = stated_->candidate(x);
    }
    drawing.line(across, up, {.label = name, .colour = colours::blue});
    if (std::isfinite(level_)) drawing.horizontal_line(level_, {.label = "the level", .colour = colours::black});
    for (const double end : {result_->start[0].lower, result_->start[0].upper})
      drawing.vertical_line(end, {.label = "start", .colour = colours::orange});
    return {drawing.draw(), "The candidate over the domain."};
  }

  const system_certificate* result_;
  const described_system* system_;
  const described_certificate* stated_;
  double level_;
  vec<dynamic> centre_;
};

}  // namespace rlverif::detail
