"""Tells what the API server's watches show, line by line as it happens."""

import http.client
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from lab.api import Api, Json


class Timeline:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = threading.Lock()
        self._told: set[str] = set()
        self.started = time.time()

    def tell(self, actor: str, text: str) -> None:
        """Says each thing once."""
        with self._lock:
            if text not in self._told:
                self._told.add(text)
                print(f"{time.time() - self.started:6.2f} s  {actor:<10}  {text}", flush=True)

    def has_told(self, fragment: str) -> bool:
        with self._lock:
            return any(fragment in text for text in self._told)

    def follow(self, path: str, narrate: Callable[[str, Json], Iterable[tuple[str, str]]]) -> None:
        def run() -> None:
            with suppress(OSError, ValueError, http.client.HTTPException):  # The cluster has been stopped.
                for kind, body in self._api.watch(path):
                    for actor, text in narrate(kind, body):
                        self.tell(actor, text)

        threading.Thread(target=run, daemon=True).start()
