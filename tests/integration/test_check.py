"""`lifeboat check`, on the chart's own objects. No container runs, so the test starts the controller itself."""

import json
import re

import pytest
import yaml
from by_hand import Command, as_person
from scene import Stage, rule

from lab import moto
from lab.control_plane import ControlPlane
from lab.helm import CHART, RELEASED_CHART, Release
from lab.kubelet import pod_path, running_status
from lab.objects import is_ready, pod_spec, unique
from lab.platforms import CRDS
from lab.waiting import wait_for

LINUX = {"kubernetes.io/os": "linux"}
SPOT = {"karpenter.sh/capacity-type": "spot", **LINUX}


def findings(stage, *flags, **settings):
    """Those that are not ok, as text by check."""
    command = Command(stage, "check", "-ojson", *flags, **settings)
    code = command.wait()
    report = json.loads(command.output())
    assert (code, report["passed"]) in ((0, True), (3, False))
    assert report["passed"] == all(each["state"] != "failed" for each in report["findings"])
    found = {}
    for each in report["findings"]:
        if each["state"] != "ok":
            assert each["fix"]
            found[each["check"]] = found.get(each["check"], "") + f"{each['state']}: {each['message']}. {each['fix']}. "
    return found


@pytest.fixture
def fleet(fleet):
    """It looks at every pod, so those that earlier tests have left must go."""
    fleet.api.delete("/apis/lifeboat.sh/v1alpha1/nodeagents")
    for kind in ("deployments", "replicasets", "statefulsets"):
        for each in fleet.api.items(f"/apis/apps/v1/{kind}"):
            if "lifeboat" in json.dumps(each["spec"]):
                fleet.api.delete(
                    f"/apis/apps/v1/namespaces/{each['metadata']['namespace']}/{kind}/{each['metadata']['name']}"
                )
    for pod in fleet.api.items("/api/v1/pods"):
        if re.search("lifeboat|handler", json.dumps(pod["spec"]["containers"])):
            fleet.api.delete(pod_path(pod), {"gracePeriodSeconds": 0})
    return fleet


def install(fleet, pods, **values):
    """Returns its name, once so many pods are Ready."""
    name = unique("lifeboat")
    release = Release(fleet.cluster, name, fleet.ns.name)
    release.apply({"replicas": 1, **values}, wait=False)
    fleet.callback(release.uninstall, "--no-hooks")
    if not values.get("standaloneAgents"):
        token = fleet.api.create(f"{fleet.ns.path}/serviceaccounts/{name}/token", {"spec": {}})["status"]["token"]
        fleet.kubeconfig = fleet.cluster.kubeconfig({"token": token})
        fleet.controller = fleet.start(
            f"--leader-election-id={name}",
            "--agent-image=localhost/lifeboat:dev",
            f"--agent-service-account={name}-agent",
        )
        fleet.controller.await_log("Leading")
    wait_for("its pods", lambda: sum(map(is_ready, fleet.ns.pods())) == pods)
    return name


def test_a_sound_install_passes_and_each_fault_is_named_with_its_fix(fleet):
    spot = fleet.node(SPOT)
    features = {"enableNodeRepair": True, "enableMaintenance": True, "machineAPI": "cluster-api", "makeRoom": True}
    name = install(fleet, 2, **features, replaceFirst=True)
    requests, kubeconfig = as_person(fleet)
    assert findings(fleet, kubeconfig=kubeconfig) == {}
    posted = {(each.resource, each.uri.endswith("?dryRun=All")) for each in requests.writes()}
    assert posted == {("subjectaccessreviews", False), ("pods/eviction", True)}
    assert "ok  agents       each of 1 spot node has an agent" in Command(fleet, "check").succeed()

    [agent] = [each for each in fleet.ns.pods() if "-agent-" in each["metadata"]["name"]]
    fleet.api.patch(pod_path(agent) + "/status", running_status(ready=False))
    role = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}"
    rules = [each for each in fleet.api.get(role)["rules"] if "pods/eviction" not in each["resources"]]
    fleet.api.patch(role, {"rules": [*rules, rule("events", "create")]})
    rival = pod_spec(containers=[{"name": "a", "image": "mirror.invalid/aws-node-termination-handler:v1"}])
    fleet.ns.add_workload("daemonsets", "nth", {"spec": rival})
    wait_for("its pod", lambda: len(fleet.ns.pods()) == 3)
    fleet.stop(fleet.controller)

    found = findings(fleet, "-n", fleet.ns.name)

    assert sorted(found) == ["agents", "handlers", "leader", "permissions"]
    assert f"a notice would be missed on {spot.name}" in found["agents"]
    assert f"{fleet.ns.name}/{name} may not create pods/eviction. " in found["permissions"]
    assert f"aws-node-termination-handler ({fleet.ns.name}/daemonset/nth)" in found["handlers"]


def test_standalone_agents_need_no_leader_but_every_spot_node(fleet):
    fleet.node({**SPOT, "covered": "yes"})
    install(fleet, 1, standaloneAgents=True, daemonsetNodeSelector={"covered": "yes"})
    assert findings(fleet) == {}
    bare = fleet.node(SPOT)
    assert bare.name in findings(fleet)["agents"]


def test_the_queue_its_instances_tags_and_their_groups_hooks(fleet):
    [instance] = moto.run_grouped_instances(fleet.moto_url, 1)
    node = fleet.node(SPOT, instance_id=instance)
    fleet.start_on_queue().await_log("Leading")
    aws = {"aws_endpoint": fleet.aws.url, "kubeconfig": fleet.kubeconfig, "env": {"AWS_REGION": moto.REGION}}
    fleet.cluster.grant("cluster-admin", {"kind": "User", "name": fleet.user.name})
    flags = [f"--queue-url={fleet.queue.url}"]
    assert findings(fleet, *flags, **aws)["queue"].startswith("unknown: the queue cannot be looked at")
    fleet.aws.allowed.add("sqs:GetQueueAttributes")

    found = findings(fleet, f"{flags[0]}-gone", **aws)

    assert list(found) == ["queue"]
    assert all(
        each in found["queue"] for each in ("there is no queue", f"ignored for {node.name}", "put-lifecycle-hook")
    )
    ec2, scaling = (moto.client(fleet.moto_url, each) for each in ("ec2", "autoscaling"))
    ec2.create_tags(Resources=[instance], Tags=[{"Key": moto.MANAGED_TAG, "Value": ""}])
    [member] = scaling.describe_auto_scaling_instances(InstanceIds=[instance])["AutoScalingInstances"]
    fleet.aws.start_hook(instance, group=member["AutoScalingGroupName"])
    assert findings(fleet, *flags, **aws) == {}
    assert {each.action for each in fleet.aws.calls} <= {
        "ReceiveMessage",
        "GetQueueAttributes",
        "DescribeInstances",
        "DescribeLifecycleHooks",
    }


def test_crds_of_the_last_release_are_named_by_the_check_and_by_the_controller(tmp_path):
    with ControlPlane(controllers=False) as plane, Stage(plane.cluster, tmp_path) as stage:
        for path in RELEASED_CHART.glob("crds/*"):
            stage.api.create(CRDS, yaml.safe_load(path.read_text()))
        wait_for("them to be served", lambda: "NodeAgent, RepairPolicy are older" in findings(stage).get("CRDs", ""))
        assert "no controller holds a Lease" in findings(stage)["leader"]
        stage.become(plane.cluster.add_controller_user())
        warning = stage.launch(["controller", f"--kubeconfig={stage.kubeconfig}"]).await_log("older than this release")
        assert ("Maintenance, NodeAgent, RepairPolicy" in warning, "kubectl apply" in warning) == (True, True)

        plane.cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", CHART / "crds")

        wait_for("the check to pass", lambda: findings(stage) == {})
