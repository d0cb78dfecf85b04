"""The last release, built from its commit, is killed in the midst of its work, and this build carries it on."""

import time

import pytest
from by_hand import Command
from estate import repair_of, set_condition
from fleet import await_blocked, await_drained, await_notice
from scene import EXCLUSION_LABEL, RECORD
from workloads import REPLACE_FIRST, App, pool_node

from lab import aws_events, moto
from lab.aws_front import COMPLETE
from lab.lifeboat import RELEASED_BINARY
from lab.platforms import CLUSTER_API, PAUSES
from lab.waiting import rfc3339, to_epoch, wait_for


def upgrade(fleet, controller, *flags):
    fleet.crash_leader(controller)
    fleet.start(*flags).await_log("Leading")
    fleet.await_renewals()


def await_as_new(node):
    wait_for("the record to go", lambda: RECORD not in node.annotations())
    wait_for("the conditions to go", lambda: list(node.conditions()) == ["Ready"])
    assert (node.is_cordoned(), node.taints(), EXCLUSION_LABEL in node.get()["metadata"]["labels"]) == (
        False,
        {},
        False,
    )


def test_in_mid_drain_the_drain_goes_on_and_all_its_marks_are_undone(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    flags = ["--taint-node", "--exclude-from-load-balancers"]
    controller = fleet.start(*flags, binary=RELEASED_BINARY)
    node.add_notice("work", "ScheduledEvent", start=rfc3339(time.time() + 1800), ticket=4711)
    await_blocked(node)
    started = node.record()["drainStarted"]

    upgrade(fleet, controller, *flags)

    assert (node.record()["drainStarted"], node.is_cordoned(), fleet.ns.is_stopping("db")) == (started, True, False)
    fleet.unblock("db")
    await_drained(node)
    [state] = Command(fleet, "status", "-o", "json").json()["nodes"]
    assert (state["phase"], state["podsLeft"], state["blockers"]) == ("Drained", 0, [])
    await_notice(node, ticket=4711)
    node.reboot()
    await_as_new(node)
    assert len(node.events("Cordon")) == 1


def test_in_mid_hook_its_heartbeats_go_on_and_it_is_completed_once_after_the_drain(fleet):
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node)
    flags = [f"--queue-url={fleet.queue.url}", f"--aws-region={moto.REGION}"]
    controller = fleet.start(*flags, binary=RELEASED_BINARY)
    hook = fleet.aws.start_hook(node.instance_id, timeout=15)
    fleet.queue.send(aws_events.hook(hook.detail))
    await_blocked(node)
    fleet.queue.await_empty()

    upgrade(fleet, controller, *flags)

    beats = len(hook.heartbeats)
    wait_for("two more heartbeats", lambda: len(hook.heartbeats) >= beats + 2)
    assert (hook.completed, fleet.ns.is_stopping("db")) == (None, False)
    fleet.unblock("db")
    notice = await_notice(node, hookOutcome="Completed")
    wait_for("the list of hooks to empty", lambda: fleet.open_hooks() == [])
    assert (len(fleet.aws.of(COMPLETE)), fleet.ns.pod("db")) == (1, None)
    assert to_epoch(notice["hookEnds"]) <= time.time()


@pytest.mark.parametrize("phase", ["Draining", "Rebooting"])
def test_in_mid_repair_its_timeout_stands_and_no_step_is_repeated(estate, phase):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    policy = estate.policy(steps=["Reboot", "Replace"], drainTimeout="1h", rebootTimeout="1h", stablePeriod="1s")
    flags = [f"--aws-region={moto.REGION}", "--enable-node-repair"]
    controller = estate.start(*flags, binary=RELEASED_BINARY)
    set_condition(node)
    await_blocked(node)
    deadline = node.record()["terms"]["deadline"]

    if phase == "Draining":
        upgrade(estate, controller, *flags)
        assert (node.record()["terms"]["deadline"], estate.ns.is_stopping("db")) == (deadline, False)
    estate.unblock("db")
    wait_for("the step to be stored", lambda: repair_of(node).get("stepTaken"))
    if phase == "Rebooting":
        upgrade(estate, controller, *flags)
    policy.await_entry(node, phase="Rebooting")
    set_condition(node, status="True")
    node.reboot()

    await_notice(node, doneReason="Recovered")
    wait_for("the repair to end", lambda: repair_of(node) == {} and not node.is_cordoned())
    assert [each.action for each in estate.aws.calls if each.action != "DescribeInstances"] == ["RebootInstances"]


def test_a_deleted_machine_is_released_and_a_detached_pod_replaced(estate):
    node = pool_node(estate)
    app = App(estate, annotations=REPLACE_FIRST)
    controller = estate.start("--machine-api=cluster-api", binary=RELEASED_BINARY)
    machine = estate.hooked_machine(CLUSTER_API, node)
    machine.delete()
    app.await_detached()

    upgrade(estate, controller, "--machine-api=cluster-api")

    assert machine.has_our_hook()
    pool_node(estate)
    wait_for("the release", lambda: not machine.has_our_hook())
    app.await_whole()


@pytest.mark.parametrize("phase", ["Draining", "Returning"])
def test_in_mid_maintenance_no_node_is_passed_over_and_none_rebooted_twice(estate, night, phase):
    done, under_way, last = night.pool(3)
    estate.blocked_pod("db", under_way)
    run = night.plan()
    controller = night.start(binary=RELEASED_BINARY)
    night.reboot(done)
    await_blocked(under_way)
    if phase == "Returning":
        estate.unblock("db")
        night.await_job(under_way)
    run.await_phase(under_way, phase)

    upgrade(estate, controller, "--enable-maintenance")

    run.await_status(phase="Running", done=1, nodes=3)
    assert (night.cordoned(), night.new_jobs()) == ([under_way], [])
    if phase == "Draining":
        estate.unblock("db")
        night.await_job(under_way)
    under_way.reboot()
    night.reboot(last)
    run.await_status(phase="Complete", done=3)
    night.await_no_trace()


def test_the_taints_of_a_killed_command_of_the_last_release_go(fleet):
    first, second = fleet.node(), fleet.node()
    fleet.blocked_pod("db", first)
    drain = Command(fleet, "drain", first.name, second.name, binary=RELEASED_BINARY)
    wait_for("the taint", second.taints)
    drain.kill()

    fleet.start()

    wait_for("the taint to go", lambda: not second.taints())
    assert not second.is_cordoned()


def test_a_pause_that_the_last_release_has_made_is_its_makers_to_lift(fleet):
    ann, bob = (fleet.cluster.kubeconfig(fleet.cluster.add_user("cluster-admin").identity) for _ in range(2))
    Command(fleet, "pause", "--reason=x", kubeconfig=ann, env={"USER": "ann"}, binary=RELEASED_BINARY).succeed()

    assert "still stands" in Command(fleet, "resume", kubeconfig=bob).succeed()
    Command(fleet, "resume", kubeconfig=ann).succeed()
    assert fleet.api.items(PAUSES) == []
