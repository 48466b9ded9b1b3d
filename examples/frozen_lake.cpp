// A mission on the slippery 4x4 FrozenLake: fetch a key, then reach the goal, and never fall into a hole.
#include <array>
#include <iostream>
#include <rlverif/markov/strategy.hpp>
#include <rlverif/report/check.hpp>
#include <string_view>

namespace {

rlverif::markov_model frozen_lake() {
  constexpr std::string_view map = "S..K.H.H...HH..G";
  rlverif::markov_model lake;
  for (rlverif::state_id cell = 0; cell < map.size(); ++cell) {
    // Left, down, right and up. A move goes ahead or to either side, each a third of the time.
    std::array moves{cell % 4 > 0 ? cell - 1 : cell, cell < 12 ? cell + 4 : cell, cell % 4 < 3 ? cell + 1 : cell,
                     cell > 3 ? cell - 4 : cell};
    if (map[cell] == 'H' || map[cell] == 'G') moves.fill(cell);
    for (std::size_t way = 0; way < 4; ++way) {
      lake.add_choice(std::array<rlverif::weighted_state, 3>{
          {{moves[(way + 3) % 4], 1.0 / 3}, {moves[way], 1.0 / 3}, {moves[(way + 1) % 4], 1.0 / 3}}});
    }
    lake.end_state();
    lake.labels["hole"].push_back(map[cell] == 'H');
    lake.labels["key"].push_back(map[cell] == 'K');
    lake.labels["goal"].push_back(map[cell] == 'G');
  }
  return lake;
}

}  // namespace

int main() try {
  using namespace rlverif::pctl;  // NOLINT(google-*-namespace*)
  const rlverif::markov_model lake = frozen_lake();
  const formula mission = U(!label("hole"), label("key") && U(!label("hole"), label("goal")));
  std::cout << "The best possible: " << to_text(check(lake, Pmax(mission)));
  const rlverif::mdp_strategy best = optimal_strategy(lake, Pmax(mission));
  std::cout << "A strategy of " << best.rules.size() << " rules: " << to_text(best.attains);

  // A controller with one bit of memory: keep to the top row until the key is found, then head for the goal.
  const rlverif::mdp_strategy to_goal = optimal_strategy(lake, Pmax(F(label("goal"))));
  const auto controller = [&](rlverif::state_id cell, rlverif::state_id has_key) {
    return has_key == 1 || cell == 3 ? rlverif::controller_step{to_goal.choices[cell], 1}
                                     : rlverif::controller_step{3, 0};
  };
  std::cout << "The controller: " << to_text(check(induce_chain(lake, controller).model, P(mission)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
