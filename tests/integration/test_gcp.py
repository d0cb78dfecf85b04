"""Compute Engine's metadata server."""

import http.client
import json
import time
from contextlib import closing, suppress

import pytest
from fleet import await_notice
from scene import lingering

from lab.objects import Node
from lab.other_clouds import MAINTENANCE, ON_MAINTENANCE, PREEMPTED, SHUTDOWN, UPCOMING, Gcp
from lab.process import free_port
from lab.servers import Reply
from lab.waiting import rfc3339, to_epoch, wait_for


@pytest.fixture
def gcp(scene):
    scene.metadata = scene.enter_context(Gcp())
    scene.node = Node(scene.api, provider_id=Gcp.provider_id)
    return scene.metadata


@pytest.mark.parametrize(("stated", "seconds"), [("0s", 30), ("120s", 120), ("", 120)])
def test_preemption_gives_the_stated_notice_or_the_longest_and_a_restart_does_not_add_to_it(
    scene, gcp, stated, seconds
):
    """gcp-nth#27"""
    scene.pod("app", terminationGracePeriodSeconds=300)
    first = scene.start(f"--gcp-preemption-notice={stated}")
    wait_for("both long polls", lambda: gcp.waiting == 2)
    assert gcp.polls == 5

    gcp.set(PREEMPTED, "TRUE")

    assert seconds - 10 <= scene.await_evicted("app").grace <= seconds - 5
    scene.await_drained()
    [notice] = scene.node.notices()
    assert to_epoch(notice["deadline"]) - to_epoch(notice["seen"]) == pytest.approx(seconds, abs=1)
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


def upcoming(start, camel_case=True):
    keys = (
        ("maintenanceType", "windowStartTime", "windowEndTime")
        if camel_case
        else ("type", "window_start_time", "window_end_time")
    )
    return json.dumps(dict(zip(keys, ("SCHEDULED", rfc3339(start), rfc3339(start + 4 * 3600)), strict=True)))


def test_upcoming_maintenance_is_reported_until_its_lead_time_and_outlasts_a_503(scene, gcp):
    scene.pod("app")
    gcp.set(ON_MAINTENANCE, "TERMINATE")
    gcp.set(UPCOMING, upcoming(time.time() + 7 * 86400))
    agent = scene.start()
    wait_for("the condition", lambda: scene.node.holds("MaintenancePlanned"))
    assert not scene.node.is_cordoned()

    gcp.set(UPCOMING, upcoming(time.time() + 1800, camel_case=False))
    scene.await_drained()

    faults = [Reply(503), Reply(body=b'{"error":"no notifications have been received yet, try again later"}')] * 2
    gcp.fault = lambda request: faults.pop() if faults and UPCOMING in request.path else None
    wait_for("the faults", lambda: not faults)
    assert scene.node.is_cordoned()

    gcp.set(UPCOMING, "NONE")
    scene.await_restored()
    assert agent.lines_with("WRN Cannot") == []


def test_upcoming_maintenance_of_a_vm_that_migrates_moves_no_pod(scene, gcp):
    gcp.set(ON_MAINTENANCE, "MIGRATE")
    gcp.set(UPCOMING, upcoming(time.time() + 60))
    scene.start()
    assert await_notice(scene.node, action="Report")["harmless"]


def test_a_graceful_shutdown_gives_its_own_time_until_it_is_cut_short(scene, gcp):
    scene.pod("slow", lingering(), terminationGracePeriodSeconds=3600)
    gcp.set(SHUTDOWN, json.dumps({"stopState": "UNSPECIFIED"}))
    scene.start_idle()
    details = {"stopState": "PENDING_STOP", "targetState": "DELETED", "requestTimestamp": rfc3339(time.time())}

    gcp.set(SHUTDOWN, json.dumps(details | {"maxDuration": "600"}))
    assert 570 <= scene.await_evicted("slow").grace <= 595

    gcp.set(SHUTDOWN, json.dumps(details | {"stopState": "STOPPING"}))
    wait_for("a shorter grace", lambda: scene.ns.pod_metadata("slow", "deletionGracePeriodSeconds") <= 115)
    assert len(scene.node.notices()) == 1


def test_an_agent_is_ready_though_the_optional_keys_cannot_be_read(scene, gcp):
    port = free_port()
    gcp.fault = lambda request: Reply(500) if SHUTDOWN in request.path or UPCOMING in request.path else None
    scene.start("--enable-probes-server", f"--probes-server-port={port}")

    def is_ready():
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200

    wait_for("readiness", is_ready)


@pytest.mark.parametrize("witness", ["kubelet", "metadata"])
def test_a_preempted_vm_that_is_shutting_down_has_30_s_so_a_blocked_pod_is_told_to_stop(scene, gcp, witness):
    scene.blocked_pod("db")
    scene.start_idle()
    gcp.set(PREEMPTED, "TRUE")
    scene.await_refused("db")
    began = time.time()

    if witness == "kubelet":
        ready = {"status": "False", "message": "node is shutting down", "lastTransitionTime": rfc3339(began)}
        scene.node.patch({"status": {"conditions": [{"type": "Ready", **ready}]}})
    else:
        gcp.set(SHUTDOWN, json.dumps({"stopState": "STOPPING", "requestTimestamp": rfc3339(began)}))

    deletion = scene.await_deleted("db")
    assert began + 20 < deletion.received + deletion.grace < began + 30


def test_maintenance_that_is_still_listed_after_a_restart_keeps_the_node_drained(scene, gcp):
    gcp.set(ON_MAINTENANCE, "TERMINATE")
    gcp.set(UPCOMING, json.dumps(json.loads(upcoming(time.time() - 60)) | {"maintenanceStatus": "ONGOING"}))
    scene.start()
    scene.await_drained()

    scene.node.reboot()
    scene.ns.add_pod("late", scene.node)
    scene.await_evicted("late")
    assert scene.node.is_cordoned()

    gcp.set(UPCOMING, "NONE")
    scene.await_restored()
