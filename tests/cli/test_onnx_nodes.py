"""ONNX's own node tests, for every operator that is read. It needs requirements.txt, which `./dev test onnx` installs.

Each case runs with its first input as the variable, with all of them, and with none, which tests constant folding.
An answer must be right. A refusal must have one of the causes below, unless weights or sizes are variable, or the
case is an operator written out in others.
"""

import json
import os
import re
import subprocess
import unittest
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case import node
from program import ROOT, ProgramTest

TABLE = (ROOT / "include/rlverif/io/onnx/operators.hpp").read_text().split("runtime_operations")[0]
READ = set(re.findall(r'^ +\{"(\w+)", op::', TABLE, re.MULTILINE))
TYPES = set(range(1, 14)) - {TensorProto.STRING}

LIMITS = (
    "may overflow; cast to float32",
    "a whole number that is out of range",
    "division of whole numbers",
    "a cache, a softcap",
    '(Attention): its attribute "left_window_size"',
    '(Attention): its attribute "right_window_size"',
    "further result of a node",
    "in different ways",
    "in different orders",
    "depends on a runtime's rounding",
    "training mode",
    "quantisation in blocks",
    "takes a diagonal",
    "peepholes",
    "its input is empty",
    "only the modes nearest and linear",
    "coordinate_transformation_mode",
    "a reduction is not supported",
    "Mod of a variable",
    "ReduceProd of a variable",
    "(Pow): a power whose exponent",
    "must hold whole numbers that do not depend",
    "its inputs must be single constants",
    "the model has opset 1,",
    "limit of 65536 columns",
    "or is undefined at point",  # A row of attention that is all masked.
)
# ONNX gives the first to four digits. In the second, x / scale is a tie, which x * (1 / scale) misses.
LOOSE = {"test_averagepool_2d_ceil_last_window_starts_on_pad": 1e-4, "test_dynamicquantizelinear": 1}


def operators_of(graph):
    for each in graph.node:
        yield each.op_type
        for attribute in each.attribute:
            yield from operators_of(attribute.g)


def array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def applicable(case):
    graph = case.model.graph
    types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
    if not set(operators_of(graph)) <= READ or not types <= TYPES:
        return False
    inputs, outputs = ([array(each).astype(float) for each in side] for side in case.data_sets[0])
    finite = all(np.isfinite(each).all() for each in inputs) and not any(np.isnan(each).any() for each in outputs)
    return finite and all(each.size for each in outputs)


def variant(case, variables, output):
    """The model with its inputs after the first `variables` stored, and its point."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, inputs = model.graph, [array(each) for each in case.data_sets[0][0]]
    names = [port.name for port in graph.input]
    del graph.input[:]
    for name, value in list(zip(names, inputs, strict=True))[variables:]:
        graph.initializer.append(numpy_helper.from_array(value, name))
    for name, value in list(zip(names, inputs, strict=True))[:variables]:
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
    # The sum of a zero and the result. Broadcasting would not show a wrong shape, so that is appended.
    graph.input.append(helper.make_tensor_value_info("the zero", TensorProto.DOUBLE, [1]))
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "the flat"))
    graph.node.extend(
        [
            helper.make_node("Cast", [graph.output[output].name], ["the wide"], to=TensorProto.DOUBLE),
            helper.make_node("Reshape", ["the wide", "the flat"], ["the list"]),
            helper.make_node("Shape", ["the wide"], ["the sizes"]),
            helper.make_node("Cast", ["the sizes"], ["wide sizes"], to=TensorProto.DOUBLE),
            helper.make_node("Concat", ["the list", "wide sizes"], ["the both"], axis=0),
            helper.make_node("Add", ["the both", "the zero"], ["the result"]),
        ]
    )
    del graph.output[:]
    graph.output.append(helper.make_empty_tensor_value_info("the result"))
    return model, np.concatenate([*(each.ravel().astype(float) for each in inputs[:variables]), [0]])


class NodeTests(ProgramTest):
    def answer(self, model, point):
        """The outputs, or the message."""
        points = self.write("points.csv", "\n".join([",".join(map(repr, point.tolist()))] * 2))
        net = self.write("net.onnx", model.SerializeToString())
        command = [Path(os.environ["RLVERIF_BIN"]) / "rlverif", "eval", net, points, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertIn(done.returncode, (0, 2), done.stderr)
        return np.array(json.loads(done.stdout)["outputs"][-1], dtype=float) if done.returncode == 0 else done.stderr

    def check(self, case, variables, output):
        """Whether it is answered."""
        got = self.answer(*variant(case, variables, output))
        if isinstance(got, str):
            self.assertTrue(variables > 1 or "_expanded" in case.name or any(cause in got for cause in LIMITS), got)
            return False
        wanted = array(case.data_sets[0][1][output])
        error = 4e-3 if any(array(each).dtype == np.float16 for each in (wanted, *case.data_sets[0][0])) else 1e-5
        np.testing.assert_allclose(
            got, np.r_[wanted.ravel().astype(float), wanted.shape], max(error, 1e-4), LOOSE.get(case.name, error)
        )
        return True

    def test_every_operator_gives_the_standard_s_answers(self):
        with warnings.catch_warnings(action="ignore"):
            cases = [case for case in node.collect_testcases() if applicable(case)]
        tally, tested = Counter(), set()
        for case in cases:
            inputs, outputs = case.data_sets[0]
            can_vary = all(array(each).size for each in inputs)
            counts = {0, min(len(inputs), 1), len(inputs)} if can_vary else {0}
            for variables, output in ((v, o) for v in counts for o in range(len(outputs))):
                with self.subTest(case.name, variables=variables, output=output):
                    answered = self.check(case, variables, output)
                    tally["answered" if answered else "refused"] += 1
                    tested.update(operators_of(case.model.graph) if answered else ())
        print(f"{len(cases)} cases: {tally['answered']} runs answered, {tally['refused']} refused")
        # The first two have only cases that no table of points can hold, and the last is not in the standard.
        self.assertEqual(READ - tested, {"IsInf", "IsNaN", "SimplifiedLayerNormalization"})


if __name__ == "__main__":
    unittest.main()
