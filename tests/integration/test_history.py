"""What is known the morning after."""

import json
import time

import pytest
from by_hand import Command
from estate import REPAIR, set_condition
from fleet import await_blocked, await_drained
from receiver import Receiver
from scene import lingering, of_app
from workloads import App, pool_node

from lab import aws_events as events
from lab.lifeboat import RELEASED_BINARY
from lab.metadata import Metadata
from lab.objects import unique
from lab.platforms import EVACUATIONS
from lab.servers import Reply
from lab.waiting import rfc3339, wait_for

GROUP = {"karpenter.sh/nodepool": "spot"}


def specs_of(fleet, node):
    return [each["spec"] for each in fleet.api.items(EVACUATIONS) if each["spec"]["node"] == node.name]


def await_spec(fleet, node, **fields):
    """There must be no other."""
    wait_for(f"an Evacuation with {fields}", lambda: [e for e in specs_of(fleet, node) if fields.items() <= e.items()])
    [spec] = specs_of(fleet, node)
    return spec


def interrupt(node, seconds=120):
    node.add_notice("spot", "SpotInterruption", description="going", deadline=rfc3339(time.time() + seconds))


def add_old(api, name, age, **spec):
    when = rfc3339(time.time() - age)
    spec = {"node": name, "stages": {"cordon": when}, "nodeFate": "Deleted", "ended": when, **spec}
    api.create(
        EVACUATIONS,
        {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "Evacuation", "metadata": {"name": name}, "spec": spec},
    )


def test_it_names_each_pod_that_was_hurt_and_outlives_the_node(fleet):
    node = pool_node(fleet, **GROUP)
    [web] = App(fleet, pod={"terminationGracePeriodSeconds": 600}).names()
    fleet.ns.run_pod("quick", node, terminationGracePeriodSeconds=1)
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    fleet.ns.run_pod("stuck", node, lingering(), terminationGracePeriodSeconds=1)
    receiver = fleet.enter_context(Receiver())
    template = "{{ range .HurtPods }}{{ .Name }}{{ .Harms }} {{ end }}{{ first .HurtWorkloads }}"
    fleet.start(f"--webhook-url={receiver.url}", f"--webhook-template={template}").await_log("Leading")
    interrupt(node, 12)
    posted = receiver.await_post().body.decode()
    fleet.api.delete(node.path)

    spec = await_spec(fleet, node, nodeFate="Deleted")

    assert posted == f"db[PastBudget] stuck[LeftAtDeadline] {web}[GraceCut Outage] deployment/web in {fleet.ns.name}"
    assert [(each["name"], each["workload"], each["harms"]) for each in spec["hurt"]] == [
        ("db", "pod/db", ["PastBudget"]),
        ("stuck", "pod/stuck", ["LeftAtDeadline"]),
        (web, "deployment/web", ["GraceCut", "Outage"]),
    ]
    assert (spec["hurt"][2]["grace"], spec["hurt"][2]["fullGrace"]) == (fleet.requests.evictions(web)[0].grace, 600)
    assert (spec["outcome"], spec["podsLeftWell"], spec["podsHurt"]) == ("DeadlineMissed", 1, 3)
    assert (spec["group"], spec["instance"]) == ("karpenter.sh/nodepool=spot", node.instance_id)
    assert list(spec["stages"]) == ["cordon", "evict", "prepare"]
    assert "quick" not in str(spec)
    columns = fleet.cluster.kubectl("get", "evacuations", "--no-headers").split()
    assert columns[1:7] == [node.name, "SpotInterruption", "DeadlineMissed", "1", "3", "Deleted"]

    summary = Command(fleet, "history").succeed()
    assert summary.startswith("1 evacuation in the last 24h: 1 pod moved, 3 hurt.")
    rows = [line.split() for line in summary.splitlines()]
    assert ["SpotInterruption", "1", "1", "3"] in rows
    assert ["karpenter.sh/nodepool=spot", "1", "1", "3"] in rows
    assert [fleet.ns.name, "deployment/web", "1", "1", "GraceCut,", "1", "Outage,", "on", node.name] in rows
    timeline = Command(fleet, "history", node.name).succeed()
    order = [
        "notice: going",
        "cordoned",
        "of its 10m of grace",
        "past its budget",
        "the deadline passed",
        "Node is gone",
    ]
    assert sorted(order, key=timeline.index) == order


def test_the_command_picks_by_time_node_and_namespace(fleet):
    def hurt(space):
        return [{"namespace": space, "name": "p", "workload": "deployment/d", "harms": ["GraceCut"]}]

    add_old(fleet.api, "lately", 3600, hurt=hurt("shop") + hurt("shops"), pods=5)
    add_old(fleet.api, "harmless", 7200, pods=2)
    add_old(fleet.api, "long-ago", 3 * 86400, hurt=hurt("shop"), pods=1)

    def found(*flags):
        history = Command(fleet, "history", "-ojson", *flags).json()
        return [each["node"] for each in history["evacuations"]], history["summary"]["podsHurt"]

    assert found() == (["harmless", "lately"], 2)
    assert found("--since=90m") == (["lately"], 2)
    assert found("--since", "7d", "-n", "shop") == (["long-ago", "lately"], 2)
    assert found("long-ago") == (["long-ago"], 1)
    assert Command(fleet, "history", "other").succeed() == "No evacuation of other.\n"


def test_without_the_crd_there_is_no_history_and_no_error(scene):
    assert "does not have the CRD" in Command(scene, "history").succeed()
    assert Command(scene, "history", "-ojson").json()["evacuations"] == []


@pytest.mark.parametrize("moment", ["blocked", "forced", "drained"])
@pytest.mark.parametrize("ending", ["Deleted", "Restored"])
def test_there_is_one_whenever_the_controller_crashes(fleet, moment, ending):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    fleet.ns.run_pod("slow", node, lingering(), terminationGracePeriodSeconds=1)
    controller = fleet.start()
    controller.await_log("Leading")
    node.add_notice("by-hand", "Manual", deadline=rfc3339(time.time() + (3600 if moment == "blocked" else 9)))
    if moment == "blocked":
        await_blocked(node)
    else:
        wait_for("the harm to be stored", lambda: node.record().get("account", {}).get("hurt"))
    if moment != "drained":
        fleet.crash_leader(controller)
        controller = fleet.start()
        fleet.unblock("db")
    fleet.ns.remove_pod("slow")
    await_spec(fleet, node, podsLeft=0)
    fleet.crash_leader(controller)
    fleet.api.delete(node.path) if ending == "Deleted" else Command(fleet, "restore", node.name).succeed()

    fleet.start()

    spec = await_spec(fleet, node, nodeFate=ending)
    assert (spec["pods"], [each["kind"] for each in spec["causes"]]) == (2, ["Manual"])
    past_budget = [each["name"] for each in spec.get("hurt", []) if "PastBudget" in each["harms"]]
    assert past_budget == ([] if moment == "blocked" else ["db"])


def test_a_standby_writes_what_ended_while_nobody_led(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    leader = fleet.start("--pod-name=a")
    fleet.await_leader("a")
    fleet.start("--pod-name=b")
    wait_for("both to watch", lambda: len(fleet.requests.of("watch", "nodes")) == 2)
    interrupt(node)
    await_blocked(node)
    fleet.crash(leader)
    fleet.api.delete(node.path)

    spec = await_spec(fleet, node, nodeFate="Deleted", outcome="Unfinished", podsLeftWell=0)

    assert [(each["name"], each["harms"]) for each in spec["hurt"]] == [("db", ["LeftOnNode"])]


def test_a_drain_that_no_controller_saw_is_written_later_and_the_next_is_another(fleet):
    node = fleet.node()
    fleet.ns.run_pod("app", node)
    Command(fleet, "drain", node.name).succeed()
    Command(fleet, "restore", node.name).succeed()
    first = fleet.start()
    spec = await_spec(fleet, node, nodeFate="Restored", outcome="Drained", podsLeftWell=1)
    assert spec["causes"][0]["endedAs"] == "Withdrawn"
    fleet.stop(first)

    fleet.start()
    Command(fleet, "drain", node.name).succeed()

    wait_for("a second", lambda: len(specs_of(fleet, node)) == 2)
    assert spec in specs_of(fleet, node)
    assert (len(fleet.requests.of("create", "evacuations")), fleet.requests.of("patch", "evacuations")[1:]) == (2, [])


def test_it_covers_a_drain_by_an_agent_of_the_last_release(fleet):
    node, metadata = fleet.node(), fleet.enter_context(Metadata())
    metadata.interrupt()
    fleet.start_agent(node, metadata, "lifeboat-agent", binary=RELEASED_BINARY)
    await_drained(node)
    fleet.start()
    await_spec(fleet, node, outcome="Drained")


def test_it_covers_a_repair(estate):
    node = estate.ec2_node()
    estate.policy()
    estate.start_on_aws(REPAIR)
    set_condition(node)
    estate.await_terminated(node)
    wait_for("the step", lambda: any(each.get("steps") for each in specs_of(estate, node)))
    estate.api.delete(node.path)

    spec = await_spec(estate, node, nodeFate="Deleted", outcome="Drained")

    assert (spec["causes"][0]["kind"], spec["steps"][-1]["name"]) == ("Repair", "Replace")


def test_it_covers_a_maintenance_and_its_failure(night):
    first, second = night.pool(2)
    night.start()
    night.plan(returnTimeout="8s")
    night.reboot(first)
    night.await_job(second)

    done = await_spec(night.estate, first, nodeFate="Restored", outcome="Drained")
    failed = await_spec(night.estate, second, outcome="Failed")

    assert ([each["kind"] for each in done["causes"]], [each["name"] for each in done["steps"]]) == (
        ["Maintenance"],
        ["Reboot"],
    )
    assert failed["failure"] in Command(night.estate, "history", second.name).succeed()


def test_in_a_storm_it_is_written_after_the_evictions_and_a_hanging_write_holds_nothing_up(fleet):
    nodes = fleet.ec2_nodes(12)
    for node in nodes:
        for _ in range(4):
            fleet.ns.add_pod(unique("app"), node, of_app("app"))
    meddler = fleet.meddler()
    meddler.intercept = lambda request: (
        meddler.hang() if request.method == "POST" and request.path == EVACUATIONS else None
    )
    fleet.queue.send(*(events.spot(node.instance_id) for node in nodes[:2]))
    controller = fleet.start_on_queue()
    wait_for("a write", lambda: [each for each in meddler.seen if (each.method, each.path) == ("POST", EVACUATIONS)])

    fleet.queue.send(*(events.spot(node.instance_id) for node in nodes[2:]))

    await_drained(*nodes)
    assert fleet.api.items(EVACUATIONS) == []
    meddler.intercept = lambda _: None
    wait_for("all of them", lambda: len(fleet.api.items(EVACUATIONS)) == 12)
    assert [each["spec"]["podsLeftWell"] for each in fleet.api.items(EVACUATIONS)] == [4] * 12
    assert len(controller.lines_with("Cannot keep the history")) <= 1


def test_old_ones_are_deleted(fleet):
    add_old(fleet.api, "expired", 7200)
    add_old(fleet.api, "expiring", 3600 - 5)
    add_old(fleet.api, "fresh", 60)
    fleet.start("--history-retention=1h")
    wait_for("two to go", lambda: [each["spec"]["node"] for each in fleet.api.items(EVACUATIONS)] == ["fresh"])


def test_there_are_never_more_than_5000(fleet):
    """The list is the lab's own: so many real objects would take a minute to make and to delete."""
    when = time.time() - 9000
    specs = [{"node": "n", "stages": {"cordon": rfc3339(when + index)}, "nodeFate": "Deleted"} for index in range(5002)]
    items = [{"metadata": {"name": f"old-{index}"}, "spec": spec} for index, spec in enumerate(specs)]
    listed = Reply(
        body=json.dumps({"kind": "EvacuationList", "metadata": {"resourceVersion": "1"}, "items": items}).encode()
    )
    fleet.meddler().intercept = lambda request: listed if request.path.startswith(f"{EVACUATIONS}?") else None
    node = fleet.node()
    fleet.start()
    wait_for("the surplus to go", lambda: len(fleet.requests.of("delete", "evacuations")) == 2)

    interrupt(node)

    await_spec(fleet, node, outcome="Drained")
    writes = [(each.verb, each.name) for each in fleet.requests.writes() if each.resource == "evacuations"]
    assert writes[:3] == [("delete", f"old-{index}") for index in range(3)]


@pytest.mark.parametrize("flag", ["--history-retention=0s", "--dry-run"])
def test_it_can_be_off(fleet, flag):
    node = fleet.node()
    add_old(fleet.api, "expired", 30 * 86400)
    Command(fleet, "drain", node.name).succeed()
    fleet.start(flag, "--leader-elect=false")
    wait_for("it to start", lambda: fleet.requests.of("watch", "pauses") and fleet.requests.of("watch", "drainrules"))
    assert [each for each in fleet.requests.all() if each.resource == "evacuations"] == []
