"""Replace goes by what the pool's owner wants."""

import pytest
from step_jobs import FIX, add_template, succeed
from workloads import App, Workload, of_size

from lab import moto
from lab.machine_groups import MachineGroup
from lab.objects import Node
from lab.platforms import CLUSTER_API, KARPENTER, OPENSHIFT
from lab.waiting import wait_for


def start_group(estate, platform, nodes, ready="True"):
    """Its replacements lack the label that the Maintenance selects."""

    def add_node():
        conditions = [{"type": "Ready", "status": ready}]
        return Node(estate.api, labels={"pool": estate.ns.name}, provider_id="", status={"conditions": conditions})

    estate.run_platform(platform)
    return estate.enter_context(MachineGroup(estate.api, platform, estate.ns.name, nodes, add_node))


def await_gone(estate, node):
    wait_for(f"{node.name} to go", lambda: estate.api.find(node.path) is None)


@pytest.mark.parametrize("platform", [CLUSTER_API, OPENSHIFT], ids=lambda each: each.name)
def test_each_replacement_is_awaited_until_it_is_ready_whatever_its_labels_and_name(estate, night, platform):
    first, second = night.pool(2)
    group = start_group(estate, platform, [first, second], ready="False")
    run = night.plan(steps=["Replace"], nodeNames=[first.name, second.name])
    night.start()

    for count, node in enumerate((first, second), 1):
        await_gone(estate, node)
        wait_for("its replacement", lambda count=count: len(group.replacements) == count)
        run.await_status(phase="Running", saying=f"{group.name} wants 2 nodes, and has 1 Ready")
        estate.await_renewals()
        assert (run.status()["phase"], group.machines[second.name].is_deleted()) == ("Running", count == 2)
        group.replacements[-1].set_ready("True")
    run.await_status(phase="Complete", done=2, nodes=2)


def test_a_scale_down_ends_the_wait_and_a_replacement_that_never_comes_halts_the_run(estate, night):
    first, second, third = night.pool(3)
    group = start_group(estate, CLUSTER_API, [first, second, third], ready="False")
    group.scale(2)
    run = night.plan(steps=["Replace"], returnTimeout="6s")
    night.start()

    await_gone(estate, second)
    [failed] = run.await_status(phase="Halted", done=1)["failedNodes"]
    assert (failed["name"], "wants 2 nodes" in failed["message"], third.is_cordoned()) == (second.name, True, False)


def test_an_auto_scaling_group_is_asked_what_it_wants(estate, night):
    first, second = sorted(estate.grouped_nodes(2, {"age": "old"}), key=lambda each: each.name)
    scaling = moto.client(estate.moto_url, "autoscaling")
    [member] = scaling.describe_auto_scaling_instances(InstanceIds=[first.instance_id])["AutoScalingInstances"]
    run = night.plan(steps=["Replace"])
    estate.start_on_aws("--enable-maintenance")

    estate.await_terminated(first)
    estate.api.delete(first.path)
    run.await_status(saying="wants 2 nodes, and has 1 Ready")
    [group] = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[member["AutoScalingGroupName"]])[
        "AutoScalingGroups"
    ]
    [new] = {each["InstanceId"] for each in group["Instances"]} - {first.instance_id, second.instance_id}
    assert not second.is_cordoned()
    estate.node(instance_id=new)
    estate.await_terminated(second)


def test_on_karpenter_it_goes_by_the_workloads_which_may_be_repacked_on_fewer_nodes(estate, night):
    old = night.node()
    other = estate.node({"pool": estate.ns.name}, provider_id="")
    app = Workload(estate, [old])
    group = start_group(estate, KARPENTER, [old, other])
    run = night.plan(steps=["Replace"], makeRoom=False, replaceFirst=False)
    night.start()

    await_gone(estate, old)
    run.await_status(phase="Running", saying="deployment/web")
    app.make_ready()
    run.await_status(phase="Complete", done=1)
    assert group.replacements == []


def test_on_openshift_the_new_node_is_ready_before_a_pod_is_evicted(estate, night):
    old = night.node()
    app = App(estate)
    group = start_group(estate, OPENSHIFT, [old], ready="False")
    leader = night.start("--machine-api=openshift")
    wait_for("our hook", group.machines[old.name].has_our_hook)
    run = night.plan(steps=["Replace"])

    [new] = wait_for("the replacement", lambda: group.replacements)
    estate.crash_leader(leader)
    night.start("--machine-api=openshift")
    estate.await_renewals(2)
    assert (app.names(), estate.requests.evictions()) == (app.first, [])

    new.set_ready("True")
    run.await_status(phase="Complete", done=1)
    assert [each["spec"]["nodeName"] for each in app.serving()] == [new.name]


def test_on_karpenter_room_is_made_before_a_pod_is_evicted(estate, night):
    old = night.node()
    app = App(estate, pod=of_size("40"))
    priority = {"metadata": {"name": "lifeboat-placeholder"}, "value": -10, "preemptionPolicy": "Never"}
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    if not estate.api.find(f"{classes}/lifeboat-placeholder"):
        estate.api.create(classes, priority)
    estate.cluster.grant("lifeboat-controller-room", {"kind": "User", "name": estate.user.name}, estate.ns.name)
    group = start_group(estate, KARPENTER, [old])
    run = night.plan(steps=["Replace"])
    night.start()

    run.await_status(phase="Complete", done=1)
    [new] = group.replacements
    assert [each["spec"]["nodeName"] for each in app.serving()] == [new.name]
    assert [each["metadata"]["labels"].get("app") for each in group.served.values()] == [None]


def test_karpenter_does_not_consolidate_a_node_during_its_step(estate, night):
    node = night.node()
    estate.ns.run_pod("app", node)
    node.annotate("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true")
    add_template(estate, "fix")
    group = start_group(estate, KARPENTER, [node])
    group.consolidates = True
    run = night.plan(steps=["fix"], actions=[FIX])
    night.start()

    job = night.await_job(node)
    estate.await_renewals()
    assert not group.machines[node.name].is_deleted()
    group.consolidates = False
    succeed(estate, job)
    run.await_status(phase="Complete", done=1)
    only_theirs = ["cluster-autoscaler.kubernetes.io/scale-down-disabled"]
    wait_for("our annotation to go", lambda: list(node.annotations()) == only_theirs)
