"""Counts a workload's Ready pods at every change, with none of Lifeboat's code."""

import http.client
import threading
from collections import Counter, defaultdict
from contextlib import suppress

from lab.api import Api, Json
from lab.objects import is_ready
from lab.waiting import wait_for

Key = tuple[str, str]  # A namespace, and the label `app` of the pods.


def _serves(pod: Json) -> bool:
    return is_ready(pod) and "deletionTimestamp" not in pod["metadata"]


class ReadyCounts:
    """It follows the pods at `path` until the server goes away. Make it while they are at rest."""

    def __init__(self, api: Api, path: str) -> None:
        self._serving: dict[Key, set[str]] = defaultdict(set)
        pods = api.items(path)
        # Any other may be gone by the time that the watch begins.
        self._unseen = {each["metadata"]["uid"] for each in pods if _serves(each)}
        self.fewest: dict[Key, int] = {}
        self.pods_made: Counter[Key] = Counter()
        self.stopped: list[str] = []  # The nodes of the pods that were told to stop, in order.
        self._known = {each["metadata"]["uid"] for each in pods}
        threading.Thread(target=self._follow, args=(api, path), daemon=True).start()
        wait_for("the watch to show every pod", lambda: not self._unseen)

    def now(self, key: Key) -> int:
        return len(self._serving[key])

    def _follow(self, api: Api, path: str) -> None:
        with suppress(OSError, ValueError, http.client.HTTPException):
            for kind, pod in api.watch(path):
                metadata = pod["metadata"]
                uid, key = metadata["uid"], (metadata["namespace"], metadata.get("labels", {}).get("app", ""))
                serving = self._serving[key]
                is_going = kind == "DELETED" or "deletionTimestamp" in metadata
                if is_going and uid in serving:
                    self.stopped.append(pod["spec"]["nodeName"])
                (serving.add if is_ready(pod) and not is_going else serving.discard)(uid)
                self.pods_made[key] += uid not in self._known
                self._known.add(uid)
                self.fewest[key] = len(serving) if uid in self._unseen else min(self.fewest.get(key, 0), len(serving))
                self._unseen.discard(uid)
