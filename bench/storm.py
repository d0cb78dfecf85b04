"""The controller's figures: a hundred nodes are reclaimed at once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench import floor
from bench.figures import Figure, memory_mib
from bench.workload import clear, cordons, fill, last_eviction
from lab import aws_events, moto
from lab.cluster import Cluster
from lab.lifeboat import Lifeboat
from lab.objects import Node

NODES = 100
PODS_EACH = 10
ROUNDS = 5


@dataclass(frozen=True)
class _Storm:
    cordoned: float
    evicted: float
    peak_mib: float


def _with_lifeboat(cluster: Cluster) -> _Storm:
    with moto.Moto() as aws:
        nodes = [Node(cluster.api, instance_id=each) for each in moto.run_instances(aws.url, NODES)]
        pods = fill(cluster, nodes, PODS_EACH)
        queue = moto.Queue(aws.url)
        user = cluster.add_controller_user()
        flags = [f"--kubeconfig={cluster.kubeconfig(user.identity)}", f"--queue-url={queue.url}"]
        controller = Lifeboat(
            ["controller", *flags, f"--aws-region={moto.REGION}"], cluster.folder, aws_endpoint=aws.url
        )
        try:
            # moto loads each part of itself on first use.
            queue.send(aws_events.rebalance(nodes[0].instance_id))
            queue.await_empty()
            messages = [aws_events.spot(node.instance_id) for node in nodes]
            noticed = time.time()
            queue.send(*messages)
            evicted = last_eviction(user, len(pods))
            cordoned = sorted(each.answered for each in cordons(user))[NODES - 1]
            peak = memory_mib(controller.pid, "VmHWM")
        finally:
            controller.terminate()
    clear(cluster, nodes, pods)
    return _Storm(cordoned - noticed, evicted - noticed, peak)


def _with_floor(cluster: Cluster) -> float:
    nodes = [Node(cluster.api) for _ in range(NODES)]
    pods = fill(cluster, nodes, PODS_EACH)
    user = cluster.add_user("lifeboat-agent")
    started = floor.evict_all(cluster, user, pods)
    took = last_eviction(user, len(pods)) - started
    clear(cluster, nodes, pods)
    return took


def storm(cluster: Cluster) -> Iterator[Figure]:
    floors, storms = zip(*((_with_floor(cluster), _with_lifeboat(cluster)) for _ in range(ROUNDS)), strict=True)
    ours = Figure("  all evictions accepted", [each.evicted for each in storms], "s")
    bare = Figure("  the same for the floor", floors, "s")
    yield Figure(f"{NODES} nodes of {PODS_EACH} pods: all cordoned", [each.cordoned for each in storms], "s", at_most=4)
    yield from (ours, bare)
    yield Figure("  Lifeboat over the floor", [ours.value / bare.value], "times", at_most=1.5)
    yield Figure("  peak resident memory", [max(each.peak_mib for each in storms)], "MiB", at_most=32)
