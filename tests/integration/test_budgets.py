"""Budgets and webhooks that refuse evictions."""

import time

from scene import annotated, of_app

from lab.kubelet import READY, running_status
from lab.objects import Node
from lab.waiting import wait_for


def drain_without_deadline(scene):
    scene.metadata.recommend_rebalance()
    return scene.start("--enable-rebalance-draining")


def test_a_blocked_drain_waits_says_why_and_holds_up_no_other_pod(scene):
    """capi#9285"""
    scene.blocked_pod("db", terminationGracePeriodSeconds=1)
    scene.pod("web")
    agent = drain_without_deadline(scene)

    scene.await_gone("web")
    status = scene.await_status("budget db-budget allows no disruption (1 healthy, 1 needed)")
    scene.metadata.await_polls(count=12)

    assert f"1 pod left. {scene.ns.name}/db, since 20" in status
    assert "db-budget" in scene.await_event("DrainBlocked")["message"]
    assert not scene.ns.is_stopping("db")
    assert scene.requests.deletions() == []
    assert len(scene.requests.evictions("db")) <= 3  # It watches the budget, and does not poll.
    assert len(agent.lines_with("Waiting for a pod")) == 1


def test_refused_pods_are_retried_as_their_budget_has_room_and_no_more(scene):
    elsewhere = Node(scene.api)
    for index in range(6):
        scene.pod(f"db-{index}", of_app("db"))
    scene.ns.add_budget("db", "db", min_available=6)
    drain_without_deadline(scene)
    scene.await_status("allows no disruption")
    refusals = len(scene.requests.evictions())

    scene.ns.run_pod("spare", elsewhere, of_app("db"))

    wait_for("one pod to go", lambda: len(scene.node.pods()) == 5)
    scene.metadata.await_polls()
    assert len(scene.node.pods()) == 5
    retries = scene.requests.evictions()[refusals:]
    assert retries[0].accepted
    assert len(retries) <= 3
    assert retries[0].received - scene.requests.evictions()[refusals - 1].answered < 30  # Before the safety net.


def test_a_crash_looping_pod_under_a_budget_is_explained_and_goes_once_the_policy_allows(scene):
    """k8s#72320"""
    scene.blocked_pod("crashing", annotated({READY: "false"}))
    drain_without_deadline(scene)

    scene.await_status("unhealthyPodEvictionPolicy: AlwaysAllow")
    scene.api.patch(f"{scene.ns.budgets_path}/crashing-budget", {"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}})

    scene.await_drained()


def test_a_pod_that_turns_unready_under_a_lenient_budget_is_retried(scene):
    scene.pod("db", of_app("db"))
    scene.ns.add_budget("db", "db", min_available=1, unhealthyPodEvictionPolicy="AlwaysAllow")
    drain_without_deadline(scene)
    scene.await_status("allows no disruption")

    scene.api.patch(f"{scene.ns.path}/pods/db/status", running_status(ready=False))

    scene.await_drained()


def test_overlapping_budgets_are_named(scene):
    scene.pod("db", of_app("db"))
    scene.ns.add_budget("one", "db", min_available=0)
    scene.ns.add_budget("two", "db", min_available=0)
    drain_without_deadline(scene)

    scene.await_status("budgets one, two overlap")
    scene.api.delete(f"{scene.ns.budgets_path}/two")

    scene.await_drained()


def test_a_webhook_that_refuses_is_quoted_and_asked_again(scene):
    """kured#1269"""
    for code in (403, 404, 429, 500):
        scene.pod(f"kafka-{code}")
    webhook = scene.webhook(
        ["pods/eviction"], lambda asked: {"code": int(asked["name"][-3:]), "message": 'moving "partitions"\naway'}
    )
    drain_without_deadline(scene)

    wait_for("all four reasons", lambda: scene.node.drain_status().count('moving "partitions" away') == 4)
    webhook.judge = lambda _: None

    scene.await_drained()


def test_an_eviction_that_hangs_holds_up_no_other_pod_and_is_overtaken_at_the_deadline(scene):
    scene.pod("a-hanging", terminationGracePeriodSeconds=3)
    scene.pod("b-quick")
    webhook = scene.webhook(
        ["pods/eviction"], lambda asked: (webhook.hang() or {"message": "no"}) if asked["name"] == "a-hanging" else None
    )
    scene.start_idle()
    scene.metadata.interrupt(14)

    quick = scene.await_evicted("b-quick")
    deletion = scene.await_deleted("a-hanging")

    assert quick.answered < deletion.received < time.time()
    assert "got no answer" in scene.await_event("DeadlineDelete")["message"]
