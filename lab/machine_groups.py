"""Stands in for what keeps a group of machines at its size: a MachineDeployment, a MachineSet or a NodePool."""

from collections.abc import Callable

from lab.api import Api, Json
from lab.autoscaler import is_worth_a_node
from lab.objects import Node, unique
from lab.platforms import (
    CLUSTER_API,
    KARPENTER,
    MACHINE_DEPLOYMENTS,
    MACHINE_SETS,
    NODE_POOLS,
    OPENSHIFT,
    Machine,
    Platform,
)
from lab.reconciler import Reconciler

_OWNERS = {CLUSTER_API: MACHINE_DEPLOYMENTS, OPENSHIFT: MACHINE_SETS, KARPENTER: NODE_POOLS}
_LABELS = {CLUSTER_API: "cluster.x-k8s.io/deployment-name", KARPENTER: "karpenter.sh/nodepool"}


class MachineGroup(Reconciler):
    """`add_node` makes the Node of each new machine.

    OpenShift starts a replacement as soon as a Machine is deleted, and Cluster API once it is gone. Karpenter starts a
    machine only for a pod that fits nowhere, and with `consolidates` it ends an empty one that is not marked.
    """

    def __init__(
        self, api: Api, platform: Platform, namespace: str, nodes: list[Node], add_node: Callable[[], Node]
    ) -> None:
        super().__init__()
        self._api, self._platform, self._namespace, self._add_node = api, platform, namespace, add_node
        self.name = unique("group")
        self.consolidates = False
        self.replacements: list[Node] = []
        self.served: dict[str, Json] = {}  # The pods that Karpenter has started a machine for, by UID.
        spec = {} if platform is KARPENTER else {"replicas": len(nodes)}
        self._path = _OWNERS[platform].create(api, namespace, {"name": self.name}, spec)
        self.machines = {node.name: self._add_machine(node) for node in nodes}

    def scale(self, replicas: int) -> None:
        self._api.patch(self._path, {"spec": {"replicas": replicas}})

    def _add_machine(self, node: Node) -> Machine:
        owner = self._api.get(self._path)
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
            "name": self.name,
            "uid": owner["metadata"]["uid"],
            "controller": True,
        }
        labels = {_LABELS[self._platform]: self.name} if self._platform in _LABELS else {}
        return Machine(self._api, self._platform, self._namespace, node, labels=labels, owner=reference)

    def _grow(self) -> None:
        node = self._add_node()
        self.machines[node.name] = self._add_machine(node)
        self.replacements.append(node)

    def _look(self) -> None:
        if self._platform is KARPENTER:
            self._follow_pods(self._api.items(f"/api/v1/namespaces/{self._namespace}/pods"))
            return
        counted = [
            each
            for each in self.machines.values()
            if (not each.is_deleted() if self._platform is OPENSHIFT else each.get())
        ]
        if len(counted) < self._api.get(self._path)["spec"]["replicas"]:
            self._grow()

    def _follow_pods(self, pods: list[Json]) -> None:
        for pod in filter(is_worth_a_node, pods):
            if pod["metadata"]["uid"] not in self.served:
                self.served[pod["metadata"]["uid"]] = pod
                self._grow()
        in_use = {each["spec"].get("nodeName") for each in pods}
        for name, machine in self.machines.items():
            node = self._api.find(f"/api/v1/nodes/{name}") if self.consolidates and name not in in_use else None
            if node and node["metadata"].get("annotations", {}).get("karpenter.sh/do-not-disrupt") != "true":
                machine.delete()
