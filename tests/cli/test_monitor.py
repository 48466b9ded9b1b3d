"""Judging traces and episodes by formulas of signal temporal logic."""

import gzip
from pathlib import Path

import numpy as np
from program import ProgramTest

TRACE = "time,gap,note\n0,1,a\n0.1,2,\n0.2,3,c\n0.3,4,d\n"
EPISODES = """episode,step,gap,terminated,truncated
a,0,2,0,0
a,1,1,1,0
b,0,2,0,0
b,1,-1,0,0
b,2,3,1,0
c,0,2,0,0
c,1,2,0,1
"""


class Monitor(ProgramTest):
    def judge(self, text, formula, *flags):
        return self.ask("monitor", self.write("trace.csv", text), formula, *flags)

    def test_a_verdict_names_its_time_and_atom(self):
        answer = self.judge(TRACE, "G[0,0.3] gap <= 2.5")
        found = [answer[key] for key in ("robustness", "verdict", "time", "atom", "rests_on")]
        self.assertEqual(found, [-1.5, False, 0.2, "gap <= 2.5", "sampled"])
        self.assertEqual(self.judge(TRACE, "F[5,6] gap > 0")["robustness"], "-Infinity")

    def test_a_formula_that_checks_little_is_pointed_out(self):
        trace = self.write("trace.csv", TRACE)
        self.assertIn("gap < 2 is judged at the first", self.call("monitor", trace, "G gap > 0 and gap < 2").stderr)
        self.assertEqual(self.call("monitor", trace, "G (gap > 0 and gap < 2)").stderr, "")
        late = self.call("monitor", trace, "G[5,9] gap > 100", "--complete", "--require-safe", status=1)
        self.assertIn("whatever the signals are", late.stderr)

    def test_only_a_true_verdict_shows_safety(self):
        path = self.write("trace.csv", TRACE)
        for formula, status in (("G[0,0.3] gap >= 1", 0), ("G[0,0.3] gap > 1", 1), ("G gap > 0", 1)):
            self.call("monitor", path, formula, "--require-safe", status=status)
        self.assertIn("Satisfied", self.call("monitor", path, "G gap > 0", "--complete", "--require-safe").stdout)

    def test_a_formula_may_be_a_file_with_named_parts(self):
        text = "\ufeffconst float limit = 2.5\r\nnear = gap < limit // m\r\nout = G[0,0.3] near\r\n"
        self.assertEqual(self.judge(TRACE, self.write("near.stl", text))["robustness"], -1.5)
        trace = self.write("trace.csv", TRACE)
        self.assertIn("none.stl", self.call("monitor", trace, "none.stl", status=2).stderr)
        broken = self.write("broken.stl", "a = gap > 0\nG (a")
        self.assertIn("broken.stl: formula: line 2", self.call("monitor", trace, broken, status=2).stderr)
        self.assertIn("is a column too", self.call("monitor", trace, "const float gap = 1; G gap > 0", status=2).stderr)
        two = "a = G[0,0.3] gap > 9; b = G[0,0.3] gap > 0"
        self.assertIn("does not use a", self.call("monitor", trace, two).stderr)
        self.call("monitor", trace, two, "--require-safe", status=2)

    def test_signals_at_different_rates_are_interpolated(self):
        text = "time,x,y\n0,0,\n0,,1\n1,,3\n2,4,\n3,,0\n"
        for how, sums in (("constant", [1, 3, 7, 4]), ("linear", [1, 5, 5.5, 4])):
            answer = self.judge(text, "G[0,0] x + y > 0", "--interpolation", how, "--series")
            self.assertEqual(answer["series"], {"time": [0, 1, 2, 3], "robustness": sums})
        for rows, flags, cause in (
            (text, (), "pass --interpolation"),
            ("time,x,y\n0,0,\n1,1,1\n", ("--interpolation", "constant"), "no value before time 1"),
            ("time,x,y\n0,0,0\n1,1,0\n5,1,\n", ("--interpolation", "constant"), "no value after time 1"),
            ("time,x,y\n0,0,0\n1,nan,1\n", ("--interpolation", "constant"), "NaN cannot be judged"),
            ("time,x,y\n0,0,0\n1,1,\n1,2,\n", ("--interpolation", "constant"), "time must increase"),
        ):
            refused = self.call("monitor", self.write("rates.csv", rows), "G x + y > 0", *flags, status=2)
            self.assertIn(cause, refused.stderr)

    def test_the_robustness_at_every_sample_goes_to_a_table(self):
        table = self.write("table.csv", "")
        answer = self.judge(EPISODES, "F[0,1] gap > 1", "--csv", table)
        self.assertNotIn("series", answer["episodes"][0])
        with Path(table).open() as file:
            rows = [line.strip().replace('"', "") for line in file]
        self.assertEqual(rows[:4], ["episode,time,robustness", "a,0,1", "a,1,0", "b,0,1"])
        answer = self.judge(EPISODES, "F[0,1] gap > 1", "--csv", table, "--series")
        self.assertEqual(answer["episodes"][1]["series"]["robustness"], [1, 2, 2])
        self.call("monitor", self.write("trace.csv", TRACE), "G gap > 0", "--csv", self.write("x.csv", TRACE), status=2)

    def test_an_implication_that_never_triggered_is_flagged(self):
        answer = self.judge(EPISODES, "G (gap > 7 -> gap > 8) and G (gap < 0 -> F gap > 0)")
        self.assertEqual((answer["vacuous"], answer["untriggered"]), (True, ["gap > 7"]))
        self.assertEqual([len(each["untriggered"]) for each in answer["episodes"]], [2, 1, 2])
        self.assertFalse(self.judge(TRACE, "G (gap > 3 -> gap > 2)")["vacuous"])

    def test_a_wait_is_not_ended_by_the_end_of_the_run(self):
        trace = self.write("trace.csv", TRACE)
        cut = self.call("monitor", trace, "F G[0,0.2] gap > 3", "--complete", "--require-safe", status=1)
        self.assertIn("ended before it had held for that long", cut.stdout)

    def test_flags_choose_the_meaning(self):
        self.assertAlmostEqual(self.judge(TRACE, "F[0,150ms] gap > 0", "--time-unit", "s")["robustness"], 2)
        self.assertAlmostEqual(self.judge(TRACE, "F[0,0.15] gap > 0", "--interpolation", "linear")["robustness"], 2.5)
        flags = ("--robustness", "space-time", "--margin", "1")
        self.assertAlmostEqual(self.judge(TRACE, "gap < 3.5", *flags)["robustness"], 0.1)
        self.assertEqual(
            self.judge(TRACE, "avg_eventually[0,0.3] gap > 2")["averaged"], {"positive": 0.75, "negative": -0.25}
        )

    def test_a_trace_is_the_same_however_it_was_saved(self):
        for text in (
            "Run 7\n\nTime (s);Gap\r\n0;1,5\r\n1;2,5\r\n",
            ",step,gap\n0,0,1.5\n1,1,2.5\n",
            "# t gap\n0 1.5\n1 2.5\n",
            "gap\n1.5\n2.5\n",
            "gap\n\n1.5\n\n2.5\n\n",
            "Time [s],Gap (m)\n0,1.5\n1,2.5\n",
            "episode,Time [s],Gap (m)\n0,0,1.5\n0,1,2.5\n",
            gzip.compress(b"gap,time\n1.5,10\n2.5,11\n"),
        ):
            with self.subTest(text):
                self.assertEqual(self.judge(text, "F[0,1] gap > 0")["robustness"], 2.5)

    def test_bad_input_is_refused_with_its_place(self):
        for text, formula, message in (
            (TRACE, "G speed > 0", 'no column "speed"'),
            (TRACE, "G[2,1] gap > 0", "column 2"),
            (TRACE, "G (gap > ", "column 10"),
            (TRACE, "G note > 0", "line 2"),
            ("time,gap\n0,1\n2,1\n1,1\n", "G gap > 0", "line 4: time must increase"),
            ("time,gap\n0,1\n1,nan\n", "G gap > 0", 'line 3: column "gap"'),
            ('gap\n1\n""\n2\n', "G gap > 0", "line 4: an empty row above may be a missing sample"),
            ("x,y\n,\n1,1\n2,2\n", "G x > y", "an empty row above"),
            ("run,time,gap\n0,0,1\n0,1,1\n1,0,1\n", "G gap > 0", "--episode-column"),
            ("time,gap\n2024-03-01T00:00:00Z,1\n2024-03-01T00:00:01,1\n", "G gap > 0", "line 3"),
            ("time,gap\n2023-02-28 00:00:00,1\n2023-02-29 00:00:00,1\n", "G gap > 0", "line 3"),
            ("time,gap\n23:59:59,1\n00:00:00,1\n", "G gap > 0", "line 3: time must increase"),
            ("step,gap,next_gap,done\n0,1,1,1\n", "G (gap > 0 or done)", "--no-next-states"),
            ("Zeit,gap\n0,1\n5,1\n", "G gap > 0", "--time-column"),
            ("time,timestamp,gap\n0,0,1\n", "G gap > 0", "--time-column"),
        ):
            with self.subTest(message):
                self.refuses(message, "monitor", self.write("trace.csv", text), formula)

    def test_another_quantity_never_stands_in_for_a_signal(self):
        for column, signal in (("x'", "x"), ("|x|", "x"), ("-x", "x"), ("x[0]", "x"), ("abs(x)", "`abs`"), ("y", "T")):
            for text in (f"t,{column}\n0,1\n1,2\n", f"episode,t,{column}\n0,0,1\n0,1,2\n"):
                with self.subTest(text):
                    self.refuses("there is no column", "monitor", self.write("trace.csv", text), f"G {signal} < 5")
        self.assertEqual(self.judge("t,Ego Speed,x[0]\n0,3,1\n", "ego_speed > x_0")["robustness"], 2)

    def test_dates_and_times_of_day_are_seconds_since_the_first(self):
        for first, last in (
            ("2024-02-29 23:59:59.9", "2024-03-01 00:00:00.15"),
            ("2024-03-31T01:59:59.75+01:00", "2024-03-31T03:00:00+0200"),
            ("2023-12-31T19:00:00-05:00", "2024-01-01T00:00:00.250000000Z"),
            ("09:59:59,9", "10:00:00,15"),
        ):
            with self.subTest(first):
                answer = self.judge(f"timestamp;gap\n{first};1\n{last};-1\n", "G[0,0.25] gap > 0")
                self.assertIs(answer["verdict"], False)
                self.assertAlmostEqual(answer["time"], 0.25, places=12)
        self.refuses("can only be s", "monitor", self.folder / "trace.csv", "G[0,1s] gap > 0", "--time-unit", "ms")

    def test_only_the_next_value_of_a_signal_makes_transitions(self):
        for clock in ("time", "step"):
            with self.subTest(clock):
                text = f"episode,{clock},gap,goal,next_goal\n0,0,-1,0,1\n0,10,1,1,2\n"
                self.assertIs(self.judge(text, "F[0,2] gap > 0")["verdict"], False)
        path = self.write("log.csv", "step,gap,next_gap\n0,1,1\n1,1,-1\n")
        self.assertIs(self.ask("monitor", path, "G gap > 0")["verdict"], False)
        self.assertIs(self.ask("monitor", path, "G gap > 0", "--episodes")["verdict"], False)

    def test_inconclusive_episodes_widen_the_rate(self):
        answer = self.judge(EPISODES, "G gap > 0", "--complete", "--final-state", "logged")
        self.assertEqual([run["verdict"] for run in answer["episodes"]], [True, False, "inconclusive"])
        self.assertAlmostEqual(answer["violation_rate"]["lower"], 1 - 0.975 ** (1 / 3))
        self.assertAlmostEqual(answer["violation_rate"]["upper"], 0.975 ** (1 / 3))
        self.assertEqual(self.judge(EPISODES, "G gap > 0")["inconclusive"], 2)
        self.call("monitor", self.write("log.csv", EPISODES), "G gap > -5", "--complete", "--require-safe", status=1)

    def test_a_formula_may_read_the_flag_that_ends_episodes(self):
        answer = self.judge("gap,done\n1,0\n2,1\n1,0\n1,0\n2,1\n", "F[0,1] done")
        self.assertEqual([run["verdict"] for run in answer["episodes"]], [True, False])

    def test_a_final_state_needs_no_reward_or_action(self):
        text = "episode,step,gap,action,reward\n0,0,1,2,0.5\n0,1,1,3,-4\n0,2,1,,\n"
        self.assertEqual(self.judge(text, "G reward + action > 0")["robustness"], -1)
        text = "step,gap,action,reward,next_gap,terminated\n0,1,2,0.5,1,0\n1,1,3,-4,1,1\n"
        self.assertEqual(self.judge(text, "G reward + action > gap")["robustness"], -2)
        self.assertIs(self.judge(text, "action == 2 and G[1,2] action == 3")["verdict"], True)
        timed = self.write("timed.csv", "time,gap,next_gap,done\n0,1,1,0\n0.5,1,1,1\n")
        self.refuses("--time-column none", "monitor", timed, "G gap > 0")

    def test_a_final_state_that_a_reset_replaced_is_not_passed_as_safe(self):
        rows = "".join(f"{k + 1},{k + 2},1,{k % 2}\n" for k in range(8))
        path = self.write("log.csv", "gap,next_gap,reward,terminated\n" + rows)
        for flags in ((), ("--autoreset", "same-step")):
            got = self.ask("monitor", path, "G gap > 0", "--complete", *flags)
            self.assertEqual((got["satisfied"], got["lost_final_states"]), (0, 4))
        self.assertEqual(self.ask("monitor", path, "G gap > 0", "--complete", "--autoreset", "off")["satisfied"], 4)

    def test_windows_over_episodes_are_in_the_files_time(self):
        for clock, late in (("time", 2.5), ("t", 2.5), ("step", 4)):
            with self.subTest(clock):
                answer = self.judge(f"episode,{clock},gap\n0,0,-1\n0,{late},1\n", "F[0,2] gap > 0")
                self.assertEqual((answer["verdict"], answer["time_column"]), (False, clock))

    def test_the_final_state_of_a_transition_is_judged(self):
        answer = self.judge("step,gap,next_gap,terminated\n0,1,2,0\n1,2,-1,1\n", "G gap > 0")
        self.assertEqual((answer["verdict"], answer["episodes"][0]["time"]), (False, 2))
        np.savez(self.folder / "log.npz", observations=[[1.0], [2], [-1], [3]], terminals=[0, 1, 0, 1])
        answer = self.ask("monitor", self.folder / "log.npz", "G gap > 0", "--feature-names", "gap", "--complete")
        self.assertEqual((answer["satisfied"], answer["violated"]), (1, 1))
