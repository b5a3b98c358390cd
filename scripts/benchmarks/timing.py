"""Timing whole processes, and printing rows."""

import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from statistics import median

PYTHON = sys.executable
SSHART = str(Path(sys.executable).with_name("sshart"))


def duration(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.1f} \xb5s"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def children_cpu():
    """The CPU time of the children that have ended. A running server is not among them."""
    times = os.times()
    return times.children_user + times.children_system


def require(condition, problem):
    if not condition:
        raise SystemExit(f"the answers differ: {problem}")


class Bench:
    def __init__(self, folder, runs, earlier_sshart=None):
        self.earlier_sshart = earlier_sshart
        self.folder = folder
        self.runs = runs
        # For each command of the latest `time`, the median CPU time of it and all that it started.
        self.cpu_times = []
        self.random = Random()

    def file(self, name, lines):
        path = self.folder / name
        with open(path, "w") as file:
            file.writelines(f"{line}\n" for line in lines)
        path.chmod(0o600)
        return str(path)

    def output(self, command, merge=False):
        errors = subprocess.STDOUT if merge else subprocess.DEVNULL
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=errors).stdout

    def time(self, *commands, runs=None, before=lambda: None):
        """Each command's median. They take turns, so that a slow spell hits all alike."""
        times, cpu_times = [[] for _ in commands], [[] for _ in commands]
        for _ in range(runs or self.runs):
            for command, taken, used in zip(commands, times, cpu_times, strict=True):
                before()
                start, cpu_start = time.perf_counter(), children_cpu()
                subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                taken.append(time.perf_counter() - start)
                used.append(children_cpu() - cpu_start)
        self.cpu_times = list(map(median, cpu_times))
        return list(map(median, times))

    def compare_cpu(self, peer_name):
        """Print the CPU times of the latest race. The servers' own is no part of them."""
        self.compare("the same, the clients' own CPU time", peer_name, *self.cpu_times)

    def race(self, work, ours, peer_name, peer, target=None, runs=None):
        self.compare(work, peer_name, *self.time(ours, peer, runs=runs), target)

    def compare(self, work, peer_name, ours, theirs, target=None):
        ratio = theirs / ours
        goal = f"{target}x" if target else ""
        peer = f"{peer_name}: {duration(theirs)}"
        self.row(work, duration(ours), peer, f"{ratio:.2f}x as fast", goal, ratio >= (target or 0))

    def alone(self, work, command, **options):
        self.row(work, duration(*self.time(command, **options)))

    def row(self, work, ours, peer="", result="", target="", met=True):
        print(
            f"| {work} | {ours} | {peer} | {result} | {target}{'' if met else ', MISSED'} |",
            flush=True,
        )
