"""Minimal CRDs for the platforms that own machines, and their objects. lab.stand_ins plays their controllers."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from lab.api import Api, Json
from lab.cluster import REPOSITORY, Cluster
from lab.objects import Node, unique
from lab.waiting import wait_for

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
POLICIES = "/apis/lifeboat.sh/v1alpha1/repairpolicies"
PAUSES = "/apis/lifeboat.sh/v1alpha1/pauses"
OUR_DRAIN_RULES = "/apis/lifeboat.sh/v1alpha1/drainrules"
MAINTENANCES = "/apis/lifeboat.sh/v1alpha1/maintenances"
EVACUATIONS = "/apis/lifeboat.sh/v1alpha1/evacuations"
CLUSTER = "lab"
CONTROL_PLANE_MACHINE = "cluster.x-k8s.io/control-plane"
_CLUSTER_API_HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/"


@dataclass(frozen=True)
class Platform:
    """Its kind of machine, or another of its resources."""

    name: str
    group: str
    kind: str
    versions: tuple[str, ...]
    no_drain: str = ""
    finalizer: str = ""
    namespaced: bool = True

    @property
    def plural(self) -> str:
        return f"{self.kind.lower()}s"

    def path(self, namespace: str = "") -> str:
        space = f"/namespaces/{namespace}" if namespace and self.namespaced else ""
        return f"/apis/{self.group}/{self.versions[0]}{space}/{self.plural}"

    def crd(self) -> Json:
        anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [
            {"name": each, "served": True, "storage": index == 0, "schema": anything, "subresources": {"status": {}}}
            for index, each in enumerate(self.versions)
        ]
        spec = {
            "group": self.group,
            "scope": "Namespaced" if self.namespaced else "Cluster",
            "names": {"kind": self.kind, "plural": self.plural},
            "versions": versions,
        }
        return {"metadata": {"name": f"{self.plural}.{self.group}"}, "spec": spec}

    def create(self, api: Api, namespace: str, metadata: Json, spec: Json) -> str:
        """Returns the object's path."""
        header = {"apiVersion": f"{self.group}/{self.versions[0]}", "kind": self.kind}
        api.create(self.path(namespace), {**header, "metadata": metadata, "spec": spec})
        return f"{self.path(namespace)}/{metadata['name']}"


OPENSHIFT = Platform(
    "openshift",
    "machine.openshift.io",
    "Machine",
    ("v1beta1",),
    "machine.openshift.io/exclude-node-draining",
    "machine.machine.openshift.io",
)
CLUSTER_API = Platform(
    "cluster-api",
    "cluster.x-k8s.io",
    "Machine",
    ("v1beta1", "v1beta2"),
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "machine.cluster.x-k8s.io",
)
KARPENTER = Platform(
    "karpenter", "karpenter.sh", "NodeClaim", ("v1",), finalizer="karpenter.sh/termination", namespaced=False
)
PLATFORMS = (OPENSHIFT, CLUSTER_API, KARPENTER)
CLUSTERS = Platform("", CLUSTER_API.group, "Cluster", CLUSTER_API.versions)
DRAIN_RULES = Platform("", CLUSTER_API.group, "MachineDrainRule", CLUSTER_API.versions)
MACHINE_DEPLOYMENTS = Platform("", CLUSTER_API.group, "MachineDeployment", CLUSTER_API.versions)
MACHINE_SETS = Platform("", OPENSHIFT.group, "MachineSet", OPENSHIFT.versions)
NODE_POOLS = Platform("", KARPENTER.group, "NodePool", ("v1",), namespaced=False)
CLUSTER_VERSIONS = Platform("", "config.openshift.io", "ClusterVersion", ("v1",), namespaced=False)
FENCE_TEMPLATES = Platform("", "remediator.invalid", "FenceTemplate", ("v1",))
FENCES = Platform("", "remediator.invalid", "Fence", ("v1",))
MEDIK8S = Platform("", "self-node-remediation.medik8s.io", "SelfNodeRemediation", ("v1alpha1",))
MEDIK8S_TEMPLATES = Platform("", MEDIK8S.group, "SelfNodeRemediationTemplate", MEDIK8S.versions)
REMEDIATORS = (FENCE_TEMPLATES, FENCES, MEDIK8S_TEMPLATES, MEDIK8S)
RESOURCES = (
    *PLATFORMS,
    CLUSTERS,
    DRAIN_RULES,
    MACHINE_DEPLOYMENTS,
    MACHINE_SETS,
    NODE_POOLS,
    CLUSTER_VERSIONS,
    *REMEDIATORS,
)


def install_crds(cluster: Cluster) -> None:
    cluster.kubectl("create", "-f", REPOSITORY / "deploy/helm/lifeboat/crds")
    for platform in RESOURCES:
        cluster.api.create(CRDS, platform.crd())
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    for path in (POLICIES, *(each.path() for each in RESOURCES)):
        wait_for(path, partial(cluster.api.find, path.rpartition("/")[0]))


def pre_drain_hooks(machine: Json) -> list[str]:
    listed = machine.get("spec", {}).get("lifecycleHooks", {}).get("preDrain", [])
    annotated = [key for key in machine["metadata"].get("annotations", {}) if key.startswith(_CLUSTER_API_HOOK)]
    return [each["name"] for each in listed] + [key.removeprefix(_CLUSTER_API_HOOK) for key in annotated]


class Machine:
    """Or a NodeClaim. Like a real one, it has its platform's finalizer."""

    def __init__(
        self,
        api: Api,
        platform: Platform,
        namespace: str,
        node: Node | None,
        owned: bool = True,
        labels: Mapping[str, str] | None = None,
        cluster: str = CLUSTER,
        owner: Json | None = None,
    ) -> None:
        self._api = api
        self.platform = platform
        self.namespace = namespace
        self.name = unique("machine")
        self.path = f"{platform.path(namespace)}/{self.name}"
        owner = owner or {
            "apiVersion": "lab.invalid/v1",
            "kind": "MachineSet",
            "name": "workers",
            "uid": str(uuid.uuid4()),
            "controller": True,
        }
        provider_id = {"providerID": node.get()["spec"].get("providerID", "")} if node else {}
        spec = {"clusterName": cluster, **provider_id} if platform is CLUSTER_API else provider_id
        metadata = {
            "name": self.name,
            "labels": {
                **({"cluster.x-k8s.io/cluster-name": cluster} if platform is CLUSTER_API else {}),
                **(labels or {}),
            },
            "finalizers": [platform.finalizer],
            "ownerReferences": [owner] if owned else [],
        }
        platform.create(api, namespace, metadata, spec)
        if node:
            claim = {"nodeName": node.name, **provider_id}
            self.patch({"status": claim if platform is KARPENTER else {"nodeRef": {"name": node.name}}})
        if node and platform is KARPENTER:
            node.patch({"metadata": {"finalizers": [platform.finalizer]}})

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
