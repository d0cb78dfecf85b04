"""Clusters that take minutes to make, and that several benchmarks share. Each run begins from the saved state."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.workload import Shape, add_nodes, fill, install_custom_owner
from lab.api import ApiError, Json
from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.objects import Namespace, Node
from lab.platforms import OUR_DRAIN_RULES
from lab.waiting import wait_for

SELECTOR = "pool=old"
NAMESPACES, RULES = 1000, 25


class Pool:
    def __init__(self, plane: ControlPlane, nodes: Sequence[Node], pods: Sequence[Json], shape: str = "") -> None:
        self._plane = plane
        self.cluster = plane.cluster
        self.nodes = nodes
        self.pods = pods
        self.label = f"{len(nodes)} nodes of {len(pods) // len(nodes)} pods{shape}"
        plane.save()

    def rewind(self) -> None:
        self._plane.rewind()
        wait_for("the server's cache", self._has_cache, timeout=300, interval=0.2)

    def _has_cache(self) -> list[Json]:
        try:
            self.cluster.api.get("/apis/apps/v1/namespaces/default/deployments?resourceVersion=0")
            return self.nodes[0].pods()
        except ApiError:
            return []


def _nodes(cluster: Cluster, count: int) -> tuple[list[Node], Node | None]:
    """And a spare one, unless they are so many that a storm has no time to replace a pod first anyway."""
    return add_nodes(cluster, count), Node(cluster.api) if count < 1000 else None


def usual(count: int, plane: ControlPlane) -> Pool:
    nodes, spare = _nodes(plane.cluster, count)
    return Pool(plane, nodes, fill(plane.cluster, nodes, 10, Shape(spare=spare)))


def crowded(plane: ControlPlane) -> Pool:
    """The eviction guard leaves a pod that has a budget to Kubernetes, so these have none."""
    nodes = add_nodes(plane.cluster, 1000)
    return Pool(
        plane, nodes, fill(plane.cluster, nodes, 30, Shape(replicas=3, workloads_a_namespace=100, has_budgets=False))
    )


def _add_rules(cluster: Cluster) -> None:
    """Each selects another half of the namespaces, by a label."""
    api = cluster.api

    def label(index: int, name: str) -> None:
        labels = {f"team-{rule}": str((index >> rule % 5) & 1) for rule in range(RULES)}
        api.patch(f"/api/v1/namespaces/{name}", {"metadata": {"labels": labels}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Namespace(api), range(len(api.items("/api/v1/namespaces")), NAMESPACES)))
        names = [each["metadata"]["name"] for each in api.items("/api/v1/namespaces")]
        list(pool.map(label, range(len(names)), names))
    for rule in range(RULES):
        pods = {"matchExpressions": [{"key": "app", "operator": "In", "values": [f"app-{rule}", f"app-{rule + 100}"]}]}
        spec = {"namespaceSelector": {"matchLabels": {f"team-{rule}": "1"}}, "podSelector": pods, "order": 0}
        header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "DrainRule", "metadata": {"name": f"rule-{rule}"}}
        api.create(OUR_DRAIN_RULES, header | {"spec": spec})


def awkward(count: int, plane: ControlPlane) -> Pool:
    """Two thirds of the pods are of custom owners in one namespace. Each other workload has a namespace to itself."""
    cluster = plane.cluster
    nodes, spare = _nodes(cluster, count)
    install_custom_owner(cluster)
    # For each eviction the server goes through all of a namespace's budgets, so these are 200 at either size.
    pods = fill(cluster, nodes, 10, Shape(count // 20, workloads_a_namespace=200, has_custom_owner=True, spare=spare))
    pods += fill(cluster, nodes, 5, Shape(workloads_a_namespace=1, spare=spare))
    _add_rules(cluster)
    return Pool(plane, nodes, pods, ", in awkward shapes")


Maker = Callable[[ControlPlane], Pool]
