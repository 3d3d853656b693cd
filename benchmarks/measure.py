"""Clocks and memory gauges, and the one way that a result is printed."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

NIRVIS = (sys.executable, "-m", "nirvis")

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_GAUGE = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float | None = None

    def __str__(self) -> str:
        took = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{1000 * self.seconds:.3g} ms"
        return took + (f", peak {self.mebibytes:,.0f} MiB" if self.mebibytes else "")

    def per(self, count: int) -> "Cost":
        return Cost(self.seconds / count, self.mebibytes)


def process(*command: object) -> Cost:
    """A whole process, from its start to its end. Status 1 (some pictures had no face) is fine."""
    gauge = [sys.executable, "-S", "-c", _GAUGE, *map(str, command)]
    result = subprocess.run(gauge, capture_output=True, text=True)
    if result.returncode not in (0, 1) or "Traceback" in result.stderr:
        raise RuntimeError(result.stderr)
    return Cost(*map(float, result.stdout.split()))


def call(function: Callable[[], object]) -> Cost:
    began = time.perf_counter()
    function()
    return Cost(time.perf_counter() - began)


def in_turns(*measures: Callable[[], Cost], rounds: int = 5) -> list[Cost]:
    """Each one's median, after a round to warm up. Taking turns shares out the machine's moods."""
    costs = [[measure() for measure in measures] for _ in range(rounds + 1)][1:]
    return [
        Cost(statistics.median(cost.seconds for cost in own), own[-1].mebibytes)
        for own in zip(*costs, strict=True)
    ]


def calls(*functions: Callable[[], object], rounds: int = 5) -> list[Cost]:
    return in_turns(*(lambda f=function: call(f) for function in functions), rounds=rounds)


def compare(work: str, ours: Cost, peer: str, theirs: Cost) -> None:
    print(f"{theirs.seconds / ours.seconds:8,.2f}x  {work}: {ours}; {peer}: {theirs}", flush=True)


def note(text: str) -> None:
    print(f"{'':11}{text}", flush=True)
