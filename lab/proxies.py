"""Debian's real proxies, on loopback. Squid lets a client reach only that."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.process import Process, free_port
from lab.waiting import wait_for


@contextmanager
def _listening(process: Process, port: int) -> Iterator[int]:
    def listens() -> bool:
        if process.exit_code is not None:
            raise RuntimeError(f"the proxy has stopped:\n{process.log()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for("the proxy", listens)
        yield port
    finally:
        process.kill()


@contextmanager
def squid() -> Iterator[int]:
    """As it is shipped, it allows CONNECT only to port 443. Gives its port."""
    port = free_port()
    settings = [
        f"http_port 127.0.0.1:{port}",
        "acl SSL_ports port 443",
        "http_access deny CONNECT !SSL_ports",
        "http_access allow to_localhost",
        "http_access deny all",
        "visible_hostname lab",
        "dns_nameservers 127.0.0.1",
        "pinger_enable off",
        "pid_filename none",
        "access_log none",
        "cache_log /dev/null",
        "cache deny all",
    ]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "squid.conf").write_text("\n".join(settings) + "\n")
        command = ["/usr/sbin/squid", "-N", "-n", f"lab{port}", "-f", f"{folder}/squid.conf"]
        with _listening(Process(command, Path(folder) / "log"), port):
            yield port


@contextmanager
def socks(folder: Path, user: str, password: str) -> Iterator[int]:
    port = free_port()
    command = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", user, "-P", password]
    with _listening(Process(command, folder / "socks.log"), port):
        yield port
