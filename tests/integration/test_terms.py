"""What is to be done to a node is decided once, by one evacuator, and stored."""

import signal
import time

import pytest
from by_hand import Command, as_person
from estate import repair_of, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import RECORD, lingering, rule
from workloads import REPLACE_FIRST, App, pool_node

from lab.metadata import Metadata
from lab.objects import Namespace
from lab.platforms import CLUSTER_API
from lab.waiting import rfc3339, to_epoch, wait_for

SCALE_IN = "ASGLifecycle"


def await_record(node, **fields):
    def matching():
        record = node.record()
        return record if fields.items() <= record.items() else None

    return wait_for(f"a record with {fields}", matching)


def await_evacuator(node, name):
    wait_for(f"{name} to have the node", lambda: node.record().get("evacuator", {}).get("name") == name)


class OtherInstall:
    """A controller in a namespace of its own, with a user of its own."""

    def __init__(self, fleet, *flags, drop_in=False, machines=False):
        self.ns = Namespace(fleet.api)
        self.name = f"{self.ns.name}/lifeboat"
        user = fleet.cluster.add_controller_user(self.ns.name)
        if machines:
            fleet.cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": user.name})
        self.requests = user.requests
        queue = ["--enable-sqs-termination-draining", f"--queue-url={fleet.queue.url}", "--node-name=elsewhere"]
        arguments = [*(queue if drop_in else ["controller"]), f"--pod-namespace={self.ns.name}", *flags]
        arguments += [f"--kubeconfig={fleet.cluster.kubeconfig(user.identity)}", "--aws-region=us-east-1"]
        self.process = fleet.launch(arguments, aws_endpoint=fleet.aws.url)
        self.process.await_log("Leading")

    def await_renewals(self, count=2):
        target = len(self.requests.of("update", "leases")) + count + 1
        wait_for("its Lease to be renewed", lambda: len(self.requests.of("update", "leases")) >= target)

    def changes(self):
        return [each for each in self.requests.writes() if each.resource not in ("leases", "events")]


def test_the_record_says_who_evacuates_on_what_terms_and_what_blocks_as_data(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    fleet.start("--at-deadline=wait", "--pod-termination-grace-period=40")
    node.add_notice("scale-in", SCALE_IN)
    await_blocked(node)

    record = node.record()
    terms, [blocker] = record["terms"], record["remaining"]["blockers"]
    assert record["evacuator"] == {"role": "controller", "name": f"{fleet.ns.name}/lifeboat", "lease": True}
    assert (record["v"], record["stage"], record["remaining"]["pods"]) == (1, "evict", 1)
    assert (terms["action"], terms["atDeadline"], terms["podGrace"]) == ("Drain", "wait", 40)
    assert to_epoch(terms["deadline"]) - to_epoch(await_notice(node)["seen"]) == 120
    assert "deadlineKnown" not in terms
    assert (blocker["pod"], blocker["reason"]) == (f"{fleet.ns.name}/db", "Budget")

    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 100))
    wait_for("tighter terms", lambda: node.record()["terms"].get("deadlineKnown"))
    node.annotate("notice.lifeboat.sh/spot", None)
    wait_for("the first terms", lambda: node.record()["terms"] == terms)
    fleet.unblock("db")
    assert "remaining" not in await_record(node, stage="verify")


def test_a_restart_neither_hides_a_blocked_pod_nor_resets_its_time(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    controller = fleet.start()
    node.add_notice("by-hand", "Manual")
    wait_for("the budget's name", lambda: "allows no disruption" in node.drain_status())
    before = node.record()["remaining"]
    fleet.stop(controller)
    wait_for("an update to be due", lambda: time.time() > to_epoch(before["asOf"]) + 3)

    fleet.start().await_log("Waiting for a pod")
    node.add_notice("second", "Manual")

    wait_for("a later write", lambda: len(node.record()["terms"]["causes"]) == 2)
    assert node.record()["remaining"] == before


def test_an_agent_that_only_reports_claims_no_takeover_from_the_controller(fleet):
    node = fleet.node()
    metadata = fleet.enter_context(Metadata())
    agent = fleet.start_agent(node, metadata, "lifeboat-agent-report-only", "--report-only")
    fleet.start()

    metadata.interrupt()

    await_drained(node)
    metadata.await_polls()
    assert agent.lines_with("TakenOver") == []


def test_status_reads_the_record_and_not_the_conditions_prose(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    controller = fleet.start("--node-termination-grace-period=590")
    node.add_notice("scale-in", SCALE_IN, description="3 pods left. a/b, since 2026-01-01T00:00:00Z: no")
    await_blocked(node)
    fleet.stop(controller)
    node.patch({"status": {"conditions": [{"type": "TerminationHandlerDraining", "message": "9 pods left"}]}})

    [state] = Command(fleet, "status", "-o", "json").json()["nodes"]

    assert to_epoch(state["deadline"]) - to_epoch(await_notice(node)["seen"]) == 590
    assert (state["deadlineKnown"], state["stage"], state["podsLeft"]) == (True, "evict", 1)
    assert [(each["pod"], each["reason"]) for each in state["blockers"]] == [(f"{fleet.ns.name}/db", "Budget")]
    assert f"By controller {fleet.ns.name}/lifeboat, stage evict" in Command(fleet, "status", "-o", "wide").succeed()


@pytest.mark.parametrize(("at_deadline", "fate"), [("delete", "Deleted"), ("wait", "Blocked")])
def test_a_dry_run_forecasts_by_the_stored_terms(scene, at_deadline, fate):
    scene.blocked_pod("db", terminationGracePeriodSeconds=600)
    scene.start(f"--at-deadline={at_deadline}", "--pod-termination-grace-period=40")
    scene.node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 300))
    scene.await_status("allows no disruption")
    requests, kubeconfig = as_person(scene)

    [node] = Command(scene, "drain", scene.node.name, "--dry-run", "-o", "json", kubeconfig=kubeconfig).json()["nodes"]

    [pod] = node["pods"]
    assert (node["storedTerms"], pod["fate"], pod["graceSeconds"]) == (True, fate, 40 if fate == "Deleted" else None)
    said = Command(scene, "plan", scene.node.name, kubeconfig=kubeconfig).succeed()
    assert "with 2m of notice and its stored terms" in said
    assert requests.writes() == []


@pytest.mark.parametrize("agent_dies", [False, True])
def test_a_plain_drain_beside_an_agent_leaves_its_terms_as_they_are(scene, agent_dies):
    """By the command's own defaults, the scale-in's deadline has passed, and the pod is to be deleted at once."""
    scene.blocked_pod("db", terminationGracePeriodSeconds=600)
    agent = scene.start("--at-deadline=wait", "--node-termination-grace-period=3600")
    scene.node.add_notice("scale-in", SCALE_IN, seen=rfc3339(time.time() - 300))
    scene.await_status("allows no disruption")
    deadline = scene.node.record()["terms"]["deadline"]
    if agent_dies:
        scene.crash(agent)
    requests, kubeconfig = as_person(scene)

    drain = Command(scene, "drain", scene.node.name, kubeconfig=kubeconfig)

    drain.await_output(
        "itself, because agent default does not respond" if agent_dies else "agent default does the work"
    )
    worker = requests if agent_dies else scene.requests
    wait_for("the Manual notice to count", lambda: len(scene.node.record()["terms"]["causes"]) == 2)
    wait_for("a refusal", worker.evictions)
    terms = scene.node.record()["terms"]
    assert (terms["deadline"], terms["atDeadline"], scene.ns.is_stopping("db")) == (deadline, "wait", False)
    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")
    assert "from an earlier notice" in drain.succeed()
    assert ({each.grace for each in worker.evictions()}, worker.deletions()) == ({600}, [])
    assert bool(requests.evictions()) == agent_dies


def test_a_persons_deadline_tightens_an_agents_drain(scene):
    scene.blocked_pod("db", terminationGracePeriodSeconds=1)
    scene.start("--at-deadline=wait", "--node-termination-grace-period=3600")
    scene.node.add_notice("scale-in", SCALE_IN)
    scene.await_status("allows no disruption")
    Command(scene, "drain", scene.node.name, "--deadline=7s").succeed()
    assert len(scene.requests.deletions("db")) == 1


def test_a_controller_that_never_passes_a_budget_does_not_for_a_person_and_the_command_says_so(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    fleet.start("--at-deadline=wait").await_log("Leading")
    drain = Command(fleet, "drain", node.name, "--deadline=2s")
    drain.await_output("no budget is passed")
    await_event(node, "DeadlineMissed")
    assert (drain.exit_code, fleet.requests.deletions()) == (None, [])


def test_a_drain_leaves_alone_a_notice_that_no_evacuator_has_settled(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    node.add_notice("scale-in", SCALE_IN, seen=rfc3339(time.time() - 300))
    drain = Command(fleet, "drain", node.name)
    drain.await_output("allows no disruption")
    assert ("deadline" in node.record()["terms"], "action" in await_notice(node, kind=SCALE_IN)) == (False, False)
    assert not fleet.ns.is_stopping("db")


@pytest.mark.parametrize("with_controller", [False, True])
def test_a_new_request_has_only_its_own_terms(fleet, with_controller):
    node = fleet.node()
    if with_controller:
        fleet.start().await_log("Leading")
    Command(fleet, "drain", node.name, "--deadline=2s", "--grace-period=1").succeed()
    deadline = to_epoch(await_notice(node)["deadline"])
    wait_for("the deadline to pass", lambda: time.time() > deadline + 1)
    node.patch({"spec": {"unschedulable": False}})
    # With a controller a pod is evicted as it arrives, so its budget and its readiness have to be there first.
    fleet.ns.run_pod("db", node, {"labels": {"app": "db"}, "annotations": {"lifeboat.sh/drain": "skip"}})
    fleet.ns.add_budget("db", "db", min_available=1)
    fleet.api.patch(f"{fleet.ns.path}/pods/db", {"metadata": {"annotations": {"lifeboat.sh/drain": None}}})
    requests, kubeconfig = as_person(fleet)

    drain = Command(fleet, "drain", node.name, kubeconfig=kubeconfig)

    drain.await_output("allows no disruption")
    wait_for("the new terms", lambda: "podGrace" not in node.record()["terms"])
    assert "with no deadline" in drain.output()
    fleet.unblock("db")
    drain.succeed()
    worker = fleet.requests if with_controller else requests
    assert (worker.deletions(), worker.evictions()[-1].grace) == ([], 30)


def test_an_interrupted_request_is_not_inherited_and_another_persons_is_not_loosened(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    assert Command(fleet, "drain", node.name, "--deadline=1h", "--timeout=2s", env={"USER": "ann"}).wait() == 4

    plain = Command(fleet, "drain", node.name, env={"USER": "bob"})
    plain.await_output("itself, because command ann has stopped")
    assert "with no deadline" in plain.output()

    Command(fleet, "drain", node.name, "--deadline=2h", env={"USER": "ann"}).await_output("command bob does the work")
    Command(fleet, "drain", node.name, env={"USER": "cy"}).await_output("from an earlier notice")
    wait_for("Ann's deadline", lambda: "deadline" in node.record()["terms"])
    assert len(node.notices()) == 2


def test_a_controller_that_starts_takes_over_from_a_command_which_says_so(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    drain = Command(fleet, "drain", node.name, "--grace-period=7")
    drain.await_output("itself, because no controller is running")
    await_blocked(node)
    fleet.start("--taint-node")
    drain.await_output(f"controller {fleet.ns.name}/lifeboat does the work")
    fleet.unblock("db")
    drain.succeed()
    assert ({each.grace for each in fleet.requests.evictions()}, list(node.taints())) == (
        {7},
        ["lifeboat.sh/evacuating"],
    )


@pytest.mark.parametrize(("trouble", "why"), [("stops", "has stopped"), ("only cordons", "only cordons")])
def test_a_drain_says_why_it_does_the_work_itself_even_in_json(fleet, trouble, why):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    controller = fleet.start(f"--cordon-only={trouble != 'stops'}")
    controller.await_log("Leading")
    drain = Command(fleet, "drain", node.name, "-o", "json")
    if trouble == "stops":
        await_blocked(node)
        fleet.stop(controller)
    drain.await_log(f"does the work itself, because controller {fleet.ns.name}/lifeboat {why}")
    await_blocked(node)
    assert node.record()["evacuator"]["role"] == "command"


def test_a_second_install_stands_by_and_takes_over_under_the_stored_terms(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=600)
    first = fleet.start(
        "--at-deadline=wait", "--node-termination-grace-period=590", "--grace-period=44", "--taint-node"
    )
    node.add_notice("scale-in", SCALE_IN)
    await_blocked(node)
    terms = node.record()["terms"]

    other = OtherInstall(fleet, "--node-termination-grace-period=1", "--exclude-from-load-balancers")
    assert f"controller {fleet.ns.name}/lifeboat" in await_event(node, "OtherEvacuator")["message"]
    other.await_renewals(6)
    assert other.changes() == []

    fleet.stop(first)
    await_evacuator(node, other.name)
    assert "has stopped" in await_event(node, "TakenOver")["message"]
    wait_for("a refusal", other.requests.evictions)
    assert node.record()["terms"] == terms
    fleet.unblock("db")
    await_drained(node)
    assert ({each.grace for each in other.requests.evictions()}, other.requests.deletions()) == ({44}, [])


def test_where_nobody_can_tell_that_an_agent_is_dead_its_pods_still_stop_in_time(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=10)
    flags = [f"--node-name={node.name}", f"--kubeconfig={fleet.cluster.admin_kubeconfig}", "--cloud=aws"]
    agent = fleet.launch(["agent", *flags])
    deadline = int(time.time()) + 30
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(deadline))
    await_blocked(node)
    fleet.start("--at-deadline=wait")
    await_event(node, "OtherEvacuator")
    fleet.crash(agent)

    [deletion] = wait_for("the deletion", fleet.requests.deletions)

    assert deadline - 15 <= fleet.requests.evictions()[0].received <= deletion.received < deadline


def test_a_restarted_evacuator_rewrites_its_own_terms(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    first = fleet.start("--at-deadline=wait", "--node-termination-grace-period=1")
    node.add_notice("scale-in", SCALE_IN)
    await_blocked(node)
    fleet.stop(first)
    fleet.start("--node-termination-grace-period=1")
    wait_for("the deletion", fleet.requests.deletions)


@pytest.mark.parametrize("first", ["the drop-in", "the chart's"])
def test_an_install_without_repair_leaves_anothers_repair_alone(estate, first):
    node = estate.ec2_node()
    estate.blocked_pod("db", node)
    estate.policy(drainTimeout="1h")
    other = OtherInstall(estate, drop_in=True) if first == "the drop-in" else None
    controller = estate.start_on_aws("--enable-node-repair")
    set_condition(node)
    await_blocked(node)
    other = other or OtherInstall(estate, drop_in=True)

    assert "WRN" in other.process.await_log("Leaving the node's repair to another evacuator")
    other.await_renewals()
    estate.stop(controller)
    controller = estate.start_on_aws("--enable-node-repair")
    controller.await_log("Leading")
    other.await_renewals()

    assert repair_of(node)["controller"]["name"] == f"{estate.ns.name}/lifeboat"
    assert (len(node.notices()), node.is_cordoned(), node.events("Uncordon")) == (1, True, [])
    assert len([each for each in other.changes() if each.resource.startswith("nodes")]) <= 3
    estate.unblock("db")
    estate.await_terminated(node)


def test_an_install_without_the_flags_leaves_anothers_finalizers_and_hooks_alone(estate):
    node = estate.ec2_node()
    estate.start_on_aws("--drain-on-node-deletion", "--machine-api=cluster-api")
    machine = estate.hooked_machine(CLUSTER_API, node)
    wait_for("the finalizer", lambda: node.get()["metadata"].get("finalizers"))

    other = OtherInstall(estate, machines=True)

    wait_for("its sweep", lambda: other.requests.of("list", "machines"))
    other.await_renewals()
    assert (other.changes(), machine.has_our_hook()) == ([], True)


@pytest.mark.parametrize("ending", ["timeout", "interrupt", "controller"])
def test_a_drain_that_is_cut_short_gives_a_detached_pod_back_or_says_whose_it_is(fleet, ending):
    node = pool_node(fleet)
    app = App(fleet, annotations=REPLACE_FIRST)
    if ending == "controller":
        fleet.start().await_log("Leading")
    drain = Command(fleet, "drain", node.name, f"--timeout={0 if ending == 'interrupt' else 6}s")
    app.await_detached()
    if ending == "interrupt":
        drain.signal(signal.SIGINT)

    assert drain.wait() == (130 if ending == "interrupt" else 4)

    pod = f"{fleet.ns.name}/{app.first[0]}"
    if ending == "controller":
        assert f"Detached from their ReplicaSets until they are replaced: {pod}" in drain.log()
    else:
        assert f"Given back to their ReplicaSets: {pod}" in drain.log()
        app.await_whole()
        assert app.names() == app.first


@pytest.mark.parametrize("restored_by", ["command", "controller"])
def test_an_administrators_conditions_stay_whatever_their_reason(fleet, restored_by):
    node = fleet.node()
    fleet.ns.run_pod("app", node)
    theirs = [
        {"type": "MaintenancePlanned", "status": "True", "reason": "ScheduledEvent", "message": "New disks on Monday"},
        {"type": "Drained", "status": "True", "reason": "Manual", "message": "Manual. Done by hand"},
    ]
    node.patch({"status": {"conditions": theirs}})
    before = node.conditions()
    if restored_by == "controller":
        fleet.start().await_log("Leading")

    Command(fleet, "drain", node.name).succeed()
    assert node.record()["conditions"] == ["TerminationHandlerDraining", "DrainInProgress"]
    if restored_by == "command":
        Command(fleet, "restore", node.name).succeed()
    else:
        [key] = [each for each in node.annotations() if each.startswith("notice.")]
        node.annotate(key, None)

    wait_for("the record to go", lambda: RECORD not in node.annotations())
    assert node.conditions() == before


def test_conditions_that_could_not_be_removed_at_first_are_still_known_to_be_ours(scene):
    refuses = []
    scene.webhook(["nodes/status"], lambda _: {"message": "not now"} if refuses else None)
    scene.start()
    scene.node.add_notice("by-hand", "Manual")
    scene.await_drained()
    refuses.append(True)

    scene.node.annotate("notice.lifeboat.sh/by-hand", None)

    wait_for("the uncordon", lambda: not scene.node.is_cordoned())
    assert (scene.node.record()["stage"], scene.node.holds("Drained")) == ("restore", True)
    refuses.clear()
    scene.await_restored()


def test_where_the_record_may_not_come_through_the_status_it_goes_apart(scene):
    """An admission policy can allow only notices and conditions there."""

    def judge(request):
        records = [request[each]["metadata"].get("annotations", {}).get(RECORD) for each in ("object", "oldObject")]
        return {"message": "only notices"} if records[0] != records[1] else None

    scene.webhook(["nodes/status"], judge)
    scene.blocked_pod("db")
    agent = scene.start()
    scene.node.add_notice("by-hand", "Manual")
    wait_for("the blocker", lambda: scene.node.record().get("remaining", {}).get("blockers"))
    scene.api.delete(f"{scene.ns.budgets_path}/db-budget")
    scene.await_drained()
    assert len([each for each in scene.requests.of("patch", "nodes/status") if each.code not in (200, 409)]) == 1
    assert agent.lines_with("Cannot") == []


def test_a_command_names_each_variable_that_it_takes(fleet):
    node = fleet.node()
    env = {"DRY_RUN": "true", "GRACE_PERIOD": "5", "REPLACE_FIRST": "true", "AWS_REGION": "us-east-1"}
    drain = Command(fleet, "drain", node.name, "--replace-first=false", env=env)
    drain.succeed()
    assert drain.log() == "Taken from the environment: DRY_RUN (--dry-run), GRACE_PERIOD (--grace-period)\n"
    assert node.notices() == []
    for command in (["restore", node.name], ["cleanup"]):
        other = Command(fleet, *command, env=env)
        assert "DRY_RUN (--dry-run)" in other.succeed() + other.log()


def test_a_manual_notice_waits_for_its_start(fleet):
    later, soon = fleet.node(), fleet.node()
    fleet.ns.run_pod("app", soon)
    fleet.start().await_log("Leading")
    start = int(time.time()) + 4
    later.add_notice("next-week", "Manual", start=rfc3339(time.time() + 7 * 86400))
    soon.add_notice("soon", "Manual", start=rfc3339(start))

    await_drained(soon)

    assert fleet.requests.evictions()[0].received >= start
    assert not later.is_cordoned()
    assert Command(fleet, "status", later.name, "-o", "json").json()["nodes"][0]["phase"] == "Scheduled"


@pytest.mark.parametrize(
    ("flag", "reason"), [("--max-concurrent-drains=1", "GroupLimit"), ("--workers=1", "ClusterLimit")]
)
def test_a_hold_has_the_same_reason_in_its_event_its_notice_and_status(fleet, flag, reason):
    first, second = fleet.node(), fleet.node()
    fleet.ns.run_pod("slow", first, lingering())
    for minutes, node in enumerate((first, second)):
        node.add_notice("work", "ScheduledEvent", start=rfc3339(time.time() + 1800 + 60 * minutes))
    fleet.start(flag)

    hold = await_notice(second, hold=reason)["holdMessage"]

    assert f"({reason}): {hold}" in await_event(second, "DrainQueued")["message"]
    assert f"Waiting  -\n  {reason}: {hold}" in Command(fleet, "status", second.name).succeed()
    fleet.ns.remove_pod("slow")
    await_notice(second, action="Drain", hold=None)


def test_a_person_who_may_not_see_leases_is_told_so(fleet):
    node = fleet.node()
    rules = [rule("nodes nodes/status pods pods/eviction events", "get list watch patch create")]
    person = fleet.cluster.add_user([*rules, rule("volumeattachments", "list watch", "storage.k8s.io")])
    output = Command(fleet, "drain", node.name, kubeconfig=fleet.cluster.kubeconfig(person.identity)).succeed()
    assert "itself, because it cannot tell whether a controller is running: HTTP 403" in output
