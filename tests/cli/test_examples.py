"""The compile-time verifiers agree with the program."""

from program import ROOT, ProgramTest


class Examples(ProgramTest):
    def test_fixed_dimensions_count_what_the_program_counts(self):
        for name, fail in (("lunarlander", "crashed"), ("highway", "collision")):
            sample = ROOT / f"examples/data/{name}.csv.gz"
            expected = self.call("analyze", sample, "--fail", fail, "--multipliers", 1).stdout.splitlines()[0]
            self.assertEqual(self.call(sample, program=f"example_{name}").stdout.splitlines()[0], expected)

    def test_a_verifier_refuses_another_environment(self):
        done = self.call(ROOT / "examples/data/highway.csv.gz", program="example_lunarlander", status=2)
        self.assertIn("compiled for 8 features, but the rollouts have 25", done.stderr)

    def test_cartpole_sometimes_fails(self):
        failures = int(self.call(program="example_cartpole").stdout.split()[0])
        self.assertTrue(0 < failures < 300)

    def test_the_cartpole_policy_catches_a_falling_pole_but_is_not_robust(self):
        lines = self.call(ROOT / "examples/data/cartpole.onnx", program="example_verify_policy").stdout.splitlines()
        self.assertEqual([line.split()[0] for line in lines[:2]], ["Safe", "Violated"])
