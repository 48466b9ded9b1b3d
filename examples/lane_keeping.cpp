// How likely is a network to steer a car off its lane in gusts of wind, under the worst bias of its position sensor?
#include "plants/lane_keeping.hpp"

#include <iostream>
#include <rlverif/report/ssmt.hpp>

int main() try {
  using namespace rlverif;
  using car = plants::lane_keeping<interval_bounds>;
  for (const double bias : {0.0, 0.3}) {
    const ssmt::result off = ssmt::reach_probability(car{.max_bias = bias}, car::off_lane, 6, {.width = 0.02});
    std::cout << "With a bias of up to " << bias << ". " << to_text(off);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
