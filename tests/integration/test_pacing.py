"""How many nodes the controller drains at once."""

import time

from by_hand import Command
from estate import CONTROL_PLANE, REPAIR, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import lingering

from lab.waiting import rfc3339, wait_for

POOL = "karpenter.sh/nodepool"
LEAVING = "lifeboat.sh/leaving"


def busy_node(fleet, labels=None):
    """Its drain lasts until finish()."""
    node = fleet.node(labels)
    fleet.ns.add_pod(node.name, node)
    fleet.ns.run_pod(f"slow-{node.name}", node, lingering())
    return node


def finish(fleet, node):
    fleet.ns.remove_pod(f"slow-{node.name}")
    await_drained(node)


def schedule(node, minutes=30):
    node.add_notice("work", "ScheduledEvent", start=rfc3339(time.time() + minutes * 60))


def cordoned(nodes):
    return [node for node in nodes if node.is_cordoned()]


def await_settled(nodes):
    for node in nodes:
        wait_for("a cordon or a refusal", lambda node=node: node.is_cordoned() or node.events("DrainQueued"))


def test_a_tenth_of_each_group_drains_at_once_by_deadline_and_spot_jumps_the_queue(fleet):
    """nth#576, draino#89"""
    for _ in range(16):
        fleet.node({POOL: "big"})
    big = [busy_node(fleet, {POOL: "big"}) for _ in range(5)]
    small = [busy_node(fleet, {POOL: "small"}) for _ in range(2)]
    for minutes, node in enumerate([*reversed(big), *small]):
        schedule(node, 30 + minutes)

    fleet.start()
    await_settled(big + small)
    assert cordoned(big + small) == [big[3], big[4], small[0]]
    assert f"2 drains may run at a time among the nodes with {POOL}=big" in big[0].events("DrainQueued")[0]["message"]

    finish(fleet, big[4])
    wait_for("the next", big[2].is_cordoned)
    big[0].add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    wait_for("the spot node", big[0].is_cordoned)
    assert not big[1].is_cordoned()
    assert not fleet.ns.is_stopping(big[1].name)


def test_one_control_plane_node_at_a_time_whatever_its_group(fleet):
    """mao#1066"""
    nodes = [busy_node(fleet, {**CONTROL_PLANE, POOL: name}) for name in ("a", "b")]
    for minutes, node in enumerate(nodes):
        schedule(node, 30 + minutes)
    fleet.start("--max-concurrent-drains=100%")

    assert nodes[0].name in await_event(nodes[1], "DrainQueued")["message"]
    assert cordoned(nodes) == nodes[:1]
    finish(fleet, nodes[0])
    wait_for("the second", nodes[1].is_cordoned)


def test_slots_come_from_live_nodes_so_a_new_leader_counts_them_and_a_deleted_node_frees_one(fleet):
    """kured#137"""
    holder, waiter = busy_node(fleet), busy_node(fleet)
    schedule(holder, 50)
    first = fleet.start()
    wait_for("the first drain", holder.is_cordoned)
    fleet.crash_leader(first)
    schedule(waiter, 20)

    fleet.start()
    await_event(waiter, "DrainQueued")
    assert not waiter.is_cordoned()

    fleet.api.delete(holder.path)
    wait_for("the second drain", waiter.is_cordoned)


def test_a_person_never_waits_and_a_deadline_stops_waiting_ten_minutes_ahead(fleet):
    holder, by_hand, nearly_due = fleet.node(), fleet.node(), fleet.node()
    fleet.blocked_pod("db", holder)
    schedule(holder)
    fleet.start()
    await_blocked(holder)

    by_hand.add_notice("by-hand", "Manual")
    schedule(nearly_due, 10.1)

    await_drained(by_hand, nearly_due)
    assert by_hand.events("DrainQueued") == []
    assert nearly_due.events("DrainQueued") != []
    assert not fleet.ns.is_stopping("db")


def test_a_queued_drain_whose_notice_has_ended_never_starts(fleet):
    """draino#50"""
    holder, waiter, last = busy_node(fleet), busy_node(fleet), busy_node(fleet)
    for minutes, node in enumerate((holder, waiter, last)):
        schedule(node, 30 + minutes)
    fleet.start()
    await_settled([holder, waiter, last])

    waiter.annotate("notice.lifeboat.sh/work", None)
    finish(fleet, holder)

    wait_for("the last", last.is_cordoned)
    assert waiter.events("Cordon") == []


def test_rebalance_drains_are_paced_by_the_chosen_label_and_count(fleet):
    """karpenter-aws#2813"""
    nodes = [busy_node(fleet, {"team": "a", POOL: str(index)}) for index in range(3)]
    for node in nodes:
        node.add_notice("advice", "RebalanceRecommendation")
    fleet.start("--enable-rebalance-draining", "--node-group-label=team", "--max-concurrent-drains=2")
    await_settled(nodes)
    assert len(cordoned(nodes)) == 2


def test_fifty_manual_notices_can_ask_to_be_paced_and_a_node_that_waits_is_tainted(fleet):
    first, second, called_off = nodes = [busy_node(fleet) for _ in range(3)]
    fleet.start()
    for node in nodes:
        node.add_notice("alert", "Manual", paced=True)
        await_settled([node])

    for node in (second, called_off):
        assert wait_for("the taint", node.taints)[LEAVING]["effect"] == "PreferNoSchedule"
    assert (cordoned(nodes), first.taints()) == ([first], {})

    called_off.annotate("notice.lifeboat.sh/alert", None)
    finish(fleet, first)
    wait_for("the second", second.is_cordoned)
    wait_for("the taints to go", lambda: second.taints() == called_off.taints() == {})


def test_a_stalled_drain_keeps_its_groups_slot_and_holds_up_neither_another_pool_nor_a_repair(estate):
    """karpenter#2398"""
    stuck, same_pool, other_pool = (estate.node({POOL: name}) for name in "aab")
    estate.blocked_pod("db", stuck)
    schedule(stuck)
    first = estate.start("--workers=1", "--stalled-drain-timeout=4s")
    await_blocked(stuck)
    schedule(other_pool)
    await_notice(other_pool, hold="ClusterLimit")

    assert "db, since" in await_event(stuck, "DrainStalled")["message"]
    await_drained(other_pool)
    wait_for("it to be stored", lambda: stuck.record()["remaining"].get("stalled"))
    assert "The drain has stalled" in Command(estate, "status").succeed()

    estate.stop(first)
    estate.policy(steps=["Drain"])
    broken = estate.node({POOL: "a"})
    set_condition(broken)
    schedule(same_pool)
    estate.start(REPAIR)  # It takes the last leader's word, long before its own ten minutes are over.
    await_drained(broken)
    await_notice(same_pool, hold="GroupLimit")

    estate.unblock("db")
    await_drained(stuck, same_pool)
