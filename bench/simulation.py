"""CartPole under a 64x64 policy beside Gymnasium with ONNX Runtime, on one and two ranks, and its memory."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
import onnxruntime
from harness import BIN


def ours(policy: Path, episodes: int, form: str = "lanes", ranks: int = 1) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("r") as peak:
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
        command = [*launcher, "time", "-f", "%M", "-ao", peak.name, BIN / "bench_simulation", policy, episodes, form]
        row: dict[str, float] = json.loads(subprocess.check_output(list(map(str, command))))
        return row | {"speed": row["steps"] / row["seconds"], "megabytes": max(map(int, peak)) / 1000}


def gymnasium_run(policy: Path, episodes: int) -> tuple[float, float]:
    """Steps a second, and an episode's mean length."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(policy, options)
    world, name, steps = gymnasium.make("CartPole-v1"), runtime.get_inputs()[0].name, 0
    start = time.perf_counter()
    for seed in range(episodes):
        (state, _), over = world.reset(seed=seed), False
        while not over:
            state, _, terminated, truncated, _ = world.step(int(np.argmax(runtime.run(None, {name: state[None]})[0])))
            steps, over = steps + 1, terminated or truncated
    return steps / (time.perf_counter() - start), steps / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path, nargs="?", default=BIN.parents[1] / "examples/data/cartpole.onnx")
    parser.add_argument("--episodes", type=int, default=50_000)
    flags = parser.parse_args()
    policy, episodes = flags.policy, flags.episodes
    jobs = {
        "across lanes": ("lanes", 1),
        "one by one": ("single", 1),
        "monitored": ("formula", 1),
        "two ranks": ("lanes", 2),
    }
    rounds = [
        (gymnasium_run(policy, 200), {name: ours(policy, episodes, *job) for name, job in jobs.items()})
        for _ in range(3)
    ]
    peer, last = median(theirs[0] for theirs, _ in rounds), rounds[-1][1]
    print(f"Gymnasium with ONNX Runtime: {peer:,.0f} steps a second, {rounds[0][0][1]:.1f} an episode")
    for name in jobs:
        speed = median(own[name]["speed"] for _, own in rounds)
        print(
            f"{name}: {speed:,.0f}, {speed / peer:.0f} times as many, {last[name]['steps'] / episodes:.1f} an episode"
        )
    gain = median(own["two ranks"]["speed"] / own["across lanes"]["speed"] for _, own in rounds)
    print(f"Two ranks over one: {gain:.2f}")
    two = last["two ranks"]
    print(
        f"{two['rounds']} rounds, {two['tasks']} tasks of {2000 * two['seconds'] / two['tasks']:.1f} ms and "
        f"{two['bytes'] / two['tasks']:.0f} bytes; {1e6 * two['seconds_an_exchange']:.1f} µs to share so many bytes"
    )
    for count in episodes // 5, episodes * 10:
        print(f"{count:,} episodes peak at {ours(policy, count, ranks=2)['megabytes']:.1f} MB a rank")


if __name__ == "__main__":
    main()
