"""What can stand between a client and the API server: a network that fails, and proxies."""

import http.client
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Self

from lab.api import Api
from lab.servers import Incoming, Reply, Server
from lab.waiting import wait_for


class Wire:
    """Carries TCP connections to a loopback port, and can lose them."""

    def __init__(self, target_port: int, ipv6: bool = False) -> None:
        self._target_port = target_port
        self._listener = socket.create_server(
            ("::1" if ipv6 else "127.0.0.1", 0), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
        self.port: int = self._listener.getsockname()[1]
        self.url = f"https://{'[::1]' if ipv6 else '127.0.0.1'}:{self.port}"
        self.connections = 0
        self._silenced_up_to = 0
        self._reset_up_to = 0
        self._down = False
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self) -> None:
        """The connections that are open now stay open, and carry nothing more."""
        self._silenced_up_to = self.connections

    def reset(self) -> None:
        """The connections that are open now are closed."""
        self._reset_up_to = self.connections

    def cut(self) -> None:
        self._down = True

    def mend(self) -> None:
        self._down = False

    def _greet(self, client: socket.socket) -> socket.socket:
        return client

    def _connect(self, number: int) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self._target_port))

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._carry, args=(client, self.connections), daemon=True).start()

    def _carry(self, accepted: socket.socket, number: int) -> None:
        with suppress(OSError), self._greet(accepted) as client, self._connect(number) as server:
            while not self._down and number > self._reset_up_to:
                for source in select.select([client, server], [], [], 0.02)[0]:
                    data = source.recv(65536)
                    if not data or self._down:
                        return
                    if number > self._silenced_up_to:
                        (server if source is client else client).sendall(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Balancer(Wire):
    """Gives each connection to the next of `ports`, as a Service does."""

    def __init__(self) -> None:
        self.ports: list[int] = []
        self._carried: list[socket.socket] = []
        super().__init__(0)

    def _connect(self, number: int) -> socket.socket:
        ports = list(self.ports)
        if not ports:
            raise ConnectionRefusedError
        server = socket.create_connection(("127.0.0.1", ports[number % len(ports)]))
        self._carried.append(server)
        return server

    def close_all(self) -> None:
        """Returns once the connections that are open now have been closed, so that the next request makes a new one."""
        carried, self._carried = self._carried, []
        self.reset()
        wait_for("its connections to close", lambda: all(each.fileno() < 0 for each in carried))


class ConnectProxy(Wire):
    """An HTTP proxy that leads every tunnel to the same port, whatever it is asked for."""

    def __init__(self, target_port: int, tls: ssl.SSLContext | None = None) -> None:
        self.greetings: list[str] = []
        self._tls = tls
        super().__init__(target_port)

    def _greet(self, client: socket.socket) -> socket.socket:
        if self._tls:
            client = self._tls.wrap_socket(client, server_side=True)
        greeting = b""
        while not greeting.endswith(b"\r\n\r\n") and (data := client.recv(4096)):
            greeting += data
        self.greetings.append(greeting.decode())
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return client


class Meddler(Server):
    """Speaks only HTTP/1.1, and passes requests on to the real API server unless told to answer them itself."""

    def __init__(self, upstream: Api, tls: ssl.SSLContext) -> None:
        self._upstream = upstream
        self.intercept: Callable[[Incoming], Reply | bytes | None] = lambda _: None
        self.date: Callable[[], str] | None = None
        self.seen: list[Incoming] = []
        super().__init__(tls)

    def answer(self, request: Incoming) -> Reply | bytes:
        self.seen.append(request)
        own = self.intercept(request)
        return self.forward(request) if own is None else own

    def forward(self, request: Incoming) -> Reply:
        connection = self._upstream.connect()
        headers = {"Content-Type": request.headers.get("content-type", "")}
        connection.request(request.method, request.path, request.body, headers)
        response = connection.getresponse()
        kept = {name: value for name, value in response.getheaders() if name in ("Date", "Retry-After")}
        if self.date:
            kept["Date"] = self.date()
        return Reply(response.status, self._stream(connection, response), kept)

    @staticmethod
    def _stream(connection: http.client.HTTPConnection, response: http.client.HTTPResponse) -> Iterator[bytes]:
        with closing(connection), suppress(http.client.HTTPException):
            while piece := response.read1():
                yield piece
