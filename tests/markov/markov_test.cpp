#include <boost/multiprecision/cpp_int.hpp>
#include <functional>
#include <numeric>
#include <rlverif/core/random.hpp>
#include <rlverif/markov/default_checker.hpp>
#include <rlverif/markov/estimator.hpp>
#include <rlverif/markov/paths.hpp>

#include "../support/catch.hpp"

namespace {

using rational =
    boost::multiprecision::number<boost::multiprecision::cpp_rational_backend, boost::multiprecision::et_off>;
using rational_row = std::vector<rational>;

/// A small chain of counted steps, with its exact probabilities. State 0 starts; the last state is the target.
struct random_chain {
  std::vector<rational_row> exact;
  transition_counts counts;
  state_set target;

  explicit random_chain(std::uint64_t seed) {
    random_stream random{seed};
    const std::size_t size = 3 + random.below(6);
    exact.assign(size, rational_row(size));
    counts = transition_counts{size};
    counts.add_start(0);
    target.resize(size);
    target.back() = true;
    for (state_id from = 0; from < size; ++from) {
      const std::uint64_t steps = from + 2 == size ? 0 : 1 + random.below(7);
      if (steps == 0) exact[from][from] = 1;
      for (std::uint64_t i = 0; i < steps; ++i) {
        const auto to = static_cast<state_id>(random.below(size));
        counts.add_step(from, to);
        exact[from][to] += rational{1} / steps;
      }
    }
  }

  [[nodiscard]] rational_row within(std::size_t steps) const {
    rational_row value(exact.size());
    value.back() = 1;
    for (std::size_t step = 0; step < steps; ++step) {
      const rational_row before = value;
      for (std::size_t i = 0; i + 1 < exact.size(); ++i)
        value[i] = std::inner_product(before.begin(), before.end(), exact[i].begin(), rational{});
    }
    return value;
  }

  /// Gauss-Jordan on x = P x over the states that can reach the target.
  [[nodiscard]] rational_row eventually() const {
    const std::size_t size = exact.size();
    const rational_row possible = within(size);
    std::vector<rational_row> system(size, rational_row(size + 1));
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size && i + 1 < size && possible[i] > 0; ++j) system[i][j] = -exact[i][j];
      system[i][i] += 1;
    }
    system.back().back() = 1;
    rational_row solution(size);
    for (std::size_t pivot = 0; pivot < size; ++pivot) {
      for (std::size_t i = 0; i < size; ++i) {
        const rational factor = i == pivot ? rational{} : system[i][pivot] / system[pivot][pivot];
        for (std::size_t j = 0; j <= size; ++j) system[i][j] -= factor * system[pivot][j];
      }
    }
    for (std::size_t i = 0; i < size; ++i) solution[i] = system[i][size] / system[i][i];
    return solution;
  }
};

bool encloses(const reachability_result& result, const rational_row& exact, double width) {
  const auto holds = [&](const bracket& value, const rational& truth) {
    return rational{value.lower} <= truth && truth <= rational{value.upper} && value.width() <= width;
  };
  return holds(result.initial, exact[0]) && std::ranges::equal(result.from_state, exact, holds);
}

/// Haddad and Monmege's chain: two ladders whose rungs fall back to the middle. It reaches state 0 with probability
/// 0.7, after about 2^rungs steps.
dtmc ladders(state_id rungs) {
  std::vector<transition> steps{{rungs, rungs - 1, 0.7}, {rungs, rungs + 1, 0.3}, {0, 0, 1}, {2 * rungs, 2 * rungs, 1}};
  for (state_id i = 1; i < rungs; ++i) {
    steps.insert(steps.end(),
                 {{i, i - 1, 0.5}, {i, rungs, 0.5}, {rungs + i, rungs + i + 1, 0.5}, {rungs + i, rungs, 0.5}});
  }
  return {2 * std::size_t{rungs} + 1, steps, {{rungs, 1}}};
}

}  // namespace

TEMPLATE_TEST_CASE("brackets contain the exact rational answer on random chains", "[markov]", value_iteration,
                   elimination, default_checker) {
  static_assert(checker<TestType>);
  const std::uint64_t seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  const random_chain model{seed};
  const dtmc chain = frequency_estimator::estimate(model.counts);
  const rational_row exact = model.eventually();
  CHECK(encloses(TestType{}.check(chain, {model.target}), exact, 2e-9));
  CHECK(encloses(TestType{}.check(chain, {model.target}, budget::seconds(0)), exact, 1));
  CHECK(encloses(TestType{}.check(chain, {model.target, seed % 9}), model.within(seed % 9), 1e-13));
  CHECK(encloses(TestType{}.check(chain, {model.target, 5}, budget::seconds(0)), model.within(5), 1));
  CHECK(never_reaches(chain, model.target) == (exact[0] == 0));
}

TEST_CASE("iteration to the last bit, or for one sweep, stays sound", "[markov]") {
  const random_chain model{GENERATE(range(100U, 160U))};
  const dtmc chain = frequency_estimator::estimate(model.counts);
  CHECK(encloses(value_iteration{.tolerance = 0}.check(chain, {model.target}), model.eventually(), 1e-11));
  CHECK(encloses(value_iteration{.max_sweeps = 1}.check(chain, {model.target}), model.eventually(), 1));
}

TEST_CASE("a chain too slow for iteration is bracketed by it and solved by elimination", "[markov]") {
  const dtmc chain = ladders(100);
  state_set target(chain.size());
  target[0] = true;
  const bracket iterated = value_iteration{.max_sweeps = 500}.check(chain, {target}).initial;
  CHECK((iterated.lower < 0.01 && iterated.upper > 0.99));
  for (const bracket solved : {elimination{}.check(chain, {target}).initial,
                               default_checker{{.max_sweeps = 50}}.check(chain, {target}).initial}) {
    CHECK((solved.lower <= 0.7 && 0.7 <= solved.upper && solved.width() < 1e-11));
  }
  CHECK(elimination{.max_edges = 10}.check(chain, {target}).initial.width() == 1);
}

TEMPLATE_TEST_CASE("a probability too small for a double is not reported as zero", "[markov]", value_iteration,
                   elimination) {
  const state_id length = GENERATE(3U, 40U);  // The second underflows a long double too.
  std::vector<transition> steps{{length, length, 1}, {length + 1, length + 1, 1}};
  for (state_id i = 0; i < length; ++i) steps.insert(steps.end(), {{i, i + 1, 1e-200}, {i, length + 1, 1}});
  const dtmc chain{length + 2, steps};
  state_set target(chain.size());
  target[length] = true;
  for (const reachability& property : {reachability{target}, reachability{target, 50}}) {
    const bracket value = TestType{}.check(chain, property).initial;
    CHECK((value.lower == 0 && value.upper > 0));
  }
  CHECK(likeliest_path(chain, target).value().states.size() == length + 1);
}

TEST_CASE("path searches agree with trying every path", "[markov]") {
  const std::uint64_t seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  const random_chain model{seed};
  const dtmc chain = frequency_estimator::estimate(model.counts);
  const std::size_t bound = seed % 6;
  std::vector<double> best(bound + 1);  // By number of steps.
  const std::function<void(state_id, std::size_t, double)> walk = [&](state_id state, std::size_t steps,
                                                                      double probability) {
    if (model.target[state]) best[steps] = std::max(best[steps], probability);
    if (model.target[state] || steps == bound) return;
    for (const auto& next : chain.successors(state)) walk(next.state, steps + 1, probability * next.probability);
  };
  walk(0, 0, 1);

  const auto likeliest = likeliest_path(chain, model.target, {.max_steps = bound});
  const auto shortest = shortest_path(chain, model.target, {.max_steps = bound});
  const auto first = std::ranges::find_if(best, [](double probability) { return probability > 0; });
  REQUIRE(likeliest.has_value() == (first != best.end()));
  REQUIRE(shortest.has_value() == likeliest.has_value());
  if (!likeliest || !shortest) return;
  CHECK_THAT(likeliest->probability, near(std::ranges::max(best), 1e-14));
  CHECK(likeliest->states.size() <= bound + 1);
  CHECK(std::ssize(shortest->states) == first - best.begin() + 1);
  CHECK_THAT(shortest->probability, near(*first, 1e-14));
}

TEST_CASE("the step bound trades a long likely path for a short unlikely one", "[markov]") {
  const dtmc chain{4, {{0, 3, 0.1}, {0, 1, 0.9}, {1, 2, 1}, {2, 3, 1}, {3, 3, 1}}};
  const state_set target{false, false, false, true};
  CHECK(likeliest_path(chain, target).value().states == std::vector<state_id>{0, 1, 2, 3});
  CHECK(likeliest_path(chain, target, {.max_steps = 2}).value().states == std::vector<state_id>{0, 3});
  CHECK_FALSE(shortest_path(chain, target, {.starts = {false, true, true, true}}));
}

TEST_CASE("estimators follow their formulas and keep final states absorbing", "[markov]") {
  transition_counts counts{3};
  counts.add_start(0);
  for (const state_id to : {1U, 0U, 0U, 0U}) counts.add_step(0, to);
  CHECK(frequency_estimator::estimate(counts).probability(0, 1) == 0.25);
  const dtmc sparse = dirichlet_estimator{.alpha = 1}.estimate(counts);
  CHECK(sparse.probability(0, 1) == 2.0 / 6);
  CHECK(sparse.probability(0, 2) == 0);
  const dtmc dense = dirichlet_estimator{.alpha = 1, .support = prior_support::all}.estimate(counts);
  CHECK(dense.probability(0, 0) == 4.0 / 7);
  CHECK(dense.probability(0, 2) == 1.0 / 7);
  CHECK(dense.probability(1, 1) == 1);
  CHECK_THROWS_WITH(dirichlet_estimator{.alpha = -1}.estimate(counts), says("smoothing"));
  CHECK_THROWS_WITH(counts.add_step(0, 3), says("state 3"));
}

TEST_CASE("a chain refuses anything that is not a distribution", "[markov]") {
  CHECK_THROWS_WITH(dtmc(2, {{0, 1, 1}, {1, 1, 0.6}}), says("state 1 sums to 0.6"));
  CHECK_THROWS_WITH(dtmc(1, {{0, 0, 2}, {0, 0, -1}}), says("probability -1"));
  CHECK_THROWS_WITH(dtmc(1, {{0, 4, 1}}), says("names state 4"));
  CHECK_THROWS_WITH(dtmc(1, {{0, 0, std::nan("")}}), says("nan"));
  CHECK_THROWS_WITH(dtmc(1, {{0, 0, 1}}, {}), says("initial"));
  CHECK_THROWS_WITH(never_reaches(dtmc(1, {{0, 0, 1}}), state_set(2)), says("2 states"));
  CHECK(dtmc(2, {{1, 1, 1}, {0, 1, 0.5}, {0, 0, 0}, {0, 1, 0.5}}).transitions() == 2);
}
