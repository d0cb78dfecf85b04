"""The controller with nothing to do, in a cluster of the largest size that Kubernetes supports."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.controller import fetch, leading
from bench.figures import Figure, cpu_milliseconds, memory_mib, side_by_side
from bench.real_sizes import add_node, heartbeat
from lab.cluster import Cluster
from lab.lifeboat import Lifeboat
from lab.maintenance import Maintenance
from lab.platforms import CLUSTER_API, POLICIES
from lab.process import free_port
from lab.relays import Wire
from lab.waiting import wait_for

NODES = 5000


def _name(index: int) -> str:
    return f"ip-10-0-{index // 250}-{index % 250}.us-east-1.compute.internal"


def _add_node(cluster: Cluster, index: int) -> None:
    """With a Machine."""
    spec = {"providerID": f"aws:///us-east-1a/i-{index:017x}"}
    add_node(cluster.api, _name(index), provider_id=spec["providerID"])
    machine = {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": {"name": f"workers-{index}"}}
    cluster.api.create(CLUSTER_API.path("default"), {**machine, "spec": spec})


def _time_to_ready(cluster: Cluster, kubeconfig_flag: str, binary: Path) -> tuple[float, float]:
    """And the peak memory by then."""
    port = free_port()
    flags = [kubeconfig_flag, "--enable-probes-server", f"--probes-server-port={port}", "--listen-address=127.0.0.1"]
    started = time.monotonic()
    controller = Lifeboat(["controller", *flags], cluster.folder, binary=binary)
    try:
        wait_for("it to be ready", lambda: fetch(port, "/readyz"))
        return time.monotonic() - started, memory_mib(controller.pid, "VmHWM")
    finally:
        controller.terminate()


def _across_reset(cluster: Cluster, binary: Path) -> tuple[float, int]:
    """The peak memory, and the requests for lists of Nodes after it."""
    with (
        Wire(cluster.port) as wire,
        leading(cluster, "--leader-elect=false", binary=binary, port=wire.port) as (controller, user),
    ):
        lists, watches = (len(user.requests.of(verb, "nodes")) for verb in ("list", "watch"))
        wire.reset()
        wait_for("a new watch", lambda: len(user.requests.of("watch", "nodes")) > watches, interval=0.5)
        return memory_mib(controller.pid, "VmHWM"), len(user.requests.of("list", "nodes")) - lists


def _maintenance(cluster: Cluster) -> Iterator[Figure]:
    """One node is drained and held, and all the others wait, each with its taint."""
    flags = ["--leader-elect=false", "--enable-maintenance"]
    with leading(cluster, *flags, roles=["lifeboat-controller-machines"]) as (controller, _):
        before = memory_mib(controller.pid, "VmRSS")
        run = Maintenance(cluster.api, steps=["Drain"])
        status = run.await_status(timeout=600, nodes=NODES, waiting=NODES - 1)
        last = f"/api/v1/nodes/{max(map(_name, range(NODES)))}"
        wait_for("the last taint", lambda: cluster.api.get(last)["spec"].get("taints"), timeout=600, interval=1)
        growth = memory_mib(controller.pid, "VmHWM") - before
        yield Figure(f"A Maintenance of {NODES} nodes: peak memory, over none", [growth], "MiB", at_most=16)
        yield Figure("  its status", [len(json.dumps(status))], "bytes")


def quiet(cluster: Cluster) -> Iterator[Figure]:
    pool = ThreadPoolExecutor(8)
    list(pool.map(lambda index: _add_node(cluster, index), range(NODES)))
    cluster.api.create(
        POLICIES,
        {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "RepairPolicy", "metadata": {"name": "all"}, "spec": {}},
    )
    user = cluster.add_controller_user()
    cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": user.name})
    flags = [f"--kubeconfig={cluster.kubeconfig(user.identity)}", "--enable-node-repair", "--machine-api=cluster-api"]
    starts = side_by_side([partial(_time_to_ready, cluster, flags[0])] * 5)
    yield starts.figure(f"{NODES} nodes: ready in", "s", lambda each: each[0], at_most=10)
    yield starts.figure("  peak resident memory by then", "MiB", lambda each: each[1])
    resets = side_by_side([partial(_across_reset, cluster)] * 3)
    yield resets.figure("  peak across a reset connection", "MiB", lambda each: each[0], at_most=32)
    yield resets.figure("  pages listed after it", "", lambda each: each[1], at_most=0)
    controller = Lifeboat(["controller", *flags], cluster.folder)
    try:
        wait_for("the hooks", lambda: len(user.requests.of("patch", "machines")) >= NODES, timeout=300, interval=1)
        wait_for(
            "the policy's status", lambda: cluster.api.get(f"{POLICIES}/all").get("status", {}).get("nodes") == NODES
        )
        before, cpu = len(user.requests.all()), cpu_milliseconds(controller.pid)
        list(
            pool.map(
                lambda index: cluster.api.patch(f"/api/v1/nodes/{_name(index)}/status", {"status": heartbeat()}),
                range(NODES),
            )
        )
        caused = [each for each in user.requests.all()[before:] if each.resource != "leases"]
        yield Figure(f"{NODES} healthy nodes: requests for a heartbeat of each", [len(caused)], "", at_most=0)
        yield Figure("  CPU a heartbeat", [(cpu_milliseconds(controller.pid) - cpu) / NODES], "ms")
        yield Figure("  peak resident memory", [memory_mib(controller.pid, "VmHWM")], "MiB", at_most=64)
    finally:
        controller.kill()
        pool.shutdown()
    yield from _maintenance(cluster)
