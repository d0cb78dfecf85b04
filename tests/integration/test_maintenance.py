"""A Maintenance takes a pool through its steps, and stops at the first sign of trouble."""

import json
import os
import time

import pytest
from by_hand import Command
from estate import CONTROL_PLANE, REPAIR, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice
from night import ZONE
from receiver import Receiver
from step_jobs import FIX, add_template, jobs, report_job, succeed
from workloads import Workload, pool_node

from lab.objects import Node
from lab.platforms import CLUSTER_API
from lab.waiting import rfc3339, to_epoch, wait_for

STANDING = [{"type": "RebootRequired", "status": "True"}]


def test_zone_by_zone_and_the_control_plane_last_and_alone(estate, night):
    masters = [night.node({**CONTROL_PLANE, ZONE: "a"}) for _ in range(2)]
    a1, b1, a2, b2 = (night.node({ZONE: zone}) for zone in "abab")
    outside = estate.node()
    run = night.plan(maxUnavailable=3)
    night.start("--max-concurrent-drains=100%")

    for node in (a1, a2):
        night.await_job(node)
    assert night.cordoned() == [a1, a2]
    assert all("lifeboat.sh/leaving" in each.taints() for each in (b1, b2, *masters))
    wait_for("the condition", lambda: a1.holds("MaintenanceInProgress"))
    a1.reboot()
    run.await_status(done=1, saying="zone")
    assert night.cordoned() == [a2]
    a2.reboot()
    for node in (b1, b2):
        night.await_job(node)
    b1.reboot()
    run.await_status(done=3, reason="ControlPlaneLimit")
    b2.reboot()
    for node in masters:
        night.reboot(node)

    status = run.await_status(phase="Complete", nodes=6, done=6, failed=0)
    assert {each["type"]: each["status"] for each in status["conditions"]} == {
        "Complete": "True",
        "Halted": "False",
        "Stalled": "False",
        "Overdue": "False",
    }
    assert estate.cluster.kubectl("get", "maintenances").splitlines()[1].split()[1:4] == ["Complete", "6/6", "0"]
    night.await_no_trace()
    assert outside.annotations() == {}


def test_the_next_node_waits_until_the_last_is_back_and_its_workloads_serve(estate, night):
    first, second = night.pool(2)
    pool_node(estate)
    app = Workload(estate, [first, second])
    run = night.plan()
    night.start()

    night.await_job(first)
    first.set_ready("False")
    first.set_ready("True")  # A kubelet that has only been restarted.
    estate.await_renewals()
    assert (run.operation_on(first)["phase"], night.cordoned()) == ("Returning", [first])
    assert f"node/{first.name}: Rebooting" in Command(estate, "status").succeed()
    first.reboot()

    run.await_status(reason="Settling", saying="has 1 of 2 Ready", done=0)
    night.assert_nothing_starts()
    app.await_unready()
    app.make_ready()
    night.await_job(second)


def test_a_job_and_then_a_reboot_by_the_cloud_and_a_webhook_for_each_node(estate, night):
    node = estate.node({"age": "old"}, instance_id=estate.instances(1)[0])
    estate.ns.run_pod("app", node)
    add_template(estate, "fix")
    receiver = estate.enter_context(Receiver())
    run = night.plan(steps=["fix", "Reboot"], actions=[FIX])
    estate.start_on_aws("--enable-maintenance", f"--webhook-url={receiver.url}")

    job = night.await_job(node)
    assert run.name in receiver.await_post().body.decode()
    estate.await_renewals()
    assert estate.aws.of("RebootInstances") == []
    succeed(estate, job)
    wait_for("the reboot", lambda: estate.aws.of("RebootInstances"))
    node.reboot()

    run.await_status(phase="Complete")
    await_event(node, "MaintenanceDone")
    assert (len(estate.aws.of("RebootInstances")), night.new_jobs(), node.is_cordoned()) == (1, [], False)


def test_replace_waits_for_each_new_machine_and_leaves_that_alone(estate, night):
    first, second = night.pool(2)
    machines = [estate.machine(CLUSTER_API, each) for each in (first, second)]
    estate.run_platform(CLUSTER_API)
    run = night.plan(steps=["Replace"])
    night.start()

    wait_for("the first Node to go", lambda: estate.api.find(first.path) is None)
    run.await_status(reason="TooManyUnavailable", done=1, nodes=2)
    assert (second.is_cordoned(), machines[1].is_deleted()) == (False, False)
    made = to_epoch(estate.api.get(run.path)["metadata"]["creationTimestamp"])
    wait_for("a later second", lambda: time.time() > made + 1)
    successor = night.node()
    wait_for("the second", machines[1].is_deleted)
    wait_for("its Node to go", lambda: estate.api.find(second.path) is None)
    night.node()
    run.await_status(phase="Complete", done=2, nodes=2)
    assert successor.annotations() == {}


@pytest.mark.parametrize("what", ["step", "return"])
def test_a_node_that_fails_stays_cordoned_and_halts_the_run_until_it_is_restored(estate, night, what):
    first, second = night.pool(2)
    add_template(estate, "fix")
    receiver = estate.enter_context(Receiver())
    run = night.plan(**({"steps": ["fix"], "actions": [FIX]} if what == "step" else {"returnTimeout": "4s"}))
    leader = night.start(f"--webhook-url={receiver.url}")
    job = night.await_job(first)
    if what == "step":
        report_job(estate, job, "FailureTarget", "Failed", reason="BackoffLimitExceeded", failed=1)

    [failed] = run.await_status(phase="Halted", failed=1, done=0)["failedNodes"]
    assert (job["metadata"]["name"] if what == "step" else "still on its old boot") in failed["message"]
    await_event(first, "MaintenanceFailed")
    wait_for("the webhook", lambda: any(b"has failed on this node" in each.body for each in receiver.posts))
    wait_for("no Job that could yet run", lambda: len(jobs(estate)) == (what == "step"))
    estate.crash_leader(leader)
    night.start()
    estate.await_renewals()
    assert night.cordoned() == [first]
    assert "Halted" in Command(estate, "status").succeed()

    run.edit(returnTimeout="1h")
    assert "restored" in Command(estate, "restore", first.name).succeed()
    night.await_job(second)
    run.await_status(phase="Running", failed=0, done=0, skipped=1)
    assert (night.cordoned(), night.new_jobs()) == ([second], [])


def test_a_drain_that_is_given_up_passes_no_budget_and_max_failures_lets_the_rest_go_on(estate, night):
    first, second = night.pool(2)
    estate.blocked_pod("db", first)
    run = night.plan(giveUpDrainAfter="3s", maxFailures=1)
    night.start()

    night.reboot(second)
    [failed] = run.await_status(phase="Incomplete", done=1, failed=1)["failedNodes"]
    assert "allows no disruption" in failed["message"]
    assert (estate.ns.is_stopping("db"), estate.requests.deletions("db"), night.cordoned()) == (False, [], [])


def test_workloads_that_do_not_settle_halt_it(estate, night):
    first, second = night.pool(2)
    Workload(estate, [first], "statefulsets")
    estate.ns.run_pod("other", second)
    run = night.plan()
    night.start("--settle-timeout=3s")
    night.reboot(first)

    assert "statefulset/web" in run.await_status(phase="Halted")["failedNodes"][0]["message"]
    night.assert_nothing_starts()
    assert run.operation_on(second) == {}


def test_deleting_it_restores_the_untouched_nodes_and_sees_the_others_through(estate, night):
    rebooting, draining, last = night.pool(3)
    estate.blocked_pod("db", draining)
    estate.blocked_pod("other", last)
    run = night.plan(maxUnavailable=2)
    leader = night.start("--max-concurrent-drains=2")
    night.await_job(rebooting)
    await_blocked(draining)
    run.await_phase(rebooting, "Returning")

    estate.crash_leader(leader)
    run.delete()
    night.start()

    wait_for("only the one", lambda: night.cordoned() == [rebooting])
    estate.await_renewals()
    assert rebooting.is_cordoned()
    rebooting.reboot()
    night.await_no_trace()


def test_the_step_drain_holds_the_nodes_until_it_is_deleted(estate, night):
    first, second = night.pool(2)
    estate.ns.run_pod("app", first)
    run = night.plan(steps=["Drain"], maxUnavailable="100%")
    night.start()

    for node in (first, second):
        run.await_phase(node, "Held")
    assert (night.cordoned(), first.pods()) == ([first, second], [])
    run.delete()
    night.await_no_trace()


def test_a_leader_that_is_killed_at_every_change_skips_no_node_and_reboots_none_twice(estate, night):
    nodes = night.pool(3)
    for node in nodes:
        estate.ns.run_pod(node.name, node)
    run = night.plan()

    def progress():
        return [(run.operation_on(each), each.is_cordoned()) for each in nodes], len(night.new_jobs()), run.status()

    rebooted = []
    for _ in range(100):
        before = progress()
        leader = night.start("--leader-elect=false")
        wait_for("any change", lambda before=before: progress() != before, interval=0.01)
        estate.crash(leader)
        for job in night.new_jobs():
            node = next(each for each in nodes if each.name == job["spec"]["template"]["spec"]["nodeName"])
            night.reboot(node)
            rebooted.append(node)
        if run.status().get("phase") == "Complete":
            break

    night.start()
    night.await_no_trace()
    assert rebooted == nodes


def test_a_standing_one_does_a_node_once_for_each_cause(estate, night):
    due, _ = night.pool(2)
    run = night.plan(when=STANDING)
    night.start()
    run.await_status(phase="Waiting", nodes=2)

    set_condition(due, "RebootRequired", "True", age=60)
    night.reboot(due)
    run.await_phase(due, "Done")  # Its agent has yet to say that the file is gone.
    night.assert_nothing_starts()

    set_condition(due, "RebootRequired", "False")
    set_condition(due, "RebootRequired", "True")
    night.reboot(due)
    run.await_status(phase="Waiting", done=1)


def test_an_agent_with_no_cloud_keeps_the_condition_from_the_sentinel_once_packages_have_done_writing_it(scene):
    sentinel = scene.folder / "reboot-required"
    scene.start("--cloud=none", f"--reboot-sentinel={sentinel}")

    def await_condition(status, reason):
        wanted = {"status": status, "reason": reason}.items()
        wait_for(reason, lambda: wanted <= scene.node.conditions().get("RebootRequired", {}).items())

    await_condition("False", "NoSentinel")
    sentinel.touch()
    await_condition("False", "SentinelRecent")
    os.utime(sentinel, (0, time.time() - 596))
    await_condition("True", "SentinelPresent")
    assert time.time() - sentinel.stat().st_mtime >= 600
    sentinel.unlink()
    await_condition("False", "NoSentinel")
    assert len(scene.requests.writes()) == 4


def test_repair_leaves_a_rebooting_node_alone_and_a_spot_notice_does_not_wait(estate, night):
    rebooting, spot = night.pool(2)
    estate.ns.run_pod("app", spot)
    policy = estate.policy(steps=["Drain"])
    run = night.plan()
    night.start(REPAIR)
    night.await_job(rebooting)

    rebooting.set_ready("Unknown")
    policy.await_entry(rebooting, reason="InMaintenance")
    spot.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    await_drained(spot)

    rebooting.reboot()
    run.await_status(done=1, saying=spot.name)
    assert (night.new_jobs(), [each["kind"] for each in spot.notices()]) == ([], ["SpotInterruption"])


def test_it_shares_the_groups_limit_with_other_drains(estate, night):
    first = night.node()
    other = Node(estate.api, provider_id="")
    estate.blocked_pod("db", other)
    other.add_notice("work", "Manual", paced=True)
    night.start()
    await_blocked(other)

    run = night.plan()
    run.await_status(reason="GroupLimit")
    assert not first.is_cordoned()
    other.annotate("notice.lifeboat.sh/work", None)
    night.await_job(first)

    run.await_phase(first, "Returning")
    other.add_notice("again", "Manual", paced=True)
    await_notice(other, hold="GroupLimit")
    first.reboot()
    await_blocked(other)


def test_reboot_shows_the_plan_or_the_run(estate, night):
    first, second, _ = night.pool(3)
    estate.ns.run_pod("app", second)
    night.start()

    plan = Command(estate, "reboot", "-l", "age=old", "--dry-run", "-o", "json").json()
    assert [each["startsAtSeconds"] >= 120 for each in plan["nodes"]] == [False, True, True]
    night.assert_nothing_starts()

    command = Command(estate, "reboot", second.name, first.name)
    night.await_job(first)
    command.await_output(f"{first.name}: rebooting")
    first.reboot()
    night.reboot(second)
    assert "Complete, 2 of 2 nodes done" in command.succeed()
    night.await_no_trace()


def test_a_reboot_that_has_no_way_to_happen_is_not_left_lying_in_wait(estate, night):
    node = night.node()
    estate.api.delete(f"{estate.ns.path}/podtemplates/lifeboat-reboot")
    night.start()

    command = Command(estate, "reboot", node.name)

    assert (command.wait(), "rebootJob.enabled" in " ".join(command.log().split())) == (1, True)
    assert json.loads(estate.cluster.kubectl("get", "maintenances", "-o", "json"))["items"] == []
    night.await_no_trace()
