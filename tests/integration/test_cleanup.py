"""`lifeboat cleanup` undoes a controller's work, so it must never run beside that controller."""

from by_hand import Command
from estate import REPAIR, set_condition
from fleet import await_drained
from scene import rule

from lab.objects import pod_spec


def start_repair(estate):
    node = estate.node()
    estate.policy(steps=["Drain"])
    controller = estate.start(REPAIR)
    set_condition(node)
    await_drained(node)
    return node, controller


def test_it_refuses_while_a_controller_leads_and_waits_for_a_dead_ones_lease(estate):
    node, controller = start_repair(estate)
    blind = estate.cluster.kubeconfig(estate.cluster.add_user([rule("nodes nodes/status pods", "*")]).identity)

    for kubeconfig, cause in ((None, "Stop it first"), (estate.kubeconfig, "Stop it first"), (blind, "cannot tell")):
        refused = Command(estate, "cleanup", kubeconfig=kubeconfig)
        assert (refused.wait(), cause in refused.log(), node.is_cordoned()) == (1, True, True)

    estate.crash(controller)
    Command(estate, "cleanup").succeed()
    assert not node.is_cordoned()


def test_the_charts_job_does_nothing_while_its_deployment_exists_though_no_replica_leads(estate):
    node, controller = start_repair(estate)
    estate.stop(controller)
    estate.ns.add_workload("deployments", "lifeboat", {"spec": pod_spec()}, replicas=0)
    job = ["cleanup", "--uninstalled-deployment=lifeboat", f"--namespace={estate.ns.name}"]

    Command(estate, *job).succeed()
    assert node.is_cordoned()

    estate.api.delete(f"/apis/apps/v1/namespaces/{estate.ns.name}/deployments/lifeboat")
    Command(estate, *job).succeed()
    assert not node.is_cordoned()


def test_the_job_of_one_install_leaves_the_repairs_of_another_that_leads(estate):
    node, _ = start_repair(estate)

    Command(estate, "cleanup", "--uninstalled-deployment=other", f"--namespace={estate.ns.name}").succeed()

    assert node.is_cordoned()
    assert "withdrawn" not in node.annotations()["lifeboat.sh/repair"]
