"""`lifeboat plan` and `lifeboat status`, and the habits that all commands take from kubectl."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from by_hand import Command, OnTerminal
from fleet import await_blocked, await_drained
from scene import BINARY, annotated, rule
from workloads import REPLACE_FIRST, App, pool_node

from lab.kubelet import STOP_SECONDS
from lab.lifeboat import NOWHERE, SAFE_ENVIRONMENT, Lifeboat
from lab.objects import SAFE_TO_EVICT
from lab.platforms import POLICIES
from lab.waiting import rfc3339

SPOT = {"karpenter.sh/capacity-type": "spot"}


def risks_of(outlook):
    return {(each["workload"], each["kind"]) for each in outlook["risks"]}


def test_a_plan_names_each_pod_that_would_be_hurt_and_changes_nothing(fleet):
    """kubectl#719"""
    node = pool_node(fleet)
    App(fleet, "lone", {"lifeboat.sh/drain": "evict"})
    App(fleet, "covered", REPLACE_FIRST)
    App(fleet, "strict", {"lifeboat.sh/drain": "evict"})
    App(fleet, "plain")
    App(fleet, "staggered", replicas=2)
    pool_node(fleet)
    for app in ("covered", "strict", "staggered"):
        fleet.ns.add_budget(app, app, min_available=1)
    bare = annotated({SAFE_TO_EVICT: None})
    fleet.ns.run_pod("twice", node, {"labels": {"app": "twice"}, **bare})
    for name in ("one", "two"):
        fleet.ns.add_budget(name, "twice", min_available=0)
    fleet.ns.run_pod("slow", node, bare, terminationGracePeriodSeconds=600, volumes=[{"name": "tmp", "emptyDir": {}}])
    fleet.ns.run_pod("kept", node, annotated({"lifeboat.sh/drain": "skip", "lifeboat.sh/drain-order": "first"}))
    reader = fleet.cluster.add_user(
        [
            rule("nodes pods services persistentvolumeclaims", "get list"),
            rule("poddisruptionbudgets", "list", "policy"),
            rule("deployments", "list", "apps"),
        ]
    )
    kubeconfig = fleet.cluster.kubeconfig(reader.identity)

    outlook = Command(fleet, "plan", node.name, "-o", "json", kubeconfig=kubeconfig).json()

    assert risks_of(outlook) == {
        ("deployment/lone", "LoneReplica"),
        ("deployment/strict", "BudgetNeverAllows"),
        ("deployment/strict", "LoneReplica"),
        ("pod/twice", "OverlappingBudgets"),
        ("pod/twice", "Unmanaged"),
        ("pod/slow", "GraceCutShort"),
        ("pod/slow", "LocalData"),
        ("pod/slow", "Unmanaged"),
        ("pod/kept", "InvalidAnnotation"),
    }
    fates = {
        each["workload"]: (each["fate"], each["atSeconds"], each["graceSeconds"])
        for each in outlook["nodes"][0]["pods"]
    }
    assert [fates[each] for each in ("deployment/strict", "pod/slow", "pod/kept")] == [
        ("Deleted", 85, 30),
        ("Evicted", 0, 115),
        ("Stays", None, None),
    ]
    assert [fates[f"deployment/{each}"][0] for each in ("covered", "plain")] == ["ReplacedFirst"] * 2
    without = Command(fleet, "plan", node.name, "--replace-first=false", "-o=json").json()
    assert ("deployment/plain", "LoneReplica") in risks_of(without)
    text = Command(fleet, "plan", node.name, "--fail-on-risk", kubeconfig=kubeconfig)
    assert (text.wait(), text.output().count("Fix: "), text.log()) == (3, 9, "")
    shown = OnTerminal(fleet, "plan", node.name, env={"NO_COLOR": "1"}, kubeconfig=kubeconfig).succeed()
    assert (max(map(len, shown.splitlines())) <= 80, shown.split()) == (True, text.output().split())
    assert reader.requests.writes() == []


def test_a_plan_foretells_what_the_drain_then_does(fleet):
    node = fleet.node()
    takes_its_time = {STOP_SECONDS: "60"}
    fleet.ns.run_pod("first", node, annotated(takes_its_time), terminationGracePeriodSeconds=2)
    fleet.ns.run_pod(
        "second", node, annotated({"lifeboat.sh/drain-order": "-1", **takes_its_time}), terminationGracePeriodSeconds=1
    )
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=3)
    foretold = Command(fleet, "plan", node.name, "--notice=14s", "-o", "json").json()["nodes"][0]["pods"]
    assert [(each["name"], each["atSeconds"]) for each in foretold] == [("second", 0), ("first", 1), ("db", 6)]
    fleet.start().await_log("Leading")

    Command(fleet, "drain", node.name, "--deadline=14s").succeed()

    done = [each for each in fleet.requests.writes() if each.resource in ("pods", "pods/eviction") and each.accepted]
    assert [(each.name, "Deleted" if each.verb == "delete" else "Evicted", each.grace) for each in done] == [
        (each["name"], each["fate"], each["graceSeconds"]) for each in foretold
    ]


def test_with_no_node_it_audits_the_spot_nodes_by_workload(fleet):
    nothing = Command(fleet, "plan", "--fail-on-risk")
    assert ("0 nodes" in nothing.succeed(), "No node has one of the usual spot labels" in nothing.log()) == (True, True)
    fleet.ns.run_pod("on-demand", fleet.node())
    nodes = [pool_node(fleet, **SPOT) for _ in range(6)]
    app = App(fleet, replicas=6, pod={"terminationGracePeriodSeconds": 300})
    audit = Command(fleet, "plan", "--fail-on-risk")
    used = len({each["spec"]["nodeName"] for each in app.pods()})
    assert audit.wait() == 3
    assert f"deployment/web in {fleet.ns.name}\n  GraceCutShort (6 pods on {used} nodes)" in audit.output()
    assert f"{len(nodes)} nodes with 6 pods" in audit.output()
    assert "No pod would be hurt" in Command(fleet, "plan", "--fail-on-risk", "--notice=10m").succeed()


def test_status_shows_each_notice_with_what_blocks_it_and_the_repairs_held_back(estate):
    assert Command(estate, "status").succeed() == "No node has a notice.\n"
    watching = Command(estate, "status", "-w")
    spot, planned, broken = (estate.node() for _ in range(3))
    estate.blocked_pod("db", spot)
    spec = {"paused": True, "conditions": [{"type": "Ready", "status": "False", "toleration": "0s"}]}
    estate.api.create(
        POLICIES,
        {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "RepairPolicy", "metadata": {"name": "all"}, "spec": spec},
    )
    broken.set_ready("False")
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 600), description="\x1b[2J\u009b2Jwiped")
    planned.add_notice("reboot", "ScheduledEvent", start=rfc3339(time.time() + 3.5 * 86400))
    estate.start("--enable-node-repair")
    await_blocked(spot)
    watching.await_output("Repairs held back")

    text = Command(estate, "status", "-o", "wide").succeed()

    assert re.search(
        rf"{spot.name} +SpotInterruption +in \dm\S* +Draining +1 .*wiped\n  {estate.ns.name}/db: budget db allows", text
    )
    assert re.search(rf"{planned.name} +ScheduledEvent +in 3d11h +Scheduled", text)
    assert re.search(rf"Repairs held back\n  {broken.name} \(Ready=False, policy all\)", text)
    assert not re.search("[\x1b\u009b]", text)
    state = Command(estate, "status", spot.name, "-o", "json").json()
    assert [(each["cause"], each["phase"], each["podsLeft"], len(each["blockers"])) for each in state["nodes"]] == [
        ("SpotInterruption", "Draining", 1, 1)
    ]
    estate.unblock("db")
    await_drained(spot)
    watching.await_output("Drained")
    watching.signal(signal.SIGINT)
    assert watching.wait() == 130


def test_it_is_a_kubectl_plugin_with_completion(fleet):
    node = fleet.node()
    for name in ("lifeboat", "kubectl-lifeboat", "kubectl_complete-lifeboat"):
        (fleet.folder / name).symlink_to(BINARY)
    env = {
        "PATH": f"{fleet.folder}:{os.environ['PATH']}",
        "HOME": str(fleet.folder),
        "KUBECONFIG": str(fleet.cluster.admin_kubeconfig),
    }
    env |= SAFE_ENVIRONMENT | {"INSTANCE_METADATA_URL": NOWHERE, "AWS_ENDPOINT": NOWHERE}

    def run(*command):
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True, timeout=60).stdout

    def tab(line):
        script = 'source <(lifeboat completion bash); COMP_LINE=$1 COMP_POINT=${#1}; _lifeboat; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, "bash", line).split()

    safe = [f"--metadata-url={NOWHERE}", f"--aws-endpoint={NOWHERE}"]
    assert json.loads(run("kubectl", "lifeboat", *safe, "--context", "lab", "status", "-o", "json"))["nodes"] == []
    assert "  kubectl lifeboat drain node-1 --deadline 5m" in run("kubectl", "lifeboat", "drain", "--help")
    assert run("kubectl", "__complete", "lifeboat", "drain", "no").split() == [node.name, ":4"]
    assert tab("lifeboat re") == ["reboot", "restore", "retry", "resume"]
    assert tab("lifeboat plan --f") == ["--fail-on-risk"]
    assert tab("lifeboat status -o ") == ["json", "wide"]
    assert tab("lifeboat --context lab drain ") == [node.name]


@pytest.mark.parametrize("command", ["", "plan", "drain", "restore", "status", "agent", "controller", "cleanup"])
def test_help_has_examples_and_fits_80_columns(tmp_path, command):
    process = Lifeboat([*command.split(), "--help"], tmp_path, binary=BINARY)
    assert process.wait() == 0
    assert max(map(len, process.log().splitlines())) <= 80
    assert "xamples" in process.log()


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    process = Lifeboat(["stauts"], tmp_path, binary=BINARY)
    assert (process.wait(), "Did you mean status?" in process.log()) == (2, True)
