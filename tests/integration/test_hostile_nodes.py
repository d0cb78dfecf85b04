"""Whatever a Node holds harms only that node, and costs it no spot drain."""

import json
import select
import socket
import sys

import pytest
from fleet import await_drained
from test_credentials import new_token
from test_machines import reclaim

from lab.metadata import SPOT, Metadata
from lab.waiting import rfc3339, wait_for

MOST_ANNOTATION_BYTES = 256 << 10


def fill_annotations(node):
    used = sum(len(key) + len(value) for key, value in node.annotations().items())
    node.annotate("filler", "x" * (MOST_ANNOTATION_BYTES - used - len("filler") - 20))


def test_a_visit_that_contradicts_itself_for_no_maintenance_stops_no_leader(night):
    estate, forger, spot = night.estate, night.node(), night.node()
    operation = {"v": 1, "maintenance": "none", "controller": f"{estate.ns.name}/lifeboat", "began": rfc3339(0)}
    forger.annotate("maintenance.lifeboat.sh/none", {**operation, "phase": "Draining", "touched": True})
    controller = night.start()

    reclaim(spot)

    await_drained(spot)
    night.estate.await_renewals()
    assert (forger.is_cordoned(), controller.lines_with("bug")) == (False, [])


@pytest.mark.parametrize("mode", ["standalone", "report-only"])
def test_a_node_whose_annotations_are_full_is_cordoned_drained_and_restored(fleet, mode):
    node, metadata = fleet.node(), fleet.enter_context(Metadata())
    fleet.ns.run_pod("app", node)
    fill_annotations(node)
    if mode == "standalone":
        fleet.start_agent(node, metadata, "lifeboat-agent")
    else:
        fleet.start_agent(node, metadata, "lifeboat-agent-report-only", "--report-only")
        fleet.start()

    metadata.interrupt()

    wait_for("the eviction", lambda: fleet.ns.pod("app") is None)
    assert node.is_cordoned()

    del metadata.items[SPOT]
    wait_for("the uncordon", lambda: not node.is_cordoned())
    assert "lifeboat.sh/cordoned" not in node.get()["metadata"]["labels"]


def test_an_agent_that_only_cordons_does_so_though_an_uninstalled_controller_has_left_its_record(fleet):
    node, metadata = fleet.node(), fleet.enter_context(Metadata())
    evacuator = {"role": "controller", "name": "gone/lifeboat", "lease": True}
    node.annotate("lifeboat.sh/evacuation", json.dumps({"v": 1, "evacuator": evacuator}))
    metadata.interrupt()

    fleet.start_agent(node, metadata, "lifeboat-agent", "--cordon-only")

    wait_for("the cordon", node.is_cordoned)


@pytest.mark.parametrize("has_sentinel", [False, True])
def test_code_that_runs_in_an_agent_with_a_sentinel_cannot_reach_the_sockets_beside_it(scene, has_sentinel):
    """A kubeconfig's plugin stands in for that code."""
    credential = {"kind": "ExecCredential", "status": {"token": new_token(scene, "agent")}}
    address = f"{scene.folder}/dbus"
    script = f"""
import socket
try:
    socket.socket(socket.AF_UNIX).connect({address!r})
finally:
    print({json.dumps(credential)!r})
    raise SystemExit
"""
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    scene.kubeconfig = scene.cluster.kubeconfig({"exec": plugin})
    listener = scene.enter_context(socket.create_server(address, family=socket.AF_UNIX))
    scene.metadata.interrupt()

    scene.start(*[f"--reboot-sentinel={scene.folder}/reboot-required"] * has_sentinel)

    scene.await_drained()
    assert bool(select.select([listener], [], [], 0)[0]) != has_sentinel
