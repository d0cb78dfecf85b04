"""--agent-image: from a NodeAgent to a DaemonSet, and back to its status."""

import time

import pytest

from lab.api import ApiError
from lab.kubelet import pod_path
from lab.lifeboat import NOWHERE
from lab.waiting import wait_for

AGENTS = "/apis/lifeboat.sh/v1alpha1/nodeagents"
IMAGE = "image.invalid/lifeboat:1"
SPOT_LABELS = {
    "machine.openshift.io/interruptible-instance": "",
    "cluster.x-k8s.io/interruptible": "",
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "SPOT",
    "node.kubernetes.io/lifecycle": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "cloud.google.com/gke-spot": "true",
    "node-lifecycle": "spot",
    "lifecycle": "Ec2Spot",
    "node-role.kubernetes.io/spot-worker": "true",
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "kubernetes.azure.com/priority": "spot",
    "scheduling.cast.ai/spot": "true",
}


class Operated:
    def __init__(self, fleet):
        self.fleet = fleet
        self.api = fleet.api
        self.path = f"{AGENTS}/main"
        self.set_path = f"/apis/apps/v1/namespaces/{fleet.ns.name}/daemonsets/main-agent"
        self.subject = {"kind": "User", "name": fleet.user.name}
        fleet.cluster.grant("lifeboat-controller-operator", self.subject)
        fleet.callback(self.api.delete, self.set_path)
        fleet.callback(self.api.delete, self.path)

    def allow_daemon_sets(self):
        self.fleet.cluster.grant("lifeboat-controller-operator-namespaced", self.subject, self.fleet.ns.name)

    def create(self, spec):
        self.api.create(
            AGENTS,
            {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "NodeAgent", "metadata": {"name": "main"}, "spec": spec},
        )

    def start(self, spec, *flags):
        self.create(spec)
        return self.fleet.start(f"--agent-image={IMAGE}", *flags)

    def await_state(self, reason, **counts):
        """Returns the types of the conditions that are True, and the message."""

        def current():
            agent = self.api.get(self.path)
            status = agent.get("status", {})
            counts["observedGeneration"] = agent["metadata"]["generation"]
            return (
                counts.items() <= status.items()
                and status["conditions"][0]["reason"] == reason
                and status["conditions"]
            )

        conditions = wait_for(f"the NodeAgent to be {reason}", current)
        return [each["type"] for each in conditions if each["status"] == "True"], conditions[0]["message"]

    def pod_spec(self):
        return wait_for("the DaemonSet", lambda: self.api.find(self.set_path))["spec"]["template"]["spec"]

    def is_rolled_out(self):
        found = self.api.get(self.set_path)
        done = {"observedGeneration": found["metadata"]["generation"], "updatedNumberScheduled": 1, "numberReady": 1}
        return done.items() <= found["status"].items()

    def nodes_with_agents(self):
        return {each["spec"].get("nodeName") for each in self.fleet.ns.pods()}

    def writes(self):
        return [each for each in self.fleet.requests.writes() if each.resource != "leases"]


@pytest.fixture
def operated(fleet):
    made = Operated(fleet)
    made.allow_daemon_sets()
    return made


def test_by_default_each_kind_of_spot_node_gets_a_hardened_report_only_agent(fleet, operated):
    """nth#127"""
    spots = [fleet.node({key: value}) for key, value in SPOT_LABELS.items()]
    spots[0].patch({"spec": {"taints": [{"key": "odd", "effect": "NoExecute"}]}})
    fleet.node({"karpenter.sh/capacity-type": "on-demand"})
    fleet.node({**SPOT_LABELS, "kubernetes.io/os": "windows"})
    operated.start({})

    assert operated.await_state("AsExpected", readyAgents=len(spots), nodesWithoutAgent=0)[0] == ["Available"]

    assert operated.nodes_with_agents() == {node.name for node in spots}
    spec = operated.pod_spec()
    [agent] = spec["containers"]
    assert (spec["priorityClassName"], spec["hostNetwork"]) == ("system-node-critical", True)
    assert (agent["image"], agent["args"]) == (IMAGE, ["agent", "--report-only"])
    security = agent["securityContext"]
    assert (security["runAsNonRoot"], security["readOnlyRootFilesystem"], security["capabilities"]) == (
        True,
        True,
        {"drop": ["ALL"]},
    )
    assert {"name": "INSTANCE_METADATA_URL", "value": NOWHERE} in agent["env"]


@pytest.mark.parametrize("selector", [{"pool": "a"}, {"matchLabels": {"pool": "a"}}], ids=["plain", "selector"])
def test_all_nodes_can_be_narrowed_in_either_form(fleet, operated, selector):
    chosen, _ = fleet.node({"pool": "a"}), fleet.node({"pool": "b"})
    operated.start({"nodes": "All", "nodeSelector": selector})
    operated.await_state("AsExpected", readyAgents=1)
    assert operated.nodes_with_agents() == {chosen.name}


def test_a_spec_sets_only_the_agents_settings_and_its_text_stays_text(operated):
    spec = {
        "image": "evil",
        "args": ["sh"],
        "instanceMetadataURL": f"{NOWHERE}/$(SECRET)",
        "jsonLogging": True,
        "cloud": "AWS",
    }
    operated.start(spec, '--agent-env=[{"name":"NO_PROXY","value":"*"}]')
    [agent] = operated.pod_spec()["containers"]
    variables = {each["name"]: each.get("value") for each in agent["env"]}
    assert (agent["image"], agent["args"]) == (IMAGE, ["agent", "--report-only"])
    expected = {
        "INSTANCE_METADATA_URL": f"{NOWHERE}/$$(SECRET)",
        "JSON_LOGGING": "true",
        "CLOUD": "aws",
        "NO_PROXY": "*",
    }
    assert expected.items() <= variables.items()

    operated.api.patch(operated.path, {"spec": {"jsonLogging": None}})
    wait_for("the variable to go", lambda: "JSON_LOGGING" not in str(operated.pod_spec()))


def test_an_edited_or_deleted_daemon_set_is_put_back_and_an_unchanged_one_costs_no_write(fleet, operated):
    fleet.node(SPOT_LABELS)
    first = operated.start({})
    operated.await_state("AsExpected", readyAgents=1)
    wanted = operated.pod_spec()
    edits = [
        {"containers": [{"name": "agent", "image": "other"}]},
        {"nodeSelector": {"never": "matches"}},
        {"containers": [{"name": "agent", "command": ["sh"]}, {"name": "sidecar", "image": "other"}]},
        {"tolerations": None},
    ]
    for edit in edits:
        operated.api.patch(operated.set_path, {"spec": {"template": {"spec": edit}}})
        wait_for(f"{edit} to be undone", lambda: operated.pod_spec() == wanted)
    operated.api.delete(operated.set_path)
    assert operated.pod_spec() == wanted
    wait_for("the rollout", operated.is_rolled_out)
    operated.await_state("AsExpected", readyAgents=1)
    fleet.await_renewals()
    fleet.stop(first)
    before = len(operated.writes())

    fleet.start(f"--agent-image={IMAGE}").await_log("1 of 1 agents are Ready")
    fleet.await_renewals()
    assert operated.writes()[before:] == []

    operated.api.delete(operated.path)
    wait_for("the DaemonSet to go", lambda: operated.api.find(operated.set_path) is None)


@pytest.mark.parametrize("way", ["while-it-is-put-back", "by-cloud-none", "with-its-node-agent"])
def test_a_deleted_daemon_sets_name_is_left_free_until_kubernetes_has_let_go_of_it(fleet, operated, way):
    meddler = fleet.meddler()
    fleet.node(SPOT_LABELS)
    operated.start({})
    operated.await_state("AsExpected", readyAgents=1)
    first_uid = operated.api.get(operated.set_path)["metadata"]["uid"]

    def delete_before_the_write(request):
        if request.method == "PATCH" and "/daemonsets/" in request.path:
            meddler.intercept = lambda _: None
            operated.api.delete(operated.set_path)

    def await_deletion():
        wait_for(
            "the DaemonSet to go",
            lambda: (operated.api.find(operated.set_path) or {}).get("metadata", {}).get("uid") != first_uid,
        )

    began = time.time()
    if way == "while-it-is-put-back":
        meddler.intercept = delete_before_the_write
        operated.api.patch(operated.set_path, {"spec": {"template": {"spec": {"tolerations": None}}}})
        await_deletion()
    elif way == "by-cloud-none":
        operated.api.patch(operated.path, {"spec": {"cloud": "None"}})
        await_deletion()
        operated.api.patch(operated.path, {"spec": {"cloud": "AWS"}})
    else:
        operated.api.delete(operated.path)
        await_deletion()
        operated.create({})

    [again] = wait_for(
        "the next DaemonSet",
        lambda: [each for each in fleet.requests.of("patch", "daemonsets") if each.code == 201][1:],
    )
    assert again.received - began >= 2
    wait_for("the rollout", operated.is_rolled_out)
    operated.await_state("AsExpected", readyAgents=1)


def test_a_node_agent_that_selects_no_node_says_so(fleet, operated):
    """kops#9383"""
    fleet.node()
    operated.start({"gcpPreemptionNotice": "120s"})

    assert "nodes: All" in operated.await_state("NoNodesSelected", desiredAgents=0)[1]
    assert {"name": "GCP_PREEMPTION_NOTICE", "value": "120s"} in operated.pod_spec()["containers"][0]["env"]


def test_cloud_none_deploys_nothing_and_says_so(fleet, operated):
    fleet.node(SPOT_LABELS)
    operated.start({})
    operated.await_state("AsExpected")

    operated.api.patch(operated.path, {"spec": {"cloud": "None"}})

    assert operated.await_state("NoCloud", nodesWithoutAgent=0) == ([], "cloud is None, so nothing is deployed")
    assert operated.api.find(operated.set_path) is None


def test_an_agent_that_cannot_start_is_degraded_with_the_cause(fleet, operated):
    """mao#628"""
    fleet.node(SPOT_LABELS)
    operated.start({})
    operated.await_state("AsExpected", readyAgents=1)
    [pod] = fleet.ns.pods()

    def report(ready, state):
        container = {"name": "agent", "image": IMAGE, "imageID": "", "ready": ready, "restartCount": 0, "state": state}
        operated.api.patch(
            pod_path(pod) + "/status",
            {"status": {"conditions": [{"type": "Ready", "status": str(ready)}], "containerStatuses": [container]}},
        )

    report(False, {"waiting": {"reason": "ContainerCreating"}})
    assert operated.await_state("RollingOut", nodesWithoutAgent=1)[0] == ["Progressing"]
    report(False, {"waiting": {"reason": "RunContainerError", "message": "no such file"}})
    holding, message = operated.await_state("AgentNotReady")
    assert (holding, message.endswith("RunContainerError no such file")) == (["Degraded"], True)
    report(True, {"running": {}})
    operated.await_state("AsExpected")


def test_pods_that_are_refused_stall_the_rollout(fleet, operated):
    fleet.node(SPOT_LABELS)
    operated.api.patch(fleet.ns.path, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}})
    operated.start({"progressDeadlineSeconds": 2})
    holding, message = operated.await_state("RolloutStalled", nodesWithoutAgent=1)
    assert (holding, "host's network" in message) == (["Degraded"], True)


def test_a_daemon_set_that_cannot_be_written_is_degraded_until_it_can(fleet):
    operated = Operated(fleet)
    fleet.node(SPOT_LABELS)
    operated.start({})
    assert "forbidden" in operated.await_state("ApplyFailed", nodesWithoutAgent=1)[1]
    operated.allow_daemon_sets()
    operated.await_state("AsExpected")


def test_the_schema_refuses_what_could_not_be_deployed(fleet):
    for name, spec in {"x" * 58: {}, "a": {"nodes": "Some"}, "b": {"instanceMetadataURL": "metadata"}}.items():
        with pytest.raises(ApiError, match="HTTP 422"):
            fleet.api.create(
                AGENTS,
                {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "NodeAgent", "metadata": {"name": name}, "spec": spec},
            )
