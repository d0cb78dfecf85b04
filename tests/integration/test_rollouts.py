"""With no setting made, a drain is no harsher than a rollout. The scheduler and the controllers are real."""

import itertools
import time

import pytest
from by_hand import Command
from fleet import await_drained, await_event
from workloads import (
    MARK,
    Workload,
    await_evacuation,
    count_ready,
    finish,
    local_claim,
    of_size,
    pool_node,
    starts_itself,
)

from lab.autoscaler import Autoscaler
from lab.metadata import Metadata
from lab.platforms import CRDS
from lab.waiting import rfc3339, wait_for

TOGETHER = "--max-concurrent-drains=100%"
EVICT = {"lifeboat.sh/drain": "evict"}


def blockers(node):
    return [each["reason"] for each in node.record().get("remaining", {}).get("blockers", [])]


def await_rollout(node, count=1):
    wait_for("the blocker Rollout", lambda: blockers(node) == ["Rollout"] * count)


def on(app, node):
    return sum(each["spec"].get("nodeName") == node.name for each in app.pods())


def apart(name="web"):
    term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": "kubernetes.io/hostname"}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


@pytest.mark.parametrize("cause", ["notice", "spot", "command", "agent"])
def test_a_lone_replica_keeps_serving(fleet, cause):
    node, _ = pool_node(fleet), pool_node(fleet)
    Workload(fleet, [node], annotations=starts_itself())
    counts = count_ready(fleet)
    if cause == "command":
        Command(fleet, "drain", node.name).succeed()
    elif cause == "agent":
        metadata = fleet.enter_context(Metadata())
        fleet.start_agent(node, metadata, "lifeboat-agent")
        metadata.interrupt()
    else:
        fleet.start()
        deadline = {"deadline": rfc3339(time.time() + 120)} if cause == "spot" else {}
        node.add_notice("it", "SpotInterruption" if deadline else "Manual", **deadline)

    await_drained(node)
    assert (counts.fewest[fleet.ns.name, "web"], counts.stopped) == (1, [node.name])


@pytest.mark.parametrize("how", ["annotation", "controller", "command", "NTH's place"])
def test_replace_first_can_be_turned_off(fleet, how):
    node, _ = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node], annotations=EVICT if how == "annotation" else None)
    if how == "NTH's place":
        metadata = fleet.enter_context(Metadata())
        fleet.launch([f"--node-name={node.name}", f"--kubeconfig={fleet.kubeconfig}"], metadata_url=metadata.url)
        metadata.interrupt()
    else:
        fleet.start(*["--replace-first=false"] * (how == "controller")).await_log("Leading")
        Command(fleet, "drain", node.name, *["--replace-first=false"] * (how == "command")).succeed()

    await_drained(node)
    app.await_unready()
    assert fleet.requests.of("patch", "pods") == []


@pytest.mark.parametrize(
    ("kind", "spec", "at_once"),
    [
        ("statefulsets", {}, 1),
        ("replicasets", {}, 1),
        ("deployments", {"strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}}, 1),
        ("deployments", {"strategy": {"rollingUpdate": {"maxUnavailable": "50%"}}}, 2),
    ],
)
def test_replicas_on_one_node_go_as_their_update_strategy_allows(fleet, kind, spec, at_once):
    node, spare = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node, node, node, spare], kind, spec=spec)
    counts = count_ready(fleet)
    fleet.start()
    node.add_notice("by-hand", "Manual")

    await_rollout(node, 3 - at_once)
    assert (on(app, node), node.events("DrainBlocked")) == (3 - at_once, [])
    wait_for("the drain", lambda: app.make_ready() or node.has_finished_draining())
    assert counts.fewest[fleet.ns.name, "web"] == 4 - at_once
    [workload] = await_evacuation(fleet, node)["workloads"]
    assert (workload["moved"], workload["readyBefore"], workload["fewestReady"]) == (3, 4, 4 - at_once)


@pytest.mark.parametrize("by", ["a controller", "two commands", "two agents"])
def test_the_limit_counts_across_nodes_that_drain_together(fleet, by):
    nodes = [pool_node(fleet) for _ in range(3)]
    app = Workload(fleet, [*nodes[:2], nodes[2]], "statefulsets", annotations=starts_itself())
    counts = count_ready(fleet)
    if by == "a controller":
        fleet.start(TOGETHER).await_log("Leading")
    for node in nodes[:2] if by == "two agents" else []:
        fleet.start_agent(node, fleet.enter_context(Metadata()), "lifeboat-agent").await_log("Watching instance")
    commands = [Command(fleet, "drain", node.name) for node in nodes[:2] if by == "two commands"]
    for node in [] if commands else nodes[:2]:
        node.add_notice("by-hand", "Manual")

    await_drained(*nodes[:2])
    assert (counts.fewest[fleet.ns.name, "web"], on(app, nodes[0]), on(app, nodes[1])) == (2, 0, 0)


def test_a_later_command_waits_for_what_an_earlier_one_has_moved(fleet):
    first, second, _ = [pool_node(fleet) for _ in range(3)]
    app = Workload(fleet, [first, second], "statefulsets")
    Command(fleet, "drain", first.name).succeed()
    app.await_unready()

    drain = Command(fleet, "drain", second.name)
    drain.await_output("statefulset/web has 1 of 2 pods available")
    assert on(app, second) == 1
    app.make_ready()
    drain.succeed()


def test_a_new_leader_keeps_to_the_limit(fleet):
    node, _ = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node] * 3, "statefulsets")
    leader = fleet.start("--pod-name=first")
    node.add_notice("by-hand", "Manual")
    await_rollout(node, 2)
    app.await_unready()

    fleet.crash_leader(leader)
    fleet.start("--pod-name=second")
    fleet.await_leader("second")
    fleet.await_renewals(2)
    assert on(app, node) == 2
    app.make_ready()
    await_rollout(node, 1)


def test_a_pod_counts_once_it_has_been_ready_for_min_ready_seconds(fleet):
    node, _ = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node] * 2, "statefulsets", spec={"minReadySeconds": 3600})
    long_ago = {
        "status": {
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": rfc3339(time.time() - 7200)}]
        }
    }

    def age_pods():
        for pod in app.pods():
            fleet.api.patch(f"{fleet.ns.path}/pods/{pod['metadata']['name']}/status", long_ago)

    age_pods()
    fleet.start()
    node.add_notice("by-hand", "Manual")
    app.await_unready()
    app.make_ready()
    fleet.await_renewals()
    assert (on(app, node), blockers(node)) == (1, ["Rollout"])
    age_pods()
    await_drained(node)
    wait_for("the settling", lambda: app.make_ready() or "minReadySeconds" in str(node.record()["settling"]))


def test_another_projects_controller_is_known_by_its_scale(fleet):
    open_schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    version = {"name": "v1", "served": True, "storage": True, "schema": open_schema, "subresources": {"scale": scale}}
    spec = {
        "group": "scaled.invalid",
        "scope": "Namespaced",
        "names": {"kind": "Herd", "plural": "herds"},
        "versions": [version],
    }
    fleet.api.create(CRDS, {"metadata": {"name": "herds.scaled.invalid"}, "spec": spec})
    fleet.callback(fleet.api.delete, f"{CRDS}/herds.scaled.invalid")
    wait_for("the CRD", lambda: fleet.api.find("/apis/scaled.invalid/v1"))
    header = {"apiVersion": "scaled.invalid/v1", "kind": "Herd"}
    herd = fleet.api.create(
        f"/apis/scaled.invalid/v1/namespaces/{fleet.ns.name}/herds",
        {**header, "metadata": {"name": "db"}, "spec": {"size": 2}},
    )
    owned = {"ownerReferences": [{**header, "name": "db", "uid": herd["metadata"]["uid"], "controller": True}]}
    node, spare = pool_node(fleet), pool_node(fleet)
    for name in "ab":
        fleet.ns.run_pod(name, node, owned)
    fleet.start()
    node.add_notice("by-hand", "Manual")

    await_rollout(node)
    fleet.ns.run_pod("c", spare, owned)
    await_drained(node)


@pytest.mark.parametrize("obstacle", ["a cluster of one", "a full pool", "a selector", "a nodeName", "a local volume"])
@pytest.mark.parametrize("kind", ["deployments", "statefulsets"])
def test_it_gives_way_at_once_and_with_a_warning_where_no_replacement_can_run(fleet, kind, obstacle):
    node = pool_node(fleet)
    pod = of_size("1")
    if obstacle != "a cluster of one":
        pool_node(fleet).patch({"status": {"allocatable": {"cpu": "500m" if obstacle == "a full pool" else "64"}}})
    if obstacle == "a selector":
        pod["nodeSelector"] = {"kubernetes.io/hostname": node.name}
    elif obstacle == "a nodeName":
        pod["nodeName"] = node.name
    elif obstacle == "a local volume":
        pod["volumes"] = local_claim(fleet, node)
    Workload(fleet, [node, node], kind, annotations=starts_itself(), **pod)
    fleet.start()
    node.add_notice("by-hand", "Manual")

    await_drained(node)
    [workload] = await_evacuation(fleet, node)["workloads"]
    if obstacle != "a nodeName":  # Those come back to the node, and serve there.
        assert await_event(node, "RolloutLimitPassed")["type"] == "Warning"
        assert (workload["fewestReady"], bool(workload["gaveWay"])) == (0, True)


def test_a_full_pool_is_waited_for_where_cluster_autoscaler_runs(fleet):
    status = "/api/v1/namespaces/kube-system/configmaps"
    fleet.api.create(status, {"metadata": {"name": "cluster-autoscaler-status"}})
    fleet.callback(fleet.api.delete, f"{status}/cluster-autoscaler-status")
    node = pool_node(fleet)
    Workload(fleet, [node], annotations=starts_itself())
    counts = count_ready(fleet)
    fleet.start()
    node.add_notice("by-hand", "Manual")

    wait_for("the look for an autoscaler", lambda: fleet.requests.of("get", "configmaps"))
    fleet.await_renewals()
    fleet.enter_context(Autoscaler(fleet.api, fleet.ns.name, lambda: pool_node(fleet)))
    await_drained(node)
    assert counts.fewest[fleet.ns.name, "web"] == 1


def test_a_workload_that_is_down_already_holds_nothing_up(fleet):
    node, spare = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node, spare], "statefulsets")
    app.scale(4)
    app.await_unready(2)
    fleet.start()
    node.add_notice("by-hand", "Manual")
    await_drained(node)
    assert node.events("RolloutLimitPassed") == []


def test_it_gives_way_after_the_settle_timeout(fleet):
    node, _ = pool_node(fleet), pool_node(fleet)
    Workload(fleet, [node, node], "statefulsets")
    drain = Command(fleet, "drain", node.name, "--settle-timeout=3s")
    assert "the drain hurt statefulset/web" in drain.succeed()
    assert "no replacement was available within 3s" in drain.log()


FEATURES = ["replace-first", "make-room", "rollout", "budget", "anti-affinity", "order", "wait"]


@pytest.mark.parametrize("pair", list(itertools.combinations(FEATURES, 2)), ids=" and ".join)
def test_no_two_protections_together_cause_an_outage(roomy, pair):
    nodes = [pool_node(roomy) for _ in range(4)]
    wishes = {"replace-first": {"lifeboat.sh/drain": "replace-first"}, "order": {"lifeboat.sh/drain-order": "5"}}
    annotations = {key: value for each in pair for key, value in wishes.get(each, {}).items()}
    app = Workload(
        roomy, nodes[:2], annotations=starts_itself(annotations), **(apart() if "anti-affinity" in pair else {})
    )
    if "budget" in pair:
        roomy.ns.add_budget("web", "web", min_available=1)
    roomy.ns.run_pod("other", nodes[0], {"annotations": {"lifeboat.sh/drain": "wait" if "wait" in pair else "evict"}})
    counts = count_ready(roomy)
    flags = {"make-room": "--make-room", "rollout": "--replace-first=false"}
    roomy.start(TOGETHER, *[flags[each] for each in pair if each in flags]).await_log("Leading")
    for node in nodes[:2]:
        node.add_notice("by-hand", "Manual")

    await_drained(nodes[1])
    if "wait" in pair:
        finish(roomy.api, roomy.ns.pod("other"))
    await_drained(nodes[0])
    wait_for("both replicas", lambda: counts.now((roomy.ns.name, "web")) == 2)
    assert counts.fewest[roomy.ns.name, "web"] >= (2 if "replace-first" in pair else 1)
    assert MARK not in str([each["metadata"] for each in app.pods()])
    assert [
        each
        for node in nodes[:2]
        for each in node.events()
        if each["type"] == "Warning" and each["reason"] != "DrainBlocked"
    ] == []


def test_a_placeholder_does_not_repel_the_only_replicas_replacement(roomy):
    node, _ = pool_node(roomy), pool_node(roomy)
    Workload(roomy, [node], annotations=starts_itself(), **apart())
    counts = count_ready(roomy)
    roomy.start("--make-room")
    node.add_notice("by-hand", "Manual")
    await_drained(node)
    assert (counts.fewest[roomy.ns.name, "web"], node.events("ReplacementGivenUp")) == (1, [])


@pytest.mark.parametrize(("priority", "image", "counts"), [(-1, "app", True), (0, "pause", False)])
def test_room_that_pods_of_lower_priority_hold_counts(roomy, priority, image, counts):
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    roomy.api.create(classes, {"metadata": {"name": roomy.ns.name}, "value": priority})
    roomy.callback(roomy.api.delete, f"{classes}/{roomy.ns.name}")
    node, spare = pool_node(roomy), pool_node(roomy)
    app = Workload(roomy, [node], annotations=starts_itself(), **of_size("40"))
    container = {**of_size("40")["containers"][0], "image": f"app.invalid/{image}:1"}
    roomy.ns.run_pod("spare-capacity", spare, containers=[container], priorityClassName=roomy.ns.name)
    roomy.start("--make-room")
    node.add_notice("by-hand", "Manual")

    if counts:
        await_drained(node)
        assert on(app, spare) == 1
    else:
        wait_for("the blocker", lambda: blockers(node) == ["Room"])
        roomy.await_renewals(2)
        assert (blockers(node), on(app, node)) == (["Room"], 1)
