"""One meaning of hurt, for the plan, the drain, the history, Events and metrics. The Job controller is real here."""

import time

import pytest
from by_hand import Command
from fleet import await_drained, await_event
from workloads import Workload, add_job, await_evacuation, finish, pool_node, starts_itself

from lab.metadata import Metadata
from lab.objects import SAFE_TO_EVICT, is_ready
from lab.waiting import rfc3339, wait_for

pytestmark = pytest.mark.xdist_group("full")


def run_job(stage, name, count=1, **spec):
    path = add_job(stage.api, stage.ns, name, {"pool": stage.ns.name}, parallelism=count, **spec)
    wait_for("its pods", lambda: sum(map(is_ready, pods_of(stage, name))) == count)
    return path


def pods_of(stage, name):
    return stage.api.items(f"{stage.ns.path}/pods?labelSelector=app={name}")


def has_failed(stage, job):
    return any(
        each["type"] in ("Failed", "FailureTarget") for each in stage.api.get(job)["status"].get("conditions", [])
    )


def events_in(stage):
    found = stage.api.items(f"{stage.ns.path}/events?fieldSelector=source=lifeboat")
    return sorted((each["involvedObject"]["kind"], each["involvedObject"]["name"], each["reason"]) for each in found)


def developer(stage, role):
    user = stage.cluster.add_user([{"apiGroups": [""], "resources": ["componentstatuses"], "verbs": ["get"]}])
    wait_for(
        "the role's rules",
        lambda: stage.api.get(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}").get("rules"),
    )
    stage.cluster.grant(role, {"kind": "User", "name": user.name}, stage.ns.name)
    return stage.cluster.kubeconfig(user.identity)


def test_the_plan_the_history_and_the_workloads_events_name_the_same_harms(full):
    node = pool_node(full)
    database = Workload(full, [node], "statefulsets", "db")
    Workload(full, [node], name="web", annotations=starts_itself())
    full.ns.run_pod("debug", node, {"annotations": {SAFE_TO_EVICT: None}})
    job = run_job(full, "train", backoffLimit=0)
    pool_node(full)
    harms = {"statefulset/db": ["Outage"], "pod/debug": ["Destroyed"], "job/train": ["JobFailed"]}
    assert {
        each["workload"]: each["harms"] for each in Command(full, "plan", node.name, "-o", "json").json()["hurt"]
    } == harms
    assert "3 workloads would be hurt" in Command(full, "plan", node.name).succeed()

    full.start()
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    await_drained(node)
    database.await_unready()
    database.make_ready()

    spec = await_evacuation(full, node, lambda each: each["podsHurt"] == 3 and "outageSeconds" in str(each))
    assert has_failed(full, job)
    assert {each["workload"]: each["harms"] for each in spec["hurt"]} == harms
    assert {each["name"]: each.get("fewestReady") for each in spec["workloads"]} == {"db": 0, "web": 1, "train": None}
    assert "1 pod moved, 3 hurt" in Command(full, "history").succeed()
    assert "had no Ready pod for" in Command(full, "history", node.name).succeed()
    wait_for("an Event for each workload", lambda: len(events_in(full)) == 3)
    assert events_in(full) == [
        ("Deployment", "web", "MovedByDrain"),
        ("Job", "train", "HurtByDrain"),
        ("StatefulSet", "db", "HurtByDrain"),
    ]
    own = Command(full, "history", "-n", full.ns.name, kubeconfig=developer(full, "view")).succeed()
    assert ("statefulset/db" in own, "no Ready pod" in own) == (True, True)


def test_a_job_on_its_last_try_is_waited_for_and_one_with_tries_left_loses_no_more_than_those(full):
    node = pool_node(full)
    last, spare = run_job(full, "last", backoffLimit=0), run_job(full, "spare", 3, backoffLimit=1)
    pool_node(full)
    plan = Command(full, "plan", node.name, "--notice=none", "-o", "json").json()
    assert (plan["hurt"], [each["workload"] for each in plan["restarts"]]) == ([], ["job/spare"])
    full.start()
    node.add_notice("by-hand", "Manual")

    wait_for("the waits", lambda: node.drain_status().count("for good") == 3)
    wait_for("the Job to count one", lambda: full.api.get(spare)["status"].get("failed") == 1)
    full.await_renewals()
    waited_for = [each for each in node.pods() if "lifeboat.sh/leave-by" in each["metadata"].get("annotations", {})]
    assert (len(waited_for), has_failed(full, last), has_failed(full, spare)) == (3, False, False)
    for pod in waited_for:
        finish(full.api, pod)
    await_drained(node)
    assert await_evacuation(full, node)["podsHurt"] == 0


def test_the_outage_that_a_full_quota_causes_is_foreseen(full):
    node, _ = pool_node(full), pool_node(full)
    Workload(full, [node], annotations=starts_itself())
    quotas = f"{full.ns.path}/resourcequotas"
    full.api.create(quotas, {"metadata": {"name": "one"}, "spec": {"hard": {"pods": "1"}}})
    wait_for("its status", lambda: full.api.get(f"{quotas}/one")["status"].get("used"))

    [risk] = Command(full, "plan", node.name, "-o", "json").json()["risks"]
    assert (risk["kind"], "ResourceQuota" in risk["fix"]) == ("LoneReplica", True)
    assert "the drain hurt deployment/web" in Command(full, "drain", node.name).succeed()


def test_a_budget_that_cannot_be_worked_out_gives_its_own_message_and_a_device_by_dra_is_not_judged(full):
    node, _ = pool_node(full), pool_node(full)
    owner = full.api.create(f"{full.ns.path}/configmaps", {"metadata": {"name": "owner"}})["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"], "controller": True}
    gpu = {"name": "app", "image": "app.invalid/app:1", "resources": {"limits": {"example.org/gpu": "1"}}}
    full.ns.run_pod("vm", node, {"labels": {"app": "vm"}, "ownerReferences": [reference]}, containers=[gpu])
    full.api.create(full.ns.budgets_path, {"metadata": {"name": "vm"}, "spec": {"selector": {}, "maxUnavailable": 1}})
    [condition] = wait_for("its condition", lambda: full.ns.budget_status("vm").get("conditions"))
    assert condition["reason"] == "SyncFailed"

    plan = Command(full, "plan", node.name, "-o", "json").json()
    [risk] = [each for each in plan["risks"] if each["kind"].startswith("Budget")]
    assert condition["message"][:40] in risk["problem"]
    assert plan["nodes"][0]["pods"][0]["fit"] == "CannotJudge"
    Command(full, "drain", node.name).await_output(condition["message"][:40])


@pytest.mark.parametrize("role", ["view", "cluster-admin"])
def test_an_owner_can_plan_for_a_namespace_or_one_workload(full, role):
    first, second = pool_node(full), pool_node(full)
    Workload(full, [first], "statefulsets", "db")
    Workload(full, [first, second], name="cart")
    kubeconfig = developer(full, role) if role == "view" else None

    def plan(*arguments):
        return Command(full, "plan", "-n", full.ns.name, *arguments, kubeconfig=kubeconfig)

    whole = plan("-o", "json").json()
    assert ([each["workload"] for each in whole["hurt"]], len(whole["nodes"])) == (["statefulset/db"], 2)
    assert ("you may not list the nodes" in str(whole["cannotJudge"])) == (role == "view")
    cart = plan("deploy/cart", "-o", "json", "--fail-on-risk").json()
    assert {pod["workload"] for node in cart["nodes"] for pod in node["pods"]} == {"deployment/cart"}
    misspelt = plan("deployment/crat")
    assert (misspelt.wait(), "no pod of deployment/crat" in misspelt.log()) == (1, True)
    if kubeconfig:
        status = Command(full, "status", kubeconfig=kubeconfig)
        assert (status.wait(), "lifeboat-reader" in status.log()) == (1, True)


def test_whoever_may_view_the_cluster_may_read_the_status_and_the_history(full):
    wait_for(
        "the role's rules",
        lambda: "evacuations" in str(full.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/view")),
    )
    viewer = full.cluster.kubeconfig(full.cluster.add_user("view").identity)
    node = pool_node(full)
    for arguments in (["status"], ["history"], ["plan", node.name]):
        command = Command(full, *arguments, kubeconfig=viewer)
        command.succeed()
        assert "may not" not in command.log()


def test_a_dry_run_says_in_events_what_a_spot_notice_would_do_to_each_pod(full):
    node, _ = pool_node(full), pool_node(full)
    Workload(full, [node], name="web")
    Workload(full, [node], "statefulsets", "db")
    full.blocked_pod("held", node)
    metadata = full.enter_context(Metadata())
    full.start_agent(node, metadata, "lifeboat-agent", "--report-only", "--dry-run", "--events-in-dry-run")
    metadata.interrupt()

    await_event(node, "DryRun")
    wait_for("one for each pod, and one more", lambda: len(node.events("DryRun")) == 4)
    said = "\n".join(each["message"] for each in node.events())
    for words in ("would be replaced first", "/held would be deleted past its budget", "statefulset/db in"):
        assert words in said
    assert (node.is_cordoned(), node.annotations(), len(full.ns.pods())) == (False, {}, 3)
