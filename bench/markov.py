"""Checking time beside Storm, and Storm's answers on our exports. The folder holds models in PRISM's explicit format.

Storm cannot read those, so it gets the same model exported as DRN. Times are the least of three and leave out reading.
"""

import argparse
import json
import math
import subprocess
import tempfile
import time
from pathlib import Path

import stormpy  # type: ignore[import-not-found,import-untyped,unused-ignore]

CASES = {
    "crowds_6_10": 'P=? [ F "positive" ]',
    "nand_20_2": 'P=? [ F "reliable" ]',
    "egl": 'P=? [ F (!"knowA" & "knowB") ]',
    "walk_50": 'P=? [ F "fail" ]',
    "consensus_2_16": 'Pmax=? [ F ("finished" & !"agree") ]',
}


def storm(export: Path, query: str, *, sound: bool) -> tuple[float, float]:
    model = stormpy.build_model_from_drn(str(export))
    formula = stormpy.parse_properties(query)[0]
    environment = stormpy.Environment()
    if sound:
        environment.solver().force_soundness = True
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = stormpy.model_checking(model, formula, only_initial_states=True, environment=environment)
        times.append(time.perf_counter() - start)
    return min(times), float(result[model.initial_states[0]])


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("folder", type=Path)
    cli.add_argument("--program", default=str(Path(__file__).resolve().parents[1] / "build/bin/rlverif"))
    args = cli.parse_args()
    print("| Model | rlverif, ms | Storm sound | Storm default | Answers agree |")
    for name, query in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            export = Path(scratch) / "model.drn"
            command = [args.program, "check", str(next(args.folder.glob(f"{name}.tra*"))), query, "--json"]
            runs = [
                json.loads(subprocess.run(command + extra, check=True, capture_output=True).stdout)
                for extra in (["--export", str(export)], [], [])
            ]
            sound, value = storm(export, query, sound=True)
            default, _ = storm(export, query, sound=False)
        ours = min(run["seconds"] for run in runs)
        agree = math.isclose(value, runs[0]["value"], rel_tol=3e-6)
        print(f"| {name} | {1e3 * ours:.1f} | {1e3 * sound:.1f} | {1e3 * default:.1f} | {agree} |", flush=True)


if __name__ == "__main__":
    main()
