"""What more threads gain, and the estimate for a terabyte that follows from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .measure import ROOT, Cost, median, take_turns

_TERABYTE = 10**12
_MANY_CORES = 64


class Timing(NamedTuple):
    """One training, on one thread and on several."""

    text_bytes: int
    threads: int
    start_up: float
    on_one: Cost
    on_several: Cost

    @property
    def speed_up(self) -> float:
        several = max(self.on_several.seconds - self.start_up, 1e-3)
        return (self.on_one.seconds - self.start_up) / several

    @property
    def parallel_seconds(self) -> float:
        """By Amdahl's law: how much of the time on one thread divides among threads."""
        saved = self.on_one.seconds - self.on_several.seconds
        return max(saved, 0) / (1 - 1 / self.threads)

    @property
    def serial_seconds(self) -> float:
        return max(self.on_one.seconds - self.start_up - self.parallel_seconds, 0)


def time_training(
    name: str, path: Path, size: int, folder: Path, threads: int, repeats: int
) -> Timing:
    threads = max(threads, 2)
    start_up = median((name, ROOT / "LICENSE", 500, folder / name), threads, repeats).seconds
    job = (name, path, size, folder / name)
    on_one, on_several = take_turns([(job, 1), (job, threads)], repeats)
    return Timing(path.stat().st_size, threads, start_up, on_one, on_several)


def columns(timing: Timing) -> dict[str, str]:
    return {
        "Seconds": f"{timing.on_several.seconds:.1f}",
        "MB": f"{timing.on_several.megabytes:,.0f}",
        "On 1 thread": f"{timing.on_one.seconds:.1f}",
        "Start-up": f"{timing.start_up:.1f}",
        "Speed-up": f"{timing.speed_up:.2f}x",
        "Serial seconds": f"{timing.serial_seconds:.1f}",
    }


def terabyte_columns(timings: Sequence[Timing]) -> dict[str, str]:
    """By what the last text adds to the serial and the parallel seconds of the one before."""
    *_, before, last = timings
    to_hours = _TERABYTE / max(last.text_bytes - before.text_bytes, 1) / 3600
    serial = max(last.serial_seconds - before.serial_seconds, 0) * to_hours
    parallel = max(last.parallel_seconds - before.parallel_seconds, 0) * to_hours
    return {"Serial hours": f"{serial:.1f}"} | {
        f"Hours on {cores} cores": f"{serial + parallel / cores:.1f}"
        for cores in (last.threads, _MANY_CORES)
    }
