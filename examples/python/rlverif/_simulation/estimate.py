"""How often a policy violates a requirement in a simulator."""

import json
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, Unpack

from .. import _core
from .._result import Rendered, Result
from .._system import System, or_of_system
from .chance import whole_number
from .counterexample import Counterexample
from .episode import Run, SimulationError
from .progress import Progress
from .sampling import RepeatCheck, sample
from .scenario import Scenario, Setting
from .simulator import Simulator, simulating
from .teams import Team
from .workers import Workers, pool_of


class Estimate(Result):
    """A failure rate with its confidence interval. It is statistical."""

    _kind = "estimate"
    estimate: float
    lower: float
    upper: float
    confidence: float
    runs: int
    failures: int
    #: Whether the rate is below the threshold, or None if there is none or that is undecided.
    below: bool | None
    #: False if the time, Ctrl-C or `max_runs` ended it. The interval holds all the same.
    complete: bool

    def __init__(self, rendering: Rendered, subject: str, counterexample: Counterexample | None) -> None:
        super().__init__(rendering)
        self._subject = subject
        #: The first episode that failed.
        self.counterexample = counterexample


class _Outcome(NamedTuple):
    terminated: bool
    steps: int
    #: Only if it failed.
    run: Run | None


def _judge(simulator: Simulator, runs: list[Run]) -> list[_Outcome]:
    return [
        _Outcome(run.terminated, len(run.actions), None if simulator.requirement.holds(run)[0] else run) for run in runs
    ]


@or_of_system(System.estimate)
def estimate(
    env: Any,
    policy: Any,
    requirement: str,
    *,
    runs: int | None = None,
    width: float | None = None,
    threshold: float | None = None,
    max_runs: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    workers: Workers = 1,
    timeout: float | None = None,
    progress: bool | None = None,
    **setting: Unpack[Setting],
) -> Estimate:
    """Estimates the share of episodes that violate a temporal formula, such as "always (obs_0 > 0.7)".

    Args:
        env: A Gymnasium id, an environment (single, vectorised or PettingZoo), or a function that makes one.
        policy: A `Policy` or whatever makes one, or a dict of them by agent.
        requirement: Its signals are the observation, action, reward, terminated, truncated and info.KEY.
        runs: Makes exactly so many episodes: 1,000, unless `width`, `threshold` or `max_runs` is given.
        width: Goes on until the interval is this narrow.
        threshold: Asks whether the rate is below this. Without `runs`, it goes on until that is decided.
        max_runs: The most episodes to spend on a width or a threshold (default: a million).
        confidence: Of the interval.
        seed: The same seed gives the same result, with any workers.
        workers: A number of processes, or "ray".
        timeout: After so many seconds, or Ctrl-C, it returns the interval so far.
        progress: Whether to draw a bar. By default it does in a terminal or a notebook.
        **setting: Names, noise, a start and parameters; see `Setting`.
    """
    if runs is not None and (width is not None or max_runs is not None):
        raise ValueError("runs fixes the number of episodes, so it cannot go with width or max_runs")
    fixed = runs is not None or (width, threshold, max_runs) == (None, None, None)
    if fixed:
        most = whole_number("runs", 1000 if runs is None else runs)
    else:
        most = whole_number("max_runs", 10**6 if max_runs is None else max_runs)
    seed = whole_number("seed", seed, 0)
    tally = _core.RateEstimator(fixed, most, width, threshold, confidence)
    scenario = Scenario.of(env, policy, requirement, setting)
    failure, terminated, steps = None, 0, 0
    with simulating(scenario) as simulator, pool_of(simulator, workers) as pool:
        check_repeats = RepeatCheck(simulator, pool, seed)
        with Progress("episodes", most if fixed else None, progress, timeout) as watch:
            for outcome in watch.over(sample(simulator, pool, seed, most, _judge)):
                tally.add(outcome.run is not None)
                failure, terminated, steps = (
                    failure or outcome.run,
                    terminated + outcome.terminated,
                    steps + outcome.steps,
                )
                if tally.done():
                    break
        if not simulator.broken:
            with suppress(SimulationError, KeyboardInterrupt) if watch.interrupted else nullcontext():
                check_repeats()
    found, subject = tally.result(), scenario.describe(simulator.stage.name)
    counterexample = Counterexample(simulator, failure) if failure else None
    keys = {**json.loads(found.json()), "requirement": requirement, "terminated": terminated, "steps": steps}
    notes = []
    if counterexample:
        keys["counterexample"] = counterexample.to_dict()
        notes.append(f"The first failure has seed {counterexample.seed}.")
    if terminated > keys["failures"]:
        notes.append(
            f"{terminated} of the episodes terminated, which is no failure unless the requirement says so, "
            f"as in always (not {'any_' if isinstance(simulator.stage.world, Team) else ''}terminated)."
        )
    text = found.text() + "".join(f"{note}\n" for note in notes)
    page = found.page([f"Simulated: {subject}.", *notes], seed)
    return Estimate(Rendered(text, json.dumps(keys), page), subject, counterexample)
