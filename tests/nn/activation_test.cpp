#include <boost/multiprecision/cpp_bin_float.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <set>

#include "../support/activations.hpp"
#include "../support/catch.hpp"

namespace {

std::vector<activation> sample_activations() {
  return {identity{},
          relu{},
          leaky_relu{0.1},
          leaky_relu{-1},
          leaky_relu{3},
          clip{-0.3, 0.7},
          clip{1, 1},
          tanh_activation{},
          sigmoid{},
          softplus{},
          exponential_activation{},
          elu{},
          elu{0.3},
          elu{2.5},
          square_activation{},
          reciprocal_activation{},
          sine_activation{},
          cosine_activation{},
          silu{},
          silu{1.702F},
          gelu{},
          gelu{0.70710677F},
          gelu_tanh{},
          gelu_tanh{0.797885, 0.0356773},
          mish{},
          selu{},
          selu{-0.5, 2},
          celu{0.5},
          celu{3},
          hard_swish{},
          hard_swish{1.0F / 6},
          hard_sigmoid{},
          hard_sigmoid{-3, 1},
          softsign{},
          erf_activation{},
          arc_tangent{},
          logarithm_activation{},
          root_activation{},
          reciprocal_root{},
          power_activation{3},
          power_activation{4},
          power_activation{1.5},
          power_activation{0.3},
          power_activation{-2},
          power_activation{-3},
          power_activation{-0.7},
          round_activation{},
          round_activation{-2, 5},
          floor_activation{},
          floor_activation{0, 3},
          step_activation{},
          step_activation{0.5, 1},
          cancellation{1e-6},
          half_rounding{},
          half_rounding{0}};
}

/// Narrow and wide, near 0 and far from it. Some end on a multiple of 1/2, where the kinks and the jumps are.
interval sample_span(random_stream& random) {
  const bool ordinary = random.uniform() < 0.5;
  const double centre = random.uniform(-1, 1) * (ordinary ? 4 : std::pow(10, random.uniform(-8, 1.5)));
  const double radius = std::pow(10, random.uniform(ordinary ? -1 : -10, 1.5));
  // Written as a sum, g++ 12 works each end out twice, fused and not, and the two copies differ.
  interval z{std::fma(-radius, random.uniform(), centre), std::fma(radius, random.uniform(), centre)};
  if (random.uniform() < 0.15) z.lower = std::floor(2 * z.lower) / 2;
  if (random.uniform() < 0.15) z.upper = std::ceil(2 * z.upper) / 2;
  return z;
}

/// All that an activation says of an interval.
struct activation_claims {
  interval z, range, slopes;
  relaxation lines;
  std::optional<linear_bound> piece;
  double split, jump, error;
  bool defined;
};

activation_claims claims_on(const activation& function, interval z) {
  return std::visit(
      [&](const auto& f) {
        return activation_claims{z,          f.range(z),           f.slopes(z),
                                 f.relax(z), f.piece(z),           f.split(z),
                                 f.jump(z),  f.execution_error(z), detail::is_defined(f, z)};
      },
      function);
}

/// The first law that fails at evenly spaced points and the split, or nothing. `doubt` is the reference's own error.
template <class N>
std::string broken_law(const activation& function, const activation_claims& said, int points, double doubt) {
  using std::abs;
  const interval z = said.z;
  const N first = by_definition(function, N{z.lower});
  for (int i = -1; i <= points; ++i) {
    const N at{std::clamp(i < 0 ? said.split : z.lower + z.width() * i / points, z.lower, z.upper)};
    const N value = by_definition(function, at);
    const N slack = doubt * (abs(value) + abs(at) + abs(first) + std::abs(z.lower));
    const auto height = [&](linear_bound line) -> N { return line.slope * at + line.offset; };
    const auto over = [&](linear_bound line) { return !(height(line) <= value + slack * (1 + std::abs(line.slope))); };
    const auto under = [&](linear_bound line) { return !(height(line) >= value - slack * (1 + std::abs(line.slope))); };
    if (!(said.range.lower <= value + slack) || !(value - slack <= said.range.upper)) return "range";
    if (std::ranges::any_of(said.lines.below, over) || std::ranges::any_of(said.lines.above, under)) return "relax";
    if (said.piece && (over(*said.piece) || under(*said.piece))) return "piece";
    const N run = at - z.lower;
    const N allowed = said.jump + slack;
    if (value - first < said.slopes.lower * run - allowed || value - first > said.slopes.upper * run + allowed)
      return "slopes";
  }
  return "";
}

}  // namespace

TEST_CASE("every activation keeps the laws of its concept, on dense samples and in 50 digits", "[nn]") {
  using digits50 =
      boost::multiprecision::number<boost::multiprecision::cpp_bin_float<50>, boost::multiprecision::et_off>;
  std::set<std::size_t> tried;
  for (const activation& function : sample_activations()) {
    tried.insert(function.index());
    random_stream random{function.index()};
    REQUIRE(std::visit([](const auto& f) { return f.valid(); }, function));
    for (int trial = 0; trial < 1500; ++trial) {
      const activation_claims said = claims_on(function, sample_span(random));
      CAPTURE(function.index(), trial, said.z.lower, said.z.upper);
      if (!said.defined) {
        REQUIRE(same_ends(said.range, interval::whole()));
        continue;
      }
      REQUIRE(broken_law<long double>(function, said, 60, 0x1p-56).empty());
      if (trial % 25 == 0) REQUIRE(broken_law<digits50>(function, said, 4, 1e-40).empty());
    }
  }
  CHECK(tried.size() == std::variant_size_v<activation>);
}

TEST_CASE("an activation in float32 is within its execution error, alone or on a pack", "[nn]") {
  for (const activation& function : sample_activations()) {
    random_stream random{function.index()};
    for (int trial = 0; trial < 1500; ++trial) {
      const interval drawn = sample_span(random);
      const interval z{static_cast<float>(drawn.lower), static_cast<float>(drawn.upper)};
      const activation_claims said = claims_on(function, z);
      if (!said.defined) continue;
      const auto at = static_cast<float>(trial % 2 == 0 ? z.lower : random.uniform(z.lower, z.upper));
      std::array<float, detail::pack<float>::size> packed{};
      packed.fill(at);
      const float alone = std::visit(
          [&](const auto& f) {
            detail::activate(f, packed.data(), packed.size());
            return f(at);
          },
          function);
      const auto value = by_definition<long double>(function, at);
      CAPTURE(function.index(), at);
      REQUIRE(std::max(std::abs(alone - value), std::abs(packed[0] - value)) <= said.error);
    }
  }
}

TEST_CASE("a curve's first lines are nearly as close as its convex hull at the middle", "[nn]") {
  const activation function = GENERATE(values<activation>(
      {silu{}, gelu{}, gelu_tanh{}, mish{}, selu{}, hard_swish{}, softsign{}, erf_activation{}, power_activation{3}}));
  random_stream random{function.index()};
  for (int trial = 0; trial < 100; ++trial) {
    const double middle = random.uniform(-4, 4);
    const double radius = std::pow(10, random.uniform(-1, 1.2));
    // The hull at the middle is the lowest and the highest of the chords across it.
    constexpr std::size_t steps = 200;
    std::array<std::array<double, 2>, steps> beside{};
    for (std::size_t i = 0; i < steps; ++i) {
      const double distance = radius * static_cast<double>(i + 1) / steps;
      beside[i] = {by_definition(function, middle - distance), by_definition(function, middle + distance)};
    }
    interval chords = by_definition(function, middle);
    for (std::size_t i = 0; i < steps; ++i) {
      for (std::size_t j = 0; j < steps; ++j) {
        const double share = static_cast<double>(i + 1) / static_cast<double>(i + j + 2);
        chords = hull(chords, std::lerp(beside[i][0], beside[j][1], share));
      }
    }
    const relaxation lines = claims_on(function, {middle - radius, middle + radius}).lines;
    CAPTURE(function.index(), middle, radius);
    REQUIRE(lines.above[0](middle) - lines.below[0](middle) <= 1.05 * chords.width() + 1e-3 * radius);
  }
}

TEST_CASE("a formula has its activation's value", "[nn]") {
  for (const activation& function : sample_activations()) {
    for (const double at : {-3.5, -0.4, 0.3, 2.0, 7.0}) {
      const auto formula = [&](const auto& f) -> std::optional<interval> {
        if constexpr (requires { f.formula(interval{at}); }) {
          if (detail::is_defined(f, at)) return f.formula(interval{at});
        }
        return std::nullopt;
      };
      const std::optional<interval> value = std::visit(formula, function);
      CAPTURE(function.index(), at);
      if (value) CHECK_THAT(value->middle(), near(by_definition(function, at)));
    }
  }
}

TEST_CASE("cuts at a jump decide a step on all but a sliver", "[nn]") {
  const activation function = GENERATE(
      values<activation>({step_activation{0.5, 0}, step_activation{0.5, 1}, round_activation{}, floor_activation{}}));
  double undecided = 0;
  int cuts = 0;
  for (std::vector<interval> open{{-2.25, 3.1}}; !open.empty() && cuts < 100;) {
    const activation_claims said = claims_on(function, open.back());
    open.pop_back();
    if (said.piece) continue;
    if (said.split <= said.z.lower || said.split >= said.z.upper) {
      undecided += said.z.width();
      continue;
    }
    open.insert(open.end(), {{said.z.lower, said.split}, {said.split, said.z.upper}});
    ++cuts;
  }
  CHECK(cuts <= 12);
  CHECK(undecided < 1e-10);
}

TEST_CASE("rounding to float16 goes to the even neighbour, and overflows from 65520", "[nn]") {
  constexpr half_rounding half{};
  CHECK(half(2049.0F) == 2048);
  CHECK(half(2051.0F) == 2052);
  CHECK(half(0.1F) == 0.0999755859375F);
  CHECK(half(0x1.8p-24F) == 0x1p-23F);
  CHECK(half(65519.0F) == 65504);
  CHECK(std::isinf(half(65520.0F)));
  CHECK(half(0.1) == 0.1);
  CHECK(half_rounding{0}(0.1F) == 0.1F);
  CHECK(half.execution_error({0, 3e-5}) >= 3e-5);
  CHECK(std::isinf(half.execution_error({0, 65505})));
}
