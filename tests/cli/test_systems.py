"""`reach`, `falsify`, `estimate` and `record` on system files, against closed forms and Python's own arithmetic."""

import csv
import json
import math
import os
import signal
import subprocess
from pathlib import Path
from statistics import NormalDist

import numpy as np
from graphs import Node, model
from program import ROOT, ProgramTest

EXAMPLES = ROOT / "examples/systems"
WALK = '[state]\nx = 0\n[noise]\nw = { normal = [0, 1] }\n[step]\nx = "x + w"\n[require]\nlow = "always[0,1] (x < 2)"\n'
DECAY = 'period = 0.5\n[state]\nx = [1, 2]\n[flow]\nx = "-x"\n'
COUNT = '[state]\nx = 0\n[step]\nx = "x + 1"\n'


class Case(ProgramTest):
    def system(self, text):
        return self.write("system.toml", text)

    def net(self, name, result, shape=(1, 1)):
        return self.write(name, model(result, shape).SerializeToString())

    def verdict(self, text, formula=None, command="reach"):
        return self.ask(command, self.system(text), *(["--require", formula] if formula else []))["result"]

    def bounded_by(self, text, form, holds, fails):
        """The prover and the search agree on two limits, one each side of the true extreme."""
        self.assertEqual(self.verdict(text, form.format(holds)), "safe")
        self.assertEqual(self.verdict(text, form.format(holds), "falsify"), "unknown")
        for command in ("reach", "falsify"):
            self.assertEqual(self.verdict(text, form.format(fails), command), "violated", command)

    def rows(self, text, *flags):
        done = self.call("record", self.system(text), "--episodes", 1, *flags)
        return list(csv.DictReader(done.stdout.splitlines()))

    def column(self, text, name, *flags):
        return [float(row[name]) for row in self.rows(text, *flags) if row[name]]

    def holds_probability(self, found, exact):
        self.assertLessEqual(found["lower"], exact)
        self.assertLessEqual(exact, found["upper"])


class Expressions(Case):
    TEXTS = (
        "-a ** 2 + 2 ** -a - 2 ** a ** 2 + a ** 3",
        "a % 0.75 + (-a) % 2 + a // 0.4 + fmod(-a, 0.3)",
        "round(a) + 10 * round(a + 1) + 100 * round(-a) + 1000 * ceil(a) + floor(a) / 8",
        "sinh(a) - cosh(a) * tanh(a) + log10(abs(a) + 1) + log2(3 + a) + exp(a) + log(a * a)",
        "sin(a) * cos(a) + tan(a / 4) + asin(a / 4) - acos(a / 4) + atan(a) + atan2(a, -1) + hypot(a, 2, 3) + pi",
        "min(a, 1, 0.25) + max(a, -1) - 3 * a * (1 - a * 7)",
        "1 if a < 0 else 2 if a <= 0.5 else 3",
        "(0 < a <= 1.5 != 2) + 2 * (a == 0.5) + 4 * (not a > 1 and a >= -1 or a == 2.5)",
        "sqrt(a) if a > 0 else 1 / a",
    )

    def test_they_mean_what_they_do_in_python(self):
        for value in (-1.5, 0.5, 1.5, 2.5):
            text = f"horizon = 1\n[state]\na = {value}\n" + "".join(f"y{i} = 0\n" for i in range(len(self.TEXTS)))
            text += '[step]\na = "a"\n' + "".join(f'y{i} = "{each}"\n' for i, each in enumerate(self.TEXTS))
            last = self.rows(text)[-1]
            proved = self.ask("reach", self.system(text))["sets"][-1]
            for i, each in enumerate(self.TEXTS):
                with self.subTest(each, a=value):
                    exact = eval(each, {**vars(math), "a": value})
                    self.assertAlmostEqual(float(last[f"y{i}"]), exact, 10)
                    self.assertAlmostEqual(proved["lower"][i + 1], exact, 10)
                    self.assertAlmostEqual(proved["upper"][i + 1], exact, 10)

    def test_the_functions_that_python_lacks(self):
        step = "clip(x, 1, 2) + 10 * sign(x - 1) + 100 * if(x, 1, 2) + 1000 * (x > 1 ? 3 : 4) + 1e4 * pick(x, 5, 6, 7)"
        for x, exact in ((0, 54191), (1, 64101), (2, 73112)):
            self.assertEqual(self.column(f'horizon = 1\n[state]\nx = {x}\n[step]\nx = "{step}"', "x")[1], exact)

    def test_a_proof_does_not_run_the_side_that_is_not_taken(self):
        text = '[state]\nx = [-1, 1]\n[step]\nx = "1 / x if x > 0.25 else sqrt(-x) if x < 0 else 0"'
        self.bounded_by(text, "always[1,1] (x <= {})", 4.01, 3.5)

    def test_the_time_is_the_decimal_that_was_meant(self):
        # In doubles, 3 * 0.3 is below 0.9.
        text = 'period = 0.3\nhorizon = 1.2\n[state]\nx = 0\n[control]\nu = "t >= 0.9"\n[{}]\nx = "x + u"\n'
        for table in ("step", "flow"):
            self.assertEqual(self.column(text.format(table), "action.u"), [0, 0, 0, 1])
        for command in ("reach", "falsify"):
            self.assertNotEqual(self.verdict(text.format("step"), "always[0,0.9] (t < 0.9)", command), "safe")
        self.assertEqual(self.verdict(text.format("step"), "always[0,0.9] (t < 0.9)", "falsify"), "violated")

    def test_a_flow_may_read_the_time(self):
        text = 'period = 0.25\n[state]\nx = 0\n[flow]\nx = "cos(t)"\n'
        self.assertEqual(self.verdict(text, "always[0,2] (abs(x - sin(t)) < 0.02)"), "safe")
        self.bounded_by(text, "always[0,2] (x < {})", 1.01, 0.99)


class Loops(Case):
    def test_a_flow_is_judged_against_its_solution(self):
        self.bounded_by(DECAY, "always[1,1] (x < {})", 2 / math.e + 0.001, 2 / math.e - 0.001)
        found = self.ask("reach", self.system(DECAY), "--require", "always[1,1] (x < 0.7)")
        self.assertGreater(found["counterexample"]["start"]["x"], 0.7 * math.e)
        self.assertEqual(
            (found["rests_on"], found["counterexample"]["violated"]), ("proved", ["always[1,1] (x < 0.7)"])
        )

    def test_a_control_is_held_and_a_let_is_not(self):
        text = 'period = 0.5\n[state]\nx = 1\n[{}]\nu = "-x"\n[flow]\nx = "u"\n'
        self.bounded_by(text.format("control"), "always[1,1] (x < {})", 0.251, 0.249)
        self.bounded_by(text.format("let"), "always[1,1] (x < {})", 0.369, 0.367)

    def test_a_parameter_keeps_its_value(self):
        text = '[state]\nx = 1\n[parameters]\nk = [-1, 1]\nhalf = "k / 2"\n[step]\nx = "x * 2 * half"\n'
        self.assertEqual(self.verdict(text, "always[2,2] (x > -0.1)"), "safe")  # A noise could make it -1.
        self.assertLess(
            self.ask("falsify", self.system(text), "--require", "always[1,1] (x > -0.9)")["counterexample"]["start"][
                "k"
            ],
            -0.9,
        )

    def test_a_noise_is_one_number_wherever_it_is_read(self):
        text = '[state]\nx = 0\n[noise]\nw = { bounded = [-1, 1] }\n[control]\nu = "w"\n[step]\nx = "x + w - u"\n'
        self.assertEqual(self.verdict(text, "always[0,3] (abs(x) < 1e-6 and abs(u - w) < 1e-6)"), "safe")
        self.assertEqual(set(self.column(text, "x", "--horizon", 3)), {0})

    def test_a_bounded_noise_varies_within_a_period(self):
        # Held for the period, it would leave x at 0. Following the sign of the wave, it brings x to 2 / pi.
        text = 'period = 1\n[state]\nx = 0\n[noise]\nw = { bounded = [-1, 1] }\n[flow]\nx = "w * sin(2 * pi * t)"\n'
        self.assertNotEqual(self.verdict(text, "always[1,1] (x < 0.6)"), "safe")

    def test_a_counterexample_names_its_noise(self):
        text = '[state]\nx = 0\n[noise]\nv = [0, 1]\nw = { values = [-1, 5] }\n[control]\nu = "v"\n'
        text += '[step]\nx = "x + u + w"\n'
        self.bounded_by(text, "always[0,2] (x < {})", 12.1, 11.5)
        self.assertEqual(self.verdict(text, "always[1,1] (x < 0.1 or x > 4.9)"), "safe")
        for command in ("reach", "falsify"):
            noise = self.ask(command, self.system(text), "--require", "always[0,2] (x < 11.5)")["counterexample"][
                "noise"
            ]
            self.assertEqual(noise["w"][:2], [5, 5])
            self.assertGreaterEqual(sum(noise["v"][:2]), 1.5)

    def test_a_list_of_starts_has_nothing_between(self):
        text = '[state]\nx = { values = [-1, 1, 3] }\n[step]\nx = "x"\n'
        self.bounded_by(text, "always[0,1] (abs(x) > 0.5 and x < {})", 3.1, 2.9)

    def test_a_held_variable_takes_its_next_value_a_period_later(self):
        text = 'period = 0.5\n[state]\nx = 0\nn = {}\n[flow]\nx = "n"\n[step]\nn = "n + 1"\n'
        np.testing.assert_allclose(self.column(text.format(2), "x", "--horizon", 1.5), [0, 1, 2.5, 4.5])
        self.bounded_by(text.format([1, 2]), "always[1.5,1.5] (x + n < {})", 9.51, 9.49)

    def test_requirements_read_what_the_file_defines(self):
        text = (
            DECAY + '[let]\nsize = "clip(sinh(x), 0, 9)"\nfine = "size < 3.7 and not x < 0"\ntight = "0 < size < 3.6"\n'
        )
        self.bounded_by(text, "always[0,1] {}", "fine", "tight")
        found = self.ask("falsify", self.system(text), "--require", "always[0,1] fine")
        self.assertAlmostEqual(found["robustness"], 3.7 - math.sinh(2), 6)

    def test_a_window_may_read_parameters(self):
        text = COUNT + "[parameters]\nT = 2\n"
        self.bounded_by(text, "always[T, 2 * T] (x > 1 and x < {})", 4.5, 3.5)

    def test_all_requirements_count_unless_some_are_chosen(self):
        path = self.system(COUNT + '[require]\nearly = "always[0,2] (x < 3)"\nlate = "always[0,5] (x < 4)"\n')
        for command in ("reach", "falsify", "estimate"):
            self.assertEqual(self.ask(command, path)["counterexample"]["violated"], ["late"])
        self.assertEqual(self.ask("reach", path, "--require", "early")["result"], "safe")
        self.refuses('there is no requirement "x"; there are "early", "late"', "reach", path, "--require", "x")

    def test_a_stiff_flow_gets_the_substeps_that_it_needs(self):
        path = self.system(
            'period = 1\n[state]\nx = [1, 2]\n[flow]\nx = "-100 * x"\n[require]\nr = "always[0,3] (abs(x) <= 2)"'
        )
        self.assertEqual(self.ask("estimate", path, "--runs", 20)["failures"], 0)
        self.assertIn("too few", self.ask("estimate", path, "--runs", 20, "--substeps", 10)["warnings"][0])
        self.assertEqual(self.ask("falsify", path, "--substeps", 10, "--simulations", 50)["result"], "unknown")

    def test_a_run_may_explode_only_after_it_has_violated(self):
        text = '[state]\nx = [2, 3]\n[step]\nx = "x * x"\n'
        self.assertEqual(self.verdict(text, "always[0,30] (x < 100)", "falsify"), "violated")
        self.assertEqual(self.ask("estimate", self.system(text), "--require", "always[0,30] (x < 100)")["estimate"], 1)
        for command in ("falsify", "estimate", "record"):
            self.refuses('"x" is not a finite number', command, self.system(text), "--require", "always[0,30] (x > 0)")

    def test_the_examples(self):
        for name in ("braking_car", "thermostat"):
            self.call("reach", EXAMPLES / f"{name}.toml", "--require-safe")
        self.assertEqual(self.ask("falsify", EXAMPLES / "cartpole.toml")["result"], "violated")


class Networks(Case):
    def test_an_action_is_the_best_score_or_its_value(self):
        self.net("sign.onnx", Node("MatMul", "x", [[1.0, -1.0]]))
        text = '[state]\nx = [0.5, 2.5]\n[policy]\nfile = "sign.onnx"\ninputs = ["x"]\naction = "a"\n{}\n'
        text += '[step]\nx = "x + {}"\n'
        self.bounded_by(text.format("values = [-1, 1]", "a"), "always[3,6] (abs(x) <= {})", 1.01, 0.9)
        self.bounded_by(text.format("", "2 * a - 1"), "always[3,6] (abs(x) <= {})", 1.01, 0.9)

    def test_a_mode_selects_among_networks(self):
        for k in (2, 3):
            self.net(f"{k}.onnx", Node("MatMul", "x", [[float(k)]]))
        text = "[state]\nx = 1\nmode = 0\n"
        text += '[policy]\nfile = ["2.onnx", "3.onnx"]\nselect = "mode"\ninputs = ["x"]\noutputs = ["u"]\n'
        text += '[step]\nx = "u"\nmode = "{}"\n'
        self.assertEqual(self.column(text.format("1 - mode"), "x", "--horizon", 3), [1, 2, 6, 12])
        self.bounded_by(text.format("1 - mode"), "always[0,3] (x < {})", 12.01, 11.99)
        self.refuses("an index beyond its list", "record", self.system(text.format("mode + 1")), "--horizon", 3)
        self.assertNotEqual(self.verdict(text.format("mode + 1"), "always[0,3] (x < 100)"), "safe")

    def test_a_recurrent_policy_keeps_its_state(self):
        total = Node("Add", "x", "h_in")
        self.net("sum.onnx", {"y": Node("Neg", total), "h_out": total}, {"x": (1, 1), "h_in": (1, 1)})
        text = '[state]\nx = 0\n[policy]\nfile = "sum.onnx"\ninputs = [2]\noutputs = ["u"]\n[step]\nx = "u"\n'
        self.assertEqual(self.column(text, "x", "--horizon", 3), [0, -2, -4, -6])
        self.bounded_by(text, "always[0,3] (x > {})", -6.01, -5.99)

    def test_a_network_may_be_the_dynamics(self):
        self.net("f.onnx", Node("Tanh", Node("MatMul", "x", [[-1.0]])))
        text = "period = 0.25\n[state]\nx = [0.9, 1]\n"
        text += '[networks.f]\nfile = "f.onnx"\ninputs = ["x"]\noutputs = ["y"]\n[{}]\nx = "y"\n'
        exact = math.asinh(math.sinh(1) / math.e)
        self.bounded_by(text.format("flow"), "always[1,1] (x < {})", exact + 0.002, exact - 0.002)
        self.bounded_by(text.format("step"), "always[0,0] (y > {})", -0.762, -0.761)

    def test_a_proof_covers_float32_unless_it_is_about_the_reals(self):
        self.net("same.onnx", Node("MatMul", "x", [[1.0]]))
        text = '[state]\nx = 0.1\n[policy]\nfile = "same.onnx"\ninputs = ["x"]\noutputs = ["u"]\n[step]\nx = "u"\n'
        asked = [self.system(text), "--require", "always[1,1] (x < 0.1000000001)"]
        self.assertEqual(self.ask("falsify", *asked)["result"], "violated")
        self.assertNotEqual(self.ask("reach", *asked)["result"], "safe")
        found = self.ask("reach", *asked, "--reals")
        self.assertEqual((found["result"], found["arithmetic"]), ("safe", "reals"))
        self.assertIn(
            "over the reals alone",
            self.call("review", self.write("r.json", json.dumps(found)), "--require-safe", status=1).stdout,
        )


class Probabilities(Case):
    def test_the_interval_holds_the_normal_tail(self):
        found = self.ask("estimate", self.system(WALK), "--width", 0.004, "--confidence", 0.999)
        self.holds_probability(found, NormalDist().cdf(-2))
        self.assertLessEqual(found["upper"] - found["lower"], 0.004)
        self.assertGreaterEqual(found["counterexample"]["noise"]["w"][0], 2)
        self.assertEqual(
            found, self.ask("estimate", self.system(WALK), "--width", 0.004, "--confidence", 0.999, "--threads", 3)
        )

    def test_rare_failures(self):
        for method in ("subset", "splitting"):
            found = self.ask(
                "estimate", self.system(WALK.replace("[0,1] (x < 2)", "[0,16] (x < 17)")), "--method", method
            )
            # By reflection, the maximum passes a level at most twice as often as the last state does.
            self.assertTrue(0.5 < found["estimate"] / NormalDist().cdf(-17 / 4) < 2.5, found)

    def test_an_adversary_chooses_the_ranges(self):
        path = self.system(WALK.replace("x = 0", "x = [0, 1]"))
        found = self.ask("estimate", path, "--method", "worst-case")
        self.holds_probability(found, NormalDist().cdf(-1))
        self.assertEqual((found["rests_on"], found["chosen_by_adversary"]), ("proved", ["x"]))
        self.assertEqual(self.ask("estimate", path)["drawn_uniformly"], ["x"])

    def test_the_worst_case_averages_over_a_normal_start(self):
        path = self.system('[state]\nx = { normal = [0, 1] }\n[step]\nx = "x"\n[require]\nr = "always[0,1] (x < 1)"\n')
        self.holds_probability(self.ask("estimate", path, "--method", "worst-case"), NormalDist().cdf(-1))

    def test_a_pulse_between_the_usual_substeps_is_simulated(self):
        text = 'period = 1\n[state]\nx = 0\n[flow]\nx = "1000 if 0.51 < t < 0.52 else 0"\n'
        found = self.ask("estimate", self.system(text), "--require", "always[0,2] (x < 1)", "--runs", 20)
        self.assertEqual(found["estimate"], 1)

    def test_a_requirement_that_nothing_can_violate_is_named_and_hides_no_other(self):
        text = COUNT + '[require]\nempty = "always[0,3] (min(x, 1) < 2)"\nlow = "always[0,3] (x < {})"\n'
        self.assertEqual(self.verdict(text.format(2)), "violated")
        self.assertIn("require.empty", self.ask("reach", self.system(text.format(9)))["reason"])

    def test_weights_give_the_chances(self):
        text = WALK.replace("normal = [0, 1]", "values = [3, 0, 9], weights = [0.2, 0.8, 0]")
        for method in ("plain", "worst-case"):
            self.holds_probability(
                self.ask("estimate", self.system(text), "--method", method, "--confidence", 0.999), 0.2
            )
        self.assertEqual(self.verdict(text, "always[0,1] (x < 4)"), "safe")

    def test_analyze_reads_a_recording_with_no_flags(self):
        path, log = self.system(WALK.replace("[0,1]", "[0,5]").replace("x", "reward")), self.folder / "runs.csv"
        recorded = self.ask("record", path, "--episodes", 300, "--save", log)
        self.assertEqual(recorded["failures"], self.ask("estimate", path, "--runs", 300)["failures"])
        self.assertEqual(self.ask("analyze", log)["failures"], recorded["failures"])
        self.assertEqual(
            self.ask("record", path, "--save", log, "--require", "always[0,5] (reward < 99)")["failures"], 0
        )
        self.assertEqual(self.ask("analyze", log)["failures"], 0)
        self.refuses("--fail is required", "analyze", self.write("other.csv", "episode,x,label\n0,1,violated\n"))
        self.refuses("would overwrite the input", "record", path, "--save", path)


class Reports(Case):
    def test_gates(self):
        path = self.system(DECAY + '[require]\nyes = "always[0,1] (x < 3)"\nno = "always[0,1] (x < 1.5)"\n')
        for name, status in (("yes", 0), ("no", 1)):
            self.call("reach", path, "--require", name, "--require-safe", status=status)
            self.call("falsify", path, "--require", name, "--require-none", status=status)
            self.call("estimate", path, "--require", name, "--max-rate", 0.1, status=status)
        for command in ("falsify", "estimate", "record"):
            self.call(command, path, "--require", "yes", "--require-safe", status=1)

    def test_each_result_has_a_page_and_a_review(self):
        path = self.system(DECAY + '[require]\n"<b>" = "always[0,1] (x < 1.5)"\n')
        ways = [
            ["reach"],
            ["falsify"],
            ["record"],
            ["estimate"],
            *(["estimate", "--method", m] for m in ("subset", "worst-case")),
        ]
        results = []
        for i, way in enumerate(ways):
            results.append(
                self.write(f"{i}.json", json.dumps(self.ask(*way, path, "--report", self.folder / "page.html")))
            )
            page = (self.folder / "page.html").read_text()
            self.assertIn("<svg", page)
            self.assertIn("&lt;b&gt;", page)
        standings = [each["standing"] for each in self.ask("review", *results, "--max-rate", 0.1)["findings"]]
        self.assertEqual(standings, ["refuted"] * len(ways))

    def test_a_timeout_and_ctrl_c_leave_an_answer(self):
        asked = ["estimate", self.system(WALK), "--width", 1e-7, "--runs", 10**12, "--threads", 1]
        self.assertEqual(self.ask(*asked, "--timeout", 0.05)["stopped_by"], "time")
        command = [Path(os.environ["RLVERIF_BIN"]) / "rlverif", *map(str, asked), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as running:
            self.assertIn("progress", running.stderr.readline())
            running.send_signal(signal.SIGINT)
            self.assertFalse(json.loads(running.communicate()[0])["complete"])


class Mistakes(Case):
    def test_each_is_refused_with_its_line_and_cause(self):
        self.net("n.onnx", Node("MatMul", "x", [[1.0, 2.0]]))
        policy = COUNT + '[policy]\nfile = "n.onnx"\n'
        for text, message in (
            (COUNT.replace("x + 1", "x + y"), 'line 4: step.x: column 5: there is no name "y"'),
            (COUNT.replace("x + 1", "X"), 'there is no name "X", but there is "x"'),
            (COUNT.replace("x + 1", "sine(x)"), 'line 4: step.x: column 1: there is no function "sine"'),
            (COUNT.replace("x + 1", "x \u2212 1"), "column 3: this is a typographic space or dash"),
            (COUNT.replace("x + 1", "atan2(x)"), '"atan2" takes 2 arguments, but is given 1'),
            (COUNT.replace("x + 1", "x = x + 1"), "give only the right side"),
            (COUNT.replace('"x + 1"', "x + 1"), "line 4, column 5: this is not TOML"),
            (
                COUNT + '[let]\na = "b"\nb = "a + 1"',
                'line 7: let.b: column 1: the definitions form a cycle: "a" reads "b" reads "a"',
            ),
            (COUNT + '[let]\nunused = "z"', 'line 6: let.unused: column 1: there is no name "z"'),
            (COUNT + "[let]\nx = 1", 'line 6: let.x: "x" is defined twice, here and on line 2'),
            (COUNT + "[let]\nif = 1", "a word of the language"),
            (COUNT + "[let]\nperiod = 0.1", "line 6: let.period: under [let] this is no setting"),
            (COUNT + "[noises]\nw = [0, 1]", "line 5: noises: there is no such key or table"),
            (COUNT + "[noise]\nw = { gauss = [0, 1] }", "line 6: noise.w.gauss: there is no such key"),
            (COUNT + "[noise]\nw = { values = [0, 1], weights = [1, 1] }", "must sum to 1"),
            (COUNT + '[parameters]\nk = "x"', "line 6: parameters.k: a parameter never changes"),
            (COUNT + 'y = "0"', 'line 5: step.y: "y" is no variable'),
            (COUNT + '[flow]\nx = "0"', "has an equation in [flow] too"),
            (COUNT.replace("x = 0", "x = 0\ny = 1"), 'line 3: state.y: "y" has no equation'),
            (COUNT.replace("x = 0", "x = [2, 1]"), "line 2: state.x: the range from 2 to 1 is empty"),
            (COUNT.replace("x = 0", "x = nan"), "must be finite"),
            (COUNT.replace("step", "flow") + '[require]\nr = "always[0,1] x > 0"', "Put a line like `period = 0.1`"),
            ("horizon = 0.7\n" + DECAY, "line 1: horizon: the horizon is 0.7, but must be a whole number of periods"),
            (
                policy + 'inputs = ["x", "x"]\noutputs = ["u", "v"]',
                "line 7: policy.inputs: n.onnx takes 1 input, but is given 2",
            ),
            (policy + 'inputs = ["x"]\noutputs = ["u"]', "line 8: policy.outputs: the network has 2 outputs"),
            (policy + 'inputs = ["u"]\noutputs = ["u", "v"]', "cycle"),
            (policy + 'inputs = ["x"]\naction = "a"\nvalues = [1]', "2 scores, but there are 1 value"),
            (policy.replace("n.onnx", "absent.onnx") + 'inputs = ["x"]', "line 6: policy.file: "),
            (COUNT, "there is no requirement"),
            (COUNT + '[require]\nr = "always[0,1] (y < 1)"', 'line 6: require.r: there is no name "y"'),
            (COUNT + '[require]\nr = "x < 1"', "speaks of the start alone"),
            (COUNT + '[require]\nr = "always[0,3] x > -1 and x < 1"', "`x < 1` stands outside the temporal operator"),
            (COUNT + '[require]\nr = "always (x < 1)"', "line 6: require.r: it has no end"),
            (
                "horizon = 2\n" + COUNT + '[require]\nr = "always[3,4] (x < 1)"',
                "line 7: require.r: the requirement looks 4 steps ahead",
            ),
            (DECAY + '[require]\nr = "always[0,1] (t >= 1 implies x < 1)"', "Use a window"),
            (DECAY + '[require]\nr = "always[0,1] (next(x) < x)"', "a flow has no next or previous step"),
            (
                DECAY.replace("-x", "w + u") + '[noise]\nw = [0, 1]\n[control]\nu = "w"',
                "line 7: noise.w: a bounded noise may vary",
            ),
        ):
            for command in ("reach", "estimate"):
                with self.subTest(text, command=command):
                    self.refuses(message, command, self.system(text))

    def test_a_formula_that_proofs_do_not_take_is_named(self):
        path = self.system(COUNT + '[require]\na = "always[0,1] (x < 9)"\nb = "x < 5 until[0,3] x > 1"\n')
        self.refuses("line 7: require.b: a proof cannot take", "reach", path)
        self.assertEqual(self.ask("estimate", path)["failures"], 0)

    def test_normal_noise_is_not_cut_off_to_make_a_proof(self):
        self.refuses("line 4: noise.w: a normal number has no bounds", "reach", self.system(WALK))

    def test_what_has_no_effect_is_pointed_out(self):
        found = self.ask("reach", self.system(WALK.replace("x + w", "x")))
        self.assertIn("line 4: noise.w: no equation reads this noise", found["warnings"][0])

    def test_a_file_may_be_saved_in_other_ways(self):
        plain = self.ask("estimate", self.system(WALK))
        for text in ("\ufeff" + WALK.replace("\n", "\r\n"), WALK.replace("x = 0", 'x = "0.0"')):
            self.assertEqual(self.ask("estimate", self.system(text)), plain)
