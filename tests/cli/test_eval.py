"""`rlverif eval`, and through it the ONNX reader."""

import gzip
import unittest

import numpy as np
from graphs import CASES, DENSE, DOUBLE, INT64, TANH, B, C, N, W, case_model, model
from onnx import TensorProto
from program import ROOT, ProgramTest

DATA = ROOT / "tests/io/files"


class EvalTest(ProgramTest):
    def files(self, graph, points=((1, 2, 3, 4),)):
        np.savetxt(self.folder / "points.csv", points, delimiter=",")
        return self.write("net.onnx", graph.SerializeToString()), self.folder / "points.csv"

    def outputs(self, graph, points, *flags):
        return self.ask("eval", *self.files(graph, points), *flags)["outputs"]


class Answers(EvalTest):
    def test_every_operator_agrees_with_numpy(self):
        rng = np.random.default_rng(1)
        for name, (_, shape, reference, *_) in CASES.items():
            with self.subTest(name):
                points = rng.normal(size=(5, *shape)).astype(np.float32)
                wanted = [np.ravel(reference(x.astype(float))) for x in points]
                np.testing.assert_allclose(self.outputs(case_model(name), points.reshape(5, -1)), wanted, 1e-5, 1e-5)

    def test_exported_policies_agree_with_onnx_runtime(self):
        for name, inputs, key in (("lunarlander_ppo_full_batch", 8, "actions"), ("pendulum_sac_actor", 3, "outputs")):
            with self.subTest(name):
                recorded = np.loadtxt(DATA / f"{name}.io.csv", delimiter=",", skiprows=1)
                np.savetxt(self.folder / "points.txt", recorded[:, :inputs])
                answer = self.ask("eval", DATA / f"{name}.onnx", self.folder / "points.txt")
                np.testing.assert_allclose(np.ravel(answer[key]), recorded[:, inputs], atol=1e-5)

    def test_a_final_argmax_gives_scores_and_actions_by_its_tie_rule(self):
        for last, action in ((0, 1), (1, 2)):
            graph = model(N("Reshape", N("Cast", N("ArgMax", "x", axis=1, select_last_index=last), to=INT64), [-1]))
            files = self.files(graph, [[0, 0.5, 0.5, -1]])
            self.assertEqual(self.ask("eval", *files), {"outputs": [[0, 0.5, 0.5, -1]], "actions": [action]})
            self.assertEqual(self.call("eval", *files).stdout, f"Y_0,Y_1,Y_2,Y_3,action\n0,0.5,0.5,-1,{action}\n")

    def test_only_the_chosen_output_must_be_supported(self):
        graph = model({"mean": N("Neg", "x"), "sample": N("RandomNormalLike", "x"), "0": N("Relu", "x")})
        point = [[1, -2, 3, -4]]
        self.assertEqual(self.ask("eval", *self.files(graph, point), "--output", "mean"), {"outputs": [[-1, 2, -3, 4]]})
        self.assertEqual(self.outputs(graph, point, "--output", "0"), [[1, 0, 3, 0]])
        self.assertEqual(self.outputs(graph, point, "--output", "2"), [[1, 0, 3, 0]])
        self.refuses("(RandomNormalLike)", "eval", *self.files(graph), "--output", "sample")
        self.refuses('the outputs are "mean", "sample", "0"', "eval", *self.files(graph), "--output", "value")

    def test_several_inputs_follow_one_another(self):
        graph = model(N("Concat", "goal", "state", axis=1), {"state": ("batch", 2), "goal": (None, 1)})
        self.assertEqual(self.outputs(graph, [[1, 2, 3]]), [[3, 1, 2]])

    def test_nodes_may_come_in_any_order(self):
        graph = model(N("Neg", N("Relu", "x")))
        graph.graph.node.reverse()
        self.assertEqual(self.outputs(graph, [[1, -2, 3, 4]]), [[-1, 0, -3, -4]])

    def test_constants_are_added_one_after_the_other(self):
        graph = model(N("Sub", N("Add", "x", 2.0**24), 2.0**24), (1,))
        self.assertEqual(self.outputs(graph, [[0.5]]), [[0]])

    def test_float64_is_kept_until_the_graph_narrows_it(self):
        point = [[1 + 2**-40]]
        self.assertEqual(self.outputs(model(N("Relu", "x"), (1,), element=DOUBLE), point), point)
        self.assertEqual(self.outputs(model(N("Cast", "x", to=TensorProto.FLOAT), (1,), element=DOUBLE), point), [[1]])

    def test_overflow_is_infinity(self):
        self.assertEqual(self.outputs(model(N("Exp", "x"), (1,)), [[100]]), [["Infinity"]])

    def test_numbered_columns_out_of_order_are_refused(self):
        net, _ = self.files(model(TANH, (3,)))
        self.assertEqual(self.call("eval", net, self.write("a.csv", "x9,x10,v1\n1,2,3")).stderr, "")
        self.refuses('"x10" comes before "x2"', "eval", net, self.write("b.csv", "x1,x10,x2\n1,2,3"))

    def test_a_model_may_be_gzipped(self):
        net, points = self.files(model(N("Neg", "x")))
        packed = self.write("net.onnx.gz", gzip.compress(net.read_bytes()))
        self.assertEqual(self.ask("eval", packed, points)["outputs"], [[-1, -2, -3, -4]])
        self.refuses("truncated", "eval", self.write("cut.onnx.gz", packed.read_bytes()[:-5]), points)


class Refusals(EvalTest):
    def test_what_cannot_be_read_is_named(self):
        almost_zero = N("Sub", N("Div", 1.0, 3.0), 0.33333334)
        for message, graph in {
            'net.onnx: node 0 "wave" (Tan)': model(N("Tan", "x", name="wave")),
            "export a single step": model(N("RNN", "x", W.T[None], W[None, :3], hidden_size=3), (1, 1, 4)),
            "(Pow): a power whose exponent": model(N("Pow", "x", TANH)),
            "a cast to uint8 of what has not been clipped": model(N("Cast", "x", to=TensorProto.UINT8)),
            "arithmetic in uint8 may overflow": model(N("Add", "x", "x"), element=TensorProto.UINT8),
            "division of whole numbers": model(N("Div", "x", 2), element=INT64),
            "bfloat16 is not supported": model(N("Cast", "x", to=TensorProto.BFLOAT16)),
            'the input "x" is string': model(N("Cast", "x", to=DOUBLE), element=TensorProto.STRING),
            "(Mul): it computes with a mask of minus infinity": model(N("Mul", N("Add", "x", -np.inf), 0.0)),
            "(Celu): Celu with -1": model(N("Celu", "x", alpha=-1.0)),
            "export the model by tracing": model(N("Loop", "x")),
            "holds a zero": model(N("Div", "x", 0.0)),
            'the domain "com.example"': model(N("Relu", "x", domain="com.example")),
            'attribute "axis" is not supported': model(N("Add", "x", C, broadcast=1, axis=0), opset=6),
            'attribute "alpha" has the wrong type': model(N("LeakyRelu", "x", alpha=2)),
            "(Dropout): it is in training mode": model(N("Dropout", "x", 0.5, True)),
            "(BatchNormalization): it is in training": model(N("BatchNormalization", "x", C, C, C, C, outputs=3)),
            "a further result of a node": model(N("Dropout", "x", outputs=2)[1]),
            'tensor "c0": it holds a NaN': model(N("MatMul", "x", W * np.nan)),
            'tensor "c1" gives a weight or a bias that is not finite': model(N("Add", DENSE, B * np.inf)),
            "so much cancellation": model(N("Mul", "x", almost_zero)),
            "[1, 4] and [3] do not fit": model(N("Add", "x", B)),
            "the index 4 is outside": model(N("Gather", "x", 4, axis=1)),
            "does not depend on the inputs": model(N("Shape", "x")),
            'nothing computes the tensor "z"': model(N("Relu", "z")),
            "depends on itself": model(N("Relu", "y")),
            "opset 99": model(TANH, opset=99),
            "limit of 16777216 elements": model(N("Expand", "x", [2**20, 2**20, 1])),
            "limit of 2097152 outputs": model(N("Expand", "x", [2**20, 4])),
            "limit of 2097152 inputs": model(TANH, (2000, 2000)),
            "33554432 weights": model(N("CumSum", "x", 0), (6000,)),
            "has 3 inputs, but the rows of": model(TANH, (3,)),
        }.items():
            with self.subTest(message):
                self.refuses(message, "eval", *self.files(graph))

    def test_a_tensor_must_hold_what_its_shape_declares(self):
        graph = model(DENSE)
        graph.graph.initializer[0].dims[1] = 2**20
        self.refuses('tensor "c0": it is truncated', "eval", *self.files(graph))

    def test_external_data_stays_inside_the_folder(self):
        (self.folder / "model/weights").mkdir(parents=True)
        outside = self.write("outside.bin", b"skip" + C.tobytes())
        self.write("model/weights/inside.bin", outside.read_bytes())
        (self.folder / "model/link.bin").symlink_to(outside)

        def files(location, offset="4"):
            graph = model(N("Add", "x", C))
            stored = graph.graph.initializer[0]
            stored.ClearField("raw_data")
            stored.data_location = TensorProto.EXTERNAL
            stored.external_data.add(key="location", value=location)
            stored.external_data.add(key="offset", value=offset)
            net, points = self.files(graph, [[0, 0, 0, 0]])
            return net.rename(self.folder / "model/net.onnx"), points

        np.testing.assert_allclose(self.ask("eval", *files("weights/inside.bin"))["outputs"], [C], 1e-6)
        for location in ("../outside.bin", str(outside), "link.bin"):
            self.refuses("is not inside the model's folder", "eval", *files(location))
        self.refuses("keep it beside the model", "eval", *files("absent.bin"))
        self.refuses("is not a regular file", "eval", *files("weights"))
        self.refuses("is truncated", "eval", *files("weights/inside.bin", offset="5"))


if __name__ == "__main__":
    unittest.main()
