"""Searching a simulator for an episode that violates a requirement."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from .. import _core
from .._result import Rendered, Result
from .._system import System, or_of_system
from .._warning import warn
from .chance import whole_number
from .counterexample import Counterexample
from .episode import Case, Run, SimulationError
from .layout import Numbers
from .progress import Progress
from .scenario import Scenario, Setting
from .simulator import Simulator, simulating


class Falsification(Result):
    """What a search found. It is sampled: finding nothing is no proof of safety."""

    _kind = "falsify"
    result: Literal["violated", "unknown", "timeout"]
    #: The episodes of the search, up to and including the first violation.
    searched: int

    def __init__(self, rendering: Rendered, subject: str, found: Counterexample | None, history: Numbers) -> None:
        super().__init__(rendering)
        self._subject = subject
        self.counterexample = found
        self.violated = found is not None
        #: The robustness of each episode of the search.
        self.history = history


class _Search:
    """Plays the inputs that the library asks for."""

    def __init__(self, simulator: Simulator, steps: int, segments: int, watch: Progress) -> None:
        self._simulator, self._steps, self._segments, self._watch = simulator, steps, segments, watch
        #: The library takes any exception for a failure of the simulator, and keeps only its text.
        self.raised: BaseException | None = None

    def _noise(self, segments: Numbers) -> Iterator[Numbers]:
        for step in itertools.count():
            yield segments[min(step * self._segments // self._steps, self._segments - 1)]

    def play(self, values: Sequence[float], seed: int) -> Run:
        simulator, timed = self._simulator, self._segments * self._simulator.noise.size
        noise = self._noise(np.reshape(values[:timed], (self._segments, -1))) if timed else None
        return simulator.play([Case(simulator.beginning(seed, values[timed:]), noise)])[0]

    def __call__(self, values: Sequence[float], seed: int) -> _core.Trace:
        try:
            return self._simulator.requirement.trace(self.play(values, seed))
        except BaseException as error:
            self.raised = error
            if not isinstance(error, SimulationError):
                self._watch.stop()
            raise
        finally:
            self._watch.advance()


def _witness(simulator: Simulator, run: Run) -> Counterexample:
    if simulator.requirement.holds(run)[0]:
        raise SimulationError.of(ValueError("it violated the requirement, but its replay did not"), run.beginning)
    found = Counterexample(simulator, run)
    if not np.array_equal(found._observed(simulator.stage, seed_globals=False), run.observations):
        warn(
            "the environment draws from a global generator, so reset(seed=...) alone does not repeat this episode; "
            "counterexample.replay() seeds those too"
        )
    return found


@or_of_system(System.falsify)
def falsify(
    env: Any,
    policy: Any,
    requirement: str,
    *,
    simulations: int = 300,
    segments: int = 20,
    simplify: int = 30,
    method: Literal["default", "uniform"] = "default",
    seed: int = 0,
    timeout: float | None = None,
    progress: bool | None = None,
    **setting: Unpack[Setting],
) -> Falsification:
    """Searches for an episode that violates a temporal formula, in as few episodes as it can.

    It moves the seed of `reset`, and any noise, start, parameters and options of `setting` within their ranges.

    Args:
        env, policy, requirement: As for `estimate`.
        simulations: The most episodes for the search.
        segments: Noise is constant on so many equal parts of an episode.
        simplify: More episodes, for making the noise of a counterexample easier to read.
        method: "uniform" draws every number independently, as a baseline.
        seed: The same seed gives the same result.
        timeout: After so many seconds, or Ctrl-C, it returns what it has reached.
        progress: Whether to draw a bar. By default it does in a terminal or a notebook.
        **setting: Names, noise, a start and parameters; see `Setting`.
    """
    if method not in ("default", "uniform"):
        raise ValueError(f'method must be "default" or "uniform", but is {method!r}')
    effort = whole_number("simulations", simulations), whole_number("simplify", simplify, 0)
    segments, seed = whole_number("segments", segments), whole_number("seed", seed, 0)
    scenario = Scenario.of(env, policy, requirement, setting)
    if not scenario.repeatable:
        raise ValueError("a search needs episodes that a seed repeats; estimate also gives the first that fails")
    with simulating(scenario) as simulator, Progress("episodes", effort[0], progress, timeout) as watch:
        steps = simulator.usual_steps(seed) if simulator.noise.size else 1
        segments = min(segments, steps)
        search = _Search(simulator, steps, segments, watch)
        channels = [
            (name, *ends) for name, ends in zip(simulator.noise_names, simulator.noise.search_ranges, strict=True)
        ]
        held = [(name, *ends) for name, ends in zip(simulator.held_names, simulator.held.search_ranges, strict=True)]
        judge = simulator.requirement.judge
        found = _core.falsify(
            search, judge, channels, held, segments, steps, *effort, method == "default", seed, watch.flag
        )
        keys = json.loads(found.json())
        failed = keys["result"] == "simulator_failed"
        if search.raised and (failed or not isinstance(search.raised, SimulationError)):
            raise search.raised
        if failed:
            raise SimulationError(f"in the episode with seed {keys['seed']}: {keys['error']}", keys["seed"])
        witness = _witness(simulator, search.play(keys["input"], keys["seed"])) if found.answer == "violated" else None
    keys.update(result=found.answer, status=keys["result"], counterexample=witness and witness.to_dict())
    subject = scenario.describe(simulator.stage.name)
    rendering = Rendered(found.text(), json.dumps(keys), found.page(seed))
    return Falsification(rendering, subject, witness, np.array(found.history))
