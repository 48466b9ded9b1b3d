"""The program's commands about networks.

A policy is a `Policy`, a file's path or a model of Stable-Baselines3. A property is its text, typed or in VNN-LIB, or a
path. States are a batch of observations as the policy takes them, `Episodes`, or anything that `Episodes.load` takes.
"""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from numpy.typing import ArrayLike

from ._answers import Analysis, Export, Preimage, Ranges, Ranking, Robustness, Verification, ViolationRate
from ._call import Call, others
from ._keywords import Names, Running, Searching, StrPath, check_known
from ._states import States, with_graph
from ._system import System, or_of_system


def verify(
    policy: Any = None,
    property: StrPath | None = None,
    *,
    reals: bool = False,
    float32: bool = False,
    output: str | int | None = None,
    states: Any = None,
    features: Names | None = None,
    observation_space: Any = None,
    count: int | None = None,
    recurrent: bool = False,
    state_outputs: Names | Mapping[str, str] | None = None,
    horizon: int | None = None,
    memory: int | None = None,
    result: StrPath | None = None,
    instances: StrPath | None = None,
    like: Any = None,
    tolerance: ArrayLike | None = None,
    discrete: bool = False,
    margin: float | None = None,
    increasing: str | int | None = None,
    decreasing: str | int | None = None,
    along: str | int | None = None,
    network: Mapping[str, Any] | None = None,
    serialise_assignments: StrPath | None = None,
    **options: Unpack[Running],
) -> Verification:
    """Proves that a policy keeps a property, or finds where it does not.

    Args:
        policy: A `Policy`, an ONNX file or a model of Stable-Baselines3.
        property: Its text, typed or in VNN-LIB, or a path.
        reals: Ask about the network over the reals alone, and not as it is executed.
        float32: Cover float32 executions, even of a float64 network.
        output: Which output of the graph, by name or from 0.
        states: Give counterexamples near these recorded states.
        features: Their columns that are the inputs, in order.
        observation_space: The space that the states follow, if they are not straight from `record`.
        count: How many of those counterexamples.
        recurrent: The last inputs, or those named like one, are a memory.
        state_outputs: The outputs that continue the memory, or a dict from its inputs to them.
        horizon: With a memory, the most earlier observations. By default any number.
        memory: Megabytes for the regions that wait.
        result: Write the competition's result file.
        instances: Instead of a policy and a property, verify each row of a CSV file: network, property, seconds.
        like: An older policy. Prove that `policy` acts as it does on the property's inputs.
        tolerance: How far every output may be from that policy's, or each in turn, or may go against its trend.
        discrete: The outputs are scores, and the best must be that policy's.
        margin: Or another may be chosen, if that policy scores it within this of its best.
        increasing: Prove that this output, by name or from 0, never falls as the input `along` grows.
        decreasing: Or that this one never rises.
        along: That input, by name or from 0.
        network: The policies for the networks of a VNN-LIB 2.0 query, by name. The query is then the only argument.
        serialise_assignments: With `network`, a folder for the counterexample as ONNX tensors.
        options: `seed`, `threads`, `timeout`, and `require_safe`, with which `.passed` is false unless it is `.safe`.
    """
    keywords = others(locals(), "policy", "property", "states", "observation_space")
    check_known("verify", options, Running)
    call = Call("verify")
    if like is not None:
        keywords["like"] = call.policy(like)
    if network is not None:
        if not isinstance(network, Mapping) or not network or (policy is None) == (property is None):
            raise TypeError("with network=, a dict from names to policies, verify() takes the query alone")
        keywords["network"] = {name: call.policy(each) for name, each in network.items()}
        return Verification(call.run(call.property(policy if property is None else property), **keywords), call)
    if states is not None and policy is not None:
        policy, graph = with_graph(policy, keywords.get("output"))
        keywords["states"] = States(call, [graph], keywords).hold(states, observation_space)
    if instances is not None and policy is None and property is None and states is None:
        call.path(instances)
        return Verification(call.run(**keywords), call)
    if policy is None or property is None:
        raise TypeError("verify() needs a policy and a property, or instances=")
    return Verification(call.run(call.policy(policy), call.property(property), **keywords), call)


def robustness(
    policy: Any,
    states: Any,
    *,
    radius: ArrayLike | Mapping[str, ArrayLike],
    tolerance: ArrayLike | None = None,
    discrete: bool = False,
    choices: Sequence[int] | None = None,
    deviations: bool = False,
    exact_flags: bool = False,
    features: Names | None = None,
    observation_space: Any = None,
    units: StrPath | None = None,
    min_proved: float | None = None,
    output: str | int | None = None,
    max_leaves: int | None = None,
    report: StrPath | None = None,
    **options: Unpack[Running],
) -> Robustness:
    """Proves at which recorded states errors of the sensors cannot change the action.

    Args:
        policy: A `Policy`, an ONNX file or a model of Stable-Baselines3.
        states: Observations, as an array or a dict of arrays, `Episodes`, or anything that `Episodes.load` takes.
        radius: How far every input may be off, or each in turn, or a dict with the observation's keys.
        tolerance: How far every output may move, or each in turn.
        discrete: The outputs are scores, and the best must stay the best.
        choices: The same for several choices, with so many scores each.
        deviations: The radius is in each input's standard deviations over the states.
        exact_flags: An input that is 0 or 1 at every state is never off.
        features: The columns of the states that are the inputs, in order.
        observation_space: The space that the states follow, if they are not straight from `record`.
        units: A typed property, as text or a path, whose names, scaling and clips surround the network.
        min_proved: `.passed` is false unless this share of the states is proved.
        output: Which output of the graph, by name or from 0.
        max_leaves: The most regions to split into.
        report: Write the answer as a page.
        options: `seed`, `threads`, `timeout` and `require_safe`.
    """
    keywords = others(locals(), "policy", "states", "observation_space")
    check_known("robustness", options, Running)
    call = Call("robustness")
    if units is not None:
        keywords["units"] = call.property(units)
    policy, graph = with_graph(policy, output)
    word, held = call.policy(policy), States(call, [graph], keywords)
    table = held.hold(states, observation_space)
    keywords["radius"] = held.radius(radius)
    return Robustness(call.run(word, table, **keywords), call)


def output_ranges(
    policy: Any,
    property: StrPath,
    *,
    width: float | None = None,
    max_leaves: int | None = None,
    output: str | int | None = None,
    **options: Unpack[Running],
) -> Ranges:
    """Proved ranges of a policy's outputs over a region of inputs. This is the program's `range`.

    Args:
        policy: A `Policy`, an ONNX file or a model of Stable-Baselines3.
        property: Its text or a path. Only its inputs count.
        width: How near a proved end should come to the attained one, as a share of the range.
        max_leaves: The most regions to split into.
        output: Which output of the graph, by name or from 0.
        options: `seed`, `threads` and `timeout`.
    """
    keywords = others(locals(), "policy", "property")
    check_known("output_ranges", options, Running)
    call = Call("range")
    return Ranges(call.run(call.policy(policy), call.property(property), **keywords), call)


def rate(
    policy: Any,
    properties: StrPath | Sequence[StrPath],
    *,
    method: Literal["formal", "sfv", "sample", "counting"] | None = None,
    width: float | None = None,
    leaf_samples: int | None = None,
    states: Any = None,
    features: Names | None = None,
    observation_space: Any = None,
    **options: Unpack[Searching],
) -> ViolationRate:
    """The share of a region in which a policy violates a property.

    Args:
        policy: A `Policy`, an ONNX file or a model of Stable-Baselines3.
        properties: Text or a path, or a list of them, whose rates are averaged.
        method: Proved (the default), semi-formal, statistical, or a statistical lower bound.
        width: How narrow the answer should be.
        leaf_samples: For "sfv".
        states: Weigh by these recorded states, instead of by volume.
        features: Their columns that are the inputs, in order.
        observation_space: The space that the states follow, if they are not straight from `record`.
        options: `confidence`, `split`, `max_leaves`, `memory`, `reals`, `output` and `report`, as the program's flags,
            and `seed`, `threads`, `timeout`, `require_safe` and `progress`.
    """
    keywords = others(locals(), "policy", "properties", "states", "observation_space")
    check_known("rate", options, Searching)
    call = Call("rate")
    if states is not None:
        policy, graph = with_graph(policy, keywords.get("output"))
        keywords["states"] = States(call, [graph], keywords).hold(states, observation_space)
    return ViolationRate(call.run(call.policy(policy), *map(call.property, _listed(properties)), **keywords), call)


def rank(
    policies: Sequence[Any] | Mapping[str, Any],
    properties: StrPath | Sequence[StrPath],
    *,
    method: Literal["formal", "sfv", "sample", "counting"] | None = None,
    width: float | None = None,
    leaf_samples: int | None = None,
    states: Any = None,
    features: Names | None = None,
    observation_space: Any = None,
    scores: StrPath | None = None,
    csv: StrPath | None = None,
    **options: Unpack[Searching],
) -> Ranking:
    """Checkpoints in the order of their safe rates. The keywords that are not listed are those of `rate`.

    Args:
        policies: A list of policies, or a dict that names them.
        properties: Text or a path, or a list of them, whose rates are averaged.
        scores: A CSV file with each checkpoint's reward or failure rate.
        csv: Also write the table here.
    """
    keywords = others(locals(), "policies", "properties", "states", "observation_space")
    check_known("rank", options, Searching)
    call = Call("rank")
    names = [str(name) for name in policies] if isinstance(policies, Mapping) else []
    listed = _listed(policies.values() if isinstance(policies, Mapping) else policies)
    if states is not None:
        pairs = [with_graph(policy, keywords.get("output")) for policy in listed]
        listed = [policy for policy, _ in pairs]
        keywords["states"] = States(call, [graph for _, graph in pairs], keywords).hold(states, observation_space)
    if scores is not None:
        call.path(scores)
    words = [call.policy(policy, name) for policy, name in itertools.zip_longest(listed, names)]
    return Ranking(call.run(*words, *map(call.property, _listed(properties)), **keywords), call)


def preimage(
    policy: Any,
    property: StrPath,
    *,
    method: Literal["formal", "outer", "exact", "sampled", "forest"] | None = None,
    coverage: float | None = None,
    purity: float | None = None,
    save: StrPath | None = None,
    **options: Unpack[Searching],
) -> Preimage:
    """The regions in which a policy violates a property.

    Args:
        policy: A `Policy`, an ONNX file or a model of Stable-Baselines3.
        property: Its text or a path.
        method: Proved inner (the default), proved outer or exact polytopes, or sampled boxes from a tree or a forest.
        coverage: The share of the preimage to cover.
        purity: The share of each sampled box that must be in the preimage.
        save: Write the regions as JSON.
        options: As for `rate`.
    """
    keywords = others(locals(), "policy", "property")
    check_known("preimage", options, Searching)
    call = Call("preimage")
    return Preimage(call.run(call.policy(policy), call.property(property), **keywords), call)


@or_of_system(System.export)
def export(
    source: Any, header: StrPath, *, name: str | None = None, c: bool = False, output: str | int | None = None
) -> Export:
    """Writes a policy, a risk model or regions as a C++ header.

    Args:
        source: A policy, a `System`, what `analyze` or `preimage` returned, or a file that they saved.
        header: The header to write.
        name: Of the constant, in the namespace `exported`. The default is the header's.
        c: Also write functions for C, in HEADER_c.h and HEADER_c.cpp.
        output: Which output of the graph, by name or from 0.
    """
    keywords = others(locals(), "source", "header")
    call = Call("export")
    word = call.hold("<model>", source._model()) if isinstance(source, Analysis | Preimage) else call.policy(source)
    return Export(call.run(word, os.fsdecode(header), **keywords), call)


def _listed(items: Any) -> list[Any]:
    return list(items) if hasattr(items, "__iter__") and not isinstance(items, str) else [items]
