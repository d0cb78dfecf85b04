"""What the eviction guard does for other tools' drains. The scheduler, the controllers and kubectl are real."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from by_hand import Command, as_person
from fleet import await_drained, await_event
from guarded import RECORD, Guarded, cordon, external_drain, holds
from test_metrics import Scraper
from workloads import (
    MARK,
    App,
    Workload,
    add_bound_claim,
    add_job,
    await_evacuation,
    count_ready,
    finish,
    pool_node,
    starts_itself,
)

from lab.autoscaler import Autoscaler
from lab.drainers import CLUSTER_AUTOSCALER, DESCHEDULER, KARPENTER, evict
from lab.guard import review_of
from lab.kubelet import pod_path
from lab.objects import SAFE_TO_EVICT, Node, is_ready
from lab.platforms import OUR_DRAIN_RULES
from lab.waiting import rfc3339, to_epoch, wait_for

WAIT = {"annotations": {"lifeboat.sh/drain": "wait"}}
LEAVE_BY = "lifeboat.sh/leave-by"


def lone_replica(fleet, **settings):
    node, _ = pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [node], **settings)
    return node, app, app.pods()[0]


def await_no_mark(app):
    wait_for("no detached pod", lambda: MARK not in str(app.pods()), timeout=90, interval=0.2)


def test_kubectl_drain_moves_a_lone_replica_with_no_outage_and_the_history_names_who_did(fleet, guard):
    node, app, pod = lone_replica(fleet)
    counts, scraper = count_ready(fleet), Scraper()
    leader = guard.start(*scraper.flags)
    leader.await_log("Leading")
    person = fleet.cluster.add_user("cluster-admin")
    drain = guard.kubectl_drain(node, kubeconfig=fleet.cluster.kubeconfig(person.identity))

    app.await_unready()
    wait_for("kubectl to say why", lambda: "Lifeboat holds this eviction" in drain.log())
    [shown] = Command(fleet, "status", "-ojson").json()["nodes"]
    assert (shown["cause"], shown["drainer"], shown["phase"]) == ("External", person.name, "Draining")
    assert [(each["pod"], each["reason"]) for each in shown["blockers"]] == [
        (f"{fleet.ns.name}/{pod['metadata']['name']}", "Replacement")
    ]
    assert f"By {person.name}" in Command(fleet, "status").succeed()

    app.make_ready()
    assert drain.wait() == 0
    assert (counts.fewest[fleet.ns.name, "web"], counts.pods_made[fleet.ns.name, "web"]) == (1, 1)
    stored = await_evacuation(fleet, node, lambda each: each["outcome"] == "Drained")
    assert (stored["drainer"], stored.get("hurt"), stored["podsLeftWell"]) == (person.name, None, 1)
    assert [(each["moved"], each["fewestReady"]) for each in stored["workloads"]] == [(1, 1)]
    assert f"{person.name} began to evict" in Command(fleet, "history", node.name).succeed()
    assert person.name in Command(fleet, "history").succeed()
    assert person.name in await_event(node, "ExternalDrain")["message"]
    scraper.await_values({'guard_holds_total{reason="Replacement"}': 1, 'guard_hold_seconds_count{end="Protected"}': 1})
    scraper.check()

    cordon(node, False)
    await_evacuation(fleet, node, lambda each: each.get("nodeFate") == "Restored")
    assert RECORD not in node.annotations()
    assert leader.lines_with("WRN") == []


@pytest.mark.parametrize(("drainer", "name"), [(KARPENTER, "Karpenter"), (CLUSTER_AUTOSCALER, "cluster-autoscaler")])
def test_an_autoscaler_waits_for_the_replacement_and_for_its_new_node(fleet, guard, drainer, name):
    node = pool_node(fleet)
    Workload(fleet, [node], annotations=starts_itself())
    counts = count_ready(fleet)
    leader, follower = guard.start_pair()
    guard.only_to(follower)
    with Autoscaler(fleet.api, fleet.ns.name, lambda: pool_node(fleet)):
        assert drainer.drain(fleet.api, node)
    wait_for("the pod to go", lambda: not node.pods())
    fleet.api.delete(node.path)

    stored = await_evacuation(fleet, node, lambda each: each.get("nodeFate") == "Deleted")
    assert (counts.fewest[fleet.ns.name, "web"], stored["drainer"], stored["outcome"]) == (
        1,
        f"{name} (admin)",
        "Drained",
    )
    assert (len(leader.lines_with("ReplacingPod")), follower.lines_with("ReplacingPod")) == (1, [])


def test_a_scale_down_whose_replacement_never_gets_ready_still_works_and_the_outage_is_told(fleet, guard):
    node, _, _ = lone_replica(fleet)
    guard.start()

    assert CLUSTER_AUTOSCALER.drain(fleet.api, node)
    assert "would give up" in await_event(node, "EvictionUnprotected")["message"]
    stored = await_evacuation(fleet, node, lambda each: each.get("hurt"))
    assert ([each["harms"] for each in stored["hurt"]], "would give up" in stored["workloads"][0]["gaveWay"]) == (
        [["Outage"]],
        True,
    )


def test_the_descheduler_is_never_held_and_is_no_drain(fleet, guard):
    node, app, _ = lone_replica(fleet)
    guard.start().await_log("Leading")

    assert DESCHEDULER.drain(fleet.api, node)
    app.await_unready()
    assert (guard.user.requests.of("patch", "pods"), guard.user.requests.of("patch", "nodes")) == ([], [])


def test_a_stateful_set_loses_one_pod_at_a_time(fleet, guard):
    node, _ = pool_node(fleet), pool_node(fleet)
    Workload(fleet, [node] * 3, "statefulsets", annotations=starts_itself())
    counts = count_ready(fleet)
    guard.start_pair()

    assert KARPENTER.drain(fleet.api, node)
    assert counts.fewest[fleet.ns.name, "web"] == 2


@pytest.mark.parametrize("kind", ["deployments", "statefulsets"])
@pytest.mark.parametrize("together", [True, False])
def test_evictions_that_race_on_two_replicas_do_not_take_the_last_two_pods(fleet, guard, kind, together):
    """Each replica is asked directly, at the same moment, and the server takes half a second over each eviction."""
    first, second, _ = pool_node(fleet), pool_node(fleet), pool_node(fleet)
    homes = [first, first if together else second]
    apps = [Workload(fleet, homes, kind, f"app-{index}") for index in range(3)]
    counts = count_ready(fleet)
    replicas = guard.start_pair()
    pairs = [(replica, pod) for app in apps for replica, pod in zip(replicas, app.pods(), strict=True)]
    line = threading.Barrier(len(pairs))

    def keep_asking(replica, pod):
        line.wait()
        cordon(first if pod["spec"]["nodeName"] == first.name else second)
        until = time.monotonic() + 8  # Past the time that the replicas take to agree, and that one remembers an answer.
        while time.monotonic() < until:
            if json.loads(guard.post(replica, review_of(pod))[1])["response"]["allowed"]:
                time.sleep(0.5)
                fleet.api.delete(pod_path(pod))
                return

    with ThreadPoolExecutor(len(pairs)) as pool:
        list(pool.map(keep_asking, *zip(*pairs, strict=True)))
    assert list(counts.fewest.values()) == [1 if kind == "statefulsets" else 2] * 3


def test_a_pod_whose_evictor_has_stopped_is_given_back_and_the_node_stops_counting(fleet, guard):
    node, app, pod = lone_replica(fleet)
    fleet.ns.run_pod("batch", node, WAIT)
    scraper = Scraper()
    guard.start(*scraper.flags)
    drain = guard.kubectl_drain(node, "--force")
    app.await_unready()
    wait_for("leave-by", lambda: LEAVE_BY in fleet.ns.pod_metadata("batch", "annotations"))
    drain.kill()

    await_no_mark(app)
    wait_for(
        "the replacement to go", lambda: [each["metadata"]["name"] for each in app.pods()] == [pod["metadata"]["name"]]
    )
    wait_for("no leave-by", lambda: LEAVE_BY not in fleet.ns.pod_metadata("batch", "annotations"))
    assert await_evacuation(fleet, node)["outcome"] == "Unfinished"
    assert "has stopped evicting" in Command(fleet, "status").succeed()
    assert external_drain(node)["busy"] is False
    scraper.await_values({'guard_hold_seconds_count{end="Abandoned"}': 2})


def test_an_uncordon_gives_the_pod_back_at_once(fleet, guard):
    node, app, pod = lone_replica(fleet)
    guard.start()
    cordon(node)
    assert evict(fleet.api, pod)
    app.await_unready()
    cordon(node, False)

    wait_for("the pod to be given back", lambda: MARK not in str(app.pods()), timeout=20)
    wait_for("no record", lambda: RECORD not in node.annotations())


@pytest.mark.parametrize("how", [{"query": "?dryRun=All"}, {"dryRun": ["All"]}])
def test_a_dry_run_is_not_held_and_has_no_effect(fleet, guard, how):
    node, _, pod = lone_replica(fleet)
    guard.start().await_log("Leading")
    cordon(node)

    assert evict(fleet.api, pod, **how) == ""
    renewals = len(guard.user.requests.of("update", "leases"))
    wait_for("the leader's chance", lambda: len(guard.user.requests.of("update", "leases")) > renewals + 1)
    assert (guard.user.requests.of("patch", "pods"), guard.user.requests.of("patch", "nodes")) == ([], [])


@pytest.mark.parametrize("why", ["not Ready", "opted out", "has a replica elsewhere", "node not Ready"])
def test_a_pod_that_needs_no_protection_goes_at_the_first_try(fleet, guard, why):
    node, other = pool_node(fleet), pool_node(fleet)
    annotations = {"lifeboat.sh/drain": "evict"} if why == "opted out" else None
    app = Workload(fleet, [node, other] if "elsewhere" in why else [node], annotations=annotations)
    [pod] = node.pods()
    if why == "not Ready":
        fleet.api.patch(
            f"{fleet.ns.path}/pods/{pod['metadata']['name']}/status",
            {"status": {"conditions": [{"type": "Ready", "status": "False"}]}},
        )
    elif why == "node not Ready":
        node.set_ready("False")
    guard.start()
    cordon(node)

    assert evict(fleet.api, pod) == ""
    assert MARK not in str(app.pods())


@pytest.mark.parametrize(
    ("obstacle", "told"),
    [
        ("Recreate", "Recreate"),
        ("claim", "ReadWriteOnce"),
        ("no room", "no replacement can run"),
        ("webhook", "relabelled"),
    ],
)
def test_a_pod_that_cannot_be_replaced_first_is_let_through_and_the_reason_is_told(fleet, guard, obstacle, told):
    node = pool_node(fleet)
    settings = {"spec": {"strategy": {"type": "Recreate"}}} if obstacle == "Recreate" else {}
    if obstacle == "claim":
        anywhere = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}
        add_bound_claim(
            fleet.api, fleet.ns, "data", fleet.ns.name, anywhere, {"nfs": {"server": "nfs.invalid", "path": "/"}}
        )
        settings = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    app = Workload(fleet, [node], **settings)
    if obstacle != "no room":
        pool_node(fleet)
    if obstacle == "webhook":
        fleet.become(guard.user)
        fleet.webhook(["pods"], lambda _: {"message": "no", "code": 403})
    guard.start()
    cordon(node)

    guard.await_eviction(app.pods()[0], timeout=30)
    assert told in await_event(node, "EvictionUnprotected")["message"]
    await_no_mark(app)


@pytest.mark.parametrize("by", ["annotation", "rule"])
def test_a_pod_that_asks_to_finish_is_held_until_it_has_and_is_told_by_when(fleet, guard, by):
    node = pool_node(fleet)
    pod = fleet.ns.run_pod("batch", node, WAIT if by == "annotation" else {"labels": {"app": "batch"}})
    if by == "rule":
        spec = {"podSelector": {"matchLabels": {"app": "batch"}}, "behavior": "Wait"}
        header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "DrainRule", "metadata": {"name": "batch"}}
        fleet.api.create(OUR_DRAIN_RULES, {**header, "spec": spec})
    guard.start()
    cordon(node)

    assert "asks to let it finish" in evict(fleet.api, pod)
    leave_by = wait_for("leave-by", lambda: fleet.ns.pod_metadata("batch", "annotations").get(LEAVE_BY))
    assert to_epoch(leave_by) == pytest.approx(to_epoch(holds(node)[0]["since"]) + 300, abs=1)
    finish(fleet.api, pod)
    guard.await_eviction(pod)


def test_a_job_that_an_eviction_would_fail_is_left_to_finish(full):
    guard, node = full.enter_context(Guarded(full)), pool_node(full)
    add_job(full.api, full.ns, "once", {"pool": full.ns.name}, backoffLimit=0)
    add_job(full.api, full.ns, "again", {"pool": full.ns.name}, backoffLimit=3)
    wait_for("their pods", lambda: sum(map(is_ready, full.ns.pods())) == 2)
    guard.start()
    cordon(node)

    again, once = sorted(full.ns.pods(), key=lambda each: each["metadata"]["name"])
    assert (evict(full.api, again), "would fail job/once" in evict(full.api, once)) == ("", True)


@pytest.mark.parametrize("bound", ["maxHold", "notice", "NodeClaim"])
def test_no_hold_outlasts_its_bound(fleet, guard, bound):
    node = pool_node(fleet)
    pod = fleet.ns.run_pod("batch", node, WAIT, terminationGracePeriodSeconds=5)
    deadline = time.time() + 45
    if bound == "notice":
        node.add_notice("it", "SpotInterruption", deadline=rfc3339(deadline))
    elif bound == "NodeClaim":
        node.patch({"metadata": {"finalizers": ["karpenter.sh/termination"]}})
        fleet.cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": guard.user.name})
        metadata = {
            "name": node.name,
            "annotations": {"karpenter.sh/nodeclaim-termination-timestamp": rfc3339(deadline)},
        }
        claims = "/apis/karpenter.sh/v1/nodeclaims"
        fleet.api.create(claims, {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata})
        fleet.api.patch(f"{claims}/{node.name}/status", {"status": {"nodeName": node.name}})
        fleet.callback(fleet.api.delete, f"{claims}/{node.name}")
    guard.start("--enable-spot-interruption-draining=false", *["--eviction-guard-max-hold=5s"] * (bound == "maxHold"))
    KARPENTER.mark(node)

    until = to_epoch(evict(fleet.api, pod).partition("until ")[2].partition(" ")[0])
    assert until <= (time.time() + 5 if bound == "maxHold" else deadline - 5)
    guard.await_eviction(pod)
    assert time.time() >= until


def test_what_a_drain_of_ours_would_refuse_to_lose_is_the_other_tools_to_decide(fleet, guard):
    node = pool_node(fleet)
    unsafe = {"annotations": {SAFE_TO_EVICT: None}}
    pods = [
        fleet.ns.run_pod("bare", node, unsafe),
        fleet.ns.run_pod("scratch", node, unsafe, volumes=[{"name": "scratch", "emptyDir": {}}]),
        fleet.ns.run_pod("skipped", node, {"annotations": {"lifeboat.sh/drain": "skip"}}),
    ]
    guard.start()
    cordon(node)

    assert [evict(fleet.api, each) for each in pods] == [""] * 3


def test_a_budget_still_has_its_say_after_the_guard(fleet, guard):
    node, other = pool_node(fleet), pool_node(fleet)
    Workload(fleet, [node, other])
    fleet.ns.add_budget("web", "web", min_available=2)
    guard.start()
    cordon(node)

    assert "disruption budget" in evict(fleet.api, node.pods()[0])


def test_its_own_drains_and_commands_never_come_to_it(fleet, guard):
    first, second, _ = pool_node(fleet), pool_node(fleet), pool_node(fleet)
    fleet.ns.run_pod("one", first)
    fleet.ns.run_pod("two", second)
    Command(fleet, "drain", first.name).succeed()
    scraper = Scraper()
    guard.start(*scraper.flags)
    before = {name: value for name, value in scraper.values().items() if name.startswith("guard_reviews")}
    second.add_notice("by-hand", "Manual")

    await_drained(second)
    assert {name: value for name, value in scraper.values().items() if name.startswith("guard_reviews")} == before
    assert RECORD not in second.annotations()


def test_another_tools_drain_counts_against_the_limit_until_its_workloads_have_settled(fleet, guard):
    theirs, ours, _ = pool_node(fleet), pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [theirs], "statefulsets")
    guard.start().await_log("Leading")
    assert guard.kubectl_drain(theirs).wait() == 0
    app.await_unready()

    _, kubeconfig = as_person(fleet)
    Command(fleet, "drain", ours.name, "--detach", kubeconfig=kubeconfig).succeed()
    wait_for("a hold", lambda: "hold" in ours.notices()[0])
    assert (theirs.name in Command(fleet, "status", ours.name).succeed(), ours.is_cordoned()) == (True, False)
    app.make_ready()
    await_drained(ours)
    assert [each["harms"] for each in await_evacuation(fleet, theirs)["hurt"]] == [["Outage"]]


def test_a_drain_of_ours_does_not_count_on_a_replica_that_another_tool_is_evicting(fleet, guard):
    theirs, ours, _ = pool_node(fleet), pool_node(fleet), pool_node(fleet)
    app = Workload(fleet, [theirs, ours])
    counts = count_ready(fleet)
    guard.start().await_log("Leading")
    cordon(theirs)
    ours.add_notice("it", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    drain = guard.kubectl_drain(theirs)

    wait_for("both drains", lambda: app.make_ready() or (drain.exit_code is not None and ours.has_finished_draining()))
    assert (drain.exit_code, counts.fewest[fleet.ns.name, "web"] >= 1) == (0, True)
    await_no_mark(app)


def test_a_full_node_of_lone_replicas_is_drained_with_no_outage(fleet, guard):
    node = pool_node(fleet)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: App(fleet, f"app-{index}"), range(40)))
    Node(fleet.api, labels={"pool": fleet.ns.name})
    counts = count_ready(fleet)
    guard.start_pair()

    assert KARPENTER.drain(fleet.api, node)
    stored = await_evacuation(fleet, node, lambda each: each["outcome"] == "Drained")
    assert (set(counts.fewest.values()), stored["podsLeftWell"], stored.get("hurt")) == ({1}, 40, None)
