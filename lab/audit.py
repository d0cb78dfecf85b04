"""The API server's own record of what each client asked of it, and when."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path

from lab.api import Json
from lab.waiting import to_epoch

AUDITED_GROUP = "lab:audited"
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Request", "userGroups": [AUDITED_GROUP, "system:serviceaccounts"]}, {"level": "None"}],
}


@dataclass(frozen=True)
class Request:
    verb: str
    resource: str  # With its subresource: "pods/eviction".
    name: str
    uri: str
    body: Json
    code: int
    received: float
    answered: float

    @property
    def is_write(self) -> bool:
        return self.verb not in ("get", "list", "watch")

    @property
    def accepted(self) -> bool:
        return 200 <= self.code < 300

    @property
    def grace(self) -> int:
        return int(self.body.get("deleteOptions", self.body)["gracePeriodSeconds"])


class Trail:
    """One user's requests, in the order of their answers. A watch appears once, when it starts."""

    def __init__(self, log: Path, user: str) -> None:
        self._log = log
        self._marker = f'"username":"{user}"'.encode()
        self._offset = log.stat().st_size
        self._requests: list[Request] = []
        self._reading = threading.Lock()  # A mock's thread reads too, and both would move the offset on.

    def all(self) -> list[Request]:
        with self._reading, self._log.open("rb") as log:
            log.seek(self._offset)
            fresh = log.read()
            complete = fresh[: fresh.rfind(b"\n") + 1]
            self._offset += len(complete)
            for line in complete.splitlines():
                if self._marker in line:
                    self._add(json.loads(line))
        return self._requests

    def of(self, verb: str, resource: str, name: str | None = None) -> list[Request]:
        return [
            each for each in self.all() if (each.verb, each.resource) == (verb, resource) and name in (None, each.name)
        ]

    def evictions(self, pod: str | None = None) -> list[Request]:
        return self.of("create", "pods/eviction", pod)

    def deletions(self, pod: str | None = None) -> list[Request]:
        return self.of("delete", "pods", pod)

    def writes(self) -> list[Request]:
        return [each for each in self.all() if each.is_write]

    def _add(self, event: Json) -> None:
        if event["verb"] == "watch" and event["stage"] != "ResponseStarted":
            return
        target = event.get("objectRef", {})
        self._requests.append(
            Request(
                verb=event["verb"],
                resource="/".join(filter(None, (target.get("resource"), target.get("subresource")))),
                name=target.get("name", ""),
                uri=event["requestURI"],
                body=event.get("requestObject") or {},
                code=event.get("responseStatus", {}).get("code", 0),
                received=to_epoch(event["requestReceivedTimestamp"]),
                answered=to_epoch(event["stageTimestamp"]),
            )
        )
