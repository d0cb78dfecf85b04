"""The next node waits until the last one's workloads serve again."""

import json
import signal
import time

import pytest
from by_hand import Command, as_person
from fleet import await_drained, await_event, await_notice
from scene import RECORD, lingering
from workloads import Workload, of_size, pool_node

from lab.platforms import CLUSTER_API
from lab.waiting import rfc3339, wait_for

LEAVING = "lifeboat.sh/leaving"


def old_nodes(stage, count):
    return sorted((pool_node(stage, age="old") for _ in range(count)), key=lambda each: each.name)


def queue_up(stage, *nodes):
    """Each gets a pod, since an empty node would go first."""
    for node in nodes:
        stage.ns.run_pod(f"on-{node.name}", node)
    for node in nodes:
        node.add_notice("work", "Manual", paced=True, seen=rfc3339(time.time() - 100 + nodes.index(node)))


@pytest.mark.parametrize("kind", ["deployments", "statefulsets", "replicasets"])
def test_the_next_node_waits_for_the_moved_pods_across_a_change_of_leader(fleet, kind):
    first, second, third = old_nodes(fleet, 3)
    pool_node(fleet)
    app = Workload(fleet, [first, second], kind)
    queue_up(fleet, first, second, third)
    leader = fleet.start()

    await_drained(first)
    app.await_unready()
    awaited = f"{kind[:-1]}/web in {fleet.ns.name} has 1 of 2 Ready"
    wait_for("the hold", lambda: awaited in await_notice(second, hold="Settling")["holdMessage"])
    wait_for("the status", lambda: f"Settling: {awaited}" in Command(fleet, "status", first.name).succeed())
    await_notice(third, hold="GroupLimit")

    fleet.crash_leader(leader)
    fleet.start()
    fleet.await_renewals()
    assert not second.is_cordoned()
    app.make_ready()
    await_drained(second)
    assert "settling" not in first.record()


def test_a_machine_is_released_at_once_and_its_slot_outlasts_both_the_node_and_the_leader(estate):
    first, second = old_nodes(estate, 2)
    pool_node(estate)
    app = Workload(estate, [first, second])
    machines = [estate.machine(CLUSTER_API, node) for node in (first, second)]
    estate.run_platform(CLUSTER_API)
    leader = estate.start("--machine-api=cluster-api")
    for machine in machines:
        wait_for("the hook", machine.has_our_hook)

    machines[0].delete()
    wait_for("the Node to go", lambda: estate.api.find(first.path) is None)
    machines[1].delete()
    assert await_notice(second, hold="Settling")["holdFor"]["node"] == first.name
    estate.crash_leader(leader)
    estate.start("--machine-api=cluster-api")
    estate.await_renewals()
    assert not second.is_cordoned()

    app.await_unready()
    app.make_ready()
    wait_for("the second Node to go", lambda: estate.api.find(second.path) is None)


@pytest.mark.parametrize("change", ["deleted", "scaled down", "scaled up", "broken before"])
def test_no_more_is_waited_for_than_was_ready_or_is_still_wanted(fleet, change):
    first, second = old_nodes(fleet, 2)
    spare = pool_node(fleet)
    app = Workload(fleet, [first, spare])
    if change == "broken before":
        app.scale(3)
        app.await_unready()
    queue_up(fleet, first, second)
    fleet.start()
    await_notice(second, hold="Settling")

    if change == "deleted":
        fleet.api.delete(app.path)
    elif change == "scaled down":
        app.scale(1)
    else:
        app.scale(3)
        app.await_unready(2)
        app.make_ready(most=1)
    await_drained(second)
    assert first.events("SettleTimeout") == []


def test_the_pods_of_a_controller_that_cannot_be_read_are_waited_for_too(fleet):
    first, second = old_nodes(fleet, 2)
    owner = fleet.api.create(f"{fleet.ns.path}/configmaps", {"metadata": {"name": "db"}})["metadata"]
    owned = {
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "ConfigMap", "controller": True} | {key: owner[key] for key in ("name", "uid")}
        ]
    }
    fleet.ns.run_pod("db-1", first, owned)
    queue_up(fleet, first, second)
    fleet.start()
    wait_for("the hold", lambda: "configmap/db" in await_notice(second, hold="Settling")["holdMessage"])
    assert not second.is_cordoned()
    fleet.ns.run_pod("db-2", fleet.node(), owned)
    await_drained(second)


def test_after_the_timeout_it_warns_with_the_schedulers_reason_and_goes_on_and_a_deadline_never_waits(fleet):
    first, second, spot = old_nodes(fleet, 3)
    for node in (second, spot):
        node.patch({"status": {"allocatable": {"cpu": "1"}}})
    Workload(fleet, [first], **of_size("2"))
    queue_up(fleet, first, second)
    fleet.start("--settle-timeout=6s")
    await_notice(second, hold="Settling")
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    await_drained(spot, second)

    warning = await_event(first, "SettleTimeout")
    assert (warning["type"], spot.events("DrainQueued")) == ("Warning", [])
    assert f"deployment/web in {fleet.ns.name} has 0 of 1 Ready" in warning["message"]
    assert "Insufficient cpu" in warning["message"]


def test_a_spot_drains_workloads_are_waited_for_only_once_another_node_needs_its_slot(fleet):
    spot, planned = old_nodes(fleet, 2)
    app = Workload(fleet, [spot], "statefulsets")
    pool_node(fleet)
    planned.patch({"spec": {"taints": [{"key": "full", "effect": "NoSchedule"}]}})
    fleet.start()
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    await_drained(spot)
    fleet.await_renewals()
    assert "awaited" not in spot.record()["settling"]

    queue_up(fleet, planned)
    await_notice(planned, hold="Settling")
    app.await_unready()
    app.make_ready()
    await_drained(planned)


def test_pods_that_have_nowhere_else_to_go_are_waited_for_after_their_node_is_back(fleet):
    first, second = pool_node(fleet), fleet.node()
    app = Workload(fleet, [first])
    queue_up(fleet, first, second)
    fleet.start()
    await_drained(first)
    first.annotate("notice.lifeboat.sh/work", None)
    app.await_unready()
    wait_for("the stage", lambda: first.record().get("stage") == "settle")
    assert (first.is_cordoned(), second.is_cordoned()) == (False, False)

    app.make_ready()
    await_drained(second)
    wait_for("the record to go", lambda: RECORD not in first.annotations())
    assert first.events("Restored") == []


@pytest.mark.parametrize("with_controller", [False, True])
def test_a_pool_by_hand_settles_node_by_node_and_each_pod_moves_once(fleet, with_controller):
    """nth#537"""
    nodes = old_nodes(fleet, 3)
    spare = pool_node(fleet)
    two_at_once = {"strategy": {"rollingUpdate": {"maxUnavailable": 2}}}
    app = Workload(fleet, [nodes[0], nodes[0], nodes[1], nodes[2], spare], spec=two_at_once)
    if with_controller:
        fleet.start().await_log("Leading")
    requests, kubeconfig = as_person(fleet)
    drain = Command(fleet, "drain", "-l", "age=old", kubeconfig=kubeconfig)

    for turn, moved in enumerate((2, 1, 1)):
        drain.await_output(f"{nodes[turn].name}: deployment/web in {fleet.ns.name} has {5 - moved} of 5 Ready")
        app.await_unready(moved)
        assert [(each.is_cordoned(), list(each.taints())) for each in nodes[turn + 1 :]] == [(False, [LEAVING])] * (
            2 - turn
        )
        app.make_ready()
    assert drain.succeed().count("its workloads are Ready again") == 3
    assert len(requests.evictions()) + len(fleet.requests.evictions()) == 4
    assert [each.taints() for each in nodes] == [{}] * 3


@pytest.mark.parametrize("with_controller", [False, True])
def test_a_pool_with_nowhere_to_go_stops_at_its_first_node_and_can_be_resumed(fleet, with_controller):
    first, second = nodes = old_nodes(fleet, 2)
    app = Workload(fleet, nodes, **of_size("40"))
    if with_controller:
        fleet.start().await_log("Leading")
    drain = Command(fleet, "drain", "-l", "age=old", "--settle-timeout=3s")
    assert drain.wait() == 1
    assert "has 1 of 2 Ready: pod web-" in drain.log()
    assert "Insufficient cpu" in drain.output()
    assert (second.is_cordoned(), second.taints(), len(app.started())) == (False, {}, 1)
    await_event(first, "SettleTimeout")

    again = Command(fleet, "drain", "-l", "age=old")
    again.await_output("has 1 of 2 Ready")
    assert not second.is_cordoned()
    pool_node(fleet)
    app.await_unready()
    app.make_ready()
    await_drained(second)


def test_one_node_is_not_waited_for_and_neither_is_a_pool_without_a_timeout(fleet):
    alone, *pool = nodes = old_nodes(fleet, 3)
    Workload(fleet, nodes, **of_size("40"))
    output = Command(fleet, "drain", alone.name).succeed()
    assert f"not Ready yet: deployment/web in {fleet.ns.name} has 2 of 3 Ready" in output
    assert "Settling" not in Command(fleet, "status").succeed()
    hurried = Command(fleet, "drain", *(each.name for each in pool), "--settle-timeout=0s").succeed()
    assert "Ready yet" not in hurried
    assert "Ready again" not in hurried

    Command(fleet, "restore", "-l", "age=old").succeed()
    assert [each.record() for each in nodes] == [{}] * 3


def test_an_interrupted_command_takes_its_nodes_out_of_line_and_the_controller_carries_a_killed_ones_on(fleet):
    first, second = old_nodes(fleet, 2)
    fleet.ns.run_pod("slow", first, lingering())
    fleet.ns.run_pod("quick", second)
    fleet.start().await_log("Leading")
    for ending, left in ((signal.SIGINT, []), (signal.SIGKILL, [LEAVING])):
        drain = Command(fleet, "drain", "-l", "age=old")
        drain.await_output("draining")
        fleet.await_renewals()
        assert list(second.taints()) == [LEAVING]
        drain.signal(ending)
        drain.wait()
        assert list(second.taints()) == left

    fleet.api.delete(f"{fleet.ns.path}/pods/slow?gracePeriodSeconds=0")
    await_drained(first, second)
    assert second.taints() == {}


def test_the_pods_of_an_unreachable_node_are_not_said_to_be_gone(fleet):
    node = fleet.node()
    fleet.ns.run_pod("db", node, lingering(), terminationGracePeriodSeconds=1)
    node.set_ready("Unknown")
    output = Command(fleet, "drain", node.name).succeed()
    assert ("is gone" in output, "may still run" in output, "out-of-service" in output) == (False, True, True)
    assert "may still run" in Command(fleet, "status").succeed()
    last = json.loads(Command(fleet, "drain", node.name, "-o", "json").succeed().splitlines()[-1])
    assert last["mayStillRun"] == [f"{fleet.ns.name}/db"]
