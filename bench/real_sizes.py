"""Pods and Nodes as large as a real cluster's. The API server's work, and a client's, goes by their size."""

import time

from lab.api import Api, Json
from lab.kubelet import pod_path
from lab.objects import Namespace, Node
from lab.waiting import rfc3339

_DIGEST = f"sha256:{'0123456789abcdef' * 4}"
_GOOD = {"Ready": "True", "MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False"}
_GOOD |= dict.fromkeys(("StorageReady", "NetworkingReady", "KernelReady", "ContainerRuntimeReady"), "True")


def _container(name: str, variables: int) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    return {
        "name": name,
        "image": f"app.invalid/team/{name}:1.2.3",
        "env": [
            {"name": f"SETTING_NUMBER_{each}", "value": f"a-value-of-usual-length-{each}"} for each in range(variables)
        ],
        "ports": [{"containerPort": 8080 + variables}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": probe,
        "livenessProbe": probe,
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/settings", "readOnly": True}],
    }


def add_pod(api: Api, namespace: Namespace, name: str, node: Node, metadata: Json | None = None) -> Json:
    """A running one of 11 kB, as the API server sends it. It skips the budget checks for pending ones."""
    labels = {"app": "app"} | {f"app.kubernetes.io/label-{each}": "a-usual-value" for each in range(7)}
    annotations = {f"lab.invalid/annotation-{each}": _DIGEST for each in range(4)}
    containers = [_container("app", 17), _container("proxy", 10)]
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    given = metadata or {}
    metadata = {**given, "labels": labels | given.get("labels", {}), "annotations": annotations}
    pod = namespace.add_pod(name, node, metadata, containers=containers, volumes=volumes)
    now = rfc3339(time.time())
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    state = {"ready": True, "started": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
    status = {
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in kinds],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "imageID": _DIGEST, "containerID": f"containerd://{_DIGEST}"}
            | state
            for each in containers
        ],
    }
    return api.patch(pod_path(pod) + "/status", {"status": status})


def heartbeat() -> Json:
    now = rfc3339(time.time())
    words = {"reason": "KubeletSaysSo", "message": "the kubelet has looked, and found it so", "lastHeartbeatTime": now}
    return {"conditions": [{"type": kind, "status": status, **words} for kind, status in _GOOD.items()]}


def add_node(api: Api, name: str | None = None, instance_id: str | None = None, provider_id: str | None = None) -> Node:
    """One of 14 kB."""
    labels = {f"lab.invalid/a-label-of-usual-length-{each}": "and-a-usual-value" for each in range(30)} | {
        "pool": "old"
    }
    images = [
        {
            "names": [f"app.invalid/team/image-{each}@{_DIGEST}", f"app.invalid/team/image-{each}:1.2.3"],
            "sizeBytes": 10**8,
        }
        for each in range(50)
    ]
    return Node(api, name, labels, provider_id, instance_id, status={**heartbeat(), "images": images})
