"""--drain-on-node-deletion, and taking our hooks and finalizers away."""

import pytest
from fleet import await_blocked, await_event
from scene import BINARY, rule

from lab import moto
from lab.lifeboat import Lifeboat
from lab.platforms import CLUSTER_API, KARPENTER, OPENSHIFT
from lab.waiting import wait_for

FINALIZER = "lifeboat.sh/drain"


def finalizers(node):
    return node.get()["metadata"].get("finalizers", [])


def delete(estate, node):
    wait_for("our finalizer", lambda: FINALIZER in finalizers(node))
    estate.cluster.kubectl("delete", "node", node.name, "--wait=false")


def await_gone(estate, node):
    wait_for("the Node to go", lambda: estate.api.find(node.path) is None)


def test_a_deleted_node_is_drained_then_its_instance_is_ended_and_only_then_does_it_go(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    estate.aws.allowed.remove("ec2:TerminateInstances")
    first = estate.start_on_aws("--drain-on-node-deletion")
    delete(estate, node)
    await_blocked(node)
    assert estate.aws.of("TerminateInstances") == []

    estate.unblock("db")
    assert "ec2:TerminateInstances is missing" in await_event(node, "TerminationFailed")["message"]
    assert (estate.state_of(node), finalizers(node)) == ("running", [FINALIZER])

    estate.crash_leader(first)
    estate.aws.allowed.add("ec2:TerminateInstances")
    estate.start_on_aws("--drain-on-node-deletion")
    await_gone(estate, node)
    assert estate.state_of(node) == "terminated"


def test_a_groups_member_is_ended_through_its_group_without_shrinking_it(estate):
    scaling = moto.client(estate.moto_url, "autoscaling")
    name = moto.add_group(estate.moto_url, size=1)

    def group():
        return scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"][0]

    node = estate.node(instance_id=group()["Instances"][0]["InstanceId"])
    estate.start_on_aws("--drain-on-node-deletion")
    delete(estate, node)

    await_gone(estate, node)
    assert estate.state_of(node) == "terminated"
    assert estate.aws.of("TerminateInstances") == []
    assert group()["DesiredCapacity"] == len(group()["Instances"]) == 1


def test_a_node_whose_instance_is_gone_or_that_has_no_owner_goes_all_the_same(estate):
    vanished, ownerless = estate.node(), estate.node(provider_id="")
    estate.blocked_pod("db", vanished)
    vanished.set_ready("False")
    estate.start_on_aws("--drain-on-node-deletion")
    for node in (vanished, ownerless):
        delete(estate, node)
        await_gone(estate, node)
    await_event(ownerless, "MachineLeftAlone")
    assert estate.aws.of("TerminateInstances") == []


def test_an_instance_of_another_region_is_not_taken_for_gone(estate):
    node = estate.node(provider_id="aws:///eu-west-1a/i-0123456789abcdef0")
    estate.start_on_aws("--drain-on-node-deletion")
    delete(estate, node)
    assert "check --aws-region" in await_event(node, "TerminationFailed")["message"]
    assert finalizers(node) == [FINALIZER]


def test_a_node_with_an_owner_is_ended_through_it(estate):
    node = estate.ec2_node()
    machine = estate.machine(CLUSTER_API, node)
    estate.run_platform(CLUSTER_API)
    estate.start_on_aws("--drain-on-node-deletion")
    delete(estate, node)
    await_gone(estate, node)
    assert machine.get() is None
    assert estate.aws.of("TerminateInstances") == []


def test_karpenter_and_lifeboat_never_wait_for_each_others_finalizer(estate):
    managed, stripped = estate.ec2_nodes(2)
    claims = [estate.machine(KARPENTER, each) for each in (managed, stripped)]
    managed.patch({"metadata": {"finalizers": [FINALIZER]}})  # As release 0.1 has it.
    stripped.patch({"metadata": {"finalizers": None}})
    estate.run_platform(KARPENTER)
    estate.start_on_aws("--drain-on-node-deletion")

    wait_for("ours to go", lambda: finalizers(managed) == [KARPENTER.finalizer])
    delete(estate, stripped)
    estate.api.delete(managed.path)

    wait_for("both NodeClaims to go", lambda: [each.get() for each in claims] == [None, None])


def test_deleting_a_left_over_node_spares_the_instance_that_another_node_runs_on(estate):
    live = estate.ec2_node()
    left_over = estate.node(instance_id=live.instance_id)
    estate.start_on_aws("--drain-on-node-deletion")
    delete(estate, left_over)
    await_gone(estate, left_over)
    assert live.name in await_event(left_over, "MachineLeftAlone")["message"]
    assert estate.state_of(live) == "running"


@pytest.mark.parametrize("how", ["cleanup", "flags off"])
def test_our_hooks_and_finalizers_are_removed_and_nobody_elses(estate, how):
    node = estate.node()
    node.patch({"metadata": {"finalizers": ["example.invalid/theirs"]}})
    first = estate.start("--machine-api=openshift", "--drain-on-node-deletion")
    machines = [estate.hooked_machine(OPENSHIFT, node), estate.machine(CLUSTER_API, None)]
    machines[1].annotate("pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat", "lifeboat")
    wait_for("our finalizer", lambda: FINALIZER in finalizers(node))
    estate.stop(first)
    for machine in machines:
        machine.set_other_hook(True)

    if how == "cleanup":
        rehearsal = Lifeboat(
            ["cleanup", f"--kubeconfig={estate.kubeconfig}", "--dry-run"], estate.folder, binary=BINARY
        )
        assert (rehearsal.wait(), FINALIZER in finalizers(node)) == (0, True)
        cleanup = Lifeboat(["cleanup", f"--kubeconfig={estate.kubeconfig}"], estate.folder, binary=BINARY)
        assert cleanup.wait() == 0
        removed = cleanup.log().count("Removed the finalizer")  # Other tests can leave Nodes that have one.
        assert (f'"Node {node.name}"' in cleanup.log(), f"and {removed} finalizer" in cleanup.log()) == (True, True)
    else:
        estate.start()
        wait_for(
            "the removals", lambda: FINALIZER not in finalizers(node) and not any(m.has_our_hook() for m in machines)
        )

    assert [each.hooks() for each in machines] == [["backup"], ["backup"]]
    assert finalizers(node) == ["example.invalid/theirs"]


def test_a_cleanup_that_cannot_finish_does_what_it_can_and_fails(estate):
    node = estate.node()
    node.patch({"metadata": {"finalizers": [FINALIZER]}})
    estate.become(estate.cluster.add_user([rule("nodes", "list patch")]))
    cleanup = Lifeboat(["cleanup", f"--kubeconfig={estate.kubeconfig}"], estate.folder, binary=BINARY)
    assert cleanup.wait() == 1
    assert "removing the hooks of cluster.x-k8s.io: HTTP 403" in cleanup.log()
    assert finalizers(node) == []
