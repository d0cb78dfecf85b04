"""A fleet whose nodes have machines behind them."""

import json
import time
from contextlib import suppress

from fleet import Fleet

from lab import moto
from lab.api import ApiError
from lab.aws_front import MACHINES_POLICY, actions_of
from lab.objects import unique
from lab.platforms import CLUSTER, CLUSTERS, POLICIES, RESOURCES, Machine
from lab.stand_ins import PlatformController
from lab.waiting import rfc3339, wait_for

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
GPU = "AcceleratedHardwareReady"
REPAIR = "--enable-node-repair"
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


def clear_platforms(api):
    for platform in RESOURCES:
        for each in api.items(platform.path()):
            path = f"{platform.path(each['metadata'].get('namespace', ''))}/{each['metadata']['name']}"
            with suppress(ApiError):  # It has gone with its owner, or with its finalizer.
                api.patch(path, {"metadata": {"finalizers": None}})
                api.delete(path)


class Estate(Fleet):
    def __init__(self, cluster, folder, moto_url):
        super().__init__(cluster, folder, moto_url)
        self.api.delete(POLICIES)
        clear_platforms(self.api)
        cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": self.user.name})
        self.aws.allowed |= actions_of(MACHINES_POLICY)
        self.ec2 = moto.client(moto_url, "ec2")

    def start_on_aws(self, *flags):
        return self.start(f"--aws-region={moto.REGION}", *flags)

    def allow(self, *rules):
        name = unique("more")
        roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
        self.api.create(roles, {"metadata": {"name": name}, "rules": list(rules)})
        self.cluster.grant(name, {"kind": "User", "name": self.user.name})

    def machine(self, platform, node, **settings):
        return Machine(self.api, platform, self.ns.name, node, **settings)

    def add_cluster(self, labels=None, **spec):
        """Cluster API's. Returns its path."""
        return CLUSTERS.create(self.api, self.ns.name, {"name": CLUSTER, "labels": labels or {}}, spec)

    def grouped_nodes(self, count, labels=None):
        return [self.node(labels, instance_id=each) for each in moto.run_grouped_instances(self.moto_url, count)]

    def hooked_machine(self, platform, node, **settings):
        machine = self.machine(platform, node, **settings)
        wait_for("our hook", machine.has_our_hook)
        return machine

    def run_platform(self, platform):
        return self.enter_context(PlatformController(self.api, platform, self.ns.name))

    def state_of(self, node):
        return self.ec2.describe_instances(InstanceIds=[node.instance_id])["Reservations"][0]["Instances"][0]["State"][
            "Name"
        ]

    def await_terminated(self, node):
        wait_for("the instance to end", lambda: self.state_of(node) == "terminated", interval=0.2)

    def policy(self, toleration="0s", **spec):
        """A value of None leaves a field out. The instances of ec2_nodes() are in no group."""
        conditions = [{"type": GPU, "status": "False", "toleration": toleration}]
        conditions += [{"type": "Ready", "status": each, "toleration": toleration} for each in ("False", "Unknown")]
        spec = {"conditions": conditions, "maxUnhealthy": "100%", "terminateUngrouped": True, **spec}
        return Policy(self.api, {key: value for key, value in spec.items() if value is not None})


class Policy:
    def __init__(self, api, spec):
        self.api = api
        self.name = unique("policy")
        self.path = f"{POLICIES}/{self.name}"
        body = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "RepairPolicy", "metadata": {"name": self.name}}
        self.created = api.create(POLICIES, {**body, "spec": spec})

    def edit(self, **spec):
        self.api.patch(self.path, {"spec": spec})

    def status(self):
        return self.api.get(self.path).get("status", {})

    def await_entry(self, node, **fields):
        def matching():
            entries = self.status().get("unhealthyNodes", [])
            return [each for each in entries if each["name"] == node.name and fields.items() <= each.items()]

        return wait_for(f"{fields} for {node.name} in the policy's status", matching)[0]

    def await_warning(self, text):
        wait_for(f'a warning "{text}"', lambda: text in " ".join(self.status().get("warnings", [])))


def set_condition(node, kind=GPU, status="False", age=0, **more):
    now = time.time()
    times = {"lastHeartbeatTime": rfc3339(now), "lastTransitionTime": rfc3339(now - age)}
    node.patch({"status": {"conditions": [{"type": kind, "status": status, **times, **more}]}})


def repair_of(node):
    return json.loads(node.annotations().get("lifeboat.sh/repair", "{}"))


def await_hold(node, reason):
    return wait_for(
        f"a hold {reason}", lambda: [e for e in node.events("RepairBlocked") if f"({reason})" in e["message"]]
    )[0]
