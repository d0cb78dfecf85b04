"""What nothing would bring back is destroyed only if a person asks, or the node goes whatever Lifeboat does."""

import time

import pytest
from by_hand import Command, as_person
from estate import REPAIR, set_condition
from fleet import await_blocked, await_drained, await_notice
from night import node_of
from step_jobs import FIX, add_template, jobs, succeed
from workloads import App, Workload, pool_node

from lab.objects import SAFE_TO_EVICT
from lab.platforms import CLUSTER_API, OUR_DRAIN_RULES
from lab.waiting import rfc3339, wait_for

ON_DISK = {"volumes": [{"name": "scratch", "emptyDir": {}}]}


def bare_pod(stage, node, name="bare", **metadata):
    stage.ns.run_pod(name, node, {"annotations": {SAFE_TO_EVICT: None}, **metadata})


def await_blockers(node, *reasons):
    def stored():
        return sorted(each["reason"] for each in node.record().get("remaining", {}).get("blockers", []))

    wait_for(f"the blockers {reasons}", lambda: stored() == sorted(reasons))


@pytest.mark.parametrize("with_controller", [False, True])
def test_drain_refuses_as_kubectl_does_until_each_flag_is_given(fleet, with_controller):
    node = pool_node(fleet)
    App(fleet, pod=ON_DISK)
    bare_pod(fleet, node)
    other = fleet.node({"pool": fleet.ns.name})
    if with_controller:
        fleet.start().await_log("Leading")
    requests, kubeconfig = as_person(fleet)

    for flags, missing in (
        ([], ["--force", "--delete-emptydir-data"]),
        (["--force"], ["--delete-emptydir-data"]),
        (["--delete-emptydir-data", "--deadline=1s"], ["--force"]),
    ):
        refused = Command(fleet, "drain", other.name, node.name, *flags, kubeconfig=kubeconfig)
        assert refused.wait() == 1
        assert [each for each in ("--force", "--delete-emptydir-data") if f"use {each}" in refused.log()] == missing
    assert requests.writes() == []

    Command(fleet, "drain", node.name, "--force", "--delete-emptydir-data").succeed()
    assert node.pods() == []


def test_what_its_owner_can_spare_or_a_rule_leaves_in_place_needs_no_flag(fleet):
    node = pool_node(fleet)
    App(fleet, "memory", pod={"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]})
    App(fleet, "spared", {SAFE_TO_EVICT: "true"}, pod=ON_DISK)
    App(fleet, "cache", {f"{SAFE_TO_EVICT}-local-volumes": "other, scratch"}, pod=ON_DISK)
    bare_pod(fleet, node, labels={"app": "stays"})
    header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "DrainRule", "metadata": {"name": "stays"}}
    fleet.api.create(OUR_DRAIN_RULES, {**header, "spec": {"podSelector": {"app": "stays"}, "behavior": "Skip"}})

    Command(fleet, "drain", node.name).succeed()

    assert [each["metadata"]["name"] for each in node.pods()] == ["bare"]


def test_a_manual_notice_blocks_on_such_pods_past_its_deadline_until_it_is_forced(fleet):
    node = pool_node(fleet)
    App(fleet, pod=ON_DISK)
    bare_pod(fleet, node)
    fleet.ns.run_pod("spare", node)
    fleet.start()

    fleet.await_renewals()
    node.add_notice("by-hand", "Manual", deadline=rfc3339(time.time() + 4))

    await_blockers(node, "LocalData", "Unmanaged")
    wait_for("the deadline", lambda: node.record().get("deadlineMissed"))
    fleet.await_renewals()
    assert ([each.name for each in fleet.requests.evictions()], fleet.requests.deletions()) == (["spare"], [])

    node.add_notice("by-hand", "Manual", force=True)
    await_drained(node)


def test_they_go_unasked_from_a_node_that_the_cloud_or_the_platform_takes_or_that_is_dead(estate):
    spot, deleted, dead = nodes = [estate.node() for _ in range(3)]
    for node in nodes:
        bare_pod(estate, node, node.name)
    estate.policy(steps=["Drain"])
    estate.start(REPAIR, "--machine-api=cluster-api", "--max-concurrent-drains=3")

    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    estate.hooked_machine(CLUSTER_API, deleted).delete()
    dead.set_ready("Unknown")

    wait_for("all three", lambda: len({each.name for each in estate.requests.evictions() if each.accepted}) == 3)


def test_a_repair_of_a_ready_node_waits_for_a_bare_pod_past_its_timeout_until_the_policy_forces_it(estate):
    node = estate.ec2_node()
    bare_pod(estate, node)
    policy = estate.policy(drainTimeout="1s")
    estate.start_on_aws(REPAIR)
    set_condition(node)

    await_blockers(node, "Unmanaged")
    estate.await_renewals(7)  # A drain that is out of time gets 10 s to stop its pods.
    assert (estate.state_of(node), estate.ns.is_stopping("bare")) == ("running", False)

    policy.edit(force=True)
    estate.await_terminated(node)


def test_a_maintenance_runs_no_job_past_a_bare_pod_until_it_is_forced(night):
    estate, node = night.estate, night.node()
    bare_pod(estate, node)
    add_template(estate, "fix")
    night.start()
    run = night.plan(steps=["fix"], actions=[FIX])

    await_blockers(node, "Unmanaged")
    assert jobs(estate) == []

    run.edit(force=True)
    succeed(estate, night.await_job(node))
    run.await_status(phase="Complete")


def test_such_pods_stay_through_a_plain_reboot_one_node_of_a_budget_at_a_time(night):
    estate, nodes = night.estate, night.pool(2)
    database = Workload(estate, nodes, name="db", **ON_DISK)
    estate.ns.add_budget("db", "db", min_available=1)
    bare_pod(estate, nodes[0])
    before = sorted(each["metadata"]["uid"] for each in estate.ns.pods())
    night.start("--max-concurrent-drains=2")
    run = night.plan(maxUnavailable=2)

    [job] = wait_for("one reboot", night.new_jobs)
    first, second = sorted(nodes, key=lambda each: each.name != node_of(job))
    await_blockers(second, "Budget")
    assert len(night.new_jobs()) == 1

    first.reboot()
    wait_for("the other", lambda: len(night.new_jobs()) == 2)
    second.reboot()
    run.await_status(phase="Complete")
    assert (sorted(each["metadata"]["uid"] for each in estate.ns.pods()), len(database.pods())) == (before, 2)
    assert estate.requests.evictions() == []


def test_a_policy_with_no_drain_timeout_keeps_to_a_budget_on_a_ready_node(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    policy = estate.policy()
    estate.start_on_aws(REPAIR)

    set_condition(node, age=86400)

    await_blocked(node)
    assert "drainTimeout" not in {**policy.created["spec"], **await_notice(node)}
    assert "deadline" not in node.record()["terms"]


def test_on_a_node_that_is_not_ready_it_has_ten_minutes_and_an_unready_pod_does_not_wait_for_its_budget(estate):
    node = estate.ec2_node()
    for name in ("up", "down"):
        estate.blocked_pod(name, node)
    estate.api.patch(
        f"{estate.ns.path}/pods/down/status", {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    )
    estate.policy()
    estate.start_on_aws(REPAIR)

    node.set_ready("False")

    wait_for("the deletion", lambda: estate.requests.deletions("down"))
    assert rfc3339(time.time() + 570) < node.record()["terms"]["deadline"] < rfc3339(time.time() + 602)
    estate.await_renewals()
    assert not estate.ns.is_stopping("up")
