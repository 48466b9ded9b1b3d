"""`robustness`, `range`, and `verify` with recorded states, several choices, unused inputs and a memory."""

import numpy as np
from graphs import Node, model
from onnx import TensorProto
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


class Integers(Case):
    def ask_at(self, result, shape, types, state, *flags):
        net = self.write("net.onnx", model(result, shape, element=types).SerializeToString())
        self.asked = ["robustness", net, self.write("states.csv", ",".join(map(str, state)) + "\n")]
        return self.ask(*self.asked, *flags)

    def test_pixels_move_by_whole_levels_within_their_type(self):
        # The lead is 255 - 0 + 10 - 257.5. Each level takes 3 from it, and none can add more than 1.
        lead = Node("Add", Node("MatMul", Node("Cast", "x", to=1), np.float32([[1], [-1], [1]])), [-257.5])
        scores = Node("Concat", lead, np.float32([[0]]), axis=1)
        case = (scores, (1, 3), TensorProto.UINT8, [255, 0, 10])
        (state,) = self.ask_at(*case, "--radius", 1, "--discrete")["states"]
        self.assertEqual((state["result"], state["certified_radius"], state["refuted_radius"]), ("unsat", 2, 3))
        (state,) = self.ask_at(*case, "--radius", 3.9, "--discrete")["states"]
        self.assertEqual((state["result"], state["input"]), ("sat", [252, 3, 7]))
        self.refuses("below 1", *self.asked, "--radius", 0.004, "--discrete")
        rising = Node("Max", lead, [7.5])
        found = self.ask_at(rising, *case[1:], "--radius", 2, "--tolerance", 2.5)
        self.assertEqual((found["proved"], found["change"]["found"]), (1, 2))

    def test_masks_and_indices_move_only_if_asked(self):
        picked = Node("Gather", np.float32([0, 10, 20, 30]), Node("Cast", "i", to=TensorProto.INT64))
        for other, kind, value in (
            (picked, TensorProto.UINT8, 2),
            (picked, TensorProto.INT64, 2),
            (Node("Mul", Node("Cast", "i", to=1), 10.0), TensorProto.INT8, 1),
            (Node("Where", "i", 10.0, 0.0), TensorProto.BOOL, 1),
        ):
            with self.subTest(kind=kind):
                case = (Node("Add", "x", other), {"x": (1,), "i": (1,)}, {"i": kind}, [0.5, value], "--tolerance", 2)
                self.assertEqual(self.ask_at(*case, "--radius", 1)["proved"], 1)
                self.assertEqual(self.ask_at(*case, "--radius", "1,1")["refuted"], 1)

    def test_the_worst_corner_of_an_image_is_found(self):
        signs = np.random.default_rng(0).choice([-1, 1], (5000, 1)).astype(np.float32)
        total = Node("MatMul", Node("Cast", "x", to=1), signs)
        found = self.ask_at(total, (1, 5000), TensorProto.UINT8, [9] * 5000, "--radius", 1, "--tolerance", 4999)
        self.assertEqual((found["refuted"], found["change"]["found"]), (1, 5000))


class Wiring(Case):
    """The memories become a / 2 + x and b / 4 + 3 x, so they stay below 2 and 4. The action is the first."""

    def cell(self, inputs=("x", "h_in", "c_in"), outputs=("y", "h_out", "c_out"), order="xab yab"):
        x, a, b = inputs
        after = {
            "a": Node("Add", Node("Mul", a, [0.5]), x),
            "b": Node("Add", Node("Mul", b, [0.25]), Node("Mul", x, [3.0])),
        }
        after["y"] = Node("Relu", after["a"])
        taken, given = order.split()
        results = {outputs["yab".index(letter)]: after[letter] for letter in given}
        return self.save(results, {inputs["xab".index(letter)]: (1, 1) for letter in taken})

    def required(self, limit):
        return self.write("p.txt", f"input x from 0 to 1\noutputs u\nalways u <= {limit}\n")

    def assert_read_rightly(self, net, *flags):
        for limit, result in ((1.9, "sat"), (2.1, "unsat")):
            self.assertEqual(self.ask("verify", net, self.required(limit), *flags)["result"], result)

    def test_names_pair_the_states_in_any_order(self):
        for order in ("xab yab", "xab yba", "xab aby", "abx yab", "bxa bya"):
            with self.subTest(order):
                self.assert_read_rightly(self.cell(order=order))
                self.assertIn("h_out to h_in", self.call("verify", self.cell(order=order), self.required(3)).stderr)

    def test_without_names_the_graph_must_bear_the_order_out(self):
        names = (("x", "p", "q"), ("y", "r", "s"))
        self.assert_read_rightly(self.cell(*names), "--recurrent")
        for order in ("xab yba", "xab aby", "abx yab"):
            with self.subTest(order):
                net = self.cell(*names, order)
                self.refuses("--state-outputs", "verify", net, self.required(3), "--recurrent")
                self.assert_read_rightly(net, "--state-outputs", "q=s,p=r")
        self.assert_read_rightly(self.cell(*names, "xab yba"), "--state-outputs", "r,s")

    def test_an_observation_is_not_taken_for_a_memory_because_it_comes_last(self):
        after = Node("Tanh", Node("Add", Node("MatMul", "p", [[0.5]]), Node("MatMul", "obs", [[2.0]])))
        net = self.save({"y": Node("Relu", after), "r": after}, {"p": (1, 1), "obs": (1, 1)})
        self.refuses("--state-outputs", "verify", net, self.required(3), "--recurrent")

    def test_names_that_cross_are_refused(self):
        net = self.cell(outputs=("y", "c_out", "h_out"))
        self.refuses("--state-outputs h_in=OUTPUT,c_in=OUTPUT", "verify", net, self.required(3))
        self.assert_read_rightly(net, "--state-outputs", "h_in=c_out,c_in=h_out")
        self.refuses("names suggest", "verify", self.cell(), self.required(3), "--state-outputs", "c_out,h_out")
        self.refuses("INPUT=OUTPUT", "verify", self.cell(), self.required(3), "--state-outputs", "h_in=h_out,c_out")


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

    def test_nothing_is_proved_of_the_stand_in_for_a_mask(self):
        after = Node("Add", Node("Mul", "h", [0.5]), "x")
        masked = Node("Where", Node("Greater", "x", 0.5), Node("Relu", after), -np.inf)
        net = self.save({"y": masked, "h_next": after}, {"x": (1, 1), "h": (1, 1)})
        required = self.write("p.txt", "input x from 0 to 1\noutputs u\nalways u >= -1e30\n")
        self.refuses("minus infinity", "verify", net, required)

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
