"""Requests that must not grow with the number of nodes or workloads. They are counted, and not timed."""

import threading
import time

from by_hand import Command, as_person
from fleet import await_drained, await_event
from test_isolation import fill, reclaim
from workloads import App

from bench.workload import Shape, install_custom_owner
from bench.workload import fill as fill_with_workloads
from lab.admission import Webhook
from lab.waiting import wait_for

POOL = 80


def test_a_pool_is_drained_and_restored_without_a_list_of_pods_for_each_node(fleet):
    nodes = [fleet.node(labels={"pool": "old"}) for _ in range(POOL)]
    fill(fleet.ns, nodes, 1)
    requests, kubeconfig = as_person(fleet)

    assert (
        Command(fleet, "drain", "-l", "pool=old", "--max-concurrent-drains=100%", kubeconfig=kubeconfig).wait(180) == 0
    )

    assert fleet.ns.pods() == []
    lists = len(requests.of("list", "pods"))
    assert len(requests.of("watch", "pods")) < POOL

    restored = Command(fleet, "restore", "-l", "pool=old", kubeconfig=kubeconfig).succeed()

    assert restored.splitlines() == [f"node/{name} restored" for name in sorted(each.name for each in nodes)]
    assert not any(each.is_cordoned() for each in nodes)
    assert len(requests.of("list", "pods")) - lists == 2
    assert len([each for each in requests.of("create", "events") if each.body["reason"] == "Uncordon"]) == POOL


def test_many_custom_owners_share_one_discovery_and_few_lists_of_their_pods(fleet):
    node = fleet.node()
    install_custom_owner(fleet.cluster)
    fleet.callback(fleet.api.delete, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/shards.lab.invalid")
    fill_with_workloads(
        fleet.cluster, [node], 40, Shape(workloads_a_namespace=40, has_budgets=False, has_custom_owner=True)
    )
    fleet.start().await_log("Leading")

    reclaim([node], 120)

    def observed():
        return [each for each in node.record().get("account", {}).get("workloads", []) if "outageBegan" in each]

    wait_for("each to be seen", lambda: len(observed()) == 40, interval=0.5)
    assert [each.uri for each in fleet.requests.all()].count("/apis/lab.invalid/v1") == 1
    assert len([each for each in fleet.requests.of("list", "pods") if "/namespaces/" in each.uri]) <= 9


def test_a_storm_that_has_missed_its_deadline_reads_no_workload_while_pods_are_still_in_line(fleet):
    room = {"cpu": "64", "memory": "64Gi", "pods": "250"}
    node = fleet.node({"pool": fleet.ns.name}, status={"capacity": room, "allocatable": room})
    App(fleet, replicas=205)
    released = threading.Event()
    fleet.enter_context(
        Webhook(fleet.cluster, fleet.user, ["pods", "pods/eviction"], lambda _: released.wait(60) and None)
    )
    fleet.callback(released.set)
    fleet.start().await_log("Leading")

    reclaim([node], 20)

    await_event(node, "ProtectionsDropped")
    dropped = time.time()
    await_event(node, "DeadlineMissed")
    fleet.await_renewals()
    assert [each.uri for each in fleet.requests.of("list", "deployments") if each.received > dropped] == []
    released.set()
    await_drained(node)
