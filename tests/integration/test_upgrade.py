"""Beside the last release, in its place, and back again. Its binary is built from its commit."""

import time

import pytest
from by_hand import Command
from estate import episode, set_condition
from fleet import await_blocked, await_drained, await_notice
from scene import BINARY, EXCLUSION_LABEL, RECORD
from workloads import REPLACE_FIRST, App, pool_node

from lab import aws_events, moto
from lab.aws_front import COMPLETE
from lab.lifeboat import RELEASED_BINARY
from lab.metadata import SPOT, Metadata, maintenance_event
from lab.platforms import CLUSTER_API, PAUSES
from lab.waiting import rfc3339, to_epoch, wait_for

either_way = pytest.mark.parametrize(
    ("before", "after"), [(RELEASED_BINARY, BINARY), (BINARY, RELEASED_BINARY)], ids=["upgrade", "rollback"]
)


def swap(fleet, controller, flags, binary):
    fleet.stop(controller)
    successor = fleet.start(*flags, binary=binary)
    successor.await_log("Leading")
    fleet.await_renewals()
    return successor


def await_as_new(node):
    wait_for("the record to go", lambda: RECORD not in node.annotations())
    wait_for("the conditions to go", lambda: list(node.conditions()) == ["Ready"])
    assert (node.is_cordoned(), node.taints(), EXCLUSION_LABEL in node.get()["metadata"]["labels"]) == (
        False,
        {},
        False,
    )


@either_way
def test_in_mid_drain_the_drain_goes_on_and_all_its_marks_are_undone(fleet, before, after):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    flags = ["--taint-node", "--exclude-from-load-balancers"]
    controller = fleet.start(*flags, binary=before)
    node.add_notice("work", "ScheduledEvent", start=rfc3339(time.time() + 1800), ticket=4711)
    await_blocked(node)
    started = node.record()["drainStarted"]

    swap(fleet, controller, flags, after)

    assert (node.record()["drainStarted"], node.is_cordoned(), fleet.ns.is_stopping("db")) == (started, True, False)
    fleet.unblock("db")
    await_drained(node)
    for binary in (before, after):
        [state] = Command(fleet, "status", "-o", "json", binary=binary).json()["nodes"]
        assert (state["phase"], state["podsLeft"], state["blockers"]) == ("Drained", 0, [])
    await_notice(node, ticket=4711)
    node.reboot()
    await_as_new(node)
    assert len(node.events("Cordon")) == 1


def test_after_a_rollback_and_a_second_upgrade_what_has_gone_stale_does_not_count(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    controller = fleet.start()
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 600))
    await_blocked(node)
    controller = swap(fleet, controller, [], RELEASED_BINARY)
    node.add_notice("by-hand", "Manual")
    await_notice(node, kind="Manual", action="Drain")
    node.annotate("notice.lifeboat.sh/spot", None)
    assert Command(fleet, "status", "-o", "json").json()["nodes"][0]["deadline"] is None

    swap(fleet, controller, [], BINARY)

    terms = node.record()["terms"]
    assert ([each["notice"] for each in terms["causes"]], "deadline" in terms) == (["by-hand"], False)


@either_way
def test_in_mid_hook_its_heartbeats_go_on_and_it_is_completed_once_after_the_drain(fleet, before, after):
    node = fleet.ec2_node()
    fleet.blocked_pod("db", node)
    flags = [f"--queue-url={fleet.queue.url}", f"--aws-region={moto.REGION}"]
    controller = fleet.start(*flags, binary=before)
    hook = fleet.aws.start_hook(node.instance_id, timeout=15)
    fleet.queue.send(aws_events.hook(hook.detail))
    await_blocked(node)
    fleet.queue.await_empty()

    swap(fleet, controller, flags, after)

    beats = len(hook.heartbeats)
    wait_for("two more heartbeats", lambda: len(hook.heartbeats) >= beats + 2)
    assert (hook.completed, fleet.ns.is_stopping("db")) == (None, False)
    fleet.unblock("db")
    notice = await_notice(node, hookOutcome="Completed")
    wait_for("the list of hooks to empty", lambda: fleet.open_hooks() == [])
    assert (len(fleet.aws.of(COMPLETE)), fleet.ns.pod("db")) == (1, None)
    assert to_epoch(notice["windowEnd"]) <= time.time()


@either_way
def test_in_mid_repair_its_timeout_stands_and_no_step_is_repeated(estate, before, after):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    policy = estate.policy(steps=["Reboot", "Replace"], drainTimeout="1h", rebootTimeout="1h", stablePeriod="1s")
    flags = [f"--aws-region={moto.REGION}", "--enable-node-repair"]
    controller = estate.start(*flags, binary=before)
    set_condition(node)
    await_blocked(node)
    began = await_notice(node)["start"]

    controller = swap(estate, controller, flags, after)
    assert (await_notice(node)["start"], await_notice(node)["code"]) == (began, "ec2")
    estate.unblock("db")
    policy.await_entry(node, phase="Rebooting")
    wait_for("the step to be stored", lambda: episode(node).get("stepTaken"))
    swap(estate, controller, flags, before)
    set_condition(node, status="True")
    node.reboot()

    await_notice(node, doneReason="Recovered")
    wait_for("the episode to end", lambda: episode(node) == {} and not node.is_cordoned())
    assert [each.action for each in estate.aws.calls if each.action != "DescribeInstances"] == ["RebootInstances"]


@either_way
def test_a_deleted_machine_is_released_and_a_detached_pod_replaced(estate, before, after):
    node = pool_node(estate)
    app = App(estate, annotations=REPLACE_FIRST)
    controller = estate.start("--machine-api=cluster-api", binary=before)
    machine = estate.hooked_machine(CLUSTER_API, node)
    machine.delete()
    app.await_detached()

    swap(estate, controller, ["--machine-api=cluster-api"], after)

    assert machine.has_our_hook()
    pool_node(estate)
    wait_for("the release", lambda: not machine.has_our_hook())
    app.await_whole()


def test_a_report_only_agent_of_the_last_release_works_with_this_controller(fleet):
    node = fleet.node()
    fleet.ns.run_pod("app", node)
    metadata = fleet.enter_context(Metadata())
    agent = fleet.start_agent(node, metadata, "lifeboat-agent-report-only", "--report-only", binary=RELEASED_BINARY)
    fleet.start()
    metadata.interrupt()
    await_drained(node)
    assert node.holds("Terminating")

    del metadata.items[SPOT]

    await_as_new(node)
    assert agent.lines_with("WRN") == []


def test_a_standalone_agent_of_the_last_release_and_this_controller_come_to_rest(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    metadata = fleet.enter_context(Metadata())
    agent = fleet.start_agent(node, metadata, "lifeboat-agent", binary=RELEASED_BINARY)
    fleet.start().await_log("Leading")
    metadata.schedule(maintenance_event(time.time() + 1800))
    await_blocked(node)
    fleet.unblock("db")
    await_drained(node)
    fleet.await_renewals()
    version = node.get()["metadata"]["resourceVersion"]

    fleet.await_renewals(2)

    assert node.get()["metadata"]["resourceVersion"] == version
    assert (node.holds("MaintenancePlanned"), agent.lines_with("Cannot")) == (True, [])
    node.reboot()
    await_as_new(node)


@either_way
def test_the_commands_of_one_release_work_with_the_controller_of_the_other(fleet, before, after):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    fleet.start("--pod-name=boss", binary=after).await_log("Leading")
    person = fleet.cluster.add_user("cluster-admin")
    drain = Command(fleet, "drain", node.name, binary=before, kubeconfig=fleet.cluster.kubeconfig(person.identity))
    drain.await_output("budget db allows no disruption")
    fleet.unblock("db")
    assert "through controller boss" in drain.succeed()
    assert person.requests.evictions() == []
    Command(fleet, "restore", node.name, binary=before).succeed()
    await_as_new(node)


def test_a_pause_that_the_last_release_has_made_is_its_makers_to_lift(fleet):
    ann, bob = (fleet.cluster.kubeconfig(fleet.cluster.add_user("cluster-admin").identity) for _ in range(2))
    Command(fleet, "pause", "--reason=x", kubeconfig=ann, env={"USER": "ann"}, binary=RELEASED_BINARY).succeed()

    assert "still stands" in Command(fleet, "resume", kubeconfig=bob).succeed()
    Command(fleet, "resume", kubeconfig=ann).succeed()
    assert fleet.api.items(PAUSES) == []
