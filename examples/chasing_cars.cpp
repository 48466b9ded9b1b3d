// Searches for a way to drive the first of five cars so that the last never keeps its distance for long.
// Usage: example_chasing_cars [PREFIX], which also writes PREFIX.html, PREFIX.input.csv and PREFIX.trace.csv
#include "plants/chasing_cars.hpp"

#include <fstream>
#include <iostream>
#include <rlverif/falsify/falsify.hpp>
#include <rlverif/io/witness_file.hpp>
#include <rlverif/report/falsify.hpp>
#include <rlverif/report/falsify_html.hpp>
#include <rlverif/sim/ode_plant.hpp>

int main(int count, char** words) try {
  using namespace rlverif;
  // The requirement looks 115 s ahead, so the last sample is held beyond the 100 s of input.
  const ode_simulator<plants::chasing_cars> cars{.options = {.step = 0.001, .sample_period = 0.1, .hold_until = 115}};
  const auto apart = stl::always({0, 20}, stl::signal("gap5") >= 8);
  const auto requirement = stl::always({0, 65}, stl::eventually({0, 30}, apart));

  const falsify_result result = falsify(cars, plants::chasing_cars::inputs(), requirement, {.simulations = 1000});
  std::cout << to_text(result);
  // A mode switches only between steps, so a witness may owe its success to their length.
  std::cout << "With a fifth of the step, the robustness is "
            << stl::robustness(requirement, cars.refined()(result.input)) << ".\n";
  if (count < 2) return 0;
  save_witness(result, words[1]);
  std::ofstream{std::string{words[1]} + ".html"} << to_html(result, {"example_chasing_cars", result.input.seed});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
