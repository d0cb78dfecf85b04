"""`kubectl drain` meets a lone replica, first without the eviction guard and then with it."""

from collections.abc import Iterator

from lab.api import Json
from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.drainers import kubectl_drain
from lab.guard import Guard
from lab.kubelet import START_SECONDS, STOP_SECONDS
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node, is_ready, pod_spec
from lab.platforms import EVACUATIONS, install_crds
from lab.readiness import ReadyCounts
from lab.timeline import Timeline
from lab.waiting import wait_for

SETTING = """
cart has one replica, no budget and no annotation, and takes 4 s to start.
alice drains its node with kubectl, and knows nothing of Lifeboat."""


def _drain(cluster: Cluster, shop: Namespace, node: Node, title: str) -> int:
    """Returns the fewest Ready pods that cart had."""
    print(f"\n{title}")
    [old] = [each["metadata"]["name"] for each in shop.pods()]
    counts, timeline = ReadyCounts(cluster.api, f"{shop.path}/pods"), Timeline(cluster.api)
    is_over = False

    def narrate(_: str, pod: Json) -> Iterator[tuple[str, str]]:
        metadata = pod["metadata"]
        if is_over:
            return
        if metadata["name"] != old and is_ready(pod):
            yield "Kubernetes", f"a new pod is Ready on {pod['spec']['nodeName']}"
        elif "deletionTimestamp" in metadata:
            yield "kubectl", f"evicts the pod on {node.name}"
        elif "lifeboat.sh/replacing" in metadata["labels"]:
            yield "Lifeboat", "has held the eviction, and starts a replacement"

    timeline.follow(f"{shop.path}/pods", narrate)
    timeline.tell("alice", f"kubectl drain {node.name}")
    alice = cluster.kubeconfig(cluster.authority.issue("alice", ["system:masters"]))
    kubectl_drain(cluster, node, kubeconfig=alice).wait()
    wait_for("the new pod", lambda: timeline.has_told("is Ready"))
    is_over = True
    fewest = counts.fewest[shop.name, "cart"]
    print("cart had no Ready pod for a while." if fewest == 0 else "cart had a Ready pod throughout.")
    return fewest


def run() -> bool:
    print("Starting etcd, kube-apiserver, controller-manager and scheduler on loopback,")
    print("with simulated kubelets...", flush=True)
    with ControlPlane() as plane:
        cluster = plane.cluster
        install_crds(cluster)
        first, shop = Node(cluster.api, "node-1"), Namespace(cluster.api, "shop")
        template = {"metadata": {"annotations": {START_SECONDS: "4", STOP_SECONDS: "1"}}, "spec": pod_spec()}
        shop.add_workload("deployments", "cart", template)
        wait_for("the workload", lambda: any(map(is_ready, shop.pods())))
        second = Node(cluster.api, "node-2")
        print(SETTING)
        without = _drain(cluster, shop, first, "Without the guard:")
        Node(cluster.api, "node-3")
        with Guard(cluster) as guard, guard.lone_replica():
            with_it = _drain(cluster, shop, second, "With the guard:")
            wait_for("the history", lambda: cluster.api.items(EVACUATIONS))
        history = Lifeboat(["history", second.name, f"--kubeconfig={cluster.admin_kubeconfig}"], cluster.folder)
        history.wait()
        print(f"\n$ lifeboat history {second.name}\n{history.log()}")
        return (without, with_it) == (0, 1) and all(each in history.log() for each in ("alice", "1 pod moved"))
