"""The agent's figures. Every end time is the API server's own, from its audit log."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench import floor
from bench.figures import Figure, cpu_milliseconds, memory_mib
from bench.workload import clear, cordons, fill, last_eviction
from lab.api import Json
from lab.cluster import Cluster, User
from lab.lifeboat import Lifeboat
from lab.metadata import Metadata
from lab.objects import Node
from lab.process import Process
from lab.waiting import wait_for

FULL_NODE = 110


@contextmanager
def _idle_agent(cluster: Cluster, node: Node) -> Iterator[tuple[Lifeboat, Metadata, User]]:
    user = cluster.add_user("lifeboat-agent")
    with Metadata() as metadata:
        arguments = ["agent", f"--node-name={node.name}", f"--kubeconfig={cluster.kubeconfig(user.identity)}"]
        agent = Lifeboat(arguments, cluster.folder, metadata_url=metadata.url)
        try:
            metadata.await_polls()
            yield agent, metadata, user
        finally:
            agent.kill()


def _time_one_cordon(cluster: Cluster, phase: float) -> float:
    with _idle_agent(cluster, Node(cluster.api)) as (_, metadata, user):
        time.sleep(phase)
        noticed = time.time()
        metadata.interrupt()
        return wait_for("the cordon", lambda: cordons(user))[0].answered - noticed


def notice_to_cordon(cluster: Cluster) -> Iterator[Figure]:
    # A notice can fall anywhere between two polls, so the ten are spread evenly over one interval.
    offset = random.random()
    samples = [_time_one_cordon(cluster, 0.25 * (index + offset) / 10) for index in range(10)]
    yield Figure("Notice to cordon", samples, "s", at_most=0.2)


def _with_lifeboat(cluster: Cluster, node: Node, pods: list[Json]) -> float:
    with _idle_agent(cluster, node) as (_, metadata, user):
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


def full_node(cluster: Cluster) -> Iterator[Figure]:
    samples: dict[str, list[float]] = {"warm-up": [], "Lifeboat": [], "the floor": [], "kubectl drain": []}
    pair = [("Lifeboat", _with_lifeboat), ("the floor", _with_floor)]
    for name, evict in [("warm-up", _with_floor), *([*pair, *pair[::-1], *pair, ("kubectl drain", _with_kubectl)] * 3)]:
        node = Node(cluster.api)
        pods = fill(cluster, [node], FULL_NODE)
        samples[name].append(evict(cluster, node, pods))
        clear(cluster, [node], pods)
    del samples["warm-up"]
    ours, bare, kubectl = (Figure(f"{FULL_NODE} pods, to the last eviction: {n}", s, "s") for n, s in samples.items())
    yield from (ours, bare, kubectl)
    yield Figure("  Lifeboat over the floor", [ours.value / bare.value], "times", at_most=1.5)
    yield Figure("  kubectl drain over Lifeboat", [kubectl.value / ours.value], "times", at_least=15)


def _time_one_budget(cluster: Cluster) -> float:
    node = Node(cluster.api)
    [pod] = fill(cluster, [node], 1)
    budgets = f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets"
    cluster.api.create(budgets, {"metadata": {"name": "app"}, "spec": {"selector": {}, "minAvailable": 1}})
    closed = {"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1}
    cluster.api.patch(f"{budgets}/app/status", {"status": closed})
    with _idle_agent(cluster, node) as (_, metadata, user):
        metadata.interrupt()
        wait_for("the refusal", lambda: "allows no disruption" in node.drain_status())
        time.sleep(random.random())
        freed = time.time()
        cluster.api.patch(f"{budgets}/app/status", {"status": {"disruptionsAllowed": 1, "currentHealthy": 2}})
        return last_eviction(user, 1) - freed


def budget_to_eviction(cluster: Cluster) -> Iterator[Figure]:
    yield Figure("Budget frees up, to eviction", [_time_one_budget(cluster) for _ in range(10)], "s", at_most=0.2)


def idle(cluster: Cluster) -> Iterator[Figure]:
    def one_minute() -> float:
        before = cpu_milliseconds(agent.pid)
        time.sleep(60)
        return cpu_milliseconds(agent.pid) - before

    with _idle_agent(cluster, Node(cluster.api)) as (agent, metadata, _):
        yield Figure("Idle agent: CPU a minute", [one_minute()], "ms", at_most=50)
        metadata.keeps_connections = False
        yield Figure("  if metadata closes each connection", [one_minute()], "ms")
        yield Figure("Idle agent: resident", [memory_mib(agent.pid, "VmRSS")], "MiB", at_most=11)
        yield Figure("Idle agent: private", [memory_mib(agent.pid, "RssAnon")], "MiB", at_most=3)
