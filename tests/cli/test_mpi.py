"""Ranks give the results of one thread, and killed jobs go on from their checkpoints."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from program import ROOT, ProgramTest

# One machine is enough: the ranks talk through shared memory.
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader")


def command(ranks, program, *arguments):
    launcher = [*MPIRUN, "-n", ranks] if ranks else []
    return [*map(str, launcher), str(Path(os.environ["RLVERIF_BIN"]) / program), *map(str, arguments)]


def finish(*words):
    return subprocess.run(command(*words), capture_output=True, text=True, check=True, timeout=300).stdout


class Ranks(ProgramTest):
    def results(self, job, ranks):
        finish(ranks, "mpi_jobs", job, self.folder)
        return [(self.folder / f"{job}.{rank}").read_text() for rank in range(ranks)]

    def interrupt(self, words, ready, sent):
        """Once `ready()`, signals the program or, under mpirun, its ranks."""
        with subprocess.Popen(command(*words), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as job:
            while not ready():
                self.assertIsNone(job.poll())
                time.sleep(0.005)
            ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split() if words[0] else [job.pid]
            os.kill(int(ranks[0]), sent)
            return job.communicate(timeout=300)[0]

    def test_every_rank_gets_the_results_of_one_thread(self):
        (expected,) = self.results("serial", 1)
        for part in ('"falsified"', '"sat"', '"unsat"', '"sweep"', '"rigorous"'):
            self.assertIn(part, expected)
        for ranks in 1, 2, 4:
            self.assertEqual(self.results("all", ranks), [expected] * ranks)

    def test_an_exception_in_one_task_reaches_every_rank(self):
        self.assertEqual(self.results("throw", 4), ["thirteen"] * 4)

    def test_a_killed_batch_redoes_only_the_tasks_that_were_running(self):
        done = self.folder / "done"
        started = lambda: done.exists() and len(done.read_text().split()) >= 10  # noqa: E731
        self.interrupt((2, "mpi_jobs", "batch", self.folder), started, signal.SIGKILL)
        self.assertLess(len(done.read_text().split()), 100)
        self.assertEqual(self.results("batch", 4), ["".join(f"{i * i} " for i in range(100))] * 4)
        self.assertLessEqual(len(done.read_text().split()), 102)

    def test_a_statistical_run_goes_on_after_a_kill_and_after_ctrl_c(self):
        saved = self.folder / "saved"
        job = ("example_many_machines", ROOT / "examples/data/cartpole.onnx", 60_000)

        def counted():
            return (
                int.from_bytes(saved.read_bytes()[-24:-16], "little")
                if saved.exists() and saved.stat().st_size > 60
                else 0
            )

        self.assertEqual(self.interrupt((2, *job, saved), lambda: counted() > 1000, signal.SIGKILL), "")
        before = counted()
        stopped = json.loads(self.interrupt((0, *job, saved), lambda: counted() > before, signal.SIGINT))
        self.assertEqual((stopped["complete"], stopped["runs"]), (False, counted()))
        resumed = json.loads(finish(4, *job, saved))
        self.assertEqual(resumed, json.loads(finish(1, *job, self.folder / "fresh")))
        self.assertEqual((resumed["complete"], resumed["runs"]), (True, 60_000))
