"""Clustering beside scikit-learn and faiss, in one run, on a LunarLander rollout file.

The peers get one thread, float32 points already in memory, and their default settings, except that faiss is told to
use all the points. Our timings alternate with theirs, and each is the median of its rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/bin"
MULTIPLIERS = [2**i for i in range(8)]
BASE = 4  # Clusters for each label at 1X, as in cluster.cpp.
Points = NDArray[np.float32]
Figures = dict[str, dict[str, float]]


def ours(rollouts: Path, fail: str) -> Figures:
    command = [str(BIN / "bench_cluster"), str(rollouts), fail, "--benchmark_format=json"]
    rows = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["benchmarks"]
    return {row["name"].split("/iterations")[0]: row for row in rows}


def sklearn_sweep(groups: list[Points], seed: int) -> tuple[float, list[float]]:
    start = time.perf_counter()
    errors = [
        sum(KMeans(min(BASE * multiplier, len(points)), random_state=seed).fit(points).inertia_ for points in groups)
        for multiplier in MULTIPLIERS
    ]
    return time.perf_counter() - start, errors


def faiss_fit(points: Points, seed: int) -> tuple[float, float]:
    start = time.perf_counter()
    model = faiss.Kmeans(
        points.shape[1], 1024, max_points_per_centroid=len(points), min_points_per_centroid=1, seed=seed
    )
    model.train(points)
    return time.perf_counter() - start, float(np.asarray(model.obj)[-1])


def whole_process(rollouts: Path, fail: str, threads: int) -> tuple[float, float]:
    """Seconds and peak megabytes of the analysis by clusters, through GNU time: our own child inherits our peak."""
    command = [str(BIN / "rlverif"), "analyze", str(rollouts), "--fail", fail, "--no-risk", "--threads", str(threads)]
    report = subprocess.run(["time", "-f", "%e %M", *command], check=True, capture_output=True, text=True).stderr
    seconds, kibibytes = report.split()[-2:]
    return float(seconds), int(kibibytes) * 1024 / 1e6


def write_tenfold(table: pd.DataFrame, features: list[str], path: Path) -> None:
    random = np.random.default_rng(0)
    for copy in range(10):
        part = table.assign(episode=table["episode"] + copy * (table["episode"].max() + 1))
        part[features] += random.uniform(-0.02, 0.02, part[features].shape) * table[features].std().to_numpy()
        part.to_csv(path, mode="a", header=copy == 0, index=False, float_format="%.6g")


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("rollouts", type=Path, nargs="?", default=ROOT / "examples/data/lunarlander.csv.gz")
    cli.add_argument("--fail", default="crashed")
    cli.add_argument("--rounds", type=int, default=3)
    args = cli.parse_args()

    table = pd.read_csv(args.rollouts)
    features = [name for name in table if name not in ("episode", "step", "action", "reward", "label")]
    groups = [np.ascontiguousarray(rows[features], dtype=np.float32) for _, rows in table.groupby("label")]
    seconds: dict[str, list[float]] = defaultdict(list)
    peer_errors, faiss_errors = [], []
    for seed in range(args.rounds):
        with threadpool_limits(1):
            elapsed, errors = sklearn_sweep(groups, seed)
            seconds["sklearn"].append(elapsed)
            peer_errors.append(errors)
            elapsed, error = faiss_fit(max(groups, key=len), seed)
            seconds["faiss"].append(elapsed)
            faiss_errors.append(error)
        for _ in range(5):
            figures = ours(args.rollouts, args.fail)
            for name, row in figures.items():
                seconds[name].append(row["real_time"] / 1000)
            for threads in (1, 2):
                seconds[f"process/{threads}"].append(whole_process(args.rollouts, args.fail, threads)[0])
    median = {name: statistics.median(values) for name, values in seconds.items()}

    def ratio(slow: str, fast: str) -> float:
        """The median over pairs of neighbouring runs, which share the machine's mood."""
        return float(np.median(np.divide(seconds[slow], seconds[fast])))

    print(f"{len(table)} rows, {os.cpu_count()} cores")
    print(f"scikit-learn sweep {median['sklearn']:.2f} s; faiss k=1024 {median['faiss']:.2f} s")
    for size in ("fixed", "dynamic"):
        for name, peer in (("sweep", "sklearn"), ("fit_1024", "faiss")):
            one, two = (f"{name}/{size}/threads:{threads}" for threads in (1, 2))
            same = all(value == figures[two][key] for key, value in figures[one].items() if key.startswith("sse"))
            print(
                f"{name}, {size}: {median[one]:.3f} s, {median[peer] / median[one]:.1f} times faster than {peer}; "
                f"two threads {ratio(one, two):.2f} times faster, {'same' if same else 'DIFFERENT'} SSE"
            )
        small, large = (f"lloyd_step/{size}/copies:{copies}" for copies in (1, 10))
        print(
            f"Lloyd step, {size}: {median[small] * 1e3:.1f} ms; ten times the rows {ratio(large, small):.1f} times that"
        )
    excess = [figures["sweep/dynamic/threads:1"][f"sse_{m}"] for m in MULTIPLIERS] / np.median(peer_errors, axis=0) - 1
    print("SSE over scikit-learn's, 1X to 128X:", " ".join(f"{value:+.1%}" for value in excess))
    print(f"SSE at k=1024: {figures['fit_1024/dynamic/threads:1']['sse']:.1f}; faiss {np.median(faiss_errors):.1f}")
    print(f"rlverif analyze: {median['process/1']:.2f} s on one thread, {median['process/2']:.2f} s on two")

    with tempfile.TemporaryDirectory() as folder:
        write_tenfold(table, features, Path(folder) / "large.csv")
        elapsed, megabytes = whole_process(Path(folder) / "large.csv", args.fail, 2)
    allowed = 4 * (10 * len(table) * len(features) * 4) / 1e6 + 50
    print(f"ten times the rows: {elapsed:.1f} s, peak {megabytes:.0f} MB (4 x float32 data + 50 MB = {allowed:.0f} MB)")


if __name__ == "__main__":
    main()
