#include <rlverif/env/cartpole.hpp>
#include <rlverif/env/environment.hpp>

#include "../support/catch.hpp"

static_assert(environment<cartpole> && !environment<int>);

TEMPLATE_TEST_CASE("CartPole falls where and when Gymnasium's does", "[env]", double, float) {
  const cartpole world;
  random_stream random{0};
  const std::array actions{1, 0, 0, 1, 1, 1, 0, 1, 1, 1};
  vec<4, TestType> state = vec<4>{0.1, -0.2, 0.03, 0.4}.cast<TestType>();
  std::size_t steps = 0;
  while (!world.terminated(state.template cast<double>())) state = world.step(state, actions.at(steps++ % 10), random);

  // From Gymnasium 1.4.0, with the same start and actions.
  const vec<4> expected{0.3516104934653993, 1.356243064013107, -0.22655603337212596, -1.8778838026848743};
  CHECK(steps == 24);
  CHECK((state.template cast<double>() - expected).norm() < 100 * std::numeric_limits<TestType>::epsilon());
}
