"""Assertions for tests. They need no test framework, and `python -O` leaves them in."""

from ._result import Result
from ._review import Review, judged
from ._simulation.falsify import Falsification
from ._system import SystemFalsification

#: The kinds of result that each limit is for.
_LIMITED = {
    "max_rate": ("analyze", "monitor", "rate", "rank", "estimate", "estimate_rare"),
    "no_worse": ("compare",),
    "min_proved": ("robustness",),
}
_HEADINGS = {"refuted": "Refuted", "not_shown": "Not shown", "measured": "Only measured"}


def _failure(opening: list[str], result: Result) -> AssertionError:
    lines = [*opening, "", result._subject, repr(result)]
    if (counterexample := getattr(result, "counterexample", None)) is not None:
        lines.append(repr(counterexample))
    return AssertionError("\n".join(lines))


def _advice(result: Result, standing: str) -> list[str]:
    if isinstance(result, Falsification | SystemFalsification) and not result.violated:
        return ["To assert only that the search found nothing, use assert_not_falsified."]
    if standing != "measured":
        return []
    if result._kind == "monitor" and "violation_rate" not in result._keys:
        return ["One run cannot show safety. To assert only that it satisfies the formula, test .holds."]
    return [f"To judge it, give {name}=." for name, kinds in _LIMITED.items() if result._kind in kinds]


def assert_safe(
    result: Result,
    *,
    max_rate: float | None = None,
    no_worse: float | None = None,
    min_proved: float | None = None,
    reals: bool = False,
) -> None:
    """Raises AssertionError unless the result is a proof that is not vacuous, or its whole interval meets a limit.

    A result must also meet its own limits, such as the `threshold=` of `estimate`. A review must have shown everything.

    Args:
        result: What another function returned.
        max_rate: The limit for a rate of failures or violations.
        no_worse: For `compare`: by how much the second rate may pass the first.
        min_proved: For `robustness`: the share of the states that must be proved. By default, all.
        reals: Accept a proof over the reals alone.
    """
    __tracebackhide__ = True
    if not isinstance(result, Result):
        raise TypeError(f"assert_safe takes a result of rlverif, but was given {type(result).__name__}")
    limits = {"max_rate": max_rate, "no_worse": no_worse, "min_proved": min_proved}
    for name, limit in limits.items():
        if limit is not None and result._kind not in _LIMITED[name]:
            raise ValueError(f"{name}= is for a result of {', '.join(_LIMITED[name])}, but this is of {result._kind}")
    if isinstance(result, Review):
        if not result.safe:
            raise AssertionError(repr(result))
        return
    (found,) = judged("", [(None, result)], in_full=False, reals=reals, **limits).findings
    if found["standing"] != "shown":
        warnings = [f"Warning: {warning}" for warning in found["warnings"]]
        claim = f"{_HEADINGS[found['standing']]}: {found['claim']}"
        raise _failure([claim, *warnings, *_advice(result, found["standing"])], result)


def assert_not_falsified(result: Falsification | SystemFalsification) -> None:
    """Raises AssertionError unless a search made and judged all its simulations, and none was a violation.

    That is no proof of safety.
    """
    __tracebackhide__ = True
    if not isinstance(result, Falsification | SystemFalsification):
        raise TypeError(f"assert_not_falsified takes what falsify returns, but was given {type(result).__name__}")
    if result.violated:
        raise _failure(["The search found a violation."], result)
    # A search of a system stalls when it has tried all that it can tell apart, as it does if nothing is uncertain.
    if result.stopped_by != "runs" and (result.stopped_by != "stalled" or isinstance(result, Falsification)):
        raise _failure([f"The search was cut short after {result.searched} of its simulations."], result)
    if result.inconclusive > 0:
        raise _failure([f"{result.inconclusive} of the simulations ended too early to be judged."], result)
