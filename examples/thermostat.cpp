// How likely is a room to get too cold, if its sensor sometimes fails and the weather is as bad as it can be?
#include "plants/thermostat.hpp"

#include <iostream>
#include <rlverif/report/ssmt.hpp>

int main() try {
  using namespace rlverif;
  const plants::thermostat room{.failure = 0.02};
  for (const std::size_t steps : {2U, 3U, 6U}) {
    const ssmt::result cold = ssmt::reach_probability(room, plants::thermostat::too_cold, steps, {.width = 1e-6});
    std::cout << "Below 17 degrees within " << steps << " steps. " << to_text(cold);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
