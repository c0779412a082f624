"""Time and memory of whole processes."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_LONG_SECONDS = 20  # A longer run evens out the noise by itself, and is not repeated.


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def peak_megabytes() -> float:
    """Of this process. On Linux, getrusage would count the peak of the process that started it."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def run(job: Sequence[object], threads: int, **environment: str) -> Cost:
    """Run `benchmarks.jobs` in a process of its own. Counting times itself."""
    command = [sys.executable, "-m", "benchmarks.jobs", *map(str, job)]
    environment |= {"RAYON_NUM_THREADS": str(threads), "THREADS": str(threads)}
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package has its bytecode.
    start = time.perf_counter()
    result = subprocess.run(
        command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if result.returncode:
        raise RuntimeError(f"{job[0]} failed: {result.stderr.strip().splitlines()[-1:]}")
    *before, megabytes = result.stdout.splitlines()
    return Cost(float(before[0]) if job[0] == "count" else seconds, float(megabytes))


def take_turns(jobs: Sequence[tuple[Sequence[object], int]], repeats: int) -> list[Cost]:
    """The median cost of each job on its number of threads.

    The jobs take turns, so that a drift in the machine's speed meets them all alike.
    """
    costs: list[list[Cost]] = [[] for _ in jobs]
    for _ in range(repeats):
        for (job, threads), runs in zip(jobs, costs, strict=True):
            if not runs or runs[0].seconds < _LONG_SECONDS:
                runs.append(run(job, threads))
    return [sorted(runs)[len(runs) // 2] for runs in costs]


def medians(jobs: Mapping[str, Sequence[object]], threads: int, repeats: int) -> dict[str, Cost]:
    costs = take_turns([(job, threads) for job in jobs.values()], repeats)
    return dict(zip(jobs, costs, strict=True))


def median(job: Sequence[object], threads: int, repeats: int) -> Cost:
    (cost,) = take_turns([(job, threads)], repeats)
    return cost


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
