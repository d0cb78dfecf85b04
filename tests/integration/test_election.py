"""Who leads, and what happens when that changes."""

import signal
import time

from fleet import await_blocked, await_drained, await_event
from scene import lingering, rule

from lab.relays import Wire
from lab.waiting import rfc3339, to_epoch, wait_for


def start_pair(fleet, first_flags=(), second_flags=()):
    first = fleet.start("--pod-name=first", *first_flags)
    fleet.await_leader("first")
    second = fleet.start("--pod-name=second", *second_flags)
    second.await_log("Standing by")
    return first, second


def spot_notice(node, seconds=120):
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + seconds))


def test_it_drains_any_node_with_a_notice_and_needs_neither_metadata_nor_aws(fleet):
    """nth#732"""
    noticed, other = fleet.node(), fleet.node()
    fleet.ns.run_pod("app", noticed)
    fleet.ns.run_pod("bystander", other)
    controller = fleet.start()
    spot_notice(noticed)

    await_drained(noticed)
    assert [pod["metadata"]["name"] for pod in fleet.ns.pods()] == ["bystander"]
    watched = {each.uri.rpartition("&")[2] for each in fleet.requests.of("watch", "pods")}
    ours = {"labelSelector=lifeboat.sh%2Freplacing", "labelSelector=lifeboat.sh%2Fplaceholder"}
    assert watched - ours == {f"fieldSelector=spec.nodeName%3D{noticed.name}"}

    noticed.annotate("notice.lifeboat.sh/spot", None)
    await_event(noticed, "Uncordon")
    assert (noticed.annotations(), list(noticed.conditions())) == ({}, ["Ready"])
    assert fleet.aws.calls == []
    assert controller.lines_with("WRN") == []


def test_only_the_leader_acts_and_a_clean_stop_frees_the_lease(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    first, second = start_pair(fleet)
    node.add_notice("by-hand", "Manual")
    await_blocked(node)
    assert second.lines_with(node.name) == []

    fleet.stop(first)
    fleet.await_leader("second")
    fleet.unblock("db")

    await_drained(node)
    holders = [
        each.body["spec"].get("holderIdentity", "") for each in fleet.requests.of("update", "leases") if each.accepted
    ]
    assert "" in holders


def test_after_a_crash_the_standby_waits_out_the_lease_and_carries_on(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    first, _ = start_pair(fleet)
    node.add_notice("by-hand", "Manual")
    await_blocked(node)

    fleet.crash(first)
    last = fleet.api.get(fleet.lease_path)["spec"]
    fleet.unblock("db")

    await_drained(node)
    taken = fleet.api.get(fleet.lease_path)["spec"]
    assert to_epoch(taken["acquireTime"]) - to_epoch(last["renewTime"]) >= last["leaseDurationSeconds"] == 15
    assert taken["leaseTransitions"] == 1


def test_a_leader_whose_lease_is_taken_stops_acting_and_leads_again_once_it_is_free(fleet):
    controller = fleet.start()
    controller.await_log("Leading")
    fleet.api.patch(fleet.lease_path, {"spec": {"holderIdentity": "usurper", "leaseDurationSeconds": 3600}})
    controller.await_log("No longer leading")
    node = fleet.node()
    spot_notice(node)

    polls = len(fleet.requests.of("get", "leases"))
    wait_for("more polls", lambda: len(fleet.requests.of("get", "leases")) >= polls + 4)
    assert not node.is_cordoned()

    fleet.api.patch(fleet.lease_path, {"spec": {"holderIdentity": ""}})
    await_drained(node)


def test_a_leader_that_is_cut_off_steps_down_by_itself(fleet):
    wire = fleet.enter_context(Wire(fleet.cluster.port))
    fleet.kubeconfig = fleet.cluster.kubeconfig(fleet.user.identity, server=wire.url)
    controller = fleet.start()
    controller.await_log("Leading")

    wire.cut()
    assert "could not be renewed" in controller.await_log("No longer leading")

    wire.mend()
    node = fleet.node()
    spot_notice(node)
    await_drained(node)


def test_a_frozen_leader_wakes_up_and_does_nothing_that_was_due(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    frozen_requests = fleet.requests
    frozen = fleet.start("--pod-name=frozen")
    fleet.await_leader("frozen")
    fleet.become(fleet.cluster.add_controller_user(fleet.ns.name))
    fleet.start("--pod-name=second", "--at-deadline=wait")
    spot_notice(node, 13)
    await_blocked(node)
    frozen.signal(signal.SIGSTOP)
    fleet.await_leader("second")
    woken = time.time()

    frozen.signal(signal.SIGCONT)

    frozen.await_log("Standing by")
    assert [each for each in frozen_requests.writes() if each.received > woken and each.resource != "leases"] == []
    assert not fleet.ns.is_stopping("db")


def test_a_deleted_lease_is_not_taken_while_its_holder_lives(fleet):
    first, second = start_pair(fleet)
    fleet.api.delete(fleet.lease_path)
    fleet.await_leader("first")
    assert first.lines_with("No longer leading") == second.lines_with("Leading") == []


def test_a_leader_on_a_doomed_node_cordons_it_and_hands_over(fleet):
    doomed, safe = fleet.node(), fleet.node()
    fleet.blocked_pod("db", doomed)
    fleet.ns.run_pod("first", doomed)
    first, second = start_pair(fleet, [f"--node-name={doomed.name}"], [f"--node-name={safe.name}"])

    spot_notice(doomed)

    fleet.await_leader("second")
    assert first.lines_with("Node successfully cordoned")
    wait_for("the old leader's eviction", lambda: second.lines_with(f"pod={fleet.ns.name}/first"))
    fleet.unblock("db")
    await_drained(doomed)
    assert len(first.lines_with("Leading")) == 1


def test_the_lease_is_not_handed_to_a_replica_that_is_doomed_too(fleet):
    doomed = fleet.node()
    fleet.blocked_pod("db", doomed)
    first, _ = start_pair(fleet, [f"--node-name={doomed.name}"], [f"--node-name={doomed.name}"])
    spot_notice(doomed)
    await_blocked(doomed)
    fleet.await_renewals(4)
    assert first.lines_with("No longer leading") == []


def test_a_lone_replica_evicts_itself_last(fleet):
    node = fleet.node()
    fleet.ns.run_pod("only", node)
    fleet.ns.run_pod("critical", node, lingering(), priorityClassName="system-cluster-critical")
    fleet.start("--pod-name=only", f"--node-name={node.name}")
    spot_notice(node)

    wait_for("the other pod's eviction", lambda: fleet.ns.is_stopping("critical"))
    fleet.await_renewals(8)
    assert not fleet.ns.is_stopping("only")
    fleet.ns.remove_pod("critical")

    await_drained(node)
    assert fleet.ns.pods() == []


def test_a_lone_replica_stays_for_the_other_pods_last_safe_moments_and_still_leaves_in_time(fleet):
    node = fleet.node()
    fleet.ns.run_pod("only", node)
    fleet.ns.run_pod("db", node, {**lingering(), "labels": {"app": "db"}}, terminationGracePeriodSeconds=2)
    fleet.ns.add_budget("db", "db", min_available=1)
    fleet.start("--pod-name=only", f"--node-name={node.name}").await_log("Leading")
    spot_notice(node, 14)

    [own] = wait_for("its own eviction", lambda: fleet.requests.evictions("only"))

    assert fleet.requests.deletions("db")[0].received < own.received
    assert fleet.ns.is_stopping("db")


def test_without_the_right_to_leases_it_says_so_once_and_without_election_needs_none(fleet):
    fleet.become(fleet.cluster.add_user("lifeboat-controller"))
    node = fleet.node()
    spot_notice(node)
    waiting = fleet.start()
    wait_for("three tries", lambda: len(fleet.requests.of("get", "leases")) >= 3)
    assert ["--leader-elect=false" in line for line in waiting.lines_with("WRN")] == [True]
    assert not node.is_cordoned()

    fleet.start("--leader-elect=false")
    await_drained(node)


def test_a_missing_permission_is_named_once_for_all_nodes(fleet):
    rules = [rule("nodes", "get list watch patch"), rule("pods", "list watch"), rule("pods/eviction", "create")]
    fleet.become(fleet.cluster.add_user(rules))
    controller = fleet.start("--leader-elect=false")
    for index in range(3):
        node = fleet.node()
        fleet.ns.run_pod(f"app-{index}", node)
        spot_notice(node)

    wait_for("the drains", lambda: len(controller.lines_with("cordoned and drained")) == 3)

    assert len(controller.lines_with("Cannot set the Node's conditions")) == 1
