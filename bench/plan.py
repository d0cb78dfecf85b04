"""`lifeboat plan`: an audit of a hundred spot nodes."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.figures import Figure, side_by_side
from lab.cluster import Cluster
from lab.kubelet import pod_path, running_status
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node, pod_spec

NODES = 100
PODS = 3000
REPLICAS = 3
ROUNDS = 7


def _add_workload(cluster: Cluster, space: Namespace, nodes: list[Node], index: int) -> None:
    """A Deployment, its pods and its budget, of which every tenth allows nothing."""
    name = f"app-{index}"
    space.add_workload("deployments", name, {"spec": pod_spec()}, replicas=REPLICAS)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-1", "uid": name, "controller": True}
    metadata = {"labels": {"app": name, "pod-template-hash": "1"}, "ownerReferences": [owner]}
    env = [{"name": f"SETTING_{each}", "value": "of a usual length for a setting"} for each in range(20)]
    containers = [{"name": "app", "image": "app.invalid/app:1", "env": env}]
    for replica in range(REPLICAS):
        node = nodes[(index * REPLICAS + replica) % NODES]
        pod = space.add_pod(f"{name}-1-{replica}", node, metadata, containers=containers)
        cluster.api.patch(pod_path(pod) + "/status", running_status())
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
