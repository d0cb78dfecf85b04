"""Compute Engine's metadata server."""

import pytest
from fleet import await_notice

from lab.objects import Node
from lab.other_clouds import MAINTENANCE, PREEMPTED, Gcp
from lab.servers import Reply
from lab.waiting import to_epoch, wait_for


@pytest.fixture
def gcp(scene):
    scene.metadata = scene.enter_context(Gcp())
    scene.node = Node(scene.api, provider_id=Gcp.provider_id)
    return scene.metadata


def test_preemption_comes_by_long_poll_gives_30_seconds_and_a_restart_does_not_add_to_them(scene, gcp):
    """gcp-nth#27"""
    scene.pod("app", terminationGracePeriodSeconds=300)
    first = scene.start()
    wait_for("both long polls", lambda: gcp.waiting == 2)
    assert gcp.polls == 4

    gcp.set(PREEMPTED, "TRUE")

    assert 20 <= scene.await_evicted("app").grace <= 25
    scene.await_drained()
    [notice] = scene.node.notices()
    assert to_epoch(notice["deadline"]) - to_epoch(notice["seen"]) == pytest.approx(30, abs=1)
    scene.crash(first)
    scene.start()
    gcp.await_polls(4)
    assert scene.node.notices() == [notice]

    gcp.set(PREEMPTED, "FALSE")
    scene.await_restored()


def test_live_migration_is_only_an_event_and_terminating_maintenance_drains(scene, gcp):
    scene.pod("app")
    gcp.set(MAINTENANCE, "MIGRATE_ON_HOST_MAINTENANCE")
    scene.start()
    scene.await_event("ScheduledEvent")
    assert not scene.node.is_cordoned()

    gcp.set(MAINTENANCE, "TERMINATE_ON_HOST_MAINTENANCE")
    scene.await_drained()
    await_notice(scene.node, code="MIGRATE_ON_HOST_MAINTENANCE", doneReason="Withdrawn")

    gcp.set(MAINTENANCE, "NONE")
    scene.await_restored()


def test_errors_and_garbage_are_outlasted_and_end_no_notice(scene, gcp):
    scene.node = Node(scene.api, provider_id="")
    gcp.set(PREEMPTED, "TRUE")
    scene.start("--cloud=GCP")
    scene.await_drained()
    faults = [Reply(503), Reply(body=b""), Reply(body=b"<html>"), b"HTTP/1.1 20"]
    gcp.fault = lambda request: faults.pop() if faults and PREEMPTED in request.path else None

    gcp.set(PREEMPTED, "TRUE")

    wait_for("the faults", lambda: not faults)
    gcp.await_polls(2)
    assert [each.get("done") for each in scene.node.notices()] == [None]
