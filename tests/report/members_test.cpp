#include <cmath>
#include <optional>
#include <rlverif/falsify/detail/members.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/members/options.hpp>
#include <rlverif/report/reach.hpp>
#include <rlverif/report/regions.hpp>
#include <rlverif/verify/detail/members.hpp>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "../support/catch.hpp"

namespace {

template <class Result>
Result repacked(const Result& result) {
  return detail::unpacked<std::vector<Result>>(detail::packed(std::vector{result, result})).at(1);
}

}  // namespace

TEST_CASE("a list of members that leaves one out is told from a whole one", "[report]") {
  STATIC_REQUIRE(detail::made_of<input_range, std::string, double, double>);
  STATIC_REQUIRE(!detail::made_of<input_range, std::string, double>);
  STATIC_REQUIRE(!detail::made_of<input_range, double, double>);
  STATIC_REQUIRE(!detail::made_of<witness, vec<dynamic>>);
}

TEMPLATE_TEST_CASE("options are reflected, and call their limits by the same names", "[report]", analysis_options,
                   risk_options, comparison_options, check_options, stl::options, stl::episode_options, verify_options,
                   robustness_options, range_options, near_options, rate_options, preimage_options, falsify_options,
                   smc::options, smc::rare_options, ssmt::options, reach::options, reach::certificate_options,
                   reach::recurrent_options) {
  const TestType options;
  std::set<std::string> names;
  detail::visit_members(options, [&]<class Member>(auto spelt, const Member& /*member*/) {
    const std::string name = spelt.c_str();
    CHECK(names.insert(name).second);
    CHECK(std::is_same_v<Member, budget> == (name == "time"));
    CHECK((name.find("memory") != std::string::npos) == (name == "memory_bytes"));
    CHECK((name.find("seed") != std::string::npos) == (name == "seed"));
  });
}

TEST_CASE("a packed result keeps why it stopped", "[report]") {
  const stop_reason cause = GENERATE(stop_reason::method, stop_reason::time, stop_reason::runs, stop_reason::error);
  const verify_result proof = repacked(verify_result{.reason = "why", .open_regions = 3, .stopped_by = cause});
  CHECK((proof.answer == verdict::unknown && proof.reason == "why" && proof.open_regions == 3));
  CHECK(proof.stopped_by == cause);

  falsify_result search;
  search.history = {1, 2};
  search.stopped_by = cause;
  CHECK(repacked(search).history == search.history);
  CHECK(repacked(search).stopped_by == cause);

  search.confirmed = false;
  search.judged = stl::monitor_result{.robustness = -1, .untriggered = {"x > 0"}};
  CHECK((repacked(search).confirmed == false && repacked(search).judged->vacuous()));
  std::string earlier;
  detail::packer<falsify_result>::format_1::write(earlier, search);
  CHECK(detail::unpacked<falsify_result>(earlier).judged->robustness == -1);
}

TEST_CASE("a search that was stored without a reason never looks finished", "[report]") {
  const std::string stored =
      detail::packed(falsify_status::not_falsified, std::string{"x < 1"}, input_signal{}, false, false, std::string{},
                     std::size_t{7}, std::size_t{6}, std::size_t{5}, 0.25, std::vector{3.0});
  const auto found = detail::unpacked<falsify_result>(stored);
  CHECK((found.simulations == 7 && found.searched == 6 && found.inconclusive == 5 && found.coverage == 0.25));
  CHECK((found.stopped_by == stop_reason::runs && found.answer() == verdict::unknown));
  CHECK(detail::packed(found) == stored);
}

TEST_CASE("a verdict's JSON has the members that are set, and why it stopped short", "[report]") {
  auto open = nlohmann::json::parse(to_json(reach::result{.answer = verdict::timeout,
                                                          .reason = "time ran out",
                                                          .sets = {box<>{{0, HUGE_VAL}}},
                                                          .stopped_by = stop_reason::time}));
  CHECK(open.erase("version") == 1);
  CHECK(open == nlohmann::json::parse(R"({"result": "timeout", "rests_on": null, "reason": "time ran out",
      "sets": [{"lower": [0], "upper": ["Infinity"]}], "tubes": [], "cells": 0, "stopped_by": "time",
      "horizon": 0, "names": []})"));

  point_matrix<dynamic> history{2, 3};
  history << 1, 2, 3, 4, 5, 6;
  auto refuted = nlohmann::json::parse(to_json(
      reach::recurrent_result{.answer = verdict::violated, .history = history, .stopped_by = stop_reason::none}));
  refuted.erase("version");
  CHECK(refuted == nlohmann::json::parse(R"({"result": "violated", "rests_on": "proved",
      "history": [[1, 4], [2, 5], [3, 6]], "depth": 0})"));
}

TEST_CASE("a mean of rates is finished only if all are, and names a limit before a tie", "[report]") {
  const rate_result done{.complete = true, .stopped_by = stop_reason::none};
  const rate_result tied{.stopped_by = stop_reason::rounding};
  const rate_result late{.stopped_by = stop_reason::time};
  CHECK(mean_rate(std::vector{done, done}).stopped_by == stop_reason::none);
  CHECK(mean_rate(std::vector{late, tied, done}).stopped_by == stop_reason::time);
  const auto keys = nlohmann::json::parse(to_json(mean_rate(std::vector{done, tied})));
  CHECK((keys["complete"] == false && keys["stopped"].is_null() && keys["stopped_by"] == "rounding"));
}
