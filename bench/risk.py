"""The risk model on unseen episodes beside scikit-learn's gradient boosting, and what the default analysis costs.

The file has the columns episode, step, the features, action, reward and label, and a row for each state.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import microbenchmarks, rlverif
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier


def failure_curve(rows: pd.DataFrame, horizon: int) -> NDArray[np.float64]:
    ends = rows.groupby("episode").last()
    counts = np.bincount(ends.step[ends.failed], minlength=horizon + 1)
    return np.asarray(counts[: horizon + 1].cumsum() / len(ends))


def alarm_scores(rows: pd.DataFrame, threshold: float) -> list[float]:
    """The share of false alarms, the share of failures caught, and the median lead."""
    episodes = rows.groupby("episode").agg(failed=("failed", "first"), steps=("step", "size"))
    lead = episodes.steps - rows[rows.risk > threshold].groupby("episode").step.min()
    return [lead[~episodes.failed].notna().mean(), lead[episodes.failed].notna().mean(), lead[episodes.failed].median()]


def one_split(table: pd.DataFrame, fail: str, seed: int, folder: Path) -> list[float]:
    episodes = np.random.default_rng(seed).permutation(table.episode.unique())
    fitted = table.episode.isin(episodes[: len(episodes) * 7 // 10])
    rows = table.assign(failed=table.groupby("episode").label.transform("last") == fail)
    under_way = table.duplicated("episode", keep="last")
    inputs, horizon = list(table.columns[1:-3]), int(table.step.max())
    train, test = rows[fitted & under_way], rows[~fitted & under_way]
    table[fitted].to_csv(folder / "train.csv", index=False)
    test[["episode", *inputs]].to_csv(folder / "test.csv", index=False)
    rlverif("analyze", folder / "train.csv", "--fail", fail, "--multipliers", 1, "--save", folder / "model")
    got = rlverif("risk", folder / "model", folder / "test.csv", "--horizon", horizon).answer
    peer = HistGradientBoostingClassifier(max_iter=150, learning_rate=0.05, min_samples_leaf=100, early_stopping=False)
    theirs = peer.fit(train[inputs], train.failed).predict_proba(test[inputs])[:, 1]
    seen = failure_curve(rows[~fitted], horizon)
    briers = [float(np.mean((guess - test.failed) ** 2)) for guess in (np.array(got["risk"]), theirs)]
    errors = [np.abs(curve - seen).max() for curve in (got["curve"], failure_curve(rows[fitted], horizon))]
    return briers + errors + alarm_scores(test.assign(risk=got["risk"]), got["alarm_threshold"])


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("rollouts", type=Path)
    cli.add_argument("fail")
    cli.add_argument("--splits", type=int, default=5)
    args = cli.parse_args()
    table = pd.read_csv(args.rollouts)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outputs = ("--save", folder / "model", "--report", folder / "page.html")
        run = rlverif("analyze", args.rollouts, "--fail", args.fail, *outputs)
        page, model = ((folder / file).stat().st_size / 1e6 for file in ("page.html", "model"))
        print(f"analyze: {run.wall:.1f} s, {run.megabytes:.0f} MB; the page has {page:.2f} MB, the model {model:.2f}")
        for job, row in microbenchmarks("bench_risk", folder / "model", args.rollouts).items():
            print(f"{job}: {row['cpu_time']:.0f} ns")
        names = ["Brier", "boosting", "curve error", "data's own", "false alarms", "caught", "lead"]
        scores = pd.DataFrame([one_split(table, args.fail, seed, folder) for seed in range(args.splits)], columns=names)
    print(pd.concat([scores, scores.mean().to_frame("mean").T]).round(4).to_string())


if __name__ == "__main__":
    main()
