"""What the stand-ins for other controllers have in common: while one is entered, it looks ten times a second."""

import http.client
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

from lab.api import ApiError


class Reconciler(ABC):
    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    @abstractmethod
    def _look(self) -> None: ...

    def _run(self) -> None:
        while not self._stopped.wait(0.1):
            with suppress(OSError, ValueError, ApiError, http.client.HTTPException):  # The next look tries again.
                self._look()
