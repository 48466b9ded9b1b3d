// An online monitor of fixed size builds without exceptions or run-time type information.
#include <array>
#include <rlverif/monitor/online.hpp>
#include <rlverif/monitor/stl.hpp>
#include <string_view>

int main() {
  namespace stl = rlverif::stl;
  constexpr auto recovers = stl::always(stl::eventually({0, 2}, stl::signal("gap") >= 8));
  constexpr std::array<std::string_view, 1> names{"gap"};
  stl::online_monitor<decltype(recovers), stl::online_capacity(recovers, 0.1)> watch{recovers, names, 0.1};
  for (int i = 0; i < 100; ++i) watch.add(std::array{7.0});
  return watch.result().verdict == false ? 0 : 1;
}
