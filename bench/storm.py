"""The controller's figures: a hundred nodes are reclaimed at once, or a thousand."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import floor
from bench.controller import await_history, leading, notice_all
from bench.figures import Figure, SideBySide, cpu_milliseconds, memory_mib, side_by_side
from bench.pools import Pool
from bench.real_sizes import add_node
from bench.workload import Shape, add_nodes, clear, cordons, fill, last_eviction
from lab import aws_events, moto
from lab.cluster import User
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


def _sizes(pool: Pool) -> Iterator[Figure]:
    for what, path in (("pod", pod_path(pool.pods[0])), ("Node", pool.nodes[0].path)):
        text = json.dumps(pool.cluster.api.get(path), separators=(",", ":"))
        yield Figure(f"The size of a {what}", [len(text) / 1000], "kB")


def _outcome(pool: Pool, controller: Lifeboat, user: User, noticed: float) -> _Storm:
    evicted = last_eviction(user, len(pool.pods))
    cordoned = sorted(each.answered for each in cordons(user))[len(pool.nodes) - 1]
    first = min(each.received for each in user.requests.evictions())
    before = sum(noticed <= each.received < first for each in user.requests.all())
    used = memory_mib(controller.pid, "VmHWM"), cpu_milliseconds(controller.pid) / 1000
    return _Storm(cordoned - noticed, first - noticed, before, evicted - noticed, *used)


def with_floor(pool: Pool, marks_nodes: bool) -> float:
    pool.rewind()
    user = pool.cluster.add_user("lifeboat-agent")
    started = floor.evict_all(pool.cluster, user, pool.pods, pool.nodes if marks_nodes else ())
    return last_eviction(user, len(pool.pods)) - started


def through_nodes(pool: Pool, binary: Path, seconds: float = 120, flags: Sequence[str] = ()) -> _Storm:
    pool.rewind()
    # Without an election, since the controller is frozen for longer than a Lease lasts.
    with leading(pool.cluster, "--leader-elect=false", *flags, binary=binary) as (controller, user):
        return _outcome(pool, controller, user, notice_all(controller, pool.nodes, seconds))


def with_guard(pool: Pool) -> _Storm:
    pool.rewind()
    with Guard(pool.cluster) as guard, guard.lone_replica("--leader-elect=false") as (controller, _):
        return _outcome(pool, controller, guard.user, notice_all(controller, pool.nodes))


def _through_queue(pool: Pool, aws: moto.Moto, binary: Path) -> _Storm:
    pool.rewind()
    queue = moto.Queue(aws.url)
    flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}"]
    with leading(pool.cluster, *flags, aws_endpoint=aws.url, binary=binary) as (controller, user):
        # moto loads each part of itself on first use.
        queue.send(aws_events.rebalance(pool.nodes[0].instance_id))
        queue.await_empty()
        messages = [aws_events.spot(node.instance_id) for node in pool.nodes]
        noticed = time.time()
        queue.send(*messages)
        return _outcome(pool, controller, user, noticed)


def _requests_a_node(pool: Pool) -> float:
    """Beyond one a pod, up to the last Event and the history. Once all are evicted the pods go, node by node."""
    pool.rewind()
    count = len(pool.nodes)
    flags = ["--leader-elect=false", "--pod-termination-grace-period=400", "--replace-first=false"]
    with leading(pool.cluster, *flags) as (controller, user):
        noticed = notice_all(controller, pool.nodes, 600)
        last_eviction(user, len(pool.pods))
        clear(pool.cluster, [], [pod for first in range(count) for pod in pool.pods[first::count]])
        await_history(user, count)
        counts = [0]

        # The queue of Events is bounded, so there is no telling how many will come.
        def has_posted_all() -> bool:
            counts.append(len(user.requests.of("create", "events")))
            return counts[-1] == counts[-2]

        wait_for("the last Event", has_posted_all, timeout=600, interval=2)
        made = sum(each.received >= noticed for each in user.requests.all())
    return (made - len(pool.pods)) / count


def _floors(pool: Pool, rounds: Sequence[tuple[float, float]]) -> tuple[Figure, Figure]:
    bare, marking = zip(*rounds, strict=True)
    return Figure(f"{pool.label}: the floor", bare, "s"), Figure("  if it also marks each node", marking, "s")


@dataclass(frozen=True)
class _Targets:
    over_floor: float
    peak_mib: float
    cordoned: float | None = None
    cpu_seconds: float | None = None


def _figures(storms: SideBySide[_Storm], floors: tuple[Figure, Figure], targets: _Targets) -> Iterator[Figure]:
    yield storms.figure("  all cordoned", "s", lambda each: each.cordoned, targets.cordoned)
    yield storms.figure("  all evictions accepted", "s", lambda each: each.evicted)
    yield storms.figure("  over the floor", "times", lambda each: each.evicted / floors[0].value, targets.over_floor)
    yield storms.figure("  over the floor that marks", "times", lambda each: each.evicted / floors[1].value, 1.1)
    yield storms.figure("  peak resident memory", "MiB", lambda each: each.peak_mib, targets.peak_mib)
    yield storms.figure("  Lifeboat's own CPU time", "s", lambda each: each.cpu_seconds, targets.cpu_seconds)


def storm(plane: ControlPlane) -> Iterator[Figure]:
    cluster, rounds = plane.cluster, []
    annotated: SideBySide[_Storm] = SideBySide()
    queued: SideBySide[_Storm] = SideBySide()
    with moto.Moto() as aws:
        nodes = [add_node(cluster.api, instance_id=each) for each in moto.run_instances(aws.url, 100)]
        pool = Pool(plane, nodes, fill(cluster, nodes, 10, Shape(spare=Node(cluster.api))))
        yield from _sizes(pool)
        for _ in range(ROUNDS):
            rounds.append((with_floor(pool, False), with_floor(pool, True)))
            annotated.add_round(partial(through_nodes, pool))
            queued.add_round(partial(_through_queue, pool, aws))
    yield from (floors := _floors(pool, rounds))
    for way, storms in {"on the Nodes": annotated, "through the queue": queued}.items():
        yield storms.figure(f"Noticed {way}: the first eviction", "s", lambda each: each.first_evicted)
        yield from _figures(storms, floors, _Targets(over_floor=1.2, peak_mib=32, cordoned=4))


def thousand(pool: Pool) -> Iterator[Figure]:
    """Every Deployment would have no Ready pod left, so each pod calls for all the optional work there is."""
    rounds, guarded, plain = [], [], []
    storms: SideBySide[_Storm] = SideBySide()
    for _ in range(ROUNDS):
        rounds.append((with_floor(pool, False), with_floor(pool, True)))
        storms.add_round(partial(through_nodes, pool))
        plain.append(through_nodes(pool, STATIC_BINARY, flags=["--replace-first=false"]).evicted)
        guarded.append(with_guard(pool))
    yield from (floors := _floors(pool, rounds))
    yield storms.figure("  the first eviction", "s", lambda each: each.first_evicted, at_most=1)
    yield storms.figure("  requests before it", "", lambda each: each.requests_before, at_most=300)
    yield from _figures(storms, floors, _Targets(over_floor=1.15, peak_mib=96, cpu_seconds=4))
    without = statistics.median(plain)
    yield Figure("  over --replace-first=false", [each.evicted / without for each in storms.ours], "times", at_most=1)
    yield Figure("  requests a node, beyond one a pod", [_requests_a_node(pool)], "", at_most=7)
    optional = through_nodes(pool, STATIC_BINARY, flags=["--replace-first", "--make-room"])
    for name, runs in {"With --replace-first --make-room": [optional], "With the guard": guarded}.items():
        # With 30 s of grace and a notice of two minutes, that is the pods' last safe moment.
        yield Figure(f"{name}: all evictions accepted", [each.evicted for each in runs], "s", at_most=85)
        yield Figure("  peak resident memory", [each.peak_mib for each in runs], "MiB", at_most=96)


def crowded(pool: Pool) -> Iterator[Figure]:
    # The server needs more than a spot notice's two minutes for so many.
    storm = through_nodes(pool, STATIC_BINARY, 590)
    yield Figure(f"{pool.label}: peak resident memory", [storm.peak_mib], "MiB", at_most=96)
    yield Figure("  all evictions accepted", [storm.evicted], "s")
    yield Figure("  Lifeboat's own CPU time", [storm.cpu_seconds], "s")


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
    [pod, *_] = fill(plane.cluster, nodes, 1, Shape(len(nodes), has_budgets=False, spare=Node(api)))
    budgets = f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets"
    api.create(budgets, {"metadata": {"name": "all"}, "spec": {"selector": {}, "minAvailable": len(nodes)}})
    counts = dict.fromkeys(("currentHealthy", "desiredHealthy", "expectedPods"), len(nodes))
    api.patch(f"{budgets}/all/status", {"status": {"observedGeneration": 1, "disruptionsAllowed": 0, **counts}})
    plane.save()
    costs = side_by_side([partial(_cost_of_budget_change, plane, nodes, f"{budgets}/all")])
    yield costs.figure(f"A budget changes while {len(nodes)} nodes wait on it: CPU", "ms", float, at_most=10)
