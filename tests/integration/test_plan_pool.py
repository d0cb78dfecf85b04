"""`lifeboat plan` for several nodes together, and the risks that come of where pods can go."""

from by_hand import Command
from scene import rule
from workloads import Workload, local_claim, of_size, pool_node


def plan(stage, *arguments, **settings):
    return Command(stage, "plan", *arguments, "--notice=none", "-o", "json", **settings).json()


def risks_of(outlook):
    return {(each["workload"], each["kind"]) for each in outlook["risks"]}


def fewest_ready(outlook):
    return {each["workload"]: each["fewestReady"] for each in outlook["workloads"]}


def test_it_gives_the_order_where_pods_land_the_fewest_ready_and_what_is_lacking(fleet):
    nodes = sorted((pool_node(fleet, age="old") for _ in range(3)), key=lambda each: each.name)
    Workload(fleet, nodes, **of_size("20"))
    full = plan(fleet, "-l", "age=old")
    assert ("deployment/web", "NoRoom") in risks_of(full)
    assert (full["lacking"], full["totalSeconds"], fewest_ready(full)) == (
        {"cpu": "60000m", "pods": "3"},
        None,
        {"deployment/web": 0},
    )
    text = Command(fleet, "plan", "-l", "age=old", "--fail-on-risk")
    assert (text.wait(), "Room is lacking for 3 pods: 60 CPU." in text.output()) == (3, True)
    assert f"would not finish: node {nodes[2].name} does not settle" in text.output()

    spare = pool_node(fleet)
    roomy = plan(fleet, "-l", "age=old")
    assert [(each["name"], each["startsAtSeconds"]) for each in roomy["nodes"]] == [
        (node.name, 30 * turn) for turn, node in enumerate(nodes)
    ]
    assert [(pod["landsOn"], pod["moves"]) for each in roomy["nodes"] for pod in each["pods"]] == [(spare.name, 1)] * 3
    assert (roomy["risks"], roomy["totalSeconds"], fewest_ready(roomy)) == ([], 90, {"deployment/web": 2})

    at_once = plan(fleet, "-l", "age=old", "--max-concurrent-drains=3")
    assert (risks_of(at_once), at_once["totalSeconds"], fewest_ready(at_once)) == (set(), 42, {"deployment/web": 3})
    fleet.ns.add_budget("web", "web", min_available=2)
    assert fewest_ready(plan(fleet, "-l", "age=old", "--max-concurrent-drains=3")) == {"deployment/web": 3}


def test_with_make_room_a_pod_that_finds_none_stays(fleet):
    node = pool_node(fleet)
    Workload(fleet, [node])
    [pod] = plan(fleet, node.name, "--make-room")["nodes"][0]["pods"]
    assert (pod["fate"], pod["fit"]) == ("Blocked", "NoRoom")


def add_job(stage, name, node, **spec):
    pod = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "app.invalid/job:1"}]}
    job = stage.api.create(
        f"/apis/batch/v1/namespaces/{stage.ns.name}/jobs",
        {"metadata": {"name": name}, "spec": {"template": {"spec": pod}, **spec}},
    )
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"], "controller": True}
    stage.ns.run_pod(name, node, {"ownerReferences": [owner]})


def test_it_names_pinned_pods_jobs_that_would_fail_and_a_node_that_is_not_ready(fleet):
    node = pool_node(fleet)
    Workload(fleet, [node], "statefulsets", "local", volumes=local_claim(fleet, node))
    Workload(fleet, [node], name="selected", nodeSelector={"kubernetes.io/hostname": node.name})
    Workload(fleet, [node], name="named", nodeName=node.name)
    ignore = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    add_job(fleet, "once", node, backoffLimit=0)
    add_job(fleet, "tolerant", node, backoffLimit=0, podFailurePolicy=ignore)
    add_job(fleet, "retried", node, backoffLimit=1)
    dead = pool_node(fleet)
    pool_node(fleet)

    assert {each for each in risks_of(plan(fleet, node.name)) if each[1] != "LoneReplica"} == {
        ("statefulset/local", "PinnedToNode"),
        ("deployment/selected", "PinnedToNode"),
        ("deployment/named", "PinnedToNode"),
    }
    spot = Command(fleet, "plan", node.name, "-o", "json").json()
    assert {each for each in risks_of(spot) if each[0].startswith("job/")} == {("job/once", "JobFails")}
    fleet.ns.run_pod("lost", dead)
    dead.set_ready("Unknown")
    assert ("pod/lost", "NodeUnreachable") in risks_of(plan(fleet, dead.name))


def test_it_says_what_it_cannot_judge(fleet):
    node = pool_node(fleet)
    Workload(fleet, [node], "statefulsets", "local", volumes=local_claim(fleet, node))
    add_job(fleet, "once", node, backoffLimit=0)
    scratch = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    owned = {"ownerReferences": fleet.ns.pod_metadata("once", "ownerReferences")}
    fleet.ns.run_pod("gang", node, owned, schedulerName="volcano")
    fleet.ns.run_pod(
        "scratch", node, owned, volumes=[{"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": scratch}}}]
    )
    reader = fleet.cluster.add_user([rule("nodes pods", "get list"), rule("poddisruptionbudgets", "list", "policy")])

    outlook = plan(fleet, node.name, kubeconfig=fleet.cluster.kubeconfig(reader.identity))
    fits = {each["name"]: each["fit"] for each in outlook["nodes"][0]["pods"]}
    assert fits == dict.fromkeys(["local-0", "gang", "scratch"], "CannotJudge") | {"once": "NoRoom"}
    for cause in ("scheduler volcano", "kind ephemeral", "may not list jobs", "may not list persistentvolumes"):
        assert any(cause in each for each in outlook["cannotJudge"]), cause
    assert "cannot judge whether job/once" in Command(fleet, "plan", node.name).succeed()
