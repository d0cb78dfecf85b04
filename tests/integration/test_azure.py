"""Azure's Scheduled Events."""

import time

import pytest
from fleet import await_notice
from scene import lingering

from lab.objects import Node
from lab.other_clouds import Azure
from lab.servers import Reply
from lab.waiting import to_epoch, wait_for


@pytest.fixture
def azure(scene):
    scene.metadata = scene.enter_context(Azure())
    scene.node = Node(scene.api, provider_id=Azure.provider_id)
    return scene.metadata


@pytest.mark.parametrize(
    ("kind", "notice"),
    [
        ("Preempt", "SpotInterruption"),
        ("Terminate", "ScheduledEvent"),
        ("Reboot", "ScheduledEvent"),
        ("Redeploy", "ScheduledEvent"),
    ],
)
def test_an_event_drains_is_acknowledged_only_then_and_restores_when_it_vanishes(scene, azure, kind, notice):
    scene.pod("app", lingering())
    scene.start_idle()
    event = azure.schedule(kind, 30, ["pool_1"])

    assert scene.await_evicted("app").grace <= 25
    assert await_notice(scene.node, kind=notice, code=kind)
    azure.await_polls()
    assert azure.acknowledged == []

    scene.ns.remove_pod("app")
    wait_for("the acknowledgement", lambda: azure.acknowledged)
    azure.await_polls()
    assert azure.acknowledged == [event["EventId"]]

    azure.events.clear()
    scene.await_restored()


def test_an_event_that_is_shared_drains_but_is_not_acknowledged(scene, azure):
    azure.schedule("Reboot", 900, ["Pool_1", "Pool_2"])
    scene.start()
    scene.await_drained()
    azure.await_polls(3)
    assert azure.acknowledged == []


def test_other_vms_events_a_freeze_and_a_reboot_that_is_over_drain_nothing(scene, azure):
    """aks-nth#43"""
    azure.schedule("Preempt", 30, ["Pool_10", scene.node.name])
    azure.schedule("Freeze", 60)
    azure.schedule("Reboot", None)
    scene.start()
    wait_for("both Events", lambda: len(scene.node.events("ScheduledEvent")) == 2)
    azure.await_polls()
    assert (scene.node.is_cordoned(), len(scene.node.notices()), azure.acknowledged) == (False, 2, [])

    azure.schedule("Preempt", 30)
    scene.await_drained()


def test_an_event_that_starts_early_is_the_same_notice_with_its_deadline_now(scene, azure):
    scene.blocked_pod("db")
    event = azure.schedule("Redeploy", 600)
    scene.start()
    scene.await_refused("db")

    event.update(EventStatus="Started", NotBefore="", EventId=event["EventId"].lower())

    scene.await_drained()
    [notice] = scene.node.notices()
    azure.await_polls()
    assert scene.node.notices() == [notice]
    assert to_epoch(notice["deadline"]) <= time.time()


@pytest.mark.parametrize("flag", ["--dry-run", "--cordon-only", "--report-only"])
def test_without_a_drain_nothing_is_acknowledged_until_another_process_has_drained(scene, azure, flag):
    azure.schedule("Terminate", 300)
    scene.start(flag)
    azure.await_polls(3)
    assert azure.acknowledged == []
    if flag == "--report-only":
        scene.start(metadata_url="http://127.0.0.1:1")
        wait_for("the acknowledgement", lambda: azure.acknowledged)


def test_the_slow_first_call_is_waited_for_and_faults_end_no_notice(scene, azure):
    calls = []

    def slow_at_first(request):
        if "scheduledevents" in request.path and not calls:
            calls.append(request)
            azure.closed.wait(7)  # Longer than any later call may take.

    azure.fault = slow_at_first
    azure.schedule("Reboot", 900, ["Pool_1", "Pool_2"])
    agent = scene.start()
    scene.await_drained()
    assert agent.lines_with("WRN") == []

    faults = [
        Reply(429),
        Reply(body=b"{}"),
        Reply(body=b"<html>"),
        Reply(body=b'{"Events":[{"Resources":["Pool_1"]}]}'),
    ]
    azure.fault = lambda _: faults.pop() if faults else None
    azure.await_polls(2)
    assert faults == []
    assert "done" not in scene.node.notices()[0]
