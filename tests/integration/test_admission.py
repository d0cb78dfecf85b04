"""There is one count of the nodes that are busy or down, whoever took them down."""

import pytest
from by_hand import Command
from estate import CONTROL_PLANE
from fleet import await_blocked, await_drained, await_notice
from workloads import Workload, pool_node

from lab.waiting import wait_for

DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}


def cordoned(nodes):
    return [each for each in nodes if each.is_cordoned()]


def test_two_commands_with_no_controller_drain_one_control_plane_node_at_a_time(fleet):
    nodes = [fleet.node({**CONTROL_PLANE, "half": half}) for half in "aabb"]
    for index, node in enumerate(nodes):
        fleet.blocked_pod(f"db-{index}", node)
    commands = [Command(fleet, "drain", "-l", f"half={half}", "--max-concurrent-drains=100%") for half in "ab"]

    for drained in range(4):
        wait_for("the next", lambda drained=drained: len(cordoned(nodes)) > drained)
        [busy] = [each for each in cordoned(nodes) if not each.has_finished_draining()]
        await_blocked(busy)
        assert len(cordoned(nodes)) == drained + 1
        fleet.unblock(f"db-{nodes.index(busy)}")

    for each in commands:
        each.succeed()


def test_a_command_waits_for_the_controllers_drain_of_another_control_plane_node(fleet):
    busy, *chosen = (fleet.node(CONTROL_PLANE) for _ in range(3))
    fleet.blocked_pod("db", busy)
    fleet.start("--max-concurrent-drains=100%")
    busy.add_notice("work", "Manual", paced=True)
    await_blocked(busy)

    drain = Command(fleet, "drain", *(each.name for each in chosen))

    drain.await_log("ControlPlaneLimit")
    fleet.await_renewals()
    assert cordoned(chosen) == []
    fleet.unblock("db")
    drain.succeed()


def test_two_maintenances_of_one_pool_keep_to_one_limit(night):
    nodes = night.pool(2)
    runs = [night.plan(), night.plan()]
    night.start("--max-concurrent-drains=100%")

    for _ in range(4):
        [job] = wait_for("a Job", night.new_jobs)
        night.estate.await_renewals()
        [node] = night.cordoned()
        assert node.name == job["spec"]["template"]["spec"]["nodeName"]
        night.reboot(node)

    for run in runs:
        run.await_status(phase="Complete", done=len(nodes))


def test_a_drained_control_plane_node_is_not_rebooted_once_another_is_down(estate, night):
    first = night.node(CONTROL_PLANE)
    other = estate.node(CONTROL_PLANE)
    estate.blocked_pod("db", first)
    run = night.plan()
    night.start()
    await_blocked(first)

    other.set_ready("Unknown")
    estate.unblock("db")

    run.await_status(reason="ControlPlane", saying=other.name)
    estate.await_renewals()
    assert night.new_jobs() == []
    other.set_ready("True")
    night.await_job(first)


def test_an_install_under_another_name_carries_a_maintenance_on(estate, night):
    first, second = night.pool(2)
    run = night.plan()
    leader = night.start()
    night.await_job(first)
    run.await_phase(first, "Returning")
    estate.stop(leader)
    estate.allow({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]})

    night.start("--leader-election-id=another")
    first.reboot()

    night.reboot(second)
    run.await_status(phase="Complete", done=2)
    wait_for("both to be in use", lambda: night.cordoned() == [])


@pytest.mark.parametrize("tool", ["lifeboat", "kubectl"])
def test_nodes_that_are_cordoned_already_are_rebooted_one_at_a_time(estate, night, tool):
    nodes = night.pool(2)
    night.start()
    for node in nodes:
        if tool == "lifeboat":
            Command(estate, "drain", node.name).succeed()
        else:
            estate.cluster.kubectl("cordon", node.name)

    reboot = Command(estate, "reboot", "-l", "age=old")

    for node in nodes:
        night.await_job(node)
        estate.await_renewals()
        assert night.new_jobs() == []
        node.reboot()
    reboot.succeed()
    assert night.cordoned() == nodes


def test_a_stated_limit_beats_the_default(estate, night):
    nodes = night.pool(4)
    night.start()

    Command(estate, "reboot", "-l", "age=old", "--max-unavailable=2")

    for node in nodes[:2]:
        night.await_job(node)
    estate.await_renewals()
    assert night.cordoned() == nodes[:2]


def test_a_stated_limit_does_not_beat_the_controllers_and_the_command_says_so(fleet):
    nodes = [fleet.node() for _ in range(2)]
    fleet.blocked_pod("db", nodes[0])
    fleet.blocked_pod("other", nodes[1])
    fleet.start("--max-concurrent-drains=1").await_log("Leading")

    drain = Command(fleet, "drain", *(each.name for each in nodes), "--max-concurrent-drains=2")

    wait_for("the reason", lambda: "the controller's --max-concurrent-drains" in " ".join(drain.log().split()))
    await_blocked(nodes[0])
    assert cordoned(nodes) == nodes[:1]


@pytest.mark.parametrize("role", ["etcd", "controlplane"])
def test_ranchers_roles_are_the_control_plane(night, role):
    first, second = (night.node({f"node-role.kubernetes.io/{role}": "true"}) for _ in range(2))
    run = night.plan(maxUnavailable=2)
    night.start()

    night.await_job(first)

    run.await_status(reason="ControlPlaneLimit")
    assert not second.is_cordoned()


def test_a_node_that_cannot_be_written_fails_with_the_cause_and_stops_no_other_maintenance(estate, night):
    locked, other = night.node({"half": "a"}), night.node({"half": "b"})

    def judge(request):
        return {"message": "it is locked"} if request["name"] == locked.name else None

    estate.webhook(["nodes"], judge)
    run, other_run = (night.plan(nodeSelector={"half": half}) for half in "ab")
    night.start()

    [failed] = run.await_status(phase="Halted")["failedNodes"]
    assert (failed["name"], "it is locked" in failed["message"]) == (locked.name, True)
    night.reboot(other)
    other_run.await_status(phase="Complete")


def test_a_detached_drain_is_carried_out_in_turn_and_its_reason_is_kept(fleet):
    first, second = fleet.node(), fleet.node()
    fleet.blocked_pod("db", first)
    fleet.blocked_pod("other", second)
    arguments = ["drain", first.name, second.name, "--detach", "--reason=CHG-4711"]
    refused = Command(fleet, *arguments)
    assert (refused.wait(), "no controller" in refused.log(), first.notices()) == (1, True, [])
    fleet.start().await_log("Leading")

    Command(fleet, *arguments, env={"USER": "ann"}).succeed()

    await_blocked(first)
    await_notice(second, hold="GroupLimit")
    fleet.unblock("db")
    fleet.unblock("other")
    await_drained(first, second)
    Command(fleet, "restore", second.name, "--reason=it stays", env={"USER": "bob"}).succeed()

    def history():
        text = " ".join(Command(fleet, "history", second.name).succeed().split())
        return all(each in text for each in ("by ann", "CHG-4711", "by bob", "it stays"))

    wait_for("both reasons in the history", history)


def test_a_node_that_karpenter_is_taking_counts_as_down(night):
    first, taken = night.pool(2)
    taken.patch({"spec": {"taints": [DISRUPTED]}})
    run = night.plan()
    night.start()

    run.await_status(reason="TooManyUnavailable", saying=taken.name)
    night.assert_nothing_starts()
    night.estate.api.delete(taken.path)
    night.await_job(first)


def test_a_paced_drain_waits_for_a_node_that_karpenter_is_taking(fleet):
    node, taken = fleet.node(), fleet.node()
    taken.patch({"spec": {"taints": [DISRUPTED]}})
    fleet.start()

    node.add_notice("work", "Manual", paced=True)

    assert taken.name in await_notice(node, hold="GroupLimit")["holdMessage"]
    fleet.api.delete(taken.path)
    await_drained(node)


def test_a_node_marked_do_not_disrupt_is_held(night):
    [node] = night.pool(1)
    node.annotate("karpenter.sh/do-not-disrupt", "true")
    run = night.plan()
    night.start()

    run.await_status(saying="karpenter.sh/do-not-disrupt")
    night.assert_nothing_starts()
    node.annotate("karpenter.sh/do-not-disrupt", None)
    night.await_job(node)


def test_after_a_failed_node_is_restored_the_next_waits_for_its_workloads(estate, night):
    first, second = night.pool(2)
    pool_node(estate)
    app = Workload(estate, [first, second], kind="statefulsets")
    run = night.plan(returnTimeout="3s")
    night.start()
    night.await_job(first)
    run.await_status(phase="Halted")
    run.edit(returnTimeout="1h")

    Command(estate, "restore", first.name).succeed()

    run.await_status(reason="Settling")
    night.assert_nothing_starts()
    app.await_unready()
    app.make_ready()
    night.await_job(second)


def test_pause_and_status_say_what_is_so(estate, night):
    [node] = night.pool(1)
    estate.blocked_pod("db", node)
    night.plan()
    leader = night.start()
    await_blocked(node)

    assert "Only Lifeboat is paused" in Command(estate, "pause", "--reason=x").succeed()
    await_notice(node, hold="Paused")
    paused = Command(estate, "status", "-o", "json").json()
    assert [(each["phase"], each["blockers"]) for each in paused["nodes"]] == [("Paused", [])]
    assert "Running" not in Command(estate, "status").succeed()

    Command(estate, "resume").succeed()
    estate.stop(leader)
    shown = Command(estate, "status").succeed()
    assert ("No controller is running" in shown, "Running" in shown) == (True, False)
