"""Episodes with known counts, and ways to write them as trainers do."""

import json

import h5py
import numpy as np
from program import ProgramTest

ENDS = ("--fail", "terminated", "--success", "truncated")
QUICK = ("--no-risk", "--multipliers", "1")
MISS = ("--fail", "miss", "--label", "miss=not is_success")


def make_episodes(count=12, seed=0):
    """Every third episode terminates. Observations and costs begin with the reset, as in Minari."""
    random = np.random.default_rng(seed)
    episodes = []
    for index in range(count):
        steps = 4 + index % 5
        last = np.arange(steps) == steps - 1
        episodes.append(
            {
                "observations": random.normal(0, 0.1, (steps + 1, 2)).cumsum(0).astype("f4"),
                "actions": random.integers(0, 2, steps),
                "rewards": np.ones(steps),
                "terminations": last & (index % 3 == 0),
                "truncations": last & (index % 3 != 0),
                "infos/cost": np.r_[100, random.integers(0, 3, steps)],
            }
        )
    return episodes


def transitions(episodes):
    return [
        {
            "observations": each["observations"][step],
            "next_observations": each["observations"][step + 1],
            "actions": each["actions"][step],
            "rewards": each["rewards"][step],
            "terminals": each["terminations"][step],
            "timeouts": each["truncations"][step],
            "costs": each["infos/cost"][step + 1],
        }
        for each in episodes
        for step in range(len(each["rewards"]))
    ]


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def json_lines(rows):
    return "".join(json.dumps(row, default=lambda value: value.tolist()) + "\n" for row in rows)


def replay_buffer(size, steps, environments):
    """A ring that is filled as Stable-Baselines3 fills it, and the episodes, failures and cut-offs that start in it."""
    streams = [columns(transitions(make_episodes(40, seed))[:steps]) for seed in range(environments)]
    written = {name: np.stack([each[name] for each in streams], 1) for name in streams[0]}
    terminated = written.pop("terminals")
    written["dones"] = terminated | written["timeouts"]
    ring = {name: np.zeros((size, *array.shape[1:]), "f4") for name, array in written.items()}
    for step in range(steps):
        for name, array in written.items():
            ring[name][step % size] = array[step]
    whole = failed = cut_off = 0
    for environment in range(environments):
        ends = np.flatnonzero(written["dones"][:, environment])
        kept = ends[ends >= steps - size][1:] if steps >= size else ends
        whole += len(kept)
        failed += terminated[kept, environment].sum()
        cut_off += ends[-1] < steps - 1
    return ring, {"pos": steps % size, "full": steps >= size}, (whole + cut_off, failed, cut_off)


class Logs(ProgramTest):
    def counts(self, *arguments):
        got = self.ask("analyze", *arguments, *(() if "--fail" in arguments else ENDS + QUICK))
        return got["episodes"], got["failures"], got["cut_off"]

    def npz(self, name, arrays):
        np.savez(self.folder / name, **arrays)
        return self.folder / name

    def hdf5(self, name, arrays, **options):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(self.folder / name, "w") as file:
            for key, array in arrays.items():
                file.create_dataset(key, data=array, **options)
        return self.folder / name

    def minari(self, episodes):
        arrays = {f"episode_{i}/{key}": array for i, each in enumerate(episodes) for key, array in each.items()}
        self.hdf5("set-v0/data/main_data.hdf5", arrays)
        return self.folder / "set-v0"

    def steps(self, name, header, episodes):
        """Each episode is a list of rows, to which its number, the step and a random state are added."""
        random = np.random.default_rng(list(name.encode()))
        rows = [(i, t, random.normal(), *row) for i, each in enumerate(episodes) for t, row in enumerate(each)]
        return self.write(name, f"episode,step,x,{header}\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))

    def labelled(self, name, endings):
        return self.steps(name, "label", [[("run",)] * steps + [(label,)] for steps, label in endings])
