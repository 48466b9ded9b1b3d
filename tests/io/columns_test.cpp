#include <rlverif/data/labelling.hpp>

#include "../support/logs.hpp"

TEST_CASE("a column named like a label stands for it only if it is true or false", "[io]") {
  const auto data = read_text("episode,goal,label\n0,2.5,up\n0,3,up\n", {.fail = {"crashed"}, .success = {"goal"}});
  CHECK(script_of(data) == "2.5:up 3:up ~");
  CHECK_THAT(warnings_of(data), says("other values than 0 and 1"));
  std::string text = "episode,x,crashed\n";
  for (int row = 0; row < 400; ++row) text += "0,0,0\n";
  CHECK_THROWS_WITH(read_text(text + "0,0,0.5\n"), says("line 402: column \"crashed\""));
}

TEST_CASE("NaN in an entry of info is unknown", "[io]") {
  const auto data = read_text("episode,x,info.crashed\n0,0,nan\n0,1,nan\n0,2,1.0\n");
  CHECK(script_of(data) == "0 1 2:crashed !");
  CHECK_THAT(warnings_of(data), says("line 3: the rule for \"crashed\" lacks a value"));
}

TEST_CASE("failing on termination goes by the column's role", "[io]") {
  const std::string name = GENERATE("terminated", "terminals", "done");
  CHECK(script_of(read_text("x,label," + name + "\n0,up,0\n1,up,1\n", {.fail = {"terminated"}})) ==
        "0:up 1:terminated !");
  CHECK(script_of(read_text("x,terminated,over\n0,0,0\n1,0,1\n",
                            {.fail = {"terminated"}, .columns = {.terminated = "over"}})) == "0 1:terminated !");
}

TEST_CASE("a quantity is not taken for the step, and every unused column is named", "[io]") {
  const auto data = read_text("episode,T,level,time,label\n0,21,3,0.1,\n0,20,2,0.2,crashed\n");
  CHECK(script_of(data) == "21 20:crashed !");
  CHECK(data.feature_names() == std::vector<std::string>{"T", "level"});
  CHECK(warnings_of(data) == R"(the columns are read as episode "episode", label "label"; these are not used: "time")");
  CHECK(script_of(read_text("episode,t,x,label\n0,0.7,0,\n0,0.2,1,crashed\n")) == "0 1:crashed !");
  CHECK_THAT(warnings_of(read_text("T,x,label\n0,0,\n1,1,crashed\n")), says("step \"T\""));
}

TEST_CASE("lists of NumPy scalars are read like plain ones", "[io]") {
  const auto data = read_text(
      "episode,obs,label\n0,\"[np.float32(1.0), np.float32(2.0)]\",\n0,\"array([3., 4.], dtype=float32)\",crashed\n");
  CHECK(script_of(data) == "1 3:crashed !");
  CHECK(data.states()[1][1] == 4);
}

TEST_CASE("predicates see the endings, rewards and actions that rules see", "[io]") {
  const std::string text =
      GENERATE("episode,x,action,reward\n0,0,2,-100\n0,1,,\n1,0,2,5\n1,1,,\n",
               "episode,x,action,reward,label\n0,0,2,-100,\n0,1,,,\n1,0,2,-100,\n1,1,,,timeout\n",
               "episode,x,action,reward,terminated\n0,0,2,-100,1\n0,1,0,0,1\n0,1,0,0,1\n1,0,2,-100,0\n1,1,,,0\n",
               "x,next_x,action,reward,done\n0,1,2,-100,1\n0,2,1,-100,1\n");
  CAPTURE(text);
  auto data = read_text(text, {.keep_rewards = true, .keep_actions = true});
  const auto rules = boost::hana::make_tuple(
      failure_when("hit", [](const auto& row) { return row.terminated && row.reward() < 0 && row.action()[0] == 2; }),
      success_when("lasted", [](const auto& row) { return row.truncated; }));
  apply_labels(data, rules);
  CHECK(data.outcome_of(data.episodes()[0]) == outcome::failed);
  CHECK(script_of(data) == script_of(read_text(text, {.fail = {"hit"},
                                                      .success = {"lasted"},
                                                      .label_rules = {"hit=terminated and reward < 0 and action == 2",
                                                                      "lasted=truncated"}})));
  auto bare = read_text(text, {});
  CHECK_THROWS_WITH(apply_labels(bare, rules), says("keep_rewards"));
}
