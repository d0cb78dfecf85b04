"""Stands in for cluster-autoscaler and Karpenter, as they add a node for a pod that the scheduler cannot place."""

import http.client
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from lab.api import Api, ApiError, Json

_EXPENDABLE_BELOW = -10  # cluster-autoscaler's default cutoff.


def is_unschedulable(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "PodScheduled" and each.get("reason") == "Unschedulable" for each in conditions)


def _is_worth_a_node(pod: Json) -> bool:
    # Karpenter passes over these owners.
    owners = {each["kind"] for each in pod["metadata"].get("ownerReferences", [])}
    return is_unschedulable(pod) and pod["spec"]["priority"] >= _EXPENDABLE_BELOW and not owners & {"Node", "DaemonSet"}


class Autoscaler:
    """It adds one node for each such pod of the namespace."""

    def __init__(self, api: Api, namespace: str, add_node: Callable[[], object]) -> None:
        self._api = api
        self._path = f"/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.nodeName="
        self._add_node = add_node
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.served: list[str] = []  # The pods' names.

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.wait(0.1):
            with suppress(OSError, ApiError, http.client.HTTPException):  # The next look tries again.
                for pod in filter(_is_worth_a_node, self._api.items(self._path)):
                    if pod["metadata"]["name"] not in self.served:
                        self.served.append(pod["metadata"]["name"])
                        self._add_node()
