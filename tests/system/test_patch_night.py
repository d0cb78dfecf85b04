"""A pool of real kubelets is rebooted under a client's eyes."""

from lab.helm import Release
from lab.maintenance import Maintenance
from lab.serving import Shop, call, start_real_cluster
from lab.waiting import wait_for


def test_three_nodes_are_rebooted_in_turn_with_no_failed_request_and_a_second_run_halts_on_a_dead_one(stack):
    cluster, nodes = start_real_cluster(stack, 3)
    first, second, _ = nodes
    shop = Shop(cluster.api, nodes, {"wide": nodes, "pair": [first, second]})
    agents = {"nodes": "All", "cloud": "None", "rebootSentinel": "/run/reboot-required", "rebootSentinelDelay": "2s"}
    values = {"enableMaintenance": True, "rebootJob": {"enabled": True}, "nodeAgent": agents}
    Release(cluster).apply(values, nodes=nodes)

    def await_sentinels(status):
        def statuses():
            return {each.conditions().get("RebootRequired", {}).get("status") for each in nodes}

        wait_for(f"RebootRequired={status}", lambda: statuses() == {status}, timeout=120, interval=0.2)

    await_sentinels("False")
    for node in nodes:
        node.path_on_host("run/reboot-required").touch()
    await_sentinels("True")

    def is_done():
        assert sum(each.is_cordoned() for each in nodes) <= 1
        status = run.status()
        assert not status.get("failed"), status
        return status.get("done") == 3

    with shop:
        run = Maintenance(cluster.api, when=[{"type": "RebootRequired", "status": "True"}])
        wait_for("all three", is_done, timeout=600, interval=0.5)
    print(shop.calls)
    await_sentinels("False")
    assert (set(+shop.failures), [each.boots for each in nodes]) == (set(), [2, 2, 2])
    assert not any(each.is_cordoned() for each in nodes)
    run.delete()
    shop.close()

    for node in nodes:
        node.comes_back = False
    status = Maintenance(cluster.api, returnTimeout="20s").await_status(phase="Halted", timeout=180)
    [dead] = [each for each in nodes if each.machine.exit_code is not None]
    assert [each["name"] for each in status["failedNodes"]] == [dead.name]
    assert [(each.is_cordoned(), each.boots) for each in nodes] == [(each is dead, 2) for each in nodes], status


def test_a_cluster_of_one_is_rebooted_with_its_controller_on_it(stack):
    cluster, [node] = start_real_cluster(stack, 1)
    shop = Shop(cluster.api, [node], {"lone": [node]})
    Release(cluster).apply({"enableMaintenance": True, "rebootJob": {"enabled": True}}, nodes=[node])

    all_day = [{"timeZone": "Europe/Berlin"}]  # The image must have the zone.
    Maintenance(cluster.api, windows=all_day).await_status(phase="Complete", done=1, timeout=240)

    assert (node.boots, node.is_cordoned()) == (2, False)
    assert call(cluster.api, shop.space, "lone")
