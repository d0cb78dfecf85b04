"""Nothing is hurt, and no notice ended, on a guess."""

import email.utils
import json
import time

import pytest
from fleet import await_blocked, await_drained, await_notice
from scene import lingering

from lab import aws_events as events
from lab import moto
from lab.metadata import LIFECYCLE, MAINTENANCE, SPOT, maintenance_event
from lab.objects import Node
from lab.other_clouds import Azure
from lab.servers import Reply
from lab.waiting import rfc3339, wait_for


def ago(seconds):
    return rfc3339(time.time() - seconds)


def assert_nothing_is_hurt(scene):
    assert scene.await_evicted("slow").grace == 600
    scene.await_status("allows no disruption")
    scene.metadata.await_polls(count=8)
    assert scene.requests.deletions() == []
    assert scene.ns.pod_metadata("slow", "deletionGracePeriodSeconds") == 600


@pytest.fixture
def delicate(scene):
    scene.pod("slow", lingering(), terminationGracePeriodSeconds=600)
    scene.blocked_pod("db")
    return scene


def test_a_scale_in_that_only_metadata_tells_cuts_no_grace_and_passes_no_budget_however_long_it_lasts(delicate):
    delicate.metadata.items[LIFECYCLE] = "Terminated"
    delicate.node.add_notice(
        "earlier", "ASGLifecycle", source="aws-metadata/lifecycle", id="x", seen=ago(3600), listed=True
    )
    delicate.start()
    assert_nothing_is_hurt(delicate)
    assert len(delicate.node.notices()) == 1


def test_a_person_can_state_how_long_a_scale_in_has(delicate):
    delicate.metadata.items[LIFECYCLE] = "Terminated"
    delicate.start("--node-termination-grace-period=12")
    assert delicate.await_evicted("slow").grace <= 7
    delicate.await_deleted("db")


@pytest.mark.parametrize("has_end", [True, False])
def test_a_maintenance_window_that_is_open_is_no_deadline_before_its_end(delicate, has_end):
    end = {"NotAfter": email.utils.formatdate(time.time() + 7 * 86400, usegmt=True)} if has_end else {}
    delicate.metadata.schedule(maintenance_event(time.time() - 30, **end))
    delicate.start()
    assert_nothing_is_hurt(delicate)


def test_a_spot_time_that_cannot_be_true_drains_without_hurting(delicate):
    delicate.metadata.items[SPOT] = json.dumps({"action": "terminate", "time": "1970-01-01T00:00:00Z"})
    delicate.start()
    assert_nothing_is_hurt(delicate)


def test_an_instance_stop_that_is_overdue_keeps_the_node_drained_while_it_is_listed(scene):
    scene.metadata.schedule(maintenance_event(time.time() - 3600, "instance-stop"))
    scene.start()
    scene.await_drained()
    scene.metadata.await_polls(MAINTENANCE, 2)
    assert scene.node.is_cordoned()

    scene.metadata.schedule()
    scene.await_restored()


def test_a_reboot_days_before_a_retirement_does_not_restore_the_node(scene):
    """nth#75"""
    scene.metadata.schedule(maintenance_event(time.time() + 2 * 86400, "instance-retirement"))
    scene.start("--maintenance-lead-time=72h")
    scene.await_drained()

    scene.node.reboot()

    assert "done" not in await_notice(scene.node, bootID=scene.node.get()["status"]["nodeInfo"]["bootID"])
    assert scene.node.is_cordoned()


def test_one_reply_with_a_wrong_date_moves_no_deadline(delicate):
    meddler = delicate.meddler()
    delicate.start_idle()

    def lie_once(request):
        if request.method != "PATCH":
            return None
        meddler.intercept = lambda _: None
        reply = meddler.forward(request)
        return Reply(reply.status, reply.body, {"Date": email.utils.formatdate(time.time() + 3600, usegmt=True)})

    meddler.intercept = lie_once
    delicate.metadata.interrupt(1800)
    assert_nothing_is_hurt(delicate)


def test_only_an_instance_that_has_been_in_service_is_drained_for_the_warm_pool(scene):
    """ec2-fleet-plugin#352"""
    scene.metadata.items[LIFECYCLE] = "Warmed:Stopped"
    scene.start()
    scene.metadata.await_polls(LIFECYCLE, 2)
    assert scene.node.notices() == []
    scene.metadata.items[LIFECYCLE] = "InService"
    scene.metadata.await_polls(LIFECYCLE, 2)

    scene.metadata.items[LIFECYCLE] = "Warmed:Stopped"
    scene.await_drained()

    scene.crash(scene.running[0])
    scene.start()
    scene.metadata.await_polls(LIFECYCLE, 3)
    assert scene.node.is_cordoned()
    scene.metadata.items[LIFECYCLE] = "InService"
    scene.await_restored()


def test_a_freeze_is_drained_for_if_it_is_given_a_lead_time(scene):
    """gardener-extension-provider-azure#962"""
    scene.metadata = scene.enter_context(Azure())
    scene.node = Node(scene.api, provider_id=Azure.provider_id)
    scene.pod("slow", terminationGracePeriodSeconds=600)
    scene.metadata.schedule("Freeze", 120)
    scene.start("--maintenance-lead-time-by-code=Freeze=10m")
    assert scene.await_evicted("slow").grace == 600


@pytest.mark.parametrize("message_comes", ["before", "between"])
def test_a_node_that_registers_again_is_drained_for_the_notice_that_it_had(fleet, message_comes):
    node = fleet.ec2_node()
    fleet.start_on_queue().await_log("Leading")
    if message_comes == "before":
        fleet.queue.send(events.spot(node.instance_id))
        await_drained(node)
    fleet.api.delete(node.path)
    if message_comes == "between":
        fleet.queue.send(events.spot(node.instance_id))
    fleet.queue.await_empty()

    await_drained(fleet.node(name=node.name, instance_id=node.instance_id))


def test_an_instance_that_was_stopped_and_registers_again_is_not_drained_for_that(fleet):
    node = fleet.ec2_node()
    fleet.start_on_queue("--check-tag-before-draining=false")
    fleet.queue.send(events.state_change(node.instance_id, "stopping"))
    await_drained(node)
    fleet.api.delete(node.path)

    again = fleet.node(name=node.name, instance_id=node.instance_id)

    fleet.await_renewals()
    assert again.notices() == []


def test_only_the_clouds_word_that_an_instance_is_terminated_puts_its_node_out_of_service(fleet):
    """nth#1124"""
    ended, forger = fleet.ec2_nodes(2)
    fleet.ns.run_pod("db", ended, lingering())
    fleet.blocked_pod("other", forger)
    forger.add_notice("forged", "StateChange", source="aws-queue", id="x", code="terminated")
    fleet.start_on_queue()
    await_blocked(forger)

    fleet.queue.send(events.state_change(ended.instance_id, "terminated"))

    assert "node.kubernetes.io/out-of-service" in wait_for("the taint", ended.taints)
    assert forger.taints() == {}


def test_instances_are_described_by_id_and_one_in_a_zone_that_is_down_holds_up_no_other(fleet):
    *healthy, cut_off = fleet.ec2_nodes(4)
    unknown = fleet.node()

    def zone_is_down(call):
        named = [value for key, value in call.parameters.items() if key.startswith("InstanceId.")]
        is_hit = call.action == "DescribeInstances" and (not named or cut_off.instance_id in named)
        return call.error(503, "Unavailable") if is_hit else None

    fleet.aws.fault = zone_is_down
    fleet.queue.send(*(events.rebalance(node.instance_id) for node in [cut_off, unknown, *healthy]))
    fleet.start_on_queue("--unknown-node-wait=1s")

    for node in healthy:
        await_notice(node, kind="RebalanceRecommendation")
    wait_for("only one message to be left", lambda: fleet.queue.size() == 1)
    assert cut_off.notices() == unknown.notices() == []


def test_a_fifo_queue_is_warned_of(fleet):
    made = moto.client(fleet.moto_url, "sqs").create_queue(
        QueueName=f"{fleet.ns.name}.fifo", Attributes={"FifoQueue": "true"}
    )
    fleet.queue = moto.Queue(fleet.moto_url, made["QueueUrl"])
    assert "WRN" in fleet.start_on_queue().await_log("FIFO")
