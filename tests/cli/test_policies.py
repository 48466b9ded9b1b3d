"""What today's policies have beyond layers: choices, masks, integers, functions, spellings, and the .nnet format."""

import gzip
import unittest

import numpy as np
from graphs import DENSE, FLOAT, INT64, SPELLINGS, N, W, add, model, mul, normal
from onnx import AttributeProto, TensorProto, helper
from test_eval import EvalTest

BOOL, HALF = TensorProto.BOOL, TensorProto.FLOAT16
LOWEST = float(np.finfo(np.float32).min)


class PolicyTest(EvalTest):
    def verdict(self, graph, box, outputs, condition, *flags):
        """Whether the condition can hold on the box."""
        text = "".join(f"(declare-const X_{i} Real)" for i in range(len(box)))
        text += "".join(f"(declare-const Y_{i} Real)" for i in range(outputs))
        text += "".join(f"(assert (>= X_{i} {low}))(assert (<= X_{i} {high}))" for i, (low, high) in enumerate(box))
        net = self.write("net.onnx", graph.SerializeToString())
        asked = self.write("p.vnnlib", f"{text}(assert {condition})")
        return self.ask("verify", net, asked, "--timeout", 10, *flags)["result"]


class Spellings(PolicyTest):
    def test_each_is_read_as_one_function(self):
        for name, (result, function, _) in SPELLINGS.items():
            with self.subTest(name):
                answer = self.ask("export", self.files(model(result))[0], self.folder / "net.hpp")
                self.assertRegex(answer["type"], rf"rlverif::{function}\b")

    def test_the_least_value_is_proved_and_reached(self):
        dense = np.linspace(-4, 4, 100_001)
        for name, (result, _, values) in SPELLINGS.items():
            with self.subTest(name):
                least, graph = values(dense).min(), model(result, (1,))
                self.assertEqual(self.verdict(graph, [(-4, 4)], 1, f"(<= Y_0 {least - 1e-3})"), "unsat")
                self.assertEqual(self.verdict(graph, [(-4, 4)], 1, f"(<= Y_0 {least + 1e-3})"), "sat")

    def test_a_length_is_defined_at_zero_but_a_root_of_a_negative_number_is_not(self):
        self.assertEqual(self.verdict(model(N("ReduceL2", "x"), (2,)), [(-3, 3), (-4, 4)], 1, "(>= Y_0 5.01)"), "unsat")
        hidden = model(N("Tanh", N("Sqrt", N("Sub", mul("x", "x"), 1.0))), (1,))
        self.assertNotEqual(self.verdict(hidden, [(-3, 3)], 1, "(>= Y_0 2)"), "unsat")
        self.assertEqual(self.verdict(hidden, [(2, 3)], 1, "(>= Y_0 2)"), "unsat")


class Choices(PolicyTest):
    def test_several_choices_list_their_scores_and_actions_in_the_output_s_order(self):
        parts = N("Split", "x", [3, 2], axis=1, outputs=2)
        both = N("Concat", N("ArgMax", parts[1], axis=1), N("ArgMax", parts[0], axis=1), axis=1)
        files = self.files(model(N("Cast", both, to=FLOAT), (1, 5)), [[1, 2, 7, 9, 3], [5, 5, 0, 0, 1]])
        self.assertEqual(
            self.ask("eval", *files), {"outputs": [[9, 3, 1, 2, 7], [0, 1, 5, 5, 0]], "actions": [[0, 2], [1, 0]]}
        )
        self.assertTrue(
            self.call("eval", *files).stdout.startswith("Y_0,Y_1,Y_2,Y_3,Y_4,action_0,action_1\n9,3,1,2,7,0,2\n")
        )

    def test_one_argmax_may_make_several(self):
        answer = self.ask("eval", *self.files(model(N("ArgMax", "x", axis=0), (2, 2)), [[1, 4, 3, 2]]))
        self.assertEqual(answer, {"outputs": [[1, 3, 4, 2]], "actions": [[1, 0]]})

    def test_a_choice_may_depend_on_an_earlier_one(self):
        first = N("ArgMax", "x", axis=1, keepdims=0)
        graph = model(N("Concat", first, N("ArgMax", N("Gather", W, first), axis=1, keepdims=0), axis=0))
        answer = self.ask("eval", *self.files(graph, np.eye(4)))
        self.assertEqual(answer["actions"], [[i, W[i].argmax()] for i in range(4)])

    def test_an_index_inside_the_graph_keeps_its_tie_rule(self):
        for operator, last, index in (("ArgMax", 0, 1), ("ArgMax", 1, 2), ("ArgMin", 0, 0), ("ArgMin", 1, 3)):
            graph = model(add(N(operator, "x", axis=1, select_last_index=last), 10))
            self.assertEqual(self.ask("eval", *self.files(graph, [[0, 5, 5, 0]])), {"outputs": [[10 + index]]})

    def test_the_torque_that_a_choice_looks_up_is_verified(self):
        graph = model(N("Gather", [-2.0, 0.5, 2.0], N("ArgMax", "x")), (3,))
        self.assertEqual(self.verdict(graph, [(0, 1), (0, 2), (-2, -1)], 1, "(>= Y_0 0.6)"), "unsat")
        self.assertEqual(self.verdict(graph, [(0, 1), (0, 2), (-2, 0.01)], 1, "(>= Y_0 0.6)"), "sat")

    def test_the_mean_is_read_beside_its_sample(self):
        graph = model({"0": add(DENSE, N("RandomNormalLike", DENSE)), "1": DENSE})
        self.assertIn('"1" is the one', self.call("eval", *self.files(graph)).stderr)


class Masks(PolicyTest):
    def masked(self, then=lambda scores: scores):
        return model(then(N("Where", "legal", "x", -np.inf)), {"x": (1, 2), "legal": (1, 2)}, element={"legal": BOOL})

    def test_minus_infinity_is_printed_and_has_no_probability(self):
        self.assertEqual(self.outputs(self.masked(), [[3, 4, 1, 0]]), [[3, "-Infinity"]])
        self.assertEqual(self.outputs(self.masked(lambda z: N("Softmax", z)), [[3, 4, 1, 0]]), [[1, 0]])

    def test_nothing_is_proved_of_the_number_that_stands_for_minus_infinity(self):
        net = self.write("net.onnx", self.masked().SerializeToString())
        ports = "input x[2] from 0 to 1\ninput legal[2] from 0 to 1\noutputs a, b\n"
        self.refuses("stands for minus infinity", "verify", net, self.write("p.txt", ports + "always b > -1e30"))
        found = self.ask("range", net, self.write("p.txt", ports + "always b < 2"))["outputs"][1]
        self.assertEqual((found["proved"]["lower"], found["attained"]["lower"]), ("-Infinity", "-Infinity"))

    def test_a_masked_action_is_proved_never_chosen(self):
        for graph in (self.masked(), self.masked(lambda z: N("Softmax", z))):
            self.assertEqual(self.verdict(graph, [(-9, 9), (-9, 9), (1, 1), (0, 0)], 2, "(>= Y_1 Y_0)"), "unsat")
            self.assertEqual(self.verdict(graph, [(-9, 9), (-9, 9), (1, 1), (0, 1)], 2, "(>= Y_1 Y_0)"), "sat")

    def test_a_softmax_with_every_action_masked_has_no_value(self):
        graph = self.masked(lambda z: N("Softmax", z))
        self.refuses("is undefined at point 1", "eval", *self.files(graph, [[3, 4, 0, 0]]))
        self.assertNotEqual(self.verdict(graph, [(0, 1), (0, 1), (0, 0), (0, 0)], 2, "(>= Y_0 0.9)"), "unsat")

    def test_the_lowest_float_masks_as_well_and_keeps_its_value_where_that_shows(self):
        lowest = np.finfo(np.float32).min
        scores, shapes = N("Where", "legal", "x", lowest), {"x": (1, 2), "legal": (1, 2)}
        plain, soft = (model(result, shapes, element={"legal": BOOL}) for result in (scores, N("Softmax", scores)))
        self.assertEqual(np.float32(self.outputs(plain, [[3, 4, 1, 0]])[0][1]), lowest)
        small = model(mul(scores, 2.0**-127), shapes, element={"legal": BOOL})
        self.assertAlmostEqual(self.outputs(small, [[3, 4, 1, 0]])[0][1], -2, 5)
        self.assertEqual(self.outputs(soft, [[3, 4, 0, 0]]), [[0.5, 0.5]])
        self.assertEqual(self.verdict(soft, [(-9, 9), (-9, 9), (1, 1), (0, 0)], 2, "(>= Y_1 0.01)"), "unsat")

    def test_a_temperature_may_follow_the_mask(self):
        graph = self.masked(lambda z: N("Softmax", N("Div", z, 8.0)))
        self.assertEqual(self.outputs(graph, [[3, 4, 1, 0]]), [[1, 0]])
        self.refuses("is undefined at point 1", "eval", *self.files(graph, [[3, 4, 0, 0]]))
        for factor in (-1.0, 1e-9):
            self.refuses("mask of minus infinity", "eval", *self.files(self.masked(lambda z, by=factor: mul(z, by))))

    def test_the_clamped_logarithm_of_a_mask_is_proved_to_mask(self):
        graph = model(add("x", N("Clip", N("Log", "legal"), -3.4e38)), {"x": (1, 2), "legal": (1, 2)})
        np.testing.assert_allclose(self.outputs(graph, [[3, 4, np.e, 0]]), [[4, -3.4e38]], 1e-6)
        self.refuses("is undefined at point 1", "eval", *self.files(graph, [[3, 4, 1, -1]]))
        self.assertEqual(self.verdict(graph, [(-9, 9), (-9, 9), (1, 1), (0, 0)], 2, "(>= Y_1 Y_0)"), "unsat")

    def test_a_float_mask_is_decided_at_zero(self):
        graph = model(N("Where", N("Cast", "legal", to=BOOL), "x", -1e8), {"x": (1, 2), "legal": (1, 2)})
        self.assertEqual(self.verdict(graph, [(-9, 9), (-9, 9), (1, 1), (0, 0)], 2, "(>= Y_1 Y_0)"), "unsat")

    def two_masks(self, result):
        shapes = {"x": (1, 2), "legal": (1, 2), "safe": (1, 2)}
        return model(result, shapes, element={"legal": BOOL, "safe": BOOL})

    def test_masked_scores_tie_whatever_was_done_to_them(self):
        for value in (-np.inf, LOWEST):
            once = add("x", N("Where", "legal", 0.0, value))
            results = {"added": once, "shifted": add(N("Where", "legal", "x", value), [0.0, 1e9])}
            if value == -np.inf:
                results["twice"] = add(once, N("Where", "safe", 0.0, value))
                results["temperatures"] = N("Div", once, [0.5, 2.0])
                results["one scaled"] = N("Where", [True, False], mul(once, 4.0), once)
            for name, scores in results.items():
                with self.subTest(name, value=value):
                    graph = self.two_masks(N("ArgMax", scores, axis=1))
                    self.assertEqual(self.ask("eval", *self.files(graph, [[0, 1, 0, 0, 0, 1]]))["actions"], [0])
                    box = [(0, 1), (2, 3), (0, 0), (0, 0), (0, 0), (1, 1)]
                    self.assertEqual(self.verdict(graph, box, 2, "(>= Y_0 Y_1)"), "sat")
                    self.assertEqual(self.verdict(graph, box, 2, "(>= Y_0 Y_1)", "--reals"), "sat")
                    box[3] = (1, 1)
                    self.assertEqual(self.verdict(graph, box, 2, "(>= Y_0 Y_1)"), "unsat")

    def test_masks_of_different_numbers_do_not_mix(self):
        for first, second in (
            (LOWEST, -np.inf),
            (-1e30, -np.inf),
            (-1e30, LOWEST),
            (-3.4e38, LOWEST),
            (-np.inf, -1e30),
        ):
            graph = self.two_masks(N("Softmax", N("Where", "safe", N("Where", "legal", "x", first), second)))
            self.refuses("use one number for all masks", "eval", *self.files(graph, [[0] * 6]))

    def test_two_lowest_floats_overflow(self):
        graph = self.two_masks(N("Softmax", add(N("Where", "legal", "x", LOWEST), N("Where", "safe", 0.0, LOWEST))))
        self.assertEqual(self.outputs(graph, [[3, 4, 0, 1, 1, 0]]), [[0.5, 0.5]])
        self.refuses("overflows", "eval", *self.files(graph, [[3, 4, 0, 0, 0, 0]]))
        self.assertNotEqual(self.verdict(graph, [(0, 0)] * 6, 2, "(>= Y_0 2)"), "unsat")

    def test_nothing_is_proved_of_a_score_as_low_as_the_stand_in(self):
        box = [(-1e25, -1e24), (0, 0), (1, 1), (0, 0)]
        self.assertNotEqual(self.verdict(self.masked(), box, 2, "(>= Y_0 Y_1)"), "unsat")
        self.assertNotEqual(self.verdict(self.masked(), box, 2, "(>= Y_0 Y_1)", "--reals"), "unsat")

    def test_a_small_weight_does_not_hide_minus_infinity(self):
        net = self.write("net.onnx", self.masked().SerializeToString())
        text = "input x[2] from 1 to 2\ninput legal[2] from 0 to 1\noutputs a, b\nalways a + 1e-30 * b > 0"
        self.refuses("stands for minus infinity", "verify", net, self.write("p.txt", text))

    def test_the_usual_ways_to_mask_a_softmax_are_proved(self):
        hidden, bit = N("Where", "legal", "x", -np.inf), N("Cast", "legal", to=FLOAT)
        lowest = N("Where", "legal", "x", LOWEST)
        for name, result in {
            "assigned": N("Softmax", N("ScatterElements", "x", [[1]], [[-np.inf]], axis=1)),
            "less the largest": N("Softmax", N("Sub", hidden, N("ReduceMax", hidden, axes=[1]))),
            "exp of logarithms": N("Exp", N("LogSoftmax", hidden)),
            "categorical": N("Softmax", N("Sub", lowest, N("ReduceLogSumExp", lowest, axes=[1]))),
            "logarithm": N("Softmax", add("x", N("Log", bit))),
            "product": N("Softmax", add("x", mul(N("Sub", 1.0, bit), LOWEST))),
        }.items():
            with self.subTest(name):
                graph = model(result, {"x": (1, 2), "legal": (1, 2)}, element={"legal": BOOL})
                self.assertEqual(self.outputs(graph, [[3, 4, 1, 0]]), [[1, 0]])
                self.assertEqual(self.verdict(graph, [(-9, 9), (-9, 9), (1, 1), (0, 0)], 2, "(>= Y_1 0.01)"), "unsat")

    def test_many_masks_may_be_left_free(self):
        result = N("Softmax", add("x", N("Where", "legal", 0.0, -np.inf)))
        graph = model(result, {"x": (1, 20), "legal": (1, 20)}, element={"legal": BOOL})
        box = [(-9, 9)] * 20 + [(0, 0), (1, 1)] + [(0, 1)] * 18
        self.assertEqual(self.verdict(graph, box, 20, "(>= Y_0 0.01)"), "unsat")

    def test_attention_takes_an_added_mask(self):
        result = N("Attention", "x", "x", "x", N("Where", "legal", 0.0, -np.inf))
        graph = model(result, {"x": (1, 1, 2, 1), "legal": (2, 2)}, 23, {"legal": BOOL})
        self.assertEqual(self.outputs(graph, [[3, 4, 1, 0, 0, 1]]), [[3, 4]])
        self.refuses("is undefined at point 1", "eval", *self.files(graph, [[3, 4, 0, 0, 0, 1]]))

    def test_export_warns_of_the_stand_in(self):
        answer = self.ask("export", self.files(self.masked())[0], self.folder / "net.hpp")
        self.assertIn("where a mask makes an output -inf", " ".join(answer["warnings"]))


class Types(PolicyTest):
    def test_a_function_of_real_numbers_is_refused_on_integers(self):
        softsign = N("Div", "x", add(N("Abs", "x"), 1))
        halved = N("Gemm", "x", np.eye(4, dtype=np.int64), alpha=0.5)
        for result in (softsign, halved, N("ReduceLogSumExp", "x"), N("Erf", "x")):
            self.refuses("real numbers in int64", "eval", *self.files(model(result, element=INT64), [[1, 2, 3, 4]]))

    def test_an_integer_that_float32_cannot_hold_is_refused(self):
        graph = model(N("Cast", N("Sub", "x", 2**24 - 1), to=FLOAT), (1,), element=INT64)
        self.assertEqual(self.outputs(graph, [[2**24]]), [[1]])
        net, points = self.files(graph, [[2**24 + 1]])
        self.refuses("skip whole numbers", "eval", net, points)
        asked = self.write("p.txt", f"input x from 0 to {2**24 + 1}\noutputs y\nalways y < 9")
        for command in ("verify", "range"):
            self.refuses("skip whole numbers", command, net, asked)

    def test_a_product_of_integers_is_neither_rounded_nor_taken_not_to_wrap(self):
        graph = model(mul("x", "x"), (1,), element=TensorProto.INT32)
        self.assertEqual(self.outputs(graph, [[4095]]), [[4095**2]])
        self.refuses("overflows", "eval", *self.files(graph, [[4097]]))
        self.assertEqual(self.verdict(graph, [(1, 4000)], 1, "(<= Y_0 -9)"), "unsat")
        self.assertNotEqual(self.verdict(graph, [(50_000, 50_000)], 1, "(<= Y_0 -9)"), "unsat")

    def test_a_batch_normalisation_may_have_channels_that_underflow(self):
        result = N("BatchNormalization", "x", [1.5, 1e-41], [0.0, 2.0], [6e-45, 0.3], [1.0, 0.5])
        graph = model(result, (1, 2))
        np.testing.assert_allclose(self.outputs(graph, [[2, 5]]), [[3, 2]], 1e-4)
        self.assertEqual(self.verdict(graph, [(0, 2), (0, 5)], 2, "(or (>= Y_0 3.01) (>= Y_1 2.01))"), "unsat")

    def test_integers_are_columns_and_must_be_whole_and_in_range(self):
        graph = model(
            add("x", N("Cast", "pixel", to=FLOAT)), {"pixel": (1,), "x": (1,)}, element={"pixel": TensorProto.UINT8}
        )
        self.assertEqual(self.outputs(graph, [[255, 0.5]]), [[255.5]])
        for wrong in (0.5, 256, -1):
            self.refuses(
                f'has {wrong} in column 1, but that is of the input "pixel"', "eval", *self.files(graph, [[wrong, 0]])
            )

    def test_a_proof_covers_each_state_of_a_one_hot_observation(self):
        graph = model(N("MatMul", N("OneHot", "x", 4, [0.0, 1.0]), [[1.0], [5.0], [2.0], [9.0]]), (1,), element=INT64)
        self.assertEqual(self.verdict(graph, [(0, 2)], 1, "(>= Y_0 5.5)"), "unsat")
        self.assertEqual(self.verdict(graph, [(0, 2)], 1, "(>= Y_0 4.5)"), "sat")
        self.assertEqual(self.verdict(graph, [(-1, 0)], 1, "(>= Y_0 8)"), "sat")

    def test_float16_is_rounded_at_the_ends_and_proofs_allow_for_it_between(self):
        big = np.float16(2048)
        graph = model(N("Sub", add("x", big), big), (1,), element=HALF)
        self.assertEqual(self.outputs(graph, [[0.75], [2.0**-11 + 1]]), [[0.75], [1]])
        # In float16 throughout, 0.75 + 2048 - 2048 is 0.
        self.assertNotEqual(self.verdict(graph, [(0.7, 0.8)], 1, "(<= Y_0 0.1)"), "unsat")
        self.assertEqual(self.verdict(graph, [(0.7, 0.8)], 1, "(<= Y_0 0.1)", "--reals"), "unsat")
        self.assertEqual(self.verdict(graph, [(0.7, 0.8)], 1, "(<= Y_0 -1)"), "unsat")

    def test_int8_rounds_to_even_before_its_zero_point_and_saturates(self):
        zero = np.int8(1)
        graph = model(N("DequantizeLinear", N("QuantizeLinear", "x", 0.5, zero), 0.5, zero), (1,))
        self.assertEqual(self.outputs(graph, [[0.25], [0.75], [99], [-99]]), [[0], [1], [63], [-64.5]])
        self.assertEqual(self.verdict(graph, [(0, 0.3)], 1, "(>= Y_0 0.4)"), "sat")
        self.assertEqual(self.verdict(graph, [(0, 0.7)], 1, "(>= Y_0 0.6)"), "unsat")


class Nesting(PolicyTest):
    @staticmethod
    def function(name, nodes):
        imports = [helper.make_opsetid("", 13), helper.make_opsetid("own", 1)]
        return helper.make_function("own", name, ["x"], ["y"], nodes, imports, ["slope"])

    @staticmethod
    def passing(node, name):
        node.attribute.append(AttributeProto(name=name, ref_attr_name="slope", type=AttributeProto.FLOAT))
        return node

    def test_functions_nest_and_pass_their_attributes_on(self):
        graph = model(add(N("Twice", "x", domain="own", slope=0.5), N("Twice", "x", domain="own")), (1,))
        leak = self.passing(helper.make_node("LeakyRelu", ["x"], ["y"]), "alpha")
        calls = [self.passing(helper.make_node("Leak", [a], [b], domain="own"), "slope") for a, b in ("xt", "ty")]
        graph.functions.extend([self.function("Twice", calls), self.function("Leak", [leak])])
        np.testing.assert_allclose(self.outputs(graph, [[-1]]), [[-0.2501]], 1e-6)

    def test_functions_that_never_end_are_refused(self):
        def calling(name):
            return [helper.make_node(name, [a], [b], domain="own") for a, b in ("xt", "ty")]

        endless, doubling = (model(N("F0", "x", domain="own")) for _ in range(2))
        endless.functions.append(self.function("F0", calling("F0")))
        doubling.functions.extend(self.function(f"F{i}", calling(f"F{i + 1}")) for i in range(30))
        self.refuses("call themselves", "eval", *self.files(endless))
        self.refuses("past the limit of 1048576 nodes", "eval", *self.files(doubling))

    def test_only_the_branch_that_a_constant_condition_takes_must_make_sense(self):
        def branch(operator):
            result = [helper.make_empty_tensor_value_info("t")]
            return helper.make_graph([helper.make_node(operator, ["x"], ["t"])], "branch", [], result)

        def graph(condition, otherwise="Tan"):
            return model(N("If", condition, then_branch=branch("Neg"), else_branch=branch(otherwise)), (1,))

        self.assertEqual(self.outputs(graph(N("Equal", N("Size", "x"), 1)), [[2]]), [[-2]])
        self.refuses("node 2 (Tan)", "eval", *self.files(graph(N("Equal", N("Size", "x"), 2))))
        self.assertEqual(self.outputs(graph(N("Less", "x", 0.0), "Identity"), [[-2], [3]]), [[2], [3]])


class Nnet(PolicyTest):
    FIRST, SECOND = normal(3, 2).astype(float), normal(2, 3).astype(float)
    HEAD = "// A comment.\n2,2,2,3,\n2,3,2,\n0,\n-1,0,\n1,100,\n0.5,50,7,\n2,100,3,\n"

    def text(self):
        rows = [*self.FIRST, [0.1], [0.2], [0.3], *self.SECOND, [-1], [1]]
        return self.HEAD + "".join(",".join(map(str, row)) + ",\r\n" for row in rows)

    def test_inputs_are_clipped_and_normalised_and_outputs_scaled_back(self):
        points = np.array([[0.3, 20], [-5, 300], [2, -1]])
        hidden = (np.clip(points, [-1, 0], [1, 100]) - [0.5, 50]) / [2, 100] @ self.FIRST.T + [0.1, 0.2, 0.3]
        wanted = (np.maximum(hidden, 0) @ self.SECOND.T + [-1, 1]) * 3 + 7
        table = self.files(model(DENSE), points)[1]
        for net in (self.write("a.nnet", self.text()), self.write("a.gz", gzip.compress(self.text().encode()))):
            np.testing.assert_allclose(self.ask("eval", net, table)["outputs"], wanted, 1e-12)

    def test_a_damaged_file_is_refused_by_its_line(self):
        table, text = self.files(model(DENSE), [[0, 0]])[1], self.text()
        for message, damaged in {
            "line 7: it should hold the means: 3 numbers": text.replace("50,7,", "50,"),
            "line 3: the first and the last size": text.replace("2,3,2,", "2,3,1,"),
            "line 6: the limits of input 1 are crossed": text.replace("1,100,", "1,-100,"),
            "line 8: the range of input 0 is 0": text.replace("2,100,3", "0,100,3"),
            'line 12: "nan" is not a finite number': text.replace("\n0.1,", "\nnan,"),
            "the file ends before a bias": text[:-4],
            "line 19: there is more": text + "1,\n",
        }.items():
            with self.subTest(message):
                self.refuses(message, "eval", self.write("a.nnet", damaged), table)


if __name__ == "__main__":
    unittest.main()
