"""Waiting for conditions, and the time formats of the outside systems."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

T = TypeVar("T")


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 60, interval: float = 0.05) -> T:
    """Returns the probe's first true result. The timeout only turns a hang into a failure."""
    give_up = time.monotonic() + timeout
    while True:
        if result := probe():
            return result
        if time.monotonic() > give_up:
            raise TimeoutError(f"gave up after {timeout} s of waiting for {what}")
        time.sleep(interval)


def rfc3339(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def to_epoch(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
