"""The main job: a spot notice drains the node."""

import json
import time

from scene import RECORD, lingering

from lab.lifeboat import STATIC_BINARY
from lab.metadata import SPOT
from lab.objects import Node, is_ready, pod_spec
from lab.waiting import rfc3339, to_epoch, wait_for


def test_a_deployment_behind_a_budget_moves_to_another_node(scene):
    pool = {"pool": scene.node.name}
    scene.node.patch({"metadata": {"labels": pool}})
    scene.ns.add_workload("deployments", "web", {"spec": pod_spec(nodeSelector=pool)}, replicas=3)
    wait_for("the replicas", lambda: sum(map(is_ready, scene.ns.pods())) == 3)
    scene.ns.add_budget("web", "web", min_available=2)
    other = Node(scene.api, labels=pool)
    scene.start_idle(binary=STATIC_BINARY)

    scene.metadata.interrupt()

    scene.await_drained()
    wait_for("the replacements", lambda: sum(map(is_ready, other.pods())) == 3)
    assert scene.node.pods() == []
    assert scene.requests.deletions() == []
    assert not other.is_cordoned()


def test_notice_cordon_and_record_are_one_patch_and_the_condition_precedes_the_first_eviction(scene):
    pod = scene.pod("app", lingering())
    scene.start_idle()
    deadline = scene.metadata.interrupt()

    eviction = scene.await_evicted("app")

    cordon = next(each for each in scene.requests.of("patch", "nodes") if each.accepted)
    assert cordon.body["spec"] == {"unschedulable": True}
    assert cordon.body["metadata"]["resourceVersion"]
    annotations = dict(cordon.body["metadata"]["annotations"])
    assert json.loads(annotations.pop(RECORD))["cordoned"] is True
    [(key, text)] = annotations.items()
    notice = json.loads(text)
    assert key.startswith("notice.lifeboat.sh/")
    assert (notice["v"], notice["kind"], to_epoch(notice["deadline"])) == (1, "SpotInterruption", deadline)
    said = scene.requests.of("patch", "nodes/status")[0]
    assert "TerminationHandlerDraining" in json.dumps(said.body)
    assert cordon.received < said.received < eviction.received
    assert eviction.body["deleteOptions"] == {
        "gracePeriodSeconds": 30,
        "preconditions": {"uid": pod["metadata"]["uid"]},
    }


def test_conditions_follow_the_drain_and_drained_means_gone(scene):
    scene.pod("app", lingering())
    scene.start()
    scene.metadata.interrupt()
    scene.await_evicted("app")
    scene.await_status("1 pod left")

    assert {name: (each["status"], each.get("reason")) for name, each in scene.node.conditions().items()} == {
        "Ready": ("True", None),
        "TerminationHandlerDraining": ("True", "SpotInterruption"),
        "DrainInProgress": ("True", "SpotInterruption"),
        "Drained": ("False", "SpotInterruption"),
        "Terminating": ("True", "TerminationRequested"),
    }

    scene.ns.remove_pod("app")
    scene.cluster.kubectl("wait", "--for=condition=Drained", f"node/{scene.node.name}", "--timeout=60s")
    scene.await_drained()
    assert {name: each["status"] for name, each in scene.node.conditions().items()} == {
        "Ready": "True",
        "DrainInProgress": "False",
        "Drained": "True",
        "Terminating": "True",
    }
    scene.await_event("CordonAndDrain")
    assert [each["reason"] for each in scene.node.events()] == ["SpotInterruption", "Cordon", "CordonAndDrain"]


def test_a_full_node_is_evicted_all_at_once_with_few_requests(scene):
    """gcp-nth#38"""
    for index in range(110):
        scene.ns.add_pod(f"app-{index}", scene.node, lingering())
    scene.start_idle()
    before = len(scene.requests.all())
    scene.metadata.interrupt()

    wait_for("110 evictions", lambda: sum(each.accepted for each in scene.requests.evictions()) == 110)
    for index in range(110):
        scene.ns.remove_pod(f"app-{index}")
    scene.await_drained()

    assert len(scene.requests.evictions()) == 110
    assert len(scene.requests.all()) - before <= 110 * 1.1 + 10


def test_a_notice_whose_time_moves_with_every_poll_is_one_notice(scene):
    scene.metadata.items[SPOT] = lambda: json.dumps({"action": "terminate", "time": rfc3339(time.time() + 120)})
    scene.start()
    scene.await_drained()
    scene.await_event("CordonAndDrain")
    [notice] = scene.node.notices()
    writes = len(scene.requests.writes())

    scene.metadata.await_polls(count=10)

    assert scene.node.notices() == [notice]
    assert len(scene.requests.writes()) <= writes + 1  # The audit log can lag by the last Event.


def test_after_kill_9_the_next_start_finishes_the_drain_with_metadata_silent(scene):
    scene.blocked_pod("guarded")
    first = scene.start()
    scene.metadata.interrupt()
    scene.await_refused("guarded")
    scene.crash(first)
    started = json.loads(scene.node.annotations()[RECORD])["drainStarted"]
    scene.metadata.fault = lambda _: scene.metadata.hang()
    scene.api.delete(f"{scene.ns.budgets_path}/guarded-budget")

    scene.start()

    scene.await_drained()
    assert scene.ns.pods() == []
    assert json.loads(scene.node.annotations()[RECORD])["drainStarted"] == started
    assert len(scene.node.notices()) == 1


def test_two_agents_on_one_node_agree_even_with_different_flags(scene):
    scene.pod("app")
    scene.start_idle("--taint-node", "--enable-rebalance-draining")
    scene.start_idle()
    scene.metadata.recommend_rebalance()
    scene.await_drained()
    scene.metadata.await_polls(count=8)
    version = scene.node.get()["metadata"]["resourceVersion"]

    scene.metadata.await_polls(count=16)

    assert scene.node.get()["metadata"]["resourceVersion"] == version
    assert scene.node.is_cordoned()
    assert len(scene.node.notices()) == 1


def test_the_agent_waits_for_a_node_that_is_missing_and_outlives_its_deletion(scene):
    """nth#331"""
    scene.api.delete(scene.node.path)
    agent = scene.start()
    scene.metadata.interrupt()
    agent.await_log("Cannot find the Node")

    for _ in range(2):
        scene.node = Node(scene.api, scene.node.name)
        scene.await_drained()
        scene.api.delete(scene.node.path)

    scene.metadata.await_polls()
    assert scene.api.find(scene.node.path) is None
