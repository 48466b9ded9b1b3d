"""`rv.System`, against closed forms and the program."""

import inspect
import json
import math
import pickle
import re
import tomllib
from statistics import NormalDist

import numpy as np
import pytest
import rlverif as rv
from rlverif import _core, _keywords
from test_commands import nnet

WALK = '[state]\nx = 0\n[noise]\nw = { normal = [0, 1] }\n[step]\nx = "x + w"\n[require]\nlow = "always[0,1] (x < 2)"\n'
HALVING = """
[state]
x = [1, 2]
[policy]
file = "gain.nnet"
inputs = ["x"]
outputs = ["u"]
[step]
x = "x + u"
[require]
small = "always[2,2] (x < 0.51)"
"""


@pytest.mark.parametrize("command", ["reach", "certify", "falsify", "estimate", "record"])
def test_every_flag_is_a_keyword_and_every_keyword_a_flag(command, capfd):
    assert _core.main([command, "--help"]) == 0
    flags = {name.replace("-", "_") for name in re.findall(r"^  (?:-\w,)?--([a-z-]+)", capfd.readouterr().out, re.M)}
    own = set(inspect.signature(getattr(rv.System, command)).parameters) - {"self", "options"}
    assert own <= flags - {"json", "help"} <= own | _keywords.Running.__optional_keys__


def test_a_path_its_text_and_a_dict_answer_as_the_program_does(tmp_path, capfd):
    nnet(tmp_path / "gain.nnet", [[-0.5]])
    path = tmp_path / "halving.toml"
    path.write_text(HALVING)
    assert _core.main(["reach", str(path), "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert rv.reach(path).to_dict() == printed
    for source in (HALVING, tomllib.loads(HALVING)):
        found = rv.System(source, folder=tmp_path).reach(require_safe=True)
        assert (found.safe, found.passed, found.counterexample, found.sets) == (True, True, None, printed["sets"])
        rv.assert_safe(found)


def test_a_policy_in_memory_takes_the_place_of_the_file(tmp_path):
    weak = rv.Policy.load(nnet(tmp_path / "weak.nnet", [[-0.25]]))
    tables = tomllib.loads(HALVING)
    tables["state"]["x"], tables["policy"]["file"] = np.array([1, 2]), weak
    for system in (
        rv.System(HALVING, weak),
        rv.System(HALVING.replace('file = "gain.nnet"', ""), weak),
        rv.System(tables),
    ):
        for found in (system.reach(), rv.falsify(system), pickle.loads(pickle.dumps(system)).falsify()):
            assert found.result == "violated"
            assert found.counterexample.violated == ["small"]
            assert 0.51 <= found.counterexample.start["x"] * 0.75**2 <= 1.125
        assert system.reach("always[2,2] (x < 1.13)").safe
        rv.assert_not_falsified(rv.falsify(system, "always[2,2] (x < 1.13)", simulations=50))
    with pytest.raises(ValueError, match=r"no \[policy\]"):
        rv.System(WALK, weak)


def test_estimates_hold_the_normal_tail():
    system = rv.System(WALK)
    found = rv.estimate(system, width=0.005, confidence=0.999)
    assert found.lower <= NormalDist().cdf(-2) <= found.upper <= found.lower + 0.005
    assert found.counterexample.noise["w"][0] >= 2
    assert "<svg" in found._rendering.page()
    rv.assert_safe(found, max_rate=0.03)
    assert system.estimate(max_rate=0.01).passed is False
    rare = rv.estimate_rare(system, "always[0,1] (x < 5)")
    assert abs(math.log(rare.estimate / NormalDist().cdf(-5))) < 0.7
    assert [each["kind"] for each in rv.review([found, rare]).findings] == ["estimate", "estimate_rare"]


@pytest.mark.filterwarnings("ignore::rlverif.RlverifWarning")
def test_analyze_takes_a_recording_with_no_keywords(tmp_path):
    system = rv.System(WALK.replace("[0,1] (", "[0,5] ("))
    failures = system.estimate(runs=200, seed=3).failures
    for episodes in (rv.record(system, 200, seed=3), system.record(200, seed=3, save=tmp_path / "runs.csv")):
        assert (len(episodes), episodes.feature_names) == (200, ["x"])
        assert rv.analyze(episodes).failures == failures == (episodes.states >= 2).sum()


def test_a_barrier_holds_for_all_time_exactly_where_it_is_inductive():
    # For x / 2 + w with |w| <= 0.1, the set |x| <= c is kept if and only if c >= 0.2.
    system = rv.System({"state": {"x": 0}, "noise": {"w": (-0.1, 0.1)}, "step": {"x": "x / 2 + w"}})
    kept, lost = (
        rv.certify(system, "always (x < 1)", barrier=f"abs(x) - {c}", domain={"x": (-2, 2)}) for c in (0.21, 0.19)
    )
    assert (kept.safe, lost.result) == (True, "violated")
    rv.assert_safe(kept)


def test_a_system_is_exported_with_its_policy_in_memory(tmp_path, capfd):
    (tmp_path / "halving.toml").write_text(HALVING)
    policy = rv.Policy.load(nnet(tmp_path / "gain.nnet", [[-0.5]]))
    assert (
        _core.main(["export", str(tmp_path / "halving.toml"), str(tmp_path / "first.hpp"), "--name", "own", "--json"])
        == 0
    )
    assert rv.export(rv.System(HALVING, policy), tmp_path / "second.hpp", name="own").to_dict() == json.loads(
        capfd.readouterr().out
    )
    assert "namespace exported" in (tmp_path / "second.hpp").read_text()


def test_a_mistake_is_raised_when_the_system_is_made(tmp_path):
    with pytest.raises(ValueError, match=r'line 6: step\.x: column 5: there is no name "v"'):
        rv.System(WALK.replace("+ w", "+ v"))
    with pytest.raises(ValueError, match=r'^<system>: state\.y: "y" has no equation'):
        rv.System({"state": {"x": 0, "y": (0, 1)}, "step": {"x": "x"}})
    with pytest.raises(TypeError, match=r"step\.x takes numbers"):
        rv.System({"state": {"x": 0}, "step": {"x": lambda x: x}})
    with pytest.raises(FileNotFoundError):
        rv.System(tmp_path / "absent.toml")
    with pytest.raises(ValueError, match="a normal number has no bounds"):
        rv.reach(WALK)
    with pytest.raises(TypeError, match="workers"):
        rv.estimate(rv.System(WALK), workers=2)
