#pragma once

#include <cstddef>
#include <rlverif/bounds/detail/dual_ascent.hpp>
#include <rlverif/optim/detail/any_lp_solver.hpp>
#include <rlverif/optim/linear_program.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// The linear program of one clause on one region: every line of every neuron at once, which for ReLU is the triangle
/// relaxation, and a last column for the margin by which the targets are met. With no neuron left it is exact.
class relaxed_program {
 public:
  /// Whether the clause is proved impossible. If not, `point` comes nearest to meeting it.
  [[nodiscard]] bool refutes(any_lp_solver& solver, const reducer& bounds, std::span<const weighted_target> clause,
                             std::span<const interval> inputs, const budget& time) {
    build(bounds, clause, inputs);
    const lp_solution& solution = solver.solve(program_, 1e-7, time);
    program_.ranges.back().upper = 0;
    if (proves_infeasible(program_, solution.multipliers)) return true;
    point_ = solution.point;

    return false;
  }

  /// A value for each variable, then the margin: negative if the relaxation meets the clause with room to spare.
  [[nodiscard]] std::span<const double> point() const noexcept { return point_; }

 private:
  void build(const reducer& bounds, std::span<const weighted_target> clause, std::span<const interval> inputs) {
    const reduced_net& net = bounds.net();
    program_.ranges.assign(inputs.begin(), inputs.end());
    for (const envelope& known : bounds.variables().subspan(net.inputs)) program_.ranges.push_back(known.range);
    program_.ranges.emplace_back(-1, 1);
    program_.cost.assign(program_.columns(), 0.0);
    program_.cost.back() = 1;
    program_.factors.clear();
    program_.limits.clear();

    const auto add = [&](const stage& of, std::size_t lane, double factor, double limit) {
      const std::span row = program_.add_row(limit);
      net.each_term(of, lane, [&](std::size_t variable, double weight) { row[variable] = factor * weight; });
      return row;
    };
    for (const stage& next : net.hidden_stages()) {
      for (std::size_t i = 0; i < next.size; ++i) {
        const std::size_t variable = next.first_neuron + i;
        const auto add_lines = [&](const std::array<linear_bound, 2>& lines, double sign) {
          for (std::size_t which = 0; which < (lines[0] == lines[1] ? 1U : 2U); ++which) {
            if (lines[which].slope == 0) continue;  // The variable's range says as much.
            add(next, i, sign * lines[which].slope, -sign * lines[which].offset)[variable] = -sign;
          }
        };
        add_lines(bounds.variables()[variable].lines.below, 1);
        add_lines(bounds.variables()[variable].lines.above, -1);
      }
    }
    for (const weighted_target& part : clause) {
      const double limit = bounds.target_slack(part.target) - net.targets()[part.target].bias;
      add(net.target_stage(), part.target, 1, limit).back() = -1 / part.scale;
    }
  }

  linear_program program_;
  std::vector<double> point_;
};

}  // namespace rlverif::detail
