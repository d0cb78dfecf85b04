"""A new user follows the manual on real kubelets. The guide to scale-in is in tests/integration, beside moto."""

import time

from lab import serving
from lab.guide import Reader
from lab.platforms import EVACUATIONS, MAINTENANCES
from lab.waiting import rfc3339, wait_for


def await_upgrade(real):
    """Helm does not wait for the old replicas to go."""

    def is_done():
        pods = real.api.items("/api/v1/namespaces/lifeboat/pods?labelSelector=app.kubernetes.io/component=controller")
        return len(pods) == 2 and real.leader() in [each["metadata"]["name"] for each in pods]

    wait_for("a new leader", is_done, timeout=120, interval=0.2)


def await_serving(real):
    def ready():
        return [len(serving.ready_endpoints(real.api, real.ns, name)) for name in ("cart", "web")]

    wait_for("all to serve", lambda: ready() == [1, 2])


def protect_a_workload(real, reader):
    real.other.patch({"spec": {"unschedulable": True}})
    wait_for("the cordon's taint", lambda: real.other.get()["spec"].get("taints"))
    serving.add_service(real.api, real.ns, "cart", 1, {})
    serving.add_service(real.api, real.ns, "web", 1, {}, replicas=2)
    await_serving(real)
    real.other.patch({"spec": {"unschedulable": False}})
    wait_for("the cordon's taint to go", lambda: not real.other.get()["spec"].get("taints"))

    reader.open("guides/protect-a-workload.md")
    assert "No pod would be hurt" in reader.run_next()
    reader.run_next()
    wait_for("the budget's status", lambda: real.api.get(f"{real.ns.budgets_path}/web")["status"]["disruptionsAllowed"])
    reader.run_next()
    assert "replaced first" in reader.run_next()


def spot_nodes(real, reader):
    reader.open("guides/spot-nodes.md")
    reader.run_next()
    reader.run_next()
    assert (real.call("cart"), real.call("web"), real.spot.is_cordoned()) == (True, True, False)
    wait_for("its history", lambda: real.api.items(EVACUATIONS))
    assert "moved, 0 hurt" in reader.run_next()


def patch_night(real, reader):
    real.spot.patch({"metadata": {"labels": {"pool": "metal"}}})
    reader.open("guides/patch-night.md")
    reader.run_next()
    await_upgrade(real)
    reader.run_next()
    assert (real.spot.boots, real.other.boots, real.spot.is_cordoned()) == (2, 1, False)
    reader.run_next()
    wait_for("its status", lambda: real.api.get(f"{MAINTENANCES}/kernel").get("status", {}).get("phase") == "Waiting")
    wait_for("the sentinel's condition", lambda: "RebootRequired" in real.other.conditions(), timeout=120)


def repair(real, reader):
    def report(status):
        condition = {"type": "KernelDeadlock", "status": status, "lastTransitionTime": rfc3339(time.time() - 600)}
        real.spot.patch({"status": {"conditions": [condition]}})

    reader.open("guides/repair.md")
    reader.run_next()
    await_upgrade(real)
    reader.run_next()
    report("True")
    wait_for("its report", lambda: real.spot.events("RepairObserved"))
    assert ("RepairObserved" in reader.run_next(), real.spot.is_cordoned()) == (True, False)
    reader.run_next()
    wait_for("the reboot", lambda: real.spot.boots == 3, timeout=120, interval=0.2)
    report("False")
    wait_for("the node to be restored", lambda: not real.spot.is_cordoned(), timeout=120)
    assert "incident 4711" in reader.run_next()


def test_the_first_install_and_the_guides_work_as_written(real, tmp_path):
    reader = Reader(real.cluster, tmp_path, (real.spot, real.other), real.metadata.url)
    reader.open("install.md", skipping=1)  # The nodes have the image. test_packages.py builds, copies and installs.
    reader.run_next()
    assert "each of 1 spot node has an agent" in reader.run_next()
    for guide in (protect_a_workload, spot_nodes, patch_night, repair):
        guide(real, reader)
    reader.close()
