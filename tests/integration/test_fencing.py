"""A dead node's pods are freed only on evidence that its machine is off, and a repair that ends says so."""

import pytest
from by_hand import Command
from estate import OUT_OF_SERVICE, REPAIR, await_hold, repair_of, set_condition
from fleet import await_drained, await_event
from night import node_of
from receiver import Receiver
from scene import lingering
from step_jobs import FIX, add_template, allow_jobs, fail, jobs, metal, succeed

from lab.waiting import wait_for

IPMI = {"name": "ipmi", "fence": {"podTemplate": "bmc", "retries": 2}}


@pytest.fixture
def rack(estate):
    """A node with a pod behind a budget, which no kubelet will confirm as stopped, and a healthy one."""
    sick, healthy = estate.node(provider_id="metal://rack-1/7"), estate.node(provider_id="")
    estate.ns.run_pod("db", sick, {**lingering(), "labels": {"app": "db"}})
    estate.ns.add_budget("db", "db", min_available=1)
    allow_jobs(estate)
    for name in ("bmc", "fix", "lifeboat-reboot"):
        add_template(estate, name)
    return sick, healthy


def await_job(estate, count=1):
    wait_for(f"Job {count}", lambda: len(jobs(estate)) == count)
    return max(jobs(estate), key=lambda each: "conditions" not in each["status"])


def await_back_in_use(node):
    wait_for("the node to take pods", lambda: not node.is_cordoned() and not node.taints())


def test_a_job_on_another_node_fences_it_and_it_takes_no_pod_until_it_is_on_a_new_boot(estate, rack):
    sick, healthy = rack
    policy = estate.policy(steps=["Reboot", "fix", "ipmi"], actions=[FIX, IPMI], stablePeriod="0s")
    leader = estate.start(REPAIR)
    sick.set_ready("Unknown")

    job = await_job(estate)
    variables = {each["name"]: each["value"] for each in job["spec"]["template"]["spec"]["containers"][0]["env"]}
    assert (node_of(job), job["spec"]["backoffLimit"]) == (healthy.name, 2)
    assert (variables["NODE_NAME"], variables["PROVIDER_ID"]) == (sick.name, "metal://rack-1/7")
    estate.await_renewals()
    assert (OUT_OF_SERVICE in sick.taints(), bool(estate.ns.pod("db"))) == (False, True)

    estate.crash_leader(leader)
    succeed(estate, job)
    estate.start(REPAIR)
    wait_for("the pod to go", lambda: estate.ns.pod("db") is None)
    assert Command(estate, "status", "-o", "json").json()["nodes"][0]["phase"] == "Fenced"

    estate.api.delete(policy.path)
    sick.set_ready("True")
    assert "new boot" in " ".join(Command(estate, "restore", sick.name).succeed().split())
    estate.await_renewals()
    assert (sick.is_cordoned(), OUT_OF_SERVICE in sick.taints()) == (True, True)
    sick.reboot()
    await_back_in_use(sick)


def test_a_fence_that_fails_frees_nothing_and_a_person_is_told_and_can_retry(estate, rack):
    sick, _ = rack
    receiver = estate.enter_context(Receiver())
    estate.policy(steps=["ipmi"], actions=[IPMI])
    leader = estate.start(REPAIR, f"--webhook-url={receiver.url}")
    sick.set_ready("Unknown")
    fail(estate, await_job(estate))

    message = await_event(sick, "RepairOutOfSteps")["message"]
    assert ("Ready=Unknown" in message, "tried ipmi" in message) == (True, True)
    wait_for("the webhook's record", lambda: repair_of(sick).get("reported"))
    assert (OUT_OF_SERVICE in sick.taints(), bool(estate.ns.pod("db"))) == (False, True)
    [shown] = Command(estate, "status", "-o", "json").json()["nodes"]
    assert (shown["phase"], shown["deadline"], shown["operation"]["stepsTaken"]) == ("OutOfSteps", None, ["ipmi"])

    estate.crash_leader(leader)
    estate.start(REPAIR, f"--webhook-url={receiver.url}")
    estate.await_renewals()
    assert sum(b"has no step left" in each.body for each in receiver.posts) == 1
    Command(estate, "retry", sick.name).succeed()
    succeed(estate, await_job(estate, 2))
    wait_for("the taint", lambda: OUT_OF_SERVICE in sick.taints())


def test_fencing_waits_for_a_pause_for_the_brakes_and_for_a_healthy_node(estate, rack):
    sick, other = rack
    pause = estate.pause()
    policy = estate.policy(steps=["ipmi"], actions=[IPMI], maxUnhealthy=1)
    estate.start(REPAIR)
    sick.set_ready("Unknown")
    policy.await_entry(sick, reason="Paused")

    other.set_ready("Unknown")
    estate.api.delete(pause)
    policy.await_entry(sick, reason="TooManyUnhealthy")
    policy.edit(maxUnhealthy="100%")
    assert "no other node is Ready" in await_hold(sick, "MissingPrerequisite")["message"]
    assert jobs(estate) == []

    other.set_ready("True")
    assert node_of(await_job(estate)) == other.name


def test_no_job_is_sent_to_a_node_whose_kubelet_is_silent(estate, rack):
    sick, _ = rack
    estate.policy(steps=["Reboot", "fix"], actions=[FIX])
    estate.start(REPAIR)
    sick.set_ready("Unknown")
    assert "kubelet is silent" in await_event(sick, "RepairOutOfSteps")["message"]
    assert jobs(estate) == []


@pytest.mark.parametrize("has_controller", [True, False])
def test_a_person_fences_a_node_that_is_not_ready(estate, rack, has_controller):
    sick, _ = rack
    if has_controller:
        estate.start()
    refused = Command(estate, "fence", sick.name)
    assert (refused.wait(), "is Ready" in refused.log()) == (1, True)
    sick.set_ready("Unknown")
    estate.pause()
    assert Command(estate, "fence", sick.name).wait() == 1
    Command(estate, "fence", sick.name, "--ignore-pause", "--dry-run").succeed()
    assert (sick.annotations(), sick.taints()) == ({}, {})

    Command(estate, "fence", sick.name, "--ignore-pause", "--reason=unplugged").succeed()
    assert (sick.is_cordoned(), OUT_OF_SERVICE in sick.taints()) == (True, True)
    assert "unplugged" in sick.notices()[0]["description"]
    if has_controller:
        wait_for("the pod to go", lambda: estate.ns.pod("db") is None)
    sick.reboot()
    if not has_controller:
        Command(estate, "restore", sick.name).succeed()
    await_back_in_use(sick)


def test_a_detector_that_reports_all_well_for_a_moment_does_not_uncordon_the_node(estate):
    node = metal(estate)
    policy = estate.policy(steps=["Drain"], stablePeriod="1h")
    estate.start(REPAIR)
    set_condition(node)
    await_drained(node)

    set_condition(node, status="True")
    policy.await_entry(node, phase="Recovering")
    estate.await_renewals()
    assert node.is_cordoned()
    policy.edit(stablePeriod="1s")
    await_back_in_use(node)
