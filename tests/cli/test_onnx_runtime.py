"""Policies in float16 and int8, against ONNX Runtime. It needs requirements.txt, which `./dev test onnx` installs."""

import logging
import unittest
from decimal import Decimal

import numpy as np
import onnx
import onnxruntime
from graphs import CASES, SPELLINGS, N, case_model, model, normal
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers import float16
from program import ROOT, ProgramTest

CARTPOLE = ROOT / "examples/data/cartpole.onnx"
STATES = (np.random.default_rng(0).uniform(-1, 1, (1000, 4)) * [2, 1, 0.2, 1]).astype(np.float32)
logging.disable(logging.WARNING)
onnxruntime.set_default_logger_severity(3)


def run(path, points, optimised=True):
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    kind = np.float16 if "16" in port.type else np.float32
    return np.array([session.run(None, {port.name: x.reshape(shape).astype(kind)})[0].ravel() for x in points], float)


def through_bytes(values, scale, zero=128, kind=np.uint8):
    zero = kind(zero)
    return N("DequantizeLinear", N("QuantizeLinear", values, scale, zero), scale, zero)


def stored(numbers, scale=0.01, zero=0, **attributes):
    return N("DequantizeLinear", numbers, scale, np.full(np.shape(scale), zero, numbers.dtype), **attributes)


WEIGHTS = np.random.default_rng(2).integers(-60, 60, (4, 4)).astype(np.int8)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, path, points):
        name = onnx.load(path).graph.input[0].name
        self.rows = ({name: x[None]} for x in points)

    def get_next(self):
        return next(self.rows, None)


class Runtime(ProgramTest):
    def outputs(self, path, points):
        np.savetxt(self.folder / "points.csv", points.reshape(len(points), -1), delimiter=",")
        return np.array(self.ask("eval", path, self.folder / "points.csv")["outputs"])

    def quantised(self, source=CARTPOLE, points=STATES, **options):
        path = self.folder / "int8.onnx"
        # With the full range, processors that lack VNNI saturate sums of two products at 16 bits.
        quantization.quantize_static(source, path, Calibration(source, points[:200]), reduce_range=True, **options)
        return path

    def verdict(self, path, centre, radius, condition):
        text = (
            "".join(f"(declare-const X_{i} Real)" for i in range(4))
            + "(declare-const Y_0 Real)(declare-const Y_1 Real)"
        )
        for i, x in enumerate(centre.tolist()):
            text += f"(assert (>= X_{i} {x - radius!r}))(assert (<= X_{i} {x + radius!r}))"
        return self.ask("verify", path, self.write("p.vnnlib", f"{text}(assert {condition})"), "--timeout", 2)["result"]

    def assert_proofs_cover_the_runtime(self, path, margin):
        """What the runtime reaches is never proved out of reach, and `margin` beyond it is."""
        rng = np.random.default_rng(1)
        for centre in STATES[:5]:
            points = (centre + rng.uniform(-9e-4, 9e-4, (200, 4))).astype(np.float32)
            most = max(run(path, points, optimised)[:, 0].max() for optimised in (False, True))
            self.assertNotEqual(self.verdict(path, centre, 1e-3, f"(>= Y_0 {most})"), "unsat")
            self.assertEqual(self.verdict(path, centre, 1e-3, f"(>= Y_0 {most + margin})"), "unsat")

    def test_the_graphs_that_numpy_judges_are_what_the_runtime_computes(self):
        compared = 0
        for name, (_, shape, *_) in CASES.items():
            path, points = self.write("net.onnx", case_model(name).SerializeToString()), normal(5, *shape)
            try:
                wanted = run(path, points, optimised=False)
            except Exception:  # It lacks some old and new versions.
                continue
            with self.subTest(name):
                np.testing.assert_allclose(self.outputs(path, points), wanted, 1e-4, 1e-4)
            compared += 1
        self.assertGreater(compared, 0.9 * len(CASES))

    def test_a_proof_covers_where_the_runtime_s_activation_is_furthest_off(self):
        line = np.linspace(-30, 30, 200_000, dtype=np.float32)
        graphs = {name: (result, line) for name, (result, *_) in SPELLINGS.items()}
        for name in ("Gelu", "Mish", "Selu", "Celu", "HardSwish", "HardSigmoid", "Softsign", "Erf", "Atan"):
            graphs[name] = N(name, "x"), line
        for name, result in (("Log", N("Log", "x")), ("Sqrt", N("Sqrt", "x")), ("Pow", N("Pow", "x", -1.7))):
            graphs[name] = result, np.exp(line)
        for name, (result, points) in graphs.items():
            with self.subTest(name):
                theirs = run(self.write("all.onnx", model(result, points.shape, 20).SerializeToString()), points[None])[
                    0
                ]
                exact = self.write(
                    "exact.onnx", model(result, (1,), 20, element=onnx.TensorProto.DOUBLE).SerializeToString()
                )
                worst = np.argmax(np.abs(theirs - self.outputs(exact, points)[:, 0]) / (1 + np.abs(theirs)))
                text = "(declare-const X_0 Real)(declare-const Y_0 Real)"
                text += f"(assert (= X_0 {Decimal(float(points[worst]))}))(assert (= Y_0 {Decimal(theirs[worst])}))"
                net = self.write("net.onnx", model(result, (1,), 20).SerializeToString())
                self.assertNotEqual(self.ask("verify", net, self.write("p.vnnlib", text))["result"], "unsat")

    def test_static_int8_gives_the_runtime_s_numbers(self):
        for form in (QuantFormat.QDQ, QuantFormat.QOperator):
            for kind, per_channel in ((QuantType.QInt8, False), (QuantType.QUInt8, True)):
                with self.subTest(form=form, kind=kind):
                    path = self.quantised(quant_format=form, activation_type=kind, per_channel=per_channel)
                    got, wanted = self.outputs(path, STATES), run(path, STATES)
                    self.assertGreater(np.isclose(got, wanted, 1e-6, 1e-6).mean(), 0.995)
                    self.assertGreater(np.abs(wanted - run(CARTPOLE, STATES)).max(), 0.1)

    def test_quantised_convolutions_and_gates(self):
        features = N("LeakyRelu", N("Conv", "x", normal(4, 2, 3, 3), normal(4), pads=[1, 1, 1, 1]), alpha=0.1)
        sums = N(
            "Add", N("MatMul", N("Flatten", N("MaxPool", features, kernel_shape=[2, 2])), normal(64, 3)), normal(3)
        )
        graph = onnx.shape_inference.infer_shapes(model(N("Mul", sums, N("Sigmoid", sums)), (1, 2, 5, 5)))
        source, points = self.write("float.onnx", graph.SerializeToString()), normal(300, 2, 5, 5)
        for form in (QuantFormat.QDQ, QuantFormat.QOperator):
            with self.subTest(form):
                path = self.quantised(source, points, quant_format=form, activation_type=QuantType.QUInt8)
                self.assertGreater(np.isclose(self.outputs(path, points), run(path, points), 1e-5, 1e-5).mean(), 0.99)

    def test_dynamic_int8_gives_the_runtime_s_numbers(self):
        path = self.folder / "dynamic.onnx"
        quantization.quantize_dynamic(CARTPOLE, path, reduce_range=True)
        self.assertGreater(np.isclose(self.outputs(path, STATES), run(path, STATES), 1e-4, 1e-4).mean(), 0.99)

    def test_a_proof_about_int8_covers_its_rounding(self):
        self.assert_proofs_cover_the_runtime(self.quantised(), margin=10)

    def test_a_proof_covers_a_float_bias_that_the_runtime_quantises(self):
        def through_integers(values):
            return N("DequantizeLinear", N("QuantizeLinear", values, 1.0, np.uint8(0)), 1.0, np.uint8(0))

        # With x = 1 the sum is 1.3 + 0.2, which the runtime makes 1.3 + 0 by rounding the bias to the weights' scale.
        bias = np.float32([0.21])
        weights = N("DequantizeLinear", np.int8([[1]]), 1.3, np.int8(0))
        graph = model(through_integers(N("Gemm", through_integers("x"), weights, bias)), (1, 1))
        path, one = self.write("net.onnx", graph.SerializeToString()), np.ones((1, 1), np.float32)
        self.assertEqual([run(path, one, optimised).item() for optimised in (False, True)], [2, 1])
        text = "input x from 1 to 1\noutputs y\nalways y >= "
        self.assertNotEqual(self.ask("verify", path, self.write("p.txt", text + "1.5"))["result"], "unsat")
        self.assertEqual(self.ask("verify", path, self.write("p.txt", text + "0.5"))["result"], "unsat")
        floats = model(through_integers(N("Gemm", through_integers("x"), np.float32([[1.3]]), bias)), (1, 1))
        self.refuses(
            "has float weights", "verify", self.write("net.onnx", floats.SerializeToString()), self.folder / "p.txt"
        )

    def assert_points_are_covered(self, path, width):
        """Where the two sessions differ most, Y_0 - Y_1 has a proved range that holds both, and is narrow."""
        plain, optimised = (run(path, STATES, each) @ [1, -1, 0, 0] for each in (False, True))
        for i in np.argsort(optimised - plain)[[0, 1, -2, -1]]:
            box = "".join(f"input x{k} from {Decimal(x)} to {Decimal(x)}\n" for k, x in enumerate(STATES[i].tolist()))
            low, high = sorted((plain[i], optimised[i]))
            for claim, proved in (
                (f"a - b >= {low + 1e-5:.7f}", False),
                (f"a - b <= {high - 1e-5:.7f}", False),
                (f"a - b >= {low - width:.7f}", True),
            ):
                required = self.write("p.txt", f"{box}outputs a, b, c, d\nalways {claim}\n")
                self.assertEqual(self.ask("verify", path, required, "--timeout", 2)["result"] == "unsat", proved, claim)

    def test_a_proof_covers_what_the_optimiser_rewrites(self):
        x = through_bytes("x", 0.02)
        signed = through_bytes("x", 0.02, 0, np.int8)
        for name, (result, width) in {
            "softmax": (through_bytes(N("Softmax", x), 1 / 255, 0), 0.02),
            "softmax in coarse steps": (through_bytes(N("Softmax", signed), 0.011, -128, np.int8), 0.06),
            "weights alone": (N("MatMul", "x", stored(WEIGHTS)), 0.04),
            "weights alone, with a bias": (N("Gemm", "x", stored(WEIGHTS), np.float32([1, 2, 3, 4])), 0.04),
            "weights after a Relu": (N("MatMul", N("Relu", x), stored(WEIGHTS)), 0.04),
            "weights after 16 bits": (N("MatMul", through_bytes("x", 0.001, 0, np.int16), stored(WEIGHTS)), 0.04),
            "weights after shared bytes": (N("Max", N("MatMul", signed, stored(WEIGHTS)), N("Sub", signed, 9.0)), 1e-3),
            "two pairs": (through_bytes(x, 0.013), 0.12),
            "two pairs, apart": (through_bytes(N("Mul", N("Identity", x), 1.0), 0.05, 30), 0.3),
            "three pairs": (through_bytes(through_bytes(x, 0.013), 0.017, 100), 0.3),
            "float biases": (
                through_bytes(N("Gemm", x, stored(WEIGHTS // 20, 1.0), np.float32([0.009, -0.009, 0, 0])), 0.004),
                0.07,
            ),
        }.items():
            with self.subTest(name):
                self.assert_points_are_covered(
                    self.write("net.onnx", model(result, opset=21).SerializeToString()), width
                )

    def test_what_the_optimiser_misreads_is_refused(self):
        x, bias = through_bytes("x", 0.02), np.int32([100, 200, 300, 400])
        for cause, result in (
            ("of its bias", N("Gemm", x, stored(WEIGHTS), stored(bias, 0.001))),
            ("of its bias", N("Gemm", x, stored(WEIGHTS), stored(bias, 0.0002, 500))),
            ("of its bias", N("Add", N("MatMul", x, stored(WEIGHTS)), stored(bias, 0.001))),
            (
                "of its bias",
                N("Gemm", through_bytes(through_bytes("x", 0.01), 0.02), stored(WEIGHTS), stored(bias, 0.0002)),
            ),
            ("for each input", N("MatMul", x, stored(WEIGHTS, np.float32([0.01, 0.02, 0.03, 0.04]), axis=0))),
            ("negative", through_bytes(N("Relu", "x"), -0.02, 0)),
        ):
            with self.subTest(cause):
                path = self.write("net.onnx", model(result).SerializeToString())
                self.refuses(cause, "eval", path, self.write("points.csv", "0,0,0,0\n"))

    def test_quantised_pools_concatenations_and_softmaxes_are_read(self):
        image = N("Conv", N("Reshape", "x", [1, 1, 2, 2]), normal(2, 1, 2, 2), pads=[1] * 4)
        pooled = N("AveragePool", image, kernel_shape=[2, 2])
        joined = N("Concat", N("GlobalAveragePool", pooled), N("GlobalAveragePool", N("Sigmoid", image)), axis=1)
        source = self.write("net.onnx", model(N("Softmax", N("Reshape", joined, [1, 4]))).SerializeToString())
        path = self.quantised(source, quant_format=QuantFormat.QOperator, activation_type=QuantType.QUInt8)
        wanted = {"QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearConcat", "QLinearSoftmax"}
        self.assertLessEqual(wanted, {node.op_type for node in onnx.load(path).graph.node})
        self.assertLess(np.abs(self.outputs(path, STATES) - run(path, STATES)).max(), 3 / 255)
        self.assert_points_are_covered(path, 0.05)

    def test_float16_is_run_and_proved_with_its_rounding(self):
        for keep in (False, True):
            with self.subTest(keep_io_types=keep):
                half = float16.convert_float_to_float16(onnx.load(CARTPOLE), keep_io_types=keep)
                path = self.write("half.onnx", half.SerializeToString())
                np.testing.assert_allclose(self.outputs(path, STATES), run(path, STATES), 2e-3, 2e-2)
                self.assert_proofs_cover_the_runtime(path, margin=2)


if __name__ == "__main__":
    unittest.main()
