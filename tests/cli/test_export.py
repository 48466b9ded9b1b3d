"""What `rlverif export` says and refuses. test_board.py compiles what it writes."""

import numpy as np
from graphs import DENSE, TANH, N, model
from program import ROOT, ProgramTest

FILES = ROOT / "tests/io/files"


class Export(ProgramTest):
    def graph(self, result, **options):
        return self.write("net.onnx", model(result, **options).SerializeToString())

    def test_a_policy_is_described(self):
        answer = self.ask("export", ROOT / "examples/data/cartpole.onnx", self.folder / "2nd pole.hpp")
        layers = "dense<4, 64>, relu, dense<64, 64>, relu, dense<64, 2>"
        self.assertEqual(answer["type"].replace("rlverif::", ""), f"mlp<float, {layers}>")
        self.assertEqual(answer["name"], "exported::model_2nd_pole")
        self.assertEqual(answer["bytes"], 4 * (5 * 64 + 65 * 64 + 65 * 2))
        self.assertEqual(answer["warnings"], [])

    def test_a_whole_ppo_policy_becomes_its_actor(self):
        answer = self.ask("export", FILES / "lunarlander_ppo_full_batch.onnx", self.folder / "a.hpp")
        self.assertRegex(answer["type"], r"dense<64, 4>, rlverif::softmax>$")
        self.assertEqual(answer["warnings"], [])

    def test_a_file_is_known_by_its_content(self):
        for name, kind in (("risk_v1.model", "risk_table"), ("regions_v1.json", "region_table")):
            copy = self.write("misnamed.onnx", (FILES / name).read_bytes())
            self.assertEqual(self.ask("export", copy, self.folder / "a.hpp")["type"], f"rlverif::{kind}")

    def test_what_differs_from_the_file_is_said(self):
        inner = self.write("inner.json", (FILES / "regions_v1.json").read_text().replace('"outer"', '"inner"'))
        self.assertIn("need not cover", self.call("export", inner, self.folder / "a.hpp").stderr)
        self.assertIn("do not record the inputs", self.call("export", inner, self.folder / "a.hpp").stderr)
        self.assertIn("rounded", self.call("export", self.graph(N("Div", "x", 3.0)), self.folder / "a.hpp").stderr)

    def test_what_is_no_chain_says_why_it_has_no_bounds(self):
        for cause, result in (
            ("cannot multiply", N("Mul", "x", TANH)),
            ("past no activation but ReLU", N("Add", "x", TANH)),
            ("only one softmax", N("Neg", N("Softmax", DENSE))),
        ):
            answer = self.ask("export", self.graph(result), self.folder / "a.hpp")
            self.assertIn("fixed_graph", answer["type"])
            self.assertIn(cause, answer["warnings"][0])

    def test_a_refusal_leaves_the_old_header(self):
        header = self.write("a.hpp", old := "// Written by `rlverif export`.")
        wide = self.graph(N("MatMul", "x", np.ones((1500, 1500), np.float32)), shape=(1, 1500))
        self.refuses("limit of 2097152 weights", "export", wide, header)
        self.write("a_c.cpp", "int mine;")
        self.refuses("a_c.cpp is already there", "export", self.graph(DENSE), header, "--c")
        self.assertFalse((self.folder / "a_c.h").exists())
        self.refuses("keyword", "export", self.graph(DENSE), header, "--name", "class")
        self.refuses("cannot be a name", "export", self.graph(DENSE), header, "--name", "a; int b")
        self.refuses("--output is for ONNX", "export", FILES / "risk_v1.model", header, "--output", "y")
        self.assertEqual(header.read_text(), old)

    def test_the_model_is_never_overwritten(self):
        net = self.graph(DENSE)
        before = net.read_bytes()
        self.call("export", net, net, status=2)
        self.assertEqual(net.read_bytes(), before)
