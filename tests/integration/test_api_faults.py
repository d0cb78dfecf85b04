"""An API server that is away, slow, overloaded or talking nonsense."""

import json
import threading
import time

import pytest
from scene import Scene, annotated, lingering

from lab.control_plane import ControlPlane
from lab.objects import Node
from lab.relays import Wire
from lab.servers import Reply
from lab.waiting import rfc3339, wait_for


@pytest.fixture
def wire(scene):
    made = scene.enter_context(Wire(scene.cluster.port))
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, server=made.url)
    return made


def is_watch(request, resource):
    """Other than the standing one for the pods that are being replaced."""
    return "watch=true" in request.path and f"/{resource}?" in request.path and "labelSelector" not in request.path


def test_a_server_that_is_away_for_a_minute_and_restarts_loses_no_notice(tmp_path):
    with ControlPlane(controllers=False) as plane, Scene(plane.cluster, tmp_path) as scene:
        scene.ns.add_pod("app", scene.node)
        agent = scene.start_idle()
        plane.kill_api_server()
        scene.metadata.interrupt(600)
        for _ in range(6):
            scene.metadata.await_polls(count=40)
        warnings = agent.lines_with("WRN")

        plane.start_api_server()

        eviction = scene.await_evicted("app")
        assert any(each.accepted and each.received < eviction.received for each in scene.requests.of("patch", "nodes"))
        assert 1 <= len(warnings) <= 8
        scene.ns.remove_pod("app")
        scene.await_drained()


def test_a_server_that_is_away_at_start_is_waited_for(scene, wire):
    wire.cut()
    scene.metadata.interrupt()
    agent = scene.start()
    agent.await_log("Cannot read the Node")

    wire.mend()

    scene.await_drained()
    agent.await_log("Able to read the Node again")


def test_a_silently_dead_connection_costs_neither_the_cordon_nor_the_watch(scene, wire):
    scene.pod("app", lingering())
    scene.start_idle()
    wait_for("the watch", lambda: scene.requests.of("watch", "nodes"))
    assert wire.connections == 2  # One for calls, and one for watches.

    wire.silence()
    scene.metadata.interrupt(600)
    scene.await_evicted("app")
    wait_for(
        "the pods' watch", lambda: [each for each in scene.requests.of("watch", "pods") if "label" not in each.uri]
    )

    wire.silence()
    scene.ns.remove_pod("app")
    scene.await_drained()


def test_a_silently_dead_watch_is_noticed_over_http1_too(scene):
    meddler = scene.meddler()
    dead = [meddler.hang]
    meddler.intercept = lambda request: dead.pop()() if dead and is_watch(request, "nodes") else None
    scene.start()
    wait_for("the watch", lambda: not dead)

    scene.node.add_notice("by-hand", "Manual")

    scene.await_drained()


def event_line(kind, body):
    return json.dumps({"type": kind, "object": body}).encode() + b"\n"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(body=event_line("ERROR", {"kind": "Status", "code": 410, "reason": "Expired"})),
        Reply(410),
        Reply(body=b""),
        Reply(body=b"<html>\n"),
        Reply(body=b"[" * 100_000 + b"\n"),
        Reply(body=b"x" * 5_000_000),
    ],
    ids=["expired-event", "gone", "empty", "html", "deep", "endless-line"],
)
def test_after_a_broken_watch_what_was_missed_is_listed(scene, reply):
    scene.pod("app", lingering())
    meddler = scene.meddler()

    def break_first_watch(request):
        if is_watch(request, "pods") and scene.ns.pod("app"):
            scene.await_evicted("app")
            scene.ns.remove_pod("app")
            scene.ns.add_pod("missed", scene.node)
            return reply
        return None

    meddler.intercept = break_first_watch
    scene.metadata.interrupt()
    scene.start()

    scene.await_evicted("missed")
    scene.await_drained()


def test_a_watch_resumes_from_its_bookmark(scene):
    meddler = scene.meddler()
    bookmarks = []

    def bookmark_then_end():
        bookmarks.append(Node(scene.api).get()["metadata"]["resourceVersion"])
        yield event_line("BOOKMARK", {"metadata": {"resourceVersion": bookmarks[0]}})
        scene.metadata.await_polls(count=8)

    meddler.intercept = lambda r: Reply(body=bookmark_then_end()) if is_watch(r, "nodes") and not bookmarks else None
    scene.start()

    resumed = wait_for("the second watch", lambda: scene.requests.of("watch", "nodes"))[0]

    assert f"resourceVersion={bookmarks[0]}&" in resumed.uri
    assert len(scene.requests.of("list", "nodes")) == 1


def test_long_lists_come_in_pages(scene):
    scene.blocked_pod("zz")
    for index in range(520):
        budget = {"metadata": {"name": f"other-{index}"}, "spec": {"minAvailable": 1}}
        scene.api.create(scene.ns.budgets_path, budget)
    scene.start()
    scene.metadata.interrupt(600)

    scene.await_status("budget zz-budget allows no disruption")

    assert ["continue=" in each.uri for each in scene.requests.of("list", "poddisruptionbudgets")] == [False, True]


def test_a_reply_that_is_not_a_list_does_not_pass_for_an_empty_node(scene):
    scene.pod("app")
    meddler = scene.meddler()
    faults = [Reply(body=b"{}"), Reply(body=b"<html>"), Reply(502), Reply(body=b'{"kind":"Status"}')]
    drained_early = []

    def garble(request):
        if faults and request.path.startswith("/api/v1/pods") and "labelSelector" not in request.path:
            drained_early.append(scene.node.holds("Drained"))
            return faults.pop()
        return None

    meddler.intercept = garble
    scene.metadata.interrupt()
    scene.start()

    scene.await_gone("app")
    assert drained_early == [False] * 4


def test_it_backs_off_when_the_server_says_so_and_deletes_nothing_for_it(scene):
    scene.pod("app")
    meddler = scene.meddler()
    throttled = []

    def throttle(request):
        if request.path.endswith("/eviction") and not throttled:
            throttled.append(time.time())
            return Reply(429, b"Too many requests, please try again later.", {"Retry-After": "3"})
        return None

    meddler.intercept = throttle
    scene.metadata.interrupt(2)
    scene.start()

    assert scene.await_evicted("app").received >= throttled[0] + 3
    assert scene.requests.deletions() == []


def test_lost_replies_and_conflicts_leave_one_notice_and_a_true_record(scene):
    scene.pod("app")
    meddler = scene.meddler()
    mishaps = ["lose", "conflict", "conflict"]

    def meddle(request):
        if request.method != "PATCH" or not mishaps:
            return None
        if mishaps.pop() == "conflict":
            scene.node.patch({"spec": {"taints": [{"key": f"theirs-{len(mishaps)}", "effect": "NoSchedule"}]}})
            return None
        meddler.forward(request)
        return b""

    meddler.intercept = meddle
    scene.metadata.interrupt(action="stop")
    scene.start("--taint-node")
    scene.await_drained()
    assert set(scene.node.taints()) == {"theirs-1", "aws-node-termination-handler/spot-itn"}
    assert len(scene.node.notices()) == 1

    scene.node.reboot()
    scene.await_restored()
    assert not scene.node.is_cordoned()


def restore_by_hand(node):
    node.patch({"metadata": {"annotations": dict.fromkeys(node.annotations())}, "spec": {"unschedulable": False}})


def test_a_pod_is_not_told_to_leave_for_a_drain_whose_end_the_watch_hides(scene):
    scene.pod("batch", annotated({"lifeboat.sh/drain": "wait"}))
    meddler = scene.meddler()
    test_is_over = threading.Event()
    scene.callback(test_is_over.set)

    def silence():
        test_is_over.wait(300)
        yield b""

    def meddle(request):
        if is_watch(request, "nodes"):
            return Reply(body=silence())
        if request.method != "PATCH" or b"toldPods" not in request.body:
            return None
        reply = meddler.forward(request)
        if reply.status == 200:
            restore_by_hand(scene.node)
        return reply

    meddler.intercept = meddle
    scene.node.add_notice("by-hand", "Manual")
    scene.start()

    def pod_patches():
        return [each for each in meddler.seen if each.method == "PATCH" and "/pods/" in each.path]

    node_path = f"/api/v1/nodes/{scene.node.name}"
    wait_for("its next step", lambda: pod_patches() or ("GET", node_path) in [(e.method, e.path) for e in meddler.seen])
    scene.metadata.await_polls(count=4)
    assert pod_patches() == []


def test_a_persons_drain_sets_no_condition_that_its_record_cannot_claim(scene):
    scene.pod("app")
    scene.webhook(["nodes"], lambda _: {"code": 403, "message": "change freeze"})
    scene.node.add_notice("by-hand", "Manual", deadline=rfc3339(time.time() + 60))
    scene.start()

    scene.await_gone("app")
    assert list(scene.node.conditions()) == ["Ready"]


def test_conditions_do_not_land_on_a_node_that_another_has_restored_meanwhile(scene):
    scene.blocked_pod("db")
    meddler = scene.meddler()
    replies = []

    def meddle(request):
        if request.method != "PATCH" or not request.path.endswith("/status") or replies:
            return None
        if "annotations" in json.loads(request.body).get("metadata", {}):
            return Reply(500)  # So that the conditions come by themselves.
        restore_by_hand(scene.node)
        replies.append(meddler.forward(request))
        return replies[0]

    meddler.intercept = meddle
    scene.node.add_notice("by-hand", "Manual")
    scene.start()
    wait_for("the conditions to be sent", lambda: replies)
    assert list(scene.node.conditions()) == ["Ready"]


@pytest.mark.parametrize("code", [403, 500])
def test_a_refused_patch_is_logged_once_and_costs_neither_the_drain_nor_the_deadline(scene, code):
    scene.pod("app")
    scene.blocked_pod("db")
    webhook = scene.webhook(["nodes"], lambda _: {"code": code, "message": "change freeze"})
    agent = scene.start_idle()
    scene.metadata.interrupt(12)

    scene.await_gone("app")
    scene.await_gone("db")
    assert not scene.node.is_cordoned()
    assert len(agent.lines_with("change freeze")) == 1

    webhook.judge = lambda _: None
    scene.await_cordoned()
    assert len(scene.node.notices()) == 1


def test_a_patch_that_keeps_failing_does_not_cost_the_drain(scene):
    scene.pod("app")
    scene.meddler().intercept = lambda request: Reply(503) if request.method == "PATCH" else None
    scene.metadata.interrupt()
    scene.start()
    scene.await_gone("app")


def test_with_no_deadline_nothing_is_evicted_from_a_node_that_cannot_be_cordoned(scene):
    scene.pod("app")
    scene.webhook(["nodes"], lambda _: {"code": 403, "message": "change freeze"})
    scene.metadata.recommend_rebalance()
    scene.start("--enable-rebalance-draining")

    wait_for("a few tries", lambda: len(scene.requests.of("patch", "nodes")) >= 3)

    assert scene.requests.evictions() == []


def test_a_refused_taint_does_not_cost_the_cordon(scene):
    def refuse_our_taints(asked):
        return {"code": 403, "message": "no taints"} if "spot-itn" in json.dumps(asked["object"]["spec"]) else None

    webhook = scene.webhook(["nodes"], refuse_our_taints)
    scene.metadata.interrupt()
    scene.start("--taint-node")

    scene.await_drained()
    assert scene.node.is_cordoned()
    assert scene.node.taints() == {}

    webhook.judge = lambda _: None
    wait_for("the taint", scene.node.taints)
