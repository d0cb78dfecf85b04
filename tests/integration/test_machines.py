"""--machine-api: one drain before a Machine is ended."""

import time

import pytest
from estate import OUT_OF_SERVICE
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import lingering

from lab.objects import Namespace
from lab.platforms import CLUSTER_API, CLUSTERS, CRDS, DRAIN_RULES, OPENSHIFT, Machine
from lab.waiting import rfc3339, to_epoch, wait_for

both_platforms = pytest.mark.parametrize("platform", [OPENSHIFT, CLUSTER_API], ids=lambda each: each.name)


def start(estate, platform, *flags):
    return estate.start(f"--machine-api={platform.name}", *flags)


def await_released(machine):
    wait_for("the Machine's release", lambda: not machine.has_our_hook())


def reclaim(node):
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))


@both_platforms
def test_a_deleted_machine_is_drained_behind_our_hook_says_what_blocks_it_and_is_released(estate, platform):
    """capi#9285"""
    node = estate.node()
    estate.ns.run_pod("app", node)
    estate.blocked_pod("db", node)
    stand_in = estate.run_platform(platform)
    first = start(estate, platform)
    machine = estate.hooked_machine(platform, node)
    assert not node.is_cordoned()

    machine.delete()

    assert "db, since" in await_event(machine, "DrainBlocked")["message"]
    assert [each["reason"] for each in machine.events()] == ["DrainStarted", "DrainBlocked"]
    assert machine.events()[0]["involvedObject"]["apiVersion"].startswith(platform.group)
    assert node.conditions()["TerminationHandlerDraining"]["reason"] == "MachineDeletion"
    estate.crash_leader(first)
    start(estate, platform).await_log("Following Machines")
    estate.await_renewals()
    assert machine.has_our_hook()

    estate.unblock("db")
    wait_for("the platform", lambda: stand_in.ended)
    assert stand_in.ended == {machine.name: []}
    await_event(machine, "DrainSucceeded")


@both_platforms
def test_machines_of_any_namespace_get_the_hook_and_other_owners_hooks_come_first(estate, platform):
    node = estate.node()
    machine = Machine(estate.api, platform, Namespace(estate.api).name, node)
    machine.set_other_hook(True)
    start(estate, platform)
    wait_for("our hook", machine.has_our_hook)
    assert "backup" in machine.hooks()

    machine.delete()
    assert "backup (backup-operator)" in await_event(machine, "DrainWaiting")["message"]
    assert not node.is_cordoned()

    machine.set_other_hook(False)
    await_released(machine)
    await_drained(node)


@both_platforms
def test_a_spot_notice_deletes_the_machine_at_once_found_through_the_index(estate, platform):
    node, bystander = estate.node(), estate.node()
    estate.blocked_pod("db", node)
    start(estate, platform)
    machine, other = (estate.hooked_machine(platform, each) for each in (node, bystander))
    node.annotate("machine.openshift.io/machine", f"{estate.ns.name}/{other.name}")
    node.annotate("cluster.x-k8s.io/machine", other.name)

    reclaim(node)

    wait_for("the deletion", machine.is_deleted)
    await_event(machine, "DrainBlocked")
    assert machine.has_our_hook()
    assert not other.is_deleted()
    estate.unblock("db")
    await_released(machine)
    assert len([each for each in estate.requests.of("list", "machines") if platform.group in each.uri]) == 1
    assert estate.requests.of("delete", "machines")[0].body["preconditions"]["uid"]


def test_a_spot_node_with_no_machine_or_two_is_drained_reported_and_loses_none(estate):
    orphan, shared = estate.node(), estate.node()
    start(estate, OPENSHIFT)
    machines = [estate.hooked_machine(OPENSHIFT, shared) for _ in range(2)]
    for node in (orphan, shared):
        reclaim(node)
        await_event(node, "NoSingleOwner")
    await_drained(orphan, shared)
    assert not any(each.is_deleted() for each in machines)


@both_platforms
def test_machines_that_need_no_drain_are_released_untouched(estate, platform):
    excluded, namesake = estate.node(), estate.node()
    estate.ns.run_pod("app", excluded)
    start(estate, platform)
    machines = [estate.hooked_machine(platform, each) for each in (excluded, namesake, None)]
    machines[0].annotate(platform.no_drain)
    machines[1].patch({"spec": {"providerID": "aws:///us-east-1a/i-0another-clusters"}})

    for machine in machines:
        machine.delete()
        await_event(machine, "DrainSkipped")
        assert machine.hooks() == []
    assert estate.requests.of("patch", "nodes") == []


def test_excluding_a_machine_in_mid_drain_stops_the_drain(estate):
    node = estate.node()
    estate.blocked_pod("db", node)
    start(estate, CLUSTER_API)
    machine = estate.hooked_machine(CLUSTER_API, node)
    machine.delete()
    await_blocked(node)
    machine.annotate(CLUSTER_API.no_drain)
    await_released(machine)
    await_notice(node, doneReason="Cancelled")


@pytest.mark.parametrize(
    ("platform", "pause", "resume"),
    [
        (CLUSTER_API, *({"metadata": {"annotations": {"cluster.x-k8s.io/paused": each}}} for each in ("", None))),
        (
            CLUSTER_API,
            *({"status": {"conditions": [{"type": "Paused", "status": each}]}} for each in ("True", "False")),
        ),
        (OPENSHIFT, *({"status": {"authoritativeAPI": each}} for each in ("Migrating", "MachineAPI"))),
    ],
    ids=["annotation", "condition", "migration"],
)
def test_a_paused_machine_is_neither_drained_nor_deleted(estate, platform, pause, resume):
    node, spot_node = estate.node(), estate.node()
    start(estate, platform)
    spot_machine, machine = (estate.hooked_machine(platform, each) for each in (spot_node, node))
    spot_machine.patch(pause)
    machine.patch(pause)

    machine.delete()
    await_event(machine, "DrainPaused")
    reclaim(spot_node)
    await_drained(spot_node)
    assert (node.is_cordoned(), spot_machine.is_deleted()) == (False, False)

    machine.patch(resume)
    await_released(machine)


@pytest.mark.parametrize(
    ("version", "timeout"),
    [("v1beta2", {"deletion": {"nodeDrainTimeoutSeconds": 12}}), ("v1beta1", {"nodeDrainTimeout": "12s"})],
)
def test_cluster_apis_drain_timeout_is_the_deadline_in_whichever_version_is_served(estate, version, timeout):
    def serve_v1beta2(served):
        versions = CLUSTER_API.crd()["spec"]["versions"]
        versions[1]["served"] = served
        for resource in (CLUSTER_API, CLUSTERS, DRAIN_RULES):
            path = f"{CRDS}/{resource.plural}.{resource.group}"
            estate.api.request("PATCH", path, {"spec": {"versions": versions}}, "application/merge-patch+json")

        def count_served():
            listed = (estate.api.find("/apis/cluster.x-k8s.io/v1beta2") or {}).get("resources", [])
            return sum(each["name"] in (CLUSTER_API.plural, CLUSTERS.plural, DRAIN_RULES.plural) for each in listed)

        wait_for("discovery", lambda: count_served() == 3 * served)

    serve_v1beta2(version == "v1beta2")
    estate.callback(serve_v1beta2, True)
    node = estate.node()
    estate.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    estate.ns.run_pod("stuck", node, lingering())
    assert version in start(estate, CLUSTER_API).await_log("Following Machines")
    machine = estate.hooked_machine(CLUSTER_API, node)
    machine.patch({"spec": timeout})

    machine.delete()

    assert "out of time" in await_event(machine, "DrainAbandoned")["message"]
    began = to_epoch(await_notice(node, drainTimeout=12)["drainBegan"])
    assert estate.requests.deletions("db")[0].received >= began + 6
    assert estate.requests.of("patch", "machines")[-1].received >= began + 12
    assert not machine.has_our_hook()
    stand_in = estate.run_platform(CLUSTER_API)
    wait_for("the platform", lambda: stand_in.ended)
    assert (stand_in.ended, stand_in.drained_again) == ({machine.name: ["stuck"]}, [])  # The time is spent once.


def test_an_unreachable_nodes_machine_is_released_past_a_blocked_drain_with_its_budgets_intact(estate):
    blocked, dead = estate.node(), estate.node()
    estate.blocked_pod("first", blocked)
    estate.blocked_pod("db", dead)
    start(estate, OPENSHIFT)
    ahead, machine = (estate.hooked_machine(OPENSHIFT, each) for each in (blocked, dead))
    ahead.delete()
    await_blocked(blocked)
    machine.delete()
    await_event(machine, "DrainQueued")

    dead.set_ready("Unknown")

    assert "unreachable" in await_event(machine, "DrainAbandoned")["message"]
    assert (machine.has_our_hook(), ahead.has_our_hook()) == (False, True)
    assert not estate.ns.is_stopping("db")
    assert OUT_OF_SERVICE not in dead.taints()


@both_platforms
def test_once_the_machine_is_off_budgets_no_longer_hold(estate, platform):
    """capi#13508"""
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    estate.start_on_aws(f"--machine-api={platform.name}")
    machine = estate.hooked_machine(platform, node)
    node.set_ready("False")
    machine.delete()
    await_blocked(node)
    estate.await_renewals()
    assert OUT_OF_SERVICE not in node.taints()

    if platform is OPENSHIFT:
        machine.annotate("machine.openshift.io/instance-state", "stopped")
    else:
        estate.ec2.stop_instances(InstanceIds=[node.instance_id])

    await_released(machine)
    wait_for("the taint", lambda: OUT_OF_SERVICE in node.taints())
    assert estate.ns.pod("db") is None


def test_a_machine_that_was_deleted_before_it_had_our_hook_is_left_to_its_platform(estate):
    node = estate.node()
    late = estate.machine(OPENSHIFT, node)
    late.delete()
    start(estate, OPENSHIFT)
    estate.hooked_machine(OPENSHIFT, None)
    assert (late.hooks(), node.is_cordoned()) == ([], False)


def test_a_dry_run_touches_no_machine_node_or_instance(estate):
    node, broken = estate.ec2_nodes(2)
    estate.machine(CLUSTER_API, node)
    broken.set_ready("False")
    estate.policy()
    controller = estate.start_on_aws(
        "--dry-run", "--machine-api=cluster-api", "--drain-on-node-deletion", "--enable-node-repair"
    )
    for line in ("would add the pre-drain hook", "would update the finalizers", "Dry run: Repair notice"):
        controller.await_log(line)
    controller.await_log("would have been cordoned and drained")
    assert estate.requests.writes() == []
    assert {each.action for each in estate.aws.calls} <= {"DescribeInstances"}
