"""What one test of the controller has to itself: all the nodes of a cluster, a queue and a user."""

import json

from scene import Stage

from lab import moto
from lab.aws_front import AwsFront
from lab.objects import Namespace, Node
from lab.platforms import EVACUATIONS, MAINTENANCES, OUR_DRAIN_RULES, PAUSES
from lab.waiting import wait_for


class Fleet(Stage):
    def __init__(self, cluster, folder, moto_url):
        super().__init__(cluster, folder)
        for node in self.api.items("/api/v1/nodes"):
            self.api.patch(f"/api/v1/nodes/{node['metadata']['name']}", {"metadata": {"finalizers": None}})
        self.api.delete("/api/v1/nodes")
        # An earlier test's would put its pods on this one's nodes.
        for space in {each["metadata"]["namespace"] for each in self.api.items("/apis/apps/v1/daemonsets")}:
            self.api.delete(f"/apis/apps/v1/namespaces/{space}/daemonsets")
        self.api.delete(PAUSES)
        self.api.delete(MAINTENANCES)
        self.api.delete(OUR_DRAIN_RULES)
        self.api.delete(EVACUATIONS)
        self.ns = Namespace(self.api)
        self.moto_url = moto_url
        self.aws = self.enter_context(AwsFront(moto_url))
        self.queue = moto.Queue(moto_url)
        self.lease_path = f"/apis/coordination.k8s.io/v1/namespaces/{self.ns.name}/leases/lifeboat"
        self.become(cluster.add_controller_user(self.ns.name))

    def __exit__(self, *error):
        super().__exit__(*error)
        assert self.aws.bad_signatures == []

    def start(self, *flags, **settings):
        arguments = ["controller", f"--kubeconfig={self.kubeconfig}", f"--pod-namespace={self.ns.name}", *flags]
        return self.launch(arguments, **{"aws_endpoint": self.aws.url, **settings})

    def start_on_queue(self, *flags, **settings):
        return self.start(f"--queue-url={self.queue.url}", f"--aws-region={moto.REGION}", *flags, **settings)

    def start_agent(self, node, metadata, role, *flags, **settings):
        kubeconfig = self.cluster.kubeconfig(self.cluster.add_user(role).identity)
        arguments = ["agent", f"--node-name={node.name}", f"--kubeconfig={kubeconfig}", *flags]
        return self.launch(arguments, metadata_url=metadata.url, **settings)

    def stop(self, controller):
        self.running.remove(controller)
        assert controller.terminate() == 0
        print(controller.log())

    def crash_leader(self, controller):
        """And spares the test the wait for its Lease to run out."""
        self.crash(controller)
        self.api.patch(self.lease_path, {"spec": {"holderIdentity": ""}})

    def node(self, labels=None, **settings):
        return Node(self.api, labels=labels, **settings)

    def instances(self, count=1, **settings):
        return moto.run_instances(self.moto_url, count, **settings)

    def ec2_nodes(self, count, **settings):
        return [self.node(instance_id=each) for each in self.instances(count, **settings)]

    def ec2_node(self, **settings):
        return self.ec2_nodes(1, **settings)[0]

    def blocked_pod(self, name, node, **spec):
        """Behind a budget that allows no disruption, until unblock()."""
        self.ns.run_pod(name, node, {"labels": {"app": name}}, **spec)
        self.ns.add_budget(name, name, min_available=1)

    def unblock(self, name):
        self.api.delete(f"{self.ns.budgets_path}/{name}")

    def pause(self, **spec):
        """Returns its path."""
        header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "Pause", "metadata": {"generateName": "by-hand-"}}
        return f"{PAUSES}/{self.api.create(PAUSES, {**header, 'spec': spec})['metadata']['name']}"

    def holder(self):
        return (self.api.find(self.lease_path) or {}).get("spec", {}).get("holderIdentity", "")

    def await_leader(self, pod_name):
        wait_for(f"{pod_name} to lead", lambda: self.holder().startswith(f"{pod_name}_"))

    def await_renewals(self, count=1):
        """For showing that something does not happen: by then the leader has had its chance."""
        target = len(self.requests.of("update", "leases")) + count + 1
        wait_for("the Lease to be renewed", lambda: len(self.requests.of("update", "leases")) >= target)

    def open_hooks(self):
        ledger = self.api.find(f"{self.ns.path}/configmaps/lifeboat-hooks") or {}
        return [json.loads(text) for text in ledger.get("data", {}).values()]


def await_drained(*nodes):
    for node in nodes:
        wait_for(f"{node.name} to be drained", node.has_finished_draining)


def await_blocked(node):
    wait_for(f"{node.name}'s drain to be blocked", lambda: "allows no disruption" in node.drain_status())


def await_event(node, reason):
    return wait_for(f"an Event {reason}", lambda: node.events(reason))[0]


def await_notice(node, **fields):
    """A value of None means that the field is absent."""

    def matching():
        return [each for each in node.notices() if all(each.get(key) == value for key, value in fields.items())]

    return wait_for(f"a notice with {fields}", matching)[0]
