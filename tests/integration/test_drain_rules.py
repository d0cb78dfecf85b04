"""DrainRule, and the annotation leave-by."""

import time

import pytest
from by_hand import Command
from fleet import await_drained, await_notice
from scene import RECORD, annotated, lingering, of_app, rule
from workloads import App, pool_node

from lab.api import ApiError
from lab.metadata import Metadata
from lab.objects import Namespace
from lab.platforms import OUR_DRAIN_RULES
from lab.waiting import rfc3339, to_epoch, wait_for

LEAVE_BY = "lifeboat.sh/leave-by"
WAITS = annotated({"lifeboat.sh/drain": "wait"})


def add_rule(stage, name, app=None, **spec):
    spec |= {"podSelector": {"matchLabels": {"app": app}}} if app else {}
    header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "DrainRule", "metadata": {"name": name}}
    stage.api.create(OUR_DRAIN_RULES, {**header, "spec": spec})


def leave_by(stage, pod):
    return (stage.ns.pod_metadata(pod, "annotations") or {}).get(LEAVE_BY)


@pytest.mark.parametrize("evacuator", ["controller", "agent", "command"])
def test_the_first_rule_by_name_counts_and_a_pods_own_annotation_beats_it(fleet, evacuator):
    node, other = fleet.node(), Namespace(fleet.api)
    fleet.api.patch(fleet.ns.path, {"metadata": {"labels": {"team": fleet.ns.name}}})
    add_rule(fleet, "b-later", "ceph", behavior="Evict")
    add_rule(fleet, "a-storage", "ceph", behavior="Skip", namespaceSelector={"matchLabels": {"team": fleet.ns.name}})
    add_rule(fleet, "c-proxy", "proxy", order=500)
    add_rule(fleet, "d-batch", "batch", behavior="Wait")
    other.run_pod("elsewhere", node, of_app("ceph"))
    for name, metadata in {
        "ceph": of_app("ceph"),
        "willing": of_app("ceph", {"lifeboat.sh/drain": "evict"}),
        "proxy": of_app("proxy"),
        "batch": of_app("batch"),
    }.items():
        fleet.ns.run_pod(name, node, metadata)

    pods = Command(fleet, "plan", node.name, "-o", "json").json()["nodes"][0]["pods"]
    assert {each["name"]: (each["rule"].removeprefix("DrainRule "), each["tier"]) for each in pods} == {
        "elsewhere": ("b-later", 0),
        "ceph": ("a-storage", 0),
        "willing": ("", 0),
        "proxy": ("c-proxy", 500),
        "batch": ("d-batch", 0),
    }
    assert f"By DrainRule a-storage: {fleet.ns.name}/ceph" in Command(fleet, "plan", node.name).succeed()

    if evacuator == "command":
        Command(fleet, "drain", node.name)
    elif evacuator == "agent":
        metadata = fleet.enter_context(Metadata())
        fleet.start_agent(node, metadata, "lifeboat-agent")
        metadata.await_polls(count=2)
        metadata.interrupt(600)
    else:
        node.add_notice("by-hand", "Manual")
        fleet.start()
    wait_for("the first tier", lambda: len(node.pods()) == 3 and "DrainRule d-batch" in node.drain_status())
    assert not fleet.ns.is_stopping("proxy")
    fleet.ns.remove_pod("batch")
    await_drained(node)
    assert [each["metadata"]["name"] for each in node.pods()] == ["ceph"]


def test_a_rule_can_have_a_pod_replaced_first(fleet):
    node = pool_node(fleet)
    app = App(fleet)
    add_rule(fleet, "web", "web", behavior="ReplaceFirst")
    fleet.start()
    node.add_notice("by-hand", "Manual")
    app.await_detached()
    pool_node(fleet)
    await_drained(node)
    app.await_whole()


def test_a_rule_that_cannot_be_followed_holds_the_drains_that_can_wait(fleet):
    node = fleet.node()
    add_rule(fleet, "storage", behavior="Skip", namespaceSelector={"matchLabels": {"team": "storage"}})
    rights = [
        rule("nodes nodes/status pods", "get list watch patch"),
        rule("drainrules pauses", "list watch", "lifeboat.sh"),
    ]
    fleet.become(fleet.cluster.add_user(rights))
    node.add_notice("work", "Manual", paced=True)
    fleet.start("--leader-elect=false")
    assert "Namespaces cannot be read" in await_notice(node, hold="MissingPrerequisite")["holdMessage"]


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"behavior": "skip"}, "spec.behavior"),
        ({"order": "last"}, "spec.order"),
        ({"podSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "spec.podSelector"),
    ],
)
def test_a_wrong_rule_is_refused_by_the_fields_name(fleet, spec, field):
    with pytest.raises(ApiError, match=field):
        add_rule(fleet, "wrong", **spec)


def test_a_pod_that_is_waited_for_is_told_its_last_safe_moment_as_that_changes(fleet):
    node = fleet.node()
    fleet.ns.run_pod("training", node, WAITS, terminationGracePeriodSeconds=60)
    fleet.ns.run_pod("plain", node, lingering())
    fleet.start()
    node.add_notice("by-hand", "Manual")
    wait_for("the first word", lambda: leave_by(fleet, "training") == "unset")

    deadline = rfc3339(time.time() + 600)
    node.add_notice("spot", "SpotInterruption", deadline=deadline)
    wait_for("the time", lambda: leave_by(fleet, "training") == rfc3339(to_epoch(deadline) - 5 - 60))
    assert (leave_by(fleet, "plain"), len(fleet.requests.of("patch", "pods"))) == (None, 2)


@pytest.mark.parametrize("undone_by", ["the same leader", "a new leader", "restore"])
def test_the_word_is_taken_back_when_the_drain_is_called_off(fleet, undone_by):
    node = fleet.node()
    fleet.ns.run_pod("training", node, WAITS)
    leader = fleet.start()
    node.add_notice("by-hand", "Manual")
    wait_for("the word", lambda: leave_by(fleet, "training"))
    if undone_by != "the same leader":
        fleet.crash_leader(leader)
    if undone_by == "restore":
        Command(fleet, "restore", node.name).succeed()
    else:
        node.annotate("notice.lifeboat.sh/by-hand", None)
    if undone_by == "a new leader":
        fleet.start()
    wait_for("the record to go", lambda: RECORD not in node.annotations())
    assert (leave_by(fleet, "training"), node.is_cordoned()) == (None, False)


def test_rules_too_long_for_a_node_still_reach_an_evacuator_that_cannot_read_them(fleet):
    node = fleet.node()
    absent = [f"a-namespace-with-a-long-name-{index}" for index in range(3000)]
    names = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": [*absent, fleet.ns.name]}
    add_rule(fleet, "a-other", "other", behavior="Wait", namespaceSelector={"matchExpressions": [names]})
    add_rule(fleet, "b-storage", "ceph", behavior="Skip", namespaceSelector={"matchExpressions": [names]})
    fleet.ns.run_pod("ceph", node, of_app("ceph"))
    fleet.ns.run_pod("web", node)
    fleet.start().await_log("Leading")

    # The command goes by the rules that the controller has stored, to tell which pods are left.
    Command(fleet, "drain", node.name).succeed()

    assert [each["metadata"]["name"] for each in fleet.ns.pods()] == ["ceph"]
    stored = {each["origin"]: each for each in node.record()["terms"]["rules"]["bySelector"]}
    assert stored["DrainRule b-storage"]["namespaces"]["matchExpressions"][0]["values"] == [fleet.ns.name]
