"""No one thing stops everything."""

import fcntl
import http.client
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from by_hand import Command
from fleet import await_drained
from scene import annotated, lingering, of_app

from lab.admission import Webhook
from lab.kubelet import START_SECONDS
from lab.objects import Namespace, Node, pod_spec
from lab.process import free_port
from lab.relays import Wire
from lab.servers import Reply
from lab.waiting import rfc3339, to_epoch, wait_for

TOLERATES_ALL = [{"operator": "Exists"}]


def reclaim(nodes, seconds):
    deadline = time.time() + seconds
    for node in nodes:
        node.add_notice("spot", "SpotInterruption", deadline=rfc3339(deadline))
    return deadline


def fill(namespace, nodes, pods_each, **spec):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda each: namespace.add_pod(f"app-{each}", nodes[each % len(nodes)], **spec),
                range(len(nodes) * pods_each),
            )
        )


def test_throttled_events_hold_up_no_eviction(scene):
    scene.blocked_pod("db")
    meddler = scene.meddler()
    meddler.intercept = lambda request: (
        Reply(429, b"Too many requests", {"Retry-After": "30"}) if request.path.endswith("/events") else None
    )
    scene.start()
    scene.metadata.interrupt(3600)
    scene.await_status("allows no disruption")

    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")

    scene.await_drained()
    assert sum(each.path.endswith("/events") for each in meddler.seen) <= 2


def test_one_tenants_hanging_webhook_holds_up_no_other_and_its_own_pods_are_deleted_in_time(fleet):
    nodes = [fleet.node() for _ in range(10)]
    tenant = Namespace(fleet.api)
    fill(tenant, nodes, 15, terminationGracePeriodSeconds=10)
    fill(fleet.ns, nodes, 10, terminationGracePeriodSeconds=1)
    released = threading.Event()
    fleet.enter_context(
        Webhook(
            fleet.cluster,
            fleet.user,
            ["pods/eviction"],
            lambda asked: released.wait(60) and None if asked["namespace"] == tenant.name else None,
        )
    )
    fleet.callback(released.set)
    fleet.start().await_log("Leading")

    reclaim(nodes, 40)

    wait_for("the others to go", lambda: not fleet.ns.pods(), interval=0.5)
    wait_for("the tenant's to go", lambda: not tenant.pods(), interval=0.5)
    evictions = [each for each in fleet.requests.evictions() if each.accepted and fleet.ns.name in each.uri]
    assert len(evictions) == 100
    deletions = fleet.requests.deletions()
    assert {tenant.name in each.uri for each in deletions} == {True}
    assert len(deletions) >= 150


def test_a_leader_is_elected_and_drains_though_every_request_takes_six_seconds(fleet):
    node = fleet.node()
    fleet.ns.run_pod("app", node)
    fleet.meddler().intercept = lambda _: time.sleep(6)
    reclaim([node], 600)
    controller = fleet.start()

    wait_for("the drain", node.has_finished_draining, timeout=180, interval=0.5)

    assert controller.lines_with("No longer leading") == []
    assert fleet.api.get(fleet.lease_path)["spec"]["leaseDurationSeconds"] >= 30


def test_a_notice_is_stored_though_node_writes_take_longer_than_the_usual_timeout(scene):
    scene.pod("app")
    scene.webhook(["nodes"], lambda _: time.sleep(17))
    scene.start()
    scene.metadata.interrupt(600)

    eviction = scene.await_evicted("app")

    wait_for("the notice", scene.node.notices, timeout=120)
    assert eviction.answered < next(each for each in scene.requests.of("patch", "nodes") if each.accepted).answered


def test_a_pod_with_a_flood_of_labels_is_drained_and_its_budget_still_holds(scene):
    labels = {f"a-label-{each}": "x" * 60 for each in range(5000)}
    scene.blocked_pod("db", {"labels": {**labels, "app": "db"}})
    scene.start()
    scene.metadata.interrupt(3600)
    scene.await_refused("db")

    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")

    scene.await_drained()


def test_pods_that_come_back_by_their_own_toleration_do_not_hold_the_finish(scene):
    """cilium#28549"""
    pinned = pod_spec(nodeSelector={"kubernetes.io/hostname": scene.node.name}, tolerations=TOLERATES_ALL)
    scene.ns.add_workload("deployments", "operator", {"spec": pinned})
    [first] = wait_for("its pod", scene.node.pods)
    scene.start()
    scene.node.add_notice("by-hand", "Manual")

    scene.await_drained()

    [again] = wait_for("its next pod", scene.node.pods)
    scene.metadata.await_polls(count=8)
    assert scene.node.has_finished_draining()
    assert [each.name for each in scene.requests.evictions()] == [first["metadata"]["name"]]
    assert again["metadata"]["name"] != first["metadata"]["name"]
    assert "drained" in Command(scene, "drain", scene.node.name).succeed()


def test_a_debug_pod_on_a_drained_node_stays_until_its_last_safe_moment(scene):
    scene.start_idle()
    deadline = scene.metadata.interrupt(20)
    scene.await_drained()

    scene.pod("node-debugger", tolerations=TOLERATES_ALL, terminationGracePeriodSeconds=2)

    assert scene.await_evicted("node-debugger").received >= deadline - 5 - 2 - 0.01


def test_a_blocked_earlier_tier_leaves_a_later_one_the_time_for_its_budget(scene):
    scene.blocked_pod("tenant", annotated({"lifeboat.sh/drain-order": "-1"}), terminationGracePeriodSeconds=1)
    for name in ("dns-1", "dns-2"):
        scene.pod(name, of_app("dns"), priorityClassName="system-cluster-critical", terminationGracePeriodSeconds=1)
    scene.ns.add_budget("dns", "dns", min_available=1)
    scene.start_idle()
    scene.metadata.interrupt(30)

    wait_for("one to go", lambda: len(scene.ns.pods()) == 2)
    scene.ns.run_pod("dns-3", Node(scene.api), of_app("dns"))

    scene.await_drained()
    assert [each.name for each in scene.requests.deletions()] == ["tenant"]


@pytest.mark.parametrize("by", ["agent", "command"])
def test_a_pod_that_cannot_be_killed_stops_counting_after_the_chosen_time(scene, by):
    """machine-controller#481"""
    scene.pod("stuck", lingering(), terminationGracePeriodSeconds=1)
    scene.node.set_ready("False")
    if by == "agent":
        scene.start("--skip-wait-for-delete-timeout=3")
        scene.node.add_notice("by-hand", "Manual")
    else:
        Command(scene, "drain", scene.node.name, "--skip-wait-for-delete-timeout=3").succeed()

    wait_for("the drain to finish", scene.node.has_finished_draining, timeout=45)

    due = to_epoch(scene.ns.pod_metadata("stuck", "deletionTimestamp"))
    assert to_epoch(scene.node.record()["podsGone"]) >= due + 3


def test_a_protected_pod_that_never_started_is_evicted(scene):
    """karpenter-aws#3537"""
    scene.ns.add_pod("unborn", scene.node, annotated({"karpenter.sh/do-not-disrupt": "true", START_SECONDS: "3600"}))
    scene.start()
    scene.node.add_notice("by-hand", "Manual")
    scene.await_drained()


def test_a_pod_that_is_deleted_at_the_deadline_is_marked_as_disrupted_first(scene):
    """karpenter#3218"""
    scene.blocked_pod("job", lingering())
    scene.start_idle()
    scene.metadata.interrupt(8)

    deletion = scene.await_deleted("job")

    [mark] = scene.requests.of("patch", "pods/status")
    assert mark.answered <= deletion.received
    conditions = {each["type"]: each["status"] for each in scene.ns.pod("job")["status"]["conditions"]}
    assert conditions == {"Ready": "True", "DisruptionTarget": "True"}


def test_an_unreachable_api_server_shows_in_readiness_and_the_log_and_the_watch_is_resumed(scene):
    wire = scene.enter_context(Wire(scene.cluster.port))
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, server=wire.url)
    port = free_port()
    agent = scene.start_idle("--enable-probes-server", f"--probes-server-port={port}", "--listen-address=127.0.0.1")
    wait_for("its watch", lambda: scene.requests.of("watch", "nodes"))

    for _ in range(2):
        wait_for("it to be ready", lambda: status_of(port) == 200)
        wire.cut()
        wait_for("it not to be", lambda: status_of(port) == 503)
        assert "Cannot read the Node" in agent.lines_with("read the Node")[-1]
        wire.mend()

    scene.metadata.interrupt()
    scene.await_drained()


def test_a_watch_whose_connection_is_reset_is_resumed_with_no_new_list(scene):
    wire = scene.enter_context(Wire(scene.cluster.port))
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, server=wire.url)
    scene.start()
    wait_for("its watch", lambda: scene.requests.of("watch", "nodes"))

    wire.reset()
    scene.node.add_notice("by-hand", "Manual")

    scene.await_drained()
    wait_for("a second watch", lambda: len(scene.requests.of("watch", "nodes")) >= 2)
    assert len(scene.requests.of("list", "nodes")) == 1


def status_of(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status


def test_a_log_that_nobody_reads_holds_up_no_drain(scene):
    pipe = scene.folder / "log"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDWR)
    scene.callback(os.close, reader)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    fill(scene.ns, [scene.node], 60)
    scene.start(wrapper=["sh", "-c", 'exec "$@" >"$0"', str(pipe)])
    scene.metadata.interrupt()

    scene.await_drained()

    with open(pipe) as log:
        evicted = (line for line in log if "Evicted a pod" in line)
        assert len({next(evicted).split("pod=")[1] for _ in range(60)}) == 60


def test_a_node_with_thousands_of_notices_has_only_the_first_read_and_says_so(scene):
    notice = json.dumps({"v": 1, "kind": "RebalanceRecommendation", "seen": rfc3339(time.time())})
    scene.node.patch({"metadata": {"annotations": {f"notice.lifeboat.sh/{each}": notice for each in range(2000)}}})
    agent = scene.start()
    scene.metadata.interrupt()

    scene.await_drained()

    assert len(agent.lines_with("RebalanceRecommendation")) <= 4 * 64
    assert "64" in scene.await_event("UnreadableAnnotation")["message"]


@pytest.mark.parametrize("flag", ["--kubeconfig", "--webhook-template-file"])
def test_a_file_past_its_limit_is_refused_by_name(scene, flag):
    path = scene.folder / "huge"
    path.write_text("x: [" + "{{1}}," * 600_000 + "]")
    process = scene.start("--webhook-url=http://127.0.0.1:1", f"{flag}={path}")
    scene.running.remove(process)

    assert process.wait() == 1
    assert f"{path} has more than" in process.log() or f"{path} is larger than" in process.log()


def test_a_storm_shares_one_list_of_pods_and_misses_none(fleet):
    nodes = [fleet.node() for _ in range(60)]
    fill(fleet.ns, nodes[:50], 2)
    fleet.blocked_pod("db", nodes[-1])
    reclaim(nodes, 300)
    fleet.start()

    await_drained(*nodes[:-1])

    assert [each["metadata"]["name"] for each in fleet.ns.pods()] == ["db"]
    assert not nodes[-1].has_finished_draining()
    watches = [each.uri for each in fleet.requests.of("watch", "pods") if "labelSelector" not in each.uri]
    assert sum("fieldSelector" not in each for each in watches) == 1
    assert len(watches) <= 33
    fleet.unblock("db")
    await_drained(nodes[-1])


def test_a_budget_that_many_nodes_wait_on_is_asked_only_as_often_as_it_has_room(fleet):
    nodes = [fleet.node() for _ in range(30)]
    for node in nodes:
        fleet.ns.run_pod(node.name, node, of_app("db"))
    fleet.ns.add_budget("db", "db", min_available=30)
    fleet.start()
    for node in nodes:
        node.add_notice("by-hand", "Manual")
    wait_for(
        "all to be blocked", lambda: all("allows no disruption" in node.drain_status() for node in nodes), interval=0.5
    )
    spare = fleet.node()

    for index in range(3):
        before = len(fleet.requests.evictions())
        fleet.ns.run_pod(f"spare-{index}", spare, of_app("db"))
        wait_for("one to go", lambda: len(fleet.ns.pods()) == 30)
        assert len(fleet.requests.evictions()) - before < 30
