"""Nodes and workloads: making them, and reading what has become of them."""

import json
import time
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from lab.api import Api, Json
from lab.waiting import rfc3339, wait_for

NOTICE_PREFIX = "notice.lifeboat.sh/"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def unique(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def is_ready(pod: Json) -> bool:
    return any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))


class Node:
    def __init__(
        self,
        api: Api,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        provider_id: str | None = None,
        instance_id: str | None = None,
        status: Json | None = None,
    ) -> None:
        self._api = api
        self.name = name or unique("node")
        self.path = f"/api/v1/nodes/{self.name}"
        self.instance_id = instance_id or f"i-{uuid.uuid4().hex[:17]}"
        resources = {"cpu": "64", "memory": "256Gi", "pods": "250"}
        api.create(
            "/api/v1/nodes",
            {
                "metadata": {"name": self.name, "labels": {"kubernetes.io/hostname": self.name, **(labels or {})}},
                "spec": {"providerID": f"aws:///us-east-1a/{self.instance_id}" if provider_id is None else provider_id},
                "status": {
                    "capacity": resources,
                    "allocatable": resources,
                    "nodeInfo": {"bootID": unique("boot")},
                    "conditions": [self._ready_condition("True")],
                    **(status or {}),
                },
            },
        )

    @staticmethod
    def _ready_condition(status: str) -> Json:
        now = rfc3339(time.time())
        return {"type": "Ready", "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now}

    def get(self) -> Json:
        return self._api.get(self.path)

    def patch(self, change: Json) -> None:
        self._api.patch(self.path + ("/status" if "status" in change else ""), change)

    def annotate(self, key: str, value: Json | str | None) -> None:
        self.patch({"metadata": {"annotations": {key: json.dumps(value) if isinstance(value, dict) else value}}})

    def add_notice(self, name: str, kind: str, **fields: object) -> None:
        self.annotate(NOTICE_PREFIX + name, {"v": 1, "kind": kind, "seen": rfc3339(time.time()), **fields})

    def set_ready(self, status: str) -> None:
        self.patch({"status": {"conditions": [self._ready_condition(status)]}})

    def reboot(self, ready: str = "True") -> None:
        self.patch({"status": {"nodeInfo": {"bootID": unique("boot")}, "conditions": [self._ready_condition(ready)]}})

    def is_cordoned(self) -> bool:
        return bool(self.get()["spec"].get("unschedulable"))

    def annotations(self) -> dict[str, str]:
        return dict(self.get()["metadata"].get("annotations", {}))

    def record(self) -> Json:
        return dict(json.loads(self.annotations().get("lifeboat.sh/evacuation", "{}")))

    def notices(self) -> list[Json]:
        return [json.loads(text) for key, text in self.annotations().items() if key.startswith(NOTICE_PREFIX)]

    def taints(self) -> dict[str, Json]:
        """All but those that Kubernetes derives from the cordon and from readiness."""
        derived = [f"node.kubernetes.io/{state}" for state in ("unschedulable", "not-ready", "unreachable")]
        return {each["key"]: each for each in self.get()["spec"].get("taints", []) if each["key"] not in derived}

    def conditions(self) -> dict[str, Json]:
        return {each["type"]: each for each in self.get()["status"]["conditions"]}

    def holds(self, condition: str) -> bool:
        return self.conditions().get(condition, {}).get("status") == "True"

    def drain_status(self) -> str:
        return str(self.conditions().get("TerminationHandlerDraining", {}).get("message", ""))

    def has_finished_draining(self) -> bool:
        conditions = self.conditions()
        return conditions.get("Drained", {}).get("status") == "True" and "TerminationHandlerDraining" not in conditions

    def events(self, reason: str | None = None) -> list[Json]:
        found = self._api.items(f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={self.name}")
        ours = [each for each in found if each["source"].get("component") == "lifeboat"]
        return [each for each in ours if reason in (None, each["reason"])]

    def pods(self) -> list[Json]:
        return self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}&resourceVersion=0")


def pod_spec(**fields: object) -> Json:
    return {"containers": [{"name": "app", "image": "app.invalid/app:1"}], **fields}


class Namespace:
    def __init__(self, api: Api, name: str | None = None) -> None:
        self._api = api
        self.name = name or unique("ns")
        self.path = f"/api/v1/namespaces/{self.name}"
        self.budgets_path = f"/apis/policy/v1/namespaces/{self.name}/poddisruptionbudgets"
        api.create("/api/v1/namespaces", {"metadata": {"name": self.name}})

    def add_pod(self, name: str, node: Node, metadata: Json | None = None, **spec: object) -> Json:
        """Returns at once, with the pod still Pending. It has no controller, and unless told otherwise may be lost."""
        metadata = metadata or {}
        given = {SAFE_TO_EVICT: "true", **metadata.get("annotations", {})}
        annotations = {key: value for key, value in given.items() if value is not None}
        pod = {
            "metadata": {"name": name, **metadata, "annotations": annotations},
            "spec": pod_spec(nodeName=node.name, **spec),
        }
        return self._api.create(f"{self.path}/pods", pod)

    def run_pod(self, name: str, node: Node, metadata: Json | None = None, **spec: object) -> Json:
        pod = self.add_pod(name, node, metadata, **spec)
        wait_for(
            f"pod {name} to run", lambda: self._api.get(f"{self.path}/pods/{name}")["status"]["phase"] == "Running"
        )
        return pod

    def add_workload(self, kind: str, name: str, template: Json, **spec: object) -> None:
        labels = {"app": name}
        template = {**template, "metadata": {"labels": labels, **template.get("metadata", {})}}
        self._api.create(
            f"/apis/apps/v1/namespaces/{self.name}/{kind}",
            {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": labels}, "template": template, **spec}},
        )

    def add_budget(self, name: str, app: str, min_available: int, **spec: object) -> None:
        """Returns once the controller-manager has written its status."""
        selector = {"matchLabels": {"app": app}}
        budget = {"metadata": {"name": name}, "spec": {"selector": selector, "minAvailable": min_available, **spec}}
        self._api.create(self.budgets_path, budget)
        wait_for("the budget's status", lambda: self.budget_status(name).get("observedGeneration"))

    def budget_status(self, name: str) -> Json:
        return dict(self._api.get(f"{self.budgets_path}/{quote(name)}")["status"])

    def pod(self, name: str) -> Json | None:
        return self._api.find(f"{self.path}/pods/{name}")

    def pods(self) -> list[Json]:
        return self._api.items(f"{self.path}/pods")

    def pod_metadata(self, name: str, key: str) -> Any:
        return self._api.get(f"{self.path}/pods/{name}")["metadata"].get(key)

    def is_stopping(self, name: str) -> bool:
        return bool(self.pod_metadata(name, "deletionTimestamp"))

    def remove_pod(self, name: str) -> None:
        self._api.delete(f"{self.path}/pods/{name}", {"gracePeriodSeconds": 0})
