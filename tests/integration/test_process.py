"""Starting, logging and stopping."""

import json
import signal
import socket
import subprocess

import pytest
from scene import BINARY

from lab.cluster import REPOSITORY
from lab.lifeboat import STATIC_BINARY, Lifeboat
from lab.waiting import wait_for


def fail_to_start(folder, *flags, env=None):
    process = Lifeboat(["agent", *flags], folder, binary=BINARY, env=env)
    return process.wait(), process.log()


@pytest.mark.parametrize(
    ("flags", "env", "code", "cause"),
    [
        ([], {}, 1, "--node-name"),
        (["--node-name=n", "--no-such-flag"], {}, 2, "--no-such-flag"),
        (["--node-name=n", "--dry-run", "false"], {}, 2, "--switch=false"),
        (["--node-name=n", "--at-deadline=panic"], {}, 1, '--at-deadline: "panic" is not delete or wait'),
        (["--node-name=n"], {"CORDON_ONLY": "maybe"}, 1, "CORDON_ONLY"),
        (["--node-name=n"], {}, 1, "found no Kubernetes credentials"),
        (["--node-name=n", "--kubeconfig=/no/such/file"], {}, 1, "/no/such/file: No such file"),
    ],
)
def test_a_bad_option_stops_it_at_start_and_is_named(tmp_path, flags, env, code, cause):
    exit_code, log = fail_to_start(tmp_path, *flags, env=env)
    assert exit_code == code
    assert cause in log


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"tokenFile": "absent-token"}, "absent-token"),
        ({"token": "s3cret\nx-injected: 1"}, "the token"),
        ({"client-certificate-data": "czNjcmV0", "client-key-data": "czNjcmV0"}, "client certificate"),
        ({"client-key-data": "s3cret!"}, "client-key-data is not base64"),
        ({"exec": {"apiVersion": "v1", "command": "no-such-plugin"}}, "no-such-plugin was not found"),
    ],
)
def test_bad_credentials_stop_it_at_start_and_are_not_shown(cluster, tmp_path, user, cause):
    exit_code, log = fail_to_start(tmp_path, "--node-name=n", f"--kubeconfig={cluster.kubeconfig(user)}")
    assert exit_code == 1
    assert cause in log
    assert "s3cret" not in log


def test_a_port_that_is_taken_stops_it_at_start(cluster, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--probes-server-port={taken.getsockname()[1]}"
        flags = ["--node-name=n", f"--kubeconfig={cluster.admin_kubeconfig}", "--listen-address=127.0.0.1"]
        exit_code, log = fail_to_start(tmp_path, *flags, "--enable-probes-server", port)
    assert exit_code == 1
    assert "Address already in use" in log


@pytest.mark.parametrize("as_json", [False, True], ids=["text", "json"])
def test_every_log_line_names_the_node(scene, as_json):
    scene.pod("app")
    scene.blocked_pod("db")
    agent = scene.start(env={"JSON_LOGGING": str(as_json), "LOG_LEVEL": "DEBUG"})
    scene.metadata.interrupt(6)
    agent.await_log("successfully cordoned and drained")

    lines = agent.log().splitlines()

    assert len(lines) >= 8
    for line in lines:
        if as_json:
            entry = json.loads(line)
            assert entry["node_name"] == scene.node.name
            assert {"level", "time", "message"} <= set(entry)
        else:
            assert f" node_name={scene.node.name}" in line


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_while_requests_hang(scene, number):
    scene.pod("app")
    asked = []
    webhook = scene.webhook(["pods/eviction"], lambda request: asked.append(request) or webhook.hang() or None)
    scene.metadata.interrupt()
    agent = scene.start()
    wait_for("the eviction", lambda: asked)
    scene.running.remove(agent)

    agent.signal(number)

    assert agent.wait(timeout=15) == 0  # Less than the time limit of the request that hangs.
    assert "Stopping" in agent.log().splitlines()[-1]
    assert scene.node.is_cordoned()


def test_the_release_binary_is_static():
    assert b"ld-linux" not in STATIC_BINARY.read_bytes()[:4096]
    assert b"ld-linux" in BINARY.read_bytes()[:4096] or BINARY == STATIC_BINARY


def test_the_options_page_is_current():
    page = subprocess.run([STATIC_BINARY, "options"], check=True, capture_output=True, text=True, env={}).stdout
    assert (REPOSITORY / "docs/options.md").read_text() == page, "run `make docs`"


def test_the_lab_refuses_to_aim_at_anything_but_loopback(tmp_path):
    with pytest.raises(ValueError, match="not on loopback"):
        Lifeboat(["agent"], tmp_path, metadata_url="http://metadata.invalid", binary=tmp_path / "absent")
    with pytest.raises(ValueError, match="not on loopback"):
        Lifeboat(["controller", "--queue-url=https://queue.invalid/1/q"], tmp_path, binary=tmp_path / "absent")
    with pytest.raises(ValueError, match="keyword arguments"):
        Lifeboat(["agent", "--metadata-url=http://metadata.invalid"], tmp_path, binary=tmp_path / "absent")
