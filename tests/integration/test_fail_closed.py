"""While a Pause, a rule or a guard cannot be read, what can wait does, and a cloud's deadline is still met."""

import threading

import pytest
from by_hand import Command
from estate import REPAIR, await_hold, set_condition
from fleet import await_blocked, await_drained, await_notice
from scene import of_app, rule
from test_machines import reclaim

from lab.api import ApiError
from lab.metadata import Metadata
from lab.platforms import CLUSTER_API, MAINTENANCES, OUR_DRAIN_RULES, PAUSES, POLICIES
from lab.servers import Reply
from lab.waiting import wait_for


class Outage:
    """Of one resource. Watches that are open when it begins are broken."""

    def __init__(self, stage, resource):
        self._meddler = stage.meddler()
        self._meddler.intercept = self._intercept
        self._resource = resource
        self._ended = threading.Event()
        stage.callback(self._ended.set)
        self.kind = None

    def end(self):
        self.kind = None
        self._ended.set()

    def _intercept(self, request):
        if not request.path.partition("?")[0].endswith(f"/{self._resource}"):
            return None
        if self.kind == "slow":
            self._ended.wait(120)
        elif self.kind:
            return Reply(int(self.kind))
        reply = self._meddler.forward(request)
        return Reply(reply.status, self._until_it_begins(reply.body), reply.headers)

    def _until_it_begins(self, pieces):
        for piece in pieces:
            if self.kind:
                return
            yield piece


def add_rule(stage, **spec):
    header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "DrainRule", "metadata": {"generateName": "rule-"}}
    stage.api.create(OUR_DRAIN_RULES, {**header, "spec": {"behavior": "Skip", **spec}})


@pytest.mark.parametrize("resource", ["pauses", "drainrules"])
@pytest.mark.parametrize("kind", ["slow", "500", "403"])
def test_from_the_start_nothing_that_can_wait_is_moved_or_ended_and_a_spot_node_is_drained(estate, resource, kind):
    by_hand, paced, broken, deleted, spot = nodes = estate.ec2_nodes(5)
    for node in nodes:
        estate.ns.run_pod(node.name, node)
    outage = Outage(estate, resource)
    outage.kind = kind
    by_hand.add_notice("by-hand", "Manual")
    paced.add_notice("alert", "Manual", paced=True)
    set_condition(broken)
    estate.policy()
    estate.start_on_aws(REPAIR, "--machine-api=cluster-api", "--max-concurrent-drains=5")
    machine = estate.hooked_machine(CLUSTER_API, deleted)
    machine.delete()
    reclaim(spot)

    await_drained(spot)
    assert resource.removeprefix("drain") in await_notice(by_hand, hold="MissingPrerequisite")["holdMessage"].lower()
    estate.await_renewals(3)
    assert [each.name for each in estate.requests.evictions()] == [spot.name]
    assert (paced.is_cordoned(), machine.has_our_hook(), estate.state_of(broken)) == (False, True, "running")

    outage.end()
    await_drained(by_hand, paced, deleted)
    estate.await_terminated(broken)


def test_a_pause_that_is_made_after_the_reads_have_begun_to_fail_is_not_missed(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    outage = Outage(estate, "pauses")
    estate.policy()
    estate.start_on_aws(REPAIR)
    set_condition(node)
    await_blocked(node)

    outage.kind = "500"
    pause = estate.pause(reason="incident")
    await_notice(node, hold="MissingPrerequisite")
    estate.unblock("db")
    estate.await_renewals(3)
    assert (estate.ns.is_stopping("db"), estate.state_of(node)) == (False, "running")

    outage.end()
    await_notice(node, hold="Paused")
    estate.api.delete(pause)
    estate.await_terminated(node)


def test_a_machine_is_not_ended_during_a_pause_that_a_silent_watch_has_yet_to_show(estate):
    node = estate.ec2_node()
    meddler = estate.meddler()

    def silent():
        yield b"\n"
        meddler.hang()

    meddler.intercept = lambda each: Reply(body=silent()) if "/pauses?" in each.path and "watch" in each.path else None
    estate.policy()
    estate.start_on_aws(REPAIR)
    wait_for("the watch", lambda: [each for each in meddler.seen if "/pauses?" in each.path and "watch" in each.path])
    estate.pause(reason="incident")

    set_condition(node)

    assert "incident" in await_hold(node, "StepFailing")["message"]
    assert estate.state_of(node) == "running"


def test_no_node_of_a_maintenance_starts_while_the_pauses_cannot_be_read(night):
    node = night.node()
    outage = Outage(night.estate, "pauses")
    outage.kind = "500"
    night.start()

    night.plan().await_status("Pauses", reason="MissingPrerequisite")
    night.assert_nothing_starts()

    outage.end()
    night.reboot(node)


def test_an_agent_whose_role_lacks_the_pauses_says_so_and_still_serves_a_spot_notice(fleet):
    node, metadata = fleet.node(), fleet.enter_context(Metadata())
    fleet.ns.run_pod("app", node)
    rights = [rule("nodes nodes/status pods", "get list watch patch"), rule("pods/eviction", "create")]
    fleet.start_agent(node, metadata, rights)

    node.add_notice("by-hand", "Manual")
    assert "may not list pauses" in await_notice(node, hold="MissingPrerequisite")["holdMessage"]
    assert not fleet.ns.is_stopping("app")

    metadata.interrupt()
    await_drained(node)


def test_a_pools_drain_touches_no_node_during_a_pause_and_one_node_can_ignore_it(fleet):
    first, second, urgent = fleet.node({"pool": "a"}), fleet.node({"pool": "a"}), fleet.node()
    fleet.ns.run_pod("app", urgent)
    pause = fleet.pause(reason="incident")

    pool = Command(fleet, "drain", "-l", "pool=a")
    pool.await_log("incident")
    Command(fleet, "drain", urgent.name, "--ignore-pause").succeed()
    assert [(each.is_cordoned(), each.taints()) for each in (first, second)] == [(False, {})] * 2
    refused = Command(fleet, "drain", "-l", "pool=a", "--ignore-pause")
    assert (refused.wait(), "is for one node" in refused.log()) == (1, True)

    fleet.api.delete(pause)
    pool.succeed()


@pytest.mark.parametrize(
    ("path", "kind", "field", "spec"),
    [
        (PAUSES, "Pause", "nodeSelector", {}),
        (OUR_DRAIN_RULES, "DrainRule", "podSelector", {"behavior": "Skip"}),
        (OUR_DRAIN_RULES, "DrainRule", "namespaceSelector", {"behavior": "Skip"}),
        (MAINTENANCES, "Maintenance", "nodeSelector", {"steps": ["Reboot"]}),
        (POLICIES, "RepairPolicy", "nodeSelector", {}),
        ("/apis/lifeboat.sh/v1alpha1/nodeagents", "NodeAgent", "nodeSelector", {}),
    ],
)
def test_a_misspelt_selector_is_refused_with_the_right_spelling(fleet, path, kind, field, spec):
    header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": kind, "metadata": {"name": "slip"}}
    for selector, right in (
        ({"matchlabels": {"a": "b"}}, "matchLabels"),
        ({"matchexpressions": []}, "matchExpressions"),
    ):
        with pytest.raises(ApiError, match=f"spelt {right}"):
            fleet.api.create(path, {**header, "spec": {**spec, field: selector}})


def test_a_slip_that_the_schema_lets_through_pauses_every_node_and_says_why(fleet):
    node = fleet.node()
    fleet.pause(reason="incident", nodeSelector={"labels": {"pool": "db"}})
    fleet.start()

    node.add_notice("alert", "Manual", paced=True)

    assert 'nodeSelector has "labels"' in await_notice(node, hold="Paused")["holdMessage"]


def test_a_rule_with_such_a_slip_holds_the_drains_that_it_might_have_concerned(fleet):
    node = fleet.node()
    fleet.ns.run_pod("ceph", node, of_app("ceph"))
    add_rule(fleet, podSelector={"labels": {"app": "ceph"}})
    fleet.start()

    node.add_notice("by-hand", "Manual")

    assert 'podSelector has "labels"' in await_notice(node, hold="MissingPrerequisite")["holdMessage"]
    assert not fleet.ns.is_stopping("ceph")
