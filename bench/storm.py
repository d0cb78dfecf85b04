"""The controller's figures: a hundred nodes are reclaimed at once, or a thousand."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import floor
from bench.controller import leading, notice_all
from bench.figures import Figure, SideBySide, cpu_milliseconds, memory_mib
from bench.workload import clear, cordons, fill, last_eviction
from lab import aws_events, moto
from lab.cluster import Cluster, User
from lab.lifeboat import STATIC_BINARY, Lifeboat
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


def _through_nodes(cluster: Cluster, count: int, binary: Path) -> _Storm:
    nodes = [Node(cluster.api) for _ in range(count)]
    pods = fill(cluster, nodes, PODS_EACH)
    with leading(cluster, binary=binary) as (controller, user):
        outcome = _outcome(controller, user, notice_all(controller, nodes), count)
    clear(cluster, nodes, pods)
    return outcome


def _through_queue(cluster: Cluster, binary: Path) -> _Storm:
    with moto.Moto() as aws:
        nodes = [Node(cluster.api, instance_id=each) for each in moto.run_instances(aws.url, NODES)]
        pods = fill(cluster, nodes, PODS_EACH)
        queue = moto.Queue(aws.url)
        flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}"]
        with leading(cluster, *flags, aws_endpoint=aws.url, binary=binary) as (controller, user):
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


def _figures(
    storms: SideBySide[_Storm], bare: Figure, *, time_allowed: float | None = None, over_floor: float | None = None
) -> Iterator[Figure]:
    yield storms.figure("  all evictions accepted", "s", lambda each: each.evicted, time_allowed)
    yield storms.figure("  Lifeboat over the floor", "times", lambda each: each.evicted / bare.value, over_floor)
    yield storms.figure("  peak resident memory", "MiB", lambda each: each.peak_mib)
    yield storms.figure("  Lifeboat's own CPU time", "s", lambda each: each.cpu_seconds)


def storm(cluster: Cluster) -> Iterator[Figure]:
    floors = []
    annotated: SideBySide[_Storm] = SideBySide()
    queued: SideBySide[_Storm] = SideBySide()
    for _ in range(ROUNDS):
        floors.append(_with_floor(cluster))
        annotated.add_round(partial(_through_nodes, cluster, NODES))
        queued.add_round(partial(_through_queue, cluster))
    bare = Figure(f"{NODES} nodes of {PODS_EACH} pods: the floor", floors, "s")
    yield bare
    for way, storms in {"on the Nodes": annotated, "through the queue": queued}.items():
        yield storms.figure(f"Noticed {way}: all cordoned", "s", lambda each: each.cordoned, at_most=4)
        yield from _figures(storms, bare, over_floor=1.2)
        yield Figure("  the highest peak of memory", [max(each.peak_mib for each in storms.ours)], "MiB", at_most=32)


def thousand(cluster: Cluster) -> Iterator[Figure]:
    count = 10 * NODES
    small, floors = [], []
    large: SideBySide[_Storm] = SideBySide()
    for _ in range(LARGE_ROUNDS):
        small.append(_through_nodes(cluster, NODES, STATIC_BINARY))
        floors.append(_with_floor(cluster, count))
        large.add_round(partial(_through_nodes, cluster, count))
    bare = Figure(f"{count} nodes of {PODS_EACH} pods: the floor", floors, "s")
    yield bare
    yield large.figure("  all cordoned", "s", lambda each: each.cordoned)
    yield from _figures(large, bare, time_allowed=120)
    for what, field in (("time", "evicted"), ("peak resident memory", "peak_mib")):
        ours, base = (statistics.median(getattr(each, field) for each in runs) for runs in (large.ours, small))
        yield Figure(f"  {what}, over that of {NODES} nodes", [ours / base], "times", at_most=12)
