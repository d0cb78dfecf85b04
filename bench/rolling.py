"""A hundred nodes are rebooted, ten at a time, with the real scheduler and controllers and simulated machines."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping

from bench.controller import await_start_up, leading
from bench.figures import Figure
from lab.api import Api
from lab.control_plane import ControlPlane
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.maintenance import Maintenance
from lab.objects import Namespace, Node, is_ready, pod_spec
from lab.platforms import install_crds
from lab.readiness import ReadyCounts
from lab.reconciler import Reconciler
from lab.waiting import wait_for

NODES, AT_A_TIME = 100, 10
STOP, BOOT, START = 5, 20, 10  # Seconds.
# By their replicas: how many Deployments there are. None has a budget or an annotation.
DEPLOYMENTS = {1: 100, 2: 50, 3: 50, 50: 3}
ROLES = ["lifeboat-controller-machines", "lifeboat-controller-jobs"]


class _Machines(Reconciler):
    """Each is back on a new boot BOOT seconds after its reboot Job is made."""

    def __init__(self, api: Api, nodes: Mapping[str, Node]) -> None:
        super().__init__()
        self._api, self._nodes = api, nodes
        self._due: dict[str, float] = {}

    def _look(self) -> None:
        for job in self._api.items("/apis/batch/v1/namespaces/default/jobs"):
            name = job["spec"]["template"]["spec"]["nodeName"]
            if self._due.setdefault(name, time.monotonic() + BOOT) <= time.monotonic():
                self._nodes[name].reboot()
                self._due[name] = float("inf")


def _add_workloads(space: Namespace) -> dict[str, int]:
    replicas = {f"app-{size}-{index}": size for size, count in DEPLOYMENTS.items() for index in range(count)}
    annotations = {START_SECONDS: str(START), STOP_SECONDS: str(STOP)}
    container = {"name": "app", "image": "app.invalid/app:1", "resources": {"requests": {"cpu": "1"}}}
    template = {"metadata": {"annotations": annotations}, "spec": pod_spec(containers=[container])}
    for name, size in replicas.items():
        space.add_workload("deployments", name, template, replicas=size)
    wait_for("the pods", lambda: sum(map(is_ready, space.pods())) == sum(replicas.values()), timeout=300, interval=1)
    return replicas


def rolling() -> Iterator[Figure]:
    with ControlPlane() as plane:
        cluster, api = plane.cluster, plane.cluster.api
        install_crds(cluster)
        nodes = {node.name: node for node in (Node(api, labels={"pool": "old"}, provider_id="") for _ in range(NODES))}
        space = Namespace(api)
        replicas = _add_workloads(space)
        for _ in range(AT_A_TIME):
            Node(api, provider_id="")
        api.create(
            "/api/v1/namespaces/default/podtemplates",
            {"metadata": {"name": "lifeboat-reboot"}, "template": {"spec": pod_spec()}},
        )
        counts = ReadyCounts(api, f"{space.path}/pods")
        with leading(cluster, "--enable-maintenance", roles=ROLES) as (_, user), _Machines(api, nodes):
            await_start_up(user)
            before = len(user.requests.all())
            began = time.monotonic()
            run = Maintenance(api, nodeSelector={"matchLabels": {"pool": "old"}}, maxUnavailable=AT_A_TIME)
            run.await_status(phase="Complete", timeout=1800)
            took = time.monotonic() - began
            made = Counter(f"{each.verb} {each.resource}" for each in user.requests.all()[before:])
    del made["update leases"], made["create pods/eviction"]
    # Each node has a lone replica, which must start elsewhere before it stops, and stop before its node boots.
    bound = NODES / AT_A_TIME * (START + STOP + BOOT)
    outages = sum(counts.fewest[space.name, name] == 0 for name in replicas)
    yield Figure(f"A reboot of {NODES} nodes, {AT_A_TIME} at a time", [took], "s")
    yield Figure(f"  over the bound of {bound:g} s", [took / bound], "times", at_most=1.15)
    yield Figure(f"  outages, of {len(replicas)} workloads", [outages], "", at_most=0)
    yield Figure("  moves a pod", [counts.pods_made.total() / sum(replicas.values())], "", at_most=1)
    yield Figure("  requests a node, besides evictions", [made.total() / NODES], "", at_most=20)
    yield from (Figure(f"    {kind}", [count / NODES], "") for kind, count in made.most_common())
