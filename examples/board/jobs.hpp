#pragma once

#include <array>
#include <cstddef>
#include <rlverif/bounds/crown.hpp>
#include <rlverif/bounds/interval_bounds.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/markov/value_iteration.hpp>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/regions/region_table.hpp>
#include <rlverif/risk/risk_table.hpp>
#include <rlverif/shield/guards.hpp>
#include <string_view>

#include "console.hpp"

// Each kernel that needs no heap, on seeded readings that stand in for sensors.
namespace board {

template <int Dim>
rlverif::vec<Dim> reading(rlverif::random_stream& random, double reach) {
  rlverif::vec<Dim> seen;
  for (double& value : seen) value = random.uniform(-reach, reach);
  return seen;
}

/// Passes the policy's action if no sensor error of 0.005 could change it, and otherwise takes action 0.
template <class Net>
void run_shield(const Net& policy) {
  const auto noise = rlverif::ball(rlverif::vec<Net::input_dim>::Zero().eval(), 0.005);
  rlverif::shield guarded{policy, noise, [](const auto&) { return 0; }, rlverif::robust_guard{}};
  rlverif::random_stream random{0};
  for (int step = 0; step < 200; ++step) {
    const rlverif::shield_decision chosen = guarded(reading<Net::input_dim>(random, 0.2));
    print("shield", {1.0 * chosen.action, chosen.overridden() ? 1.0 : 0.0});
  }
}

template <class Net>
void run_bounds(const Net& policy) {
  rlverif::random_stream random{1};
  for (int i = 0; i < 20; ++i) {
    const auto seen = reading<Net::input_dim>(random, 0.2);
    const rlverif::interval loose = rlverif::interval_bounds{}(policy, rlverif::ball(seen, 0.02))[0];
    const rlverif::interval tight = rlverif::crown{}(policy, rlverif::ball(seen, 0.02))[0];
    print("bounds", {loose.lower, tight.lower, policy(seen)[0], tight.upper, loose.upper});
  }
}

template <int Dim>
void run_risk(const rlverif::risk_table& table) {
  rlverif::random_stream random{2};
  for (std::size_t step = 0; step < 20; ++step) {
    const auto seen = reading<Dim>(random, 1);
    print("risk", {table.risk(seen, step), table.far_from_data(seen, step) ? 1.0 : 0.0});
  }
}

template <int Dim>
void run_regions(const rlverif::region_table& table) {
  rlverif::random_stream random{3};
  for (int i = 0; i < 50; ++i) {
    const auto seen = reading<Dim>(random, 1);
    print("regions", {table.contains(seen) ? 1.0 : 0.0, table.may_meet(rlverif::ball(seen, 0.2)) ? 1.0 : 0.0});
  }
}

/// A gap that stays at 7 misses 8 by 1.
inline void run_monitor() {
  namespace stl = rlverif::stl;
  constexpr auto recovers = stl::always(stl::eventually({0, 2}, stl::signal("gap") >= 8));
  constexpr std::array<std::string_view, 1> names{"gap"};
  stl::online_monitor<decltype(recovers), stl::online_capacity(recovers, 0.1)> watch{recovers, names, 0.1};
  for (int i = 0; i < 100; ++i) watch.add(std::array{7.0});
  print("monitor", {watch.result().upper, watch.result().violated() ? 1.0 : 0.0});
}

/// A gambler with one coin of the three that he wants, and even odds, wins with probability 1/3.
inline void run_chain() {
  constexpr rlverif::fixed_chain<4> gambler{{{{1, 0, 0, 0}, {0.5, 0, 0.5, 0}, {0, 0.5, 0, 0.5}, {0, 0, 0, 1}}}};
  const rlverif::bracket wins = rlverif::value_iteration{}.check(gambler, {false, false, false, true}).from_state[1];
  print("chain", {wins.lower, wins.upper});
}

}  // namespace board
