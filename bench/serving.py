"""Three real nodes are drained by kubectl and by Lifeboat, and rebooted, while a client calls their workloads."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from bench.figures import Figure
from lab import sandbox
from lab.cluster import Cluster
from lab.helm import Release
from lab.lifeboat import Lifeboat
from lab.serving import POOL, Shop, start_pool

ROUNDS = 3


def _lifeboat(cluster: Cluster, *arguments: str) -> None:
    command = Lifeboat([*arguments, "-l", POOL, f"--kubeconfig={cluster.admin_kubeconfig}"], cluster.folder)
    if command.wait(timeout=600) != 0:
        raise RuntimeError(command.log())


DRAINS: dict[str, Callable[[Cluster], object]] = {
    "kubectl drain": lambda cluster: cluster.kubectl("drain", "-l", POOL, "--ignore-daemonsets"),
    "lifeboat drain": lambda cluster: _lifeboat(cluster, "drain"),
    "lifeboat reboot": lambda cluster: _lifeboat(cluster, "reboot"),
}


def _measure() -> Iterator[Figure]:
    runs: dict[str, list[tuple[Shop, float]]] = {name: [] for name in DRAINS}
    with ExitStack() as stack:
        cluster, nodes, layout = start_pool(stack)
        values = {"enableMaintenance": True, "rebootJob": {"enabled": True}, "nodeAgent": {"create": False}}
        Release(cluster).apply(values, nodes=nodes)
        for name, drain in [*DRAINS.items()] * ROUNDS:
            with Shop(cluster.api, nodes, layout) as shop:
                began = time.monotonic()
                drain(cluster)
            runs[name].append((shop, time.monotonic() - began))
            shop.close()
            _lifeboat(cluster, "restore")
    for name, results in runs.items():
        shops = [shop for shop, _ in results]
        for app in layout:
            yield Figure(f"{name}: failed requests to {app}", [shop.failures[app] for shop in shops], "")
        yield Figure(f"{name}: requests to each", [shop.calls["lone"] for shop in shops], "")
        yield Figure(f"{name}: evictions of 6 pods", [shop.evictions() for shop in shops], "")
        yield Figure(f"{name}: until all serve again", [took for _, took in results], "s")


def run_in_sandbox() -> int:
    return subprocess.run([sys.executable, "-m", "lab.sandbox", sys.executable, "-m", "bench.serving"]).returncode


if __name__ == "__main__":
    if not sandbox.is_inside():
        print("serving: skipped, since real kubelets need root, and the right to make namespaces and a cgroup")
        sys.exit()
    for figure in _measure():
        print(figure, flush=True)
