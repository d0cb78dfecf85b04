"""Which pods go, and in what order."""

import time

import pytest
from scene import annotated, lingering

from lab.objects import pod_spec
from lab.waiting import wait_for

ORDER = "lifeboat.sh/drain-order"
DRAIN = "lifeboat.sh/drain"


def add_daemon(scene, name, annotations=None):
    template = {
        "metadata": annotated(annotations or {}),
        "spec": pod_spec(nodeSelector={"kubernetes.io/hostname": scene.node.name}),
    }
    scene.ns.add_workload("daemonsets", name, template)

    def running():
        pods = [pod for pod in scene.node.pods() if pod["status"]["phase"] == "Running"]
        return [pod["metadata"]["name"] for pod in pods if pod["metadata"].get("labels", {}).get("app") == name]

    return wait_for("the daemon's pod", running)[0]


def test_pods_are_chosen_as_kubectl_drain_chooses_them(scene):
    daemon = add_daemon(scene, "daemon")
    scene.pod("mirror", annotated({"kubernetes.io/config.mirror": "x"}))
    scene.pod("skipped", annotated({DRAIN: "skip"}))
    scene.pod("skipped-by-label", {"labels": {"cluster.x-k8s.io/drain": "skip"}})
    scene.pod("own")
    scene.pod("bare")
    scene.pod("scratch", volumes=[{"name": "tmp", "emptyDir": {}}])
    scene.pod("mistyped", annotated({DRAIN: "later", ORDER: "first"}))
    agent = scene.start("--pod-name=own", env={"NAMESPACE": scene.ns.name})
    scene.metadata.interrupt(6)

    scene.await_drained()

    left = {pod["metadata"]["name"] for pod in scene.ns.pods() if "deletionTimestamp" not in pod["metadata"]}
    assert left == {daemon, "mirror", "skipped", "skipped-by-label", "own"}
    assert len(scene.ns.pods()) == len(left)
    assert "mistyped" in agent.await_log("invalid annotation")


def test_a_tier_starts_when_the_one_before_is_gone(scene):
    """kubectl#1347, karpenter#2422"""
    scene.pod("first", lingering({ORDER: "-5"}))
    scene.pod("ordinary", lingering())
    scene.pod("critical", lingering(), priorityClassName="system-cluster-critical")
    shipper = add_daemon(scene, "shipper", {ORDER: "2000"})
    scene.start()
    scene.metadata.interrupt(3600)

    order = ["first", "ordinary", "critical"]
    for index, name in enumerate(order):
        scene.await_evicted(name)
        scene.metadata.await_polls()
        assert [each.name for each in scene.requests.evictions()] == order[: index + 1]
        scene.ns.remove_pod(name)
    scene.await_evicted(shipper)


def test_a_pod_that_arrives_late_goes_too(scene):
    scene.pod("early", lingering())
    scene.start()
    scene.metadata.interrupt()
    scene.await_evicted("early")

    scene.ns.add_pod("during", scene.node)
    scene.await_gone("during")
    scene.ns.remove_pod("early")
    scene.await_drained()

    scene.ns.add_pod("after", scene.node, lingering())
    scene.await_evicted("after")
    assert not scene.node.holds("Drained")
    assert scene.node.holds("TerminationHandlerDraining")


def test_a_workload_that_keeps_coming_back_is_evicted_ever_more_slowly(scene):
    scene.ns.add_workload("deployments", "pinned", {"spec": pod_spec(nodeName=scene.node.name)}, replicas=1)
    wait_for("the pod", scene.node.pods)
    scene.start()
    scene.metadata.interrupt(3600)

    scene.await_status("keeps placing pods on this node")
    wait_for("a slowed eviction", lambda: len(scene.requests.evictions()) >= 3)
    scene.metadata.await_polls(count=8)

    assert len(scene.requests.evictions()) < 20


@pytest.mark.parametrize(
    "metadata",
    [
        annotated({DRAIN: "wait"}),
        annotated({"karpenter.sh/do-not-disrupt": "true"}),
        {"labels": {"cluster.x-k8s.io/drain": "wait-completed"}},
    ],
    ids=["lifeboat", "karpenter", "cluster-api"],
)
def test_a_pod_that_asks_for_it_is_left_to_finish_and_then_no_longer_blocks(scene, metadata):
    """capi#12920"""
    scene.pod("job", {**metadata, "finalizers": ["lab.invalid/keep"]})
    scene.pod("other")
    scene.start("--enable-rebalance-draining")
    scene.metadata.recommend_rebalance()

    scene.await_gone("other")
    assert "/job" in scene.await_status("asks to let it finish")
    assert not scene.ns.is_stopping("job")

    scene.api.patch(f"{scene.ns.path}/pods/job/status", {"status": {"phase": "Succeeded"}})
    scene.await_drained()
    assert scene.ns.pod("job") is not None


def test_on_an_unreachable_node_a_pod_past_its_deletion_time_counts_as_gone(scene):
    scene.pod("stuck", lingering(), terminationGracePeriodSeconds=2)
    scene.start()
    scene.metadata.interrupt()
    eviction = scene.await_evicted("stuck")
    wait_for("the grace period to pass", lambda: time.time() > eviction.answered + 3)
    assert not scene.node.holds("Drained")

    scene.node.set_ready("Unknown")

    scene.await_drained()
    assert scene.ns.pod_metadata("stuck", "deletionGracePeriodSeconds") == 2
    assert scene.requests.deletions() == []


def test_a_namesake_of_a_pod_is_safe_from_an_eviction_meant_for_the_old_one(scene):
    old = scene.pod("db-0")
    meddler = scene.meddler()

    def replace_first(request):
        if request.path.endswith("/eviction") and scene.ns.pod_metadata("db-0", "uid") == old["metadata"]["uid"]:
            scene.ns.remove_pod("db-0")
            scene.api.create(
                f"{scene.ns.path}/pods", {"metadata": {"name": "db-0"}, "spec": pod_spec(nodeName="elsewhere")}
            )

    meddler.intercept = replace_first
    scene.start()
    scene.metadata.interrupt()

    assert scene.await_refused("db-0").code == 409
    scene.await_drained()
    assert not scene.ns.is_stopping("db-0")
