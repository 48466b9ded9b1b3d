#include <rlverif/core/random.hpp>
#include <rlverif/io/read_hoa.hpp>
#include <rlverif/io/read_model.hpp>
#include <rlverif/io/write_model.hpp>
#include <rlverif/markov/controller.hpp>
#include <rlverif/markov/interval_estimator.hpp>
#include <rlverif/markov/path_set.hpp>

#include "../support/catch.hpp"
#include "../support/scratch.hpp"

namespace {

/// Five states with two choices each, or with one interval choice whose two vertices those are.
markov_model five_states(std::uint64_t seed, bool vertices, bool intervals) {
  random_stream random{seed};
  markov_model model;
  model.rewards.emplace_back();
  const auto any = [&](std::uint64_t end) { return static_cast<state_id>(random.below(end)); };
  for (state_id state = 0; state < 5; ++state) {
    const state_id a = any(5);
    const state_id b = any(5);
    const double low = any(2) / 4.0;
    const double high = 0.75 + any(2) / 4.0;
    if (intervals) {
      model.add_interval_choice(std::vector<bounded_state>{{a, low, high}, {b, 1 - high, 1 - low}});
    } else {
      model.add_choice(std::vector<weighted_state>{{a, low}, {b, 1 - low}});
      model.add_choice(std::vector<weighted_state>{{vertices ? a : any(5), high}, {b, 1 - high}});
    }
    model.end_state();
    model.labels["a"].push_back(any(4) > 0);
    model.labels["b"].push_back(state == 4);
    model.rewards[0].of_state.push_back(any(2));
  }
  return model;
}

bracket value_of(const markov_model& model, const std::string& text, const check_options& options = {}) {
  const check_result result = check(model, pctl::parse(text), options);
  CHECK((result.converged || options.method == solver_method::elimination));  // Policy iteration may give up.
  return result.value.value();
}

bool overlap(bracket a, bracket b) { return a.lower <= b.upper && b.lower <= a.upper; }

}  // namespace

TEST_CASE("optima are those of the best of all strategies, and of an interval's vertices", "[markov]") {
  const std::uint64_t seed = GENERATE(range(0U, 150U));
  const markov_model mdp = five_states(seed, false, false);
  for (const std::string text :
       {R"(P=? ["a" U "b"])", R"(P=? [G "a"])", R"(R=? [F "b"])", R"(P=? [F G "a"])", R"(P=? [G F "b"])"}) {
    for (const bool most : {false, true}) {
      const std::string asked = text.substr(0, 1) + (most ? "max" : "min") + text.substr(1);
      CAPTURE(seed, asked);
      std::vector<bracket> all;
      all.reserve(32);
      for (unsigned bits = 0; bits < 32; ++bits)
        all.push_back(value_of(induce(mdp, [&](state_id state) { return bits >> state & 1U; }).model, text));
      const bracket best =
          most ? std::ranges::max(all, {}, &bracket::lower) : std::ranges::min(all, {}, &bracket::upper);
      for (const solver_method method :
           {solver_method::automatic, solver_method::iteration, solver_method::elimination}) {
        CHECK(overlap(value_of(mdp, asked, {.method = method}), best));
        CHECK(overlap(value_of(five_states(seed, true, true), asked, {.method = method}),
                      value_of(five_states(seed, true, false), asked)));
      }
      CHECK(overlap(check(mdp, pctl::parse(asked), {.time = budget::seconds(0)}).value.value(), best));
      if (detail::signed_formula{pctl::parse(text).parts[0]}.simple())
        CHECK(overlap(optimal_strategy(mdp, pctl::parse(asked)).attains.value.value(), best));
    }
  }
}

TEST_CASE("LTL by refinement agrees with progression, stepping and an automaton", "[markov]") {
  const markov_model mdp = five_states(GENERATE(range(0U, 60U)), false, false);
  const markov_model chain = induce(mdp, [](state_id) { return 1; }).model;
  for (const markov_model* model : {&mdp, &chain}) {
    CHECK(overlap(value_of(*model, R"(Pmax=? [("a" U[2,4] "b") & true])"),
                  value_of(*model, R"(Pmax=? ["a" U[2,4] "b"])")));
    CHECK(overlap(value_of(*model, R"(Pmin=? [G G "a"])"), value_of(*model, R"(Pmin=? [G "a"])")));
    const omega_automaton often =
        detail::hoa_parser{
            R"(HOA: v1 Start: 0 AP: 1 "b" Acceptance: 1 Inf(0) --BODY-- State: 0 [0] 0 {0} [!0] 0 --END--)", "text"}
            .parse();
    CHECK(overlap(check(*model, often, pctl::optimum::min).value.value(), value_of(*model, R"(Pmin=? [G F "b"])")));
  }
  CHECK_THROWS_WITH(value_of(mdp, R"(Pmax=? [G ("a" => (F "b"))])"), says("HOA"));
}

TEST_CASE("a tie is decided only where arithmetic is exact, and paths add up", "[markov]") {
  using namespace pctl;  // NOLINT(google-*-namespace*)
  markov_model model{dtmc{3, {{0, 0, 0.5}, {0, 1, 0.25}, {0, 2, 0.25}, {1, 1, 1}, {2, 2, 1}}}};
  model.labels["hit"] = {false, true, false};
  CHECK(check(model, P(F(label("hit"), {0, 2})) >= 0.375).holds == true);
  CHECK(check(model, P(F(label("hit"), {0, 2})) > 0.375).holds == false);
  CHECK_FALSE(check(model, P(X(P(F(label("hit"))) > 0.5)) > 0.3).holds.has_value());
  CHECK(refute(model, P(F(label("hit"))) <= 0.4, 100).value().likeliest.paths.size() == 3);
  CHECK(refute(model, A(G(!label("hit"), {0, 2})), 100).value().likeliest.paths.size() == 2);
  CHECK_THROWS_WITH(parse("P=? [ F hit ]"), says("column 9"));
}

TEST_CASE("estimated intervals are Robbins' and allow successors never seen", "[markov]") {
  static_assert(transition_estimator<interval_estimator, markov_model>);
  transition_counts counts{2};
  counts.add_start(0);
  for (int i = 0; i < 100; ++i) counts.add_step(0, 0);
  const markov_model model = interval_estimator{.confidence = 0.8}.estimate(counts);
  CHECK_THAT(value_of(model, R"(Pmax=? [X !"init"])").upper, near(1 - std::pow(0.05 / 101, 0.01)));
  CHECK(value_of(model, R"(Pmin=? [F !"init"])").upper == 0);
}

TEST_CASE("models survive writing and reading, and bad ones name their fault", "[markov]") {
  const scratch folder;
  const markov_model model = five_states(7, true, GENERATE(false, true));
  for (const char* name : {"m.tra", "m.drn"}) {
    write_model(model, folder.path(name));
    for (const char* text : {"Rmax=? [C<=9]", R"(Pmin=? [G<=5 "a"])"})
      CHECK(overlap(value_of(read_model(folder.path(name)).model, text), value_of(model, text)));
  }
  const auto read = [&](const char* text) { return read_model(folder.write("bad.tra", text)); };
  CHECK_THROWS_WITH(read("1 1\n0 0 0.6\n"), says("line 2: the row of state 0 sums to 0.6"));
  CHECK_THROWS_WITH(read("1 1\n0 0 -1\n"), says("line 2"));
  CHECK_THROWS_WITH(read("1 1\n0 3 1\n"), says("a state below 1"));
  CHECK_THROWS_WITH(read("2 2\n0 0 1\n"), says("declares 2 transitions"));
  CHECK_THROWS_WITH(read("4000000000 1\n0 0 1\n"), says("past the limit"));
}
