"""What a drain waits for once the pods are gone."""

import json

from scene import EXCLUSION_LABEL, RECORD, annotated

from lab.waiting import to_epoch, wait_for

ATTACHMENTS = "/apis/storage.k8s.io/v1/volumeattachments"


def pod_with_volume(scene, name, metadata=None):
    volume = f"{scene.ns.name}-{name}"
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": volume}
    scene.api.create(f"{scene.ns.path}/persistentvolumeclaims", {"metadata": {"name": name}, "spec": claim})
    attachment = {"attacher": "lab.invalid", "nodeName": scene.node.name, "source": {"persistentVolumeName": volume}}
    scene.api.create(ATTACHMENTS, {"metadata": {"name": volume}, "spec": attachment})
    scene.pod(name, metadata, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
    return volume


def record_time(scene, key):
    return to_epoch(json.loads(scene.node.annotations()[RECORD])[key])


def test_the_drain_ends_when_the_volumes_of_drained_pods_have_detached(scene):
    """karpenter#1294, capi#6285"""
    leaving = pod_with_volume(scene, "db")
    staying = pod_with_volume(scene, "storage-daemon", annotated({"lifeboat.sh/drain": "skip"}))
    scene.start("--enable-out-of-service-taint", "--volume-detach-timeout=1h")
    scene.metadata.interrupt(3600)

    status = scene.await_status(f"1 volume to detach: {leaving}")
    assert staying not in status
    assert scene.node.holds("Drained")
    assert scene.node.holds("DrainInProgress")
    assert scene.node.taints() == {}

    scene.api.delete(f"{ATTACHMENTS}/{leaving}")
    scene.await_drained()
    taint = wait_for("the taint", scene.node.taints)["node.kubernetes.io/out-of-service"]
    assert (taint["value"], taint["effect"]) == ("nodeshutdown", "NoExecute")


def test_the_wait_for_volumes_is_bounded_by_its_timeout(scene):
    pod_with_volume(scene, "db")
    scene.start("--volume-detach-timeout=3s")
    scene.metadata.interrupt(3600)

    scene.await_drained()

    assert record_time(scene, "drainFinished") - record_time(scene, "podsGone") >= 2.999


def test_both_waits_are_bounded_by_the_deadline(scene):
    pod_with_volume(scene, "db")
    scene.start_idle("--volume-detach-timeout=1h", "--load-balancer-drain-time=1h")
    deadline = scene.metadata.interrupt(10)

    scene.await_drained()

    assert record_time(scene, "drainFinished") >= deadline - 5


def test_the_node_leaves_load_balancers_first_and_they_get_their_time(scene):
    """nth#316"""
    scene.pod("web")
    scene.start("--exclude-from-load-balancers", "--load-balancer-drain-time=4s")
    scene.metadata.interrupt()

    scene.await_drained()

    labelled = next(each for each in scene.requests.of("patch", "nodes") if each.accepted)
    assert EXCLUSION_LABEL in labelled.body["metadata"]["labels"]
    assert labelled.received < scene.await_evicted("web").received
    assert record_time(scene, "drainFinished") - record_time(scene, "drainStarted") >= 3.999
