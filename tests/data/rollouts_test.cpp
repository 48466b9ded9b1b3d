#include <rlverif/data/batch.hpp>
#include <rlverif/data/labelling.hpp>

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xtensor.hpp>
#else
#include <xtensor/xtensor.hpp>
#endif

#include "../support/catch.hpp"
#include "../support/episodes.hpp"

TEST_CASE("a failure counts at its first occurrence, in any letter case, however the episode ends", "[data]") {
  const auto data = on_a_line("0 1:CRASHED 2 3:crashed 4:landed . 0 1:crashed ~ 0 1 . 0 1 ~ 0 1");
  CHECK(script_of(data) == "0 1:crashed 2 3:crashed 4:landed ! 0 1:crashed ! 0 1 . 0 1 ~ 0 1 ~");
  CHECK(data.counted_end(data.episodes()[0]) == 2);
}

TEST_CASE("a marked last label overrules the recorded ending", "[data]") {
  auto data = on_a_line("0 1:goal ~ 0 1:timeout . 0:goal 1 ~");
  data.mark("goal", outcome::finished);
  data.mark("timeout", outcome::cut_off);
  CHECK(script_of(data) == "0 1:goal . 0 1:timeout ~ 0:goal 1 ~");
  CHECK_THROWS_WITH(data.mark("Crashed", outcome::finished), says("cannot mean both"));
}

TEST_CASE("the order of predicates cannot hide a failure", "[data]") {
  auto data = on_a_line("0 1 2 3 . 0 1:crashed . 0 0 ~");
  apply_labels(data, boost::hana::make_tuple(
                         label_when("moved", [](const auto& row) { return row.state[0] >= 1; }),
                         label_when("late", [](const auto& row) { return row.step >= 2; }),
                         success_when("lasted", [](const auto& row) { return row.truncated; }),
                         failure_when("far", [](const auto& row) { return row.terminated && row.state[0] > 2; })));
  CHECK(script_of(data) == "0 1:moved 2:moved 3:far ! 0 1:crashed ! 0 0:lasted .");
}

TEST_CASE("a label with no outcome never displaces one that has an outcome", "[data]") {
  auto data = on_a_line("0 1:timeout . 0 2 ~");
  data.mark("timeout", outcome::cut_off);
  apply_labels(data, boost::hana::make_tuple(label_when("moved", [](const auto& row) { return row.state[0] > 0; }),
                                             success_when("far", [](const auto& row) { return row.state[0] > 1; })));
  CHECK(script_of(data) == "0 1:timeout ~ 0 2:far .");
}

TEST_CASE("rewards and actions can be attached by hand", "[data]") {
  auto data = on_a_line("0 1 .");
  CHECK_THROWS_WITH(data.set_rewards({1}), says("1 rewards for 2 rows"));
  data.set_rewards({1, -5});
  data.set_actions(Eigen::Matrix2d{{1, 2}, {3, 4}});
  CHECK((data.reward(1) == -5 && data.action(1)[1] == 4));
}

TEST_CASE("rollouts refuse bad states and stay as they were", "[data]") {
  auto data = on_a_line("0 1 .");
  CHECK_THROWS_WITH(data.add_state(Eigen::VectorXd::Constant(1, std::nan(""))),
                    says("episode 1: the feature \"x\" is NaN"));
  CHECK_THROWS_WITH(data.add_state(Eigen::VectorXd::Zero(2)), says("2 coordinates"));
  CHECK_THROWS_WITH(data.end_episode(ending::terminated), says("at least one state"));
  CHECK_THROWS_WITH(rollouts<4>{data.feature_names()}, says("compiled for 4"));
  CHECK(script_of(data) == "0 1 .");
  for (int i = 0; i < 300; ++i) data.add_state(data.states()[1]);  // Its own storage, across growth.
  CHECK(data.states()[301][0] == 1);
}

TEST_CASE("a padded batch gives its episodes and never reads the padding", "[data]") {
  const float padding = std::nanf("");
  const xt::xtensor<float, 3> batch{{{1, 0}, {2, 0}, {3, 0}}, {{4, 0}, {5, 0}, {padding, padding}}};
  std::vector<batch_episode> episodes{{3, ending::truncated}, {2, ending::terminated}};
  CHECK(script_of(rollouts_from_batch(batch, episodes, {"x", "y"})) == "1 2 3:truncated ~ 4 5:terminated .");
  CHECK_THROWS_WITH(rollouts_from_batch(batch, episodes, {"x"}), says("shape"));
  episodes[0].size = 4;
  CHECK_THROWS_WITH(rollouts_from_batch(batch, episodes, {"x", "y"}), says("room for 3"));
}
