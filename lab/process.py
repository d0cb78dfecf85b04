"""Child processes that cannot outlive the lab."""

import random
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_port_claims: list[socket.socket] = []


def free_port(for_udp: bool = False) -> int:
    """A port for a server to come. It is below the kernel's own range, and no other lab will be given it."""
    for port in random.sample(range(20000, 30000), 200):
        # Labs claim a TCP port among themselves by holding the UDP port of that number.
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        if for_udp:
            claim.close()
        _port_claims.append(claim)
        return port
    raise RuntimeError("found no free port")


class Process:
    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log_path = log
        with log.open("ab") as output:
            # In its own session Ctrl-C does not reach it, so the lab can stop things in order. Should the lab be
            # killed, the kernel kills the child.
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float | None = 60) -> int:
        return self._child.wait(timeout)

    def terminate(self) -> int:
        self._child.terminate()
        return self.wait()

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
