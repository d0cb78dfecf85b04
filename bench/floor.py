"""The floor: a bare HTTP/2 client that sends all its requests at once, over connections that are already open."""

import json
import select
import socket
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import h2.connection
import h2.events

from lab.api import Json
from lab.cluster import Cluster, User
from lab.objects import Node

_STREAMS_PER_CONNECTION = 100
# Beyond this many at once, the server's queues overflow and it answers 429.
_MOST_CONNECTIONS = 2


class _Call(NamedTuple):
    method: str
    path: str
    content_type: str
    body: Json


def _eviction(pod: Json) -> _Call:
    name, namespace, uid = (pod["metadata"][key] for key in ("name", "namespace", "uid"))
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name, "namespace": namespace},
        "deleteOptions": {"gracePeriodSeconds": 30, "preconditions": {"uid": uid}},
    }
    return _Call("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", "application/json", body)


def _cordon(node: Node) -> _Call:
    return _Call("PATCH", node.path, "application/merge-patch+json", {"spec": {"unschedulable": True}})


def _condition(node: Node) -> _Call:
    status = {"conditions": [{"type": "DrainInProgress", "status": "True"}]}
    return _Call("PATCH", f"{node.path}/status", "application/strategic-merge-patch+json", {"status": status})


class _Connection:
    def __init__(self, cluster: Cluster, user: User) -> None:
        tls = cluster.authority.client_context(user.identity)
        tls.set_alpn_protocols(["h2"])
        plain = socket.create_connection(("127.0.0.1", cluster.port))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = tls.wrap_socket(plain, server_hostname="127.0.0.1")
        self._http = h2.connection.H2Connection()
        self._http.initiate_connection()
        self.flush()
        self.receive()

    @property
    def in_flight(self) -> int:
        return self._http.open_outbound_streams

    def queue(self, call: _Call) -> None:
        stream = self._http.get_next_available_stream_id()
        head = {":method": call.method, ":scheme": "https", ":authority": "127.0.0.1", ":path": call.path}
        self._http.send_headers(stream, [*head.items(), ("content-type", call.content_type)])
        self._http.send_data(stream, json.dumps(call.body).encode(), end_stream=True)

    def flush(self) -> None:
        self.socket.sendall(self._http.data_to_send())

    def receive(self) -> None:
        for event in self._http.receive_data(self.socket.recv(65536)):
            if isinstance(event, h2.events.DataReceived):
                self._http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)


def evict_all(cluster: Cluster, user: User, pods: Sequence[Json], nodes: Sequence[Node] = ()) -> float:
    """It first cordons those nodes, and sets a condition on each. Returns when the first byte was sent.

    The first 200 requests are encoded before that.
    """
    waiting = deque([*map(_cordon, nodes), *map(_condition, nodes), *map(_eviction, pods)])
    connections = {each.socket: each for each in (_Connection(cluster, user) for _ in range(_MOST_CONNECTIONS))}
    started = None
    while waiting or any(each.in_flight for each in connections.values()):
        for connection in connections.values():
            for _ in range(min(len(waiting), _STREAMS_PER_CONNECTION - connection.in_flight)):
                connection.queue(waiting.popleft())
        started = started or time.time()
        for connection in connections.values():
            connection.flush()
        readable = select.select(list(connections), [], [], 60)[0]
        if not readable:
            raise TimeoutError("the API server has stopped answering the floor")
        for each in readable:
            connections[each].receive()
    for each in connections:
        each.close()
    return started or time.time()
