"""The flags that limit what the agent does, and missing permissions."""

import time

from scene import RECORD, rule

from lab.metadata import SPOT, maintenance_event
from lab.waiting import wait_for

NODES_WITHOUT_WATCH = rule("nodes", "get list patch update")


def test_a_dry_run_changes_nothing_anywhere_and_says_what_it_would_do(scene):
    scene.pod("app")
    scene.blocked_pod("db")
    before = scene.node.get()["metadata"]["resourceVersion"]
    scene.metadata.interrupt(6)
    scene.metadata.recommend_rebalance()
    scene.metadata.schedule(maintenance_event(time.time() + 60))
    agent = scene.start("--dry-run", "--taint-node")

    agent.await_log("would have been cordoned and drained")
    wait_for("both pods", lambda: len(agent.lines_with("would evict a pod")) == 2)
    scene.metadata.await_polls(count=8)

    assert scene.requests.all() != []
    assert scene.requests.writes() == []
    assert scene.node.get()["metadata"]["resourceVersion"] == before
    assert len(agent.lines_with("would")) == 3


def test_cordon_only_leaves_the_pods(scene):
    scene.pod("app")
    scene.start("--cordon-only", "--taint-node", "--enable-out-of-service-taint")
    scene.metadata.interrupt(6)

    scene.await_cordoned()
    scene.metadata.await_polls(count=8)

    assert not scene.ns.is_stopping("app")
    assert list(scene.node.taints()) == ["aws-node-termination-handler/spot-itn"]
    assert set(scene.node.conditions()) == {"Ready", "Terminating"}


def test_report_only_records_through_the_status_and_another_process_drains(scene):
    scene.pod("app")
    scene.act_as("lifeboat-agent-report-only")
    reporter = scene.start("--report-only")
    scene.metadata.interrupt()

    [notice] = wait_for("the notice", scene.node.notices)
    scene.metadata.await_polls()
    assert notice["kind"] == "SpotInterruption"
    assert scene.node.holds("Terminating")
    assert not scene.node.is_cordoned()
    assert RECORD not in scene.node.annotations()
    assert {each.resource for each in scene.requests.writes()} == {"nodes/status"}
    assert reporter.lines_with("WRN") == []

    scene.act_as("lifeboat-agent")
    scene.start("--enable-spot-interruption-draining", metadata_url="http://127.0.0.1:1")
    scene.await_drained()
    scene.await_event("SpotInterruption")

    del scene.metadata.items[SPOT]
    scene.await_restored()


def test_with_only_the_right_to_get_its_node_it_still_reports(scene):
    scene.act_as([rule("nodes", "get"), rule("nodes/status", "patch")])
    scene.start("--report-only")
    scene.metadata.interrupt()
    wait_for("the notice", scene.node.notices)
    assert scene.node.holds("Terminating")


def test_under_nths_narrow_permissions_each_missing_one_is_named_once_and_the_drain_finishes(scene):
    scene.act_as([NODES_WITHOUT_WATCH, rule("pods", "get list"), rule("pods/eviction", "create")])
    scene.pod("app")
    scene.blocked_pod("db")
    agent = scene.start_idle()
    scene.metadata.interrupt()

    scene.await_gone("app")
    scene.ns.add_pod("late", scene.node)
    scene.await_gone("late")
    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")
    agent.await_log("Node successfully cordoned and drained")

    assert scene.ns.pods() == []
    assert scene.node.is_cordoned()
    for lost in (
        "watch the Node",
        "watch the node's pods",
        "set the Node's conditions",
        "read disruption budgets",
        "post Events",
    ):
        assert len(agent.lines_with(f"Cannot {lost}")) == 1, lost


def test_without_the_right_to_delete_the_pod_waits_for_its_budget(scene):
    scene.act_as([NODES_WITHOUT_WATCH, rule("pods", "list watch"), rule("pods/eviction", "create")])
    scene.blocked_pod("db")
    agent = scene.start()
    scene.metadata.interrupt(6)

    wait_for("a second try", lambda: len(scene.requests.deletions()) >= 2)
    assert len(agent.lines_with("Cannot delete pods at the deadline")) == 1

    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")
    scene.await_gone("db")
