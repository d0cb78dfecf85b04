"""What the eviction guard costs: the time that it adds to an eviction, and its memory."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from bench.controller import leading
from bench.figures import Figure, memory_mib
from bench.pools import Pool
from lab.api import Json
from lab.cluster import Cluster
from lab.drainers import evict
from lab.guard import Guard, review_of
from lab.kubelet import pod_path
from lab.objects import Node


def _milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def _percentile(samples: Sequence[float], which: int) -> float:
    return statistics.quantiles(samples, n=100)[which - 1]


def _drained_in_turn(nodes: Sequence[Node]) -> Iterator[Json]:
    """Their pods. As kubectl does, it cordons each node and then lists them."""
    for node in nodes:
        node.patch({"spec": {"unschedulable": True}})
        yield from node.pods()


def _added_to_evictions(cluster: Cluster, nodes: Sequence[Node]) -> Iterator[Figure]:
    """Every other eviction is marked as Lifeboat's own, for which the API server does not call the webhook."""
    reviewed: list[float] = []
    bare: list[float] = []
    for index, pod in enumerate(_drained_in_turn(nodes)):
        if index % 2 == 0:
            reviewed.append(_milliseconds(partial(evict, cluster.api, pod)))
        else:
            metadata = {"name": pod["metadata"]["name"], "annotations": {"lifeboat.sh/own-eviction": "true"}}
            bare.append(_milliseconds(partial(cluster.api.create, f"{pod_path(pod)}/eviction", {"metadata": metadata})))
    for which in (50, 99):
        without = _percentile(bare, which)
        yield Figure(f"An eviction without the guard: percentile {which}", [without], "ms")
        yield Figure("  what the guard adds to that", [_percentile(reviewed, which) - without], "ms", at_most=2)


def _own_time(guard: Guard, port: int, nodes: Sequence[Node]) -> Iterator[Figure]:
    """The reviews alone, on one connection. The last third of the nodes hold each workload's last Ready replica."""
    path, times = guard.client_config()["service"]["path"], []
    with closing(guard.connect(port)) as connection:

        def ask(body: bytes) -> None:
            connection.request("POST", path, body)
            connection.getresponse().read()

        for pod in _drained_in_turn(nodes):
            times.append(_milliseconds(partial(ask, review_of(pod).encode())))
    for which in (50, 99):
        yield Figure(f"A review, sent to it directly: percentile {which}", [_percentile(times, which)], "ms", at_most=2)


def cost(pool: Pool) -> Iterator[Figure]:
    pool.rewind()
    cluster, nodes, pods = pool.cluster, pool.nodes, pool.pods
    with leading(cluster, "--leader-elect=false") as (controller, _):
        without = memory_mib(controller.pid, "VmHWM")
    with Guard(cluster) as guard, guard.lone_replica("--leader-elect=false") as (controller, port):
        more = memory_mib(controller.pid, "VmHWM") - without
        yield Figure(f"{len(pods)} pods: the guard's peak resident memory", [more], "MiB", at_most=32)
        yield from _added_to_evictions(cluster, nodes[:600:6])
        yield from _own_time(
            guard, port, [nodes[third * 1000 // 3 + each] for third in range(3) for each in range(290, 323)]
        )
        yield Figure("  its peak after those 200 drains", [memory_mib(controller.pid, "VmHWM") - without], "MiB")
