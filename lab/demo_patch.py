"""Patch night: a pool is rebooted one node at a time, and its workload keeps serving."""

import time
from collections.abc import Iterator

from lab import moto
from lab.api import Json
from lab.demo_stage import cluster_on_aws, leader_of_machines
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.maintenance import Maintenance
from lab.objects import Namespace, Node, is_ready, pod_spec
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
    with cluster_on_aws() as (cluster, aws_url):
        nodes = [
            Node(cluster.api, name, {"topology.kubernetes.io/zone": zone}, instance_id=instance)
            for (name, zone), instance in zip(ZONES.items(), moto.run_instances(aws_url, len(ZONES)), strict=True)
        ]
        shop = Namespace(cluster.api, "shop")
        template = {"metadata": {"annotations": {START_SECONDS: "4", STOP_SECONDS: "1"}}, "spec": pod_spec()}
        shop.add_workload("deployments", "web", template, replicas=REPLICAS)
        wait_for("the workload", lambda: sum(map(is_ready, shop.pods())) == REPLICAS)
        with leader_of_machines(cluster, aws_url, "--enable-maintenance"):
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
    print(f"{done} of {len(nodes)} nodes were rebooted, and {serving} of {REPLICAS} pods serve.")
    return bool(done == len(nodes) and serving == REPLICAS)
