"""Each platform keeps its own rules and guards, and only this cluster's Machines are ours."""

from contextlib import ExitStack

import pytest
from by_hand import Command
from estate import CONTROL_PLANE, REPAIR, await_hold, clear_platforms, set_condition
from fleet import await_blocked, await_drained, await_event, await_notice
from scene import lingering, of_app
from test_machines import await_released, reclaim, start

from lab.control_plane import ControlPlane
from lab.objects import Namespace
from lab.platforms import CLUSTER, CLUSTER_API, DRAIN_RULES, KARPENTER, OPENSHIFT, Machine, install_crds
from lab.relays import Wire
from lab.stand_ins import PlatformController
from lab.waiting import wait_for

POOL = "cluster.x-k8s.io/deployment-name"


def add_rule(api, namespace, name, behavior, app, machines=(), order=None, **pods):
    spec = {
        "drain": {"behavior": behavior, "order": order},
        "machines": list(machines),
        "pods": [{"selector": {"matchLabels": {"app": app}}, **pods}],
    }
    DRAIN_RULES.create(api, namespace, {"name": name}, spec)


def test_machine_drain_rules_are_kept_first_by_name_and_a_pods_own_word_beats_them(estate):
    """capi#11240"""
    node = estate.node()
    estate.add_cluster({"tier": "prod"})
    estate.api.patch(estate.ns.path, {"metadata": {"labels": {"team": "storage"}}})
    here = (estate.api, estate.ns.name)
    add_rule(*here, "a", "Skip", "agent", namespaceSelector={"matchLabels": {"team": "storage"}})
    add_rule(*here, "b", "Drain", "agent")
    add_rule(*here, "c", "Drain", "ceph", [{"clusterSelector": {"matchLabels": {"tier": "prod"}}}], order=100)
    add_rule(*here, "d", "WaitCompleted", "batch")
    add_rule(*here, "e", "Skip", "web", [{"selector": {"matchLabels": {POOL: "other"}}}])
    add_rule(*here, "f", "Skip", "web", namespaceSelector={"matchLabels": {"team": "other"}})
    add_rule(estate.api, Namespace(estate.api).name, "g", "Skip", "web")
    for app in ("agent", "ceph", "batch", "web"):
        estate.ns.run_pod(app, node, of_app(app))
    estate.ns.run_pod("insists", node, of_app("agent", {"lifeboat.sh/drain": "evict"}))
    start(estate, CLUSTER_API)
    machine = estate.hooked_machine(CLUSTER_API, node)

    machine.delete()
    wait_for("the wait", lambda: "MachineDrainRule d asks" in node.drain_status())
    by_hand = Command(estate, "drain", node.name)
    wait_for("two evictions", lambda: sorted(each.name for each in estate.requests.evictions()) == ["insists", "web"])
    estate.await_renewals()
    assert not estate.ns.is_stopping("ceph")

    estate.ns.remove_pod("batch")
    await_released(machine)
    by_hand.succeed()  # It knows of the rules only from the Node.
    assert [pod["metadata"]["name"] for pod in estate.ns.pods()] == ["agent"]


def test_drain_rules_that_cannot_be_read_hold_a_drain_that_can_wait(fleet):
    clear_platforms(fleet.api)
    node = fleet.node()
    machine = Machine(fleet.api, CLUSTER_API, fleet.ns.name, node)
    name = f"machines-{fleet.ns.name}"
    rules = [{"apiGroups": [CLUSTER_API.group], "resources": ["machines", "clusters"], "verbs": ["*"]}]
    fleet.api.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", {"metadata": {"name": name}, "rules": rules})
    fleet.cluster.grant(name, {"kind": "User", "name": fleet.user.name})
    start(fleet, CLUSTER_API)
    wait_for("our hook", machine.has_our_hook)

    machine.delete()

    assert "may not list machinedrainrules" in await_notice(node, hold="MissingPrerequisite")["holdMessage"]
    assert not node.is_cordoned()


def test_an_openshift_master_waits_while_another_is_cordoned_even_if_it_is_dead(estate):
    cordoned, dead = estate.node(CONTROL_PLANE), estate.node(CONTROL_PLANE)
    cordoned.patch({"spec": {"unschedulable": True}})
    dead.set_ready("Unknown")
    start(estate, OPENSHIFT)
    machine = estate.hooked_machine(OPENSHIFT, dead)

    machine.delete()
    assert cordoned.name in await_notice(dead, hold="ControlPlaneLimit")["holdMessage"]
    assert (dead.is_cordoned(), machine.has_our_hook()) == (False, True)

    cordoned.patch({"spec": {"unschedulable": False}})
    await_released(machine)


def test_a_paused_cluster_stops_its_drains_and_repairs_and_loses_no_machine(estate):
    under_way, deleted, broken, spot = nodes = [estate.node() for _ in range(4)]
    cluster = estate.add_cluster()
    estate.blocked_pod("db", under_way)
    estate.policy()
    start(estate, CLUSTER_API, REPAIR)
    machines = [estate.hooked_machine(CLUSTER_API, each) for each in nodes]
    machines[0].delete()
    await_blocked(under_way)

    estate.api.patch(cluster, {"spec": {"paused": True}})
    await_event(under_way, "DrainPaused")
    estate.unblock("db")
    machines[1].delete()
    set_condition(broken)
    reclaim(spot)

    await_event(machines[1], "DrainPaused")
    await_hold(broken, "Paused")
    await_drained(spot)
    assert (estate.ns.is_stopping("db"), deleted.is_cordoned(), machines[3].is_deleted()) == (False, False, False)

    estate.api.patch(cluster, {"spec": {"paused": False}})
    wait_for("all to go", lambda: all(each.is_deleted() and not each.has_our_hook() for each in machines))


def test_a_spot_node_is_drained_and_its_machine_kept_if_nothing_would_make_another(estate):
    node = estate.node()
    start(estate, CLUSTER_API)
    machine = estate.hooked_machine(CLUSTER_API, node, owned=False)
    reclaim(node)
    await_event(machine, "MachineKept")
    await_drained(node)
    assert not machine.is_deleted()


def test_a_spot_nodes_node_claim_is_deleted_at_once_so_that_karpenter_starts_another(estate):
    node, bystander = estate.node(), estate.node()
    estate.blocked_pod("db", node)
    claim, other = estate.machine(KARPENTER, node), estate.machine(KARPENTER, bystander)
    estate.start(REPAIR)
    reclaim(node)
    wait_for("the deletion", claim.is_deleted)
    assert not other.is_deleted()


def test_pools_whose_labels_are_only_on_the_machines_are_a_group_each(estate):
    nodes = [estate.node() for _ in range(3)]
    start(estate, CLUSTER_API)
    for node, pool in zip(nodes, "aab", strict=True):
        estate.ns.run_pod(node.name, node, lingering())
        estate.hooked_machine(CLUSTER_API, node, labels={POOL: pool}).delete()
        wait_for("its turn or its hold", lambda node=node: node.is_cordoned() or node.events("DrainQueued"))
    assert [node.is_cordoned() for node in nodes] == [True, False, True]
    assert f"{POOL}=a" in await_notice(nodes[1], hold="GroupLimit")["holdMessage"]


def test_the_machines_of_several_clusters_are_an_error_until_ours_is_named(estate):
    ours, theirs = estate.machine(CLUSTER_API, estate.node()), estate.machine(CLUSTER_API, None, cluster="other")
    served_from_afar = estate.machine(CLUSTER_API, None, cluster="other")
    for machine, holder in ((theirs, None), (served_from_afar, f"{estate.ns.name}/lifeboat@other")):
        machine.annotate("pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat", "lifeboat")
        machine.annotate("lifeboat.sh/held-by", holder)
    unnamed = start(estate, CLUSTER_API)

    assert f"{estate.ns.name}/{CLUSTER}, {estate.ns.name}/other" in unnamed.await_log("ERR")
    estate.await_renewals()
    assert estate.requests.of("patch", "machines") == []

    estate.stop(unnamed)
    named = start(estate, CLUSTER_API, f"--cluster-name={CLUSTER}")
    wait_for("only ours to have the hook", lambda: ours.has_our_hook() and not theirs.has_our_hook())
    estate.stop(named)
    Command(estate, "cleanup").succeed()
    assert served_from_afar.has_our_hook()


def test_the_hook_of_release_0_1_gets_a_name_that_openshift_can_mirror(estate):
    living, deleted = estate.machine(OPENSHIFT, estate.node()), estate.machine(OPENSHIFT, estate.node())
    for machine in (living, deleted):
        machine.patch({"spec": {"lifecycleHooks": {"preDrain": [{"name": "lifeboat.sh/drain", "owner": "lifeboat"}]}}})
    living.set_other_hook(True)
    deleted.delete()
    start(estate, OPENSHIFT)

    wait_for("the new name", lambda: living.hooks() == ["backup", "lifeboat-drain"])
    await_event(deleted, "DrainSucceeded")
    assert deleted.hooks() == []
    mirror = estate.machine(CLUSTER_API, None)
    for name in living.hooks():
        mirror.annotate(f"pre-drain.delete.hook.machine.cluster.x-k8s.io/{name}")  # The server checks the key.


@pytest.fixture(scope="module")
def management_cluster():
    with ControlPlane(controllers=False) as plane:
        install_crds(plane.cluster)
        yield plane.cluster


class Management(ExitStack):
    """A namespace in a second API server, and a user who has rights only there."""

    def __init__(self, cluster):
        super().__init__()
        self.api = cluster.api
        self.namespace = Namespace(self.api).name
        self.wire = self.enter_context(Wire(cluster.port))
        name = f"user-{self.namespace}"
        cluster.grant("lifeboat-controller-management", {"kind": "User", "name": name}, self.namespace)
        kubeconfig = cluster.kubeconfig(cluster.authority.issue(name), server=self.wire.url)
        self.flags = [
            f"--management-kubeconfig={kubeconfig}",
            f"--cluster-name={CLUSTER}",
            f"--cluster-namespace={self.namespace}",
        ]

    def machine(self, node, **settings):
        if node:
            node.annotate("cluster.x-k8s.io/machine", "elsewhere")
        return Machine(self.api, CLUSTER_API, self.namespace, node, **settings)


@pytest.fixture
def management(management_cluster):
    with Management(management_cluster) as made:
        yield made


def test_machines_in_a_management_cluster_are_hooked_drained_repaired_and_cleaned_up_there(estate, management):
    deleted, broken, steady = nodes = [estate.node() for _ in range(3)]
    estate.ns.run_pod("app", deleted)
    estate.ns.run_pod("agent", deleted, of_app("agent"))
    add_rule(management.api, management.namespace, "a", "Skip", "agent")
    machines = [management.machine(each) for each in nodes]
    foreign = management.machine(None, cluster="other")
    stand_in = management.enter_context(
        PlatformController(management.api, CLUSTER_API, management.namespace, estate.api)
    )
    estate.policy()
    controller = start(estate, CLUSTER_API, REPAIR, *management.flags)
    wait_for("our hooks", lambda: all(each.has_our_hook() for each in machines))

    machines[0].delete()
    set_condition(broken)

    wait_for("the platform", lambda: stand_in.ended == {machines[0].name: ["agent"], machines[1].name: []})
    await_event(machines[0], "DrainSucceeded")
    assert (foreign.hooks(), estate.requests.of("list", "machines"), steady.is_cordoned()) == ([], [], False)
    estate.stop(controller)
    Command(estate, "cleanup", *management.flags).succeed()
    assert machines[2].hooks() == []


@pytest.mark.parametrize("when", ["from the start", "later"])
def test_a_management_cluster_that_is_unreachable_holds_up_no_spot_drain_and_gets_no_machine_ended(
    estate, management, when
):
    spot, broken = estate.ec2_nodes(2)
    estate.ns.run_pod("app", spot)
    machines = [management.machine(each) for each in (spot, broken)]
    policy = estate.policy()
    if when == "from the start":
        management.wire.cut()
    estate.start_on_aws("--machine-api=cluster-api", REPAIR, *management.flags)
    if when == "later":
        wait_for("our hooks", lambda: all(each.has_our_hook() for each in machines))
        # A paced drain is admitted only once all that the management cluster has to say has been read.
        witness = estate.node()
        witness.add_notice("work", "Manual", paced=True)
        await_drained(witness)
        management.wire.cut()

    reclaim(spot)
    set_condition(broken)

    await_drained(spot)
    policy.await_entry(broken, reason="MissingPrerequisite")
    assert (broken.is_cordoned(), estate.state_of(broken)) == (False, "running")

    management.wire.mend()
    wait_for("both Machines' deletion", lambda: all(each.is_deleted() for each in machines), timeout=90)


def test_a_management_kubeconfig_that_cannot_be_read_is_refused_by_name(fleet):
    command = Command(fleet, "controller", f"--management-kubeconfig={fleet.folder}/missing")
    assert (command.wait(), "--management-kubeconfig: " in command.log()) == (1, True)


def test_as_in_cluster_api_a_critical_pod_that_no_rule_matches_goes_before_one_of_a_later_order(estate):
    node = estate.node()
    estate.add_cluster()
    add_rule(estate.api, estate.ns.name, "storage", "Drain", "ceph", order=100)
    estate.ns.run_pod("ceph", node, of_app("ceph"))
    estate.ns.run_pod("dns", node, lingering(), priorityClassName="system-cluster-critical")
    estate.ns.run_pod("batch", node, {"labels": {"cluster.x-k8s.io/drain": "WaitCompleted"}})
    start(estate, CLUSTER_API)

    estate.hooked_machine(CLUSTER_API, node).delete()

    wait_for("the critical pod's eviction", lambda: estate.requests.evictions("dns"))
    estate.await_renewals()
    assert [each.name for each in estate.requests.evictions()] == ["dns"]


def test_the_machine_of_an_unreachable_node_waits_out_no_grace_period(estate):
    node = estate.node()
    estate.ns.run_pod("slow", node, lingering(), terminationGracePeriodSeconds=120)
    start(estate, CLUSTER_API)
    machine = estate.hooked_machine(CLUSTER_API, node)
    node.set_ready("Unknown")

    machine.delete()

    await_released(machine)
    assert [each.grace for each in estate.requests.evictions()] == [1]
