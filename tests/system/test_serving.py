"""What the users of a workload see of a drain, on real kubelets."""

from lab.helm import Release
from lab.lifeboat import Lifeboat
from lab.objects import pod_spec
from lab.real_node import BUSYBOX
from lab.serving import POOL, Shop, start_pool
from lab.waiting import wait_for


def run(cluster, *arguments):
    command = Lifeboat([*arguments, f"--kubeconfig={cluster.admin_kubeconfig}"], cluster.folder)
    assert command.wait(timeout=300) == 0, command.log()
    print(command.log())
    return command.log()


def test_a_pool_without_budgets_is_drained_with_no_failed_request_and_each_pod_moves_once(stack):
    """Without replace-first, the lone replica shows that the client can see an outage."""
    cluster, nodes, layout = start_pool(stack)
    with Shop(cluster.api, nodes, layout) as shop:
        run(cluster, "drain", "-l", POOL, "--replace-first=false")
    print(shop.calls, shop.failures)
    assert (set(+shop.failures), shop.evictions()) == ({"lone"}, 6)
    shop.close()
    run(cluster, "restore", "-l", POOL)

    shop = Shop(cluster.api, nodes, layout)
    Release(cluster).apply({"nodeAgent": {"create": False}})
    with shop:
        assert "through controller" in run(cluster, "drain", "-l", POOL)
    print(shop.calls)
    assert (set(+shop.failures), shop.evictions()) == (set(), 6)


def test_with_the_charts_rights_a_pod_waits_for_room_and_a_job_reads_when_it_must_leave(real):
    real.install(makeRoom=True)
    real.run_app("web", grace=5, seconds_to_stop=0)
    script = f"until read when </word/leave-by; [ $when ]; do sleep 1; done; wget -q -O - {real.witness.url}/job/$when"
    word = {"path": "leave-by", "fieldRef": {"fieldPath": "metadata.annotations['lifeboat.sh/leave-by']"}}
    container = {"name": "job", "image": BUSYBOX, "command": ["sh", "-c", script]}
    job = pod_spec(
        containers=[container | {"volumeMounts": [{"name": "word", "mountPath": "/word"}]}],
        volumes=[{"name": "word", "downwardAPI": {"items": [word]}}],
        hostNetwork=True,
        restartPolicy="Never",
    )
    real.ns.run_pod("job", real.spot, {"annotations": {"lifeboat.sh/drain": "wait"}}, **job)
    real.other.patch({"spec": {"taints": [{"key": "full", "effect": "NoSchedule"}]}})

    real.spot.add_notice("by-hand", "Manual")
    real.witness.await_word("job/unset")
    wait_for("the blocker", lambda: "no room for its replacement" in real.spot.drain_status())
    assert "web/node-1/sigterm" not in real.witness.heard

    real.other.patch({"spec": {"taints": None}})
    real.witness.await_word("web/node-2/started")
    wait_for("the drain", real.spot.has_finished_draining, timeout=120)
    wait_for("no placeholder", lambda: not real.api.items("/api/v1/pods?labelSelector=lifeboat.sh/placeholder"))
