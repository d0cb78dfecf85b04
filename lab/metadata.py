"""A mock of EC2's instance metadata service."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Callable
from typing import Literal

from lab.api import Json
from lab.servers import Incoming, Reply, Server
from lab.waiting import rfc3339, wait_for

SPOT = "spot/instance-action"
REBALANCE = "events/recommendations/rebalance"
MAINTENANCE = "events/maintenance/scheduled"
LIFECYCLE = "autoscaling/target-lifecycle-state"
TOKEN = "/latest/api/token"


def maintenance_event(start: float, code: str = "system-reboot", **fields: str) -> Json:
    day = time.gmtime(start)
    return {
        "EventId": "instance-event-0123456789abcdef0",
        "Code": code,
        "State": "active",
        "Description": "scheduled work",
        "NotBefore": f"{day.tm_mday} {time.strftime('%b %Y %H:%M:%S', day)} GMT",
        **fields,
    }


class Metadata(Server):
    def __init__(self, ipv6: bool = False) -> None:
        self.items: dict[str, str | Callable[[], str]] = {MAINTENANCE: "[]", LIFECYCLE: "InService"}
        # "unanswered" is what a pod sees when the hop limit is 1.
        self.tokens: Literal["required", "refused", "unanswered"] = "required"
        self.valid_tokens: set[str] = set()
        self.fault: Callable[[Incoming], Reply | bytes | None] = lambda _: None
        self.keeps_connections = True
        self.requests: Counter[str] = Counter()
        super().__init__(ipv6=ipv6)

    def interrupt(self, seconds: float = 120, action: str = "terminate") -> float:
        """Returns the deadline."""
        deadline = int(time.time() + seconds)
        self.items[SPOT] = json.dumps({"action": action, "time": rfc3339(deadline)})
        return deadline

    def recommend_rebalance(self) -> None:
        self.items[REBALANCE] = json.dumps({"noticeTime": rfc3339(time.time())})

    def schedule(self, *events: Json) -> None:
        self.items[MAINTENANCE] = json.dumps(events)

    def await_polls(self, item: str = SPOT, count: int = 4) -> None:
        """For showing that something does not happen: by then the agent has had its chance."""
        target = self.requests[item] + count
        wait_for(f"{count} polls of {item}", lambda: self.requests[item] >= target)

    def answer(self, request: Incoming) -> Reply | bytes:
        item = request.path.removeprefix("/latest/meta-data/")
        self.requests[item] += 1
        faulty = self.fault(request)
        if faulty is not None:
            return faulty
        reply = self._issue_token(request) if item == TOKEN else self._read(item, request)
        if isinstance(reply, Reply) and not self.keeps_connections:
            reply.headers["Connection"] = "close"
        return reply

    def _issue_token(self, request: Incoming) -> Reply | bytes:
        if self.tokens == "unanswered":
            return self.hang()
        if self.tokens == "refused" or request.method != "PUT":
            return Reply(403)
        if not 1 <= int(request.headers.get("x-aws-ec2-metadata-token-ttl-seconds", 0)) <= 21600:
            return Reply(400)
        token = secrets.token_urlsafe()
        self.valid_tokens.add(token)
        return Reply(body=token.encode())

    def _read(self, item: str, request: Incoming) -> Reply:
        token = request.headers.get("x-aws-ec2-metadata-token")
        if token not in self.valid_tokens and (token is not None or self.tokens == "required"):
            return Reply(401)
        value = self.items.get(item)
        if value is None:
            return Reply(404, b"<html>404 - Not Found</html>")
        return Reply(body=(value if isinstance(value, str) else value()).encode())
