"""Whatever befalls the guard, the other tool's drain ends as it would without it, and no pod stays detached."""

import base64
import json
import signal
import socket
from contextlib import ExitStack, closing

import pytest
from by_hand import Command
from guarded import RECORD, cordon, external_drain, holds
from scene import rule
from test_guard import LEAVE_BY, WAIT, await_no_mark, lone_replica
from workloads import MARK, await_evacuation, count_ready, pool_node

from lab.drainers import evict
from lab.guard import CONFIGURATION, is_guarding, review_of
from lab.lifeboat import RELEASED_BINARY
from lab.pki import self_signed
from lab.relays import Wire
from lab.waiting import wait_for


def store_certificate(guard, days):
    """Returns it."""
    certificate, key = self_signed(guard.host, days)
    data = {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate, "token": b"ab" * 24}
    guard.api.patch(guard.secret_path, {"data": {name: base64.b64encode(text).decode() for name, text in data.items()}})
    return certificate


@pytest.mark.parametrize(
    "fault", ["killed", "frozen", "cut from the API server", "unreachable", "untrusted", "uninstalled"]
)
def test_a_held_drain_goes_on_as_it_would_without_the_guard(fleet, guard, fault):
    node, app, pod = lone_replica(fleet)
    wire = fleet.enter_context(Wire(fleet.cluster.port))
    guard.kubeconfig = fleet.cluster.kubeconfig(guard.user.identity, server=wire.url)
    controller = guard.start()
    drain = guard.kubectl_drain(node)
    app.await_unready()

    if fault == "killed":
        fleet.crash(controller)
    elif fault == "frozen":
        controller.signal(signal.SIGSTOP)
    elif fault == "cut from the API server":
        wire.cut()
    elif fault == "unreachable":
        guard.service.silence()
        guard.service.ports.clear()
    elif fault == "untrusted":
        wire.cut()
        guard.configure({"caBundle": base64.b64encode(self_signed(guard.host, (-2, -1))[0]).decode()})
    else:
        fleet.api.delete(CONFIGURATION)
        fleet.stop(controller)

    assert drain.wait() == 0
    controller.signal(signal.SIGCONT)
    wire.mend()
    assert (fleet.ns.pod(pod["metadata"]["name"]), len(app.pods())) == (None, 1)
    assert MARK not in str(app.pods())


def test_an_upgrade_of_both_replicas_keeps_the_hold_its_start_and_the_workload(fleet, guard):
    node, app, pod = lone_replica(fleet)
    counts = count_ready(fleet)
    old = guard.start_pair()
    drain = guard.kubectl_drain(node)
    app.await_unready()
    [hold] = holds(node)

    serving = list(old)
    for each in old:
        serving = [*serving[1:], guard.start()]
        guard.service.ports = [guard.ports[one] for one in serving]
        fleet.stop(each)
        assert evict(fleet.api, pod)
    assert holds(node)[0]["since"] == hold["since"]
    app.make_ready()

    assert (drain.wait(), counts.fewest[fleet.ns.name, "web"], counts.pods_made[fleet.ns.name, "web"]) == (0, 1, 1)
    assert await_evacuation(fleet, node, lambda each: each["outcome"] == "Drained")["pods"] == 1


def test_a_replica_that_is_left_when_the_leader_dies_holds_on_and_then_acts(fleet, guard):
    node, app, _ = lone_replica(fleet)
    counts = count_ready(fleet)
    leader, follower = guard.start_pair()
    fleet.crash(leader)
    guard.only_to(follower)
    drain = guard.kubectl_drain(node)

    app.await_unready()
    app.make_ready()
    assert (drain.wait(), counts.fewest[fleet.ns.name, "web"]) == (0, 1)


@pytest.mark.parametrize("by", ["cleanup", "a controller without it", "the last release"])
def test_what_a_guard_has_left_in_mid_hold_is_taken_back(fleet, guard, by):
    node, app, pod = lone_replica(fleet)
    batch = fleet.ns.run_pod("batch", node, WAIT)
    controller = guard.start()
    cordon(node)
    assert all([evict(fleet.api, pod), evict(fleet.api, batch)])
    app.await_unready()
    wait_for("leave-by", lambda: LEAVE_BY in fleet.ns.pod_metadata("batch", "annotations"))
    fleet.stop(controller)

    if by == "cleanup":
        Command(fleet, "cleanup").succeed()
    else:
        fleet.start(**({"binary": RELEASED_BINARY} if "release" in by else {}))
    await_no_mark(app)
    if "release" not in by:
        wait_for("no leave-by", lambda: LEAVE_BY not in fleet.ns.pod_metadata("batch", "annotations"))
        cordon(node, False)
        wait_for("no record", lambda: RECORD not in node.annotations())


def test_a_hold_that_cannot_be_stored_is_given_up(fleet, guard):
    node, app, pod = lone_replica(fleet)
    fleet.become(guard.user)
    fleet.webhook(["nodes"], lambda _: {"message": "no", "code": 403})
    controller = guard.start()
    cordon(node)

    assert evict(fleet.api, pod)
    guard.await_eviction(pod, timeout=30)
    assert (
        guard.user.requests.of("patch", "pods"),
        len(controller.lines_with("Cannot note another tool's drain")),
    ) == ([], 1)
    assert MARK not in str(app.pods())


@pytest.mark.parametrize("forgery", [{"since": "2999-01-01T00:00:00Z"}, {"lastAsked": "2999-01-01T00:00:00Z"}, "{"])
def test_a_node_cannot_lengthen_a_hold_by_writing_its_own_record(fleet, guard, forgery):
    node = pool_node(fleet)
    pod = fleet.ns.run_pod("batch", node, WAIT)
    guard.start("--eviction-guard-max-hold=4s")
    cordon(node)
    assert evict(fleet.api, pod)
    record = wait_for("the hold", lambda: holds(node) and external_drain(node))
    node.annotate(RECORD, forgery if forgery == "{" else record | {"held": [record["held"][0] | forgery]})

    guard.await_eviction(pod, timeout=30)


@pytest.mark.parametrize(
    ("days", "is_kept"), [((-10, 300), True), ((-300, 60), False), ((-400, -35), False), ((5, 300), False)]
)
def test_a_certificate_is_renewed_when_it_is_old_or_invalid_and_not_otherwise(guard, days, is_kept):
    stored = store_certificate(guard, days)
    guard.start_pair()

    secret = guard.secret()
    assert (secret["tls.crt"] == stored, stored in secret["ca.crt"]) == (is_kept, days[0] < 0 < days[1])
    assert base64.b64decode(guard.client_config()["caBundle"]) == secret["ca.crt"]
    assert len(guard.user.requests.of("patch", "secrets")) == (0 if is_kept else 1)


def test_no_review_is_lost_while_two_replicas_renew_their_certificate(guard):
    old = store_certificate(guard, (-300, 200))
    replicas = guard.start_pair()
    secret = guard.secret()
    # What it takes for a renewal, short of waiting for a month.
    guard.api.patch(guard.secret_path, {"data": {"ca.crt": None}})

    def serve_the_new_one():
        guard.service.close_all()
        assert is_guarding(guard.api)
        with ExitStack() as stack:
            served = [
                stack.enter_context(closing(guard.connect(guard.ports[each]))).sock.getpeercert() for each in replicas
            ]
        return all(each["subject"] == ((("commonName", "lifeboat"),),) for each in served)

    wait_for("the new certificate", serve_the_new_one)
    assert (old in guard.secret()["ca.crt"], guard.secret()["token"]) == (True, secret["token"])


@pytest.mark.parametrize("wiped", ["secret", "configuration"])
def test_what_a_deploy_tool_has_wiped_is_put_back(guard, wiped):
    guard.start_pair()
    if wiped == "secret":
        guard.api.patch(guard.secret_path, {"data": None})
    else:
        guard.configure({"caBundle": None, "service": {"path": None}})

    def is_in_step():
        secret, config = guard.secret(), guard.client_config()
        return secret and config["service"].get("path") == f"/{secret['token'].decode()}"

    wait_for("both to be whole", is_in_step)
    guard.await_working()


def test_a_request_that_is_not_from_the_api_server_starts_nothing(fleet, guard):
    node, app, pod = lone_replica(fleet)
    controller = guard.start()
    controller.await_log("Leading")

    status, answer = guard.post(controller, review_of(pod))
    assert (status, json.loads(answer)["response"]["allowed"]) == (200, True)
    cordon(node)
    assert [guard.post(controller, review_of(pod), path)[0] for path in ("/", "/" + "0" * 48, "/?timeout=2s")] == [
        404
    ] * 3
    assert [guard.post(controller, body)[0] for body in ("", "[]", "{", '{"request": {"name": 1}}')] == [400] * 4
    assert (external_drain(node), MARK in str(app.pods())) == ({}, False)
    assert guard.secret()["token"].decode() not in controller.log()


def test_its_port_has_bounds_on_size_time_and_connections(guard):
    controller = guard.start()
    address = ("127.0.0.1", guard.ports[controller])
    with closing(guard.connect(guard.ports[controller])) as large:
        large.request("POST", guard.client_config()["service"]["path"], headers={"Content-Length": str(1 << 20)})
        assert large.getresponse().status == 400

    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(address, timeout=30)) for _ in range(600)]
        assert [each.recv(1) for each in silent] == [b""] * 600
    guard.only_to(controller)


def test_check_sends_a_dry_run_through_it(fleet, guard):
    def finding(**settings):
        command = Command(fleet, "check", "-ojson", env={"ENABLE_EVICTION_GUARD": "true"}, **settings)
        command.wait()
        [found] = [each for each in json.loads(command.output())["findings"] if each["check"] == "guard"]
        return found["state"], found["message"]

    controller = guard.start()
    assert finding() == ("ok", "a dry-run eviction has reached it")
    reader = fleet.cluster.add_user([rule("nodes pods", "list")])
    assert finding(kubeconfig=fleet.cluster.kubeconfig(reader.identity))[0] == "unknown"
    fleet.stop(controller)
    assert finding() == ("failed", "a dry-run eviction has not reached it, so other tools' drains go unprotected")
