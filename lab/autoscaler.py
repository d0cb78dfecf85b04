"""Stands in for cluster-autoscaler and Karpenter, as they add a node for a pod that the scheduler cannot place."""

from collections.abc import Callable

from lab.api import Api, Json
from lab.reconciler import Reconciler

_EXPENDABLE_BELOW = -10  # cluster-autoscaler's default cutoff.
_HOSTNAME = "kubernetes.io/hostname"


def is_unschedulable(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "PodScheduled" and each.get("reason") == "Unschedulable" for each in conditions)


def _names_a_node(pod: Json) -> bool:
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", [])
    keys = {each["key"] for term in terms for each in term.get("matchExpressions", [])}
    return any(term.get("matchFields") for term in terms) or _HOSTNAME in {*keys, *pod["spec"].get("nodeSelector", {})}


def is_worth_a_node(pod: Json) -> bool:
    """Karpenter passes over a pod of these owners, one that names a node, and one that is preempting others."""
    owners = {each["kind"] for each in pod["metadata"].get("ownerReferences", [])}
    is_passed_over = _names_a_node(pod) or owners & {"Node", "DaemonSet"} or pod["status"].get("nominatedNodeName")
    return is_unschedulable(pod) and pod["spec"]["priority"] >= _EXPENDABLE_BELOW and not is_passed_over


class Autoscaler(Reconciler):
    """It adds one node for each such pod of the namespace."""

    def __init__(self, api: Api, namespace: str, add_node: Callable[[], object]) -> None:
        super().__init__()
        self._api = api
        self._path = f"/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.nodeName="
        self._add_node = add_node
        self.served: list[str] = []  # The pods' names.

    def _look(self) -> None:
        for pod in filter(is_worth_a_node, self._api.items(self._path)):
            if pod["metadata"]["name"] not in self.served:
                self.served.append(pod["metadata"]["name"])
                self._add_node()
