"""Timing calls and commands, and printing the results as a Markdown table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

BIN = Path(sys.executable).parent
# A child's peak memory starts from its parent's, so a small launcher stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def per_call(function: Callable[[], object], seconds: float = 1.5) -> float:
    """The median time of a call, in seconds, after one to warm up."""
    function()
    times, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end or len(times) < 3:
        function()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def command(program: str, *arguments: object, runs: int = 3) -> tuple[float, float]:
    """The best time in seconds, and its peak memory in MB."""
    line = [sys.executable, "-c", _LAUNCHER, str(BIN / program), *map(str, arguments)]
    results = []
    for _ in range(runs):
        done = subprocess.run(line, capture_output=True, text=True, env=os.environ, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        seconds, megabytes = map(float, done.stdout.split())
        results.append((seconds, megabytes))
    return min(results)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
