"""One spot notice, one node, three workloads."""

import time
from collections.abc import Iterator

from lab.api import Json
from lab.control_plane import ControlPlane
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.lifeboat import Lifeboat
from lab.metadata import Metadata
from lab.objects import Namespace, Node, is_ready, pod_spec
from lab.timeline import Timeline
from lab.waiting import wait_for

NOTICE_SECONDS = 25
DOOMED, SAFE = "spot-node", "other-node"
SETTING = f"""
{DOOMED} runs three workloads, and {SAFE} is empty:
  web  2 pods, with no disruption budget
  api  2 pods, with a budget that keeps one of them up
  db   1 pod, with a budget that never lets it go

The notice is for {NOTICE_SECONDS} s, to keep this short. AWS gives 120 s.
"""


def _deploy(shop: Namespace) -> None:
    template = {
        "metadata": {"annotations": {START_SECONDS: "2", STOP_SECONDS: "1"}},
        "spec": pod_spec(terminationGracePeriodSeconds=8),
    }
    for name, replicas in {"web": 2, "api": 2, "db": 1}.items():
        shop.add_workload("deployments", name, template, replicas=replicas)
    wait_for("the workloads", lambda: sum(map(is_ready, shop.pods())) == 5)
    shop.add_budget("api", "api", min_available=1)
    shop.add_budget("db", "db", min_available=1)


def _short_name(pod_name: str) -> str:
    app, _, suffix = pod_name.split("-")
    return f"{app}-{suffix}"


def _narrate_pod(kind: str, pod: Json) -> Iterator[tuple[str, str]]:
    name = _short_name(pod["metadata"]["name"])
    grace = pod["metadata"].get("deletionGracePeriodSeconds")
    if pod["spec"].get("nodeName") != DOOMED:
        if is_ready(pod):
            yield "Kubernetes", f"{name} is ready on {SAFE}"
    elif kind == "DELETED":
        yield "Kubernetes", f"{name} has stopped"
    elif grace and any(each["type"] == "DisruptionTarget" for each in pod["status"]["conditions"]):
        yield "Lifeboat", f"evicts {name}, with {grace} s to stop"
    elif grace:
        yield "Lifeboat", f"can wait no longer: deletes {name}, with {grace} s to stop"


def _narrate_node(_: str, node: Json) -> Iterator[tuple[str, str]]:
    conditions = {each["type"]: each for each in node["status"]["conditions"]}
    if node["spec"].get("unschedulable"):
        yield "Lifeboat", f"cordons {DOOMED}, so that no new pod lands on it"
    for sentence in conditions.get("TerminationHandlerDraining", {}).get("message", "").split(". "):
        if "allows no disruption" in sentence:
            yield "Lifeboat", f"waits for the budget of {_short_name(sentence.split(',')[0].split('/')[1])}"
    if conditions.get("Drained", {}).get("status") == "True":
        yield "Lifeboat", f"reports {DOOMED} Drained"


def run() -> bool:
    print("Starting etcd, kube-apiserver, controller-manager and scheduler on loopback,")
    print("with simulated kubelets and a mock of EC2's metadata service...", flush=True)
    with ControlPlane() as plane, Metadata() as metadata:
        cluster = plane.cluster
        doomed, shop = Node(cluster.api, DOOMED), Namespace(cluster.api, "shop")
        _deploy(shop)
        safe = Node(cluster.api, SAFE)
        kubeconfig = cluster.kubeconfig(cluster.add_user("lifeboat-agent").identity)
        arguments = ["agent", f"--node-name={DOOMED}", f"--kubeconfig={kubeconfig}"]
        agent = Lifeboat(arguments, cluster.folder, metadata_url=metadata.url)
        try:
            metadata.await_polls()
            print(SETTING)
            timeline = Timeline(cluster.api)
            timeline.follow(f"{shop.path}/pods", _narrate_pod)
            timeline.follow(f"/api/v1/nodes?fieldSelector=metadata.name={DOOMED}", _narrate_node)
            deadline = metadata.interrupt(NOTICE_SECONDS)
            timeline.tell("AWS", f"announces that it will take {DOOMED} away")
            wait_for("the drain", lambda: timeline.has_told("Drained"))
            spare = deadline - time.time()
            wait_for("the replacements", lambda: sum(map(is_ready, safe.pods())) == 5)
            left = doomed.pods()
        finally:
            agent.kill()
    print(f"\nAll 5 pods run on {SAFE}. {DOOMED} was empty with {spare:.0f} s to spare.")
    return spare > 0 and not left
