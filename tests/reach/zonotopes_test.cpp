#include <cmath>
#include <rlverif/bounds/detail/form_pass.hpp>
#include <rlverif/bounds/detail/parabola.hpp>
#include <rlverif/reach/detail/joining.hpp>
#include <rlverif/reach/detail/zonotope.hpp>
#include <vector>

#include "../support/catch.hpp"
#include "../support/networks.hpp"

namespace rlverif::test {
namespace {

using detail::affine;
using detail::symbol_space;

/// Rows of every scale, some with no factors, and some that repeat another.
std::vector<affine> random_zonotope(random_stream& random, symbol_space& space, std::size_t size, double scale) {
  std::vector<affine> rows;
  rows.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t kind = random.below(8);
    std::vector<double> factors(kind == 0 ? 0 : space.count);
    for (std::size_t j = 0; j < factors.size(); ++j)
      factors[j] = scale * random.uniform(-1, 1) * (j < space.paired ? 1 : std::exp2(-random.uniform(1, 9)));
    rows.push_back(kind == 1 && i > 0 ? 2 * rows[0] : affine{&space, factors, random.uniform(-1, 1)});
  }
  return rows;
}

/// Values of the symbols, often at their ends, in which the pairs are what they stand for.
std::vector<double> random_symbols(random_stream& random, const symbol_space& space) {
  std::vector<double> symbols(space.count);
  for (double& each : symbols) each = std::clamp(random.uniform(-2, 2), -1.0, 1.0);
  for (std::size_t j = 0, pair = space.paired; j < space.paired; ++j) {
    for (std::size_t i = 0; i < j; ++i) symbols[pair++] = symbols[i] * symbols[j];
    symbols[pair++] = 2 * symbols[j] * symbols[j] - 1;
  }
  return symbols;
}

/// What is left of a form once its first symbols are known.
interval given_symbols(const affine& form, std::span<const double> symbols) {
  interval total = form.offset();
  for (std::size_t j = 0; j < form.factors().size(); ++j)
    total += form.factor(j) * (j < symbols.size() ? interval{symbols[j]} : interval{-1, 1});
  return total;
}

/// The same for the zonotope's extent in a direction.
interval extent_along(std::span<const affine> rows, const vec<dynamic>& direction,
                      std::span<const double> symbols = {}) {
  long double centre = 0;
  long double radius = 0;
  std::vector<long double> factors(1024);
  for (Eigen::Index i = 0; const affine& row : rows) {
    const long double weight = direction[i++];
    centre += weight * row.offset().middle();
    radius += std::abs(weight) * row.offset().radius();
    for (std::size_t j = 0; j < row.factors().size(); ++j) factors[j] += weight * row.factor(j);
  }
  for (std::size_t j = 0; j < factors.size(); ++j)
    (j < symbols.size() ? centre : radius) += j < symbols.size() ? factors[j] * symbols[j] : std::abs(factors[j]);
  return {static_cast<double>(centre - radius), static_cast<double>(centre + radius)};
}

vec<dynamic> random_direction(random_stream& random, std::size_t size) {
  return vec<dynamic>::NullaryExpr(static_cast<Eigen::Index>(size), [&] { return random.uniform(-1, 1); });
}

bool covers(interval outer, interval inner) {
  return outer.lower <= inner.lower + 1e-15 && inner.upper <= outer.upper + 1e-15;
}

TEST_CASE("parabolas hold tanh and ReLU at every point of their range", "[reach]") {
  random_stream random{1};
  bool missed = false;
  for (int trial = 0; trial < 3000; ++trial) {
    const double m = random.uniform(-1, 1) * std::exp2(random.uniform(-6, 5));
    const double r = std::exp2(random.uniform(-16, 1.58));
    const auto computed = [](double z) { return detail::simd::tanh(detail::pack<double>(z)).get(0); };
    const double near_kink = r * random.uniform(-1, 1);
    const detail::parabola bent = detail::relu_parabola(near_kink, r);
    for (int k = -40; k <= 41; ++k) {
      const long double t = k <= 40 ? static_cast<long double>(r) * k / 40 : -near_kink;
      missed = missed ||
               std::abs(std::max(near_kink + t, 0.0L) - (bent.value + (bent.slope + bent.bow * t) * t)) > bent.error;
    }
    const auto [curve, line] = detail::wide_tanh_fits(m, r);
    for (const auto& f : {detail::tanh_parabola(m, r, computed(m - r), computed(m), computed(m + r)), curve, line}) {
      for (int k = -40; k <= 40; ++k) {
        const long double t = static_cast<long double>(r) * k / 40;
        const long double y = std::tanh(m + t);
        missed = missed || std::abs(y - (f.value + (f.slope + f.bow * t) * t)) > f.error || y < f.image.lower ||
                 y > f.image.upper;
      }
    }
  }
  CHECK_FALSE(missed);
}

TEST_CASE("a network's forms hold its executions at every value of their symbols", "[reach]") {
  random_stream random{2};
  bool missed = false;
  for (int trial = 0; trial < 400; ++trial) {
    const std::size_t inputs = 1 + random.below(trial % 10 == 0 ? 16 : 5);
    network net{inputs};
    for (std::size_t depth = 1 + random.below(4); depth > 0; --depth) {
      const activation usual = std::array<activation, 3>{tanh_activation{}, sigmoid{}, relu{}}.at(random.below(3));
      net.then(random_layer(random, net.output_size(), 1 + random.below(depth == 1 ? 4 : 30),
                            trial % 3 == 0 ? random_activation(random, true) : usual));
    }
    if (trial % 4 == 0) net = random_network(random, inputs, 3, true);
    if (!detail::has_plain_outputs(net)) continue;
    net.scalar = trial % 2 == 0 ? precision::float32 : precision::float64;
    symbol_space space;
    space.paired = random.below(5);
    space.count = symbol_space::with_pairs(space.paired) + random.below(20);
    const std::vector<affine> rows = random_zonotope(random, space, inputs, std::exp2(random.uniform(-22, 1)));
    const symbol_space before = space;
    const std::vector<affine> outputs = detail::plain_outputs(net, rows, space, trial % 2 == 0);
    for (int point = 0; point < 30; ++point) {
      const std::vector<double> symbols = random_symbols(random, before);
      vec<dynamic> x(inputs);
      std::ranges::transform(rows, x.begin(), [&](const affine& row) { return given_symbols(row, symbols).middle(); });
      const vec<dynamic> y = evaluate(net, x);
      for (Eigen::Index i = 0; const affine& output : outputs) {
        missed = missed || !given_symbols(output, symbols).contains(y[i]) || !output.range().contains(y[i]);
        ++i;
      }
    }
  }
  CHECK_FALSE(missed);
}

TEST_CASE("second-order terms that cancel between neurons leave a third-order error", "[reach]") {
  // tanh(1 + x) - tanh(1 - x) is odd, though each part bends by 0.32 x^2.
  Eigen::MatrixXd first{16, 1};
  Eigen::MatrixXd second{1, 16};
  for (Eigen::Index i = 0; i < 16; ++i) second(0, i) = (first(i, 0) = i % 2 == 0 ? 1 : -1) / 8;
  const network net = network{1}
                          .then(layer{first, Eigen::VectorXd::Ones(16), tanh_activation{}})
                          .then(layer{second, Eigen::VectorXd::Zero(1)});
  symbol_space space;
  const affine x = affine::variable({-0.01, 0.01}, space);
  const affine y = detail::plain_outputs(net, std::array{x}, space, false)[0];
  CHECK(given_symbols(y, std::array{0.5}).width() < 1e-6);
}

TEST_CASE("a zonotope with fewer generators holds the first, and hardly more", "[reach]") {
  random_stream random{3};
  bool missed = false;
  for (int trial = 0; trial < 200; ++trial) {
    symbol_space space;
    space.paired = random.below(3);
    const std::size_t pinned = symbol_space::with_pairs(space.paired);
    space.count = pinned + 30 + random.below(60);
    const std::vector<affine> rows = random_zonotope(random, space, 1 + random.below(7), 1);
    std::vector<double> symbols = random_symbols(random, space);
    symbols.resize(pinned);
    std::vector<affine> reduced = rows;
    reach::detail::reduce(reduced, space, pinned, 24);
    REQUIRE(space.count <= pinned + 24);
    for (int k = 0; k < 30; ++k) {
      const vec<dynamic> direction = random_direction(random, rows.size());
      const interval outer = extent_along(reduced, direction, symbols);
      const interval inner = extent_along(rows, direction, symbols);
      missed = missed || !covers(outer, inner) || (rows.size() == 1 && outer.width() > inner.width() * 1.000001 + 1e-9);
    }
  }
  CHECK_FALSE(missed);
}

TEST_CASE("a joined zonotope holds all its parts, and two halves give the whole again", "[reach]") {
  random_stream random{4};
  bool missed = false;
  for (int trial = 0; trial < 200; ++trial) {
    symbol_space space;
    space.paired = random.below(3);
    space.count = symbol_space::with_pairs(space.paired) + 1 + random.below(6);
    const std::size_t size = 1 + random.below(5);
    std::vector<std::vector<affine>> parts(2 + random.below(4));
    for (auto& rows : parts) rows = random_zonotope(random, space, size, std::exp2(random.uniform(-8, 1)));
    const std::vector<std::span<const affine>> spans{parts.begin(), parts.end()};
    const std::vector<affine> whole = reach::detail::zonotope_joiner{spans, space.count}(space);
    for (int k = 0; k < 30; ++k) {
      const vec<dynamic> direction = random_direction(random, size);
      for (const auto& rows : parts)
        missed = missed || !covers(extent_along(whole, direction), extent_along(rows, direction));
    }
  }
  CHECK_FALSE(missed);

  symbol_space space;
  space.count = 2;
  const std::array left{affine{&space, {1, 0.1}, -1}, affine{&space, {1, -0.3}, -1}};
  const std::array right{affine{&space, {1, 0.1}, 1}, affine{&space, {1, -0.3}, 1}};
  const std::array<std::span<const affine>, 2> halves{left, right};
  CHECK_THAT(extent_along(reach::detail::zonotope_joiner{halves, 2}(space), vec<2>{1, -1}).upper, near(0.4, 1e-6));
}

TEST_CASE("stretching the symbols keeps a form's value, in its pairs too", "[reach]") {
  random_stream random{5};
  symbol_space space;
  space.paired = 3;
  space.count = 12;
  const auto domain = [](std::size_t symbol) { return symbol % 2 == 0 ? interval{-0.3, 0.9} : interval{-1, 0}; };
  for (const affine& row : random_zonotope(random, space, 20, 1)) {
    const std::vector<double> after = random_symbols(random, space);
    std::vector<double> before = after;
    for (std::size_t j = 0; j < before.size(); ++j) before[j] = domain(j).middle() + domain(j).radius() * after[j];
    for (std::size_t j = 0, pair = 3; j < 3; ++j) {
      for (std::size_t i = 0; i <= j; ++i) before[pair++] = i < j ? before[i] * before[j] : 2 * square(before[j]) - 1;
    }
    CHECK_THAT(given_symbols(reach::detail::stretched(row, space, domain), after).middle(),
               near(given_symbols(row, before).middle(), 1e-12));
  }
}

}  // namespace
}  // namespace rlverif::test
