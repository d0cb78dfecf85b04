"""What whole drains cost the API server, and what they leave behind in the controller."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from pathlib import Path

from bench.controller import await_history, await_start_up, fetch, leading, notice_all
from bench.figures import Figure, memory_mib, side_by_side
from bench.workload import Shape, add_nodes, clear, fill, kubelets
from lab import aws_events, moto
from lab.cluster import Cluster
from lab.lifeboat import Lifeboat
from lab.objects import Namespace, Node
from lab.process import free_port
from lab.waiting import wait_for

NOTICES = 11_000
_BATCH = 100
_WARM_UP = 1_000
_HISTORY_FULL = 6_000  # The controller keeps 5,000 Evacuations, and remembers the name of each.


def _await_drained(nodes: Sequence[Node]) -> None:
    for node in nodes:
        wait_for("a drain", node.has_finished_draining, timeout=120, interval=0.2)


def _count_requests(cluster: Cluster, count: int, pods_each: int, binary: Path) -> Counter[str]:
    nodes = add_nodes(cluster, count)
    pods = fill(cluster, nodes, pods_each, Shape(spare=Node(cluster.api)))
    with leading(cluster, binary=binary) as (controller, user):
        await_start_up(user)
        before = len(user.requests.all())
        notice_all(controller, nodes)
        _await_drained(nodes)
        wait_for("the Events", lambda: all(node.events("CordonAndDrain") for node in nodes), interval=0.5)
        await_history(user, count)
        made = Counter(f"{each.verb} {each.resource}" for each in user.requests.all()[before:])
    clear(cluster, nodes, pods)
    del made["update leases"]
    return made


def requests(cluster: Cluster) -> Iterator[Figure]:
    with kubelets(cluster):
        for count, pods_each in ((1, 10), (1, 110), (100, 10)):
            runs = side_by_side([partial(_count_requests, cluster, count, pods_each)])
            allowed = count * pods_each + count * (7 if count > 1 else 10)
            yield runs.figure(f"Requests to drain {count} x {pods_each} pods", "", Counter.total, at_most=allowed)
            for kind, _ in (runs.ours[0] | runs.released[0]).most_common():
                yield runs.figure(f"  {kind}", "", itemgetter(kind))


def _footprint(controller: Lifeboat, port: int) -> tuple[float, int, int]:
    metrics = wait_for("the metrics", lambda: fetch(port, "/metrics"))
    series = sum(not line.startswith(b"#") for line in metrics.splitlines())
    return memory_mib(controller.pid, "RssAnon"), len(list(Path(f"/proc/{controller.pid}/fd").iterdir())), series


def _come_and_go(cluster: Cluster, namespace: Namespace, queue: moto.Queue, pool: ThreadPoolExecutor) -> None:
    """Half of the nodes are reclaimed through the queue. The others are drained by hand, and restored."""
    nodes = list(pool.map(lambda _: Node(cluster.api), range(_BATCH)))
    list(pool.map(lambda node: namespace.add_pod(node.name, node), nodes))
    reclaimed, restored = nodes[::2], nodes[1::2]
    queue.send(*(aws_events.spot(node.instance_id) for node in reclaimed))
    list(pool.map(lambda node: node.add_notice("by-hand", "Manual"), restored))
    _await_drained(nodes)
    list(pool.map(lambda node: node.annotate("notice.lifeboat.sh/by-hand", None), restored))
    wait_for("the nodes to be restored", lambda: not any(node.is_cordoned() for node in restored), interval=0.2)
    list(pool.map(lambda node: cluster.api.delete(node.path), nodes))


def churn(cluster: Cluster) -> Iterator[Figure]:
    port = free_port()
    with kubelets(cluster), moto.Moto() as aws, ThreadPoolExecutor(8) as pool:
        namespace, queue = Namespace(cluster.api), moto.Queue(aws.url)
        flags = [f"--queue-url={queue.url}", f"--aws-region={moto.REGION}", "--check-tag-before-draining=false"]
        flags += ["--enable-prometheus-server", f"--prometheus-server-port={port}", "--listen-address=127.0.0.1"]
        with leading(cluster, *flags, aws_endpoint=aws.url) as (controller, _):
            samples = []
            for _batch in range(NOTICES // _BATCH):
                _come_and_go(cluster, namespace, queue, pool)
                samples.append(_footprint(controller, port))
    warm, full = _WARM_UP // _BATCH, _HISTORY_FULL // _BATCH
    for index, (what, unit) in enumerate((("Private memory", "MiB"), ("Descriptors", ""), ("Metric series", ""))):
        values = [float(each[index]) for each in samples]
        yield Figure(f"{what} after {_WARM_UP} notices", values[warm - 5 : warm], unit)
        early = Figure(f"  after {_HISTORY_FULL}", values[full - 5 : full], unit)
        yield early
        # The allocator's own slack moves the memory by a few pages.
        slack = 0.25 if unit else 0
        yield Figure(f"  after {NOTICES}", values[-5:], unit, at_most=round(early.value + slack, 3))
