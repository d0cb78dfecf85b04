"""Other tools that drain nodes: the real `kubectl drain`, and stand-ins that keep to the marks, the retries and the
patience of Karpenter, cluster-autoscaler and the descheduler, as their sources give them."""

import itertools
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lab.api import Api, ApiError, Json
from lab.cluster import Cluster
from lab.kubelet import pod_path
from lab.objects import Node, unique
from lab.process import Process


def kubectl_drain(cluster: Cluster, node: Node, *flags: str, kubeconfig: Path | None = None) -> Process:
    own = [f"--kubeconfig={kubeconfig or cluster.admin_kubeconfig}", f"--cache-dir={cluster.folder}/cache"]
    command = ["kubectl", *own, "drain", node.name, "--ignore-daemonsets", *flags]
    return Process(command, cluster.folder / f"{unique('kubectl')}.log", {"PATH": os.environ["PATH"]})


def evict(api: Api, pod: Json, version: str = "v1", query: str = "", **options: object) -> str:
    """Returns the message of a 429, or nothing if the pod is evicted or gone."""
    metadata = {"name": pod["metadata"]["name"], "namespace": pod["metadata"]["namespace"]}
    body = {"apiVersion": f"policy/{version}", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    try:
        api.create(f"{pod_path(pod)}/eviction{query}", body)
    except ApiError as error:
        if error.status == 429:
            return str(error)
        if error.status != 404:
            raise
    return ""


@dataclass(frozen=True)
class Drainer:
    taint: str | None
    cordons: bool
    version: str
    pauses: tuple[float, ...]  # Between tries. The last repeats, and with none it tries once.
    patience: float = 600

    def mark(self, node: Node) -> None:
        taints = [{"key": self.taint, "effect": "NoSchedule"}] if self.taint else []
        node.patch({"spec": {"taints": taints, "unschedulable": self.cordons}})

    def drain(self, api: Api, node: Node) -> bool:
        """Returns whether every pod was evicted before it gave up."""
        self.mark(node)
        pods = node.pods()
        give_up = time.monotonic() + self.patience
        with ThreadPoolExecutor(len(pods)) as pool:
            return all(pool.map(lambda pod: self._evict_until(api, pod, give_up), pods))

    def _evict_until(self, api: Api, pod: Json, give_up: float) -> bool:
        pauses: Iterable[float] = itertools.chain(self.pauses, itertools.cycle(self.pauses[-1:]))
        for pause in pauses:
            if not evict(api, pod, self.version):
                return True
            time.sleep(pause)
            if time.monotonic() >= give_up:
                return False
        return not evict(api, pod, self.version)


KARPENTER = Drainer("karpenter.sh/disrupted", False, "v1", (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 10))
CLUSTER_AUTOSCALER = Drainer("ToBeDeletedByClusterAutoscaler", True, "v1beta1", (10,), patience=120)
DESCHEDULER = Drainer(None, False, "v1", ())
