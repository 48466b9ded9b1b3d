// Proves that a network lifts a pendulum upright, first for two seconds and then for all time.
// Usage: example_closed_loop [PAGE.html]
#include <fstream>
#include <iostream>
#include <rlverif/reach/lyapunov.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/report/reach_html.hpp>

namespace rlverif::plants {
namespace {

/// The angle from upright, and its rate.
struct upright_pendulum {
  static constexpr int state_dim = 2;

  template <class S>
  [[nodiscard]] vec<2, S> flow(const vec<2, S>& x, const vec<dynamic, S>& torque) const {
    return {x[1], 4 * sin(x[0]) - 0.2 * x[1] + torque[0]};
  }
};

}  // namespace
}  // namespace rlverif::plants

int main(int count, char** words) try {
  using namespace rlverif;
  const network policy = network{2}
                             .then({Eigen::MatrixXd{{3, 1}, {0, 1}}, Eigen::VectorXd::Zero(2), tanh_activation{}})
                             .then({Eigen::MatrixXd{{-4, -1}}, Eigen::VectorXd::Zero(1)});
  const auto controller = [&](const auto& seen) { return outputs_of(policy, seen); };

  const reach::loop sampled{.plant = plants::upright_pendulum{},
                            .controller = controller,
                            .period = 0.05,
                            .sensor_noise = {{-0.005, 0.005}, 0}};
  const box<> initial{{0.4, 0.6}, {-0.1, 0.1}};
  const auto required = reach::remain({{-0.7, 0.7}, {-1, 1}}, {0, 40}) && reach::arrive({{-0.1, 0.1}, {-0.2, 0.2}}, 40);
  const reach::result result = reach::verify(sampled, initial, required);
  std::cout << to_text(result);
  if (count > 1) {
    const reach_view view{required, reach::simulate(sampled, initial, 40), {"angle", "rate"}};
    if (!(std::ofstream{words[1]} << to_html(result, view, {}))) throw input_error{"the page cannot be written"};
  }

  const reach::loop continuous{plants::upright_pendulum{}, controller};
  const auto energy = [](const auto& x) { return 4 * square(x[0]) + 2 * x[0] * x[1] + square(x[1]); };
  std::cout << to_text(reach::lyapunov_level(continuous, energy, {{-2, 2}, {-4, 4}}, ball(vec<2>::Zero(), 1e-3)),
                       {"angle", "rate"});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
