"""Replace-first, with the real Deployment, ReplicaSet and disruption controllers."""

import json
import time

import pytest
from fleet import await_drained, await_event
from scene import BINARY, rule
from workloads import HASH, MARK, REPLACE_FIRST, App, count_ready, of_size, pool_node

from lab.kubelet import READY, START_SECONDS, pod_path, running_status
from lab.lifeboat import Lifeboat
from lab.metadata import Metadata
from lab.objects import NOTICE_PREFIX
from lab.waiting import rfc3339, wait_for


def notify(node, **fields):
    node.add_notice("n", "Manual", **fields)


def detach_with_nowhere_to_go(fleet, *flags, **settings):
    node = pool_node(fleet)
    app = App(fleet, annotations=REPLACE_FIRST, **settings)
    controller = fleet.start(*flags)
    notify(node)
    app.await_detached()
    return node, app, controller


def accepted_evictions(fleet):
    return [each.name for each in fleet.requests.evictions() if each.accepted]


@pytest.mark.parametrize(
    "budget", [{"minAvailable": 1}, {"minAvailable": "100%"}, {"minAvailable": None, "maxUnavailable": 0}, None]
)
def test_a_lone_replica_serves_until_its_replacement_does(fleet, budget):
    """karpenter#1674"""
    node = pool_node(fleet)
    app = App(fleet, annotations=REPLACE_FIRST)
    if budget:
        fleet.ns.add_budget("web", "web", min_available=1, **budget)
    fleet.start()
    notify(node)
    app.await_detached()
    wait_for("the status", lambda: "waiting for its replacement" in node.drain_status())
    assert (fleet.requests.evictions(), node.events("DrainBlocked")) == ([], [])

    other = pool_node(fleet)

    await_drained(node)
    app.await_whole()
    assert [each["spec"]["nodeName"] for each in app.pods()] == [other.name]
    assert fleet.api.get(app.path)["metadata"]["generation"] == 1
    assert app.first[0] in await_event(node, "ReplacingPod")["message"]


def test_each_ready_replacement_frees_one_pod(fleet):
    node, app, _ = detach_with_nowhere_to_go(fleet, replicas=3)
    replacements = [each for each in app.pods() if each["metadata"]["name"] not in app.first]
    for done, pod in enumerate(replacements, 1):
        fleet.api.patch(pod_path(pod) + "/status", running_status())
        wait_for("an eviction", lambda done=done: len(accepted_evictions(fleet)) >= done)
        fleet.await_renewals()
        assert (len(accepted_evictions(fleet)), len(app.serving())) == (done, 3)
    await_drained(node)


def test_scarce_room_goes_to_one_replacement_of_each_deployment_before_any_gets_a_second(fleet):
    node = pool_node(fleet)
    sizes = {"big": 6, "lone": 1, "pair": 2}
    for name, size in sizes.items():
        App(fleet, name, {START_SECONDS: "1"}, replicas=size, pod=of_size("1"))
    room = {"cpu": "3", "memory": "64Gi", "pods": "110"}
    spare = pool_node(fleet)
    fleet.api.patch(f"{spare.path}/status", {"status": {"capacity": room, "allocatable": room}})
    counts = count_ready(fleet)
    fleet.start()
    notify(node)

    await_drained(node)
    assert sorted(each["metadata"]["labels"]["app"] for each in spare.pods()) == list(sizes)
    assert [counts.fewest[fleet.ns.name, name] for name in sizes] == [1, 1, 1]


@pytest.mark.parametrize("by", ["controller", "agents"])
def test_the_flag_replaces_first_only_where_every_ready_replica_is_leaving(fleet, by):
    apart = {
        "affinity": {
            "podAntiAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": [
                    {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "pair"}}}
                ]
            }
        }
    }
    first = pool_node(fleet)
    lone = App(fleet, "lone")
    second = pool_node(fleet)
    pair = App(fleet, "pair", replicas=2, pod=apart)
    [on_first] = [each["metadata"]["name"] for each in pair.pods() if each["spec"]["nodeName"] == first.name]
    if by == "controller":
        fleet.start("--replace-first")
    for node in [first, second] if by == "agents" else []:
        arguments = ["agent", f"--node-name={node.name}", f"--kubeconfig={fleet.kubeconfig}", "--replace-first"]
        fleet.launch(arguments, metadata_url=fleet.enter_context(Metadata()).url)

    notify(first)
    await_drained(first)
    assert [each.name for each in fleet.requests.of("patch", "pods")] == lone.first
    assert on_first in accepted_evictions(fleet)

    notify(second)
    wait_for(
        "the last replicas",
        lambda: len({each.name for each in fleet.requests.of("patch", "pods") if each.accepted}) == 3,
    )
    assert (len(lone.serving()), len(pair.serving())) == (1, 1)
    assert first.events("ReplacementSkipped") == []


def test_it_gives_way_at_the_last_safe_moment(fleet):
    node = pool_node(fleet)
    app = App(fleet, annotations=REPLACE_FIRST, pod={"terminationGracePeriodSeconds": 2})
    fleet.ns.add_budget("web", "web", min_available=1)
    fleet.start().await_log("Leading")
    deadline = int(time.time()) + 13
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(deadline))
    app.await_detached()
    await_drained(node)
    assert fleet.requests.evictions()[0].received >= deadline - 5 - 2
    assert [each.name for each in fleet.requests.deletions()] == app.first


@pytest.mark.parametrize("how", ["ended", "removed while no controller runs", "cleanup", "restore"])
def test_a_cancelled_drain_gives_the_pod_back(fleet, how):
    node, app, controller = detach_with_nowhere_to_go(fleet)
    if how == "ended":
        notify(node, done=rfc3339(time.time()))
    else:
        fleet.crash_leader(controller)
    if how.startswith("removed"):
        node.patch({"metadata": {"annotations": None}})
        fleet.start()
    elif how != "ended":
        arguments = [how, f"--kubeconfig={fleet.cluster.admin_kubeconfig}", *([node.name] if how == "restore" else [])]
        assert Lifeboat(arguments, fleet.folder, binary=BINARY).wait() == 0
    app.await_whole()
    assert app.names() == app.first


def test_the_next_leader_carries_on_from_the_pods_record(fleet):
    node, app, controller = detach_with_nowhere_to_go(fleet)
    fleet.crash_leader(controller)
    record = json.loads(fleet.ns.pod_metadata(app.first[0], "annotations")[MARK])
    assert (record["v"], record["ready"], record["replicaSet"]) == (1, 1, app.first[0].rpartition("-")[0])
    fleet.start().await_log("Leading")
    fleet.await_renewals()
    assert (len(app.pods()), fleet.requests.evictions()) == (2, [])
    pool_node(fleet)
    await_drained(node)
    app.await_whole()


def test_with_no_replacement_in_five_minutes_the_label_goes_back_and_the_budget_holds(fleet):
    node, app, controller = detach_with_nowhere_to_go(fleet)
    fleet.ns.add_budget("web", "web", min_available=1)
    fleet.crash_leader(controller)
    pod = fleet.ns.pod(app.first[0])
    record = json.loads(pod["metadata"]["annotations"][MARK]) | {"since": rfc3339(time.time() - 300)}
    fleet.api.patch(pod_path(pod), {"metadata": {"annotations": {MARK: json.dumps(record)}}})
    evacuation = json.loads(node.annotations()["lifeboat.sh/evacuation"])
    node.annotate("lifeboat.sh/evacuation", evacuation | {"drainStarted": rfc3339(time.time() - 301)})
    fleet.start()

    assert "no replacement was Ready within 5m" in await_event(node, "ReplacementGivenUp")["message"]
    wait_for("the ordinary drain", lambda: "allows no disruption" in node.drain_status())
    wait_for("the replacement to go", lambda: app.names() == app.first)
    assert HASH in fleet.ns.pod_metadata(app.first[0], "labels")
    node.annotate(NOTICE_PREFIX + "n", None)
    app.await_whole()


def test_a_rollout_in_the_middle_ends_with_one_new_pod(fleet):
    node, app, _ = detach_with_nowhere_to_go(fleet, revisionHistoryLimit=0)
    fleet.api.patch(app.path, {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    wait_for(
        "the new ReplicaSet's pod",
        lambda: [each for each in app.pods() if "version" in each["metadata"]["annotations"]],
    )
    fleet.await_renewals()
    assert fleet.requests.evictions() == []
    pool_node(fleet)
    await_drained(node)
    app.await_whole()
    assert app.pods()[0]["metadata"]["annotations"]["version"] == "2"


@pytest.mark.parametrize("how", ["scaled to 0", "deleted"])
def test_a_pod_that_its_deployment_no_longer_wants_goes_in_spite_of_its_budget(fleet, how):
    node, app, _ = detach_with_nowhere_to_go(fleet)
    fleet.ns.add_budget("web", "web", min_available=1)
    fleet.api.delete(app.path) if how == "deleted" else fleet.api.patch(app.path, {"spec": {"replicas": 0}})
    await_drained(node)
    app.await_whole(replicas=0)
    assert (accepted_evictions(fleet), fleet.requests.deletions()) == ([], [])


def test_where_two_copies_are_unsafe_or_useless_it_evicts_and_says_why(fleet):
    node = pool_node(fleet)
    App(fleet, "recreate", REPLACE_FIRST, strategy={"type": "Recreate"})
    App(fleet, "no-surge", REPLACE_FIRST, strategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
    for mode in ("ReadWriteOnce", "ReadWriteMany"):
        claim = {"accessModes": [mode, "ReadOnlyMany"], "resources": {"requests": {"storage": "1Gi"}}}
        fleet.api.create(f"{fleet.ns.path}/persistentvolumeclaims", {"metadata": {"name": mode.lower()}, "spec": claim})
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "readwriteonce"}}
    claimed = App(fleet, "claim", REPLACE_FIRST, pod={"nodeName": node.name, "volumes": [volume]})
    pinned = App(fleet, "pinned", REPLACE_FIRST)
    selector = {HASH: pinned.pods()[0]["metadata"]["labels"][HASH]}
    service = {"metadata": {"name": "blue"}, "spec": {"selector": selector, "clusterIP": "None"}}
    fleet.api.create(f"{fleet.ns.path}/services", service)
    rolling = App(fleet, "rolling", REPLACE_FIRST)
    fleet.api.patch(rolling.path, {"spec": {"template": {"metadata": {"annotations": {READY: "false"}}}}})
    wait_for("the rollout", lambda: fleet.api.get(rolling.path)["status"]["replicas"] == 2)
    fleet.ns.run_pod("bare", node, {"annotations": REPLACE_FIRST})
    fleet.start()

    notify(node)

    reasons = [
        "strategy is Recreate",
        "maxSurge is 0",
        "readwriteonce is ReadWriteOnce",
        "Service blue selects",
        "a rollout",
        "not a Deployment's",
        "not Ready",
    ]
    wait_for("each reason", lambda: all(each in str(node.events("ReplacementSkipped")) for each in reasons))
    wait_for(
        "the evictions",
        lambda: {"bare", *claimed.first, *pinned.first, *rolling.first} <= set(accepted_evictions(fleet)),
    )
    assert fleet.requests.of("patch", "pods") == []
    fleet.api.delete(claimed.path)


@pytest.mark.parametrize("obstacle", ["quota", "anti-affinity"])
def test_a_replacement_that_cannot_come_is_given_up_at_once(fleet, obstacle):
    node = pool_node(fleet, zone="a")
    apart = [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "zone"}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    app = App(fleet, annotations=REPLACE_FIRST, pod={"affinity": affinity} if obstacle == "anti-affinity" else {})
    pool_node(fleet, zone="a")
    if obstacle == "quota":
        fleet.api.create(
            f"{fleet.ns.path}/resourcequotas", {"metadata": {"name": "full"}, "spec": {"hard": {"pods": "1"}}}
        )
        fleet.api.patch(
            f"{fleet.ns.path}/resourcequotas/full/status", {"status": {"hard": {"pods": "1"}, "used": {"pods": "1"}}}
        )
    fleet.start()

    notify(node)

    assert obstacle in wait_for("the Event", lambda: node.events("ReplacementGivenUp"))[0]["message"]
    wait_for("the drain to finish", node.has_finished_draining)
    assert app.first[0] not in app.names()


@pytest.mark.parametrize("missing", ["pods", "deployments", "services"])
def test_a_missing_permission_costs_the_replacement_and_not_the_drain(fleet, missing):
    rules = fleet.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/lifeboat-controller")["rules"]
    trimmed = [{**each, "resources": [name for name in each["resources"] if name != missing]} for each in rules]
    kept = [each for each in trimmed if each["resources"]] + [rule("pods", "list watch")]
    fleet.become(fleet.cluster.add_user(kept))
    node = pool_node(fleet)
    App(fleet, annotations=REPLACE_FIRST)
    fleet.start("--leader-elect=false")
    notify(node)
    await_drained(node)
    await_event(node, "ReplacementSkipped")
