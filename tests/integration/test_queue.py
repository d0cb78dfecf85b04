"""Queue mode: from a message to a notice."""

import time

import pytest
from fleet import await_drained, await_event, await_notice
from scene import lingering

from lab import aws_events as events
from lab import moto
from lab.admission import Webhook
from lab.objects import Node
from lab.waiting import to_epoch, wait_for

DAY = 86400


def discards(controller, why):
    return [line for line in controller.lines_with("iscarding a message") if f"why={why}" in line]


def test_a_spot_message_drains_the_node_with_the_same_conditions_as_metadata(fleet):
    node, other = fleet.ec2_nodes(2)
    fleet.ns.run_pod("app", node, lingering())
    message = events.spot(node.instance_id)
    controller = fleet.start_on_queue()
    fleet.queue.send(message)

    [eviction] = wait_for("the eviction", fleet.requests.evictions)
    condition = node.conditions()["TerminationHandlerDraining"]
    assert (condition["status"], condition["reason"]) == ("True", "SpotInterruption")
    assert condition["message"].startswith("EC2 will terminate this spot instance at")
    assert fleet.requests.of("patch", "nodes/status")[0].answered < eviction.received
    assert fleet.requests.of("patch", "nodes")[0].body["spec"] == {"unschedulable": True}
    assert to_epoch(await_notice(node)["deadline"]) == to_epoch(message["time"]) + 120
    fleet.queue.await_empty()

    fleet.ns.remove_pod("app")
    await_drained(node)
    assert not other.is_cordoned()
    assert controller.lines_with("WRN") == []


@pytest.mark.parametrize("drains", [False, True])
def test_rebalance_follows_the_same_flags_as_with_metadata(fleet, drains):
    """nth#786"""
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node, lingering())
    fleet.start_on_queue(f"--enable-rebalance-draining={drains}")
    fleet.queue.send(events.rebalance(node.instance_id))

    await_event(node, "RebalanceRecommendation")
    fleet.queue.await_empty()
    if drains:
        wait_for("the eviction", fleet.requests.evictions)
        assert node.conditions()["TerminationHandlerDraining"]["reason"] == "RebalanceRecommendation"
        fleet.ns.remove_pod("app")
        await_drained(node)
    else:
        fleet.await_renewals()
        assert not node.is_cordoned()


def test_state_changes_reservations_and_sns_envelopes_drain(fleet):
    stopping, reserved, wrapped, starting = fleet.ec2_nodes(4)
    deadline = int(time.time() + 100)
    controller = fleet.start_on_queue()
    fleet.queue.send(
        events.state_change(stopping.instance_id, "stopping"),
        events.reservation(reserved.instance_id, deadline),
        events.through_sns(events.spot(wrapped.instance_id)),
        events.state_change(starting.instance_id, "running"),
    )

    await_drained(stopping, reserved, wrapped)
    fleet.queue.await_empty()
    assert to_epoch(await_notice(reserved)["deadline"]) == deadline
    assert starting.notices() == []
    assert len(discards(controller, "irrelevant")) == 1

    stopping.reboot()
    await_event(stopping, "Uncordon")


def test_an_event_that_comes_twice_is_one_notice_and_starts_no_second_drain(fleet):
    node = fleet.ec2_node()
    message = events.spot(node.instance_id, "stop")
    fleet.start_on_queue()
    fleet.queue.send(message, message)
    await_drained(node)
    node.reboot()
    await_event(node, "Uncordon")

    fleet.queue.send(message)

    fleet.queue.await_empty()
    assert [each["doneReason"] for each in node.notices()] == ["Rebooted"]
    assert not node.is_cordoned()


def test_news_from_before_the_instance_last_started_drains_nothing(fleet):
    node = fleet.ec2_node()
    controller = fleet.start_on_queue()
    fleet.queue.send(
        events.spot(node.instance_id, "stop", age=200), events.state_change(node.instance_id, "stopped", 60)
    )
    wait_for("both", lambda: len(discards(controller, "outdated")) == 2)
    assert node.notices() == []


def test_a_health_event_reaches_every_instance_moves_with_updates_and_is_cancelled_by_its_closure(fleet):
    nodes = fleet.ec2_nodes(3)
    entities = ["vol-0123", *(node.instance_id for node in nodes), "i-0000000000foreign"]
    distant = events.health(entities, time.time() + 14 * DAY, age=60)
    fleet.start_on_queue("--max-concurrent-drains=3", "--unknown-node-wait=1s")
    fleet.queue.send(distant)
    for node in nodes:
        await_notice(node, code="instance-retirement")
        wait_for("the condition", lambda node=node: node.holds("MaintenancePlanned"))
        assert not node.is_cordoned()

    fleet.queue.send(events.health(entities, time.time() + 1800, age=30))
    await_drained(*nodes)
    fleet.queue.send(distant)  # Out of order.
    fleet.queue.await_empty()
    assert all(node.is_cordoned() for node in nodes)

    fleet.queue.send(events.health([], time.time() + 1800, "closed"))
    for node in nodes:
        await_event(node, "Uncordon")
        assert [each["doneReason"] for each in node.notices()] == ["Cancelled"]


def test_a_closure_that_overtakes_its_event_keeps_it_from_starting(fleet):
    node = fleet.ec2_node()
    fleet.start_on_queue()
    for status in ("closed", "upcoming"):
        fleet.queue.send(
            events.health([node.instance_id], time.time() + 60, status, age=5 if status == "upcoming" else 0)
        )
        fleet.queue.await_empty()
    assert [each["doneReason"] for each in node.notices()] == ["Cancelled"]
    assert not node.is_cordoned()


def test_unreadable_unknown_and_test_messages_are_counted_logged_once_and_deleted(fleet):
    """nth#619"""
    node = fleet.ec2_node()
    test = events.sent_straight({"Event": "autoscaling:TEST_NOTIFICATION", "AutoScalingGroupName": "g"})
    unreadable = ["{", "null", "[" * 5000, "x" * 200_000, events.spot(""), events.through_sns({}) | {"Message": 7}]
    unreadable += [events.spot(node.instance_id) | {"detail": []}]
    unknown = [{}, events.envelope("aws.s3", "Object\nCreated", {}), events.spot(node.instance_id) | {"source": "me"}]
    irrelevant = [test, events.through_sns(test), events.sent_straight({"Event": "autoscaling:EC2_INSTANCE_LAUNCH"})]
    fleet.queue.send(*unreadable, *unknown, *irrelevant, events.spot(node.instance_id))
    controller = fleet.start_on_queue()

    await_drained(node)
    fleet.queue.await_empty()

    for why, sent in {"unreadable": unreadable, "unknown": unknown, "irrelevant": irrelevant}.items():
        assert [line.rpartition("count=")[2] for line in discards(controller, why)] == [
            str(n + 1) for n in range(len(sent))
        ]


def test_a_foreign_message_waits_for_a_joining_node_holds_up_nothing_and_is_then_deleted(fleet):
    """nth#787"""
    ours = fleet.ec2_node()
    joining, *foreign = fleet.instances(31)
    fleet.queue.send(*map(events.spot, [joining, *foreign, ours.instance_id]))
    controller = fleet.start_on_queue()

    await_drained(ours)
    wait_for("only our message to go", lambda: fleet.queue.size() == 31)
    await_drained(Node(fleet.api, instance_id=joining))
    assert discards(controller, "foreign") == []

    fleet.queue.await_empty()
    assert len(discards(controller, "foreign")) == 30


@pytest.mark.parametrize(
    ("flags", "drained"),
    [
        ([], ["default"]),
        (["--managed-tag=ours"], ["ours"]),
        (["--managed-asg-tag=ours"], ["ours"]),
        (["--check-tag-before-draining=false"], ["default", "ours", "none", "unknown to EC2"]),
    ],
)
def test_only_instances_with_the_managed_tag_are_drained(fleet, flags, drained):
    nodes = {
        "default": fleet.ec2_node(),
        "ours": fleet.ec2_node(tag="ours"),
        "none": fleet.ec2_node(tag=None),
        "unknown to EC2": fleet.node(),
    }
    fleet.queue.send(*(events.spot(node.instance_id) for node in nodes.values()))
    fleet.start_on_queue("--unknown-node-wait=1s", *flags)

    fleet.queue.await_empty()

    assert [name for name, node in nodes.items() if node.is_cordoned()] == drained


def test_a_message_is_deleted_only_once_its_notice_is_stored(fleet):
    node = fleet.ec2_node()
    webhook = fleet.enter_context(Webhook(fleet.cluster, fleet.user, ["nodes"], lambda _: {"message": "frozen"}))
    first = fleet.start_on_queue()
    fleet.queue.send(events.spot(node.instance_id))
    wait_for("three refusals", lambda: len(fleet.requests.of("patch", "nodes")) >= 3)
    fleet.crash_leader(first)
    assert fleet.queue.size() == 1

    webhook.judge = lambda _: None
    fleet.start_on_queue()

    await_drained(node)
    fleet.queue.await_empty()


def test_a_dry_run_keeps_the_messages_and_writes_nothing(fleet):
    node, scaled_in = fleet.ec2_nodes(2)
    fleet.ns.run_pod("app", node)
    hook = fleet.aws.start_hook(scaled_in.instance_id)
    fleet.queue.send(events.spot(node.instance_id), events.hook(hook.detail), "garbage")
    controller = fleet.start_on_queue("--dry-run")

    controller.await_log("would evict a pod")
    controller.await_log("would see a lifecycle hook through")
    wait_for("redeliveries", lambda: len(fleet.aws.of("ReceiveMessage")) >= 4)

    assert fleet.requests.writes() == []
    assert {each.action for each in fleet.aws.calls} == {
        "ReceiveMessage",
        "DescribeInstances",
        "DescribeLifecycleHooks",
    }
    assert len(controller.lines_with("would discard")) == 1
    assert fleet.queue.size() == 3


def test_a_storm_is_cordoned_first_with_batched_calls_and_few_requests(fleet):
    """nth#1281"""
    nodes = fleet.ec2_nodes(50)
    for index in range(200):
        fleet.ns.add_pod(f"app-{index}", nodes[index % 50], lingering())
    fleet.queue.send(*(events.spot(node.instance_id) for node in nodes))
    fleet.start_on_queue("--taint-node")

    wait_for("all evictions", lambda: sum(each.accepted for each in fleet.requests.evictions()) == 200)
    fleet.queue.await_empty()

    assert all(node.is_cordoned() and node.taints() for node in nodes)
    assert len(fleet.requests.evictions()) == 200
    assert len(fleet.requests.of("list", "nodes")) == 1
    assert len(fleet.aws.of("DescribeInstances")) <= 15
    assert len(fleet.aws.of("DeleteMessageBatch")) < 50
    assert {each.parameters["WaitTimeSeconds"] for each in fleet.aws.of("ReceiveMessage")} == {20}


def test_several_polls_are_open_at_once_and_a_deleted_queue_is_waited_for(fleet):
    node = fleet.ec2_node()
    sqs = moto.client(fleet.moto_url, "sqs")
    sqs.delete_queue(QueueUrl=fleet.queue.url)
    controller = fleet.start_on_queue()
    assert "QueueDoesNotExist" in controller.await_log("Cannot call ReceiveMessage")

    sqs.create_queue(QueueName=fleet.queue.url.rpartition("/")[2])
    polls = []
    fleet.aws.fault = lambda call: None if polls else polls.append(call) or fleet.aws.hang()
    wait_for("a poll to hang", lambda: polls)
    fleet.queue.send(events.spot(node.instance_id))

    await_drained(node)
    assert controller.lines_with("no answer") == []
    assert len(controller.lines_with("Cannot call ReceiveMessage")) == 1


@pytest.mark.parametrize(("scheme", "is_found"), [("k3s://", True), ("kind://docker/", True), ("gce://a/b/", False)])
def test_a_provider_id_that_names_no_cloud_counts_as_none(fleet, scheme, is_found):
    [instance] = fleet.instances()
    described = moto.client(fleet.moto_url, "ec2").describe_instances(InstanceIds=[instance])
    hostname = described["Reservations"][0]["Instances"][0]["PrivateDnsName"]
    node = fleet.node({"kubernetes.io/hostname": hostname}, provider_id=f"{scheme}worker")
    fleet.start_on_queue("--unknown-node-wait=1s")

    fleet.queue.send(events.spot(instance))

    fleet.queue.await_empty()
    assert [each["kind"] for each in node.notices()] == ["SpotInterruption"] * is_found
