"""Mocks of Azure's Scheduled Events and Compute Engine's metadata server."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from email.utils import formatdate
from urllib.parse import parse_qsl, urlsplit

from lab.api import Json
from lab.servers import Incoming, Reply, Server
from lab.waiting import wait_for

PREEMPTED = "instance/preempted"
MAINTENANCE = "instance/maintenance-event"
UPCOMING = "instance/upcoming-maintenance"
ON_MAINTENANCE = "instance/scheduling/on-host-maintenance"
SHUTDOWN = "instance/shutdown-details"  # A directory, which ordinary VMs have too.


class _Mock(Server):
    def __init__(self) -> None:
        self.fault: Callable[[Incoming], Reply | bytes | None] = lambda _: None
        self.polls = 0
        super().__init__()

    def await_polls(self, count: int = 2) -> None:
        target = self.polls + count
        wait_for(f"{count} polls", lambda: self.polls >= target)

    def answer(self, request: Incoming) -> Reply | bytes:
        faulty = self.fault(request)
        url = urlsplit(request.path)
        return self._serve(request, url.path, dict(parse_qsl(url.query))) if faulty is None else faulty

    def _serve(self, request: Incoming, path: str, query: dict[str, str]) -> Reply:
        raise NotImplementedError


class Azure(_Mock):
    provider_id = "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/Pool/virtualMachines/1"
    vm_name = "Pool_1"

    def __init__(self) -> None:
        self.events: list[Json] = []
        self.acknowledged: list[str] = []
        super().__init__()

    def schedule(self, kind: str, seconds: float | None, resources: Sequence[str] = (vm_name,)) -> Json:
        """With no `seconds`, the event has started."""
        event = {
            "EventId": str(uuid.uuid4()).upper(),
            "EventType": kind,
            "EventStatus": "Started" if seconds is None else "Scheduled",
            "NotBefore": "" if seconds is None else formatdate(time.time() + seconds, usegmt=True),
            "Resources": list(resources),
        }
        self.events.append(event)
        return event

    def _serve(self, request: Incoming, path: str, query: dict[str, str]) -> Reply:
        if request.headers.get("metadata") != "true" or "api-version" not in query:
            return Reply(400)
        if path == "/metadata/instance/compute/name" and query.get("format") == "text":
            return Reply(body=self.vm_name.encode())
        if path != "/metadata/scheduledevents":
            return Reply(404)
        if request.method == "POST":
            self.acknowledged += [each["EventId"] for each in json.loads(request.body)["StartRequests"]]
            return Reply()
        self.polls += 1
        return Reply(body=json.dumps({"DocumentIncarnation": 1, "Events": self.events}).encode())


class Gcp(_Mock):
    provider_id = "gce://project/europe-west4-a/worker"

    def __init__(self) -> None:
        self._values = {PREEMPTED: ("FALSE", uuid.uuid4().hex), MAINTENANCE: ("NONE", uuid.uuid4().hex)}
        self._values[SHUTDOWN] = ("{}", uuid.uuid4().hex)
        self._changed = threading.Condition()
        self.waiting = 0
        super().__init__()

    def set(self, key: str, value: str) -> None:
        with self._changed:
            self._values[key] = (value, uuid.uuid4().hex)
            self._changed.notify_all()

    def _serve(self, request: Incoming, path: str, query: dict[str, str]) -> Reply:
        key = path.removeprefix("/computeMetadata/v1/")
        if request.headers.get("metadata-flavor") != "Google":
            return Reply(403)
        if key == SHUTDOWN:
            return Reply(301, headers={"Location": f"{path}/", "Metadata-Flavor": "Google"})
        if key == f"{SHUTDOWN}/" and query.get("recursive") != "true":
            return Reply(body=b"max-duration\nrequest-timestamp\nstop-state\ntarget-state\n")
        key = SHUTDOWN if key == f"{SHUTDOWN}/" else key
        if key not in self._values:
            return Reply(503 if key == UPCOMING else 404)
        with self._changed:
            self.polls += 1
            if query.get("wait_for_change") == "true":
                known = query.get("last_etag", self._values[key][1])
                self.waiting += 1
                self._changed.wait_for(lambda: self._values[key][1] != known, float(query.get("timeout_sec", 60)))
                self.waiting -= 1
            value, etag = self._values[key]
        return Reply(body=value.encode(), headers={"ETag": etag, "Metadata-Flavor": "Google"})
