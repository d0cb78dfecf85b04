"""Node repair: from a bad condition to a new machine."""

import re
import time

import pytest
from estate import GPU, OUT_OF_SERVICE, REPAIR, Policy, repair_of, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import lingering

from lab.api import ApiError
from lab.platforms import CLUSTER_API, KARPENTER, OPENSHIFT
from lab.waiting import rfc3339, to_epoch, wait_for


def test_a_broken_node_is_drained_after_its_toleration_terminated_and_only_then_out_of_service(estate):
    """karpenter#2811"""
    node, healthy = estate.ec2_nodes(2)
    estate.ns.run_pod("app", node, lingering())
    policy = estate.policy("4s")
    controller = estate.start_on_aws(REPAIR)
    set_condition(node)

    entry = policy.await_entry(node, condition=f"{GPU}=False")
    assert to_epoch(entry["due"]) - to_epoch(entry["since"]) == 4
    [eviction] = wait_for("the eviction", estate.requests.evictions)
    assert eviction.received >= to_epoch(entry["due"])
    assert eviction.grace == 30
    estate.await_renewals()
    assert (estate.state_of(node), node.taints()) == ("running", {})

    estate.ns.remove_pod("app")
    estate.await_terminated(node)
    wait_for("the taint", lambda: OUT_OF_SERVICE in node.taints())
    policy.await_entry(node, phase="Replacing")
    assert "2       1           1" in estate.cluster.kubectl("get", "repairpolicies")
    assert len(estate.aws.of("TerminateInstances")) == 1
    assert healthy.annotations() == {}
    assert len(controller.lines_with("WRN")) == 1  # That the node is unhealthy.

    estate.api.delete(node.path)
    wait_for("the status", lambda: policy.status()["unhealthyNodes"] == [])  # nhc#266


@pytest.mark.parametrize("platform", [OPENSHIFT, CLUSTER_API, KARPENTER], ids=lambda each: each.name)
def test_the_owner_decides_how_and_one_that_cannot_reboot_says_so_and_replaces(estate, platform):
    node = estate.ec2_node()
    estate.ns.run_pod("app", node)
    machine = estate.machine(platform, node)
    stand_in = estate.run_platform(platform)
    estate.policy(steps=["Reboot", "Replace"])
    estate.start_on_aws(REPAIR, *([] if platform is KARPENTER else [f"--machine-api={platform.name}"]))
    set_condition(node)

    wait_for("the platform", lambda: stand_in.ended)

    assert stand_in.ended == {machine.name: []}
    assert "cannot be rebooted" in await_event(node, "RepairReplace")["message"]
    assert estate.aws.calls == []


def test_repair_is_off_by_default_and_turning_it_off_calls_off_what_it_began(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    estate.policy()
    set_condition(node)
    first = estate.start_on_aws(REPAIR)
    await_blocked(node)
    estate.stop(first)

    estate.start_on_aws()

    await_event(node, "Uncordon")
    estate.await_renewals()
    assert (repair_of(node), node.is_cordoned(), estate.state_of(node)) == ({}, False, "running")


def test_omitted_conditions_are_the_providers_and_the_earliest_due_wins(estate):
    """mao#830: a node that is merely slow to start has its own, longer toleration."""
    gpu, starting, machined = estate.ec2_nodes(3)
    estate.machine(CLUSTER_API, machined)
    for node in (gpu, starting, machined):
        set_condition(node, "Ready", "False", age=60)
    set_condition(gpu, age=60)
    policy = estate.policy(conditions=None)
    estate.start_on_aws(REPAIR)

    entries = [policy.await_entry(node, phase="Tolerating") for node in (gpu, starting, machined)]

    assert [round((to_epoch(e["due"]) - to_epoch(e["since"])) / 60) for e in entries] == [10, 30, 10]
    assert [each["condition"] for each in entries] == [f"{GPU}=False", "Ready=False", "Ready=False"]


def test_a_repair_survives_flapping_and_a_restart(estate):
    """nhc#274"""
    node = estate.ec2_node()
    policy = estate.policy("1h")
    first = estate.start_on_aws(REPAIR)
    set_condition(node, "Ready", "Unknown", age=3590)
    started = wait_for("the repair", lambda: repair_of(node))["started"]

    node.set_ready("True")
    policy.await_entry(node, phase="Recovering")
    estate.crash_leader(first)
    node.set_ready("False")
    estate.start_on_aws(REPAIR)

    estate.await_terminated(node)
    assert repair_of(node)["started"] == started


def test_recovery_calls_off_the_drain_and_a_stable_period_ends_the_repair(estate):
    """draino#50"""
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    policy = estate.policy(stablePeriod="2s")
    estate.start_on_aws(REPAIR)
    set_condition(node)
    await_blocked(node)

    set_condition(node, status="True")

    await_notice(node, doneReason="Recovered")
    wait_for("the repair's end", lambda: repair_of(node) == {})
    wait_for("the status", lambda: policy.status()["unhealthyNodes"] == [])
    assert (node.is_cordoned(), estate.ns.is_stopping("db"), estate.state_of(node)) == (False, False, "running")


def test_the_node_is_read_again_just_before_its_machine_is_touched(estate):
    node = estate.ec2_node()
    estate.policy(stablePeriod="2s")
    meddler = estate.meddler()

    def recover_unseen(request):
        if (request.method, request.path) == ("GET", node.path) and repair_of(node).get("step"):
            set_condition(node, status="True")

    meddler.intercept = recover_unseen
    set_condition(node)
    estate.start_on_aws(REPAIR)

    await_notice(node, doneReason="Recovered")
    assert estate.aws.of("TerminateInstances") == []


@pytest.mark.parametrize(("timeout", "least_wait"), [("0s", 0), ("12s", 6)])
def test_what_is_left_at_the_drain_timeout_is_stopped_past_its_budget(estate, timeout, least_wait):
    node = estate.ec2_node()
    estate.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    estate.policy(drainTimeout=timeout)
    estate.start_on_aws(REPAIR)
    set_condition(node)

    estate.await_terminated(node)

    [deletion] = estate.requests.deletions("db")
    assert (
        to_epoch(await_notice(node)["drainBegan"]) + least_wait
        <= deletion.received
        < estate.aws.of("TerminateInstances")[0].received
    )


def test_an_earlier_deadline_is_kept(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    estate.policy(drainTimeout="1h")
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 8))
    set_condition(node)
    estate.start_on_aws(REPAIR)
    estate.await_terminated(node)


@pytest.mark.parametrize("platform", [OPENSHIFT, KARPENTER], ids=lambda each: each.name)
def test_pods_that_never_stop_hold_up_neither_the_repair_nor_the_platform(estate, platform):
    """karpenter#2316"""
    node = estate.node()
    estate.ns.run_pod("stuck", node, lingering(), terminationGracePeriodSeconds=86400)
    estate.api.delete(f"{estate.ns.path}/pods/stuck")
    machine = estate.machine(platform, node)
    estate.policy(drainTimeout="1s")
    node.set_ready("False")
    estate.start(REPAIR, "--machine-api=openshift")

    wait_for("the release", lambda: machine.is_deleted() and not machine.has_our_hook())

    assert estate.ns.pod_metadata("stuck", "deletionGracePeriodSeconds") == 1
    assert (platform.no_drain or "karpenter.sh/nodeclaim-termination-timestamp") in machine.get()["metadata"][
        "annotations"
    ]
    machine.patch({"metadata": {"finalizers": None}})
    estate.await_renewals(2)
    assert OUT_OF_SERVICE not in node.taints()  # That its Machine has gone does not show that it is off.


def test_a_reboot_that_helps_saves_the_machine(estate):
    """karpenter#3194"""
    node = estate.ec2_node()
    estate.ns.run_pod("app", node)
    policy = estate.policy(steps=["Reboot", "Replace"])
    estate.start_on_aws(REPAIR)
    set_condition(node)
    policy.await_entry(node, phase="Rebooting")
    assert estate.ns.pods() == []

    set_condition(node, status="True")
    wait_for("it to be noticed", lambda: "healthySince" in repair_of(node))
    assert node.is_cordoned()  # The reboot has yet to happen.
    node.reboot()

    await_event(node, "Uncordon")
    assert [each.action for each in estate.aws.calls if each.action != "DescribeInstances"] == ["RebootInstances"]

    set_condition(node)  # Within the stable period, so the reboot has had its turn.
    estate.await_terminated(node)
    assert len(estate.aws.of("RebootInstances")) == 1


def test_a_reboot_that_does_not_help_is_not_repeated_by_a_new_leader_and_is_followed_by_replacement(estate):
    node = estate.ec2_node()
    estate.policy(steps=["Reboot", "Replace"], rebootTimeout="5s")
    first = estate.start_on_aws(REPAIR)
    estate.aws.fault = lambda call: estate.crash_leader(first) if call.action == "RebootInstances" else None
    set_condition(node)
    wait_for("the crash", lambda: first not in estate.running and estate.holder() == "")
    assert (repair_of(node)["step"], repair_of(node).get("stepTaken")) == ("Reboot", None)

    estate.start_on_aws(REPAIR).await_log("Leading")
    estate.await_renewals()
    node.reboot()

    estate.await_terminated(node)
    [reboot], [termination] = estate.aws.of("RebootInstances"), estate.aws.of("TerminateInstances")
    assert termination.received >= reboot.received + 4


def test_the_taint_goes_when_a_stopped_machine_runs_again(estate):
    node, _ = estate.ec2_nodes(2)
    estate.aws.allowed.remove("ec2:TerminateInstances")
    estate.policy()
    estate.ec2.stop_instances(InstanceIds=[node.instance_id])
    node.set_ready("Unknown")
    estate.start_on_aws(REPAIR)
    await_event(node, "OutOfService")
    await_event(node, "RepairFailed")
    await_drained(node)

    estate.ec2.start_instances(InstanceIds=[node.instance_id])

    wait_for("the taint to go", lambda: OUT_OF_SERVICE not in node.taints())


def test_the_schema_fills_in_the_defaults(estate):
    spec = estate.policy(conditions=None, maxUnhealthy=None, terminateUngrouped=None).created["spec"]
    assert spec == {
        "maxUnhealthy": "20%",
        "maxConcurrent": 1,
        "stablePeriod": "2m",
        "steps": ["Replace"],
        "paused": False,
    }


JOB = {"name": "fix", "job": {"podTemplate": "fix"}}
FENCE = {"apiVersion": "a.invalid/v1", "kind": "FenceTemplate", "namespace": "ops", "name": "ipmi"}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"maxUnhealthy": "120%"}, "maxUnhealthy"),
        ({"maxUnhealthy": -1}, "maxUnhealthy"),
        ({"drainTimeout": "10"}, "drainTimeout"),
        ({"startupTimeout": "soon"}, "startupTimeout"),
        ({"mode": "observe"}, "mode"),
        ({"steps": []}, "steps"),
        ({"steps": ["Replace", "Reboot"]}, "steps"),
        ({"steps": ["reboot"]}, "steps"),
        ({"steps": ["Job"]}, "steps"),
        ({"steps": ["fxi"], "actions": [JOB]}, "steps"),
        ({"actions": [JOB, JOB]}, "actions[1]"),
        ({"actions": [{**JOB, "name": "Reboot"}]}, "actions[0].name"),
        ({"actions": [{"name": "fix"}]}, "actions[0]"),
        ({"actions": [{**JOB, "remediationTemplate": FENCE}]}, "actions[0]"),
        ({"actions": [{**JOB, "timeout": "0s"}]}, "actions[0].timeout"),
        ({"actions": [{**JOB, "job": {"podTemplate": "../secrets/x"}}]}, "actions[0].job.podTemplate"),
        (
            {"actions": [{"name": "a", "remediationTemplate": {**FENCE, "kind": "Fence"}}]},
            "actions[0].remediationTemplate.kind",
        ),
        ({"conditions": [{"type": "Ready", "status": "True"}]}, "conditions[0]"),
        ({"conditions": [{"type": "Ready", "status": "false"}]}, "conditions[0].status"),
        ({"conditions": [{"type": GPU, "status": "False", "reason": "Xid(79"}]}, "conditions[0].reason"),
        ({"nodeSelector": {"matchExpressions": [{"key": "pool", "operator": "NotIn"}]}}, "nodeSelector"),
    ],
    ids=lambda each: str(each)[:60],
)
def test_the_schema_refuses_and_names_the_field(fleet, spec, field):
    with pytest.raises(ApiError, match=f'HTTP 422.*"field":"spec.{re.escape(field)}'):
        Policy(fleet.api, spec)
