"""The controller's figures: a hundred nodes are reclaimed at once, or a thousand."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench import floor
from bench.controller import leading, notice_all
from bench.figures import Figure, cpu_milliseconds, memory_mib
from bench.workload import clear, cordons, fill, last_eviction
from lab import aws_events, moto
from lab.cluster import Cluster, User
from lab.lifeboat import Lifeboat
from lab.objects import Node

NODES = 100
PODS_EACH = 10
ROUNDS = 7
LARGE_ROUNDS = 3


@dataclass(frozen=True)
class _Storm:
    cordoned: float
    evicted: float
    peak_mib: float
    cpu_seconds: float


def _outcome(controller: Lifeboat, user: User, noticed: float, count: int) -> _Storm:
    evicted = last_eviction(user, count * PODS_EACH)
    cordoned = sorted(each.answered for each in cordons(user))[count - 1]
    used = memory_mib(controller.pid, "VmHWM"), cpu_milliseconds(controller.pid) / 1000
    return _Storm(cordoned - noticed, evicted - noticed, *used)


def _through_nodes(cluster: Cluster, count: int = NODES) -> _Storm:
    nodes = [Node(cluster.api) for _ in range(count)]
    pods = fill(cluster, nodes, PODS_EACH)
    with leading(cluster) as (controller, user):
        outcome = _outcome(controller, user, notice_all(controller, nodes), count)
    clear(cluster, nodes, pods)
    return outcome


def _through_queue(cluster: Cluster) -> _Storm:
    with moto.Moto() as aws:
        nodes = [Node(cluster.api, instance_id=each) for each in moto.run_instances(aws.url, NODES)]
        pods = fill(cluster, nodes, PODS_EACH)
        queue = moto.Queue(aws.url)
        flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}"]
        with leading(cluster, *flags, aws_endpoint=aws.url) as (controller, user):
            # moto loads each part of itself on first use.
            queue.send(aws_events.rebalance(nodes[0].instance_id))
            queue.await_empty()
            messages = [aws_events.spot(node.instance_id) for node in nodes]
            noticed = time.time()
            queue.send(*messages)
            outcome = _outcome(controller, user, noticed, NODES)
    clear(cluster, nodes, pods)
    return outcome


def _with_floor(cluster: Cluster, count: int = NODES) -> float:
    nodes = [Node(cluster.api) for _ in range(count)]
    pods = fill(cluster, nodes, PODS_EACH)
    user = cluster.add_user("lifeboat-agent")
    started = floor.evict_all(cluster, user, pods)
    took = last_eviction(user, len(pods)) - started
    clear(cluster, nodes, pods)
    return took


def storm(cluster: Cluster) -> Iterator[Figure]:
    rounds = [(_with_floor(cluster), _through_nodes(cluster), _through_queue(cluster)) for _ in range(ROUNDS)]
    floors, annotated, queued = zip(*rounds, strict=True)
    bare = Figure(f"{NODES} nodes of {PODS_EACH} pods: the floor", floors, "s")
    yield bare
    for way, storms in {"on the Nodes": annotated, "through the queue": queued}.items():
        yield Figure(f"Noticed {way}: all cordoned", [each.cordoned for each in storms], "s", at_most=4)
        ours = Figure("  all evictions accepted", [each.evicted for each in storms], "s")
        yield ours
        yield Figure("  Lifeboat over the floor", [ours.value / bare.value], "times", at_most=1.2)
        yield Figure("  peak resident memory", [max(each.peak_mib for each in storms)], "MiB", at_most=32)
        yield Figure("  Lifeboat's own CPU time", [each.cpu_seconds for each in storms], "s")


def thousand(cluster: Cluster) -> Iterator[Figure]:
    count = 10 * NODES
    rounds = [
        (_through_nodes(cluster), _with_floor(cluster, count), _through_nodes(cluster, count))
        for _ in range(LARGE_ROUNDS)
    ]
    small, floors, large = zip(*rounds, strict=True)
    yield Figure(f"{count} nodes of {PODS_EACH} pods: the floor", floors, "s")
    yield Figure("  all cordoned", [each.cordoned for each in large], "s")
    yield Figure("  Lifeboat's own CPU time", [each.cpu_seconds for each in large], "s")
    for what, field, unit in (("all evictions accepted", "evicted", "s"), ("peak resident memory", "peak_mib", "MiB")):
        ours = Figure(f"  {what}", [getattr(each, field) for each in large], unit, at_most=120 if unit == "s" else None)
        base = Figure(f"    with {NODES} nodes", [getattr(each, field) for each in small], unit)
        yield from (ours, base, Figure("    the one over the other", [ours.value / base.value], "times", at_most=12))
