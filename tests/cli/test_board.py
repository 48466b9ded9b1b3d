"""Exported headers and examples/board, built against the installation in CMAKE_PREFIX_PATH.

With RLVERIF_BOARD set, as `./dev test board` does, the example is also built for a Cortex-M4 and run in an emulator.
"""

import os
import re
import subprocess
import unittest

import numpy as np
from graphs import CASES, N, case_model, model
from program import ROOT, ProgramTest

FILES = ROOT / "tests/io/files"
BOARD = ROOT / "examples/board"
PROJECT = "cmake_minimum_required(VERSION 3.25)\nproject(main CXX)\nfind_package(rlverif REQUIRED)\n"
# The mathematics, copying, printing, and the C library's own start-up. Nothing that allocates or throws.
MAY_CALL = re.compile(
    r"(exp|expm1|log|log1p|tanh|sqrt|fma|llround|floor|ceil|round|nextafter)f?|mem\w+|strlen|fputs|stdout|abort"
    r"|__(libc_start_main|stack_chk_fail)"
)

FLOWS = ("braking_car", "thermostat", "learned")
LEARNED = """period = 0.1
[state]
"größe" = [1, 1.1]
[networks.drag]
file = "drag.onnx"
inputs = ["größe"]
outputs = ["drag"]
[flow]
"größe" = "-drag - atan2(größe, pi) / 3"
[require]
'a "quoted" name' = "always[1,1] (größe < 0.9)"
"""
WALK = """[state]
x = [0, 0.1]
[noise]
w = [-0.1, 0.1]
[control]
u = "-x / 2"
[step]
x = "x + u + w"
[require]
low = "always[0,3] (x <= 1)"
"""
ANALYSES = """#include <rlverif/falsify/falsify.hpp>
#include <rlverif/reach/verify.hpp>
#include <rlverif/shield/from_loop.hpp>
void search(const auto& loop, const auto& formula) {
  std::printf("%.12g\\n", rlverif::falsify(loop, formula, {.simulations = 1}).judged->robustness);
}
void prove(const auto& loop, const auto& formula) {
  std::puts(rlverif::reach::verify(loop, formula).safe() ? "safe" : "not safe");
}
void filter(const auto& loop, const auto& formula) {
  const auto chosen = filter_for(loop, formula, rlverif::box<1>{{-1, 1}})(rlverif::vec<1>{0.5}, rlverif::vec<1>{1});
  std::printf("%.3f %d\\n", chosen.action[0], chosen.safe);
}
"""


def run(*command):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    text = done.stdout.decode(errors="replace")
    if done.returncode != 0:
        raise AssertionError(f"{command[0]} failed:\n{text}")
    return text


def build(source, folder, *options):
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


def answers(text):
    """For each job, a row of numbers for each line that it printed."""
    rows = {}
    for name, *numbers in map(str.split, text.splitlines()):
        rows.setdefault(name, []).append([int(number) / 1e6 for number in numbers])
    return {name: np.array(found) for name, found in rows.items()}


class Board(ProgramTest):
    def example(self, name, *options):
        files = {
            "POLICY": "lunarlander_ppo_full_batch.onnx",
            "RISK": "risk_v1.model",
            "REGIONS": "regions_v1.json",
        }
        return build(BOARD, self.folder / name, *(f"-D{key}={FILES / file}" for key, file in files.items()), *options)

    def test_the_kernels_need_no_heap_no_exceptions_and_no_indirect_call(self):
        host = self.example("host")
        for program in ("shield", "kernels"):
            with self.subTest(program):
                needed = re.findall(r"U (\w+)", run("nm", "--undefined-only", host / program))
                self.assertIn("fputs", needed)
                self.assertEqual([name for name in needed if not MAY_CALL.fullmatch(name)], [])
                code = run("objdump", "--disassemble", host / f"CMakeFiles/{program}.dir/{program}.cpp.o")
                self.assertRegex(code, r"\t(callq?|bl)\s")
                self.assertEqual(re.findall(r"\t(?:callq?\s+\*|blr\s).*", code), [])

        found = answers(run(host / "shield") + run(host / "kernels"))
        self.assertTrue(0 < found["shield"][:, 1].mean() < 0.5)
        self.assertTrue((np.diff(found["bounds"]) >= 0).all())
        self.assertEqual(found["monitor"].tolist(), [[-1, 1]])
        np.testing.assert_allclose(found["chain"], 1 / 3, atol=2e-6)

    @unittest.skipUnless("RLVERIF_BOARD" in os.environ, "see ./dev test board")
    def test_a_cortex_m4_answers_as_the_host_does(self):
        host = self.example("host")
        board = self.example("board", "--toolchain", BOARD / "cortex_m4/toolchain.cmake")
        for program in ("shield", "kernels"):
            emulator = ("qemu-system-arm", "-M", "mps2-an386", "-nographic", "-nic", "none", "-semihosting", "-kernel")
            text = run("timeout", 300, *emulator, board / program)
            found = answers("\n".join(line for line in text.splitlines() if not line.startswith("qemu")))
            stack = found.pop("stack").item()
            flash = sum(map(int, run("arm-none-eabi-size", board / program).splitlines()[1].split()[:2]))
            print(f"{program}: {flash} bytes of flash, {stack:.0f} of stack")
            wanted = answers(run(host / program))
            self.assertEqual(found.keys(), wanted.keys())
            for job, rows in wanted.items():
                np.testing.assert_allclose(found[job], rows, rtol=0, atol=1e-3 if job == "bounds" else 0, err_msg=job)


class Headers(ProgramTest):
    def program(self, files, body, before=""):
        """Builds and runs `body` as main, with each of the files exported under its name."""
        includes = "".join(f'#include "{name}.hpp"\n' for name in files)
        self.write("main.cpp", f"{includes}#include <cstdio>\n{before}int main() {{\n{body}\n}}\n")
        exports = "".join(f'rlverif_export(main {name} "{file}")\n' for name, file in files.items())
        self.write(
            "CMakeLists.txt",
            f"{PROJECT}add_executable(main main.cpp)\n{exports}",
        )
        return run(build(self.folder, self.folder / "build") / "main")

    def test_exported_graphs_compute_what_numpy_does(self):
        names = ("gemm_residual", "shared_sum", "neg_abs", "leaky_relu", "clip", "elu", "normalised", "dueling")
        names += ("conv", "batch_normalization", "reduce_max", "masked", "log_normalised")
        names += ("skip", "attention", "pooled")
        rng = np.random.default_rng(0)
        square = rng.normal(size=(4, 4)).astype(np.float32)
        skip = N("MatMul", N("Concat", "x", N("Tanh", N("MatMul", "x", square)), axis=1), np.vstack([square, square.T]))
        CASES["skip"] = (skip, (1, 4), lambda x: x @ square + np.tanh(x @ square) @ square.T)
        scores = N("MatMul", N("MatMul", "x", square), N("Transpose", "x"))
        CASES["attention"] = (
            N("Div", N("MatMul", N("Softmax", scores), "x"), 3.0),
            (3, 4),
            lambda x: (e := np.exp(x @ square @ x.T)) / e.sum(axis=1, keepdims=True) @ x / 3,
        )
        CASES["pooled"] = (
            N("ReduceMax", N("Mul", "x", N("Tanh", "x")), axes=[0]),
            (5, 4),
            lambda x: (x * np.tanh(x)).max(0),
        )
        mask = np.float32([0, -1e9, 0, -1e9])
        lowest = N("Min", N("ReduceMax", N("Add", "x", mask), axes=[1]), N("Sub", "x", mask))
        CASES["masked"] = (lowest, (1, 4), lambda x: np.minimum((x + mask).max(), x - mask))
        CASES["log_normalised"] = (N("LogSoftmax", "x"), (1, 4), lambda x: x - np.log(np.exp(x).sum()))
        normalised = N("Softmax", N("Sub", "x", N("ReduceLogSumExp", "x", axes=[1])))
        CASES["normalised"] = (normalised, (1, 4), lambda x: np.exp(x) / np.exp(x).sum())
        files, body, wanted = {}, "", []
        for name in names:
            _, shape, reference, *_ = CASES[name]
            files[name] = self.write(f"{name}.onnx", case_model(name).SerializeToString())
            x = rng.normal(size=shape).astype(np.float32)
            point = f"rlverif::vec<{x.size}>{{{{{', '.join(map(str, x.ravel().tolist()))}}}}}"
            body += f'for (double y : exported::{name}({point})) std::printf("%.9g ", y);\nstd::puts("");\n'
            wanted.append(np.ravel(reference(x.astype(float))))
        for name, line, values in zip(names, self.program(files, body).splitlines(), wanted, strict=True):
            np.testing.assert_allclose(list(map(float, line.split())), values, 1e-5, 1e-5, err_msg=name)

    def test_an_exported_system_runs_as_its_file_does(self):
        self.write("drag.onnx", model(N("Tanh", N("MatMul", "x", np.float32([[0.3]]))), (1, 1)).SerializeToString())
        learned = self.write("learned.toml", LEARNED)
        systems = ROOT / "examples/systems"
        files = {name: systems / f"{name}.toml" for name in ("braking_car", "cartpole", "thermostat")}
        files |= {"learned": learned, "walk": self.write("walk.toml", WALK)}
        body = ""
        for name in files:
            body += f"search(exported::{name}::loop(), exported::{name}::requirement());\n"
        for name in ("thermostat", "learned"):
            body += f"prove(exported::{name}::loop(), exported::{name}::requirement());\n"
        body += "filter(exported::walk::loop(), exported::walk::requirement());"
        lines = self.program(files, body, ANALYSES).splitlines()
        for (name, file), line in zip(files.items(), lines, strict=False):
            wanted = self.ask("falsify", file, "--simulations", "1", *(("--substeps", "10") if name in FLOWS else ()))
            self.assertAlmostEqual(float(line), wanted["robustness"], 6, name)
        self.assertEqual(lines[len(files) :], ["safe", "safe", "0.400 1"])

    def test_firmware_in_c_runs_and_shields_a_policy(self):
        # The scores are x and 1 - x, so the action changes at one half.
        scores = N("Gemm", "x", np.float32([[1, -1]]), np.float32([0, 1]))
        net = self.write("net.onnx", model(scores, shape=(1, 1)).SerializeToString())
        self.write(
            "main.c",
            '#include <stdio.h>\n#include "policy_c.h"\n#include "risk_c.h"\n#include "regions_c.h"\n'
            "int main(void) {\n  float x = 0.25F, y[2];\n  double little = 0.2, much = 0.3;\n  policy_run(&x, y);\n"
            '  printf("%g %g %d", y[0], y[1], policy_act(&x));\n'
            '  printf(" %d %d", policy_shield(&x, &little), policy_shield(&x, &much));\n}\n',
        )
        files = {"policy": net, "risk": FILES / "risk_v1.model", "regions": FILES / "regions_v1.json"}
        exports = "".join(f'rlverif_export(main {name} "{file}" C)\n' for name, file in files.items())
        self.write("CMakeLists.txt", f"{PROJECT}enable_language(C)\nadd_executable(main main.c)\n{exports}")
        self.assertEqual(run(build(self.folder, self.folder / "build") / "main"), "0.25 0.75 1 1 -1")

    def test_two_exports_of_one_name_stay_apart(self):
        for weight in (2, 3):
            graph = model(N("MatMul", "x", np.full((1, 1), weight, np.float32)), shape=(1, 1))
            net = self.write("net.onnx", graph.SerializeToString())
            self.call("export", net, self.folder / f"{weight}.hpp", "--name", "policy")
            answer = f"int of_{weight}() {{ return int(exported::policy.get<0>().weight(zero, 0)); }}"
            self.write(f"{weight}.cpp", f'#include "{weight}.hpp"\nextern int zero;\n{answer}\n')
        self.write("main.cpp", "int zero, of_2(), of_3();\nint main() { return of_2() * of_3() - 6; }\n")
        self.write(
            "CMakeLists.txt",
            f"{PROJECT}add_executable(main main.cpp 2.cpp 3.cpp)\ntarget_link_libraries(main rlverif::rlverif)\n",
        )
        self.assertEqual(run(build(self.folder, self.folder / "build") / "main"), "")

    def test_a_risk_table_answers_as_its_model_does_and_keeps_odd_names(self):
        odd = 'x"}; int é??/\\n */'
        rng = np.random.default_rng(0)
        lines = ['episode,step,"' + odd.replace('"', '""') + '",noise,label']
        walks = np.cumsum(rng.normal(size=(300, 12)), axis=1).round(3)
        for episode, walk in enumerate(walks):
            for step, x in enumerate(walk):
                end = "fell" if x > 2 else "done"
                lines.append(f"{episode},{step},{x},{step % 3},{end if step == 11 else 'walking'}")
        log = self.write("log.csv", "\n".join(lines))
        choices = {"bands": (), "cells": ("--clusterer", "gaussian-mixture"), "counted": ("--smoothing", 1)}
        wanted, body = [], 'std::printf("%s\\n", exported::bands.features[0].data());\n'
        for name, flags in choices.items():
            self.call("analyze", log, "--fail", "fell", "--multipliers", 1, *flags, "--save", self.folder / name)
            wanted += (
                np.reshape(self.ask("risk", self.folder / name, log)["risk"], walks.shape)[:10, :11].ravel().tolist()
            )
            for (episode, step), x in np.ndenumerate(walks[:10, :11]):
                before = max(step - 1, 0)
                states = (
                    f"std::array{{{x}, {step % 3}.0}}, {step}, std::array{{{walks[episode, before]}, {before % 3}.0}}"
                )
                body += f'std::printf("%.17g\\n", exported::{name}.risk({states}));\n'
        name, *found = self.program({name: self.folder / name for name in choices}, body).splitlines()
        self.assertEqual(name, odd)
        self.assertGreater(len(set(found)), 10)
        self.assertEqual(list(map(float, found)), wanted)
