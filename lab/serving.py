"""Web servers on real nodes, and a client that calls them throughout. It shows what a drain costs their users."""

import http.client
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from lab.api import Api, Json
from lab.cluster import REPOSITORY, Cluster
from lab.control_plane import ControlPlane
from lab.objects import Namespace, Node
from lab.real_node import BUSYBOX, RealNode, build_busybox_image
from lab.waiting import wait_for

POOL = "pool=old"


def start_real_cluster(
    stack: ExitStack, count: int, more_images: Sequence[Path] = ()
) -> tuple[Cluster, list[RealNode]]:
    """Each node has the built image."""
    cluster = stack.enter_context(ControlPlane(real_nodes=True)).cluster
    images = [build_busybox_image(cluster.folder), REPOSITORY / "build/lifeboat-image.tar", *more_images]
    nodes = [RealNode(cluster, number, images) for number in range(1, count + 1)]
    for node in nodes:
        stack.callback(node.cut_power)
    for node in nodes:
        node.await_ready()
    return cluster, nodes


def add_service(api: Api, space: Namespace, name: str, start_seconds: int, metadata: Json, replicas: int = 1) -> None:
    """A Deployment with no budget. Its pods serve for a second after SIGTERM."""
    script = f"trap 'sleep 1; exit' TERM; sleep {start_seconds}; /bin/busybox httpd -f -p 8080 -h /bin & wait"
    probe = {"httpGet": {"path": "/wget", "port": 8080}, "periodSeconds": 1}
    container = {"name": "app", "image": BUSYBOX, "command": ["sh", "-c", script], "readinessProbe": probe}
    template = {"metadata": metadata, "spec": {"containers": [container]}}
    space.add_workload("deployments", name, template, replicas=replicas)
    service = {"metadata": {"name": name}, "spec": {"selector": {"app": name}, "ports": [{"port": 8080}]}}
    api.create(f"{space.path}/services", service)


def ready_endpoints(api: Api, space: Namespace, service: str) -> list[str]:
    path = f"/apis/discovery.k8s.io/v1/namespaces/{space.name}/endpointslices"
    slices = api.items(f"{path}?labelSelector=kubernetes.io/service-name={service}")
    endpoints = [each for piece in slices for each in piece.get("endpoints") or []]
    return [each["addresses"][0] for each in endpoints if each["conditions"]["ready"]]


def call(api: Api, space: Namespace, service: str) -> bool:
    """One request, to each endpoint that is ready. Returns whether there was any, and all answered."""
    addresses = ready_endpoints(api, space, service)
    try:
        for address in addresses:
            with closing(http.client.HTTPConnection(address, 8080, timeout=5)) as connection:
                connection.request("HEAD", "/wget")
                if connection.getresponse().status != 200:
                    return False
    except (OSError, http.client.HTTPException):
        return False
    return bool(addresses)


class Shop:
    """Services whose pods take 10 s to be Ready, on the nodes that `layout` gives for each. As a context, it is the
    client: it calls each about ten times a second, and on leaving waits until all their replicas serve again."""

    def __init__(self, api: Api, nodes: Sequence[Node], layout: Mapping[str, Sequence[Node]]) -> None:
        self._api = api
        self._layout = layout
        self._stopped = threading.Event()
        self.space = Namespace(api)
        self.calls: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.pods_seen: set[str] = set()
        for name in layout:
            add_service(api, self.space, name, 10, {}, replicas=0)
        placed: Counter[str] = Counter()
        for node in nodes:
            placed.update({name: list(homes).count(node) for name, homes in layout.items()})
            self._scale_onto(node, nodes, placed)
        for node in nodes:
            node.patch({"spec": {"unschedulable": False}})
        self.await_whole()

    def _scale_onto(self, node: Node, nodes: Sequence[Node], replicas: Counter[str]) -> None:
        for each in nodes:
            each.patch({"spec": {"unschedulable": each is not node}})
        # The scheduler has seen the cordons by the time that the node controller has.
        for each in nodes:
            self._await_cordon_taint(each, each is not node)
        for name, count in replicas.items():
            self._api.patch(
                f"/apis/apps/v1/namespaces/{self.space.name}/deployments/{name}", {"spec": {"replicas": count}}
            )
        wait_for("its pods", lambda: sum("nodeName" in each["spec"] for each in self.space.pods()) == replicas.total())

    @staticmethod
    def _await_cordon_taint(node: Node, is_there: bool) -> None:
        wait_for("the cordon's taint", lambda: bool(node.get()["spec"].get("taints")) == is_there)

    def await_whole(self) -> None:
        def is_whole() -> bool:
            return all(
                len(ready_endpoints(self._api, self.space, name)) == len(homes) for name, homes in self._layout.items()
            )

        wait_for("every replica to serve", is_whole, timeout=120, interval=0.1)

    def evictions(self) -> int:
        """Each has made one more pod."""
        return len(self.pods_seen) - sum(map(len, self._layout.values()))

    def close(self) -> None:
        self._api.delete(f"/apis/apps/v1/namespaces/{self.space.name}/deployments")
        wait_for("its pods to go", lambda: not self.space.pods(), timeout=120)

    def __enter__(self) -> Self:
        self._stopped.clear()
        self._thread = threading.Thread(target=self._keep_calling, daemon=True)
        self._thread.start()
        wait_for("the first calls", lambda: self.pods_seen)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.await_whole()
        finally:
            self._stopped.set()
            self._thread.join()

    def _keep_calling(self) -> None:
        while not self._stopped.wait(0.1):
            for name in self._layout:
                self.calls[name] += 1
                self.failures[name] += not call(self._api, self.space, name)
            self.pods_seen.update(each["metadata"]["uid"] for each in self.space.pods())


def start_pool(stack: ExitStack) -> tuple[Cluster, list[RealNode], dict[str, list[Node]]]:
    """Three nodes that POOL selects, a spare one, and a layout for a Shop on the three."""
    cluster, nodes = start_real_cluster(stack, 4)
    first, second, third = nodes[:3]
    for node in (first, second, third):
        node.patch({"metadata": {"labels": dict([POOL.split("=")])}})
    return cluster, nodes, {"wide": [first, second, third], "pair": [first, second], "lone": [third]}
