"""A GPU fails, a reboot does not help, and the machine is replaced."""

import time
from collections.abc import Iterator

from lab import moto
from lab.api import Json
from lab.demo_stage import cluster_on_aws, leader_of_machines
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.objects import Namespace, Node, is_ready, pod_spec
from lab.platforms import POLICIES
from lab.timeline import Timeline
from lab.waiting import rfc3339, wait_for

BROKEN, SAFE = "gpu-1", "gpu-2"
CONDITION = "AcceleratedHardwareReady"
SPEC = {
    "conditions": [{"type": CONDITION, "status": "False", "toleration": "4s"}],
    "steps": ["Reboot", "Replace"],
    "rebootTimeout": "5s",
}
SETTING = f"""
{BROKEN} runs the 2 pods of train, whose budget keeps one of them up. {SAFE} is empty.
A RepairPolicy tolerates a broken GPU for 4 s, then tries a reboot, and 5 s later a replacement.
These times are short for the demo's sake. The default toleration is 10 minutes.
"""
STORIES = {
    "NodeUnhealthy": "sees it, and waits in case it passes",
    "Cordon": f"has waited long enough: cordons {BROKEN}",
    "CordonAndDrain": f"has drained {BROKEN}",
    "RepairReboot": "asks EC2 to reboot the instance",
    "RepairReplace": "finds the GPU still broken, and asks EC2 to end the instance",
    "OutOfService": "hears from EC2 that it is off, and taints the node out-of-service",
}


def _narrate_event(_: str, event: Json) -> Iterator[tuple[str, str]]:
    if event["reason"] in STORIES:
        yield "Lifeboat", STORIES[event["reason"]]


def _narrate_pod(_: str, pod: Json) -> Iterator[tuple[str, str]]:
    name = "train-" + pod["metadata"]["name"].rpartition("-")[2]
    if pod["spec"].get("nodeName") == SAFE and is_ready(pod):
        yield "Kubernetes", f"{name} is ready on {SAFE}"
    elif "deletionTimestamp" in pod["metadata"]:
        yield "Lifeboat", f"evicts {name}"


def run() -> bool:
    with cluster_on_aws() as (cluster, aws_url):
        instances = moto.run_grouped_instances(aws_url, 2)
        broken, lab = Node(cluster.api, BROKEN, instance_id=instances[0]), Namespace(cluster.api, "lab")
        template = {"metadata": {"annotations": {START_SECONDS: "2", STOP_SECONDS: "1"}}, "spec": pod_spec()}
        lab.add_workload("deployments", "train", template, replicas=2)
        wait_for("the workload", lambda: sum(map(is_ready, lab.pods())) == 2)
        lab.add_budget("train", "train", min_available=1)
        safe = Node(cluster.api, SAFE, instance_id=instances[1])
        cluster.api.create(
            POLICIES,
            {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "RepairPolicy", "metadata": {"name": "gpu"}, "spec": SPEC},
        )
        with leader_of_machines(cluster, aws_url, "--enable-node-repair"):
            print(SETTING)
            timeline = Timeline(cluster.api)
            timeline.follow("/api/v1/namespaces/default/events", _narrate_event)
            timeline.follow(f"{lab.path}/pods", _narrate_pod)
            timeline.tell(BROKEN, f"reports {CONDITION}=False")
            fault = {"type": CONDITION, "status": "False", "lastTransitionTime": rfc3339(time.time())}
            broken.patch({"status": {"conditions": [fault]}})
            wait_for("the reboot", lambda: timeline.has_told("reboot the instance"))
            broken.reboot()
            timeline.tell(BROKEN, "is back from the reboot, with the same fault")
            wait_for("the replacement", lambda: timeline.has_told("out-of-service"))
            print("\n$ kubectl get repairpolicies\n" + cluster.kubectl("get", "repairpolicies"))
            moved = sum(map(is_ready, safe.pods()))
    print(f"{moved} of 2 pods run on {SAFE}. The repair lasts until the cloud's controller removes {BROKEN}.")
    return moved == 2
