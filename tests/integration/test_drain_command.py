"""`lifeboat drain` and `lifeboat restore`."""

import json
import re
import shlex
import signal
import time

import pytest
from by_hand import Command, OnTerminal, as_person
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import RECORD, lingering, rule
from workloads import App, pool_node

from lab.waiting import rfc3339, to_epoch, wait_for


@pytest.mark.parametrize("with_controller", [False, True])
def test_a_drain_is_followed_to_its_end_by_whoever_does_the_work(fleet, with_controller):
    node = fleet.node()
    fleet.ns.run_pod("web", node)
    fleet.blocked_pod("db", node)
    if with_controller:
        fleet.start("--pod-name=boss").await_log("Leading")
    requests, kubeconfig = as_person(fleet)

    drain = Command(
        fleet,
        "drain",
        f"node/{node.name}",
        "--ignore-daemonsets",
        "--force",
        "--delete-emptydir-data",
        "--grace-period",
        "7",
        kubeconfig=kubeconfig,
    )

    drain.await_output(f"{fleet.ns.name}/db: budget db allows no disruption (1 healthy, 1 needed)")
    drain.await_output("1 pod left")
    assert drain.exit_code is None
    fleet.unblock("db")
    output = drain.succeed()
    assert node.has_finished_draining()
    assert re.search(r"web is gone.*db is gone.* drained in ", output, re.DOTALL)
    assert ("through controller boss" in output, "\x1b" in output, drain.log()) == (with_controller, False, "")
    worker, idler = (fleet.requests, requests) if with_controller else (requests, fleet.requests)
    assert ({each.grace for each in worker.evictions()}, idler.evictions()) == ({7}, [])
    assert [each["kind"] for each in node.notices()] == ["Manual"]
    await_event(node, "CordonAndDrain")

    assert Command(fleet, "drain", node.name).succeed()
    assert len(node.notices()) == 1
    assert Command(fleet, "restore", node.name).succeed() == f"node/{node.name} restored\n"
    assert (node.is_cordoned(), RECORD in node.annotations(), list(node.conditions())) == (False, False, ["Ready"])


@pytest.mark.parametrize("trouble", ["stops", "only cordons"])
def test_it_takes_over_from_a_controller_that_does_not_do_the_work(fleet, trouble):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    controller = fleet.start(f"--cordon-only={trouble != 'stops'}")
    controller.await_log("Leading")
    drain = Command(fleet, "drain", node.name)
    if trouble == "stops":
        await_blocked(node)
        fleet.stop(controller)
    fleet.unblock("db")
    drain.succeed()
    assert fleet.ns.pod("db") is None


def test_a_deadline_passes_a_budget_and_json_follows_it(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    drain = Command(fleet, "drain", node.name, "--deadline", "8s", "-ojson")
    states = [json.loads(line) for line in drain.succeed().splitlines()]
    [notice] = node.notices()
    assert to_epoch(notice["deadline"]) - to_epoch(notice["seen"]) == pytest.approx(8)
    assert (states[-1]["phase"], states[-1]["podsLeft"]) == ("Drained", 0)
    assert any("budget db" in each["why"] for state in states for each in state["blockers"])
    assert "Warning: Deleted pod" in drain.log()


def test_many_nodes_go_a_few_at_a_time_and_ctrl_c_says_how_to_resume_or_undo(fleet):
    nodes = [pool_node(fleet) for _ in range(5)]
    bystander = fleet.node()
    for index, node in enumerate(nodes):
        fleet.ns.run_pod(f"app-{index}", node, lingering())
    drain = Command(fleet, "drain", "-l", f"pool={fleet.ns.name}", "--max-concurrent-drains=2")

    def stopping():
        return [each["metadata"]["name"] for each in fleet.ns.pods() if "deletionTimestamp" in each["metadata"]]

    wait_for("two drains", lambda: len(stopping()) == 2)
    fleet.ns.remove_pod(stopping()[0])
    wait_for("a third", lambda: len(stopping()) == 2)
    drain.await_output(" drained in ")
    drain.signal(signal.SIGINT)

    assert drain.wait() == 130
    assert sum(node.is_cordoned() for node in nodes) == 3
    resume, undo = (shlex.split(drain.await_log(each).partition(":")[2]) for each in ("To resume", "To undo"))
    assert (resume[:2], len(resume), undo[:2], len(undo)) == (["lifeboat", "drain"], 8, ["lifeboat", "restore"], 6)
    assert resume[-1] == "--max-concurrent-drains=2"
    for pod in fleet.ns.pods():
        fleet.ns.remove_pod(pod["metadata"]["name"])
    Command(fleet, *resume[1:]).succeed()
    await_drained(*nodes)
    assert [len(node.notices()) for node in [*nodes, bystander]] == [1, 1, 1, 1, 1, 0]
    Command(fleet, *undo[1:]).succeed()
    assert sum(node.is_cordoned() for node in nodes) == 2


def test_replace_first_travels_to_the_controller_in_the_notice(fleet):
    node = pool_node(fleet)
    app = App(fleet)
    fleet.start().await_log("Leading")
    drain = Command(fleet, "drain", node.name, "--replace-first")
    drain.await_output("waiting for its replacement to be Ready")
    pool_node(fleet)
    drain.succeed()
    app.await_whole()


@pytest.mark.parametrize(
    ("ending", "code", "text"),
    [("timeout", 4, "Not drained within 1s"), ("restore", 1, "withdrawn the notice"), ("delete", 0, "")],
)
def test_a_drain_that_does_not_finish_says_so_and_forces_nothing(fleet, ending, code, text):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    drain = Command(fleet, "drain", node.name, f"--timeout={1 if ending == 'timeout' else 0}s")
    if ending != "timeout":
        await_blocked(node)
        fleet.api.delete(node.path) if ending == "delete" else Command(fleet, "restore", node.name).succeed()
    assert (drain.wait(), text in drain.log(), fleet.ns.is_stopping("db")) == (code, True, False)


def test_whatever_refuses_a_drain_or_only_rehearses_it_changes_nothing(fleet):
    node = fleet.node()
    fleet.ns.run_pod("scratch", node)
    requests, kubeconfig = as_person(fleet)
    for arguments, code, text in [
        (["--dry-run"], 0, "scratch  evicted"),
        (["--dry-run=server"], 0, "Nothing was changed"),
        (["--dry-run", "false"], 2, "--switch=false"),
        (["no-such-node"], 1, 'there is no node "no-such-node"'),
        (["-l", "a=b"], 2, "not both"),
        (["--deadline=0"], 2, "0 would stop every pod at once"),
        (["--pod-selector=a=b"], 2, "lifeboat.sh/drain: skip"),
        (["--deadlien=5m"], 2, "Did you mean --deadline?"),
        (["--deadline=5"], 2, "not a duration"),
        (["--context=other"], 1, "other"),
    ]:
        command = Command(fleet, "drain", node.name, *arguments, kubeconfig=kubeconfig)
        assert (command.wait(), text in command.output() + command.log()) == (code, True), arguments
    for selector, code in [("", 2), (" ", 2), ("a=b", 1), ("a in b", 1)]:
        assert Command(fleet, "drain", "-l", selector, kubeconfig=kubeconfig).wait() == code
    assert [each for each in requests.writes() if "dryRun" not in f"{each.uri} {each.body}"] == []

    reader = fleet.cluster.add_user([rule("nodes pods", "get list watch")])
    refused = Command(fleet, "drain", node.name, kubeconfig=fleet.cluster.kubeconfig(reader.identity))
    assert (refused.wait(), "HTTP 403" in refused.log()) == (1, True)


def test_restore_undoes_only_what_the_manual_notice_alone_held(fleet):
    theirs, spot, untouched = nodes = [fleet.node() for _ in range(3)]
    for node in (theirs, untouched):
        node.patch({"spec": {"unschedulable": True, "taints": [{"key": "theirs", "effect": "NoSchedule"}]}})
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 600))
    controller = fleet.start("--taint-node")
    controller.await_log("Leading")
    Command(fleet, "drain", theirs.name, spot.name).succeed()
    fleet.stop(controller)
    names = [each.name for each in nodes]
    before = theirs.get()
    assert "would be withdrawn" in Command(fleet, "restore", *names, "--dry-run").succeed()
    assert theirs.get()["metadata"]["annotations"] == before["metadata"]["annotations"]

    said = Command(fleet, "restore", *names).succeed().splitlines()

    assert ["someone else's" in said[0], "its SpotInterruption notice" in said[1], "no Manual notice" in said[2]] == [
        True
    ] * 3
    assert [(each.is_cordoned(), list(each.taints())) for each in nodes] == [
        (True, ["theirs"]),
        (True, ["aws-node-termination-handler/spot-itn"]),
        (True, ["theirs"]),
    ]
    await_notice(theirs, kind="Manual", doneReason="Withdrawn")
    assert spot.holds("Drained")


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_on_a_terminal_progress_is_redrawn_within_80_columns(fleet, env):
    node = fleet.node()
    fleet.blocked_pod("a-pod-with-a-name-that-is-on-the-long-side", node)
    drain = OnTerminal(fleet, "drain", node.name, "--deadline=1h", env=env)
    drain.await_output("disruption")
    fleet.unblock("a-pod-with-a-name-that-is-on-the-long-side")
    output = drain.succeed()
    assert (bool(re.search("\x1b\\[[0-9;]*m", output)), "\x1b[J" in output) == (not env, "TERM" not in env)
    assert max(map(len, re.sub("\x1b\\[[0-9;]*.", "", output).splitlines())) <= 80


def test_no_control_character_of_a_name_reaches_the_terminal(fleet):
    node = fleet.node()
    fleet.ns.run_pod("db", node, {"labels": {"app": "db"}})
    fleet.ns.add_budget("a\x9b2J\u202eb", "db", min_available=1)
    fleet.start()
    node.add_notice("by-hand", "Manual")
    wait_for("the blocker", lambda: "2J" in node.drain_status())

    for arguments in (["status"], ["status", "-ojson"], ["plan", node.name], ["plan", node.name, "-ojson"]):
        output = Command(fleet, *arguments).succeed()
        assert ("2J" in output, set(output) & {"\x9b", "\u202e"}) == (True, set()), arguments
