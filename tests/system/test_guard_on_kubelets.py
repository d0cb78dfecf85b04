"""The eviction guard as the chart installs it, with real kubelets and the real kubectl."""

from lab import serving
from lab.drainers import evict, kubectl_drain
from lab.guard import CONFIGURATION, is_guarding
from lab.helm import Release
from lab.lifeboat import Lifeboat
from lab.serving import Shop
from lab.waiting import wait_for

VALUES = {"nodeAgent": {"create": False}, "evictionGuard": {"enabled": True}}


def output_of(cluster, *arguments):
    command = Lifeboat([*arguments, f"--kubeconfig={cluster.admin_kubeconfig}"], cluster.folder)
    command.wait()
    return command.log()


def controllers_on(node):
    return [each for each in node.pods() if each["metadata"]["namespace"] == "lifeboat"]


def drain(cluster, node, *flags):
    alice = cluster.kubeconfig(cluster.authority.issue("alice", ["system:masters"]))
    process = kubectl_drain(cluster, node, *flags, kubeconfig=alice)
    assert process.wait(timeout=180) == 0, process.log()
    print(process.log())


def test_kubectl_moves_a_lone_replica_with_no_failed_request_and_drains_the_guards_own_nodes(stack):
    cluster, (first, second) = serving.start_real_cluster(stack, 2)
    shop = Shop(cluster.api, [first, second], {"lone": [first]})
    release = Release(cluster)
    release.apply(VALUES)
    wait_for("the guard", lambda: is_guarding(cluster.api), interval=0.2)
    assert "a dry-run eviction has reached it" in output_of(cluster, "check")
    assert [len(controllers_on(each)) for each in (first, second)] == [1, 1]

    # One of the guard's replicas goes with each node, and the leader with one of the two.
    for node, other in ((first, second), (second, first)):
        other.patch({"spec": {"unschedulable": False}})
        with shop:
            drain(cluster, node)
        wait_for(
            "its history",
            lambda node=node: "alice began to evict" in output_of(cluster, "history", node.name),
            interval=1,
        )
    print(shop.calls, output_of(cluster, "history"))
    assert (shop.failures.total(), shop.evictions()) == (0, 2)

    # An uninstall in the middle of a hold, for a replacement that has no node.
    second.patch({"spec": {"unschedulable": False, "taints": [{"key": "full", "effect": "NoSchedule"}]}})
    first.patch({"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}})
    [pod] = shop.space.pods()
    assert "Lifeboat holds" in evict(cluster.api, pod)
    wait_for("its replacement", lambda: len(shop.space.pods()) == 2)
    second.patch({"spec": {"taints": None}})
    release.uninstall()

    assert (cluster.api.find(CONFIGURATION), "lifeboat.sh/" in str([first.get(), second.get(), shop.space.pods()])) == (
        None,
        False,
    )
    assert evict(cluster.api, pod) == ""
