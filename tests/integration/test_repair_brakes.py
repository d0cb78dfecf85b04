"""What holds a repair back. Each hold is an Event, and is in the policy's status."""

import pytest
from estate import GPU, REPAIR, await_hold, repair_of, set_condition
from fleet import await_blocked, await_event, await_notice

from lab.platforms import CLUSTER_API, KARPENTER
from lab.waiting import wait_for

ZONE = "topology.kubernetes.io/zone"


def test_above_max_unhealthy_nothing_is_cordoned_and_nodes_that_are_not_due_count(estate):
    """karpenter#2739, draino#89"""
    due, also_due, not_due, *_ = estate.ec2_nodes(6)
    estate.node({"pool": "other"})
    selector = {"matchExpressions": [{"key": "pool", "operator": "DoesNotExist"}]}
    policy = estate.policy("1h", maxUnhealthy="20%", maxConcurrent=2, nodeSelector=selector)
    for node, age in ((due, 3600), (also_due, 3600), (not_due, 0)):
        set_condition(node, age=age)
    estate.start_on_aws(REPAIR)

    assert "3 of the 6 nodes" in await_hold(due, "TooManyUnhealthy")["message"]
    policy.await_entry(also_due, phase="Held", reason="TooManyUnhealthy")
    assert [(each["status"], each["reason"]) for each in policy.status()["conditions"]] == [
        ("False", "TooManyUnhealthy")
    ]
    assert not due.is_cordoned()

    set_condition(not_due, status="True")  # 20% of 6 rounds up to 2.
    policy.await_entry(due, reason="Recovering")
    policy.edit(conditions=[{"type": GPU, "status": "False", "toleration": "1s"}])
    estate.await_terminated(due)
    estate.await_terminated(also_due)


def test_a_repair_counts_against_max_concurrent_until_its_node_is_gone(estate):
    first, second = estate.ec2_nodes(2)
    estate.policy()
    set_condition(first, age=20)
    set_condition(second, age=10)
    leader = estate.start_on_aws(REPAIR)
    estate.await_terminated(first)
    await_hold(second, "TooManyRepairs")
    estate.crash_leader(leader)
    estate.start_on_aws(REPAIR).await_log("TooManyRepairs")
    assert not second.is_cordoned()

    estate.api.delete(first.path)

    estate.await_terminated(second)


def test_repair_drains_are_paced_too(estate):
    first, second = estate.ec2_nodes(2)
    estate.blocked_pod("db", first)
    estate.policy(maxConcurrent=2, drainTimeout="5m")
    estate.start_on_aws(REPAIR)
    set_condition(first)
    await_blocked(first)
    set_condition(second)
    await_event(second, "DrainQueued")
    assert "start" not in await_notice(second)  # Its drainTimeout has not begun to run.


def begin_blocked_repair(estate):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    policy = estate.policy()
    estate.start_on_aws(REPAIR)
    set_condition(node)
    await_blocked(node)
    return node, policy


@pytest.mark.parametrize("brake", ["Paused", "DoNotRepair"])
def test_a_pause_or_an_annotation_calls_off_a_drain_until_it_is_lifted(estate, brake):
    """karpenter#2811"""
    node, policy = begin_blocked_repair(estate)

    def apply(on):
        policy.edit(paused=on) if brake == "Paused" else node.annotate(
            "lifeboat.sh/do-not-repair", "true" if on else None
        )

    apply(True)
    await_hold(node, brake)
    await_event(node, "Uncordon")
    estate.unblock("db")
    estate.await_renewals()
    assert (estate.ns.is_stopping("db"), estate.state_of(node)) == (False, "running")

    apply(False)
    estate.await_terminated(node)


def test_a_zone_of_three_is_held_when_over_half_is_unhealthy_and_a_smaller_one_is_not(estate):
    """karpenter#3193"""
    big, small = estate.ec2_nodes(3), estate.ec2_nodes(2)
    for node in big + small:
        node.patch({"metadata": {"labels": {ZONE: "big" if node in big else "small"}}})
    for node in big[:2] + small:
        set_condition(node)
    estate.policy(maxConcurrent=5)
    estate.start_on_aws(REPAIR)

    assert "2 of the 3 nodes in zone big" in await_hold(big[0], "ZoneUnhealthy")["message"]
    for node in small:
        estate.await_terminated(node)
    assert not any(node.is_cordoned() for node in big)

    estate.node({ZONE: "big"})  # Now it is only half.
    estate.await_terminated(big[0])


def test_a_replacement_that_fails_too_waits_and_a_new_leader_knows_it(estate):
    """karpenter#3193"""
    original, old_timer = estate.ec2_nodes(2)
    policy = estate.policy(maxConcurrent=3)
    first = estate.start_on_aws(REPAIR)
    set_condition(original)
    wait_for("the replacement to be recorded", lambda: "replacements" in policy.status())
    estate.await_renewals()
    estate.crash_leader(first)
    replacement = estate.ec2_node()
    set_condition(replacement)
    set_condition(old_timer)

    estate.start_on_aws(REPAIR)

    await_hold(replacement, "ReplacementsFailing")
    estate.await_terminated(old_timer)
    assert not replacement.is_cordoned()


def test_nodes_without_one_owner_that_can_act_are_reported_and_left_alone(estate):
    doubled, marked, unowned, paused = estate.ec2_nodes(4)
    nobodys = estate.node(provider_id="")
    machines = [estate.machine(CLUSTER_API, doubled), estate.machine(KARPENTER, doubled)]
    machines += [estate.machine(CLUSTER_API, unowned, owned=False), estate.machine(CLUSTER_API, paused)]
    machines[-1].annotate("cluster.x-k8s.io/paused")
    marked.annotate("cluster.x-k8s.io/machine", "in-another-cluster")
    expected = {
        doubled: ("NoSingleOwner", "two owners"),
        marked: ("NoSingleOwner", "marked as a Machine's"),
        nobodys: ("NoSingleOwner", "no owner"),
        unowned: ("NoStepLeft", "nothing would re-create"),
        paused: ("MachinePaused", "is paused"),
    }
    estate.policy(maxConcurrent=5)
    for node in expected:
        set_condition(node)
    estate.start_on_aws(REPAIR)

    for node, (reason, text) in expected.items():
        assert text in await_hold(node, reason)["message"]
        assert not node.is_cordoned()
    assert not any(each.is_deleted() for each in machines)
    assert estate.aws.calls == []


def test_policies_that_overlap_or_can_never_act_are_warned_of(estate):
    """mao#690"""
    node = estate.ec2_node()
    estate.machine(CLUSTER_API, estate.node({"pool": "machines"}), owned=False)
    never, willing = estate.policy(maxUnhealthy=0), estate.policy()
    empty = estate.policy(nodeSelector={"matchLabels": {"pool": "none"}})
    ownerless = estate.policy(nodeSelector={"matchLabels": {"pool": "machines"}})
    set_condition(node)
    estate.start_on_aws(REPAIR)

    never.await_warning("It can never act: maxUnhealthy is 0")
    willing.await_warning(never.name)
    empty.await_warning("matches no node")
    ownerless.await_warning("can take one of its steps")
    await_hold(node, "TooManyUnhealthy")

    estate.api.delete(never.path)
    estate.await_terminated(node)


def test_deleting_the_policy_calls_off_its_repair(estate):
    """nhc#266"""
    node, policy = begin_blocked_repair(estate)
    estate.api.delete(policy.path)
    await_event(node, "Uncordon")
    assert repair_of(node) == {}


def test_heartbeats_and_running_tolerations_cost_no_request(estate):
    healthy, broken = estate.ec2_nodes(2)
    policy = estate.policy("1h")
    set_condition(broken)
    estate.start_on_aws(REPAIR, "--machine-api=cluster-api")
    policy.await_entry(broken)
    await_event(broken, "NodeUnhealthy")
    estate.await_renewals(3)  # By then it has also looked for the owners' APIs once more.
    before = len(estate.requests.all())

    for _ in range(20):
        healthy.set_ready("True")
    estate.await_renewals()

    assert {each.resource for each in estate.requests.all()[before:]} == {"leases"}
    assert estate.aws.calls == []
