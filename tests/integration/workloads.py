"""Deployments that stay on one test's own nodes."""

from lab.objects import is_ready, pod_spec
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
