"""The only way in which the lab installs the chart. Like lab.lifeboat, it keeps every pod away from real clouds."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lab.api import Json
from lab.cluster import REPOSITORY, Cluster
from lab.lifeboat import NOWHERE, SAFE_ENVIRONMENT, require_loopback
from lab.real_node import RealNode

CHART = REPOSITORY / "deploy/helm/lifeboat"
RELEASED_CHART = REPOSITORY / "build/released/chart"
RELEASE_FILES = REPOSITORY / "build/release-files"


def safe_values(values: Json) -> Json:
    safe: Json = {"instanceMetadataURL": NOWHERE, "awsEndpoint": NOWHERE, **values}
    for url in (
        safe["instanceMetadataURL"],
        safe["awsEndpoint"],
        safe.get("queueURL"),
        safe.get("webhookURL"),
        safe.get("webhookProxy"),
        safe.get("prometheusURL"),
        safe.get("nodeAgent", {}).get("instanceMetadataURL"),
    ):
        require_loopback(NOWHERE if url is None else url)
    variables = [{"name": name, "value": value} for name, value in SAFE_ENVIRONMENT.items()]
    return {**safe, "extraEnv": [*values.get("extraEnv", []), *variables]}


def helm(*arguments: str | Path, folder: Path, values: Json | None = None) -> str:
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    given = None if values is None else json.dumps(safe_values(values))
    command = ["helm", *arguments, *([] if values is None else ["--values=-"])]
    done = subprocess.run(command, input=given, capture_output=True, text=True, env=env, timeout=300)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def require_private_inits(cluster: Cluster, nodes: Sequence[RealNode]) -> None:
    checked = {node.name for node in nodes if node.has_private_init()}
    if {each["metadata"]["name"] for each in cluster.api.items("/api/v1/nodes")} - checked:
        raise ValueError("a reboot Job may run only on nodes whose init the lab has started")


class Release:
    def __init__(self, cluster: Cluster, name: str = "lifeboat", namespace: str = "lifeboat") -> None:
        self._cluster = cluster
        self._common = [name, f"--namespace={namespace}", f"--kubeconfig={cluster.admin_kubeconfig}"]

    def apply(self, values: Json, wait: bool = True, nodes: Sequence[RealNode] = (), chart: Path = CHART) -> None:
        """With `rebootJob`, every Node of the cluster must be among `nodes`."""
        if values.get("rebootJob", {}).get("enabled"):
            require_private_inits(self._cluster, nodes)
        flags = ["--install", "--create-namespace", f"--wait={wait}"]
        helm("upgrade", *self._common, chart, *flags, folder=self._cluster.folder, values=values)

    def uninstall(self, *flags: str) -> None:
        helm("uninstall", *self._common, *flags, folder=self._cluster.folder)
