"""With no cloud, a StatefulSet gets off a dead node, and never runs twice."""

import time

import pytest
from examples import apply_example

from lab.bmc import IpmiBmc, RedfishBmc, build_fence_agents_image
from lab.helm import Release
from lab.objects import Namespace
from lab.real_node import BUSYBOX
from lab.servers import Reply, Server
from lab.serving import start_real_cluster
from lab.waiting import to_epoch, wait_for

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
TOLERATION = 20


class Disk(Server):
    """Each copy of the database writes to it all the time."""

    def __init__(self):
        self.writes = []
        super().__init__()

    def answer(self, request):
        self.writes.append((request.path.strip("/"), time.time()))
        return Reply()

    def writers(self):
        """In order, with one entry for each run of writes."""
        names = [name for name, _ in self.writes]
        return [name for name, before in zip(names, [None, *names], strict=False) if name != before]


@pytest.fixture(scope="module")
def fence_agents(tmp_path_factory):
    return build_fence_agents_image(tmp_path_factory.mktemp("image"))


class Metal:
    def __init__(self, stack, image, protocol):
        self.cluster, self.nodes = start_real_cluster(stack, 2, [image])
        api = self.cluster.api
        stack.callback(lambda: print(self.cluster.kubectl("get", "events,pods", "--all-namespaces")))
        Release(self.cluster).apply({"enableNodeRepair": True}, nodes=self.nodes)

        def bmc_of(node):
            if protocol == "ipmi":
                return IpmiBmc(node, self.cluster.folder)
            return RedfishBmc(node, self.cluster.authority.server_context())

        options = {node.name: stack.enter_context(bmc_of(node)).options for node in self.nodes}
        api.create(
            "/api/v1/namespaces/lifeboat/secrets", {"metadata": {"name": f"fence-{protocol}"}, "stringData": options}
        )
        conditions = [{"type": "Ready", "status": "Unknown", "toleration": f"{TOLERATION}s"}]
        apply_example(self.cluster, self.nodes, f"fence-{protocol}.yaml", conditions=conditions, maxUnhealthy=1)

        self.disk = stack.enter_context(Disk())
        script = f"while :; do wget -q -O - {self.disk.url}/$NODE; sleep 0.2; done"
        node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
        container = {"name": "db", "image": BUSYBOX, "command": ["sh", "-c", script], "env": [node]}
        shop = Namespace(api, "shop")
        shop.add_workload("statefulsets", "db", {"spec": {"hostNetwork": True, "containers": [container]}})
        [name] = wait_for("the database", self.disk.writers)
        shop.add_budget("db", "db", min_available=1)
        self.home, self.other = sorted(self.nodes, key=lambda each: each.name != name)

    def await_move(self, source, target):
        """Returns how long after the toleration's end the database was back."""
        before = len(self.disk.writers())
        wait_for("the database to move", lambda: len(self.disk.writers()) > before, timeout=180, interval=0.2)
        back = time.time()
        assert source.is_off
        assert OUT_OF_SERVICE in source.taints()
        assert self.disk.writers()[-1] == target.name
        return back - to_epoch(source.conditions()["Ready"]["lastTransitionTime"]) - TOLERATION


def test_by_ipmi_after_a_loss_of_power_and_then_of_a_node_that_has_only_fallen_silent(stack, fence_agents):
    metal = Metal(stack, fence_agents, "ipmi")
    home, other = metal.home, metal.other

    home.cut_power()
    delay = metal.await_move(home, other)
    print(f"Back {delay:.1f} s after the toleration's end")
    assert delay < 30

    home.power_on()
    wait_for("the node to take pods", lambda: not home.is_cordoned() and not home.taints(), timeout=120, interval=0.2)
    metal.cluster.kubectl("-n", "lifeboat", "delete", "pods", "-l", "app.kubernetes.io/component=controller")
    metal.cluster.kubectl("-n", "lifeboat", "rollout", "status", "deployment/lifeboat")
    other.freeze_kubelet()
    metal.await_move(other, home)
    assert metal.disk.writers() == [home.name, other.name, home.name]


def test_by_redfish(stack, fence_agents):
    metal = Metal(stack, fence_agents, "redfish")
    metal.home.freeze_kubelet()
    metal.await_move(metal.home, metal.other)
    assert metal.disk.writers() == [metal.home.name, metal.other.name]
