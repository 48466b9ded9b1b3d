"""Failure rates that are too small to sample."""

import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Unpack

import numpy as np

from .. import _core
from .._result import Rendered, Result
from .._system import System, or_of_system
from .chance import SEEDS, whole_number
from .episode import Case
from .progress import Progress
from .sampling import RepeatCheck
from .scenario import Scenario, Setting
from .simulator import Simulator, simulating
from .workers import Workers, pool_of

#: The environment's own chance can only be drawn anew, so it is drawn for so many stretches of an episode apart.
_STRETCHES = 20


class RareEstimate(Result):
    """A small failure rate. `estimate` and `approximate` are sampled, and only `rigorous` is statistical."""

    _kind = "estimate_rare"
    estimate: float
    approximate: dict[str, Any]
    rigorous: dict[str, Any]
    runs: int
    complete: bool

    def __init__(self, rendering: Rendered, subject: str) -> None:
        super().__init__(rendering)
        self._subject = subject


def _robustness(simulator: Simulator, steps: int, normals: Sequence[float], seeds: Sequence[int]) -> float:
    """Of the episode that these numbers make. It is 0 exactly if that fails."""
    numbers, held = np.array(normals), simulator.held.size
    first, later_noise, *stretches = seeds
    noise = None
    if simulator.noise.size:
        rows = simulator.noise.from_normals(numbers[held:].reshape(steps, -1))
        noise = itertools.chain(rows, simulator.noise.draw_forever(np.random.default_rng(later_noise)))
    reseeds = {steps * k // len(stretches): seed for k, seed in enumerate(stretches)}
    beginning = simulator.beginning(first % SEEDS, simulator.held.from_normals(numbers[:held]))
    holds, robustness = simulator.requirement.holds(simulator.play([Case(beginning, noise, reseeds)])[0])
    return max(robustness, sys.float_info.min) if holds else 0


@or_of_system(System.estimate_rare)
def estimate_rare(
    env: Any,
    policy: Any,
    requirement: str,
    *,
    runs: int = 20_000,
    repetitions: int = 10,
    levels: Iterable[float] = (),
    confidence: float = 0.95,
    seed: int = 0,
    workers: Workers = 1,
    timeout: float | None = None,
    progress: bool | None = None,
    **setting: Unpack[Setting],
) -> RareEstimate:
    """Estimates a failure rate far below 1 / runs, by subset simulation.

    It moves the noise, start and parameters of `setting` in small steps, and draws the environment's own chance anew
    for parts of an episode. If all chance lies in `reset`, it does no better than `estimate`.

    Args:
        env, policy, requirement: As for `estimate`.
        runs: The episodes to spend in all.
        repetitions: Independent estimates that share them. They are also what workers do side by side.
        levels: Falling values of the robustness on the way to failure. By default a pilot chooses them.
        confidence, seed, workers, timeout, progress, **setting: As for `estimate`.
    """
    runs, repetitions = whole_number("runs", runs, most=10**9), whole_number("repetitions", repetitions, most=10**6)
    seed = whole_number("seed", seed, 0)
    scenario = Scenario.of(env, policy, requirement, setting)
    if not scenario.repeatable:
        raise ValueError("subset simulation needs episodes that a seed repeats; use estimate")
    with simulating(scenario) as simulator, pool_of(simulator, workers) as pool:
        check_repeats = RepeatCheck(simulator, pool, seed)
        steps = simulator.usual_steps(seed)
        normals, seeds = simulator.held.size + steps * simulator.noise.size, 2 + min(steps, _STRETCHES)
        if normals > 10**6:
            raise ValueError(f"an episode's noise has {normals:,} numbers, but the limit is a million")
        with Progress("episodes", runs, progress, timeout) as watch:

            def robustness(normals: Sequence[float], seeds: Sequence[int]) -> float:
                watch.advance()
                return pool.submit(_robustness, steps, normals, seeds)()

            def run() -> _core.RareEstimate:
                return _core.subset_simulation(
                    robustness, normals, seeds, runs, repetitions, list(levels), confidence, seed, pool.size, watch.flag
                )

            if pool.size == 1:
                found = run()
            else:  # This thread stays in Python, where it sees Ctrl-C.
                with ThreadPoolExecutor(1) as thread:
                    found = thread.submit(run).result()
        check_repeats()
    subject = scenario.describe(simulator.stage.name)
    keys = {**json.loads(found.json()), "requirement": requirement}
    return RareEstimate(Rendered(found.text(), json.dumps(keys), found.page([f"Simulated: {subject}."], seed)), subject)
