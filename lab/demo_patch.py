"""Patch night: a pool is rebooted one node at a time, and its workload keeps serving."""

import time
from collections.abc import Iterator

from lab import moto
from lab.api import Json
from lab.control_plane import ControlPlane
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.lifeboat import Lifeboat
from lab.maintenance import Maintenance
from lab.objects import Namespace, Node, is_ready, pod_spec
from lab.platforms import install_crds
from lab.timeline import Timeline
from lab.waiting import wait_for

ZONES = {"node-1": "a", "node-2": "b", "node-3": "a"}
REPLICAS = 3
BOOT_SECONDS = 2
SETTING = f"""
node-1 and node-3 are in zone a, and node-2 in zone b. They run the {REPLICAS} pods of web, which has no budget.
A Maintenance with the step Reboot selects all three. In this demo a boot takes {BOOT_SECONDS} s.
"""
STORIES = {
    "Cordon": "cordons {}",
    "CordonAndDrain": "has drained {}",
    "MaintenanceStep": "asks EC2 to reboot {}",
    "Uncordon": "sees a new boot: uncordons {}",
    "MaintenanceDone": "sees that web has all its pods again: {} is done",
}


def _narrate_event(_: str, event: Json) -> Iterator[tuple[str, str]]:
    if event["reason"] in STORIES:
        yield "Lifeboat", STORIES[event["reason"]].format(event["involvedObject"]["name"])


def run() -> bool:
    print("Starting etcd, kube-apiserver, controller-manager and scheduler on loopback,")
    print("with simulated kubelets, and moto in place of AWS...", flush=True)
    with ControlPlane() as plane, moto.Moto() as aws:
        cluster = plane.cluster
        install_crds(cluster)
        nodes = [
            Node(cluster.api, name, {"topology.kubernetes.io/zone": zone}, instance_id=instance)
            for (name, zone), instance in zip(ZONES.items(), moto.run_instances(aws.url, len(ZONES)), strict=True)
        ]
        shop = Namespace(cluster.api, "shop")
        template = {"metadata": {"annotations": {START_SECONDS: "4", STOP_SECONDS: "1"}}, "spec": pod_spec()}
        shop.add_workload("deployments", "web", template, replicas=REPLICAS)
        wait_for("the workload", lambda: sum(map(is_ready, shop.pods())) == REPLICAS)
        user = cluster.add_controller_user()
        cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": user.name})
        flags = [f"--kubeconfig={cluster.kubeconfig(user.identity)}", f"--aws-region={moto.REGION}"]
        controller = Lifeboat(["controller", "--enable-maintenance", *flags], cluster.folder, aws_endpoint=aws.url)
        try:
            controller.await_log("Leading")
            print(SETTING)
            timeline = Timeline(cluster.api)
            timeline.follow("/api/v1/namespaces/default/events", _narrate_event)
            night = Maintenance(cluster.api, "kernel")
            for node in sorted(nodes, key=lambda each: ZONES[each.name]):
                night.await_phase(node, "Returning")
                node.set_ready("False")
                time.sleep(BOOT_SECONDS)
                timeline.tell(node.name, f"{node.name} is Ready again")
                node.reboot()
            done = night.await_status(phase="Complete")["done"]
            print("\n$ kubectl get maintenances\n" + cluster.kubectl("get", "maintenances"))
            serving = sum(map(is_ready, shop.pods()))
        finally:
            controller.kill()
    print(f"{done} of {len(nodes)} nodes were rebooted, and {serving} of {REPLICAS} pods serve.")
    return bool(done == len(nodes) and serving == REPLICAS)
