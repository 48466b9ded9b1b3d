"""`rlverif reach` on a folder of ARCH-COMP's system files, which systems.tsv lists with their verdicts.

Each is a whole process on all cores, and covers its network in float32. CORA.cpp's times are those that its authors
published: wall time on another machine, with up to 8 threads, and without directed rounding.
"""

import argparse
import csv
from pathlib import Path

from harness import rlverif

CORA_SECONDS = {
    "single_pendulum": 0.041,
    "acc": 0.27,
    "unicycle": 0.45,
    "double_pendulum_less": 45,
    "double_pendulum_more": 0.11,
    "airplane": 0.53,
    "quad": 1.7,
    "docking": 157,
    "cart_small": 2.09,
    "cart": 37,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--timeout", type=float, default=120)
    asked = parser.parse_args()
    print("| System | Result | Expected | Cells | CPU s | Wall s | MB | CORA.cpp s |\n|" + " --- |" * 8)
    for row in csv.DictReader((asked.folder / "systems.tsv").read_text().splitlines(), delimiter="\t"):
        path = asked.folder / row["system"]
        run = rlverif("reach", path, "--timeout", asked.timeout)
        print(
            f"| {path.stem} | {run.answer['result']} | {row['expected']} | {run.answer['cells']} | {run.cpu:.3f} "
            f"| {run.wall:.3f} | {run.megabytes:.0f} | {CORA_SECONDS.get(path.stem, '')} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
