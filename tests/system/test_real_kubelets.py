"""The built image and the chart, on real kubelets with real containers."""

import time
import urllib.request

import pytest
from real_cluster import SPOT_LABEL

from lab.api import Api, ApiError
from lab.kubelet import pod_path
from lab.objects import is_ready
from lab.platforms import CLUSTER_API, CRDS, POLICIES, Machine
from lab.real_node import BUSYBOX
from lab.servers import Reply
from lab.waiting import rfc3339, wait_for


def test_agents_run_on_labelled_nodes_only_are_confined_to_their_own_and_show_when_they_are_blind(real):
    """nth#127, mao#628, nth#229"""
    real.install(nodeAgent={"progressDeadlineSeconds": 15}, enablePrometheusServer=True)
    assert list(real.pods_of("agent")) == ["node-1"]
    assert sorted(real.pods_of("controller")) == ["node-1", "node-2"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"lifeboat_api_requests_total" in direct.open(f"http://{real.spot.address}:9092/metrics").read()

    agent = Api(
        real.cluster.port, real.cluster.authority.client_context(), real.token_of(real.pods_of("agent")["node-1"])
    )
    notice = {"metadata": {"annotations": {"notice.lifeboat.sh/x": "{}"}}}
    agent.patch(f"{real.spot.path}/status", notice)
    with pytest.raises(ApiError, match="only on its own Node"):
        agent.patch(f"{real.other.path}/status", notice)

    real.other.patch({"metadata": {"labels": SPOT_LABEL}, "spec": {"taints": [{"key": "odd", "effect": "NoSchedule"}]}})
    wait_for("a second agent", lambda: real.await_agents("Available")["readyAgents"] == 2)

    real.metadata.fault = lambda _: Reply(401)
    degraded = real.await_agents("Degraded")
    assert "metadata service" in degraded["message"]
    assert degraded["nodesWithoutAgent"] > 0
    real.metadata.fault = lambda _: None
    assert real.await_agents("Available")["nodesWithoutAgent"] == 0


def test_with_the_leader_on_the_dying_node_each_container_gets_sigterm_and_its_grace_before_the_power_goes(real):
    real.other.patch({"spec": {"unschedulable": True}})
    real.install(replicas=1)
    real.other.patch({"spec": {"unschedulable": False}})
    real.install()
    assert real.leader() == real.pods_of("controller")["node-1"]["metadata"]["name"]
    real.run_app("web", grace=10, seconds_to_stop=7)
    real.run_app("db", grace=5, seconds_to_stop=1, blocked=True)

    deadline = real.metadata.interrupt(30)
    wait_for("the deadline", lambda: time.time() >= deadline)
    real.spot.cut_power()

    heard = real.witness.heard
    assert heard["web/node-1/done"] - heard["web/node-1/sigterm"] >= 7
    assert deadline - 5 - 5 <= heard["db/node-1/sigterm"] < heard["db/node-1/done"] < deadline
    assert real.spot.has_finished_draining()
    assert real.spot.events("DeadlineDelete")
    assert real.leader() in [pod["metadata"]["name"] for pod in real.other.pods()]
    for app in ("web", "db"):
        real.witness.await_word(f"{app}/node-2/started")


def what_is_stored(node):
    """All but what follows the controller's own pods, which an upgrade moves."""
    record = node.record()
    record["evacuator"].pop("pod", None)
    record["account"]["workloads"] = [
        each for each in record["account"]["workloads"] if each["namespace"] != "lifeboat"
    ]
    return node.annotations() | {"lifeboat.sh/evacuation": record | {"remaining": record["remaining"].get("blockers")}}


def test_an_upgrade_in_mid_drain_loses_nothing_and_an_uninstall_leaves_nothing(real):
    real.api.create(CRDS, CLUSTER_API.crd())
    features = {"machineAPI": "cluster-api", "drainOnNodeDeletion": True}
    real.install(**features)
    machine = Machine(real.api, CLUSTER_API, "default", real.other)
    real.run_app("db", grace=5, seconds_to_stop=0, blocked=True)
    real.metadata.interrupt(600)
    wait_for("the blocked drain", lambda: "allows no disruption" in real.spot.drain_status())
    before = (what_is_stored(real.spot), real.leader(), real.pods_of("agent")["node-1"]["metadata"]["name"])

    real.install(**features, logLevel="debug")

    wait_for("a new leader", lambda: real.leader() not in ("", before[1]))
    assert real.pods_of("agent")["node-1"]["metadata"]["name"] != before[2]
    assert what_is_stored(real.spot) == before[0]
    assert "db/node-1/sigterm" not in real.witness.heard
    real.api.delete(f"{real.ns.budgets_path}/db")
    wait_for("the drain", real.spot.has_finished_draining)
    assert machine.has_our_hook()
    assert real.other.get()["metadata"]["finalizers"] == ["lifeboat.sh/drain"]

    real.release.uninstall()

    wait_for("all its pods to go", lambda: not real.api.items("/api/v1/namespaces/lifeboat/pods"), timeout=120)
    assert machine.hooks() == []
    assert [node.get()["metadata"].get("finalizers") for node in (real.spot, real.other)] == [None, None]


def test_standalone_agents_drain_their_own_node_within_the_admission_policy(real):
    real.install(standaloneAgents=True, daemonsetNodeSelector=SPOT_LABEL, taintNode=True)
    wait_for("the agent", lambda: [pod for pod in real.pods_of("agent").values() if is_ready(pod)])
    real.run_app("db", grace=2, seconds_to_stop=0, blocked=True)

    agent = Api(
        real.cluster.port, real.cluster.authority.client_context(), real.token_of(real.pods_of("agent")["node-1"])
    )
    db = pod_path(real.ns.pods()[0])
    for value in (real.ns.pods()[0]["metadata"]["labels"]["pod-template-hash"], None):
        agent.patch(db, {"metadata": {"labels": {"lifeboat.sh/replacing": value}}})
    for change in ({"metadata": {"labels": {"app": "x"}}}, {"spec": {"containers": [{"name": "app", "image": "x"}]}}):
        with pytest.raises(ApiError, match="only to detach it"):
            agent.patch(db, change)

    real.metadata.interrupt(10)

    real.witness.await_word("db/node-1/sigterm")
    wait_for("the drain", real.spot.has_finished_draining)
    assert list(real.spot.taints()) == ["aws-node-termination-handler/spot-itn"]
    assert real.pods_of("controller") == {}


def test_a_lone_replica_that_is_replaced_first_fails_no_request(real):
    """karpenter#1674. The same workload, having opted out, shows that the client can see an outage."""
    real.install()
    real.run_service("kept", {})
    real.run_service("plain", {"lifeboat.sh/drain": "evict"})
    real.api.delete(f"{real.ns.budgets_path}/plain")
    answers = {"kept": [], "plain": []}

    def has_moved():
        for service, record in answers.items():
            record.append(real.call(service))
        return real.spot.has_finished_draining() and answers["plain"][-1]

    real.metadata.interrupt()
    wait_for("the drain", has_moved, timeout=100, interval=0.02)

    print({service: f"{record.count(False)} of {len(record)} failed" for service, record in answers.items()})
    assert (answers["kept"].count(False), answers["plain"].count(False) > 0) == (0, True)
    # A kubelet reports a pod's end, which ends the drain, a moment before it removes the pod.
    unfinished = [pod for pod in real.ns.pods() if pod["status"]["phase"] not in ("Succeeded", "Failed")]
    assert [pod["spec"]["nodeName"] for pod in unfinished] == ["node-2", "node-2"]
    wait_for("the old pods to be removed", lambda: len(real.ns.pods()) == 2)
    assert real.spot.events("DeadlineDelete") == []


def test_with_no_cloud_a_broken_node_is_drained_runs_a_job_is_rebooted_and_takes_pods_again(real):
    node = real.spot
    real.install(enableNodeRepair=True, rebootJob={"enabled": True})
    real.run_app("web", grace=10, seconds_to_stop=1)
    script = f"wget -q -O - {real.witness.url}/reset/$NODE_NAME"
    pod = {"hostNetwork": True, "containers": [{"name": "reset", "image": BUSYBOX, "command": ["sh", "-c", script]}]}
    real.api.create(
        "/api/v1/namespaces/lifeboat/podtemplates", {"metadata": {"name": "reset"}, "template": {"spec": pod}}
    )
    spec = {
        "conditions": [{"type": "GpuReady", "status": "False", "toleration": "1s"}],
        "steps": ["reset-gpu", "Reboot", "Drain"],
        "actions": [{"name": "reset-gpu", "job": {"podTemplate": "reset"}}],
        "stablePeriod": "2s",
        "rebootTimeout": "5m",
    }
    real.api.create(
        POLICIES,
        {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "RepairPolicy", "metadata": {"name": "gpu"}, "spec": spec},
    )

    def boot_id():
        return node.get()["status"]["nodeInfo"]["bootID"]

    def report_gpu(status):
        node.patch(
            {
                "status": {
                    "conditions": [{"type": "GpuReady", "status": status, "lastTransitionTime": rfc3339(time.time())}]
                }
            }
        )

    first_boot = boot_id()
    report_gpu("False")

    assert real.witness.await_word("web/node-1/done") < real.witness.await_word("reset/node-1")
    wait_for("a new boot", lambda: boot_id() != first_boot, timeout=120, interval=0.2)
    assert node.is_cordoned()
    report_gpu("True")  # As a node's detector does, once the reboot has cleared the fault.
    wait_for("the node to be restored", lambda: not node.is_cordoned(), timeout=120)
    real.run_app("again", grace=1, seconds_to_stop=0)

    # A kubelet can run the reboot's pod once more after the boot.
    template = real.api.get("/api/v1/namespaces/lifeboat/podtemplates/lifeboat-reboot")["template"]
    template["spec"]["containers"][0]["env"].append({"name": "BOOT_ID", "value": first_boot})
    assert node.has_private_init()
    path = "/api/v1/namespaces/lifeboat/pods"
    real.api.create(path, {"metadata": {"name": "late"}, "spec": {**template["spec"], "nodeName": node.name}})
    wait_for("it to end", lambda: real.api.get(f"{path}/late")["status"]["phase"] == "Succeeded")
    assert "Not rebooting" in real.api.get(f"{path}/late/log")["text"]
    assert (node.boots, real.other.boots) == (2, 1)
