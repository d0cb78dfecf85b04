"""Starting the controller for a benchmark, and giving it notices."""

import http.client
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lab.cluster import Cluster, User
from lab.lifeboat import NOWHERE, STATIC_BINARY, Lifeboat
from lab.objects import Node
from lab.waiting import rfc3339, wait_for


@contextmanager
def leading(
    cluster: Cluster,
    *flags: str,
    aws_endpoint: str = NOWHERE,
    binary: Path = STATIC_BINARY,
    port: int | None = None,
    roles: Sequence[str] = (),
) -> Iterator[tuple[Lifeboat, User]]:
    user = cluster.add_controller_user()
    for role in roles:
        cluster.grant(role, {"kind": "User", "name": user.name})
    kubeconfig = cluster.kubeconfig(user.identity, server=f"https://127.0.0.1:{port or cluster.port}")
    arguments = ["controller", f"--kubeconfig={kubeconfig}", *flags]
    controller = Lifeboat(arguments, cluster.folder, aws_endpoint=aws_endpoint, binary=binary)
    try:
        wait_for("it to lead", lambda: user.requests.of("watch", "pods"))
        yield controller, user
    finally:
        controller.terminate()


def notice_all(controller: Lifeboat, nodes: Sequence[Node], seconds: float = 120) -> float:
    """Returns when the controller learns of the notices. It is frozen meanwhile, so that this is a single moment."""
    controller.signal(signal.SIGSTOP)
    deadline = rfc3339(time.time() + seconds)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda node: node.add_notice("spot", "SpotInterruption", deadline=deadline), nodes))
    noticed = time.time()
    controller.signal(signal.SIGCONT)
    return noticed


def await_start_up(user: User) -> None:
    """What a new leader asks for once is no part of a drain."""
    first = [("watch", "nodes"), ("watch", "pauses"), ("watch", "drainrules"), ("list", "evacuations")]
    wait_for("its start-up", lambda: all(user.requests.of(*each) for each in first))


def await_history(user: User, count: int) -> None:
    """The last of a drain's requests."""
    wait_for("the history", lambda: len(user.requests.of("create", "evacuations")) >= count, 600, interval=0.5)


def fetch(port: int, path: str) -> bytes | None:
    """The body, if the controller answers 200."""
    with suppress(ConnectionError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.read() if reply.status == 200 else None
    return None
