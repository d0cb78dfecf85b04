"""A Maintenance counts a node as done only once it has seen it take all its steps and come back."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from by_hand import Command
from estate import CONTROL_PLANE, set_condition
from fleet import await_blocked
from receiver import Receiver
from step_jobs import FIX, add_template, fail, jobs, report_job, succeed
from workloads import Workload, pool_node

from lab.kubelet import pod_path, running_status
from lab.objects import Node, is_ready, pod_spec
from lab.platforms import EVACUATIONS
from lab.servers import Reply, Server
from lab.waiting import rfc3339, to_epoch, wait_for

STANDING = [{"type": "RebootRequired", "status": "True"}]


def conditions_of(status):
    return {each["type"] for each in status["conditions"] if each["status"] == "True"}


def events_of(estate, run, reason):
    return estate.api.items(f"/api/v1/events?fieldSelector=involvedObject.name={run.name},reason={reason}")


def await_webhook(receiver, text):
    wait_for(f'a webhook with "{text}"', lambda: any(text in each.body.decode() for each in receiver.posts))


def plan_fix(estate, night, **spec):
    add_template(estate, "fix")
    return night.plan(**{"steps": ["fix"], "actions": [FIX], **spec})


def window(hours):
    start = datetime.now(UTC) + timedelta(hours=hours)
    return [{"days": [f"{start:%a}"], "start": f"{start:%H:%M}", "end": f"{start + timedelta(hours=2):%H:%M}"}]


def test_a_restored_node_is_skipped_and_the_run_is_incomplete_until_a_retry_has_done_it(estate, night):
    first, second = night.pool(2)
    receiver = estate.enter_context(Receiver())
    run = plan_fix(estate, night)
    night.start(f"--webhook-url={receiver.url}")
    fail(estate, night.await_job(first))
    run.await_status(phase="Halted", saying="lifeboat retry")
    await_webhook(receiver, "has halted")

    assert "skips it" in Command(estate, "restore", first.name).succeed()
    succeed(estate, night.await_job(second))
    status = run.await_status(phase="Incomplete", done=1, skipped=1, nodes=2)
    assert conditions_of(status) == set()
    await_webhook(receiver, "1 of 2 nodes done, 1 skipped")
    assert Command(estate, "retry", second.name).wait() == 1

    Command(estate, "retry", first.name).succeed()
    succeed(estate, night.await_job(first))
    assert conditions_of(run.await_status(phase="Complete", done=2, skipped=0)) == {"Complete"}
    night.await_no_trace()


def test_a_node_that_is_retried_stays_cordoned_throughout_and_the_history_has_the_reason(estate, night):
    first, second = night.pool(2)
    run = plan_fix(estate, night)
    night.start()
    fail(estate, night.await_job(first))
    run.await_status(phase="Halted")
    [shown] = Command(estate, "status", first.name, "-o", "json").json()["nodes"]
    assert (shown["phase"], shown["operation"]["stepsTaken"]) == ("Failed", ["fix"])

    Command(estate, "retry", first.name, "--reason=the mirror is back").succeed()
    job = night.await_job(first)
    assert (first.events("Uncordon"), second.is_cordoned()) == ([], False)
    succeed(estate, job)
    succeed(estate, night.await_job(second))
    run.await_status(phase="Complete", done=2)
    wait_for("the reason", lambda: "the mirror is back" in str(estate.api.items(EVACUATIONS)))


def test_the_next_node_waits_for_the_workloads_of_one_that_was_skipped(estate, night):
    first, second = night.pool(2)
    pool_node(estate)
    app = Workload(estate, [first], "statefulsets")
    estate.ns.run_pod("other", second)
    run = plan_fix(estate, night)
    night.start()
    fail(estate, night.await_job(first))
    run.await_status(phase="Halted")

    Command(estate, "restore", first.name).succeed()
    run.await_status(reason="Settling", skipped=1)
    night.assert_nothing_starts()
    app.make_ready()
    night.await_job(second)


def test_a_standing_one_comes_back_in_the_next_window_to_a_drain_that_it_gave_up(estate, night):
    first, second = night.pool(2)
    estate.blocked_pod("db", first)
    for node in (first, second):
        set_condition(node, "RebootRequired", "True", age=60)
    run = night.plan(when=STANDING, giveUpDrainAfter="2s")
    night.start()
    night.reboot(second)
    run.await_status(phase="Waiting", done=1, failed=1)

    estate.unblock("db")
    earlier = {**run.operation_on(first), "ended": rfc3339(time.time() - 3600)}
    first.annotate(f"maintenance.lifeboat.sh/{run.uid}", earlier)
    night.reboot(first)
    run.await_status(done=2, failed=0)


def test_a_node_that_vanishes_in_its_reboot_halts_the_run_for_any_leader_until_it_is_skipped(estate, night):
    first, second = night.pool(2)
    receiver = estate.enter_context(Receiver())
    run = night.plan()
    leader = night.start()
    night.await_job(first)
    estate.crash_leader(leader)
    estate.api.delete(first.path)
    night.nodes.remove(first)
    night.start(f"--webhook-url={receiver.url}")

    [failed] = run.await_status(phase="Halted", failed=1, nodes=2, done=0)["failedNodes"]
    assert (failed["name"], "deleted after the step Reboot" in failed["message"]) == (first.name, True)
    await_webhook(receiver, "has halted")
    night.assert_nothing_starts()
    assert Command(estate, "retry", first.name).wait() == 1

    assert "is gone" in Command(estate, "restore", first.name).succeed()
    night.reboot(second)
    run.await_status(phase="Incomplete", done=1, skipped=1)


def test_reboot_exits_with_1_when_a_node_is_lost(estate, night):
    first, _ = night.pool(2)
    night.start()
    command = Command(estate, "reboot", "-l", "age=old")
    night.await_job(first)
    estate.api.delete(first.path)
    assert (command.wait(), "has failed" in command.log()) == (1, True)


@pytest.mark.parametrize("moment", ["Returning", "Done"])
def test_a_node_that_registers_again_with_the_condition_is_rebooted_once(estate, night, moment):
    node = night.node()
    set_condition(node, "RebootRequired", "True", age=60)
    run = night.plan(when=STANDING)
    night.start()
    night.await_job(node)
    if moment == "Done":
        node.reboot()
        run.await_status(done=1)

    estate.api.delete(node.path)
    condition = {"type": "RebootRequired", "status": "True", "lastTransitionTime": rfc3339(time.time())}
    conditions = [{"type": "Ready", "status": "True"}, condition]
    Node(estate.api, node.name, {"age": "old"}, provider_id="", status={"conditions": conditions})
    run.await_phase(node, "Done")
    night.assert_nothing_starts()

    set_condition(node, "RebootRequired", "False")
    wait_for("the end of that cause", lambda: "registeredAgain" not in run.operation_on(node))
    set_condition(node, "RebootRequired", "True", age=-2)
    night.reboot(node)


def test_a_step_that_is_renamed_during_the_drain_is_taken_and_one_that_is_renamed_later_fails_the_node(estate, night):
    node = night.node()
    estate.blocked_pod("db", node)
    run = plan_fix(estate, night)
    night.start()
    await_blocked(node)
    run.edit(steps=["one", "two"], actions=[{**FIX, "name": "one"}, {**FIX, "name": "two"}])
    wait_for("the new steps", lambda: run.operation_on(node)["stepsLeft"] == ["one", "two"])
    estate.unblock("db")
    job = night.await_job(node)
    assert job["metadata"]["name"].startswith("one-")

    wait_for("the step to be stored", lambda: run.operation_on(node).get("stepTaken"))
    run.edit(steps=["one", "three"], actions=[{**FIX, "name": "one"}, {**FIX, "name": "three"}])
    run.await_status(observedGeneration=3)
    succeed(estate, job)
    assert "two was taken out" in run.await_status(phase="Halted", done=0)["failedNodes"][0]["message"]


def test_a_node_is_back_only_when_its_static_and_daemon_set_pods_are(estate, night):
    first, second = night.pool(2)
    mirror = {"annotations": {"kubernetes.io/config.mirror": "1"}}
    etcd = estate.ns.run_pod("etcd", first, mirror)
    estate.ns.add_workload("daemonsets", "cni", {"spec": pod_spec(nodeSelector={"age": "old"})})
    wait_for("the daemons", lambda: sum(map(is_ready, estate.ns.pods())) == 3)
    [cni] = second.pods()
    run = night.plan(returnTimeout="25s")
    night.start()

    def reboot_without(node, pod):
        wait_for("its Job", lambda: run.operation_on(node).get("phase") == "Returning")
        estate.api.patch(pod_path(pod) + "/status", running_status(ready=False))
        node.reboot()

    reboot_without(first, etcd)
    wait_for("the wait", lambda: "pod/etcd" in str(run.status()["underWay"]))
    assert night.cordoned() == [first]
    estate.api.patch(pod_path(etcd) + "/status", running_status())

    reboot_without(second, cni)
    assert "daemonset/cni" in run.await_status(phase="Halted", done=1)["failedNodes"][0]["message"]


def test_the_control_plane_can_go_first_and_each_node_soaks_before_the_next(estate, night):
    worker, master = night.node(), night.node(CONTROL_PLANE)
    run = night.plan(controlPlane="First", soak="5s")
    leader = night.start()
    night.reboot(master)
    done = to_epoch(run.await_status(reason="Soaking", done=1)["lastDone"])
    estate.crash_leader(leader)
    night.start()
    wait_for("the worker's turn", worker.is_cordoned)
    assert time.time() >= done + 5


def test_no_worker_goes_ahead_of_a_control_plane_node_that_was_skipped(estate, night):
    _, master = night.node(), night.node(CONTROL_PLANE)
    run = plan_fix(estate, night, controlPlane="First")
    night.start()
    fail(estate, night.await_job(master))
    run.await_status(phase="Halted")
    Command(estate, "restore", master.name).succeed()
    run.await_status(phase="Waiting", reason="ControlPlane", saying="goes first")
    night.assert_nothing_starts()


def test_a_job_that_pod_security_would_refuse_or_that_is_for_another_system_drains_nothing(estate, night):
    node = night.node()
    template = f"{estate.ns.path}/podtemplates/lifeboat-reboot"
    estate.api.patch(template, {"template": {"spec": {"hostPID": True}}})
    estate.api.patch(estate.ns.path, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}})
    run = night.plan()
    night.start()
    run.await_status(reason="MissingPrerequisite", saying="hostPID=true")

    node.patch({"metadata": {"labels": {"kubernetes.io/os": "windows"}}})
    labels = {"pod-security.kubernetes.io/enforce": "privileged", "pod-security.kubernetes.io/warn": "restricted"}
    estate.api.patch(estate.ns.path, {"metadata": {"labels": labels}})
    run.await_status(reason="MissingPrerequisite", saying="the node runs windows")
    assert estate.requests.of("patch", "nodes") == []

    node.patch({"metadata": {"labels": {"kubernetes.io/os": "linux"}}})
    assert night.await_job(node)["spec"]["template"]["spec"]["priorityClassName"] == "system-node-critical"


@pytest.mark.parametrize("what", ["no pod", "rejected pod"])
def test_a_node_whose_job_never_ran_is_restored(estate, night, what):
    node = night.node()
    run = plan_fix(estate, night, actions=[{**FIX, "timeout": "4s"}])
    night.start()
    job = night.await_job(node)
    if what == "no pod":
        report_job(estate, job)
    else:
        metadata = {"name": "step", "labels": job["spec"]["template"]["metadata"]["labels"]}
        pod = estate.api.create(
            f"{estate.ns.path}/pods", {"metadata": metadata, "spec": pod_spec(schedulerName="none")}
        )
        estate.api.patch(pod_path(pod) + "/status", {"status": {"phase": "Failed", "reason": "Evicted"}})
        fail(estate, job)
    assert "has no pod" in run.await_status(phase="Halted", done=0)["failedNodes"][0]["message"]
    wait_for("the uncordon", lambda: not node.is_cordoned())


def test_a_node_that_may_have_gone_down_before_it_reported_its_jobs_pod_stays_cordoned(estate, night):
    node = night.node()
    run = plan_fix(estate, night, actions=[{**FIX, "timeout": "4s"}])
    night.start()
    job = night.await_job(node)
    metadata = {"name": "step", "labels": job["spec"]["template"]["metadata"]["labels"]}
    estate.api.create(f"{estate.ns.path}/pods", {"metadata": metadata, "spec": pod_spec(schedulerName="none")})
    report_job(estate, job, active=1)
    run.await_status(phase="Halted", done=0)
    estate.await_renewals()
    assert node.is_cordoned()


def test_a_node_that_still_drains_when_the_window_closes_is_restored_and_waits_for_the_next(estate, night):
    node = night.node()
    estate.blocked_pod("db", node)
    run = night.plan(windows=window(-1))
    night.start()
    await_blocked(node)

    run.edit(windows=window(-3))
    run.await_status(phase="Waiting", reason="OutsideWindow", failed=0, waiting=1)
    wait_for("the uncordon", lambda: not node.is_cordoned())
    estate.unblock("db")
    night.assert_nothing_starts()

    run.edit(windows=window(-1))
    night.reboot(node)


def test_the_status_and_check_name_what_would_stop_one_that_is_idle(estate, night):
    night.node()
    run = night.plan(when=STANDING, steps=["fix"], actions=[FIX], holdWhile=["up == 0"])
    estate.policy(steps=["fence"], actions=[{"name": "fence", "fence": {"podTemplate": "bmc"}}])
    night.start()
    causes = ["none of its nodes reports the condition RebootRequired", "--prometheus-url", "there is no PodTemplate"]
    wait_for("the warnings", lambda: all(each in str(run.status().get("warnings")) for each in causes))

    check = Command(estate, "check", "-n", estate.ns.name, "-o", "json")
    assert check.wait() == 3
    assert [each for each in [*causes, f"PodTemplate {estate.ns.name}/bmc"] if each not in check.output()] == []
    assert jobs(estate) == []


def test_a_run_that_stands_still_for_an_hour_and_a_week_old_condition_each_tell_a_person_once(estate, night):
    node = night.node()
    estate.blocked_pod("db", node)
    set_condition(node, "RebootRequired", "True", age=8 * 86400)
    receiver = estate.enter_context(Receiver())
    run = night.plan(when=STANDING, giveUpDrainAfter="0s")
    leader = night.start(f"--webhook-url={receiver.url}")
    await_blocked(node)
    await_webhook(receiver, "is overdue")

    estate.api.patch(run.path + "/status", {"status": {"lastProgress": rfc3339(time.time() - 3600)}})
    await_webhook(receiver, "has stalled")
    wait_for("both conditions", lambda: conditions_of(run.status()) == {"Stalled", "Overdue"})
    wait_for("the Event", lambda: events_of(estate, run, "MaintenanceStalled"))

    estate.crash_leader(leader)
    night.start(f"--webhook-url={receiver.url}")
    estate.await_renewals(2)
    assert len(receiver.posts) == 2


def test_hold_while_sends_the_token_of_the_moment_and_passes_a_remark_on_the_query(estate, night):
    class Thanos(Server):
        def answer(self, request):
            if request.headers.get("authorization") != "Bearer new":
                return Reply(403)
            return Reply(
                body=b'{"status":"success","warnings":["PromQL info: x"],"data":{"resultType":"vector","result":[]}}'
            )

    node = night.node()
    token = estate.folder / "token"
    token.write_text("old")
    run = night.plan(holdWhile=["ALERTS"])
    night.start(f"--prometheus-url={estate.enter_context(Thanos()).url}", f"--prometheus-token-file={token}")
    run.await_status(reason="Gate", saying="403")
    token.write_bytes(b"new\r\n")
    night.await_job(node)
