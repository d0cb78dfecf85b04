"""Meeting the deadline. Times are checked against the API server's own record, and only for being too early."""

import email.utils
import json
import time

import pytest
from scene import RECORD, annotated, lingering

from lab.waiting import to_epoch, wait_for


def last_safe_moment(scene, deadline, grace):
    end = deadline - 5
    return end - min(grace, (end - to_epoch(json.loads(scene.node.annotations()[RECORD])["drainStarted"])) / 2)


def test_the_first_request_carries_a_grace_that_fits_the_notice(scene):
    """nth#1022"""
    scene.pod("slow", lingering(), terminationGracePeriodSeconds=600)
    scene.pod("quick", lingering(), terminationGracePeriodSeconds=7)
    scene.pod("instant", lingering(), terminationGracePeriodSeconds=0)
    scene.start_idle()
    announced = time.time()
    deadline = scene.metadata.interrupt(40)

    slow = scene.await_evicted("slow")

    assert deadline - 5 - slow.received - 1 <= slow.grace <= deadline - 5 - announced
    assert scene.await_evicted("quick").grace == 7
    assert scene.await_evicted("instant").grace == 1
    scene.metadata.await_polls()
    assert len(scene.requests.evictions()) == 3


def test_the_grace_period_flag_replaces_the_pods_own(scene):
    scene.pod("app")
    scene.start("--pod-termination-grace-period=45")
    scene.metadata.interrupt()
    assert scene.await_evicted("app").grace == 45


def test_a_blocked_pod_is_deleted_at_its_last_safe_moment_with_a_warning(scene):
    """karpenter#2350"""
    scene.blocked_pod("db", terminationGracePeriodSeconds=4)
    uid = scene.ns.pod_metadata("db", "uid")
    scene.start_idle()
    deadline = scene.metadata.interrupt(18)

    deletion = scene.await_deleted("db")

    assert deletion.received >= last_safe_moment(scene, deadline, 4) - 0.01
    last_refusal = scene.requests.evictions("db")[-1]
    assert last_refusal.code == 429
    assert last_refusal.answered >= last_safe_moment(scene, deadline, 4) - 0.01
    assert 1 <= deletion.grace <= 4
    assert deletion.body["preconditions"] == {"uid": uid}
    warning = scene.await_event("DeadlineDelete")
    assert warning["type"] == "Warning"
    assert f"{scene.ns.name}/db" in warning["message"]
    assert "db-budget" in warning["message"]
    wait_for(
        "an Event on the pod", lambda: scene.api.items(f"{scene.ns.path}/events?fieldSelector=reason=DeadlineDelete")
    )
    scene.await_drained()


def test_with_at_deadline_wait_no_budget_is_ever_bypassed(scene):
    scene.blocked_pod("db")
    scene.start_idle("--at-deadline=wait")
    scene.metadata.interrupt(8)

    assert "/db" in scene.await_event("DeadlineMissed")["message"]

    assert scene.requests.deletions() == []
    assert not scene.ns.is_stopping("db")
    assert scene.node.holds("TerminationHandlerDraining")


def test_a_deadline_overrides_tiers_and_waiting_and_leaves_each_pod_some_grace(scene):
    """gcp-nth#27"""
    scene.pod("ordinary", lingering())
    scene.pod("critical", priorityClassName="system-node-critical")
    scene.pod("job", annotated({"lifeboat.sh/drain": "wait"}))
    scene.start_idle()
    deadline = scene.metadata.interrupt(17)

    for name, share in (("critical", 0.5), ("job", 1)):
        eviction = scene.await_evicted(name)
        started = to_epoch(scene.node.record()["drainStarted"])
        assert eviction.received >= started + share * (last_safe_moment(scene, deadline, 30) - started) - 0.01
        assert eviction.grace >= max(1, deadline - 5 - eviction.received - 1)
    assert scene.await_evicted("ordinary").received < last_safe_moment(scene, deadline, 30)
    assert scene.requests.deletions() == []


def test_a_notice_that_is_already_due_still_gives_a_second_of_grace(scene):
    scene.pod("app")
    scene.blocked_pod("db")
    scene.metadata.interrupt(-20, action="hibernate")
    scene.start()

    assert scene.await_evicted("app").grace == 1
    assert scene.await_deleted("db").grace == 1


def test_a_deletion_under_way_is_shortened_to_fit(scene):
    """karpenter#2316"""
    scene.pod("days", lingering(), terminationGracePeriodSeconds=3 * 86400)
    scene.pod("seconds", lingering(), terminationGracePeriodSeconds=20)
    for name in ("days", "seconds"):
        scene.api.delete(f"{scene.ns.path}/pods/{name}")
    scene.start()
    deadline = scene.metadata.interrupt()

    scene.await_evicted("days")
    scene.metadata.await_polls()

    assert deadline - 7 <= to_epoch(scene.ns.pod_metadata("days", "deletionTimestamp")) <= deadline - 5
    assert [each.name for each in scene.requests.evictions()] == ["days"]


def test_the_earliest_deadline_of_several_notices_wins(scene):
    scene.blocked_pod("db")
    scene.node.add_notice("by-hand", "Manual")
    scene.start()
    scene.await_status("allows no disruption")
    assert scene.node.conditions()["TerminationHandlerDraining"]["reason"] == "Manual"

    scene.metadata.interrupt(10)

    scene.await_deleted("db")
    scene.await_drained()
    assert scene.node.conditions()["Drained"]["reason"] == "SpotInterruption"


def test_the_api_servers_clock_is_trusted_over_our_own(scene):
    """To the agent, whose clock is an hour ahead, the notice looks long past."""
    scene.pod("slow", terminationGracePeriodSeconds=600)
    scene.meddler().date = lambda: email.utils.formatdate(time.time() - 3600, usegmt=True)
    scene.start_idle()
    deadline = scene.metadata.interrupt(120 - 3600)

    eviction = scene.await_evicted("slow")

    assert abs(eviction.grace - (deadline + 3600 - 5 - eviction.received)) <= 4


@pytest.mark.parametrize("jump", [3 * 3600, -3 * 3600])
def test_a_jump_of_the_api_servers_clock_passes_no_budget_and_ends_no_notice(scene, jump):
    scene.blocked_pod("db")
    meddler = scene.meddler()
    scene.start_idle()
    deadline = scene.metadata.interrupt(600)
    scene.await_refused("db")

    meddler.date = lambda: email.utils.formatdate(time.time() + jump, usegmt=True)
    for number in range(6):
        scene.ns.add_pod(f"late-{number}", scene.node, lingering(), terminationGracePeriodSeconds=3600)
        eviction = scene.await_evicted(f"late-{number}")
        assert abs(eviction.grace - (deadline - 5 - eviction.received)) <= 4

    assert (scene.requests.deletions(), scene.node.is_cordoned()) == ([], True)
    assert "done" not in scene.node.notices()[0]
