#include <rlverif/nn/detail/chain_form.hpp>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

TEST_CASE("a graph as a chain has exactly the same outputs", "[nn]") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    random_stream random{seed};
    const auto some_values = [&](const network& net) {
      network::value_list chosen(1 + random.below(4));
      for (std::size_t& value : chosen) value = random.below(net.value_count());
      return chosen;
    };
    network net{3};
    for (std::size_t left = random.below(5); left-- > 0;) {
      const network::value_list sources = some_values(net);
      const activation function = random.below(3) == 0 ? activation{identity{}} : activation{relu{}};
      net.set_outputs(net.add(sources, random_layer(random, sources.size(), 1 + random.below(4), function)));
    }
    if (seed % 2 == 0) net.set_outputs(some_values(net));
    network chain{3};
    for (const layer& next : detail::chain_form{net, 10'000}.layers) chain.then(next);
    const vec<dynamic> x = random_point(random, random_box(random, 3, 1));
    REQUIRE(run_in<rational>(chain, x) == run_in<rational>(net, x));
  }
}
