"""Measurements, and how they are shown."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    label: str
    samples: Sequence[float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        text = f"{self.label:<58} {self.value:8.3f} {self.unit:<5}"
        if len(self.samples) > 1:
            text += f" median of {len(self.samples)}, {min(self.samples):.3f} to {max(self.samples):.3f}"
        if self.at_most is not None:
            text += f" [at most {self.at_most}: {'met' if self.value <= self.at_most else 'MISSED'}]"
        if self.at_least is not None:
            text += f" [at least {self.at_least}: {'met' if self.value >= self.at_least else 'MISSED'}]"
        return text


def memory_mib(pid: int, field: str) -> float:
    line = next(each for each in Path(f"/proc/{pid}/status").read_text().splitlines() if each.startswith(field))
    return int(line.split()[1]) / 1024


def cpu_milliseconds(pid: int) -> float:
    """From the scheduler, which counts nanoseconds where /proc/PID/stat counts hundredths."""
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e6
