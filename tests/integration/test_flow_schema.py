"""The leader's own evictions fill the API server's queue, and it still has to renew its Lease."""

import os
import threading
import time

import pytest
from conftest import MOTO
from fleet import Fleet
from test_chart import render
from test_isolation import fill, reclaim

from lab.audit import Trail
from lab.cluster import User
from lab.control_plane import ControlPlane
from lab.objects import Namespace
from lab.platforms import install_crds
from lab.waiting import wait_for

FLOW_SCHEMAS = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas"


@pytest.fixture
def small(tmp_path):
    """Its controller has the chart's service account, and its API server takes about twenty requests at a time."""
    flags = ["--max-requests-inflight=10", "--max-mutating-requests-inflight=10"]
    with ControlPlane(controllers=False, api_flags=flags) as plane:
        cluster = plane.cluster
        install_crds(cluster)
        with Fleet(cluster, tmp_path, os.environ[MOTO]) as fleet:
            name = f"system:serviceaccount:{fleet.ns.name}:lifeboat"
            subject = {"kind": "ServiceAccount", "name": "lifeboat", "namespace": fleet.ns.name}
            cluster.grant("lifeboat-controller", subject)
            cluster.grant("lifeboat-controller-namespaced", subject, fleet.ns.name)
            identity = cluster.authority.issue(name, ["system:serviceaccounts"])
            fleet.become(User(name, identity, Trail(cluster.audit_log, name)))
            yield fleet


@pytest.mark.parametrize("has_flow_schema", [True, False])
def test_only_with_the_flow_schema_does_the_leader_keep_its_lease(small, has_flow_schema):
    if has_flow_schema:
        schema = render(small.folder, f"--namespace={small.ns.name}")["FlowSchema", "lifeboat-leader-election"]
        small.api.create(FLOW_SCHEMAS, schema)
        wait_for("its status", lambda: small.api.get(f"{FLOW_SCHEMAS}/lifeboat-leader-election")["status"])
    nodes = [small.node() for _ in range(2)]
    for _ in range(4):
        fill(Namespace(small.api), nodes, 8)
    released, held = threading.Event(), []

    def hold(_):
        held.append(time.time())
        released.wait(60)

    small.webhook(["pods/eviction"], hold)
    small.callback(released.set)
    controller = small.start()
    controller.await_log("Leading")

    reclaim(nodes, 600)

    def has_led_for_a_whole_lease():
        return any(each.accepted and each.received > held[0] + 15 for each in small.requests.of("update", "leases"))

    wait_for("the evictions", lambda: held)
    wait_for("the outcome", lambda: controller.lines_with("No longer leading") or has_led_for_a_whole_lease())
    assert (controller.lines_with("No longer leading") == []) == has_flow_schema
