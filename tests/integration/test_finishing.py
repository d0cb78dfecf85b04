"""What a drain waits for once the pods are gone."""

import json
from types import SimpleNamespace

from fleet import await_drained
from scene import EXCLUSION_LABEL, RECORD, annotated

from lab.waiting import to_epoch, wait_for

ATTACHMENTS = "/apis/storage.k8s.io/v1/volumeattachments"


def show_volumes(scene, attached, mounted=()):
    """As the kubelet and the attach-detach controller do."""
    attached, mounted = ([f"kubernetes.io/csi/lab.invalid^{each}" for each in names] for names in (attached, mounted))
    scene.node.patch(
        {
            "status": {
                "volumesAttached": [{"name": each, "devicePath": ""} for each in attached],
                "volumesInUse": mounted,
            }
        }
    )


def pod_with_volume(scene, name, metadata=None):
    volume = f"{scene.ns.name}-{name}"
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": volume}
    scene.api.create(f"{scene.ns.path}/persistentvolumeclaims", {"metadata": {"name": name}, "spec": claim})
    attachment = {"attacher": "lab.invalid", "nodeName": scene.node.name, "source": {"persistentVolumeName": volume}}
    scene.api.create(ATTACHMENTS, {"metadata": {"name": volume}, "spec": attachment})
    scene.pod(name, metadata, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
    show_volumes(scene, [volume])
    return volume


def record_time(scene, key):
    return to_epoch(json.loads(scene.node.annotations()[RECORD])[key])


def test_the_drain_ends_when_the_volumes_of_drained_pods_have_detached(scene):
    """karpenter#1294, capi#6285"""
    leaving = pod_with_volume(scene, "db")
    staying = pod_with_volume(scene, "storage-daemon", annotated({"lifeboat.sh/drain": "skip"}))
    show_volumes(scene, [leaving, staying], mounted=[leaving, staying])
    scene.start("--enable-out-of-service-taint", "--volume-detach-timeout=1h")
    scene.metadata.interrupt(3600)
    scene.await_status("2 volumes to detach")

    show_volumes(scene, [leaving, staying], mounted=[staying])
    status = scene.await_status(f"1 volume to detach: {leaving}")
    assert staying not in status
    assert scene.node.holds("Drained")
    assert scene.node.holds("DrainInProgress")
    assert scene.node.taints() == {}

    show_volumes(scene, [staying], mounted=[staying])
    scene.await_drained()
    assert scene.requests.of("list", "volumeattachments") == []
    taint = wait_for("the taint", scene.node.taints)["node.kubernetes.io/out-of-service"]
    assert (taint["value"], taint["effect"]) == ("nodeshutdown", "NoExecute")


def test_a_controller_goes_by_the_volume_attachments(fleet):
    node = fleet.node()
    scene = SimpleNamespace(
        api=fleet.api,
        ns=fleet.ns,
        node=node,
        pod=lambda name, *rest, **spec: fleet.ns.run_pod(name, node, *rest, **spec),
    )
    leaving = pod_with_volume(scene, "db")
    pod_with_volume(scene, "storage-daemon", annotated({"lifeboat.sh/drain": "skip"}))
    fleet.start("--volume-detach-timeout=1h")
    node.add_notice("by-hand", "Manual")
    wait_for("the wait", lambda: f"1 volume to detach: {leaving}" in node.drain_status())

    fleet.api.delete(f"{ATTACHMENTS}/{leaving}")

    await_drained(node)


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
    """nth#316, kured#852"""
    scene.pod("web")
    scene.start("--exclude-from-load-balancers", "--load-balancer-drain-time=4s")
    scene.metadata.interrupt()

    scene.await_drained()

    labelled = next(each for each in scene.requests.of("patch", "nodes") if each.accepted)
    assert EXCLUSION_LABEL in labelled.body["metadata"]["labels"]
    assert scene.await_evicted("web").received >= record_time(scene, "drainStarted") + 3.999
    assert record_time(scene, "drainFinished") - record_time(scene, "drainStarted") >= 3.999


def test_load_balancers_get_only_the_time_that_the_deadline_allows(scene):
    scene.pod("web", terminationGracePeriodSeconds=3)
    scene.start_idle("--exclude-from-load-balancers", "--load-balancer-drain-time=1h")
    deadline = scene.metadata.interrupt(16)

    assert scene.await_evicted("web").received >= deadline - 5 - 3 - 0.01
