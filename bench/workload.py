"""Pods to evict, and the API server's account of their evictions."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bench import real_sizes
from lab.api import Json
from lab.audit import Request
from lab.cluster import Cluster, User
from lab.kubelet import pod_path
from lab.objects import Namespace, Node, pod_spec
from lab.waiting import wait_for


def add_nodes(cluster: Cluster, count: int) -> list[Node]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: real_sizes.add_node(cluster.api), range(count)))


def fill(cluster: Cluster, nodes: Sequence[Node], pods_each: int) -> list[Json]:
    """Returns only the pods' metadata."""
    namespace = Namespace(cluster.api)

    def add(index: int) -> Json:
        metadata = real_sizes.add_pod(cluster.api, namespace, f"app-{index}", nodes[index % len(nodes)])["metadata"]
        return {"metadata": {key: metadata[key] for key in ("name", "namespace", "uid")}}

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(add, range(len(nodes) * pods_each)))


def fill_with_deployments(cluster: Cluster, nodes: Sequence[Node], pods_each: int, replicas: int = 2) -> list[Json]:
    """As fill(), but the pods are of Deployments, and each namespace has 50 of those."""
    count = len(nodes) * pods_each
    namespaces = [Namespace(cluster.api) for _ in range(0, count, 50 * replicas)]

    def add(index: int) -> Json:
        namespace, name = namespaces[index // (50 * replicas)], f"app-{index // replicas}"
        if index % replicas == 0:
            namespace.add_workload("deployments", name, {"spec": pod_spec()}, replicas=replicas)
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-hash", "uid": name, "controller": True}
        owned = {"labels": {"app": name, "pod-template-hash": "hash"}, "ownerReferences": [owner]}
        metadata = real_sizes.add_pod(cluster.api, namespace, f"pod-{index}", nodes[index % len(nodes)], owned)[
            "metadata"
        ]
        return {"metadata": {key: metadata[key] for key in ("name", "namespace", "uid")}}

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(add, range(count)))


def clear(cluster: Cluster, nodes: Sequence[Node], pods: Sequence[Json]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pod: cluster.api.delete(pod_path(pod), {"gracePeriodSeconds": 0}), pods))
        list(pool.map(lambda node: cluster.api.delete(node.path), nodes))


def cordons(user: User) -> list[Request]:
    patches = user.requests.of("patch", "nodes")
    return [each for each in patches if each.accepted and each.body.get("spec", {}).get("unschedulable")]


def last_eviction(user: User, count: int) -> float:
    def accepted() -> list[Request] | None:
        found = [each for each in user.requests.evictions() if each.accepted]
        return found if len(found) >= count else None

    # Looking more often would take the processor from what is being measured.
    return max(each.answered for each in wait_for(f"{count} evictions", accepted, timeout=900, interval=2))
