"""What one test has to itself: a node, a namespace, a metadata service and a user."""

import os
from contextlib import ExitStack
from pathlib import Path

from lab.admission import Webhook
from lab.api import Api
from lab.kubelet import STOP_SECONDS
from lab.lifeboat import CHECKED_BINARY, Lifeboat
from lab.metadata import Metadata
from lab.objects import Namespace, Node
from lab.relays import Meddler
from lab.waiting import wait_for

BINARY = Path(os.environ.get("LIFEBOAT_BINARY", CHECKED_BINARY)).resolve()
RECORD = "lifeboat.sh/evacuation"
EXCLUSION_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers"


def annotated(annotations):
    return {"annotations": annotations}


def lingering(annotations=None):
    """A pod that stays Terminating until the test removes it."""
    return annotated({STOP_SECONDS: "never", **(annotations or {})})


def of_app(app, annotations=None):
    return {"labels": {"app": app}, "annotations": annotations or {}}


def rule(resources, verbs, group=""):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


class Stage(ExitStack):
    """Starts Lifeboat, and at the end checks that each process was still running, and stops cleanly."""

    def __init__(self, cluster, folder):
        super().__init__()
        self.cluster = cluster
        self.api = cluster.api
        self.folder = folder
        self.running = []

    def become(self, user):
        self.user = user
        self.requests = user.requests
        self.kubeconfig = self.cluster.kubeconfig(user.identity)

    def meddler(self):
        authority = self.cluster.authority
        upstream = Api(self.cluster.port, authority.client_context(self.user.identity))
        meddler = self.enter_context(Meddler(upstream, authority.server_context()))
        self.kubeconfig = self.cluster.kubeconfig({}, server=meddler.url)
        return meddler

    def launch(self, arguments, **settings):
        process = Lifeboat(arguments, self.folder, **{"binary": BINARY, **settings})
        self.running.append(process)
        return process

    def webhook(self, resources, judge):
        return self.enter_context(Webhook(self.cluster, self.user, resources, judge))

    def crash(self, process):
        self.running.remove(process)
        print(process.log())
        process.kill()

    def __exit__(self, *error):
        try:
            outcomes = [(process.exit_code, process.terminate()) for process in self.running]
            for process in self.running:
                print(process.log())
            assert all(outcome == (None, 0) for outcome in outcomes), outcomes
        finally:
            for process in self.running:
                process.kill()
            super().__exit__(*error)


class Scene(Stage):
    def __init__(self, cluster, folder):
        super().__init__(cluster, folder)
        self.node = Node(self.api)
        self.ns = Namespace(self.api)
        self.metadata = self.enter_context(Metadata())
        self.act_as("lifeboat-agent")

    def act_as(self, role):
        self.become(self.cluster.add_user(role))

    def start(self, *flags, **settings):
        credentials = [f"--kubeconfig={self.kubeconfig}"] if self.kubeconfig else []
        arguments = ["agent", f"--node-name={self.node.name}", *credentials, *flags]
        return self.launch(arguments, **{"metadata_url": self.metadata.url, **settings})

    def start_idle(self, *flags, **settings):
        """Returns once the agent is polling."""
        agent = self.start(*flags, **settings)
        self.metadata.await_polls(count=2)
        return agent

    def pod(self, name, metadata=None, **spec):
        return self.ns.run_pod(name, self.node, metadata, **spec)

    def blocked_pod(self, name, metadata=None, **spec):
        """Behind a budget, named after it, that allows no disruption."""
        self.pod(name, {"labels": {"app": name}, **(metadata or {})}, **spec)
        self.ns.add_budget(f"{name}-budget", name, min_available=1)

    def await_cordoned(self):
        wait_for("the cordon", self.node.is_cordoned)

    def await_drained(self):
        wait_for("the drain to finish", self.node.has_finished_draining)

    def await_restored(self):
        wait_for("the record to go", lambda: RECORD not in self.node.annotations())
        wait_for("the conditions to go", lambda: list(self.node.conditions()) == ["Ready"])

    def await_status(self, text):
        wait_for(f'"{text}" in the drain status', lambda: text in self.node.drain_status())
        return self.node.drain_status()

    def await_event(self, reason):
        return wait_for(f"an Event {reason}", lambda: self.node.events(reason))[0]

    def await_gone(self, pod):
        wait_for(f"pod {pod} to go", lambda: self.ns.pod(pod) is None)

    def await_evicted(self, pod):
        accepted = wait_for(
            f"{pod}'s eviction", lambda: [each for each in self.requests.evictions(pod) if each.accepted]
        )
        return accepted[0]

    def await_deleted(self, pod):
        return wait_for(f"{pod}'s deletion", lambda: self.requests.deletions(pod))[0]

    def await_refused(self, pod):
        return wait_for(f"a refusal for {pod}", lambda: [e for e in self.requests.evictions(pod) if not e.accepted])[0]
