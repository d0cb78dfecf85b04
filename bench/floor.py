"""The floor: a bare HTTP/2 client that sends all its evictions at once, over connections that are already open."""

import json
import select
import socket
import time
from collections import deque
from collections.abc import Sequence

import h2.connection
import h2.events

from lab.api import Json
from lab.cluster import Cluster, User

_STREAMS_PER_CONNECTION = 100
# Beyond this many at once, the server's queues overflow and it answers 429.
_MOST_CONNECTIONS = 2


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

    def queue_eviction(self, pod: Json) -> None:
        name, namespace, uid = (pod["metadata"][key] for key in ("name", "namespace", "uid"))
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"gracePeriodSeconds": 30, "preconditions": {"uid": uid}},
        }
        stream = self._http.get_next_available_stream_id()
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
        head = {":method": "POST", ":scheme": "https", ":authority": "127.0.0.1", ":path": path}
        self._http.send_headers(stream, [*head.items(), ("content-type", "application/json")])
        self._http.send_data(stream, json.dumps(body).encode(), end_stream=True)

    def flush(self) -> None:
        self.socket.sendall(self._http.data_to_send())

    def receive(self) -> None:
        for event in self._http.receive_data(self.socket.recv(65536)):
            if isinstance(event, h2.events.DataReceived):
                self._http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)


def evict_all(cluster: Cluster, user: User, pods: Sequence[Json]) -> float:
    """Returns when the first byte was sent. The first 200 requests are encoded before that."""
    waiting = deque(pods)
    connections = {each.socket: each for each in (_Connection(cluster, user) for _ in range(_MOST_CONNECTIONS))}
    started = None
    while waiting or any(each.in_flight for each in connections.values()):
        for connection in connections.values():
            for _ in range(min(len(waiting), _STREAMS_PER_CONNECTION - connection.in_flight)):
                connection.queue_eviction(waiting.popleft())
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
