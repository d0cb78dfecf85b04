"""Azure and GCP: from the notice to the first eviction."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.figures import Figure, side_by_side
from bench.real_sizes import add_node
from bench.workload import Shape, fill, last_eviction
from lab.cluster import Cluster
from lab.lifeboat import Lifeboat
from lab.objects import Node
from lab.other_clouds import PREEMPTED, Azure, Gcp


def _time_one(cluster: Cluster, kind: type[Azure] | type[Gcp], phase: float, binary: Path) -> float:
    cloud = kind()
    node = add_node(cluster.api, provider_id=cloud.provider_id)
    fill(cluster, [node], 1, Shape(spare=Node(cluster.api)))
    user = cluster.add_user("lifeboat-agent")
    arguments = ["agent", f"--node-name={node.name}", f"--kubeconfig={cluster.kubeconfig(user.identity)}"]
    with cloud:
        agent = Lifeboat(arguments, cluster.folder, metadata_url=cloud.url, binary=binary)
        try:
            cloud.await_polls()
            time.sleep(phase)
            noticed = time.time()
            if isinstance(cloud, Azure):
                cloud.schedule("Preempt", 30)
            else:
                cloud.set(PREEMPTED, "TRUE")
            return last_eviction(user, 1) - noticed
        finally:
            agent.kill()


def first_eviction(cluster: Cluster) -> Iterator[Figure]:
    # The ten are spread evenly over the second between two of Azure's polls. The target is for the worst.
    phases = [(index + random.random()) / 10 for index in range(10)]
    for name, kind, target in (("Azure", Azure, 1.5), ("GCP", Gcp, 0.2)):
        runs = side_by_side(partial(_time_one, cluster, kind, phase) for phase in phases)
        yield runs.figure(f"{name}: notice to first eviction", "s", float)
        yield Figure("  the slowest", [max(runs.ours)], "s", at_most=target, released=[max(runs.released)])
