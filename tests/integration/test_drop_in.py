"""In aws-node-termination-handler's place: no command, its variables, and its narrow RBAC and IAM policy.

The names in the docstrings and ids are those of its end-to-end checks, whose behaviour each test covers.
"""

import json
import time

import pytest
from scene import BINARY, lingering, rule
from test_metrics import Scraper
from test_webhooks import Receiver

from lab import aws_events as events
from lab import moto, proxies
from lab.aws_front import HEARTBEAT
from lab.lifeboat import Lifeboat
from lab.metadata import LIFECYCLE, maintenance_event
from lab.objects import Node
from lab.waiting import to_epoch, wait_for

P = "aws-node-termination-handler/"
RBAC = [
    rule("nodes", "get list patch update"),
    rule("pods", "get list"),
    rule("pods/eviction", "create"),
    rule("events", "create patch"),
]
SCOPE = 'otel_scope_name="aws.node.termination.handler",otel_scope_version=""'
DAY = 86400


def start(stage, node_name, *flags, metadata_url="http://127.0.0.1:1", aws_endpoint="http://127.0.0.1:1", **variables):
    stage.become(stage.cluster.add_user(RBAC))
    env = {
        "NODE_NAME": node_name,
        "KUBECONFIG": str(stage.kubeconfig),
        "NAMESPACE": stage.ns.name,
        "TAINT_NODE": "True",
        "WEBHOOK_URL": "",
    }
    env |= {name: str(value) for name, value in variables.items()}
    return stage.launch(flags, env=env, metadata_url=metadata_url, aws_endpoint=aws_endpoint)


def start_imds(scene, *flags, **variables):
    return start(scene, scene.node.name, *flags, metadata_url=scene.metadata.url, **variables)


def start_queue(fleet, *flags, **variables):
    fleet.aws.allowed -= {f"autoscaling:{HEARTBEAT}", "autoscaling:DescribeLifecycleHooks"}
    queue = {"ENABLE_SQS_TERMINATION_DRAINING": "true", "QUEUE_URL": fleet.queue.url, "AWS_REGION": moto.REGION}
    return start(fleet, "elsewhere", *flags, aws_endpoint=fleet.aws.url, **queue, **variables)


def await_drained(stage, node):
    wait_for("the drain", lambda: node.is_cordoned() and stage.ns.pod("app") is None)


def events_of(stage, namespace, name):
    return stage.api.items(
        f"/api/v1/namespaces/{namespace}/events?fieldSelector=involvedObject.name={name},source={P[:-1]}"
    )


def reboot_labels(node):
    return {key.removeprefix(P): value for key, value in node.get()["metadata"]["labels"].items() if key.startswith(P)}


IMDS_NOTICES = {
    "spot-interruption": (lambda metadata: metadata.interrupt(), {}, "spot-itn"),
    "maintenance-event": (
        lambda metadata: metadata.schedule(maintenance_event(time.time() + 14 * DAY)),
        {},
        "scheduled-maintenance",
    ),
    "rebalance-recommendation-drain": (
        lambda metadata: metadata.recommend_rebalance(),
        {"ENABLE_REBALANCE_DRAINING": 1},
        "rebalance-recommendation",
    ),
    "asg-lifecycle-imds": (
        lambda metadata: metadata.items.update({LIFECYCLE: "Terminated"}),
        {"ENABLE_ASG_LIFECYCLE_DRAINING": "t"},
        "asg-lifecycle-termination",
    ),
}


@pytest.mark.parametrize("name", IMDS_NOTICES)
def test_each_metadata_notice_drains_and_taints_but_not_in_a_dry_run(scene, name):
    """With imds-v2, since the mock requires tokens, and the three dry-run checks."""
    notify, variables, taint = IMDS_NOTICES[name]
    scene.pod("app")
    notify(scene.metadata)
    start_imds(scene, DRY_RUN="true", **variables).await_log("would have been cordoned and drained")
    assert not scene.node.is_cordoned()

    start_imds(scene, **variables)

    await_drained(scene, scene.node)
    assert list(scene.node.taints()) == [P + taint]
    assert scene.requests.of("create", "events") == []


def test_events_metrics_logs_and_the_out_of_service_taint_are_nths(scene):
    """emit-events, spot-interruption-test-events-on, prometheus-metrics"""
    scraper = Scraper()
    scene.pod("app", {"labels": {"app": "web"}})
    scene.metadata.tokens = "unanswered"  # spot-interruption-test-host-networking-off
    scene.metadata.items["instance-id"] = "i-0abc"
    variables = {
        "EMIT_KUBERNETES_EVENTS": "true",
        "KUBERNETES_EVENTS_EXTRA_ANNOTATIONS": "team=a,cluster=b",
        "ENABLE_OUT_OF_SERVICE_TAINT": "true",
    }
    agent = start_imds(scene, *scraper.flags, JSON_LOGGING="true", LOG_FORMAT_VERSION=2, **variables)
    scene.metadata.await_polls(count=6)
    scene.metadata.interrupt()

    wait_for("PostDrain", lambda: len(events_of(scene, "default", scene.node.name)) == 5)

    told = events_of(scene, "default", scene.node.name)
    assert [each["reason"] for each in told] == [
        "SpotInterruption",
        "PreDrain",
        "Cordon",
        "CordonAndDrain",
        "PostDrain",
    ]
    assert told[3]["message"] == "Node successfully cordoned and drained"
    assert {"team": "a", "cluster": "b", "instance-id": "i-0abc"}.items() <= told[3]["metadata"]["annotations"].items()
    [eviction] = events_of(scene, scene.ns.name, "app")
    assert eviction["reason"] == "PodEviction"
    assert {"node": scene.node.name, "app": "web"}.items() <= eviction["metadata"]["annotations"].items()
    wait_for("both taints", lambda: set(scene.node.taints()) == {P + "spot-itn", "node.kubernetes.io/out-of-service"})
    scraper.await_values(
        {
            f'actions_total{{node_action="{each}",node_status="success",{SCOPE}}}': 1
            for each in ("pre-drain", "cordon-and-drain")
        }
    )
    line = json.loads(agent.await_log("Requesting instance drain"))
    assert (line["kind"], line["monitor"], line["instance-id"], line["node-name"]) == (
        "SPOT_ITN",
        "SPOT_ITN_MONITOR",
        scene.node.instance_id,
        scene.node.name,
    )
    scraper.check()


@pytest.mark.parametrize("variable", ["CORDON_ONLY", "ENABLE_REBALANCE_MONITORING"])
def test_a_bare_cordon_leaves_the_pod(scene, variable):
    """cordon-only, rebalance-recommendation"""
    scene.pod("app")
    scene.metadata.interrupt() if variable == "CORDON_ONLY" else scene.metadata.recommend_rebalance()
    start_imds(scene, **{variable: "true"})
    scene.await_cordoned()
    scene.metadata.await_polls()
    assert (len(scene.node.taints()), scene.ns.is_stopping("app")) == (1, False)
    if variable != "CORDON_ONLY":
        scene.metadata.interrupt()
        await_drained(scene, scene.node)


@pytest.mark.parametrize("ending", ["cancellation", "reboot"])
def test_maintenance_is_labelled_as_nth_does_and_undone_when_it_ends(scene, ending):
    event = maintenance_event(time.time() + DAY)
    scene.metadata.schedule(event)
    start_imds(scene)
    scene.await_cordoned()
    labels = reboot_labels(scene.node)
    assert (labels["event-id"], labels["action"], int(labels["action-time"]) <= time.time()) == (
        event["EventId"],
        "UncordonAfterReboot",
        True,
    )

    scene.node.reboot() if ending == "reboot" else scene.metadata.schedule(event | {"State": "canceled"})

    wait_for("the uncordon", lambda: not scene.node.is_cordoned())
    assert (reboot_labels(scene.node), scene.node.taints()) == ({}, {})


@pytest.mark.parametrize("uptime", [60, 7200])
def test_a_node_that_nth_cordoned_is_restored_after_its_reboot_and_not_before(scene, uptime):
    event = maintenance_event(time.time() + 60)
    scene.metadata.schedule(event)
    labels = {
        "event-id": event["EventId"],
        "action": "UncordonAfterReboot",
        "action-time": str(int(time.time() - 3600)),
    }
    taints = [{"key": P + "scheduled-maintenance", "value": event["EventId"], "effect": "NoSchedule"}]
    scene.node.patch(
        {
            "metadata": {"labels": {P + key: value for key, value in labels.items()}},
            "spec": {"unschedulable": True, "taints": taints},
        }
    )
    (scene.folder / "uptime").write_text(f"{uptime}.25 100.00\n")
    start_imds(scene, UPTIME_FROM_FILE=scene.folder / "uptime")
    wait_for("the notice", scene.node.notices)
    if uptime > 3600:
        scene.metadata.await_polls()
        assert scene.node.is_cordoned()
        scene.node.reboot()

    wait_for("the uncordon", lambda: not scene.node.is_cordoned())

    scene.metadata.await_polls(count=10)
    assert (scene.node.is_cordoned(), reboot_labels(scene.node), scene.node.taints()) == (False, {}, {})


@pytest.mark.parametrize("scheme", ["http", "tcp"])
def test_a_webhook_goes_through_squid(scene, scheme):
    """webhook, webhook-secret, webhook-http-proxy"""
    receiver = scene.enter_context(Receiver())
    scene.metadata.interrupt()
    variables = {
        "WEBHOOK_URL": f"{receiver.url}/hook?a=b",
        "WEBHOOK_PROXY": f"{scheme}://127.0.0.1:{scene.enter_context(proxies.squid())}",
        "WEBHOOK_TEMPLATE": '{"kind":"{{ .Kind | lower }}","in":"{{ env "CLUSTER" }}"}',
        "CLUSTER": "blue",
    }
    start_imds(scene, **variables).await_log("Webhook Success")
    post = receiver.await_post()
    assert (post.path, post.body, "squid" in post.headers["via"]) == (
        "/hook?a=b",
        b'{"kind":"spot_itn","in":"blue"}',
        True,
    )


def test_no_setting_that_nth_starts_with_keeps_a_node_from_being_drained(scene):
    receiver = scene.enter_context(Receiver())
    scene.pod("app")
    scene.metadata.interrupt()
    unusable = {
        "WEBHOOK_HEADERS": "Authorization: s3cret",
        "WEBHOOK_TEMPLATE": '{{ semver "1.2.3" }}',
        "PROBES_SERVER_ENDPOINT": "healthz",
        "WORKERS": -1,
        "CLOUD": "private",  # This one means nothing to NTH.
    }
    taken_port = {"ENABLE_PROBES_SERVER": "true", "PROBES_SERVER_PORT": receiver.port, "LISTEN_ADDRESS": "127.0.0.1"}

    agent = start_imds(
        scene, "-json-logging", "false", "-cordon-only", WEBHOOK_URL=receiver.url, **unusable, **taken_port
    )

    await_drained(scene, scene.node)
    assert json.loads(receiver.await_post().body)["text"].startswith("[NTH][Instance Interruption]")
    warnings = " ".join(agent.lines_with('"warn"'))
    causes = [*unusable.keys() - {"WEBHOOK_TEMPLATE"}, "semver", "--probes-server-port", "is no flag"]
    assert ([each for each in causes if each not in warnings], "s3cret" in agent.log()) == ([], False)


def test_an_idle_agent_asks_next_to_nothing_and_still_drains_a_node_that_has_changed(scene):
    start_imds(scene)
    wait_for("it to try to watch", lambda: scene.requests.of("watch", "nodes") and scene.requests.of("watch", "pods"))
    scene.metadata.await_polls()
    asked = len(scene.requests.all())

    scene.metadata.await_polls(count=30)

    assert scene.requests.all()[asked:] == []
    scene.node.patch({"metadata": {"labels": {"changed": "since"}}})
    scene.pod("app")
    scene.metadata.interrupt()
    await_drained(scene, scene.node)


def test_local_data_can_hold_a_pod_back_and_a_request_rate_applies_only_if_set(scene):
    scene.pod("scratch", volumes=[{"name": "tmp", "emptyDir": {}}])
    for index in range(4):
        scene.pod(f"app-{index}")
    scene.metadata.interrupt()
    agent = start_imds(scene, "-delete-local-data=0", "-kube-api-qps", "0x4", "--kube-api-burst=1", "--")

    assert "--delete-local-data=false" in agent.await_log("Waiting for a pod")
    wait_for("the other pods", lambda: len(scene.requests.evictions()) == 4)

    times = sorted(each.received for each in scene.requests.evictions())
    assert times[-1] - times[0] >= 0.5
    assert not scene.ns.is_stopping("scratch")


QUEUE_MESSAGES = {
    "spot-interruption-sqs": (events.spot, [P + "spot-itn"]),
    "rebalance-recommendation-sqs": (events.rebalance, [P + "rebalance-recommendation"]),
    "scheduled-change-event-sqs": (
        lambda instance: events.health([instance], time.time() + 14 * DAY),
        [P + "scheduled-maintenance"],
    ),
    "ec2-state-change-sqs": (lambda instance: events.state_change(instance, "stopping"), []),
}


@pytest.mark.parametrize("name", QUEUE_MESSAGES)
def test_each_message_drains_and_is_deleted_with_no_lease(fleet, name):
    """With prometheus-metrics-sqs."""
    message, taints = QUEUE_MESSAGES[name]
    scraper, tag = Scraper(), fleet.ns.name
    node = fleet.node(instance_id=fleet.instances(2, tag=tag)[0])
    fleet.ns.run_pod("app", node)
    fleet.queue.send(message(node.instance_id))
    controller = start_queue(fleet, *scraper.flags, MANAGED_ASG_TAG=tag, WORKERS=1)

    await_drained(fleet, node)

    fleet.queue.await_empty()
    assert list(node.taints()) == taints
    assert len(controller.lines_with("without leader election")) == 1
    drains = f'actions_total{{node_action="post-drain",node_status="success",{SCOPE}}}'
    scraper.await_values({drains: 1, "nth_tagged_instances": 2, "nth_tagged_nodes": 1})


def test_an_older_charts_switches_do_not_apply_to_the_queue(fleet):
    nodes = fleet.ec2_nodes(4)
    hook = fleet.aws.start_hook(nodes[3].instance_id)
    messages = [events.spot, events.rebalance, QUEUE_MESSAGES["scheduled-change-event-sqs"][0]]
    fleet.queue.send(
        *(make(node.instance_id) for make, node in zip(messages, nodes[:3], strict=True)), events.hook(hook.detail)
    )
    kinds = ("SPOT_INTERRUPTION", "SCHEDULED_EVENT", "REBALANCE", "ASG_LIFECYCLE")

    start_queue(fleet, **{f"ENABLE_{kind}_DRAINING": "false" for kind in kinds})

    wait_for("all four", lambda: hook.completed and all("drainFinished" in node.record() for node in nodes))


def test_idle_queue_mode_reads_no_nodes_and_finds_one_that_has_joined_since(fleet):
    start_queue(fleet, UNKNOWN_NODE_WAIT="1h").await_log("Reading the queue")
    fleet.queue.send("garbage")
    fleet.queue.await_empty()
    listed = len(fleet.requests.of("list", "nodes"))
    fleet.aws.fault = lambda call: call.error(500, "InternalError") if call.action == "ReceiveMessage" else None
    fleet.queue.send("garbage")
    polls = len(fleet.aws.of("ReceiveMessage"))
    wait_for("some seconds of failed polls", lambda: len(fleet.aws.of("ReceiveMessage")) >= polls + 6)
    assert len(fleet.requests.of("list", "nodes")) == listed

    fleet.aws.fault = lambda _: None
    node = fleet.ec2_node()
    fleet.ns.run_pod("app", node)
    fleet.queue.send(events.spot(node.instance_id))
    await_drained(fleet, node)


@pytest.mark.parametrize("checks_tag", [True, False])
def test_two_replicas_post_one_webhook_with_nths_fields_for_a_node_with_no_provider_id(fleet, checks_tag):
    """NTH's own checks find such a Node by its hostname label."""
    receiver, scraper, tag = fleet.enter_context(Receiver()), Scraper(), fleet.ns.name
    [instance] = fleet.instances(tag=tag, more_tags={"aws:autoscaling:groupName": "workers"})
    described = moto.client(fleet.moto_url, "ec2").describe_instances(InstanceIds=[instance])
    node = fleet.node(
        {"kubernetes.io/hostname": described["Reservations"][0]["Instances"][0]["PrivateDnsName"]}, provider_id=""
    )
    fleet.ns.run_pod("app", node, lingering())
    variables = {
        "WEBHOOK_URL": receiver.url,
        "WEBHOOK_TEMPLATE": "{{ .Kind }} {{ .InstanceID }} {{ .AutoScalingGroupName }} {{ .StartTime.Unix }}",
        "MANAGED_TAG": tag,
        "CHECK_TAG_BEFORE_DRAINING": checks_tag,
    }
    warning = events.spot(instance)
    wait_for("its time to differ from that of its arrival", lambda: time.time() > to_epoch(warning["time"]) + 2)
    fleet.queue.send(warning, events.rebalance(instance))
    replicas = [start_queue(fleet, *scraper.flags, **variables)]
    wait_for("both notices", lambda: len(node.notices()) == 2)
    replicas.append(start_queue(fleet, **variables))
    replicas[1].await_log("Requesting instance drain")

    fleet.ns.remove_pod("app")

    assert receiver.await_post().body.decode() == f"SPOT_ITN {instance} workers {to_epoch(warning['time']):.0f}"
    listed = len(fleet.requests.of("list", "pods"))
    wait_for("the other to have had its chance", lambda: len(fleet.requests.of("list", "pods")) > listed + 1)
    scraper.await_values({"nth_tagged_instances": 1, "nth_tagged_nodes": 1})
    assert ([bool(each.get("webhookSent")) for each in node.notices()], len(receiver.posts)) == ([True, True], 1)


def test_a_lone_replica_completes_its_own_nodes_hook_before_it_evicts_itself(fleet):
    node = fleet.ec2_node()
    for name in ("app", "handler"):
        fleet.ns.run_pod(name, node)
    hook = fleet.aws.start_hook(node.instance_id)
    fleet.queue.send(events.hook(hook.detail))

    start_queue(fleet, f"--node-name={node.name}", POD_NAME="handler", COMPLETE_LIFECYCLE_ACTION_DELAY_SECONDS=5)

    [own] = wait_for("its own eviction", lambda: fleet.requests.evictions("handler"))
    assert fleet.requests.evictions("app")[0].received < hook.completed < own.received


def test_hooks_are_completed(fleet):
    """asg-lifecycle-sqs, asg-launch-lifecycle-sqs"""
    node, [joining] = fleet.ec2_node(), fleet.instances()
    fleet.ns.run_pod("app", node)
    hooks = [fleet.aws.start_hook(node.instance_id), fleet.aws.start_hook(joining, transition="LAUNCHING")]
    fleet.queue.send(*(events.hook(each.detail) for each in hooks))
    start_queue(fleet)
    wait_for("the terminate hook", lambda: hooks[0].completed)
    assert (fleet.ns.pod("app"), hooks[1].completed) == (None, None)
    Node(fleet.api, instance_id=joining)
    wait_for("the launch hook", lambda: hooks[1].completed)


def test_heartbeats_keep_to_their_interval_and_end(fleet):
    """asg-lifecycle-sqs-heartbeat, at a tenth of its times."""
    node = fleet.ec2_node()
    fleet.blocked_pod("app", node)
    controller = start_queue(fleet, HEARTBEAT_INTERVAL=3, HEARTBEAT_UNTIL=11)
    fleet.aws.allowed.add(f"autoscaling:{HEARTBEAT}")
    controller.await_log("Reading the queue")
    hook = fleet.aws.start_hook(node.instance_id)
    fleet.queue.send(events.hook(hook.detail))
    controller.await_log("Heartbeat deadline exceeded, stopping heartbeat")
    assert len(hook.heartbeats) == 3


@pytest.mark.parametrize("deletes", [False, True])
def test_a_managed_instances_message_with_no_node_is_deleted_only_by_flag(fleet, deletes):
    """rebalance-recommendation-sqs-node-not-found"""
    fleet.queue.send(events.rebalance(fleet.instances()[0]), events.rebalance(fleet.instances(tag=None)[0]))
    start_queue(
        fleet, DELETE_SQS_MSG_IF_NODE_NOT_FOUND=deletes, UNKNOWN_NODE_WAIT="0s", SQS_MSG_VISIBILITY_TIMEOUT_SEC=1
    )
    wait_for("the deletions", lambda: fleet.queue.size() == (0 if deletes else 1))
    if not deletes:
        wait_for("it to come back", lambda: len(fleet.aws.of("DescribeInstances")) >= 3)
        assert fleet.queue.size() == 1


@pytest.mark.parametrize(
    ("env", "code", "text"),
    [
        ({}, 0, "Usage: lifeboat COMMAND"),
        ({"NODE_NAME": "n", "WORKERS": "many"}, 1, "WORKERS"),
        ({"NODE_NAME": "n", "ENABLE_SQS_TERMINATION_DRAINING": "1"}, 1, "QUEUE_URL"),
    ],
)
def test_with_no_node_name_it_prints_the_help_and_a_bad_variable_is_named(tmp_path, env, code, text):
    process = Lifeboat([], tmp_path, env=env, binary=BINARY)
    assert (process.wait(), text in process.log()) == (code, True)


def test_each_interval_whose_heartbeat_fails_is_logged_and_so_is_their_end(fleet):
    """asg-lifecycle-sqs-heartbeat, where every heartbeat fails."""
    node = fleet.ec2_node()
    fleet.blocked_pod("app", node)
    controller = start_queue(fleet, HEARTBEAT_INTERVAL=3, HEARTBEAT_UNTIL=11)
    fleet.aws.allowed.add(f"autoscaling:{HEARTBEAT}")
    fleet.aws.fault = lambda call: call.error(500, "InternalFailure") if call.action == HEARTBEAT else None
    controller.await_log("Reading the queue")

    fleet.queue.send(events.hook(fleet.aws.start_hook(node.instance_id).detail))

    controller.await_log("Heartbeat deadline exceeded, stopping heartbeat")
    assert len(controller.lines_with("Failed to send lifecycle heartbeat")) == 3


def test_the_first_event_has_the_account_though_metadata_comes_up_late_with_a_notice(scene):
    scene.metadata.items["/latest/dynamic/instance-identity/document"] = '{"accountId": "123456789012"}'
    scene.metadata.interrupt()
    scene.metadata.fault = lambda _: b""
    start_imds(scene, EMIT_KUBERNETES_EVENTS="true")
    wait_for("many failures", lambda: scene.metadata.requests.total() > 40)

    scene.metadata.fault = lambda _: None

    def told():
        return [each for each in events_of(scene, "default", scene.node.name) if each["reason"] == "SpotInterruption"]

    assert wait_for("the Event", told)[0]["metadata"]["annotations"]["account-id"] == "123456789012"
