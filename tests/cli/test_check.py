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

    def test_a_property_of_a_learned_chain(self):
        log = ROOT / "examples/data/highway.csv.gz"
        got = self.ask("analyze", log, "--fail", "collision", "--multipliers", 1, "--property", 'P=? [F "collision"]')
        self.assertAlmostEqual(got["property"]["value"], got["failures"] / got["episodes"], places=5)
        self.assertEqual(got["property"]["rests_on"], "learned_model")
