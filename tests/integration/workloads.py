"""Deployments that stay on one test's own nodes."""

from lab.kubelet import READY, START_SECONDS, pod_path, running_status
from lab.objects import is_ready, pod_spec
from lab.platforms import EVACUATIONS
from lab.readiness import ReadyCounts
from lab.waiting import wait_for

REPLACE_FIRST = {"lifeboat.sh/drain": "replace-first"}
MARK = "lifeboat.sh/replacing"
HASH = "pod-template-hash"


def pool_node(stage, **labels):
    return stage.node({"pool": stage.ns.name, **labels})


class App:
    """Returns once all its pods are Ready."""

    def __init__(self, stage, name="web", annotations=None, replicas=1, pod=None, **spec):
        self.stage, self.name = stage, name
        self.path = f"/apis/apps/v1/namespaces/{stage.ns.name}/deployments/{name}"
        template = {
            "metadata": {"annotations": annotations or {}},
            "spec": pod_spec(nodeSelector={"pool": stage.ns.name}, **(pod or {})),
        }
        stage.ns.add_workload("deployments", name, template, replicas=replicas, **spec)
        wait_for("it to be available", lambda: stage.api.get(self.path)["status"].get("readyReplicas") == replicas)
        self.first = self.names()

    def pods(self):
        return self.stage.api.items(f"{self.stage.ns.path}/pods?labelSelector=app={self.name}")

    def names(self):
        return sorted(each["metadata"]["name"] for each in self.pods())

    def serving(self):
        return [each for each in self.pods() if is_ready(each) and "deletionTimestamp" not in each["metadata"]]

    def await_detached(self):
        """Returns once each of the first pods has a replacement, Ready or not."""
        wait_for("the replacements", lambda: len(self.pods()) == 2 * len(self.first))
        assert all(HASH not in self.stage.ns.pod_metadata(each, "labels") for each in self.first)

    def await_whole(self, replicas=1):
        """All its pods are its ReplicaSets' own, and serve."""

        def is_whole():
            pods = self.pods()
            owned = [each for each in pods if each["metadata"].get("ownerReferences") and is_ready(each)]
            return len(pods) == len(owned) == replicas and MARK not in str([each["metadata"] for each in pods])

        wait_for(f"{replicas} pods, with no orphan", is_whole)


class Workload:
    """Of any kind, with a Ready pod on each of `homes`. Its later pods are Ready only when the test says so."""

    def __init__(self, stage, homes, kind="deployments", name="web", annotations=None, labels=None, spec=None, **pod):
        self.stage, self.name = stage, name
        self.path = f"/apis/apps/v1/namespaces/{stage.ns.name}/{kind}/{name}"
        template = {
            "metadata": {
                "annotations": {READY: "false", **(annotations or {})},
                "labels": {"app": name, **(labels or {})},
            },
            "spec": pod_spec(**{"nodeSelector": {"pool": stage.ns.name}, **pod}),
        }
        more = {"serviceName": name, "podManagementPolicy": "Parallel"} if kind == "statefulsets" else {}
        stage.ns.add_workload(kind, name, template, replicas=0, **more, **(spec or {}))
        others = stage.api.items(f"/api/v1/nodes?labelSelector=pool={stage.ns.name}")
        for count, home in enumerate(homes, 1):
            self._open_only(home.name, others)
            self.scale(count)
            wait_for("its pod", lambda count=count: len(self.started()) == count)
        self._open_only(None, others)
        self.make_ready()
        assert sorted(each["spec"]["nodeName"] for each in self.pods()) == sorted(each.name for each in homes)

    def _open_only(self, name, nodes):
        def has_taints(path):
            return bool(self.stage.api.get(path)["spec"].get("taints"))

        for each in nodes:
            path, is_closed = f"/api/v1/nodes/{each['metadata']['name']}", name not in (None, each["metadata"]["name"])
            self.stage.api.patch(path, {"spec": {"unschedulable": is_closed}})
            wait_for("the cordon's taint", lambda path=path, is_closed=is_closed: has_taints(path) == is_closed)

    def scale(self, replicas):
        self.stage.api.patch(self.path, {"spec": {"replicas": replicas}})

    def pods(self):
        found = self.stage.api.items(f"{self.stage.ns.path}/pods?labelSelector=app={self.name}")
        return [each for each in found if "deletionTimestamp" not in each["metadata"]]

    def started(self):
        return [each for each in self.pods() if each["status"]["phase"] == "Running"]

    def await_unready(self, count=1):
        wait_for("a replacement", lambda: sum(not is_ready(each) for each in self.started()) == count)

    def make_ready(self, most=None):
        for pod in [each for each in self.started() if not is_ready(each)][:most]:
            self.stage.api.patch(pod_path(pod) + "/status", running_status())


def starts_itself(annotations=None):
    """For a Workload whose later pods are Ready after a second."""
    return {READY: "true", START_SECONDS: "1", **(annotations or {})}


def count_ready(stage):
    return ReadyCounts(stage.api, f"{stage.ns.path}/pods")


def add_job(api, space, name, node_labels, **spec):
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": pod_spec(nodeSelector=node_labels, restartPolicy="Never"),
    }
    path = f"/apis/batch/v1/namespaces/{space.name}/jobs"
    api.create(path, {"metadata": {"name": name}, "spec": {"template": template, **spec}})
    return f"{path}/{name}"


def finish(api, pod):
    api.patch(
        pod_path(pod) + "/status",
        {"status": {"phase": "Succeeded", "conditions": [{"type": "Ready", "status": "False"}]}},
    )


def await_evacuation(stage, node, holds=lambda _: True):
    def find():
        return [
            each["spec"]
            for each in stage.api.items(EVACUATIONS)
            if each["spec"]["node"] == node.name and holds(each["spec"])
        ]

    return wait_for(f"the Evacuation of {node.name}", find)[0]


def of_size(cpu):
    return {"containers": [{"name": "app", "image": "app.invalid/app:1", "resources": {"requests": {"cpu": cpu}}}]}


def local_claim(stage, node, name="data"):
    """Bound, as the volume controller would leave it. Returns the pod's volumes."""
    volume = f"{stage.ns.name}-{name}"
    on_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node.name]}]}
    add_bound_claim(stage.api, stage.ns, name, volume, on_node, {"local": {"path": "/data"}})
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}}]


def add_bound_claim(api, space, name, volume, term, source):
    size = {"storage": "1Gi"}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    affinity = {"required": {"nodeSelectorTerms": [term]}}
    api.create(
        "/api/v1/persistentvolumes",
        {"metadata": {"name": volume}, "spec": {**spec, **source, "capacity": size, "nodeAffinity": affinity}},
    )
    api.create(
        f"{space.path}/persistentvolumeclaims",
        {
            "metadata": {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {**spec, "resources": {"requests": size}, "volumeName": volume},
        },
    )
