"""Lifecycle hooks: never lost, and never completed early."""

import json
import threading
import time

import pytest
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import RECORD, lingering

from lab import aws_events as events
from lab import moto
from lab.aws_front import COMPLETE, HEARTBEAT, HOOK_NAME
from lab.objects import Node
from lab.waiting import rfc3339, to_epoch, wait_for


def send_hook(fleet, instance, form=events.hook, **settings):
    hook = fleet.aws.start_hook(instance, **settings)
    fleet.queue.send(form(hook.detail))
    return hook


def await_completed(hook):
    wait_for("the hook's completion", lambda: hook.completed)


def await_heartbeats(hook, count):
    target = len(hook.heartbeats) + count
    wait_for(f"{count} heartbeats", lambda: len(hook.heartbeats) >= target)


@pytest.mark.parametrize(
    "form",
    [events.hook, events.sent_straight, lambda detail: events.through_sns(events.sent_straight(detail))],
    ids=["EventBridge", "straight", "SNS"],
)
def test_a_terminate_hook_is_completed_once_and_only_when_the_pods_are_gone(fleet, form):
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node, lingering())
    controller = fleet.start_on_queue()
    hook = send_hook(fleet, node.instance_id, form)

    wait_for("the eviction", fleet.requests.evictions)
    fleet.queue.await_empty()
    fleet.await_renewals()
    assert node.conditions()["TerminationHandlerDraining"]["reason"] == "ASGLifecycle"
    assert hook.completed is None

    fleet.ns.remove_pod("app")
    await_notice(node, hookOutcome="Completed")
    await_event(node, "LifecycleHookCompleted")
    fleet.queue.send(form(hook.detail))
    fleet.queue.await_empty()
    wait_for("the ledger to empty", lambda: fleet.open_hooks() == [])
    assert hook.completed
    assert len(fleet.aws.of(COMPLETE)) == 1
    assert controller.lines_with("WRN") == []


def test_heartbeats_hold_a_hook_past_its_timeout_while_its_drain_waits_or_runs(fleet):
    """nth#535"""
    first, second = fleet.ec2_nodes(2)
    fleet.blocked_pod("db", first)
    fleet.start_on_queue("--node-termination-grace-period=1").await_log("Leading")
    running = send_hook(fleet, first.instance_id, timeout=9)
    await_blocked(first)
    waiting = send_hook(fleet, second.instance_id, timeout=9)

    await_heartbeats(waiting, 5)
    assert not second.is_cordoned()
    assert not fleet.ns.is_stopping("db")
    notice = await_notice(first)
    assert to_epoch(notice["deadline"]) - to_epoch(notice["issued"]) == 100 * 9
    assert len(waiting.heartbeats) <= 2 + (time.time() - waiting.heartbeats[0]) / 3

    fleet.unblock("db")
    await_completed(running)
    await_completed(waiting)


def test_a_new_leader_resumes_the_heartbeats_and_completes_with_the_message_long_gone(fleet):
    """nth#1188"""
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node)
    first = fleet.start_on_queue()
    first.await_log("Leading")
    fleet.start_on_queue().await_log("Standing by")
    hook = send_hook(fleet, node.instance_id, timeout=30)  # The shortest that AWS allows.
    await_blocked(node)
    fleet.queue.await_empty()

    fleet.crash(first)

    await_heartbeats(hook, 1)
    fleet.unblock("db")
    await_completed(hook)


@pytest.mark.parametrize("arrives", [False, True], ids=["before", "after"])
@pytest.mark.parametrize(
    "step", ["DescribeInstances", "DescribeLifecycleHooks", HEARTBEAT, "DeleteMessageBatch", COMPLETE]
)
def test_the_leader_can_be_killed_at_any_call_to_aws(fleet, step, arrives):
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node, lingering())
    first = fleet.start_on_queue("--sqs-msg-visibility-timeout-sec=2")
    killed = threading.Event()

    def kill_at_step(call):
        if call.action != step or killed.is_set():
            return None
        fleet.crash_leader(first)
        killed.set()
        return None if arrives else b""

    fleet.aws.fault = kill_at_step
    hook = send_hook(fleet, node.instance_id)
    wait_for("the step", lambda: killed.is_set() or fleet.ns.is_stopping("app"))
    if step != COMPLETE:
        wait_for("the kill", killed.is_set)
        fleet.start_on_queue()
        wait_for("the eviction", lambda: fleet.ns.is_stopping("app"))
    fleet.queue.await_empty()
    assert fleet.aws.of(COMPLETE) == []

    fleet.ns.remove_pod("app")
    if step == COMPLETE:
        wait_for("the kill", killed.is_set)
        fleet.start_on_queue()

    await_completed(hook)
    await_notice(node, hookOutcome="Lapsed" if step == COMPLETE and arrives else "Completed")
    wait_for("the ledger to empty", lambda: fleet.open_hooks() == [])


@pytest.mark.parametrize("leaderless", [False, True], ids=["while led", "between leaders"])
def test_a_hook_is_completed_when_its_node_is_deleted(fleet, leaderless):
    """nth#331"""
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node)
    first = fleet.start_on_queue()
    hook = send_hook(fleet, node.instance_id)
    await_blocked(node)
    fleet.queue.await_empty()
    if leaderless:
        fleet.crash_leader(first)

    fleet.api.delete(node.path)

    if leaderless:
        fleet.start_on_queue()
    await_completed(hook)
    wait_for("the ledger to empty", lambda: fleet.open_hooks() == [])


@pytest.mark.parametrize("evidence", ["group", "cluster key", "cluster value", "managed tag"])
def test_with_no_node_a_hook_is_completed_only_on_evidence_that_it_is_this_clusters(fleet, evidence):
    """nth#331, nth#787. The other cluster has the default managed tag too."""
    group, their_group = (moto.add_group(fleet.moto_url) for _ in range(2))
    flags, tags = {
        "group": ([], {"aws:autoscaling:groupName": group}),
        "cluster key": (["--cluster-name=prod"], {"kubernetes.io/cluster/prod": "owned"}),
        "cluster value": (["--cluster-name=prod"], {"aws:eks:cluster-name": "prod"}),
        "managed tag": (["--managed-tag=prod"], {"prod": ""}),
    }[evidence]
    fleet.ec2_node(more_tags=tags)
    fleet.start_on_queue("--unknown-node-wait=1s", *flags)
    their_tags = {"aws:autoscaling:groupName": their_group, "kubernetes.io/cluster/test": "owned", "Name": "prod"}
    theirs = send_hook(fleet, fleet.instances(more_tags=their_tags)[0], group=their_group)
    ours = send_hook(fleet, fleet.instances(more_tags=tags)[0], group=group)
    await_completed(ours)
    fleet.queue.await_empty()
    assert (theirs.completed, theirs.heartbeats) == (None, [])
    assert theirs.detail["EC2InstanceId"] not in str(fleet.open_hooks())


@pytest.mark.parametrize("clue", ["name", "address", "instance"])
def test_a_node_with_no_provider_id_is_found_and_drained_before_its_hook_is_completed(fleet, clue):
    """autoscaler#1836, nth#618"""
    [instance] = fleet.instances()
    described = moto.client(fleet.moto_url, "ec2").describe_instances(InstanceIds=[instance])
    found = described["Reservations"][0]["Instances"][0]
    name = {"name": found["PrivateDnsName"], "address": None, "instance": f"{instance}.example.invalid"}[clue]
    addresses = [{"type": "InternalIP", "address": found["PrivateIpAddress"]}] if clue == "address" else []
    node = fleet.node(name=name, provider_id="", status={"addresses": addresses})
    bystander = fleet.node(provider_id="")
    fleet.blocked_pod("db", node)
    first = fleet.start_on_queue("--unknown-node-wait=1s")
    hook = send_hook(fleet, instance)
    await_blocked(node)
    fleet.queue.await_empty()

    fleet.crash_leader(first)
    fleet.start_on_queue("--heartbeat-interval=1")
    await_heartbeats(hook, 2)
    assert hook.completed is None

    fleet.unblock("db")
    await_completed(hook)
    assert not bystander.is_cordoned()


def test_only_the_hooks_that_are_named_are_completed_and_the_node_stays_drained_for_the_others(fleet):
    """nth#99"""
    node = fleet.ec2_node()
    group = moto.add_group(fleet.moto_url)
    fleet.start_on_queue("--lifecycle-hook-names=lifeboat, spare")
    logs = send_hook(fleet, node.instance_id, group=group, name="log-shipper", timeout=5000)
    ours = send_hook(fleet, node.instance_id, group=group, name="lifeboat")

    await_completed(ours)
    fleet.queue.await_empty()
    notice = await_notice(node, hookOutcome="Completed")
    assert (logs.completed, logs.heartbeats) == (None, [])
    assert to_epoch(notice["windowEnd"]) - to_epoch(notice["issued"]) == 5000


def test_a_new_leader_looks_at_the_pods_and_does_not_trust_a_record_that_says_drained(fleet):
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node, lingering())
    first = fleet.start_on_queue()
    hook = send_hook(fleet, node.instance_id)
    fleet.queue.await_empty()
    fleet.crash_leader(first)
    now = rfc3339(time.time())
    node.annotate(RECORD, json.loads(node.annotations()[RECORD]) | {"podsGone": now, "drainFinished": now})

    fleet.start_on_queue()

    wait_for("the record's correction", lambda: "podsGone" not in node.annotations()[RECORD])
    assert hook.completed is None


def test_a_notice_cannot_aim_at_another_instances_hook(fleet):
    forger, victim = fleet.ec2_nodes(2)
    hook = fleet.aws.start_hook(victim.instance_id)
    name, token, group = (
        hook.detail[key] for key in ("LifecycleHookName", "LifecycleActionToken", "AutoScalingGroupName")
    )
    forger.add_notice(
        "forged",
        "ASGLifecycle",
        source="aws-queue",
        id=f"{name} {token}",
        hookGroup=group,
        hookName=name,
        hookToken=token,
        instance=victim.instance_id,
    )
    fleet.start_on_queue()

    await_notice(forger, hookOutcome="Lapsed")

    assert {each.parameters["InstanceId"] for each in fleet.aws.of(HEARTBEAT) + fleet.aws.of(COMPLETE)} == {
        forger.instance_id
    }
    assert hook.is_active


def test_every_hook_of_a_node_is_completed_after_the_chosen_delay_and_a_reboot_releases_none(fleet):
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node, lingering())
    fleet.start_on_queue("--complete-lifecycle-action-delay-seconds=2")
    hooks = [send_hook(fleet, node.instance_id) for _ in range(2)]
    fleet.queue.await_empty()
    node.reboot()
    wait_for(
        "the new boot",
        lambda: {each["bootID"] for each in node.notices()} == {node.get()["status"]["nodeInfo"]["bootID"]},
    )
    wait_for("the eviction", fleet.requests.evictions)
    gone = time.time()
    fleet.ns.remove_pod("app")

    for hook in hooks:
        await_completed(hook)
        assert hook.completed >= gone + 2


def test_a_completion_that_fails_is_tried_again(fleet):
    node = fleet.ec2_node()
    failures = [(500, "ResourceContention"), (400, "Throttling")]
    fleet.aws.fault = lambda call: call.error(*failures.pop()) if call.action == COMPLETE and failures else None
    fleet.start_on_queue()
    await_completed(send_hook(fleet, node.instance_id))
    assert len(fleet.aws.of(COMPLETE)) == 3


@pytest.mark.parametrize("how", ["denied", "failing"])
def test_without_heartbeats_the_deadline_is_the_hooks_one_timeout(fleet, how):
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    if how == "denied":
        fleet.aws.allowed.remove(f"autoscaling:{HEARTBEAT}")
    else:
        fleet.aws.fault = lambda call: call.error(503, "ServiceUnavailable") if call.action == HEARTBEAT else None
    controller = fleet.start_on_queue()
    controller.await_log("Leading")
    hook = send_hook(fleet, node.instance_id, timeout=20)

    [deletion] = wait_for("the deletion at the deadline", fleet.requests.deletions)
    await_completed(hook)
    assert deletion.received >= to_epoch(await_notice(node)["issued"]) + 20 - 5 - 1
    assert len(controller.lines_with(f"Cannot call {HEARTBEAT}")) == 1


def test_under_nths_iam_policy_each_missing_permission_is_named_once_and_hooks_are_completed(fleet):
    fleet.aws.allowed -= {f"autoscaling:{HEARTBEAT}", "autoscaling:DescribeLifecycleHooks"}
    controller = fleet.start_on_queue()
    for node in fleet.ec2_nodes(2):
        await_completed(send_hook(fleet, node.instance_id))
        assert "deadline" not in await_notice(node)  # So it is --node-termination-grace-period.
    for permission in (HEARTBEAT, "DescribeLifecycleHooks"):
        assert len(controller.lines_with(f"the IAM permission autoscaling:{permission} is missing")) == 1


def test_a_hook_that_somebody_else_completes_brings_the_deadline_near(fleet):
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node)
    fleet.start_on_queue("--heartbeat-interval=1", "--node-termination-grace-period=6")
    hook = send_hook(fleet, node.instance_id)
    await_blocked(node)

    hook.completed = time.time()

    assert await_event(node, "LifecycleHookLapsed")["type"] == "Warning"
    await_drained(node)
    assert fleet.aws.of(COMPLETE) == []


def test_cordon_only_completes_after_the_cordon_and_no_draining_leaves_the_hook_alone(fleet):
    cordoned, untouched = fleet.ec2_nodes(2)
    fleet.ns.run_pod("app", cordoned)
    controller = fleet.start_on_queue("--cordon-only")
    await_completed(send_hook(fleet, cordoned.instance_id))
    assert cordoned.is_cordoned()
    assert not fleet.ns.is_stopping("app")
    fleet.stop(controller)

    fleet.start_on_queue("--enable-asg-lifecycle-draining=false")
    hook = send_hook(fleet, untouched.instance_id)
    await_notice(untouched, action="Report")
    fleet.queue.await_empty()
    assert (hook.completed, hook.heartbeats) == (None, [])


def test_a_launch_hook_is_completed_when_the_node_is_ready_by_whoever_leads_then(fleet):
    [instance] = fleet.instances()
    first = fleet.start_on_queue()
    hook = send_hook(fleet, instance, transition="LAUNCHING")
    fleet.queue.await_empty()
    fleet.crash_leader(first)
    node = Node(fleet.api, instance_id=instance)
    node.set_ready("False")
    fleet.start_on_queue().await_log("Leading")
    fleet.await_renewals()
    assert hook.completed is None

    node.set_ready("True")

    await_completed(hook)
    assert (node.notices(), node.is_cordoned(), hook.heartbeats) == ([], False, [])


def test_without_the_config_map_a_launch_hook_waits_in_the_queue_and_a_terminate_hook_on_its_node(fleet):
    fleet.become(fleet.cluster.add_user("lifeboat-controller"))
    leaving = fleet.ec2_node()
    fleet.blocked_pod("db", leaving)
    [joining] = fleet.instances()
    launch = send_hook(fleet, joining, transition="LAUNCHING")
    terminate = send_hook(fleet, leaving.instance_id)
    first = fleet.start_on_queue("--leader-elect=false")
    await_blocked(leaving)
    wait_for("one message to go", lambda: fleet.queue.size() == 1)
    assert len(first.lines_with("Cannot keep the list of open hooks")) == 1
    fleet.crash(first)

    fleet.start_on_queue("--leader-elect=false")
    Node(fleet.api, instance_id=joining)
    fleet.unblock("db")

    await_completed(launch)
    await_completed(terminate)
    fleet.queue.await_empty()


def test_warm_pools(fleet):
    node = fleet.ec2_node()
    warming, discarded = fleet.instances(2, more_tags={"kubernetes.io/cluster/prod": "owned"})
    first = fleet.start_on_queue("--cluster-name=prod")
    anothers = send_hook(fleet, warming, transition="LAUNCHING", Origin="EC2", Destination="WarmPool")
    fleet.queue.await_empty()
    fleet.await_renewals()
    assert anothers.completed is None
    fleet.stop(first)

    fleet.start_on_queue("--unknown-node-wait=10m", "--cluster-name=prod", f"--lifecycle-hook-names={HOOK_NAME}")
    await_completed(send_hook(fleet, warming, transition="LAUNCHING", Origin="EC2", Destination="WarmPool"))
    await_completed(send_hook(fleet, discarded, Origin="WarmPool", Destination="EC2"))

    resting = send_hook(fleet, node.instance_id, lambda detail: events.hook(detail, age=5), Destination="WarmPool")
    await_completed(resting)
    await_notice(node, hookOutcome="Completed")
    assert node.is_cordoned()

    await_completed(send_hook(fleet, node.instance_id, transition="LAUNCHING", Origin="WarmPool"))
    await_notice(node, doneReason="Returned")
    assert not node.is_cordoned()


@pytest.mark.parametrize("transition", ["TERMINATING", "LAUNCHING"])
def test_by_default_another_tools_hook_beside_one_that_is_named_for_lifeboat_is_left_to_it(fleet, transition):
    node = fleet.ec2_node()
    group = moto.add_group(fleet.moto_url)
    theirs, ours = (
        fleet.aws.start_hook(node.instance_id, group=group, name=name, transition=transition)
        for name in ("log-shipper", "Lifeboat-prod")
    )
    fleet.start_on_queue()

    fleet.queue.send(events.hook(theirs.detail), events.hook(ours.detail))

    await_completed(ours)
    fleet.queue.await_empty()
    fleet.await_renewals()
    assert (theirs.completed, theirs.heartbeats) == (None, [])
