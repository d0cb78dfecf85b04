"""The controller's figures: a hundred nodes are reclaimed at once, or a thousand."""

import json
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import floor
from bench.controller import await_history, leading, notice_all
from bench.figures import Figure, SideBySide, cpu_milliseconds, memory_mib, side_by_side
from bench.real_sizes import add_node
from bench.workload import add_nodes, clear, cordons, fill, fill_with_deployments, last_eviction
from lab import aws_events, moto
from lab.api import ApiError, Json
from lab.cluster import Cluster, User
from lab.control_plane import ControlPlane
from lab.guard import Guard
from lab.kubelet import pod_path
from lab.lifeboat import STATIC_BINARY, Lifeboat
from lab.objects import Node
from lab.waiting import wait_for

ROUNDS = 3


@dataclass(frozen=True)
class _Storm:
    cordoned: float
    first_evicted: float
    requests_before: int  # The first eviction.
    evicted: float
    peak_mib: float
    cpu_seconds: float


class _Pool:
    """Nodes and their pods, which are as they were at first for each run."""

    def __init__(
        self,
        plane: ControlPlane,
        nodes: Sequence[Node],
        pods_each: int,
        fill_up: Callable[[Cluster, Sequence[Node], int], list[Json]] = fill,
    ) -> None:
        self._plane = plane
        self._cluster = plane.cluster
        self.nodes = nodes
        self.pods = fill_up(plane.cluster, nodes, pods_each)
        self.label = f"{len(nodes)} nodes of {pods_each} pods"
        plane.save()

    def sizes(self) -> Iterator[Figure]:
        for what, path in (("pod", pod_path(self.pods[0])), ("Node", self.nodes[0].path)):
            text = json.dumps(self._cluster.api.get(path), separators=(",", ":"))
            yield Figure(f"The size of a {what}", [len(text) / 1000], "kB")

    def _rewind(self) -> None:
        self._plane.rewind()
        wait_for("the server's cache", self._has_cache, timeout=300, interval=0.2)

    def _has_cache(self) -> list[Json]:
        try:
            return self.nodes[0].pods()
        except ApiError:
            return []

    def _outcome(self, controller: Lifeboat, user: User, noticed: float) -> _Storm:
        evicted = last_eviction(user, len(self.pods))
        cordoned = sorted(each.answered for each in cordons(user))[len(self.nodes) - 1]
        first = min(each.received for each in user.requests.evictions())
        before = sum(noticed <= each.received < first for each in user.requests.all())
        used = memory_mib(controller.pid, "VmHWM"), cpu_milliseconds(controller.pid) / 1000
        return _Storm(cordoned - noticed, first - noticed, before, evicted - noticed, *used)

    def with_floor(self) -> float:
        self._rewind()
        user = self._cluster.add_user("lifeboat-agent")
        started = floor.evict_all(self._cluster, user, self.pods)
        return last_eviction(user, len(self.pods)) - started

    def through_nodes(self, binary: Path, seconds: float = 120, flags: Sequence[str] = ()) -> _Storm:
        self._rewind()
        # Without an election, since the controller is frozen for longer than a Lease lasts.
        with leading(self._cluster, "--leader-elect=false", *flags, binary=binary) as (controller, user):
            return self._outcome(controller, user, notice_all(controller, self.nodes, seconds))

    def with_guard(self) -> _Storm:
        self._rewind()
        with Guard(self._cluster) as guard, guard.lone_replica("--leader-elect=false") as (controller, _):
            return self._outcome(controller, guard.user, notice_all(controller, self.nodes))

    def through_queue(self, aws: moto.Moto, binary: Path) -> _Storm:
        self._rewind()
        queue = moto.Queue(aws.url)
        flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}"]
        with leading(self._cluster, *flags, aws_endpoint=aws.url, binary=binary) as (controller, user):
            # moto loads each part of itself on first use.
            queue.send(aws_events.rebalance(self.nodes[0].instance_id))
            queue.await_empty()
            messages = [aws_events.spot(node.instance_id) for node in self.nodes]
            noticed = time.time()
            queue.send(*messages)
            return self._outcome(controller, user, noticed)

    def requests_a_node(self, binary: Path) -> float:
        """Beyond one a pod, up to the last Event and the history. Once all are evicted the pods go, node by node."""
        self._rewind()
        flags = ["--leader-elect=false", "--pod-termination-grace-period=400"]
        with leading(self._cluster, *flags, binary=binary) as (controller, user):
            noticed = notice_all(controller, self.nodes, 600)
            last_eviction(user, len(self.pods))
            count = len(self.nodes)
            clear(self._cluster, [], [pod for first in range(count) for pod in self.pods[first::count]])

            def is_over() -> bool:
                events = user.requests.of("create", "events")
                return [each.body["reason"] for each in events].count("CordonAndDrain") >= len(self.nodes)

            wait_for("the last Event", is_over, timeout=600, interval=2)
            await_history(user, count)
            made = sum(each.received >= noticed for each in user.requests.all())
        return (made - len(self.pods)) / len(self.nodes)


def _figures(
    storms: SideBySide[_Storm], bare: Figure, over_floor: float, peak: float | None = None
) -> Iterator[Figure]:
    yield storms.figure("  all evictions accepted", "s", lambda each: each.evicted)
    yield storms.figure("  Lifeboat over the floor", "times", lambda each: each.evicted / bare.value, over_floor)
    yield storms.figure("  peak resident memory", "MiB", lambda each: each.peak_mib, peak)
    yield storms.figure("  Lifeboat's own CPU time", "s", lambda each: each.cpu_seconds)


def storm(plane: ControlPlane) -> Iterator[Figure]:
    floors = []
    annotated: SideBySide[_Storm] = SideBySide()
    queued: SideBySide[_Storm] = SideBySide()
    with moto.Moto() as aws:
        nodes = [add_node(plane.cluster.api, instance_id=each) for each in moto.run_instances(aws.url, 100)]
        pool = _Pool(plane, nodes, 10)
        yield from pool.sizes()
        for _ in range(ROUNDS):
            floors.append(pool.with_floor())
            annotated.add_round(pool.through_nodes)
            queued.add_round(partial(pool.through_queue, aws))
    bare = Figure(f"{pool.label}: the floor", floors, "s")
    yield bare
    for way, storms in {"on the Nodes": annotated, "through the queue": queued}.items():
        yield storms.figure(f"Noticed {way}: all cordoned", "s", lambda each: each.cordoned, at_most=4)
        yield from _figures(storms, bare, over_floor=1.2, peak=32)


def thousand(plane: ControlPlane) -> Iterator[Figure]:
    pool = _Pool(plane, add_nodes(plane.cluster, 1000), 10)
    floors = []
    storms: SideBySide[_Storm] = SideBySide()
    for _ in range(ROUNDS):
        floors.append(pool.with_floor())
        storms.add_round(pool.through_nodes)
    bare = Figure(f"{pool.label}: the floor", floors, "s")
    yield bare
    yield storms.figure("  the first eviction", "s", lambda each: each.first_evicted, at_most=1)
    yield storms.figure("  requests before it", "", lambda each: each.requests_before, at_most=300)
    yield storms.figure("  all cordoned", "s", lambda each: each.cordoned)
    yield from _figures(storms, bare, over_floor=1.15)
    yield Figure("  requests a node, beyond one a pod", [pool.requests_a_node(STATIC_BINARY)], "", at_most=7)


def crowded(plane: ControlPlane) -> Iterator[Figure]:
    pool = _Pool(plane, add_nodes(plane.cluster, 1000), 30)
    # The server needs more than a spot notice's two minutes for so many.
    storm = pool.through_nodes(STATIC_BINARY, 600)
    yield Figure(f"{pool.label}: peak resident memory", [storm.peak_mib], "MiB", at_most=96)
    yield Figure("  all evictions accepted", [storm.evicted], "s")


def owned(plane: ControlPlane) -> Iterator[Figure]:
    """Every Deployment would have no Ready pod left, so each pod calls for all the optional work there is."""
    pool = _Pool(plane, add_nodes(plane.cluster, 1000), 10, fill_with_deployments)
    settings = {"--replace-first=false": ["--replace-first=false"], "default flags": [], "--make-room": ["--make-room"]}
    storms: dict[str, list[_Storm]] = {name: [] for name in settings}
    for name, flags in [*settings.items()] * ROUNDS:
        storms[name].append(pool.through_nodes(STATIC_BINARY, flags=flags))
    for name, runs in storms.items():
        # With 30 s of grace and a notice of two minutes, that is the pods' last safe moment.
        yield Figure(f"{pool.label} of Deployments, {name}", [each.evicted for each in runs], "s", at_most=85)
        yield Figure("  peak resident memory", [each.peak_mib for each in runs], "MiB", at_most=96)
        yield Figure("  Lifeboat's own CPU time", [each.cpu_seconds for each in runs], "s")


def guarded(plane: ControlPlane) -> Iterator[Figure]:
    pool = _Pool(plane, add_nodes(plane.cluster, 1000), 10, fill_with_deployments)
    rounds = [(pool.through_nodes(STATIC_BINARY), pool.with_guard()) for _ in range(ROUNDS)]
    for name, runs in zip(("off", "on"), zip(*rounds, strict=True), strict=True):
        yield Figure(f"{pool.label} of Deployments, the guard {name}", [each.evicted for each in runs], "s")
        yield Figure("  peak resident memory", [each.peak_mib for each in runs], "MiB")
        yield Figure("  Lifeboat's own CPU time, with its start", [each.cpu_seconds for each in runs], "s")


def _cost_of_budget_change(plane: ControlPlane, nodes: Sequence[Node], budget: str, binary: Path) -> float:
    """The median of the controller's CPU time, from rest, through a change that frees one pod, to rest."""
    plane.rewind()
    cluster = plane.cluster
    with leading(cluster, "--leader-elect=false", binary=binary) as (controller, user):
        notice_all(controller, nodes, 600)

        def is_all_stored() -> bool:
            patches = user.requests.of("patch", "nodes/status")
            return len({each.name for each in patches if "allows no disruption" in str(each.body)}) == len(nodes)

        wait_for("every drain to be blocked", is_all_stored, timeout=300, interval=2)
        samples = []
        for freed in range(1, 16):
            before = _cpu_at_rest(controller)
            cluster.api.patch(f"{budget}/status", {"status": {"disruptionsAllowed": 1}})
            wait_for("an eviction", partial(_has_evicted, user, freed), interval=0.02)
            samples.append(_cpu_at_rest(controller) - before)
    return statistics.median(samples)


def _cpu_at_rest(controller: Lifeboat) -> float:
    """Once its Events and the retries on its timers are through."""
    readings = [0.0]

    def is_at_rest() -> bool:
        readings.append(cpu_milliseconds(controller.pid))
        return readings[-1] - readings[-2] < 0.2

    wait_for("the controller to rest", is_at_rest, timeout=300, interval=0.1)
    return readings[-1]


def _has_evicted(user: User, count: int) -> bool:
    return sum(each.accepted for each in user.requests.evictions()) >= count


def waiting(plane: ControlPlane) -> Iterator[Figure]:
    api = plane.cluster.api
    nodes = add_nodes(plane.cluster, 1000)
    [pod, *_] = fill(plane.cluster, nodes, 1)
    budgets = f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets"
    api.create(budgets, {"metadata": {"name": "all"}, "spec": {"selector": {}, "minAvailable": len(nodes)}})
    counts = dict.fromkeys(("currentHealthy", "desiredHealthy", "expectedPods"), len(nodes))
    api.patch(f"{budgets}/all/status", {"status": {"observedGeneration": 1, "disruptionsAllowed": 0, **counts}})
    plane.save()
    costs = side_by_side([partial(_cost_of_budget_change, plane, nodes, f"{budgets}/all")])
    yield costs.figure(f"A budget changes while {len(nodes)} nodes wait on it: CPU", "ms", float, at_most=10)
