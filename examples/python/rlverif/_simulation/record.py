"""Recording episodes."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._episodes import Episodes
from .._system import System, or_of_system
from .chance import whole_number
from .episode import Run
from .progress import Progress
from .sampling import RepeatCheck, sample
from .scenario import Scenario, Setting
from .simulator import Simulator, simulating
from .teams import Team
from .workers import Workers, pool_of


def _whole(simulator: Simulator, runs: list[Run]) -> list[Run]:
    return runs


def _extra_column(values: list[Any]) -> NDArray[Any]:
    if all(value is None or isinstance(value, bool | int | float | np.number | np.bool_) for value in values):
        return np.array([np.nan if value is None else value for value in values], dtype=np.float64)
    return np.array([None if value is None else str(value) for value in values], dtype=object)


def _team_ending(run: Run) -> str:
    some = run.extras["info.any_terminated"][-1]
    return "all_terminated" if run.terminated else "some_terminated" if some else "truncated"


def _columns(simulator: Simulator, runs: list[Run]) -> dict[str, NDArray[Any]]:
    """A row for each state. An action and a reward belong to the step out of it, so a final state has neither."""
    lengths = [len(run.observations) for run in runs]
    last = np.cumsum(lengths) - 1

    def of_steps(tables: list[NDArray[Any]]) -> NDArray[np.float64]:
        return np.insert(np.concatenate(tables, dtype=np.float64), last - np.arange(len(runs)), np.nan, axis=0)

    def flag(values: list[bool]) -> NDArray[np.bool_]:
        return np.isin(np.arange(last[-1] + 1), last[values])

    stage = simulator.stage
    endings: list[tuple[str, NDArray[Any]]] = [
        ("terminated", flag([run.terminated for run in runs])),
        ("truncated", flag([run.truncated for run in runs])),
    ]
    if isinstance(stage.world, Team):  # `terminated` could mean one agent or all.
        labels = np.full(last[-1] + 1, "running", dtype=object)
        labels[last] = [_team_ending(run) for run in runs]
        endings = [("label", labels)]
    named = [
        ("episode", np.repeat(np.arange(len(runs)), lengths)),
        ("step", np.concatenate([np.arange(length) for length in lengths])),
        *zip(stage.observation_names, np.concatenate([run.observations for run in runs]).T, strict=True),
        *zip(stage.action_names, of_steps([run.action_numbers for run in runs]).T, strict=True),
        ("reward", of_steps([run.rewards for run in runs])),
        *endings,
        *((name, _extra_column([value for run in runs for value in run.extras[name]])) for name in runs[0].extras),
        ("seed", np.repeat([run.beginning.seed for run in runs], lengths)),
    ]
    return dict(named)


@or_of_system(System.record)
def record(
    env: Any,
    policy: Any,
    episodes: int = 100,
    *,
    info: Sequence[str] = (),
    seed: int = 0,
    workers: Workers = 1,
    timeout: float | None = None,
    progress: bool | None = None,
    **setting: Unpack[Setting],
) -> Episodes:
    """Runs a policy, and keeps every state of its episodes.

    Args:
        env: A Gymnasium id, an environment (single, vectorised or PettingZoo), or a function that makes one.
        policy: A `Policy` or whatever makes one, a dict of them by agent, or None for random actions.
        episodes: How many.
        info: Keys of each step's `info` to keep, as the columns `info.KEY`.
        seed: The same seed gives the same episodes, with any workers. The column `seed` has what `reset` was given.
        workers: A number of processes, or "ray".
        timeout: After so many seconds, or Ctrl-C, it returns the episodes so far.
        progress: Whether to draw a bar. By default it does in a terminal or a notebook.
        **setting: Names, noise, a start and parameters; see `Setting`.
    """
    episodes, seed = whole_number("episodes", episodes), whole_number("seed", seed, 0)
    scenario = Scenario.of(env, policy, None, setting, info)
    with simulating(scenario) as simulator, pool_of(simulator, workers) as pool:
        stage = simulator.stage
        names = [*stage.observation_names, *scenario.signals]
        taken = [*names, *stage.action_names, "episode", "step", "reward", "terminated", "truncated", "seed"]
        if len(set(taken)) < len(taken):
            raise ValueError(f"two columns are named {next(name for name in taken if taken.count(name) > 1)!r}")
        if pool.size > 1:
            RepeatCheck(simulator, pool, seed)
        with Progress("episodes", episodes, progress, timeout) as watch:
            runs = list(watch.over(sample(simulator, pool, seed, episodes, _whole)))
    for key in scenario.info:
        if all(value is None for run in runs for value in run.extras[f"info.{key}"]):
            raise ValueError(f"no step's info has the key {key!r}")
    recorded = Episodes.load(_columns(simulator, runs), features=names)
    recorded._space = stage.world.observation_space
    return recorded
