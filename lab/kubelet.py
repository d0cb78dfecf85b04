"""Stands in for every kubelet: starts pods, and confirms that deleted ones have stopped. No container runs."""

import http.client
import threading
import time
from contextlib import suppress

from lab.api import Api, ApiError, Json
from lab.waiting import rfc3339

# Annotations by which a pod says how its containers would behave.
START_SECONDS = "lab/start-seconds"
STOP_SECONDS = "lab/stop-seconds"  # Cut short by the grace period, as SIGKILL would. "never" plays a dead kubelet.
READY = "lab/ready"

_FAILURES = (OSError, ApiError, http.client.HTTPException, ValueError)


def pod_path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def running_status(ready: bool = True) -> Json:
    conditions = [{"type": "Ready", "status": str(ready)}]
    return {"status": {"phase": "Running", "startTime": rfc3339(time.time()), "conditions": conditions}}


class Kubelets:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._stopped = threading.Event()
        self._handled: set[tuple[str, str]] = set()

    def start(self) -> None:
        threading.Thread(target=self._follow_pods, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _follow_pods(self) -> None:
        while not self._stopped.wait(0.1):
            with suppress(*_FAILURES):
                for kind, pod in self._api.watch("/api/v1/pods"):
                    if kind in ("ADDED", "MODIFIED") and pod["spec"].get("nodeName"):
                        self._react(pod)

    def _react(self, pod: Json) -> None:
        metadata = pod["metadata"]
        wishes = metadata.get("annotations", {})
        if "deletionTimestamp" in metadata:
            if wishes.get(STOP_SECONDS) != "never":
                delay = min(float(wishes.get(STOP_SECONDS, 0)), metadata["deletionGracePeriodSeconds"])
                self._once("stop", pod, delay)
        elif pod["status"]["phase"] == "Pending":
            self._once("start", pod, float(wishes.get(START_SECONDS, 0)))

    def _once(self, step: str, pod: Json, delay: float) -> None:
        key = (step, pod["metadata"]["uid"])
        if key in self._handled:
            return
        self._handled.add(key)
        if delay == 0:
            self._carry_out(step, pod)
        else:
            timer = threading.Timer(delay, self._carry_out, (step, pod))
            timer.daemon = True
            timer.start()

    def _carry_out(self, step: str, pod: Json) -> None:
        metadata = pod["metadata"]
        try:
            if step == "start":
                ready = metadata.get("annotations", {}).get(READY) != "false"
                self._api.patch(pod_path(pod) + "/status", running_status(ready))
            else:
                self._api.delete(pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})
        except _FAILURES:
            self._handled.discard((step, metadata["uid"]))  # The next event for the pod tries again.
