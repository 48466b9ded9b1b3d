"""Runs the programs under test, whose folder is in RLVERIF_BIN."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def call(self, *arguments, status=0, program="rlverif"):
        command = [Path(os.environ["RLVERIF_BIN"]) / program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def ask(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def refuses(self, message, *arguments):
        done = self.call(*arguments, status=2)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.stdout, "")
