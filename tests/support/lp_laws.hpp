#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <rlverif/core/random.hpp>
#include <rlverif/optim/linear_program.hpp>

#include "catch.hpp"

namespace rlverif::test {

/// The least cost over the vertices of a program in two variables; infinite if there are none.
inline double best_vertex(linear_program program) {
  for (std::size_t j = 0; j < 2; ++j) {
    program.add_row(program.ranges[j].upper)[j] = 1;
    program.add_row(-program.ranges[j].lower)[j] = -1;
  }
  double best = detail::infinity;
  for (std::size_t first = 0; first < program.rows(); ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      const auto a = program.row(first);
      const auto b = program.row(second);
      const double determinant = a[0] * b[1] - a[1] * b[0];
      if (determinant == 0) continue;
      const double x = (program.limits[first] * b[1] - a[1] * program.limits[second]) / determinant;
      const double y = (a[0] * program.limits[second] - program.limits[first] * b[0]) / determinant;
      bool feasible = true;
      for (std::size_t i = 0; i < program.rows(); ++i)
        feasible = feasible && program.row(i)[0] * x + program.row(i)[1] * y <= program.limits[i] + 1e-9;
      if (feasible) best = std::min(best, program.cost[0] * x + program.cost[1] * y);
    }
  }
  return best;
}

template <lp_solver Solver>
void check_lp_laws(Solver solver) {
  std::size_t infeasible = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    random_stream random{seed};
    linear_program program{{{-1, 2}, {-3, 0.5}}, {random.uniform(-1, 1), random.uniform(-1, 1)}, {}, {}};
    for (std::size_t rows = 1 + random.below(6); rows-- > 0;) {
      for (double& factor : program.add_row(random.uniform(-0.5, 1))) factor = random.uniform(-1, 1);
    }
    const double best = best_vertex(program);
    const lp_solution& solution = solver.solve(program, detail::infinity, budget{});
    REQUIRE(detail::proves_infeasible(program, solution.multipliers) == (best == detail::infinity));
    if (best == detail::infinity) {
      ++infeasible;
    } else {
      REQUIRE_THAT(std::inner_product(program.cost.begin(), program.cost.end(), solution.point.begin(), 0.0),
                   near(best, 1e-6));
    }
  }
  CHECK(infeasible > 10);
}

}  // namespace rlverif::test
