"""`lifeboat plan`: an audit of a hundred spot nodes, and a pool of a thousand."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.features import run_command
from bench.figures import Cost, Figure, side_by_side
from bench.pools import SELECTOR, Pool
from bench.workload import Shape, add_budget, add_owners
from lab.api import Json
from lab.cluster import Cluster
from lab.kubelet import pod_path, running_status
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node

NODES = 100
PODS = 3000
REPLICAS = 3
ROUNDS = 7


def _add_small_pod(cluster: Cluster, space: Namespace, name: str, node: Node, metadata: Json) -> None:
    env = [{"name": f"SETTING_{each}", "value": "of a usual length for a setting"} for each in range(20)]
    pod = space.add_pod(name, node, metadata, containers=[{"name": "app", "image": "app.invalid/app:1", "env": env}])
    cluster.api.patch(pod_path(pod) + "/status", running_status())


def _add_workload(cluster: Cluster, space: Namespace, nodes: list[Node], index: int) -> None:
    """A Deployment, its pods and its budget, of which every tenth allows nothing."""
    name = f"app-{index}"
    metadata = add_owners(cluster.api, space, name, REPLICAS, Shape())
    for replica in range(REPLICAS):
        node = nodes[(index * REPLICAS + replica) % len(nodes)]
        _add_small_pod(cluster, space, f"{name}-1-{replica}", node, metadata)
    add_budget(cluster.api, space.name, name, REPLICAS, 1 if index % 10 else 0)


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


def _plan_pool(cluster: Cluster, selector: str, nodes: int, binary: Path) -> Cost:
    cost, output = run_command(cluster, ["plan", "-l", selector, "-o", "json"], binary)
    if sum(len(node["pods"]) for node in json.loads(output)["nodes"]) != nodes * 30:
        raise RuntimeError(f"the plan is not whole: {output[:2000]}")
    return cost


def add_budgets(crowded: Pool) -> None:
    """As in the audit. The first pods are one of each workload."""
    api = crowded.cluster.api

    def add(index: int) -> None:
        space = crowded.pods[index]["metadata"]["namespace"]
        add_budget(api, space, f"app-{index}", REPLICAS, 1 if index % 10 else 0)

    with ThreadPoolExecutor(8) as workers:
        list(workers.map(add, range(len(crowded.pods) // REPLICAS)))
    for node in crowded.nodes[::2]:
        node.patch({"metadata": {"labels": {"half": "yes"}}})


def pool(crowded: Pool) -> Iterator[Figure]:
    crowded.rewind()
    add_budgets(crowded)
    for selector, count in (("half", 500), (SELECTOR, 1000)):
        runs = side_by_side([partial(_plan_pool, crowded.cluster, selector, count)] * 3)
        yield runs.figure(f"plan: a pool of {count} of {crowded.label}", "s", lambda each: each.seconds, at_most=8)
        yield runs.figure("  its CPU time", "s", lambda each: each.cpu_seconds)
        yield runs.figure("  its peak resident memory", "MiB", lambda each: each.peak_mib, at_most=200)
