"""rlverif check, and analyze --property."""

from program import ROOT, ProgramTest


class Check(ProgramTest):
    def test_a_query_a_verdict_and_a_refusal(self):
        model = self.write("m.tra", "3 5\r\n0 0 .5\r\n0 1 .2\r\n0 2 .3\r\n1 1 1\r\n2 2 1\r\n")
        self.write("m.lab", '0="init" 1="fail"\n0: 0\n1: 1\n')
        self.assertAlmostEqual(self.ask("check", model, 'P=? [ F "fail" ]')["value"], 0.4)
        self.assertEqual(self.ask("check", model, 'A [ G !"fail" ]')["shortest"], [0, 1])
        self.call("check", model, 'P<0.5 [ F "fail" ]', "--require-safe")
        self.call("check", model, 'P<=0.4 [ F "fail" ]', "--require-safe", status=1)
        self.refuses('no label "goal"', "check", model, 'P=? [ F "goal" ]')

    def test_a_strategy_for_an_automaton_alternates_between_two_rooms(self):
        model = self.write("m.tra", "3 4 4\n0 0 1 1\n0 1 2 1\n1 0 0 1\n2 0 0 1\n")
        self.write("m.lab", '0="init" 1="a" 2="b"\n0: 0\n1: 1\n2: 2\n')
        head = 'HOA: v1 Start: 0 AP: 2 "a" "b" Acceptance: 1 Inf(0) --BODY--'
        both = self.write("both.hoa", head + " State: 0 [0] 1 [!0] 0 State: 1 [1] 0 {0} [!1] 1 --END--")
        got = self.ask("check", model, "Pmax=?", "--automaton", both, "--strategy")["strategy"]
        self.assertEqual(got["attains"]["lower"], 1)
        self.assertEqual([(r["memory"], r["choice"]) for r in got["rules"] if r["state"] == 0], [(0, 0), (1, 1)])

    def test_intervals_at_the_limit_of_rounding_keep_their_room(self):
        self.write("m.lab", '0="init" 1="g"\n0: 0\n1: 1\n')

        def model(stay, leave):
            return self.write("m.tra", f"3 4\n0 2 {stay}\n0 1 {leave}\n1 1 1\n2 2 1\n")

        least = self.ask("check", model("[0.5,1]", "[1e-30,1e-20]"), 'Pmin=? [ F "g" ]')
        self.assertTrue(least["lower"] <= 1e-30 <= least["upper"])
        most = self.ask("check", model("[0.99999999999999999,1]", "[0,0.5]"), 'Pmax=? [ F "g" ]')
        self.assertGreaterEqual(most["upper"], 1e-17)
        self.refuses("below 1e-14", "check", model("[1,1]", "[0,1e-17]"), 'Pmax=? [ F "g" ]')

    def test_a_strategy_does_not_take_a_slow_leak_for_the_best_choice(self):
        rows = "0 0 0 0.999999999999999\n0 0 1 1e-16\n0 0 2 9e-16\n0 1 1 0.9\n0 1 2 0.1\n1 0 1 1\n2 0 2 1\n"
        self.write("m.lab", '0="init" 1="g"\n0: 0\n1: 1\n')
        got = self.ask("check", self.write("m.tra", "3 4 7\n" + rows), 'Pmax=? [ F "g" ]', "--strategy")["strategy"]
        self.assertEqual((got["choices"][0], got["falls_short"]), (1, False))

    def test_a_property_of_a_learned_chain(self):
        log = ROOT / "examples/data/highway.csv.gz"
        got = self.ask("analyze", log, "--fail", "collision", "--multipliers", 1, "--property", 'P=? [F "collision"]')
        self.assertAlmostEqual(got["property"]["value"], got["failures"] / got["episodes"], places=5)
        self.assertEqual(got["property"]["rests_on"], "learned_model")
