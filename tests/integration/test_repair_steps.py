"""The steps that need no owner, and the policy's other ways to say what and whether to repair."""

import pytest
from by_hand import Command
from estate import GPU, REPAIR, await_hold, repair_of, set_condition
from fleet import await_drained, await_event, await_notice
from scene import rule
from step_jobs import FIX, add_template, allow_jobs, jobs, metal, report_job, succeed

from lab.platforms import CLUSTER_API, FENCE_TEMPLATES, FENCES, MEDIK8S, MEDIK8S_TEMPLATES, OPENSHIFT
from lab.waiting import to_epoch, wait_for


def test_cordon_moves_no_pod_and_drain_moves_them_and_each_holds_the_node_until_it_recovers(estate):
    cordoned, drained = metal(estate), metal(estate)
    for node, step in ((cordoned, "Cordon"), (drained, "Drain")):
        policy = estate.policy(
            steps=[step], nodeSelector={"kubernetes.io/hostname": node.name}, drainTimeout="1s", stablePeriod="1s"
        )
        set_condition(node)
    estate.start(REPAIR)

    policy.await_entry(drained, phase="Drained")
    wait_for("the step", lambda: repair_of(cordoned).get("step") == "Cordon")
    estate.await_renewals()
    assert [pod["metadata"]["name"] for pod in estate.ns.pods()] == [cordoned.name]
    assert [(node.is_cordoned(), node.events("RepairBlocked")) for node in (cordoned, drained)] == [(True, [])] * 2

    for node in (cordoned, drained):
        set_condition(node, status="True")
        await_event(node, "Uncordon")


def test_a_cordon_that_does_not_help_is_followed_by_the_next_step(estate):
    node = estate.ec2_node()
    estate.ns.run_pod("app", node)
    estate.policy(steps=["Cordon", "Replace"], stablePeriod="3s")
    set_condition(node)
    estate.start_on_aws(REPAIR)

    estate.await_terminated(node)

    assert estate.requests.evictions("app")[0].received >= to_epoch(await_notice(node)["seen"]) + 3


def test_a_job_runs_once_on_the_drained_node_which_is_restored_only_when_it_has_ended(estate):
    node = metal(estate)
    allow_jobs(estate)
    add_template(estate, "fix")
    policy = estate.policy(steps=["fix", "Drain"], actions=[{**FIX, "timeout": "15m"}])
    first = estate.start(REPAIR)
    set_condition(node)

    [job] = wait_for("the Job", lambda: jobs(estate))
    pod = job["spec"]["template"]["spec"]
    assert estate.ns.pods() == []
    assert (pod["nodeName"], pod["restartPolicy"], pod["tolerations"]) == (node.name, "Never", [{"operator": "Exists"}])
    assert (job["spec"]["backoffLimit"], job["spec"]["activeDeadlineSeconds"]) == (0, 900)
    variables = {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}
    boot = node.get()["status"]["nodeInfo"]["bootID"]
    assert variables == {"NODE_NAME": node.name, "BOOT_ID": boot, "PROVIDER_ID": None, "OWN": "kept"}

    estate.crash_leader(first)
    set_condition(node, status="True")
    estate.start(REPAIR)
    wait_for("it to be noticed", lambda: "healthySince" in repair_of(node))
    policy.await_entry(node, phase="RunningJob")
    assert "at the step fix" in Command(estate, "restore", node.name).succeed()
    assert node.is_cordoned()

    succeed(estate, job)
    await_event(node, "Uncordon")
    assert [each["metadata"]["uid"] for each in jobs(estate)] == [job["metadata"]["uid"]]


@pytest.mark.parametrize("how", ["fails", "does not help", "never ends"])
def test_after_a_job_that_is_no_use_comes_the_next_step_and_none_is_left_to_run_later(estate, how):
    node = estate.ec2_node()
    allow_jobs(estate)
    add_template(estate, "fix")
    action = {**FIX, "timeout": "3s" if how == "never ends" else "1h"}
    estate.policy(steps=["fix", "Replace"], actions=[action], stablePeriod="2s" if how == "does not help" else "1h")
    estate.start_on_aws(REPAIR)
    set_condition(node)
    [job] = wait_for("the Job", lambda: jobs(estate))
    assert estate.state_of(node) == "running"

    if how == "fails":
        report_job(estate, job, "FailureTarget", "Failed", reason="BackoffLimitExceeded", failed=1)
        assert job["metadata"]["name"] in await_event(node, "RepairFailed")["message"]
    elif how == "does not help":
        succeed(estate, job)

    estate.await_terminated(node)
    wait_for("only finished Jobs to be left", lambda: len(jobs(estate)) == (how != "never ends"))


def test_a_job_that_never_gets_a_pod_is_tried_again_and_is_not_taken_for_one_that_did_not_help(estate):
    node = estate.ec2_node()
    allow_jobs(estate)
    add_template(estate, "fix")
    estate.policy(steps=["fix", "Replace"], actions=[{**FIX, "timeout": "4s"}])
    estate.start_on_aws(REPAIR)
    set_condition(node)
    [job] = wait_for("the Job", lambda: jobs(estate))

    report_job(estate, job)

    assert "has no pod" in await_hold(node, "StepFailing")["message"]
    wait_for("another", lambda: [each["metadata"]["uid"] != job["metadata"]["uid"] for each in jobs(estate)] == [True])
    assert estate.state_of(node) == "running"


def test_a_missing_template_or_permission_holds_the_repair_before_its_drain_and_skips_no_step(estate):
    node = estate.ec2_node()
    policy = estate.policy(steps=["fix", "Replace"], actions=[FIX])
    set_condition(node)
    estate.start_on_aws(REPAIR)

    def await_lack(text):
        wait_for(text, lambda: text in policy.await_entry(node, reason="MissingPrerequisite")["message"])
        assert (node.notices(), estate.state_of(node)) == ([], "running")

    await_lack(f"no PodTemplate {estate.ns.name}/fix")
    add_template(estate, "fix")
    await_lack("may not create jobs.batch")
    allow_jobs(estate)
    wait_for("the Job", lambda: jobs(estate))


def test_a_node_whose_owner_cannot_reboot_it_is_rebooted_by_a_job_for_that_boot(estate):
    bare, machined = metal(estate), metal(estate)
    machine = estate.machine(CLUSTER_API, machined)
    allow_jobs(estate)
    estate.policy(steps=["Reboot", "Replace"], maxConcurrent=2)
    estate.start(REPAIR, "--max-concurrent-drains=2")
    set_condition(bare)
    assert "rebootJob.enabled" in await_hold(bare, "MissingPrerequisite")["message"]

    add_template(estate, "lifeboat-reboot")
    set_condition(machined)
    wait_for("both Jobs", lambda: len(jobs(estate)) == 2)

    for node in (bare, machined):
        node.reboot()
        set_condition(node, status="True")
        await_event(node, "Uncordon")
    wait_for("the Jobs that never ran to go", lambda: jobs(estate) == [])
    assert not machine.is_deleted()


def fence(estate, name="ipmi", **fields):
    source = {"apiVersion": "remediator.invalid/v1", "kind": "FenceTemplate", "namespace": estate.ns.name, "name": name}
    return {"name": "fence", "remediationTemplate": source, **fields}


def await_fence(estate, node):
    path = f"{FENCES.path(estate.ns.name)}/{node.name}"
    wait_for("the remediation", lambda: estate.api.find(path))
    return path


def install_remediator(estate):
    estate.allow(rule("fences fencetemplates", "*", FENCES.group))
    FENCE_TEMPLATES.create(estate.api, estate.ns.name, {"name": "ipmi"}, {"template": {"spec": {"retries": 3}}})


def test_another_remediator_gets_the_drained_node_until_it_is_healthy(estate):
    node = metal(estate)
    machine = estate.machine(OPENSHIFT, node)
    install_remediator(estate)
    policy = estate.policy(steps=["fence"], actions=[fence(estate)])
    first = estate.start(REPAIR)
    set_condition(node)

    path = await_fence(estate, node)
    made = estate.api.get(path)
    assert (made["spec"], estate.ns.pods()) == ({"retries": 3}, [])
    assert made["metadata"]["annotations"]["remediation.medik8s.io/node-name"] == node.name
    assert [each["name"] for each in made["metadata"]["ownerReferences"]] == [policy.name, machine.name]

    estate.crash_leader(first)
    set_condition(node, status="True")
    estate.start(REPAIR)
    wait_for("it to be deleted", lambda: estate.api.find(path) is None)
    await_event(node, "Uncordon")


@pytest.mark.parametrize("how", ["gives up", "times out"])
def test_a_remediator_that_is_no_use_is_told_so_and_followed_by_the_next_step(estate, how):
    node = estate.ec2_node()
    install_remediator(estate)
    estate.policy(steps=["fence", "Replace"], actions=[fence(estate, timeout="1h" if how == "gives up" else "3s")])
    estate.start_on_aws(REPAIR)
    set_condition(node)
    path = await_fence(estate, node)

    if how == "gives up":
        estate.api.patch(f"{path}/status", {"status": {"conditions": [{"type": "Succeeded", "status": "False"}]}})

    estate.await_terminated(node)
    wait_for(
        "the mark", lambda: "remediation.medik8s.io/nhc-timed-out" in estate.api.get(path)["metadata"]["annotations"]
    )
    estate.api.delete(node.path)
    wait_for("it to go with its Node", lambda: estate.api.find(path) is None)


def test_a_remediator_that_is_not_installed_or_is_busy_for_someone_else_is_a_hold(estate):
    no_crd, no_template, taken = nodes = [metal(estate) for _ in range(3)]
    install_remediator(estate)
    theirs = FENCES.create(estate.api, estate.ns.name, {"name": taken.name}, {})
    actions = [fence(estate), fence(estate, "other"), fence(estate)]
    actions[0]["remediationTemplate"]["kind"] = "PowerCycleTemplate"
    for node, action in zip(nodes, actions, strict=True):
        estate.policy(steps=["fence"], actions=[action], nodeSelector={"kubernetes.io/hostname": node.name})
        set_condition(node)
    estate.start(REPAIR)

    assert "no CRD for PowerCycleTemplate" in await_hold(no_crd, "MissingPrerequisite")["message"]
    assert "there is no FenceTemplate" in await_hold(no_template, "MissingPrerequisite")["message"]
    assert "someone else's" in await_hold(taken, "StepFailing")["message"]
    assert "annotations" not in estate.api.get(theirs)["metadata"]


def test_a_condition_can_be_matched_by_its_reason(estate):
    fatal, harmless = metal(estate), metal(estate)
    matching = {"type": GPU, "status": "False", "reason": "^Xid(79|48)$", "toleration": "0s"}
    policy = estate.policy(steps=["Drain"], conditions=[matching], maxConcurrent=2)
    set_condition(harmless, reason="Xid790")
    set_condition(fatal, reason="Xid79")
    estate.start(REPAIR)

    await_drained(fatal)
    assert (policy.status()["unhealthy"], harmless.annotations()) == (1, {})

    set_condition(harmless, reason="Xid48")
    await_drained(harmless)


def test_a_policy_that_observes_says_all_that_it_would_do_and_neither_does_nor_prevents_any_of_it(estate):
    first, second, protected, enforced = nodes = estate.ec2_nodes(4)
    protected.annotate("lifeboat.sh/do-not-repair", "true")
    policy = estate.policy(mode="Observe", steps=["Reboot", "Replace"])
    for node in nodes:
        set_condition(node)
    estate.start_on_aws(REPAIR)

    for node in (first, second):
        assert "Reboot, Replace" in policy.await_entry(node, phase="Observed")["message"]
        await_event(node, "RepairObserved")
    policy.await_entry(protected, reason="DoNotRepair")
    assert {each.resource for each in estate.requests.writes()} == {"leases", "events", "repairpolicies/status"}
    assert {each.action for each in estate.aws.calls} == {"DescribeInstances"}

    policy.edit(maxUnhealthy=0)
    estate.policy(nodeSelector={"kubernetes.io/hostname": enforced.name})
    estate.await_terminated(enforced)


@pytest.mark.parametrize("command", ["restore", "cleanup"])
def test_a_node_that_repair_has_given_up_on_can_be_restored_and_one_that_is_being_replaced_cannot(estate, command):
    given_up, replaced = estate.ec2_nodes(2)
    policy = estate.policy(steps=["Reboot"], rebootTimeout="1s", nodeSelector={"kubernetes.io/hostname": given_up.name})
    estate.policy(nodeSelector={"kubernetes.io/hostname": replaced.name})
    for node in (given_up, replaced):
        set_condition(node)
    controller = estate.start_on_aws(REPAIR, "--taint-node")
    await_hold(given_up, "NoStepLeft")
    estate.await_terminated(replaced)

    if command == "cleanup":
        estate.stop(controller)
        Command(estate, "cleanup").succeed()
        assert repair_of(given_up) == {}
    else:
        assert "its machine is being replaced" in Command(estate, "restore", given_up.name, replaced.name).succeed()
        wait_for("the hold", lambda: "a person has restored" in policy.await_entry(given_up).get("message", ""))

    assert (given_up.is_cordoned(), given_up.taints(), given_up.record()) == (False, {}, {})
    assert sorted(given_up.conditions()) == [GPU, "Ready"]
    assert (replaced.is_cordoned(), len(estate.aws.of("RebootInstances"))) == (True, 1)


@pytest.mark.parametrize("platform", [OPENSHIFT, CLUSTER_API], ids=lambda each: each.name)
def test_startup_timeout_replaces_a_machine_that_has_failed_or_has_no_node_within_the_brakes(estate, platform):
    """ARO-RP#2647"""
    joined = estate.machine(platform, estate.node())
    failed, absent = estate.machine(platform, None), estate.machine(platform, None)
    ownerless = estate.machine(platform, None, owned=False)
    failed.patch({"status": {"phase": "Failed"}})
    policy = estate.policy()
    estate.start(REPAIR)
    wait_for("the status", policy.status)
    estate.await_renewals()
    assert not failed.is_deleted()

    policy.edit(startupTimeout="1h")
    assert "it has failed" in await_event(failed, "RepairReplace")["message"]
    policy.edit(startupTimeout="1s")
    await_hold(absent, "TooManyRepairs")
    failed.patch({"metadata": {"finalizers": None}})

    wait_for("the other", absent.is_deleted)
    await_hold(ownerless, "NoStepLeft")
    replacement = estate.machine(platform, None)
    await_hold(replacement, "ReplacementsFailing")
    assert [each.is_deleted() for each in (joined, ownerless, replacement)] == [False] * 3


def test_a_medik8s_remediation_is_not_owned_by_a_machine_that_it_would_take_for_openshifts(estate):
    node = metal(estate)
    estate.machine(CLUSTER_API, node)
    estate.allow(rule("*", "*", MEDIK8S.group))
    MEDIK8S_TEMPLATES.create(estate.api, estate.ns.name, {"name": "ipmi"}, {"template": {"spec": {}}})
    action = fence(estate)
    action["remediationTemplate"] |= {"apiVersion": f"{MEDIK8S.group}/v1alpha1", "kind": MEDIK8S_TEMPLATES.kind}
    policy = estate.policy(steps=["fence"], actions=[action])
    estate.start(REPAIR)

    set_condition(node)

    [made] = wait_for("the remediation", lambda: estate.api.items(MEDIK8S.path(estate.ns.name)))
    assert [each["name"] for each in made["metadata"]["ownerReferences"]] == [policy.name]
