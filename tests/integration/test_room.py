"""--make-room, with the real scheduler."""

import signal
import time

import pytest
from by_hand import Command
from fleet import await_drained, await_event
from workloads import Workload, local_claim, of_size, pool_node

from lab.autoscaler import Autoscaler, is_unschedulable
from lab.waiting import rfc3339, wait_for

CLASS = "/apis/scheduling.k8s.io/v1/priorityclasses/lifeboat-placeholder"


# So that only room holds its pods back.
AT_ONCE = {"annotations": {"lifeboat.sh/drain": "evict"}, "spec": {"strategy": {"type": "Recreate"}}}


def placeholders(stage):
    found = stage.api.items("/api/v1/pods?labelSelector=lifeboat.sh/placeholder")
    return [each for each in found if each["spec"].get("nodeSelector") == {"pool": stage.ns.name}]


def await_no_room(node):
    wait_for("the blocker", lambda: "no room for its replacement" in node.drain_status())


def await_none_left(stage):
    wait_for("the placeholders to go", lambda: not placeholders(stage))


@pytest.mark.parametrize("asked_by", ["flag", "notice", "command", "command alone"])
def test_each_pod_serves_until_a_node_has_been_added_for_it(roomy, asked_by):
    node = pool_node(roomy)
    node.patch({"status": {"allocatable": {"cpu": "100"}}})
    app = Workload(roomy, [node, node], **AT_ONCE, **of_size("40"))
    if asked_by != "command alone":
        roomy.start(f"--make-room={asked_by == 'flag'}").await_log("Leading")
    drain = Command(roomy, "drain", node.name, "--make-room") if "command" in asked_by else None
    if not drain:
        node.add_notice("by-hand", "Manual", makeRoom=asked_by == "notice")

    await_no_room(node)
    [blocker, *_] = node.record()["remaining"]["blockers"]
    assert (blocker["reason"], "were unschedulable" in blocker["message"]) == ("Room", True)
    assert [each["spec"]["nodeName"] for each in app.pods()] == [node.name] * 2

    space = "default" if asked_by == "command alone" else roomy.ns.name
    autoscaler = roomy.enter_context(Autoscaler(roomy.api, space, lambda: pool_node(roomy)))
    await_drained(node)
    app.await_unready(2)
    assert all(name.startswith("lifeboat-placeholder-") for name in autoscaler.served[:2])
    if drain:
        drain.succeed()
    await_none_left(roomy)


def test_room_for_one_lets_one_pod_go(roomy):
    node = pool_node(roomy)
    node.patch({"status": {"allocatable": {"cpu": "100"}}})
    app = Workload(roomy, [node, node], **AT_ONCE, **of_size("40"))
    spare = pool_node(roomy)
    roomy.start("--make-room")
    node.add_notice("by-hand", "Manual")

    app.await_unready()
    await_no_room(node)
    wait_for("one placeholder", lambda: [is_unschedulable(each) for each in placeholders(roomy)] == [True])
    roomy.await_renewals()
    assert sorted(each["spec"]["nodeName"] for each in app.pods()) == sorted([node.name, spare.name])


def test_a_placeholder_keeps_to_the_pods_constraints_and_a_pinned_pod_gets_none(roomy):
    node = pool_node(roomy, zone="a")
    apart = {"labelSelector": {"matchLabels": {"app": "zonal"}}, "topologyKey": "zone"}
    zonal = Workload(
        roomy,
        [node],
        name="zonal",
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
    )
    Workload(roomy, [node], "statefulsets", "local", volumes=local_claim(roomy, node))
    Workload(roomy, [node], name="named", nodeSelector={"kubernetes.io/hostname": node.name})
    roomy.ns.run_pod("twin", pool_node(roomy, zone="b"), {"labels": {"app": "zonal"}})
    roomy.start("--make-room")
    node.add_notice("by-hand", "Manual")

    await_no_room(node)
    wait_for("the pinned pods to go", lambda: len(node.pods()) == 1)
    assert len(roomy.requests.of("create", "pods")) == 1
    beside = pool_node(roomy, zone="a")
    await_drained(node)
    wait_for("its replacement", lambda: beside.name in [each["spec"].get("nodeName") for each in zonal.pods()])


def test_no_pod_waits_past_its_last_safe_moment(roomy):
    node = pool_node(roomy)
    Workload(roomy, [node], terminationGracePeriodSeconds=2)
    roomy.start("--make-room")
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 14))
    await_no_room(node)
    await_drained(node)
    assert [(each.accepted, each.grace) for each in roomy.requests.evictions()] == [(True, 2)]
    await_none_left(roomy)


def test_without_the_priority_class_a_drain_says_so_and_waits_unless_it_has_a_deadline(roomy):
    roomy.api.delete(CLASS)
    node = pool_node(roomy)
    Workload(roomy, [node], **AT_ONCE)
    pool_node(roomy)
    roomy.start("--make-room")
    node.add_notice("by-hand", "Manual")
    assert "no PriorityClass with name lifeboat-placeholder" in await_event(node, "DrainBlocked")["message"]
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 3000))
    await_drained(node)


@pytest.mark.parametrize("ending", ["called off", "node deleted", "restore", "cleanup", "interrupt"])
def test_no_crash_leaves_a_placeholder(roomy, ending):
    node = pool_node(roomy)
    Workload(roomy, [node])
    drain = Command(roomy, "drain", node.name, "--make-room")
    await_no_room(node)
    drain.signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
    drain.wait()
    assert len(placeholders(roomy)) == (ending != "interrupt")

    if ending == "called off":
        node.annotate(next(key for key in node.annotations() if key.startswith("notice.")), None)
    elif ending == "node deleted":
        roomy.api.delete(node.path)
    elif ending != "interrupt":
        Command(roomy, *(["restore", node.name] if ending == "restore" else ["cleanup"])).succeed()
    if ending in ("called off", "node deleted"):
        roomy.start()
    await_none_left(roomy)


def test_a_rebalance_recommendation_starts_capacity_and_moves_nothing(roomy):
    node = pool_node(roomy)
    app = Workload(roomy, [node])
    roomy.enter_context(Autoscaler(roomy.api, roomy.ns.name, lambda: pool_node(roomy)))
    roomy.start("--make-room")
    node.add_notice("advice", "RebalanceRecommendation")
    wait_for("a bound placeholder", lambda: [each for each in placeholders(roomy) if "nodeName" in each["spec"]])
    assert (node.is_cordoned(), [each["spec"]["nodeName"] for each in app.pods()]) == (False, [node.name])

    node.annotate("notice.lifeboat.sh/advice", None)
    await_none_left(roomy)
