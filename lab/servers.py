"""The base of the lab's small HTTP servers."""

import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str
    headers: Mapping[str, str]  # Names are in lower case.
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes | Iterator[bytes] = b""
    headers: dict[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Listener"

    def handle(self) -> None:
        with suppress(OSError):  # Clients under test hang up, and get killed.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        owner = self.server.owner
        reply = b"" if owner.closed.is_set() else owner.answer(Incoming(self.command, self.path, headers, body))
        if isinstance(reply, bytes):
            self.wfile.write(reply)
            self.close_connection = True
            return
        head = f"HTTP/1.1 {reply.status} -\r\n" + "".join(
            f"{name}: {value}\r\n" for name, value in reply.headers.items()
        )
        self.close_connection = reply.headers.get("Connection") == "close"
        if isinstance(reply.body, bytes):
            self.wfile.write(f"{head}Content-Length: {len(reply.body)}\r\n\r\n".encode() + reply.body)
            return
        self.wfile.write(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        for piece in reply.body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _serve


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256
    owner: "Server"


class _Listener6(_Listener):
    address_family = socket.AF_INET6


class Server:
    """Serves on loopback from its construction until it is closed."""

    def __init__(self, tls: ssl.SSLContext | None = None, ipv6: bool = False) -> None:
        self.closed = threading.Event()
        self._listener = _Listener6(("::1", 0), _Handler) if ipv6 else _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, True, do_handshake_on_connect=False)
        self.port = self._listener.server_port
        self.url = f"{'https' if tls else 'http'}://{'[::1]' if ipv6 else '127.0.0.1'}:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()

    def answer(self, request: Incoming) -> Reply | bytes:
        """Bytes are sent as they are, and then the connection is closed."""
        raise NotImplementedError

    def hang(self) -> bytes:
        self.closed.wait(120)
        return b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self._listener.shutdown()
        self._listener.server_close()
