"""Webhooks: at least once, and never in the way."""

import json
import time

import pytest
from fleet import await_notice
from receiver import Receiver
from scene import BINARY, lingering

from lab.lifeboat import Lifeboat
from lab.metadata import maintenance_event
from lab.platforms import OPENSHIFT
from lab.servers import Reply
from lab.waiting import wait_for


@pytest.fixture
def receiver():
    with Receiver() as made:
        yield made


def test_it_goes_out_once_when_the_drain_ends_and_the_clouds_text_stays_text(scene, receiver):
    scene.pod("app", lingering())
    hostile = '", "injected": "yes\\'
    scene.metadata.schedule(maintenance_event(time.time() + 600, Description=hostile))
    env = {
        "WEBHOOK_URL": f"{receiver.url}/s3cret/?key=s3cret\n",
        "WEBHOOK_HEADERS": '{"X-Key":"s3cret","Content-type":"application/json"}',
        "WEBHOOK_TEMPLATE": '{"text":"{{ .Summary }} {{ .EventID }} {{ .Kind }} {{ .InstanceID }} {{ .Description }}"}',
    }
    agent = scene.start("--log-level=debug", env=env)
    scene.await_evicted("app")
    assert receiver.posts == []

    scene.ns.remove_pod("app")

    post = receiver.await_post()
    assert (post.method, post.path, post.headers["x-key"]) == ("POST", "/s3cret/?key=s3cret", "s3cret")
    [(key, text)] = json.loads(post.body).items()
    assert text.startswith(
        f"Node {scene.node.name} was drained for the cloud's scheduled maintenance, with no budget passed and no grace "
        f"period cut. instance-event-0123456789abcdef0 SCHEDULED_EVENT {scene.node.instance_id} "
    )
    assert (key, hostile in text) == ("text", True)
    wait_for("it to be stored", lambda: "webhookSent" in scene.node.notices()[0])
    assert "s3cret" not in agent.log()
    scene.crash(agent)
    scene.start_idle(env=env)
    scene.metadata.await_polls()
    assert len(receiver.posts) == 1


def test_a_description_cannot_call_everyone_in_a_chat(scene, receiver):
    scene.metadata.schedule(maintenance_event(time.time() + 600, Description="<!channel> <@U1> @everyone \x9b2J"))
    scene.start(f"--webhook-url={receiver.url}", '--webhook-template={"text":"<!here> {{ .Description }}"}')

    text = json.loads(receiver.await_post().body)["text"]

    assert text.startswith("<!here> ")
    assert text.endswith(": &lt;!channel> &lt;@U1> @\u200beveryone  2J")


def test_a_template_file_from_windows_has_the_instances_facts_and_is_read_afresh(scene, receiver):
    scene.pod("app")
    scene.metadata.items |= {
        "instance-type": "m6i.large",
        "/latest/dynamic/instance-identity/document": '{"accountId":"42"}',
    }
    file = scene.folder / "template"
    file.write_text('{"old":true}')
    scene.start_idle(
        f"--webhook-url={receiver.url}",
        f"--webhook-template-file={file}",
    )
    scene.metadata.await_polls()
    file.write_bytes(
        b'\xef\xbb\xbf{"type":"{{ .InstanceType }}",\r\n"account":"{{ .AccountId }}","pods":{{ toJson .Pods }}}\r\n'
    )

    scene.metadata.interrupt()

    assert receiver.await_post().body == b'{"type":"m6i.large",\n"account":"42","pods":["app"]}\n'


def test_it_goes_out_at_the_deadline_and_for_a_bare_cordon(scene, receiver):
    scene.pod("stuck", lingering())
    scene.metadata.recommend_rebalance()
    scene.start(
        f"--webhook-url={receiver.url}",
        "--enable-rebalance-monitoring",
        "--webhook-template={{ .Kind }} {{ .NodeProcessed }}",
    )
    assert receiver.await_post().body == b"REBALANCE_RECOMMENDATION true"
    deadline = scene.metadata.interrupt(4)
    assert receiver.await_post(2).body == b"SPOT_ITN false"
    assert time.time() >= deadline


def test_it_is_retried_but_not_after_a_refusal_and_is_not_lost_in_a_crash(scene, receiver):
    receiver.replies = [Reply(503), None, Reply(403)]
    scene.metadata.interrupt()
    first = scene.start(f"--webhook-url={receiver.url}")
    receiver.await_post(2)
    scene.await_drained()
    scene.crash(first)

    scene.start(f"--webhook-url={receiver.url}").await_log("Giving up on a webhook")

    assert len(receiver.posts) == 3


def test_a_slow_endpoint_delays_no_release_and_the_webhook_outlives_the_node(estate, receiver):
    receiver.replies = [None]
    node = estate.node()
    stand_in = estate.run_platform(OPENSHIFT)
    estate.start("--machine-api=openshift", f"--webhook-url={receiver.url}")
    estate.hooked_machine(OPENSHIFT, node).delete()

    wait_for("the platform", lambda: stand_in.ended)
    assert len(receiver.posts) <= 1

    assert b"the deletion of its machine" in receiver.await_post(2).body


def test_a_dry_run_sends_none(scene, receiver):
    scene.node.add_notice("by-hand", "Manual")
    scene.node.patch({"spec": {"unschedulable": True}})
    scene.start("--dry-run", f"--webhook-url={receiver.url}").await_log("would have been cordoned and drained")
    scene.metadata.await_polls()
    assert (receiver.posts, "webhookSent" in await_notice(scene.node)) == ([], False)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--webhook-template=\n{{ nosuch }}", 'line 2, column 4: there is no function "nosuch"'),
        ("--webhook-template-file=/no/such/file", "/no/such/file"),
        ('--webhook-headers={"a":"s3cret\\r\\nb: c"}', "--webhook-headers"),
        ("--webhook-headers=s3cret", "--webhook-headers"),
    ],
)
def test_a_bad_setting_stops_it_at_start(cluster, tmp_path, flag, cause):
    arguments = [
        "agent",
        "--node-name=n",
        f"--kubeconfig={cluster.kubeconfig({})}",
        "--webhook-url=http://127.0.0.1:1/s3cret",
        flag,
    ]
    process = Lifeboat(arguments, tmp_path, binary=BINARY)
    assert (process.wait(), cause in process.log(), "s3cret" in process.log()) == (1, True, False)


def test_the_default_body_of_a_drain_that_hurt_does_not_look_like_a_success_and_names_stay_text(scene, receiver):
    owner = {"apiVersion": "lab.invalid/v1", "kind": "Set", "name": "<!channel>\u202e", "uid": "1", "controller": True}
    scene.blocked_pod("db", {"ownerReferences": [owner]}, terminationGracePeriodSeconds=1)
    scene.start_idle(f"--webhook-url={receiver.url}")

    scene.metadata.interrupt(10)

    assert json.loads(receiver.await_post().body)["text"] == (
        f"WARNING: node {scene.node.name} was drained for a spot interruption, "
        f"which hurt set/&lt;!channel> in {scene.ns.name} (deleted past its budget, no Ready pod)."
    )


@pytest.mark.parametrize("content", ["", " \r\n", "\ufeff"])
def test_an_empty_template_file_is_refused(cluster, tmp_path, content):
    (tmp_path / "template").write_text(content)
    flags = ["--webhook-url=http://127.0.0.1:1", f"--webhook-template-file={tmp_path}/template"]
    process = Lifeboat(
        ["agent", "--node-name=n", f"--kubeconfig={cluster.kubeconfig({})}", *flags], tmp_path, binary=BINARY
    )
    assert (process.wait(), "is empty" in process.log()) == (1, True)
