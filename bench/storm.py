"""The controller's figures: a hundred nodes are reclaimed at once."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench import floor
from bench.figures import Figure, memory_mib
from bench.workload import clear, cordons, fill, last_eviction
from lab import aws_events, moto
from lab.cluster import Cluster, User
from lab.lifeboat import NOWHERE, Lifeboat
from lab.objects import Node
from lab.waiting import rfc3339

NODES = 100
PODS_EACH = 10
ROUNDS = 7


@dataclass(frozen=True)
class _Storm:
    cordoned: float
    evicted: float
    peak_mib: float


@contextmanager
def _controller(cluster: Cluster, *flags: str, aws_endpoint: str = NOWHERE) -> Iterator[tuple[Lifeboat, User]]:
    user = cluster.add_controller_user()
    arguments = ["controller", f"--kubeconfig={cluster.kubeconfig(user.identity)}", *flags]
    controller = Lifeboat(arguments, cluster.folder, aws_endpoint=aws_endpoint)
    try:
        controller.await_log("Leading")
        yield controller, user
    finally:
        controller.terminate()


def _outcome(controller: Lifeboat, user: User, noticed: float) -> _Storm:
    evicted = last_eviction(user, NODES * PODS_EACH)
    cordoned = sorted(each.answered for each in cordons(user))[NODES - 1]
    return _Storm(cordoned - noticed, evicted - noticed, memory_mib(controller.pid, "VmHWM"))


def _through_nodes(cluster: Cluster) -> _Storm:
    nodes = [Node(cluster.api) for _ in range(NODES)]
    pods = fill(cluster, nodes, PODS_EACH)
    with _controller(cluster) as (controller, user):
        # Frozen meanwhile, so that it learns of all the notices at the same moment.
        controller.signal(signal.SIGSTOP)
        for node in nodes:
            node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
        noticed = time.time()
        controller.signal(signal.SIGCONT)
        outcome = _outcome(controller, user, noticed)
    clear(cluster, nodes, pods)
    return outcome


def _through_queue(cluster: Cluster) -> _Storm:
    with moto.Moto() as aws:
        nodes = [Node(cluster.api, instance_id=each) for each in moto.run_instances(aws.url, NODES)]
        pods = fill(cluster, nodes, PODS_EACH)
        queue = moto.Queue(aws.url)
        flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}"]
        with _controller(cluster, *flags, aws_endpoint=aws.url) as (controller, user):
            # moto loads each part of itself on first use.
            queue.send(aws_events.rebalance(nodes[0].instance_id))
            queue.await_empty()
            messages = [aws_events.spot(node.instance_id) for node in nodes]
            noticed = time.time()
            queue.send(*messages)
            outcome = _outcome(controller, user, noticed)
    clear(cluster, nodes, pods)
    return outcome


def _with_floor(cluster: Cluster) -> float:
    nodes = [Node(cluster.api) for _ in range(NODES)]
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
        yield Figure("  Lifeboat over the floor", [ours.value / bare.value], "times", at_most=1.5)
        yield Figure("  peak resident memory", [max(each.peak_mib for each in storms)], "MiB", at_most=32)
