"""The agent's figures. Every end time is the API server's own, from its audit log."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bench import floor
from bench.figures import Figure, SideBySide, cpu_milliseconds, memory_mib, side_by_side
from bench.real_sizes import add_node
from bench.workload import Shape, clear, cordons, fill, last_eviction
from lab.api import Json
from lab.cluster import Cluster, User
from lab.lifeboat import Lifeboat
from lab.metadata import Metadata
from lab.objects import Node
from lab.process import Process
from lab.waiting import wait_for

FULL_NODE = 110


@contextmanager
def idle_agent(cluster: Cluster, node: Node, binary: Path) -> Iterator[tuple[Lifeboat, Metadata, User]]:
    user = cluster.add_user("lifeboat-agent")
    with Metadata() as metadata:
        arguments = ["agent", f"--node-name={node.name}", f"--kubeconfig={cluster.kubeconfig(user.identity)}"]
        agent = Lifeboat(arguments, cluster.folder, metadata_url=metadata.url, binary=binary)
        try:
            metadata.await_polls()
            yield agent, metadata, user
        finally:
            agent.kill()


def _time_one_cordon(cluster: Cluster, phase: float, binary: Path) -> float:
    with idle_agent(cluster, add_node(cluster.api), binary) as (_, metadata, user):
        time.sleep(phase)
        noticed = time.time()
        metadata.interrupt()
        return wait_for("the cordon", lambda: cordons(user))[0].answered - noticed


def notice_to_cordon(cluster: Cluster) -> Iterator[Figure]:
    # A notice can fall anywhere between two polls, so the ten are spread evenly over one interval.
    offset = random.random()
    runs = side_by_side(partial(_time_one_cordon, cluster, 0.25 * (index + offset) / 10) for index in range(10))
    yield runs.figure("Notice to cordon", "s", float, at_most=0.2)


def _with_lifeboat(binary: Path, cluster: Cluster, node: Node, pods: list[Json]) -> float:
    with idle_agent(cluster, node, binary) as (_, metadata, user):
        metadata.interrupt()
        return last_eviction(user, len(pods)) - cordons(user)[0].answered


def _with_floor(cluster: Cluster, _: Node, pods: list[Json]) -> float:
    user = cluster.add_user("lifeboat-agent")
    started = floor.evict_all(cluster, user, pods)
    return last_eviction(user, len(pods)) - started


def _with_kubectl(cluster: Cluster, node: Node, pods: list[Json]) -> float:
    user = cluster.add_user([{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["*"]}])
    connection = [f"--kubeconfig={cluster.kubeconfig(user.identity)}", f"--cache-dir={cluster.folder}/cache"]
    flags = ["--force", "--ignore-daemonsets", "--delete-emptydir-data"]
    kubectl = Process(["kubectl", *connection, "drain", node.name, *flags], cluster.folder / "kubectl.log")
    try:
        return last_eviction(user, len(pods)) - cordons(user)[0].answered
    finally:
        kubectl.kill()


def _on_full_node(cluster: Cluster, evict: Callable[[Cluster, Node, list[Json]], float]) -> float:
    node = add_node(cluster.api)
    pods = fill(cluster, [node], FULL_NODE, Shape(spare=Node(cluster.api)))
    took = evict(cluster, node, pods)
    clear(cluster, [node], pods)
    return took


def full_node(cluster: Cluster) -> Iterator[Figure]:
    _on_full_node(cluster, _with_floor)  # The server is slower at first.
    runs: SideBySide[float] = SideBySide()
    floors, kubectls = [], []
    for index in range(9):
        floors.append(_on_full_node(cluster, _with_floor))
        runs.add_round(lambda binary: _on_full_node(cluster, partial(_with_lifeboat, binary)))
        if index % 3 == 2:
            kubectls.append(_on_full_node(cluster, _with_kubectl))
    label = f"{FULL_NODE} pods, to the last eviction: "
    ours = runs.figure(label + "Lifeboat", "s", float)
    bare, kubectl = Figure(label + "the floor", floors, "s"), Figure(label + "kubectl drain", kubectls, "s")
    yield from (ours, bare, kubectl)
    yield Figure("  Lifeboat over the floor", [ours.value / bare.value], "times", at_most=1.5)
    yield Figure("  kubectl drain over Lifeboat", [kubectl.value / ours.value], "times", at_least=15)


def _time_one_budget(cluster: Cluster, binary: Path) -> float:
    node = add_node(cluster.api)
    [pod] = fill(cluster, [node], 1, Shape(has_budgets=False, spare=Node(cluster.api)))
    budgets = f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets"
    cluster.api.create(budgets, {"metadata": {"name": "app"}, "spec": {"selector": {}, "minAvailable": 1}})
    closed = {"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1}
    cluster.api.patch(f"{budgets}/app/status", {"status": closed})
    with idle_agent(cluster, node, binary) as (_, metadata, user):
        metadata.interrupt()
        wait_for("the refusal", lambda: "allows no disruption" in node.drain_status())
        time.sleep(random.random())
        freed = time.time()
        cluster.api.patch(f"{budgets}/app/status", {"status": {"disruptionsAllowed": 1, "currentHealthy": 2}})
        return last_eviction(user, 1) - freed


def budget_to_eviction(cluster: Cluster) -> Iterator[Figure]:
    runs = side_by_side([partial(_time_one_budget, cluster)] * 10)
    yield runs.figure("Budget frees up, to eviction", "s", float, at_most=0.2)


def idle(cluster: Cluster) -> Iterator[Figure]:
    """Four of each idle through the same half minutes. They start in turns, since that affects the cost."""
    with ExitStack() as stack:
        started = side_by_side(
            [lambda binary: stack.enter_context(idle_agent(cluster, add_node(cluster.api), binary))] * 4
        )
        pids = SideBySide(*([agent.pid for agent, _, _ in each] for each in (started.ours, started.released)))

        def half_a_minute(label: str, at_most: float | None = None) -> Figure:
            before = {pid: cpu_milliseconds(pid) for pid in (*pids.ours, *pids.released)}
            time.sleep(30)
            return pids.figure(label, "ms", lambda pid: 2 * (cpu_milliseconds(pid) - before[pid]), at_most)

        yield half_a_minute("Idle agent: CPU a minute", at_most=50)
        for _, metadata, _ in (*started.ours, *started.released):
            metadata.keeps_connections = False
        yield half_a_minute("  if metadata closes each connection")
        yield pids.figure("Idle agent: resident", "MiB", lambda pid: memory_mib(pid, "VmRSS"), at_most=11)
        yield pids.figure("Idle agent: private", "MiB", lambda pid: memory_mib(pid, "RssAnon"), at_most=3)
