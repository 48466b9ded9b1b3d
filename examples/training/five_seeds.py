#!/usr/bin/env python3
"""Train five seeds of each task, and print the tables of docs/tasks.md.

    five_seeds.py build/bin runs

A run that has already finished in the folder is not repeated.
"""

import argparse
import csv
import json
import subprocess
from pathlib import Path
from statistics import mean, median

TASKS = ("cartpole", "navigation", "manipulator")
SHOWN = (0, 1, 2, 4, 7, 10)
Checkpoint = dict[str, float]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def run(programs: Path, folder: Path, task: str, seed: int) -> list[Checkpoint]:
    """What training printed of each checkpoint, and beside it the safe rate by uniform samples."""
    properties = sorted((Path(__file__).parent / "properties").glob(f"{task}_*.txt"))
    log = folder / "log.csv"
    if not log.exists():
        log.write_text(output_of(programs / "example_train", task, folder, *properties, "--seed", seed))
    rows = {str(folder / row.pop("checkpoint")): row for row in csv.DictReader(log.read_text().splitlines())}
    ranking = output_of(programs / "rlverif", "rank", *rows, *properties, "--method", "sample", "--seed", 1, "--json")
    for entry in json.loads(ranking)["checkpoints"]:
        rows[entry["checkpoint"]]["sample_safe_rate"] = 1 - entry["violation"]["estimate"]
    return [{key: float(value) for key, value in row.items()} for row in rows.values()]


def spread(checkpoints: list[Checkpoint], key: str) -> str:
    values = [100 * checkpoint[key] for checkpoint in checkpoints]
    return f"{mean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="the folder with rlverif and example_train")
    parser.add_argument("folder", type=Path, help="for checkpoints and logs")
    flags = parser.parse_args()
    programs = flags.programs.resolve()
    runs = {task: [run(programs, flags.folder / f"{task}_{seed}", task, seed) for seed in range(5)] for task in TASKS}

    print_header("Task", "Steps", "Success, %", "Failure, %", "Safe rate by SFV, %")
    for task, seeds in runs.items():
        for index in SHOWN:
            same_age = [checkpoints[index] for checkpoints in seeds]
            cells = [spread(same_age, key) for key in ("success_rate", "failure_rate", "sfv_safe_rate")]
            print_row("" if index else task, f"{same_age[0]['step']:,.0f}", *cells)

    print()
    print_header("Task", "SFV call, median", "Slowest checkpoint", "Points from `sample`, mean", "Largest")
    for task, seeds in runs.items():
        every = [checkpoint for checkpoints in seeds for checkpoint in checkpoints]
        times = [checkpoint["sfv_ms_per_property"] for checkpoint in every]
        gaps = [100 * abs(checkpoint["sfv_safe_rate"] - checkpoint["sample_safe_rate"]) for checkpoint in every]
        print_row(task, f"{median(times):.1f} ms", f"{max(times):.1f} ms", f"{mean(gaps):.2f}", f"{max(gaps):.2f}")


if __name__ == "__main__":
    main()
