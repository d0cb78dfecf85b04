"""Two real nodes, of which the first is a spot node, with the built image on both."""

import time
from pathlib import Path

from lab import serving
from lab.api import ApiError
from lab.helm import CHART, Release
from lab.metadata import Metadata
from lab.objects import Namespace, is_ready
from lab.real_node import BUSYBOX
from lab.servers import Reply, Server
from lab.waiting import wait_for

SPOT_LABEL = {"karpenter.sh/capacity-type": "spot"}


class Witness(Server):
    """Containers tell it what happens to them."""

    def __init__(self):
        self.heard = {}
        super().__init__()

    def answer(self, request):
        self.heard.setdefault(request.path.strip("/"), time.time())
        return Reply()

    def await_word(self, word):
        return wait_for(word, lambda: self.heard.get(word), timeout=90)


class RealCluster:
    def __init__(self, stack, images=()):
        self.cluster, (self.spot, self.other) = serving.start_real_cluster(stack, 2, images)
        self.api = self.cluster.api
        stack.callback(self.show_logs)
        self.spot.patch({"metadata": {"labels": SPOT_LABEL}})
        self.metadata = stack.enter_context(Metadata())
        self.witness = stack.enter_context(Witness())
        self.release = Release(self.cluster)
        self.ns = Namespace(self.api, "shop")

    def install(self, chart=CHART, **values):
        self.release.apply(
            {"instanceMetadataURL": self.metadata.url, **values}, nodes=(self.spot, self.other), chart=chart
        )
        if not values.get("standaloneAgents"):
            self.await_agents("Available")

    def await_agents(self, condition):
        def holding():
            agent = self.api.get("/apis/lifeboat.sh/v1alpha1/nodeagents/lifeboat")
            status = agent.get("status", {})
            current = status.get("observedGeneration") == agent["metadata"]["generation"]
            return current and [
                {**status, **each}
                for each in status["conditions"]
                if (each["type"], each["status"]) == (condition, "True")
            ]

        return wait_for(f"the NodeAgent to be {condition}", holding, timeout=120, interval=0.2)[0]

    def pods_of(self, component):
        """By node."""
        found = self.api.items(
            f"/api/v1/namespaces/lifeboat/pods?labelSelector=app.kubernetes.io/component={component}"
        )
        return {each["spec"].get("nodeName"): each for each in found}

    def leader(self):
        lease = self.api.get("/apis/coordination.k8s.io/v1/namespaces/lifeboat/leases/lifeboat")
        return lease["spec"].get("holderIdentity", "").partition("_")[0]

    def token_of(self, pod):
        """The one that the kubelet gave it."""
        volumes = Path(f"/proc/{self.spot.machine.pid}/root/var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes")
        return next(volumes.glob("*/kube-api-access-*/token")).read_text()

    def run_app(self, name, grace, seconds_to_stop, blocked=False):
        """On the spot node. It reports NAME/NODE/started, /sigterm and /done."""
        tell = f"wget -q -O - {self.witness.url}/{name}/$NODE"
        on_sigterm = f"{tell}/sigterm; sleep {seconds_to_stop}; {tell}/done; exit"
        script = f"trap '{on_sigterm}' TERM; {tell}/started; sleep 86400 & wait"
        node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
        container = {"name": "app", "image": BUSYBOX, "command": ["sh", "-c", script], "env": [node]}
        self.other.patch({"spec": {"unschedulable": True}})
        # A replacement that came first would give its budget room.
        metadata = {"annotations": {"lifeboat.sh/drain": "evict"} if blocked else {}}
        spec = {"hostNetwork": True, "terminationGracePeriodSeconds": grace, "containers": [container]}
        self.ns.add_workload("deployments", name, {"metadata": metadata, "spec": spec})
        self.witness.await_word(f"{name}/{self.spot.name}/started")
        self.other.patch({"spec": {"unschedulable": False}})
        wait_for("it to be Ready", lambda: all(map(is_ready, self.ns.pods())))
        if blocked:
            self.ns.add_budget(name, name, min_available=1)

    def run_service(self, name, annotations):
        """A web server on the spot node, behind a Service and `minAvailable: 1`. It starts in 3 s, and stops in 1."""
        self.other.patch({"spec": {"unschedulable": True}})
        serving.add_service(self.api, self.ns, name, 3, {"annotations": annotations})
        wait_for("its endpoint", lambda: serving.ready_endpoints(self.api, self.ns, name))
        self.other.patch({"spec": {"unschedulable": False}})
        self.ns.add_budget(name, name, min_available=1)

    def call(self, service):
        return serving.call(self.api, self.ns, service)

    def show_logs(self):
        print(self.cluster.kubectl("get", "pods", "--all-namespaces", "-o", "wide"))
        for pod in self.api.items("/api/v1/namespaces/lifeboat/pods"):
            name = pod["metadata"]["name"]
            try:
                print(name, self.api.get(f"/api/v1/namespaces/lifeboat/pods/{name}/log").get("text"))
            except ApiError as error:  # Its node has no power.
                print(name, error)
