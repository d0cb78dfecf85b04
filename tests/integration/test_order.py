"""Which of the nodes that wait go first, together and apart."""

import pytest
from by_hand import Command
from fleet import await_drained, await_notice
from workloads import Workload, count_ready, pool_node, starts_itself

from lab.maintenance import Maintenance
from lab.objects import pod_spec
from lab.waiting import wait_for

WAIT = {"annotations": {"lifeboat.sh/drain": "wait"}}
GROUP_KEY = "leaderworkerset.sigs.k8s.io/group-key"


def old_nodes(stage, count):
    return [
        stage.node({"pool": stage.ns.name, "age": "old"}, name=f"{stage.ns.name}-{index}", provider_id="")
        for index in range(count)
    ]


def cordoned(nodes):
    return [index for index, each in enumerate(nodes) if each.is_cordoned()]


def test_the_node_with_a_pod_that_is_waited_for_is_rebooted_last(night):
    waiting, busy, empty = night.pool(3)
    night.estate.ns.run_pod("job", waiting, WAIT)
    night.estate.ns.run_pod("web", busy)
    night.start()
    night.plan()

    night.reboot(empty)
    night.reboot(busy)
    wait_for("its turn", waiting.is_cordoned)


def test_nodes_that_share_a_small_workload_go_apart(fleet):
    nodes = old_nodes(fleet, 4)
    pool_node(fleet)
    for name, homes in {"one": nodes[:2], "two": nodes[2:]}.items():
        Workload(fleet, homes, "statefulsets", name)
    Command(fleet, "drain", "-l", "age=old", "--max-concurrent-drains=2")
    wait_for("two nodes", lambda: len(cordoned(nodes)) == 2)
    assert cordoned(nodes) == [0, 2]


@pytest.mark.parametrize("by", ["drain", "maintenance"])
def test_a_gangs_nodes_are_cordoned_together_before_any_of_its_pods_goes(estate, by):
    nodes = old_nodes(estate, 4)
    pool_node(estate)
    gangs = {"one": nodes[0::2], "two": nodes[1::2]}
    apps = [
        Workload(estate, homes, "statefulsets", name, labels={"lifeboat.sh/gang": name})
        for name, homes in gangs.items()
    ]
    plan = ["plan", "-l", "age=old", "--notice=none", "-o", "json"]
    for limit, times in ((1, 2), (2, 1)):
        restarts = Command(estate, *plan, f"--max-concurrent-drains={limit}").json()["restarts"]
        assert [(each["workload"], each["times"]) for each in restarts] == [("gang/one", times), ("gang/two", times)]
    estate.start("--enable-maintenance").await_log("Leading")
    if by == "drain":
        Command(estate, "drain", "-l", "age=old", "--max-concurrent-drains=2")
    else:
        Maintenance(estate.api, steps=["Drain"], nodeSelector={"matchLabels": {"age": "old"}}, maxUnavailable=3)

    await_drained(*gangs["one"])
    first_eviction = min(each.received for each in estate.requests.evictions())
    cordons = [
        each
        for each in estate.requests.of("patch", "nodes")
        if each.accepted and each.body.get("spec", {}).get("unschedulable")
    ]
    assert {each.name for each in cordons if each.received < first_eviction} >= {each.name for each in gangs["one"]}
    if by == "drain":
        apps[0].await_unready(2)
        apps[0].make_ready(1)
        estate.await_renewals()
        assert cordoned(nodes) == [0, 2]
        apps[0].make_ready()
        await_drained(*gangs["two"])


def test_a_gang_that_is_made_anew_has_to_be_ready_before_the_next_node_goes(fleet):
    first, second = old_nodes(fleet, 2)
    pool_node(fleet)
    groups = [
        Workload(fleet, [node], "statefulsets", f"group-{index}", labels={GROUP_KEY: str(index)})
        for index, node in enumerate((first, second))
    ]
    fleet.start().await_log("Leading")
    Command(fleet, "drain", "-l", "age=old")
    await_drained(first)

    fleet.api.delete(groups[0].path)
    wait_for("the old group to go", lambda: not groups[0].pods())
    fleet.await_renewals()
    assert await_notice(second, hold="Settling")
    metadata = {"annotations": starts_itself(), "labels": {"app": "group-0-again", GROUP_KEY: "0"}}
    template = {"metadata": metadata, "spec": pod_spec(nodeSelector={"pool": fleet.ns.name})}
    fleet.ns.add_workload("statefulsets", "group-0-again", template, replicas=1, serviceName="group-0-again")
    await_drained(second)


def test_a_pool_is_drained_with_each_pod_moved_once_and_none_of_its_workloads_down(fleet):
    nodes = old_nodes(fleet, 3)
    pool_node(fleet)
    layout = {"wide": nodes, "pair": nodes[:2], "lone": nodes[2:], "packed": [nodes[0]] * 3}
    for name, homes in layout.items():
        Workload(fleet, homes, name=name, annotations=starts_itself())
    counts = count_ready(fleet)
    Command(fleet, "drain", "-l", "age=old", "--max-concurrent-drains=2").succeed()
    for name, homes in layout.items():
        key = fleet.ns.name, name
        assert (counts.fewest[key] >= max(len(homes) - 1, 1), counts.pods_made[key]) == (True, len(homes)), name
