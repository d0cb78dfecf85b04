"""Minimal CRDs for the platforms that own machines, and a stand-in for their controllers."""

import http.client
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

from lab.api import Api, ApiError, Json
from lab.cluster import REPOSITORY, Cluster
from lab.objects import Node, unique
from lab.waiting import wait_for

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
POLICIES = "/apis/lifeboat.sh/v1alpha1/repairpolicies"
_FINALIZER = "lab.invalid/platform"
_CLUSTER_API_HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/"


@dataclass(frozen=True)
class Platform:
    name: str
    group: str
    kind: str
    versions: tuple[str, ...]
    no_drain: str = ""

    @property
    def plural(self) -> str:
        return f"{self.kind.lower()}s"

    def path(self, namespace: str = "") -> str:
        space = f"/namespaces/{namespace}" if namespace and self.kind == "Machine" else ""
        return f"/apis/{self.group}/{self.versions[0]}{space}/{self.plural}"

    def crd(self) -> Json:
        anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [
            {"name": each, "served": True, "storage": index == 0, "schema": anything, "subresources": {"status": {}}}
            for index, each in enumerate(self.versions)
        ]
        spec = {
            "group": self.group,
            "scope": "Namespaced" if self.kind == "Machine" else "Cluster",
            "names": {"kind": self.kind, "plural": self.plural},
            "versions": versions,
        }
        return {"metadata": {"name": f"{self.plural}.{self.group}"}, "spec": spec}


OPENSHIFT = Platform(
    "openshift", "machine.openshift.io", "Machine", ("v1beta1",), "machine.openshift.io/exclude-node-draining"
)
CLUSTER_API = Platform(
    "cluster-api",
    "cluster.x-k8s.io",
    "Machine",
    ("v1beta1", "v1beta2"),
    "machine.cluster.x-k8s.io/exclude-node-draining",
)
KARPENTER = Platform("karpenter", "karpenter.sh", "NodeClaim", ("v1",))
PLATFORMS = (OPENSHIFT, CLUSTER_API, KARPENTER)


def install_crds(cluster: Cluster) -> None:
    cluster.kubectl("create", "-f", REPOSITORY / "deploy/helm/lifeboat/crds")
    for platform in PLATFORMS:
        cluster.api.create(CRDS, platform.crd())
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    for path in (POLICIES, *(each.path() for each in PLATFORMS)):
        wait_for(path, partial(cluster.api.find, path.rpartition("/")[0]))


def pre_drain_hooks(machine: Json) -> list[str]:
    listed = machine.get("spec", {}).get("lifecycleHooks", {}).get("preDrain", [])
    annotated = [key for key in machine["metadata"].get("annotations", {}) if key.startswith(_CLUSTER_API_HOOK)]
    return [each["name"] for each in listed] + [key.removeprefix(_CLUSTER_API_HOOK) for key in annotated]


class Machine:
    """Or a NodeClaim. Like a real one, it has its platform's finalizer."""

    def __init__(self, api: Api, platform: Platform, namespace: str, node: Node | None, owned: bool = True) -> None:
        self._api = api
        self.platform = platform
        self.namespace = namespace
        self.name = unique("machine")
        self.path = f"{platform.path(namespace)}/{self.name}"
        owner = {
            "apiVersion": "lab.invalid/v1",
            "kind": "Set",
            "name": "set",
            "uid": str(uuid.uuid4()),
            "controller": True,
        }
        metadata = {"name": self.name, "finalizers": [_FINALIZER], "ownerReferences": [owner] if owned else []}
        provider_id = {"providerID": node.get()["spec"].get("providerID", "")} if node else {}
        version = f"{platform.group}/{platform.versions[0]}"
        api.create(
            platform.path(namespace),
            {"apiVersion": version, "kind": platform.kind, "metadata": metadata, "spec": provider_id},
        )
        if node:
            claim = {"nodeName": node.name, **provider_id}
            self.patch({"status": claim if platform is KARPENTER else {"nodeRef": {"name": node.name}}})

    def get(self) -> Json | None:
        return self._api.find(self.path)

    def patch(self, change: Json) -> None:
        self._api.patch(self.path + ("/status" if "status" in change else ""), change)

    def annotate(self, key: str, value: str | None = "") -> None:
        self.patch({"metadata": {"annotations": {key: value}}})

    def delete(self) -> None:
        self._api.delete(self.path)

    def is_deleted(self) -> bool:
        found = self.get()
        return found is None or "deletionTimestamp" in found["metadata"]

    def hooks(self) -> list[str]:
        return pre_drain_hooks(self.get() or {"metadata": {}})

    def has_our_hook(self) -> bool:
        return any(each.startswith("lifeboat") for each in self.hooks())

    def set_other_hook(self, present: bool) -> None:
        if self.platform is CLUSTER_API:
            self.annotate(f"{_CLUSTER_API_HOOK}backup", "backup-operator" if present else None)
            return
        hooks = self._api.get(self.path)["spec"].get("lifecycleHooks", {}).get("preDrain", [])
        hooks = [each for each in hooks if each["name"] != "backup"] + [
            {"name": "backup", "owner": "backup-operator"}
        ] * present
        self.patch({"spec": {"lifecycleHooks": {"preDrain": hooks}}})

    def events(self, reason: str | None = None) -> list[Json]:
        found = self._api.items(
            f"/api/v1/namespaces/{self.namespace}/events?fieldSelector=involvedObject.name={self.name}"
        )
        return [each for each in found if reason in (None, each["reason"])]


class PlatformController:
    """Ends a deleted Machine once it has no pre-drain hook: deletes its Node, and lets the Machine go."""

    def __init__(self, api: Api, platform: Platform, namespace: str) -> None:
        self._api = api
        self._path = platform.path(namespace)
        self._stopped = threading.Event()
        # By Machine: the pods that were still on its node.
        self.ended: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def _follow(self) -> None:
        with suppress(OSError, ValueError, ApiError, http.client.HTTPException):  # The cluster has been stopped.
            for kind, machine in self._api.watch(self._path):
                if self._stopped.is_set():
                    return
                if kind != "DELETED" and "deletionTimestamp" in machine["metadata"] and not pre_drain_hooks(machine):
                    self._end(machine)

    def _end(self, machine: Json) -> None:
        name, status = machine["metadata"]["name"], machine.get("status", {})
        if name in self.ended:
            return
        node = status.get("nodeName") or status.get("nodeRef", {}).get("name") or "none"
        pods = self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={node}")
        self._api.delete(f"/api/v1/nodes/{node}")
        self._api.patch(f"{self._path}/{name}", {"metadata": {"finalizers": None}})
        self.ended[name] = [each["metadata"]["name"] for each in pods]
