#include <rlverif/optim/dual_simplex.hpp>

#include "../support/lp_laws.hpp"

TEST_CASE("the dual simplex method finds the best vertex, or a ray", "[optim]") { check_lp_laws(dual_simplex{}); }

TEST_CASE("multipliers that work only through rounding prove nothing", "[optim]") {
  // x = 1 meets all three rows, but in doubles the sum of their factors loses the -1.
  linear_program program{{{0, 2}}, {0}, {}, {}};
  program.add_row(0x1p60)[0] = 0x1p60;
  program.add_row(-1)[0] = -1;
  program.add_row(-0x1p60)[0] = -0x1p60;
  CHECK_FALSE(detail::proves_infeasible(program, std::vector{1.0, 1.0, 1.0}));
  CHECK_FALSE(detail::proves_infeasible(program, std::vector{std::nan(""), -1.0, detail::infinity}));
}
