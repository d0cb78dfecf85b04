"""Never the wrong machine: the holds that come from the node, its platform, or the check before a step."""

import signal
import time

import pytest
from by_hand import Command
from estate import CONTROL_PLANE, GPU, OUT_OF_SERVICE, REPAIR, await_hold, repair_of, set_condition
from fleet import await_drained, await_event, await_notice

from lab import moto
from lab.platforms import CLUSTER_API, CLUSTER_VERSIONS, CONTROL_PLANE_MACHINE, NODE_POOLS, OPENSHIFT
from lab.relays import Wire
from lab.servers import Reply
from lab.waiting import to_epoch, wait_for

TERMINATE = "TerminateInstanceInAutoScalingGroup"
MCO = "machineconfiguration.openshift.io"


def assert_untouched(estate, *nodes):
    estate.await_renewals()
    assert [(node.notices(), estate.state_of(node)) for node in nodes] == [([], "running")] * len(nodes)


def test_the_control_plane_is_repaired_only_if_asked_one_at_a_time_and_while_it_is_whole(estate):
    """nhc#272, mao#721"""
    first, second, third = estate.grouped_nodes(3, CONTROL_PLANE)
    policy = estate.policy(maxConcurrent=3)
    leader = estate.start_on_aws(REPAIR)
    set_condition(first)
    policy.await_entry(first, reason="ControlPlane")

    third.patch({"spec": {"unschedulable": True}})
    policy.edit(controlPlane=True)
    policy.await_entry(first, message=f"control-plane node {third.name} is unhealthy or cordoned too")
    assert_untouched(estate, first)
    third.patch({"spec": {"unschedulable": False}})
    estate.await_terminated(first)

    wait_for("it to be recorded", lambda: "replacements" in policy.status())
    estate.crash_leader(leader)
    estate.api.delete(first.path)
    set_condition(second)
    estate.start_on_aws(REPAIR)
    assert "no successor" in await_hold(second, "ControlPlane")["message"]
    assert_untouched(estate, second)

    estate.grouped_nodes(1, CONTROL_PLANE)
    estate.await_terminated(second)


def test_a_control_plane_machine_is_known_by_its_label_and_left_to_its_control_plane_to_delete(estate):
    nodes = [estate.node() for _ in range(3)]
    machines = [estate.machine(CLUSTER_API, each, labels={CONTROL_PLANE_MACHINE: ""}) for each in (*nodes, None)]
    stand_in = estate.run_platform(CLUSTER_API)
    policy = estate.policy()
    estate.start(REPAIR)
    set_condition(nodes[0])
    policy.await_entry(nodes[0], reason="ControlPlane")

    policy.edit(controlPlane=True)
    wait_for("the hold", lambda: "has no Node" in policy.await_entry(nodes[0])["message"])
    machines[3].patch({"status": {"nodeRef": {"name": estate.node().name}}})

    wait_for("the platform", lambda: stand_in.ended)
    assert (list(stand_in.ended), stand_in.bypassed) == ([machines[0].name], [])


def test_only_an_instance_that_ec2_knows_that_one_node_names_and_that_will_be_replaced_is_ended(estate):
    [grouped, shared], ungrouped, elsewhere = estate.grouped_nodes(2), estate.ec2_node(), estate.node()
    twin = estate.node(instance_id=shared.instance_id)
    policy = estate.policy(terminateUngrouped=None, maxConcurrent=1)
    for node in (shared, ungrouped, elsewhere):
        set_condition(node, "Ready", "Unknown", age=60)
    set_condition(grouped)
    estate.start_on_aws(REPAIR)

    assert twin.name in await_hold(shared, "MachineUnconfirmed")["message"]
    assert "terminateUngrouped" in await_hold(ungrouped, "NoStepLeft")["message"]
    assert "another account" in await_hold(elsewhere, "MachineUnconfirmed")["message"]
    estate.await_terminated(grouped)  # None of the others takes its turn.
    assert_untouched(estate, shared, ungrouped)
    assert (elsewhere.notices(), elsewhere.taints()) == ([], {})

    policy.edit(terminateUngrouped=True, maxConcurrent=2)
    estate.await_terminated(ungrouped)


def test_an_instance_that_is_not_found_is_not_taken_to_be_off(estate):
    elsewhere = estate.node()
    estate.blocked_pod("db", elsewhere)
    estate.policy(steps=["Drain"])
    elsewhere.set_ready("False")
    estate.start_on_aws(REPAIR)

    wait_for("EC2 to be asked thrice", lambda: len(estate.aws.of("DescribeInstances")) >= 3)

    assert (elsewhere.taints(), estate.ns.is_stopping("db")) == ({}, False)


def test_the_machine_is_confirmed_once_more_after_the_drain(estate):
    [node] = estate.grouped_nodes(1)
    estate.blocked_pod("db", node)
    estate.policy(terminateUngrouped=None)
    set_condition(node)
    estate.start_on_aws(REPAIR)
    await_event(node, "DrainBlocked")

    estate.ec2.delete_tags(Resources=[node.instance_id], Tags=[{"Key": "aws:autoscaling:groupName"}])
    estate.unblock("db")

    await_hold(node, "NoStepLeft")
    await_event(node, "Uncordon")
    assert estate.state_of(node) == "running"


def test_what_a_person_another_tool_or_the_platform_is_working_on_is_left_alone(estate):
    """kured#546"""
    marks = [
        ("InMaintenance", {"spec": {"unschedulable": True}}),
        ("InMaintenance", {"spec": {"taints": [{"key": "medik8s.io/drain", "effect": "NoSchedule"}]}}),
        ("InMaintenance", {"metadata": {"annotations": {"weave.works/kured-reboot-in-progress": "now"}}}),
        ("InMaintenance", {"status": {"conditions": [{"type": "MaintenanceInProgress", "status": "True"}]}}),
        ("DoNotRepair", {"metadata": {"labels": {"lifeboat.sh/do-not-repair": "true"}}}),
        ("DoNotRepair", {"metadata": {"annotations": {"karpenter.sh/do-not-repair": "true"}}}),
        ("DoNotRepair", {"metadata": {"labels": {"remediation.medik8s.io/exclude-from-remediation": "true"}}}),
        ("PlatformBusy", {"metadata": {"annotations": {f"{MCO}/state": "Working"}}}),
        ("PlatformBusy", {"metadata": {"annotations": {f"{MCO}/currentConfig": "a", f"{MCO}/desiredConfig": "b"}}}),
    ]
    *nodes, drained_by_hand = estate.ec2_nodes(len(marks) + 1)
    for node, (_, mark) in zip(nodes, marks, strict=True):
        node.patch(mark)
    policy = estate.policy(maxConcurrent=20)
    estate.start_on_aws(REPAIR)
    Command(estate, "drain", drained_by_hand.name).succeed()
    for node in (*nodes, drained_by_hand):
        set_condition(node, "Ready", "Unknown")

    for node, (reason, _) in zip(nodes, marks, strict=True):
        policy.await_entry(node, reason=reason)
    policy.await_entry(drained_by_hand, reason="InMaintenance")
    assert_untouched(estate, *nodes)

    nodes[0].patch({"spec": {"unschedulable": False}})
    estate.await_terminated(nodes[0])


def test_a_node_pools_budget_of_zero_holds_while_it_applies_to_repair(estate):
    hour = time.gmtime().tm_hour
    budgets = {
        "always": {"nodes": "0"},
        "now": {"nodes": "0%", "reasons": ["Unhealthy"], "schedule": f"0 {hour} * * *", "duration": "2h"},
        "later": {"nodes": "0", "schedule": f"0 {(hour + 5) % 24} * * *", "duration": "2h"},
        "drift": {"nodes": "0", "reasons": ["Drifted"]},
    }
    nodes = {name: estate.node({"karpenter.sh/nodepool": name}) for name in budgets}
    for name, budget in budgets.items():
        NODE_POOLS.create(estate.api, "", {"name": name}, {"disruption": {"budgets": [{"nodes": "10%"}, budget]}})
        set_condition(nodes[name])
    policy = estate.policy(steps=["Drain"], maxConcurrent=4)
    estate.start(REPAIR)

    await_drained(nodes["later"], nodes["drift"])
    for name in ("always", "now"):
        assert f"NodePool {name}" in policy.await_entry(nodes[name], reason="PlatformBusy")["message"]

    estate.api.patch(f"{NODE_POOLS.path()}/always", {"spec": {"disruption": None}})
    await_drained(nodes["always"])


def test_no_node_is_repaired_while_openshift_upgrades(estate):
    node = estate.node()
    machine = estate.machine(OPENSHIFT, node)
    version = CLUSTER_VERSIONS.create(estate.api, "", {"name": "version"}, {})

    def progressing(status):
        estate.api.patch(f"{version}/status", {"status": {"conditions": [{"type": "Progressing", "status": status}]}})

    progressing("True")
    estate.policy()
    set_condition(node)
    estate.start(REPAIR)
    await_hold(node, "PlatformBusy")
    assert node.notices() == []

    progressing("False")
    wait_for("the Machine's deletion", machine.is_deleted)


@pytest.mark.parametrize("outage", ["cut off", "frozen"])
def test_after_an_outage_of_its_own_the_last_nodes_to_report_back_get_a_full_toleration(estate, outage):
    """gardener#5497"""
    slow, dead = estate.ec2_nodes(2)
    wire = estate.enter_context(Wire(estate.cluster.port))
    estate.kubeconfig = estate.cluster.kubeconfig(estate.user.identity, server=wire.url)
    policy = estate.policy("6s", maxConcurrent=2)
    controller = estate.start_on_aws(REPAIR)
    wait_for("the status", policy.status)

    wire.cut() if outage == "cut off" else controller.signal(signal.SIGSTOP)
    began = time.time()
    for node in (slow, dead):
        node.set_ready("Unknown")
    wait_for("the toleration to pass", lambda: time.time() > began + 8)
    mended = time.time()
    wire.mend() if outage == "cut off" else controller.signal(signal.SIGCONT)

    await_hold(slow, "Recovering")
    slow.set_ready("True")
    estate.await_terminated(dead)
    assert to_epoch(await_notice(dead)["seen"]) >= mended + 6
    assert_untouched(estate, slow)


def test_a_controller_that_starts_after_the_outage_learns_of_it_from_the_lease(estate):
    node = estate.ec2_node()
    lease = {"holderIdentity": "gone", "leaseDurationSeconds": 1, "renewTime": "2020-01-01T00:00:00.000000Z"}
    estate.api.create(estate.lease_path.rpartition("/")[0], {"metadata": {"name": "lifeboat"}, "spec": lease})
    estate.policy("1h")
    set_condition(node, "Ready", "Unknown", age=7200)
    estate.start_on_aws(REPAIR)
    await_hold(node, "Recovering")


def test_an_instance_that_goes_to_a_warm_pool_frees_its_turn_and_is_restored_when_it_returns(estate):
    """machine-controller-manager#633"""
    parked, following = estate.grouped_nodes(2)

    def stop_instead(call):
        if call.action != TERMINATE or call.parameters["InstanceId"] != parked.instance_id:
            return None
        moto.client(estate.moto_url, "ec2").stop_instances(InstanceIds=[parked.instance_id])
        return Reply(body=f"<{TERMINATE}Response/>".encode())

    estate.aws.fault = stop_instead
    policy = estate.policy(maxUnhealthy=1)
    estate.start_on_aws(REPAIR)
    parked.set_ready("Unknown")
    policy.await_entry(parked, phase="Replaced")
    wait_for("the taint", lambda: OUT_OF_SERVICE in parked.taints())

    set_condition(following)
    estate.await_terminated(following)

    estate.ec2.start_instances(InstanceIds=[parked.instance_id])
    parked.reboot()
    await_event(parked, "Uncordon")
    assert parked.taints() == {}


def test_a_replacement_that_takes_over_the_nodes_name_is_not_blamed_for_the_old_machines_condition(estate):
    node = estate.ec2_node()
    policy = estate.policy("1h")
    set_condition(node, age=3600)
    estate.start_on_aws(REPAIR)
    wait_for("the taint", lambda: OUT_OF_SERVICE in node.taints())

    node.reboot()

    await_event(node, "Uncordon")
    assert to_epoch(policy.await_entry(node, phase="Tolerating")["due"]) > time.time() + 3500
    assert (node.taints(), policy.status()["repairing"], repair_of(node)["condition"]) == ({}, 0, f"{GPU}=False")
