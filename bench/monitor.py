"""Monitoring a million samples beside RTAMT and Reelay, each with its trace already in memory.

Reelay has past operators only, so it runs the past formulas; its value at the last sample is ours at the first.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import reelay
import rtamt
from harness import microbenchmarks, rlverif

# In RTAMT's syntax, and in Reelay's. An outer always makes every sample matter.
FORMULAS = (
    ("always((x >= 0.5) implies eventually[0,100](y >= 0.2))", None),
    ("always(eventually[0,30](always[0,20](x + y >= -1)))", None),
    ("always((x >= -2) until[0,10] (y >= -1))", None),
    ("always((x >= 0.5) implies once[0,100](y >= 0.2))", "historically({x >= 0.5} -> once[0:100]{y >= 0.2})"),
    ("always((x >= -2) since[0,10] (y >= -1))", "historically({x >= -2} since[0:10] {y >= -1})"),
)


def run_rtamt(formula: str, data: dict[str, list[float]]) -> tuple[float, float]:
    monitor = rtamt.StlDiscreteTimeOfflineSpecification()
    for name in ("x", "y"):
        monitor.declare_var(name, "float")
    monitor.spec = formula
    monitor.parse()
    start = time.process_time()
    robustness = monitor.evaluate(data)[0][1]
    return robustness, time.process_time() - start


def run_reelay(pattern: str, data: dict[str, list[float]]) -> tuple[float, float]:
    monitor = reelay.discrete_timed_monitor(pattern=pattern, semantics="robustness", condense=False)
    rows = [{"x": x, "y": y} for x, y in zip(data["x"], data["y"], strict=True)]
    start = time.process_time()
    for row in rows:
        last = monitor.update(row)
    return last["value"], time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    count = parser.parse_args().samples
    steps, noise = np.arange(count), np.random.default_rng(0).normal(0, 0.3, (2, count))
    x, y = np.sin(steps / 37) + noise[0], np.cos(steps / 23) + noise[1]
    data = {"time": steps.tolist(), "x": x.tolist(), "y": y.tolist()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.csv"
        np.savetxt(path, np.c_[steps, x, y], fmt="%.17g", delimiter=",", header="time,x,y", comments="")
        ours = microbenchmarks("bench_monitor", path, *(formula for formula, _ in FORMULAS))
        whole = rlverif("monitor", path, FORMULAS[0][0])

    print("| Formula | Robustness | rlverif | RTAMT | Reelay |\n| --- | --- | --- | --- | --- |")
    for index, (formula, pattern) in enumerate(FORMULAS):
        row = ours.pop(f"text {index}")
        cells = [f"`{formula}`", f"{row['robustness']:.6f}", f"{row['cpu_time']:.1f} ms"]
        for other in (run_rtamt(formula, data), run_reelay(pattern, data) if pattern else None):
            if other and not math.isclose(other[0], row["robustness"], abs_tol=1e-9):
                raise SystemExit(f"{formula}: we give {row['robustness']}, and another tool {other[0]}")
            cells.append(f"{other[1]:.2f} s ({1000 * other[1] / row['cpu_time']:.0f}x)" if other else "")
        print("| " + " | ".join(cells) + " |", flush=True)
    print("\nThe first formula, written in C++:")
    for name, row in sorted(ours.items()):
        print(f"  {name}: {row['cpu_time']:.1f} ms")
    print(f"The whole program, with reading the file: {whole.cpu:.2f} s, {whole.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
