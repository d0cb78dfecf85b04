"""Measurements, and how they are shown."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from lab.lifeboat import RELEASED_BINARY, STATIC_BINARY

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    label: str
    samples: Sequence[float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    released: Sequence[float] = ()  # The same, of the last release in the same runs.

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        text = f"{self.label:<58} {self.value:8.3f} {self.unit:<5}"
        if len(self.samples) > 1:
            text += f" median of {len(self.samples)}, {min(self.samples):.3f} to {max(self.samples):.3f}"
        if self.released:
            text += f"; last release {statistics.median(self.released):.3f}"
            text += f", {min(self.released):.3f} to {max(self.released):.3f}" if len(self.released) > 1 else ""
        if self.at_most is not None:
            text += f" [at most {self.at_most}: {'met' if self.value <= self.at_most else 'MISSED'}]"
        if self.at_least is not None:
            text += f" [at least {self.at_least}: {'met' if self.value >= self.at_least else 'MISSED'}]"
        return text


@dataclass(frozen=True)
class SideBySide(Generic[T]):
    """Runs of this build and of the last release, taken in turns, so that a drift of the machine hits both alike."""

    ours: list[T] = field(default_factory=list)
    released: list[T] = field(default_factory=list)

    def add_round(self, run: Callable[[Path], T]) -> None:
        turns = [(self.ours, STATIC_BINARY), (self.released, RELEASED_BINARY)]
        for results, binary in turns[::-1] if len(self.ours) % 2 else turns:
            results.append(run(binary))

    def figure(self, label: str, unit: str, value: Callable[[T], float], at_most: float | None = None) -> Figure:
        released = [value(each) for each in self.released]
        return Figure(label, [value(each) for each in self.ours], unit, at_most, released=released)


def side_by_side(runs: Iterable[Callable[[Path], T]]) -> SideBySide[T]:
    """Each run is given the binary to measure."""
    results: SideBySide[T] = SideBySide()
    for run in runs:
        results.add_round(run)
    return results


@dataclass(frozen=True)
class Cost:
    """What one feature took, of the process that did the work."""

    seconds: float
    cpu_seconds: float
    peak_mib: float
    requests: int
    megabytes_read: float

    def __str__(self) -> str:
        return (
            f"{self.seconds:7.2f} s {self.cpu_seconds:6.2f} s of CPU {self.peak_mib:6.1f} MiB"
            f" {self.requests:6} requests {self.megabytes_read:7.1f} MB read"
        )


def megabytes_read(pid: int) -> float:
    return int(Path(f"/proc/{pid}/io").read_text().split()[1]) / 1e6


def memory_mib(pid: int, name: str) -> float:
    line = next(each for each in Path(f"/proc/{pid}/status").read_text().splitlines() if each.startswith(name))
    return int(line.split()[1]) / 1024


def cpu_milliseconds(pid: int) -> float:
    """From the scheduler, which counts nanoseconds where /proc/PID/stat counts hundredths."""
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e6
