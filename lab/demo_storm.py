"""Fifty spot nodes are reclaimed at once, and the leading controller is killed in the middle of it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from lab import aws_events, moto
from lab.api import Json
from lab.demo_stage import cluster_on_aws
from lab.kubelet import STOP_SECONDS
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node, is_ready
from lab.timeline import Timeline
from lab.waiting import wait_for

NODES, PODS_EACH = 50, 5
PODS = NODES * PODS_EACH
SETTING = f"""
{NODES} spot nodes run {PODS_EACH} pods each, which take 2 s to stop.
Two replicas of the controller run, and the one that leads reads an SQS queue.
"""

Narrator = Callable[[str, Json], Iterator[tuple[str, str]]]


def _counting(actor: str, total: int, text: str, counts: Callable[[str, Json], bool]) -> Narrator:
    """Tells of the first, of half and of all."""
    seen: set[str] = set()

    def narrate(kind: str, body: Json) -> Iterator[tuple[str, str]]:
        if counts(kind, body):
            seen.add(body["metadata"]["name"])
        if len(seen) in (1, total // 2, total):
            yield actor, text.format(f"{len(seen)} of {total}")

    return narrate


def _is_drained(_: str, node: Json) -> bool:
    return any(each["type"] == "Drained" and each["status"] == "True" for each in node["status"]["conditions"])


def _follow(timeline: Timeline, shop: Namespace) -> None:
    nodes, pods = "/api/v1/nodes", f"{shop.path}/pods"
    timeline.follow(
        nodes, _counting("Lifeboat", NODES, "has cordoned {} nodes", lambda _, n: "unschedulable" in n["spec"])
    )
    timeline.follow(
        pods, _counting("Lifeboat", PODS, "has evicted {} pods", lambda _, p: "deletionTimestamp" in p["metadata"])
    )
    timeline.follow(pods, _counting("Kubernetes", PODS, "has stopped {} pods", lambda kind, _: kind == "DELETED"))
    timeline.follow(nodes, _counting("Lifeboat", NODES, "reports {} nodes Drained", _is_drained))


def run() -> bool:
    with cluster_on_aws() as (cluster, aws_url), ExitStack() as controllers:
        nodes = [Node(cluster.api, instance_id=each) for each in moto.run_instances(aws_url, NODES)]
        shop, queue = Namespace(cluster.api, "shop"), moto.Queue(aws_url)
        slow = {"annotations": {STOP_SECONDS: "2"}}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda index: shop.add_pod(f"app-{index}", nodes[index % NODES], slow), range(PODS)))
        wait_for("the pods", lambda: all(map(is_ready, shop.pods())), interval=0.5)
        kubeconfig = cluster.kubeconfig(cluster.add_controller_user().identity)
        arguments = [
            "controller",
            f"--kubeconfig={kubeconfig}",
            f"--queue-url={queue.url}",
            f"--aws-region={moto.REGION}",
        ]
        replicas = []
        for role in ("Leading", "Standing by"):
            replicas.append(Lifeboat(arguments, cluster.folder, aws_endpoint=aws_url))
            controllers.callback(replicas[-1].kill)
            replicas[-1].await_log(role)

        print(SETTING)
        timeline = Timeline(cluster.api)
        _follow(timeline, shop)
        timeline.tell("AWS", f"announces that it will take all {NODES} nodes away in 120 s")
        queue.send(*(aws_events.spot(node.instance_id) for node in nodes))
        wait_for("half the evictions", lambda: timeline.has_told(f"evicted {PODS // 2} of"), interval=0.01)
        replicas[0].kill()
        timeline.tell("The demo", "kills the leader with SIGKILL, so its Lease must run out")
        replicas[1].await_log("Leading")
        timeline.tell("Lifeboat", "has a new leader, which carries on from what the Nodes say")
        wait_for("the drains", lambda: timeline.has_told(f"{NODES} of {NODES} nodes Drained"))
        spare = timeline.started + 120 - time.time()
        left = shop.pods()
    print(f"\nAll {NODES} nodes were empty with {spare:.0f} s to spare.")
    return spare > 0 and not left
