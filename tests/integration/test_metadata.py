"""Reading the metadata service, however it behaves."""

import http.client
import itertools
import json

import pytest

from lab.metadata import MAINTENANCE, SPOT, TOKEN, Metadata
from lab.objects import Node
from lab.process import free_port
from lab.servers import Reply
from lab.waiting import wait_for


def probe(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_one_token_serves_all_polls_and_is_never_logged(scene):
    agent = scene.start("--log-level=debug")
    scene.metadata.await_polls(count=10)
    [token] = scene.metadata.valid_tokens
    assert token not in agent.log()


@pytest.mark.parametrize("tokens", ["refused", "unanswered"])
def test_without_a_token_it_falls_back_to_v1(scene, tokens):
    scene.metadata.tokens = tokens
    scene.metadata.keeps_connections = False
    agent = scene.start_idle()
    scene.metadata.interrupt()
    scene.await_drained()
    assert agent.lines_with("WRN") == []
    assert scene.metadata.requests[TOKEN] == 1


def test_a_token_that_stops_working_is_replaced(scene):
    """nth#229"""
    scene.start_idle()
    scene.metadata.valid_tokens.clear()
    scene.metadata.interrupt()
    scene.await_drained()
    assert len(scene.metadata.valid_tokens) == 1


def test_a_blind_agent_is_not_ready_says_so_once_and_recovers(scene):
    """nth#229, nth#732"""
    port = free_port()
    agent = scene.start_idle("--enable-probes-server", f"--probes-server-port={port}", "--listen-address=127.0.0.1")
    wait_for("readiness", lambda: probe(port, "/readyz")[0] == 200)

    scene.metadata.fault = lambda _: Reply(401)
    assert scene.await_event("MonitorError")["type"] == "Warning"
    status, body = probe(port, "/readyz")
    assert status == 503
    assert "instance metadata" in body
    assert probe(port, "/healthz") == (200, '{"health":"OK"}')
    assert probe(port, "/other")[0] == 404
    assert len(agent.lines_with(f"Cannot read instance metadata {SPOT}")) == 1

    scene.metadata.fault = lambda _: None
    scene.metadata.interrupt()
    scene.await_drained()
    wait_for("readiness", lambda: probe(port, "/readyz")[0] == 200)


def test_no_reply_ends_the_process_or_drains_the_node(scene):
    faults = [
        Reply(500),
        Reply(403),
        Reply(302, headers={"Location": "http://127.0.0.1:1/"}),
        Reply(body=b""),
        Reply(body=b"\xff\xfe\x00garbage"),
        Reply(body=b"null"),
        Reply(body=b'{"action":7,"time":[]}'),
        Reply(body=b'{"action":"terminate","time":"soon"}'),
        Reply(body=b"[" * 60_000),
        Reply(body=b" " * 5_000_000),
        Reply(body=itertools.repeat(b"x" * 1000)),
        b"",
        b"not http at all\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{",
        b"HTTP/1.1 200 OK\r\n" + b"X: y\r\n" * 100_000,
        b"HTTP/1.1 100 Continue\r\n\r\n" * 50,
    ]
    agent = scene.start_idle()
    scene.metadata.fault = lambda request: faults.pop() if faults and request.path.endswith(SPOT) else None

    wait_for("every fault to be served", lambda: not faults)
    scene.metadata.await_polls()

    assert scene.requests.writes() == [] or {each.resource for each in scene.requests.writes()} == {"events"}
    assert len(agent.lines_with("Cannot read")) <= 4
    scene.metadata.interrupt()
    scene.await_drained()


def test_an_item_that_hangs_delays_no_other(scene):
    scene.metadata.fault = lambda request: scene.metadata.hang() if request.path.endswith(MAINTENANCE) else None
    scene.start()
    scene.metadata.await_polls(count=20)
    assert scene.metadata.requests[MAINTENANCE] < 10


def test_it_is_reached_over_ipv6_and_never_through_a_proxy(scene):
    scene.metadata = scene.enter_context(Metadata(ipv6=True))
    scene.metadata.interrupt()
    scene.start(env={"HTTP_PROXY": "http://127.0.0.1:1", "http_proxy": "http://127.0.0.1:1"})
    scene.await_drained()


def test_the_cloud_flag_overrides_the_provider_id(scene):
    scene.node = Node(scene.api, provider_id="gce://project/zone/name")
    scene.metadata.interrupt()
    scene.start("--cloud=aws")
    scene.await_drained()


def test_text_from_the_cloud_stays_text(scene):
    hostile = 'a"b\\c\n2026/01/01 00:00:00 INF forged \u202e'
    event = {
        "EventId": hostile,
        "Code": "system-reboot",
        "Description": hostile,
        "NotBefore": "1 Jan 2099 00:00:00 GMT",
    }
    scene.metadata.items[MAINTENANCE] = json.dumps([event, {"EventId": "unreadable"}])
    agent = scene.start("--taint-node", "--maintenance-lead-time=36000d")

    scene.await_drained()

    assert 'a"b\\c' in scene.node.notices()[0]["description"]
    assert not any(line.startswith("2026/01/01") for line in agent.log().splitlines())
    assert len(scene.node.taints()) == 1
