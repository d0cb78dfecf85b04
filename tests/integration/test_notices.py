"""Each kind of notice, how it ends, and what restoring undoes."""

import json
import time

import pytest
from scene import EXCLUSION_LABEL, RECORD

from lab.metadata import LIFECYCLE, MAINTENANCE, REBALANCE, SPOT, maintenance_event
from lab.objects import NOTICE_PREFIX
from lab.servers import Reply
from lab.waiting import rfc3339, to_epoch, wait_for

HOUR = 3600
WEEK = 7 * 24 * HOUR


def assert_untouched(scene, item=SPOT):
    scene.metadata.await_polls(item, count=2 if item != SPOT else 4)
    assert not scene.node.is_cordoned()
    assert scene.requests.evictions() == []


def await_ending(scene):
    return wait_for("the notice to end", lambda: [each for each in scene.node.notices() if "done" in each])[0][
        "doneReason"
    ]


def test_rebalance_advice_is_only_an_event_by_default(scene):
    """nth#786"""
    scene.pod("app")
    scene.metadata.recommend_rebalance()
    scene.start()

    scene.await_event("RebalanceRecommendation")

    assert_untouched(scene)
    assert list(scene.node.conditions()) == ["Ready"]


def test_a_rebalance_cordon_expires_and_the_advice_does_not_count_twice(scene):
    """nth#321"""
    scene.pod("app")
    scene.metadata.recommend_rebalance()
    scene.start("--enable-rebalance-monitoring", "--rebalance-expiry=3s")

    scene.await_event("Cordon")
    assert await_ending(scene) == "Expired"

    scene.await_restored()
    assert_untouched(scene, REBALANCE)
    assert len(scene.node.events("Cordon")) == 1


def test_a_young_node_is_not_drained_on_advice_until_it_is_old_enough(scene):
    """karpenter-aws#2813"""
    scene.pod("app")
    scene.metadata.recommend_rebalance()
    scene.start("--enable-rebalance-draining", "--rebalance-min-node-age=8s")

    eviction = scene.await_evicted("app")

    assert eviction.received >= to_epoch(scene.node.get()["metadata"]["creationTimestamp"]) + 8


def test_a_spot_notice_turns_a_rebalance_cordon_into_a_drain(scene):
    scene.pod("app")
    scene.metadata.recommend_rebalance()
    scene.start("--enable-rebalance-monitoring", "--taint-node")
    scene.await_cordoned()
    scene.metadata.await_polls()
    assert scene.requests.evictions() == []

    scene.metadata.interrupt()
    scene.await_drained()
    rebalance = "aws-node-termination-handler/rebalance-recommendation"
    assert set(scene.node.taints()) == {rebalance, "aws-node-termination-handler/spot-itn"}

    del scene.metadata.items[SPOT]
    wait_for("the drain's conditions to go", lambda: list(scene.node.conditions()) == ["Ready"])
    assert set(scene.node.taints()) == {rebalance}
    assert scene.node.is_cordoned()


def test_distant_maintenance_is_announced_and_survives_an_unrelated_reboot(scene):
    """nth#903"""
    scene.pod("app")
    scene.metadata.schedule(maintenance_event(time.time() + 3 * WEEK))
    scene.start()
    wait_for("MaintenancePlanned", lambda: scene.node.holds("MaintenancePlanned"))
    assert scene.node.conditions()["MaintenancePlanned"]["reason"] == "ScheduledEvent"

    scene.node.reboot()
    assert_untouched(scene, MAINTENANCE)

    start = int(time.time()) + HOUR + 4
    scene.metadata.schedule(maintenance_event(start))
    assert scene.await_evicted("app").received >= start - HOUR
    assert len(scene.node.notices()) == 1


def test_lead_times_are_by_event_code(scene):
    """nth#361, karpenter-aws#8524"""
    scene.pod("app")
    scene.metadata.schedule(
        stop := maintenance_event(time.time() + 60, "instance-stop", EventId="stop"),
        reboot := maintenance_event(time.time() + 2 * 24 * HOUR, "system-reboot", EventId="reboot"),
    )
    scene.start("--maintenance-lead-time-by-code=instance-retirement=3d,instance-stop=never")
    wait_for("both Events", lambda: len(scene.node.events("ScheduledEvent")) == 2)
    assert_untouched(scene)

    scene.metadata.schedule(stop, reboot, maintenance_event(time.time() + 2 * 24 * HOUR, "instance-retirement"))

    scene.await_drained()
    assert scene.requests.deletions() == []


@pytest.mark.parametrize(
    ("listed", "reason"),
    [({"State": "canceled"}, "Cancelled"), ({"State": "completed"}, "Cancelled"), (None, "Withdrawn")],
)
def test_maintenance_that_is_called_off_stops_the_drain_and_restores_the_node(scene, listed, reason):
    """draino#50"""
    scene.blocked_pod("db")
    event = maintenance_event(time.time() + 1800)
    scene.metadata.schedule(event)
    scene.start("--taint-node", "--exclude-from-load-balancers")
    scene.await_refused("db")
    assert scene.node.taints()["aws-node-termination-handler/scheduled-maintenance"]["value"] == event["EventId"]

    scene.metadata.schedule(*([event | listed] if listed else []))

    scene.await_restored()
    assert await_ending(scene) == reason
    assert scene.node.taints() == {}
    assert EXCLUSION_LABEL not in scene.node.get()["metadata"]["labels"]
    scene.await_event("Uncordon")
    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")
    scene.metadata.await_polls()
    assert not scene.node.is_cordoned()
    assert not scene.ns.is_stopping("db")


def test_maintenance_that_is_postponed_gives_the_node_back_meanwhile(scene):
    scene.metadata.schedule(maintenance_event(time.time() + 1800))
    scene.start()
    scene.await_drained()

    scene.metadata.schedule(maintenance_event(time.time() + WEEK))

    wait_for("the uncordon", lambda: not scene.node.is_cordoned())
    assert set(scene.node.conditions()) == {"Ready", "MaintenancePlanned"}


def test_after_the_reboot_the_node_is_restored_once_ready_and_still_watched(scene):
    """aks-nth#43"""
    scene.metadata.schedule(maintenance_event(time.time() + 1800))
    first = scene.start()
    scene.await_drained()
    scene.crash(first)
    scene.node.reboot(ready="False")
    scene.start_idle()
    scene.metadata.await_polls()
    assert scene.node.is_cordoned()

    scene.node.set_ready("True")

    scene.await_restored()
    assert await_ending(scene) == "Rebooted"
    scene.pod("back")
    assert_untouched(scene, MAINTENANCE)  # The cloud goes on listing the event as active.
    scene.metadata.interrupt()
    scene.await_gone("back")


def test_a_harmless_event_is_only_reported(scene):
    """aks-nth#43"""
    scene.pod("app")
    scene.node.add_notice("freeze", "ScheduledEvent", start=rfc3339(time.time() + 60), harmless=True)
    scene.start()
    scene.await_event("ScheduledEvent")
    assert_untouched(scene)


def test_restoring_undoes_only_our_own_marks(scene):
    theirs = {"key": "team", "value": "db", "effect": "NoSchedule"}
    scene.node.patch(
        {"spec": {"unschedulable": True, "taints": [theirs]}, "metadata": {"labels": {EXCLUSION_LABEL: "x"}}}
    )
    scene.node.patch({"status": {"conditions": [{"type": "MaintenancePlanned", "status": "True", "reason": "Admin"}]}})
    scene.metadata.schedule(maintenance_event(time.time() + 1800))
    scene.start("--taint-node", "--exclude-from-load-balancers", "--enable-out-of-service-taint")
    wait_for("all three taints", lambda: len(scene.node.taints()) == 3)

    scene.metadata.schedule()

    scene.await_event("Restored")
    assert scene.node.is_cordoned()
    assert scene.node.taints() == {"team": theirs}
    assert scene.node.get()["metadata"]["labels"][EXCLUSION_LABEL] == "x"
    assert {name: each.get("reason") for name, each in scene.node.conditions().items()} == {
        "Ready": None,
        "MaintenancePlanned": "Admin",
    }


def test_a_node_that_outlives_its_notice_by_ten_minutes_is_restored(scene):
    scene.metadata.interrupt(-(600 - 8))
    scene.start()

    assert await_ending(scene) == "Survived"

    scene.await_restored()
    assert_untouched(scene)
    assert len(scene.node.notices()) == 1


def test_a_stopped_spot_instance_that_comes_back_is_restored_and_can_be_interrupted_again(scene):
    scene.metadata.interrupt(action="stop")
    scene.start()
    scene.await_drained()

    scene.node.reboot()
    scene.await_restored()
    scene.metadata.interrupt(300, action="stop")

    scene.await_drained()
    assert len(scene.node.notices()) == 2


def test_a_failing_source_and_a_stray_404_cancel_nothing(scene):
    scene.metadata.interrupt()
    scene.metadata.schedule(maintenance_event(time.time() + 1800))
    scene.start()
    wait_for("both notices", lambda: len(scene.node.notices()) == 2)

    for fault in (Reply(500), Reply(body=b"<html>"), Reply(401)):
        scene.metadata.fault = lambda _, fault=fault: fault
        scene.metadata.await_polls(count=3)
    strays = [Reply(404)]
    scene.metadata.fault = lambda request: strays.pop() if strays and request.path.endswith(SPOT) else None
    scene.metadata.await_polls(count=12)

    assert [each.get("done") for each in scene.node.notices()] == [None, None]
    assert scene.node.is_cordoned()


def test_only_the_terminated_lifecycle_state_drains(scene):
    scene.pod("app", terminationGracePeriodSeconds=600)
    scene.metadata.items[LIFECYCLE] = "Warmed:Terminated"
    scene.start("--node-termination-grace-period=60")
    assert_untouched(scene, LIFECYCLE)

    scene.metadata.items[LIFECYCLE] = "Terminated"

    assert scene.await_evicted("app").grace <= 55
    scene.metadata.await_polls(LIFECYCLE, count=2)
    assert [each["kind"] for each in scene.node.notices()] == ["ASGLifecycle"]


def test_a_kind_that_is_switched_off_is_not_polled(scene):
    scene.metadata.interrupt()
    scene.start("--enable-spot-interruption-draining=false")
    assert_untouched(scene, REBALANCE)
    assert scene.metadata.requests[SPOT] == 0


def test_unreadable_notices_are_reported_once_and_neither_acted_on_nor_dropped(scene):
    unreadable = {
        "garbage": "{not json",
        "deep": "[" * 5000,
        "later": json.dumps({"v": 2, "kind": "Manual", "seen": rfc3339(time.time())}),
        "bad-deadline": json.dumps({"v": 1, "kind": "Manual", "seen": rfc3339(time.time()), "deadline": "soon"}),
    }
    for name, text in unreadable.items():
        scene.node.annotate(NOTICE_PREFIX + name, text)
    scene.pod("app")
    agent = scene.start()
    wait_for("the warnings", lambda: len(scene.node.events("UnreadableAnnotation")) == 4)
    assert_untouched(scene)

    scene.metadata.interrupt()
    scene.await_drained()
    del scene.metadata.items[SPOT]
    scene.await_restored()

    assert {name: scene.node.annotations()[NOTICE_PREFIX + name] for name in unreadable} == unreadable
    assert len(agent.lines_with("Cannot read notice")) == 4


def test_unknown_fields_survive_and_removing_a_manual_notice_restores_the_node(scene):
    scene.node.add_notice("by-hand", "Manual", ticket={"id": 7})
    scene.start()
    scene.await_drained()
    [notice] = scene.node.notices()
    assert (notice["ticket"], notice["action"]) == ({"id": 7}, "Drain")

    scene.node.reboot()
    scene.metadata.await_polls()
    assert scene.node.is_cordoned()

    scene.node.annotate(NOTICE_PREFIX + "by-hand", None)
    scene.await_restored()
    assert not scene.node.is_cordoned()


def test_a_record_of_a_later_release_is_left_alone_and_the_node_still_drained(scene):
    later = json.dumps({"v": 2, "cordoned": "by me"})
    scene.node.annotate(RECORD, later)
    scene.pod("app")
    scene.start()
    scene.metadata.interrupt()

    scene.await_drained()

    assert scene.node.is_cordoned()
    assert scene.node.annotations()[RECORD] == later
