"""Stands in for the controllers of OpenShift's Machine API, Cluster API and Karpenter, as they end a machine."""

from contextlib import suppress

from lab.api import Api, ApiError, Json
from lab.platforms import CLUSTER_API, CLUSTERS, CONTROL_PLANE_MACHINE, KARPENTER, Platform, pre_drain_hooks
from lab.reconciler import Reconciler

REMEDIATE = "cluster.x-k8s.io/remediate-machine"


def _is_deleted(thing: Json) -> bool:
    return "deletionTimestamp" in thing["metadata"]


class PlatformController(Reconciler):
    """It evicts nothing, so that it can hide nothing of Lifeboat's drain. It notes where it would have."""

    def __init__(self, api: Api, platform: Platform, namespace: str, workload_api: Api | None = None) -> None:
        super().__init__()
        self._api = api
        self._workload = workload_api or api
        self._platform = platform
        self._namespace = namespace
        # By Machine: the pods that were still on its node.
        self.ended: dict[str, list[str]] = {}
        self.drained_again: list[str] = []
        # Control-plane Machines that were deleted by someone other than their control plane.
        self.bypassed: list[str] = []

    def _look(self) -> None:
        for machine in self._api.items(self._platform.path(self._namespace)):
            self._reconcile(machine)

    def _reconcile(self, machine: Json) -> None:
        metadata, status = machine["metadata"], machine.get("status", {})
        path = f"{self._platform.path(self._namespace)}/{metadata['name']}"
        node_name = status.get("nodeName") or status.get("nodeRef", {}).get("name") or "none"
        node = self._workload.find(f"/api/v1/nodes/{node_name}")
        if self._is_paused(machine):
            return
        if not _is_deleted(machine):
            asked = CONTROL_PLANE_MACHINE in metadata.get("labels", {}) and REMEDIATE in metadata.get("annotations", {})
            if asked or (self._platform is KARPENTER and node and _is_deleted(node)):
                self._api.delete(path)
            return
        if pre_drain_hooks(machine):
            return
        pods = self._workload.items(f"/api/v1/pods?fieldSelector=spec.nodeName={node_name}")
        if node:
            self._remove_node(node)
        # A NodeClaim waits until its Node is gone, whoever holds that.
        if self._platform is KARPENTER and self._workload.find(f"/api/v1/nodes/{node_name}"):
            return
        self._api.patch(path, {"metadata": {"finalizers": None}})
        self._note_end(metadata, [each["metadata"]["name"] for each in pods])

    def _is_paused(self, machine: Json) -> bool:
        if self._platform is not CLUSTER_API:
            return False
        cluster = self._api.find(f"{CLUSTERS.path(self._namespace)}/{machine['spec']['clusterName']}")
        return bool(cluster and cluster["spec"].get("paused"))

    def _remove_node(self, node: Json) -> None:
        path = f"/api/v1/nodes/{node['metadata']['name']}"
        if self._platform.finalizer in node["metadata"].get("finalizers", []):
            self._workload.patch(
                path, {"metadata": {"$deleteFromPrimitiveList/finalizers": [self._platform.finalizer]}}
            )
        with suppress(ApiError):  # It has just gone.
            self._workload.delete(path)

    def _note_end(self, metadata: Json, pods: list[str]) -> None:
        annotations = metadata.get("annotations", {})
        if pods and self._platform.no_drain not in annotations:
            self.drained_again.append(metadata["name"])
        if CONTROL_PLANE_MACHINE in metadata.get("labels", {}) and REMEDIATE not in annotations:
            self.bypassed.append(metadata["name"])
        self.ended[metadata["name"]] = pods
