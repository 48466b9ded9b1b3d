// Three cars follow a schedule, each with its own network. Each is checked alone, and then their distances together.
#include <array>
#include <iostream>
#include <rlverif/reach/team_loop.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/report/reach.hpp>
#include <rlverif/verify/team.hpp>
#include <rlverif/verify/verify.hpp>

namespace rlverif::plants {
namespace {

/// How far a car is ahead of its schedule, and how fast that changes.
struct scheduled_car {
  static constexpr int state_dim = 2;

  template <class S>
  [[nodiscard]] vec<2, S> step(const vec<2, S>& x, const vec<dynamic, S>& acceleration) const {
    return {x[0] + 0.2 * x[1], x[1] + 0.2 * acceleration[0]};
  }
};

network driver(double gain) {
  return network{2}.then({Eigen::MatrixXd{{-gain, -1.5}}, Eigen::VectorXd::Zero(1), tanh_activation{}});
}

}  // namespace
}  // namespace rlverif::plants

int main() try {
  using namespace rlverif;
  const std::array drivers{plants::driver(1), plants::driver(0.8), plants::driver(0.4)};

  const property brakes = within({{1, 3}, {-0.4, 2}}).never(output(0) >= 0);
  const auto team = verify_team(
      drivers.size(), [&](std::size_t car, auto& workers) { return verify(drivers.at(car), brakes, {}, workers); });
  std::cout << "Does every car brake when it is ahead? The worst is car " << team.worst << ".\n"
            << to_text(team.agents[team.worst], {{"lead", "speed"}, {"acceleration"}});

  const auto together = reach::team_loop<3>(plants::scheduled_car{}, [&](std::size_t car, const auto& joint) {
    return outputs_of(drivers.at(car), joint.segment(2 * static_cast<Eigen::Index>(car), 2));
  });
  // The schedule keeps them 3 apart, and nearer than 1 is too near.
  const auto too_near = [](const auto& x) { return min(3 + x[0] - x[2], 3 + x[2] - x[4]) - 1; };
  const interval lead{-0.8, 0.8};
  const interval speed{-0.3, 0.3};
  std::cout << "Do they keep apart?\n"
            << to_text(
                   reach::verify(together, {lead, speed, lead, speed, lead, speed}, reach::avoid(too_near, {0, 30})));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
