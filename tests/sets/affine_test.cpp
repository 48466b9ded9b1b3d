#include <array>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <rlverif/core/random.hpp>
#include <rlverif/sets/detail/affine.hpp>
#include <set>
#include <vector>

#include "../support/catch.hpp"

namespace {

using rlverif::detail::affine;
using rlverif::detail::lost_bounds;
using rlverif::detail::symbol_space;
using fifty_digits = boost::multiprecision::cpp_bin_float_50;

/// All values of a random program on the given ones.
template <class S>
std::vector<S> random_program(std::vector<S> values, rlverif::random_stream random) {
  using std::max, std::min;
  for (int step = 0; step < 10; ++step) {
    const S a = values[random.below(values.size())];
    const S b = values[random.below(values.size())];
    const S c = random.uniform(-2, 2);
    switch (random.below(14)) {
      case 0: values.push_back(a + b * c); break;
      case 1: values.push_back(a - b); break;
      case 2: values.push_back(a * b); break;
      case 3: values.push_back(a / (2 + sin(b))); break;
      case 4: values.push_back(sin(a + c)); break;
      case 5: values.push_back(cos(a * c)); break;
      case 6: values.push_back(exp(tanh(a))); break;
      case 7: values.push_back(log(1 + abs(a))); break;
      case 8: values.push_back(sqrt(a * a)); break;
      case 9: values.push_back(max(a, b)); break;
      case 10: values.push_back(min(a, c)); break;
      case 11: values.push_back(pow(tanh(a), 3)); break;
      case 12: values.push_back(pow(-1 - a * a, -2)); break;
      default: values.push_back(a / c); break;
    }
  }
  return values;
}

TEST_CASE("affine forms hold the values of random programs to fifty digits", "[sets]") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    rlverif::random_stream random{seed};
    symbol_space space;
    space.names_errors = seed % 2 == 0;
    std::vector<affine> inputs(2);
    for (affine& input : inputs) {
      const double start = random.uniform(-2, 2);
      input = affine::variable({start, start + std::exp2(-random.uniform(-2, seed % 3 == 0 ? 48 : 4))}, space);
    }
    const std::vector<affine> forms = random_program(inputs, rlverif::random_stream{~seed});
    for (const double place : {0.0, 1.0, random.uniform()}) {
      const std::vector<fifty_digits> at{std::lerp(inputs[0].range().lower, inputs[0].range().upper, place),
                                         seed % 4 < 2 ? inputs[1].range().lower : inputs[1].range().upper};
      for (std::size_t k = 0; fifty_digits value : random_program(at, rlverif::random_stream{~seed})) {
        const affine& form = forms[k++];
        REQUIRE((form.range().lower <= value + 1e-45 && value - 1e-45 <= form.range().upper));
        // What the inputs' own symbols leave must fit the rest of the form.
        fifty_digits rest = 1e-45;
        for (std::size_t j = 2; j < form.factors().size(); ++j) rest += std::abs(form.factor(j));
        for (std::size_t j = 0; j < 2; ++j)
          value -= form.factor(j) * (at[j] - inputs[j].offset().lower) / inputs[j].factor(j);
        REQUIRE((form.offset().lower - rest <= value && value <= form.offset().upper + rest));
      }
    }
  }
}

TEST_CASE("what two forms share cancels, and an error shrinks with the square of the width", "[sets]") {
  symbol_space space;
  const affine x = affine::variable({0.999, 1.001}, space);
  CHECK((3 * x - x - x - x).range().magnitude() < 1e-14);
  CHECK((square(sin(x)) + square(cos(x)) - 1).range().magnitude() < 4e-6);
  CHECK((exp(log(x)) / x - 1).range().magnitude() < 4e-6);
}

TEST_CASE("a form that may be undefined is lost, and no later step hides that", "[sets]") {
  symbol_space space;
  const affine x = affine::variable({-1, 1}, space);
  CHECK_THROWS_AS(0 * (1 / x), lost_bounds);
  CHECK_THROWS_AS(tanh(sqrt(x)), lost_bounds);
  CHECK_THROWS_AS(log(abs(x)), lost_bounds);
  CHECK_THROWS_AS(pow(x, -2), lost_bounds);
  CHECK_THROWS_AS(min(exp(1000 * x), 1), lost_bounds);
  CHECK_THROWS_AS(x * 1e300 * 1e300, lost_bounds);
  CHECK_THROWS_AS(x + std::nan(""), lost_bounds);
  CHECK_THROWS_AS(x < 0, lost_bounds);  // Nobody would take the other branch.
}

TEST_CASE("every branch that a set can take is followed, on its own part of the set", "[sets]") {
  symbol_space space;
  const affine x = affine::variable({0, 4}, space);
  std::multiset<int> taken;
  space.for_each_path([&] {
    int whole = 0;
    while (x > whole + 1.25) ++whole;
    taken.insert(whole);
    CHECK(x.range_on_path().contains(whole + 0.5));
    CHECK(x.range_on_path().width() < 1.26);
  });
  CHECK(taken == std::multiset{0, 1, 2, 3});
}

}  // namespace
