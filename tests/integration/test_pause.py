"""One command stops everything that can wait."""

import time

import pytest
from by_hand import Command
from estate import REPAIR, await_hold, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice

from lab.metadata import Metadata
from lab.platforms import CLUSTER_API, PAUSES
from lab.waiting import rfc3339, to_epoch, wait_for


def test_a_pause_admits_nothing_and_starts_no_step_and_a_clouds_deadline_is_met_all_the_same(estate):
    scheduled, broken, deleted, by_hand, spot = nodes = estate.ec2_nodes(5)
    for node in nodes:
        estate.ns.run_pod(node.name, node)
    estate.policy()
    estate.start_on_aws(REPAIR, "--machine-api=cluster-api")
    machine = estate.hooked_machine(CLUSTER_API, deleted)

    Command(estate, "pause", "--reason=incident 4711", "--for=2h", env={"USER": "alice"}).succeed()
    estate.await_renewals()
    scheduled.add_notice("work", "ScheduledEvent", start=rfc3339(time.time() + 1800))
    set_condition(broken)
    machine.delete()
    by_hand.add_notice("by-hand", "Manual")
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))

    await_drained(spot)
    assert "incident 4711" in await_hold(broken, "Paused")["message"]
    for node in (scheduled, deleted, by_hand):
        await_notice(node, hold="Paused")
    assert [node.is_cordoned() for node in (scheduled, broken, deleted, by_hand)] == [False, False, False, True]
    assert [each.name for each in estate.requests.evictions()] == [spot.name]

    [shown] = Command(estate, "status", "-ojson").json()["pauses"]
    assert (shown["by"], shown["reason"]) == ("alice (admin)", "incident 4711")
    assert to_epoch(shown["until"]) - to_epoch(shown["since"]) == pytest.approx(7200, abs=2)
    assert f"Paused by alice (admin) until {shown['until']}: incident 4711" in Command(estate, "status").succeed()

    Command(estate, "resume").succeed()
    await_drained(scheduled, deleted, by_hand)
    estate.await_terminated(broken)


def test_a_pause_stops_the_clock_of_a_drain_and_a_new_leader_gives_it_back_the_time_that_it_had_left(estate):
    by_hand, broken = estate.ec2_nodes(2)
    for node in (by_hand, broken):
        estate.blocked_pod(node.name, node, terminationGracePeriodSeconds=1)
    estate.policy(drainTimeout="12s")
    first = estate.start_on_aws(REPAIR)
    set_condition(broken)
    await_blocked(broken)
    by_hand.add_notice("by-hand", "Manual", deadline=rfc3339(time.time() + 12))
    await_blocked(by_hand)

    pause = estate.pause(reason="incident")
    paused = time.time()
    for node in (by_hand, broken):
        await_event(node, "DrainPaused")
    estate.crash_leader(first)
    estate.start_on_aws(REPAIR)
    wait_for("both deadlines to pass", lambda: time.time() > paused + 13)
    assert (estate.requests.deletions(), broken.is_cordoned()) == ([], True)
    assert {each["phase"] for each in Command(estate, "status", "-ojson").json()["nodes"]} == {"Paused"}

    repair, manual = await_notice(broken), await_notice(by_hand)
    left = {
        broken: to_epoch(repair["drainBegan"]) + 12 - to_epoch(repair["pausedAt"]),
        by_hand: to_epoch(manual["deadline"]) - to_epoch(manual["pausedAt"]),
    }
    resumed = time.time()
    estate.api.delete(pause)
    estate.await_terminated(broken)
    await_drained(by_hand)
    for node, seconds in left.items():  # A pod's last safe moment is its grace, and 5 s, before the deadline.
        assert estate.requests.deletions(node.name)[0].received >= resumed + seconds - 6.01


def test_a_pause_covers_the_nodes_that_it_selects_until_it_runs_out(fleet):
    held, free = fleet.node({"pool": "db", "zone": "a"}), fleet.node({"pool": "db", "spare": ""})
    Command(fleet, "pause", "--reason=x", "--for=5s", "-l", "pool=db, zone in (a,b),!spare").succeed()
    [pause] = fleet.api.items(PAUSES)
    for node in (held, free):
        node.add_notice("alert", "Manual", paced=True)
    fleet.start()

    await_drained(free, held)

    until = to_epoch(pause["spec"]["until"])
    assert to_epoch(free.record()["drainStarted"]) < until <= to_epoch(held.record()["drainStarted"])
    assert Command(fleet, "status", "-ojson").json()["pauses"] == []


@pytest.mark.parametrize("evacuator", ["command", "agent"])
def test_whoever_does_the_work_keeps_to_it(fleet, evacuator):
    node = fleet.node()
    fleet.ns.run_pod("app", node)
    pause = fleet.pause(reason="incident")
    if evacuator == "agent":
        fleet.start_agent(node, fleet.enter_context(Metadata()), "lifeboat-agent").await_log("Starting")
        node.add_notice("by-hand", "Manual")
    else:
        Command(fleet, "drain", node.name).await_output("incident")
    await_event(node, "DrainPaused")
    assert not fleet.ns.is_stopping("app")

    fleet.api.delete(pause)

    await_drained(node)


def test_resume_lifts_only_what_pause_has_made_and_names_the_rest(fleet):
    theirs = fleet.pause(reason="change freeze")
    for _ in range(2):
        Command(fleet, "pause", "--reason=x").succeed()
    assert Command(fleet, "resume", "--dry-run").succeed().count("would be lifted") == 2

    output = Command(fleet, "resume").succeed()

    assert (output.count(" lifted. It was"), "change freeze" in output) == (2, True)
    assert [each["metadata"]["name"] for each in fleet.api.items(PAUSES)] == [theirs.rpartition("/")[2]]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 2, "--reason"),
        (["--reason= "], 2, "--reason"),
        (["--reason=x", "--for=2"], 2, "--for"),
        (["--reason=x", "--for=0s"], 2, "--for"),
        (["--reason=x", "node-1"], 2, "unexpected argument"),
        (["--reason=x", "-l", "pool>3"], 1, "pool>3"),
        (["--reason=x", "-l", "pool=bd"], 1, "no node matches"),
    ],
)
def test_a_pause_that_would_not_do_what_was_meant_is_refused(fleet, arguments, code, cause):
    command = Command(fleet, "pause", *arguments)
    assert (command.wait(), cause in command.log(), fleet.api.items(PAUSES)) == (code, True, [])


def test_without_the_crd_it_says_so(scene):
    command = Command(scene, "pause", "--reason=x")
    assert (command.wait(), "CRD of Pause" in command.log()) == (1, True)


def test_of_two_people_who_pause_each_lifts_only_their_own_unless_they_name_the_others(fleet):
    ann, bob = (fleet.cluster.kubeconfig(fleet.cluster.add_user("cluster-admin").identity) for _ in range(2))
    for person, reason in ((ann, "ann's"), (bob, "bob's"), (bob, "bob's too")):
        Command(fleet, "pause", f"--reason={reason}", kubeconfig=person, env={"USER": "root"}).succeed()

    output = Command(fleet, "resume", kubeconfig=ann).succeed()

    left = {each["spec"]["reason"]: each["metadata"]["name"] for each in fleet.api.items(PAUSES)}
    assert (sorted(left), output.count("still stands")) == (["bob's", "bob's too"], 2)
    assert Command(fleet, "resume", left["bob's"], "misspelt", kubeconfig=ann).wait() == 1
    assert len(fleet.api.items(PAUSES)) == 2
    assert "bob's" in Command(fleet, "resume", left["bob's"], kubeconfig=ann).succeed()
    assert "bob's too" in Command(fleet, "resume", "--all", kubeconfig=ann).succeed()
    assert fleet.api.items(PAUSES) == []
