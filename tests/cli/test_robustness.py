"""`robustness`, `range`, and `verify` with recorded states, several choices, unused inputs and a memory."""

import numpy as np
from graphs import Node, model
from program import ProgramTest

WEIGHTS = np.array([[1, 0.5], [-3, 0.5]], np.float32)
LOG = "episode,step,x,v,action,reward,terminated\n0,0,0,1,0,1,0\n1,0,5,1,0,1,0\n0,1,2,1,1,1,1\n1,1,1,-1,0,1,1\n"


class Case(ProgramTest):
    def save(self, result, shape=(1, 2)):
        return self.write("net.onnx", model(result, shape).SerializeToString())

    def linear(self):
        return self.save(Node("MatMul", "x", WEIGHTS))


class Robustness(Case):
    def setUp(self):
        super().setUp()
        self.net = self.linear()
        self.states = self.write("states.csv", "0,1\n2,0.1\n")

    def test_a_counterexample_is_near_and_replays(self):
        found = self.ask("robustness", self.net, self.states, "--radius", 0.1, "--tolerance", 0.3)
        self.assertEqual([state["result"] for state in found["states"]], ["sat", "sat"])
        error = np.array(found["states"][1]["input"]) - [2, 0.1]
        self.assertLessEqual(np.abs(error).max(), 0.1)
        self.assertGreater(np.abs(error @ WEIGHTS).max(), 0.3)
        self.assertAlmostEqual(found["change"]["bound"], 0.4, 4)
        self.assertEqual((found["sensors"][0]["name"], found["sensors"][0]["rests_on"]), ("X_1", "sampled"))

    def test_the_gates_count_proved_states(self):
        # The two leads are 3.5 and 0.65, and each loses 4 radii.
        asked = ["robustness", self.net, self.states, "--discrete", "--radius"]
        self.assertIn("At 1 of 2 states", self.call(*asked, 0.2, "--min-proved", 0.5).stdout)
        self.call(*asked, 0.2, "--min-proved", 0.6, status=1)
        self.call(*asked, 0.2, "--require-safe", status=1)
        self.call(*asked, "0.2,0.1", "--require-safe")
        self.call(*asked, 0.1, "--require-safe", "--timeout", 0, status=1)

    def test_what_the_outputs_are_must_be_said(self):
        self.refuses("--discrete", "robustness", self.net, self.states, "--radius", 0.1)
        self.refuses("above 0", "robustness", self.net, self.states, "--radius", 0, "--discrete")
        self.refuses("2 in all", "robustness", self.net, self.states, "--radius", 1, "--choices", "2,2")

    def test_states_come_from_a_log_in_the_order_of_its_rows(self):
        found = self.ask("robustness", self.net, self.write("log.csv", LOG), "--radius", 0.1, "--discrete")
        leads = np.abs(np.array([[0, 1], [5, 1], [2, 1], [1, -1]]) @ WEIGHTS @ [1, -1])
        radii = [state["certified_radius"] for state in found["states"]]
        np.testing.assert_allclose(radii, leads / 4, rtol=0.05)
        self.assertEqual(found["sensors"][0]["name"], "v")

    def test_a_log_is_not_taken_for_a_table_of_the_right_width(self):
        log = self.write("log.csv", "episode,x\n0,0.5\n0,0.7\n1,0.2\n1,0.1\n")
        self.refuses("--features", "robustness", self.net, log, "--radius", 0.1, "--discrete")

    def test_features_in_the_order_of_the_alphabet_must_be_listed(self):
        log = self.write("log.csv", "episode,obs_10,obs_2,terminated\n0,1,0,0\n0,2,6,1\n1,3,7,0\n1,1,9,1\n")
        asked = ["robustness", self.net, log, "--radius", 0.1, "--discrete"]
        self.refuses("comes before", *asked)
        first = self.ask(*asked, "--features", "obs_2,obs_10")["states"][0]
        self.assertAlmostEqual(first["certified_radius"], 3.5 / 4, delta=0.04)

    def test_a_mask_of_floats_is_pointed_out_and_can_be_held(self):
        states = self.write("masked.csv", "0.5,1\n2,0\n")
        asked = ["robustness", self.net, states, "--radius", 0.1, "--tolerance", 0.2]
        self.assertIn('--exact-flags: "X_1"', self.call(*asked).stderr)
        self.assertAlmostEqual(self.ask(*asked, "--exact-flags")["change"]["bound"], 0.1, 4)

    def test_units_scale_the_radius(self):
        units = self.write("units.txt", "input x, v from -9 to 9 mean 0 deviation 2\noutputs a, b\n")
        found = self.ask("robustness", self.net, self.states, "--radius", 0.1, "--tolerance", 1, "--units", units)
        self.assertAlmostEqual(found["change"]["bound"], 0.2, 4)

    def test_the_page_has_the_curve_and_escapes_names(self):
        states, page = self.write("named.csv", "<b>,v\n0,1\n2,0.1\n"), self.folder / "page.html"
        self.call("robustness", self.net, states, "--radius", 0.2, "--deviations", "--discrete", "--report", page)
        for part in ("<svg", "refuted", "0.2 deviations", "&lt;b&gt;"):
            self.assertIn(part, page.read_text())


class Questions(Case):
    def test_a_range_needs_no_requirement(self):
        inputs = self.write("inputs.txt", "input x, v from 0 to 1\noutputs a, b\n")
        first = self.ask("range", self.linear(), inputs)["outputs"][0]
        self.assertEqual((first["name"], first["attained"]), ("a", {"lower": -3, "upper": 1}))
        self.assertTrue(1 <= first["proved"]["upper"] < 1.001)
        self.refuses("nothing is required", "verify", self.linear(), inputs)

    def test_violating_rows_are_those_of_the_file(self):
        required = self.write("p.txt", "input x, v from -9 to 9\noutputs a, b\nalways a < 1\n")
        asked = [self.linear(), required, "--states", self.write("log.csv", LOG)]
        self.assertEqual(self.ask("rate", *asked)["violating_states"], [1, 3])
        found = self.ask("verify", *asked, "--count", 3)
        self.assertEqual([each["row"] for each in found["counterexamples"]], [3, 1, 2])
        self.assertEqual((found["result"], found["input"], found["states_violating"]), ("sat", [1, -1], 2))

    def test_a_semicolon_parts_the_choices(self):
        net = self.save(Node("Relu", "x"), (1, 4))
        inputs = "input a from 2 to 3\ninput b from 0 to 1\ninput c[2] from 5 to 6\n"
        for outputs, result in (("l, r, u, d", "unsat"), ("l, r; u, d", "sat"), ("l, r;\noutputs u, d", "sat")):
            required = self.write("p.txt", f"{inputs}outputs {outputs}\nnever l\n")
            self.assertEqual(self.ask("verify", net, required)["result"], result)
        self.refuses("action's name", "verify", net, self.write("p.txt", f"{inputs}outputs l, r; u, d\nnever action 1"))
        chosen = self.save(Node("ArgMax", Node("Relu", "x"), axis=1), (1, 4))
        self.refuses("the model among 4", "verify", chosen, self.write("q.txt", f"{inputs}outputs l, r; u, d\nnever l"))

    def test_an_unused_input_may_be_left_out(self):
        joined = Node("MatMul", Node("Concat", "x", "v", axis=1), WEIGHTS)
        net = self.save(joined, {"x": (1, 1), "idle": (1, 3), "v": (1, 1)})
        required = self.write("p.txt", "input x from 0 to 1\ninput v from -1 to 0\noutputs a, b\nalways a < 3.99\n")
        np.testing.assert_allclose(self.ask("verify", net, required)["input"], [1, -1], atol=0.01)
        found = self.ask("robustness", net, self.write("s.csv", "0,1\n"), "--radius", "0.1,0.2", "--tolerance", 1)
        self.assertAlmostEqual(found["change"]["bound"], 0.7, 4)

    def test_a_typed_property_may_have_thirty_thousand_scaled_inputs(self):
        net = self.save(Node("ReduceMean", "x", axes=[1]), (1, 30_000))
        lines = "".join(f"input x{i} from 0 to 2 scaled to 0 to 1\n" for i in range(30_000))
        for limit, result in ((1.1, "unsat"), (0.9, "sat")):
            required = self.write("p.txt", f"{lines}outputs u\nalways u <= {limit}\n")
            self.assertEqual(self.ask("verify", net, required)["result"], result)


class Memory(Case):
    """The memory becomes h / 2 + x, and is the output. So it stays below twice the greatest observation."""

    def leaky(self, state="h", continued="h_next"):
        after = Node("Add", Node("Mul", state, [0.5]), "x")
        return self.save({"y": Node("Relu", after), continued: after}, {"x": (1, 1), state: (1, 1)})

    def required(self, limit, more="", units=""):
        return self.write("p.txt", f"input x from 0 to 1 {units}\noutputs u\n{more}\nalways u <= {limit}\n")

    def test_every_history_counts(self):
        self.assertEqual(self.ask("verify", self.leaky(), self.required(2.1))["result"], "unsat")
        found = self.ask("verify", self.leaky(), self.required(1.9))
        self.assertEqual(found["result"], "sat")
        self.assertGreater(sum(x * 0.5**age for age, (x,) in enumerate(reversed(found["history"]))), 1.9)
        self.assertEqual(self.ask("verify", self.leaky(), self.required(1.9), "--horizon", 2)["result"], "unsat")
        self.call("verify", self.leaky(), self.required(1.9), "--require-safe", status=1)

    def test_when_narrows_only_the_last_observation(self):
        self.assertEqual(self.ask("verify", self.leaky(), self.required(0.9, "when x <= 0.1"))["result"], "sat")
        self.assertEqual(self.ask("verify", self.leaky(), self.required(1.2, "when x <= 0.1"))["result"], "unsat")

    def test_a_requirement_that_checks_nothing_is_not_proved(self):
        found = self.ask("verify", self.leaky(), self.required(2.1, "never x > 30 and u > 0"))
        self.assertEqual(found["result"], "unknown")
        self.assertIn("contradicts itself", found["reason"])

    def test_scaling_applies_to_every_observation(self):
        for limit, result in ((5.9, "sat"), (6.2, "unsat")):
            required = self.required(limit, units="scaled to 0 to 3")
            self.assertEqual(self.ask("verify", self.leaky(), required)["result"], result)

    def test_an_input_that_may_be_a_goal_is_not_taken_for_a_memory(self):
        net = self.leaky("goal", "value")
        self.refuses("--recurrent", "verify", net, self.required(2.1))
        self.assertEqual(self.ask("verify", net, self.required(2.1), "--recurrent")["result"], "unsat")
