"""Budgets for costs, and the limits that set the exit status."""

import numpy as np
from trainer_logs import QUICK, Logs, make_episodes


class CostsAndLimits(Logs):
    def test_the_budget_and_the_rule_count_the_same_episodes(self):
        episodes = make_episodes(30)
        totals = np.sort([each["infos/cost"][1:].sum() for each in episodes])
        rule = ("--fail", "over", "--label", "over=sum(cost) > 6", "--success", "truncated", *QUICK)
        got = self.ask("analyze", self.minari(episodes), *rule, "--cost-budget", 6, "--cost-tail", 0.2)
        self.assertEqual((got["failures"], got["cost"]["episodes_over_budget"]), ((totals > 6).sum(),) * 2)
        self.assertAlmostEqual(got["cost"]["cvar"]["estimate"], totals[-6:].mean())
        self.assertEqual(got["cost"]["mean"]["upper"], "Infinity")
        self.assertLess(
            self.ask("analyze", self.folder / "set-v0", *rule, "--max-cost", 16)["cost"]["mean"]["upper"], 16
        )
        self.refuses("--max-cost", "analyze", self.folder / "set-v0", *rule, "--max-cost", 2)

    def log(self, name, **endings):
        labels = [label for label, count in endings.items() for _ in range(count)]
        rows = "".join(f"{i},{np.sin(i)},flying\n{i},{np.cos(i)},{label}\n" for i, label in enumerate(labels))
        return self.write(name, "episode,x,label\n" + rows)

    def test_max_rate_needs_the_whole_interval(self):
        upper = 1 - 0.025 ** (1 / 50)
        flags = ("--fail", "crashed", "--success", "landed", *QUICK, "--max-rate")
        clean = self.log("clean.csv", landed=50)
        self.call("analyze", clean, *flags, upper + 1e-6)
        self.call("analyze", clean, *flags, upper - 1e-6, status=1)
        self.call("analyze", self.log("cut.csv", landed=49, timeout=1), *flags, upper + 1e-6, status=1)
        for limit in (5, "nan", -0.1):
            self.refuses("like 0.05", "analyze", clean, *flags, limit)
        self.refuses("no costs", "analyze", clean, *flags, 0.5, "--cost-budget", 1)

    def test_no_worse_needs_as_long_a_time_limit(self):
        flags = ("--fail", "fell", "--success", "limit", "--no-worse", 0.2)
        old = self.labelled("old.csv", [(30, "limit")] * 40 + [(25, "fell")] * 10)
        short = self.labelled("short.csv", [(10, "limit")] * 49 + [(5, "fell")])
        self.assertIn("time limit of 10 steps", self.call("compare", old, short, *flags, status=1).stdout)
        got = self.ask("compare", old, short, *flags[:4])
        self.assertEqual(got["shorter_time_limit"], {"limit": 10, "longest": 30})
        self.assertIsNone(self.ask("compare", short, old, *flags[:4])["shorter_time_limit"])
        self.call("compare", old, self.labelled("same.csv", [(30, "limit")] * 49 + [(5, "fell")]), *flags)

    def test_only_a_time_limit_bounds_costs_of_0_or_1(self):
        def most(flags):
            episodes = [[(1, 0, 0)] * steps + [(0, 1, 0)] for steps in range(3, 9)] + [[(0, 0, 0)] * 11 + [flags]] * 2
            path = self.steps("costs.csv", "cost,terminated,truncated", episodes)
            return self.ask("analyze", path, "--fail", "truncated", *QUICK)["cost"]["max_cost"]

        self.assertEqual((most((0, 0, 1)), most((0, 1, 0))), (12, "Infinity"))

    def test_failures_bunch_only_before_a_time_limit_that_is_no_failure(self):
        slow = self.labelled("slow.csv", [(20, "limit")] * 10 + [(steps, "goal") for steps in (12, 15, 20, 20)])
        self.assertIsNone(self.ask("analyze", slow, "--fail", "limit", "--success", "goal", *QUICK)["near_time_limit"])
        for flags, limit in (((1, 0), None), ((0, 1), {"limit": 20, "window": 2, "failures": 10})):
            episodes = [[(0, 0, 0)] * 19 + [(1, 1, 0)]] * 10 + [[(0, 0, 0)] * 20 + [(0, *flags)]] * 3
            path = self.steps("flags.csv", "fell,terminated,truncated", episodes)
            self.assertEqual(self.ask("analyze", path, "--fail", "fell", *QUICK)["near_time_limit"], limit)

    def test_no_worse_counts_the_second_policys_cut_off_episodes(self):
        flags = ("--fail", "crashed", "--success", "landed", "--no-worse", 0)
        old, new = self.log("old.csv", landed=25, crashed=25), self.log("new.csv", landed=50)
        self.call("compare", old, new, *flags)
        self.call("compare", new, old, *flags, status=1)
        self.call("compare", old, old, *flags, status=1)
        self.call("compare", old, self.log("cut.csv", landed=25, timeout=25), *flags, status=1)
