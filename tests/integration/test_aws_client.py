"""Calls to AWS. In every test of the controller, botocore checks each signature and the shipped policy each action."""

import json
import time

import pytest
from fleet import await_drained

from lab import aws_events as events
from lab import moto
from lab.aws_front import COMPLETE, IAM_POLICY, actions_of
from lab.cluster import REPOSITORY
from lab.lifeboat import Lifeboat
from lab.metadata import Metadata
from lab.objects import unique
from lab.servers import Reply, Server
from lab.waiting import rfc3339, wait_for


def drain_one(fleet):
    node = fleet.ec2_node()
    fleet.queue.send(events.spot(node.instance_id))
    await_drained(node)
    fleet.queue.await_empty()


class PodIdentityAgent(Server):
    """Issues keys that last a few seconds."""

    def __init__(self, front):
        self.front = front
        self.tokens_seen = []
        super().__init__()

    def answer(self, request):
        self.tokens_seen.append((request.path, request.headers["authorization"]))
        key = f"KEY{len(self.tokens_seen)}"
        self.front.secrets[key] = f"s3cret-{key}"
        keys = {"AccessKeyId": key, "SecretAccessKey": f"s3cret-{key}", "Token": "s3cret-session"}
        return Reply(body=json.dumps({**keys, "Expiration": rfc3339(time.time() + 5)}).encode())


def test_irsa_exchanges_the_token_file_with_sts(fleet):
    token = fleet.folder / "token"
    token.write_text("s3cret+web/token\n")
    env = {"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/lifeboat", "AWS_WEB_IDENTITY_TOKEN_FILE": str(token)}
    controller = fleet.start_on_queue("--aws-credentials=web-identity", "--log-level=debug", env=env)

    drain_one(fleet)

    [exchange] = fleet.aws.of("AssumeRoleWithWebIdentity")
    assert (exchange.parameters["WebIdentityToken"], exchange.key) == ("s3cret+web/token", "")
    [key] = {each.key for each in fleet.aws.of("ReceiveMessage")}
    assert key != "testing"
    assert not any(secret in controller.log() for secret in ("s3cret", key, fleet.aws.secrets[key]))


def test_pod_identity_is_refreshed_before_it_expires_with_the_rotated_token(fleet):
    agent = fleet.enter_context(PodIdentityAgent(fleet.aws))
    token = fleet.folder / "token"
    token.write_text("s3cret-one")
    env = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/v1/credentials",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token),
    }
    quoting = ["SignatureDoesNotMatch", "InvalidToken"]
    fleet.aws.fault = lambda call: call.error(403, quoting.pop(), "token: s3cret-session") if quoting else None
    controller = fleet.start_on_queue("--aws-credentials=container", "--log-level=debug", env=env)
    drain_one(fleet)

    token.write_text("s3cret-two")
    wait_for("a refresh", lambda: ("/v1/credentials", "s3cret-two") in agent.tokens_seen)
    drain_one(fleet)

    first, last = (fleet.aws.of("DescribeInstances")[index].key for index in (0, -1))
    assert first != last
    assert controller.lines_with("SignatureDoesNotMatch")
    assert "s3cret" not in controller.log()


def test_shared_files_are_read_again_when_their_keys_are_rejected(fleet):
    fleet.aws.secrets |= {"OLD": "s3cret-old", "NEW": "s3cret-new"}
    fleet.aws.fault = lambda call: call.error(403, "InvalidClientTokenId") if call.key == "OLD" else None
    (fleet.folder / ".aws").mkdir()
    (fleet.folder / ".aws/config").write_text("[profile ops]\nregion = us-east-1\n")
    file = fleet.folder / ".aws/credentials"
    file.write_text("[ops]\naws_access_key_id = OLD\naws_secret_access_key = s3cret-old\n")
    controller = fleet.start(
        f"--queue-url={fleet.queue.url}", "--aws-credentials=shared-files", env={"AWS_PROFILE": "ops"}
    )
    controller.await_log("InvalidClientTokenId")

    file.write_text("[ops]\naws_access_key_id = NEW\naws_secret_access_key = s3cret-new\n")

    drain_one(fleet)


def test_with_metadata_disabled_the_node_role_is_not_asked_for_and_other_notices_still_drain(fleet):
    metadata = fleet.enter_context(Metadata())
    node = fleet.node()
    node.add_notice("by-hand", "Manual")
    controller = fleet.start_on_queue("--aws-credentials=node-role", metadata_url=metadata.url)

    assert "AWS_EC2_METADATA_DISABLED" in controller.await_log("Cannot get AWS credentials")
    await_drained(node)
    assert not metadata.requests
    assert fleet.aws.calls == []


def test_a_groups_instances_are_read_in_pages(fleet):
    group = moto.add_group(fleet.moto_url)
    members = [fleet.instances(more_tags={"aws:autoscaling:groupName": group})[0] for _ in range(10)]
    fleet.node(instance_id=members[-1])
    fleet.aws.page_size = 5
    hook = fleet.aws.start_hook(members[0], group=group)
    fleet.queue.send(events.hook(hook.detail))
    fleet.start_on_queue("--unknown-node-wait=1s")
    wait_for("the hook's completion", lambda: hook.completed)
    assert any("NextToken" in each.parameters for each in fleet.aws.of("DescribeInstances"))


def test_throttling_garbage_and_broken_connections_are_outlasted(fleet):
    def faults(call):
        return [
            call.error(400, "RequestLimitExceeded"),
            Reply(200, b"<html>hello</html>"),
            Reply(502, b"\xff\xfe"),
            b"HTTP/1.1 2",
        ]

    def fault(call):
        count = len(fleet.aws.of(call.action))
        return faults(call)[count - 1] if count <= 4 else None

    fleet.aws.fault = fault
    node = fleet.ec2_node()
    fleet.queue.send(events.rebalance(node.instance_id))
    fleet.start_on_queue("--enable-rebalance-draining", "--sqs-msg-visibility-timeout-sec=1")

    await_drained(node)
    fleet.queue.await_empty()


def test_while_ec2_is_down_a_dying_node_is_drained_unchecked_and_other_messages_wait(fleet):
    dying, advised = fleet.ec2_nodes(2)
    fleet.aws.fault = lambda call: call.error(503, "Unavailable") if call.service == "ec2" else None
    fleet.queue.send(events.spot(dying.instance_id), events.rebalance(advised.instance_id))
    fleet.start_on_queue()
    await_drained(dying)
    wait_for("one message to go", lambda: fleet.queue.size() == 1)
    assert advised.notices() == []

    fleet.aws.fault = lambda _: None
    wait_for("the other notice", advised.notices)


def test_without_the_right_to_describe_nodes_are_drained_and_hooks_without_one_left_alone(fleet):
    fleet.aws.allowed.remove("ec2:DescribeInstances")
    controller = fleet.start_on_queue("--unknown-node-wait=1s")
    fleet.queue.send(events.hook(fleet.aws.start_hook(fleet.instances()[0]).detail))
    drain_one(fleet)
    drain_one(fleet)
    assert fleet.aws.of(COMPLETE) == []
    assert ["ec2:DescribeInstances is missing" in line for line in controller.lines_with("WRN")] == [True]


def test_the_template_routes_each_event_to_the_controller_and_its_policy_has_nothing_to_spare(fleet):
    name = unique("stack")
    formation = moto.client(fleet.moto_url, "cloudformation")
    formation.create_stack(
        StackName=name,
        TemplateBody=(REPOSITORY / "deploy/aws/queue.yaml").read_text(),
        Parameters=[{"ParameterKey": "QueueName", "ParameterValue": name}],
        Capabilities=["CAPABILITY_IAM"],
    )
    outputs = {
        each["OutputKey"]: each["OutputValue"]
        for each in formation.describe_stacks(StackName=name)["Stacks"][0]["Outputs"]
    }
    queue_url = moto.client(fleet.moto_url, "sqs").get_queue_url(QueueName=name)["QueueUrl"]
    assert outputs["QueueUrl"].endswith(f"/{name}")
    fleet.queue = moto.Queue(fleet.moto_url, queue_url)
    nodes = fleet.ec2_nodes(7)
    spot, rebalance, state, reserved, retired, leaving, joining = (node.instance_id for node in nodes)
    hooks = [fleet.aws.start_hook(leaving), fleet.aws.start_hook(joining, transition="LAUNCHING")]
    wanted = [events.spot(spot), events.rebalance(rebalance), events.state_change(state, "stopping")]
    wanted += [events.reservation(reserved, time.time() + 120), events.health([retired], time.time() + 60)]
    wanted += [events.hook(each.detail) for each in hooks]
    entries = [
        {"Source": each["source"], "DetailType": each["detail-type"], "Detail": json.dumps(each["detail"])}
        for each in [*wanted, events.state_change(joining, "running")]
    ]

    moto.client(fleet.moto_url, "events").put_events(Entries=entries)

    assert fleet.queue.size() == len(wanted)
    fleet.start_on_queue("--enable-rebalance-draining")
    await_drained(*nodes[:-1])
    wait_for("both hooks", lambda: all(each.completed for each in hooks))
    fleet.queue.await_empty()
    policy = moto.client(fleet.moto_url, "iam").get_policy_version(PolicyArn=outputs["PolicyArn"], VersionId="v1")
    used = {each.permission for each in fleet.aws.calls}
    assert actions_of(policy["PolicyVersion"]["Document"]) == actions_of(IAM_POLICY) == used


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--queue-url=http://127.0.0.1:1/1/q"], 1, "--aws-region"),
        (["--queue-url=http://127.0.0.1:1/1/q", "--aws-region=eu/west"], 1, "not an AWS region"),
        (["--queue-url=http://127.0.0.1:1"], 1, "not a queue's URL"),
        (["--max-concurrent-drains=0"], 1, "above 0"),
        (["--sqs-msg-visibility-timeout-sec=120"], 1, "from 1 to 119"),
        (["--machine-api=karpenter"], 1, "not openshift or cluster-api"),
        (["--cordon-only", "--enable-node-repair"], 1, "would end machines that still have their pods"),
        (["--report-only"], 2, "--report-only is for another command"),
    ],
)
def test_a_bad_option_stops_the_controller_at_start(cluster, tmp_path, flags, code, cause):
    process = Lifeboat(["controller", f"--kubeconfig={cluster.kubeconfig({})}", *flags], tmp_path)
    assert (process.wait(), cause in process.log()) == (code, True)
