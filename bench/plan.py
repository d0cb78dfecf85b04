"""`lifeboat plan`: an audit of a hundred spot nodes, and a pool of a thousand."""

import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench import real_sizes
from bench.figures import Figure, side_by_side
from bench.workload import add_nodes
from lab.api import Json
from lab.cluster import Cluster
from lab.kubelet import pod_path, running_status
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node, pod_spec

NODES = 100
PODS = 3000
REPLICAS = 3
ROUNDS = 7


def _add_small_pod(cluster: Cluster, space: Namespace, name: str, node: Node, metadata: Json) -> None:
    env = [{"name": f"SETTING_{each}", "value": "of a usual length for a setting"} for each in range(20)]
    pod = space.add_pod(name, node, metadata, containers=[{"name": "app", "image": "app.invalid/app:1", "env": env}])
    cluster.api.patch(pod_path(pod) + "/status", running_status())


def _add_workload(cluster: Cluster, space: Namespace, nodes: list[Node], index: int, is_real: bool = False) -> None:
    """A Deployment, its pods and its budget, of which every tenth allows nothing."""
    name = f"app-{index}"
    space.add_workload("deployments", name, {"spec": pod_spec()}, replicas=REPLICAS)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-1", "uid": name, "controller": True}
    metadata = {"labels": {"app": name, "pod-template-hash": "1"}, "ownerReferences": [owner]}
    for replica in range(REPLICAS):
        node = nodes[(index * REPLICAS + replica) % len(nodes)]
        if is_real:
            real_sizes.add_pod(cluster.api, space, f"{name}-1-{replica}", node, metadata)
        else:
            _add_small_pod(cluster, space, f"{name}-1-{replica}", node, metadata)
    room = 1 if index % 10 else 0
    spec = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": room}
    cluster.api.create(space.budgets_path, {"metadata": {"name": name}, "spec": spec})
    status = {"currentHealthy": REPLICAS, "desiredHealthy": REPLICAS - room, "expectedPods": REPLICAS}
    status |= {"disruptionsAllowed": room, "observedGeneration": 1}
    cluster.api.patch(f"{space.budgets_path}/{name}/status", {"status": status})


def _time_audit(cluster: Cluster, binary: Path) -> float:
    arguments = ["plan", f"--kubeconfig={cluster.admin_kubeconfig}", "-o", "json"]
    began = time.monotonic()
    command = Lifeboat(arguments, cluster.folder, binary=binary)
    if (code := command.wait()) != 0:
        raise RuntimeError(f"the audit ended with {code}: {command.log()}")
    took = time.monotonic() - began
    outlook = json.loads(command.log())
    found = (sum(len(node["pods"]) for node in outlook["nodes"]), len(outlook["risks"]))
    if found != (PODS, PODS // REPLICAS // 10):
        raise RuntimeError(f"the audit found {found} pods and risks")
    return took


def audit(cluster: Cluster) -> Iterator[Figure]:
    nodes = [Node(cluster.api, labels={"karpenter.sh/capacity-type": "spot"}) for _ in range(NODES)]
    space = Namespace(cluster.api)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: _add_workload(cluster, space, nodes, index), range(PODS // REPLICAS)))
    runs = side_by_side([partial(_time_audit, cluster)] * ROUNDS)
    yield runs.figure(f"plan: {NODES} nodes with {PODS} pods", "s", float, at_most=3)


def _plan_pool(cluster: Cluster, selector: str, nodes: int) -> tuple[float, float]:
    """Its time, and its peak memory in MiB."""
    arguments = ["plan", "-l", selector, f"--kubeconfig={cluster.admin_kubeconfig}", "-o", "json"]
    began = time.monotonic()
    command = Lifeboat(arguments, cluster.folder)
    _, status, usage = os.wait4(command.pid, 0)
    took = time.monotonic() - began
    if status != 0 or sum(len(node["pods"]) for node in json.loads(command.log())["nodes"]) != nodes * 30:
        raise RuntimeError(f"the plan is not whole: {command.log()[:2000]}")
    return took, usage.ru_maxrss / 1024


def pool(cluster: Cluster) -> Iterator[Figure]:
    nodes = add_nodes(cluster, 1000)
    for node in nodes[:500]:
        node.patch({"metadata": {"labels": {"pool": "old"}}})
    spaces = [Namespace(cluster.api) for _ in range(10)]
    with ThreadPoolExecutor(8) as workers:
        list(workers.map(lambda index: _add_workload(cluster, spaces[index % 10], nodes, index, True), range(10_000)))
    for selector, count in (("pool=old", 500), ("kubernetes.io/hostname", 1000)):
        times, peaks = zip(*(_plan_pool(cluster, selector, count) for _ in range(3)), strict=True)
        yield Figure(f"plan: a pool of {count} of 1000 nodes, with 30000 pods", times, "s", at_most=10)
        yield Figure("  its peak resident memory", peaks, "MiB", at_most=200)
