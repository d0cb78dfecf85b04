"""Pods to evict, and the API server's account of their evictions."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from bench import real_sizes
from lab.api import Api, Json
from lab.audit import Request
from lab.cluster import Cluster, User
from lab.kubelet import Kubelets, pod_path
from lab.objects import Namespace, Node, pod_spec
from lab.waiting import wait_for


def add_nodes(cluster: Cluster, count: int) -> list[Node]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: real_sizes.add_node(cluster.api), range(count)))


@dataclass(frozen=True)
class Shape:
    """How pods are divided into workloads. Each has its owners and a Service, and no two replicas share a node."""

    replicas: int = 5
    workloads_a_namespace: int = 20
    has_budgets: bool = True  # They allow every eviction, since no controller is there to update them.
    has_custom_owner: bool = False
    # A node that stays. With one more replica there, no pod has to wait for a replacement, which nothing would make.
    spare: Node | None = None


def install_custom_owner(cluster: Cluster) -> None:
    """A kind of workload with a scale, as an operator would bring."""
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"scale": scale | {"labelSelectorPath": ".status.selector"}},
    }
    names = {"plural": "shards", "kind": "Shard"}
    spec = {"group": "lab.invalid", "scope": "Namespaced", "names": names, "versions": [version]}
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    cluster.api.create(path, {"metadata": {"name": "shards.lab.invalid"}, "spec": spec})
    wait_for("the kind", lambda: cluster.api.find("/apis/lab.invalid/v1/shards"))


def _controlled_by(owner: Json) -> Json:
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True} | names]}


def add_owners(api: Api, namespace: Namespace, name: str, replicas: int, shape: Shape) -> Json:
    """Returns the metadata of their pods."""
    labels = {"app": name}
    if shape.has_custom_owner:
        shard = {"apiVersion": "lab.invalid/v1", "kind": "Shard", "metadata": {"name": name}}
        shard |= {"spec": {"replicas": replicas}, "status": {"replicas": replicas, "selector": f"app={name}"}}
        return {"labels": labels} | _controlled_by(
            api.create(f"/apis/lab.invalid/v1/namespaces/{namespace.name}/shards", shard)
        )
    owner: Json = {}
    for kind, suffix, selector in (
        ("deployments", "", labels),
        ("replicasets", "-hash", labels | {"pod-template-hash": "hash"}),
    ):
        template = {"metadata": {"labels": selector}, "spec": pod_spec()}
        spec = {"replicas": replicas, "selector": {"matchLabels": selector}, "template": template}
        path = f"/apis/apps/v1/namespaces/{namespace.name}/{kind}"
        owner = _controlled_by(api.create(path, {"metadata": {"name": name + suffix} | owner, "spec": spec}))
    return {"labels": selector} | owner


def add_budget(api: Api, namespace: str, name: str, replicas: int, room: int) -> None:
    path = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
    spec = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": room}
    api.create(path, {"metadata": {"name": name}, "spec": spec})
    status = {"currentHealthy": replicas, "desiredHealthy": replicas - room, "expectedPods": replicas}
    status |= {"disruptionsAllowed": room, "observedGeneration": 1}
    api.patch(f"{path}/{name}/status", {"status": status})


def fill(cluster: Cluster, nodes: Sequence[Node], pods_each: int, shape: Shape) -> list[Json]:
    """Returns only the metadata of the pods on `nodes`, node by node."""
    api, count = cluster.api, len(nodes) * pods_each
    workloads = count // min(shape.replicas, len(nodes))
    pods: list[Json] = [{}] * count

    def add(workload: int) -> None:
        namespace, name = namespaces[workload % len(namespaces)], f"app-{workload}"
        own = range(workload, count, workloads)
        replicas = len(own) + bool(shape.spare)
        owned = add_owners(api, namespace, name, replicas, shape)
        service = {"selector": {"app": name}, "clusterIP": "None"}
        api.create(f"{namespace.path}/services", {"metadata": {"name": name}, "spec": service})
        if shape.has_budgets:
            add_budget(api, namespace.name, name, replicas, len(own))
        if shape.spare:
            real_sizes.add_pod(api, namespace, f"{name}-spare", shape.spare, owned)
        for index in own:
            metadata = real_sizes.add_pod(api, namespace, f"pod-{index}", nodes[index // pods_each], owned)["metadata"]
            pods[index] = {"metadata": {key: metadata[key] for key in ("name", "namespace", "uid")}}

    with ThreadPoolExecutor(8) as pool:
        namespaces = list(pool.map(lambda _: Namespace(api), range(0, workloads, shape.workloads_a_namespace)))
        list(pool.map(add, range(workloads)))
    return pods


def clear(cluster: Cluster, nodes: Sequence[Node], pods: Sequence[Json]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pod: cluster.api.delete(pod_path(pod), {"gracePeriodSeconds": 0}), pods))
        list(pool.map(lambda node: cluster.api.delete(node.path), nodes))


@contextmanager
def kubelets(cluster: Cluster) -> Iterator[None]:
    started = Kubelets(cluster.api)
    started.start()
    try:
        yield
    finally:
        started.stop()


def cordons(user: User) -> list[Request]:
    patches = user.requests.of("patch", "nodes")
    return [each for each in patches if each.accepted and each.body.get("spec", {}).get("unschedulable")]


def last_eviction(user: User, count: int) -> float:
    """When so many pods had been told to stop. A pod that is past its last safe moment is deleted instead."""

    def accepted() -> list[float] | None:
        requests = [each for each in (*user.requests.evictions(), *user.requests.deletions()) if each.accepted]
        by_pod = {each.uri.removesuffix("/eviction"): each.answered for each in reversed(requests)}
        return list(by_pod.values()) if len(by_pod) >= count else None

    # Looking more often would take the processor from what is being measured.
    return sorted(wait_for(f"{count} evictions", accepted, timeout=600, interval=min(0.1 + count / 500, 2)))[count - 1]
