"""`rlverif robustness` on 1,000 states of a 17-256-256-6 policy at 0.05 deviations, with its JSON and its page.

The policies have random weights. The tolerances are multiples of the median change that is found, so that nearly all
states are refuted, many are left to branch and bound, or nearly all are proved.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import rlverif
from onnx import TensorProto, helper, numpy_helper

SIZES = (17, 256, 256, 6)


def policy(activation: str, rng: np.random.Generator) -> bytes:
    nodes, stored, last = [], [], "x"
    for i, (sources, size) in enumerate(itertools.pairwise(SIZES)):
        if i > 0:
            nodes.append(helper.make_node(activation, [last], [last := f"a{i}"]))
        stored.append(numpy_helper.from_array(rng.normal(0, sources**-0.5, (sources, size)).astype("f"), f"w{i}"))
        stored.append(numpy_helper.from_array(rng.normal(0, 0.1, size).astype("f"), f"b{i}"))
        nodes.append(helper.make_node("Gemm", [last, f"w{i}", f"b{i}"], [last := f"z{i}"]))
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, SIZES[0]))]
    graph = helper.make_graph(nodes, "policy", inputs, [helper.make_empty_tensor_value_info(last)], stored)
    return bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString())


def measure(folder: Path) -> None:
    rng = np.random.default_rng(0)
    net, states = folder / "policy.onnx", folder / "states.csv"
    np.savetxt(states, rng.normal(size=(1000, SIZES[0])), delimiter=",")
    asked = ["robustness", net, states, "--radius", 0.05, "--deviations", "--report", folder / "page.html"]
    print("activation  tolerance  proved  refuted  open   wall s   CPU s")
    for activation in ("Relu", "Tanh"):
        net.write_bytes(policy(activation, rng))
        usual = np.median([state["change"]["found"] for state in rlverif(*asked, "--tolerance", 9).answer["states"]])
        for multiple in (0.5, 1.5, 4):
            run = rlverif(*asked, "--tolerance", multiple * usual)
            counts = "".join(f"{run.answer[key]:8}" for key in ("proved", "refuted", "open"))
            print(f"{activation:10} {multiple:8} x{counts}{run.wall:8.2f}{run.cpu:8.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
